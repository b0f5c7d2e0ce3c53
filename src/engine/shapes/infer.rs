//! Runs the shape rules over a graph, round its loops and into its functions.

use std::{
    cell::{Cell, RefCell},
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    rc::Rc,
};

use foldhash::HashMap;

use super::{
    Shapes, Tensor,
    ranks::{self, Hint},
    rules::control,
    site::{Answer, Fact, Facts, Site},
};
use crate::engine::{
    graph::{Graph, NodeId, Output, Problem, RECORDED_SHAPES, Shape, sorted_near_file_order},
    model::Model,
    ops,
    roles::Roles,
};

/// Which of the things that a file says are believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The declared and `--feed` shapes, and the recorded ones where no rule knows better.
    Declared,
    /// Grappler's: recorded shapes do not count, ranks also flow backwards, and feeds count only if trusted.
    Grappler { trust_feeds: bool },
}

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
}

fn walk_model(model: &Model, graph: &Graph, roles: &Roles, view: View) -> Walk {
    // Recorded shapes belong to the declared feeds, not to others.
    let recorded = view == View::Declared && roles.feed_shapes.is_empty();
    Context::new(model, view).walk(graph, |id, outputs| {
        if recorded {
            add_recorded_shapes(graph, id, outputs);
        }
        if roles.feeds.binary_search(&id).is_ok() {
            for (port, fact) in outputs.iter_mut().enumerate() {
                (fact.value, fact.is_literal) = (None, false);
                if view == (View::Grappler { trust_feeds: false }) {
                    fact.shape = Shape::ANY;
                } else if let Some(given) = roles.feed_shapes.get(&id.output(port)) {
                    fact.shape = fact.shape.merge(given).unwrap_or_else(|| given.clone());
                }
            }
        }
    })
}

/// By node, what holds whatever sizes are fed. `--feed` does not change the file, so only this may be written into it.
pub fn proven_facts(model: &Model, graph: &Graph, roles: &Roles) -> Vec<Facts> {
    let mut roles = roles.clone();
    roles.feed_shapes.values_mut().for_each(|shape| *shape = shape.rank().map_or(Shape::ANY, Shape::of_rank));
    walk_model(model, graph, &roles, View::Declared).known.into_iter().map(Option::unwrap_or_default).collect()
}

/// `graph` is the model's, at any step of a trace.
pub fn infer(model: &Model, graph: &Graph, roles: &Roles, view: View) -> Inferred {
    let walk = walk_model(model, graph, roles, view);
    let tensors = |facts: Option<Facts>| facts.into_iter().flatten().map(|fact| Tensor::new(fact.dtype, fact.shape));
    let mut shapes = Shapes(walk.known.into_iter().map(|facts| tensors(facts).collect()).collect());
    ranks::apply(&walk.hints, &mut shapes);
    let problem = |(node, message)| Problem::new(node, format!("in `{}`, {message}", graph[node].name));
    Inferred { shapes, conflicts: walk.conflicts.into_iter().map(problem).collect() }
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

struct Walk {
    known: Vec<Option<Facts>>,
    hints: Vec<Hint>,
    conflicts: BTreeMap<NodeId, String>,
}

impl<'a> Context<'a> {
    pub fn new(model: &'a Model, view: View) -> Self {
        let (call_stack, results) = Default::default();
        Self { model, view, wide_outputs_left: Cell::new(MAX_WIDE_OUTPUTS), call_stack, results }
    }

    /// By node, for a graph that is not the model's: `amend` says what its arguments are.
    pub fn facts(&self, graph: &Graph, amend: impl Fn(NodeId, &mut Facts)) -> Vec<Facts> {
        self.walk(graph, amend).known.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Visits the nodes in order, and a loop again until its `Merge` nodes have widened enough.
    /// `amend` has the last word on each node's outputs.
    fn walk(&self, graph: &Graph, amend: impl Fn(NodeId, &mut Facts)) -> Walk {
        let order = sorted_near_file_order(graph).order;
        let mut position = vec![0; graph.id_bound()];
        for (index, id) in order.iter().enumerate() {
            position[id.index()] = index;
        }
        let mut walk = Walk { known: vec![None; graph.id_bound()], hints: Vec::new(), conflicts: BTreeMap::new() };
        let mut again = BinaryHeap::new();
        let mut queued = vec![false; order.len()];
        let mut unvisited = 0..order.len();

        while let Some(index) = again.pop().map(|Reverse(index)| index).or_else(|| unvisited.next()) {
            queued[index] = false;
            let id = order[index];
            let Answer { mut outputs, hints, conflict } = self.apply_rule(graph, id, &walk.known);
            amend(id, &mut outputs);
            walk.hints.extend(hints);
            match conflict {
                Some(message) => walk.conflicts.insert(id, message),
                None => walk.conflicts.remove(&id),
            };
            let previous = &mut walk.known[id.index()];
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
                let stale = position[reader.node.index()];
                let follows = stale > index || graph.is_back_edge(id, reader.node);
                if follows && stale < unvisited.start && !std::mem::replace(&mut queued[stale], true) {
                    again.push(Reverse(stale));
                }
            }
        }
        walk
    }

    fn apply_rule(&self, graph: &Graph, id: NodeId, known: &[Option<Facts>]) -> Answer {
        let node = &graph[id];
        let tracked = known[id.index()].as_ref().map(Facts::len);
        let limit = tracked.unwrap_or(self.wide_outputs_left.get().max(WIDE));
        let signature = self.model.library.signature(&node.op);
        let dtypes = match signature {
            Some(signature) => ops::tensor_dtypes(&signature.output_arg, node, limit),
            // All that an unknown op can tell is what the file recorded.
            None => node.own_attr(RECORDED_SHAPES).map(|shapes| shapes.shapes().map(|_| Default::default()).collect()),
        };
        let outputs: Facts = dtypes.into_iter().flatten().map(|dtype| Fact { dtype, ..Fact::default() }).collect();
        if tracked.is_none() && outputs.len() > WIDE {
            self.wide_outputs_left.set(self.wide_outputs_left.get().saturating_sub(outputs.len()));
        }

        let site =
            Site { node, id, context: self, known, answer: RefCell::new(Answer { outputs, ..Answer::default() }) };
        match node.op.shape_rule() {
            Some(rule) => rule(&site),
            None if signature.is_some() && node.op.signature().is_none() => control::call_named(&site, node.op.name()),
            None => None,
        };
        site.answer.into_inner()
    }

    /// What a function returns for these arguments.
    pub fn call(&self, name: &str, mut arguments: Vec<Fact>) -> Option<Rc<[Fact]>> {
        let library = &self.model.library;
        let body = library.body(library.get(name)?).filter(|body| body.arguments.len() == arguments.len())?;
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
        let walk = self.walk(&body.graph, |id, outputs| {
            if let Some(argument) = arguments.get(id.index()) {
                *outputs = [argument.clone()].into();
            }
        });
        self.call_stack.borrow_mut().pop();

        let fact = |result: Output| walk.known[result.node.index()].as_ref()?.get(result.port()).cloned();
        let results: Rc<[Fact]> = body.results.iter().map(|result| result.and_then(fact).unwrap_or_default()).collect();
        self.results.borrow_mut().entry(name.to_owned()).or_default().push((arguments, results.clone()));
        Some(results)
    }
}
