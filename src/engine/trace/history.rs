//! Everything that a run did and said about one node.

use itertools::Itertools;

use super::{Change, Edit, Remark, Rewrite, Step, Swap, Trace};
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
        Some(self.edits.first()?.change()?.1)
    }
}

/// The remarks that speak of a node, or whose rewrites edit it. This reads the whole trace.
pub fn mentions(trace: &Trace, id: NodeId) -> Vec<usize> {
    let edits = |&(index, _): &(usize, &Rewrite)| trace.edits(index..index + 1).iter().any(|edit| concerns(edit, id));
    let editing = trace.rewrites.iter().enumerate().filter(edits).map(|(_, rewrite)| rewrite.remark);
    editing.merge(trace.remarks.iter().positions(|remark| remark.mentions(id))).dedup().collect()
}

fn concerns(edit: &Edit, id: NodeId) -> bool {
    edit.change().is_some_and(|(edited, _)| edited == id) || matches!(edit, Edit::Rename(renamed, _) if *renamed == id)
}

pub fn events<'a>(trace: &'a Trace, id: NodeId, mentions: &[usize]) -> Vec<Event<'a>> {
    let event = |&index: &usize| {
        let rewrite = trace.rewrites.binary_search_by_key(&index, |rewrite| rewrite.remark);
        let edits = rewrite.map_or(&[][..], |rewrite| trace.edits(rewrite..rewrite + 1)).iter();
        Event {
            step: trace.step_of_remark(index),
            remark: &trace.remarks[index],
            edits: edits.filter(|edit| concerns(edit, id)).collect(),
        }
    };
    mentions.iter().map(event).collect()
}

pub fn history(trace: &Trace, id: NodeId) -> Vec<Event<'_>> {
    events(trace, id, &mentions(trace, id))
}

/// What the readers of a node read instead, once the rewrite that removes it is made.
pub fn successors(trace: &Trace, id: NodeId, removal: Step) -> Vec<NodeId> {
    let edits = trace.rewrite_at(removal).map_or(&[][..], |rewrite| trace.edits(rewrite..rewrite + 1));
    let rewired = || edits.iter().filter_map(|edit| if let Edit::Rewire(_, swap) = edit { Some(swap) } else { None });
    let own = rewired().filter(|swap| swap.before.node == id).map(|swap| swap.after.node).unique().collect_vec();
    // Its own reader may have gone with it, as the second of a pair does.
    if own.is_empty() { rewired().map(|swap| swap.after.node).unique().collect() } else { own }
}

/// What an edit touches in its node, and that part's value before and after.
pub fn describe(edit: &Edit, graph: &Graph) -> Option<(String, Swap<Option<String>>)> {
    fn both<T>(swap: &Swap<T>, spell: impl Fn(&T) -> Option<String>) -> Swap<Option<String>> {
        Swap { before: spell(&swap.before), after: spell(&swap.after) }
    }
    Some(match edit {
        Edit::Rewire(input, swap) => {
            (format!("input {}", input.index()), both(swap, |&source| Some(graph.spell(source).to_string())))
        }
        Edit::Attr(_, key, swap) => {
            ((*key).to_owned(), both(swap, |value: &Option<AttrBuf>| Some(value.as_ref()?.as_attr().to_string())))
        }
        Edit::Become(_, swap) if swap.before.0.name() == swap.after.0.name() => (
            "inputs".to_owned(),
            both(swap, |(_, inputs)| Some(words::list(inputs.iter().map(|&input| graph.spell(input))))),
        ),
        Edit::Become(_, swap) => ("op".to_owned(), both(swap, |(op, _)| Some(op.to_string()))),
        Edit::Rename(_, swap) => ("name".to_owned(), both(swap, |name| Some(name.to_string()))),
        Edit::Device(_, swap) => {
            ("device".to_owned(), both(swap, |device| (!device.is_empty()).then(|| device.to_string())))
        }
        Edit::Place(_, swap) => (
            "runs".to_owned(),
            both(swap, |place| {
                Some(match place {
                    Place::Wrapped(wrapper) => format!("per element ({})", graph[*wrapper].name),
                    _ => "once per batch".to_owned(),
                })
            }),
        ),
        _ => return None,
    })
}
