//! What a rule wants changed, as a value, and the one function that makes those changes.

use itertools::Itertools;

use super::site::Site;
use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, Constant, DType, Dense, Graph, Input, Inputs, Node, NodeId, Op, Output, Shape},
    passes::{prepare::fold::FoldContext, refusal::Refusal},
    trace::{Patch, Remark},
};

/// A larger constant is not edited in place, because the trace would copy its old value.
const MAX_EDITED_BYTES: usize = 100 << 10;

/// `Ok(None)` for a node that is none of the rule's business, and `Err` if the rule nearly applies.
pub type Rule = fn(Site) -> Result<Option<Proposal>, Refusal>;

pub struct Proposal {
    pub changes: Vec<Change>,
    pub remark: Remark,
}

pub enum Change {
    Read(Input, Output),
    ReadConstant(Input, NewConstant),
    SetAttr(NodeId, &'static str, AttrBuf),
    /// Says that a node's result has another shape now.
    Reshaped(NodeId, Shape),
    /// The node's readers get its input with this index, as that input is by now.
    Bypass(NodeId, usize),
    /// A `BiasAdd` goes between the layer and its readers. It takes the place of the node `instead_of`, if there is one.
    AddBias {
        layer: NodeId,
        bias: NewConstant,
        data_format: &'static str,
        instead_of: Option<NodeId>,
    },
}

pub struct NewConstant {
    /// The end of its name.
    role: &'static str,
    value: AttrBuf,
    tensor: Tensor,
}

impl NewConstant {
    pub fn of(role: &'static str, value: Dense) -> Self {
        Self { role, tensor: Tensor::new(value.dtype, value.dims.clone()), value: AttrBuf::from_dense(value) }
    }

    pub fn indices(role: &'static str, dtype: DType, values: &[i64]) -> Self {
        let dims = [values.len() as i64];
        Self { role, value: AttrBuf::index_tensor(dtype, &dims, values), tensor: Tensor::new(dtype, dims) }
    }

    fn add_for(self, patch: &mut Patch, reader: NodeId) -> Output {
        let node = node_beside(&patch.graph, reader, self.role, "Const", [])
            .with_attr("dtype", AttrBuf::dtype(self.tensor.dtype))
            .with_attr("value", self.value);
        let constant = patch.add_beside(reader, node, self.tensor);
        patch.note_source(constant.node, reader);
        constant
    }
}

impl Proposal {
    pub fn apply(self, context: &FoldContext, patch: &mut Patch) -> Remark {
        // The tensors that have lost a reader.
        let mut released = Vec::new();
        for change in self.changes {
            match change {
                Change::Read(input, source) => {
                    released.push(patch.graph.source(input));
                    patch.rewire(input, source);
                }
                Change::ReadConstant(input, constant) => {
                    released.push(patch.graph.source(input));
                    read_constant(context, patch, input, constant);
                }
                Change::SetAttr(id, key, value) => patch.set_attr(id, key, Some(value)),
                Change::Reshaped(id, shape) => {
                    patch.set_tensor(id.output(0), Tensor { shape, ..patch.shapes[id.output(0)].clone() });
                }
                Change::Bypass(id, index) => {
                    released.extend(patch.graph[id].inputs());
                    bypass(context, patch, id, index);
                }
                Change::AddBias { layer, bias, data_format, instead_of } => {
                    if let Some(sum) = instead_of {
                        released.extend(patch.graph[sum].inputs());
                    }
                    add_bias(patch, layer, bias, data_format, instead_of);
                }
            }
        }
        context.remove_unread(patch, &released);
        self.remark
    }
}

/// A node named `neighbour/role`, on the neighbour's device.
pub fn node_beside(
    graph: &Graph,
    neighbour: NodeId,
    role: &str,
    op: &str,
    inputs: impl IntoIterator<Item = Output>,
) -> Node {
    let name = graph.free_name(graph.body_of(neighbour), &format!("{}/{role}", graph[neighbour].name));
    Node::new(name, Op::named(op), graph[neighbour].device.clone(), inputs)
}

fn read_constant(context: &FoldContext, patch: &mut Patch, input: Input, constant: NewConstant) {
    let old = patch.graph.source(input);
    let is_small = |old: Constant| old.stored_len() <= MAX_EDITED_BYTES;
    let is_editable = patch.graph[old.node].constant().is_some_and(is_small)
        && patch.graph.readers(old.node).len() == 1
        && context.job.roles.of(old.node).is_none();
    if is_editable {
        patch.set_attr(old.node, "value", Some(constant.value));
        patch.set_tensor(old, constant.tensor);
    } else {
        let new = constant.add_for(patch, input.node);
        patch.rewire(input, new);
    }
}

/// A node whose name or whose place in the order of the run matters stays, as an `Identity`.
fn bypass(context: &FoldContext, patch: &mut Patch, id: NodeId, index: usize) {
    let graph = &patch.graph;
    let source = graph[id].inputs()[index];
    let producer = &graph[source.node];
    let is_awaited = graph.readers(id).len() > graph.data_readers(id).count();
    let must_stay = context.why_pinned(graph, id).is_some()
        || graph[id].control_inputs().len() > 0
        || producer.op.gives_reference()
        || (is_awaited && (producer.op.is_control_flow() || producer.is_port()));

    let mut replacement = source;
    if must_stay {
        let inputs: Inputs = [source].into_iter().chain(graph[id].control_inputs().map(NodeId::control)).collect();
        let tensor = patch.shapes[id.output(0)].clone();
        let dtype = AttrBuf::dtype(tensor.dtype);
        if patch.shapes.outputs(id).len() == 1 {
            patch.replace_op(id, "Identity", inputs, [("T", dtype)]);
            return;
        }
        let identity = node_beside(graph, id, "output", "Identity", inputs).with_attr("T", dtype);
        replacement = patch.add_beside(id, identity, tensor);
    }
    for reader in patch.graph.readers(id).iter().copied().sorted() {
        let is_control = patch.graph.source(reader).is_control();
        patch.rewire(reader, if is_control { replacement.node.control() } else { replacement });
    }
    patch.remove(id);
}

fn add_bias(patch: &mut Patch, layer: NodeId, bias: NewConstant, data_format: &str, instead_of: Option<NodeId>) {
    let attrs = [("T", AttrBuf::dtype(bias.tensor.dtype)), ("data_format", AttrBuf::text(data_format))];
    let operands = [layer.output(0), bias.add_for(patch, layer)];
    if let Some(sum) = instead_of {
        let inputs = operands.into_iter().chain(patch.graph[sum].control_inputs().map(NodeId::control)).collect();
        patch.replace_op(sum, "BiasAdd", inputs, attrs);
        return;
    }
    let readers = patch.graph.data_readers(layer).sorted();
    let mut node = node_beside(&patch.graph, layer, "BiasAdd", "BiasAdd", operands);
    for (key, value) in attrs {
        node = node.with_attr(key, value);
    }
    let biased = patch.add_beside(layer, node, patch.shapes[layer.output(0)].clone());
    for reader in readers {
        patch.rewire(reader, biased);
    }
}
