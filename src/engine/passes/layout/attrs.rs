//! The attributes that both strategies read and write: those of a converted op, and those of a `DataFormat…` node.

use super::{codes, context::Context, ranks::IMAGE_RANK};
use crate::engine::{
    infer::{Layout, Sensitive},
    ir::{AttrBuf, DType, Devices, Node, PER_AXIS_ATTRS, Target, placed_type},
    passes::refusal::Refusal,
    trace::Evidence,
};

/// Attributes to set on a node, in order.
pub type NewAttrs = Vec<(&'static str, AttrBuf)>;

/// The rank at which an op of this rank spells its `data_format`. `BiasAdd` says NHWC at rank 5 too.
pub fn spelled_rank(rule: &Sensitive, rank: usize) -> usize {
    if rule.has_4d_format_name { IMAGE_RANK } else { rank }
}

/// The attributes that change when an op with a `data_format` goes to the new layout.
pub fn in_new_layout(context: &Context, node: &Node, rule: &Sensitive, rank: usize) -> Result<NewAttrs, Refusal> {
    let format = context.new_format(spelled_rank(rule, rank));
    let mut attrs = vec![("data_format", AttrBuf::text(format))];
    let permutation = context.old_layout().change(rank);
    for (key, entries_per_axis) in PER_AXIS_ATTRS {
        let entries = node.own_attr(key).map(|attr| attr.ints()).unwrap_or_default();
        if !entries.is_empty() && entries.len() != rank * entries_per_axis {
            let because =
                format!("its {key} has {} entries at rank {rank}, on which TensorFlow would fail", entries.len());
            return Err(Refusal::new(&codes::TENSORFLOW_FAILS, because).evidence(Evidence::attribute(node, key)));
        }
        let is_unchanged = permutation.apply(&entries).eq(entries.iter().copied());
        if !is_unchanged {
            attrs.push((key, AttrBuf::ints(permutation.apply(&entries))));
        }
    }
    Ok(attrs)
}

/// The axis along which a `QuantizeAndDequantize…` node works. `None` if it quantizes the tensor as a whole.
pub fn quantized_axis(node: &Node) -> Option<i64> {
    // In this attribute, -1 does not mean the last axis.
    const WHOLE_TENSOR: i64 = -1;
    node.int_attr("axis").filter(|&axis| axis != WHOLE_TENSOR)
}

/// Completes a `DataFormatVecPermute` or `DataFormatDimMap` that converts an output of `producer` out of `from`.
pub fn with_formats(
    context: &Context,
    converter: Node,
    producer: &Node,
    dtype: DType,
    from: Layout,
    rank: usize,
) -> Node {
    let converter = converter
        .with_attr("src_format", AttrBuf::text(from.name(rank)))
        .with_attr("dst_format", AttrBuf::text(from.other().name(rank)));
    if is_in_host_memory(producer, dtype, context.job.devices) {
        converter.with_attr("_kernel", AttrBuf::text("host"))
    } else {
        converter
    }
}

/// On a GPU, TensorFlow keeps int32 tensors and shapes in the host's memory.
fn is_in_host_memory(producer: &Node, dtype: DType, devices: Devices) -> bool {
    let is_on_accelerator = match placed_type(&producer.device) {
        Some(device_type) => !device_type.eq_ignore_ascii_case("cpu"),
        None => producer.device.is_empty() && devices.place && *devices.target() != Target::Cpu,
    };
    let is_shape = matches!(producer.op.name(), "Shape" | "ShapeN" | "Size" | "Rank");
    is_on_accelerator && (dtype == DType::INT32 || is_shape) && !producer.flag("_xla_input")
}
