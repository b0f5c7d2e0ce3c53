//! Lowers a `While`. Each loop variable gets this cycle:
//!
//! ```text
//! Enter → Merge → Switch ─ false → Exit
//!           ↑       └ true → the body → NextIteration ┐
//!           └─────────────────────────────────────────┘
//! ```
//!
//! A resource that the body returns unchanged needs no cycle. It enters once, as a constant of the loop.

use itertools::Itertools;

use super::{builder::Builder, codes};
use crate::{
    base::words,
    engine::{
        infer::{Tensor, calls},
        ir::{AttrBuf, BodyId, DType, Input, NodeId, Output, Roles, Shape},
        trace::{Patch, Remark},
    },
};

const DEFAULT_PARALLEL_ITERATIONS: i64 = 10;

struct LoopVariable {
    index: usize,
    dtype: DType,
    merge: NodeId,
}

/// `functions` are the condition and the body. Also returns their calls.
pub fn lower(patch: &mut Patch, roles: &Roles, id: NodeId, functions: &[BodyId]) -> (Remark, Vec<NodeId>) {
    let (condition, body) = (functions[0], functions[1]);
    let mut builder = Builder::new(patch, id);
    let node = builder.node.clone();

    // Both functions read a resource from its Enter.
    let (mut arguments, variables) = enter(&mut builder, body);
    for variable in &variables {
        arguments[variable.index] = variable.merge.output(0);
    }
    let test = builder.add_call("cond", condition, arguments.clone(), variables[0].merge);
    let goes_on = builder.make("loop_cond", "LoopCond", [test.output(0)]);
    let goes_on = builder.patch.add(goes_on, Tensor::new(DType::BOOL, Shape::scalar()));

    let mut outputs = node.data_inputs().to_vec();
    for &LoopVariable { index, dtype, merge } in &variables {
        let switch =
            builder.add_typed(builder.make(&format!("switch_{index}"), "Switch", [merge.output(0), goes_on]), dtype, 2);
        arguments[index] = switch.output(1);
        outputs[index] = builder.add_forwarding(&format!("exit_{index}"), "Exit", &[switch.output(0)], dtype);
    }
    let first = &variables[0];
    let pivot = builder.add_forwarding("pivot_body", "Identity", &[arguments[first.index]], first.dtype);
    let step = builder.add_call("body", body, arguments, pivot.node);
    for &LoopVariable { index, dtype, merge } in &variables {
        let next = builder.add_forwarding(
            &format!("next_{index}"),
            "NextIteration",
            &[step.output(index), step.control()],
            dtype,
        );
        builder.patch.rewire(Input::new(merge, 1), next);
    }
    let exits = variables.iter().map(|variable| outputs[variable.index].node.control()).collect();
    let done = builder.add_no_op("loop_executed", exits);
    builder.finish(roles, &outputs, done);

    let message = format!(
        "The {} `{}` becomes a cycle of Enter, Merge, Switch and NextIteration for each of its {}, around calls of its \
         condition and its body.",
        node.op,
        node.name,
        words::count(variables.len(), "loop variable")
    );
    (Remark::applied(&codes::LOOP_LOWERED, id, message), vec![test, step])
}

/// Returns the `Enter` of each input, and a `Merge` for each that changes. Those still lack their back edges.
fn enter(builder: &mut Builder, body: BodyId) -> (Vec<Output>, Vec<LoopVariable>) {
    let node = builder.node.clone();
    let is_unchanged = calls::returned_unchanged(&builder.patch.graph, body, |_, _| false);
    let parallel_iterations = node.int_attr("parallel_iterations").unwrap_or(DEFAULT_PARALLEL_ITERATIONS);
    let awaited = node.control_inputs().map(NodeId::control).collect_vec();
    let start = if awaited.is_empty() { None } else { Some(builder.add_no_op("start", awaited)) };

    let mut enters = Vec::new();
    let mut variables = Vec::new();
    for (index, (&input, dtype)) in node.data_inputs().iter().zip(node.input_dtypes()).enumerate() {
        let is_constant = dtype == DType::RESOURCE && is_unchanged[index];
        let enter = builder
            .make(&format!("enter_{index}"), "Enter", [input].into_iter().chain(start))
            .with_attr("frame_name", AttrBuf::text(&node.name))
            .with_attr("is_constant", AttrBuf::flag(is_constant))
            .with_attr("parallel_iterations", AttrBuf::int(parallel_iterations));
        let enter = builder.add_typed(enter, dtype, 1).output(0);
        enters.push(enter);
        if !is_constant {
            let merge = builder.add_merge(&format!("merge_{index}"), vec![enter, enter], dtype);
            variables.push(LoopVariable { index, dtype, merge });
        }
    }
    (enters, variables)
}
