//! Keeps `_class` attributes true while nodes come and go.
//!
//! TensorFlow refuses a node that is colocated with one that is not there. So the rewrite that removes a node also
//! takes its name out of the `_class` of other nodes, and the user sees that like any other edit.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{Edit, Patch};
use crate::engine::ir::{AttrBuf, BodyId, COLOCATION, COLOCATION_PREFIX, Graph, NodeId};

/// By the body and the name of a node: the nodes whose `_class` names it.
#[derive(Default)]
pub struct Colocations(HashMap<(Option<BodyId>, SmolStr), Vec<NodeId>>);

fn class_entries(graph: &Graph, id: NodeId) -> Vec<&str> {
    graph[id].own_attr(COLOCATION).map(|attr| attr.texts().collect()).unwrap_or_default()
}

impl Colocations {
    pub fn of(graph: &Graph) -> Self {
        let mut colocations = Self::default();
        for id in graph.all_ids().filter(|&id| graph.contains(id)) {
            colocations.register(graph, id);
        }
        colocations
    }

    /// Indexes the `_class` of a node. Returns whether it has any entry.
    fn register(&mut self, graph: &Graph, id: NodeId) -> bool {
        let entries = class_entries(graph, id);
        for partner in entries.iter().filter_map(|entry| entry.strip_prefix(COLOCATION_PREFIX)) {
            self.0.entry((graph.body_of(id), partner.into())).or_default().push(id);
        }
        !entries.is_empty()
    }

    /// Completes the rewrite whose edits start at `first_edit`.
    pub fn repair(&mut self, patch: &mut Patch, first_edit: usize) {
        let graph = &patch.state.graph;
        let mut affected = Vec::new();
        for edit in &patch.edits[first_edit..] {
            match *edit {
                Edit::Add(id) | Edit::Attr(id, COLOCATION, _) => {
                    let is_colocated = self.register(graph, id);
                    if is_colocated {
                        affected.push(id);
                    }
                }
                Edit::Remove(id) if !self.0.is_empty() => {
                    if let Some(partners) = self.0.get(&(graph.body_of(id), graph[id].name.clone())) {
                        affected.extend(partners);
                    }
                }
                _ => {}
            }
        }
        for id in affected {
            if patch.graph.contains(id) {
                drop_removed_partners(patch, id);
            }
        }
    }
}

fn drop_removed_partners(patch: &mut Patch, id: NodeId) {
    let graph = &patch.graph;
    let is_removed = |entry: &str| {
        let partner = entry.strip_prefix(COLOCATION_PREFIX).and_then(|name| graph.named_in(graph.body_of(id), name));
        partner.is_some_and(|partner| !graph.contains(partner))
    };
    let mut kept = class_entries(graph, id);
    let count = kept.len();
    kept.retain(|entry| !is_removed(entry));
    if kept.len() < count {
        let value = if kept.is_empty() { None } else { Some(AttrBuf::texts(kept)) };
        patch.set_attr(id, COLOCATION, value);
    }
}
