//! The files that were opened last, for the File menu and the welcome page.

use std::path::PathBuf;

use egui::{Button, RichText, Ui};

use crate::app::{
    commands::{Command, Outbox},
    state::Purpose,
    style::theme,
};

pub fn ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    for path in recent {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        let button = Button::new(RichText::new(name).color(theme::link())).frame_when_inactive(false).truncate();
        if ui.add(button).on_hover_text(path.display().to_string()).clicked() {
            outbox.push(Command::UsePath(Purpose::OpenModel, path.clone()));
        }
    }
}
