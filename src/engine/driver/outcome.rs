//! A run that has ended, and what can be asked of it.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::{Config, RunError};
use crate::engine::{
    infer::{
        datasets::is_dataset,
        functions,
        functions::Callers,
        outputs::{LikelyOutput, likely_outputs},
    },
    ir::{BodyKind, Graph, Model, Node, NodeId, Outlined, Problem, Roles, non_blocking_problems},
    passes::{layout, pass::Pass, prepare::prune, registry::INFERENCE},
    trace::{Cluster, Clustering, Cursor, Halt, Step, Trace},
};

pub struct Run {
    pub trace: Trace,
    /// At the last step.
    pub cursor: Cursor,
    pub roles: Roles,
    /// What is wrong with the input graph. If anything is, no pass ran.
    pub problems: Vec<Problem>,
    /// Where the input's shapes do not fit together. These block nothing.
    pub conflicts: Vec<Problem>,
    /// Where the input's layouts and per-axis attributes do not fit together. These block nothing either.
    pub layout_faults: Vec<Problem>,
    /// Set if a pass did not finish; the trace then ends at the last good step.
    pub halt: Option<Halt>,
    /// The descriptors of the trace's passes.
    pub passes: Vec<&'static Pass>,
    /// The clusters that the file has as functions.
    pub(super) stored_clusters: Vec<Arc<Outlined>>,
    /// The clusters that the file has only as marks.
    pub(super) marked_clusters: Vec<Cluster>,
    pub(super) clustering: OnceLock<Clustering>,
    /// Lower ids belong to the file's graph. Ids from here on depend on the config.
    pub(super) graph_id_bound: usize,
    /// Lower ids belong to the file's graph, or to a function that the fetches reach.
    pub(super) file_id_bound: usize,
    /// The first caller of each function that the fetches reach in the file.
    pub(super) callers: Callers,
}

impl Run {
    /// Whether a node is part of the user's network, in a function or out of one, and nothing that an optimizer put in.
    pub fn is_of_network(&self, id: NodeId) -> bool {
        self.is_from_file(id) || self.trace.pass_that_made(id).is_some_and(|record| !record.pass.optimizes())
    }

    /// Whether an optimizer put a node in. Copying a function or vectorizing it makes new nodes, and puts none in.
    pub fn is_inserted(&self, mut id: NodeId) -> bool {
        let graph = &self.cursor.graph;
        while self.trace.pass_that_made(id).is_some_and(|record| record.pass.optimizes()) {
            let Some(body) = graph.body_of(id) else { return true };
            if matches!(graph.body(body).kind, BodyKind::Vectorized | BodyKind::SplitOff) {
                return false;
            }
            match self.trace.noted_sources(id).find(|&source| graph.body_of(source) != Some(body)) {
                Some(original) => id = original,
                None => return true,
            }
        }
        false
    }

    /// Whether a node came with the file, in its graph or in a function that the fetches reach.
    pub fn is_from_file(&self, id: NodeId) -> bool {
        id.index() < self.file_id_bound
    }

    /// The nodes of the file's graph, and of the functions that the fetches reach.
    pub fn file_node_count(&self) -> usize {
        self.file_id_bound
    }

    /// Whether a node came with the file's graph. It then has the same id in every run.
    pub fn is_original(&self, id: NodeId) -> bool {
        id.index() < self.graph_id_bound
    }

    /// Lets the functions of the library be looked into. Only the window needs that.
    pub fn open_functions(&mut self, model: &Model) -> Callers {
        self.clustering.take();
        functions::graft_for_display(model, self.cursor.state_mut(), self.callers.clone())
    }

    /// What to say of a node whose history is empty. `callers` are those of [`Self::open_functions`].
    pub fn why_untouched(&self, id: NodeId, callers: &Callers) -> String {
        if self.passes.is_empty() {
            return "No pass ran.".to_owned();
        }
        let graph = &self.cursor.graph;
        if let Some(caller) = self.closed_by(id, callers) {
            let Node { name, op, .. } = &graph[caller];
            if is_dataset(&graph[caller]) {
                return format!(
                    "The dataset `{name}` runs this node's function, on the CPU, and no pass has changed that function."
                );
            }
            return format!("No pass has entered this node's function, which the {op} `{name}` names.");
        }
        let reason = self.passes.iter().rev().find_map(|pass| (pass.why_untouched)(&graph[id]));
        reason.unwrap_or_else(|| "No pass made a decision about this node.".to_owned())
    }

    /// For a node in a function that no pass can work on: the nearest node outside of such functions that names it.
    pub fn closed_by(&self, id: NodeId, callers: &Callers) -> Option<NodeId> {
        let graph = &self.cursor.graph;
        let closed_body = |id: NodeId| graph.body_of(id).filter(|&body| graph.body(body).kind == BodyKind::Shown);
        let mut caller = *callers.get(&closed_body(id)?)?;
        // A function's first caller is in an earlier function, so this loop ends.
        while let Some(body) = closed_body(caller)
            && let Some(&outer) = callers.get(&body)
            && outer < caller
        {
            caller = outer;
        }
        Some(caller)
    }

    /// The clusters that are functions: the file's, then those that the passes make.
    pub fn clusters(&self) -> impl Iterator<Item = &Arc<Outlined>> + Clone {
        self.stored_clusters.iter().chain(self.cursor.graph.outlined())
    }

    pub fn clustering(&self) -> &Clustering {
        self.clustering.get_or_init(|| {
            let graph = &self.cursor.graph;
            let functions = self.stored_clusters.iter().map(|function| Cluster::of_function(graph, function));
            Clustering::new(&self.trace, graph, functions.chain(self.marked_clusters.iter().cloned()).collect())
        })
    }

    /// Fails if the graph's problems have kept the passes from running.
    pub fn without_problems(self) -> Result<Self, RunError> {
        match self.problems.split_first() {
            None => Ok(self),
            Some((first, rest)) => Err(RunError::Problems { first: first.clone(), more: rest.len() }),
        }
    }

    /// Fails unless every pass has run to its end.
    pub fn finished(self) -> Result<Self, RunError> {
        let run = self.without_problems()?;
        match run.halt {
            Some(halt) => Err(halt.into()),
            None => Ok(run),
        }
    }

    /// The last step of the passes of `inference`, if they have all run.
    pub fn end_of_inference(&self) -> Option<Step> {
        let first = self.passes.windows(INFERENCE.len()).position(|passes| passes == INFERENCE)?;
        let rounds = self.passes[first..].iter().take_while(|pass| INFERENCE.contains(pass)).count();
        let is_unfinished = self.halt.is_some() && first + rounds == self.passes.len();
        if is_unfinished { None } else { Some(self.trace.last_step_of(&self.trace.passes[first + rounds - 1])) }
    }

    /// What a CPU cannot run of `graph`, which is this run's at some step, if `config` is for a CPU.
    pub fn cpu_caveat(&self, model: &Model, config: &Config, graph: &Graph) -> Option<String> {
        if !config.devices().moves_to_cpu() {
            return None;
        }
        let keeps_python_objects = !config.passes.contains(&&prune::PASS);
        layout::cpu_caveat(model, &self.roles, graph, keeps_python_objects)
    }

    /// What a person would fetch, in a graph that has no signature and whose unread nodes are not just its outputs.
    pub fn outputs_to_offer(&self, model: &Model) -> Vec<LikelyOutput> {
        let graph = &model.graph;
        let has_signature = model.meta.signatures.values().any(|signature| !signature.outputs.is_empty());
        let unread = graph.ids().filter(|&id| graph.readers(id).is_empty()).collect_vec();
        let are_all_results = unread.len() <= 3
            && unread.iter().all(|&id| !graph[id].is("NoOp") && !graph[id].op.name().starts_with("Assign"));
        if has_signature || are_all_results || model.recording.is_some() || !self.problems.is_empty() {
            return Vec::new();
        }
        let offers = likely_outputs(graph);
        if offers.iter().map(|offer| offer.node).sorted().eq(unread) { Vec::new() } else { offers }
    }

    /// What is odd about the model that was run, and blocks nothing.
    pub fn notes(&self, model: &Model) -> Vec<Problem> {
        [non_blocking_problems(&model.graph, &model.library), self.conflicts.clone()].concat()
    }
}
