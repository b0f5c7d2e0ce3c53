//! What every writer of a `FunctionDef` needs.

use std::borrow::Cow;

use prost::Message;

use super::{DType, Node, tensor_count, tensor_dtypes};
use crate::engine::ir::{
    proto,
    proto::{OpDef, op_def::ArgDef},
    wire,
};

/// The fields of `FunctionDef`.
pub(super) mod field {
    pub const SIGNATURE: u32 = 1;
    pub const NODE: u32 = 3;
    pub const RETURN: u32 = 4;
    pub const ATTR: u32 = 5;
    pub const CONTROL_RETURN: u32 = 6;
    pub const ARGUMENT_ATTR: u32 = 7;
    pub const RESOURCE_ID: u32 = 8;
}

/// A message in pieces, most of them slices of the file.
pub type Pieces<'a> = Vec<Cow<'a, [u8]>>;

/// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
pub(super) fn spell_inside(node: &Node, signature: Option<&OpDef>, mut index: usize) -> String {
    for arg in signature.iter().flat_map(|op| &op.output_arg) {
        match tensor_count(std::slice::from_ref(arg), node) {
            Some(count) if count <= index => index -= count,
            _ => return [node.name.as_str(), &arg.name, &index.to_string()].join(":"),
        }
    }
    node.name.to_string()
}

pub(super) fn port(name: String, dtype: DType) -> ArgDef {
    ArgDef { name, r#type: dtype.number(), ..ArgDef::default() }
}

/// A function without its nodes. Each result comes with its tensor, as that is spelled inside.
pub(super) fn head(signature: OpDef, results: Vec<(ArgDef, String)>, awaited: Vec<String>) -> proto::FunctionDef {
    let ret = results.iter().map(|(arg, tensor)| (arg.name.clone(), tensor.clone())).collect();
    let control_ret = awaited.iter().map(|name| (name.clone(), name.clone())).collect();
    let output_arg = results.into_iter().map(|(arg, _)| arg).collect();
    let signature = Some(OpDef { output_arg, control_output: awaited, ..signature });
    proto::FunctionDef { signature, ret, control_ret, ..Default::default() }
}

/// `head` is the function without its nodes.
pub(super) fn assemble<'a>(head: &proto::FunctionDef, nodes: impl IntoIterator<Item = Pieces<'a>>) -> Pieces<'a> {
    let nodes = nodes.into_iter().flat_map(|node| framed(field::NODE, node));
    [Cow::Owned(head.encode_to_vec())].into_iter().chain(nodes).collect()
}

/// A message, as field `number` of another.
pub fn framed(number: u32, mut message: Pieces<'_>) -> Pieces<'_> {
    let mut header = Vec::new();
    wire::put_header(&mut header, number, message.iter().map(|piece| piece.len()).sum());
    message.insert(0, header.into());
    message
}
