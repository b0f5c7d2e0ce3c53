//! Brings the library's functions into a run's graph, and says which function names which.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    Context, Fact, State, Tensor, View, add_recorded_shapes, calls,
    calls::calls_of,
    datasets::{element_shapes, is_map},
    stored_clusters::stored_function,
};
use crate::engine::ir::{
    AttrBuf, BodyId, BodyKind, DType, Definition, Function, Graph, Model, Node, NodeId, Op, Place, RECORDED_SHAPES,
    Roles, Shape, problems,
};

/// For each function, the node that calls it first.
pub type Callers = HashMap<BodyId, NodeId>;

/// Adds the functions that the fetches reach, so that passes can work on them. They get their shapes with the graph.
pub(in crate::engine) fn graft_reached(model: &Model, graph: &mut Graph, roles: &Roles) {
    let mut waiting =
        (0..model.library.function_count().min(1)).flat_map(|_| calls::served(graph, roles)).collect_vec();
    let mut seen = HashSet::default();
    while let Some(caller) = waiting.pop() {
        // A cluster is shown as one, and no pass looks inside.
        let calls = calls_of(&graph[caller]).into_iter().filter(|_| stored_function(&graph[caller]).is_none());
        for function in calls.filter_map(|call| model.library.get(call.function)).collect_vec() {
            let definition = seen.insert(&function.signature.name).then(|| model.library.body(function)).flatten();
            if let Some(definition) = definition.filter(|definition| is_sound(model, function, definition)) {
                let (body, _) = add_nodes(graph, function, definition, BodyKind::Library);
                waiting.extend(graph.ids_in(Some(body)));
            }
        }
    }
}

/// Adds the whole library, for a comparison.
pub(in crate::engine) fn graft_every(model: &Model, graph: &mut Graph) {
    for function in model.library.functions() {
        if let Some(definition) =
            model.library.body(function).filter(|_| graph.body_named(&function.signature.name).is_none())
        {
            let kind = if is_sound(model, function, definition) { BodyKind::Library } else { BodyKind::Shown };
            add_nodes(graph, function, definition, kind);
        }
    }
}

fn is_sound(
    model: &Model,
    function: &Function,
    Definition { graph, arguments, results, awaited }: &Definition,
) -> bool {
    function.is_concrete()
        && results.iter().all(Option::is_some)
        && awaited.len() == function.control_returns().count()
        && !graph.ids().skip(arguments.len()).any(|id| graph[id].is_port())
        && problems(graph, &model.library).is_empty()
}

/// Also returns the new id of each node.
fn add_nodes(
    graph: &mut Graph,
    function: &Function,
    definition: &Definition,
    kind: BodyKind,
) -> (BodyId, HashMap<NodeId, NodeId>) {
    let (source, signature, declared) = (&definition.graph, &function.signature, function.declared_shapes());
    let body = graph.reserve_body(signature.name.as_str().into(), kind);
    let typed = |node: Node, dtype: i32| node.with_attr("T", AttrBuf::dtype(DType::from_number(dtype.into())));
    let copy = |id: NodeId| match signature.input_arg.get(id.index()).zip(declared.get(id.index())) {
        Some((arg, Some(shape))) => {
            typed(source[id].clone(), arg.r#type).with_attr(RECORDED_SHAPES, AttrBuf::shapes([shape]))
        }
        Some((arg, None)) => typed(source[id].clone(), arg.r#type),
        None => source[id].clone(),
    };
    let ids = graph.reserve_all(body, source.all_ids().map(|id| (id, copy(id))));
    source
        .all_ids()
        .for_each(|id| if source.contains(id) { graph.insert(ids[&id]) } else { graph.set_missing(ids[&id]) });

    let mut add = |node| {
        let id = graph.reserve_in(body, node, Place::Whole);
        graph.insert(id);
        id
    };
    for (arg, result) in signature.output_arg.iter().zip(&definition.results) {
        let input = result.map(|result| result.of(ids[&result.node]));
        add(typed(Node::new(arg.name.as_str().into(), Op::named("_Retval"), Default::default(), input), arg.r#type));
    }
    let awaited = definition.awaited.iter().map(|id| ids[id].control());
    let sink = (kind == BodyKind::Library && !definition.awaited.is_empty())
        .then(|| add(Node::new("(control outputs)".into(), Op::named("NoOp"), Default::default(), awaited)));
    graph.seal_body(body, signature.name.as_str().into(), sink);
    (body, ids)
}

/// The nodes of every function that these nodes name, at any depth, each with the name of its function.
pub fn nodes_below<'a>(
    model: &'a Model,
    graph: &'a Graph,
    nodes: impl IntoIterator<Item = NodeId>,
) -> Vec<(&'a str, &'a Node)> {
    if model.library.function_count() == 0 {
        return Vec::new();
    }
    nodes_from(model, graph, nodes.into_iter().flat_map(|id| graph[id].callees()).collect())
}

/// [`nodes_below`], starting with these functions.
pub fn nodes_from<'a>(model: &'a Model, graph: &'a Graph, mut waiting: VecDeque<&'a str>) -> Vec<(&'a str, &'a Node)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::default());
    while let Some(name) = waiting.pop_front() {
        if !seen.insert(name) {
            continue;
        }
        let inside = if let Some(body) = graph.body_named(name) {
            graph.ids_in(Some(body)).map(|id| &graph[id]).collect_vec()
        } else if let Some(stored) = model.library.get(name).and_then(|function| model.library.body(function)) {
            stored.graph.ids().map(|id| &stored.graph[id]).collect()
        } else {
            continue;
        };
        for node in inside {
            waiting.extend(node.callees());
            found.push((name, node));
        }
    }
    found
}

/// Which functions the graph and each function name, at one step.
pub struct Usage<'a> {
    /// By function; `""` for the graph proper.
    named: HashMap<&'a str, Vec<&'a str>>,
    references: HashMap<&'a str, usize>,
    not_called: Vec<&'a str>,
}

impl<'a> Usage<'a> {
    pub fn new(model: &'a Model, graph: &'a Graph) -> Self {
        let (named, references, not_called) = Default::default();
        let mut usage = Self { named, references, not_called };
        let members = graph.outlined().iter().flat_map(|function| function.members.iter().copied());
        graph.ids().chain(members).for_each(|id| usage.note("", &graph[id]));
        for body in
            [BodyKind::Library, BodyKind::Copy, BodyKind::Vectorized].into_iter().flat_map(|kind| graph.bodies_of(kind))
        {
            graph.ids_in(Some(body)).for_each(|id| usage.note(&graph.body(body).name, &graph[id]));
        }
        let is_only_stored = |name: &str| !graph.is_dropped(name) && graph.body_named(name).is_none();
        for function in model.library.functions().iter().filter(|function| is_only_stored(&function.signature.name)) {
            let nodes =
                model.library.body(function).into_iter().flat_map(|body| body.graph.ids().map(|id| &body.graph[id]));
            nodes.for_each(|node| usage.note(&function.signature.name, node));
        }
        for (function, gradient) in &model.library.gradients {
            usage.named.entry(function).or_default().push(gradient);
            usage.not_called.push(gradient);
        }
        usage
    }

    fn note(&mut self, home: &'a str, node: &'a Node) {
        let calls = calls_of(node);
        for name in node.callees().into_iter().chain(stored_function(node)) {
            self.named.entry(home).or_default().push(name);
            *self.references.entry(name).or_default() += 1;
            self.not_called.extend(calls.iter().all(|call| call.function != name).then_some(name));
        }
    }

    /// How often nodes name a function.
    pub fn references(&self, name: &str) -> usize {
        self.references.get(name).copied().unwrap_or(0)
    }

    /// Those that are named otherwise than by a call, a branch or a loop.
    pub fn not_called(&self) -> impl Iterator<Item = &'a str> {
        self.not_called.iter().copied()
    }

    /// These, and all that they name at any depth.
    pub fn closure(&self, names: impl IntoIterator<Item = &'a str>) -> HashSet<&'a str> {
        let (mut found, mut waiting) = (HashSet::default(), names.into_iter().collect_vec());
        while let Some(name) = waiting.pop() {
            waiting.extend(found.insert(name).then(|| self.named.get(name)).flatten().into_iter().flatten());
        }
        found
    }

    pub fn in_use(&self) -> HashSet<&'a str> {
        self.closure([""])
    }
}

/// Adds every other function that a node calls at any step, at any depth. Each has the shapes of its first call.
pub(in crate::engine) fn graft_all(model: &Model, state: &mut State, mut callers: Callers) -> Callers {
    let context = Context::new(model, View::Declared);
    let has_functions = model.library.function_count() > 0 || state.graph.bodies().next().is_some();
    let mut waiting: VecDeque<_> = state.graph.all_ids().filter(|_| has_functions).collect();
    while let Some(caller) = waiting.pop_front() {
        for name in state.graph[caller].callees().into_iter().map(str::to_owned).collect_vec() {
            let body = state.graph.body_named(&name).or_else(|| {
                let body = graft(model, &context, state, model.library.get(&name)?, caller)?;
                waiting.extend(state.graph.ids_in(Some(body)));
                Some(body)
            });
            body.into_iter().for_each(|body| _ = callers.entry(body).or_insert(caller));
        }
    }
    callers
}

/// What a node passes to a function that takes this many arguments, as far as that is plain.
fn argument_shapes(State { graph, shapes }: &State, caller: NodeId, count: usize) -> Vec<Shape> {
    let node = &graph[caller];
    let given = node.data_inputs().iter().map(|&input| shapes[input].shape.clone());
    let passed = match (node.op.name(), node.input(0)) {
        (name, Some(source)) if is_map(node) || name.ends_with("Dataset") || name.contains("DatasetV") => {
            let is_on_elements = is_map(node)
                || ["Filter", "FlatMap", "Interleave", "MapAndBatch"].iter().any(|part| name.contains(part));
            let elements = if is_on_elements { element_shapes(&graph[source.node]) } else { Vec::new() };
            if elements.is_empty() { elements } else { elements.into_iter().chain(given.skip(1)).take(count).collect() }
        }
        ("If" | "StatelessIf" | "Case" | "StatelessCase", _) => given.skip(1).collect(),
        // What goes round a loop may change its shape, and its outputs allow for that.
        ("While" | "StatelessWhile", _) => shapes.outputs(caller).iter().map(|tensor| tensor.shape.clone()).collect(),
        ("PartitionedCall" | "StatefulPartitionedCall", _) => given.collect(),
        _ if node.op.signature().is_none() => given.collect(),
        _ => Vec::new(),
    };
    if passed.len() == count { passed } else { vec![Shape::ANY; count] }
}

fn graft(model: &Model, context: &Context, state: &mut State, function: &Function, caller: NodeId) -> Option<BodyId> {
    let (definition, signature) = (model.library.body(function)?, &function.signature);
    let source = &definition.graph;
    let arguments = argument_shapes(state, caller, definition.arguments.len());
    let facts = context.facts(source, |id, outputs| match arguments.get(id.index()) {
        Some(shape) => {
            let dtype = DType::from_number(signature.input_arg[id.index()].r#type.into());
            *outputs = [Fact { dtype, shape: shape.clone(), ..Fact::default() }].into();
        }
        None => add_recorded_shapes(source, id, outputs),
    });

    let (body, ids) = add_nodes(&mut state.graph, function, definition, BodyKind::Shown);
    for id in source.all_ids() {
        for (port, fact) in facts[id.index()].iter().enumerate() {
            state.shapes.set(ids[&id].output(port), Tensor::new(fact.dtype, fact.shape.clone()));
        }
    }
    Some(body)
}
