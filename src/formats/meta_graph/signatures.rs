//! Keeps a signature true when the dtype or shape of a placeholder has changed.

use std::collections::BTreeMap;

use super::read::text;
use crate::{
    engine::{
        infer::Tensor,
        ir::{
            DType, Graph, Shape, wire,
            wire::{WireType, messages},
        },
    },
    formats::fields::{signature_def, tensor_info},
};

/// The inputs of one signature whose placeholders have changed: the key of each, and what it takes now.
pub type ChangedInputs = Vec<(String, Tensor)>;

/// How the signatures that are written differ from the file's.
#[derive(Default)]
pub struct SignatureChanges {
    /// The signatures that answer no old request: they are gone, or have other inputs.
    pub removed: Vec<String>,
    /// By the signature's name.
    pub inputs: BTreeMap<String, ChangedInputs>,
}

impl SignatureChanges {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.inputs.is_empty()
    }
}

pub struct UpdatedSignature {
    /// A `SignatureDef`.
    pub bytes: Vec<u8>,
    pub changed: ChangedInputs,
}

/// Makes a signature say what its placeholders take in `graph`. `None` if they all take what they took in `original`.
pub fn with_new_inputs(signature: &[u8], original: &Graph, graph: &Graph) -> Option<UpdatedSignature> {
    let mut changed = ChangedInputs::new();
    let mut contradicts_old_shape = false;
    for (key, info) in wire::map_entries(signature, signature_def::INPUTS) {
        let name = messages(info, tensor_info::NAME).last().unwrap_or_default();
        let Some(now) = placeholder_type(graph, name) else { continue };
        if placeholder_type(original, name).as_ref() == Some(&now) {
            continue;
        }
        let merged = stored_shape(info).merge(&now.shape);
        contradicts_old_shape |= merged.is_none();
        changed.push((text(key), Tensor::new(now.dtype, merged.unwrap_or(now.shape))));
    }
    if changed.is_empty() {
        return None;
    }

    let mut bytes = Vec::new();
    for field in wire::fields(signature) {
        let (key, info) = wire::map_entry(field.value.bytes().unwrap_or_default());
        let new_info = match field.number {
            signature_def::INPUTS if let Some((_, now)) = changed.iter().find(|(own, _)| own.as_bytes() == key) => {
                retyped(info, Some(now.dtype), &now.shape)
            }
            // The outputs' sizes were those for another input, so only their ranks stay.
            signature_def::OUTPUTS if contradicts_old_shape => {
                retyped(info, None, &stored_shape(info).rank().map_or(Shape::ANY, Shape::of_rank))
            }
            _ => {
                bytes.extend(field.raw);
                continue;
            }
        };
        wire::put_map_entry(&mut bytes, field.number, key, &new_info);
    }
    Some(UpdatedSignature { bytes, changed })
}

/// The dtype and shape that a tensor takes, if it is a placeholder.
fn placeholder_type(graph: &Graph, tensor: &[u8]) -> Option<Tensor> {
    let node = &graph[graph.find(str::from_utf8(tensor).ok()?)?.node];
    if !node.op.name().starts_with("Placeholder") {
        return None;
    }
    Some(Tensor::new(node.dtype_attr("dtype")?, node.attr("shape")?.shape()?))
}

fn stored_shape(info: &[u8]) -> Shape {
    messages(info, tensor_info::SHAPE).last().map_or(Shape::ANY, Shape::decode)
}

/// A `TensorInfo` with another shape, and with another dtype if one is given.
pub(super) fn retyped(info: &[u8], dtype: Option<DType>, shape: &Shape) -> Vec<u8> {
    let mut new_info = Vec::new();
    for field in wire::fields(info) {
        let is_replaced = field.number == tensor_info::SHAPE || (field.number == tensor_info::DTYPE && dtype.is_some());
        if !is_replaced {
            new_info.extend(field.raw);
        }
    }
    if let Some(dtype) = dtype {
        wire::put_key(&mut new_info, tensor_info::DTYPE, WireType::Varint);
        wire::put_varint(&mut new_info, dtype.number() as u64);
    }
    wire::put_bytes(&mut new_info, tensor_info::SHAPE, &shape.encode());
    new_info
}
