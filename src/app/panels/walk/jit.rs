//! Whether `jit_compile=True` would work, with every node that XLA would refuse.

use egui::{Id, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            prose::{prose_card_ui, prose_ui},
            rows::{faint_ui, go_to_ui, link_row},
        },
        state::Document,
        style::{
            names::short_name,
            row::Row,
            theme,
            widgets::{list_ui, padded_ui, section_ui},
        },
    },
    base::words,
    engine::{
        driver::jit::{Refused, Site},
        ir::{Graph, NodeId},
    },
};

const REFUSED_SHOWN: usize = 6;
const NAME_CHARS: usize = 20;

pub fn ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let Some(verdict) = &document.jit_verdict else { return };
    let graph = &document.cursor.graph;
    section_ui(ui, "jit_compile=True");
    padded_ui(ui, |ui| prose_ui(ui, &verdict.summary(), theme::text(), graph, outbox));
    ui.add_space(4.0);

    let is_selected =
        |refused: &Refused| document.selected_node().is_some_and(|id| locate(graph, &refused.site) == Some(id));
    list_ui(ui, Id::new("refused"), verdict.refused.len(), REFUSED_SHOWN, None, |ui, index| {
        let refused = &verdict.refused[index];
        let row = link_row(short_name(&refused.site.node, "", NAME_CHARS)).figure(refused.op.as_str());
        site_ui(ui, graph, row.current(is_selected(refused)), &refused.site, outbox);
    });
    if verdict.refused.len() > REFUSED_SHOWN {
        faint_ui(ui, format!("{} more, by scrolling", words::grouped(verdict.refused.len() - REFUSED_SHOWN)));
    }
    if document.selected_node().is_some()
        && let Some(refused) = verdict.refused.iter().find(|refused| is_selected(refused))
    {
        prose_card_ui(ui, &words::sentence(&refused.because), graph, outbox);
        for call in &refused.path {
            site_ui(ui, graph, link_row(short_name(&call.node, "", NAME_CHARS)).lead("via"), call, outbox);
        }
    }

    let function = document.function_on_show();
    if function.is_some()
        && function != verdict.function
        && link_row("Ask about this function alone").show(ui).clicked()
    {
        outbox.push(Command::CheckFunctionCompiles);
    }
    if verdict.function.is_some() && link_row("Ask about the fetches").show(ui).clicked() {
        outbox.push(Command::CheckJitCompile);
    }
}

fn site_ui(ui: &mut Ui, graph: &Graph, row: Row, site: &Site, outbox: &mut Outbox) {
    match locate(graph, site) {
        Some(id) => go_to_ui(ui, row, id, outbox),
        None => {
            row.inert().show(ui);
        }
    }
}

fn locate(graph: &Graph, site: &Site) -> Option<NodeId> {
    let body = match &site.function {
        Some(function) => Some(graph.body_named(function)?),
        None => None,
    };
    graph.named_in(body, &site.node)
}
