//! The button that sends a command.

use egui::{Button, Ui, WidgetInfo, WidgetType};

use super::command::{Command, Outbox};

/// A button whose tooltip gives its command's label and key.
pub fn command_ui(ui: &mut Ui, button: Button, command: Command, outbox: &mut Outbox) {
    let key = command.key(ui.ctx()).map(|key| format!(" ({key})")).unwrap_or_default();
    let is_symbol = button.atoms().text().is_some_and(|text| text.chars().count() == 1);
    let response = ui.add(button);
    // A screen reader is given the label in place of a lone symbol.
    if is_symbol {
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), command.label()));
    }
    if response.on_hover_text(format!("{}{key}", command.label())).clicked() {
        outbox.push(command);
    }
}
