//! Every node and edge that exists at any time during one phase. Placing this union once is why stepping moves nothing.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::scopes::Scopes;
use crate::engine::{
    graph::{Graph, Input, NodeId, Output, sorted_near_file_order},
    roles::Role,
    run::Run,
    trace::{Change, Edit, Step},
};

/// Times are counts of applied rewrites.
const NEVER: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Life {
    /// 0 if it is there when the phase begins.
    pub since: usize,
    pub until: usize,
}

impl Life {
    const WHOLE: Self = Self { since: 0, until: NEVER };
    const NONE: Self = Self { since: NEVER, until: NEVER };

    pub fn holds_at(self, applied: usize) -> bool {
        (self.since..self.until).contains(&applied)
    }

    pub fn outlasts_phase(self) -> bool {
        self.until == NEVER
    }
}

#[derive(Clone, Debug)]
pub struct Wire {
    pub from: Output,
    pub to: Input,
    pub life: Life,
    /// If the phase goes on to insert nodes into this edge: the wires that replace it, in order.
    pub detour: SmallVec<[usize; 3]>,
}

pub struct Outline {
    /// The nodes that get a box, inputs first.
    pub boxed: Vec<NodeId>,
    /// Between boxed nodes.
    pub wires: Vec<Wire>,
    pub scopes: Scopes,
    lives: Vec<Life>,
    changed_at: Vec<usize>,
    /// For a constant: the box that it sits in.
    hosts: Vec<Option<NodeId>>,
}

impl Outline {
    /// `phase` is `None` for the original graph.
    pub fn new(run: &Run, phase: Option<usize>) -> Self {
        let (trace, mut cursor) = (&run.trace, run.cursor.clone());
        cursor.seek(trace, phase.map_or(Step::ORIGINAL, |phase| trace.phases[phase].step_before()));
        let mut replay = Replay::new(&cursor.graph);
        for rewrite in phase.map_or(0..0, |phase| trace.phases[phase].rewrites.clone()) {
            cursor.seek(trace, trace.step_of_rewrite(rewrite));
            trace.edits(rewrite..rewrite + 1).iter().for_each(|edit| replay.note(&cursor.graph, edit, rewrite + 1));
        }
        replay.find_detours();

        let graph = &cursor.graph;
        let Replay { lives, mut changed_at, wires, .. } = replay;
        let order = union_order(graph, &lives, &wires);
        let hosts = hosts(run, graph, &order, &wires);
        for &id in &order {
            if let Some(host) = hosts[id.index()] {
                changed_at[host.index()] = changed_at[host.index()].min(changed_at[id.index()]);
            }
        }
        let is_boxed = |id: NodeId| hosts[id.index()].is_none();
        let boxed: Vec<_> = order.into_iter().filter(|&id| is_boxed(id)).collect();
        let wires = retain_wires(wires, |wire| is_boxed(wire.from.node) && is_boxed(wire.to.node));
        let scopes = Scopes::new(graph, &boxed, |id| run.is_original(id));
        Self { boxed, wires, scopes, lives, changed_at, hosts }
    }

    pub fn life(&self, id: NodeId) -> Life {
        self.lives[id.index()]
    }

    /// The node whose box shows this one.
    pub fn host(&self, id: NodeId) -> NodeId {
        self.hosts[id.index()].unwrap_or(id)
    }

    /// What the phase has done to a node once `applied` rewrites are in force.
    pub fn change(&self, id: NodeId, applied: usize) -> Option<Change> {
        let life = self.life(id);
        if life.until <= applied {
            Some(Change::Removed)
        } else if life.since > 0 {
            (life.since <= applied).then_some(Change::Added)
        } else {
            (self.changed_at[id.index()] <= applied).then_some(Change::Changed)
        }
    }

    pub fn ever_changes(&self, id: NodeId) -> bool {
        self.change(id, NEVER - 1).is_some()
    }
}

struct Replay {
    lives: Vec<Life>,
    changed_at: Vec<usize>,
    wires: Vec<Wire>,
    /// The wire that each input has now.
    current: HashMap<Input, usize>,
}

impl Replay {
    fn new(graph: &Graph) -> Self {
        let life = |id| if graph.contains(id) || graph.is_missing(id) { Life::WHOLE } else { Life::NONE };
        let (lives, changed_at) = (graph.all_ids().map(life).collect(), vec![NEVER; graph.id_bound()]);
        let mut replay = Self { lives, changed_at, wires: Vec::new(), current: HashMap::default() };
        graph.ids().for_each(|id| replay.sync_inputs(graph, id, graph[id].inputs().len(), 0));
        replay
    }

    /// `graph` is as the edit's whole rewrite leaves it.
    fn note(&mut self, graph: &Graph, edit: &Edit, now: usize) {
        let Some((id, change)) = edit.change() else { return };
        match change {
            Change::Added => self.lives[id.index()].since = now,
            Change::Removed => self.lives[id.index()].until = now,
            Change::Changed => self.changed_at[id.index()] = self.changed_at[id.index()].min(now),
        }
        match edit {
            Edit::Rewire(input, _) => self.sync(graph, *input, now),
            Edit::Become(_, swap) => self.sync_inputs(graph, id, swap.before.1.len().max(swap.after.1.len()), now),
            Edit::Add(_) | Edit::Remove(_) => self.sync_inputs(graph, id, graph[id].inputs().len(), now),
            _ => {}
        }
    }

    fn sync_inputs(&mut self, graph: &Graph, id: NodeId, count: usize, now: usize) {
        (0..count).for_each(|index| self.sync(graph, Input::new(id, index), now));
    }

    fn sync(&mut self, graph: &Graph, to: Input, now: usize) {
        let source = graph[to.node].inputs().get(to.index()).copied().filter(|_| graph.contains(to.node));
        if self.current.get(&to).map(|&wire| self.wires[wire].from) == source {
            return;
        }
        if let Some(old) = self.current.remove(&to) {
            self.wires[old].life.until = now;
        }
        if let Some(from) = source {
            self.current.insert(to, self.wires.len());
            self.wires.push(Wire { from, to, life: Life { since: now, until: NEVER }, detour: SmallVec::new() });
        }
    }

    fn find_detours(&mut self) {
        const LONGEST: usize = 8;
        for index in 0..self.wires.len() {
            let Wire { from, to, life, .. } = self.wires[index];
            let upstream = |&wire: &usize| {
                let producer = self.wires[wire].from;
                let is_inserted = producer != from && self.lives[producer.node.index()].since > 0;
                self.current.get(&Input::new(producer.node, 0)).copied().filter(|_| is_inserted)
            };
            let last = self.current.get(&to).copied().filter(|_| !life.outlasts_phase());
            let mut path: SmallVec<[usize; 3]> = std::iter::successors(last, upstream).take(LONGEST).collect();
            path.reverse();
            if path.first().is_some_and(|&first| self.wires[first].from == from) {
                self.wires[index].detour = path;
            }
        }
    }
}

/// The final order, with each removed or missing node beside a neighbour.
fn union_order(graph: &Graph, lives: &[Life], wires: &[Wire]) -> Vec<NodeId> {
    let mut position = vec![None; graph.id_bound()];
    for (index, id) in sorted_near_file_order(graph).order.into_iter().enumerate() {
        position[id.index()] = Some(index);
    }
    for wire in wires.iter().chain(wires.iter().rev()) {
        let (from, to) = (wire.from.node.index(), wire.to.node.index());
        position[from] = position[from].or(position[to]);
    }
    let mut order: Vec<_> = graph.all_ids().filter(|id| lives[id.index()] != Life::NONE).collect();
    order.sort_by_key(|&id| (position[id.index()], graph.contains(id)));
    order
}

/// A constant sits in its first consumer, also behind the Identity nodes that freezing leaves.
fn hosts(run: &Run, graph: &Graph, order: &[NodeId], wires: &[Wire]) -> Vec<Option<NodeId>> {
    let mut consumers = vec![None; graph.id_bound()];
    for wire in wires.iter().filter(|wire| !wire.from.is_control()) {
        consumers[wire.from.node.index()].get_or_insert(wire.to.node);
    }
    let mut is_constant = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let reads_constant = || matches!(node.data_inputs(), [only] if is_constant[only.node.index()]);
        is_constant[id.index()] = (node.is("Const") || node.is("Identity") && reads_constant())
            && consumers[id.index()].is_some()
            && run.roles.of(id) != Some(Role::Feed);
    }
    let mut hosts = vec![None; graph.id_bound()];
    for &id in order.iter().rev().filter(|id| is_constant[id.index()]) {
        hosts[id.index()] = consumers[id.index()].map(|consumer| hosts[consumer.index()].unwrap_or(consumer));
    }
    // In a cycle, a host may itself have moved in somewhere.
    let is_sound = |host: &NodeId| hosts[host.index()].is_none();
    hosts.iter().map(|host| host.filter(is_sound)).collect()
}

fn retain_wires(wires: Vec<Wire>, keep: impl Fn(&Wire) -> bool) -> Vec<Wire> {
    let mut kept = 0..;
    let renumbered: Vec<_> = wires.iter().map(|wire| if keep(wire) { kept.next() } else { None }).collect();
    let renumber =
        |wire: Wire| Wire { detour: wire.detour.iter().filter_map(|&old| renumbered[old]).collect(), ..wire };
    wires.into_iter().filter(keep).map(renumber).collect()
}
