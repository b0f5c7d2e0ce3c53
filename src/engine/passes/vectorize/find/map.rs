//! Reads a Map's function and shapes, and checks that its elements fit a batch both before and after it.

use itertools::Itertools;

use super::{blocked::Blocked, effects::EffectSearch};
use crate::engine::{
    infer::{
        Fact, Facts, Tensor,
        datasets::{capture_count, is_fused},
    },
    ir::{DType, Function, Graph, Library, Node, NodeId, Output, Shape, proto::op_def::ArgDef},
    passes::{
        refusal::Refusal,
        vectorize::{
            codes,
            element_function::ElementFunction,
            flatten::flatten,
            functions::{component_shapes, is_well_formed},
        },
    },
    trace::Evidence,
};

/// A Map as the graph declares it.
pub struct DeclaredMap<'a> {
    /// The dataset that the Map reads.
    pub source: Output,
    pub function: &'a Function,
    /// What holds for each captured tensor in every run.
    captures: Vec<Fact>,
    /// The shapes of one element before the Map.
    components: Vec<Shape>,
    /// The shapes of one element after the Map.
    results: Vec<Shape>,
}

impl<'a> DeclaredMap<'a> {
    /// The Map has the inputs of its op. `proven` is by node.
    pub fn read(graph: &Graph, library: &'a Library, proven: &[Facts], map: NodeId) -> Result<Self, Refusal> {
        let node = &graph[map];
        let function = function_of(library, node)?;
        let signature = &function.signature;

        let source = node.data_inputs()[0];
        let captured = &node.data_inputs()[1..=capture_count(node)];
        let proven_fact = |tensor: &Output| proven[tensor.node.index()].get(tensor.port()).cloned().unwrap_or_default();
        let captures = captured.iter().map(proven_fact).collect();
        let components =
            component_shapes(&graph[source.node], function, signature.input_arg.len().saturating_sub(captured.len()));
        let mut results = component_shapes(node, function, signature.output_arg.len());
        if is_fused(node) {
            results = results.iter().map(Shape::unstacked).collect();
        }

        let arguments_fit = !components.is_empty() && components.len() + captured.len() == signature.input_arg.len();
        let results_fit = !results.is_empty() && results.len() == signature.output_arg.len();
        if !arguments_fit || !results_fit {
            let name = &signature.name;
            let because =
                format!("its function `{name}` has other arguments or results than the datasets have components");
            return Err(Refusal::new(&codes::DAMAGED, because));
        }
        Ok(Self { source, function, captures, components, results })
    }

    pub fn check_batchable(&self, graph: &Graph) -> Result<(), Blocked> {
        let signature = &self.function.signature;
        let input = format!("what it gets from `{}`", graph[self.source.node].name);
        if let Err(refusal) = check_element(Side::Input, &input, &self.components, &signature.input_arg) {
            return Err(Blocked::by(self.source.node, refusal));
        }
        check_element(Side::Result, "its result", &self.results, &signature.output_arg)?;
        Ok(())
    }

    /// `search` has accepted the function.
    pub fn flattened(&self, library: &Library, search: &mut EffectSearch) -> ElementFunction {
        let signature = &self.function.signature;
        let tensors = |args: &[ArgDef], shapes: &[Shape]| {
            args.iter().zip(shapes).map(|(arg, shape)| Tensor::new(DType::of_argument(arg), shape.clone())).collect()
        };
        let captured = signature.input_arg[self.components.len()..].iter().zip(&self.captures);
        let captures =
            captured.map(|(arg, fact)| Fact { dtype: DType::of_argument(arg), ..fact.clone() }).collect_vec();

        let flat = flatten(library, self.function);
        let nodes = flat.graph.ids().map(|id| &flat.graph[id]);
        let random_nodes =
            nodes.filter(|node| search.of_node(node).unseeded_draws).map(|node| node.name.clone()).collect();
        ElementFunction {
            flat,
            components: tensors(&signature.input_arg, &self.components),
            captures,
            results: tensors(&signature.output_arg, &self.results),
            random_nodes,
        }
    }
}

fn function_of<'a>(library: &'a Library, map: &Node) -> Result<&'a Function, Refusal> {
    let Some(name) = map.attr("f").and_then(|attr| attr.function_name()) else {
        return Err(Refusal::new(&codes::DAMAGED, "it names no function").evidence(Evidence::attribute(map, "f")));
    };
    let Some(function) = library.get(name) else {
        let because = format!("its function `{name}` is not in the library");
        return Err(Refusal::new(&codes::DAMAGED, because).evidence(Evidence::attribute(map, "f")));
    };
    if !has_well_formed_body(library, function) {
        // An unknown op has no known outputs, so reading one looks like damage. The op is the better reason.
        EffectSearch::new(library).of_function(&function.signature.name)?;
        let because = format!("its function `{name}` reads or returns a tensor that it does not have");
        return Err(Refusal::new(&codes::DAMAGED, because));
    }
    if !function.is_concrete() {
        return Err(Refusal::new(&codes::UNKNOWN_SHAPE, format!("its function `{name}` leaves its dtypes open")));
    }
    Ok(function)
}

fn has_well_formed_body(library: &Library, function: &Function) -> bool {
    let Some(body) = library.body(function) else { return false };
    let Some(results) = body.results.iter().copied().collect::<Option<Vec<_>>>() else { return false };
    is_well_formed(library, &body.graph, &results)
}

/// A side of the Map.
#[derive(Clone, Copy)]
enum Side {
    Input,
    Result,
}

/// `element` names the element in a message.
fn check_element(side: Side, element: &str, shapes: &[Shape], args: &[ArgDef]) -> Result<(), Refusal> {
    for (index, (shape, arg)) in shapes.iter().zip(args).enumerate() {
        let component = if shapes.len() == 1 { element.to_owned() } else { format!("component {index} of {element}") };
        let dtype = DType::of_argument(arg);
        if matches!(dtype, DType::VARIANT | DType::RESOURCE) {
            let because = format!("{component} is a {dtype}, as a ragged or sparse tensor or a dataset is");
            let hint = "Make it a dense tensor in a map of its own, before this one.";
            return Err(Refusal::new(&codes::OPAQUE, because).hint(hint));
        }
        if !shape.is_static() {
            return Err(unknown_shape(side, &component, shape));
        }
    }
    Ok(())
}

fn unknown_shape(side: Side, component: &str, shape: &Shape) -> Refusal {
    let problem = match shape.rank() {
        None => "has an unknown rank".to_owned(),
        Some(_) => format!("has a size that is not known ({shape})"),
    };
    let (risk, hint) = match side {
        Side::Input => (
            "so its elements may not fit one batch",
            "If all elements have one shape, say so with tf.ensure_shape in the map before. If not, join the two maps.",
        ),
        Side::Result => (
            "so the results may not fit one batch",
            "If all results have one shape, say so with tf.ensure_shape before the function returns.",
        ),
    };
    Refusal::new(&codes::UNKNOWN_SHAPE, format!("{component} {problem}, {risk}"))
        .evidence(Evidence::shape(component, shape))
        .hint(hint)
}
