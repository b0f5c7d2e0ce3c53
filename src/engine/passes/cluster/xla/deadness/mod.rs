//! When each vertex runs. A tensor on a branch that is not taken is dead, and one dead input kills a whole cluster.
//!
//! This analysis is XLA's own. Unlike the nGraph bridge's, it sees that the work after a `Merge` or a loop runs as often
//! as the work before it.

mod predicates;
mod words;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

pub use self::predicates::Predicate;
use self::predicates::{Connective, Predicates, Term};
use super::runtime::{Frame, Frames, RuntimeEdge, RuntimeGraph, Vertex};
use crate::engine::{infer::State, ir::Graph};

/// Vertices that are analyzed together.
pub enum Stretch {
    Single(Vertex),
    /// An outermost loop, with each vertex after its inputs.
    Loop(Vec<Vertex>),
}

/// What stands for the liveness of a loop's `Merge` during the first sweep.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Symbols {
    /// All `Merge` nodes of a loop are assumed to live together.
    PerFrame,
    PerMerge,
}

pub struct Deadness {
    predicates: Predicates,
    /// By vertex: when it runs.
    runs: Vec<Predicate>,
    /// For each `Switch`: when each of its outputs is live.
    branches: HashMap<Vertex, SmallVec<[Predicate; 2]>>,
}

struct Analysis<'a> {
    state: &'a State,
    runtime: &'a RuntimeGraph,
    frames: &'a Frames,
    result: Deadness,
}

impl Deadness {
    /// Every vertex counts as always live.
    pub fn ignored(runtime: &RuntimeGraph) -> Self {
        Self {
            predicates: Predicates::new(),
            runs: vec![Predicate::TRUE; runtime.vertex_bound()],
            branches: HashMap::default(),
        }
    }

    /// `stretches` has each after those that it takes inputs from.
    pub fn new(state: &State, runtime: &RuntimeGraph, frames: &Frames, stretches: &[Stretch]) -> Self {
        let mut analysis = Analysis { state, runtime, frames, result: Self::ignored(runtime) };
        for stretch in stretches {
            match stretch {
                Stretch::Single(vertex) => analysis.visit(*vertex),
                Stretch::Loop(vertices) => {
                    analysis.sweep_twice(vertices, Symbols::PerFrame);
                    if !analysis.has_converged(vertices) {
                        analysis.sweep_twice(vertices, Symbols::PerMerge);
                    }
                }
            }
        }
        analysis.result
    }

    pub fn of(&self, vertex: Vertex) -> Predicate {
        self.runs[vertex]
    }

    fn of_edge(&self, edge: RuntimeEdge) -> Predicate {
        let of_branch = edge.ports.and_then(|ports| self.branches.get(&edge.from)?.get(ports.output));
        of_branch.copied().unwrap_or(self.runs[edge.from])
    }
}

impl Analysis<'_> {
    fn graph(&self) -> &Graph {
        &self.state.graph
    }

    fn back_edge_into(&self, vertex: Vertex) -> Option<RuntimeEdge> {
        self.runtime
            .in_edges(vertex)
            .find(|&edge| edge.ports.is_some() && self.runtime.is_back_edge(self.graph(), edge))
    }

    fn is_merge(&self, vertex: Vertex) -> bool {
        self.runtime.has(self.graph(), vertex, |node| node.op.is_merge())
    }

    /// The first sweep gives each loop `Merge` a symbol. The second replaces it by what its back edge has shown.
    fn sweep_twice(&mut self, vertices: &[Vertex], symbols: Symbols) {
        let mut first_merges = HashMap::<Option<Frame>, Vertex>::default();
        for &vertex in vertices {
            if self.back_edge_into(vertex).is_none() {
                self.visit(vertex);
                continue;
            }
            let namesake = match symbols {
                Symbols::PerFrame => *first_merges.entry(self.frames.of(vertex)).or_insert(vertex),
                Symbols::PerMerge => vertex,
            };
            self.result.runs[vertex] = self.result.predicates.intern(Term::IsLive(namesake));
        }
        for &vertex in vertices {
            if let Some(back_edge) = self.back_edge_into(vertex) {
                self.close_loop(vertex, back_edge);
            } else if !self.is_merge(vertex) {
                self.visit(vertex);
            }
        }
    }

    /// If the back edge is live when the `Merge` was and some step holds, the `Merge` is a recurrence of that step.
    fn close_loop(&mut self, merge: Vertex, back_edge: RuntimeEdge) {
        let result = &mut self.result;
        let symbol = result.runs[merge];
        let Some(operands) = result.predicates.operands(result.of_edge(back_edge), Connective::And) else { return };
        let others = operands.iter().copied().filter(|&operand| operand != symbol).collect_vec();
        let has_symbol_inside = |&operand: &Predicate| result.predicates.parts(operand, symbol).contains(&symbol);
        if others.len() == operands.len() || others.iter().any(has_symbol_inside) {
            return;
        }
        let step = result.predicates.and(&others);
        let entering = self.runtime.in_edges(merge).filter(|edge| edge.from != back_edge.from);
        let entering = entering.map(|edge| result.of_edge(edge)).collect_vec();
        let start = result.predicates.or(&entering);
        result.runs[merge] = result.predicates.intern(Term::Recurrence { start, step, frame: self.frames.of(merge) });
    }

    /// Whether the `Merge` nodes of each loop have turned out to live together, as was assumed.
    fn has_converged(&self, vertices: &[Vertex]) -> bool {
        let mut by_frame = HashMap::default();
        for &merge in vertices.iter().filter(|&&vertex| self.back_edge_into(vertex).is_some()) {
            let predicate = self.result.runs[merge];
            let is_recurrence = matches!(self.result.predicates[predicate], Term::Recurrence { .. });
            if !is_recurrence || *by_frame.entry(self.frames.of(merge)).or_insert(predicate) != predicate {
                return false;
            }
        }
        true
    }

    /// A `Merge` runs if any data input is live, and any other node if all its inputs are.
    fn visit(&mut self, vertex: Vertex) {
        let Some(id) = self.runtime.definition(vertex) else { return };
        let op = &self.state.graph[id].op;
        let edges = self.runtime.in_edges(vertex).filter(|edge| edge.ports.is_some() || !op.is_merge());
        let mut inputs: SmallVec<[Predicate; 4]> = edges.map(|edge| self.result.of_edge(edge)).collect();
        if op.is_switch() || op.name() == "_SwitchN" {
            self.visit_switch(vertex, &inputs);
        }
        let predicates = &mut self.result.predicates;
        if matches!(op.name(), "_Recv" | "_HostRecv") {
            inputs.push(predicates.intern(Term::IsLive(vertex)));
        }
        self.result.runs[vertex] = match op.name() {
            "ControlTrigger" => Predicate::TRUE,
            _ if op.is_merge() => predicates.or(&inputs),
            _ => predicates.and(&inputs),
        };
    }

    fn visit_switch(&mut self, switch: Vertex, inputs: &[Predicate]) {
        let Some(id) = self.runtime.definition(switch) else { return };
        let Some(RuntimeEdge { from: tested, ports: Some(ports), .. }) = self.runtime.data_input(switch, 1) else {
            return;
        };
        let constant = self.runtime.definition(tested).and_then(|id| self.state.graph[id].constant());
        let value = constant.and_then(|constant| constant.numbers()?.next()).map(|number| number.real());
        let predicates = &mut self.result.predicates;
        let known = |holds: bool| if holds { Predicate::TRUE } else { Predicate::FALSE };

        let mut outputs = SmallVec::new();
        if self.state.graph[id].op.is_switch() {
            let is_true = match value {
                Some(value) => known(value != 0.0),
                None => predicates.intern(Term::IsTrue(tested, ports.output)),
            };
            for test in [predicates.not(is_true), is_true] {
                outputs.push(predicates.and(&[inputs, &[test]].concat()));
            }
        } else {
            // The last output of a `_SwitchN` takes every index that the others do not.
            let mut none_so_far = inputs.to_vec();
            for branch in 0..self.state.shapes.outputs(id).len().saturating_sub(1) {
                let is_taken = match value {
                    Some(value) => known(value == branch as f64),
                    None => predicates.intern(Term::Equals(tested, ports.output, branch)),
                };
                outputs.push(predicates.and(&[&none_so_far[..], &[is_taken]].concat()));
                none_so_far.push(predicates.not(is_taken));
            }
            outputs.push(predicates.and(&none_so_far));
        }
        self.result.branches.insert(switch, outputs);
    }
}
