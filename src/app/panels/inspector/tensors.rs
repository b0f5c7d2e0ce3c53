//! A node's inputs and outputs, each a link to the node at the other end.

use egui::{Id, Ui};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        panels::{
            cache::cached,
            rows::{MOST_ROWS, link_row},
        },
        state::Document,
        style::{
            names::neighbour_name,
            row::Row,
            theme,
            widgets::{excerpt_ui, section_ui},
        },
    },
    engine::ir::{NodeId, Output},
};

/// A constant with no more elements than this shows its values in place of its shape.
const SMALL_CONSTANT: i64 = 8;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reader {
    output: Output,
    node: NodeId,
}

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    section_ui(ui, "Tensors");
    inputs_ui(ui, document, id, outbox);
    outputs_ui(ui, document, id, outbox);
}

fn inputs_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    let node = &graph[id];
    // An argument that is a list takes several inputs, and then the names do not line up with the inputs.
    let arguments = match node.op.signature() {
        Some(op) if op.input_arg.len() == node.data_inputs().len() => &op.input_arg[..],
        _ => &[],
    };
    excerpt_ui(ui, Id::new(("in", id)), node.inputs().len(), MOST_ROWS, |ui, shown| {
        for (index, &input) in node.inputs().iter().enumerate().take(shown) {
            let name = match arguments.get(index) {
                // A weight's own name is rarely more than `ReadVariableOp`.
                Some(argument) if graph.constant_behind(input.node).is_some() => argument.name.clone(),
                _ => neighbour_name(&graph[input.node].name, &node.name, 22),
            };
            neighbour_ui(ui, document, link_row(name).lead("in"), input.node, input, outbox);
        }
    });
}

fn outputs_ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let graph = &document.cursor.graph;
    // A node can have very many readers.
    let key = (document.analysis.serial, document.cursor.step(), id, document.enclosing_cluster(id));
    let readers = cached(ui, Id::new("readers"), key, || sorted_readers(document, id));
    excerpt_ui(ui, Id::new(("out", id)), readers.len(), MOST_ROWS, |ui, shown| {
        for reader in readers.iter().take(shown) {
            let name = neighbour_name(&graph[reader.node].name, &graph[id].name, 22);
            neighbour_ui(ui, document, link_row(name).lead("out"), reader.node, reader.output, outbox);
        }
    });
    if readers.iter().all(|reader| reader.output.is_control()) {
        for tensor in document.cursor.shapes.outputs(id).iter().take(MOST_ROWS) {
            let figure = format!("{} {}", tensor.dtype, tensor.shape);
            Row::new("unread").lead("out").color(theme::faint()).figure(figure).inert().show(ui);
        }
    }
}

/// A member of a cluster is read by other members, and from outside through the cluster's node.
fn sorted_readers(document: &Document, id: NodeId) -> Vec<Reader> {
    let graph = &document.cursor.graph;
    let clustering = document.analysis.run.clustering();
    let readers_of =
        |id| graph.readers(id).iter().map(|&input| Reader { output: graph.source(input), node: input.node });
    let function = match clustering.holding(id).and_then(|cluster| clustering.all[cluster].function.as_ref()) {
        Some(function) if document.enclosing_cluster(id).is_some() => function,
        _ => return readers_of(id).sorted_unstable().collect(),
    };
    let mut readers = Vec::new();
    for &member in &function.members {
        for &input in graph[member].inputs() {
            if input.node == id {
                readers.push(Reader { output: input, node: member });
            }
        }
    }
    for outside in readers_of(function.node) {
        if let Some(&(output, _)) = function.results.get(outside.output.port())
            && output.node == id
        {
            readers.push(Reader { output, node: outside.node });
        }
    }
    readers.sort_unstable();
    readers
}

fn neighbour_ui(ui: &mut Ui, document: &Document, row: Row, neighbour: NodeId, tensor: Output, outbox: &mut Outbox) {
    let response = row.figure(describe_tensor(document, tensor)).show(ui);
    if response.on_hover_text(document.cursor.graph[neighbour].name.as_str()).clicked() {
        outbox.push(Command::GoTo(neighbour));
    }
}

fn describe_tensor(document: &Document, output: Output) -> String {
    if output.is_control() {
        return "control".to_owned();
    }
    if let Some(constant) = document.cursor.graph[output.node].constant()
        && constant.shape.elements() <= Some(SMALL_CONSTANT)
    {
        return constant.to_string();
    }
    let tensor = &document.cursor.shapes[output];
    format!("{} {}", tensor.dtype, tensor.shape)
}
