//! Grows segments from the outputs upwards, greedily and in TF-TRT's order.

use std::mem;

use foldhash::HashMap;
use itertools::Itertools;
use smol_str::SmolStr;

use super::{
    batch::Batch,
    codes,
    cycles::{Cycle, Cycles},
};
use crate::engine::{
    graph::{Graph, Input, NodeId, shared_device},
    passes::{
        Refusal,
        cluster::{self, Cut, cycle_refusal, device_refusal},
    },
    trace::{Halt, Recorder, Remark},
};

/// What a segment's members have in common.
#[derive(Clone, Debug)]
pub struct Traits {
    pub batch: Batch,
    pub device: SmolStr,
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// The last producer to absorb the rest. Segments are ordered by its name.
    pub root: NodeId,
    /// Each after its inputs.
    pub members: Vec<NodeId>,
    pub traits: Traits,
}

/// What does not depend on which nodes are candidates.
pub struct Ground {
    /// Each node after its inputs.
    pub order: Vec<NodeId>,
    /// By node, in `order`.
    pub positions: Vec<usize>,
    visits: Vec<NodeId>,
    cycles: Cycles,
    /// By node.
    batches: Vec<Batch>,
    compares_batches: bool,
    compares_devices: bool,
}

impl Ground {
    pub fn new(
        graph: &Graph,
        order: Vec<NodeId>,
        visits: Vec<NodeId>,
        batches: Vec<Batch>,
        [compares_batches, compares_devices]: [bool; 2],
    ) -> Self {
        let mut positions = vec![0; graph.id_bound()];
        order.iter().enumerate().for_each(|(position, id)| positions[id.index()] = position);
        let cycles = Cycles::new(graph, &order);
        Self { order, positions, visits, cycles, batches, compares_batches, compares_devices }
    }

    fn shared(&self, upper: &Traits, lower: &Traits) -> Result<Traits, Objection> {
        let batch = upper.batch.shared_with(lower.batch).or((!self.compares_batches).then_some(upper.batch));
        let device =
            shared_device(&upper.device, &lower.device).or((!self.compares_devices).then(|| upper.device.clone()));
        Ok(Traits {
            batch: batch.ok_or(Objection::Batch([upper.batch, lower.batch]))?,
            device: device.ok_or_else(|| Objection::Device([upper.device.clone(), lower.device.clone()]))?,
        })
    }
}

enum Objection {
    Batch([Batch; 2]),
    Device([SmolStr; 2]),
    Cycle(Cycle),
}

struct Group {
    root: NodeId,
    size: usize,
    traits: Traits,
    /// The data edges from it to candidates, but for those that can never merge.
    open: Vec<Input>,
}

pub struct Growth<'a> {
    ground: &'a Ground,
    is_candidate: &'a [bool],
    cycles: Cycles,
    /// By the index that `cycles` gives.
    groups: Vec<Group>,
    /// Each edge with the size of the segment that it made.
    merges: Vec<(Input, usize)>,
    /// The last one at each edge.
    objections: HashMap<Input, Objection>,
}

impl<'a> Growth<'a> {
    pub fn new(ground: &'a Ground, graph: &Graph, is_candidate: &'a [bool]) -> Self {
        let singleton = |id: NodeId| {
            let traits = Traits { batch: ground.batches[id.index()], device: graph[id].device.clone() };
            Group { root: id, size: 1, traits, open: Vec::new() }
        };
        let (groups, cycles) = (graph.all_ids().map(singleton).collect(), ground.cycles.clone());
        let mut growth =
            Self { ground, is_candidate, cycles, groups, merges: Vec::new(), objections: HashMap::default() };
        for edge in growth.edges(graph).filter(|&edge| !graph.source(edge).is_control()) {
            growth.groups[graph.source(edge).node.index()].open.push(edge);
        }
        for &id in ground.visits.iter().filter(|id| is_candidate[id.index()]) {
            while growth.group(id).root == id && growth.absorb_consumers(graph, id) {}
        }
        growth
    }

    /// Those between two candidates, by consumer.
    fn edges<'g>(&self, graph: &'g Graph) -> impl Iterator<Item = Input> + use<'a, 'g> {
        let is_candidate = self.is_candidate;
        let consumers = self.ground.order.iter().filter(|id| is_candidate[id.index()]);
        consumers.flat_map(|&id| graph.inputs_of(id)).filter(|&edge| is_candidate[graph.source(edge).node.index()])
    }

    fn group(&self, id: NodeId) -> &Group {
        &self.groups[self.cycles.group(id)]
    }

    /// Tests each open edge of the root's group, and only then merges along those that pass. Returns whether any did.
    fn absorb_consumers(&mut self, graph: &Graph, root: NodeId) -> bool {
        let own = self.cycles.group(root);
        let (mut traits, mut passing, mut open) = (self.groups[own].traits.clone(), Vec::new(), Vec::new());
        for edge in mem::take(&mut self.groups[own].open) {
            if self.cycles.group(edge.node) == own {
                continue;
            }
            let outcome = self.ground.shared(&traits, &self.group(edge.node).traits).and_then(|shared| {
                self.cycles
                    .objection(graph.source(edge).node, edge.node)
                    .map_or(Ok(shared), |cycle| Err(Objection::Cycle(cycle)))
            });
            match outcome {
                Ok(shared) => (traits, ()) = (shared, passing.push(edge)),
                Err(objection) => {
                    open.extend(self.may_lift(&objection, &traits).then_some(edge));
                    self.objections.insert(edge, objection);
                }
            }
        }

        let mut size = self.groups[own].size;
        for &edge in &passing {
            let lower = self.cycles.group(edge.node);
            if lower != self.cycles.group(root) {
                size += self.groups[lower].size;
                open.append(&mut self.groups[lower].open);
                self.cycles.merge(root, edge.node);
                self.merges.push((edge, size));
            }
        }
        self.groups[self.cycles.group(root)] = Group { root, size, traits, open };
        !passing.is_empty()
    }

    /// TF-TRT tests a refused edge again after each merge. Leaving out those that must fail keeps this near-linear.
    fn may_lift(&self, objection: &Objection, traits: &Traits) -> bool {
        match objection {
            Objection::Batch(_) | Objection::Device(_) => false,
            Objection::Cycle(Cycle::Loop([other, _])) => self.is_candidate[other.index()],
            Objection::Cycle(Cycle::Path { between, .. }) => {
                between.iter().all(|&id| self.is_candidate[id.index()])
                    && between.iter().any(|&id| self.ground.shared(traits, &self.group(id).traits).is_ok())
            }
        }
    }

    /// In the order of their first members.
    pub fn segments(&self) -> Vec<Segment> {
        let (mut segments, mut segment_by_group) = (Vec::new(), vec![None; self.groups.len()]);
        for &id in self.ground.order.iter().filter(|id| self.is_candidate[id.index()]) {
            let index = *segment_by_group[self.cycles.group(id)].get_or_insert_with(|| {
                let Group { root, traits, .. } = self.group(id);
                segments.push(Segment { root: *root, members: Vec::new(), traits: traits.clone() });
                segments.len() - 1
            });
            segments[index].members.push(id);
        }
        segments
    }

    pub fn record(&self, recorder: &mut Recorder) -> Result<(), Halt> {
        self.merges.iter().try_for_each(|&(edge, size)| cluster::record_merge(edge, size, recorder))?;
        let graph = &recorder.graph;
        let is_cut = |&edge: &Input| self.cycles.group(edge.node) != self.cycles.group(graph.source(edge).node);
        // A node's data inputs come first, so a control edge beside a data edge adds nothing.
        let cuts = self.edges(graph).filter(is_cut).unique_by(|&edge| Cut::at(graph, edge));
        cuts.map(|edge| self.explain(graph, edge)).collect_vec().into_iter().for_each(|remark| recorder.remark(remark));
        Ok(())
    }

    fn explain(&self, graph: &Graph, edge: Input) -> Remark {
        let (refusal, evidence) = match self.objections.get(&edge) {
            None => (Refusal::new(&codes::CONTROL_EDGE, "TF-TRT merges only along data edges"), Vec::new()),
            Some(Objection::Device([upper, lower])) => (device_refusal(upper, lower), Vec::new()),
            Some(Objection::Batch(batches @ [upper, lower])) => {
                let because = format!("the first has {}, and the second {}", upper.spell(graph), lower.spell(graph));
                let hint = "Give the feeds their shapes, or set tensorrt.use_implicit_batch=false.";
                (
                    Refusal::new(&codes::BATCH, because).hint(hint),
                    batches.iter().filter_map(|batch| batch.origin()).collect(),
                )
            }
            Some(Objection::Cycle(Cycle::Path { nodes, .. })) => (cycle_refusal(graph, nodes), nodes.clone()),
            Some(Objection::Cycle(Cycle::Loop(nodes @ [other, turn]))) => {
                let (other, turn) = (&graph[*other].name, &graph[*turn].name);
                let because =
                    format!("the first reaches `{other}`, another input of the second, round the loop of `{turn}`");
                (Refusal::new(&codes::LOOP, because), nodes.to_vec())
            }
        };
        Cut::at(graph, edge).remark(graph, &refusal, evidence)
    }
}
