//! The order in which inference visits nodes, and the table of what it has found so far.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
};

use super::{Fact, Facts, Shapes, conflict::ShapeConflict, fact::KnownFacts, ranks, ranks::RankHint, site::RuleResult};
use crate::engine::ir::{BodyId, Graph, NodeId, Output, Problem, sorted_in};

pub struct Inferred {
    pub shapes: Shapes,
    /// The nodes whose inputs have shapes that their op cannot take.
    pub conflicts: Vec<Problem>,
}

/// What has changed in a graph without loops since it was last inferred.
pub(super) struct Changes<'a> {
    /// The main graph, each node after its inputs.
    pub order: &'a [NodeId],
    /// By node.
    pub is_stale: Vec<bool>,
}

/// Infers one node, from the facts of all nodes so far.
pub(super) trait InferNode: Fn(NodeId, &KnownFacts) -> RuleResult {}

impl<F: Fn(NodeId, &KnownFacts) -> RuleResult> InferNode for F {}

#[derive(Default)]
pub(super) struct Propagation {
    known: KnownFacts,
    hints: Vec<RankHint>,
    conflicts: BTreeMap<NodeId, Box<ShapeConflict>>,
    /// By node: its position in the order of its body.
    position: Vec<u32>,
}

impl Propagation {
    pub fn new(graph: &Graph) -> Self {
        let mut propagation = Self::default();
        propagation.fit_to(graph);
        propagation
    }

    /// Makes room for new nodes. Drops the conflicts of removed nodes, and of functions, which will be inferred anew.
    pub fn fit_to(&mut self, graph: &Graph) {
        self.position.resize(graph.id_bound(), 0);
        self.conflicts.retain(|&id, _| graph.contains(id) && graph.body_of(id).is_none());
    }

    pub fn forget_body(&mut self, graph: &Graph, body: BodyId) {
        for id in graph.ids_in(Some(body)) {
            self.known.take(id);
        }
    }

    /// Visits the nodes of a body in order, and a loop again until the shapes of its `Merge` nodes stop widening.
    pub fn visit_all(&mut self, graph: &Graph, body: Option<BodyId>, infer_node: impl InferNode) {
        let order = sorted_in(graph, body).order;
        for (position, id) in order.iter().enumerate() {
            self.position[id.index()] = position as u32;
        }

        let mut worklist = Worklist::new(order.len());
        while let Some(position) = worklist.pop() {
            let id = order[position];
            let mut outputs = self.visit(id, &infer_node);
            let known = self.known.of_mut(id);
            let is_first_visit = known.is_none();
            if let Some(previous) = known {
                if graph[id].op.is_merge() {
                    // The shape of a Merge only ever widens, which is why the visits to a loop end.
                    for (fact, previous_fact) in outputs.iter_mut().zip(previous.iter()) {
                        *fact = fact.relax(previous_fact);
                    }
                }
                if *previous == outputs {
                    continue;
                }
            }
            *known = Some(outputs);

            // On a first visit the readers are still to come, unless a back edge leads to them.
            if is_first_visit && !graph[id].op.is_next_iteration() {
                continue;
            }
            for reader in graph.data_readers(id) {
                let reader_position = self.position[reader.node.index()] as usize;
                if reader_position > position || graph.is_back_edge(id, reader.node) {
                    worklist.revisit(reader_position);
                }
            }
        }
    }

    /// Visits the stale nodes, and the nodes whose inputs then turn out to differ.
    pub fn visit_changed(&mut self, graph: &Graph, changes: Changes, infer_node: impl InferNode) {
        let Changes { order, mut is_stale } = changes;
        for &id in order {
            if !is_stale[id.index()] {
                continue;
            }
            let previous = self.known.take(id);
            let outputs = self.visit(id, &infer_node);
            if previous.as_ref() != Some(&outputs) {
                for reader in graph.readers(id) {
                    is_stale[reader.node.index()] = true;
                }
            }
            *self.known.of_mut(id) = Some(outputs);
        }
    }

    fn visit(&mut self, id: NodeId, infer_node: &impl InferNode) -> Facts {
        let RuleResult { outputs, hints, conflict } = infer_node(id, &self.known);
        self.hints.extend(hints);
        if let Some(conflict) = conflict {
            self.conflicts.insert(id, conflict);
        } else if !self.conflicts.is_empty() {
            self.conflicts.remove(&id);
        }
        outputs
    }

    pub fn fact(&self, tensor: Output) -> Option<&Fact> {
        self.known.of_tensor(tensor)
    }

    pub fn conflicts(&self, graph: &Graph) -> impl Iterator<Item = Problem> {
        let as_problem = |(&id, conflict)| Problem::new(id, format!("in `{}`, {conflict}", graph.full_name(id)));
        self.conflicts.iter().map(as_problem)
    }

    pub fn inferred(&self, graph: &Graph) -> Inferred {
        let mut shapes = self.known.shapes();
        ranks::apply(&self.hints, &mut shapes);
        Inferred { shapes, conflicts: self.conflicts(graph).collect() }
    }

    /// By node.
    pub fn into_facts(mut self, graph: &Graph) -> Vec<Facts> {
        graph.all_ids().map(|id| self.known.take(id).unwrap_or_default()).collect()
    }
}

/// Hands out the positions in a body's order. A position that needs another visit comes before any new position.
struct Worklist {
    first_unvisited: usize,
    revisits: BinaryHeap<Reverse<usize>>,
    /// By position: whether it is in `revisits`.
    is_queued: Vec<bool>,
}

impl Worklist {
    fn new(length: usize) -> Self {
        Self { first_unvisited: 0, revisits: BinaryHeap::new(), is_queued: vec![false; length] }
    }

    fn pop(&mut self) -> Option<usize> {
        if let Some(Reverse(position)) = self.revisits.pop() {
            self.is_queued[position] = false;
            return Some(position);
        }
        let position = self.first_unvisited;
        if position == self.is_queued.len() {
            return None;
        }
        self.first_unvisited += 1;
        Some(position)
    }

    fn revisit(&mut self, position: usize) {
        if position < self.first_unvisited && !self.is_queued[position] {
            self.is_queued[position] = true;
            self.revisits.push(Reverse(position));
        }
    }
}
