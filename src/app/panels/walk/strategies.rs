//! The two layout strategies side by side: transposes, bytes, and where they differ.

use egui::{Id, RichText, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            configure::run_with,
            rows::{faint_ui, link_row},
        },
        state::Document,
        style::{
            row::Row,
            theme,
            widgets::{list_ui, note_ui, padded_ui, section_ui},
        },
    },
    base::words,
    engine::{
        driver::{
            strategies,
            strategies::{Difference, Placement, Strategy},
        },
        infer::cost,
        trace::Step,
    },
};

const DIFFERENCES_SHOWN: usize = 6;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let trace = document.trace();
    let Some(record) = strategies::record_in(trace) else { return };
    let Some(comparison) = &document.strategy_comparison else {
        if trace.original.transposes > 0 || !trace.rewrites_of(record).is_empty() {
            section_ui(ui, "Layout strategies");
            if link_row("Compare Grappler's with the optimal").show(ui).clicked() {
                outbox.push(Command::CompareStrategies);
            }
        }
        return;
    };
    section_ui(ui, "Layout strategies");
    strategy_ui(ui, document, "Grappler", Strategy::Grappler, &comparison.grappler, outbox);
    strategy_ui(ui, document, "Optimal", Strategy::Optimal, &comparison.optimal, outbox);
    ui.add_space(4.0);
    padded_ui(ui, |ui| ui.label(RichText::new(comparison.verdict()).color(theme::text())));
    note_ui(ui, cost::DISCLAIMER);
    differences_ui(ui, document, &comparison.differences, trace.last_step_of(record), outbox);
}

fn strategy_ui(
    ui: &mut Ui,
    document: &Document,
    title: &str,
    strategy: Strategy,
    placement: &Placement,
    outbox: &mut Outbox,
) {
    let is_chosen = strategies::chosen(&document.analysis.config) == strategy;
    let color = if is_chosen { theme::text() } else { theme::link() };
    let figure = format!("{} · {}", words::count(placement.transposes, "transpose"), placement.bytes);
    let row = Row::new(title).color(color).current(is_chosen).figure(figure);
    if row.show(ui).on_hover_text("Click to walk this one").clicked() && !is_chosen {
        outbox.push(run_with(document, |config| strategies::select(config, strategy)));
    }
}

fn differences_ui(
    ui: &mut Ui,
    document: &Document,
    differences: &[Difference],
    end_of_pass: Step,
    outbox: &mut Outbox,
) {
    if !differences.is_empty() {
        section_ui(ui, &format!("Where they differ · {}", words::grouped(differences.len())));
        Row::new("Transposes of").color(theme::faint()).figure("Grappler → optimal").inert().show(ui);
    }
    list_ui(ui, Id::new("differences"), differences.len(), DIFFERENCES_SHOWN, None, |ui, index| {
        difference_ui(ui, document, &differences[index], end_of_pass, outbox);
    });
    if differences.len() > DIFFERENCES_SHOWN {
        faint_ui(ui, format!("{} more, by scrolling", words::grouped(differences.len() - DIFFERENCES_SHOWN)));
    }
}

fn difference_ui(ui: &mut Ui, document: &Document, difference: &Difference, end_of_pass: Step, outbox: &mut Outbox) {
    let Difference { function, node, port, grappler, optimal, .. } = difference;
    let graph = &document.cursor.graph;
    let body = function.as_deref().and_then(|name| graph.body_named(name));
    let id = graph.named_in(body, node);
    let figure = format!("{} → {}", words::bytes(grappler.bytes.bytes), words::bytes(optimal.bytes.bytes));
    let tooltip = format!(
        "{node}:{port}\nGrappler: {}\nOptimal: {}",
        words::count(grappler.transposes, "transpose"),
        words::count(optimal.transposes, "transpose")
    );
    let row = link_row(last_two_parts(node)).figure(figure).current(id.is_some() && id == document.selected_node());
    if row.show(ui).on_hover_text(tooltip).clicked()
        && let Some(id) = id
    {
        outbox.push(Command::SeekPhase(end_of_pass));
        outbox.push(Command::GoTo(id));
    }
}

/// `conv/Relu`, of `model/block/conv/Relu`.
fn last_two_parts(name: &str) -> &str {
    match name.rmatch_indices('/').nth(1) {
        Some((slash, _)) => &name[slash + 1..],
        None => name,
    }
}
