//! The functions that a graph can call. A body is decoded when it is first needed.

use std::{collections::BTreeMap, sync::OnceLock};

use bytes::Bytes;
use prost::Message;
use smol_str::SmolStr;

use super::{Graph, Node, NodeId, Output, decode::Builder};
use crate::engine::{
    ops::{self, Op},
    proto::OpDef,
    wire::{self, Value, WireError},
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
        ops::tensor_count(&self.signature(&node.op)?.output_arg, node)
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
        for node in wire::all(&function.source, 3) {
            builder.decode(&function.source, node.bytes()?).ok()?;
        }
        let graph = builder.wire(|graph, input| self.locate(graph, input).unwrap_or((input, 0)));

        let returned: BTreeMap<_, _> =
            wire::all(&function.source, 4).filter_map(Value::bytes).map(wire::map_entry).collect();
        let result = |name: &str| {
            let spelled = str::from_utf8(returned.get(name.as_bytes())?).ok()?;
            let (node, port) = self.locate(&graph, spelled).unwrap_or((spelled, 0));
            Some(Output { node: graph.named(node)?, port })
        };
        let results = function.signature.output_arg.iter().map(|arg| result(&arg.name)).collect();
        let awaited = wire::all(&function.source, 6).filter_map(Value::bytes).map(wire::map_entry);
        let awaited = awaited.filter_map(|(_, name)| graph.named(str::from_utf8(name).ok()?)).collect();
        Some(Definition { graph, arguments, results, awaited })
    }

    /// Inside a function a tensor is spelled `node:output:index`, where `output` is a name in the op's signature.
    fn locate<'a>(&self, graph: &Graph, spelled: &'a str) -> Option<(&'a str, u32)> {
        let (name, rest) = spelled.split_once(':')?;
        let (output, index) = rest.split_once(':').unwrap_or((rest, "0"));
        let node = &graph[graph.named(name)?];
        let outputs = &self.signature(&node.op)?.output_arg;
        let before = ops::tensor_count(&outputs[..outputs.iter().position(|arg| arg.name == output)?], node)?;
        Some((name, i32::try_from(before.checked_add(index.parse().ok()?)?).ok()? as u32))
    }
}
