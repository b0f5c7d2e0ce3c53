//! The line of Python behind any node of a run. A node that a pass has made inherits the line of its cause.

use super::Run;
use crate::engine::{
    ir::{Model, NodeId, SourceLines},
    trace::{Evidence, Remark},
};

impl Run {
    pub fn source_of(&self, model: &Model, id: NodeId) -> Option<SourceLines> {
        if model.sources.is_empty() {
            return None;
        }
        let graph = &self.cursor.graph;
        // TensorFlow's own passes record no origins, but they name each new node after its cause.
        if model.capture().is_some() {
            return model.sources.of_runtime_name(&graph[id].name);
        }
        let of_file_node = |id: NodeId| match graph.body_of(id) {
            Some(body) => model.sources.of(&graph.body(body).origin, &graph[id].name),
            None if id.index() < model.graph.id_bound() => model.sources.of("", &model.graph[id].name),
            None => None,
        };
        if self.trace.made_by(id).is_none() {
            return of_file_node(id);
        }
        self.trace.origin(id).inputs.into_iter().find_map(of_file_node)
    }

    /// The line of the first node in a remark's subject that has one. For a cut, it is the line of the node that forces it.
    pub fn source_of_remark(&self, model: &Model, remark: &Remark) -> Option<SourceLines> {
        // A subject can have all the nodes of a graph.
        const MOST_NODES: usize = 8;
        if model.sources.is_empty() {
            return None;
        }
        let mut causes = Vec::new();
        if let Some(cut) = remark.cut() {
            let evidence = remark.evidence.iter().flat_map(Evidence::nodes);
            causes.extend(evidence.filter(|&id| id != cut.producer && id != cut.consumer));
            // On a path that would close a cycle, that is a node which no cluster takes.
            causes.sort_by_key(|&id| self.clustering().holding(id).is_some());
        }
        causes.into_iter().chain(remark.subject.nodes().take(MOST_NODES)).find_map(|id| self.source_of(model, id))
    }
}
