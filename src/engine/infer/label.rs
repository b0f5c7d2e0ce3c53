//! Works out which layout each tensor is in.

use super::{
    Layout, OpFacts, Shapes, calls, cost,
    ops::{Agnostic, LayoutRule},
};
use crate::engine::ir::{Graph, NodeId, Output, Roles, sorted_in};

/// Labels the tensors whose layout follows from some `data_format`, directly or through ops that keep the layout.
pub fn label_layouts(graph: &Graph, roles: &Roles, shapes: &mut Shapes) {
    let mut order = sorted_in(graph, None).order;
    for (body, _) in calls::reached(graph, roles) {
        order.extend(sorted_in(graph, Some(body)).order);
    }
    // Labels spread forwards, and then backwards.
    for &id in order.iter().chain(order.iter().rev()) {
        label_inputs_and_outputs(graph, shapes, id);
    }
}

/// Only a tensor of rank 4 or 5 has a layout, and its first label stays.
fn label(shapes: &mut Shapes, output: Output, layout: Layout) {
    let lacks_label = shapes[output].layout.is_none() && matches!(shapes[output].shape.rank(), Some(4 | 5));
    if lacks_label && let Some(tensor) = shapes.get_mut(output) {
        tensor.layout = Some(layout);
    }
}

fn label_inputs_and_outputs(graph: &Graph, shapes: &mut Shapes, id: NodeId) {
    let node = &graph[id];
    match node.op.layout_rule() {
        Some(LayoutRule::Sensitive(rule)) => {
            let Some(layout) = Layout::of(node) else { return };
            for input in rule.tensors.iter().filter_map(|&index| node.input(index)) {
                label(shapes, input, layout);
            }
            if rule.output {
                label(shapes, id.output(0), layout);
            }
        }
        // The inputs of a ShapeN or an IdentityN are unrelated: one may be an image, and the next a filter.
        Some(LayoutRule::Agnostic(Agnostic::ShapeN)) => {}
        // The axes of the result are other ones.
        Some(LayoutRule::Agnostic(Agnostic::Reshape)) => {}
        Some(LayoutRule::Agnostic(Agnostic::IdentityN)) => {
            for (port, &input) in node.data_inputs().iter().enumerate() {
                share_label(shapes, [input, id.output(port)].into_iter());
            }
        }
        Some(LayoutRule::Agnostic(rule)) => {
            let inputs = node.data_inputs().get(rule.data_inputs(node.data_inputs().len())).unwrap_or_default();
            let outputs = (0..shapes.outputs(id).len()).map(|port| id.output(port));
            share_label(shapes, inputs.iter().copied().chain(outputs));
        }
        None if node.is("Transpose") => label_across_transpose(graph, shapes, id),
        None => {}
    }
}

/// Gives the layout of the first labelled tensor to the other tensors of its rank.
fn share_label(shapes: &mut Shapes, tensors: impl Iterator<Item = Output> + Clone) {
    let first_label = tensors.clone().find_map(|tensor| Some((shapes[tensor].layout?, shapes[tensor].shape.rank())));
    let Some((layout, rank)) = first_label else { return };
    for tensor in tensors {
        if shapes[tensor].shape.rank() == rank {
            label(shapes, tensor, layout);
        }
    }
}

/// If a `Transpose` changes one layout into the other, a label on either side gives the label of the other side.
fn label_across_transpose(graph: &Graph, shapes: &mut Shapes, transpose: NodeId) {
    let [input, _] = *graph[transpose].data_inputs() else { return };
    let Some(from) = cost::permutation_of(graph, transpose).and_then(Layout::converted_by) else { return };
    let output = transpose.output(0);
    if shapes[input].layout == Some(from) || shapes[output].layout == Some(from.other()) {
        label(shapes, input, from);
        label(shapes, output, from.other());
    }
}
