//! What sets two graphs apart, whoever made them: as a list, and as rewrites that turn one into the other.

mod adopt;
mod difference;
mod groups;
mod matching;
mod structure;
mod values;

use itertools::Itertools;

pub use self::{
    adopt::{Adoption, Step},
    difference::{Changed, Difference, Listed, Summary},
    matching::Matching,
    values::Leniency,
};
use super::{
    infer::{State, View, functions, infer, label_layouts},
    ir::{Attr, Endpoints, Graph, Model, Node, NodeId, Output, Roles},
    trace::Swap,
};

/// A model with its shapes.
pub struct Side<'a> {
    pub model: &'a Model,
    pub state: State,
    pub roles: Roles,
}

impl<'a> Side<'a> {
    /// With all its functions. The `endpoints` count if the model has them.
    pub fn whole(model: &'a Model, endpoints: Endpoints) -> Self {
        let roles =
            Roles::new(model, endpoints).or_else(|_| Roles::new(model, Endpoints::default())).unwrap_or_default();
        let mut graph = model.graph.clone();
        functions::graft_every(model, &mut graph);
        Self::of(model, graph, roles)
    }

    pub fn of(model: &'a Model, graph: Graph, roles: Roles) -> Self {
        let mut shapes = infer(model, &graph, &roles, View::Declared).shapes;
        label_layouts(&graph, &roles, &mut shapes);
        Self { model, state: State { graph, shapes }, roles }
    }
}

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

    fn spell(self, graph: &Graph, node: &Node) -> Option<String> {
        let spelled = match self {
            Self::Op => node.op.to_string(),
            Self::Input(index) => graph.spell(node.input(index)?).to_string(),
            Self::ControlInputs => node.control_inputs().map(|id| &graph[id].name).sorted().join(", "),
            Self::Device => node.device.to_string(),
            Self::Attr(key) => match node.attr(key)?.constant() {
                Some(constant) => format!("{} {} {constant}", constant.dtype, constant.shape),
                None => node.attr(key)?.to_string(),
            },
        };
        (!spelled.is_empty()).then_some(spelled)
    }
}

/// Two graphs, and which of their nodes stand for each other.
#[derive(Clone, Copy)]
pub struct Pairing<'a> {
    pub before: &'a State,
    pub after: &'a State,
    pub matching: &'a Matching,
    pub leniency: Leniency<'a>,
}

impl<'a> Pairing<'a> {
    fn is_same_function(self, old: &str, new: &str) -> bool {
        let matched = || self.matching.body_before(self.after.graph.body_named(new)?);
        old == new || matched().is_some_and(|body| self.before.graph.body_named(old) == Some(body))
    }

    fn is_same_value(self, old: Option<Attr>, new: Option<Attr>) -> bool {
        values::is_same(old, new, &|old, new| self.is_same_function(old, new))
    }

    fn is_same_tensor(self, old: Output, new: Output) -> bool {
        self.matching.before(new.node).is_some_and(|own| new.of(own) == old)
    }

    /// Empty for two nodes that are the same, but for their names.
    pub fn parts(self, before: NodeId, after: NodeId) -> Vec<Part<'a>> {
        let (old, new) = (&self.before.graph[before], &self.after.graph[after]);
        let mut parts = Vec::from_iter((!self.is_same_function(old.op.name(), new.op.name())).then_some(Part::Op));
        let is_moved =
            |&index: &usize| !old.input(index).zip(new.input(index)).is_some_and(|(a, b)| self.is_same_tensor(a, b));
        parts.extend((0..old.data_inputs().len().max(new.data_inputs().len())).filter(is_moved).map(Part::Input));
        let awaited = new.control_inputs().map(|id| self.matching.before(id)).sorted().dedup();
        parts.extend(awaited.ne(old.control_inputs().map(Some).sorted().dedup()).then_some(Part::ControlInputs));
        parts.extend((!self.leniency.is_same_device(old, new)).then_some(Part::Device));
        let keys = old.own_attrs().into_keys().merge(new.own_attrs().into_keys()).dedup();
        let differs = |key: &&str| !self.leniency.ignores(key) && !self.is_same_value(old.attr(key), new.attr(key));
        parts.extend(keys.filter(differs).map(Part::Attr));
        parts
    }

    fn values(self, part: Part, before: NodeId, after: NodeId) -> Swap<Option<String>> {
        let (old, new) = (&self.before.graph, &self.after.graph);
        Swap { before: part.spell(old, &old[before]), after: part.spell(new, &new[after]) }
    }
}
