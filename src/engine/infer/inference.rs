//! Runs the shape rules over a graph, round its loops and into its functions.

use std::{
    cell::{Cell, RefCell},
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    rc::Rc,
};

use foldhash::HashMap;
use smol_str::SmolStr;

use super::{
    OpFacts, Shapes, View, calls,
    calls::Call,
    ranks,
    ranks::RankHint,
    shape_rules::control,
    site::{Answer, Callees, Fact, Facts, Site},
};
use crate::engine::{
    ir,
    ir::{BodyId, BodyKind, DType, Graph, Model, NodeId, Output, Problem, RECORDED_SHAPES, Roles, Shape, sorted_in},
};

pub struct Inferred {
    pub shapes: Shapes,
    /// The nodes whose inputs cannot be what they need.
    pub conflicts: Vec<Problem>,
}

/// Deeper calls give unknown results. This also ends recursion.
const MAX_CALL_DEPTH: usize = 24;
/// A function is inferred for this many different argument lists, then for unknown ones.
const MAX_SPECIALIZATIONS: usize = 32;
/// An attribute can claim billions of outputs. Those of wide nodes are tracked only up to this total.
const MAX_WIDE_OUTPUTS: usize = 1 << 21;
const WIDE: usize = 16;

type Specializations = Vec<(Vec<Fact>, Rc<[Fact]>)>;

pub struct Context<'a> {
    pub model: &'a Model,
    pub view: View,
    wide_outputs_left: Cell<usize>,
    call_stack: RefCell<Vec<String>>,
    results: RefCell<HashMap<String, Specializations>>,
    origins: HashMap<SmolStr, SmolStr>,
}

/// The graph proper has been inferred, and functions can be entered one by one.
pub struct Inference<'a> {
    context: Context<'a>,
    graph: &'a Graph,
    propagation: Propagation,
    trusts_recorded: bool,
}

impl<'a> Inference<'a> {
    fn new(model: &'a Model, graph: &'a Graph, roles: &Roles, view: View) -> Self {
        Self::resume(model, graph, roles, view, Propagation::new(graph), None)
    }

    /// With `revision`, `propagation` is that of an earlier step.
    pub(super) fn resume(
        model: &'a Model,
        graph: &'a Graph,
        roles: &Roles,
        view: View,
        mut propagation: Propagation,
        revision: Option<Revision>,
    ) -> Self {
        // Recorded shapes belong to the declared feeds, not to others.
        let trusts_recorded = view == View::Declared && roles.feed_shapes.is_empty();
        let context = Context::new(model, view).knowing_copies(graph);
        let amend = |id, outputs: &mut Facts| {
            if trusts_recorded {
                add_recorded_shapes(graph, id, outputs);
            }
            for (port, fact) in outputs.iter_mut().enumerate().filter(|_| roles.is_fed(id)) {
                (fact.value, fact.is_literal) = (None, false);
                if view == (View::Grappler { trust_feeds: false }) {
                    fact.shape = Shape::ANY;
                } else if view != View::Proven
                    && let Some(given) = roles.feed_shapes.get(&id.output(port))
                {
                    fact.shape = fact.shape.merge(given).unwrap_or_else(|| given.clone());
                }
            }
        };
        match revision {
            None => context.propagate(graph, None, &mut propagation, amend),
            Some(revision) => context.revise(graph, revision, &mut propagation, amend),
        }
        Self { context, graph, propagation, trusts_recorded }
    }

    /// The declared view, with only the ranks of the `--feed` shapes.
    pub fn for_any_sizes(model: &'a Model, graph: &'a Graph, roles: &Roles) -> Self {
        let mut roles = roles.clone();
        roles.feed_shapes.values_mut().for_each(|shape| *shape = shape.rank().map_or(Shape::ANY, Shape::of_rank));
        Self::new(model, graph, &roles, View::Declared)
    }

    /// The shapes that a node passes. What goes round a loop may change its shape, and its outputs allow for that.
    pub fn arguments(&self, caller: NodeId, call: Call) -> Vec<Fact> {
        let inputs = self.graph[caller].data_inputs().iter().enumerate().skip(call.first_argument);
        let tensors = inputs.map(|(index, &input)| if call.is_in_loop() { caller.output(index) } else { input });
        let fact = |tensor: Output| self.propagation.known[tensor.node.index()].as_ref()?.get(tensor.port());
        tensors
            .map(|tensor| {
                fact(tensor).map(|fact| Fact { value: None, is_literal: false, ..fact.clone() }).unwrap_or_default()
            })
            .collect()
    }

    pub fn enter(&mut self, body: BodyId, arguments: &[Fact]) {
        let Self { context, graph, propagation, trusts_recorded } = self;
        let given: HashMap<_, _> = graph.ports(body, "_Arg").zip(arguments).collect();
        graph.ids_in(Some(body)).for_each(|id| propagation.known[id.index()] = None);
        context.propagate(graph, Some(body), propagation, |id, outputs| {
            match given.get(&id).zip(outputs.first_mut()) {
                Some((given, own)) => {
                    own.shape = own.shape.merge(&given.shape).unwrap_or_else(|| given.shape.clone());
                    own.held.clone_from(&given.held);
                }
                None if *trusts_recorded => add_recorded_shapes(graph, id, outputs),
                None => {}
            }
        });
    }

    /// Enters each function that the fetches reach, from its first caller.
    pub(super) fn finish(mut self, roles: &Roles) -> Propagation {
        let graph = self.graph;
        if self.context.view.is_grapplers() {
            return self.propagation;
        }
        for (body, caller) in calls::reached(graph, roles) {
            let call = calls::calls_of(&graph[caller]).into_iter().find(|call| call.body(graph) == Some(body));
            self.enter(body, &call.map(|call| self.arguments(caller, call)).unwrap_or_default());
        }
        self.propagation
    }
}

/// [`View::Proven`], by node.
pub fn proven_facts(model: &Model, graph: &Graph, roles: &Roles) -> Vec<Facts> {
    Inference::new(model, graph, roles, View::Proven).finish(roles).into_facts()
}

/// `graph` is the model's, at any step of a trace.
pub fn infer(model: &Model, graph: &Graph, roles: &Roles, view: View) -> Inferred {
    Inference::new(model, graph, roles, view).finish(roles).inferred(graph)
}

pub fn add_recorded_shapes(graph: &Graph, id: NodeId, outputs: &mut Facts) {
    if outputs.iter().any(|fact| fact.shape.elements().is_none())
        && let Some(recorded) = graph[id].own_attr(RECORDED_SHAPES)
    {
        for (fact, shape) in outputs.iter_mut().zip(recorded.shapes()) {
            fact.shape = fact.shape.merge(&shape).unwrap_or_else(|| fact.shape.clone());
        }
    }
}

/// What has happened to a graph without loops since it was walked.
pub(super) struct Revision<'a> {
    /// The graph proper, each node after its inputs.
    pub order: &'a [NodeId],
    /// By node.
    pub is_stale: Vec<bool>,
}

#[derive(Default)]
pub(super) struct Propagation {
    pub known: Vec<Option<Facts>>,
    hints: Vec<RankHint>,
    conflicts: BTreeMap<NodeId, String>,
    /// By node, its place in the order of its body.
    position: Vec<usize>,
}

impl Propagation {
    pub fn new(graph: &Graph) -> Self {
        Self::default().fitted(graph)
    }

    /// With room for the nodes that are new, and without the conflicts of those that are gone or will be entered anew.
    pub fn fitted(mut self, graph: &Graph) -> Self {
        self.known.resize_with(graph.id_bound(), || None);
        self.position.resize(graph.id_bound(), 0);
        self.conflicts.retain(|&id, _| graph.contains(id) && graph.body_of(id).is_none());
        self
    }

    pub fn conflicts(&self, graph: &Graph) -> impl Iterator<Item = Problem> {
        self.conflicts.iter().map(|(&id, message)| Problem::new(id, format!("in `{}`, {message}", graph.full_name(id))))
    }

    pub fn inferred(&self, graph: &Graph) -> Inferred {
        let tensors = |facts: &Option<Facts>| match facts.as_deref().unwrap_or_default() {
            [only] => [only.tensor()].into(),
            facts => facts.iter().map(Fact::tensor).collect(),
        };
        let mut shapes = Shapes(self.known.iter().map(tensors).collect());
        ranks::apply(&self.hints, &mut shapes);
        Inferred { shapes, conflicts: self.conflicts(graph).collect() }
    }

    fn into_facts(self) -> Vec<Facts> {
        self.known.into_iter().map(Option::unwrap_or_default).collect()
    }
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model, view: View) -> Self {
        let (call_stack, results, origins) = Default::default();
        Self { model, view, wide_outputs_left: Cell::new(MAX_WIDE_OUTPUTS), call_stack, results, origins }
    }

    /// A copy of a function gives what the original does, however it has been edited.
    fn knowing_copies(self, graph: &Graph) -> Self {
        let copies = graph.bodies_of(BodyKind::Copy).map(|body| graph.body(body));
        Self { origins: copies.map(|body| (body.name.clone(), body.origin.clone())).collect(), ..self }
    }

    /// By node, for a graph that is not the model's: `amend` says what its arguments are.
    pub fn facts(&self, graph: &Graph, amend: impl Fn(NodeId, &mut Facts)) -> Vec<Facts> {
        let mut propagation = Propagation::new(graph);
        self.propagate(graph, None, &mut propagation, amend);
        propagation.into_facts()
    }

    /// Visits the nodes in order, and a loop again until its `Merge` nodes have widened enough.
    /// `amend` has the last word on each node's outputs.
    fn propagate(
        &self,
        graph: &Graph,
        body: Option<BodyId>,
        propagation: &mut Propagation,
        amend: impl Fn(NodeId, &mut Facts),
    ) {
        let order = sorted_in(graph, body).order;
        for (index, id) in order.iter().enumerate() {
            propagation.position[id.index()] = index;
        }
        let mut again = BinaryHeap::new();
        let mut queued = vec![false; order.len()];
        let mut unvisited = 0..order.len();

        while let Some(index) = again.pop().map(|Reverse(index)| index).or_else(|| unvisited.next()) {
            queued[index] = false;
            let id = order[index];
            let mut outputs = self.visit(graph, id, propagation);
            amend(id, &mut outputs);
            let previous = &mut propagation.known[id.index()];
            if let Some(previous) = previous.as_ref().filter(|_| graph[id].op.is_merge()) {
                // Only ever widening is what makes this end.
                outputs.iter_mut().zip(previous).for_each(|(fact, previous)| *fact = fact.relax(previous));
            }
            let is_first_visit = previous.is_none();
            if previous.as_ref() == Some(&outputs) {
                continue;
            }
            *previous = Some(outputs);
            if is_first_visit && !graph[id].op.is_next_iteration() {
                continue;
            }
            for reader in graph.data_readers(id) {
                let stale = propagation.position[reader.node.index()];
                let follows = stale > index || graph.is_back_edge(id, reader.node);
                if follows && stale < unvisited.start && !std::mem::replace(&mut queued[stale], true) {
                    again.push(Reverse(stale));
                }
            }
        }
    }

    /// Visits the stale nodes, and those whose inputs then turn out to differ.
    fn revise(
        &self,
        graph: &Graph,
        revision: Revision,
        propagation: &mut Propagation,
        amend: impl Fn(NodeId, &mut Facts),
    ) {
        let Revision { order, mut is_stale } = revision;
        for &id in order {
            if is_stale[id.index()] {
                let previous = propagation.known[id.index()].take();
                let mut outputs = self.visit(graph, id, propagation);
                amend(id, &mut outputs);
                if previous.as_ref() != Some(&outputs) {
                    graph.readers(id).iter().for_each(|reader| is_stale[reader.node.index()] = true);
                }
                propagation.known[id.index()] = Some(outputs);
            }
        }
    }

    fn visit(&self, graph: &Graph, id: NodeId, propagation: &mut Propagation) -> Facts {
        let Answer { outputs, hints, conflict } = self.apply_rule(graph, id, &propagation.known);
        propagation.hints.extend(hints);
        match conflict {
            Some(message) => propagation.conflicts.insert(id, message),
            None => propagation.conflicts.remove(&id),
        };
        outputs
    }

    fn apply_rule(&self, graph: &Graph, id: NodeId, known: &[Option<Facts>]) -> Answer {
        let node = &graph[id];
        let tracked = known[id.index()].as_ref().map(Facts::len);
        let limit = tracked.unwrap_or(self.wide_outputs_left.get().max(WIDE));
        let signature = self.model.library.signature(&node.op);
        let dtypes = match signature {
            Some(signature) => ir::tensor_dtypes(&signature.output_arg, node, limit),
            // All that an unknown op can tell is what the file recorded.
            None => node.own_attr(RECORDED_SHAPES).map(|shapes| shapes.shapes().map(|_| Default::default()).collect()),
        };
        let outputs: Facts = match dtypes.as_deref().unwrap_or_default() {
            &[dtype] => [Fact { dtype, ..Fact::default() }].into(),
            dtypes => dtypes.iter().map(|&dtype| Fact { dtype, ..Fact::default() }).collect(),
        };
        if tracked.is_none() && outputs.len() > WIDE {
            self.wide_outputs_left.set(self.wide_outputs_left.get().saturating_sub(outputs.len()));
        }

        let site = Site {
            node,
            id,
            view: self.view,
            producer: self.model.producer,
            callees: self,
            known,
            answer: RefCell::new(Answer { outputs, ..Answer::default() }),
        };
        match node.op.shape_rule() {
            Some(rule) => rule(&site),
            None if signature.is_some() && node.op.signature().is_none() => control::call_named(&site, node.op.name()),
            None => None,
        };
        site.answer.into_inner()
    }
}

impl Callees for Context<'_> {
    fn call(&self, name: &str, mut arguments: Vec<Fact>) -> Option<Rc<[Fact]>> {
        let library = &self.model.library;
        let name = self.origins.get(name).map_or(name, SmolStr::as_str);
        let function = library.get(name)?;
        let body = library.body(function).filter(|body| body.arguments.len() == arguments.len())?;
        // A frozen copy is given the value where the original reads a variable.
        for (fact, arg) in arguments.iter_mut().zip(&function.signature.input_arg) {
            if arg.r#type == DType::RESOURCE.number() && fact.dtype != DType::RESOURCE {
                fact.held = Some([fact.shape.clone()].into());
            }
        }
        if let Some(earlier) = self.results.borrow().get(name) {
            let find = |arguments: &[Fact]| earlier.iter().find(|(given, _)| given == arguments);
            if earlier.len() >= MAX_SPECIALIZATIONS && find(&arguments).is_none() {
                arguments.iter_mut().for_each(|fact| *fact = Fact { dtype: fact.dtype, ..Fact::default() });
            }
            if let Some((_, results)) = find(&arguments) {
                return Some(results.clone());
            }
        }
        if self.call_stack.borrow().len() >= MAX_CALL_DEPTH || self.call_stack.borrow().iter().any(|on| on == name) {
            return None;
        }

        self.call_stack.borrow_mut().push(name.to_owned());
        // The arguments are the body's first nodes.
        let mut propagation = Propagation::new(&body.graph);
        self.propagate(&body.graph, None, &mut propagation, |id, outputs| {
            if let Some(argument) = arguments.get(id.index()) {
                *outputs = [argument.clone()].into();
            }
        });
        self.call_stack.borrow_mut().pop();

        let fact = |result: Output| propagation.known[result.node.index()].as_ref()?.get(result.port()).cloned();
        let results: Rc<[Fact]> = body.results.iter().map(|result| result.and_then(fact).unwrap_or_default()).collect();
        self.results.borrow_mut().entry(name.to_owned()).or_default().push((arguments, results.clone()));
        Some(results)
    }
}
