//! Grafts functions: copies their nodes from the library into a run's graph, each function as a body of its own.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::engine::{
    infer::{
        calls,
        calls::calls_of,
        datasets::{inner_pipeline, may_lead_to_map},
        stored_clusters::stored_function,
    },
    ir::{
        AttrBuf, BodyId, BodyKind, DType, Definition, Function, Graph, Model, Node, NodeId, Op, Place, RECORDED_SHAPES,
        Roles, problems, proto::op_def::ArgDef,
    },
};

/// Adds the functions that the fetches reach, so that passes can work on them. They get their shapes with the graph.
pub(in crate::engine) fn graft_reached(model: &Model, graph: &mut Graph, roles: &Roles) {
    if model.library.function_count() == 0 {
        return;
    }
    let mut waiting = calls::served(graph, roles).collect_vec();
    let mut seen = HashSet::default();
    while let Some(caller) = waiting.pop() {
        for function in functions_to_graft(model, &graph[caller]) {
            if seen.insert(&function.signature.name)
                && let Some(definition) = model.library.body(function)
                && is_well_formed(model, function, definition)
            {
                let body = add_body(graph, function, definition, BodyKind::Library).body;
                waiting.extend(graph.ids_in(Some(body)));
            }
        }
    }
}

fn functions_to_graft<'a>(model: &'a Model, caller: &Node) -> Vec<&'a Function> {
    if let Some(inner) = inner_pipeline(caller).and_then(|name| model.library.get(name)) {
        return if may_lead_to_map(inner) { vec![inner] } else { Vec::new() };
    }
    let calls = calls_of(caller);
    // The call of a cluster's function is shown as a cluster, and no pass looks inside.
    if calls.is_empty() || stored_function(caller).is_some() {
        return Vec::new();
    }
    calls.iter().filter_map(|call| model.library.get(call.function)).collect()
}

/// Adds the whole library, for a comparison.
pub(in crate::engine) fn graft_every(model: &Model, graph: &mut Graph) {
    for function in model.library.functions() {
        if let Some(definition) = model.library.body(function)
            && graph.body_named(&function.signature.name).is_none()
        {
            let kind = if is_well_formed(model, function, definition) { BodyKind::Library } else { BodyKind::Shown };
            add_body(graph, function, definition, kind);
        }
    }
}

/// Whether passes can work on the function.
fn is_well_formed(model: &Model, function: &Function, definition: &Definition) -> bool {
    let Definition { graph, arguments, results, control_outputs } = definition;
    function.is_concrete()
        && results.iter().all(Option::is_some)
        && control_outputs.len() == function.control_returns().count()
        && !graph.ids().skip(arguments.len()).any(|id| graph[id].is_port())
        && problems(graph, &model.library).is_empty()
}

pub(super) struct AddedBody {
    pub body: BodyId,
    /// By a node's id in the function's definition: its id in the run's graph.
    pub new_ids: HashMap<NodeId, NodeId>,
}

/// Copies a function's nodes, and adds a `_Retval` for each result.
pub(super) fn add_body(graph: &mut Graph, function: &Function, definition: &Definition, kind: BodyKind) -> AddedBody {
    let signature = &function.signature;
    let body = graph.reserve_body(signature.name.as_str().into(), kind);
    let new_ids = copy_nodes(graph, body, function, &definition.graph);

    for (parameter, result) in signature.output_arg.iter().zip(&definition.results) {
        let input = result.map(|result| result.of(new_ids[&result.node]));
        let retval = Node::new(parameter.name.as_str().into(), Op::named("_Retval"), Default::default(), input);
        add_node(graph, body, with_dtype_of(retval, parameter));
    }

    // One NoOp waits for the function's control outputs, so that passes see that they are needed.
    let mut sink = None;
    if kind == BodyKind::Library && !definition.control_outputs.is_empty() {
        let control_outputs = definition.control_outputs.iter().map(|id| new_ids[id].control());
        let node = Node::new("(control outputs)".into(), Op::named("NoOp"), Default::default(), control_outputs);
        sink = Some(add_node(graph, body, node));
    }
    graph.seal_body(body, signature.name.as_str().into(), sink);
    AddedBody { body, new_ids }
}

/// The first nodes are the arguments. They take the dtypes and shapes that the function declares.
fn copy_nodes(graph: &mut Graph, body: BodyId, function: &Function, source: &Graph) -> HashMap<NodeId, NodeId> {
    let parameters = &function.signature.input_arg;
    let declared_shapes = function.declared_shapes();
    let copy = |id: NodeId| {
        let node = source[id].clone();
        match (parameters.get(id.index()), declared_shapes.get(id.index())) {
            (Some(parameter), Some(Some(shape))) => {
                with_dtype_of(node, parameter).with_attr(RECORDED_SHAPES, AttrBuf::shapes([shape]))
            }
            (Some(parameter), Some(None)) => with_dtype_of(node, parameter),
            _ => node,
        }
    };
    let new_ids = graph.reserve_all(body, source.all_ids().map(|id| (id, copy(id))));
    for id in source.all_ids() {
        if source.contains(id) {
            graph.insert(new_ids[&id]);
        } else {
            graph.set_missing(new_ids[&id]);
        }
    }
    new_ids
}

fn with_dtype_of(node: Node, parameter: &ArgDef) -> Node {
    node.with_attr("T", AttrBuf::dtype(DType::of_argument(parameter)))
}

fn add_node(graph: &mut Graph, body: BodyId, node: Node) -> NodeId {
    let id = graph.reserve_in(body, node, Place::Whole);
    graph.insert(id);
    id
}
