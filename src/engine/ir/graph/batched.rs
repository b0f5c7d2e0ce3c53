//! Writes a function that a pass has made for whole batches.
//!
//! In the graph, a wrapped node is wired straight to its neighbours, and a `MapDefun` has no edges. Its inputs, its
//! outputs and its own function follow from which nodes it holds, so they are worked out only here.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    AttrBuf, BodyId, DType, Encoded, Graph, Library, Node, NodeId, Output, Place, Shape, function_def,
    function_def::{Pieces, assemble, port, spell_inside},
    tensor_count, tensor_dtypes,
};
use crate::engine::ir::{
    proto,
    proto::{attr_value::Value, op_def::ArgDef},
};

/// A `MapDefun` with what it holds, and the edges that cross its border.
#[derive(Default)]
struct Wrapper {
    members: Vec<NodeId>,
    /// It is called with one element of each.
    sliced: Vec<Output>,
    captured: Vec<Output>,
    awaits: Vec<Output>,
    results: Vec<Output>,
    awaited: Vec<NodeId>,
}

struct Writer<'a> {
    graph: &'a Graph,
    library: &'a Library,
    body: BodyId,
    /// Without the empty ones, which TensorFlow would refuse.
    wrappers: BTreeMap<NodeId, Wrapper>,
    /// Which output of its wrapper a tensor is.
    result_index: HashMap<Output, usize>,
}

impl Graph {
    /// The `FunctionDef` of a made body, then those of its wrappers. Their names start with the body's.
    pub fn encode_body<'a>(&'a self, library: &'a Library, body: BodyId) -> Vec<Pieces<'a>> {
        let wrappers = self.wrappers(body);
        let result_index = wrappers.values().flat_map(|wrapper| wrapper.results.iter().copied().zip(0..)).collect();
        let writer = Writer { graph: self, library, body, wrappers, result_index };
        let inner = writer.wrappers.iter().map(|(&id, wrapper)| writer.inner(id, wrapper));
        [writer.outer()].into_iter().chain(inner).collect()
    }

    fn wrappers(&self, body: BodyId) -> BTreeMap<NodeId, Wrapper> {
        let mut wrappers = BTreeMap::<_, Wrapper>::new();
        for id in self.ids_in(Some(body)) {
            let own = self.place(id).wrapper();
            own.into_iter().for_each(|own| wrappers.entry(own).or_default().members.push(id));
            for &input in self[id].inputs().iter().filter(|input| self.place(input.node).wrapper() != own) {
                if let Some(wrapper) = own.and_then(|own| wrappers.get_mut(&own)) {
                    match self.place(input.node) {
                        _ if input.is_control() => wrapper.awaits.push(input),
                        Place::Whole => wrapper.captured.push(input),
                        _ => wrapper.sliced.push(input),
                    }
                }
                match self.place(input.node).wrapper().map(|other| wrappers.entry(other).or_default()) {
                    Some(other) if input.is_control() => other.awaited.push(input.node),
                    Some(other) => other.results.push(input),
                    None => {}
                }
            }
        }
        // The op needs a component to count the elements by, and a result.
        let first_component = self.ids_in(Some(body)).next().map(|id| id.output(0));
        for wrapper in wrappers.values_mut() {
            for tensors in [&mut wrapper.sliced, &mut wrapper.captured, &mut wrapper.awaits, &mut wrapper.results] {
                *tensors = tensors.iter().copied().unique().collect();
            }
            wrapper.awaited = wrapper.awaited.iter().copied().unique().collect();
            wrapper.sliced.extend(first_component.filter(|_| wrapper.sliced.is_empty()));
            wrapper.results.extend(wrapper.sliced.first().filter(|_| wrapper.results.is_empty()));
        }
        wrappers
    }
}

impl<'a> Writer<'a> {
    fn dtype(&self, tensor: Output) -> DType {
        let node = &self.graph[tensor.node];
        let dtypes = self.library.signature(&node.op).and_then(|op| tensor_dtypes(&op.output_arg, node, 1 << 20));
        dtypes.and_then(|dtypes| dtypes.get(tensor.port()).copied()).unwrap_or_default()
    }

    fn spell(&self, tensor: Output) -> String {
        let node = &self.graph[tensor.node];
        match node.is("_Arg") {
            _ if tensor.is_control() => format!("^{}", node.name),
            true => node.name.to_string(),
            false => spell_inside(node, self.library.signature(&node.op), tensor.port()),
        }
    }

    fn spell_outside(&self, tensor: Output) -> String {
        match self.graph.place(tensor.node).wrapper() {
            Some(wrapper) if tensor.is_control() => self.spell(wrapper.control()),
            Some(wrapper) => format!("{}:output:{}", self.graph[wrapper].name, self.result_index[&tensor]),
            None => self.spell(tensor),
        }
    }

    fn function_name(&self, wrapper: NodeId) -> String {
        format!("{}_{}", self.graph.body(self.body).name, self.graph[wrapper].name)
    }

    fn outer(&self) -> Pieces<'a> {
        let (mut arguments, mut results, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for id in self.graph.ids_in(Some(self.body)).filter(|&id| self.graph.place(id).wrapper().is_none()) {
            let node = &self.graph[id];
            match (node.op.name(), node.input(0)) {
                ("_Arg", _) => arguments.push(port(node.name.to_string(), self.dtype(id.output(0)))),
                ("_Retval", Some(tensor)) => {
                    results.push((port(node.name.to_string(), self.dtype(tensor)), self.spell_outside(tensor)));
                }
                ("MapDefun", None) => nodes.extend(self.wrappers.get(&id).map(|wrapper| self.call(id, wrapper))),
                _ => nodes.push(encode(node, |input| self.spell_outside(input))),
            }
        }
        assemble(&head(self.graph.body(self.body).name.to_string(), arguments, results, Vec::new()), nodes)
    }

    fn call(&self, id: NodeId, wrapper: &Wrapper) -> Pieces<'a> {
        let dtypes = |tensors: &[Output]| AttrBuf::dtypes(tensors.iter().map(|&tensor| self.dtype(tensor)));
        let node = self.graph[id]
            .reading([&wrapper.sliced, &wrapper.captured, &wrapper.awaits].into_iter().flatten().copied())
            .with_attr("f", AttrBuf::function(&self.function_name(id)))
            .with_attr("Targuments", dtypes(&wrapper.sliced))
            .with_attr("Tcaptured", dtypes(&wrapper.captured))
            .with_attr("output_types", dtypes(&wrapper.results))
            .with_attr("output_shapes", AttrBuf::shapes(&vec![Shape::ANY; wrapper.results.len()]));
        vec![Cow::Owned(encode(&node, |input| self.spell_outside(input)).concat())]
    }

    fn inner(&self, id: NodeId, wrapper: &Wrapper) -> Pieces<'a> {
        let graph = self.graph;
        let mut prefix = "wrapped_".to_owned();
        while wrapper.members.iter().any(|&id| graph[id].name.starts_with(&prefix)) {
            prefix.push('_');
        }
        let given = || wrapper.sliced.iter().chain(&wrapper.captured).copied();
        let names: HashMap<_, _> = given().zip((0..).map(|index| format!("{prefix}argument_{index}"))).collect();
        let spell = |tensor: Output| match names.get(&tensor) {
            Some(name) => name.clone(),
            // The wrapper waits for what is outside.
            None if graph.place(tensor.node) != Place::Wrapped(id) => String::new(),
            None => self.spell(tensor),
        };
        let arguments = given().map(|tensor| port(spell(tensor), self.dtype(tensor))).collect();
        let result = |(index, &tensor)| (port(format!("{prefix}result_{index}"), self.dtype(tensor)), spell(tensor));
        let results = wrapper.results.iter().enumerate().map(result).collect();
        let awaited = wrapper.awaited.iter().map(|&id| graph[id].name.to_string()).collect();
        let nodes = wrapper.members.iter().map(|&id| encode(&graph[id], spell));
        assemble(&head(self.function_name(id), arguments, results, awaited), nodes)
    }
}

fn encode(node: &Node, spell: impl Fn(Output) -> String) -> Pieces<'_> {
    let mut encoded = Encoded::default();
    encoded.set_with_inputs(node, &node.device, |input, out| out.extend(spell(input).bytes()));
    encoded.into_pieces()
}

fn head(
    name: String,
    input_arg: Vec<ArgDef>,
    results: Vec<(ArgDef, String)>,
    awaited: Vec<String>,
) -> proto::FunctionDef {
    let signature = proto::OpDef { name, input_arg, ..Default::default() };
    // Python marks the functions of a pipeline so, and Grappler then leaves them to tf.data's own rewrites.
    let attr =
        [("_tf_data_function".to_owned(), proto::AttrValue { value: Some(Value::B(true)) })].into_iter().collect();
    proto::FunctionDef { attr, ..function_def::head(signature, results, awaited) }
}
