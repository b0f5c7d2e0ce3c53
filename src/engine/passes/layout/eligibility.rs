//! The tests that a node must pass before either strategy converts it.

use super::{codes, context::Context};
use crate::engine::{
    infer::{Layout, Sensitive},
    ir::{Device, Devices, Graph, Node, NodeId, placed_type},
    passes::refusal::Refusal,
    trace::Evidence,
};

pub fn unsupported(because: &'static str) -> Refusal {
    Refusal::new(&codes::UNSUPPORTED, because)
}

pub fn malformed(because: &'static str) -> Refusal {
    Refusal::new(&codes::MALFORMED, because)
}

/// This test comes first, because the others index the inputs that the op's signature promises.
pub fn check_well_formed(node: &Node, output_count: usize) -> Result<(), Refusal> {
    if node.inputs_fit_signature() && !node.data_inputs().is_empty() && output_count > 0 {
        return Ok(());
    }
    Err(Refusal::new(&codes::MALFORMED, format!("its inputs and attributes do not fit {}", node.op)))
}

pub fn is_on_target(node: &Node, devices: Devices) -> bool {
    let is_target = |device_type: &str| device_type.to_ascii_uppercase().contains(devices.target().device_type());
    if node.device.is_empty() {
        return devices.place;
    }
    if devices.moves_to_cpu() {
        // A name such as `/job:worker` or `/device:CPU:*` allows a CPU too.
        let Some(device) = Device::parse(&node.device) else { return false };
        return device.kind.is_none_or(|device_type| is_target(&device_type));
    }
    placed_type(&node.device).is_some_and(|device_type| is_target(&device_type))
}

pub fn check_on_target(node: &Node, devices: Devices) -> Result<(), Refusal> {
    if is_on_target(node, devices) {
        return Ok(());
    }
    let device = node.device.as_str();
    if device.is_empty() && devices.follows_file() {
        return Err(Refusal::new(&codes::NOT_PLACED, "no target is named, and the file does not place it on a GPU"));
    }
    if device.is_empty() {
        let refusal = Refusal::new(&codes::OTHER_DEVICE, "it has no device");
        return Err(refusal.hint("Let such nodes count as on the target: leave out --no-place."));
    }
    let because = if placed_type(device).is_some() {
        format!("it is placed on {device}, and the target is a {}", devices.target().device_type())
    } else {
        format!("its device, {device}, does not give both a type and an index")
    };
    let refusal = Refusal::new(&codes::OTHER_DEVICE, because);
    Err(refusal.hint("Change the target, or save the graph without devices (clear_devices=True)."))
}

/// Passes for a node that other nodes read, and that is not fed, fetched or kept.
pub fn check_internal(context: &Context, graph: &Graph, id: NodeId) -> Result<(), Refusal> {
    if let Some(role) = context.job.roles.of(id) {
        let refusal = Refusal::new(&codes::PRESERVED, format!("it is {}", role.participle()));
        return Err(refusal.hint("Whoever runs the graph relies on this node's name and shape."));
    }
    if graph.readers(id).is_empty() && !context.must_convert(&graph[id]) {
        return Err(Refusal::new(&codes::UNUSED, "nothing reads it"));
    }
    Ok(())
}

/// Refuses an op whose `data_format` names the new layout.
pub fn check_not_converted_yet(context: &Context, node: &Node) -> Result<(), Refusal> {
    if let Some(format) = node.text_attr("data_format")
        && Layout::of(node) == Some(context.new_layout)
    {
        return Err(Refusal::new(&codes::ALREADY_CONVERTED, format!("it is in {format} already")));
    }
    Ok(())
}

/// Passes for an op whose `data_format` names the old layout, as it is spelled at `spelled_rank`.
pub fn check_old_format(context: &Context, node: &Node, spelled_rank: usize) -> Result<(), Refusal> {
    let format = node.text_attr("data_format").unwrap_or_default();
    let expected = context.old_format(spelled_rank);
    if format == expected {
        return Ok(());
    }
    let because = format!("its data_format is \"{format}\", not {expected}");
    Err(Refusal::new(&codes::UNSUPPORTED, because).evidence(Evidence::attribute(node, "data_format")))
}

/// The rank that a node's `data_format` spells out, if its rule allows that rank.
pub fn rank_by_format(node: &Node, rule: &Sensitive) -> Result<usize, Refusal> {
    let format = node.text_attr("data_format").unwrap_or_default();
    if rule.ranks.contains(&format.len()) {
        return Ok(format.len());
    }
    let because = format!("there is no rule for the data_format {format}");
    Err(Refusal::new(&codes::UNSUPPORTED, because).evidence(Evidence::attribute(node, "data_format")))
}
