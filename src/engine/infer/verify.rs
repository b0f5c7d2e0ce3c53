//! The check that follows every phase.

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::{IncrementalShapes, Inferred, Tensor, calls::calls_of};
use crate::engine::ir::{
    BodyKind, Graph, Model, NodeId, Problem, Roles, problems, problems_at, sorted_in, sorted_near_file_order,
};

/// What a phase must not do to the graph.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Violation {
    /// A missing input, a cycle, or shapes that do not fit.
    #[error("{}", .0.message)]
    Problem(Problem),
    #[error("`{name}` must be preserved, and is gone")]
    PreservedNodeGone { name: SmolStr },
    #[error("`{name}:{port}` must be preserved, and went from {} {} to {} {}", was.dtype, was.shape, now.dtype, now.shape)]
    PreservedTensorChanged { name: SmolStr, port: usize, was: Box<Tensor>, now: Box<Tensor> },
    #[error("`{gone}` is gone from its function, and `{reader}` needs it")]
    InputGone { gone: SmolStr, reader: SmolStr },
    #[error("`{full_name}` is on a cycle")]
    CycleInFunction { full_name: String },
}

pub struct Verifier<'a> {
    model: &'a Model,
    pub roles: &'a Roles,
    /// The shapes at the last check. The verifier infers them itself, and does not trust those that passes record.
    shapes: IncrementalShapes,
    /// Each preserved node, with the outputs that it must keep.
    preserved: Vec<(NodeId, Vec<Tensor>)>,
    /// The nodes at which a shape conflict of the input can surface. A conflict there is not blamed on a pass.
    excused: HashSet<NodeId>,
}

/// The nodes that have these conflicts, and all nodes that get a tensor from them, also through calls.
fn downstream_of(graph: &Graph, conflicts: &[Problem]) -> HashSet<NodeId> {
    let mut reached = HashSet::default();
    if conflicts.is_empty() {
        return reached;
    }
    let callees = |id: NodeId| calls_of(&graph[id]).into_iter().filter_map(|call| call.body(graph));
    let mut callers = graph.all_ids().flat_map(|id| callees(id).map(move |body| (body, id))).into_group_map();
    let mut entered = HashSet::default();
    let mut waiting = conflicts.iter().map(|conflict| conflict.node).collect_vec();
    while let Some(id) = waiting.pop() {
        if !reached.insert(id) {
            continue;
        }
        // A conflict inside a function can surface at each of the function's callers.
        if let Some(body) = graph.body_of(id) {
            waiting.extend(callers.remove(&body).unwrap_or_default());
        }
        for reader in graph.data_readers(id) {
            waiting.push(reader.node);
            for body in callees(reader.node) {
                if entered.insert(body) {
                    waiting.extend(graph.ports(body, "_Arg"));
                }
            }
        }
    }
    reached
}

impl<'a> Verifier<'a> {
    pub fn new(
        model: &'a Model,
        roles: &'a Roles,
        graph: &Graph,
        shapes: IncrementalShapes,
        original: &Inferred,
    ) -> Self {
        let mut verifier = Self { model, roles, shapes, preserved: Vec::new(), excused: HashSet::default() };
        verifier.restart(graph, original);
        verifier
    }

    /// Makes the graph as it is now the original, which later checks compare with.
    pub fn restart(&mut self, graph: &Graph, now: &Inferred) {
        let preserved = self.model.graph.ids().filter(|&id| self.roles.of(id).is_some());
        self.preserved = preserved.map(|id| (id, now.shapes.outputs(id).to_vec())).collect();
        self.excused = downstream_of(graph, &now.conflicts);
    }

    /// Follows one rewrite. If that edits a node with an excused conflict, the conflict may move to an added node.
    pub fn note_rewrite(&mut self, mut edited: impl Iterator<Item = NodeId>, added: impl Iterator<Item = NodeId>) {
        if !self.excused.is_empty() && edited.any(|id| self.excused.contains(&id)) {
            self.excused.extend(added);
        }
    }

    /// Checks that inputs resolve, there is no cycle, shapes fit, and preserved nodes give what they gave.
    ///
    /// `is_touched` says by node whether an edit since the last check can have changed the node. Once the graph
    /// `is_pruned`, the nodes that only the MetaGraph names may be gone.
    pub fn check(&mut self, graph: &Graph, is_touched: Vec<bool>, is_pruned: bool) -> Result<(), Violation> {
        let sorted = sorted_near_file_order(graph);
        // A touched node may have fewer outputs now, so its readers are checked too.
        let is_suspect = |&id: &NodeId| {
            is_touched[id.index()] || graph[id].inputs().iter().any(|input| is_touched[input.node.index()])
        };
        let suspects = sorted.order.iter().copied().filter(is_suspect);
        if let Some(problem) = problems_at(graph, &self.model.library, suspects, &sorted).into_iter().next() {
            return Err(Violation::Problem(problem));
        }
        check_functions(graph)?;
        self.shapes.update(self.model, graph, self.roles, &sorted.order, is_touched);
        debug_assert!(self.agrees_with_full_check(graph));
        if let Some(conflict) = self.shapes.conflicts(graph).find(|conflict| !self.excused.contains(&conflict.node)) {
            return Err(Violation::Problem(conflict));
        }
        self.check_preserved(graph, is_pruned)
    }

    /// Whether the incremental check has found what a check from scratch finds.
    fn agrees_with_full_check(&self, graph: &Graph) -> bool {
        let kept = self.shapes.inferred(graph);
        let fresh = IncrementalShapes::new(self.model, graph, self.roles).inferred(graph);
        problems(graph, &self.model.library).is_empty()
            && kept.conflicts == fresh.conflicts
            && graph.ids().all(|id| kept.shapes.outputs(id) == fresh.shapes.outputs(id))
    }

    fn check_preserved(&self, graph: &Graph, is_pruned: bool) -> Result<(), Violation> {
        for (id, tensors) in &self.preserved {
            let name = &graph[*id].name;
            let id = match graph.present(name) {
                Some(id) => id,
                None if is_pruned && !self.roles.is_wanted(*id) => continue,
                None => return Err(Violation::PreservedNodeGone { name: name.clone() }),
            };
            for (port, was) in tensors.iter().enumerate() {
                let now = self.shapes.tensor(id.output(port));
                // Only a plugin can know what an op of its own gives.
                let is_unknown_op = !now.dtype.is_known() && self.model.library.signature(&graph[id].op).is_none();
                let has_other_dtype = now.dtype != was.dtype && !is_unknown_op;
                let has_other_shape = now.shape.merge(&was.shape).is_none() && !self.excused.contains(&id);
                if has_other_dtype || has_other_shape {
                    return Err(Violation::PreservedTensorChanged {
                        name: name.clone(),
                        port,
                        was: Box::new(was.clone()),
                        now: Box::new(now),
                    });
                }
            }
        }
        Ok(())
    }
}

/// Checks that in each function that a pass has made or edited, inputs resolve and there is no cycle.
fn check_functions(graph: &Graph) -> Result<(), Violation> {
    let edited = graph.bodies_of(BodyKind::Library).filter(|&body| graph.is_edited(body));
    for body in edited.chain(BodyKind::MADE.into_iter().flat_map(|kind| graph.bodies_of(kind))) {
        for id in graph.ids_in(Some(body)) {
            let mut needed = graph[id].inputs().iter().map(|input| input.node).chain(graph.place(id).wrapper());
            if let Some(gone) = needed.find(|&other| !graph.contains(other)) {
                return Err(Violation::InputGone { gone: graph[gone].name.clone(), reader: graph[id].name.clone() });
            }
        }
        if let Some(cycle) = sorted_in(graph, Some(body)).cycle {
            return Err(Violation::CycleInFunction { full_name: graph.full_name(cycle[0]) });
        }
    }
    Ok(())
}
