//! Replaces a group of nodes by one node, and keeps them as a function.

use std::{cell::LazyCell, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{Emit, codes, controls::move_controls};
use crate::{
    base::words,
    engine::{
        infer::State,
        ir::{AttrBuf, COLOCATION, DType, Input, Node, NodeId, Op, Outlined, Output},
        passes::pass::Job,
        trace::{Halt, Patch, Recorder, Remark, Subject},
    },
};

/// The edges that cross the boundary of a cluster.
pub struct Ports {
    /// For each outside tensor, the first member's input that reads it.
    read: Vec<Input>,
    pub inputs: Vec<Output>,
    pub outputs: Vec<Output>,
    /// The outside constants that the function gets copies of.
    copied: Vec<NodeId>,
    /// The outside nodes that a member waits for.
    pub awaited: Vec<NodeId>,
    /// The outside inputs that read a member, and those that wait for one.
    readers: Vec<Input>,
    pub waiting: Vec<Input>,
    preserved: Vec<NodeId>,
    copies_constants: bool,
}

impl Ports {
    /// `members` has each after its inputs. `position` orders the nodes that read one, and with them the outputs.
    ///
    /// With `copies_constants`, an outside `Const` is no input, and no control edge that starts at a `Const` crosses.
    pub fn new(
        job: Job,
        State { graph, shapes }: &State,
        members: &[NodeId],
        copies_constants: bool,
        position: impl Fn(Input) -> (usize, usize),
    ) -> Self {
        let is_member: HashSet<_> = members.iter().copied().collect();
        let is_copied = |id: NodeId| copies_constants && graph[id].is("Const") && !job.roles.is_fed(id);
        let preserved = members.iter().copied().filter(|&id| job.roles.of(id).is_some()).collect_vec();

        let arriving = members.iter().flat_map(|&id| graph.inputs_of(id));
        let arriving = arriving.filter(|&input| !is_member.contains(&graph.source(input).node));
        let (mut read, mut copied, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
        for (input, source) in arriving.map(|input| (input, graph.source(input))).unique_by(|&(_, source)| source) {
            match (source.is_control(), is_copied(source.node)) {
                (false, false) => read.push(input),
                (false, true) => copied.push(source.node),
                (true, false) => awaited.push(source.node),
                (true, true) => {}
            }
        }
        [&mut copied, &mut awaited].into_iter().for_each(|nodes| nodes.sort_by_key(|&id| &graph[id].name));

        let leaving =
            members.iter().flat_map(|&id| graph.readers(id)).filter(|reader| !is_member.contains(&reader.node));
        let leaving = leaving.copied().sorted_by_key(|&reader| (position(reader), reader));
        let (waiting, readers): (Vec<_>, Vec<_>) = leaving.partition(|&reader| graph.source(reader).is_control());
        let outputs_of = |id: NodeId| (0..shapes.outputs(id).len()).map(move |port| id.output(port));
        let outputs = readers.iter().map(|&reader| graph.source(reader));
        let outputs = outputs.chain(preserved.iter().flat_map(|&id| outputs_of(id))).unique().collect();
        let inputs = read.iter().map(|&input| graph.source(input)).collect();
        Self { read, inputs, outputs, copied, awaited, readers, waiting, preserved, copies_constants }
    }
}

pub struct Capsule<'a> {
    /// Of the node. A number is added if it is taken.
    pub name: SmolStr,
    /// The function has the node's name, with this after it.
    pub function_suffix: &'static str,
    pub device: SmolStr,
    pub members: &'a [NodeId],
    pub ports: Ports,
    /// The function's arguments and results have these names, with their numbers after them.
    pub port_names: [&'static str; 2],
    pub emit: Emit,
    pub native: Native,
}

/// The backend's op.
pub struct Native {
    pub op: &'static str,
    /// The attributes that list its input and output dtypes, and the one that names its function.
    pub dtype_attrs: [&'static str; 2],
    pub function_attr: Option<&'static str>,
    pub attrs: Vec<(&'static str, AttrBuf)>,
}

/// One rewrite. A preserved member leaves an `IdentityN` of its outputs under its name.
pub fn encapsulate(job: Job, mut capsule: Capsule, recorder: &mut Recorder) -> Result<(), Halt> {
    let is_free = |name: &SmolStr| {
        let function = [name, capsule.function_suffix].concat();
        recorder.graph.named(name).is_none() && job.model.library.get(&function).is_none()
    };
    let spares = (1u64..).map(|spare| format_smolstr!("{}_{spare}", capsule.name));
    capsule.name = [capsule.name.clone()].into_iter().chain(spares).find(is_free).unwrap_or_default();
    let Ports { inputs, outputs, .. } = &capsule.ports;
    let [size, inputs, outputs] = [(capsule.members.len(), "node"), (inputs.len(), "input"), (outputs.len(), "output")]
        .map(|(count, noun)| words::count(count, noun));
    let message = format!("`{}` takes the place of {size}, with {inputs} and {outputs}.", capsule.name);
    recorder.rewrite(|patch| Remark::applied(&codes::ENCAPSULATED, replace(patch, capsule), message))
}

fn replace(patch: &mut Patch, capsule: Capsule) -> NodeId {
    let (graph, members, ports) = (&patch.graph, capsule.members, &capsule.ports);
    let is_passed_on = |id: NodeId| !(ports.copies_constants && graph[id].is("Const"));

    let awaited = ports.waiting.iter().map(|&reader| graph.source(reader).node).filter(|&id| is_passed_on(id));
    let mut function = Outlined {
        name: [&capsule.name, capsule.function_suffix].concat().into(),
        node: members[0],
        members: members.to_vec(),
        copied: ports.copied.iter().map(|&id| (id, graph[id].without_inputs())).collect(),
        port_names: capsule.port_names,
        arguments: arguments(patch, &ports.read),
        results: ports.outputs.iter().map(|&output| (output, patch.shapes[output].dtype)).collect(),
        awaited: awaited.unique().collect(),
        is_stateful: members.iter().any(|&id| graph[id].op.signature().is_some_and(|op| op.is_stateful)),
    };
    let passed_on: HashSet<_> = function.awaited.iter().copied().collect();
    let tensors = ports.outputs.iter().map(|&output| patch.shapes[output].clone()).collect_vec();
    let id = patch.add_with_outputs(node_for(&capsule, &function), tensors);
    function.node = id;
    patch.add_function(Arc::new(function));

    let port_of: HashMap<_, _> =
        ports.outputs.iter().zip(0..).map(|(&output, port)| (output, id.output(port))).collect();
    ports.readers.iter().for_each(|&reader| patch.rewire(reader, port_of[&patch.graph.source(reader)]));
    move_controls(patch, &ports.waiting, &passed_on, id);
    members.iter().rev().for_each(|&member| patch.remove(member));
    for &member in &ports.preserved {
        let (old, tensors) = (&patch.graph[member], patch.shapes.outputs(member).to_vec());
        let inputs = (0..tensors.len()).map(|port| port_of[&member.output(port)]);
        let stand_in = Node::new(old.name.clone(), Op::named("IdentityN"), old.device.clone(), inputs);
        patch.add_with_outputs(
            stand_in.with_attr("T", AttrBuf::dtypes(tensors.iter().map(|tensor| tensor.dtype))),
            tensors,
        );
    }
    id
}

/// The tensors that `read` reads, with their dtypes.
fn arguments(State { graph, shapes }: &State, read: &[Input]) -> Vec<(Output, DType)> {
    let mut arguments = Vec::with_capacity(read.len());
    for inputs in read.chunk_by(|a, b| a.node == b.node) {
        // The producer may be an op that we do not know, while the consumer says what it takes.
        let taken = LazyCell::new(|| graph[inputs[0].node].input_dtypes());
        for &input in inputs {
            let tensor = graph.source(input);
            let dtype = match shapes[tensor].dtype {
                given if given.is_known() => given,
                _ => taken.get(input.index()).copied().unwrap_or_default(),
            };
            arguments.push((tensor, dtype));
        }
    }
    arguments
}

fn node_for(Capsule { name, device, ports, emit, native, .. }: &Capsule, function: &Outlined) -> Node {
    let has_effects = function.is_stateful || !function.awaited.is_empty();
    let call = Native {
        op: if has_effects { "StatefulPartitionedCall" } else { "PartitionedCall" },
        dtype_attrs: ["Tin", "Tout"],
        function_attr: Some("f"),
        attrs: (*emit == Emit::Xla).then(|| ("_XlaMustCompile", AttrBuf::flag(true))).into_iter().collect(),
    };
    let Native { op, dtype_attrs: [taken, given], function_attr, attrs } =
        if *emit == Emit::Native { native } else { &call };
    let dtypes = |ports: &[(Output, DType)]| AttrBuf::dtypes(ports.iter().map(|&(_, dtype)| dtype));
    let attrs = function_attr.map(|key| (key, AttrBuf::function(&function.name))).into_iter().chain(attrs.clone());
    let attrs = attrs.chain([(*taken, dtypes(&function.arguments)), (*given, dtypes(&function.results))]);
    let inputs = ports.inputs.iter().copied().chain(ports.awaited.iter().map(|id| id.control()));
    attrs.fold(Node::new(name.clone(), Op::named(op), device.clone(), inputs), |node, (key, value)| {
        node.with_attr(key, value)
    })
}

/// TensorFlow refuses a node that is colocated with one it cannot find, so colocation must not cross a function's edge.
pub fn drop_colocation<'a>(members: impl Iterator<Item = &'a NodeId>, recorder: &mut Recorder) -> Result<(), Halt> {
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
            &codes::UNCOLOCATED,
            Subject::Graph,
            format!("Colocation is dropped from {nodes}, because it cannot reach into or out of a cluster."),
        )
    })
}
