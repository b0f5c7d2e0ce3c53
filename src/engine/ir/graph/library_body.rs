//! Writes a function of the library that a pass has edited or copied. Whatever is unedited comes from the file's bytes.

use std::borrow::Cow;

use itertools::Itertools;
use prost::Message;

use super::{
    BodyId, BodyKind, Encoded, Function, Graph, Library, NodeId, Output,
    function_def::{Pieces, field, framed, spell_inside},
};
use crate::engine::ir::{
    proto::{OpDef, op_def::ArgDef},
    wire,
    wire::Value,
};

impl Graph {
    /// Whether a function of the library differs from the file's.
    pub fn is_edited(&self, body: BodyId) -> bool {
        let (stored, added) = self.body(body).ids.split_at(self.body(body).stored);
        stored.iter().any(|&id| !self.contains(id) || self[id].edits > 0) || added.iter().any(|&id| self.contains(id))
    }

    /// The `FunctionDef`. `original` is the one that the body came from.
    pub fn encode_library_body<'a>(&'a self, library: &Library, body: BodyId, original: &'a Function) -> Pieces<'a> {
        let spell = |tensor: Output| {
            let node = &self[tensor.node];
            match node.is("_Arg") {
                _ if tensor.is_control() => format!("^{}", node.name),
                true => node.name.to_string(),
                false => spell_inside(node, library.signature(&node.op), tensor.port()),
            }
        };
        let signature = (self.body(body).kind == BodyKind::Copy).then(|| self.signature_of(body, &original.signature));
        let is_retyped = |index: u64| {
            let dtype = |signature: &OpDef| Some(signature.input_arg.get(index as usize)?.r#type);
            signature.as_ref().is_some_and(|own| dtype(own) != dtype(&original.signature))
        };
        let still_holds = |stored: &wire::Field| {
            let key = wire::last(stored.value.bytes().unwrap_or_default(), 1);
            match stored.number {
                field::NODE | field::RETURN | field::CONTROL_RETURN => false,
                field::SIGNATURE => signature.is_none(),
                field::ARGUMENT_ATTR | field::RESOURCE_ID => !is_retyped(key.and_then(Value::bits).unwrap_or(0)),
                field::ATTR if key.and_then(Value::bytes) == Some(b"_input_shapes") => {
                    !(0..original.signature.input_arg.len() as u64).any(is_retyped)
                }
                _ => true,
            }
        };
        let mut pieces = original.fields().filter(still_holds).map(|stored| Cow::from(stored.raw)).collect_vec();
        pieces.extend(signature.iter().flat_map(|own| framed(field::SIGNATURE, vec![own.encode_to_vec().into()])));

        let sink = self.body(body).control_sink;
        let is_written = |&id: &NodeId| !self[id].is_port() && Some(id) != sink;
        for id in self.ids_in(Some(body)).filter(is_written) {
            let mut encoded = Encoded::default();
            // How a tensor is spelled here depends on its producer's op.
            let is_respelled = self[id].inputs().iter().any(|input| self[input.node].edits > 0);
            encoded.set_spelled(self, id, is_respelled, |input, out| out.extend(spell(input).bytes()));
            pieces.extend(framed(field::NODE, encoded.into_pieces()));
        }

        let mut entry = |number, key: &[u8], value: &str| {
            let mut bytes = Vec::new();
            wire::put_map_entry(&mut bytes, number, key, value.as_bytes());
            pieces.push(bytes.into());
        };
        for id in self.ports(body, "_Retval") {
            self[id]
                .input(0)
                .into_iter()
                .for_each(|result| entry(field::RETURN, self[id].name.as_bytes(), &spell(result)));
        }
        let awaited = sink.into_iter().flat_map(|sink| self[sink].control_inputs());
        original
            .control_returns()
            .zip(awaited)
            .for_each(|((key, _), id)| entry(field::CONTROL_RETURN, key, &self[id].name));
        pieces
    }

    /// A frozen copy takes values where the original took handles.
    fn signature_of(&self, body: BodyId, original: &OpDef) -> OpDef {
        let retyped = |args: &[ArgDef], op| {
            let retyped = |(arg, id): (&ArgDef, NodeId)| match self[id].dtype_attr("T").map(|dtype| dtype.number()) {
                Some(dtype) if dtype != arg.r#type => {
                    ArgDef { name: arg.name.clone(), r#type: dtype, ..ArgDef::default() }
                }
                _ => arg.clone(),
            };
            args.iter().zip(self.ports(body, op)).map(retyped).collect()
        };
        let (input_arg, output_arg) = (retyped(&original.input_arg, "_Arg"), retyped(&original.output_arg, "_Retval"));
        OpDef { name: self.body(body).name.to_string(), input_arg, output_arg, ..original.clone() }
    }
}
