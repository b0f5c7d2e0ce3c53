//! Lowers an `If` or a `Case`.
//!
//! Each branch has a *pivot*: a node that is live only when that branch is taken. Whatever has no input in a branch
//! waits for the pivot.

use itertools::Itertools;

use super::{builder::Builder, codes};
use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, BodyId, DType, NodeId, Output, Roles},
        trace::{Patch, Remark},
    },
};

struct Branch {
    name: String,
    function: BodyId,
    /// The output of each `Switch` that leads to this branch.
    port: usize,
}

/// Also returns the calls of the branches.
pub fn lower(patch: &mut Patch, roles: &Roles, id: NodeId, functions: &[BodyId]) -> (Remark, Vec<NodeId>) {
    let mut builder = Builder::new(patch, id);
    let node = builder.node.clone();
    let is_case = node.op.name().ends_with("Case");
    let mut branches = Vec::new();
    for (index, &function) in functions.iter().enumerate() {
        branches.push(match (is_case, index) {
            (true, _) => Branch { name: format!("branch_{index}"), function, port: index },
            (false, 0) => Branch { name: "then".to_owned(), function, port: 1 },
            (false, _) => Branch { name: "else".to_owned(), function, port: 0 },
        });
    }

    let condition = node.inputs()[0];
    let dtypes = node.input_dtypes();
    let add_switch = |builder: &mut Builder, name: &str, inputs: Vec<Output>, dtype: DType| {
        let switch = if is_case {
            builder.make(name, "_SwitchN", inputs).with_attr("num_outs", AttrBuf::int(branches.len() as i64))
        } else {
            builder.make(name, "Switch", inputs)
        };
        builder.add_typed(switch, dtype, branches.len())
    };
    let awaited = node.control_inputs().map(NodeId::control);
    let chooser = add_switch(
        &mut builder,
        "switch_condition",
        [condition, condition].into_iter().chain(awaited).collect(),
        dtypes[0],
    );
    let mut pivots = Vec::new();
    for Branch { name, port, .. } in &branches {
        pivots.push(builder.add_forwarding(&format!("pivot_{name}"), "Identity", &[chooser.output(*port)], dtypes[0]));
    }
    let mut switches = Vec::new();
    for (index, &input) in node.data_inputs().iter().enumerate().skip(1) {
        switches.push(add_switch(
            &mut builder,
            &format!("switch_{}", index - 1),
            vec![input, condition],
            dtypes[index],
        ));
    }

    let mut calls = Vec::new();
    for (branch, pivot) in branches.iter().zip(&pivots) {
        let arguments = switches.iter().map(|switch| switch.output(branch.port)).collect();
        calls.push(builder.add_call(&branch.name, branch.function, arguments, pivot.node));
    }
    let mut outputs = Vec::new();
    for (port, tensor) in builder.patch.shapes.outputs(id).to_vec().into_iter().enumerate() {
        let results = calls.iter().map(|call| call.output(port)).collect();
        outputs.push(builder.add_merge(&format!("merge_{port}"), results, tensor.dtype).output(0));
    }
    // A Merge waits for its control inputs, but runs though some are dead.
    let awaited = pivots.into_iter().chain(calls.iter().map(|call| call.control())).collect_vec();
    let done = builder.add_merge("branch_executed", awaited, dtypes[0]);
    builder.finish(roles, &outputs, done.control());

    let message = format!(
        "The {} `{}` becomes a Switch for each of its {}, a call of each of its {} branches, and a Merge for each of its {}.",
        node.op,
        node.name,
        words::count(switches.len() + 1, "input"),
        branches.len(),
        words::count(outputs.len(), "output")
    );
    (Remark::applied(&codes::BRANCHES_LOWERED, id, message), calls)
}
