//! Which node of the main graph each name leads to.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::RandomState};
use hashbrown::{HashTable, hash_table::Entry};
use smol_str::SmolStr;
use triomphe::Arc;

use super::NodeId;

/// The table holds no copy of a name, and so can grow without reading any. It asks the graph for a node's name.
#[derive(Clone, Copy, Debug)]
struct Holder {
    name_hash: u32,
    id: NodeId,
}

/// hashbrown looks at both ends of a 64-bit hash.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << u32::BITS | u64::from(hash)
}

#[derive(Clone, Debug, Default)]
pub(super) struct NameTable {
    hasher: RandomState,
    /// The first node that was added under each name. Stepping never changes this, so copies of a graph share it.
    first_holders: Arc<HashTable<Holder>>,
    /// The names that a node has taken over or given up. These take precedence.
    reassigned: Arc<HashMap<SmolStr, NodeId>>,
    has_repeats: bool,
}

impl NameTable {
    pub fn get<'a>(&self, name: &str, name_of: impl Fn(NodeId) -> &'a str) -> Option<NodeId> {
        if let Some(&id) = self.reassigned.get(name) {
            return Some(id);
        }
        let name_hash = self.hasher.hash_one(name) as u32;
        let is_holder = |holder: &Holder| holder.name_hash == name_hash && name_of(holder.id) == name;
        Some(self.first_holders.find(widened(name_hash), is_holder)?.id)
    }

    /// Lets `name` lead to the new node `id`, unless it leads to another. Returns that other node.
    pub fn add<'a>(&mut self, name: &str, id: NodeId, name_of: impl Fn(NodeId) -> &'a str) -> Option<NodeId> {
        if let Some(&holder) = self.reassigned.get(name) {
            return Some(holder);
        }
        let name_hash = self.hasher.hash_one(name) as u32;
        let is_holder = |holder: &Holder| holder.name_hash == name_hash && name_of(holder.id) == name;
        let first_holders = Arc::make_mut(&mut self.first_holders);
        match first_holders.entry(widened(name_hash), is_holder, |holder| widened(holder.name_hash)) {
            Entry::Occupied(entry) => {
                self.has_repeats = true;
                Some(entry.get().id)
            }
            Entry::Vacant(entry) => {
                entry.insert(Holder { name_hash, id });
                None
            }
        }
    }

    pub fn reassign(&mut self, name: SmolStr, id: NodeId) {
        if self.reassigned.get(&name) != Some(&id) {
            Arc::make_mut(&mut self.reassigned).insert(name, id);
        }
    }

    /// Whether no two nodes have ever had the same name.
    pub fn is_unambiguous(&self) -> bool {
        !self.has_repeats && self.reassigned.is_empty()
    }

    pub fn make_room(&mut self, names: usize) {
        Arc::make_mut(&mut self.first_holders).reserve(names, |holder| widened(holder.name_hash));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ir::{Graph, Node, Op};

    fn add(graph: &mut Graph, name: &str) -> NodeId {
        let id = graph.reserve(Node::new(name.into(), Op::named("NoOp"), SmolStr::default(), []));
        graph.insert(id);
        id
    }

    #[test]
    fn a_renamed_node_keeps_its_old_name_until_another_node_takes_that() {
        let mut graph = Graph::default();
        let first = add(&mut graph, "a");
        let earlier = graph.clone();
        graph.set_name(first, "b".into());
        assert_eq!([graph.named("a"), graph.named("b")], [Some(first); 2]);

        let second = add(&mut graph, "a");
        assert_eq!([graph.named("a"), graph.named("b")], [Some(second), Some(first)]);
        assert_eq!([graph.namesake(first), graph.namesake(second)], [None; 2]);
        assert_eq!([earlier.named("a"), earlier.named("b")], [Some(first), None]);
    }

    #[test]
    fn a_name_that_two_nodes_have_leads_to_the_first() {
        let mut graph = Graph::default();
        let ids: Vec<_> = (0..1000).map(|number| add(&mut graph, &format!("n{number}"))).collect();
        assert!(ids.iter().all(|&id| graph.named(&graph[id].name) == Some(id) && graph.namesake(id).is_none()));

        let duplicate = add(&mut graph, "n7");
        assert_eq!([graph.named("n7"), graph.namesake(duplicate)], [Some(ids[7]); 2]);
    }
}
