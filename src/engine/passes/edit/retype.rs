//! Gives one node another dtype. Casts keep the rest of the graph as it was.

use itertools::Itertools;

use super::value;
use crate::engine::{
    infer::Tensor,
    ir,
    ir::{AttrBuf, DType, Dense, Graph, Input, Node, NodeId, Op, Output},
    passes::pass::Job,
    trace::Patch,
};

const CAST_SUFFIX: &str = "/edit_cast";

/// The attribute that says what a node computes in.
pub fn type_key(node: &Node) -> Option<&'static str> {
    let keys = ["T", "dtype", "DstT", "Tparams", "out_type"];
    keys.into_iter().find(|key| node.op.signature().is_some() && node.dtype_attr(key).is_some())
}

fn output_dtypes(node: &Node) -> Vec<DType> {
    node.op.signature().and_then(|op| ir::tensor_dtypes(&op.output_arg, node, 1 << 16)).unwrap_or_default().to_vec()
}

pub fn retype(patch: &mut Patch, job: Job, id: NodeId, typed: &str) -> Result<String, String> {
    let old = patch.graph[id].clone();
    let key = type_key(&old).ok_or_else(|| format!("a {} has no dtype to change", old.op))?;
    let dtype = value::parse_dtype(typed)?;
    value::check_allowed(&old, key, &AttrBuf::dtype(dtype))?;
    if old.is("Const") {
        convert(patch, id, dtype).ok_or_else(|| format!("its value cannot be held in {dtype}"))?;
    }
    patch.set_attr(id, key, Some(AttrBuf::dtype(dtype)));

    let (was, is, mut casts) = (old.input_dtypes(), patch.graph[id].input_dtypes(), 0);
    for (index, (&was, &is)) in was.iter().zip(&is).enumerate().filter(|(_, (was, is))| was != is) {
        let Some(source) = old.input(index) else { continue };
        let (input, producer) = (Input::new(id, index), &patch.graph[source.node]);
        let is_ours = producer.name.contains(CAST_SUFFIX) && producer.dtype_attr("SrcT") == Some(is);
        let is_private = patch.graph.readers(source.node).len() == 1 && job.roles.of(source.node).is_none();
        if let Some(uncast) = producer.input(0).filter(|_| is_ours) {
            patch.rewire(input, uncast);
            patch.remove_unread(source.node, |_: &Graph, id| id == source.node);
        } else if !is_private || convert(patch, source.node, is).is_none() {
            cast(patch, id, source, [was, is], vec![input]);
            casts += 1;
        }
    }
    for (port, (was, is)) in output_dtypes(&old).into_iter().zip(output_dtypes(&patch.graph[id])).enumerate() {
        let readers =
            patch.graph.data_readers(id).filter(|&reader| patch.graph.source(reader) == id.output(port)).collect_vec();
        if was != is && !readers.is_empty() {
            cast(patch, id, id.output(port), [is, was], readers);
            casts += 1;
        }
    }
    Ok(format!("computes in {dtype}{}", if casts > 0 { ", with casts to its neighbours" } else { "" }))
}

fn convert(patch: &mut Patch, id: NodeId, dtype: DType) -> Option<()> {
    let constant = patch.graph[id].constant()?;
    // One stored value can stand for any number of elements.
    let dims = if constant.is_uniform() { Default::default() } else { constant.dense(1 << 30)?.dims };
    let count = if constant.is_uniform() { 1 } else { usize::MAX };
    let dense = Dense::from_numbers(dtype, dims, constant.numbers()?.take(count).map(Some))?;
    let value = match constant.is_uniform() {
        true => AttrBuf::uniform_tensor(&dense, constant.shape.dims()?)?,
        false => AttrBuf::dense_tensor(&dense),
    };
    patch.set_attr(id, "value", Some(value));
    patch.set_attr(id, "dtype", Some(AttrBuf::dtype(dtype)));
    Some(())
}

fn cast(patch: &mut Patch, beside: NodeId, source: Output, [from, to]: [DType; 2], readers: Vec<Input>) {
    let (graph, served) = (&patch.graph, &patch.graph[beside]);
    let name = graph.free_name(graph.body_of(beside), &format!("{}{CAST_SUFFIX}", served.name));
    let node = Node::new(name, Op::named("Cast"), served.device.clone(), [source]);
    let node = node.with_attr("SrcT", AttrBuf::dtype(from)).with_attr("DstT", AttrBuf::dtype(to));
    let cast = patch.add_beside(beside, node, Tensor { dtype: to, ..patch.shapes[source].clone() });
    readers.into_iter().for_each(|reader| patch.rewire(reader, cast));
}
