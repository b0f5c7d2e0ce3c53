//! The shapes that a dataset's elements are sure to have.
//!
//! A dataset's `output_shapes` is what Python believed, and nothing checks it: a `set_shape` in a map goes into it, true
//! or not. A Batch may move up only to elements that really are alike, so each map's claim is held against its function.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::{
        Callees, Context, Fact, Facts, View,
        datasets::{element_shapes, is_dataset, is_fused, is_map},
    },
    ir::{DType, Graph, Model, Node, NodeId, Shape, ancestors, sorted_in},
};

/// Datasets inside functions that are nested deeper count as unsure.
const MAX_DEPTH: usize = 8;

/// Set where a dataset claims more than is sure.
#[derive(Clone)]
pub struct Doubt {
    /// The dataset whose function makes the claim.
    pub claimant: NodeId,
    /// By component, what is sure all the same. Empty if nothing is.
    pub shapes: Vec<Shape>,
}

pub struct Elements<'a> {
    model: &'a Model,
    context: Context<'a>,
    /// By function: whether a dataset that it makes is in doubt.
    nested: HashMap<&'a str, bool>,
}

impl<'a> Elements<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, context: Context::new(model, View::Proven), nested: HashMap::default() }
    }

    /// For the datasets among `order`, which has each node after its inputs. `facts` are the proven ones, by node.
    pub fn doubts(&mut self, graph: &Graph, order: &[NodeId], facts: &[Facts]) -> HashMap<NodeId, Doubt> {
        self.doubts_at(graph, order, facts, 0)
    }

    fn doubts_at(&mut self, graph: &Graph, order: &[NodeId], facts: &[Facts], depth: usize) -> HashMap<NodeId, Doubt> {
        let mut doubts: HashMap<NodeId, Doubt> = HashMap::default();
        for &id in order {
            let node = &graph[id];
            let inherited = node.data_inputs().iter().find_map(|input| doubts.get(&input.node));
            let doubt = if is_map(node) || is_fused(node) {
                self.after_map(graph, id, facts, inherited)
            } else if let Some(inherited) = inherited {
                // A dataset that has one source and claims what that does passes its elements on.
                let source = node.input(0).filter(|_| node.callees().is_empty() || node.is("FilterDataset"));
                let passes_on = source
                    .is_some_and(|source| element_shapes(&graph[source.node]) == element_shapes(node))
                    && !node.is("ConcatenateDataset");
                let shapes = if passes_on { inherited.shapes.clone() } else { Vec::new() };
                let is_handle = is_dataset(node) || node.is("Identity");
                is_handle.then_some(Doubt { claimant: inherited.claimant, shapes })
            } else if is_dataset(node) && node.callees().into_iter().any(|name| self.nests_doubt(name, depth)) {
                Some(Doubt { claimant: id, shapes: Vec::new() })
            } else {
                None
            };
            if let Some(doubt) = doubt {
                doubts.insert(id, doubt);
            }
        }
        doubts
    }

    fn after_map(&self, graph: &Graph, id: NodeId, facts: &[Facts], inherited: Option<&Doubt>) -> Option<Doubt> {
        let node = &graph[id];
        let mut claimed = element_shapes(node);
        if is_fused(node) {
            claimed = claimed.iter().map(Shape::unstacked).collect();
        }
        let results = self.results(graph, node, facts, inherited).unwrap_or_default();
        let mut is_sure = true;
        for (index, claim) in claimed.iter().enumerate() {
            let result = results.get(index).unwrap_or(&Shape::ANY);
            is_sure &= result.implies(claim);
        }
        let claimant = inherited.map_or(id, |doubt| doubt.claimant);
        (!is_sure).then(|| Doubt { claimant, shapes: if is_fused(node) { Vec::new() } else { results } })
    }

    /// What a map's function gives for the elements that it is sure to get.
    fn results(&self, graph: &Graph, map: &Node, facts: &[Facts], inherited: Option<&Doubt>) -> Option<Vec<Shape>> {
        let name = map.attr("f")?.function_name()?;
        let declared = &self.model.library.get(name)?.signature.input_arg;
        let captured = map.attr("Targuments").map_or(0, |attr| attr.dtypes().count());
        let (source, captures) = map.data_inputs().get(..=captured)?.split_first()?;
        let components = inherited.map_or_else(|| element_shapes(&graph[source.node]), |doubt| doubt.shapes.clone());

        let mut arguments = Vec::new();
        for (index, argument) in declared[..declared.len().checked_sub(captured)?].iter().enumerate() {
            let shape = components.get(index).cloned().unwrap_or_default();
            arguments.push(Fact { dtype: DType::from_number(argument.r#type.into()), shape, ..Fact::default() });
        }
        for capture in captures {
            arguments.push(facts.get(capture.node.index())?.get(capture.port()).cloned().unwrap_or_default());
        }
        Some(self.context.call(name, arguments)?.iter().map(|result| result.shape.clone()).collect())
    }

    /// Whether a function, such as that of an `interleave`, returns a dataset that is in doubt.
    fn nests_doubt(&mut self, name: &str, depth: usize) -> bool {
        let library = &self.model.library;
        let Some(function) = library.get(name).filter(|function| function.may_mention("Dataset")) else { return false };
        let name = function.signature.name.as_str();
        if let Some(&known) = self.nested.get(name) {
            return known;
        }
        let Some(body) = library.body(function).filter(|_| depth < MAX_DEPTH) else { return true };
        self.nested.insert(name, true);
        let is_returned = ancestors(&body.graph, body.results.iter().flatten().map(|result| result.node));
        let order = sorted_in(&body.graph, None).order.into_iter().filter(|id| is_returned[id.index()]).collect_vec();
        let doubts = self.doubts_at(&body.graph, &order, &self.context.facts(&body.graph, |_, _| {}), depth + 1);
        let is_in_doubt = body.results.iter().flatten().any(|result| doubts.contains_key(&result.node));
        self.nested.insert(name, is_in_doubt);
        is_in_doubt
    }
}
