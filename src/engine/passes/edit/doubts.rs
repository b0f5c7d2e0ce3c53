//! Warns of an edit that is made, but that TensorFlow would refuse.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::{LayoutRule, OpFacts, State},
        ir::{NodeId, PER_AXIS_ATTRS, Problem},
        trace::{Evidence, Remark},
    },
};

/// `new_conflict` is the first shape conflict that the graph did not have before the edit.
pub fn about(state: &State, id: NodeId, new_conflict: Option<&Problem>) -> Vec<Remark> {
    let mut doubts = vec![new_conflict.map(|conflict| doubt(id, &conflict.message))];
    if state.graph.contains(id) {
        doubts.push(missing_attrs(state, id));
        doubts.push(wrong_attr_length(state, id));
    }
    doubts.into_iter().flatten().collect()
}

fn doubt(id: NodeId, clause: &str) -> Remark {
    Remark::missed(&codes::DOUBTFUL, id, words::sentence(clause))
}

fn missing_attrs(state: &State, id: NodeId) -> Option<Remark> {
    let node = &state.graph[id];
    let declared = node.op.signature()?.attr.iter().map(|attr| &attr.name);
    let missing = declared.filter(|key| node.attr(key).is_none()).join(", ");
    if missing.is_empty() {
        return None;
    }
    Some(doubt(id, &format!("a {} needs {missing}, which `{}` lacks", node.op, node.name)))
}

/// Finds an attribute such as `strides` whose length does not suit the rank of the node's input.
fn wrong_attr_length(State { graph, shapes }: &State, id: NodeId) -> Option<Remark> {
    let node = &graph[id];
    let LayoutRule::Sensitive(rule) = node.op.layout_rule()? else { return None };
    let input = node.input(*rule.tensors.first()?)?;
    let rank = shapes[input].shape.rank()?;
    for (key, entries_per_axis) in PER_AXIS_ATTRS {
        let Some(attr) = node.own_attr(key) else { continue };
        let found = attr.ints().len();
        let expected = rank * entries_per_axis;
        if found > 0 && found != expected {
            let clause = format!("the {key} of `{}` must have {expected} entries, and not {found}", node.name);
            return Some(doubt(id, &clause).with_evidence(Evidence::attribute(node, key)));
        }
    }
    None
}
