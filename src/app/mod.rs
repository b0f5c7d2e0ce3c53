//! The window. State lives here and in [`Document`]; panels read it, and send [`Command`]s back.

mod actions;
mod camera;
mod canvas;
mod command;
mod dialogs;
mod document;
mod navigation;
mod panels;
mod stage;
mod task;
mod theme;
mod trail;
mod widgets;

use std::path::PathBuf;

use egui::{CentralPanel, Context, Frame, Margin, Panel, Ui, ViewportBuilder, ViewportCommand};

use self::{
    actions::Work,
    canvas::Canvas,
    command::Command,
    dialogs::{Dialogs, Purpose},
    document::Document,
    panels::{
        findings::Tables, inspector, notice::Notice, search::Search, settings::SettingsForm, timeline, top_bar,
        walk::Walk, welcome,
    },
    stage::Stage,
    widgets::Outbox,
};
use crate::engine::config::Config;

/// What the command line asks of the window.
#[derive(Default)]
pub struct Launch {
    pub file: Option<PathBuf>,
    pub config: Config,
    pub step: Option<String>,
    pub select: Option<String>,
}

pub struct App {
    /// For the next model to be opened.
    config: Config,
    document: Option<Document>,
    stage: Stage,
    work: Work,
    notice: Option<Notice>,
    dialogs: Dialogs,
    settings: Option<SettingsForm>,
    shows_keys: bool,
    canvas: Canvas,
    walk: Walk,
    tables: Tables,
    search: Search,
    title: String,
}

pub fn run(launch: Launch) -> Result<(), eframe::Error> {
    let viewport = ViewportBuilder::default()
        .with_app_id("passlens")
        .with_inner_size([1500.0, 940.0])
        .with_min_inner_size([900.0, 560.0])
        .with_drag_and_drop(true);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    eframe::run_native("passlens", options, Box::new(|creation| Ok(Box::new(App::new(&creation.egui_ctx, launch)))))
}

impl App {
    pub fn new(ctx: &Context, launch: Launch) -> Self {
        let mut app = Self {
            config: launch.config.clone(),
            document: None,
            stage: Stage::default(),
            work: Work::default(),
            notice: None,
            dialogs: Dialogs::default(),
            settings: None,
            shows_keys: false,
            canvas: Canvas::default(),
            walk: Walk::default(),
            tables: Tables::default(),
            search: Search::default(),
            title: String::new(),
        };
        if launch.file.is_some() {
            app.open(ctx, launch);
        }
        theme::install(ctx);
        app
    }

    /// Whether anything is running off the UI thread.
    pub fn is_busy(&self) -> bool {
        self.work.activity().is_some() || self.stage.is_placing()
    }

    fn gather_input(&self, ctx: &Context) -> Outbox {
        let is_modal = self.dialogs.is_open() || self.settings.is_some() || self.shows_keys;
        let is_typing = self.search.is_active() || ctx.text_edit_focused() || egui::Popup::is_any_open(ctx);
        let mut outbox = if is_modal { Vec::new() } else { command::pressed(ctx, is_typing) };
        if !outbox.is_empty() {
            // Else the arrows would also move the focus from button to button.
            ctx.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        }
        if let Some(path) = ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            let is_config = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
            outbox.push(Command::UsePath(if is_config { Purpose::LoadConfig } else { Purpose::OpenModel }, path));
        }
        outbox
    }

    fn panels_ui(&mut self, ui: &mut Ui, outbox: &mut Outbox) {
        let bar = Frame::new().fill(theme::PANEL).inner_margin(Margin::symmetric(theme::PADDING as i8, 9));
        let side = Frame::new().fill(theme::PANEL);
        let centre = CentralPanel::default().frame(Frame::new().fill(theme::CANVAS));
        Panel::top("top").frame(bar).show(ui, |ui| top_bar::ui(ui, self.document.as_ref(), &mut self.search, outbox));
        let Some(document) = &mut self.document else {
            centre.show(ui, |ui| welcome::ui(ui, outbox));
            return;
        };
        Panel::bottom("timeline").frame(bar).show(ui, |ui| timeline::ui(ui, document, outbox));
        let widths =
            |wanted: f32, ui: &Ui| 220.0..=(ui.ctx().content_rect().width() * 0.28).max(220.0).min(2.0 * wanted);
        Panel::left("walk")
            .frame(side)
            .default_size(310.0)
            .size_range(widths(310.0, ui))
            .show(ui, |ui| self.walk.ui(ui, document, outbox));
        Panel::right("inspector")
            .frame(side)
            .default_size(360.0)
            .size_range(widths(360.0, ui))
            .show(ui, |ui| inspector::ui(ui, document, outbox));
        self.tables.ui(ui, document, outbox);
        centre.show(ui, |ui| {
            self.stage.update(ui.ctx(), document, ui.available_size());
            self.canvas.ui(ui, document, &mut self.stage, outbox);
        });
    }

    fn modals_ui(&mut self, ctx: &Context, outbox: &mut Outbox) {
        self.dialogs.ui(ctx, self.document.as_ref().and_then(|document| document.analysis.path.as_deref()), outbox);
        Notice::ui(ctx, &mut self.notice, self.work.activity(), outbox);
        if let Some((form, document)) = self.settings.as_mut().zip(self.document.as_ref())
            && !form.ui(ctx, document, outbox)
        {
            self.settings = None;
        }
        self.shows_keys = self.shows_keys && panels::keys::ui(ctx);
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
        let ctx = &ui.ctx().clone();
        self.collect_work(ctx);
        self.gather_input(ctx).into_iter().for_each(|command| self.perform(ctx, command));

        let mut outbox = Outbox::new();
        self.panels_ui(ui, &mut outbox);
        self.modals_ui(ctx, &mut outbox);
        if !outbox.is_empty() {
            ctx.request_repaint();
        }
        outbox.into_iter().for_each(|command| self.perform(ctx, command));
        self.update_title(ctx);
    }
}
