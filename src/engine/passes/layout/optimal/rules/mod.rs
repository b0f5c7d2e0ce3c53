//! Reads a node's layout rule: which of its tensors can change their order of axes, or why none can.

mod agnostic;
mod candidate;
mod regrouping;
mod sensitive;
mod strided_slice;

use smallvec::{SmallVec, smallvec};

pub use self::candidate::Candidate;
use super::convertible::ConvertibleOp;
use crate::engine::{
    infer::{Agnostic, LayoutRule},
    passes::{layout::eligibility, refusal::Refusal},
};

/// The list is never empty. Only `IdentityN` and `ShapeN` give more than one op.
pub fn convertible_ops(candidate: Candidate, rule: &LayoutRule) -> Result<SmallVec<[ConvertibleOp; 1]>, Refusal> {
    let Candidate { id, context, state, .. } = candidate;
    let node = candidate.node();
    eligibility::check_well_formed(node, state.shapes.outputs(id).len())?;
    let ops = match rule {
        LayoutRule::Sensitive(rule) => smallvec![sensitive::describe(candidate, rule)?],
        LayoutRule::Agnostic(rule @ (Agnostic::IdentityN | Agnostic::ShapeN)) => {
            agnostic::describe_each_input(candidate, *rule)?
        }
        LayoutRule::Agnostic(rule) => smallvec![agnostic::describe(candidate, *rule)?],
    };
    eligibility::check_internal(context, &state.graph, id)?;
    // With a target named, a layout-agnostic op may change on any device.
    if context.job.devices.follows_file() {
        eligibility::check_on_target(node, context.job.devices)?;
    }
    if node.op.name().starts_with("Ref") {
        return Err(eligibility::unsupported("it passes a variable on, and a transpose would pass a copy"));
    }
    Ok(ops)
}
