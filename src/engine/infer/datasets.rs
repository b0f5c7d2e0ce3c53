//! The ops of tf.data.

use crate::engine::ir::{Node, Shape};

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
