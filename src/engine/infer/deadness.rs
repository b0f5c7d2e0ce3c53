//! When each node runs. A tensor on a branch that is not taken is dead, and one dead input kills a whole cluster.
//!
//! The nGraph bridge hardly simplifies conditions, and neither does this analysis: two conditions that are equal in
//! logic may count as different.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::ir::{Graph, NodeId, Output};

/// A message names only this many parts of a condition. They are the latest, which tell neighbouring nodes apart.
const MAX_NAMED_PARTS: usize = 3;
/// A message spells out this many levels of "and" and "or".
const MAX_NAMED_LEVELS: usize = 2;

/// The index of an interned [`Term`], so that equal conditions have equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Condition(usize);

impl Condition {
    pub const ALWAYS: Self = Self(0);
    const NEVER: Self = Self(1);
    /// Stands for the condition of `Switch`, `Merge` and the other control flow ops, which join no cluster.
    const CONTROL_FLOW: Self = Self(2);
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    ControlFlow,
    /// The predicate of a `Switch` has this truth value.
    Is(Output, bool),
    /// A loop's `Merge`, or a `_Recv`, is live.
    Live(NodeId),
}

#[derive(Clone, Copy)]
enum Connective {
    And,
    Or,
}

/// When the outputs of one node are live. The three differ only for a `Switch`.
#[derive(Clone, Copy)]
struct NodeConditions {
    /// When the node runs, and so when a control edge from it is live.
    runs: Condition,
    /// Of port 0.
    if_false: Condition,
    /// Of any later port.
    if_true: Condition,
}

impl NodeConditions {
    fn uniform(condition: Condition) -> Self {
        Self { runs: condition, if_false: condition, if_true: condition }
    }
}

pub struct Deadness {
    /// By condition.
    terms: Vec<Term>,
    interned: HashMap<Term, Condition>,
    by_node: Vec<NodeConditions>,
}

impl Deadness {
    /// `order` has each node after its inputs.
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        let mut deadness = Self {
            terms: Vec::new(),
            interned: HashMap::default(),
            by_node: vec![NodeConditions::uniform(Condition::ALWAYS); graph.id_bound()],
        };
        // In the order of the constants of `Condition`.
        for term in [Term::All(Vec::new()), Term::Any(Vec::new()), Term::ControlFlow] {
            deadness.intern(term);
        }
        for &id in order {
            deadness.by_node[id.index()] = deadness.analyze(graph, id);
        }
        deadness
    }

    /// When a node runs.
    pub fn of(&self, graph: &Graph, id: NodeId) -> Condition {
        if graph[id].op.is_control_flow() { Condition::CONTROL_FLOW } else { self.by_node[id.index()].runs }
    }

    /// When a tensor, or a control edge, is live.
    fn of_output(&self, output: Output) -> Condition {
        let conditions = &self.by_node[output.node.index()];
        if output.is_control() {
            conditions.runs
        } else if output.port() == 0 {
            conditions.if_false
        } else {
            conditions.if_true
        }
    }

    /// The nodes that a condition depends on, as far as a message names them.
    pub fn predicates_in(&self, condition: Condition) -> Vec<NodeId> {
        let tested_node = |part: &Condition| match self.terms[part.0] {
            Term::Is(predicate, _) => Some(predicate.node),
            Term::Live(id) => Some(id),
            _ => None,
        };
        let parts = match &self.terms[condition.0] {
            Term::All(parts) | Term::Any(parts) => parts.as_slice(),
            _ => std::slice::from_ref(&condition),
        };
        parts.iter().rev().filter_map(tested_node).take(MAX_NAMED_PARTS).collect()
    }

    /// The branches on which all of `tensors` are live, in a form that can be compared. Loops do not count: they end.
    pub fn branches(&self, graph: &Graph, tensors: &[Output]) -> Vec<Condition> {
        let conditions = tensors.iter().map(|&tensor| self.of_output(tensor)).unique();
        let parts = conditions.flat_map(|condition| match &self.terms[condition.0] {
            Term::All(parts) => parts.clone(),
            _ => vec![condition],
        });
        let is_branch = |part: &Condition| match self.terms[part.0] {
            Term::Is(predicate, _) => !graph[predicate.node].is("LoopCond"),
            Term::Live(id) => !graph[id].op.is_merge(),
            _ => true,
        };
        parts.filter(is_branch).sorted().dedup().collect()
    }

    fn intern(&mut self, term: Term) -> Condition {
        *self.interned.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            Condition(self.terms.len() - 1)
        })
    }

    fn analyze(&mut self, graph: &Graph, id: NodeId) -> NodeConditions {
        let runs = self.condition_to_run(graph, id);
        if graph[id].op.is_switch()
            && let Some(predicate) = graph[id].input(1)
        {
            let [if_false, if_true] = [false, true].map(|value| {
                let is_taken = self.intern(Term::Is(predicate, value));
                self.combine(Connective::And, vec![runs, is_taken])
            });
            return NodeConditions { runs, if_false, if_true };
        }
        NodeConditions::uniform(runs)
    }

    /// A `Merge` runs if any data input is live, and any other node if all its inputs are.
    fn condition_to_run(&mut self, graph: &Graph, id: NodeId) -> Condition {
        let node = &graph[id];
        let is_back_edge = |input: &Output| graph[input.node].op.is_next_iteration();
        let conditions_of = |inputs: &[Output]| {
            inputs.iter().filter(|input| !is_back_edge(input)).map(|&input| self.of_output(input)).collect_vec()
        };
        if node.is("ControlTrigger") {
            return Condition::ALWAYS;
        }
        if node.op.is_merge() {
            if node.data_inputs().iter().any(is_back_edge) {
                return self.intern(Term::Live(id));
            }
            return self.combine(Connective::Or, conditions_of(node.data_inputs()));
        }
        let mut parts = conditions_of(node.inputs());
        if matches!(node.op.name(), "_Recv" | "_HostRecv") {
            parts.push(self.intern(Term::Live(id)));
        }
        self.combine(Connective::And, parts)
    }

    fn combine(&mut self, connective: Connective, mut parts: Vec<Condition>) -> Condition {
        parts.dedup();
        if let [only] = parts[..] {
            return only;
        }
        let flattened = parts.iter().flat_map(|part| match (connective, &self.terms[part.0]) {
            (Connective::And, Term::All(inner)) | (Connective::Or, Term::Any(inner)) => inner.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let parts = flattened.copied().sorted().dedup().collect_vec();
        if let [only] = parts[..] {
            return only;
        }
        let has_opposites = parts.iter().any(|&part| self.is_negated_in(part, &parts));
        match connective {
            Connective::And if has_opposites => Condition::NEVER,
            Connective::Or if has_opposites => Condition::ALWAYS,
            Connective::And => self.intern(Term::All(parts)),
            Connective::Or => self.intern(Term::Any(parts)),
        }
    }

    /// Whether `part` is one side of a `Switch`, and `sorted_parts` has the other side.
    fn is_negated_in(&self, part: Condition, sorted_parts: &[Condition]) -> bool {
        let Term::Is(predicate, value) = self.terms[part.0] else { return false };
        let negation = self.interned.get(&Term::Is(predicate, !value));
        negation.is_some_and(|negation| sorted_parts.binary_search(negation).is_ok())
    }

    /// Words that complete "it runs …".
    pub fn spell(&self, graph: &Graph, condition: Condition) -> String {
        match condition {
            Condition::ALWAYS => "always".to_owned(),
            Condition::NEVER => "never".to_owned(),
            _ => format!("if {}", self.describe(graph, condition, 0)),
        }
    }

    /// `level` counts the conditions that this condition is a part of.
    fn describe(&self, graph: &Graph, condition: Condition, level: usize) -> String {
        let (parts, separator) = match &self.terms[condition.0] {
            Term::Is(predicate, value) => return format!("`{}` is {value}", graph.spell(*predicate)),
            Term::Live(id) => return format!("`{}` is live", graph[*id].name),
            Term::All(parts) if level < MAX_NAMED_LEVELS => (parts, " and "),
            Term::Any(parts) if level < MAX_NAMED_LEVELS => (parts, " or "),
            _ => return "a longer condition holds".to_owned(),
        };
        let latest = parts.iter().rev().take(MAX_NAMED_PARTS);
        let mut text = latest.map(|&part| self.describe(graph, part, level + 1)).join(separator);
        if parts.len() > MAX_NAMED_PARTS {
            text.push_str(separator);
            text.push_str("so on");
        }
        if level == 0 { text } else { format!("({text})") }
    }
}
