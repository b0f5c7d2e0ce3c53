//! The bottom bar: back, the one primary button, and a slider over every step.

use egui::{Align, Button, Label, Layout, Painter, Rangef, Rect, RichText, Sense, Ui, WidgetInfo, pos2, vec2};

use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::{Document, Purpose},
        style::{theme, widgets::primary_button},
    },
    engine::trace::{Phase, Step, Trace},
};

/// The primary button has one width for every label, so that the slider stays where it is.
const PRIMARY_WIDTH: f32 = 232.0;
const STEP_BUTTON_WIDTH: f32 = 30.0;
const NARROWEST_SEGMENT: f32 = 22.0;
const SEGMENT_GAP: f32 = 3.0;
const TRACK_RADIUS: f32 = 2.5;
const KNOB_RADIUS: f32 = 7.0;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    ui.horizontal(|ui| {
        let can_go_back = document.step() > Step::ORIGINAL;
        ui.add_enabled_ui(can_go_back, |ui| command_ui(ui, Button::new("← Back"), Command::PreviousPhase, outbox));
        let (text, command) = primary_action(document);
        ui.add_enabled_ui(document.analysis.run.problems.is_empty(), |ui| {
            command_ui(ui, primary_button(text).min_size(vec2(PRIMARY_WIDTH, 0.0)), command, outbox);
        });

        let text_width = (ui.available_width() * 0.55).min(340.0);
        let buttons_width = 2.0 * (STEP_BUTTON_WIDTH + ui.spacing().item_spacing.x);
        slider_ui(ui, document, ui.available_width() - text_width - buttons_width, outbox);
        step_button_ui(ui, "‹", Command::PreviousRewrite, can_go_back, outbox);
        step_button_ui(ui, "›", Command::NextRewrite, document.next_phase().is_some(), outbox);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.add(Label::new(RichText::new(document.describe_position()).color(theme::muted())).truncate());
        });
    });
}

/// The primary button's label and command: on to what comes next, or at the end an export.
fn primary_action(document: &Document) -> (String, Command) {
    let Some(next) = document.next_phase() else {
        let (text, purpose) = if document.analysis.is_recorded() {
            ("Export as a web page…", Purpose::ExportWalk)
        } else if document.analysis.run.halt.is_some() {
            ("Export this step…", Purpose::Export)
        } else {
            ("Export the result…", Purpose::Export)
        };
        return (text.to_owned(), Command::Ask(purpose));
    };
    let text = if next.pass.is_replay() {
        format!("Show: {} →", next.info.title)
    } else if document.next_taught_rewrite().is_some() {
        "Next rewrite →".to_owned()
    } else {
        let verb = if next.first_step <= document.step() { "Finish" } else { "Run" };
        format!("{verb}: {} →", uncapitalized(next.info.title))
    };
    (text, Command::NextPhase)
}

fn uncapitalized(title: &str) -> String {
    match title.split_at_checked(1) {
        Some((first, rest)) => first.to_lowercase() + rest,
        None => String::new(),
    }
}

fn step_button_ui(ui: &mut Ui, text: &str, command: Command, is_possible: bool, outbox: &mut Outbox) {
    let button = Button::new(text).min_size(vec2(STEP_BUTTON_WIDTH, 0.0));
    ui.add_enabled_ui(is_possible, |ui| command_ui(ui, button, command, outbox));
}

/// The part of the slider's track that stands for one phase.
struct Segment<'a> {
    phase: &'a Phase,
    x: Rangef,
}

impl Segment<'_> {
    /// A phase without rewrites still has one step.
    fn step_count(&self) -> f32 {
        self.phase.rewrites.len().max(1) as f32
    }

    fn step_at(&self, x: f32) -> Step {
        let offset = ((x - self.x.min) / self.x.span() * self.step_count()) as usize;
        Step(self.phase.first_step.0 + offset).min(self.phase.last_step())
    }

    fn x_of(&self, step: Step) -> f32 {
        let steps_done = step.0 - self.phase.first_step.0 + 1;
        self.x.min + (self.x.span() - SEGMENT_GAP) * steps_done as f32 / self.step_count()
    }

    /// The part left of the knob is filled.
    fn paint(&self, painter: &Painter, y: f32, knob_x: f32) {
        let up_to = |right| Rect::from_x_y_ranges(self.x.min..=right, Rangef::point(y).expand(TRACK_RADIUS));
        let right = self.x.max - SEGMENT_GAP;
        painter.rect_filled(up_to(right), TRACK_RADIUS, theme::outline());
        if knob_x > self.x.min {
            painter.rect_filled(up_to(knob_x.min(right)), TRACK_RADIUS, theme::channels_first());
        }
    }
}

/// A long phase has more of the track, but not in proportion.
fn segments(trace: &Trace, track: Rangef) -> Vec<Segment<'_>> {
    let weight = |phase: &Phase| (phase.rewrites.len() as f32).sqrt() + 0.1;
    let total_weight = trace.phases.iter().map(weight).sum::<f32>();
    let least_width = (track.span() / trace.phases.len().max(1) as f32).min(NARROWEST_SEGMENT);
    let spare_width = track.span() - least_width * trace.phases.len() as f32;
    let mut segments = Vec::with_capacity(trace.phases.len());
    let mut left = track.min;
    for phase in &trace.phases {
        let width = least_width + spare_width * weight(phase) / total_weight;
        segments.push(Segment { phase, x: Rangef::new(left, left + width) });
        left += width;
    }
    segments
}

fn slider_ui(ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
    let (rect, response) = ui.allocate_exact_size(vec2(width.max(60.0), theme::ROW_HEIGHT), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::slider(true, document.step().0 as f64, "Step"));
    let track = rect.x_range().shrink(10.0);
    let segments = segments(document.trace(), track);
    let segment_at = |x: f32| segments.iter().rfind(|segment| segment.x.min + 1.0 < x);

    if let Some(pointer) = response.interact_pointer_pos() {
        let step = segment_at(pointer.x).map_or(Step::ORIGINAL, |segment| segment.step_at(pointer.x));
        if step != document.step() {
            outbox.push(Command::Visit(step));
        }
    }

    let y = rect.center().y;
    let knob_x = document.phase_index().map_or(track.min, |index| segments[index].x_of(document.step()));
    for segment in &segments {
        segment.paint(ui.painter(), y, knob_x);
    }
    if !segments.is_empty() {
        ui.painter().circle_filled(pos2(knob_x, y), KNOB_RADIUS, theme::text());
    }
    if let Some(segment) = response.hover_pos().and_then(|pointer| segment_at(pointer.x)) {
        response.on_hover_text_at_pointer(segment.phase.info.title);
    }
}
