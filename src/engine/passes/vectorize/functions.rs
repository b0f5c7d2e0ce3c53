//! What several phases need to read a map function, or to build one.

use itertools::Itertools;
use smol_str::SmolStr;

use crate::engine::ir::{Graph, Library, Node, Op, Output};

/// How many tensors a Map passes to its function after the components of an element.
pub fn capture_count(map: &Node) -> usize {
    map.attr("Targuments").map_or(0, |attr| attr.dtypes().count())
}

/// Whether every tensor that a function's body reads or returns exists, and every op has its number of inputs.
pub fn is_well_formed(library: &Library, body: &Graph, results: &[Output]) -> bool {
    let output_counts = body.all_ids().map(|id| library.output_count(&body[id]).unwrap_or(0)).collect_vec();
    let exists = |tensor: &Output| {
        body.contains(tensor.node) && (tensor.is_control() || tensor.port() < output_counts[tensor.node.index()])
    };
    let has_valid_inputs = |node: &Node| {
        node.inputs().iter().all(exists) && (node.op.signature().is_none() || node.inputs_fit_signature())
    };
    body.ids().all(|id| has_valid_inputs(&body[id])) && results.iter().all(exists)
}

/// A node without a device.
pub fn unplaced_node(name: &str, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
    Node::new(name.into(), Op::named(op), SmolStr::default(), inputs)
}
