//! Compares the nodes that a matching has paired.

use itertools::Itertools;

use super::{DiffOptions, Matching, values, version::BodyPair};
use crate::engine::{
    infer::State,
    ir::{Attr, Graph, Node, NodeId, Output, sorted_in},
    trace::Swap,
};

/// Where a node differs from its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Op,
    Input(usize),
    ControlInputs,
    Device,
    Attr(&'a str),
}

impl Part<'_> {
    pub fn is_wiring(self) -> bool {
        matches!(self, Self::Input(_) | Self::ControlInputs)
    }

    pub fn name(self) -> String {
        match self {
            Self::Op => "op".to_owned(),
            Self::Input(index) => format!("input {index}"),
            Self::ControlInputs => "control inputs".to_owned(),
            Self::Device => "device".to_owned(),
            Self::Attr(key) => key.to_owned(),
        }
    }

    /// What a node has in this part, as text. `None` if it has nothing there.
    fn spell(self, graph: &Graph, node: &Node) -> Option<String> {
        let spelled = match self {
            Self::Op => node.op.to_string(),
            Self::Input(index) => graph.spell(node.input(index)?).to_string(),
            Self::ControlInputs => node.control_inputs().map(|id| &graph[id].name).sorted().join(", "),
            Self::Device => node.device.to_string(),
            Self::Attr(key) => {
                let attr = node.attr(key)?;
                match attr.constant() {
                    Some(constant) => format!("{} {} {constant}", constant.dtype, constant.shape),
                    None => attr.to_string(),
                }
            }
        };
        (!spelled.is_empty()).then_some(spelled)
    }
}

/// A node, by its ids in the graphs that have it.
#[derive(Clone, Copy)]
pub(super) enum NodePair {
    Added { after: NodeId },
    Removed { before: NodeId },
    Matched { before: NodeId, after: NodeId },
}

impl NodePair {
    pub fn before(self) -> Option<NodeId> {
        match self {
            Self::Removed { before } | Self::Matched { before, .. } => Some(before),
            Self::Added { .. } => None,
        }
    }

    pub fn after(self) -> Option<NodeId> {
        match self {
            Self::Added { after } | Self::Matched { after, .. } => Some(after),
            Self::Removed { .. } => None,
        }
    }
}

/// Two graphs, and which of their nodes stand for each other.
#[derive(Clone, Copy)]
pub struct Pairing<'a> {
    pub before: &'a State,
    pub after: &'a State,
    pub matching: &'a Matching,
    pub options: DiffOptions<'a>,
}

impl<'a> Pairing<'a> {
    /// Every node of two matched bodies: producers before their readers, and the removed nodes last.
    pub(super) fn pairs(self, bodies: BodyPair) -> Vec<NodePair> {
        let mut pairs = Vec::new();
        for after in sorted_in(&self.after.graph, bodies.after).order {
            pairs.push(match self.matching.before(after) {
                Some(before) => NodePair::Matched { before, after },
                None => NodePair::Added { after },
            });
        }
        for before in self.before.graph.ids_in(bodies.before) {
            if self.matching.after(before).is_none() {
                pairs.push(NodePair::Removed { before });
            }
        }
        pairs
    }

    /// The parts in which two nodes differ. Their names do not count.
    pub fn parts(self, before: NodeId, after: NodeId) -> Vec<Part<'a>> {
        let old = &self.before.graph[before];
        let new = &self.after.graph[after];
        let mut parts = Vec::new();
        // An op may be the name of a function.
        if !self.is_same_function(old.op.name(), new.op.name()) {
            parts.push(Part::Op);
        }
        for index in 0..old.data_inputs().len().max(new.data_inputs().len()) {
            match (old.input(index), new.input(index)) {
                (Some(old_input), Some(new_input)) if self.is_same_tensor(old_input, new_input) => {}
                _ => parts.push(Part::Input(index)),
            }
        }
        if !self.has_same_control_inputs(old, new) {
            parts.push(Part::ControlInputs);
        }
        if !self.options.is_same_device(old, new) {
            parts.push(Part::Device);
        }
        for key in old.own_attrs().into_keys().merge(new.own_attrs().into_keys()).dedup() {
            if !self.options.ignores(key) && !self.is_same_value(old.attr(key), new.attr(key)) {
                parts.push(Part::Attr(key));
            }
        }
        parts
    }

    /// What each of two nodes has in one part, as text.
    pub(super) fn values(self, part: Part, before: NodeId, after: NodeId) -> Swap<Option<String>> {
        let (old, new) = (&self.before.graph, &self.after.graph);
        Swap { before: part.spell(old, &old[before]), after: part.spell(new, &new[after]) }
    }

    fn is_same_function(self, old: &str, new: &str) -> bool {
        if old == new {
            return true;
        }
        let matched = self.after.graph.body_named(new).and_then(|body| self.matching.body_before(body));
        matched.is_some() && matched == self.before.graph.body_named(old)
    }

    pub(super) fn is_same_value(self, old: Option<Attr>, new: Option<Attr>) -> bool {
        values::is_same(old, new, &|old, new| self.is_same_function(old, new))
    }

    pub(super) fn is_same_tensor(self, old: Output, new: Output) -> bool {
        self.matching.before(new.node) == Some(old.node) && new.port() == old.port()
    }

    /// Order and repeats do not count.
    fn has_same_control_inputs(self, old: &Node, new: &Node) -> bool {
        let old_inputs = old.control_inputs().map(Some).sorted().dedup();
        let new_inputs = new.control_inputs().map(|id| self.matching.before(id)).sorted().dedup();
        old_inputs.eq(new_inputs)
    }
}
