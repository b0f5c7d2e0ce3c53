//! Which nodes a stock TensorFlow can run on a CPU.

use crate::engine::{
    infer::{CpuKernel, LayoutRule, OpFacts},
    ir::{Node, Op},
};

/// The ops whose names start with one of these have only GPU kernels.
const GPU_ONLY_PREFIXES: [&str; 2] = ["CudnnRNN", "Nccl"];

/// Why a CPU cannot run a node. The text completes "…, because …".
#[derive(Debug, thiserror::Error)]
pub enum MissingKernel {
    #[error("TensorFlow has no CPU kernel for {op}")]
    GpuOnly { op: Op },
    #[error("TensorFlow has no CPU kernel for {op} in {format}")]
    ForFormat { op: Op, format: String },
    #[error("TensorFlow's CPU kernel for {op} takes no dilation")]
    ForDilation { op: Op },
}

fn kernel_of(node: &Node) -> CpuKernel {
    match node.op.layout_rule() {
        Some(LayoutRule::Sensitive(rule)) => rule.cpu,
        _ => CpuKernel::ChannelsLast,
    }
}

/// Whether a CPU has no kernel for the node in the layout that it has.
pub fn needs_conversion(node: &Node) -> bool {
    // The kernels of an unknown op are unknown too.
    if node.op.signature().is_none() {
        return false;
    }
    let format = node.text_attr("data_format").unwrap_or_default();
    let is_channels_first = format.starts_with("NC") || format == "CHANNELS_FIRST";
    if !is_channels_first {
        return false;
    }
    match kernel_of(node) {
        CpuKernel::AnyLayout => false,
        CpuKernel::AnyLayoutInTraining => !node.flag("is_training"),
        CpuKernel::ChannelsLast | CpuKernel::Undilated => true,
    }
}

pub fn check_in_main_graph(node: &Node) -> Result<(), MissingKernel> {
    if GPU_ONLY_PREFIXES.iter().any(|prefix| node.op.name().starts_with(prefix)) {
        return Err(MissingKernel::GpuOnly { op: node.op.clone() });
    }
    check_in_function(node)
}

/// Allows the GPU-only ops, because Keras puts them in functions that TensorFlow chooses only on a GPU.
pub fn check_in_function(node: &Node) -> Result<(), MissingKernel> {
    if needs_conversion(node) {
        let format = node.text_attr("data_format").unwrap_or_default().to_owned();
        return Err(MissingKernel::ForFormat { op: node.op.clone(), format });
    }
    if kernel_of(node) == CpuKernel::Undilated && is_dilated(node) {
        return Err(MissingKernel::ForDilation { op: node.op.clone() });
    }
    Ok(())
}

fn is_dilated(node: &Node) -> bool {
    node.attr("dilations").is_some_and(|rates| rates.ints().iter().any(|&rate| rate > 1))
}
