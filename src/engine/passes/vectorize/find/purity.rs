//! Checks that a function has no state, so that it may run in another order, or fewer times, without anyone noticing.

use foldhash::HashSet;
use itertools::Itertools;

use crate::engine::{
    ir::{Graph, Library, Node},
    passes::{refusal::Refusal, vectorize::codes},
};

/// A message names at most this many of the functions that lead to a node.
const CALLERS_SHOWN: usize = 4;

const MOVE_TO_OWN_MAP: &str = "Move it to a map of its own, before the rest or after the batch.";

pub struct Purity<'a> {
    library: &'a Library,
    /// The functions that have passed, so that a function which many maps call is read once.
    pure: HashSet<&'a str>,
}

/// A function that the search has reached.
struct Reached<'a> {
    name: &'a str,
    /// The index of the function that called it. `None` for the Map's own function.
    caller: Option<usize>,
}

impl<'a> Purity<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, pure: HashSet::default() }
    }

    /// Follows every call, breadth first: a signature may say "stateless" of a function that has state.
    pub fn check(&mut self, root: &'a str) -> Result<(), Refusal> {
        let mut reached = vec![Reached { name: root, caller: None }];
        let mut seen = HashSet::from_iter([root]);
        let mut first_stateful_call = None;
        let mut current = 0;
        while current < reached.len() {
            let body = self.body_of(reached[current].name)?;
            for node in body.ids().map(|id| &body[id]).filter(|node| !node.is("_Arg")) {
                let Some(signature) = self.library.signature(&node.op) else {
                    return Err(unknown_op(node, &locate(&reached, current, node)));
                };
                let callees = node.callees();
                if signature.is_stateful {
                    let refusal = stateful_op(node, &locate(&reached, current, node));
                    if callees.is_empty() {
                        return Err(refusal);
                    }
                    // The op that makes a call stateful says more than the call does, so the search goes on.
                    first_stateful_call.get_or_insert(refusal);
                }
                for callee in callees {
                    if !self.pure.contains(callee) && seen.insert(callee) {
                        reached.push(Reached { name: callee, caller: Some(current) });
                    }
                }
            }
            current += 1;
        }
        if let Some(refusal) = first_stateful_call {
            return Err(refusal);
        }
        self.pure.extend(seen);
        Ok(())
    }

    fn body_of(&self, name: &str) -> Result<&'a Graph, Refusal> {
        let damaged = |problem| Refusal::new(&codes::DAMAGED, format!("the function `{name}` is {problem}"));
        let function = self.library.get(name).ok_or_else(|| damaged("not in the library"))?;
        let body = self.library.body(function).ok_or_else(|| damaged("damaged"))?;
        Ok(&body.graph)
    }
}

/// Names a node of `reached[function]`, and the calls that lead to it.
fn locate(reached: &[Reached], function: usize, node: &Node) -> String {
    let Reached { name, caller } = reached[function];
    if caller.is_none() {
        return format!("`{name}/{}`", node.name);
    }
    let callers = std::iter::successors(caller, |&index| reached[index].caller);
    let callers = callers.take(CALLERS_SHOWN).map(|index| format!("`{}`", reached[index].name)).join(" in ");
    format!("`{name}/{}`, called from {callers},", node.name)
}

fn unknown_op(node: &Node, location: &str) -> Refusal {
    let because = format!("{location} is a {}, which is no op that we know, and may have state", node.op);
    Refusal::new(&codes::UNKNOWN_OP, because).hint(MOVE_TO_OWN_MAP)
}

fn stateful_op(node: &Node, location: &str) -> Refusal {
    let because = format!("{location} is a stateful {}, which would run in another order", node.op);
    let hint = match node.op.name() {
        "Assert" | "CheckNumerics" | "CheckNumericsV2" => {
            "A check counts as state, also one inside a tf.image function. Move that call to an earlier map of its own."
        }
        "ReadVariableOp" | "ResourceGather" => {
            "Capture the variable's value, with tf.constant or tf.identity, outside the function."
        }
        op if op.contains("Random") || op == "TruncatedNormal" => {
            "Use tf.random.stateless_*, with a seed in each element, or move it to a map after the batch."
        }
        _ => MOVE_TO_OWN_MAP,
    };
    Refusal::new(&codes::STATEFUL, because).hint(hint)
}
