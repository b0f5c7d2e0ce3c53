//! Everything that a run did and said about one node.

use std::fmt;

use itertools::Itertools;

use super::{Change, Edit, Remark, Step, Swap, Trace};
use crate::{
    base::words,
    engine::ir::{AttrBuf, Graph, NodeId, Place},
};

pub struct Event<'a> {
    pub step: Step,
    pub remark: &'a Remark,
    /// The rewrite's edits to this node. Empty if the remark only speaks of it.
    pub edits: Vec<&'a Edit>,
}

impl Event<'_> {
    pub fn change(&self) -> Option<Change> {
        let (_, change) = self.edits.first()?.change()?;
        Some(change)
    }
}

/// The remarks that speak of a node, or whose rewrites edit it. This reads the whole trace.
pub fn mentions(trace: &Trace, id: NodeId) -> Vec<usize> {
    let edits_node = |&rewrite: &usize| trace.edits_of(rewrite).iter().any(|edit| concerns(edit, id));
    let editing = (0..trace.rewrites.len()).filter(edits_node).map(|rewrite| trace.rewrites[rewrite].remark);
    let naming = trace.remarks.iter().positions(|remark| remark.mentions(id));
    editing.merge(naming).dedup().collect()
}

fn concerns(edit: &Edit, id: NodeId) -> bool {
    match edit {
        Edit::Rename(renamed, _) => *renamed == id,
        _ => edit.change().is_some_and(|(edited, _)| edited == id),
    }
}

pub fn events<'a>(trace: &'a Trace, id: NodeId, mentions: &[usize]) -> Vec<Event<'a>> {
    let event = |&index: &usize| {
        let edits = match trace.rewrite_explained_by(index) {
            Some(rewrite) => trace.edits_of(rewrite).iter().filter(|edit| concerns(edit, id)).collect(),
            None => Vec::new(),
        };
        Event { step: trace.step_of_remark(index), remark: &trace.remarks[index], edits }
    };
    mentions.iter().map(event).collect()
}

pub fn history(trace: &Trace, id: NodeId) -> Vec<Event<'_>> {
    events(trace, id, &mentions(trace, id))
}

/// What the readers of a node read instead, once the rewrite that removes it is made.
pub fn successors(trace: &Trace, id: NodeId, removal: Step) -> Vec<NodeId> {
    let Some(rewrite) = trace.rewrite_at(removal) else { return Vec::new() };
    let rewirings = trace.edits_of(rewrite).iter().filter_map(|edit| match edit {
        Edit::Rewire(_, swap) => Some(swap),
        _ => None,
    });
    let direct =
        rewirings.clone().filter(|swap| swap.before.node == id).map(|swap| swap.after.node).unique().collect_vec();
    if !direct.is_empty() {
        return direct;
    }
    // The node's own reader may have been removed with it, as the second transpose of a pair is.
    rewirings.map(|swap| swap.after.node).unique().collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodePart {
    Name,
    Op,
    Input(usize),
    /// All inputs at once.
    Inputs,
    Attr(&'static str),
    Device,
    /// In a vectorized function: whether the node runs once for each element, or for each batch.
    Place,
}

impl fmt::Display for NodePart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name => f.write_str("name"),
            Self::Op => f.write_str("op"),
            Self::Input(index) => write!(f, "input {index}"),
            Self::Inputs => f.write_str("inputs"),
            Self::Attr(key) => f.write_str(key),
            Self::Device => f.write_str("device"),
            Self::Place => f.write_str("runs"),
        }
    }
}

/// What an edit touches in its node, and that part's value before and after.
pub fn describe(edit: &Edit, graph: &Graph) -> Option<(NodePart, Swap<Option<String>>)> {
    let described = match edit {
        Edit::Rewire(input, swap) => {
            let sources = spell_both(swap, |&source| Some(graph.spell(source).to_string()));
            (NodePart::Input(input.index()), sources)
        }
        Edit::Attr(_, key, swap) => {
            let values = spell_both(swap, |value: &Option<AttrBuf>| Some(value.as_ref()?.as_attr().to_string()));
            (NodePart::Attr(key), values)
        }
        Edit::SetOp(_, swap) if swap.before.0.name() == swap.after.0.name() => {
            let lists =
                spell_both(swap, |(_, inputs)| Some(words::list(inputs.iter().map(|&input| graph.spell(input)))));
            (NodePart::Inputs, lists)
        }
        Edit::SetOp(_, swap) => (NodePart::Op, spell_both(swap, |(op, _)| Some(op.to_string()))),
        Edit::Rename(_, swap) => (NodePart::Name, spell_both(swap, |name| Some(name.to_string()))),
        Edit::Device(_, swap) => {
            let devices = spell_both(swap, |device| if device.is_empty() { None } else { Some(device.to_string()) });
            (NodePart::Device, devices)
        }
        Edit::Place(_, swap) => (NodePart::Place, spell_both(swap, |&place| Some(spell_place(graph, place)))),
        _ => return None,
    };
    Some(described)
}

fn spell_both<T>(swap: &Swap<T>, spell: impl Fn(&T) -> Option<String>) -> Swap<Option<String>> {
    Swap { before: spell(&swap.before), after: spell(&swap.after) }
}

fn spell_place(graph: &Graph, place: Place) -> String {
    match place {
        Place::Wrapped(wrapper) => format!("per element ({})", graph[wrapper].name),
        _ => "once per batch".to_owned(),
    }
}
