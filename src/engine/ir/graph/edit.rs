//! The raw edits of a graph. They keep the lists of readers and the tables of names in step with the nodes.
//!
//! Only `trace` may make them on a run's graph, as it applies and undoes patches. Other callers load nodes, or build a
//! scratch graph of their own.

use std::{mem, sync::Arc};

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{
    AttrBuf, Body, BodyId, BodyKind, Entry, Graph, InlinedCopies, Input, Inputs, Node, NodeId, Op, Outlined, Output,
    Place, Presence, Status,
};

/// Adding and removing nodes.
impl Graph {
    /// Gives a node an id, without putting it in the graph.
    pub(in crate::engine) fn reserve(&mut self, node: Node) -> NodeId {
        let (id, name_holder) = self.push_and_find_name_holder(node, Presence::Absent);
        // If the holder is present and still has the name, the new node is a duplicate and not a replacement.
        if let Some(holder) = name_holder
            && (!self.contains(holder) || self[holder].name != self[id].name)
        {
            self.statuses[holder.index()].shares_name = true;
            self.statuses[id.index()].shares_name = true;
        }
        id
    }

    pub(in crate::engine) fn make_room(&mut self, nodes: usize) {
        self.entries.reserve_exact(nodes);
        self.statuses.reserve_exact(nodes);
        self.order.reserve_exact(nodes);
        self.names.make_room(nodes);
    }

    pub(in crate::engine) fn insert(&mut self, id: NodeId) {
        self.statuses[id.index()].presence = Presence::Present;
        if self.body_of(id).is_none() {
            self.node_count += 1;
        }
        if self.statuses[id.index()].shares_name {
            self.names.reassign(self[id].name.clone(), id);
        }
        self.link_all(id);
    }

    pub(in crate::engine) fn remove(&mut self, id: NodeId) {
        self.statuses[id.index()].presence = Presence::Absent;
        if self.body_of(id).is_none() {
            self.node_count -= 1;
        }
        self.unlink_all(id);
    }

    pub(in crate::engine) fn set_missing(&mut self, id: NodeId) {
        self.statuses[id.index()].presence = Presence::Missing;
    }

    pub(super) fn push(&mut self, node: Node, presence: Presence) -> NodeId {
        let (id, _) = self.push_and_find_name_holder(node, presence);
        id
    }

    /// Returns the new id, and the earlier node that the name leads to, if there is one.
    fn push_and_find_name_holder(&mut self, node: Node, presence: Presence) -> (NodeId, Option<NodeId>) {
        let id = self.push_entry(node, presence);
        self.order.push(id);
        let name_of = |id: NodeId| self.entries[id.index()].node.name.as_str();
        (id, self.names.add(name_of(id), id, name_of))
    }

    fn push_entry(&mut self, node: Node, presence: Presence) -> NodeId {
        let id = NodeId(self.entries.len() as u32);
        self.entries.push(Entry::new(node));
        self.statuses.push(Status { presence, shares_name: false });
        id
    }

    fn entry_mut(&mut self, id: NodeId) -> &mut Entry {
        &mut self.entries[id.index()]
    }

    pub(super) fn node_mut(&mut self, id: NodeId) -> &mut Node {
        triomphe::Arc::make_mut(&mut self.entry_mut(id).node)
    }
}

/// Changing a node.
impl Graph {
    pub(in crate::engine) fn set_input(&mut self, input: Input, source: Output) {
        self.unlink(input);
        self.node_mut(input.node).inputs[input.index()] = source;
        let slot = self.link(input);
        self.entry_mut(input.node).reader_slots[input.index()] = slot;
    }

    pub(in crate::engine) fn set_op(&mut self, id: NodeId, op: Op, inputs: Inputs) {
        self.unlink_all(id);
        let node = self.node_mut(id);
        node.op = op;
        node.inputs = inputs;
        self.link_all(id);
    }

    /// The old name goes on leading to the node.
    pub(in crate::engine) fn set_name(&mut self, id: NodeId, name: SmolStr) {
        match self.body_of(id) {
            Some(body) => {
                self.body_mut(body).by_name.insert(name.clone(), id);
            }
            None => {
                let old_name = self[id].name.clone();
                if self.named(&old_name) == Some(id) {
                    self.names.reassign(old_name, id);
                }
                self.names.reassign(name.clone(), id);
            }
        }
        self.node_mut(id).name = name;
    }

    pub(in crate::engine) fn set_device(&mut self, id: NodeId, device: SmolStr) {
        self.node_mut(id).device = device;
    }

    pub(in crate::engine) fn set_place(&mut self, id: NodeId, place: Place) {
        *self.places.get_mut(id) = place;
    }

    /// `None` removes the attribute.
    pub(in crate::engine) fn push_attr(&mut self, id: NodeId, key: &'static str, value: Option<AttrBuf>) {
        self.node_mut(id).overrides.push((key, value));
    }

    pub(in crate::engine) fn pop_attr(&mut self, id: NodeId) {
        self.node_mut(id).overrides.pop();
    }

    /// Frees the value of a large constant that a pass has set. No undo brings it back.
    pub(in crate::engine) fn forget_weights(&mut self, id: NodeId) {
        const LARGE_BYTES: usize = 4 << 10;
        if self[id].constant().is_some_and(|constant| constant.stored_len() > LARGE_BYTES) {
            self.node_mut(id).overrides.blank("value");
        }
    }

    /// A node with no edit in force is written back from its own bytes.
    pub(in crate::engine) fn count_edit(&mut self, id: NodeId, change: i32) {
        let edits = &mut self.node_mut(id).edits;
        *edits = edits.saturating_add_signed(change);
    }
}

/// The order in which the main graph is written.
impl Graph {
    pub(in crate::engine) fn order(&self) -> &[NodeId] {
        &self.order
    }

    /// Nodes reserved since `order` was made stay at the end.
    pub(in crate::engine) fn set_order(&mut self, order: &[NodeId]) {
        let later = mem::take(&mut self.order).split_off(order.len());
        self.order = [order, &later].concat();
    }
}

/// Functions.
impl Graph {
    pub(in crate::engine) fn reserve_body(&mut self, name: SmolStr, kind: BodyKind) -> BodyId {
        let id = BodyId(self.bodies.len() as u32);
        self.body_by_name.insert(name.clone(), id);
        self.bodies.push(Body {
            origin: name.clone(),
            name,
            kind,
            control_sink: None,
            ids: Vec::new(),
            original_count: 0,
            by_name: HashMap::default(),
        });
        id
    }

    /// [`Self::reserve`], in a function.
    pub(in crate::engine) fn reserve_in(&mut self, body: BodyId, node: Node, place: Place) -> NodeId {
        let name = node.name.clone();
        let id = self.push_entry(node, Presence::Absent);
        *self.body_by_node.get_mut(id) = Some(body);
        self.set_place(id, place);
        let function = self.body_mut(body);
        function.by_name.entry(name).or_insert(id);
        function.ids.push(id);
        id
    }

    /// Reserves nodes that read each other. Each comes with the old id by which the others' inputs refer to it.
    /// Returns the new id for each old id.
    pub(in crate::engine) fn reserve_all(
        &mut self,
        body: BodyId,
        nodes: impl IntoIterator<Item = (NodeId, Node)>,
    ) -> HashMap<NodeId, NodeId> {
        let new_ids: HashMap<_, _> =
            nodes.into_iter().map(|(old, node)| (old, self.reserve_in(body, node, Place::Whole))).collect();
        for &id in new_ids.values() {
            for input in &mut self.node_mut(id).inputs {
                input.node = new_ids[&input.node];
            }
        }
        new_ids
    }

    /// Says that a function has all the nodes that it comes with. Any later node counts as an edit.
    pub(in crate::engine) fn seal_body(&mut self, body: BodyId, origin: SmolStr, control_sink: Option<NodeId>) {
        let function = self.body_mut(body);
        function.origin = origin;
        function.control_sink = control_sink;
        function.original_count = function.ids.len();
    }

    /// Makes one more name lead to a function.
    pub(in crate::engine) fn alias_body(&mut self, body: BodyId, name: SmolStr) {
        self.body_by_name.insert(name, body);
    }

    pub(in crate::engine) fn set_dropped(&mut self, functions: &[SmolStr], are_dropped: bool) {
        for name in functions {
            if are_dropped {
                self.dropped.insert(name.clone());
            } else {
                self.dropped.remove(name);
            }
        }
    }

    pub(in crate::engine) fn outlined_mut(&mut self) -> &mut Vec<Arc<Outlined>> {
        &mut self.outlined
    }

    pub(in crate::engine) fn inlined_mut(&mut self) -> &mut Vec<InlinedCopies> {
        &mut self.inlined
    }

    fn body_mut(&mut self, body: BodyId) -> &mut Body {
        &mut self.bodies[body.0 as usize]
    }
}

/// The members of a cluster that the file already has. They get ids, but are never present and never written.
impl Graph {
    pub(in crate::engine) fn graft(&mut self, node: Node) -> NodeId {
        self.push(node, Presence::Absent)
    }

    pub(in crate::engine) fn wire_grafted(&mut self, id: NodeId, inputs: Inputs) {
        self.node_mut(id).inputs = inputs;
    }

    /// A copy in which these members are present, for shape inference.
    pub(in crate::engine) fn with_present(&self, grafted: impl Iterator<Item = NodeId>) -> Self {
        let mut graph = self.clone();
        for id in grafted {
            graph.insert(id);
        }
        graph
    }
}

/// The lists of readers.
impl Graph {
    /// Adds an input to its producer's readers, and returns its position among them.
    fn link(&mut self, input: Input) -> u32 {
        let producer = self.source(input).node;
        let readers = &mut self.entry_mut(producer).readers;
        readers.push(input);
        readers.len() as u32 - 1
    }

    fn unlink(&mut self, input: Input) {
        let slot = self.entries[input.node.index()].reader_slots[input.index()];
        let producer = self.source(input).node;
        let readers = &mut self.entry_mut(producer).readers;
        readers.swap_remove(slot as usize);
        if let Some(&moved) = readers.get(slot as usize) {
            self.entry_mut(moved.node).reader_slots[moved.index()] = slot;
        }
    }

    fn link_all(&mut self, id: NodeId) {
        self.entry_mut(id).reader_slots.clear();
        for input in self.inputs_of(id) {
            let slot = self.link(input);
            self.entry_mut(id).reader_slots.push(slot);
        }
    }

    fn unlink_all(&mut self, id: NodeId) {
        for input in self.inputs_of(id) {
            self.unlink(input);
        }
    }
}
