//! Writes a function of the library that a pass has edited or copied. Whatever is unedited comes from the file's bytes.

use std::borrow::Cow;

use prost::Message;

use super::{
    BodyId, BodyKind, Encoded, Function, Graph, INPUT_SHAPES, Library, NodeId,
    fields::function,
    function_def::{Pieces, arg_def, framed, spell_in_body},
};
use crate::engine::ir::{
    proto::{OpDef, op_def::ArgDef},
    wire,
    wire::Value,
};

impl Graph {
    /// Whether a function of the library differs from the file's.
    pub fn is_edited(&self, body: BodyId) -> bool {
        let body = self.body(body);
        let (original, added) = body.ids.split_at(body.original_count);
        original.iter().any(|&id| !self.contains(id) || self[id].edits > 0) || added.iter().any(|&id| self.contains(id))
    }

    /// The `FunctionDef` of a body that came from the function `original`.
    pub fn encode_library_body<'a>(&'a self, library: &Library, body: BodyId, original: &'a Function) -> Pieces<'a> {
        let new_signature = match self.body(body).kind {
            BodyKind::Copy => Some(self.signature_of_copy(body, &original.signature)),
            _ => None,
        };
        let mut pieces: Pieces = original
            .fields()
            .filter(|stored| is_still_valid(stored, &original.signature, new_signature.as_ref()))
            .map(|stored| Cow::Borrowed(stored.raw))
            .collect();
        if let Some(signature) = new_signature {
            pieces.extend(framed(function::SIGNATURE, vec![signature.encode_to_vec().into()]));
        }

        let control_sink = self.body(body).control_sink;
        for id in self.ids_in(Some(body)) {
            if !self[id].is_port() && Some(id) != control_sink {
                pieces.extend(framed(function::NODE, self.encode_node_in_body(library, id)));
            }
        }
        for id in self.ports(body, "_Retval") {
            if let Some(result) = self[id].input(0) {
                let tensor = spell_in_body(self, library, result);
                pieces.push(map_entry(function::RETURN, self[id].name.as_bytes(), &tensor));
            }
        }
        if let Some(sink) = control_sink {
            for ((key, _), id) in original.control_returns().zip(self[sink].control_inputs()) {
                pieces.push(map_entry(function::CONTROL_RETURN, key, &self[id].name));
            }
        }
        pieces
    }

    fn encode_node_in_body(&self, library: &Library, id: NodeId) -> Pieces<'_> {
        let node = &self[id];
        // How a tensor is spelled in a function depends on its producer's op.
        let has_edited_producer = node.inputs().iter().any(|input| self[input.node].edits > 0);
        let mut encoded = Encoded::default();
        if node.is_edited() || has_edited_producer {
            encoded.set_with_inputs(node, &node.device, |input, out| {
                out.extend(spell_in_body(self, library, input).bytes());
            });
        } else {
            encoded.set_as_stored(node);
        }
        encoded.into_pieces()
    }

    /// A copy has its own name, and a frozen copy takes values where the original took handles.
    fn signature_of_copy(&self, body: BodyId, original: &OpDef) -> OpDef {
        OpDef {
            name: self.body(body).name.to_string(),
            input_arg: self.retyped_args(&original.input_arg, self.ports(body, "_Arg")),
            output_arg: self.retyped_args(&original.output_arg, self.ports(body, "_Retval")),
            ..original.clone()
        }
    }

    /// Gives each argument or result the dtype that its `_Arg` or `_Retval` node has now.
    fn retyped_args(&self, args: &[ArgDef], ports: impl Iterator<Item = NodeId>) -> Vec<ArgDef> {
        let retype = |(arg, id): (&ArgDef, NodeId)| match self[id].dtype_attr("T") {
            Some(dtype) if dtype.number() != arg.r#type => arg_def(arg.name.clone(), dtype),
            _ => arg.clone(),
        };
        args.iter().zip(ports).map(retype).collect()
    }
}

/// Whether a field of the original `FunctionDef` is written back as it is. What describes a retyped argument is not.
fn is_still_valid(stored: &wire::Field, old_signature: &OpDef, new_signature: Option<&OpDef>) -> bool {
    let is_retyped = |index: usize| {
        let dtype = |signature: &OpDef| signature.input_arg.get(index).map(|arg| arg.r#type);
        new_signature.is_some_and(|new| dtype(new) != dtype(old_signature))
    };
    let key = || wire::last(stored.value.bytes().unwrap_or_default(), wire::MAP_KEY);
    match stored.number {
        function::NODE | function::RETURN | function::CONTROL_RETURN => false,
        function::SIGNATURE => new_signature.is_none(),
        function::ARGUMENT_ATTR | function::RESOURCE_ID => {
            let argument = key().and_then(Value::bits).unwrap_or(0);
            !is_retyped(argument as usize)
        }
        function::ATTR if key().and_then(Value::bytes) == Some(INPUT_SHAPES.as_bytes()) => {
            !(0..old_signature.input_arg.len()).any(is_retyped)
        }
        _ => true,
    }
}

fn map_entry(number: u32, key: &[u8], value: &str) -> Cow<'static, [u8]> {
    let mut entry = Vec::new();
    wire::put_map_entry(&mut entry, number, key, value.as_bytes());
    entry.into()
}
