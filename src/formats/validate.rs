//! Checks a GraphDef's bytes against the schema and the limits. Most of a graph is decoded lazily or never, so damage
//! has to be caught here.

use super::schema::{MAX_NESTING, Message, Type};
use crate::{
    base::words,
    engine::ir::{
        node_field, wire,
        wire::{Value, WireError},
    },
};

/// Both limits count what is inside functions too. Without them a small gzip could ask for any amount of memory.
const MAX_NODES: usize = 4_000_000;
const MAX_INPUTS: usize = 16_000_000;

#[derive(Debug, thiserror::Error)]
pub enum InvalidGraph {
    #[error("{} has messages nested deeper than the limit of {MAX_NESTING}", node_or_file(node))]
    TooDeep { node: Option<String> },
    #[error("{} is damaged: {cause}", node_or_file(node))]
    Damaged { node: Option<String>, cause: WireError },
    #[error("it exceeds the limit of {}", words::count(MAX_NODES, "node"))]
    TooManyNodes,
    #[error("it exceeds the limit of {}", words::count(MAX_INPUTS, "edge"))]
    TooManyInputs,
}

fn node_or_file(node: &Option<String>) -> String {
    match node {
        Some(name) => format!("node `{name}`"),
        None => "it".to_owned(),
    }
}

/// `parts` together are one GraphDef.
pub fn validate(parts: &[&[u8]]) -> Result<(), InvalidGraph> {
    let node_def = Message::declared("tensorflow.NodeDef");
    let mut validator = Validator { node_def, nodes: 0, inputs: 0, current_node: None };
    for part in parts {
        let checked = validator.check_message(Message::declared("tensorflow.GraphDef"), part, 0);
        checked.map_err(|fault| validator.explain(fault))?;
    }
    Ok(())
}

/// An [`InvalidGraph`] without the node's name. It is small, since each message's check returns one or none.
enum Fault {
    TooDeep,
    Damaged(WireError),
    TooManyNodes,
    TooManyInputs,
}

struct Validator<'a> {
    node_def: &'static Message,
    nodes: usize,
    inputs: usize,
    /// The `NodeDef` that is being checked, for an error to name.
    current_node: Option<&'a [u8]>,
}

impl<'a> Validator<'a> {
    fn node_name(&self) -> Option<String> {
        let name = wire::all(self.current_node?, node_field::NAME).next()?.bytes()?;
        Some(String::from_utf8_lossy(name).into_owned())
    }

    fn explain(&self, fault: Fault) -> InvalidGraph {
        match fault {
            Fault::TooDeep => InvalidGraph::TooDeep { node: self.node_name() },
            Fault::Damaged(cause) => InvalidGraph::Damaged { node: self.node_name(), cause },
            Fault::TooManyNodes => InvalidGraph::TooManyNodes,
            Fault::TooManyInputs => InvalidGraph::TooManyInputs,
        }
    }

    fn check_message(&mut self, message: &'static Message, bytes: &'a [u8], depth: usize) -> Result<(), Fault> {
        if depth > MAX_NESTING {
            return Err(Fault::TooDeep);
        }
        let is_node = std::ptr::eq(message, self.node_def);
        if is_node {
            self.nodes += 1;
            if self.nodes > MAX_NODES {
                return Err(Fault::TooManyNodes);
            }
            self.current_node = Some(bytes);
        }
        for stored in wire::try_fields(bytes) {
            let stored = stored.map_err(Fault::Damaged)?;
            let Value::Bytes(content) = stored.value else { continue };
            let Some(field) = message.field_numbered(stored.number) else { continue };
            if let Some(inner) = field.message() {
                self.check_message(inner, content, depth + 1)?;
            } else if field.kind == Type::String && !content.is_ascii() && str::from_utf8(content).is_err() {
                return Err(Fault::Damaged(WireError::NotUtf8));
            }
            if is_node && field.number == node_field::INPUT {
                self.inputs += 1;
                if self.inputs > MAX_INPUTS {
                    return Err(Fault::TooManyInputs);
                }
            }
        }
        if is_node {
            self.current_node = None;
        }
        Ok(())
    }
}
