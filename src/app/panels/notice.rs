//! The strip under the top bar, for work in progress and for how it ended.

use egui::{Align, Color32, Frame, Label, Layout, Margin, Panel, RichText, Ui};

use crate::app::{command::Command, theme, widgets::Outbox};

pub struct Notice {
    message: String,
    color: Color32,
}

impl Notice {
    pub fn done(message: String) -> Self {
        Self { message, color: theme::ADDED }
    }

    pub fn warning(message: String) -> Self {
        Self { message, color: theme::CHANGED }
    }

    pub fn error(message: String) -> Self {
        Self { message, color: theme::REMOVED }
    }

    pub fn bar_ui(ui: &mut Ui, notice: &mut Option<Notice>, activity: Option<&str>, outbox: &mut Outbox) {
        let (message, color, button) = match (activity, &*notice) {
            (Some(activity), _) => (format!("{activity}…"), theme::LINK, "Cancel"),
            (None, Some(notice)) => (notice.message.clone(), notice.color, "Dismiss"),
            (None, None) => return,
        };
        let frame = Frame::new()
            .fill(theme::PANEL.lerp_to_gamma(color, 0.12))
            .inner_margin(Margin::symmetric(theme::PADDING as i8, 5));
        Panel::top("notice").frame(frame).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    match ui.button(button).clicked() {
                        true if activity.is_some() => outbox.push(Command::Cancel),
                        true => *notice = None,
                        false => {}
                    }
                    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                        ui.add(Label::new(RichText::new(message).color(color)).wrap().selectable(true));
                    });
                });
            });
        });
    }
}
