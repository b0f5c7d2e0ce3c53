//! Splits the seeded random ops off a function.
//!
//! Such an op gives the same values as before only if it is called once for each element, in order. A wrapper runs its
//! elements side by side, so the op stays in a Map of its own, which adds what it draws to each element.

use itertools::Itertools;

use super::effects::{EffectSearch, seeds_of};
use crate::engine::{
    infer::Context,
    ir::{DType, ancestors},
    passes::{
        refusal::Refusal,
        vectorize::{codes, element_function::ElementFunction},
    },
};

pub struct Split {
    /// Runs first, on each element. `None` if no result needs a seeded op.
    pub draws: Option<ElementFunction>,
    pub rest: ElementFunction,
}

pub fn split_off_draws(
    function: ElementFunction,
    context: &Context,
    search: &mut EffectSearch,
) -> Result<Split, Refusal> {
    let graph = &function.flat.graph;
    let seeded = graph.ids().filter(|&id| search.of_node(&graph[id]).seeded_draws).collect_vec();
    if seeded.is_empty() {
        return Ok(Split { draws: None, rest: function });
    }
    let refuse = |because: String| {
        let hint = "Use tf.random.stateless_*, with a seed in each element, or move it to a map after the batch.";
        Refusal::new(&codes::STATEFUL, because).hint(hint)
    };
    // Two calls of one function may share its op's state, which inlining them has just undone.
    if !seeded.iter().filter_map(|&id| seeds_of(&graph[id])).all_unique() {
        return Err(refuse("two of its random ops have the same seeds, and may share their state".to_owned()));
    }
    // What the draws read is computed in both functions, and must be the same in both.
    let is_above = ancestors(graph, seeded.iter().copied());
    if let Some(id) = graph.ids().find(|&id| is_above[id.index()] && function.random_nodes.contains(&graph[id].name)) {
        return Err(refuse(format!("a seeded random op depends on `{}`, which has no seed", graph[id].name)));
    }

    let facts = function.facts(context);
    let mut drawn = Vec::new();
    for id in seeded {
        let outputs = facts.outputs(id);
        let fits_batch = |port: usize| {
            facts.has_proven_shape(id.output(port)) && !matches!(outputs[port].dtype, DType::VARIANT | DType::RESOURCE)
        };
        if outputs.is_empty() || !(0..outputs.len()).all(fits_batch) {
            let (name, op) = (&graph[id].name, &graph[id].op);
            return Err(refuse(format!("`{name}` ({op}) draws seeded numbers, and its result has no fixed shape")));
        }
        drawn.extend(outputs.iter().enumerate().map(|(port, fact)| (id.output(port), fact.tensor())));
    }
    let (draws, rest) = function.split_at(&drawn);
    Ok(Split { draws: Some(draws), rest })
}
