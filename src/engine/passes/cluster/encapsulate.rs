//! Replaces a group of nodes by one node, and keeps them as a function.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use crate::engine::{
    graph::{AttrBuf, DType, Input, Node, NodeId, Outlined, Output},
    ops::Op,
    roles::Roles,
    trace::{Code, Halt, Patch, Recorder, Remark},
    words,
};

/// What a cluster becomes in the exported graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emit {
    /// The backend's own op.
    Native,
    /// A function call, which stock TensorFlow runs.
    Call,
    /// A call that XLA must compile.
    Xla,
}

impl Emit {
    pub const CHOICES: [(&str, Self); 3] = [("native", Self::Native), ("call", Self::Call), ("xla", Self::Xla)];
}

pub struct Capsule<'a> {
    /// Of the node, and of the function.
    pub name: SmolStr,
    pub device: SmolStr,
    /// Each after its inputs.
    pub members: &'a [NodeId],
    /// The function's arguments and results have these names, with their numbers after them.
    pub port_names: [&'static str; 2],
    pub emit: Emit,
    /// The backend's op, and the attributes that list its input and output dtypes.
    pub native: (&'static str, [&'static str; 2]),
    pub native_attrs: Vec<(&'static str, AttrBuf)>,
    /// Orders the nodes that read a member, and with them the output ports.
    pub position: &'a dyn Fn(NodeId) -> usize,
}

/// Returns the new node. A preserved member leaves an `IdentityN` of its outputs under its name.
pub fn encapsulate(patch: &mut Patch, roles: &Roles, capsule: Capsule) -> NodeId {
    let (graph, members) = (&patch.graph, capsule.members);
    let is_member: HashSet<_> = members.iter().copied().collect();
    let preserved = members.iter().copied().filter(|&id| roles.of(id).is_some()).collect_vec();

    let arriving = members.iter().flat_map(|&id| (0..graph[id].inputs().len()).map(move |index| Input::new(id, index)));
    let arriving = arriving
        .filter(|&input| !is_member.contains(&graph.source(input).node))
        .unique_by(|&input| graph.source(input));
    let (awaited, read): (Vec<_>, Vec<_>) = arriving.partition(|&input| graph.source(input).is_control());
    let leaving = members.iter().flat_map(|&id| graph.readers(id)).filter(|reader| !is_member.contains(&reader.node));
    let leaving = leaving.copied().sorted_by_key(|&reader| ((capsule.position)(reader.node), reader)).collect_vec();
    let (waiting, readers): (Vec<_>, Vec<_>) =
        leaving.into_iter().partition(|&reader| graph.source(reader).is_control());
    let outputs_of = |id: NodeId| (0..patch.shapes.outputs(id).len()).map(move |port| id.output(port));
    let results = readers
        .iter()
        .map(|&reader| graph.source(reader))
        .chain(preserved.iter().flat_map(|&id| outputs_of(id)))
        .unique()
        .collect_vec();

    // The producer may be an op that we do not know, while the consumer says what it takes.
    let taken_dtype = |input: Input| graph[input.node].input_dtypes().get(input.index()).copied().unwrap_or_default();
    let known_dtype = |input: Input| Some(patch.shapes[graph.source(input)].dtype).filter(|dtype| dtype.is_known());
    let function = Outlined {
        name: capsule.name.clone(),
        members: members.to_vec(),
        port_names: capsule.port_names,
        arguments: read
            .iter()
            .map(|&input| (graph.source(input), known_dtype(input).unwrap_or_else(|| taken_dtype(input))))
            .collect(),
        results: results.iter().map(|&output| (output, patch.shapes[output].dtype)).collect(),
        awaited: waiting.iter().map(|&reader| graph.source(reader).node).unique().collect(),
        is_stateful: members.iter().any(|&id| graph[id].op.signature().is_some_and(|op| op.is_stateful)),
    };
    let inputs = read.iter().chain(&awaited).map(|&input| graph.source(input)).collect_vec();
    let tensors = results.iter().map(|&output| patch.shapes[output].clone()).collect_vec();
    let id = patch.add_with_outputs(node_for(capsule, &function, inputs), tensors);
    patch.add_function(Arc::new(function));

    let ports: HashMap<_, _> =
        results.into_iter().enumerate().map(|(port, output)| (output, id.output(port))).collect();
    readers.into_iter().for_each(|reader| patch.rewire(reader, ports[&patch.graph.source(reader)]));
    for waiter in waiting.iter().map(|reader| reader.node).dedup() {
        let node = &patch.graph[waiter];
        let controls = node.control_inputs().map(|awaited| if is_member.contains(&awaited) { id } else { awaited });
        let inputs = node.data_inputs().iter().copied().chain(controls.unique().map(NodeId::control)).collect();
        patch.set_op(waiter, node.op.clone(), inputs);
    }
    members.iter().rev().for_each(|&member| patch.remove(member));
    for member in preserved {
        let (old, tensors) = (&patch.graph[member], patch.shapes.outputs(member).to_vec());
        let inputs = (0..tensors.len()).map(|port| ports[&member.output(port)]);
        let stand_in = Node::new(old.name.clone(), Op::named("IdentityN"), old.device.clone(), inputs);
        patch.add_with_outputs(
            stand_in.with_attr("T", AttrBuf::dtypes(tensors.iter().map(|tensor| tensor.dtype))),
            tensors,
        );
    }
    id
}

fn node_for(capsule: Capsule, function: &Outlined, inputs: Vec<Output>) -> Node {
    let dtypes = |ports: &[(Output, DType)]| AttrBuf::dtypes(ports.iter().map(|&(_, dtype)| dtype));
    let has_effects = function.is_stateful || !function.awaited.is_empty();
    let call = if has_effects { "StatefulPartitionedCall" } else { "PartitionedCall" };
    let callee = ("f", AttrBuf::function(&capsule.name));
    let ((op, [taken, given]), attrs) = match capsule.emit {
        Emit::Native => (capsule.native, capsule.native_attrs),
        Emit::Call => ((call, ["Tin", "Tout"]), vec![callee]),
        Emit::Xla => ((call, ["Tin", "Tout"]), vec![callee, ("_XlaMustCompile", AttrBuf::flag(true))]),
    };
    let attrs = attrs.into_iter().chain([(taken, dtypes(&function.arguments)), (given, dtypes(&function.results))]);
    attrs.fold(Node::new(capsule.name, Op::named(op), capsule.device, inputs), |node, (key, value)| {
        node.with_attr(key, value)
    })
}

/// TensorFlow refuses a node that is colocated with one it cannot find, so colocation must not cross a function's edge.
pub fn drop_colocation<'a>(
    members: impl Iterator<Item = &'a NodeId>,
    code: &'static Code,
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    const COLOCATION: &str = "_class";
    let (graph, members) = (&recorder.graph, members.copied().collect::<HashSet<_>>());
    let names_member = |group: &str| {
        group.strip_prefix("loc:@").and_then(|name| graph.named(name)).is_some_and(|id| members.contains(&id))
    };
    let is_tied = |&id: &NodeId| {
        graph[id].own_attr(COLOCATION).is_some_and(|groups| members.contains(&id) || groups.texts().any(names_member))
    };
    let tied = graph.ids().filter(is_tied).collect_vec();
    if tied.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        tied.iter().for_each(|&id| patch.set_attr(id, COLOCATION, None));
        let nodes = words::count(tied.len(), "node");
        Remark::applied(
            code,
            [],
            format!("Colocation is dropped from {nodes}, because it cannot reach into or out of a cluster."),
        )
    })
}
