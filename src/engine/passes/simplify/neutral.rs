//! The rule for an op that gives just what it gets, such as `x * 1`, `x + 0` or a cast to the same dtype.

use super::{
    codes,
    proposal::{Change, Proposal},
    site::Site,
};
use crate::engine::{
    infer::{Neutral, OpFacts},
    ir::{Constant, Shape},
    passes::refusal::Refusal,
    trace::{Evidence, Remark},
};

pub fn rule(site: Site) -> Result<Option<Proposal>, Refusal> {
    let node = site.node;
    let Some(neutral) = node.op.neutral().filter(|_| node.inputs_fit_signature()) else { return Ok(None) };
    let inputs = node.data_inputs();
    let has_only = |index: usize, value: i8| site.constant(inputs[index]).is_some_and(|own| is_all(&own, value));
    let (kept, because) = match neutral {
        Neutral::Operand { value, on_either_side } => {
            let kept = if has_only(1, value) {
                0
            } else if on_either_side && has_only(0, value) {
                1
            } else {
                return Ok(None);
            };
            check_no_broadcast(&site.shape(inputs[kept]), &site.shape(inputs[1 - kept]))?;
            (kept, format!("its other operand is {value}"))
        }
        Neutral::Argument { value } if has_only(1, value) => (0, format!("its second input is all {value}")),
        Neutral::SameDtype if node.dtype_attr("SrcT") == node.dtype_attr("DstT") => {
            (0, "its input has that dtype already".to_owned())
        }
        Neutral::Argument { .. } | Neutral::SameDtype => return Ok(None),
    };
    let message = format!("The {} `{}` changes nothing, because {because}.", node.op, node.name);
    let remark = Remark::applied(&codes::NEUTRAL_DROPPED, site.id, message);
    Ok(Some(Proposal { changes: vec![Change::Bypass(site.id, kept)], remark }))
}

fn is_all(constant: &Constant, value: i8) -> bool {
    let Some(numbers) = constant.numbers() else { return false };
    // Beyond the stored elements, the last one repeats.
    numbers.take(constant.stored_len()).all(|number| number.real() == f64::from(value))
}

fn check_no_broadcast(operand: &Shape, constant: &Shape) -> Result<(), Refusal> {
    let own = constant.dims().unwrap_or_default();
    let other = operand.dims().unwrap_or_default();
    let fits = |(&own, &other): (&i64, &i64)| own == 1 || own == other;
    if own.len() <= other.len() && own.iter().rev().zip(other.iter().rev()).all(fits) {
        return Ok(());
    }
    let because = format!("its constant of {constant} may give the result a larger shape than {operand}");
    Err(Refusal::new(&codes::BROADCASTS, because).evidence(Evidence::shape("the constant", constant)))
}
