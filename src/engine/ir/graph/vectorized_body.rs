//! Writes a function that a pass has made for whole batches.
//!
//! In the graph, a wrapped node is wired straight to its neighbours, and a `MapDefun` has no edges. Its inputs, its
//! outputs and its own function follow from which nodes it holds, so they are worked out only here.

use std::{borrow::Cow, collections::BTreeMap, hash::Hash, iter};

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    AttrBuf, BodyId, DType, Encoded, Graph, Library, Node, NodeId, Output, Place, Shape, function_def,
    function_def::{Pieces, ReturnValue, arg_def, assemble, spell_in_body},
    tensor_dtypes,
};
use crate::engine::ir::{
    proto,
    proto::{attr_value::Value, op_def::ArgDef},
};

/// A `MapDefun` with the nodes that it holds, and the edges that cross its border.
#[derive(Default)]
struct Wrapper {
    members: Vec<NodeId>,
    /// The inputs of which each call gets one element.
    sliced: Vec<Output>,
    /// The inputs that each call gets whole.
    captured: Vec<Output>,
    control_inputs: Vec<Output>,
    results: Vec<Output>,
    /// The members that a node outside waits for.
    control_outputs: Vec<NodeId>,
}

impl Wrapper {
    fn add_incoming(&mut self, source: Output, place_of_source: Place) {
        if source.is_control() {
            self.control_inputs.push(source);
        } else if place_of_source == Place::Whole {
            self.captured.push(source);
        } else {
            self.sliced.push(source);
        }
    }

    fn add_outgoing(&mut self, source: Output) {
        if source.is_control() {
            self.control_outputs.push(source.node);
        } else {
            self.results.push(source);
        }
    }

    /// `first_argument` is a batch that the whole function has.
    fn finish(&mut self, first_argument: Output) {
        remove_repeats(&mut self.sliced);
        remove_repeats(&mut self.captured);
        remove_repeats(&mut self.control_inputs);
        remove_repeats(&mut self.results);
        remove_repeats(&mut self.control_outputs);
        // `MapDefun` needs a sliced input to count the elements by, and a result.
        if self.sliced.is_empty() {
            self.sliced.push(first_argument);
        }
        if self.results.is_empty() {
            self.results.push(self.sliced[0]);
        }
    }
}

fn remove_repeats<T: Copy + Eq + Hash>(items: &mut Vec<T>) {
    *items = items.iter().copied().unique().collect();
}

/// The wrappers of a body by their `MapDefun` nodes, without the empty wrappers, which TensorFlow would refuse.
fn find_wrappers(graph: &Graph, body: BodyId) -> BTreeMap<NodeId, Wrapper> {
    let mut wrappers = BTreeMap::<_, Wrapper>::new();
    for id in graph.ids_in(Some(body)) {
        let reader_wrapper = graph.place(id).wrapper();
        if let Some(wrapper) = reader_wrapper {
            wrappers.entry(wrapper).or_default().members.push(id);
        }
        for &source in graph[id].inputs() {
            let place = graph.place(source.node);
            if place.wrapper() == reader_wrapper {
                continue;
            }
            if let Some(wrapper) = reader_wrapper {
                wrappers.entry(wrapper).or_default().add_incoming(source, place);
            }
            if let Some(wrapper) = place.wrapper() {
                wrappers.entry(wrapper).or_default().add_outgoing(source);
            }
        }
    }
    if let Some(first_argument) = graph.ids_in(Some(body)).next() {
        for wrapper in wrappers.values_mut() {
            wrapper.finish(first_argument.output(0));
        }
    }
    wrappers
}

impl Graph {
    /// The `FunctionDef` of a vectorized body, then the functions of its wrappers, whose names start with the body's.
    pub fn encode_vectorized_body<'a>(&'a self, library: &'a Library, body: BodyId) -> Vec<Pieces<'a>> {
        let wrappers = find_wrappers(self, body);
        let result_index = wrappers.values().flat_map(|wrapper| wrapper.results.iter().copied().zip(0..)).collect();
        let writer = Writer { graph: self, library, body, wrappers, result_index };
        let wrapped = writer.wrappers.iter().map(|(&id, wrapper)| writer.wrapped_function(id, wrapper));
        iter::once(writer.outer_function()).chain(wrapped).collect()
    }
}

struct Writer<'a> {
    graph: &'a Graph,
    library: &'a Library,
    body: BodyId,
    wrappers: BTreeMap<NodeId, Wrapper>,
    /// Which output of its wrapper a tensor is.
    result_index: HashMap<Output, usize>,
}

impl<'a> Writer<'a> {
    fn dtype(&self, tensor: Output) -> DType {
        const MOST_OUTPUTS: usize = 1 << 20;

        let node = &self.graph[tensor.node];
        let dtypes = self.library.signature(&node.op).and_then(|op| tensor_dtypes(&op.output_arg, node, MOST_OUTPUTS));
        dtypes.and_then(|dtypes| dtypes.get(tensor.port()).copied()).unwrap_or_default()
    }

    fn spell(&self, tensor: Output) -> String {
        spell_in_body(self.graph, self.library, tensor)
    }

    /// In the outer function, the output of a wrapped node is an output of its `MapDefun`.
    fn spell_outside(&self, tensor: Output) -> String {
        match self.graph.place(tensor.node).wrapper() {
            Some(wrapper) if tensor.is_control() => self.spell(wrapper.control()),
            Some(wrapper) => format!("{}:output:{}", self.graph[wrapper].name, self.result_index[&tensor]),
            None => self.spell(tensor),
        }
    }

    /// tf.data runs the calls of a function side by side unless its signature says that it has state.
    fn has_state(&self, ids: impl Iterator<Item = NodeId>) -> bool {
        let mut nodes = ids.map(|id| &self.graph[id]).filter(|node| !node.is_port());
        nodes.any(|node| self.library.signature(&node.op).is_some_and(|signature| signature.is_stateful))
    }

    fn function_name(&self, wrapper: NodeId) -> String {
        format!("{}_{}", self.graph.body(self.body).name, self.graph[wrapper].name)
    }

    /// The function that takes whole batches, with a `MapDefun` in the place of each group of wrapped nodes.
    fn outer_function(&self) -> Pieces<'a> {
        let mut arguments = Vec::new();
        let mut results = Vec::new();
        let mut nodes = Vec::new();
        for id in self.graph.ids_in(Some(self.body)).filter(|&id| self.graph.place(id).wrapper().is_none()) {
            let node = &self.graph[id];
            match (node.op.name(), node.input(0)) {
                ("_Arg", _) => arguments.push(arg_def(node.name.to_string(), self.dtype(id.output(0)))),
                ("_Retval", Some(tensor)) => results.push(ReturnValue {
                    arg: arg_def(node.name.to_string(), self.dtype(tensor)),
                    tensor: self.spell_outside(tensor),
                }),
                ("MapDefun", None) => {
                    if let Some(wrapper) = self.wrappers.get(&id) {
                        nodes.push(self.map_defun_node(id, wrapper));
                    }
                }
                _ => nodes.push(encode_node(node, |input| self.spell_outside(input))),
            }
        }
        let name = self.graph.body(self.body).name.to_string();
        let is_stateful = self.has_state(self.graph.ids_in(Some(self.body)));
        assemble(&data_function_head(name, is_stateful, arguments, results, Vec::new()), nodes)
    }

    fn map_defun_node(&self, id: NodeId, wrapper: &Wrapper) -> Pieces<'a> {
        let dtypes = |tensors: &[Output]| AttrBuf::dtypes(tensors.iter().map(|&tensor| self.dtype(tensor)));
        let inputs = wrapper.sliced.iter().chain(&wrapper.captured).chain(&wrapper.control_inputs).copied();
        let node = self.graph[id]
            .reading(inputs)
            .with_attr("f", AttrBuf::function(&self.function_name(id)))
            .with_attr("Targuments", dtypes(&wrapper.sliced))
            .with_attr("Tcaptured", dtypes(&wrapper.captured))
            .with_attr("output_types", dtypes(&wrapper.results))
            .with_attr("output_shapes", AttrBuf::shapes(&vec![Shape::ANY; wrapper.results.len()]));
        vec![Cow::Owned(encode_node(&node, |input| self.spell_outside(input)).concat())]
    }

    /// The function that a `MapDefun` calls for each element.
    fn wrapped_function(&self, id: NodeId, wrapper: &Wrapper) -> Pieces<'a> {
        let graph = self.graph;
        let mut prefix = "wrapped_".to_owned();
        while wrapper.members.iter().any(|&member| graph[member].name.starts_with(&prefix)) {
            prefix.push('_');
        }
        let data_inputs = || wrapper.sliced.iter().chain(&wrapper.captured).copied();
        let argument_names: HashMap<_, _> =
            data_inputs().enumerate().map(|(index, tensor)| (tensor, format!("{prefix}argument_{index}"))).collect();
        let spell = |tensor: Output| match argument_names.get(&tensor) {
            Some(name) => name.clone(),
            // A control input from outside is left out: the `MapDefun` waits for it.
            None if graph.place(tensor.node) != Place::Wrapped(id) => String::new(),
            None => self.spell(tensor),
        };

        let arguments = data_inputs().map(|tensor| arg_def(spell(tensor), self.dtype(tensor))).collect();
        let results = wrapper.results.iter().enumerate().map(|(index, &tensor)| ReturnValue {
            arg: arg_def(format!("{prefix}result_{index}"), self.dtype(tensor)),
            tensor: spell(tensor),
        });
        let control_outputs = wrapper.control_outputs.iter().map(|&member| graph[member].name.to_string()).collect();
        let is_stateful = self.has_state(wrapper.members.iter().copied());
        let head =
            data_function_head(self.function_name(id), is_stateful, arguments, results.collect(), control_outputs);
        assemble(&head, wrapper.members.iter().map(|&member| encode_node(&graph[member], spell)))
    }
}

fn encode_node(node: &Node, spell: impl Fn(Output) -> String) -> Pieces<'_> {
    let mut encoded = Encoded::default();
    encoded.set_with_inputs(node, &node.device, |input, out| out.extend(spell(input).bytes()));
    encoded.into_pieces()
}

/// A function of a tf.data pipeline, without its nodes.
fn data_function_head(
    name: String,
    is_stateful: bool,
    input_arg: Vec<ArgDef>,
    results: Vec<ReturnValue>,
    control_outputs: Vec<String>,
) -> proto::FunctionDef {
    let signature = proto::OpDef { name, is_stateful, input_arg, ..Default::default() };
    let mut head = function_def::head(signature, results, control_outputs);
    // Python marks the functions of a pipeline so, and Grappler then leaves them to tf.data's own rewrites.
    head.attr.insert("_tf_data_function".to_owned(), proto::AttrValue { value: Some(Value::B(true)) });
    head
}
