//! Finds the ops whose `data_format` does not fit their attributes or their input.
//!
//! These are the usual mistakes of a conversion by hand or by script, in which one part of a node was left as it was.

use super::{Layout, LayoutRule, OpFacts, State, calls};
use crate::{
    base::words,
    engine::ir::{Graph, Node, NodeId, Problem, Roles, proto::attr_value::Value},
};

pub fn layout_faults(state: &State, roles: &Roles) -> Vec<Problem> {
    let graph = &state.graph;
    let mut faults = Vec::new();
    for id in calls::running(graph, roles) {
        let node = &graph[id];
        let Some(LayoutRule::Sensitive(rule)) = node.op.layout_rule() else { continue };
        if let Some(fault) = unknown_format(graph, id) {
            faults.push(fault);
            continue;
        }
        let Some(layout) = Layout::of(node) else { continue };
        faults.extend(["strides", "dilations"].into_iter().filter_map(|key| off_the_image(graph, id, layout, key)));
        faults.extend(rule.tensors.iter().find_map(|&index| wrong_input(state, id, layout, index)));
    }
    faults
}

fn unknown_format(graph: &Graph, id: NodeId) -> Option<Problem> {
    let node = &graph[id];
    let format = node.text_attr("data_format")?;
    let declared = node.op.signature()?.attr.iter().find(|attr| attr.name == "data_format")?;
    let Value::List(allowed) = declared.allowed_values.as_ref()?.value.as_ref()? else { return None };
    if allowed.s.is_empty() || allowed.s.iter().any(|allowed| allowed == format) {
        return None;
    }
    let allowed: Vec<_> = allowed.s.iter().filter_map(|allowed| str::from_utf8(allowed).ok()).collect();
    let name = graph.full_name(id);
    let message =
        format!("`{name}` has the data_format \"{format}\", and {} takes only {}", node.op, words::and_list(&allowed));
    Some(Problem::new(id, message))
}

/// A max pool may run across the channels, if it leaves the image's own axes alone.
fn pools_channels(node: &Node, values: &[i64], layout: Layout) -> bool {
    node.op.name().starts_with("MaxPool") && values[layout.spatial_axes(values.len())].iter().all(|&value| value == 1)
}

/// A stride or a dilation along the batch or the channels.
fn off_the_image(graph: &Graph, id: NodeId, layout: Layout, key: &str) -> Option<Problem> {
    let node = &graph[id];
    let values = node.own_attr(key)?.ints();
    let rank = values.len();
    if !matches!(rank, 4 | 5) {
        return None;
    }
    let axis = if values[0] != 1 {
        "batch"
    } else if values[layout.channel_axis(rank)] != 1 && !pools_channels(node, &values, layout) {
        "channel"
    } else {
        return None;
    };
    let other = layout.other();
    let suits_other = values[0] == 1 && values[other.channel_axis(rank)] == 1;
    let guess = if suits_other { format!("; they would suit {}", other.name(rank)) } else { String::new() };
    let message = format!(
        "`{}` is {}, so its {key} {} are not 1 on the {axis} axis, which TensorFlow refuses{guess}",
        graph.full_name(id),
        layout.name(rank),
        words::list(&values)
    );
    Some(Problem::new(id, message))
}

fn wrong_input(State { graph, shapes }: &State, id: NodeId, layout: Layout, index: usize) -> Option<Problem> {
    let input = graph[id].input(index)?;
    let rank = shapes[input].shape.rank()?;
    if shapes[input].layout? == layout {
        return None;
    }
    let message = format!(
        "`{}` is {}, and reads `{}`, which is {}; a transpose or a data_format is missing",
        graph.full_name(id),
        layout.name(rank),
        graph[input.node].name,
        layout.other().name(rank)
    );
    Some(Problem { node: id, others: vec![input.node], message })
}
