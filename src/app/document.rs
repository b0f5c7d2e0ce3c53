//! The open model, its run, and where the user stands in it.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
};

use foldhash::HashSet;

use crate::{
    engine::{
        config::Config,
        graph::{NodeId, Problem},
        model::Model,
        run::{self, Run},
        trace::{self, Code, Counts, Cursor, Phase, Step, Trace},
    },
    formats::{self, FileError},
    scene::Folds,
};

const EXAMPLE: &str = include_str!("../../assets/examples/residual_block.pbtxt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    /// The graph as the current phase found it.
    Before,
    Diff,
    After,
}

/// A model with its run. It is made off the UI thread, and never changes.
pub struct Analysis {
    /// `None` for the example.
    pub path: Option<PathBuf>,
    pub model: Arc<Model>,
    pub config: Config,
    pub run: Run,
    /// By phase.
    pub counts: Vec<Counts>,
    pub notable: Vec<(&'static Code, Vec<usize>)>,
    /// What is odd about the graph, and blocks nothing.
    pub notes: Vec<Problem>,
    /// The nodes that have a part in a problem.
    pub faulty: HashSet<NodeId>,
}

impl Analysis {
    pub fn read(path: Option<&PathBuf>) -> Result<Model, String> {
        match path {
            Some(path) => formats::read_model(path).map_err(|error: FileError| error.to_string()),
            None => formats::parse_model(EXAMPLE.as_bytes().into()),
        }
    }

    pub fn new(
        path: Option<PathBuf>,
        model: Arc<Model>,
        config: Config,
        cancelled: &AtomicBool,
    ) -> Result<Self, String> {
        let run = run::run(&model, &config, cancelled)?;
        let counts = run.trace.phases.iter().map(|phase| Counts::of(run.trace.edits(phase.rewrites.clone()))).collect();
        let notes = run.notes(&model);
        let faulty =
            run.problems.iter().flat_map(|problem| problem.others.iter().chain([&problem.node])).copied().collect();
        Ok(Self { path, model, config, counts, faulty, notable: run.trace.notable_remarks(), notes, run })
    }

    pub fn name(&self) -> String {
        let Some(path) = &self.path else { return "example".to_owned() };
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    }
}

pub struct Document {
    pub analysis: Arc<Analysis>,
    /// The graph on show: at `step`, or before its phase.
    pub cursor: Cursor,
    step: Step,
    /// Whether the user came by a whole phase, and not by one rewrite.
    pub is_at_phase: bool,
    showing: Showing,
    pub selection: Option<NodeId>,
    pub folds: Folds,
    pub changes_only: bool,
}

impl Document {
    pub fn new(analysis: Analysis) -> Self {
        let mut cursor = analysis.run.cursor.clone();
        cursor.seek(&analysis.run.trace, Step::ORIGINAL);
        Self {
            cursor,
            step: Step::ORIGINAL,
            is_at_phase: true,
            showing: Showing::Diff,
            selection: None,
            folds: Folds::suiting(&analysis.model.graph),
            changes_only: false,
            analysis: Arc::new(analysis),
        }
    }

    /// Takes over the place that the user had in an earlier run of the same model.
    pub fn resume(&mut self, earlier: &Document) {
        (self.folds, self.changes_only, self.showing) = (earlier.folds.clone(), earlier.changes_only, earlier.showing);
        self.selection = earlier.selection.and_then(|id| self.cursor.graph.named(&earlier.cursor.graph[id].name));
        let phases = &self.trace().phases;
        let phase = earlier.phase_index().and_then(|index| phases.get(index).or(phases.last()));
        self.seek_phase(phase.map_or(Step::ORIGINAL, Phase::last_step));
    }

    pub fn trace(&self) -> &Trace {
        &self.analysis.run.trace
    }

    pub fn step(&self) -> Step {
        self.step
    }

    pub fn showing(&self) -> Showing {
        self.showing
    }

    pub fn phase_index(&self) -> Option<usize> {
        self.trace().phase_index_at(self.step)
    }

    pub fn phase(&self) -> Option<&Phase> {
        self.trace().phase_at(self.step)
    }

    /// The rewrite that the user has stepped to.
    pub fn rewrite(&self) -> Option<usize> {
        self.trace().rewrite_at(self.step).filter(|_| !self.is_at_phase)
    }

    /// The phase that the primary button runs, or finishes.
    pub fn next_phase(&self) -> Option<&Phase> {
        self.trace().phases.iter().find(|phase| phase.last_step() > self.step)
    }

    /// The step just before the current phase.
    pub fn phase_start(&self) -> Step {
        self.phase().map_or(Step::ORIGINAL, Phase::step_before)
    }

    pub fn seek(&mut self, step: Step) {
        (self.step, self.is_at_phase) = (step.min(self.trace().last_step()), false);
        self.show(self.showing);
    }

    pub fn seek_phase(&mut self, last_step: Step) {
        self.seek(last_step);
        self.is_at_phase = true;
    }

    pub fn show(&mut self, showing: Showing) {
        self.showing = showing;
        let shown = if showing == Showing::Before { self.phase_start() } else { self.step };
        self.cursor.seek(&self.analysis.run.trace, shown);
    }

    /// The node that the current rewrite is about.
    pub fn subject(&self) -> Option<NodeId> {
        self.subject_of(self.rewrite()?)
    }

    fn subject_of(&self, rewrite: usize) -> Option<NodeId> {
        self.trace().reason_for(rewrite).nodes.first().copied()
    }

    /// The first node that the current phase changes, else that the run does, else the first feed.
    pub fn first_change(&self) -> Option<NodeId> {
        let first = self.phase().map_or(0, |phase| phase.rewrites.start);
        let subject =
            |rewrites: std::ops::Range<usize>| rewrites.into_iter().find_map(|rewrite| self.subject_of(rewrite));
        let feed = || self.analysis.run.roles.feeds.first().copied();
        subject(first..self.trace().rewrites.len()).or_else(|| subject(0..first)).or_else(feed)
    }

    /// The step nearest to the current one at which a node is on show, if only as a ghost.
    pub fn step_showing(&self, id: NodeId) -> Step {
        let events = trace::history(self.trace(), id);
        let step_of = |change| events.iter().find(|event| event.change() == Some(change)).map(|event| event.step);
        match (step_of(trace::Change::Added), step_of(trace::Change::Removed)) {
            (Some(added), _) if added > self.step => added,
            (_, Some(removed)) if removed <= self.phase_start() => removed,
            _ => self.step,
        }
    }
}
