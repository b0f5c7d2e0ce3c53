//! The open model, its run, and where the user stands in it.

use std::{cell::RefCell, sync::Arc};

use itertools::Itertools;

use super::{analysis::Analysis, colouring::Colouring, panels::outcome::Outcome, places::Places, trail::Crumb};
use crate::{
    engine::{
        driver::{strategies, strategies::Comparison},
        ir::{DType, Graph, NodeId, Output},
        trace,
        trace::{
            ClusterState, Coverage, Cursor, Edge, Event, Evidence, Findings, PassRecord, Phase, Regions, Remark, Step,
            Subject, Trace,
        },
    },
    formats::workspace::Lesson,
    scene::{Filter, Folds, Wire},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    /// The graph as the current phase found it.
    Before,
    Diff,
    After,
    /// The step's changes as text, in place of the picture.
    Text,
}

/// An edge, as the scene shows it: between members, and not between the nodes that stand for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub from: Output,
    pub to: NodeId,
}

impl Link {
    pub fn of(wire: &Wire) -> Self {
        Self { from: wire.from, to: wire.to.node }
    }

    /// `graph` is as it was when the merge was refused.
    pub fn across(graph: &Graph, Edge { producer, consumer }: Edge) -> Self {
        let from = graph[consumer].inputs().iter().copied().find(|input| input.node == producer);
        Self { from: from.unwrap_or(producer.output(0)), to: consumer }
    }

    pub fn cut(self) -> Edge {
        Edge { producer: self.from.node, consumer: self.to }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Node(NodeId),
    Edge(Link),
}

impl Selection {
    /// For an edge, its consumer.
    pub fn node(self) -> NodeId {
        match self {
            Self::Node(id) => id,
            Self::Edge(link) => link.to,
        }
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
    pub selection: Option<Selection>,
    /// The functions that the user has entered, outermost first.
    pub trail: Vec<Crumb>,
    /// Whether a vectorized function has its form for one element beside it.
    pub side_by_side: bool,
    pub folds: Folds,
    pub filter: Filter,
    pub colouring: Colouring,
    pub places: Places,
    pub earlier: Option<Outcome>,
    pub comparison: Option<Comparison>,
    /// Of the node that was last asked about.
    mentions: RefCell<Option<(NodeId, Vec<usize>)>>,
    /// What the same clustering pass covered in the run before this one.
    pub earlier_coverage: Option<Coverage>,
    pub lesson: Option<Arc<Lesson>>,
}

impl Document {
    pub fn new(analysis: impl Into<Arc<Analysis>>) -> Self {
        let analysis = analysis.into();
        let mut cursor = analysis.run.cursor.clone();
        cursor.seek(&analysis.run.trace, Step::ORIGINAL);
        let mut document = Self {
            cursor,
            step: Step::ORIGINAL,
            is_at_phase: true,
            showing: Showing::Diff,
            selection: None,
            trail: Vec::new(),
            side_by_side: true,
            folds: Folds::suiting(&analysis.model.graph),
            filter: Filter::All,
            colouring: Colouring::default(),
            places: Places::default(),
            earlier: None,
            comparison: None,
            mentions: RefCell::default(),
            earlier_coverage: None,
            lesson: None,
            analysis,
        };
        document.follow_phase();
        document
    }

    /// The same place, for work on another thread.
    pub fn fork(&self) -> Self {
        let Self { step, is_at_phase, showing, selection, side_by_side, filter, colouring, .. } = *self;
        let (cursor, trail, folds, lesson) =
            (self.cursor.clone(), self.trail.clone(), self.folds.clone(), self.lesson.clone());
        let (places, earlier, comparison, mentions, earlier_coverage) = Default::default();
        let analysis = self.analysis.clone();
        Self {
            analysis,
            cursor,
            step,
            is_at_phase,
            showing,
            selection,
            trail,
            side_by_side,
            folds,
            filter,
            colouring,
            places,
            earlier,
            comparison,
            mentions,
            earlier_coverage,
            lesson,
        }
    }

    /// What the lesson says here.
    pub fn caption(&self) -> Option<&str> {
        self.lesson.as_ref()?.caption(&self.analysis.config, self.phase().map(Phase::path).as_deref())
    }

    /// Takes over the place that the user had in an earlier run of the same model.
    pub fn resume(&mut self, earlier: &Document) {
        (self.colouring, self.showing) = (earlier.colouring, earlier.showing);
        self.lesson = earlier.lesson.clone();
        let is_same_model = Arc::ptr_eq(&self.analysis.model, &earlier.analysis.model);
        let is_first_run = earlier.analysis.is_preview;
        let has_recording = self.analysis.is_recorded() || earlier.analysis.is_recorded();
        self.earlier = (!is_first_run && !has_recording).then(|| Outcome::of(&earlier.analysis));
        self.side_by_side = earlier.side_by_side;
        let mut but_for_strategy = earlier.analysis.config.clone();
        strategies::select(&mut but_for_strategy, strategies::chosen(&self.analysis.config));
        if is_same_model && but_for_strategy == self.analysis.config && earlier.comparison.is_some() {
            // It says all that the two runs' outcomes would.
            (self.comparison, self.earlier) = (earlier.comparison.clone(), None);
        }
        self.folds = earlier.folds.without_revealed();

        let (trace, earlier_trace) = (self.trace(), earlier.trace());
        let record_of = |pass| trace.passes.iter().find(|record| record.pass == pass);
        // An edit is made to see what the pass at hand does with it.
        let is_new = |record: &&PassRecord| {
            earlier_trace.passes.iter().all(|known| known.pass != record.pass)
                && (!record.pass.is_edit() || earlier.phase().is_none())
        };
        // Whoever switches a pass on wants to see what it does: for a preparing one, what it does to the clusters.
        let is_at_clusters = earlier.phase().is_some_and(|phase| phase.pass.makes_clusters());
        let switched_on = trace.passes.iter().rfind(is_new).filter(|new| !(new.pass.prepares() && is_at_clusters));
        let has_new_pass = trace.passes.iter().any(|record| is_new(&record));
        let switched_on = switched_on.map(|record| trace.last_step_of(record));
        let step =
            switched_on.filter(|_| !is_first_run).unwrap_or_else(|| trace.step_like(earlier_trace, earlier.step()));
        self.earlier_coverage = earlier
            .findings()
            .filter(|(record, _)| record_of(record.pass).is_some())
            .map(|(_, findings)| findings.coverage);
        self.seek_phase(step);

        let body = earlier.body().and_then(|body| self.cursor.graph.body_named(&earlier.cursor.graph.body(body).name));
        self.enter(body);
        self.shorten_trail();
        if has_new_pass && !is_first_run || self.analysis.config.signature != earlier.analysis.config.signature {
            self.follow_phase();
        }
        let body = self.body();
        let counterpart = |id: NodeId| match is_same_model && earlier.analysis.run.is_original(id) {
            true => Some(id),
            false => self.cursor.graph.named_in(body, &earlier.cursor.graph[id].name),
        };
        self.filter = match earlier.filter {
            Filter::Focus(id, reach) => counterpart(id).map_or(Filter::All, |id| Filter::Focus(id, reach)),
            other => other,
        };
        let revealed = earlier.folds.revealed().iter().filter_map(|&id| counterpart(id)).collect();
        self.selection = earlier.selection.and_then(|selection| match selection {
            Selection::Node(id) => counterpart(id).map(Selection::Node),
            Selection::Edge(Link { from, to }) => {
                Some(Selection::Edge(Link { from: from.of(counterpart(from.node)?), to: counterpart(to)? }))
            }
        });
        self.folds.reveal(revealed);
    }

    pub fn history(&self, id: NodeId) -> Vec<Event<'_>> {
        let mut kept = self.mentions.borrow_mut();
        kept.take_if(|(known, _)| *known != id);
        trace::events(self.trace(), id, &kept.get_or_insert_with(|| (id, trace::mentions(self.trace(), id))).1)
    }

    pub fn selected_node(&self) -> Option<NodeId> {
        if let Some(Selection::Node(id)) = self.selection { Some(id) } else { None }
    }

    /// What the current pass has decided so far, if it clusters.
    pub fn cluster_state(&self) -> Option<ClusterState<'_>> {
        self.analysis.run.clustering().at(self.trace(), self.cursor.step())
    }

    /// Of the current pass if it clusters, else of the last that does.
    pub fn findings(&self) -> Option<(&PassRecord, &Findings)> {
        let passes = &self.trace().passes;
        let current = self.trace().pass_index_at(self.step).map(|index| &passes[index]);
        current.into_iter().chain(passes.iter().rev()).find_map(|record| Some((record, record.findings.as_ref()?)))
    }

    /// Why an edge is cut.
    pub fn reasons_at(&self, link: Link) -> Vec<&Remark> {
        self.cluster_state().into_iter().flat_map(|cluster_state| cluster_state.reasons(link.cut())).collect()
    }

    /// The layouts that the current pass has chosen by now, if it makes a cut.
    pub fn regions(&self) -> Option<&Regions> {
        let (trace, step) = (self.trace(), self.cursor.step());
        let record = &trace.passes[trace.pass_index_at(step)?];
        // Its first phase only chooses the direction.
        record.regions.as_ref().filter(|_| trace.phase_index_at(step) > Some(record.phases.start))
    }

    /// The nodes that the reasons for the selected edge rest on, or that force the selected transpose.
    pub fn evidence(&self) -> Vec<NodeId> {
        match self.selection {
            Some(Selection::Edge(link)) => {
                self.reasons_at(link).into_iter().flat_map(|remark| remark.nodes().into_iter()).unique().collect()
            }
            Some(Selection::Node(id)) if self.regions().is_some() => {
                let mut forcers = Vec::new();
                for event in self.history(id).iter().filter(|event| event.remark.subject == Subject::Node(id)) {
                    for evidence in &event.remark.evidence {
                        if let Evidence::Pair(pair) = evidence {
                            forcers.extend(pair);
                        }
                    }
                }
                forcers
            }
            _ => Vec::new(),
        }
    }

    /// The node of the cluster that a node has moved into by now.
    pub fn holder(&self, id: NodeId) -> Option<NodeId> {
        let clustering = self.analysis.run.clustering();
        Some(clustering.all[clustering.holding(id)?].function.node).filter(|&node| self.cursor.graph.contains(node))
    }

    /// Whether the scene has a place for a node that is in the graph, in a cluster, or a cluster still growing.
    pub fn has(&self, id: NodeId) -> bool {
        let (graph, clustering) = (&self.cursor.graph, self.analysis.run.clustering());
        let is_grown = || {
            let (members, cluster_state) =
                (&clustering.all[clustering.stood_for_by(id)?].function.members, self.cluster_state()?);
            members
                .iter()
                .map(|&member| cluster_state.cluster_of(member))
                .all_equal_value()
                .ok()?
                .filter(|_| members.len() > 1)
        };
        graph.contains(id) || graph.is_missing(id) || self.holder(id).is_some() || is_grown().is_some()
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
        let trace = self.trace();
        let skipped = trace.passes.first().filter(|first| trace.is_irrelevant(first));
        let from =
            skipped.filter(|_| self.step == Step::ORIGINAL).map_or(self.step, |record| trace.last_step_of(record));
        let mut later = trace.phases.iter().filter(|phase| phase.last_step() > from);
        // Most of Grappler's dumps repeat the one before.
        later.clone().find(|phase| !phase.is_skipped()).or(later.next_back())
    }

    /// Where the primary button leads instead, within a phase that the lesson takes one rewrite at a time.
    pub fn next_taught_rewrite(&self) -> Option<Step> {
        let (lesson, phase) = (self.lesson.as_ref()?, self.next_phase()?);
        let step = phase.first_step.max(Step(self.step.0 + 1));
        (step < phase.last_step() && lesson.by_rewrite.contains(&phase.path())).then_some(step)
    }

    /// Where the back button leads.
    pub fn previous_stop(&self) -> Step {
        let mut earlier = self.trace().phases[..self.phase_index().unwrap_or(0)].iter();
        earlier.rfind(|phase| !phase.is_skipped()).map_or(Step::ORIGINAL, Phase::last_step)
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
        self.shorten_trail();
    }

    /// The node that the current rewrite is about.
    pub fn subject(&self) -> Option<NodeId> {
        self.subject_of(self.rewrite()?)
    }

    fn subject_of(&self, rewrite: usize) -> Option<NodeId> {
        self.trace().reason_for(rewrite).subject.node()
    }

    /// In the body on show: the first node that the current phase changes, else that the run does, else where it starts.
    pub fn first_change(&self) -> Option<NodeId> {
        let (graph, roles) = (&self.cursor.graph, &self.analysis.run.roles);
        let is_here = |&id: &NodeId| graph.body_of(id) == self.body();
        let first = self.phase().map_or(0, |phase| phase.rewrites.start);
        let subject =
            |rewrites: std::ops::Range<usize>| rewrites.filter_map(|rewrite| self.subject_of(rewrite)).find(is_here);
        // A TensorFlow 2 model is one call.
        let call = || roles.fetches.iter().copied().find(|&id| !self.callees(id).is_empty());
        let start = || match self.body() {
            Some(body) => {
                graph.ports(body, "_Arg").find(|id| self.cursor.shapes[id.output(0)].dtype != DType::RESOURCE)
            }
            None => call().or(roles.inputs.first().copied()),
        };
        // What inlining shows is the network, which ends at the call and begins at what reads the feed.
        let trace = self.trace();
        let is_inlining = trace.pass_index_at(self.step).is_some_and(|index| trace.inlines(&trace.passes[index]));
        let feed = roles.inputs.first().copied().filter(|id| is_here(id) && is_inlining);
        let entry = feed.and_then(|feed| graph.data_readers(feed).map(|reader| reader.node).min());
        entry.or_else(|| subject(first..self.trace().rewrites.len())).or_else(|| subject(0..first)).or_else(start)
    }

    /// The step nearest to the current one at which a node is on show, if only as a ghost.
    pub fn step_showing(&self, id: NodeId) -> Step {
        let events = self.history(id);
        let step_of = |change| events.iter().find(|event| event.change() == Some(change)).map(|event| event.step);
        match (step_of(trace::Change::Added), step_of(trace::Change::Removed)) {
            (Some(added), _) if added > self.step => added,
            (_, Some(removed)) if removed <= self.phase_start() => removed,
            _ => self.step,
        }
    }
}
