//! Gives a Map that cannot move to the user's Batch a Batch and an Unbatch of its own, with which it can then swap.

use itertools::Itertools;

use super::codes;
use crate::engine::{
    infer::{
        Tensor,
        datasets::{declaring, element_tensors},
    },
    ir::{AttrBuf, DType, Node, NodeId, Op, Output, shape::UNKNOWN},
    trace::{Evidence, Patch, Remark},
};

pub struct OwnBatch {
    pub size: i64,
    /// The dataset that keeps the Map from moving down.
    pub obstacle: NodeId,
    /// Completes "…, because …".
    pub because: String,
}

/// Returns the new Batch.
pub fn add_below(patch: &mut Patch, map: NodeId, own: &OwnBatch) -> (NodeId, Remark) {
    let readers = patch.graph.data_readers(map).collect_vec();
    let element = element_tensors(&patch.graph[map]);
    let batched = element.iter().map(|tensor| Tensor::new(tensor.dtype, tensor.shape.stacked(UNKNOWN))).collect_vec();

    let size =
        add_constant(patch, map, "batch_size", DType::INT64, AttrBuf::index_tensor(DType::INT64, &[], &[own.size]));
    let drops = add_constant(patch, map, "drop_remainder", DType::BOOL, AttrBuf::bool_tensor(false));
    let batch = new_node(patch, map, "batch", "BatchDatasetV2", vec![map.output(0), size, drops]);
    let batch = patch.add_beside(map, declaring(batch, &batched), Tensor::new(DType::VARIANT, []));
    let unbatch = new_node(patch, map, "unbatch", "UnbatchDataset", vec![batch]);
    let unbatch = patch.add_beside(map, declaring(unbatch, &element), Tensor::new(DType::VARIANT, []));
    for reader in readers {
        patch.rewire(reader, unbatch);
    }

    let message = format!(
        "`{}` gets a Batch of {} and an Unbatch of its own. It cannot move down, because {}.",
        patch.graph[map].name, own.size, own.because
    );
    let remark = Remark::applied(&codes::OWN_BATCH, map, message)
        .with_evidence(Evidence::related("batch", [batch.node]))
        .with_evidence(Evidence::related("cause", [own.obstacle]));
    (batch.node, remark)
}

fn add_constant(patch: &mut Patch, map: NodeId, suffix: &str, dtype: DType, value: AttrBuf) -> Output {
    let node = new_node(patch, map, suffix, "Const", Vec::new());
    patch.add_beside(
        map,
        node.with_attr("dtype", AttrBuf::dtype(dtype)).with_attr("value", value),
        Tensor::new(dtype, []),
    )
}

fn new_node(patch: &Patch, map: NodeId, suffix: &str, op: &str, inputs: Vec<Output>) -> Node {
    let graph = &patch.graph;
    let name = graph.free_name(graph.body_of(map), &format!("{}/{suffix}", graph[map].name));
    Node::new(name, Op::named(op), graph[map].device.clone(), inputs)
}
