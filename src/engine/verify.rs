//! The check that follows every phase.

use super::{
    graph::{BodyKind, Graph, NodeId, problems, sorted_in},
    model::Model,
    roles::Roles,
    shapes::{Inferred, Tensor, View, infer},
};

pub struct Verifier<'a> {
    model: &'a Model,
    pub roles: &'a Roles,
    preserved: Vec<(NodeId, Vec<Tensor>)>,
    /// A conflict that the input had can surface at another node, so it is not held against a pass.
    had_conflicts: bool,
}

impl<'a> Verifier<'a> {
    pub fn new(model: &'a Model, roles: &'a Roles, original: &Inferred) -> Self {
        let preserved = model.graph.ids().filter(|&id| roles.of(id).is_some());
        let preserved = preserved.map(|id| (id, original.shapes.outputs(id).to_vec())).collect();
        Self { model, roles, preserved, had_conflicts: !original.conflicts.is_empty() }
    }

    /// Takes the graph as it is now for the original.
    pub fn restart(&mut self, now: &Inferred) {
        *self = Self::new(self.model, self.roles, now);
    }

    /// Inputs resolve, there is no cycle, shapes fit, and preserved nodes give what they gave. Once the graph
    /// `is_pruned`, those that only the MetaGraph names may be gone.
    pub fn check(&self, graph: &Graph, is_pruned: bool) -> Result<(), String> {
        if let Some(problem) = problems(graph, &self.model.library).into_iter().next() {
            return Err(problem.message);
        }
        let edited = graph.bodies_of(BodyKind::Library).filter(|&body| graph.is_edited(body));
        for body in edited.chain(graph.bodies_of(BodyKind::Copy)).chain(graph.bodies_of(BodyKind::Vectorized)) {
            for id in graph.ids_in(Some(body)) {
                let mut needed = graph[id].inputs().iter().map(|input| input.node).chain(graph.place(id).wrapper());
                if let Some(gone) = needed.find(|&other| !graph.contains(other)) {
                    return Err(format!(
                        "`{}` is gone from its function, and `{}` needs it",
                        graph[gone].name, graph[id].name
                    ));
                }
            }
            if let Some(cycle) = sorted_in(graph, Some(body)).cycle {
                return Err(format!("`{}` is on a cycle", graph.full_name(cycle[0])));
            }
        }
        let Inferred { shapes, conflicts } = infer(self.model, graph, self.roles, View::Declared);
        if let Some(conflict) = conflicts.into_iter().next().filter(|_| !self.had_conflicts) {
            return Err(conflict.message);
        }
        for (id, tensors) in &self.preserved {
            let name = &graph[*id].name;
            let id = match graph.present(name) {
                Some(id) => id,
                None if is_pruned && !self.roles.is_wanted(*id) => continue,
                None => return Err(format!("`{name}` must be preserved, and is gone")),
            };
            for (port, was) in tensors.iter().enumerate() {
                let now = &shapes[id.output(port)];
                // Only a plugin can know what an op of its own gives.
                let is_foreign = !now.dtype.is_known() && self.model.library.signature(&graph[id].op).is_none();
                if now.dtype != was.dtype && !is_foreign || !self.had_conflicts && now.shape.merge(&was.shape).is_none()
                {
                    let (was, now) = (format!("{} {}", was.dtype, was.shape), format!("{} {}", now.dtype, now.shape));
                    return Err(format!("`{name}:{port}` must be preserved, and went from {was} to {now}"));
                }
            }
        }
        Ok(())
    }
}
