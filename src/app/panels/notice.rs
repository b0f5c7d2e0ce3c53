//! The message about work in progress, or about how it ended.

use egui::{Align, Align2, Area, Color32, Context, Frame, Id, Label, Margin, Order, TextFormat, text::LayoutJob, vec2};

use crate::app::{
    commands::{Command, Outbox},
    state::Notice,
    style::theme,
};

/// Work in progress takes the place of the notice.
pub fn ui(ctx: &Context, notice: &mut Option<Notice>, activity: Option<&str>, outbox: &mut Outbox) {
    if let Some(activity) = activity {
        if banner_ui(ctx, &format!("{activity}…"), theme::link(), "Cancel") {
            outbox.push(Command::Cancel);
        }
    } else if let Some(shown) = notice
        && banner_ui(ctx, &shown.message, shown.color(), "Dismiss")
    {
        *notice = None;
    }
}

/// The banner floats, so that nothing moves when it comes or goes. Returns whether its button was clicked.
fn banner_ui(ctx: &Context, message: &str, color: Color32, button: &str) -> bool {
    let frame = Frame::popup(&ctx.global_style())
        .fill(theme::panel().lerp_to_gamma(color, 0.12))
        .stroke((1.0, color.gamma_multiply(0.5)))
        .inner_margin(Margin::symmetric(14, 8));
    let area = Area::new(Id::new(("notice", message.len())))
        .order(Order::Foreground)
        .anchor(Align2::CENTER_BOTTOM, vec2(0.0, -104.0));
    let mut is_clicked = false;
    area.show(ctx, |ui| {
        frame.show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.add(Label::new(ui.painter().layout_job(typeset(message, color))).selectable(true));
                is_clicked = ui.button(button).clicked();
            });
        });
    });
    is_clicked
}

/// What a message has between backticks is set as code. An odd number of them means that one belongs to a name.
fn typeset(message: &str, color: Color32) -> LayoutJob {
    let is_paired = message.matches('`').count().is_multiple_of(2);
    let mut job = LayoutJob::default();
    job.wrap.max_width = 560.0;
    for (index, part) in message.split(|letter| is_paired && letter == '`').enumerate() {
        let is_code = index % 2 == 1;
        let font = if is_code { theme::mono(theme::BODY - 1.0) } else { theme::regular(theme::BODY) };
        job.append(part, 0.0, TextFormat { valign: Align::Center, ..TextFormat::simple(font, color) });
    }
    job
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_backticks_that_pair_up_are_markup() {
        assert_eq!(typeset("there is no node `x`", Color32::RED).text, "there is no node x");
        assert_eq!(typeset("Saved it`s.pb", Color32::RED).text, "Saved it`s.pb");
    }
}
