//! Follows a variable's handle to its readers, into functions too, and lets a value take its place.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::{
        Tensor,
        calls::{Call, Slot, calls_of},
    },
    ir::{AttrBuf, BodyId, DType, Dense, Graph, Input, Inputs, Library, Node, NodeId, Op, Output, RECORDED_SHAPES},
    passes::specialize,
    trace::Patch,
};

/// Also ends recursion.
const MAX_DEPTH: usize = 24;

/// The ports on which a node passes on the handle that it gets at this input.
fn passed_on(graph: &Graph, input: Input) -> Option<Vec<usize>> {
    match (graph[input.node].op.name(), input.index()) {
        ("Identity" | "Enter", 0) => Some(vec![0]),
        ("Switch", 0) => Some(vec![0, 1]),
        ("IdentityN", index) => Some(vec![index]),
        _ => None,
    }
}

fn only_reads(node: &Node, index: usize) -> bool {
    let reads = ["ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp"];
    index == 0 && reads.contains(&node.op.name())
}

pub fn readers_of(graph: &Graph, tensor: Output) -> Vec<Input> {
    graph.data_readers(tensor.node).filter(|&reader| graph.source(reader) == tensor).sorted().collect()
}

/// Remembers what each function does with each argument.
#[derive(Default)]
pub struct Tracer(HashMap<NodeId, Result<Vec<usize>, NodeId>>);

impl Tracer {
    /// The results as which a function returns the handle that these inputs get. The error is a node that needs more
    /// than its value.
    pub fn follow(&mut self, graph: &Graph, mut waiting: Vec<Input>, depth: usize) -> Result<Vec<usize>, NodeId> {
        let mut returned = Vec::new();
        while let Some(input) = waiting.pop() {
            let (id, node) = (input.node, &graph[input.node]);
            let ports = match graph.body_of(id).filter(|_| node.is("_Retval")) {
                Some(body) => {
                    returned.extend(graph.ports(body, "_Retval").position(|result| result == id));
                    continue;
                }
                None if only_reads(node, input.index()) => continue,
                None => passed_on(graph, input).map_or_else(|| self.through_calls(graph, input, depth), Ok)?,
            };
            waiting.extend(ports.into_iter().flat_map(|port| readers_of(graph, id.output(port))));
        }
        Ok(returned.into_iter().sorted().collect())
    }

    fn through_calls(&mut self, graph: &Graph, input: Input, depth: usize) -> Result<Vec<usize>, NodeId> {
        let mut outcomes = Vec::new();
        for call in calls_of(&graph[input.node]) {
            let argument = call
                .body(graph)
                .and_then(|body| argument_for(graph, body, call, input))
                .filter(|_| depth < MAX_DEPTH)
                .ok_or(input.node)?;
            if !self.0.contains_key(&argument) {
                let outcome = self.follow(graph, readers_of(graph, argument.output(0)), depth + 1);
                self.0.insert(argument, outcome);
            }
            match (call.slot, self.0[&argument].clone()?) {
                (Slot::Attr("cond"), returned) if returned.is_empty() => {}
                (_, returned) if call.is_in_loop() && returned != [input.index()] => return Err(input.node),
                (_, returned) => outcomes.push(returned),
            }
        }
        outcomes.into_iter().all_equal_value().map_err(|_| input.node)
    }
}

fn argument_for(graph: &Graph, body: BodyId, call: Call, input: Input) -> Option<NodeId> {
    graph.ports(body, "_Arg").nth(input.index().checked_sub(call.first_argument)?)
}

/// Each caller gets a copy of its function, which then serves for all variables.
pub struct Retyper<'a> {
    pub library: &'a Library,
    pub copies: HashMap<(NodeId, Slot), BodyId>,
}

/// Changes one entry of a node's list of dtypes.
fn set_dtype(patch: &mut Patch, id: NodeId, key: &'static str, index: usize, dtype: DType) {
    let listed = patch.graph[id].own_attr(key).into_iter().flat_map(|attr| attr.dtypes()).enumerate();
    let listed = AttrBuf::dtypes(listed.map(|(own, old)| if own == index { dtype } else { old }));
    patch.set_attr(id, key, Some(listed));
}

impl Retyper<'_> {
    /// These inputs get `value` now, where they got a handle that a [`Tracer`] has followed. Returns the results as
    /// which their function gives it.
    pub fn retype(&mut self, patch: &mut Patch, mut waiting: Vec<Input>, value: &Tensor) -> Vec<usize> {
        let (dtype, mut returned) = (AttrBuf::dtype(value.dtype), Vec::new());
        while let Some(input) = waiting.pop() {
            let (id, node) = (input.node, &patch.graph[input.node]);
            let ports = match (patch.graph.body_of(id).filter(|_| node.is("_Retval")), passed_on(&patch.graph, input)) {
                (Some(body), _) => {
                    returned.extend(patch.graph.ports(body, "_Retval").position(|result| result == id));
                    patch.set_attr(id, "T", Some(dtype.clone()));
                    continue;
                }
                _ if only_reads(node, input.index()) => {
                    read_value(patch, id, value);
                    continue;
                }
                (_, Some(ports)) if node.is("IdentityN") => {
                    set_dtype(patch, id, "T", input.index(), value.dtype);
                    ports
                }
                (_, Some(ports)) => {
                    patch.set_attr(id, "T", Some(dtype.clone()));
                    ports
                }
                (_, None) => self.retype_call(patch, input, value),
            };
            for output in ports.into_iter().map(|port| id.output(port)) {
                patch.set_tensor(output, value.clone());
                waiting.extend(readers_of(&patch.graph, output));
            }
        }
        returned
    }

    fn retype_call(&mut self, patch: &mut Patch, input: Input, value: &Tensor) -> Vec<usize> {
        let (id, node) = (input.node, patch.graph[input.node].clone());
        let (calls, mut returned) = (calls_of(&node), Vec::new());
        for &call in &calls {
            let Some(original) = call.body(&patch.graph) else { continue };
            let slot = if call.slot == Slot::Op { Slot::Attr("f") } else { call.slot };
            let body = *self.copies.entry((id, slot)).or_insert_with(|| {
                let (copy, _) = patch.copy_body(original, self.library, "frozen");
                specialize::redirect(patch, id, call.slot, copy);
                copy
            });
            let Some(argument) = argument_for(&patch.graph, body, call, input) else { continue };
            patch.set_attr(argument, "T", Some(AttrBuf::dtype(value.dtype)));
            patch.set_attr(argument, RECORDED_SHAPES, None);
            patch.set_tensor(argument.output(0), value.clone());
            returned = self.retype(patch, readers_of(&patch.graph, argument.output(0)), value);
        }

        let Some(&call) = calls.first() else { return returned };
        set_dtype(
            patch,
            id,
            if call.is_in_loop() { "T" } else { "Tin" },
            input.index() - call.first_argument,
            value.dtype,
        );
        returned
            .iter()
            .filter(|_| !call.is_in_loop())
            .for_each(|&port| set_dtype(patch, id, "Tout", port, value.dtype));
        let mut shapes =
            patch.graph[id].own_attr("output_shapes").into_iter().flat_map(|attr| attr.shapes()).collect_vec();
        if !shapes.is_empty() {
            shapes
                .iter_mut()
                .enumerate()
                .filter(|(port, _)| returned.contains(port))
                .for_each(|(_, shape)| shape.clone_from(&value.shape));
            patch.set_attr(id, "output_shapes", Some(AttrBuf::shapes(&shapes)));
        }
        patch.set_attr(id, "_read_only_resource_inputs", None);
        returned
    }
}

/// Turns an op that reads a variable into the one that does the same with a tensor.
fn read_value(patch: &mut Patch, id: NodeId, value: &Tensor) {
    let node = patch.graph[id].clone();
    let (dtype, mut inputs) = (AttrBuf::dtype(value.dtype), node.inputs().iter().copied().collect::<Inputs>());
    let kept = |key: &'static str| node.attr(key).map(|attr| (key, AttrBuf::from(attr)));
    match node.op.name() {
        "VariableShape" => patch.replace_op(id, "Shape", inputs, [("T", dtype)].into_iter().chain(kept("out_type"))),
        "ResourceGatherNd" => {
            patch.replace_op(id, "GatherNd", inputs, [("Tparams", dtype)].into_iter().chain(kept("Tindices")))
        }
        "ResourceGather" => {
            let (name, int32) = (
                patch.graph.free_name(patch.graph.body_of(id), &format!("{}/axis", node.name)),
                AttrBuf::dtype(DType::INT32),
            );
            // A node without inputs would lie outside a loop.
            let anchor =
                inputs.first().map(|input| input.node.control()).filter(|input| !patch.graph[input.node].is("Const"));
            let axis = AttrBuf::index_tensor(DType::INT32, &[], &[node.int_attr("batch_dims").unwrap_or(0)]);
            let axis = Node::new(name, Op::named("Const"), node.device.clone(), anchor)
                .with_attr("dtype", int32.clone())
                .with_attr("value", axis);
            inputs.insert(node.data_inputs().len(), patch.add_beside(id, axis, Tensor::new(DType::INT32, [])));
            let attrs =
                [("Tparams", dtype), ("Taxis", int32)].into_iter().chain(kept("Tindices")).chain(kept("batch_dims"));
            patch.replace_op(id, "GatherV2", inputs, attrs);
        }
        "VarIsInitializedOp" => {
            let yes = AttrBuf::dense_tensor(&Dense { dtype: DType::BOOL, dims: Default::default(), bytes: vec![1] });
            let awaited = inputs.iter().map(|input| input.node.control()).collect();
            patch.replace_op(id, "Const", awaited, [("dtype", AttrBuf::dtype(DType::BOOL)), ("value", yes)]);
        }
        _ => patch.replace_op(id, "Identity", inputs, [("T", dtype)]),
    }
}
