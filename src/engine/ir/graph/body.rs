//! The bodies of functions, as part of a graph. Their nodes share its ids, so that edits, remarks and shapes reach them.

use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};

use super::{Graph, Node, NodeId, Presence};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BodyId(u32);

/// Its `_Arg` and `_Retval` nodes, in order, are its signature.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: SmolStr,
    pub kind: BodyKind,
    /// The library's function that it is, or is a copy of.
    pub origin: SmolStr,
    /// A `NoOp` that is never written. It waits for the nodes that must run though no result needs them.
    pub control_sink: Option<NodeId>,
    pub(super) ids: Vec<NodeId>,
    /// How many of them it came with.
    pub(super) stored: usize,
    pub(super) by_name: HashMap<SmolStr, NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// A function of the library that the fetches reach. Passes may edit it.
    Library,
    /// Any other, which is there only to be looked at.
    Shown,
    /// A pass has copied one of the first kind.
    Copy,
    Vectorized,
}

impl Body {
    /// Whether passes can work on it, so that it differs from phase to phase.
    pub fn is_editable(&self) -> bool {
        matches!(self.kind, BodyKind::Library | BodyKind::Copy)
    }

    pub fn is_made(&self) -> bool {
        matches!(self.kind, BodyKind::Copy | BodyKind::Vectorized)
    }
}

/// How a node relates to the batch that its function is called with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// It gives one value for all elements, or knows of no batch.
    #[default]
    Whole,
    /// Its outputs hold a value for each element, along this axis.
    Stacked(u8),
    /// As `Stacked(0)`, with the elements' own first axis merged into that of the batch.
    Merged,
    /// It runs once for each element, inside this `MapDefun`.
    Wrapped(NodeId),
}

impl Place {
    pub const STACKED: Self = Self::Stacked(0);

    pub fn wrapper(self) -> Option<NodeId> {
        if let Self::Wrapped(wrapper) = self { Some(wrapper) } else { None }
    }
}

impl Graph {
    pub fn bodies(&self) -> impl Iterator<Item = BodyId> + use<> {
        (0..self.bodies.len() as u32).map(BodyId)
    }

    pub fn body(&self, body: BodyId) -> &Body {
        &self.bodies[body.0 as usize]
    }

    /// The nodes of a vectorized function that still run once for each element.
    pub fn per_element(&self, body: BodyId) -> impl Iterator<Item = NodeId> {
        self.ids_in(Some(body)).filter(|&id| matches!(self.place(id), Place::Wrapped(_)))
    }

    pub(super) fn body_mut(&mut self, body: BodyId) -> &mut Body {
        &mut self.bodies[body.0 as usize]
    }

    pub(in crate::engine) fn alias_body(&mut self, body: BodyId, name: SmolStr) {
        self.body_by_name.insert(name, body);
    }

    pub fn body_named(&self, name: &str) -> Option<BodyId> {
        self.body_by_name.get(name).copied()
    }

    /// `None` for a node of the graph proper.
    pub fn body_of(&self, id: NodeId) -> Option<BodyId> {
        self.entries[id.index()].body
    }

    pub fn place(&self, id: NodeId) -> Place {
        self.entries[id.index()].place
    }

    /// Whether it is a `MapDefun` that holds nodes by their [`Place`], and so has no edges.
    pub fn is_wrapper(&self, id: NodeId) -> bool {
        self.body_of(id).is_some() && self[id].is("MapDefun") && self[id].inputs().is_empty()
    }

    /// [`Self::ids`], of a function or of the graph proper.
    pub fn ids_in(&self, body: Option<BodyId>) -> impl DoubleEndedIterator<Item = NodeId> {
        body.map_or(&self.order, |body| &self.body(body).ids).iter().copied().filter(|&id| self.contains(id))
    }

    /// [`Self::named`], in a function or in the graph proper.
    pub fn named_in(&self, body: Option<BodyId>, name: &str) -> Option<NodeId> {
        body.map_or(&*self.by_name, |body| &self.body(body).by_name).get(name).copied()
    }

    /// `wanted`, or that with a number that makes it unlike the name of any node at any step.
    pub fn free_name(&self, body: Option<BodyId>, wanted: &str) -> SmolStr {
        // The second run of numbers is for a name that is asked for thousands of times.
        let numbered = (1..16).chain(self.id_bound()..).map(|number| format_smolstr!("{wanted}_{number}"));
        [wanted.into()].into_iter().chain(numbered).find(|name| self.named_in(body, name).is_none()).unwrap_or_default()
    }

    /// `function/node` for one in a function.
    pub fn full_name(&self, id: NodeId) -> String {
        self.body_of(id)
            .map_or_else(|| self[id].name.to_string(), |body| format!("{}/{}", self.body(body).name, self[id].name))
    }

    /// The node that `function/node` means.
    pub fn named_in_full(&self, path: &str) -> Option<NodeId> {
        path.match_indices('/').find_map(|(at, _)| self.named_in(Some(self.body_named(&path[..at])?), &path[at + 1..]))
    }

    /// The functions of one kind that are there at this step.
    pub fn bodies_of(&self, kind: BodyKind) -> impl Iterator<Item = BodyId> {
        let is_there =
            move |&body: &BodyId| self.ids_in(Some(body)).next().is_some() && !self.is_dropped(&self.body(body).name);
        self.bodies().filter(move |&body| self.body(body).kind == kind).filter(is_there)
    }

    pub fn is_dropped(&self, function: &str) -> bool {
        self.dropped.contains(function)
    }

    pub fn has_dropped_functions(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// Its `_Arg` or its `_Retval` nodes, in order.
    pub fn ports(&self, body: BodyId, op: &str) -> impl Iterator<Item = NodeId> {
        self.ids_in(Some(body)).filter(move |&id| self[id].is(op))
    }

    pub(in crate::engine) fn reserve_body(&mut self, name: SmolStr, kind: BodyKind) -> BodyId {
        let (id, origin) = (BodyId(self.bodies.len() as u32), name.clone());
        self.body_by_name.insert(name.clone(), id);
        let (control_sink, ids, stored, by_name) = Default::default();
        self.bodies.push(Body { name, kind, origin, control_sink, ids, stored, by_name });
        id
    }

    /// Gives a function its nodes, which are not in it yet. Each comes with the id that the others know it by.
    pub(in crate::engine) fn reserve_all(
        &mut self,
        body: BodyId,
        nodes: impl IntoIterator<Item = (NodeId, Node)>,
    ) -> HashMap<NodeId, NodeId> {
        let ids: HashMap<_, _> =
            nodes.into_iter().map(|(old, node)| (old, self.reserve_in(body, node, Place::Whole))).collect();
        for &id in ids.values() {
            let inputs = &mut self.entries[id.index()].node.inputs;
            inputs.iter_mut().for_each(|input| *input = input.of(ids[&input.node]));
        }
        ids
    }

    /// Says that a function has all the nodes that it comes with.
    pub(in crate::engine) fn seal_body(&mut self, body: BodyId, origin: SmolStr, control_sink: Option<NodeId>) {
        let own = &mut self.bodies[body.0 as usize];
        (own.origin, own.control_sink, own.stored) = (origin, control_sink, own.ids.len());
    }

    pub(in crate::engine) fn reserve_in(&mut self, body: BodyId, node: Node, place: Place) -> NodeId {
        let id = NodeId(self.entries.len() as u32);
        let own = &mut self.bodies[body.0 as usize];
        own.by_name.entry(node.name.clone()).or_insert(id);
        own.ids.push(id);
        self.entries.push(super::Entry { body: Some(body), place, ..super::Entry::new(node, Presence::Absent) });
        id
    }

    pub(in crate::engine) fn set_missing(&mut self, id: NodeId) {
        self.entries[id.index()].presence = Presence::Missing;
    }

    pub(in crate::engine) fn set_place(&mut self, id: NodeId, place: Place) {
        self.entries[id.index()].place = place;
    }
}
