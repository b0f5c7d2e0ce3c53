//! Replaces a cluster's members by one node, and keeps them as a function.
//!
//! ```text
//! x → Conv2D → Relu → y     becomes     x → cluster → y,   with the function   input → Conv2D → Relu → output
//! ```

use std::{cell::LazyCell, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{boundary::Boundary, codes, controls::move_controls, settings::Emit};
use crate::{
    base::words,
    engine::{
        infer::State,
        ir::{AttrBuf, DType, Graph, Input, Node, NodeId, Op, Outlined, Output},
        passes::pass::Job,
        trace::{Halt, Patch, Recorder, Remark},
    },
};

/// A cluster, and how its backend wants it written.
pub struct Encapsulation<'a> {
    /// The name of the cluster's node. A number is added if the name is taken.
    pub name: SmolStr,
    /// The function's name is the node's, with this after it.
    pub function_suffix: &'static str,
    /// The names of the function's arguments are this and a number.
    pub argument_prefix: &'static str,
    pub result_prefix: &'static str,
    pub device: SmolStr,
    pub members: &'a [NodeId],
    pub boundary: Boundary,
    pub emit: Emit,
    /// Used with [`Emit::Native`]. `None` for a backend that has no op of its own.
    pub native_op: Option<ClusterOp>,
}

/// An op that stands for a cluster.
pub struct ClusterOp {
    pub name: &'static str,
    pub input_dtypes_attr: &'static str,
    pub output_dtypes_attr: &'static str,
    /// The attribute that names the function, if the op has one.
    pub function_attr: Option<&'static str>,
    pub other_attrs: Vec<(&'static str, AttrBuf)>,
}

impl ClusterOp {
    /// TensorFlow's own call of a function.
    fn call(function: &Outlined, other_attrs: Vec<(&'static str, AttrBuf)>) -> Self {
        let has_effects = function.is_stateful || !function.control_outputs.is_empty();
        Self {
            name: if has_effects { "StatefulPartitionedCall" } else { "PartitionedCall" },
            input_dtypes_attr: "Tin",
            output_dtypes_attr: "Tout",
            function_attr: Some("f"),
            other_attrs,
        }
    }
}

/// Records one rewrite. A preserved member leaves an `IdentityN` of its outputs under its name.
pub fn encapsulate(job: Job, mut cluster: Encapsulation, recorder: &mut Recorder) -> Result<(), Halt> {
    cluster.name = cluster.free_name(job, &recorder.graph);
    let size = words::count(cluster.members.len(), "node");
    let inputs = words::count(cluster.boundary.inputs.len(), "input");
    let outputs = words::count(cluster.boundary.outputs.len(), "output");
    let message = format!("`{}` takes the place of {size}, with {inputs} and {outputs}.", cluster.name);
    recorder.rewrite(|patch| {
        let function = cluster.function(patch);
        let control_outputs = function.control_outputs.iter().copied().collect();
        let id = cluster.add_node(patch, function);
        cluster.replace_members(patch, id, &control_outputs);
        Remark::applied(&codes::ENCAPSULATED, id, message)
    })
}

impl Encapsulation<'_> {
    /// A name that no node has, and that leads to a function name that the library does not have.
    fn free_name(&self, job: Job, graph: &Graph) -> SmolStr {
        let is_taken = |name: &str| {
            graph.named(name).is_some() || job.model.library.get(&[name, self.function_suffix].concat()).is_some()
        };
        let mut name = self.name.clone();
        let mut number = 0u64;
        while is_taken(&name) {
            number += 1;
            name = format_smolstr!("{}_{number}", self.name);
        }
        name
    }

    /// Adds the cluster's node to the graph, and its function to the library.
    fn add_node(&self, patch: &mut Patch, mut function: Outlined) -> NodeId {
        let tensors = self.boundary.outputs.iter().map(|&output| patch.shapes[output].clone()).collect_vec();
        let id = patch.add_with_outputs(self.node(&function), tensors);
        function.node = id;
        patch.add_function(Arc::new(function));
        id
    }

    fn function(&self, state: &State) -> Outlined {
        let State { graph, shapes } = state;
        let is_stateful = |&id: &NodeId| graph[id].op.signature().is_some_and(|op| op.is_stateful);
        Outlined {
            name: [&self.name, self.function_suffix].concat().into(),
            // `add_node` puts the cluster's node here, once that has an id.
            node: self.members[0],
            members: self.members.to_vec(),
            copied: self.boundary.copied_constants.iter().map(|&id| (id, graph[id].without_inputs())).collect(),
            port_names: [self.argument_prefix, self.result_prefix],
            arguments: typed_arguments(state, &self.boundary.first_uses),
            results: self.boundary.outputs.iter().map(|&output| (output, shapes[output].dtype)).collect(),
            control_outputs: self.boundary.control_outputs(state),
            is_stateful: self.members.iter().any(is_stateful),
        }
    }

    fn node(&self, function: &Outlined) -> Node {
        let op = match (self.emit, &self.native_op) {
            (Emit::Native, Some(native_op)) => native_op,
            (Emit::Native | Emit::Call, _) => &ClusterOp::call(function, Vec::new()),
            (Emit::CompiledCall, _) => &ClusterOp::call(function, vec![("_XlaMustCompile", AttrBuf::flag(true))]),
        };
        let controls = self.boundary.control_inputs.iter().map(|id| id.control());
        let inputs = self.boundary.inputs.iter().copied().chain(controls);
        let mut node = Node::new(self.name.clone(), Op::named(op.name), self.device.clone(), inputs);
        if let Some(key) = op.function_attr {
            node = node.with_attr(key, AttrBuf::function(&function.name));
        }
        for (key, value) in &op.other_attrs {
            node = node.with_attr(key, value.clone());
        }
        let dtypes = |ports: &[(Output, DType)]| AttrBuf::dtypes(ports.iter().map(|&(_, dtype)| dtype));
        node.with_attr(op.input_dtypes_attr, dtypes(&function.arguments))
            .with_attr(op.output_dtypes_attr, dtypes(&function.results))
    }

    /// Moves the edges that leave the cluster to its node, and removes the members.
    fn replace_members(&self, patch: &mut Patch, cluster_node: NodeId, control_outputs: &HashSet<NodeId>) {
        let boundary = &self.boundary;
        let port_of: HashMap<_, _> =
            boundary.outputs.iter().enumerate().map(|(port, &output)| (output, cluster_node.output(port))).collect();
        for &reader in &boundary.data_readers {
            let member_output = patch.graph.source(reader);
            patch.rewire(reader, port_of[&member_output]);
        }
        move_controls(patch, &boundary.control_readers, control_outputs, cluster_node);
        for &member in self.members.iter().rev() {
            patch.remove(member);
        }
        for &member in &boundary.preserved_members {
            keep_name(patch, member, &port_of, cluster_node);
        }
    }
}

/// Adds an `IdentityN` under the name of a removed member, so that the member's outputs can still be fetched. A member
/// without outputs leaves a `NoOp` that waits for the cluster.
fn keep_name(patch: &mut Patch, member: NodeId, port_of: &HashMap<Output, Output>, cluster_node: NodeId) {
    let Node { name, device, .. } = patch.graph[member].clone();
    let tensors = patch.shapes.outputs(member).to_vec();
    let namesake = if tensors.is_empty() {
        Node::new(name, Op::named("NoOp"), device, [cluster_node.control()])
    } else {
        let inputs = (0..tensors.len()).map(|port| port_of[&member.output(port)]);
        Node::new(name, Op::named("IdentityN"), device, inputs)
            .with_attr("T", AttrBuf::dtypes(tensors.iter().map(|tensor| tensor.dtype)))
    };
    let id = patch.add_with_outputs(namesake, tensors);
    patch.note_source(id, member);
}

/// The tensors that these inputs read, with their dtypes.
fn typed_arguments(State { graph, shapes }: &State, uses: &[Input]) -> Vec<(Output, DType)> {
    let mut arguments = Vec::with_capacity(uses.len());
    for inputs in uses.chunk_by(|a, b| a.node == b.node) {
        // The producer's op may be unknown, while the consumer's signature says what it takes.
        let expected_dtypes = LazyCell::new(|| graph[inputs[0].node].input_dtypes());
        for &input in inputs {
            let tensor = graph.source(input);
            let mut dtype = shapes[tensor].dtype;
            if !dtype.is_known() {
                dtype = expected_dtypes.get(input.index()).copied().unwrap_or_default();
            }
            arguments.push((tensor, dtype));
        }
    }
    arguments
}
