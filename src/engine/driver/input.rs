//! The graph as the first pass gets it, and what a run keeps of that.

use std::sync::{Arc, OnceLock};

use super::Run;
use crate::engine::{
    infer::{
        IncrementalShapes, Shapes, State, View, calls, functions, functions::Callers, infer, label_layouts,
        layout_faults, stored_clusters::graft_stored_clusters, verify::Verifier,
    },
    ir::{Graph, Model, Outlined, Problem, Roles},
    passes::pass::Pass,
    trace::{Cluster, Cursor, Halt, Trace},
};

pub struct Input {
    pub state: State,
    pub facts: InputFacts,
}

/// [`Run`] describes the fields.
#[derive(Default)]
pub struct InputFacts {
    conflicts: Vec<Problem>,
    layout_faults: Vec<Problem>,
    stored_clusters: Vec<Arc<Outlined>>,
    pub marked_clusters: Vec<Cluster>,
    graph_id_bound: usize,
    file_id_bound: usize,
    callers: Callers,
}

/// What the passes have left. [`Run`] describes the fields.
pub struct Ended {
    pub trace: Trace,
    pub cursor: Cursor,
    pub passes: Vec<&'static Pass>,
    pub halt: Option<Halt>,
}

impl Input {
    /// With all shapes and layouts, and a verifier that starts from them.
    pub fn verified<'a>(model: &'a Model, roles: &'a Roles, graph: Graph, is_sound: bool) -> (Self, Verifier<'a>) {
        let mut input = Self::grafted(model, roles, graph, is_sound);
        let graph = &input.state.graph;
        let incremental = IncrementalShapes::new(model, graph, roles);
        let mut inferred = incremental.inferred(graph);
        label_layouts(graph, roles, &mut inferred.shapes);
        let verifier = Verifier::new(model, roles, graph, incremental, &inferred);
        input.facts.conflicts = inferred.conflicts;
        input.adopt(inferred.shapes);
        input.facts.layout_faults = layout_faults(&input.state, roles);
        (input, verifier)
    }

    /// For a graph that is known to be sound.
    pub fn unverified(model: &Model, roles: &Roles) -> Self {
        let mut input = Self::grafted(model, roles, model.graph.clone(), true);
        let mut shapes = infer(model, &input.state.graph, roles, View::Declared).shapes;
        label_layouts(&input.state.graph, roles, &mut shapes);
        input.adopt(shapes);
        input
    }

    /// For a graph on which passes have run. All its nodes count as the file's.
    pub fn resumed(state: State) -> Self {
        let bound = state.graph.id_bound();
        Self { state, facts: InputFacts { graph_id_bound: bound, file_id_bound: bound, ..InputFacts::default() } }
    }

    /// Adds the nodes of the file's clusters and functions to `graph`.
    fn grafted(model: &Model, roles: &Roles, graph: Graph, is_sound: bool) -> Self {
        let mut state = State { graph, ..State::default() };
        let mut facts = InputFacts::default();
        let is_recording = model.recording.is_some();
        if is_sound && !is_recording {
            facts.stored_clusters = graft_stored_clusters(model, roles, &mut state);
        }
        facts.graph_id_bound = state.graph.id_bound();
        if is_recording {
            functions::graft_every(model, &mut state.graph);
        } else {
            functions::graft_reached(model, &mut state.graph, roles);
        }
        facts.file_id_bound = state.graph.id_bound();
        facts.callers = calls::reached(&state.graph, roles).into_iter().collect();
        Self { state, facts }
    }

    fn adopt(&mut self, mut shapes: Shapes) {
        // The members of stored clusters got their shapes when they were grafted.
        for &member in self.facts.stored_clusters.iter().flat_map(|cluster| &cluster.members) {
            shapes.adopt(&self.state.shapes, member);
        }
        self.state.shapes = shapes;
    }
}

impl InputFacts {
    pub fn into_run(self, Ended { trace, cursor, passes, halt }: Ended, roles: Roles, problems: Vec<Problem>) -> Run {
        Run {
            trace,
            cursor,
            roles,
            problems,
            conflicts: self.conflicts,
            layout_faults: self.layout_faults,
            halt,
            passes,
            stored_clusters: self.stored_clusters,
            marked_clusters: self.marked_clusters,
            clustering: OnceLock::new(),
            graph_id_bound: self.graph_id_bound,
            file_id_bound: self.file_id_bound,
            callers: self.callers,
        }
    }
}
