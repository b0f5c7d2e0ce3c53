//! Gives one node another dtype. Casts keep the rest of the graph as it was.

use itertools::Itertools;

use super::{error::EditError, value};
use crate::engine::{
    infer::Tensor,
    ir,
    ir::{AttrBuf, DType, Dense, Input, Node, NodeId, Op, Output},
    passes::pass::Job,
    trace::{Patch, Swap},
};

const CAST_SUFFIX: &str = "/edit_cast";
/// A node with more outputs than this gets no casts behind it.
const MAX_OUTPUTS: usize = 1 << 16;
/// A larger constant is not converted.
const MAX_CONSTANT_BYTES: usize = 1 << 30;

/// The attribute that says what a node computes in.
pub fn type_key(node: &Node) -> Option<&'static str> {
    let keys = ["T", "dtype", "DstT", "Tparams", "out_type"];
    match node.op.signature() {
        Some(_) => keys.into_iter().find(|key| node.dtype_attr(key).is_some()),
        None => None,
    }
}

fn output_dtypes(node: &Node) -> Vec<DType> {
    node.op.signature().and_then(|op| ir::tensor_dtypes(&op.output_arg, node, MAX_OUTPUTS)).unwrap_or_default().to_vec()
}

/// Returns what it did, as a clause.
pub fn retype(patch: &mut Patch, job: Job, id: NodeId, typed: &str) -> Result<String, EditError> {
    let old = patch.graph[id].clone();
    let key = type_key(&old).ok_or_else(|| EditError::NoDtype { op: old.op.clone() })?;
    let dtype = value::parse_dtype(typed)?;
    value::check_allowed(&old, key, &AttrBuf::dtype(dtype))?;
    if old.is("Const") {
        let value = converted_value(&old, dtype).ok_or(EditError::ValueOutOfRange { dtype })?;
        set_constant(patch, id, dtype, value);
    }
    patch.set_attr(id, key, Some(AttrBuf::dtype(dtype)));

    let casts = adapt_inputs(patch, job, id, &old) + adapt_outputs(patch, id, &old);
    let how = if casts > 0 { ", with casts to its neighbours" } else { "" };
    Ok(format!("computes in {dtype}{how}"))
}

/// Gives the node its inputs in the dtypes that it takes now. Returns how many casts that needs.
fn adapt_inputs(patch: &mut Patch, job: Job, id: NodeId, old: &Node) -> usize {
    let mut casts = 0;
    let dtypes = old.input_dtypes().into_iter().zip(patch.graph[id].input_dtypes());
    for (index, (before, after)) in dtypes.enumerate() {
        if before == after {
            continue;
        }
        let Some(source) = old.input(index) else { continue };
        let input = Input::new(id, index);
        let producer = &patch.graph[source.node];
        let is_cast_back = producer.name.contains(CAST_SUFFIX) && producer.dtype_attr("SrcT") == Some(after);
        let is_private = patch.graph.readers(source.node).len() == 1 && job.roles.of(source.node).is_none();
        if is_cast_back && let Some(uncast) = producer.input(0) {
            // An earlier edit has given the producer this dtype too.
            patch.rewire(input, uncast);
            patch.remove_unread(source.node, |_, unread| unread == source.node);
        } else if is_private && let Some(value) = converted_value(producer, after) {
            set_constant(patch, source.node, after, value);
        } else {
            insert_cast(patch, id, source, Swap { before, after }, &[input]);
            casts += 1;
        }
    }
    casts
}

/// Gives the node's readers the dtypes that they had. Returns how many casts that needs.
fn adapt_outputs(patch: &mut Patch, id: NodeId, old: &Node) -> usize {
    let mut casts = 0;
    let dtypes = output_dtypes(old).into_iter().zip(output_dtypes(&patch.graph[id]));
    for (port, (expected, produced)) in dtypes.enumerate() {
        let output = id.output(port);
        let readers = patch.graph.data_readers(id).filter(|&reader| patch.graph.source(reader) == output).collect_vec();
        if produced != expected && !readers.is_empty() {
            insert_cast(patch, id, output, Swap { before: produced, after: expected }, &readers);
            casts += 1;
        }
    }
    casts
}

/// The `value` of a constant in another dtype. `None` if the node is no constant, or the dtype cannot hold its value.
fn converted_value(node: &Node, dtype: DType) -> Option<AttrBuf> {
    let constant = node.constant()?;
    if constant.is_uniform() {
        // One stored value stands for any number of elements.
        let scalar = Dense::from_numbers(dtype, Default::default(), constant.numbers()?.take(1).map(Some))?;
        return AttrBuf::uniform_tensor(&scalar, constant.shape.dims()?);
    }
    let dims = constant.dense(MAX_CONSTANT_BYTES)?.dims;
    let dense = Dense::from_numbers(dtype, dims, constant.numbers()?.map(Some))?;
    Some(AttrBuf::dense_tensor(&dense))
}

fn set_constant(patch: &mut Patch, id: NodeId, dtype: DType, value: AttrBuf) {
    patch.set_attr(id, "value", Some(value));
    patch.set_attr(id, "dtype", Some(AttrBuf::dtype(dtype)));
}

/// Puts a Cast between `source` and `readers`. It takes its name and its device from the `edited` node.
fn insert_cast(patch: &mut Patch, edited: NodeId, source: Output, dtypes: Swap<DType>, readers: &[Input]) {
    let graph = &patch.graph;
    let name = graph.free_name(graph.body_of(edited), &format!("{}{CAST_SUFFIX}", graph[edited].name));
    let node = Node::new(name, Op::named("Cast"), graph[edited].device.clone(), [source])
        .with_attr("SrcT", AttrBuf::dtype(dtypes.before))
        .with_attr("DstT", AttrBuf::dtype(dtypes.after));
    let cast = patch.add_beside(edited, node, Tensor { dtype: dtypes.after, ..patch.shapes[source].clone() });
    for &reader in readers {
        patch.rewire(reader, cast);
    }
}
