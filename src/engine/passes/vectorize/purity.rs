//! Whether a function may run in another order, or fewer times, without anyone noticing.

use std::collections::VecDeque;

use foldhash::{HashSet, HashSetExt};
use itertools::Itertools;

use super::codes;
use crate::engine::{ir::Library, passes::refusal::Refusal};

/// Remembers the functions that passed, so that those which many maps call are read once.
pub struct Purity<'a> {
    library: &'a Library,
    pure: HashSet<&'a str>,
}

impl<'a> Purity<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, pure: HashSet::new() }
    }

    /// Follows every call, whatever the signatures claim.
    pub fn check(&mut self, root: &'a str) -> Result<(), Refusal> {
        // Each function with the index of the one that called it.
        let mut met = vec![(root, 0)];
        let (mut seen, mut waiting) = (HashSet::from_iter([root]), VecDeque::from([0]));
        let mut stateful_call = None;
        while let Some(index) = waiting.pop_front() {
            let name = met[index].0;
            let damaged = |what| Refusal::new(&codes::DAMAGED, format!("the function `{name}` is {what}"));
            let function = self.library.get(name).ok_or_else(|| damaged("not in the library"))?;
            let graph = &self.library.body(function).ok_or_else(|| damaged("damaged"))?.graph;
            for node in graph.ids().map(|id| &graph[id]).filter(|node| !node.is("_Arg")) {
                let place = || format!("`{}/{}`{}", name, node.name, called_through(&met, index));
                let Some(signature) = self.library.signature(&node.op) else {
                    let because =
                        format!("{} is a {}, which is no op that we know, and may have state", place(), node.op);
                    return Err(Refusal::new(&codes::UNKNOWN_OP, because).hint(SPLIT_OFF));
                };
                let callees = node.callees();
                if signature.is_stateful {
                    let because = format!("{} is a stateful {}, which would run in another order", place(), node.op);
                    let refusal = Refusal::new(&codes::STATEFUL, because).hint(hint_for(node.op.name()));
                    // What makes a call stateful says more than the call.
                    if callees.is_empty() {
                        return Err(refusal);
                    }
                    stateful_call.get_or_insert(refusal);
                }
                for callee in callees.into_iter().filter(|callee| !self.pure.contains(callee) && seen.insert(callee)) {
                    waiting.push_back(met.len());
                    met.push((callee, index));
                }
            }
        }
        stateful_call.map_or(Ok(()), Err).map(|()| self.pure.extend(seen))
    }
}

fn called_through(met: &[(&str, usize)], index: usize) -> String {
    const SHOWN: usize = 4;
    let callers = std::iter::successors(Some(index), |&index| (index > 0).then(|| met[index].1)).skip(1);
    match callers.take(SHOWN).map(|index| format!("`{}`", met[index].0)).join(" in ") {
        callers if callers.is_empty() => callers,
        callers => format!(", called from {callers},"),
    }
}

const SPLIT_OFF: &str = "Move it to a map of its own, before the rest or after the batch.";

fn hint_for(op: &str) -> &'static str {
    match op {
        "Assert" | "CheckNumerics" | "CheckNumericsV2" => {
            "A check counts as state, also one inside a tf.image function. Move that call to an earlier map of its own."
        }
        "ReadVariableOp" | "ResourceGather" => {
            "Capture the variable's value, with tf.constant or tf.identity, outside the function."
        }
        _ if op.contains("Random") || op == "TruncatedNormal" => {
            "Use tf.random.stateless_*, with a seed in each element, or move it to a map after the batch."
        }
        _ => SPLIT_OFF,
    }
}
