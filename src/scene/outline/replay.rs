//! Follows the edits of a phase, to learn when each node and edge comes, changes and goes.

use std::iter;

use foldhash::{HashMap, HashMapExt};

use super::wire::{Lifespan, NEVER, Wire, retain_wires};
use crate::{
    engine::{
        driver::Run,
        ir::{BodyId, Graph, Input, NodeId, Output},
        trace::{Change, Cursor, Edit},
    },
    scene::groups::Groups,
};

/// A detour has no more wires than this.
const LONGEST_DETOUR: usize = 8;

/// What a replay has found. `lives` and `changed_at` are by node.
pub struct History {
    pub lives: Vec<Lifespan>,
    pub changed_at: Vec<usize>,
    pub wires: Vec<Wire>,
}

pub struct Replay<'a> {
    body: Option<BodyId>,
    groups: &'a Groups,
    lives: Vec<Lifespan>,
    changed_at: Vec<usize>,
    wires: Vec<Wire>,
    /// The wire that each input has now.
    current: HashMap<Input, usize>,
}

/// A wrapper gets a tint, and no box. The node that waits for a function's side effects is no node of the file.
fn is_drawn_in(graph: &Graph, body: Option<BodyId>, id: NodeId) -> bool {
    graph.body_of(id) == body
        && !graph.is_wrapper(id)
        && body.is_none_or(|body| graph.body(body).control_sink != Some(id))
}

impl<'a> Replay<'a> {
    /// `graph` is as the phase finds it, and `edits` are those that will be followed.
    pub fn new(graph: &Graph, body: Option<BodyId>, groups: &'a Groups, edits: &[Edit]) -> Self {
        let is_there =
            |id| is_drawn_in(graph, body, id) && (groups.outermost(graph, id).is_some() || graph.is_missing(id));
        let lives = graph.all_ids().map(|id| if is_there(id) { Lifespan::WHOLE } else { Lifespan::NONE }).collect();
        let changed_at = vec![NEVER; graph.id_bound()];
        // On a large graph, tables that grow by doubling would take several times their final size.
        let is_added = |edit: &Edit| match *edit {
            Edit::Add(id) if graph.body_of(id) == body => Some(id),
            _ => None,
        };
        let nodes = graph.ids_in(body).chain(edits.iter().filter_map(is_added));
        let inputs: usize = nodes.map(|id| graph[id].inputs().len()).sum();
        let rewired = edits.iter().filter(|edit| matches!(edit, Edit::Rewire(..))).count();
        let wires = Vec::with_capacity(inputs + rewired);
        let mut replay = Self { body, groups, lives, changed_at, wires, current: HashMap::with_capacity(inputs) };
        let drawn = graph.ids_in(body).filter(|&id| is_drawn_in(graph, body, id));
        let members = groups.all.iter().filter(|group| group.is_made).flat_map(|group| &group.members).copied();
        for id in drawn.chain(members) {
            replay.update_inputs(graph, id, graph[id].inputs().len(), 0);
        }
        replay
    }

    /// Moves `cursor` past a rewrite, and notes what the rewrite does.
    pub fn follow(&mut self, run: &Run, cursor: &mut Cursor, rewrite: usize) {
        cursor.seek(&run.trace, run.trace.step_of_rewrite(rewrite));
        let edits = run.trace.edits_of(rewrite);
        // Cluster membership is shown by tints. It is no change to a node, even where a pass writes it into attributes.
        let cluster_state = run.clustering().at(&run.trace, cursor.step());
        let has_marks = edits.iter().any(|edit| matches!(edit, Edit::Mark(_)));
        let is_member = |id| cluster_state.is_some_and(|state| state.cluster_of(id).is_some());
        for edit in edits {
            let records_membership = matches!(*edit, Edit::Attr(id, ..) if has_marks || is_member(id));
            if !records_membership {
                self.note(&cursor.graph, edit, rewrite + 1);
            }
        }
    }

    /// `graph` is as the edit's whole rewrite leaves it.
    fn note(&mut self, graph: &Graph, edit: &Edit, now: usize) {
        let Some((id, change)) = edit.change() else { return };
        if !is_drawn_in(graph, self.body, id) {
            return;
        }
        let known_wires = self.wires.len();
        match edit {
            Edit::Rewire(input, _) => self.update_input(graph, *input, now),
            Edit::SetOp(_, swap) => self.update_inputs(graph, id, swap.before.1.len().max(swap.after.1.len()), now),
            Edit::Add(_) | Edit::Remove(_) => self.update_inputs(graph, id, graph[id].inputs().len(), now),
            _ => {}
        }
        match change {
            Change::Added => self.lives[id.index()].since = now,
            Change::Removed => {
                let lives_on_in_cluster = self.groups.outermost(graph, id).is_some();
                if !lives_on_in_cluster {
                    self.lives[id.index()].until = now;
                }
            }
            Change::Changed => {
                // Where a node runs is shown by a tint, and inside a wrapper nothing has happened to the node yet.
                let is_shown_by_tint = matches!(edit, Edit::Place(..)) || graph.place(id).wrapper().is_some();
                // To read a member through its cluster's node is to read the same tensor.
                let reads_cluster = matches!(edit, Edit::Rewire(_, swap) if self.groups.is_opened(swap.after.node));
                let reads_same_tensor = reads_cluster && self.wires.len() == known_wires;
                if !is_shown_by_tint && !reads_same_tensor {
                    self.changed_at[id.index()] = self.changed_at[id.index()].min(now);
                }
            }
        }
    }

    /// Brings the wires into a node's first `count` inputs up to date.
    fn update_inputs(&mut self, graph: &Graph, id: NodeId, count: usize, now: usize) {
        for index in 0..count {
            self.update_input(graph, Input::new(id, index), now);
        }
    }

    /// Ends the wire that an input no longer has, and begins its new wire.
    fn update_input(&mut self, graph: &Graph, input: Input, now: usize) {
        for to in self.groups.showing(input) {
            let source = self.groups.source(graph, to);
            if self.current.get(&to).map(|&wire| self.wires[wire].from) == source {
                continue;
            }
            if let Some(old) = self.current.remove(&to) {
                self.wires[old].life.until = now;
            }
            if let Some(from) = source {
                self.current.insert(to, self.wires.len());
                self.wires.push(Wire { from, to, life: Lifespan { since: now, until: NEVER }, detour: Box::default() });
            }
        }
    }

    /// Gives a detour to each wire that the phase has replaced by a chain of new nodes.
    pub fn find_detours(&mut self) {
        for index in 0..self.wires.len() {
            let Wire { from, to, life, .. } = self.wires[index];
            if !life.outlasts_phase()
                && let Some(detour) = self.detour(from, to)
            {
                self.wires[index].detour = detour;
            }
        }
    }

    /// The wires that now lead from `from` to `to`, through the first input of each inserted node.
    fn detour(&self, from: Output, to: Input) -> Option<Box<[usize]>> {
        let upstream = |&wire: &usize| {
            let producer = self.wires[wire].from;
            let is_inserted = self.lives[producer.node.index()].since > 0;
            if producer == from || !is_inserted {
                return None;
            }
            self.current.get(&Input::new(producer.node, 0)).copied()
        };
        let last = self.current.get(&to).copied();
        let mut path: Box<[usize]> = iter::successors(last, upstream).take(LONGEST_DETOUR).collect();
        path.reverse();
        if self.wires[*path.first()?].from == from { Some(path) } else { None }
    }

    /// Forgets all that was done and then undone. `restored` are the nodes that end as they began.
    pub fn keep_net_changes(&mut self, restored: &[NodeId]) {
        for life in &mut self.lives {
            if life.is_transient() {
                *life = Lifespan::NONE;
            }
        }
        for id in restored {
            self.changed_at[id.index()] = NEVER;
        }
        // An edge that is cut and later made again counts as one wire, which is there throughout.
        for index in 0..self.wires.len() {
            let Wire { from, to, life, .. } = self.wires[index];
            if life.since == 0
                && let Some(&last) = self.current.get(&to)
                && last != index
                && self.wires[last].from == from
            {
                self.wires[last].life = Lifespan::WHOLE;
                self.wires[index].life = Lifespan::NONE;
            }
        }
        retain_wires(&mut self.wires, |wire| wire.life != Lifespan::NONE && !wire.life.is_transient());
    }

    pub fn finish(self) -> History {
        History { lives: self.lives, changed_at: self.changed_at, wires: self.wires }
    }
}
