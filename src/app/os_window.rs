//! What passes between the state and the operating system: the title, the theme, closing, and the preferences' file.

use std::path::PathBuf;

use egui::{Context, Theme, Vec2, ViewportCommand};

use super::{
    state::{Notice, Preferences, WindowState},
    tasks::Jobs,
};

/// What an earlier launch has left.
#[derive(Default)]
pub struct Remembered {
    pub preferences: Preferences,
    /// Where the preferences are kept. `None` also for a file that cannot be understood, which is never written over.
    file: Option<PathBuf>,
    pub warning: Option<Notice>,
}

impl Remembered {
    pub fn read(file: Option<PathBuf>) -> Self {
        let Some(file) = file else { return Self::default() };
        match Preferences::read(&file) {
            Ok(preferences) => Self { preferences, file: Some(file), warning: None },
            Err(error) => {
                let warning = Notice::warning(format!("{} is ignored, and left as it is: {error}", file.display()));
                Self { warning: Some(warning), ..Self::default() }
            }
        }
    }
}

/// What the system has been told, so that it is told again only after a change.
pub struct OsWindow {
    title: String,
    has_checked_size: bool,
    preferences_file: Option<PathBuf>,
    saved_preferences: Preferences,
}

impl OsWindow {
    pub fn new(remembered: &Remembered) -> Self {
        Self {
            title: String::new(),
            has_checked_size: false,
            preferences_file: remembered.file.clone(),
            saved_preferences: remembered.preferences.clone(),
        }
    }

    /// Call it at the end of each frame.
    pub fn update(&mut self, ctx: &Context, state: &mut WindowState) {
        self.update_title(ctx, state);
        self.fit_screen(ctx);
        apply_theme(ctx, &state.preferences);
        // Wayland tells a window its size, but not the rectangle that it has on the screen.
        let is_real_window = ctx.input(|input| input.viewport().monitor_size.is_some());
        if is_real_window && !state.presentation.is_presenting() {
            state.preferences.window =
                (ctx.viewport_rect().size() * ctx.zoom_factor()).round().max(Vec2::splat(1.0)).into();
        }
        // Sizes are saved once a drag or a resize is over.
        if !ctx.input(|input| input.pointer.any_down()) {
            self.save_preferences(state);
        }
    }

    /// eframe keeps the window within the screen, but leaves no room for a title bar or a task bar. Only the system
    /// knows where those are, so a window that is nearly as large as the screen is maximized.
    fn fit_screen(&mut self, ctx: &Context) {
        const ROOM_FOR_BARS: f32 = 80.0;
        let Some(screen) = ctx.input(|input| input.viewport().monitor_size).filter(|_| !self.has_checked_size) else {
            return;
        };
        self.has_checked_size = true;
        let size = ctx.viewport_rect().size();
        if size.x > screen.x || size.y + ROOM_FOR_BARS > screen.y {
            ctx.send_viewport_cmd(ViewportCommand::Maximized(true));
        }
    }

    fn update_title(&mut self, ctx: &Context, state: &WindowState) {
        let title = match &state.document {
            Some(document) => format!("{} – passlens", document.analysis.name()),
            None => "passlens".to_owned(),
        };
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }

    fn save_preferences(&mut self, state: &mut WindowState) {
        let Some(file) = &self.preferences_file else { return };
        if self.saved_preferences == state.preferences {
            return;
        }
        self.saved_preferences.clone_from(&state.preferences);
        if let Err(error) = state.preferences.write(file) {
            state.notice.get_or_insert(Notice::warning(format!("The window's preferences are not kept: {error}")));
            self.preferences_file = None;
        }
    }
}

pub fn apply_theme(ctx: &Context, preferences: &Preferences) {
    let Some(is_light) = preferences.is_light else { return };
    let theme = if is_light { Theme::Light } else { Theme::Dark };
    if ctx.theme() != theme {
        ctx.set_theme(theme);
        ctx.request_repaint();
    }
}

/// Holds back a request to close until all files are written.
pub fn close_once_written(ctx: &Context, state: &mut WindowState, jobs: &mut Jobs) {
    if ctx.input(|input| input.viewport().close_requested()) && jobs.is_writing() {
        ctx.send_viewport_cmd(ViewportCommand::CancelClose);
        jobs.stop_computing();
        state.is_closing = true;
    } else if state.is_closing && !jobs.is_writing() {
        state.is_closing = false;
        ctx.send_viewport_cmd(ViewportCommand::Close);
    }
}
