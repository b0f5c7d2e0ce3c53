//! Every node and edge that exists at any time during one phase. Placing this union once is why stepping moves nothing.
//!
//! A cluster's node has no part in it: its members stay where they were, and folding them shows the node.

use foldhash::HashMap;
use itertools::{Either, Itertools};

use super::{groups::Groups, hierarchy::Hierarchy, scopes::Scopes};
use crate::engine::{
    driver::Run,
    infer::State,
    ir::{BodyId, BodyKind, DType, Graph, Input, Node, NodeId, Output, RECORDED_SHAPES, Role, sorted_in},
    trace::{Change, ClusterState, Cursor, Edit, Phase, Step},
};

/// Times are counts of applied rewrites.
const NEVER: usize = usize::MAX;
/// A function with no more boxes than this reads better without frames, which make it wider.
const SMALL_FUNCTION: usize = 60;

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
    pub detour: Box<[usize]>,
}

/// The steps that an outline covers.
#[derive(Clone, Copy, Default)]
struct Span {
    start: Step,
    end: Step,
    /// Whether only the two ends count.
    is_net: bool,
}

impl Span {
    fn of(phase: Option<&Phase>) -> Self {
        phase
            .map(|phase| Self { start: phase.step_before(), end: phase.last_step(), is_net: false })
            .unwrap_or_default()
    }
}

pub struct Outline {
    /// `None` for the graph proper.
    pub body: Option<BodyId>,
    /// The nodes that get a box, inputs first.
    pub boxed: Vec<NodeId>,
    /// Between boxed nodes.
    pub wires: Vec<Wire>,
    pub groups: Groups,
    pub scopes: Scopes,
    has_changes: bool,
    lives: Vec<Life>,
    changed_at: Vec<usize>,
    is_inserted: Vec<bool>,
    /// For a constant: the box that it sits in.
    hosts: Vec<Option<NodeId>>,
}

impl Outline {
    /// `phase` is `None` for the original graph. `cursor` is any of the run's, and is moved.
    pub fn new(run: &Run, cursor: &mut Cursor, tree: &Hierarchy, phase: Option<usize>) -> Self {
        let phase = phase.map(|phase| &run.trace.phases[phase]);
        Self::over(run, cursor, None, Span::of(phase), Groups::new(run, phase), tree)
    }

    pub fn of_body(run: &Run, cursor: &mut Cursor, body: BodyId, phase: Option<usize>) -> Self {
        Self::inside(run, cursor, body, Span::of(phase.map(|phase| &run.trace.phases[phase])))
    }

    /// The whole run as one change, without what it inserts only to remove it again.
    pub fn of_run(run: &Run, cursor: &mut Cursor, tree: &Hierarchy, body: Option<BodyId>) -> Self {
        let (trace, graph) = (&run.trace, &run.cursor.graph);
        let span = Span { start: Step::ORIGINAL, end: trace.last_step(), is_net: true };
        let Some(body) = body else {
            return Self::over(run, cursor, None, span, Groups::new(run, trace.phases.last()), tree);
        };
        // A copy is held against what it was when it was made.
        let fills = |&rewrite: &usize| {
            trace
                .edits(rewrite..rewrite + 1)
                .iter()
                .any(|edit| matches!(edit, Edit::Add(id) if graph.body_of(*id) == Some(body)))
        };
        let made = (0..trace.rewrites.len()).filter(|_| graph.body(body).kind == BodyKind::Copy).find(fills);
        Self::inside(
            run,
            cursor,
            body,
            Span { start: made.map_or(span.start, |rewrite| trace.step_of_rewrite(rewrite)), ..span },
        )
    }

    /// A vectorized function has one outline for the whole run, which starts with it wrapped whole.
    fn inside(run: &Run, cursor: &mut Cursor, body: BodyId, span: Span) -> Self {
        let span = match run.cursor.graph.body(body).kind {
            BodyKind::Vectorized => {
                let (start, end) = run.trace.lifting_steps(&run.cursor.graph, body).unwrap_or_default();
                Span { start, end, is_net: false }
            }
            _ => span,
        };
        // The scopes come from the nodes as they were, so that every phase folds alike.
        let is_stored = run.cursor.graph.body(body).kind == BodyKind::Library;
        cursor.seek(&run.trace, if is_stored { Step::ORIGINAL } else { cursor.step() });
        let state: &State = if is_stored { cursor } else { &run.cursor };
        let (graph, mut order) = (&state.graph, sorted_in(&state.graph, Some(body)).order);
        let is_read = |id: NodeId| {
            graph[id].is("ReadVariableOp")
                && graph[id].input(0).is_some_and(|input| is_passed_variable(state, input.node))
        };
        order.retain(|&id| !is_passed_variable(state, id) && !is_read(id));
        let tree = Hierarchy::new(graph, &order);
        Self::over(run, cursor, Some(body), span, Groups::none(&run.cursor.graph), &tree)
    }

    fn over(
        run: &Run,
        cursor: &mut Cursor,
        body: Option<BodyId>,
        Span { start, end, is_net }: Span,
        groups: Groups,
        tree: &Hierarchy,
    ) -> Self {
        let trace = &run.trace;
        cursor.seek(trace, start);
        let restored = if is_net { restored_nodes(run, &cursor.graph) } else { Vec::new() };
        let mut replay = Replay::new(&cursor.graph, body, &groups);
        for rewrite in trace.applied_at(start)..trace.applied_at(end) {
            cursor.seek(trace, trace.step_of_rewrite(rewrite));
            let edits = trace.edits(rewrite..rewrite + 1);
            // Membership has a look of its own, also where a pass writes it into attributes.
            let cluster_state = run.clustering().at(trace, cursor.step());
            let marks = edits.iter().any(|edit| matches!(edit, Edit::Mark(_)));
            let is_label = |edit: &&Edit| matches!(edit, Edit::Attr(id, ..) if marks || cluster_state.and_then(|now| now.cluster_of(*id)).is_some());
            edits.iter().filter(|edit| !is_label(edit)).for_each(|edit| replay.note(&cursor.graph, edit, rewrite + 1));
        }
        replay.find_detours();
        if is_net {
            replay.keep_net_changes(&restored);
        }

        let graph = &cursor.graph;
        let Replay { lives, mut changed_at, wires, current, .. } = replay;
        drop(current);
        let order = union_order(graph, body, &groups, &lives, &wires);
        let hosts = hosts(run, cursor, &groups, &order, &wires);
        for &id in &order {
            if let Some(host) = hosts[id.index()] {
                changed_at[host.index()] = changed_at[host.index()].min(changed_at[id.index()]);
            }
        }
        let is_boxed = |id: NodeId| hosts[id.index()].is_none();
        let boxed: Vec<_> = order.into_iter().filter(|&id| is_boxed(id)).collect();
        let wires = retain_wires(wires, |wire| is_boxed(wire.from.node) && is_boxed(wire.to.node));
        let is_framed = body.is_some() && boxed.iter().filter(|&&id| !run.is_inserted(id)).count() > SMALL_FUNCTION;
        let scopes = Scopes::new(graph, &boxed, &groups, tree, |id| match body {
            None => run.is_of_network(id),
            Some(_) => is_framed && lives[id.index()].since == 0 && !run.is_inserted(id),
        });
        let is_inserted = graph.all_ids().map(|id| run.is_inserted(id)).collect();
        let outline =
            Self { body, boxed, wires, groups, scopes, has_changes: false, lives, changed_at, is_inserted, hosts };
        Self { has_changes: outline.boxed.iter().any(|&id| outline.ever_changes(id)), ..outline }
    }

    pub fn life(&self, id: NodeId) -> Life {
        self.lives[id.index()]
    }

    /// The node whose box shows this one.
    pub fn host(&self, id: NodeId) -> NodeId {
        self.hosts.get(id.index()).copied().flatten().unwrap_or(id)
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

    /// Whether it comes or goes in this phase, or an earlier one has put it in.
    pub(super) fn is_incidental(&self, id: NodeId) -> bool {
        let Life { since, until } = self.lives[id.index()];
        since > 0 || until != NEVER || self.is_inserted[id.index()]
    }

    pub fn ever_changes(&self, id: NodeId) -> bool {
        let holder = self.groups.holding(id).and_then(|group| self.groups.all[group].node);
        [id].into_iter().chain(holder).any(|id| self.change(id, NEVER - 1).is_some())
    }

    pub fn has_changes(&self) -> bool {
        self.has_changes
    }

    /// The frame or folded box of the cluster that a node stands for, or will.
    pub fn scope_for(&self, node: NodeId) -> Option<usize> {
        self.scopes.of_group(self.groups.stood_for_by(node)?)
    }

    /// The scopes that must be open for a node to be seen, innermost first.
    pub fn scopes_round(&self, id: NodeId) -> impl Iterator<Item = usize> {
        let own = self.scope_for(id).map(|scope| self.scopes.all[scope].parent);
        self.scopes.outwards(own.unwrap_or_else(|| self.scopes.of(self.host(id))))
    }

    /// How many clusters the boxes of a group are in: more than one while it grows, and none once it is dissolved.
    pub fn parts(&self, group: usize, cluster_state: Option<ClusterState>) -> usize {
        let group = &self.groups.all[group];
        let boxed = group.members.iter().filter(|&&id| self.host(id) == id);
        match cluster_state.filter(|_| !group.is_made) {
            Some(cluster_state) => boxed.filter_map(|&id| cluster_state.cluster_of(id)).unique().count(),
            None => 1,
        }
    }
}

/// A wrapper gets a tint, and no box. What waits for a function's side effects is no node of the file.
fn is_drawn_in(graph: &Graph, body: Option<BodyId>, id: NodeId) -> bool {
    graph.body_of(id) == body
        && !graph.is_wrapper(id)
        && body.is_none_or(|body| graph.body(body).control_sink != Some(id))
}

struct Replay<'a> {
    body: Option<BodyId>,
    groups: &'a Groups,
    lives: Vec<Life>,
    changed_at: Vec<usize>,
    wires: Vec<Wire>,
    /// The wire that each input has now.
    current: HashMap<Input, usize>,
}

impl<'a> Replay<'a> {
    fn new(graph: &Graph, body: Option<BodyId>, groups: &'a Groups) -> Self {
        let is_there =
            |id| is_drawn_in(graph, body, id) && (groups.outermost(graph, id).is_some() || graph.is_missing(id));
        let lives = graph.all_ids().map(|id| if is_there(id) { Life::WHOLE } else { Life::NONE }).collect();
        let changed_at = vec![NEVER; graph.id_bound()];
        let mut replay = Self { body, groups, lives, changed_at, wires: Vec::new(), current: HashMap::default() };
        let members = groups.all.iter().filter(|group| group.is_made).flat_map(|group| &group.members).copied();
        graph
            .ids_in(body)
            .filter(|&id| is_drawn_in(graph, body, id))
            .chain(members)
            .for_each(|id| replay.sync_inputs(graph, id, graph[id].inputs().len(), 0));
        replay
    }

    /// `graph` is as the edit's whole rewrite leaves it.
    fn note(&mut self, graph: &Graph, edit: &Edit, now: usize) {
        let Some((id, change)) = edit.change().filter(|&(id, _)| is_drawn_in(graph, self.body, id)) else { return };
        let known_wires = self.wires.len();
        match edit {
            Edit::Rewire(input, _) => self.groups.showing(*input).for_each(|input| self.sync(graph, input, now)),
            Edit::Become(_, swap) => self.sync_inputs(graph, id, swap.before.1.len().max(swap.after.1.len()), now),
            Edit::Add(_) | Edit::Remove(_) => self.sync_inputs(graph, id, graph[id].inputs().len(), now),
            _ => {}
        }
        // To read a member through its cluster's node is to read the same tensor.
        let is_same = matches!(edit, Edit::Rewire(_, swap) if self.groups.is_opened(swap.after.node));
        match change {
            Change::Added => self.lives[id.index()].since = now,
            Change::Removed if self.groups.outermost(graph, id).is_some() => {}
            Change::Removed => self.lives[id.index()].until = now,
            // Where a node runs has a look of its own, and inside a wrapper nothing has happened to it yet.
            Change::Changed if matches!(edit, Edit::Place(..)) || graph.place(id).wrapper().is_some() => {}
            Change::Changed if is_same && self.wires.len() == known_wires => {}
            Change::Changed => self.changed_at[id.index()] = self.changed_at[id.index()].min(now),
        }
    }

    fn sync_inputs(&mut self, graph: &Graph, id: NodeId, count: usize, now: usize) {
        let inputs = (0..count).flat_map(|index| self.groups.showing(Input::new(id, index)));
        inputs.for_each(|input| self.sync(graph, input, now));
    }

    fn sync(&mut self, graph: &Graph, to: Input, now: usize) {
        let source = self.groups.source(graph, to);
        if self.current.get(&to).map(|&wire| self.wires[wire].from) == source {
            return;
        }
        if let Some(old) = self.current.remove(&to) {
            self.wires[old].life.until = now;
        }
        if let Some(from) = source {
            self.current.insert(to, self.wires.len());
            self.wires.push(Wire { from, to, life: Life { since: now, until: NEVER }, detour: Box::default() });
        }
    }

    fn keep_net_changes(&mut self, restored: &[NodeId]) {
        let is_passing = |life: Life| life.since > 0 && !life.outlasts_phase();
        self.lives.iter_mut().filter(|life| is_passing(**life)).for_each(|life| *life = Life::NONE);
        restored.iter().for_each(|id| self.changed_at[id.index()] = NEVER);
        for index in 0..self.wires.len() {
            let Wire { from, to, life, .. } = self.wires[index];
            let again = self.current.get(&to).copied().filter(|&last| last != index && self.wires[last].from == from);
            if let Some(last) = again.filter(|_| life.since == 0) {
                (self.wires[last].life, self.wires[index].life) = (Life::WHOLE, Life::NONE);
            }
        }
        self.wires =
            retain_wires(std::mem::take(&mut self.wires), |wire| wire.life != Life::NONE && !is_passing(wire.life));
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
            let mut path: Box<[usize]> = std::iter::successors(last, upstream).take(LONGEST).collect();
            path.reverse();
            if path.first().is_some_and(|&first| self.wires[first].from == from) {
                self.wires[index].detour = path;
            }
        }
    }
}

/// The nodes that the run changes, and leaves as `earlier` has them.
fn restored_nodes(run: &Run, earlier: &Graph) -> Vec<NodeId> {
    fn attrs(node: &Node) -> impl Iterator<Item = (&str, &[u8])> {
        node.own_attrs().into_iter().filter(|&(key, _)| key != RECORDED_SHAPES).map(|(key, value)| (key, value.0))
    }
    let is_same = |a: &Node, b: &Node| {
        (a.op.name(), &a.device, a.inputs()) == (b.op.name(), &b.device, b.inputs()) && attrs(a).eq(attrs(b))
    };
    let changed =
        run.trace.edits(0..run.trace.rewrites.len()).iter().filter_map(|edit| Some(edit.change()?.0)).unique();
    changed.filter(|&id| is_same(&earlier[id], &run.cursor.graph[id])).collect()
}

/// The final order, with each removed or missing node beside a neighbour.
fn union_order(graph: &Graph, body: Option<BodyId>, groups: &Groups, lives: &[Life], wires: &[Wire]) -> Vec<NodeId> {
    let mut position = vec![None; graph.id_bound()];
    let opened = |id: NodeId| match groups.stood_for_by(id).filter(|_| groups.is_opened(id)) {
        Some(group) => Either::Left(groups.all[group].members.iter().copied()),
        None => Either::Right([id].into_iter()),
    };
    for (index, id) in sorted_in(graph, body).order.into_iter().flat_map(opened).enumerate() {
        position[id.index()] = Some(index);
    }
    for wire in wires.iter().chain(wires.iter().rev()) {
        let (from, to) = (wire.from.node.index(), wire.to.node.index());
        position[from] = position[from].or(position[to]);
    }
    let mut order: Vec<_> =
        graph.all_ids().filter(|&id| lives[id.index()] != Life::NONE && !groups.is_opened(id)).collect();
    order.sort_by_key(|&id| (position[id.index()], graph.contains(id)));
    order
}

/// A TensorFlow 2 model passes each of its variables from call to call.
fn is_passed_variable(State { graph, shapes }: &State, id: NodeId) -> bool {
    let readers = |id| graph.data_readers(id).map(|reader| reader.node);
    let only_passes = |id: NodeId| matches!(graph[id].op.name(), "StatefulPartitionedCall" | "VarIsInitializedOp");
    match graph[id].op.name() {
        "_Arg" => graph.body_of(id).is_some() && shapes[id.output(0)].dtype == DType::RESOURCE,
        "VarHandleOp" => {
            readers(id).all(|id| only_passes(id) || graph[id].is("ReadVariableOp") && readers(id).all(only_passes))
        }
        _ => false,
    }
}

/// A constant sits in its first consumer, also behind the Identity nodes that freezing leaves. So does a passed variable.
fn hosts(run: &Run, state: &State, groups: &Groups, order: &[NodeId], wires: &[Wire]) -> Vec<Option<NodeId>> {
    let graph = &state.graph;
    let mut consumers = vec![None; graph.id_bound()];
    // It does not leave its cluster for that.
    let cluster_of = |id| groups.holding(id).and_then(|group| groups.all[group].node);
    let may_host = |wire: &&Wire| cluster_of(wire.from.node).is_none_or(|own| cluster_of(wire.to.node) == Some(own));
    for wire in wires.iter().filter(|wire| !wire.from.is_control()).filter(may_host) {
        consumers[wire.from.node.index()].get_or_insert(wire.to.node);
    }
    let mut is_constant = vec![false; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let reads_constant = || matches!(node.data_inputs(), [only] if is_constant[only.node.index()]);
        is_constant[id.index()] = (node.is("Const")
            || is_passed_variable(state, id)
            || matches!(node.op.name(), "Identity" | "ReadVariableOp") && reads_constant())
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

fn retain_wires(mut wires: Vec<Wire>, keep: impl Fn(&Wire) -> bool) -> Vec<Wire> {
    let mut kept = 0..;
    let renumbered: Vec<_> = wires.iter().map(|wire| if keep(wire) { kept.next() } else { None }).collect();
    wires.retain(keep);
    wires.shrink_to_fit();
    wires.iter_mut().for_each(|wire| wire.detour = wire.detour.iter().filter_map(|&old| renumbered[old]).collect());
    wires
}
