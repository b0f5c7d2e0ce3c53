//! Grows segments from the outputs upwards, greedily and in TF-TRT's order.
//!
//! Each candidate starts as a *group* of its own. The candidates are visited consumers first. A visit has rounds: the
//! group tests its outgoing data edges, and then absorbs the groups behind all edges that passed. It inherits their
//! edges, and the next round tests those. The visited node is now the group's *root*.

use std::mem;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    batch::Batch,
    codes,
    cuts::CutReason,
    cycles::{Cycle, CycleTest},
    segment::{BatchAndDevice, MergeTests, Segment},
    worklist::{Edges, Worklist},
};
use crate::engine::{
    ir::{Graph, Input, NodeId},
    passes::{
        cluster::{core, core::Merge},
        refusal::Refusal,
    },
    trace::{Edge, Halt, Path, Recorder},
};

/// What growing needs that does not depend on which nodes are candidates. The findings reuse it for each op they try.
pub struct GrowContext {
    /// Each node after its inputs.
    pub order: Vec<NodeId>,
    visiting_order: Vec<NodeId>,
    /// As it is before any merge.
    cycle_test: CycleTest,
    /// For each node of `order`.
    batches: Vec<Batch>,
    tests: MergeTests,
}

impl GrowContext {
    pub fn new(
        graph: &Graph,
        order: Vec<NodeId>,
        visiting_order: Vec<NodeId>,
        batches: Vec<Batch>,
        tests: MergeTests,
    ) -> Self {
        let cycle_test = CycleTest::new(graph, &order);
        Self { order, visiting_order, cycle_test, batches, tests }
    }

    /// A node that was added later, such as an engine, comes last.
    pub fn position(&self, id: NodeId) -> usize {
        self.cycle_test.position(id)
    }
}

/// A segment while it grows.
struct Group {
    root: NodeId,
    size: usize,
    shared: BatchAndDevice,
    /// The data edges from this group to candidates, without those that are known never to merge.
    outgoing: Edges,
    /// The last round in which an edge to this group has passed.
    passed_in_round: usize,
}

impl Group {
    fn new(root: NodeId, size: usize, shared: BatchAndDevice) -> Self {
        Self { root, size, shared, outgoing: Edges::new(), passed_in_round: 0 }
    }
}

/// The outcome of testing a group's edges once.
struct Round {
    /// One edge to each group that may be absorbed.
    passing: Edges,
    /// What the group will have once it has absorbed them all.
    shared: BatchAndDevice,
}

pub struct Segmentation<'a> {
    context: &'a GrowContext,
    /// By node.
    is_candidate: &'a [bool],
    /// It also knows which group each node is in.
    cycle_test: CycleTest,
    /// By the index that [`CycleTest::group`] gives.
    groups: Vec<Group>,
    /// How many rounds have begun, in all visits together.
    rounds: usize,
    merges: Vec<Merge>,
    /// Why each edge failed its latest test.
    cut_reasons: HashMap<Input, CutReason>,
    /// The edges whose ends can never be in one segment.
    final_cuts: HashSet<Edge>,
}

impl<'a> Segmentation<'a> {
    pub fn new(context: &'a GrowContext, graph: &Graph, is_candidate: &'a [bool]) -> Self {
        let singleton = |(&id, &batch): (&NodeId, &Batch)| {
            Group::new(id, 1, BatchAndDevice { batch, device: graph[id].device.clone() })
        };
        let mut groups = context.order.iter().zip(&context.batches).map(singleton).collect_vec();
        for edge in edges_between_candidates(graph, &context.order, is_candidate) {
            let source = graph.source(edge);
            if !source.is_control() {
                groups[context.position(source.node)].outgoing.push(edge);
            }
        }
        let mut segmentation = Self {
            context,
            is_candidate,
            cycle_test: context.cycle_test.clone(),
            groups,
            rounds: 0,
            merges: Vec::new(),
            cut_reasons: HashMap::default(),
            final_cuts: HashSet::default(),
        };
        for &id in &context.visiting_order {
            // Only in a loop can a node be absorbed before its visit. It is then no longer a root.
            if is_candidate[id.index()] && segmentation.group_of(id).root == id {
                segmentation.visit(graph, id);
            }
        }
        segmentation
    }

    fn group_of(&self, id: NodeId) -> &Group {
        &self.groups[self.cycle_test.group(id)]
    }

    fn group_of_mut(&mut self, id: NodeId) -> &mut Group {
        &mut self.groups[self.cycle_test.group(id)]
    }

    /// The root's group absorbs its consumers, round after round, until no edge passes.
    fn visit(&mut self, graph: &Graph, root: NodeId) {
        let mut worklist = Worklist::default();
        worklist.add(mem::take(&mut self.group_of_mut(root).outgoing));
        while worklist.has_due() {
            let Round { passing, shared } = self.test_due_edges(graph, root, &mut worklist);
            let mut size = self.group_of(root).size;
            for edge in passing {
                let absorbed = self.cycle_test.group(edge.node);
                size += self.groups[absorbed].size;
                worklist.unblock(absorbed);
                worklist.add(mem::take(&mut self.groups[absorbed].outgoing));
                self.cycle_test.merge(root, edge.node);
                self.merges.push(Merge { edge: Edge::at(graph, edge), size });
            }
            *self.group_of_mut(root) = Group::new(root, size, shared);
        }
        self.group_of_mut(root).outgoing = worklist.into_blocked();
    }

    /// Each edge that passes adds its consumer's batch and device before the next edge is tested.
    fn test_due_edges(&mut self, graph: &Graph, root: NodeId, worklist: &mut Worklist) -> Round {
        let own_group = self.cycle_test.group(root);
        let mut round = Round { passing: Edges::new(), shared: self.groups[own_group].shared.clone() };
        self.rounds += 1;
        for queued in worklist.take_due() {
            let consumer_group = self.cycle_test.group(queued.edge.node);
            if consumer_group == own_group || self.groups[consumer_group].passed_in_round == self.rounds {
                continue;
            }
            let ends = Edge::at(graph, queued.edge);
            match self.test(ends, &round.shared) {
                Ok(shared) => {
                    round.shared = shared;
                    round.passing.push(queued.edge);
                    self.groups[consumer_group].passed_in_round = self.rounds;
                }
                Err(reason) => {
                    if let Some(blocker) = self.blocker(ends, &reason, &round.shared) {
                        worklist.block(queued, self.cycle_test.group(blocker));
                    } else {
                        self.final_cuts.insert(ends);
                    }
                    self.cut_reasons.insert(queued.edge, reason);
                }
            }
        }
        round
    }

    /// Returns the batch and the device that a merge along the edge would give.
    fn test(&mut self, edge: Edge, producer: &BatchAndDevice) -> Result<BatchAndDevice, CutReason> {
        let shared = self.context.tests.combine(producer, &self.group_of(edge.consumer).shared)?;
        match self.cycle_test.find_cycle(edge, self.is_candidate) {
            Some(cycle) => Err(CutReason::Cycle(cycle)),
            None => Ok(shared),
        }
    }

    /// A node that must be absorbed before a refused edge can pass. `None` if the edge never can.
    fn blocker(&self, edge: Edge, reason: &CutReason, producer: &BatchAndDevice) -> Option<NodeId> {
        match reason {
            CutReason::Cycle(Cycle::Path(path)) => self.blocker_on_path(edge, path, producer),
            CutReason::Cycle(Cycle::Loop { other_input, .. }) if self.is_candidate[other_input.index()] => {
                Some(*other_input)
            }
            CutReason::Cycle(Cycle::Loop { .. })
            | CutReason::Batch { .. }
            | CutReason::Device { .. }
            | CutReason::FormerCycle(_) => None,
        }
    }

    /// The two ends of the edge can only merge together with the whole path. So the edge waits for the path's last
    /// node, unless some part of the path can never join.
    fn blocker_on_path(&self, edge: Edge, path: &Path<NodeId>, producer: &BatchAndDevice) -> Option<NodeId> {
        let mut last = None;
        for id in self.cycle_test.nodes_between(path, edge) {
            let may_join = self.is_candidate[id.index()]
                && self.context.tests.combine(producer, &self.group_of(id).shared).is_ok();
            if !may_join {
                return None;
            }
            last = Some(id);
        }
        let is_final_cut = |(producer, consumer)| self.final_cuts.contains(&Edge { producer, consumer });
        if path.nodes().tuple_windows().any(is_final_cut) { None } else { last }
    }

    /// In the order of their first members.
    pub fn segments(&self) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut segment_by_group = vec![None; self.groups.len()];
        for &id in self.context.order.iter().filter(|id| self.is_candidate[id.index()]) {
            let group = self.cycle_test.group(id);
            let index = *segment_by_group[group].get_or_insert(segments.len());
            if index == segments.len() {
                let Group { root, shared, .. } = &self.groups[group];
                segments.push(Segment { root: *root, members: Vec::new(), shared: shared.clone() });
            }
            segments[index].members.push(id);
        }
        segments
    }

    /// Records each merge as a rewrite, and each cut as a remark.
    pub fn record(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        core::record_merges(&self.merges, recorder)?;
        for edge in self.cut_edges(&recorder.graph) {
            let graph = &recorder.graph;
            self.renew_cut_reason(graph, edge);
            let refusal = match self.cut_reasons.get(&edge) {
                Some(reason) => reason.refusal(graph),
                None => Refusal::new(&codes::CONTROL_EDGE, "TF-TRT merges only along data edges"),
            };
            recorder.remark(core::cut_remark(graph, Edge::at(graph, edge), &refusal));
        }
        Ok(())
    }

    /// The first edge between each two candidates in different groups. A node's data inputs come first, so that is a
    /// control edge only if there is no data edge.
    fn cut_edges(&self, graph: &Graph) -> Vec<Input> {
        let is_cut = |&edge: &Input| self.cycle_test.group(edge.node) != self.cycle_test.group(graph.source(edge).node);
        let edges = edges_between_candidates(graph, &self.context.order, self.is_candidate);
        edges.filter(is_cut).unique_by(|&edge| Edge::at(graph, edge)).collect()
    }

    /// The two ends of an edge may have absorbed all of the path that blocked it since its last test. That path is then
    /// no reason any more, so the edge is tested again.
    fn renew_cut_reason(&mut self, graph: &Graph, edge: Input) {
        let Some(CutReason::Cycle(Cycle::Path(path))) = self.cut_reasons.get(&edge) else { return };
        let ends = Edge::at(graph, edge);
        if self.cycle_test.nodes_between(path, ends).next().is_some() {
            return;
        }
        let path = path.clone();
        let producer = self.group_of(ends.producer).shared.clone();
        let reason = match self.test(ends, &producer) {
            Err(reason) => reason,
            Ok(_) => CutReason::FormerCycle(path),
        };
        self.cut_reasons.insert(edge, reason);
    }
}

/// The data and control edges between two candidates, in the order of their consumers.
fn edges_between_candidates(graph: &Graph, order: &[NodeId], is_candidate: &[bool]) -> impl Iterator<Item = Input> {
    let consumers = order.iter().filter(|id| is_candidate[id.index()]);
    consumers.flat_map(|&id| graph.inputs_of(id)).filter(|&edge| is_candidate[graph.source(edge).node.index()])
}
