//! What all phases of the pass share: the nodes to visit, and which control edges must stay.

use foldhash::HashSet;

use super::guards;
use crate::engine::{
    infer::calls,
    ir::{Graph, NodeId, Output, sorted_in, sorted_near_file_order},
    passes::{pass::Job, prepare::shared::downstream_of},
    trace::{Halt, Patch, Recorder},
};

pub struct FoldContext<'a> {
    pub job: Job<'a>,
    /// The nodes that the fetches need, and then those of their functions, each after its inputs.
    order: Vec<NodeId>,
    /// By node: whether the node, or a node that it depends on, has a side effect or is control flow.
    follows_effect: Vec<bool>,
}

impl<'a> FoldContext<'a> {
    pub fn new(job: Job<'a>, graph: &Graph) -> Self {
        let fetched: HashSet<_> = calls::fetched(graph, job.roles).collect();
        let mut order = sorted_near_file_order(graph).order;
        for (body, _) in calls::reached(graph, job.roles) {
            order.extend(sorted_in(graph, Some(body)).order);
        }
        let follows_effect = downstream_of(graph, &order, |node| !node.op.is_pure() && !node.is_port());
        order.retain(|&id| fetched.contains(&id) || graph.body_of(id).is_some());
        Self { job, order, follows_effect }
    }

    /// Visits the needed nodes that are still in the graph and are not fed, each after its inputs.
    pub fn visit_nodes(
        &self,
        recorder: &mut Recorder,
        mut visit: impl FnMut(NodeId, &mut Recorder) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        for &id in &self.order {
            if recorder.graph.contains(id) && !self.job.roles.is_fed(id) {
                visit(id, recorder)?;
            }
        }
        Ok(())
    }

    /// Whether waiting for a node can change what a run does. That is assumed of a node that the pass has added.
    pub fn follows_effect(&self, id: NodeId) -> bool {
        self.follows_effect.get(id.index()).copied().unwrap_or(true)
    }

    /// Why a node must stay under its name, as a clause.
    pub fn why_pinned(&self, graph: &Graph, id: NodeId) -> Option<String> {
        if let Some(role) = self.job.roles.of(id) {
            return Some(format!("it is {}", role.participle()));
        }
        let control_sink = graph.body(graph.body_of(id)?).control_sink;
        let ends_function = |reader: NodeId| graph[reader].is_port() || Some(reader) == control_sink;
        let is_result = graph.readers(id).iter().any(|reader| ends_function(reader.node));
        is_result.then(|| "it is a result of its function".to_owned())
    }

    /// Notes that nothing needs to wait for the nodes that the pass has added so far.
    pub fn count_new_nodes_as_pure(&mut self, graph: &Graph) {
        self.follows_effect.resize(graph.id_bound(), false);
    }

    /// Removes the producers of these tensors if nothing reads them, and then the nodes that only they read.
    pub fn remove_unread(&self, patch: &mut Patch, tensors: &[Output]) {
        let may_remove = |graph: &Graph, id: NodeId| {
            graph[id].op.is_pure() && self.job.roles.of(id).is_none() && !guards::is_guard(self.job, graph, id)
        };
        for tensor in tensors {
            patch.remove_unread(tensor.node, may_remove);
        }
    }
}
