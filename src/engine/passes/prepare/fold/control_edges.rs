//! Drops the control edges that order no side effect.

use super::{codes, context::FoldContext};
use crate::{
    base::words,
    engine::{
        ir::{NodeId, Output},
        trace::{Halt, Recorder, Remark},
    },
};

pub fn drop_needless(context: &FoldContext, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
    let node = &recorder.graph[id];
    let is_needless = |input: &Output| input.is_control() && !context.follows_effect(input.node);
    // A NoOp is there to run the nodes that it waits for.
    if !node.inputs().iter().any(is_needless) || node.is("NoOp") {
        return Ok(());
    }
    let (needless, kept): (Vec<Output>, Vec<Output>) = node.inputs().iter().copied().partition(is_needless);

    let first = &recorder.graph[needless[0].node].name;
    let others = match needless.len() - 1 {
        0 => String::new(),
        count => format!(" and {} more", words::grouped(count)),
    };
    let message = format!("`{}` no longer waits for `{first}`{others}: nothing there has a side effect.", node.name);
    let op = node.op.clone();
    recorder.rewrite(|patch| {
        patch.set_op(id, op, kept.into());
        context.remove_unread(patch, &needless);
        Remark::applied(&codes::EDGES_DROPPED, id, message)
    })
}
