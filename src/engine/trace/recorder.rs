//! What a pass holds while it runs: a view of the graph, and the only way to change it.

use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use smol_str::SmolStr;

use super::{
    Change, Cluster, Code, Cursor, Edit, Findings, Halt, PassInfo, PassRecord, Patch, Phase, PhaseInfo, Question,
    Regions, Remark, Rewrite, Step, Tally, Trace, Wall, Weight, colocation::Colocations, edit::Direction,
    repeat::Repeat,
};
use crate::{
    base::parallel,
    engine::{
        infer::{Inferred, State, Tensor, View, calls, infer, label_layouts, verify::Verifier},
        ir::{BodyId, Graph, Model, NodeId, Roles},
    },
};

pub struct Recorder<'a> {
    state: State,
    trace: Trace,
    roles: &'a Roles,
    /// `None` unless the run is for a walk, and once the graph rests on an assumption.
    verifier: Option<Verifier<'a>>,
    purpose: Purpose,
    /// How many of the trace's edits the verifier has seen.
    verified_edits: usize,
    is_pruned: bool,
    forgets_removed_weights: bool,
    colocations: Colocations,
    /// For the phase that is running.
    clusters: Option<Vec<Cluster>>,
    /// Set while a pass runs for a further round.
    repeat: Option<Repeat>,
    cancelled: &'a AtomicBool,
}

/// What a run is for. That decides how much work follows each phase.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Each phase is verified and tallied.
    Walk,
    /// Each phase is tallied.
    Trial,
    /// Nothing follows a phase, and all tallies are zero.
    Comparison,
}

/// The lengths of the trace's lists when a phase began.
struct PhaseStart {
    rewrites: usize,
    remarks: usize,
}

impl std::ops::Deref for Recorder<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl<'a> Recorder<'a> {
    pub fn new(state: State, verifier: Verifier<'a>, cancelled: &'a AtomicBool) -> Self {
        let trial = Self::for_trial(state, verifier.roles, cancelled);
        Self { verifier: Some(verifier), purpose: Purpose::Walk, ..trial }
    }

    /// For a run of which only the figures are wanted.
    pub fn for_trial(state: State, roles: &'a Roles, cancelled: &'a AtomicBool) -> Self {
        let trace = Trace { original: Tally::of(&state, roles), ..Trace::default() };
        Self { trace, purpose: Purpose::Trial, ..Self::for_comparison(state, roles, cancelled) }
    }

    /// For a run of which only the last graph and the remarks are wanted.
    pub fn for_comparison(state: State, roles: &'a Roles, cancelled: &'a AtomicBool) -> Self {
        Self {
            trace: Trace::default(),
            colocations: Colocations::of(&state.graph),
            state,
            roles,
            verifier: None,
            purpose: Purpose::Comparison,
            verified_edits: 0,
            is_pruned: false,
            forgets_removed_weights: false,
            clusters: None,
            repeat: None,
            cancelled,
        }
    }

    pub fn begin_pass(&mut self, pass: &'static PassInfo) {
        let next = self.trace.phases.len();
        self.trace.passes.push(PassRecord {
            pass,
            phases: next..next,
            summary: String::new(),
            findings: None,
            regions: None,
            walls: Vec::new(),
            questions: Vec::new(),
            is_switched_off: false,
        });
    }

    /// [`Self::begin_pass`], for a further round of a pass. It does not say again what it has left alone before.
    pub fn begin_repeat(&mut self, pass: &'static PassInfo) {
        self.repeat = Some(Repeat::new(&self.trace, pass));
        self.begin_pass(pass);
    }

    /// Returns whether the round has made a rewrite. A round with nothing new leaves no record.
    pub fn end_repeat(&mut self) -> bool {
        self.repeat.take().is_some_and(|repeat| repeat.end(&mut self.trace))
    }

    /// Whether an earlier round has left a node alone with this code. That remark then still stands.
    pub fn repeat_miss(&mut self, code: &'static Code, id: NodeId) -> bool {
        self.repeat.as_mut().is_some_and(|repeat| repeat.confirm(code, Some(id)))
    }

    fn current_pass(&mut self) -> &mut PassRecord {
        self.trace.passes.last_mut().expect("the driver begins a pass before it runs one")
    }

    /// What has been recorded so far.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    pub fn summarize_pass(&mut self, summary: String) {
        self.current_pass().summary = summary;
    }

    pub fn report(&mut self, findings: Findings) {
        self.current_pass().findings = Some(findings);
    }

    /// Names the clusters as the current phase leaves them. A cluster that becomes a function needs no such report.
    pub fn report_clusters(&mut self, clusters: Vec<Cluster>) {
        self.clusters = Some(clusters);
    }

    pub fn report_regions(&mut self, regions: Regions) {
        self.current_pass().regions = Some(regions);
    }

    pub fn report_walls(&mut self, walls: Vec<Wall>) {
        self.current_pass().walls = walls;
    }

    pub fn is_trial(&self) -> bool {
        self.purpose == Purpose::Trial
    }

    /// For a pass that is about to make a graph which only shows what would follow from an assumption.
    pub fn stop_verifying(&mut self) {
        self.verifier = None;
        self.trace.first_assumed_phase.get_or_insert(self.trace.phases.len());
    }

    /// The remarks on these nodes no longer count as misses that cost something.
    pub fn withdraw_misses(&mut self, nodes: &HashSet<NodeId>) {
        for remark in &mut self.trace.remarks {
            if remark.weight == Weight::Costly && remark.subject.node().is_some_and(|id| nodes.contains(&id)) {
                remark.weight = Weight::Routine;
            }
        }
    }

    pub fn report_questions(&mut self, questions: Vec<Question>) {
        self.current_pass().questions = questions;
    }

    pub fn skip_pass(&mut self) {
        self.current_pass().is_switched_off = true;
        self.summarize_pass("switched off".to_owned());
    }

    /// Infers the shapes of these nodes anew. This records no edit, so the new shapes must hold at every step that
    /// has the node.
    pub fn refresh_shapes(&mut self, model: &Model, roles: &Roles, is_stale: impl Fn(&Graph, NodeId) -> bool) {
        let State { graph, shapes } = &mut self.state;
        let mut fresh = infer(model, graph, roles, View::Declared).shapes;
        label_layouts(graph, roles, &mut fresh);
        for id in calls::running(graph, roles).filter(|&id| is_stale(graph, id)) {
            let is_alike = |(old, new): (&Tensor, &Tensor)| old.shape == new.shape;
            if shapes.outputs(id).is_empty() || !shapes.outputs(id).iter().zip(fresh.outputs(id)).all(is_alike) {
                shapes.adopt(&fresh, id);
            }
        }
    }

    pub fn has_run(&self, pass: &PassInfo) -> bool {
        self.trace.passes.iter().any(|record| record.pass == pass && !record.is_switched_off)
    }

    /// For a pass that is about to add this many nodes. On a large graph, tables that grow by doubling would copy
    /// gigabytes.
    pub fn make_room(&mut self, nodes: usize) {
        // Each node is added, wired in and mostly removed again. Room that stays unused costs no memory.
        const EDITS_PER_NODE: usize = 4;
        const NODES_PER_REWRITE: usize = 2;
        self.state.graph.make_room(nodes);
        self.trace.edits.reserve_exact(nodes * EDITS_PER_NODE);
        self.trace.rewrites.reserve_exact(nodes / NODES_PER_REWRITE);
        self.trace.remarks.reserve_exact(nodes / NODES_PER_REWRITE);
    }

    /// From now on, the verifier lets a node go that only the MetaGraph names.
    pub fn allow_pruning(&mut self) {
        self.is_pruned = true;
    }

    /// From now on, a large constant that a pass has made gives up its value when a preparing pass removes it, also for
    /// earlier steps.
    pub fn forget_removed_weights(&mut self) {
        self.forgets_removed_weights = true;
    }

    pub fn rewrite_count(&self) -> usize {
        self.trace.rewrites.len()
    }

    /// Whether a rewrite from this index on has added, removed or changed a node.
    pub fn changed_nodes_since(&self, rewrite: usize) -> bool {
        self.trace.edits(rewrite..self.rewrite_count()).iter().any(|edit| edit.change().is_some())
    }

    pub fn cancelled(&self) -> &'a AtomicBool {
        self.cancelled
    }

    /// Fails if the run has been cancelled. Long work that makes no rewrites should ask now and then.
    pub fn check_cancelled(&self) -> Result<(), Halt> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Halt::Cancelled) } else { Ok(()) }
    }

    /// Runs one phase and verifies its result. `work` returns what to say if it makes no rewrite.
    pub fn phase(
        &mut self,
        info: &'static PhaseInfo,
        work: impl FnOnce(&mut Self) -> Result<String, Halt>,
    ) -> Result<(), Halt> {
        let start = self.begin_phase();
        let idle_note = work(self)?;
        let phase = self.phase_since(start, *info, idle_note);
        self.end_verified(phase)
    }

    /// [`Self::phase`], for work that has a result.
    pub fn phase_giving<T>(
        &mut self,
        info: &'static PhaseInfo,
        idle_note: &str,
        work: impl FnOnce(&mut Self) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let start = self.begin_phase();
        let result = work(self)?;
        let phase = self.phase_since(start, *info, idle_note.to_owned());
        self.end_verified(phase)?;
        Ok(result)
    }

    /// A phase whose result is not ours to verify: the user's edits, or a graph that something else made. `work` also
    /// returns the result's tally.
    pub fn given_phase(
        &mut self,
        info: PhaseInfo,
        work: impl FnOnce(&mut Self) -> Result<(String, Tally), Halt>,
    ) -> Result<(), Halt> {
        let start = self.begin_phase();
        let (idle_note, tally) = work(self)?;
        let phase = Phase { tally, ..self.phase_since(start, info, idle_note) };
        self.end_phase(phase);
        Ok(())
    }

    /// Lets stepping pass over the phase that has just ended, unless it has something to say.
    pub fn count_as_bookkeeping(&mut self) {
        if let Some(phase) = self.trace.phases.last_mut() {
            phase.is_bookkeeping =
                self.trace.remarks[phase.remarks.clone()].iter().all(|remark| remark.weight == Weight::Routine);
        }
    }

    /// Later phases must preserve what the graph gives now.
    pub fn verify_against(&mut self, now: &Inferred) {
        if let Some(verifier) = &mut self.verifier {
            verifier.restart(&self.state.graph, now);
        }
    }

    /// Lets a function go by another name too, at every step.
    pub fn alias_body(&mut self, body: BodyId, name: SmolStr) {
        self.state.graph.alias_body(body, name);
    }

    fn begin_phase(&self) -> PhaseStart {
        PhaseStart { rewrites: self.trace.rewrites.len(), remarks: self.trace.remarks.len() }
    }

    /// All that was recorded since `start`, as a phase. Its tally is still that of the graph before the phase.
    fn phase_since(&mut self, start: PhaseStart, info: PhaseInfo, idle_note: String) -> Phase {
        Phase {
            pass: self.current_pass().pass,
            info,
            idle_note,
            rewrites: start.rewrites..self.trace.rewrites.len(),
            remarks: start.remarks..self.trace.remarks.len(),
            first_step: Step(self.trace.last_step().0 + 1),
            tally: self.trace.phases.last().map_or(self.trace.original, |previous| previous.tally),
            is_bookkeeping: false,
            clusters: self.clusters.take(),
        }
    }

    /// Verifies and tallies the graph if the phase has changed it, and then ends the phase.
    fn end_verified(&mut self, mut phase: Phase) -> Result<(), Halt> {
        let only_annotates = self.trace.edits(phase.rewrites.clone()).iter().all(Edit::is_annotation);
        if !only_annotates && self.purpose != Purpose::Comparison {
            let unverified = &self.trace.edits[self.verified_edits..];
            self.verified_edits = self.trace.edits.len();
            let state = &self.state;
            let roles = self.roles;
            // The verifier knows the file's graph, which a replay has long since replaced.
            let follows_replay = self.trace.passes.iter().any(|record| record.pass.is_replay());
            let verify = || match &mut self.verifier {
                Some(verifier) if !follows_replay => {
                    verifier.check(&state.graph, touched(&state.graph, unverified), self.is_pruned)
                }
                _ => Ok(()),
            };
            let (verdict, tally) = parallel::both_on(state.graph.id_bound(), verify, || Tally::of(state, roles));
            verdict.map_err(|violation| Halt::Broke { phase: phase.path(), violation })?;
            phase.tally = tally;
        }
        self.end_phase(phase);
        Ok(())
    }

    fn end_phase(&mut self, phase: Phase) {
        self.trace.phases.push(phase);
        self.current_pass().phases.end += 1;
    }

    /// One step for the user: `make` edits the graph, and says why.
    pub fn rewrite(&mut self, make: impl FnOnce(&mut Patch) -> Remark) -> Result<(), Halt> {
        self.check_cancelled()?;
        let first_edit = self.trace.edits.len();
        let first_id = self.graph.id_bound();
        let is_replay = self.current_pass().pass.is_replay();
        let mut patch =
            Patch { state: &mut self.state, edits: &mut self.trace.edits, sources: &mut self.trace.sources };
        let remark = make(&mut patch);
        // Graphs that something else made are shown as they are.
        if !is_replay {
            self.colocations.repair(&mut patch, first_edit);
        }
        // A constant that has moved into a cluster is still written.
        if self.forgets_removed_weights && self.current_pass().pass.prepares() {
            for edit in &self.trace.edits[first_edit..] {
                if let Edit::Remove(id) = *edit {
                    self.state.graph.forget_weights(id);
                }
            }
        }
        let changes = self.trace.edits[first_edit..].iter().filter_map(Edit::change);
        let added = changes.clone().filter(|&(_, change)| change == Change::Added);
        if let Some(verifier) = &mut self.verifier {
            verifier.note_rewrite(changes.map(|(id, _)| id), added.map(|(id, _)| id));
        }
        self.trace.rewrites.push(Rewrite {
            edits: first_edit..self.trace.edits.len(),
            new_ids: first_id..self.state.graph.id_bound(),
            remark: self.trace.remarks.len(),
        });
        self.remark(remark);
        Ok(())
    }

    pub fn remark(&mut self, mut remark: Remark) {
        if let Some(repeat) = &mut self.repeat
            && remark.is_missed()
            && repeat.confirm(remark.code, remark.subject.node())
        {
            return;
        }
        remark.message.shrink_to_fit();
        self.trace.remarks.push(remark);
    }

    /// The latest reason that the run has given for leaving a node alone.
    pub fn why_missed(&self, id: NodeId) -> Option<&Remark> {
        self.trace.remarks.iter().rfind(|remark| remark.is_missed() && remark.subject.node() == Some(id))
    }

    /// Undoes and forgets whatever an unfinished phase did.
    pub fn finish(self) -> (Trace, Cursor) {
        let Self { mut state, mut trace, .. } = self;
        let last_phase = trace.phases.last();
        trace.rewrites.truncate(last_phase.map_or(0, |phase| phase.rewrites.end));
        trace.remarks.truncate(last_phase.map_or(0, |phase| phase.remarks.end));
        let kept_edits = trace.rewrites.last().map_or(0, |rewrite| rewrite.edits.end);
        for edit in trace.edits.drain(kept_edits..).rev() {
            edit.apply(Direction::Backward, &mut state);
        }
        trace.sources.sort();
        let step = trace.last_step();
        (trace, Cursor { state, step })
    }
}

/// By node: whether these edits can have changed its inputs, or what it computes from them.
fn touched(graph: &Graph, edits: &[Edit]) -> Vec<bool> {
    let mut is_touched = vec![false; graph.id_bound()];
    for edit in edits.iter().filter(|edit| !edit.is_annotation()) {
        match *edit {
            // The new name may be that of any other node.
            Edit::Rename(..) => return vec![true; graph.id_bound()],
            Edit::Remove(id) => {
                for reader in graph.readers(id) {
                    is_touched[reader.node.index()] = true;
                }
            }
            Edit::ForgetRecordedShapes(id) => is_touched[id.index()] = true,
            _ => {
                if let Some((id, _)) = edit.change() {
                    is_touched[id.index()] = true;
                }
            }
        }
    }
    is_touched
}
