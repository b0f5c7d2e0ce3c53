//! Works out which layout each tensor is in.

use super::{
    Layout, OpFacts, Shapes, calls, cost,
    ops::{Agnostic, LayoutRule},
};
use crate::engine::ir::{Graph, NodeId, Output, Roles, sorted_in};

/// Labels the tensors whose layout some `data_format` gives away, directly or through ops that keep it.
pub fn label_layouts(graph: &Graph, roles: &Roles, shapes: &mut Shapes) {
    let bodies = [None].into_iter().chain(calls::reached(graph, roles).into_iter().map(|(body, _)| Some(body)));
    let order: Vec<_> = bodies.flat_map(|body| sorted_in(graph, body).order).collect();
    for &id in order.iter().chain(order.iter().rev()) {
        label_around(graph, shapes, id);
    }
}

fn label(shapes: &mut Shapes, output: Output, layout: Option<Layout>) {
    if let Some(tensor) = shapes.get_mut(output).filter(|tensor| matches!(tensor.shape.rank(), Some(4 | 5))) {
        tensor.layout = tensor.layout.or(layout);
    }
}

fn label_around(graph: &Graph, shapes: &mut Shapes, id: NodeId) {
    let node = &graph[id];
    match node.op.layout_rule() {
        Some(LayoutRule::Sensitive(rule)) => {
            let (layout, inputs) = (Layout::of(node), rule.tensors.iter().filter_map(|&index| node.input(index)));
            inputs.chain(rule.output.then(|| id.output(0))).for_each(|tensor| label(shapes, tensor, layout));
        }
        // The inputs of these two have nothing to do with each other: one may be an image, and the next a filter.
        Some(LayoutRule::Agnostic(Agnostic::ShapeN)) => {}
        Some(LayoutRule::Agnostic(Agnostic::IdentityN)) => {
            node.data_inputs()
                .iter()
                .enumerate()
                .for_each(|(port, &input)| share_label(shapes, [input, id.output(port)].into_iter()));
        }
        Some(LayoutRule::Agnostic(rule)) => {
            let inputs = node.data_inputs().get(rule.data_inputs(node.data_inputs().len())).unwrap_or_default();
            let outputs = (0..shapes.outputs(id).len()).map(|port| id.output(port));
            share_label(shapes, inputs.iter().copied().chain(outputs));
        }
        None if node.is("Transpose") => label_across(graph, shapes, id),
        None => {}
    }
}

/// If one of these has a layout, so have the others of its rank.
fn share_label(shapes: &mut Shapes, tensors: impl Iterator<Item = Output> + Clone) {
    let Some(labelled) = tensors.clone().map(|tensor| &shapes[tensor]).find(|tensor| tensor.layout.is_some()) else {
        return;
    };
    let (rank, layout) = (labelled.shape.rank(), labelled.layout);
    for tensor in tensors {
        if shapes[tensor].shape.rank() == rank {
            label(shapes, tensor, layout);
        }
    }
}

fn label_across(graph: &Graph, shapes: &mut Shapes, transpose: NodeId) {
    let [input, _] = *graph[transpose].data_inputs() else { return };
    let Some(left) = cost::permutation_of(graph, transpose).and_then(Layout::left_by) else { return };
    if shapes[input].layout == Some(left) || shapes[transpose.output(0)].layout == Some(left.other()) {
        label(shapes, input, Some(left));
        label(shapes, transpose.output(0), Some(left.other()));
    }
}
