//! Why a node is no candidate for a cluster, and the test that a node must pass for any backend.

use std::borrow::Cow;

use super::codes;
use crate::engine::{
    infer::stored_clusters::is_cluster_op,
    ir,
    ir::{Graph, Node, NodeId},
    passes::refusal::Refusal,
    trace::Code,
};

/// For each node that is no candidate, the reason.
pub struct NodeRefusals(Vec<Option<Box<Refusal>>>);

impl NodeRefusals {
    /// Every node starts as a candidate.
    pub fn new(graph: &Graph) -> Self {
        Self(vec![None; graph.id_bound()])
    }

    pub fn insert(&mut self, id: NodeId, refusal: Refusal) {
        self.0[id.index()] = Some(Box::new(refusal));
    }

    /// `None` for a candidate, and for a node that is not in the graph.
    pub fn of(&self, id: NodeId) -> Option<&Refusal> {
        self.0.get(id.index())?.as_deref()
    }

    /// By node: whether it is a candidate.
    pub fn candidates(&self) -> Vec<bool> {
        self.0.iter().map(Option::is_none).collect()
    }
}

/// A refusal that another profile could lift.
pub fn profile_refusal(code: &'static Code, because: impl Into<Cow<'static, str>>) -> Refusal {
    Refusal::new(code, because).hint("To see what supporting it would gain, name its op in assume_supported.")
}

/// A cluster's members become a function, so no profile or setting can admit a node that fails this test.
pub fn check_works_in_function(node: &Node) -> Result<(), Refusal> {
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
