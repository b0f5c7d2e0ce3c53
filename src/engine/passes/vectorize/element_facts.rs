//! What is known of each tensor in a map function, for one element.
//!
//! Shapes are inferred in both directions. A decoder's output has no static shape of its own. But if a later op fails
//! on any shape but one, then in a pipeline that works the output has that shape. A shape that is *required* in this
//! way lets a tensor leave a wrapper, as one that is *proven* from the arguments does.

use foldhash::HashMap;

use super::{batched_op::Bounds, flatten::FlatFunction};
use crate::engine::{
    infer::{Context, Fact, Facts, LiftRule, OpFacts},
    ir::{Graph, Node, NodeId, Output, Shape, shape::UNKNOWN},
};

/// How many nodes above a tensor are searched for clipping.
const MAX_CLIP_DISTANCE: usize = 8;

pub struct ElementFacts {
    /// By node, with the required shapes.
    facts: Vec<Facts>,
    /// By node, from the arguments alone.
    proven: Vec<Facts>,
}

impl ElementFacts {
    /// `arguments` and `results` are what the Map gives its function, and declares of it.
    pub fn infer(context: &Context, function: &FlatFunction, arguments: &[Fact], results: &[Shape]) -> Self {
        let graph = &function.graph;
        let mut required = HashMap::default();
        let proven = infer_forward(context, graph, arguments, &required);

        let returned = function.results.iter().filter_map(|&id| graph[id].input(0));
        required.extend(returned.zip(results.iter().cloned()));
        let mut inferred = Self { facts: infer_forward(context, graph, arguments, &required), proven };
        for id in graph.ids().rev() {
            for (input, shape) in inferred.required_input_shapes(graph, id) {
                if let Some(fact) = inferred.facts[input.node.index()].get_mut(input.port()) {
                    refine(&mut fact.shape, &shape);
                    required.insert(input, fact.shape.clone());
                }
            }
        }
        inferred.facts = infer_forward(context, graph, arguments, &required);
        inferred
    }

    pub fn outputs(&self, id: NodeId) -> &[Fact] {
        &self.facts[id.index()]
    }

    pub fn fact(&self, tensor: Output) -> Fact {
        self.outputs(tensor.node).get(tensor.port()).cloned().unwrap_or_default()
    }

    /// Whether a static shape follows from the arguments alone.
    pub fn has_proven_shape(&self, tensor: Output) -> bool {
        self.proven[tensor.node.index()].get(tensor.port()).is_some_and(|fact| fact.shape.is_static())
    }

    /// The bounds of a tensor's values, as far as clipping just above it says.
    pub fn bounds(&self, graph: &Graph, mut tensor: Output) -> Bounds {
        // Each clip applies to the result of the clips above it, so they are gathered upwards and applied downwards.
        let mut clips = Vec::new();
        for _ in 0..MAX_CLIP_DISTANCE {
            let Some((input, clip)) = self.as_clip(&graph[tensor.node]) else { break };
            clips.push(clip);
            tensor = input;
        }
        let mut bounds = Bounds::NONE;
        for clip in clips.iter().rev() {
            bounds =
                Bounds { low: bounds.low.clamp(clip.low, clip.high), high: bounds.high.clamp(clip.low, clip.high) };
        }
        bounds
    }

    /// The tensor that a node clips, and the bounds that it clips to. A node that only rounds clips to no bounds.
    fn as_clip(&self, node: &Node) -> Option<(Output, Bounds)> {
        let (input, low, high) = match (node.op.name(), node.data_inputs()) {
            ("Identity" | "Round" | "Rint" | "Floor" | "Ceil", &[input]) => (input, f64::NEG_INFINITY, f64::INFINITY),
            ("ClipByValue", &[input, low, high]) => (input, self.scalar(low)?, self.scalar(high)?),
            ("Maximum", &[input, low]) => (input, self.scalar(low)?, f64::INFINITY),
            ("Minimum", &[input, high]) => (input, f64::NEG_INFINITY, self.scalar(high)?),
            _ => return None,
        };
        // The bounds are widened to whole numbers, so that rounding afterwards cannot leave them.
        (low <= high).then_some((input, Bounds { low: low.floor(), high: high.ceil() }))
    }

    fn scalar(&self, tensor: Output) -> Option<f64> {
        match self.fact(tensor).value.as_deref() {
            Some(&[Some(number)]) => Some(number.real()),
            _ => None,
        }
    }

    /// The shapes that a node's inputs must have for its output to have the shape that it has.
    fn required_input_shapes(&self, graph: &Graph, id: NodeId) -> Vec<(Output, Shape)> {
        let node = &graph[id];
        // These two lift as elementwise ops do, but change the shape.
        if node.is("DecodePaddedRaw") || node.is("Bitcast") {
            return Vec::new();
        }
        let shape_of = |tensor| self.fact(tensor).shape;
        let result = shape_of(id.output(0));
        match (node.op.lift_rule(), node.data_inputs()) {
            (Some(LiftRule::ELEMENTWISE | LiftRule::Cast | LiftRule::EnsureShape | LiftRule::Clip), &[data, ..]) => {
                vec![(data, result)]
            }
            (Some(LiftRule::BINARY), &[left, right]) if !node.op.name().ends_with("Equal") => {
                let (left_shape, right_shape) = (shape_of(left), shape_of(right));
                vec![
                    (left, unbroadcast(&result, &left_shape, &right_shape)),
                    (right, unbroadcast(&result, &right_shape, &left_shape)),
                ]
            }
            (Some(LiftRule::Reshape), &[data, _]) => {
                vec![(data, solve_unknown_size(&shape_of(data), &result).unwrap_or(Shape::ANY))]
            }
            _ => Vec::new(),
        }
    }
}

fn infer_forward(
    context: &Context,
    graph: &Graph,
    arguments: &[Fact],
    required: &HashMap<Output, Shape>,
) -> Vec<Facts> {
    context.facts(graph, |id, outputs| {
        for (port, fact) in outputs.iter_mut().enumerate() {
            if let Some(argument) = arguments.get(id.index()) {
                refine(&mut fact.shape, &argument.shape);
                fact.handle_shapes.clone_from(&argument.handle_shapes);
            } else if let Some(shape) = required.get(&id.output(port)) {
                refine(&mut fact.shape, shape);
            }
        }
    })
}

/// Adds what `other` says to `shape`, unless the two contradict each other.
fn refine(shape: &mut Shape, other: &Shape) {
    if let Some(merged) = shape.merge(other) {
        *shape = merged;
    }
}

/// The shape that `operand` must have: the sizes of a broadcast's result that cannot have come from `other`.
fn unbroadcast(result: &Shape, operand: &Shape, other: &Shape) -> Shape {
    let (Some(result), Some(other)) = (result.dims(), other.dims()) else { return Shape::ANY };
    let rank = match operand.rank() {
        Some(rank) => rank,
        None if other.len() < result.len() || other.is_empty() => result.len(),
        None => return Shape::ANY,
    };
    // Broadcasting lines axes up from the last, and an axis that is missing has size 1.
    let from_end = |dims: &[i64], back: usize| dims.len().checked_sub(back).map_or(1, |axis| dims[axis]);
    (1..=rank).rev().map(|back| if from_end(other, back) == 1 { from_end(result, back) } else { UNKNOWN }).collect()
}

/// Works out the one unknown size of `shape`, given that it has as many values as `reshaped`.
fn solve_unknown_size(shape: &Shape, reshaped: &Shape) -> Option<Shape> {
    let dims = shape.dims()?;
    let total = reshaped.elements()?;
    if dims.iter().filter(|&&size| size == UNKNOWN).count() != 1 {
        return None;
    }
    // The unknown size is -1, so it counts as 1 here.
    let known = dims.iter().map(|size| size.abs()).collect::<Shape>().elements()?;
    let missing = total.checked_div(known)?;
    if missing * known != total {
        return None;
    }
    Some(dims.iter().map(|&size| if size == UNKNOWN { missing } else { size }).collect())
}
