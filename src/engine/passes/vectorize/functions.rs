//! What several phases need to read a map function, or to build one.

use itertools::Itertools;
use smol_str::SmolStr;

use crate::engine::{
    infer::datasets::element_shapes,
    ir::{Function, Graph, Library, Node, Op, Output, Shape},
};

/// The shapes of the `count` components of a dataset, unknown if it declares none. A dataset that is an argument declares
/// none, but `function`, which reads it, was traced for them.
pub fn component_shapes(source: &Node, function: &Function, count: usize) -> Vec<Shape> {
    let mut shapes = element_shapes(source);
    if source.is("_Arg") {
        shapes = function.declared_shapes().into_iter().take(count).map(Option::unwrap_or_default).collect();
    }
    if shapes.is_empty() { vec![Shape::ANY; count] } else { shapes }
}

/// Whether the node raises an error on a bad element.
pub fn is_check(node: &Node) -> bool {
    matches!(node.op.name(), "Assert" | "CheckNumerics" | "CheckNumericsV2")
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
