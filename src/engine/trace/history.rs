//! Everything that a run did and said about one node.

use std::collections::BTreeMap;

use super::{Change, Edit, Remark, Step, Swap, Trace};
use crate::engine::{
    graph::{AttrBuf, Graph, Node, NodeId, Place},
    words,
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

pub fn history(trace: &Trace, id: NodeId) -> Vec<Event<'_>> {
    let mut by_remark: BTreeMap<usize, Vec<&Edit>> = BTreeMap::new();
    for (index, rewrite) in trace.rewrites.iter().enumerate() {
        for edit in trace.edits(index..index + 1) {
            if edit.change().is_some_and(|(edited, _)| edited == id) {
                by_remark.entry(rewrite.remark).or_default().push(edit);
            }
        }
    }
    for (index, _) in trace.remarks.iter().enumerate().filter(|(_, remark)| remark.nodes.contains(&id)) {
        by_remark.entry(index).or_default();
    }
    let event = |(index, edits)| Event { step: trace.step_of_remark(index), remark: &trace.remarks[index], edits };
    by_remark.into_iter().map(event).collect()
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

/// What to say of a node whose history is empty.
pub fn why_untouched(trace: &Trace, node: &Node) -> String {
    if trace.passes.is_empty() {
        return "No pass ran.".to_owned();
    }
    let reason = trace.passes.iter().rev().find_map(|record| record.pass.why_untouched(node));
    reason.unwrap_or_else(|| "No pass made a decision about this node.".to_owned())
}
