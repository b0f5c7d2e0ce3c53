//! The message about work in progress, or about how it ended.

use egui::{
    Align, Align2, Area, Color32, Context, Frame, Id, Label, Margin, Order, TextFormat, Ui, text::LayoutJob, vec2,
};

use crate::app::{
    commands::{Command, Outbox},
    state::Notice,
    style::theme,
};

/// The notice floats, so that nothing moves when it comes or goes.
pub fn ui(ctx: &Context, notice: &mut Option<Notice>, activity: Option<&str>, outbox: &mut Outbox) {
    let (message, color, button) = match (activity, &*notice) {
        (Some(activity), _) => (format!("{activity}…"), theme::link(), "Cancel"),
        (None, Some(notice)) => (notice.message.clone(), notice.color(), "Dismiss"),
        (None, None) => return,
    };
    let frame = Frame::popup(&ctx.global_style())
        .fill(theme::panel().lerp_to_gamma(color, 0.12))
        .inner_margin(Margin::symmetric(14, 8));
    let area = Area::new(Id::new(("notice", message.len())))
        .order(Order::Foreground)
        .anchor(Align2::CENTER_BOTTOM, vec2(0.0, -104.0));
    let is_clicked = area.show(ctx, |ui| {
        let content = |ui: &mut Ui| {
            ui.add(Label::new(ui.painter().layout_job(typeset(&message, color))).selectable(true));
            ui.button(button).clicked()
        };
        frame.stroke((1.0, color.gamma_multiply(0.5))).show(ui, |ui| ui.horizontal(content).inner).inner
    });
    match is_clicked.inner {
        true if activity.is_some() => outbox.push(Command::Cancel),
        true => *notice = None,
        false => {}
    }
}

/// What a message has between backticks is set as code. An odd number of them means that one belongs to a name.
fn typeset(message: &str, color: Color32) -> LayoutJob {
    let is_paired = message.matches('`').count().is_multiple_of(2);
    let mut job = LayoutJob::default();
    job.wrap.max_width = 560.0;
    for (index, part) in message.split(|letter| is_paired && letter == '`').enumerate() {
        let font = if index % 2 == 1 { theme::mono(theme::BODY - 1.0) } else { theme::regular(theme::BODY) };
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
