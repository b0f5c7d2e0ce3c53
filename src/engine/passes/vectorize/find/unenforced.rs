//! Finds the datasets that declare a shape for their elements without enforcing it.
//!
//! A dataset's `output_shapes` is what Python believed, and nothing checks it: a `set_shape` in a map goes into it,
//! true or not. A Batch may move up only to elements that really have one shape, so what each Map declares is compared
//! with what shape inference proves of its function.

use foldhash::HashMap;
use itertools::Itertools;

use crate::engine::{
    infer::{
        Callees, Context, Fact, Facts, View,
        datasets::{capture_count, element_shapes, is_dataset, is_fused, is_map},
    },
    ir::{DType, Graph, Model, Node, NodeId, Shape, ancestors, sorted_in},
    passes::vectorize::functions::component_shapes,
};

/// The shapes of a dataset inside functions that are nested deeper count as unenforced.
const MAX_DEPTH: usize = 8;

/// Marks a dataset that declares more of its elements' shapes than is proven.
pub struct UnenforcedShapes {
    /// The dataset, this one or one further up, whose function first declares too much.
    pub declared_by: NodeId,
    /// By component, what is proven all the same. Empty if nothing is.
    proven: Vec<Shape>,
}

/// For the datasets among `order`, which has each node after its inputs. `facts` are the proven facts, by node.
pub fn unenforced_shapes(
    model: &Model,
    graph: &Graph,
    order: &[NodeId],
    facts: &[Facts],
) -> HashMap<NodeId, UnenforcedShapes> {
    let mut analysis = Analysis { model, context: Context::new(model, View::Proven), by_function: HashMap::default() };
    analysis.run(graph, order, facts, 0)
}

struct Analysis<'a> {
    model: &'a Model,
    context: Context<'a>,
    /// The answers of [`Self::returns_unenforced`].
    by_function: HashMap<&'a str, bool>,
}

impl Analysis<'_> {
    fn run(
        &mut self,
        graph: &Graph,
        order: &[NodeId],
        facts: &[Facts],
        depth: usize,
    ) -> HashMap<NodeId, UnenforcedShapes> {
        let mut found: HashMap<NodeId, UnenforcedShapes> = HashMap::default();
        for &id in order {
            let node = &graph[id];
            let inherited = node.data_inputs().iter().find_map(|input| found.get(&input.node));
            let unenforced = if is_map(node) || is_fused(node) {
                self.after_map(graph, id, facts, inherited)
            } else if let Some(inherited) = inherited {
                after_other_node(graph, node, inherited)
            } else if is_dataset(node) && node.callees().into_iter().any(|name| self.returns_unenforced(name, depth)) {
                Some(UnenforcedShapes { declared_by: id, proven: Vec::new() })
            } else {
                None
            };
            if let Some(unenforced) = unenforced {
                found.insert(id, unenforced);
            }
        }
        found
    }

    fn after_map(
        &self,
        graph: &Graph,
        id: NodeId,
        facts: &[Facts],
        inherited: Option<&UnenforcedShapes>,
    ) -> Option<UnenforcedShapes> {
        let node = &graph[id];
        let mut declared = element_shapes(node);
        if is_fused(node) {
            declared = declared.iter().map(Shape::unstacked).collect();
        }
        let results = self.proven_results(graph, node, facts, inherited).unwrap_or_default();
        let is_proven = |(index, shape): (usize, &Shape)| results.get(index).unwrap_or(&Shape::ANY).implies(shape);
        if declared.iter().enumerate().all(is_proven) {
            return None;
        }
        Some(UnenforcedShapes {
            declared_by: inherited.map_or(id, |inherited| inherited.declared_by),
            proven: if is_fused(node) { Vec::new() } else { results },
        })
    }

    /// The shapes that a Map's function gives, from only what is proven of its arguments.
    fn proven_results(
        &self,
        graph: &Graph,
        map: &Node,
        facts: &[Facts],
        inherited: Option<&UnenforcedShapes>,
    ) -> Option<Vec<Shape>> {
        let name = map.attr("f")?.function_name()?;
        let function = self.model.library.get(name)?;
        let args = &function.signature.input_arg;
        let (source, captures) = map.data_inputs().get(..=capture_count(map))?.split_first()?;
        let component_count = args.len().checked_sub(captures.len())?;
        let components = match inherited {
            Some(inherited) => inherited.proven.clone(),
            None => component_shapes(&graph[source.node], function, component_count),
        };

        let mut arguments = Vec::new();
        for (index, arg) in args[..component_count].iter().enumerate() {
            let shape = components.get(index).cloned().unwrap_or_default();
            arguments.push(Fact { dtype: DType::of_argument(arg), shape, ..Fact::default() });
        }
        for capture in captures {
            arguments.push(facts.get(capture.node.index())?.get(capture.port()).cloned().unwrap_or_default());
        }
        Some(self.context.call(name, arguments)?.iter().map(|result| result.shape.clone()).collect())
    }

    /// Whether a function, such as that of an `interleave`, returns a dataset with unenforced shapes.
    fn returns_unenforced(&mut self, name: &str, depth: usize) -> bool {
        let library = &self.model.library;
        let Some(function) = library.get(name).filter(|function| function.may_mention("Dataset")) else { return false };
        let name = function.signature.name.as_str();
        if let Some(&answer) = self.by_function.get(name) {
            return answer;
        }
        if depth >= MAX_DEPTH {
            return true;
        }
        let Some(body) = library.body(function) else { return true };

        // This is the answer that a function gets if it calls itself.
        self.by_function.insert(name, true);
        let results = || body.results.iter().flatten().map(|result| result.node);
        let is_needed = ancestors(&body.graph, results());
        let order = sorted_in(&body.graph, None).order.into_iter().filter(|id| is_needed[id.index()]).collect_vec();
        let facts = self.context.facts(&body.graph, |_, _| {});
        let unenforced = self.run(&body.graph, &order, &facts, depth + 1);
        let answer = results().any(|id| unenforced.contains_key(&id));
        self.by_function.insert(name, answer);
        answer
    }
}

/// For a node that is no Map, and reads a dataset with unenforced shapes.
fn after_other_node(graph: &Graph, node: &Node, inherited: &UnenforcedShapes) -> Option<UnenforcedShapes> {
    if !is_dataset(node) && !node.is("Identity") {
        return None;
    }
    let proven = if passes_elements_on(graph, node) { inherited.proven.clone() } else { Vec::new() };
    Some(UnenforcedShapes { declared_by: inherited.declared_by, proven })
}

/// A dataset passes its elements on unchanged if it has one source, and declares the same shapes as that source.
fn passes_elements_on(graph: &Graph, node: &Node) -> bool {
    let may_compute_elements = !node.callees().is_empty() && !node.is("FilterDataset");
    if may_compute_elements || node.is("ConcatenateDataset") {
        return false;
    }
    node.input(0).is_some_and(|source| element_shapes(&graph[source.node]) == element_shapes(node))
}
