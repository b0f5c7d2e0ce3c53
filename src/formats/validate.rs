//! Checks a GraphDef's bytes against the schema and the limits. Most of a graph is decoded lazily or never, so damage
//! has to be caught here.

use super::schema::{MAX_NESTING, Message, SCHEMA, Type};
use crate::{
    base::words,
    engine::ir::{
        wire,
        wire::{Value, WireError},
    },
};

/// Both count what is inside functions too. Without them a small gzip could ask for any amount of memory.
const MAX_NODES: usize = 4_000_000;
const MAX_INPUTS: usize = 16_000_000;

pub fn validate(parts: &[&[u8]]) -> Result<(), String> {
    let mut walk = Walk { node_def: SCHEMA.declared("tensorflow.NodeDef"), nodes: 0, inputs: 0, node: None };
    parts.iter().try_for_each(|part| walk.message(SCHEMA.declared("tensorflow.GraphDef"), part, 0))
}

struct Walk<'a> {
    node_def: &'static Message,
    nodes: usize,
    inputs: usize,
    /// The `NodeDef` that the walk is in.
    node: Option<&'a [u8]>,
}

impl<'a> Walk<'a> {
    fn fault(&self, cause: &str) -> String {
        match self.node.and_then(|node| wire::all(node, 1).next()?.bytes()) {
            Some(name) => format!("node `{}` {cause}", String::from_utf8_lossy(name)),
            None => format!("it {cause}"),
        }
    }

    fn message(&mut self, message: &'static Message, bytes: &'a [u8], depth: usize) -> Result<(), String> {
        if depth > MAX_NESTING {
            return Err(self.fault(&format!("has messages nested deeper than the limit of {MAX_NESTING}")));
        }
        let is_node = std::ptr::eq(message, self.node_def);
        if is_node {
            (self.nodes, self.node) = (self.nodes + 1, Some(bytes));
        }
        for item in wire::try_fields(bytes) {
            let item = item.map_err(|error| self.fault(&format!("is damaged: {error}")))?;
            let field = message.fields.iter().find(|field| field.number == item.number);
            let (Some(field), Value::Bytes(content)) = (field, item.value) else { continue };
            if let Some(inner) = field.message() {
                self.message(inner, content, depth + 1)?;
            } else if field.kind == Type::String && !content.is_ascii() && str::from_utf8(content).is_err() {
                return Err(self.fault(&format!("is damaged: {}", WireError::NotUtf8)));
            }
            self.inputs += usize::from(is_node && field.name == "input");
            for (count, most, noun) in [(self.nodes, MAX_NODES, "node"), (self.inputs, MAX_INPUTS, "edge")] {
                if count > most {
                    return Err(format!("it exceeds the limit of {}", words::count(most, noun)));
                }
            }
        }
        self.node.take_if(|_| is_node);
        Ok(())
    }
}
