//! When each node runs. A tensor on a branch that is not taken is dead, and one dead input kills a whole cluster.
//!
//! The bridge simplifies very little, and so does this: two conditions that are equal in logic may count as different.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::ir::{Graph, NodeId, Output};

/// Of the parts of a condition, the latest few are named.
const SHOWN: usize = 3;

/// Equal conditions have equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Condition(usize);

impl Condition {
    pub const ALWAYS: Self = Self(0);
    const NEVER: Self = Self(1);
    /// Of `Switch`, `Merge` and their kin, which join no cluster.
    const CONTROL_FLOW: Self = Self(2);
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    ControlFlow,
    /// A tensor has this truth value.
    Is(Output, bool),
    /// A loop's `Merge`, or a `_Recv`, is live.
    Live(NodeId),
}

pub struct Deadness {
    terms: Vec<Term>,
    known: HashMap<Term, Condition>,
    /// By node: its control output, and then for a `Switch` its two ports.
    outputs: Vec<[Condition; 3]>,
}

impl Deadness {
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        let mut deadness = Self {
            terms: Vec::new(),
            known: HashMap::default(),
            outputs: vec![[Condition::ALWAYS; 3]; graph.id_bound()],
        };
        for constant in [Term::All(Vec::new()), Term::Any(Vec::new()), Term::ControlFlow] {
            deadness.intern(constant);
        }
        order.iter().for_each(|&id| deadness.outputs[id.index()] = deadness.outputs_of(graph, id));
        deadness
    }

    pub fn of(&self, graph: &Graph, id: NodeId) -> Condition {
        if graph[id].op.is_control_flow() { Condition::CONTROL_FLOW } else { self.outputs[id.index()][0] }
    }

    /// When a tensor, or a control edge, is live.
    fn of_output(&self, output: Output) -> Condition {
        self.outputs[output.node.index()][if output.is_control() { 0 } else { 1 + output.port().min(1) }]
    }

    /// The nodes that a condition turns on.
    pub fn tests_in(&self, condition: Condition) -> Vec<NodeId> {
        let test = |part: &Condition| match self.terms[part.0] {
            Term::Is(test, _) => Some(test.node),
            Term::Live(id) => Some(id),
            _ => None,
        };
        match &self.terms[condition.0] {
            Term::All(parts) | Term::Any(parts) => parts.iter().rev().filter_map(test).take(SHOWN).collect(),
            _ => test(&condition).into_iter().collect(),
        }
    }

    /// The branches on which all of `tensors` are live, in a form that can be compared. Loops do not count: they end.
    pub fn branches(&self, graph: &Graph, tensors: &[Output]) -> Vec<Condition> {
        let conditions = tensors.iter().map(|&tensor| self.of_output(tensor)).unique();
        let parts = conditions.flat_map(|condition| match &self.terms[condition.0] {
            Term::All(parts) => parts.clone(),
            _ => vec![condition],
        });
        let is_branch = |part: &Condition| match self.terms[part.0] {
            Term::Is(test, _) => !graph[test.node].is("LoopCond"),
            Term::Live(id) => !graph[id].op.is_merge(),
            _ => true,
        };
        parts.filter(is_branch).sorted().dedup().collect()
    }

    fn intern(&mut self, term: Term) -> Condition {
        *self.known.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            Condition(self.terms.len() - 1)
        })
    }

    fn outputs_of(&mut self, graph: &Graph, id: NodeId) -> [Condition; 3] {
        let node = &graph[id];
        let is_back_edge = |input: &Output| graph[input.node].op.is_next_iteration();
        let arriving = |inputs: &[Output]| {
            inputs.iter().filter(|input| !is_back_edge(input)).map(|&input| self.of_output(input)).collect_vec()
        };
        let condition = match node.op.name() {
            "ControlTrigger" => Condition::ALWAYS,
            _ if node.op.is_merge() && node.data_inputs().iter().any(is_back_edge) => self.intern(Term::Live(id)),
            _ if node.op.is_merge() => self.combine(arriving(node.data_inputs()), false),
            "_Recv" | "_HostRecv" => {
                let mut parts = arriving(node.inputs());
                parts.push(self.intern(Term::Live(id)));
                self.combine(parts, true)
            }
            _ => self.combine(arriving(node.inputs()), true),
        };
        let Some(test) = node.input(1).filter(|_| node.op.is_switch()) else { return [condition; 3] };
        let [if_false, if_true] = [false, true].map(|value| {
            let taken = self.intern(Term::Is(test, value));
            self.combine(vec![condition, taken], true)
        });
        [condition, if_false, if_true]
    }

    /// AND if `all`, else OR.
    fn combine(&mut self, mut parts: Vec<Condition>, all: bool) -> Condition {
        parts.dedup();
        if let [only] = parts[..] {
            return only;
        }
        let flattened = parts.iter().flat_map(|part| match &self.terms[part.0] {
            Term::All(inner) if all => inner.as_slice(),
            Term::Any(inner) if !all => inner.as_slice(),
            _ => std::slice::from_ref(part),
        });
        let parts = flattened.copied().sorted().dedup().collect_vec();
        let has_opposite = |part: &Condition| match self.terms[part.0] {
            Term::Is(test, value) => {
                self.known.get(&Term::Is(test, !value)).is_some_and(|other| parts.binary_search(other).is_ok())
            }
            _ => false,
        };
        match parts[..] {
            [only] => only,
            _ if parts.iter().any(has_opposite) => {
                if all {
                    Condition::NEVER
                } else {
                    Condition::ALWAYS
                }
            }
            _ => self.intern(if all { Term::All(parts) } else { Term::Any(parts) }),
        }
    }

    /// Completes "it runs …".
    pub fn spell(&self, graph: &Graph, condition: Condition) -> String {
        match condition {
            Condition::ALWAYS => "always".to_owned(),
            Condition::NEVER => "never".to_owned(),
            _ => format!("if {}", self.spell_within(graph, condition, 2)),
        }
    }

    fn spell_within(&self, graph: &Graph, condition: Condition, depth: usize) -> String {
        let (parts, joint) = match &self.terms[condition.0] {
            Term::Is(test, value) => return format!("`{}` is {value}", graph.spell(*test)),
            Term::Live(id) => return format!("`{}` is live", graph[*id].name),
            Term::All(parts) if depth > 0 => (parts, " and "),
            Term::Any(parts) if depth > 0 => (parts, " or "),
            _ => return "a longer condition holds".to_owned(),
        };
        // The latest conditions are those that tell neighbours apart.
        let latest = parts.iter().rev().take(SHOWN).map(|&part| self.spell_within(graph, part, depth - 1));
        let text = latest.chain((parts.len() > SHOWN).then(|| "so on".to_owned())).join(joint);
        if depth < 2 { format!("({text})") } else { text }
    }
}
