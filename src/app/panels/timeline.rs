//! The bottom bar: back, the one primary button, and a slider over every step.

use egui::{Align, Button, Label, Layout, Rangef, Rect, RichText, Sense, Ui, WidgetInfo, pos2, vec2};

use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::{Document, Purpose},
        style::{theme, widgets::primary_button},
    },
    engine::trace::{Phase, Step, Trace},
};

fn lowercased(title: &str) -> String {
    title.get(..1).map_or_else(String::new, |first| first.to_lowercase() + &title[1..])
}

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    ui.horizontal(|ui| {
        let can_go_back = document.step() > Step::ORIGINAL;
        ui.add_enabled_ui(can_go_back, |ui| command_ui(ui, Button::new("← Back"), Command::PreviousPhase, outbox));
        let (text, command) = match document.next_phase() {
            Some(phase) if phase.pass.is_replay() => (format!("Show: {} →", phase.info.title), Command::NextPhase),
            None if document.analysis.is_recorded() => {
                ("Export as a web page…".to_owned(), Command::Ask(Purpose::ExportWalk))
            }
            Some(_) if document.next_taught_rewrite().is_some() => ("Next rewrite →".to_owned(), Command::NextPhase),
            Some(phase) => {
                let verb = if phase.first_step <= document.step() { "Finish" } else { "Run" };
                (format!("{verb}: {} →", lowercased(phase.info.title)), Command::NextPhase)
            }
            None if document.analysis.run.halt.is_some() => {
                ("Export this step…".to_owned(), Command::Ask(Purpose::Export))
            }
            None => ("Export the result…".to_owned(), Command::Ask(Purpose::Export)),
        };
        // One width for every label, so that the slider stays where it is.
        ui.add_enabled_ui(document.analysis.run.problems.is_empty(), |ui| {
            command_ui(ui, primary_button(text).min_size(vec2(232.0, 0.0)), command, outbox);
        });

        let text_width = (ui.available_width() * 0.55).min(340.0);
        let steps_width = 2.0 * (30.0 + ui.spacing().item_spacing.x);
        slider_ui(ui, document, ui.available_width() - text_width - steps_width, outbox);
        for (text, command, is_possible) in
            [("‹", Command::PreviousRewrite, can_go_back), ("›", Command::NextRewrite, document.next_phase().is_some())]
        {
            ui.add_enabled_ui(is_possible, |ui| {
                command_ui(ui, Button::new(text).min_size(vec2(30.0, 0.0)), command, outbox)
            });
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.add(Label::new(RichText::new(document.describe_position()).color(theme::muted())).truncate());
        });
    });
}

/// Each phase has a stretch of the track; a long phase has more, but not in proportion.
fn stretches(trace: &Trace, track: Rangef) -> Vec<(&Phase, Rangef)> {
    let weight = |phase: &Phase| (phase.rewrites.len() as f32).sqrt() + 0.1;
    let total = trace.phases.iter().map(weight).sum::<f32>();
    let least = (track.span() / trace.phases.len().max(1) as f32).min(22.0);
    let (mut left, spare) = (track.min, track.span() - least * trace.phases.len() as f32);
    let stretch = |phase| {
        let start = left;
        left += least + spare * weight(phase) / total;
        (phase, Rangef::new(start, left))
    };
    trace.phases.iter().map(stretch).collect()
}

fn slider_ui(ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
    let (rect, response) = ui.allocate_exact_size(vec2(width.max(60.0), theme::ROW_HEIGHT), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::slider(true, document.step().0 as f64, "Step"));
    let track = rect.x_range().shrink(10.0);
    let stretches = stretches(document.trace(), track);
    let steps = |phase: &Phase| phase.rewrites.len().max(1) as f32;
    let under = |x: f32| stretches.iter().rfind(|(_, stretch)| stretch.min + 1.0 < x);

    if let Some(pointer) = response.interact_pointer_pos() {
        let step = under(pointer.x).map_or(Step::ORIGINAL, |(phase, stretch)| {
            let made = ((pointer.x - stretch.min) / stretch.span() * steps(phase)) as usize;
            Step(phase.first_step.0 + made).min(phase.last_step())
        });
        outbox.extend((step != document.step()).then_some(Command::Visit(step)));
    }

    let knob = document.phase_index().map_or(track.min, |index| {
        let (phase, stretch) = stretches[index];
        stretch.min + (stretch.span() - 3.0) * (document.step().0 - phase.first_step.0 + 1) as f32 / steps(phase)
    });
    let bar = |left, right| Rect::from_x_y_ranges(left..=right, Rangef::point(rect.center().y).expand(2.5));
    for (_, stretch) in &stretches {
        ui.painter().rect_filled(bar(stretch.min, stretch.max - 3.0), 2.5, theme::outline());
        if knob > stretch.min {
            ui.painter().rect_filled(bar(stretch.min, knob.min(stretch.max - 3.0)), 2.5, theme::channels_first());
        }
    }
    if !stretches.is_empty() {
        ui.painter().circle_filled(pos2(knob, rect.center().y), 7.0, theme::text());
    }
    if let Some((phase, _)) = response.hover_pos().and_then(|pointer| under(pointer.x)) {
        response.on_hover_text_at_pointer(phase.info.title);
    }
}
