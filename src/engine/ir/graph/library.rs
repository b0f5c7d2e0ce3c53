//! The functions that a graph can call. A body is decoded when it is first needed.

use std::{collections::BTreeMap, sync::OnceLock};

use bytes::Bytes;
use prost::Message;
use smol_str::SmolStr;

use super::{
    Attr, DType, Graph, Node, NodeId, Op, Output, RECORDED_SHAPES, Shape, decode::Builder, function_def::field,
    tensor_count, tensor_dtypes,
};
use crate::engine::ir::{
    proto::{GradientDef, OpDef, op_def::ArgDef},
    wire,
    wire::{Value, WireError},
};

#[derive(Debug)]
pub struct Function {
    pub signature: OpDef,
    /// The `FunctionDef`.
    source: Bytes,
    body: OnceLock<Option<Definition>>,
}

impl Function {
    /// A quick test that decodes nothing: false means that no op or name in it holds this text.
    pub fn may_mention(&self, text: &str) -> bool {
        memchr::memmem::find(&self.source, text.as_bytes()).is_some()
    }

    /// The `OpDef`, with the fields that we do not decode.
    pub fn encoded_signature(&self) -> &[u8] {
        wire::last(&self.source, 1).and_then(Value::bytes).unwrap_or_default()
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = wire::Field<'_>> {
        wire::fields(&self.source)
    }

    fn entries(&self, number: u32) -> impl Iterator<Item = (&[u8], &[u8])> {
        wire::all(&self.source, number).filter_map(Value::bytes).map(wire::map_entry)
    }

    /// The name of each control output, and that of its node.
    pub fn control_returns(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.entries(field::CONTROL_RETURN)
    }

    pub fn attr(&self, key: &str) -> Option<Attr<'_>> {
        wire::map_value(&self.source, field::ATTR, key.as_bytes()).map(Attr)
    }

    pub fn attr_keys(&self) -> impl Iterator<Item = &str> {
        self.entries(field::ATTR).filter_map(|(key, _)| str::from_utf8(key).ok())
    }

    /// Whether each argument and result is one tensor of a fixed dtype.
    pub fn is_concrete(&self) -> bool {
        let is_plain = |arg: &ArgDef| DType::from_number(arg.r#type.into()).is_known() && arg.number_attr.is_empty();
        let signature = &self.signature;
        signature.attr.is_empty() && signature.input_arg.iter().chain(&signature.output_arg).all(is_plain)
    }

    /// For each argument, the shape that the function was traced for.
    pub fn declared_shapes(&self) -> Vec<Option<Shape>> {
        let mut shapes: Vec<_> = self.attr("_input_shapes").into_iter().flat_map(Attr::shapes).map(Some).collect();
        shapes.resize(self.signature.input_arg.len(), None);
        for entry in wire::all(&self.source, field::ARGUMENT_ATTR).filter_map(Value::bytes) {
            let index = wire::last(entry, 1).and_then(Value::bits).unwrap_or(0) as usize;
            let mut attrs = wire::all(wire::map_entry(entry).1, 1).filter_map(Value::bytes).map(wire::map_entry);
            let own = attrs
                .find(|(key, _)| *key == RECORDED_SHAPES.as_bytes())
                .and_then(|(_, value)| Attr(value).shapes().next());
            shapes.get_mut(index).into_iter().for_each(|shape| *shape = own.clone().or(shape.take()));
        }
        shapes
    }
}

#[derive(Debug)]
pub struct Definition {
    pub graph: Graph,
    /// An `_Arg` node for each argument.
    pub arguments: Vec<NodeId>,
    pub results: Vec<Option<Output>>,
    /// The nodes that must run though no result needs them.
    pub awaited: Vec<NodeId>,
}

#[derive(Debug, Default)]
pub struct Library {
    functions: Vec<Function>,
    by_name: BTreeMap<String, usize>,
    /// Each function that has a gradient function, and that one.
    pub gradients: Vec<(String, String)>,
}

impl Library {
    /// Adds the functions of a `FunctionDefLibrary`, which is a slice of `file`.
    pub fn extend(&mut self, file: &Bytes, message: &[u8]) -> Result<(), WireError> {
        for field in wire::try_fields(message) {
            let field = field?;
            if field.number == 1 {
                let function = field.value.message()?;
                let signature = wire::last(function, 1).and_then(Value::bytes).unwrap_or_default();
                let signature = OpDef::decode(signature).map_err(|_| WireError::Malformed)?;
                self.by_name.insert(signature.name.clone(), self.functions.len());
                self.functions.push(Function { signature, source: file.slice_ref(function), body: OnceLock::new() });
            } else if field.number == 2 {
                let gradient = GradientDef::decode(field.value.message()?).map_err(|_| WireError::Malformed)?;
                self.gradients.push((gradient.function_name, gradient.gradient_func));
            }
        }
        Ok(())
    }

    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    pub fn has_name_starting(&self, prefix: &str) -> bool {
        self.by_name.range(prefix.to_owned()..).next().is_some_and(|(name, _)| name.starts_with(prefix))
    }

    pub fn get(&self, name: &str) -> Option<&Function> {
        self.by_name.get(name).map(|&index| &self.functions[index])
    }

    /// The signature of a registered op, or of the function that the op names.
    pub fn signature(&self, op: &Op) -> Option<&OpDef> {
        op.signature().or_else(|| Some(&self.get(op.name())?.signature))
    }

    pub fn output_count(&self, node: &Node) -> Option<usize> {
        tensor_count(&self.signature(&node.op)?.output_arg, node)
    }

    /// `None` if the function is damaged.
    pub fn body<'a>(&self, function: &'a Function) -> Option<&'a Definition> {
        function.body.get_or_init(|| self.decode_body(function)).as_ref()
    }

    fn decode_body(&self, function: &Function) -> Option<Definition> {
        let mut builder = Builder::default();
        let argument = |name: &str| Node::new(name.into(), Op::named("_Arg"), SmolStr::default(), []);
        let arguments = function.signature.input_arg.iter();
        let arguments = arguments.map(|arg| builder.add(argument(&arg.name), Default::default())).collect();
        for node in wire::all(&function.source, field::NODE) {
            builder.decode(&function.source, node.bytes()?).ok()?;
        }
        let graph = builder.wire(|graph, input| self.locate(graph, input).unwrap_or((input, 0)));

        let returned: BTreeMap<_, _> = function.entries(field::RETURN).collect();
        let result = |name: &str| {
            let spelled = str::from_utf8(returned.get(name.as_bytes())?).ok()?;
            let (node, port) = self.locate(&graph, spelled).unwrap_or((spelled, 0));
            Some(Output { node: graph.named(node)?, port })
        };
        let results = function.signature.output_arg.iter().map(|arg| result(&arg.name)).collect();
        let awaited =
            function.control_returns().filter_map(|(_, name)| graph.named(str::from_utf8(name).ok()?)).collect();
        Some(Definition { graph, arguments, results, awaited })
    }

    /// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
    fn locate<'a>(&self, graph: &Graph, spelled: &'a str) -> Option<(&'a str, u32)> {
        let (name, rest) = spelled.split_once(':')?;
        let (output, index) = rest.split_once(':').unwrap_or((rest, "0"));
        let node = &graph[graph.named(name)?];
        let outputs = &self.signature(&node.op)?.output_arg;
        let before = tensor_count(&outputs[..outputs.iter().position(|arg| arg.name == output)?], node)?;
        Some((name, i32::try_from(before.checked_add(index.parse().ok()?)?).ok()? as u32))
    }
}
