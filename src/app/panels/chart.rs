//! What the transposes cost, and how many nodes there are, after each phase that changes either.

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
        trace::{Step, Tally},
    },
};

const WIDEST_LABEL: f32 = 110.0;
const FIGURE_WIDTH: f32 = 58.0;

type Bar = (&'static str, Step, Tally);

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    let phases = trace.phases.iter().map(|phase| (phase.info.short_title, phase.last_step(), phase.tally));
    let all = [("Original", Step::ORIGINAL, trace.original)].into_iter().chain(phases);
    let bars =
        all.clone().dedup_by(|a, b| (a.2.transposes, a.2.transposed) == (b.2.transposes, b.2.transposed)).collect_vec();
    if !bars.iter().map(|bar| bar.2.transposes).all_equal() {
        // Where sizes are unknown, bytes would mislead.
        let has_bytes = bars.iter().all(|bar| bar.2.transposed.exact);
        section_ui(ui, if has_bytes { "Bytes transposed per run" } else { "Transposes" });
        card_ui(ui, |ui| {
            let measure = |tally: Tally| match has_bytes {
                true => (tally.transposed.bytes as f32, tally.transposed.to_string()),
                false => (tally.transposes as f32, words::grouped(tally.transposes)),
            };
            bars_ui(ui, document, &bars, measure, outbox);
            if has_bytes {
                ui.label(RichText::new(cost::DISCLAIMER).small().color(theme::muted()));
            } else if has_known_feeds(document) {
                ui.label(
                    RichText::new("Some sizes are unknown, so bytes are not shown.").small().color(theme::muted()),
                );
            } else if ui.link(RichText::new("Give the feeds a shape to see bytes").small()).clicked() {
                outbox.push(Command::EditSettings);
            }
        });
    }
    let bars = all.dedup_by(|a, b| a.2.nodes == b.2.nodes).collect_vec();
    if bars.len() > 1 {
        section_ui(ui, "Nodes");
        card_ui(ui, |ui| {
            bars_ui(ui, document, &bars, |tally| (tally.nodes as f32, words::grouped(tally.nodes)), outbox)
        });
    }
}

fn has_known_feeds(document: &Document) -> bool {
    let run = &document.analysis.run;
    run.roles.inputs.iter().flat_map(|&id| run.cursor.shapes.outputs(id)).all(|tensor| tensor.size().exact)
}

fn bars_ui(
    ui: &mut Ui,
    document: &Document,
    bars: &[Bar],
    measure: impl Fn(Tally) -> (f32, String),
    outbox: &mut Outbox,
) {
    let most = bars.iter().map(|bar| measure(bar.2).0).fold(1.0, f32::max);
    let current = bars.iter().rposition(|bar| document.trace().phase_index_at(bar.1) <= document.phase_index());
    ui.spacing_mut().item_spacing.y = 3.0;
    let label = |ui: &Ui, name| {
        ui.painter().layout_job(one_line(name, theme::regular(theme::SMALL), Color32::PLACEHOLDER, WIDEST_LABEL))
    };
    let label_width = bars.iter().map(|bar| label(ui, bar.0).size().x).fold(50.0, f32::max) + 8.0;
    for (index, &(name, step, tally)) in bars.iter().enumerate() {
        let (amount, figure) = measure(tally);
        let (row, response) = ui.allocate_exact_size(vec2(ui.available_width(), 16.0), Sense::CLICK);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("{name}: {figure}")));
        let (text, fill) = if current == Some(index) {
            (theme::text(), theme::channels_first())
        } else {
            (theme::muted(), theme::edge())
        };
        let width = ((row.width() - label_width - FIGURE_WIDTH) * amount / most).max(1.5);
        let bar = Rect::from_min_size(pos2(row.left() + label_width, row.top() + 2.0), vec2(width, 12.0));
        let font = theme::regular(theme::SMALL);
        let galley = label(ui, name);
        ui.painter().galley(Align2::LEFT_CENTER.anchor_size(row.left_center(), galley.size()).min, galley, text);
        ui.painter().rect_filled(bar, 3.0, fill);
        ui.painter().text(bar.right_center() + vec2(6.0, 0.0), Align2::LEFT_CENTER, &figure, font, text);
        let about = words::count(tally.transposes, "transpose");
        outbox.extend(response.on_hover_text(about).clicked().then_some(Command::SeekPhase(step)));
    }
}
