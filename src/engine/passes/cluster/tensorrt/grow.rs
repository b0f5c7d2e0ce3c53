//! Grows segments from the outputs upwards, greedily and in TF-TRT's order.

use std::mem;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::{
    batch::Batch,
    codes,
    cycles::{Cycle, Cycles},
};
use crate::engine::{
    ir::{Graph, Input, NodeId, shared_device},
    passes::{
        cluster::{
            core,
            core::{cycle_refusal, device_refusal, spell_path},
        },
        refusal::Refusal,
    },
    trace::{Edge, Evidence, Fix, Halt, Hint, Path, Recorder, Remark},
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
    /// The consumer's segment absorbed this path only after the last test of the edge.
    FormerCycle(Path<NodeId>),
}

struct Group {
    root: NodeId,
    size: usize,
    traits: Traits,
    /// The data edges from it to candidates, but for those that can never merge.
    open: Vec<Input>,
}

/// The open edges of the group that is being visited.
///
/// TF-TRT tests them all again after each round of merges, which takes quadratic time. Here a refused edge waits until
/// the group that blocks it has been absorbed. Each edge has a rank, so that the tests keep TF-TRT's order.
#[derive(Default)]
struct Agenda {
    due: Vec<(usize, Input)>,
    /// By the group that blocks them.
    waiting: HashMap<usize, Vec<(usize, Input)>>,
    next_rank: usize,
}

impl Agenda {
    fn add(&mut self, edges: Vec<Input>) {
        for edge in edges {
            self.due.push((self.next_rank, edge));
            self.next_rank += 1;
        }
    }

    fn wake(&mut self, absorbed: usize) {
        self.due.extend(self.waiting.remove(&absorbed).unwrap_or_default());
    }

    fn take_due(&mut self) -> Vec<(usize, Input)> {
        self.due.sort_unstable();
        mem::take(&mut self.due)
    }

    fn into_waiting(self) -> Vec<Input> {
        self.waiting.into_values().flatten().sorted_unstable().map(|(_, edge)| edge).collect()
    }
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
    /// The edges whose ends can never be in one segment.
    final_cuts: HashSet<Edge>,
}

impl<'a> Growth<'a> {
    pub fn new(ground: &'a Ground, graph: &Graph, is_candidate: &'a [bool]) -> Self {
        let singleton = |id: NodeId| {
            let traits = Traits { batch: ground.batches[id.index()], device: graph[id].device.clone() };
            Group { root: id, size: 1, traits, open: Vec::new() }
        };
        let (groups, cycles) = (graph.all_ids().map(singleton).collect(), ground.cycles.clone());
        let (merges, objections, final_cuts) = Default::default();
        let mut growth = Self { ground, is_candidate, cycles, groups, merges, objections, final_cuts };
        for edge in growth.edges(graph).filter(|&edge| !graph.source(edge).is_control()) {
            growth.groups[graph.source(edge).node.index()].open.push(edge);
        }
        for &id in ground.visits.iter().filter(|id| is_candidate[id.index()]) {
            if growth.group(id).root == id {
                growth.visit(graph, id);
            }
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

    /// The root's group absorbs its consumers, round after round, until no edge passes.
    fn visit(&mut self, graph: &Graph, root: NodeId) {
        let mut agenda = Agenda::default();
        agenda.add(mem::take(&mut self.groups[self.cycles.group(root)].open));
        while !agenda.due.is_empty() {
            let (passing, traits) = self.test_due(graph, root, &mut agenda);
            let mut size = self.group(root).size;
            for edge in passing {
                let lower = self.cycles.group(edge.node);
                size += self.groups[lower].size;
                agenda.wake(lower);
                agenda.add(mem::take(&mut self.groups[lower].open));
                self.cycles.merge(root, edge.node);
                self.merges.push((edge, size));
            }
            self.groups[self.cycles.group(root)] = Group { root, size, traits, open: Vec::new() };
        }
        self.groups[self.cycles.group(root)].open = agenda.into_waiting();
    }

    /// Returns one edge to each group that the root may absorb, and the traits that it will then have.
    fn test_due(&mut self, graph: &Graph, root: NodeId, agenda: &mut Agenda) -> (Vec<Input>, Traits) {
        let own = self.cycles.group(root);
        let (mut traits, mut passing) = (self.groups[own].traits.clone(), Vec::new());
        let mut passed_groups = HashSet::default();
        for (rank, edge) in agenda.take_due() {
            let lower = self.cycles.group(edge.node);
            if lower == own || passed_groups.contains(&lower) {
                continue;
            }
            let cut = Edge::at(graph, edge);
            match self.test(cut, &traits) {
                Ok(shared) => {
                    traits = shared;
                    passing.push(edge);
                    passed_groups.insert(lower);
                }
                Err(objection) => {
                    match self.blocker(cut, &objection, &traits) {
                        Some(id) => agenda.waiting.entry(self.cycles.group(id)).or_default().push((rank, edge)),
                        None => _ = self.final_cuts.insert(cut),
                    }
                    self.objections.insert(edge, objection);
                }
            }
        }
        (passing, traits)
    }

    /// `traits` are the producer's. Returns those that a merge would give.
    fn test(&mut self, Edge { producer, consumer }: Edge, traits: &Traits) -> Result<Traits, Objection> {
        let shared = self.ground.shared(traits, &self.group(consumer).traits)?;
        match self.cycles.objection(producer, consumer, self.is_candidate) {
            Some(cycle) => Err(Objection::Cycle(cycle)),
            None => Ok(shared),
        }
    }

    /// A node that must be absorbed before a refused edge can pass. `None` if the edge never can.
    fn blocker(&self, cut: Edge, objection: &Objection, traits: &Traits) -> Option<NodeId> {
        match objection {
            Objection::Batch(_) | Objection::Device(_) | Objection::FormerCycle(_) => None,
            Objection::Cycle(Cycle::Loop([other, _])) => self.is_candidate[other.index()].then_some(*other),
            // The two ends can only merge together with the whole path.
            Objection::Cycle(Cycle::Path(path)) => {
                let is_final = |(producer, consumer)| self.final_cuts.contains(&Edge { producer, consumer });
                let mut last = None;
                for id in self.cycles.between(path, [cut.producer, cut.consumer]) {
                    if !self.is_candidate[id.index()] || self.ground.shared(traits, &self.group(id).traits).is_err() {
                        return None;
                    }
                    last = Some(id);
                }
                if path.nodes().tuple_windows().any(is_final) { None } else { last }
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

    pub fn record(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        self.merges.iter().try_for_each(|&(edge, size)| core::record_merge(edge, size, recorder))?;
        let graph = &recorder.graph;
        let is_cut = |&edge: &Input| self.cycles.group(edge.node) != self.cycles.group(graph.source(edge).node);
        // A node's data inputs come first, so a control edge beside a data edge adds nothing.
        for edge in self.edges(graph).filter(is_cut).unique_by(|&edge| Edge::at(graph, edge)).collect_vec() {
            self.renew_objection(&recorder.graph, edge);
            recorder.remark(self.explain(&recorder.graph, edge));
        }
        Ok(())
    }

    /// The two ends of an edge may have absorbed all of its path since its last test. The reason is then another.
    fn renew_objection(&mut self, graph: &Graph, edge: Input) {
        let Some(Objection::Cycle(Cycle::Path(path))) = self.objections.get(&edge) else { return };
        let cut = Edge::at(graph, edge);
        if self.cycles.between(path, [cut.producer, cut.consumer]).next().is_some() {
            return;
        }
        let (path, traits) = (path.clone(), self.group(cut.producer).traits.clone());
        let objection = self.test(cut, &traits).err().unwrap_or(Objection::FormerCycle(path));
        self.objections.insert(edge, objection);
    }

    fn explain(&self, graph: &Graph, edge: Input) -> Remark {
        let refusal = match self.objections.get(&edge) {
            None => Refusal::new(&codes::CONTROL_EDGE, "TF-TRT merges only along data edges"),
            Some(Objection::Device([upper, lower])) => device_refusal(upper, lower),
            Some(Objection::Batch(batches @ [upper, lower])) => {
                let because = format!("the first has {}, and the second {}", upper.spell(graph), lower.spell(graph));
                let origins = Evidence::related("batch from", batches.iter().filter_map(|batch| batch.origin()));
                let hint = Hint::with_fix(
                    "Give the feeds their shapes, or set tensorrt.use_implicit_batch=false.",
                    &Fix::Set { key: "tensorrt.use_implicit_batch", value: "false" },
                );
                Refusal::new(&codes::BATCH, because).evidence(origins).hint(hint)
            }
            Some(Objection::Cycle(Cycle::Path(path))) => cycle_refusal(graph, path),
            Some(Objection::FormerCycle(path)) => {
                let because = format!(
                    "the path {} would have become a cycle when the first had its turn, and TF-TRT does not come back",
                    spell_path(graph, path)
                );
                Refusal::new(&core::codes::WOULD_CYCLE, because).evidence(Evidence::Path(path.clone()))
            }
            Some(Objection::Cycle(Cycle::Loop(nodes @ [other, turn]))) => {
                let (other, turn) = (&graph[*other].name, &graph[*turn].name);
                let because =
                    format!("the first reaches `{other}`, another input of the second, round the loop of `{turn}`");
                Refusal::new(&codes::LOOP, because).evidence(Evidence::Pair(*nodes))
            }
        };
        core::cut_remark(graph, Edge::at(graph, edge), &refusal)
    }
}
