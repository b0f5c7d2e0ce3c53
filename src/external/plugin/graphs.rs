//! Graphs as they cross the interface.

use crate::{
    engine::ir::{Encoded, Graph, Model, NodeId, node_field, wire},
    formats::{LIBRARY, NODE},
};

/// The nodes of a `GraphDef`, with all their attributes written out, as they are inside TensorFlow.
pub fn placed_nodes<'a>(graph: &Graph, default_device: impl Fn(NodeId) -> Option<&'a str>) -> Vec<u8> {
    let (mut out, mut encoded, mut more) = (Vec::new(), Encoded::default(), Vec::new());
    for id in graph.ids() {
        let node = &graph[id];
        more.clear();
        if let Some(device) = node.device.is_empty().then(|| default_device(id)).flatten() {
            wire::put_bytes(&mut more, node_field::DEVICE, device.as_bytes());
        }
        let declared = node.op.signature().into_iter().flat_map(|op| &op.attr).map(|attr| attr.name.as_str());
        for (key, value) in declared
            .filter(|key| node.own_attr(key).is_none())
            .filter_map(|key| Some((key, node.op.default_attr(key)?)))
        {
            wire::put_map_entry(&mut more, node_field::ATTR, key.as_bytes(), value.0);
        }
        encoded.set(graph, id);
        wire::put_header(&mut out, NODE, encoded.pieces().map(<[u8]>::len).sum::<usize>() + more.len());
        encoded.pieces().chain([&more[..]]).for_each(|piece| out.extend(piece));
    }
    out
}

/// What TensorFlow would give a plugin: placed nodes, and functions without their bodies.
pub fn for_plugin(model: &Model, default_device: Option<&str>) -> Vec<u8> {
    const FUNCTION: u32 = 1;
    /// A `FunctionDef`'s nodes, results and control results.
    const BODY: [u32; 3] = [3, 4, 6];
    let mut out = placed_nodes(&model.graph, |_| default_device);
    for field in model.other_fields.iter().flat_map(|field| wire::fields(field)) {
        let (LIBRARY, Some(library)) = (field.number, field.value.bytes()) else {
            out.extend(field.raw);
            continue;
        };
        let mut stubs = Vec::new();
        for entry in wire::fields(library) {
            let kept = wire::fields(entry.value.bytes().unwrap_or_default())
                .filter(|part| entry.number != FUNCTION || !BODY.contains(&part.number));
            wire::put_bytes(&mut stubs, entry.number, &kept.map(|part| part.raw).collect::<Vec<_>>().concat());
        }
        wire::put_bytes(&mut out, LIBRARY, &stubs);
    }
    out
}

/// The nodes of a plugin's result, with all else as it was before.
pub fn with_library_of(result: &[u8], original: &[u8]) -> Vec<u8> {
    let nodes = wire::fields(result).filter(|field| field.number == NODE);
    nodes
        .chain(wire::fields(original).filter(|field| field.number != NODE))
        .map(|field| field.raw)
        .collect::<Vec<_>>()
        .concat()
}
