//! What a plugin can learn about its graph.

use std::sync::OnceLock;

use passlens::unstable::engine::{
    infer::{Shapes, Tensor, View, infer, proven_facts},
    ir::{AttrBuf, Model, Output, Roles, wire, wire::WireType},
    passes::plugin::Item,
};

/// `TF_GrapplerItem`
pub struct GrapplerItem {
    pub model: Model,
    pub names: Item,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Inputs,
    Outputs,
}

/// `TF_GraphProperties`
pub struct Properties<'a> {
    item: &'a GrapplerItem,
    table: Option<Table>,
}

struct Table {
    shapes: Shapes,
    roles: Roles,
    trusts_feeds: bool,
    with_values: Vec<End>,
    /// By node and port: the integers that shape arithmetic gives.
    folded: OnceLock<Vec<Vec<Option<AttrBuf>>>>,
}

impl<'a> Properties<'a> {
    pub fn new(item: &'a GrapplerItem) -> Self {
        Self { item, table: None }
    }

    pub fn infer(&mut self, trusts_feeds: bool, with_values: Vec<End>) -> Result<(), String> {
        let model = &self.item.model;
        let roles = self.item.names.roles_in(model)?;
        let view = if trusts_feeds { View::Declared } else { View::Grappler { trust_feeds: false } };
        let shapes = infer(model, &model.graph, &roles, view).shapes;
        self.table = Some(Table { shapes, roles, trusts_feeds, with_values, folded: OnceLock::new() });
        Ok(())
    }

    /// Empty for an unknown node, and before any inference.
    pub fn ports(&self, node: &str, end: End) -> Vec<Output> {
        let graph = &self.item.model.graph;
        match (graph.named(node).zip(self.table.as_ref()), end) {
            (Some((id, _)), End::Inputs) => graph[id].data_inputs().to_vec(),
            (Some((id, table)), End::Outputs) => {
                (0..table.shapes.outputs(id).len()).map(|port| id.output(port)).collect()
            }
            (None, _) => Vec::new(),
        }
    }

    pub fn tensor(&self, port: Output) -> Tensor {
        self.table.as_ref().map(|table| table.shapes[port].clone()).unwrap_or_default()
    }

    /// As an `OpInfo.TensorProperties`.
    pub fn encode(&self, port: Output, end: End) -> Vec<u8> {
        let (Tensor { dtype, shape, .. }, mut out) = (self.tensor(port), Vec::new());
        wire::put_key(&mut out, 1, WireType::Varint);
        wire::put_varint(&mut out, dtype.number() as u64);
        for (number, attr) in [(2, Some(AttrBuf::shape(&shape))), (3, self.value(port, end))] {
            // An `AttrValue` has the message that is wanted as its one field.
            let content = attr.as_ref().and_then(|attr| wire::fields(attr.as_attr().0).next()?.value.bytes());
            content.into_iter().for_each(|content| wire::put_bytes(&mut out, number, content));
        }
        out
    }

    fn value(&self, port: Output, end: End) -> Option<AttrBuf> {
        let (model, node) = (&self.item.model, &self.item.model.graph[port.node]);
        let table = self.table.as_ref().filter(|table| table.with_values.contains(&end))?;
        if self.item.names.fed.iter().any(|fed| *fed == node.name) {
            return None;
        }
        if node.is("Const") {
            return node.own_attr("value").map(AttrBuf::from);
        }
        let fold = || {
            let facts = proven_facts(model, &model.graph, &table.roles).into_iter();
            let value = |fact: passlens::unstable::engine::infer::Fact| {
                let values: Option<Vec<_>> =
                    fact.value.filter(|_| fact.dtype.is_index())?.iter().map(|element| (*element)?.int()).collect();
                Some(AttrBuf::index_tensor(fact.dtype, fact.shape.dims()?, &values?))
            };
            facts.map(|facts| facts.into_iter().map(value).collect()).collect()
        };
        table.trusts_feeds.then(|| table.folded.get_or_init(fold))?.get(port.node.index())?.get(port.port())?.clone()
    }
}
