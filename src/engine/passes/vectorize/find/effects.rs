//! Finds out what a function does besides computing its results, and refuses state that a batch would disturb.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::engine::{
    ir::{Graph, Library, Node},
    passes::{
        refusal::Refusal,
        vectorize::{codes, functions::is_check},
    },
};

/// A message names at most this many of the functions that lead to a node.
const CALLERS_SHOWN: usize = 4;

const MOVE_TO_OWN_MAP: &str = "Move it to a map of its own, before the rest or after the batch.";

/// The kinds of state that the pass can work with.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// An `Assert` or a `CheckNumerics` raises an error on a bad element.
    pub checks: bool,
    pub reads_variable: bool,
    pub reads_table: bool,
    pub unseeded_draws: bool,
    /// Each value of a seeded op depends on how many the op has drawn before.
    pub seeded_draws: bool,
}

impl Effects {
    /// For a stateful op that calls no function. `None` if it has another kind of state.
    fn of_op(node: &Node) -> Option<Self> {
        let mut effects = Self::default();
        match node.op.name() {
            _ if is_check(node) => effects.checks = true,
            "ReadVariableOp" | "ResourceGather" | "ResourceGatherNd" | "VariableShape" => effects.reads_variable = true,
            "LookupTableFindV2" | "LookupTableSizeV2" => effects.reads_table = true,
            _ => match seeds_of(node)? {
                [0, 0] => effects.unseeded_draws = true,
                _ => effects.seeded_draws = true,
            },
        }
        Some(effects)
    }

    fn add(&mut self, other: Self) {
        self.checks |= other.checks;
        self.reads_variable |= other.reads_variable;
        self.reads_table |= other.reads_table;
        self.unseeded_draws |= other.unseeded_draws;
        self.seeded_draws |= other.seeded_draws;
    }
}

/// `None` for an op that draws no random numbers. Datasets have such attributes too.
pub fn seeds_of(node: &Node) -> Option<[i64; 2]> {
    if node.op.name().contains("Dataset") {
        return None;
    }
    Some([node.int_attr("seed")?, node.int_attr("seed2")?])
}

pub struct EffectSearch<'a> {
    library: &'a Library,
    /// The answers so far, so that a function which many maps call is read once.
    by_function: HashMap<&'a str, Effects>,
}

/// A function that the search has reached.
struct Reached<'a> {
    name: &'a str,
    /// The index of the function that called it. `None` for the Map's own function.
    caller: Option<usize>,
}

impl<'a> EffectSearch<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, by_function: HashMap::default() }
    }

    /// Follows every call, breadth first: a signature may say "stateless" of a function that has state.
    pub fn of_function(&mut self, root: &'a str) -> Result<Effects, Refusal> {
        if let Some(&known) = self.by_function.get(root) {
            return Ok(known);
        }
        let mut reached = vec![Reached { name: root, caller: None }];
        let mut seen = HashSet::from_iter([root]);
        let mut effects = Effects::default();
        let mut current = 0;
        while current < reached.len() {
            let body = self.body_of(reached[current].name)?;
            for node in body.ids().map(|id| &body[id]).filter(|node| !node.is("_Arg")) {
                let Some(signature) = self.library.signature(&node.op) else {
                    return Err(unknown_op(node, &locate(&reached, current, node)));
                };
                if signature.is_stateful && !only_calls(node) {
                    let own =
                        Effects::of_op(node).ok_or_else(|| stateful_op(node, &locate(&reached, current, node)))?;
                    effects.add(own);
                }
                for callee in node.callees() {
                    if let Some(&known) = self.by_function.get(callee) {
                        effects.add(known);
                    } else if seen.insert(callee) {
                        reached.push(Reached { name: callee, caller: Some(current) });
                    }
                }
            }
            current += 1;
        }
        self.by_function.insert(root, effects);
        Ok(effects)
    }

    /// For a node of a function that [`Self::of_function`] has accepted.
    pub fn of_node(&mut self, node: &Node) -> Effects {
        let is_stateful = node.op.signature().is_some_and(|signature| signature.is_stateful);
        let mut effects = if is_stateful { Effects::of_op(node).unwrap_or_default() } else { Effects::default() };
        let library = self.library;
        for callee in node.callees().into_iter().filter_map(|name| library.get(name)) {
            effects.add(self.of_function(&callee.signature.name).unwrap_or_default());
        }
        effects
    }

    fn body_of(&self, name: &str) -> Result<&'a Graph, Refusal> {
        let damaged = |problem| Refusal::new(&codes::DAMAGED, format!("the function `{name}` is {problem}"));
        let function = self.library.get(name).ok_or_else(|| damaged("not in the library"))?;
        let body = self.library.body(function).ok_or_else(|| damaged("damaged"))?;
        Ok(&body.graph)
    }
}

/// Whether a node has no state but that of the functions that it calls.
fn only_calls(node: &Node) -> bool {
    node.op.signature().is_none() || matches!(node.op.name(), "StatefulPartitionedCall" | "If" | "Case" | "While")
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
        "AssignVariableOp" | "AssignAddVariableOp" | "RngReadAndSkip" => {
            "Move it to a map after the batch. Keras's random layers and tf.random.Generator also write a variable."
        }
        "PyFunc" | "EagerPyFunc" => {
            "Write it with TensorFlow's ops, or call the tf.py_function in a map after the batch."
        }
        _ => MOVE_TO_OWN_MAP,
    };
    Refusal::new(&codes::STATEFUL, because).hint(hint)
}
