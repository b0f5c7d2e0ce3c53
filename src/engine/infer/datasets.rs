//! The ops of tf.data.

use super::Tensor;
use crate::engine::ir::{AttrBuf, Function, Node, Shape};

pub fn is_dataset(node: &Node) -> bool {
    node.op.name().contains("Dataset")
}

pub fn is_map(node: &Node) -> bool {
    matches!(node.op.name(), "MapDataset" | "ParallelMapDataset" | "ParallelMapDatasetV2")
}

/// Whether the node is a map and a batch fused into one op.
pub fn is_fused(node: &Node) -> bool {
    matches!(node.op.name(), "MapAndBatchDataset" | "ExperimentalMapAndBatchDataset")
}

/// The shape of each component of a dataset's elements.
pub fn element_shapes(node: &Node) -> Vec<Shape> {
    match node.op.name() {
        // These ops give one string at a time, and have no attribute to say so.
        "TextLineDataset"
        | "TFRecordDataset"
        | "TFRecordDatasetV2"
        | "FixedLengthRecordDataset"
        | "FixedLengthRecordDatasetV2"
        | "MatchingFilesDataset" => vec![Shape::scalar()],
        _ => node.attr("output_shapes").map(|attr| attr.shapes().collect()).unwrap_or_default(),
    }
}

/// The dtype and shape of each component, for a dataset that has the attribute `output_types`.
pub fn element_tensors(node: &Node) -> Vec<Tensor> {
    let Some(dtypes) = node.attr("output_types") else { return Vec::new() };
    dtypes.dtypes().zip(element_shapes(node)).map(|(dtype, shape)| Tensor::new(dtype, shape)).collect()
}

/// The dataset, with these components declared as its elements.
pub fn declaring(node: Node, element: &[Tensor]) -> Node {
    declaration(element).into_iter().fold(node, |node, (key, value)| node.with_attr(key, value))
}

/// The attributes that declare these components as a dataset's elements.
pub fn declaration(element: &[Tensor]) -> [(&'static str, AttrBuf); 2] {
    [
        ("output_types", AttrBuf::dtypes(element.iter().map(|tensor| tensor.dtype))),
        ("output_shapes", AttrBuf::shapes(element.iter().map(|tensor| &tensor.shape))),
    ]
}

/// Whether the function of an `interleave` or a `flat_map` may hold a Map, itself or in a further inner pipeline.
pub fn may_lead_to_map(function: &Function) -> bool {
    function.may_mention("MapDataset") || function.may_mention("InterleaveDataset")
}

/// How many tensors a dataset passes to its function after the components of an element.
pub fn capture_count(node: &Node) -> usize {
    node.attr("Targuments").map_or(0, |attr| attr.dtypes().count())
}

/// The function with which an `interleave` or a `flat_map` makes a dataset of each element.
pub fn inner_pipeline(node: &Node) -> Option<&str> {
    let op = node.op.name();
    if op != "FlatMapDataset" && op != "InterleaveDataset" && !op.contains("ParallelInterleaveDataset") {
        return None;
    }
    node.attr("f")?.function_name()
}
