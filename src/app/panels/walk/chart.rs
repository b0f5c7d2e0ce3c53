//! Bar charts of what the transposes cost, and of how many nodes there are, after each phase that changes either.

use egui::{Align2, Color32, Rect, RichText, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            theme,
            widgets::{card_ui, one_line, section_ui},
        },
    },
    base::words,
    engine::{
        infer::cost,
        trace::{Step, Tally, Trace},
    },
};

const NARROWEST_LABEL: f32 = 50.0;
const WIDEST_LABEL: f32 = 110.0;
const FIGURE_WIDTH: f32 = 58.0;
const SHORTEST_BAR: f32 = 1.5;

/// The graph as read, or after a phase.
struct Bar {
    label: &'static str,
    step: Step,
    tally: Tally,
}

/// What the length of a bar stands for.
#[derive(Clone, Copy)]
enum Measure {
    BytesTransposed,
    Transposes,
    Nodes,
}

impl Measure {
    fn amount(self, tally: Tally) -> f32 {
        match self {
            Self::BytesTransposed => tally.transposed.bytes as f32,
            Self::Transposes => tally.transposes as f32,
            Self::Nodes => tally.nodes as f32,
        }
    }

    fn figure(self, tally: Tally) -> String {
        match self {
            Self::BytesTransposed => tally.transposed.to_string(),
            Self::Transposes => words::grouped(tally.transposes),
            Self::Nodes => words::grouped(tally.nodes),
        }
    }
}

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    transposes_ui(ui, document, outbox);
    nodes_ui(ui, document, outbox);
}

fn all_bars(trace: &Trace) -> impl Iterator<Item = Bar> {
    let original = Bar { label: "Original", step: Step::ORIGINAL, tally: trace.original };
    let phases = trace.phases.iter().map(|phase| Bar {
        label: phase.info.short_title,
        step: phase.last_step(),
        tally: phase.tally,
    });
    std::iter::once(original).chain(phases)
}

fn transposes_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let is_alike =
        |a: &Bar, b: &Bar| a.tally.transposes == b.tally.transposes && a.tally.transposed == b.tally.transposed;
    let bars = all_bars(document.trace()).dedup_by(is_alike).collect_vec();
    if bars.iter().map(|bar| bar.tally.transposes).all_equal() {
        return;
    }
    if bars.iter().all(|bar| bar.tally.transposed.exact) {
        section_ui(ui, "Bytes transposed per run");
        card_ui(ui, |ui| {
            bars_ui(ui, document, &bars, Measure::BytesTransposed, outbox);
            ui.label(RichText::new(cost::DISCLAIMER).small().color(theme::muted()));
        });
        return;
    }
    // Where sizes are unknown, bytes would mislead.
    section_ui(ui, "Transposes");
    card_ui(ui, |ui| {
        bars_ui(ui, document, &bars, Measure::Transposes, outbox);
        if has_known_feeds(document) {
            ui.label(RichText::new("Some sizes are unknown, so bytes are not shown.").small().color(theme::muted()));
        } else if ui.link(RichText::new("Give the feeds a shape to see bytes").small()).clicked() {
            outbox.push(Command::EditSettings);
        }
    });
}

fn has_known_feeds(document: &Document) -> bool {
    let run = &document.analysis.run;
    run.roles.inputs.iter().flat_map(|&id| run.cursor.shapes.outputs(id)).all(|tensor| tensor.size().exact)
}

fn nodes_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let bars = all_bars(document.trace()).dedup_by(|a, b| a.tally.nodes == b.tally.nodes).collect_vec();
    if bars.len() > 1 {
        section_ui(ui, "Nodes");
        card_ui(ui, |ui| bars_ui(ui, document, &bars, Measure::Nodes, outbox));
    }
}

fn bars_ui(ui: &mut Ui, document: &Document, bars: &[Bar], measure: Measure, outbox: &mut Outbox) {
    let greatest = bars.iter().map(|bar| measure.amount(bar.tally)).fold(1.0, f32::max);
    let current = bars.iter().rposition(|bar| document.trace().phase_index_at(bar.step) <= document.phase_index());
    let font = theme::regular(theme::SMALL);
    let typeset =
        |bar: &Bar| ui.painter().layout_job(one_line(bar.label, font.clone(), Color32::PLACEHOLDER, WIDEST_LABEL));
    let labels = bars.iter().map(typeset).collect_vec();
    let label_width = labels.iter().map(|label| label.size().x).fold(NARROWEST_LABEL, f32::max) + 8.0;

    ui.spacing_mut().item_spacing.y = 3.0;
    for (index, (bar, label)) in bars.iter().zip(labels).enumerate() {
        let figure = measure.figure(bar.tally);
        let (row, response) = ui.allocate_exact_size(vec2(ui.available_width(), 16.0), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("{}: {figure}", bar.label)));

        let is_current = current == Some(index);
        let text_color = if is_current { theme::text() } else { theme::muted() };
        let fill = if is_current { theme::channels_first() } else { theme::edge() };
        let full_length = row.width() - label_width - FIGURE_WIDTH;
        let length = (full_length * measure.amount(bar.tally) / greatest).max(SHORTEST_BAR);
        let filled = Rect::from_min_size(pos2(row.left() + label_width, row.top() + 2.0), vec2(length, 12.0));
        let painter = ui.painter();
        painter.galley(Align2::LEFT_CENTER.anchor_size(row.left_center(), label.size()).min, label, text_color);
        painter.rect_filled(filled, 3.0, fill);
        painter.text(filled.right_center() + vec2(6.0, 0.0), Align2::LEFT_CENTER, &figure, font.clone(), text_color);

        if response.on_hover_text(words::count(bar.tally.transposes, "transpose")).clicked() {
            outbox.push(Command::SeekPhase(bar.step));
        }
    }
}
