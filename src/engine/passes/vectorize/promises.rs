//! The shapes of one element, inside a map function.
//!
//! A decoder's output has no static shape of its own. But if a later op fails on any shape but one, then in a pipeline
//! that works it has that shape. Such promises are what lets a tensor leave a wrapper.

use foldhash::HashMap;

use super::flatten::Flat;
use crate::engine::{
    infer::{Context, Fact, Facts, LiftRule, OpFacts},
    ir::{NodeId, Output, Shape, shape::UNKNOWN},
};

pub struct Known {
    facts: Vec<Facts>,
    /// As they are without promises.
    forward: Vec<Facts>,
}

impl Known {
    pub fn new(context: &Context, flat: &Flat, arguments: &[Shape], results: &[Shape]) -> Self {
        let graph = &flat.graph;
        let infer = |promised: &HashMap<Output, Shape>| {
            context.facts(graph, |id, outputs| {
                for (port, fact) in outputs.iter_mut().enumerate() {
                    let given = arguments.get(id.index()).or(promised.get(&id.output(port)));
                    given.into_iter().for_each(|shape| learn(&mut fact.shape, shape));
                }
            })
        };
        let forward = infer(&HashMap::default());
        let mut promised = HashMap::default();
        promised.extend(flat.results.iter().filter_map(|&id| graph[id].input(0)).zip(results.iter().cloned()));
        let mut known = Self { facts: infer(&promised), forward };
        for id in graph.ids().rev() {
            for (input, shape) in known.demands(flat, id) {
                if let Some(fact) = known.facts[input.node.index()].get_mut(input.port()) {
                    learn(&mut fact.shape, &shape);
                    promised.insert(input, fact.shape.clone());
                }
            }
        }
        known.facts = infer(&promised);
        known
    }

    pub fn outputs(&self, id: NodeId) -> &[Fact] {
        &self.facts[id.index()]
    }

    pub fn fact(&self, tensor: Output) -> Fact {
        self.outputs(tensor.node).get(tensor.port()).cloned().unwrap_or_default()
    }

    pub fn is_sure(&self, tensor: Output) -> bool {
        self.forward[tensor.node.index()].get(tensor.port()).is_some_and(|fact| fact.shape.is_static())
    }

    /// The least and the greatest value that a tensor can hold, as far as clipping just above it says.
    pub fn bounds(&self, flat: &Flat, mut tensor: Output) -> (f64, f64) {
        const SIGHT: usize = 8;
        let scalar = |tensor: Output| match self.fact(tensor).value.as_deref() {
            Some(&[Some(number)]) => Some(number.real()),
            _ => None,
        };
        // Each clip applies to the result of those above it, so they are gathered upwards and applied downwards.
        let mut clips = Vec::new();
        for _ in 0..SIGHT {
            let node = &flat.graph[tensor.node];
            let (value, low, high) = match (node.op.name(), node.data_inputs()) {
                ("Identity" | "Round" | "Rint" | "Floor" | "Ceil", &[value]) => {
                    (value, Some(f64::NEG_INFINITY), Some(f64::INFINITY))
                }
                ("ClipByValue", &[value, low, high]) => (value, scalar(low), scalar(high)),
                ("Maximum", &[value, low]) => (value, scalar(low), Some(f64::INFINITY)),
                ("Minimum", &[value, high]) => (value, Some(f64::NEG_INFINITY), scalar(high)),
                _ => break,
            };
            let Some((low, high)) = low.zip(high).filter(|(low, high)| low <= high) else { break };
            // Whole numbers, so that rounding afterwards cannot leave them.
            clips.push((low.floor(), high.ceil()));
            tensor = value;
        }
        let mut bounds = (f64::NEG_INFINITY, f64::INFINITY);
        for &(low, high) in clips.iter().rev() {
            bounds = (bounds.0.clamp(low, high), bounds.1.clamp(low, high));
        }
        bounds
    }

    /// What a node's inputs must be for its output to be as it is.
    fn demands(&self, flat: &Flat, id: NodeId) -> Vec<(Output, Shape)> {
        let (node, result) = (&flat.graph[id], self.fact(id.output(0)).shape);
        let shape = |tensor| self.fact(tensor).shape;
        match (node.op.lift_rule(), node.data_inputs()) {
            _ if node.is("DecodePaddedRaw") || node.is("Bitcast") => Vec::new(),
            (Some(LiftRule::ELEMENTWISE | LiftRule::Cast | LiftRule::EnsureShape | LiftRule::Clip), &[data, ..]) => {
                vec![(data, result)]
            }
            (Some(LiftRule::BINARY), &[a, b]) if !node.op.name().ends_with("Equal") => {
                vec![(a, unbroadcast(&result, &shape(a), &shape(b))), (b, unbroadcast(&result, &shape(b), &shape(a)))]
            }
            (Some(LiftRule::Reshape), &[data, _]) => vec![(data, with_count(&shape(data), result.elements()))],
            _ => Vec::new(),
        }
    }
}

fn learn(shape: &mut Shape, more: &Shape) {
    *shape = shape.merge(more).unwrap_or_else(|| shape.clone());
}

/// The sizes of a broadcast's result that cannot have come from the other operand.
fn unbroadcast(result: &Shape, own: &Shape, other: &Shape) -> Shape {
    let (Some(dims), Some(other)) = (result.dims(), other.dims()) else { return Shape::ANY };
    let Some(rank) = own.rank().or((other.len() < dims.len() || other.is_empty()).then_some(dims.len())) else {
        return Shape::ANY;
    };
    let from_end = |dims: &[i64], back: usize| dims.len().checked_sub(back).map_or(1, |axis| dims[axis]);
    (1..=rank).rev().map(|back| if from_end(other, back) == 1 { from_end(dims, back) } else { UNKNOWN }).collect()
}

/// Works out the one unknown size of a tensor that has this many values.
fn with_count(shape: &Shape, count: Option<i64>) -> Shape {
    let dims = shape.dims().filter(|dims| dims.iter().filter(|&&size| size == UNKNOWN).count() == 1);
    let solved = dims.zip(count).and_then(|(dims, count)| {
        let rest = dims.iter().map(|size| size.abs()).collect::<Shape>().elements()?;
        let missing = count.checked_div(rest).filter(|missing| missing * rest == count)?;
        Some(dims.iter().map(|&size| if size == UNKNOWN { missing } else { size }).collect())
    });
    solved.unwrap_or_default()
}
