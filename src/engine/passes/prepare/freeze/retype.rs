//! Lets a variable's value take the place of its handle, in every node and function that the handle went through.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    error::FreezeError,
    handles::{HandleUse, argument_for, readers_of, result_index},
};
use crate::engine::{
    infer::{
        Tensor, calls,
        calls::{Call, ExpandedSizes, Slot, calls_of},
    },
    ir::{
        AttrBuf, BodyId, DType, Dense, Dims, Graph, Input, Inputs, Library, Node, NodeId, Op, Output, RECORDED_SHAPES,
        Roles,
    },
    passes::specialize,
    trace::{Halt, Patch},
};

/// Copying a function for each caller can make any number of nodes.
const MAX_COPIED_NODES: usize = 6_000_000;

/// Fails if the copies that a [`Retyper`] may make of functions would be too large.
pub fn check_size_of_copies(graph: &Graph, roles: &Roles) -> Result<(), Halt> {
    let takes_handle = |graph: &Graph, _: &Node, call: Call| {
        let Some(body) = call.body(graph) else { return false };
        graph.ports(body, "_Arg").any(|id| graph[id].dtype_attr("T") == Some(DType::RESOURCE))
    };
    let mut sizes = ExpandedSizes::new(takes_handle);
    let copied = calls::fetched(graph, roles).map(|id| sizes.below(graph, id)).fold(0, usize::saturating_add);
    if copied > MAX_COPIED_NODES {
        return Err(Halt::failed(FreezeError::TooManyCopies { max_nodes: MAX_COPIED_NODES }));
    }
    Ok(())
}

pub struct Retyper<'a> {
    library: &'a Library,
    /// Each caller gets its own copy of its function, which then serves for all variables.
    copies: HashMap<(NodeId, Slot), BodyId>,
}

impl<'a> Retyper<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, copies: HashMap::default() }
    }

    /// The inputs in `waiting` get `value` now, where they got a handle that is only read. Returns the indices of the
    /// results at which their function gives the value back.
    pub fn retype(&mut self, patch: &mut Patch, mut waiting: Vec<Input>, value: &Tensor) -> Vec<usize> {
        let dtype = AttrBuf::dtype(value.dtype);
        let mut returned = Vec::new();
        while let Some(input) = waiting.pop() {
            let id = input.node;
            let ports = match HandleUse::at(&patch.graph, input) {
                HandleUse::Returns(body) => {
                    if let Some(index) = result_index(&patch.graph, body, id) {
                        returned.push(index);
                    }
                    patch.set_attr(id, "T", Some(dtype.clone()));
                    continue;
                }
                HandleUse::Reads => {
                    replace_read(patch, id, value.dtype);
                    continue;
                }
                HandleUse::Forwards(ports) => {
                    if patch.graph[id].is("IdentityN") {
                        set_listed_dtype(patch, id, "T", input.index(), value.dtype);
                    } else {
                        patch.set_attr(id, "T", Some(dtype.clone()));
                    }
                    ports
                }
                HandleUse::Other => self.retype_caller(patch, input, value),
            };
            for port in ports {
                patch.set_tensor(id.output(port), value.clone());
                waiting.extend(readers_of(&patch.graph, id.output(port)));
            }
        }
        returned
    }

    /// Retypes a call, a branch or a loop, and its functions. Returns the ports at which the node gives the value out.
    fn retype_caller(&mut self, patch: &mut Patch, input: Input, value: &Tensor) -> Vec<usize> {
        let caller = patch.graph[input.node].clone();
        let calls = calls_of(&caller);
        // The node's functions all return the value at the same ports, except a loop's condition, which comes first.
        let mut returned = Vec::new();
        for &call in &calls {
            let Some(body) = self.own_copy(patch, input.node, call) else { continue };
            let Some(argument) = argument_for(&patch.graph, body, call, input) else { continue };
            patch.set_attr(argument, "T", Some(AttrBuf::dtype(value.dtype)));
            patch.set_attr(argument, RECORDED_SHAPES, None);
            patch.set_tensor(argument.output(0), value.clone());
            returned = self.retype(patch, readers_of(&patch.graph, argument.output(0)), value);
        }
        if let Some(&call) = calls.first() {
            update_caller_attrs(patch, input, call, &returned, value);
        }
        returned
    }

    /// The copy of the called function that only `caller` uses. It is made on first use.
    fn own_copy(&mut self, patch: &mut Patch, caller: NodeId, call: Call) -> Option<BodyId> {
        let original = call.body(&patch.graph)?;
        // A node whose op is the function names its copy in the attribute `f`.
        let slot = if call.slot == Slot::Op { Slot::Attr("f") } else { call.slot };
        let copy = self.copies.entry((caller, slot)).or_insert_with(|| {
            let (copy, _) = patch.copy_body(original, self.library, "frozen");
            specialize::redirect(patch, caller, call.slot, copy);
            copy
        });
        Some(*copy)
    }
}

/// The caller now gets `value` at `input`, and gives it out at the ports `returned`.
fn update_caller_attrs(patch: &mut Patch, input: Input, call: Call, returned: &[usize], value: &Tensor) {
    let id = input.node;
    let argument_index = input.index() - call.first_argument;
    if call.is_in_loop() {
        set_listed_dtype(patch, id, "T", argument_index, value.dtype);
    } else {
        set_listed_dtype(patch, id, "Tin", argument_index, value.dtype);
        for &port in returned {
            set_listed_dtype(patch, id, "Tout", port, value.dtype);
        }
    }

    let mut shapes = patch.graph[id].own_attr("output_shapes").map_or(Vec::new(), |attr| attr.shapes().collect_vec());
    if !shapes.is_empty() {
        for &port in returned {
            if let Some(shape) = shapes.get_mut(port) {
                shape.clone_from(&value.shape);
            }
        }
        patch.set_attr(id, "output_shapes", Some(AttrBuf::shapes(&shapes)));
    }
    patch.set_attr(id, "_read_only_resource_inputs", None);
}

/// Changes one entry of an attribute that lists dtypes.
fn set_listed_dtype(patch: &mut Patch, id: NodeId, key: &'static str, index: usize, dtype: DType) {
    let old = patch.graph[id].own_attr(key).into_iter().flat_map(|attr| attr.dtypes());
    let new = AttrBuf::dtypes(old.enumerate().map(|(position, old)| if position == index { dtype } else { old }));
    patch.set_attr(id, key, Some(new));
}

/// Turns an op that reads a variable into the op that does the same with a tensor of this dtype.
fn replace_read(patch: &mut Patch, id: NodeId, dtype: DType) {
    let node = patch.graph[id].clone();
    let dtype = AttrBuf::dtype(dtype);
    let mut inputs: Inputs = node.inputs().into();
    match node.op.name() {
        "VariableShape" => {
            let attrs = [("T", dtype)].into_iter().chain(copied_attrs(&node, &["out_type"]));
            patch.replace_op(id, "Shape", inputs, attrs);
        }
        "ResourceGatherNd" => {
            let attrs = [("Tparams", dtype)].into_iter().chain(copied_attrs(&node, &["Tindices"]));
            patch.replace_op(id, "GatherNd", inputs, attrs);
        }
        "ResourceGather" => {
            inputs.insert(node.data_inputs().len(), add_gather_axis(patch, id, &node));
            let dtypes = [("Tparams", dtype), ("Taxis", AttrBuf::dtype(DType::INT32))];
            let attrs = dtypes.into_iter().chain(copied_attrs(&node, &["Tindices", "batch_dims"]));
            patch.replace_op(id, "GatherV2", inputs, attrs);
        }
        "VarIsInitializedOp" => {
            let always_true = AttrBuf::dense_tensor(&Dense { dtype: DType::BOOL, dims: Dims::new(), bytes: vec![1] });
            let attrs = [("dtype", AttrBuf::dtype(DType::BOOL)), ("value", always_true)];
            let control_inputs = inputs.iter().map(|input| input.node.control()).collect();
            patch.replace_op(id, "Const", control_inputs, attrs);
        }
        _ => patch.replace_op(id, "Identity", inputs, [("T", dtype)]),
    }
}

/// Those of these attributes that the node has.
fn copied_attrs(node: &Node, keys: &[&'static str]) -> impl Iterator<Item = (&'static str, AttrBuf)> {
    keys.iter().filter_map(|&key| Some((key, AttrBuf::from(node.attr(key)?))))
}

/// A `ResourceGather` gathers along the axis after its batch dimensions. `GatherV2` takes that axis as an input.
fn add_gather_axis(patch: &mut Patch, id: NodeId, gather: &Node) -> Output {
    let name = patch.graph.free_name(patch.graph.body_of(id), &format!("{}/axis", gather.name));
    // A node without inputs would lie outside a loop, so the axis waits for the table.
    let control_input = match gather.inputs().first() {
        Some(table) if !patch.graph[table.node].is("Const") => Some(table.node.control()),
        _ => None,
    };
    let batch_dims = gather.int_attr("batch_dims").unwrap_or(0);
    let node = Node::new(name, Op::named("Const"), gather.device.clone(), control_input)
        .with_attr("dtype", AttrBuf::dtype(DType::INT32))
        .with_attr("value", AttrBuf::index_tensor(DType::INT32, &[], &[batch_dims]));
    let axis = patch.add_beside(id, node, Tensor::new(DType::INT32, []));
    patch.note_source(axis.node, id);
    axis
}
