//! The functions that a graph can call. A body is decoded when it is first needed.

use std::{collections::BTreeMap, sync::OnceLock};

use bytes::Bytes;
use prost::Message;
use smol_str::SmolStr;

use super::{
    Attr, DType, Graph, INPUT_SHAPES, Node, NodeId, Op, Output, RECORDED_SHAPES, Shape,
    decode::Builder,
    fields::{argument_attrs, function, function_library},
    tensor_count,
};
use crate::engine::ir::{
    proto::{GradientDef, OpDef, op_def::ArgDef},
    wire,
    wire::{Value, WireError},
};

#[derive(Clone, Debug)]
pub struct Function {
    pub signature: OpDef,
    /// The `FunctionDef`.
    source: Bytes,
    body: OnceLock<Option<Definition>>,
}

impl Function {
    /// A quick test that decodes nothing: false means that no op or name in the function holds this text.
    pub fn may_mention(&self, text: &str) -> bool {
        memchr::memmem::find(&self.source, text.as_bytes()).is_some()
    }

    /// The `OpDef`, with the fields that we do not decode.
    pub fn encoded_signature(&self) -> &[u8] {
        signature_field(&self.source)
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = wire::Field<'_>> {
        wire::fields(&self.source)
    }

    fn entries(&self, number: u32) -> impl Iterator<Item = (&[u8], &[u8])> {
        wire::map_entries(&self.source, number)
    }

    /// The name of each control output, and the name of its node.
    pub fn control_returns(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.entries(function::CONTROL_RETURN)
    }

    pub fn attr(&self, key: &str) -> Option<Attr<'_>> {
        wire::map_value(&self.source, function::ATTR, key.as_bytes()).map(Attr)
    }

    pub fn attr_keys(&self) -> impl Iterator<Item = &str> {
        self.entries(function::ATTR).filter_map(|(key, _)| str::from_utf8(key).ok())
    }

    /// Whether each argument and result is one tensor of a fixed dtype.
    pub fn is_concrete(&self) -> bool {
        let is_plain = |arg: &ArgDef| DType::of_argument(arg).is_known() && arg.number_attr.is_empty();
        let signature = &self.signature;
        signature.attr.is_empty() && signature.input_arg.iter().chain(&signature.output_arg).all(is_plain)
    }

    /// For each argument, the shape that the function was traced for.
    pub fn declared_shapes(&self) -> Vec<Option<Shape>> {
        let mut shapes = match self.attr(INPUT_SHAPES) {
            Some(attr) => attr.shapes().map(Some).collect(),
            None => Vec::new(),
        };
        shapes.resize(self.signature.input_arg.len(), None);
        // A shape that the argument itself records takes precedence.
        for entry in wire::messages(&self.source, function::ARGUMENT_ATTR) {
            let index = wire::last(entry, wire::MAP_KEY).and_then(Value::bits).unwrap_or(0) as usize;
            let (_, attrs) = wire::map_entry(entry);
            if let Some(recorded) = recorded_shape(attrs)
                && let Some(shape) = shapes.get_mut(index)
            {
                *shape = Some(recorded);
            }
        }
        shapes
    }
}

/// The encoded `OpDef` in a `FunctionDef`.
fn signature_field(function_def: &[u8]) -> &[u8] {
    wire::last(function_def, function::SIGNATURE).and_then(Value::bytes).unwrap_or_default()
}

/// The shape in an argument's `ArgAttrs`.
fn recorded_shape(attrs: &[u8]) -> Option<Shape> {
    let mut entries = wire::map_entries(attrs, argument_attrs::ATTR);
    let (_, shapes) = entries.find(|(key, _)| *key == RECORDED_SHAPES.as_bytes())?;
    Attr(shapes).shapes().next()
}

/// A function's decoded body, as a graph of its own.
#[derive(Clone, Debug)]
pub struct Definition {
    pub graph: Graph,
    /// An `_Arg` node for each argument.
    pub arguments: Vec<NodeId>,
    /// `None` for a result that the function does not define.
    pub results: Vec<Option<Output>>,
    /// The nodes that must run though no result needs them.
    pub control_outputs: Vec<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub struct Library {
    functions: Vec<Function>,
    by_name: BTreeMap<String, usize>,
    /// Pairs of names: a function, and its gradient function.
    pub gradients: Vec<(String, String)>,
}

impl Library {
    /// Adds the functions of a `FunctionDefLibrary`, which is a slice of `file`.
    pub fn extend(&mut self, file: &Bytes, message: &[u8]) -> Result<(), WireError> {
        for field in wire::try_fields(message) {
            let field = field?;
            match field.number {
                function_library::FUNCTION => self.add_function(file.slice_ref(field.value.message()?))?,
                function_library::GRADIENT => {
                    let gradient = GradientDef::decode(field.value.message()?).map_err(|_| WireError::Malformed)?;
                    self.gradients.push((gradient.function_name, gradient.gradient_func));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_function(&mut self, source: Bytes) -> Result<(), WireError> {
        let signature = OpDef::decode(signature_field(&source)).map_err(|_| WireError::Malformed)?;
        self.by_name.insert(signature.name.clone(), self.functions.len());
        self.functions.push(Function { signature, source, body: OnceLock::new() });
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
        let mut arguments = Vec::new();
        for arg in &function.signature.input_arg {
            let node = Node::new(arg.name.as_str().into(), Op::named("_Arg"), SmolStr::default(), []);
            arguments.push(builder.add(node, Default::default()));
        }
        for node in wire::all(&function.source, function::NODE) {
            builder.decode(&function.source, node.bytes()?).ok()?;
        }
        let graph = builder.wire(|graph, input| self.locate(graph, input).unwrap_or((input, 0)));

        let returned: BTreeMap<_, _> = function.entries(function::RETURN).collect();
        let result = |name: &str| {
            let spelled = str::from_utf8(returned.get(name.as_bytes())?).ok()?;
            let (node, port) = self.locate(&graph, spelled).unwrap_or((spelled, 0));
            Some(Output { node: graph.named(node)?, port })
        };
        let results = function.signature.output_arg.iter().map(|arg| result(&arg.name)).collect();
        let control_outputs =
            function.control_returns().filter_map(|(_, name)| graph.named(str::from_utf8(name).ok()?)).collect();
        Some(Definition { graph, arguments, results, control_outputs })
    }

    /// The node's name and the port in a tensor's name.
    ///
    /// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
    fn locate<'a>(&self, graph: &Graph, spelled: &'a str) -> Option<(&'a str, u32)> {
        let (name, rest) = spelled.split_once(':')?;
        let (output, index) = rest.split_once(':').unwrap_or((rest, "0"));
        let node = &graph[graph.named(name)?];
        let output_args = &self.signature(&node.op)?.output_arg;
        let position = output_args.iter().position(|arg| arg.name == output)?;
        let first_port = tensor_count(&output_args[..position], node)?;
        let port = first_port.checked_add(index.parse().ok()?)?;
        Some((name, i32::try_from(port).ok()? as u32))
    }
}
