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
    /// Whether a pass made it. Otherwise it is the library's.
    pub is_made: bool,
    pub(super) ids: Vec<NodeId>,
    pub(super) by_name: HashMap<SmolStr, NodeId>,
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

    /// `wanted`, or that with the first number that makes it unlike the name of any node at any step.
    pub fn free_name(&self, body: Option<BodyId>, wanted: &str) -> SmolStr {
        let numbered = (1u64..).map(|number| format_smolstr!("{wanted}_{number}"));
        [wanted.into()].into_iter().chain(numbered).find(|name| self.named_in(body, name).is_none()).unwrap_or_default()
    }

    /// The node that `function/node` means.
    pub fn named_in_full(&self, path: &str) -> Option<NodeId> {
        path.match_indices('/').find_map(|(at, _)| self.named_in(Some(self.body_named(&path[..at])?), &path[at + 1..]))
    }

    /// The functions that passes have made by this step.
    pub fn made_bodies(&self) -> impl Iterator<Item = BodyId> {
        self.bodies().filter(|&body| self.body(body).is_made && self.ids_in(Some(body)).next().is_some())
    }

    pub(in crate::engine) fn reserve_body(&mut self, name: SmolStr, is_made: bool) -> BodyId {
        let id = BodyId(self.bodies.len() as u32);
        self.body_by_name.insert(name.clone(), id);
        self.bodies.push(Body { name, is_made, ids: Vec::new(), by_name: HashMap::default() });
        id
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
