//! What every writer of a `FunctionDef` needs.

use std::{borrow::Cow, iter, slice};

use prost::Message;

use super::{DType, Graph, Library, Node, Output, fields::function, tensor_count};
use crate::engine::ir::{
    proto,
    proto::{OpDef, op_def::ArgDef},
    wire,
};

/// The attribute in which a function records the shapes that it was traced for.
pub const INPUT_SHAPES: &str = "_input_shapes";

/// A message in pieces, most of them slices of the file.
pub type Pieces<'a> = Vec<Cow<'a, [u8]>>;

/// One result of a function.
pub(super) struct ReturnValue {
    pub arg: ArgDef,
    /// The returned tensor, as it is spelled inside the function.
    pub tensor: String,
}

/// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
pub(super) fn spell_output(node: &Node, signature: Option<&OpDef>, port: usize) -> String {
    let Some(signature) = signature else { return node.name.to_string() };
    let mut index = port;
    for arg in &signature.output_arg {
        match tensor_count(slice::from_ref(arg), node) {
            Some(count) if count <= index => index -= count,
            _ => return [node.name.as_str(), &arg.name, &index.to_string()].join(":"),
        }
    }
    node.name.to_string()
}

/// As [`spell_output`], for any input in a body: also a control input, or an argument.
pub(super) fn spell_in_body(graph: &Graph, library: &Library, source: Output) -> String {
    let node = &graph[source.node];
    if source.is_control() {
        format!("^{}", node.name)
    } else if node.is("_Arg") {
        node.name.to_string()
    } else {
        spell_output(node, library.signature(&node.op), source.port())
    }
}

pub(super) fn arg_def(name: String, dtype: DType) -> ArgDef {
    ArgDef { name, r#type: dtype.number(), ..ArgDef::default() }
}

/// A function without its nodes. `signature` has the name and the arguments.
pub(super) fn head(signature: OpDef, results: Vec<ReturnValue>, control_outputs: Vec<String>) -> proto::FunctionDef {
    let ret = results.iter().map(|result| (result.arg.name.clone(), result.tensor.clone())).collect();
    let control_ret = control_outputs.iter().map(|name| (name.clone(), name.clone())).collect();
    let output_arg = results.into_iter().map(|result| result.arg).collect();
    let signature = Some(OpDef { output_arg, control_output: control_outputs, ..signature });
    proto::FunctionDef { signature, ret, control_ret, ..Default::default() }
}

/// The whole `FunctionDef`, from its [`head`] and its encoded nodes.
pub(super) fn assemble<'a>(head: &proto::FunctionDef, nodes: impl IntoIterator<Item = Pieces<'a>>) -> Pieces<'a> {
    let nodes = nodes.into_iter().flat_map(|node| framed(function::NODE, node));
    iter::once(Cow::Owned(head.encode_to_vec())).chain(nodes).collect()
}

/// A message, as field `number` of another message.
pub fn framed(number: u32, mut message: Pieces<'_>) -> Pieces<'_> {
    let mut header = Vec::new();
    wire::put_header(&mut header, number, message.iter().map(|piece| piece.len()).sum());
    message.insert(0, header.into());
    message
}
