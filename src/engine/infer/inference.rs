//! Shape inference for a whole model: first the main graph from its feeds, then each function from its caller.

use foldhash::HashMap;

use super::{
    Context, Fact, Facts, View, calls,
    calls::Call,
    datasets::{capture_count, element_shapes},
    fact::merge_preferring,
    propagation::{Changes, Inferred, Propagation},
};
use crate::engine::ir::{BodyId, DType, Graph, Model, NodeId, RECORDED_SHAPES, Roles, Shape};

/// `graph` is the model's, at any step of a trace.
pub fn infer(model: &Model, graph: &Graph, roles: &Roles, view: View) -> Inferred {
    Inference::new(model, graph, roles, view).finish(roles).inferred(graph)
}

/// The facts in [`View::Proven`], by node.
pub fn proven_facts(model: &Model, graph: &Graph, roles: &Roles) -> Vec<Facts> {
    Inference::new(model, graph, roles, View::Proven).finish(roles).into_facts(graph)
}

/// [`proven_facts`], in which the handle of a variable also has the shape that the variable declares. `tf.Variable`
/// refuses to be assigned any other.
pub fn proven_facts_with_variables(model: &Model, graph: &Graph, roles: &Roles) -> Vec<Facts> {
    let mut proven = proven_facts(model, graph, roles);
    if !graph.ids().any(|id| graph[id].is("VarHandleOp")) {
        return proven;
    }
    let declared = Inference::new(model, graph, roles, View::Declared).finish(roles).into_facts(graph);
    for (fact, declared) in proven.iter_mut().zip(declared).flat_map(|(own, other)| own.iter_mut().zip(other)) {
        if declared.dtype == DType::RESOURCE && fact.handle_shapes.is_none() {
            fact.handle_shapes = declared.handle_shapes;
        }
    }
    proven
}

/// An inference that has finished the main graph. Functions can then be entered one by one.
pub struct Inference<'a> {
    context: Context<'a>,
    graph: &'a Graph,
    propagation: Propagation,
    trusts_recorded: bool,
}

impl<'a> Inference<'a> {
    pub(super) fn new(model: &'a Model, graph: &'a Graph, roles: &Roles, view: View) -> Self {
        Self::of_main_graph(model, graph, roles, view, Propagation::new(graph), None)
    }

    /// Brings the inference of an earlier step up to date, in the declared view.
    pub(super) fn resume(
        model: &'a Model,
        graph: &'a Graph,
        roles: &Roles,
        mut earlier: Propagation,
        changes: Changes,
    ) -> Self {
        earlier.fit_to(graph);
        Self::of_main_graph(model, graph, roles, View::Declared, earlier, Some(changes))
    }

    /// The declared view, with only the ranks of the `--feed` shapes.
    pub fn for_any_sizes(model: &'a Model, graph: &'a Graph, roles: &Roles) -> Self {
        let mut roles = roles.clone();
        for shape in roles.feed_shapes.values_mut() {
            *shape = shape.rank().map_or(Shape::ANY, Shape::of_rank);
        }
        Self::new(model, graph, &roles, View::Declared)
    }

    fn of_main_graph(
        model: &'a Model,
        graph: &'a Graph,
        roles: &Roles,
        view: View,
        mut propagation: Propagation,
        changes: Option<Changes>,
    ) -> Self {
        // The recorded shapes follow from the feeds as the file declares them, and may be wrong for other feeds.
        let trusts_recorded = view == View::Declared && roles.feed_shapes.is_empty();
        let context = Context::new(model, view).with_copies_in(graph);
        let infer_node = context.rules_then(graph, |id, outputs| {
            if trusts_recorded {
                add_recorded_shapes(graph, id, outputs);
            }
            if roles.is_fed(id) {
                apply_feed(roles, view, id, outputs);
            }
        });
        match changes {
            None => propagation.visit_all(graph, None, infer_node),
            Some(changes) => propagation.visit_changed(graph, changes, infer_node),
        }
        Self { context, graph, propagation, trusts_recorded }
    }

    /// The facts that a node passes to a function, without their values.
    pub fn arguments(&self, caller: NodeId, call: Call) -> Vec<Fact> {
        let mut arguments = Vec::new();
        for (index, &input) in self.graph[caller].data_inputs().iter().enumerate().skip(call.first_argument) {
            // A loop variable may change its shape from one iteration to the next. The loop's output allows for that.
            let tensor = if call.is_in_loop() { caller.output(index) } else { input };
            arguments.push(match self.propagation.fact(tensor) {
                Some(fact) => Fact { value: None, is_literal: false, ..fact.clone() },
                None => Fact::default(),
            });
        }
        arguments
    }

    pub(super) fn arguments_for(&self, body: BodyId, caller: NodeId) -> Vec<Fact> {
        let call = calls::calls_of(&self.graph[caller]).into_iter().find(|call| call.body(self.graph) == Some(body));
        call.map(|call| self.arguments(caller, call)).unwrap_or_default()
    }

    /// Infers a function's body for these arguments, in place of any earlier result.
    pub fn enter(&mut self, body: BodyId, arguments: &[Fact]) {
        let argument_of: HashMap<_, _> = self.graph.ports(body, "_Arg").zip(arguments).collect();
        let infer_node = self.context.rules_then(self.graph, |id, outputs| {
            if let Some(argument) = argument_of.get(&id)
                && let Some(output) = outputs.first_mut()
            {
                output.shape = merge_preferring(&argument.shape, &output.shape);
                output.handle_shapes.clone_from(&argument.handle_shapes);
            } else if self.trusts_recorded {
                add_recorded_shapes(self.graph, id, outputs);
            }
        });
        self.propagation.forget_body(self.graph, body);
        self.propagation.visit_all(self.graph, Some(body), infer_node);
    }

    /// By node, for the main graph and the functions that have been entered.
    pub(super) fn into_facts(self) -> Vec<Facts> {
        self.propagation.into_facts(self.graph)
    }

    /// Enters each function that the fetches reach, from its first caller.
    pub(super) fn finish(mut self, roles: &Roles) -> Propagation {
        if self.context.view.is_grapplers() {
            return self.propagation;
        }
        let graph = self.graph;
        let reached = calls::reached(graph, roles);
        for &(body, caller) in &reached {
            self.enter(body, &self.arguments_for(body, caller));
        }
        for (body, dataset) in calls::inner_pipelines(graph, reached.iter().map(|&(body, _)| body)) {
            self.enter(body, &self.pipeline_arguments(body, dataset));
        }
        self.propagation
    }

    /// The facts that a dataset passes to its function: an element, and then what the function captures.
    fn pipeline_arguments(&self, body: BodyId, dataset: NodeId) -> Vec<Fact> {
        let Some((source, others)) = self.graph[dataset].data_inputs().split_first() else { return Vec::new() };
        let captures = &others[..capture_count(&self.graph[dataset]).min(others.len())];
        let mut arguments =
            vec![Fact::default(); self.graph.ports(body, "_Arg").count().saturating_sub(captures.len())];
        // Nothing enforces the shapes that a dataset declares.
        if self.context.view == View::Declared {
            for (argument, shape) in arguments.iter_mut().zip(element_shapes(&self.graph[source.node])) {
                argument.shape = shape;
            }
        }
        arguments.extend(captures.iter().map(|&capture| self.propagation.fact(capture).cloned().unwrap_or_default()));
        arguments
    }
}

/// A fed node gives what the user feeds, and not what its op would compute.
fn apply_feed(roles: &Roles, view: View, id: NodeId, outputs: &mut Facts) {
    for (port, fact) in outputs.iter_mut().enumerate() {
        fact.value = None;
        fact.is_literal = false;
        match view {
            View::Proven => {}
            View::Grappler { trust_feeds: false } => fact.shape = Shape::ANY,
            View::Declared | View::Grappler { trust_feeds: true } => {
                if let Some(fed_shape) = roles.feed_shapes.get(&id.output(port)) {
                    fact.shape = merge_preferring(fed_shape, &fact.shape);
                }
            }
        }
    }
}

/// Fills the gaps in a node's shapes from its `_output_shapes`. A recorded shape that contradicts a rule is ignored.
pub fn add_recorded_shapes(graph: &Graph, id: NodeId, outputs: &mut Facts) {
    if outputs.iter().any(|fact| fact.shape.elements().is_none())
        && let Some(recorded) = graph[id].own_attr(RECORDED_SHAPES)
    {
        for (fact, shape) in outputs.iter_mut().zip(recorded.shapes()) {
            fact.shape = merge_preferring(&fact.shape, &shape);
        }
    }
}
