//! The user's position in the walk, and where the next step leads.

use std::ops::Range;

use super::{Document, view_options::Showing};
use crate::{
    base::words,
    engine::{
        ir::{DType, NodeId},
        trace::{Phase, Step},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub struct Position {
    step: Step,
    /// Whether the user came by a whole phase, and not by one rewrite.
    is_at_phase: bool,
}

impl Position {
    pub(super) const ORIGINAL: Self = Self { step: Step::ORIGINAL, is_at_phase: true };
}

impl Document {
    pub fn step(&self) -> Step {
        self.position.step
    }

    /// Whether the user came by a whole phase, and not by one rewrite.
    pub fn is_at_phase(&self) -> bool {
        self.position.is_at_phase
    }

    pub fn phase_index(&self) -> Option<usize> {
        self.trace().phase_index_at(self.step())
    }

    /// `None` at the original.
    pub fn phase(&self) -> Option<&Phase> {
        self.trace().phase_at(self.step())
    }

    /// The step just before the current phase.
    pub fn phase_start(&self) -> Step {
        self.phase().map_or(Step::ORIGINAL, Phase::step_before)
    }

    /// The rewrite that the user has stepped to.
    pub fn rewrite(&self) -> Option<usize> {
        if self.is_at_phase() { None } else { self.trace().rewrite_at(self.step()) }
    }

    /// The node that the current rewrite is about.
    pub fn subject(&self) -> Option<NodeId> {
        self.subject_of(self.rewrite()?)
    }

    /// The nodes that these rewrites are about.
    pub fn subjects_of(&self, rewrites: Range<usize>) -> impl Iterator<Item = NodeId> {
        rewrites.filter_map(|rewrite| self.subject_of(rewrite))
    }

    fn subject_of(&self, rewrite: usize) -> Option<NodeId> {
        self.trace().reason_for(rewrite).subject.node()
    }

    /// Goes to one rewrite.
    pub fn seek(&mut self, step: Step) {
        self.move_to(Position { step, is_at_phase: false });
    }

    /// Goes to the end of a phase, taken as a whole.
    pub fn seek_phase(&mut self, last_step: Step) {
        self.move_to(Position { step: last_step, is_at_phase: true });
    }

    pub(super) fn move_to(&mut self, position: Position) {
        self.position = Position { step: position.step.min(self.trace().last_step()), ..position };
        self.update_cursor();
    }

    /// Brings the graph on show in line with the position and with [`Showing`].
    pub(super) fn update_cursor(&mut self) {
        let shown = if self.showing() == Showing::Before { self.phase_start() } else { self.step() };
        self.cursor.seek(&self.analysis.run.trace, shown);
        self.leave_unmade_functions();
    }

    /// The phase that the primary button runs, or finishes.
    pub fn next_phase(&self) -> Option<&Phase> {
        let trace = self.trace();
        let from = match trace.passes.first() {
            Some(first) if self.step() == Step::ORIGINAL && trace.is_irrelevant(first) => trace.last_step_of(first),
            _ => self.step(),
        };
        let mut later = trace.phases.iter().filter(|phase| phase.last_step() > from);
        // Most of Grappler's dumps repeat the dump before, and are skipped.
        later.clone().find(|phase| !phase.is_skipped()).or(later.next_back())
    }

    /// Where the primary button leads instead, within a phase that the lesson takes one rewrite at a time.
    pub fn next_taught_rewrite(&self) -> Option<Step> {
        let lesson = self.lesson.as_ref()?;
        let phase = self.next_phase()?;
        let step = phase.first_step.max(Step(self.step().0 + 1));
        (step < phase.last_step() && lesson.by_rewrite.contains(&phase.path())).then_some(step)
    }

    /// One step on, past any bookkeeping.
    pub fn next_rewrite(&self) -> Step {
        let next = Step(self.step().0 + 1);
        match self.trace().phase_at(next) {
            Some(phase) if phase.is_bookkeeping && self.step() < phase.first_step => Step(phase.last_step().0 + 1),
            _ => next,
        }
    }

    /// One step back, past any bookkeeping.
    pub fn previous_rewrite(&self) -> Step {
        let previous = Step(self.step().0.saturating_sub(1));
        match self.trace().phase_at(previous) {
            Some(phase) if phase.is_bookkeeping && self.step() > phase.last_step() => phase.step_before(),
            _ => previous,
        }
    }

    /// Where the back button leads.
    pub fn previous_phase_end(&self) -> Step {
        let earlier = &self.trace().phases[..self.phase_index().unwrap_or(0)];
        earlier.iter().rfind(|phase| !phase.is_skipped()).map_or(Step::ORIGINAL, Phase::last_step)
    }

    /// The node to look at first, in the body on show: the first that the current or a later phase changes, else the
    /// first that an earlier phase changed, else the node at which the body starts.
    pub fn first_change(&self) -> Option<NodeId> {
        self.first_changed_node().or_else(|| self.start_of_body())
    }

    /// [`Self::first_change`], if any pass changes a node here.
    pub fn first_changed_node(&self) -> Option<NodeId> {
        let first_subject = |rewrites| self.subjects_of(rewrites).find(|&id| self.is_in_body_on_show(id));
        let phase_begins = self.phase().map_or(0, |phase| phase.rewrites.start);
        self.start_of_inlined_network()
            .or_else(|| first_subject(phase_begins..self.trace().rewrites.len()))
            .or_else(|| first_subject(0..phase_begins))
    }

    /// Inlining reveals the network, which ends at the call and begins at the first consumer of the feed.
    fn start_of_inlined_network(&self) -> Option<NodeId> {
        let trace = self.trace();
        let record = &trace.passes[trace.pass_index_at(self.step())?];
        let feed = *self.analysis.run.roles.inputs.first()?;
        if !trace.inlines(record) || !self.is_in_body_on_show(feed) {
            return None;
        }
        self.cursor.graph.data_readers(feed).map(|reader| reader.node).min()
    }

    fn start_of_body(&self) -> Option<NodeId> {
        if let Some(body) = self.body() {
            let mut arguments = self.cursor.graph.ports(body, "_Arg");
            return arguments.find(|id| self.cursor.shapes[id.output(0)].dtype != DType::RESOURCE);
        }
        let roles = &self.analysis.run.roles;
        // A TensorFlow 2 model is one call.
        let call = roles.fetches.iter().copied().find(|&id| !self.callees(id).is_empty());
        call.or(roles.inputs.first().copied())
    }

    /// `Layout · Cancel pairs · rewrite 2 of 47`
    pub fn describe_position(&self) -> String {
        match self.phase() {
            Some(phase) => format!("{} · {}", title_of(phase), self.describe_progress()),
            None => "Original".to_owned(),
        }
    }

    /// [`Self::describe_position`], without what the phase has done in all.
    pub fn step_title(&self) -> String {
        match self.phase() {
            Some(phase) if self.rewrite().is_none() => title_of(phase),
            _ => self.describe_position(),
        }
    }

    /// `rewrite 2 of 47`
    pub fn describe_progress(&self) -> String {
        let Some(phase) = self.phase() else { return String::new() };
        let noun = if phase.pass.is_replay() { "difference" } else { "rewrite" };
        match self.rewrite() {
            Some(rewrite) => format!("{noun} {} of {}", rewrite - phase.rewrites.start + 1, phase.rewrites.len()),
            None if phase.rewrites.is_empty() => phase.idle_note.clone(),
            None => words::count(phase.rewrites.len(), noun),
        }
    }
}

/// `Layout · Cancel pairs`
fn title_of(phase: &Phase) -> String {
    if phase.pass.is_replay() {
        phase.info.title.to_owned()
    } else {
        format!("{} · {}", phase.pass.title, phase.info.title)
    }
}
