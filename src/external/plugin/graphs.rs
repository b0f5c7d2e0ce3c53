//! Graphs as they cross the interface.

use crate::{
    engine::ir::{Encoded, Graph, Model, Node, NodeId, node_field, wire, wire::Value},
    formats::fields::{function_def, function_library, graph_def},
};

/// The nodes of a `GraphDef` as they are inside TensorFlow: with a device, and with all their attributes written out.
pub fn placed_nodes<'a>(graph: &Graph, default_device: impl Fn(NodeId) -> Option<&'a str>) -> Vec<u8> {
    let mut out = Vec::new();
    let mut encoded = Encoded::default();
    let mut added_fields = Vec::new();
    for id in graph.ids() {
        let node = &graph[id];
        added_fields.clear();
        if node.device.is_empty()
            && let Some(device) = default_device(id)
        {
            wire::put_bytes(&mut added_fields, node_field::DEVICE, device.as_bytes());
        }
        put_default_attributes(&mut added_fields, node);

        encoded.set(graph, id);
        let length = encoded.pieces().map(<[u8]>::len).sum::<usize>() + added_fields.len();
        wire::put_header(&mut out, graph_def::NODE, length);
        for piece in encoded.pieces() {
            out.extend(piece);
        }
        out.extend(&added_fields);
    }
    out
}

/// Writes the attributes that the node leaves to its op's defaults.
fn put_default_attributes(out: &mut Vec<u8>, node: &Node) {
    let Some(signature) = node.op.signature() else { return };
    for declared in &signature.attr {
        let key = declared.name.as_str();
        if node.own_attr(key).is_none()
            && let Some(value) = node.op.default_attr(key)
        {
            wire::put_map_entry(out, node_field::ATTR, key.as_bytes(), value.0);
        }
    }
}

/// What TensorFlow would give a plugin: placed nodes, and functions without their bodies.
pub fn for_plugin(model: &Model, default_device: Option<&str>) -> Vec<u8> {
    let mut out = placed_nodes(&model.graph, |_| default_device);
    for field in model.other_fields.iter().flat_map(|field| wire::fields(field)) {
        match (field.number, field.value) {
            (graph_def::LIBRARY, Value::Bytes(library)) => {
                wire::put_bytes(&mut out, graph_def::LIBRARY, &without_bodies(library));
            }
            _ => out.extend(field.raw),
        }
    }
    out
}

fn without_bodies(library: &[u8]) -> Vec<u8> {
    const BODY: [u32; 3] = [function_def::NODE, function_def::RETURN, function_def::CONTROL_RETURN];
    let mut stubs = Vec::new();
    for entry in wire::fields(library) {
        let is_function = entry.number == function_library::FUNCTION;
        let mut stub = Vec::new();
        for field in wire::fields(entry.value.bytes().unwrap_or_default()) {
            if !(is_function && BODY.contains(&field.number)) {
                stub.extend(field.raw);
            }
        }
        wire::put_bytes(&mut stubs, entry.number, &stub);
    }
    stubs
}

/// The nodes of a plugin's result, with all else as it was before.
pub fn with_library_of(result: &[u8], original: &[u8]) -> Vec<u8> {
    let nodes = wire::fields(result).filter(|field| field.number == graph_def::NODE);
    let others = wire::fields(original).filter(|field| field.number != graph_def::NODE);
    nodes.chain(others).map(|field| field.raw).collect::<Vec<_>>().concat()
}
