//! The window. State lives here and in [`Document`]; panels read it, and send [`Command`]s back.

mod actions;
mod analysis;
mod camera;
mod canvas;
mod colouring;
mod command;
mod dialogs;
mod document;
pub(crate) mod export;
mod exporting;
mod glide;
mod navigation;
mod opening;
mod outlines;
mod panels;
mod paths;
mod places;
mod preferences;
mod query;
mod show;
mod stage;
mod targets;
mod task;
mod theme;
mod trail;
mod verifying;
mod view;
mod watch;
mod widgets;
mod work;

use std::path::PathBuf;

use egui::{CentralPanel, Context, Frame, Id, Margin, Panel, Theme, Ui, ViewportBuilder, ViewportCommand};

use self::{
    actions::Done,
    canvas::Canvas,
    command::Command,
    dialogs::{Dialogs, Purpose},
    document::{Document, Showing},
    panels::{
        findings::Tables, inspector, lesson, notice::Notice, palette::Palette, search::Search, settings::SettingsForm,
        text_diff::TextDiff, timeline, top_bar, walk::Walk, welcome,
    },
    preferences::{Preferences, Side},
    show::Show,
    stage::Stage,
    watch::Watch,
    widgets::Outbox,
    work::Work,
};
use crate::{
    engine::{driver::Config, ir::NodeId},
    formats::workspace::Workspace,
};

const NARROWEST_PANEL: f32 = 200.0;

/// What the command line asks of the window.
#[derive(Default)]
pub struct Launch {
    pub workspace: Option<Workspace>,
    /// Without a workspace: for the first model that the user opens.
    pub config: Config,
    pub is_presenting: bool,
    /// The file in which the window remembers its theme, panels and recent files.
    pub preferences: Option<PathBuf>,
    /// The `passlens` binary that hosts plugins, if it is not the running program.
    pub program: Option<PathBuf>,
}

pub struct App {
    /// For the next model to be opened.
    config: Config,
    document: Option<Document>,
    /// The workspace that was last opened or saved.
    workspace_file: Option<PathBuf>,
    /// One whose model the user is asked for.
    lost: Option<Workspace>,
    show: Show,
    stage: Stage,
    work: Work<Result<Done, String>>,
    /// The user has closed the window, which waits for the files that it is writing.
    is_closing: bool,
    notice: Option<Notice>,
    dialogs: Dialogs,
    settings: Option<SettingsForm>,
    shows_keys: bool,
    canvas: Canvas,
    walk: Walk,
    tables: Tables,
    search: Search,
    palette: Option<Palette>,
    text_diff: TextDiff,
    watch: Option<Watch>,
    /// The one that verified last.
    python: Option<PathBuf>,
    program: Option<PathBuf>,
    preferences: Preferences,
    /// Their file, and what it holds.
    stored: Option<(PathBuf, Preferences)>,
    title: String,
}

pub fn run(launch: Launch) -> Result<(), eframe::Error> {
    let launch = Launch { preferences: Preferences::usual_path(), ..launch };
    let remembered = launch.preferences.as_deref().and_then(|path| Preferences::read(path).ok()).unwrap_or_default();
    let viewport = ViewportBuilder::default()
        .with_app_id("passlens")
        .with_icon(export::icon().unwrap_or_default())
        .with_inner_size(remembered.window)
        .with_min_inner_size([760.0, 520.0])
        .with_drag_and_drop(true);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    eframe::run_native("passlens", options, Box::new(|creation| Ok(Box::new(App::new(&creation.egui_ctx, launch)))))
}

impl App {
    pub fn new(ctx: &Context, launch: Launch) -> Self {
        let (stored, notice) = match launch.preferences.clone().map(|path| (Preferences::read(&path), path)) {
            Some((Err(error), path)) => {
                (None, Some(Notice::warning(format!("{} is ignored, and left as it is: {error}", path.display()))))
            }
            Some((Ok(read), path)) => (Some((path, read)), None),
            None => (None, None),
        };
        let mut app = Self {
            preferences: stored.as_ref().map(|(_, read)| read.clone()).unwrap_or_default(),
            stored,
            palette: None,
            text_diff: TextDiff::default(),
            watch: None,
            python: None,
            program: launch.program.clone(),
            config: launch.config.clone(),
            document: None,
            workspace_file: None,
            lost: None,
            show: Show::default(),
            stage: Stage::default(),
            work: Work::default(),
            is_closing: false,
            notice,
            dialogs: Dialogs::default(),
            settings: None,
            shows_keys: false,
            canvas: Canvas::default(),
            walk: Walk::default(),
            tables: Tables::default(),
            search: Search::default(),
            title: String::new(),
        };
        launch.workspace.into_iter().for_each(|workspace| app.open(ctx, workspace));
        app.present(ctx, launch.is_presenting);
        theme::install(ctx);
        app.apply_theme(ctx);
        app
    }

    /// Whether anything is running off the UI thread.
    pub fn is_busy(&self) -> bool {
        self.work.activity().is_some() || self.stage.is_placing()
    }

    fn gather_input(&self, ctx: &Context) -> Outbox {
        let is_modal = self.dialogs.is_open() || self.settings.is_some() || self.shows_keys || self.palette.is_some();
        let is_typing = self.search.is_active() || ctx.text_edit_focused() || egui::Popup::is_any_open(ctx);
        let mut outbox = if is_modal { Vec::new() } else { command::pressed(ctx, is_typing) };
        if !outbox.is_empty() {
            // Else the arrows would also move the focus from button to button.
            ctx.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        }
        if let Some(path) = ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            outbox.push(match path.extension().map(|ending| ending.to_ascii_lowercase()) {
                Some(ending) if ending == "toml" => Command::UsePath(Purpose::LoadConfig, path),
                Some(ending) if ending == "so" => Command::Suggest(Purpose::AddPlugin, path),
                _ => Command::UsePath(Purpose::OpenModel, path),
            });
        }
        outbox
    }

    fn panels_ui(&mut self, ui: &mut Ui, outbox: &mut Outbox) {
        let bar = Frame::new().fill(theme::panel()).inner_margin(Margin::symmetric(theme::PADDING as i8, 9));
        let side = Frame::new().fill(theme::panel());
        let centre = CentralPanel::default().frame(Frame::new().fill(theme::canvas()));
        let is_presenting = self.show.is_presenting() && self.document.is_some();
        if !is_presenting {
            Panel::top("top").frame(bar).show(ui, |ui| {
                top_bar::ui(ui, self.document.as_ref(), &self.preferences.recent, &mut self.search, outbox)
            });
        }
        let Some(document) = &mut self.document else {
            centre.show(ui, |ui| welcome::ui(ui, &self.preferences.recent, outbox));
            return;
        };
        if is_presenting {
            let width = (ui.available_width() * 0.36).round();
            let panel = Panel::right("presenter").frame(side).resizable(false).exact_size(width);
            panel.show(ui, |ui| lesson::presenter_ui(ui, document, self.show.is_playing(), outbox));
        } else {
            Panel::bottom("timeline").frame(bar).show(ui, |ui| timeline::ui(ui, document, outbox));
        }
        let most = (ui.ctx().content_rect().width() * 0.28).max(NARROWEST_PANEL);
        let mut side_ui = |panel: fn(Id) -> Panel, name: &str, kept: &mut Side, content: &mut dyn FnMut(&mut Ui)| {
            if kept.is_shown && !is_presenting {
                // A panel that a small window squeezes goes by another id, so that it gets its own width back.
                let id = Id::new((name, (kept.width > most).then_some(most as u32)));
                let shown =
                    panel(id).frame(side).default_size(kept.width).size_range(NARROWEST_PANEL..=most).show(ui, content);
                if ui.ctx().dragged_id().is_some() && shown.response.rect.width() < most - 1.0 {
                    kept.width = shown.response.rect.width().round();
                }
            }
        };
        side_ui(Panel::left, "walk", &mut self.preferences.walk, &mut |ui| self.walk.ui(ui, document, outbox));
        side_ui(Panel::right, "inspector", &mut self.preferences.inspector, &mut |ui| {
            inspector::ui(ui, document, outbox)
        });
        // A lesson needs the height for its graph.
        self.stage.keeps_whole = is_presenting || document.lesson.is_some();
        if !self.stage.keeps_whole {
            self.tables.ui(ui, document, outbox);
        }
        centre.show(ui, |ui| {
            let area = ui.available_rect_before_wrap();
            self.stage.update(ui.ctx(), document, area.size());
            match document.showing() {
                Showing::Text => self.text_diff.ui(ui, document, outbox),
                _ => self.canvas.ui(ui, document, &mut self.stage, outbox),
            }
            if !is_presenting || document.showing() == Showing::Text {
                canvas::overlay::ui(ui, area, document, &self.stage, outbox);
            }
        });
    }

    /// Once a drag or a resize is over.
    fn save_preferences(&mut self, ctx: &Context) {
        let (size, is_dragging) =
            ctx.input(|input| (input.viewport().inner_rect.map(|rect| rect.size()), input.pointer.any_down()));
        let size = size.filter(|_| !self.show.is_presenting());
        self.preferences.window =
            size.map_or(self.preferences.window, |size| (size * ctx.zoom_factor()).round().into());
        if let Some((path, saved)) =
            self.stored.as_mut().filter(|(_, saved)| *saved != self.preferences && !is_dragging)
        {
            saved.clone_from(&self.preferences);
            if let Err(error) = saved.write(path) {
                self.notice.get_or_insert(Notice::warning(format!("The window's preferences are not kept: {error}")));
                self.stored = None;
            }
        }
    }

    fn modals_ui(&mut self, ctx: &Context, outbox: &mut Outbox) {
        self.dialogs.ui(ctx, self.document.as_ref().and_then(|document| document.analysis.origin.path()), outbox);
        Notice::ui(ctx, &mut self.notice, self.work.activity().as_deref(), outbox);
        self.palette.take_if(|palette| !palette.ui(ctx, self.document.as_ref(), &self.preferences.recent, outbox));
        if let Some((form, document)) = self.settings.as_mut().zip(self.document.as_ref())
            && !form.ui(ctx, document, outbox)
        {
            self.settings = None;
        }
        self.shows_keys = self.shows_keys && panels::keys::ui(ctx);
    }

    fn close_once_written(&mut self, ctx: &Context) {
        if ctx.input(|input| input.viewport().close_requested()) && self.work.is_writing() {
            ctx.send_viewport_cmd(ViewportCommand::CancelClose);
            self.work.stop_computing();
            self.is_closing = true;
        } else if self.is_closing && !self.work.is_writing() {
            self.is_closing = false;
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
    }

    fn update_title(&mut self, ctx: &Context) {
        let title = self
            .document
            .as_ref()
            .map_or_else(|| "passlens".to_owned(), |document| format!("{} – passlens", document.analysis.name()));
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }
}

/// For whoever drives the window without a display.
impl App {
    /// One frame.
    pub fn show(&mut self, ui: &mut Ui) {
        let ctx = &ui.ctx().clone();
        theme::follow(ctx);
        if !self.is_busy()
            && self.settings.is_none()
            && !self.dialogs.is_open()
            && self.watch.as_mut().is_some_and(|watch| watch.take_change(ctx))
        {
            self.reload(ctx);
        }
        self.collect_work(ctx);
        self.close_once_written(ctx);
        let due = self.show.tick(ctx, self.document.as_ref());
        self.gather_input(ctx).into_iter().chain(due).for_each(|command| self.perform(ctx, command));

        let mut outbox = Outbox::new();
        self.panels_ui(ui, &mut outbox);
        self.modals_ui(ctx, &mut outbox);
        if !outbox.is_empty() {
            ctx.request_repaint();
        }
        outbox.into_iter().for_each(|command| self.perform(ctx, command));
        self.update_title(ctx);
        self.apply_theme(ctx);
        self.save_preferences(ctx);
    }

    fn apply_theme(&self, ctx: &Context) {
        if let Some(is_light) = self.preferences.is_light.filter(|&is_light| is_light != (ctx.theme() == Theme::Light))
        {
            ctx.set_theme(if is_light { Theme::Light } else { Theme::Dark });
            ctx.request_repaint();
        }
    }

    /// Whether the picture is the one that was last asked for.
    pub fn has_picture(&self) -> bool {
        self.document.as_ref().is_some_and(|document| self.stage.is_current(document))
    }

    pub fn is_working_ahead(&self) -> bool {
        self.stage.is_working_ahead()
    }

    pub fn node_count(&self) -> Option<usize> {
        Some(self.document.as_ref()?.analysis.model.graph.node_count())
    }

    /// Opens the scope whose size is nearest to this, with all that is in it.
    pub fn open_scope_of_about(&mut self, boxes: usize) {
        let Some(document) = &mut self.document else { return };
        let Some(outline) = self.stage.scene(document).map(|scene| scene.outline.clone()) else { return };
        let scopes = &outline.scopes;
        let chosen = (0..scopes.all.len()).min_by_key(|&scope| scopes.all[scope].weight.abs_diff(boxes));
        let is_inside = |id: &NodeId| scopes.outwards(scopes.of(*id)).any(|scope| Some(scope) == chosen);
        document.folds.reveal(outline.boxed.iter().copied().filter(is_inside).collect());
    }
}
