//! What a plugin can learn about its graph.

use std::sync::OnceLock;

use passlens::unstable::engine::{
    infer::{Fact, Shapes, Tensor, View, infer, proven_facts},
    ir::{AttrBuf, Model, Output, Roles, RolesError, wire, wire::WireType},
    passes::plugin::Item,
};

/// `TF_GrapplerItem`
pub struct GrapplerItem {
    pub model: Model,
    pub names: Item,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Inputs,
    Outputs,
}

/// What inference takes the shapes of fed tensors to be: `assume_valid_feeds`.
#[derive(Clone, Copy, PartialEq)]
pub enum Feeds {
    AsDeclared,
    Unknown,
}

/// `TF_GraphProperties`
pub struct Properties<'a> {
    item: &'a GrapplerItem,
    /// `None` until the plugin calls `TF_InferStatically`.
    inferred: Option<Inferred>,
}

struct Inferred {
    shapes: Shapes,
    roles: Roles,
    feeds: Feeds,
    /// Which ports the plugin wants the values of too.
    with_values: Vec<Direction>,
    /// By node and port: the integers that shape arithmetic gives.
    folded: OnceLock<Vec<Vec<Option<AttrBuf>>>>,
}

impl<'a> Properties<'a> {
    pub fn new(item: &'a GrapplerItem) -> Self {
        Self { item, inferred: None }
    }

    pub fn infer(&mut self, feeds: Feeds, with_values: Vec<Direction>) -> Result<(), RolesError> {
        let model = &self.item.model;
        let roles = self.item.names.roles_in(model)?;
        let view = match feeds {
            Feeds::AsDeclared => View::Declared,
            Feeds::Unknown => View::Grappler { trust_feeds: false },
        };
        let shapes = infer(model, &model.graph, &roles, view).shapes;
        self.inferred = Some(Inferred { shapes, roles, feeds, with_values, folded: OnceLock::new() });
        Ok(())
    }

    /// Empty for an unknown node, and before any inference.
    pub fn ports(&self, node: &str, direction: Direction) -> Vec<Output> {
        let graph = &self.item.model.graph;
        let (Some(id), Some(inferred)) = (graph.named(node), &self.inferred) else { return Vec::new() };
        match direction {
            Direction::Inputs => graph[id].data_inputs().to_vec(),
            Direction::Outputs => (0..inferred.shapes.outputs(id).len()).map(|port| id.output(port)).collect(),
        }
    }

    pub fn tensor(&self, port: Output) -> Tensor {
        self.inferred.as_ref().map(|inferred| inferred.shapes[port].clone()).unwrap_or_default()
    }

    /// As an `OpInfo.TensorProperties`.
    pub fn encode(&self, port: Output, direction: Direction) -> Vec<u8> {
        const DTYPE: u32 = 1;
        const SHAPE: u32 = 2;
        const VALUE: u32 = 3;
        let Tensor { dtype, shape, .. } = self.tensor(port);
        let mut out = Vec::new();
        wire::put_key(&mut out, DTYPE, WireType::Varint);
        wire::put_varint(&mut out, dtype.number() as u64);
        put_content(&mut out, SHAPE, &AttrBuf::shape(&shape));
        if let Some(value) = self.value(port, direction) {
            put_content(&mut out, VALUE, &value);
        }
        out
    }

    fn value(&self, port: Output, direction: Direction) -> Option<AttrBuf> {
        let model = &self.item.model;
        let node = &model.graph[port.node];
        let inferred = self.inferred.as_ref()?;
        if !inferred.with_values.contains(&direction) || self.item.names.fed.iter().any(|fed| *fed == node.name) {
            return None;
        }
        if node.is("Const") {
            return node.own_attr("value").map(AttrBuf::from);
        }
        if inferred.feeds == Feeds::Unknown {
            return None;
        }
        let folded = inferred.folded.get_or_init(|| {
            let facts_by_node = proven_facts(model, &model.graph, &inferred.roles).into_iter();
            facts_by_node.map(|facts| facts.into_iter().map(integer_tensor).collect()).collect()
        });
        folded.get(port.node.index())?.get(port.port())?.clone()
    }
}

/// Writes the shape or the tensor that an `AttrValue` has as its one field.
fn put_content(out: &mut Vec<u8>, number: u32, attr: &AttrBuf) {
    if let Some(field) = wire::fields(attr.as_attr().0).next()
        && let Some(content) = field.value.bytes()
    {
        wire::put_bytes(out, number, content);
    }
}

/// `None` unless the tensor holds integers, all of which are known.
fn integer_tensor(fact: Fact) -> Option<AttrBuf> {
    if !fact.dtype.is_index() {
        return None;
    }
    let values: Vec<_> = fact.value?.iter().map(|element| (*element)?.int()).collect::<Option<_>>()?;
    Some(AttrBuf::index_tensor(fact.dtype, fact.shape.dims()?, &values))
}
