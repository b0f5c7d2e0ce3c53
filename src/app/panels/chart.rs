//! What the transposes cost after each phase that changes it.

use egui::{Align2, Rect, RichText, Sense, Ui, WidgetInfo, WidgetType, pos2, vec2};
use itertools::Itertools;

use crate::{
    app::{
        command::Command,
        document::Document,
        theme,
        widgets::{Outbox, card_ui, section_ui},
    },
    engine::{
        trace::{Step, Tally},
        words,
    },
};

const LABEL_WIDTH: f32 = 58.0;
const FIGURE_WIDTH: f32 = 58.0;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    let phases = trace.phases.iter().map(|phase| (phase.about.short_title, phase.last_step(), phase.tally));
    let all = [("Original", Step::ORIGINAL, trace.original)].into_iter().chain(phases);
    let bars = all.dedup_by(|a, b| a.2.transposes == b.2.transposes).collect_vec();
    if bars.len() < 2 {
        return;
    }
    // Where sizes are unknown, bytes would mislead.
    let has_bytes = bars.iter().all(|bar| bar.2.transposed.exact);
    let amount = |tally: Tally| if has_bytes { tally.transposed.bytes as f32 } else { tally.transposes as f32 };
    let most = bars.iter().map(|bar| amount(bar.2)).fold(1.0, f32::max);
    let current = bars.iter().rposition(|bar| trace.phase_index_at(bar.1) <= document.phase_index());

    section_ui(ui, if has_bytes { "Bytes transposed per run" } else { "Transposes" });
    card_ui(ui, |ui| {
        for (index, &(name, step, tally)) in bars.iter().enumerate() {
            let figure = if has_bytes { tally.transposed.to_string() } else { words::grouped(tally.transposes) };
            let (row, response) = ui.allocate_exact_size(vec2(ui.available_width(), 16.0), Sense::CLICK);
            response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("{name}: {figure}")));
            let (text, fill) =
                if current == Some(index) { (theme::TEXT, theme::CHANNELS_FIRST) } else { (theme::MUTED, theme::EDGE) };
            let width = ((row.width() - LABEL_WIDTH - FIGURE_WIDTH) * amount(tally) / most).max(1.5);
            let bar = Rect::from_min_size(pos2(row.left() + LABEL_WIDTH, row.top() + 2.0), vec2(width, 12.0));
            let font = theme::regular(theme::SMALL);
            ui.painter().text(row.left_center(), Align2::LEFT_CENTER, name, font.clone(), text);
            ui.painter().rect_filled(bar, 3.0, fill);
            ui.painter().text(bar.right_center() + vec2(6.0, 0.0), Align2::LEFT_CENTER, &figure, font, text);
            let about = format!(
                "{}. Bytes copied are a cost model, not a measured time.",
                words::count(tally.transposes, "transpose")
            );
            outbox.extend(response.on_hover_text(about).clicked().then_some(Command::SeekPhase(step)));
        }
        if !has_bytes && ui.link(RichText::new("Give the feeds a shape to see bytes").small()).clicked() {
            outbox.push(Command::EditSettings);
        }
    });
}
