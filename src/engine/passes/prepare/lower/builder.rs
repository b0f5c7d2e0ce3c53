//! Adds the nodes that take the place of one `If`, `Case` or `While`. They are named after it, and are on its device.

use itertools::Itertools;

use super::check::{LOWER, port_dtypes};
use crate::engine::{
    infer::Tensor,
    ir::{AttrBuf, BodyId, DType, Node, NodeId, Op, Output, Roles, Shape},
    passes::prepare::shared::pass_on,
    trace::Patch,
};

pub struct Builder<'a, 'patch> {
    pub patch: &'a mut Patch<'patch>,
    id: NodeId,
    /// The node as it was.
    pub node: Node,
}

/// The shapes of all new nodes are inferred when the pass ends.
fn of_any_shape(dtype: DType) -> Tensor {
    Tensor { dtype, ..Tensor::default() }
}

impl<'a, 'patch> Builder<'a, 'patch> {
    pub fn new(patch: &'a mut Patch<'patch>, id: NodeId) -> Self {
        Self { node: patch.graph[id].clone(), patch, id }
    }

    /// A node that is not in the graph yet.
    pub fn make(&self, name: &str, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
        let name = self.patch.graph.free_name(None, &format!("{}/{name}", self.node.name));
        Node::new(name, Op::named(op), self.node.device.clone(), inputs)
    }

    /// Adds a node whose outputs all have the dtype of its attribute `T`.
    pub fn add_typed(&mut self, node: Node, dtype: DType, outputs: usize) -> NodeId {
        self.patch.add_with_outputs(node.with_attr("T", AttrBuf::dtype(dtype)), vec![of_any_shape(dtype); outputs])
    }

    /// Adds a node that hands on its first input.
    pub fn add_forwarding(&mut self, name: &str, op: &str, inputs: &[Output], dtype: DType) -> Output {
        self.add_typed(self.make(name, op, inputs.iter().copied()), dtype, 1).output(0)
    }

    pub fn add_merge(&mut self, name: &str, inputs: Vec<Output>, dtype: DType) -> NodeId {
        let count = inputs.iter().filter(|input| !input.is_control()).count();
        let merge = self
            .make(name, "Merge", inputs)
            .with_attr("N", AttrBuf::int(count as i64))
            .with_attr("T", AttrBuf::dtype(dtype));
        self.patch.add_with_outputs(merge, [of_any_shape(dtype), Tensor::new(DType::INT32, Shape::scalar())])
    }

    pub fn add_no_op(&mut self, name: &str, awaited: Vec<Output>) -> Output {
        self.patch.add_with_outputs(self.make(name, "NoOp", awaited), []).control()
    }

    /// The call waits for `pivot`, so that even the function's constants run only when the function does.
    pub fn add_call(&mut self, name: &str, body: BodyId, arguments: Vec<Output>, pivot: NodeId) -> NodeId {
        let graph = &self.patch.graph;
        let op =
            if self.node.op.name().starts_with("Stateless") { "PartitionedCall" } else { "StatefulPartitionedCall" };
        let results = port_dtypes(graph, body, "_Retval");
        let call = self
            .make(name, op, arguments.into_iter().chain([pivot.control()]))
            .with_attr("f", AttrBuf::function(&graph.body(body).name))
            .with_attr("Tin", AttrBuf::dtypes(port_dtypes(graph, body, "_Arg")))
            .with_attr("Tout", AttrBuf::dtypes(results.iter().copied()));
        self.patch.add_with_outputs(call, results.into_iter().map(of_any_shape))
    }

    /// Moves the node's readers to `outputs`, and those that wait for it to `done`. A preserved node stays as an
    /// `Identity` of the outputs.
    pub fn finish(self, roles: &Roles, outputs: &[Output], done: Output) {
        let Self { patch, id, .. } = self;
        move_readers(patch, id, outputs, done);
        if roles.of(id).is_none() {
            patch.remove(id);
            return;
        }
        let dtypes = patch.shapes.outputs(id).iter().map(|tensor| tensor.dtype).collect_vec();
        patch.set_attr(id, LOWER, None);
        pass_on(patch, id, outputs.iter().copied().chain([done]).collect(), dtypes);
    }
}

pub fn move_readers(patch: &mut Patch, id: NodeId, outputs: &[Output], done: Output) {
    for reader in patch.graph.readers(id).iter().copied().sorted().collect_vec() {
        let source = patch.graph.source(reader);
        patch.rewire(reader, if source.is_control() { done } else { outputs[source.port()] });
    }
}
