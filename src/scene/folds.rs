//! Which scopes are open.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    Outline,
    hierarchy::{BranchKind, SMALL_GRAPH},
    scopes::Scope,
};
use crate::engine::ir::{Graph, NodeId};

/// A network with more nodes than this starts folded.
const MAX_OPEN_NETWORK: usize = 6000;

/// The choices are kept by path, so that they carry over from phase to phase.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folds {
    pub open_by_default: bool,
    /// Whether housekeeping, small details, and a cluster that has become one node, are open by default.
    pub opens_nodes: bool,
    /// Whether even a scope that holds nearly everything starts folded.
    pub opens_nothing: bool,
    pub chosen: BTreeMap<String, bool>,
    /// The scopes round these nodes are open for now, to show them.
    revealed: Vec<NodeId>,
}

impl Folds {
    pub fn all(open: bool) -> Self {
        Self { open_by_default: open, opens_nodes: open, ..Self::default() }
    }

    /// With every scope folded.
    pub fn none() -> Self {
        Self { opens_nothing: true, ..Self::default() }
    }

    /// A small graph, or a plain network that reads top to bottom, starts open. A training graph starts folded.
    pub fn suiting(graph: &Graph) -> Self {
        let is_for_training =
            |id: NodeId| graph[id].name.contains("gradient") || graph[id].op.name().starts_with("Assign");
        let nodes = graph.node_count();
        let open_by_default = nodes <= SMALL_GRAPH || (nodes <= MAX_OPEN_NETWORK && !graph.ids().any(is_for_training));
        Self { open_by_default, ..Self::default() }
    }

    pub fn set(&mut self, outline: &Outline, scope: usize, open: bool) {
        // What is open now stays so: the user is at work in there.
        for around in self.revealed.drain(..).flat_map(|id| outline.scopes_round(id)) {
            self.chosen.insert(outline.scopes.all[around].path.clone(), true);
        }
        self.chosen.insert(outline.scopes.all[scope].path.clone(), open);
    }

    pub fn reveal(&mut self, nodes: Vec<NodeId>) {
        self.revealed = nodes;
    }

    pub fn revealed(&self) -> &[NodeId] {
        &self.revealed
    }

    /// For another run, whose nodes have other ids.
    pub fn without_revealed(&self) -> Self {
        Self { revealed: Vec::new(), ..self.clone() }
    }

    /// By scope: whether it is open.
    pub fn open(&self, outline: &Outline) -> Vec<bool> {
        let is_open = |scope: &Scope| match (self.chosen.get(&scope.path), scope.group) {
            (Some(&chosen), _) => chosen,
            (None, Some(group)) if outline.groups.all[group].is_made => self.opens_nodes,
            (None, _) if scope.kind == BranchKind::Housekeeping || outline.scopes.is_detail(scope) => self.opens_nodes,
            (None, _) => self.open_by_default || (!self.opens_nothing && outline.scopes.is_main_part(scope)),
        };
        let mut open = outline.scopes.all.iter().map(is_open).collect_vec();
        for scope in self.revealed.iter().flat_map(|&id| outline.scopes_round(id)) {
            open[scope] = true;
        }
        open
    }
}
