//! The inspector for a selected edge: why it is cut, the evidence, and its tensor.

use egui::{Id, Ui};

use super::{heading::heading_ui, what_if};
use crate::{
    app::{
        commands::Outbox,
        panels::{
            prose::prose_card_ui,
            remark::remark_ui,
            rows::{fact_ui, faint_ui, go_to_ui, node_row},
        },
        state::{Document, Link},
        style::widgets::{list_ui, section_ui},
    },
    engine::{ir::Output, trace::Remark},
};

const EVIDENCE_SHOWN: usize = 8;

pub fn ui(ui: &mut Ui, document: &Document, link: Link, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let producer = link.from.node;
    let consumer = link.to;
    let reasons = document.reasons_at(link);
    let title = if reasons.is_empty() { "Edge" } else { "Cut edge" };
    heading_ui(ui, title, &format!("{} → {}", graph[producer].op.name(), graph[consumer].op.name()));
    clusters_ui(ui, document, link, &reasons, outbox);

    let mut evidence = document.evidence();
    what_if::support_ui(ui, document, &evidence, outbox);
    evidence.retain(|&id| id != producer && id != consumer);
    if !evidence.is_empty() {
        section_ui(ui, "Evidence");
        list_ui(ui, Id::new("evidence"), evidence.len(), EVIDENCE_SHOWN, None, |ui, index| {
            go_to_ui(ui, node_row(graph, evidence[index], 24), evidence[index], outbox);
        });
    }

    section_ui(ui, "Ends");
    go_to_ui(ui, node_row(graph, producer, 24).lead("out"), producer, outbox);
    go_to_ui(ui, node_row(graph, consumer, 24).lead("in"), consumer, outbox);
    tensor_ui(ui, document, link.from);
}

/// During a clustering pass: why the edge is cut, or else whether its ends have merged.
fn clusters_ui(ui: &mut Ui, document: &Document, link: Link, reasons: &[&Remark], outbox: &mut Outbox) {
    let Some(cluster_state) = document.cluster_state() else { return };
    if !reasons.is_empty() {
        section_ui(ui, "Why it is cut");
        for remark in reasons {
            remark_ui(ui, document, remark, outbox);
        }
        return;
    }
    let text = match (cluster_state.cluster_of(link.from.node), cluster_state.cluster_of(link.to)) {
        (Some(of_producer), Some(of_consumer)) if of_producer == of_consumer => "Both ends are in one cluster.",
        _ => "Not decided yet.",
    };
    section_ui(ui, "Clusters");
    prose_card_ui(ui, text, &document.cursor.graph, outbox);
}

fn tensor_ui(ui: &mut Ui, document: &Document, output: Output) {
    if output.is_control() {
        faint_ui(ui, "A control edge carries no tensor");
        return;
    }
    let tensor = &document.cursor.shapes[output];
    section_ui(ui, "Tensor");
    fact_ui(ui, format!("Output {}", output.port()), format!("{} {}", tensor.dtype, tensor.shape));
    fact_ui(ui, "Bytes per run", tensor.size().to_string());
}
