//! Keeps a signature true when the graph has other inputs than in the file, after `--bind` or a cut.

use super::{
    read::{read_signature, text},
    signatures::retyped,
};
use crate::{
    engine::{
        infer::Tensor,
        ir::{Graph, NodeId, Output, ancestors, wire},
    },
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
        put_input(&mut bytes, graph, id);
    }
    if bytes == signature { None } else { Some(bytes) }
}

/// A signature from the placeholders that `outputs` need, to those outputs.
pub fn signature_of_piece(graph: &Graph, outputs: &[(Output, Tensor)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let is_needed = ancestors(graph, outputs.iter().map(|(output, _)| output.node));
    for id in graph.ids().filter(|&id| is_needed[id.index()] && graph[id].is("Placeholder")) {
        put_input(&mut bytes, graph, id);
    }
    for (output, tensor) in outputs {
        put_port(&mut bytes, signature_def::OUTPUTS, graph, *output, tensor);
    }
    wire::put_bytes(&mut bytes, signature_def::METHOD_NAME, b"tensorflow/serving/predict");
    bytes
}

fn put_input(signature: &mut Vec<u8>, graph: &Graph, id: NodeId) {
    let node = &graph[id];
    let shape = node.attr("shape").and_then(|shape| shape.shape()).unwrap_or_default();
    let tensor = Tensor::new(node.dtype_attr("dtype").unwrap_or_default(), shape);
    put_port(signature, signature_def::INPUTS, graph, id.output(0), &tensor);
}

fn put_port(signature: &mut Vec<u8>, field: u32, graph: &Graph, output: Output, tensor: &Tensor) {
    let (name, port) = (&graph[output.node].name, output.port());
    let mut info = Vec::new();
    wire::put_bytes(&mut info, tensor_info::NAME, format!("{name}:{port}").as_bytes());
    let key = if port == 0 { name.to_string() } else { format!("{name}:{port}") };
    // Python takes a key as the name of a parameter.
    let key = key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    wire::put_map_entry(signature, field, key.as_bytes(), &retyped(&info, Some(tensor.dtype), &tensor.shape));
}
