//! The rules for ops that treat each input on its own: `IdentityN`, `ShapeN`, and the `Merge` and `NextIteration` of a
//! loop. Here an exit converter must reach the input itself, and not just the node.

use super::preconditions::{no_transpose_above, start_plan};
use crate::engine::{
    infer::Agnostic,
    passes::{
        layout::{
            codes,
            eligibility::unsupported,
            grappler::{
                candidate::Candidate,
                converters::ConverterOp::{Transpose, VecPermute},
                plan::{Decision, Plan},
                reach::Reach,
            },
            ranks::{IMAGE_RANK, VOLUME_RANK},
        },
        refusal::Refusal,
    },
};

/// Whether an input has this rank, and an exit converter of that rank reaches it.
fn is_ready(candidate: Candidate, reach: &Reach, index: usize, rank: usize) -> bool {
    candidate.grappler_rank(index) == Some(rank)
        && reach.is_tensor_after_exit(candidate.converters, candidate.input(index), rank)
}

/// `IdentityN` and `ShapeN`: converts each input that is ready, and the output of the same index.
pub fn each_input(candidate: Candidate, rule: Agnostic, mut plan: Plan, reach: &Reach) -> Decision {
    let (ranks, exit_converter) = match rule {
        Agnostic::ShapeN => (plan.rank..=plan.rank, VecPermute),
        _ => (IMAGE_RANK..=VOLUME_RANK, Transpose),
    };
    for rank in ranks {
        // The ports that are added next take the plan's rank.
        plan.rank = rank;
        for index in 0..candidate.input_count() {
            if is_ready(candidate, reach, index, rank) {
                plan = plan.on_inputs(Transpose, [index]).on_outputs(exit_converter, [index]);
            }
        }
    }
    plan.rank = plan.inputs.first().ok_or_else(no_transpose_above)?.rank;
    Ok(plan)
}

/// A transpose cannot go between a `NextIteration` and its `Merge`, so the two change layout together.
pub fn merge(candidate: Candidate, mut plan: Plan, reach: &Reach) -> Decision {
    let inputs = 0..candidate.input_count();
    if let Some(index) = inputs.clone().find(|&index| !is_ready(candidate, reach, index, plan.rank)) {
        let because = format!("a Merge needs an inserted transpose above every input, and input {index} has none");
        return Err(Refusal::new(&codes::UNSUPPORTED, because));
    }
    for index in inputs {
        let producer = candidate.input(index).node;
        if !candidate.state.graph.is_back_edge(producer, candidate.id) {
            plan = plan.on_inputs(Transpose, [index]);
            continue;
        }
        let next_iteration = candidate.neighbour(producer);
        match next_iteration_with_merge(next_iteration, reach) {
            Ok(next_plan) => plan.back_edges.push(next_plan),
            Err(refusal) => {
                let because = format!(
                    "`{}` cannot follow ({}); TensorFlow would put a transpose on the back edge, and fail",
                    next_iteration.node.name, refusal.because
                );
                return Err(Refusal::new(&codes::TENSORFLOW_FAILS, because));
            }
        }
    }
    Ok(plan.on_outputs(Transpose, [0]))
}

fn next_iteration_with_merge(candidate: Candidate, reach: &Reach) -> Decision {
    if candidate.state.graph.data_readers(candidate.id).count() != 1 {
        return Err(unsupported("it feeds several nodes"));
    }
    let plan = start_plan(candidate, Agnostic::NextIteration, reach)?;
    candidate.complete(plan.transposing([0]))
}

/// For a `NextIteration` that was not converted together with a `Merge`.
pub fn next_iteration_alone(candidate: Candidate, plan: Plan) -> Decision {
    let graph = &candidate.state.graph;
    let mut readers = graph.data_readers(candidate.id);
    let Some(merge) = readers.find(|reader| graph.is_back_edge(candidate.id, reader.node)) else {
        return Ok(plan.transposing([0]));
    };
    // The whole sentence reads "`next` is left alone, because `merge` is; …".
    let merge = &graph[merge.node].name;
    let because =
        format!("`{merge}` is; TensorFlow would convert it alone, put a transpose on the back edge, and fail");
    let refusal = Refusal::new(&codes::TENSORFLOW_FAILS, because);
    Err(refusal.hint("Start the loop from a tensor that a converted op produces."))
}
