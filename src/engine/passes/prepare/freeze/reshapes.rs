//! The phase `reshapes`: stores a small frozen weight that is only reshaped, as Keras does with a bias, in that shape.

use foldhash::HashSet;

use crate::engine::{
    infer::State,
    ir::{AttrBuf, Graph, Inputs, NodeId, Output, Roles, sorted_near_file_order},
    passes::prepare::fold,
    trace::{Halt, Patch, Recorder, Remark},
};

/// A larger weight is left to `fold`, which does not store it twice.
const MAX_RESHAPED_BYTES: usize = 100 << 10;

/// `weights` starts as the frozen constants, and gains each node that passes one on.
pub fn run(roles: &Roles, recorder: &mut Recorder, mut weights: HashSet<NodeId>) -> Result<(), Halt> {
    for id in sorted_near_file_order(&recorder.graph).order {
        let Some(weight) = weight_read_by(&recorder.graph, roles, &weights, id) else { continue };
        match recorder.graph[id].op.name() {
            "Identity" => {
                weights.insert(id);
            }
            "Reshape" | "Squeeze" | "ExpandDims" => {
                if let Some(attrs) = reshaped_constant(recorder, weight, id) {
                    weights.insert(id);
                    recorder.rewrite(|patch| become_constant(patch, roles, id, attrs))?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// The weight that is a node's first input, if the node's other inputs are plain constants and it is not fed.
fn weight_read_by(graph: &Graph, roles: &Roles, weights: &HashSet<NodeId>, id: NodeId) -> Option<NodeId> {
    let (first, others) = graph[id].inputs().split_first()?;
    if !graph.contains(id) || first.is_control() || !weights.contains(&first.node) || roles.is_fed(id) {
        return None;
    }
    let is_plain_constant = |input: &Output| {
        let producer = &graph[input.node];
        !input.is_control() && producer.is("Const") && producer.inputs().is_empty() && !roles.is_fed(input.node)
    };
    others.iter().all(is_plain_constant).then_some(first.node)
}

type ConstAttrs = [(&'static str, AttrBuf); 2];

/// The attributes of a `Const` with the values of `weight` and the shape of `reshape`.
fn reshaped_constant(state: &State, weight: NodeId, reshape: NodeId) -> Option<ConstAttrs> {
    let shape = &state.shapes[reshape.output(0)].shape;
    let constant = state.graph.constant_behind(weight)?;
    if constant.stored_len() > MAX_RESHAPED_BYTES || constant.shape.elements() != shape.elements() {
        return None;
    }
    Some([("dtype", AttrBuf::dtype(constant.dtype)), ("value", constant.reshaped(shape.dims()?))])
}

fn become_constant(patch: &mut Patch, roles: &Roles, id: NodeId, attrs: ConstAttrs) -> Remark {
    let name = &patch.graph[id].name;
    let shape = &patch.shapes[id.output(0)].shape;
    let message = format!("`{name}` only gave a frozen weight the shape {shape}, and is now that constant.");

    let old_inputs = patch.graph[id].inputs().to_vec();
    patch.replace_op(id, "Const", Inputs::new(), attrs);
    let may_go = |graph: &Graph, id: NodeId| graph[id].op.is_pure() && roles.of(id).is_none();
    for input in old_inputs {
        patch.remove_unread(input.node, may_go);
    }
    Remark::applied(&fold::codes::FOLDED, id, message)
}
