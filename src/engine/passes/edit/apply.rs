//! Makes the edits of one node. Each function returns what it did, as a clause that can follow the node's name.

use itertools::Itertools;

use super::{
    BYPASS, DEVICE, DTYPE, NodeEdits, OP,
    error::EditError,
    retype::{retype, type_key},
    value,
};
use crate::{
    base::{typed::parse_flag, words::intern},
    engine::{
        infer::OpFacts,
        ir,
        ir::{AttrBuf, Device, Graph, NodeId, Op, Output, RECORDED_SHAPES, proto::OpDef},
        passes::pass::Job,
        trace::Patch,
    },
};

pub fn all(patch: &mut Patch, job: Job, id: NodeId, edits: &NodeEdits) -> Result<String, EditError> {
    let graph = &patch.graph;
    // Such as `_Arg` and `_Retval`, which stand for a function's signature.
    let is_synthetic = graph.body_of(id).is_some() && graph[id].op.name().starts_with('_');
    if !graph.contains(id) || is_synthetic {
        return Err(EditError::NotEditable);
    }
    if let Some(typed) = edits.get(BYPASS)
        && parse_flag(typed)?
    {
        return bypass(patch, job, id);
    }
    let mut clauses = Vec::new();
    // The op comes first, since it says which attributes there are.
    for (key, typed) in edits.iter().filter(|(key, _)| *key != BYPASS).sorted_by_key(|(key, _)| *key != OP) {
        let typed = typed.trim();
        let clause = match key.as_str() {
            OP => set_op(patch, id, typed)?,
            DEVICE => set_device(patch, id, typed)?,
            key if key == DTYPE || type_key(&patch.graph[id]) == Some(key) => retype(patch, job, id, typed)?,
            key => set_attr(patch, id, key, typed)?,
        };
        clauses.push(clause);
    }
    Ok(if clauses.is_empty() { "stays as it is".to_owned() } else { clauses.join(", and ") })
}

fn set_attr(patch: &mut Patch, id: NodeId, key: &str, typed: &str) -> Result<String, EditError> {
    let value = value::parse(&patch.graph[id], key, typed)?;
    let clause = match &value {
        Some(value) => format!("has {key} = {}", value.as_attr()),
        None => format!("has no {key}"),
    };
    patch.set_attr(id, intern(key), value);
    Ok(clause)
}

fn set_op(patch: &mut Patch, id: NodeId, typed: &str) -> Result<String, EditError> {
    if typed.is_empty() || !typed.chars().all(|c| c.is_alphanumeric() || "_>.".contains(c)) {
        return Err(EditError::NotAnOp { typed: typed.to_owned() });
    }
    let op = Op::named(Op::spelled_loosely(typed).unwrap_or(typed));
    Op::check_spelling(op.name())?;
    let old = patch.graph[id].clone();
    if old.is(op.name()) {
        return Ok(format!("keeps its op, {op}"));
    }
    patch.set_op(id, op.clone(), old.inputs().into());
    let Some(signature) = op.signature() else {
        // Nothing else would tell the shapes of an op that we do not know.
        let shapes = AttrBuf::shapes(patch.shapes.outputs(id).iter().map(|tensor| &tensor.shape));
        patch.set_attr(id, RECORDED_SHAPES, Some(shapes));
        return Ok(format!("goes from {} to {op}, which TensorFlow does not know", old.op));
    };
    let is_declared = |key: &str| signature.attr.iter().any(|attr| attr.name == key);
    for key in old.own_attrs().into_keys().filter(|key| !key.starts_with('_') && !is_declared(key)) {
        patch.set_attr(id, intern(key), None);
    }
    set_attrs_implied_by_inputs(patch, id, signature, old.data_inputs());
    let found = old.data_inputs().len();
    match ir::tensor_count(&signature.input_arg, &patch.graph[id]) {
        Some(expected) if expected != found => Err(EditError::WrongInputCount { op, expected, found }),
        _ => Ok(format!("goes from {} to {op}", old.op)),
    }
}

/// Sets attributes such as `T` and `N`, where the node lacks them.
fn set_attrs_implied_by_inputs(patch: &mut Patch, id: NodeId, signature: &'static OpDef, inputs: &[Output]) {
    // A list takes all the inputs that the other arguments leave.
    let list_length = (inputs.len() + 1).saturating_sub(signature.input_arg.len());
    for (arg, &input) in signature.input_arg.iter().zip(inputs) {
        let implied = [
            (&arg.type_attr, AttrBuf::dtype(patch.shapes[input].dtype)),
            (&arg.number_attr, AttrBuf::int(list_length as i64)),
        ];
        for (key, value) in implied {
            if !key.is_empty() && patch.graph[id].attr(key).is_none() {
                patch.set_attr(id, key, Some(value));
            }
        }
    }
}

fn set_device(patch: &mut Patch, id: NodeId, typed: &str) -> Result<String, EditError> {
    let name = full_device_name(typed);
    if Device::parse(&name).is_none() {
        return Err(EditError::NotADevice { typed: typed.to_owned() });
    }
    patch.set_device(id, name.as_str().into());
    Ok(if name.is_empty() { "has no device".to_owned() } else { format!("is on {name}") })
}

/// People shorten `/device:GPU:0` to `gpu:0` or `gpu`.
fn full_device_name(typed: &str) -> String {
    if typed.is_empty() || typed.eq_ignore_ascii_case("none") {
        String::new()
    } else if typed.starts_with('/') {
        typed.to_owned()
    } else if typed.contains(':') {
        format!("/device:{}", typed.to_uppercase())
    } else {
        format!("/device:{}:0", typed.to_uppercase())
    }
}

/// Lets the node's readers read its first input. A preserved node, or a node with control edges, becomes an Identity.
fn bypass(patch: &mut Patch, job: Job, id: NodeId) -> Result<String, EditError> {
    let graph = &patch.graph;
    let node = &graph[id];
    let source = node.input(0).ok_or(EditError::BypassWithoutInput)?;
    if graph.data_readers(id).any(|reader| graph.source(reader).port() > 0) {
        return Err(EditError::BypassOfSeveralOutputs);
    }
    let data_readers = graph.data_readers(id).count();
    let input = patch.shapes[source].dtype;
    let output = patch.shapes[id.output(0)].dtype;
    if input != output && input.is_known() && output.is_known() && data_readers > 0 {
        return Err(EditError::BypassChangesDtype { input, output });
    }

    let readers = graph.readers(id).to_vec();
    let former_inputs = node.inputs().to_vec();
    let has_control_edges = node.control_inputs().len() > 0 || readers.len() > data_readers;
    let clause = if has_control_edges || job.roles.of(id).is_some() {
        let inputs = [source].into_iter().chain(node.control_inputs().map(NodeId::control)).collect();
        patch.replace_op(id, "Identity", inputs, [("T", AttrBuf::dtype(input))]);
        format!("only passes `{}` on", patch.graph.spell(source))
    } else {
        forget_shapes_below(patch, id);
        for reader in readers {
            patch.rewire(reader, source);
        }
        patch.remove(id);
        format!("is bypassed: its readers read `{}`", patch.graph.spell(source))
    };
    let is_spare_constant = |graph: &Graph, id| graph.constant_behind(id).is_some() && job.roles.of(id).is_none();
    for former in former_inputs {
        patch.remove_unread(former.node, is_spare_constant);
    }
    Ok(clause)
}

/// The shapes that the file recorded may no longer hold. An op without a shape rule has no others, and keeps them.
pub fn forget_shapes_below(patch: &mut Patch, id: NodeId) {
    patch.forget_recorded_shapes_below(id, |node| node.op.shape_rule().is_some());
}
