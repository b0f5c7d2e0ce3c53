//! Ops that treat leading axes alike, so that one more changes nothing but how they broadcast.

use itertools::Itertools;

use super::products;
use crate::engine::{
    ir::{Attr, DType, Dims, shape::UNKNOWN},
    passes::vectorize::{
        draft::{Draft, Ruled, decline},
        recipe::Value,
    },
};

/// The most axes that a broadcasting kernel takes, after it has merged the neighbours that broadcast alike.
const MAX_BROADCAST_RANK: usize = 5;

pub fn last_axes(draft: &mut Draft, count: usize) -> Ruled {
    draft.shared_from(1)?;
    draft.stack(0)?;
    if count > 0 && draft.rank(0)? < count {
        return decline("its input has too few axes");
    }
    draft.say(match count {
        0 => "it treats every value alike, however many there are",
        1 => "it acts on the last axis, which a batch leaves as it is",
        _ => "it acts on the last axes, which a batch leaves as they are",
    });
    Ok(())
}

/// A float that its integer type cannot hold wraps in the kernel's scalar loop and saturates in its vector loop. Which
/// loop a value meets depends on the size of its tensor, and so would change with the batch.
pub fn cast(draft: &mut Draft) -> Ruled {
    let (input, to) = (draft.input(0)?, draft.output()?.dtype);
    let is_from_float = input.dtype.is_floating() || input.dtype.name().starts_with("complex");
    let (low, high) = input.bounds;
    let is_alike_in_both_loops = match to {
        DType::UINT8 => low >= 0.0 && high <= u8::MAX.into(),
        DType::UINT16 => low >= 0.0 && high <= u16::MAX.into(),
        // For these the loops also differ on a NaN, which no clip removes.
        DType::INT8 | DType::INT16 | DType::UINT32 | DType::UINT64 => false,
        _ => true,
    };
    if is_from_float && !is_alike_in_both_loops {
        let because = format!("what it makes of a value that {to} cannot hold depends on the size of the tensor");
        let hint = "Use tf.saturate_cast for uint8 or uint16, and otherwise cast to int32 first.";
        return decline(because).map_err(|refusal| refusal.hint(hint));
    }
    last_axes(draft, 0)
}

fn is_shared_scalar(value: &Value) -> bool {
    !value.is_stacked() && value.shape.rank() == Some(0)
}

pub fn scalar_settings(draft: &mut Draft) -> Ruled {
    last_axes(draft, 0)?;
    if draft.inputs[1..].iter().all(is_shared_scalar) {
        Ok(())
    } else {
        decline("its kernel takes a batch only with scalar settings")
    }
}

pub fn broadcast(draft: &mut Draft, kept: usize) -> Ruled {
    draft.say("it broadcasts over the batch axis");
    if draft.inputs.iter().filter(|input| !is_shared_scalar(input)).count() <= 1 {
        return Ok(());
    }
    let shapes: Vec<_> = (0..draft.inputs.len()).map(|index| draft.dims(index)).try_collect()?;
    let is_lenient = draft.node.attr("incompatible_shape_error").and_then(Attr::bool) == Some(false);
    if is_lenient && !surely_broadcast(&shapes) {
        return decline("it answers shapes that do not match with one value, and these may not match");
    }
    let rank = shapes.iter().map(Dims::len).max().unwrap_or(0);
    (0..shapes.len()).try_for_each(|index| draft.align(index, rank))?;
    let shapes = draft.inputs.iter().filter_map(|input| input.shape.dims());
    within_broadcast_rank(&shapes.map(|dims| &dims[..dims.len().saturating_sub(kept)]).collect_vec())
}

fn surely_broadcast(shapes: &[Dims]) -> bool {
    let fit = |(&a, &b): (&i64, &i64)| a == 1 || b == 1 || a == b && a != UNKNOWN;
    shapes.iter().tuple_windows().all(|(a, b)| a.iter().rev().zip(b.iter().rev()).all(fit))
}

/// The shapes are whole. The batch is their first axis, and any other unknown size may be 1 or not.
pub fn within_broadcast_rank(shapes: &[&[i64]]) -> Ruled {
    let rank = shapes.iter().map(|dims| dims.len()).max().unwrap_or(0);
    let size = |dims: &[i64], axis: usize| (axis + dims.len()).checked_sub(rank).map_or(1, |axis| dims[axis]);
    let pattern = |axis| {
        let sizes = shapes.iter().map(move |dims| size(dims, axis));
        let is_open = axis > 0 && sizes.clone().contains(&UNKNOWN);
        (is_open.then_some(axis), sizes.map(|size| size == 1).collect_vec())
    };
    match (0..rank).map(pattern).filter(|(_, ones)| ones.contains(&false)).dedup().count() {
        ..=MAX_BROADCAST_RANK => Ok(()),
        axes => {
            decline(format!("a batch would broadcast over {axes} axes, and its kernel stops at {MAX_BROADCAST_RANK}"))
        }
    }
}

pub fn alike(draft: &mut Draft) -> Ruled {
    draft.say("all of its inputs have the batch axis");
    draft.stack_all(usize::MAX)
}

pub fn alike_or_scalar(draft: &mut Draft) -> Ruled {
    draft.say("it treats every value alike, however many there are");
    let spread = (0..draft.inputs.len()).filter(|&index| !is_shared_scalar(&draft.inputs[index])).collect_vec();
    let ranks: Vec<_> = spread.iter().map(|&index| draft.rank(index)).try_collect()?;
    if !ranks.iter().all_equal() {
        return decline("it mixes tensors with a scalar for each element, and its kernel does not broadcast");
    }
    spread.into_iter().try_for_each(|index| draft.stack(index).map(drop))
}

pub fn select(draft: &mut Draft) -> Ruled {
    let condition = draft.rank(0)?;
    if condition != 0 && condition != draft.rank(1)? {
        return decline("its condition picks whole rows")
            .map_err(|refusal| refusal.hint("Use tf.where, which broadcasts."));
    }
    draft.say("its condition chooses for the whole batch");
    let first = usize::from(is_shared_scalar(&draft.inputs[0]));
    (first..3).try_for_each(|index| draft.stack(index).map(drop))
}

pub fn clip(draft: &mut Draft) -> Ruled {
    if draft.inputs[1..].iter().all(is_shared_scalar) {
        return last_axes(draft, 0);
    }
    if draft.output()?.dtype.name().starts_with("complex") {
        return decline("its kernel does not broadcast, and complex numbers have no Minimum");
    }
    draft.say("its kernel does not broadcast, so it becomes Minimum and Maximum");
    draft.stack(0)?;
    broadcast(draft, 0)?;
    let (value, low, high) = (draft.input(0)?, draft.input(1)?, draft.input(2)?);
    let capped = draft.add("capped", "Minimum", &[&value, &high], Vec::new(), value.clone());
    draft.inputs = vec![capped, low];
    draft.become_op("Maximum");
    Ok(())
}

pub fn bias_add(draft: &mut Draft) -> Ruled {
    if draft.node.text_attr("data_format") == Some("NCHW") {
        return products::images(draft);
    }
    if !draft.input(1)?.is_stacked() {
        return last_axes(draft, 1);
    }
    draft.say("each element has its own bias, so it becomes AddV2");
    draft.become_op("AddV2");
    broadcast(draft, 0)
}
