//! The three sweeps, and the tests that each merge must pass.

use std::mem;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::{Start, adjacency::Ends, cuts::Cut, cycle_graph::CycleGraph};
use crate::engine::{
    infer::State,
    ir::{DType, Graph, NodeId},
    passes::cluster::{
        core::{Contraction, Merge},
        xla::{
            compilable::has_dtype,
            context::Context,
            deadness::Predicate,
            devices::DeviceSet,
            runtime::{RuntimeGraph, SINK, Vertex},
            scopes::Scope,
        },
    },
    trace::Edge,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sweep {
    IntoShapes,
    /// The `NoOp` that ends a training step, and its step counter, come after all the updates. Merging them early would
    /// keep those updates apart.
    AllButStepEnds,
    All,
}

#[derive(Clone)]
struct Cluster {
    members: SmallVec<[Vertex; 1]>,
    /// A member that the user's graph has, if there is one.
    shown: Option<NodeId>,
    shown_count: usize,
    deadness: Predicate,
    devices: DeviceSet,
    scope: Option<Scope>,
    early_writes: Vec<Vertex>,
    /// The position in the order of the last member that reads after some write.
    last_late_read: Option<usize>,
}

/// Clusters while they grow, and once they have.
#[derive(Clone)]
pub struct Contracted<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) start: &'a Start,
    cycle_graph: CycleGraph,
    cycle_test: Contraction,
    /// By the vertex of the cycle graph that stands for the cluster.
    clusters: Vec<Option<Cluster>>,
    is_candidate: &'a [bool],
    /// Whether any two candidates are on devices that cannot share a cluster.
    has_device_clash: bool,
    pub merges: Vec<Merge>,
    /// Why each two neighbouring clusters stay apart, by the vertices that stand for them.
    pub(super) cuts: Vec<(Ends, Cut)>,
}

impl<'a> Contracted<'a> {
    pub fn new(context: &'a Context<'a>, start: &'a Start, state: &State, is_candidate: &'a [bool]) -> Self {
        let graph = &state.graph;
        // The third sweep rarely has anything to merge, and only it needs the ranks that the second leaves.
        let mut quick = Self::after_first_sweep(context, start, state, is_candidate);
        let order = quick.cycle_graph.by_rising_rank();
        quick.cycle_graph.drop_ranks();
        quick.sweep(graph, Sweep::AllButStepEnds, order);
        if quick.find_cuts() {
            return quick;
        }

        let mut exact = Self::after_first_sweep(context, start, state, is_candidate);
        exact.sweep(graph, Sweep::AllButStepEnds, exact.cycle_graph.by_rising_rank());
        let mut order = exact.cycle_graph.by_rising_rank();
        exact.cycle_graph.drop_ranks();
        loop {
            exact.sweep(graph, Sweep::All, order);
            // TensorFlow checks that three sweeps leave nothing to merge, and fails otherwise.
            if exact.find_cuts() {
                return exact;
            }
            order = exact.cycle_graph.by_rising_rank();
        }
    }

    fn after_first_sweep(context: &'a Context<'a>, start: &'a Start, state: &State, is_candidate: &'a [bool]) -> Self {
        let mut clusters = vec![None; start.cycle_graph.vertex_bound()];
        for vertex in is_candidate.iter().positions(|&is_candidate| is_candidate) {
            clusters[vertex] = Cluster::of(context, start, state, vertex);
        }
        let mut devices = clusters.iter().flatten().map(|cluster| cluster.devices);
        let has_device_clash = devices.try_fold(DeviceSet::default(), DeviceSet::union).is_err();
        let mut contracted = Self {
            context,
            start,
            cycle_graph: start.cycle_graph.clone(),
            cycle_test: start.cycle_test.clone(),
            clusters,
            is_candidate,
            has_device_clash,
            merges: Vec::new(),
            cuts: Vec::new(),
        };
        contracted.sweep(&state.graph, Sweep::IntoShapes, start.by_first_rank.clone());
        contracted
    }

    fn sweep(&mut self, graph: &Graph, sweep: Sweep, by_rising_rank: Vec<Vertex>) {
        for mut from in by_rising_rank.into_iter().rev() {
            if self.clusters[from].is_none() {
                continue;
            }
            for to in self.cycle_graph.edges.successors[from].clone() {
                if !self.is_tried(graph, sweep, from, to) {
                    continue;
                }
                match self.check(from, to) {
                    Ok(()) => from = self.merge(from, to),
                    Err(Cut::WouldCycle(_)) => self.cycle_graph.put_last(from, to),
                    Err(_) => {}
                }
            }
        }
    }

    fn is_tried(&self, graph: &Graph, sweep: Sweep, from: Vertex, to: Vertex) -> bool {
        let runtime = &self.context.runtime;
        let (Some(producer), Some(consumer)) = (&self.clusters[from], &self.clusters[to]) else { return false };
        let is_lone = |cluster: &Cluster, test: fn(&Graph, &RuntimeGraph, Vertex) -> bool| matches!(cluster.members[..], [only] if test(graph, runtime, only));
        match sweep {
            Sweep::IntoShapes => is_lone(consumer, reads_only_shape),
            Sweep::AllButStepEnds => !is_lone(consumer, is_final_no_op) && !is_lone(producer, is_counter),
            Sweep::All => true,
        }
    }

    /// The tests are in TensorFlow's order, so the first that fails is the reason that TensorFlow logs.
    fn check(&mut self, from: Vertex, to: Vertex) -> Result<(), Cut> {
        let Start { first_ranks, by_first_rank, variable_order, .. } = self.start;
        let (Some(producer), Some(consumer)) = (&self.clusters[from], &self.clusters[to]) else { return Ok(()) };
        if producer.deadness != consumer.deadness {
            return Err(Cut::Deadness([producer.deadness, consumer.deadness]));
        }
        producer.devices.union(consumer.devices).map_err(Cut::Device)?;
        if let (Some(first), Some(second)) = (producer.scope, consumer.scope)
            && first != second
        {
            return Err(Cut::Scope([first, second]));
        }
        let size = producer.members.len() + consumer.members.len();
        if size as i64 > self.context.settings.max_cluster_size {
            return Err(Cut::TooLarge(size));
        }
        if self.has_device_clash {
            for &earlier in &self.cycle_graph.edges.predecessors[to] {
                let Some(awaited) = &self.clusters[earlier] else { continue };
                if let Err([device, _]) =
                    awaited.devices.union(consumer.devices).and(awaited.devices.union(producer.devices))
                {
                    let awaited = self.cycle_graph.edges.ends(earlier, to).map_or(earlier, |(producer, _)| producer);
                    return Err(Cut::DeviceDependency(awaited, device));
                }
            }
        }
        if let Some(last_read) = consumer.last_late_read {
            let group_of = |vertex: Vertex| self.cycle_test.group(first_ranks[vertex]);
            let is_in_consumer = |vertex| group_of(vertex) == group_of(to);
            if let Some(pair) = variable_order.conflict(self.context, &producer.early_writes, last_read, is_in_consumer)
            {
                return Err(Cut::VariableOrder(pair));
            }
        }
        let is_wall = |rank: usize| self.is_candidate.get(by_first_rank[rank]) != Some(&true);
        match self.cycle_test.other_path(first_ranks[from], first_ranks[to], is_wall) {
            Some(path) => Err(Cut::WouldCycle(path.filter_map(|rank| Some(by_first_rank[rank])))),
            None => Ok(()),
        }
    }

    /// Call this right after [`Self::check`] has passed. Returns the vertex that stands for the merged cluster.
    fn merge(&mut self, from: Vertex, to: Vertex) -> Vertex {
        let runtime = &self.context.runtime;
        let (Some(producer), Some(consumer)) = (self.clusters[from].take(), self.clusters[to].take()) else {
            return from;
        };
        if let (Some(any_producer), Some(any_consumer)) = (producer.shown, consumer.shown)
            && let Some((first, second)) = self.cycle_graph.edges.ends(from, to)
        {
            let edge = Edge {
                producer: runtime.shown(first).unwrap_or(any_producer),
                consumer: runtime.shown(second).unwrap_or(any_consumer),
            };
            self.merges.push(Merge { edge, size: producer.shown_count + consumer.shown_count });
        }
        let merged = self.cycle_test.merge(self.start.first_ranks[from], self.start.first_ranks[to], |_| false);
        debug_assert!(merged.is_ok());
        let survivor = self.cycle_graph.contract(from, to);
        self.clusters[survivor] = Some(producer.union(consumer));
        survivor
    }

    /// Fills `cuts`. Returns false if some edge could still be contracted.
    fn find_cuts(&mut self) -> bool {
        self.cuts.clear();
        for from in 0..self.clusters.len() {
            if self.clusters[from].is_none() {
                continue;
            }
            for to in self.cycle_graph.edges.successors[from].clone() {
                if self.clusters[to].is_some() {
                    let Err(cut) = self.check(from, to) else { return false };
                    self.cuts.push(((from, to), cut));
                }
            }
        }
        true
    }

    /// The members of each cluster, in list order. The clusters are in the order of their first members.
    pub fn clusters(&self) -> Vec<Vec<Vertex>> {
        let sorted = |cluster: &Cluster| cluster.members.iter().copied().sorted_unstable().collect_vec();
        self.clusters.iter().flatten().map(sorted).sorted_unstable_by_key(|members| members[0]).collect()
    }

    /// By vertex: the vertex that stands for its cluster.
    pub(super) fn representatives(&self) -> Vec<Option<Vertex>> {
        let mut representatives = vec![None; self.clusters.len()];
        for (representative, cluster) in self.clusters.iter().enumerate() {
            for &member in cluster.iter().flat_map(|cluster| &cluster.members) {
                representatives[member] = Some(representative);
            }
        }
        representatives
    }
}

impl Cluster {
    fn of(context: &Context, start: &Start, state: &State, vertex: Vertex) -> Option<Self> {
        let runtime = &context.runtime;
        let device = runtime[vertex].device;
        let uses_resource = has_dtype(state, runtime.definition(vertex)?, DType::RESOURCE);
        let shown = runtime.shown(vertex);
        Some(Self {
            members: smallvec![vertex],
            shown,
            shown_count: usize::from(shown.is_some()),
            deadness: start.deadness.of(vertex),
            devices: DeviceSet::of_member(device, runtime.devices.platform(device)?, uses_resource),
            scope: start.scopes.of(vertex),
            early_writes: if start.variable_order.is_early_write(vertex) { vec![vertex] } else { Vec::new() },
            last_late_read: start.variable_order.is_late_read(vertex).then_some(context.positions[vertex]),
        })
    }

    fn union(mut self, mut other: Self) -> Self {
        // Copying only the smaller keeps a cluster that grows node by node from taking quadratic time.
        if self.members.len() < other.members.len() {
            mem::swap(&mut self, &mut other);
        }
        self.members.extend(other.members);
        self.early_writes.extend(other.early_writes);
        Self {
            shown: self.shown.or(other.shown),
            shown_count: self.shown_count + other.shown_count,
            devices: self.devices.union(other.devices).unwrap_or(self.devices),
            scope: self.scope.or(other.scope),
            last_late_read: self.last_late_read.max(other.last_late_read),
            ..self
        }
    }
}

pub fn reads_only_shape(graph: &Graph, runtime: &RuntimeGraph, vertex: Vertex) -> bool {
    runtime.has(graph, vertex, |node| matches!(node.op.name(), "Shape" | "Rank" | "Size"))
}

fn is_final_no_op(graph: &Graph, runtime: &RuntimeGraph, vertex: Vertex) -> bool {
    runtime.is_op(graph, vertex, "NoOp") && runtime.out_edges(vertex).exactly_one().is_ok_and(|edge| edge.to == SINK)
}

/// Whether a vertex adds a constant to an integer variable.
fn is_counter(graph: &Graph, runtime: &RuntimeGraph, vertex: Vertex) -> bool {
    let is_integer_update = runtime.has(graph, vertex, |node| {
        matches!(node.op.name(), "AssignAddVariableOp" | "AssignSubVariableOp")
            && node.dtype_attr("dtype").is_some_and(DType::is_integer)
    });
    let is_scalar = |value: Vertex| {
        runtime.has(graph, value, |node| node.constant().is_some_and(|constant| constant.shape.rank() == Some(0)))
    };
    is_integer_update && runtime.data_input(vertex, 1).is_some_and(|edge| is_scalar(edge.from))
}
