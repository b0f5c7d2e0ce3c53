//! The window. Each folder imports only from the folders listed before it:
//!
//! | folder | job |
//! |---|---|
//! | `style` | the theme, plain widgets, and names for display |
//! | `state` | the document, the camera, the preferences, and what dialogs hold |
//! | `tasks` | work off the UI thread |
//! | `commands` | what the user can ask for, and what that does to the state |
//! | `canvas` | draws the graph |
//! | `export` | pictures and web pages as files |
//! | `panels` | all else on screen. Panels read the state and send commands |
//!
//! [`App::show`] wires these into a frame.

mod canvas;
mod commands;
pub(crate) mod export;
mod headless;
mod os_window;
mod panels;
mod screen_reader;
mod state;
mod style;
mod tasks;
mod views;

use std::path::PathBuf;

use egui::{Context, Ui, ViewportBuilder};

use self::{
    commands::{Command, Controller, Handoff, Outbox, keys},
    os_window::{OsWindow, Remembered},
    state::{Notice, Purpose, Session, WindowState},
    style::theme,
    tasks::{Finished, Tasks},
    views::Views,
};
use crate::{engine::driver::Config, formats::workspace::Workspace};

const SMALLEST_WINDOW: [f32; 2] = [760.0, 520.0];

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
    state: WindowState,
    tasks: Tasks,
    views: Views,
    os_window: OsWindow,
}

/// Opens the window, and returns when the user has closed it.
pub fn run(launch: Launch) -> Result<(), eframe::Error> {
    let remembered = Remembered::read(state::Preferences::usual_path());
    let viewport = ViewportBuilder::default()
        .with_app_id("passlens")
        .with_icon(export::icon().unwrap_or_default())
        .with_inner_size(remembered.preferences.window)
        .with_min_inner_size(SMALLEST_WINDOW)
        .with_drag_and_drop(true);
    let options = eframe::NativeOptions { viewport, dithering: false, ..Default::default() };
    eframe::run_native(
        "passlens",
        options,
        Box::new(|creation| Ok(Box::new(App::remembering(&creation.egui_ctx, launch, remembered)))),
    )
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }
}

impl App {
    pub fn new(ctx: &Context, launch: Launch) -> Self {
        let remembered = Remembered::read(launch.preferences.clone());
        Self::remembering(ctx, launch, remembered)
    }

    fn remembering(ctx: &Context, launch: Launch, remembered: Remembered) -> Self {
        ctx.add_plugin(screen_reader::FocusGuard);
        let os_window = OsWindow::new(&remembered);
        let python = launch.workspace.as_ref().map_or(&launch.config, |workspace| &workspace.config).python.clone();
        let state = WindowState {
            session: Session { python, config: launch.config, plugin_host: launch.program, ..Session::default() },
            preferences: remembered.preferences,
            notice: remembered.warning,
            ..WindowState::default()
        };
        let mut app = Self { state, tasks: Tasks::default(), views: Views::default(), os_window };
        if let Some(workspace) = launch.workspace {
            app.controller(ctx).open(workspace);
        }
        if launch.is_presenting {
            app.state.start_presenting(ctx);
        }
        theme::install(ctx);
        os_window::apply_theme(ctx, &app.state.preferences);
        app
    }

    /// One frame.
    pub fn show(&mut self, ui: &mut Ui) {
        let ctx = &ui.ctx().clone();
        theme::follow(ctx);

        // What has happened behind the window.
        self.controller(ctx).reload_if_changed();
        if let Some(new_document) = self.controller(ctx).collect_job() {
            self.views.forget_for(new_document);
        }
        self.tasks.adviser.update(ctx, self.state.document.as_ref().map(|document| &document.analysis));
        os_window::close_once_written(ctx, &mut self.state, &mut self.tasks.jobs);

        // Keys take effect before anything is drawn.
        let is_next_phase_due = self.state.presentation.tick(ctx, self.state.document.as_ref());
        let mut input = self.gather_input(ctx);
        if is_next_phase_due {
            input.push(Command::NextPhase);
        }
        self.perform(ctx, input);

        // Clicks are known only once all is drawn, and show in the next frame.
        let mut outbox = Outbox::new();
        self.views.ui(ui, &mut self.state, &mut self.tasks.placement, &mut outbox);
        if let Some(command) = self.controller(ctx).collect_file_dialog() {
            outbox.push(command);
        }
        views::dialogs_ui(ctx, &mut self.state, self.tasks.jobs.activity().as_deref(), &mut outbox);
        if !outbox.is_empty() {
            ctx.request_repaint();
        }
        self.perform(ctx, outbox);

        self.os_window.update(ctx, &mut self.state);
    }

    fn controller<'a>(&'a mut self, ctx: &'a Context) -> Controller<'a> {
        Controller { ctx, state: &mut self.state, tasks: &mut self.tasks }
    }

    /// The commands from keys, and from a dropped file.
    fn gather_input(&self, ctx: &Context) -> Vec<Command> {
        let is_typing = self.views.search.is_active() || ctx.text_edit_focused() || egui::Popup::is_any_open(ctx);
        let mut commands = if self.state.dialogs.is_any_open() { Vec::new() } else { keys::pressed(ctx, is_typing) };
        if !commands.is_empty() {
            // Else the arrows would also move the focus from button to button.
            ctx.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
        }
        if let Some(path) = ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            commands.push(match path.extension().map(|ending| ending.to_ascii_lowercase()) {
                Some(ending) if ending == "toml" => Command::UsePath(Purpose::LoadConfig, path),
                _ if path.to_string_lossy().ends_with(".xplane.pb") => Command::UsePath(Purpose::LoadProfile, path),
                Some(ending) if ending == "so" => Command::Suggest(Purpose::AddPlugin, path),
                _ => Command::UsePath(Purpose::OpenModel, path),
            });
        }
        commands
    }

    fn perform(&mut self, ctx: &Context, commands: Vec<Command>) {
        for command in commands {
            match self.controller(ctx).perform(command) {
                Some(Handoff::ExportPicture(path)) => self.export_picture(ctx, path),
                Some(Handoff::FocusSearch) => self.views.search.focus(),
                None => {}
            }
        }
    }

    fn export_picture(&mut self, ctx: &Context, path: PathBuf) {
        let Some(document) = &self.state.document else { return };
        let Some(scene) = self.state.viewport.scene(document).cloned() else { return };
        let document = document.fork();
        let view = self.state.viewport.camera.view();
        let is_light = theme::is_light();
        self.tasks.jobs.write(ctx, format!("Exporting {}", path.display()), move |cancelled| {
            let warnings = export::view(document, &scene, view, is_light, &path, cancelled)?;
            Ok(Finished::Reported(Notice::exported(&path, &warnings)))
        });
    }
}
