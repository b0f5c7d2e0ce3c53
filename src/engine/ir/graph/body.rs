//! The bodies of functions. Their nodes share the graph's ids, so that edits, remarks and shapes reach them too.

use std::ops::Range;

use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};

use super::{Graph, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BodyId(pub(super) u32);

/// The body of one function. Its `_Arg` and `_Retval` nodes, in order, are the function's signature.
#[derive(Clone, Debug)]
pub struct Body {
    pub name: SmolStr,
    pub kind: BodyKind,
    /// The library function that this body is, or is a copy of.
    pub origin: SmolStr,
    /// A `NoOp` that is never written. It waits for the nodes that must run though no result needs them.
    pub control_sink: Option<NodeId>,
    pub(super) ids: Vec<NodeId>,
    /// How many of `ids` the function came with. Passes have added the rest.
    pub(super) original_count: usize,
    pub(super) by_name: HashMap<SmolStr, NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyKind {
    /// A function of the library that the fetches reach. Passes may edit it.
    Library,
    /// Any other function of the library. It is there only to be looked at.
    Shown,
    /// A pass's copy of a `Library` function.
    Copy,
    /// A function that a pass has made to work on whole batches.
    Vectorized,
    /// The part of such a function that must still run on one element after the other, in a Map of its own.
    SplitOff,
}

impl BodyKind {
    /// The kinds whose nodes an export takes from the graph. Any other function is written as the file has it.
    pub const WRITTEN: [Self; 4] = [Self::Library, Self::Copy, Self::Vectorized, Self::SplitOff];
    /// The kinds that a pass makes.
    pub const MADE: [Self; 3] = [Self::Copy, Self::Vectorized, Self::SplitOff];
}

impl Body {
    /// Whether passes can edit the body, so that it differs from phase to phase.
    pub fn is_editable(&self) -> bool {
        matches!(self.kind, BodyKind::Library | BodyKind::Copy)
    }
}

/// How a node relates to the batch that its function is called with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// The node gives one value for all elements, or knows of no batch.
    #[default]
    Whole,
    /// The node's outputs hold a value for each element, along this axis.
    Stacked(u8),
    /// As `Stacked(0)`, with the elements' own first axis merged into that of the batch.
    Merged,
    /// The node runs once for each element, inside this `MapDefun`.
    Wrapped(NodeId),
}

impl Place {
    pub const STACKED: Self = Self::Stacked(0);

    pub fn wrapper(self) -> Option<NodeId> {
        match self {
            Self::Wrapped(wrapper) => Some(wrapper),
            _ => None,
        }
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

    pub fn body_named(&self, name: &str) -> Option<BodyId> {
        self.body_by_name.get(name).copied()
    }

    /// `None` for a node of the main graph.
    #[inline]
    pub fn body_of(&self, id: NodeId) -> Option<BodyId> {
        *self.body_by_node.get(id)?
    }

    pub fn place(&self, id: NodeId) -> Place {
        self.places.get(id).copied().unwrap_or_default()
    }

    /// Whether a node is a `MapDefun` that holds nodes by their [`Place`], and so has no edges.
    pub fn is_wrapper(&self, id: NodeId) -> bool {
        self.body_of(id).is_some() && self[id].is("MapDefun") && self[id].inputs().is_empty()
    }

    /// [`Self::ids`], of a function or of the main graph.
    pub fn ids_in(&self, body: Option<BodyId>) -> impl DoubleEndedIterator<Item = NodeId> {
        let ids = match body {
            Some(body) => &self.body(body).ids,
            None => &self.order,
        };
        ids.iter().copied().filter(|&id| self.contains(id))
    }

    /// [`Self::named`], in a function or in the main graph.
    pub fn named_in(&self, body: Option<BodyId>, name: &str) -> Option<NodeId> {
        match body {
            Some(body) => self.body(body).by_name.get(name).copied(),
            None => self.named(name),
        }
    }

    /// `wanted`, with a number added if any node has that name at any step.
    pub fn free_name(&self, body: Option<BodyId>, wanted: &str) -> SmolStr {
        const SMALL_NUMBERS: Range<usize> = 1..16;

        let is_free = |name: &str| self.named_in(body, name).is_none();
        if is_free(wanted) {
            return wanted.into();
        }
        // Counting on from the number of ids keeps this fast for a name that is asked for thousands of times.
        let numbers = SMALL_NUMBERS.chain(self.id_bound()..);
        numbers.map(|number| format_smolstr!("{wanted}_{number}")).find(|name| is_free(name)).unwrap_or_default()
    }

    /// A node's name, as `function/node` if it is in a function.
    pub fn full_name(&self, id: NodeId) -> String {
        match self.body_of(id) {
            Some(body) => format!("{}/{}", self.body(body).name, self[id].name),
            None => self[id].name.to_string(),
        }
    }

    /// The node that `function/node` means. Either name may itself have slashes.
    pub fn named_in_full(&self, path: &str) -> Option<NodeId> {
        path.match_indices('/').find_map(|(slash, _)| {
            let body = self.body_named(&path[..slash])?;
            self.named_in(Some(body), &path[slash + 1..])
        })
    }

    /// Whether a function has any node at this step.
    pub fn has_nodes(&self, body: BodyId) -> bool {
        self.ids_in(Some(body)).next().is_some()
    }

    /// The functions of one kind that exist at this step.
    pub fn bodies_of(&self, kind: BodyKind) -> impl Iterator<Item = BodyId> {
        self.bodies().filter(move |&id| {
            let body = self.body(id);
            body.kind == kind && self.has_nodes(id) && !self.is_dropped(&body.name)
        })
    }

    pub fn is_dropped(&self, function: &str) -> bool {
        self.dropped.contains(function)
    }

    pub fn has_dropped_functions(&self) -> bool {
        !self.dropped.is_empty()
    }

    /// A function's `_Arg` nodes or its `_Retval` nodes, in order.
    pub fn ports(&self, body: BodyId, op: &str) -> impl Iterator<Item = NodeId> {
        self.ids_in(Some(body)).filter(move |&id| self[id].is(op))
    }
}
