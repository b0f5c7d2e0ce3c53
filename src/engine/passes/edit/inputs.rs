//! Changes which tensors are the graph's inputs: `--bind` makes a constant of one, and a cut makes one of an inner tensor.

use itertools::Itertools;

use super::{
    codes,
    error::{CannotEdit, EditError},
    value::parse_constant,
};
use crate::engine::{
    infer::{State, Tensor},
    ir::{
        AttrBuf, Cut, DType, Graph, Inputs, Node, NodeId, Op, Output, Roles, ancestors, loop_depths,
        sorted_near_file_order,
    },
    trace::{Halt, Patch, Remark},
};

pub fn failure(state: &State, id: NodeId, cause: EditError) -> Halt {
    Halt::failed(CannotEdit { node: state.graph[id].name.to_string(), cause })
}

pub fn constant_for(state: &State, id: NodeId, typed: &str) -> Result<AttrBuf, EditError> {
    match state.shapes.outputs(id) {
        [tensor] if state.graph.contains(id) => parse_constant(tensor.dtype, &tensor.shape, typed),
        _ => Err(EditError::BindingOfSeveralOutputs),
    }
}

pub fn bind(patch: &mut Patch, id: NodeId, value: AttrBuf) -> Remark {
    let awaited = patch.graph[id].control_inputs().map(NodeId::control).collect();
    let dtype = AttrBuf::dtype(patch.shapes[id.output(0)].dtype);
    patch.replace_op(id, "Const", awaited, [("dtype", dtype), ("value", value)]);
    let node = &patch.graph[id];
    let value = node.constant().map(|constant| constant.to_string()).unwrap_or_default();
    Remark::applied(&codes::BOUND, id, format!("`{}` is now the constant {value}, as you have bound it.", node.name))
}

pub fn check_cuts(state: &State, roles: &Roles) -> Result<(), Halt> {
    if roles.cuts.is_empty() {
        return Ok(());
    }
    let graph = &state.graph;
    let depths = loop_depths(graph, &sorted_near_file_order(graph).order);
    for &tensor in roles.cuts.keys() {
        let id = tensor.node;
        let dtype = state.shapes[tensor].dtype;
        if !dtype.is_known() || dtype == DType::RESOURCE || !graph.contains(id) {
            return Err(failure(state, id, EditError::CannotBeInput(dtype)));
        }
        // An Exit counts as in its loop, but gives its value to the outside.
        if depths[id.index()] > u32::from(graph[id].op.is_exit()) {
            return Err(failure(state, id, EditError::InputInLoop));
        }
    }
    Ok(())
}

/// Also returns the placeholder.
pub fn cut(patch: &mut Patch, tensor: Output, Cut { shape, keeps_name }: &Cut) -> (NodeId, Remark) {
    let dtype = patch.shapes[tensor].dtype;
    let attrs = [("dtype", AttrBuf::dtype(dtype)), ("shape", AttrBuf::shape(shape))];
    let spelled = patch.graph.spell(tensor).to_string();
    if *keeps_name {
        patch.replace_op(tensor.node, "Placeholder", Inputs::new(), attrs);
        let message = format!("`{spelled}` is now an input of {dtype} {shape}, as you feed it.");
        return (tensor.node, Remark::applied(&codes::CUT, tensor.node, message));
    }

    let graph = &patch.graph;
    let readers = graph.data_readers(tensor.node).filter(|&reader| graph.source(reader) == tensor).sorted();
    let name = graph.free_name(None, &format!("{}/input_{}", graph[tensor.node].name, tensor.port()));
    let message =
        format!("The new input `{name}` takes the place of `{spelled}`, whose node has other outputs in use.");
    let mut node = Node::new(name, Op::named("Placeholder"), graph[tensor.node].device.clone(), []);
    for (key, value) in attrs {
        node = node.with_attr(key, value);
    }
    let placeholder = patch.add(node, Tensor::new(dtype, shape.clone()));
    for reader in readers {
        patch.rewire(reader, placeholder);
    }
    (placeholder.node, Remark::applied(&codes::CUT, tensor.node, message))
}

/// A warning for each new input that no fetch depends on, as when the user has swapped the ends of a piece.
pub fn unused(graph: &Graph, roles: &Roles, placeholders: &[NodeId]) -> Vec<Remark> {
    let is_needed = ancestors(graph, roles.fetches.iter().copied());
    let mut warnings = Vec::new();
    for &id in placeholders.iter().filter(|id| !is_needed[id.index()]) {
        let message = format!("No fetch depends on the new input `{}`.", graph[id].name);
        let remark = Remark::missed(&codes::IDLE_INPUT, id, message);
        warnings
            .push(remark.with_hint("Feed the tensor at which the piece starts, and fetch the one at which it ends."));
    }
    warnings
}
