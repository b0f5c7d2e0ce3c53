//! Keeps a signature true when the graph has other inputs than in the file, after `--bind` or a cut.

use super::{
    read::{read_signature, text},
    signatures::retyped,
};
use crate::{
    engine::ir::{Graph, NodeId, ancestors, wire},
    formats::fields::{signature_def, tensor_info},
};

/// The signature without the inputs that are gone or constant, and with the new ones that its outputs need. `None` if
/// that is the signature as it is.
pub fn with_other_inputs(signature: &[u8], original: &Graph, graph: &Graph) -> Option<Vec<u8>> {
    let is_input = |graph: &Graph, id: NodeId| graph[id].op.name().starts_with("Placeholder");
    let was_input = |id: NodeId| original.named(&graph[id].name).is_some_and(|old| is_input(original, old));
    let mut added: Vec<_> = graph.ids().filter(|&id| is_input(graph, id) && !was_input(id)).collect();
    let is_cut = !added.is_empty();
    if is_cut {
        let outputs = read_signature(signature).ok()?.outputs;
        let is_needed = ancestors(graph, outputs.iter().filter_map(|port| Some(graph.find(&port.tensor)?.node)));
        added.retain(|id| is_needed[id.index()]);
    }
    let has_left = |info: &[u8]| {
        let name = text(wire::messages(info, tensor_info::NAME).last().unwrap_or_default());
        let Some(tensor) = graph.find(&name) else { return false };
        let is_bound =
            graph[tensor.node].is("Const") && original.find(&name).is_some_and(|old| !original[old.node].is("Const"));
        is_bound || (is_cut && !graph.contains(tensor.node))
    };

    let mut bytes = Vec::new();
    for field in wire::fields(signature) {
        let (_, info) = wire::map_entry(field.value.bytes().unwrap_or_default());
        if field.number != signature_def::INPUTS || !has_left(info) {
            bytes.extend(field.raw);
        }
    }
    for id in added {
        let node = &graph[id];
        let mut info = Vec::new();
        wire::put_bytes(&mut info, tensor_info::NAME, format!("{}:0", node.name).as_bytes());
        let shape = node.attr("shape").and_then(|shape| shape.shape()).unwrap_or_default();
        // Python takes a key as the name of a parameter.
        let key = node.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        wire::put_map_entry(
            &mut bytes,
            signature_def::INPUTS,
            key.as_bytes(),
            &retyped(&info, node.dtype_attr("dtype"), &shape),
        );
    }
    if bytes == signature { None } else { Some(bytes) }
}
