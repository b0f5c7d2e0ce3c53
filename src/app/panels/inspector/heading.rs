//! The title at the top of the inspector.

use egui::{Label, RichText, Ui};

use crate::app::style::{theme, widgets::padded_ui};

pub fn heading_ui(ui: &mut Ui, title: &str, subtitle: &str) {
    ui.add_space(theme::PADDING);
    padded_ui(ui, |ui| {
        ui.add(Label::new(RichText::new(title).heading()).truncate());
        ui.add_space(2.0);
        ui.add(Label::new(RichText::new(subtitle).color(theme::muted())).wrap().selectable(true));
    });
}
