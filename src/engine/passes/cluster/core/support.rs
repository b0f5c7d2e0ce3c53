//! The tests that a node must pass before any backend can take it.

use std::borrow::Cow;

use super::codes;
use crate::engine::{infer::stored_clusters::is_cluster_op, ir, ir::Node, passes::refusal::Refusal, trace::Code};

/// A refusal that another profile would lift.
pub fn by_profile(code: &'static Code, because: impl Into<Cow<'static, str>>) -> Refusal {
    Refusal::new(code, because).hint("To see what supporting it would gain, name its op in assume_supported.")
}

/// Whether the node would still work inside a function.
pub fn can_enclose(node: &Node) -> Result<(), Refusal> {
    let op = &node.op;
    let refuse = |because: String| Err(Refusal::new(&codes::NOT_SUPPORTED, because));
    let Some(signature) = op.signature() else { return refuse(format!("{op} is not an op of TensorFlow 2.21")) };
    if op.is_control_flow() || matches!(op.name(), "LoopCond" | "ControlTrigger" | "_SwitchN") {
        return refuse(format!("{op} steers branches or loops, which no cluster can do"));
    }
    if signature.input_arg.iter().chain(&signature.output_arg).any(|argument| argument.is_ref) {
        return refuse(format!("{op} works on a reference, which cannot enter or leave a cluster"));
    }
    if node.is_port() || is_cluster_op(op) {
        return refuse(format!("{op} cannot stand inside a cluster"));
    }
    if !node.inputs_fit_signature() || ir::tensor_count(&signature.output_arg, node).is_none() {
        let because = format!("it does not fit any signature of {op} in TensorFlow 2.21");
        return Err(Refusal::new(&codes::FAILED_CONFIRMATION, because));
    }
    Ok(())
}
