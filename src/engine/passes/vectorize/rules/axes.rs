//! Ops that name axes, or have an entry for each.

use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, Dims},
        passes::vectorize::draft::{Draft, Ruled, decline, shifted, unknown},
    },
};

const MAX_SLICED_RANK: usize = 8;

pub fn along(draft: &mut Draft, input: usize, max_rank: usize) -> Ruled {
    draft.shared_from(1)?;
    let data = draft.stack(0)?;
    draft.within_rank(&data, max_rank)?;
    draft.shift(input)
}

pub fn concat(draft: &mut Draft) -> Ruled {
    let axis = draft.inputs.len().saturating_sub(1);
    draft.shift(axis)?;
    draft.stack_all(axis)
}

pub fn split(draft: &mut Draft, value: usize, axis: usize) -> Ruled {
    (0..draft.inputs.len()).filter(|&index| index != value).try_for_each(|index| draft.shared(index).map(drop))?;
    draft.stack(value)?;
    draft.shift(axis)
}

pub fn by_attr(draft: &mut Draft, stacked: usize) -> Ruled {
    draft.shared_from(stacked)?;
    let axis = draft.node.int_attr("axis").unwrap_or(0);
    draft.set_attr("axis", AttrBuf::int(shifted(axis)));
    draft.say(match axis {
        0.. => format!("it acts on axis {} in place of {axis}", shifted(axis)),
        _ => "its axis counts from the end, and stays".to_owned(),
    });
    draft.stack_all(stacked)
}

pub fn squeeze(draft: &mut Draft) -> Ruled {
    let mut axes = draft.node.attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
    if axes.is_empty() {
        if !draft.input(0)?.element().is_static() {
            return unknown("which axes it drops");
        }
        axes = draft.dims(0)?.iter().positions(|&size| size == 1).map(|axis| axis as i64).collect();
    }
    // An empty list would drop the axis of a batch of 1.
    if axes.is_empty() {
        draft.say("it has no axis to drop, so it becomes Identity");
        draft.become_op("Identity");
        return Ok(());
    }
    let axes: Dims = axes.into_iter().map(shifted).collect();
    draft.say(format!("it drops {}, and never the batch axis", words::list(&axes)));
    draft.set_attr("squeeze_dims", AttrBuf::ints(axes));
    Ok(())
}

pub fn transpose(draft: &mut Draft) -> Ruled {
    let order = draft.shared(1)?;
    draft.stack(0)?;
    draft.say("the batch axis stays in front");
    draft.inputs[1] = match &order.known {
        Some(known) => {
            let moved = known.iter().map(|&axis| shifted(if axis < 0 { axis + known.len() as i64 } else { axis }));
            draft.vector("perm", order.dtype, &[0].into_iter().chain(moved).collect_vec())
        }
        None => {
            let rank = draft.rank(0)?.max(1) as i64;
            let wrapped = draft.binary("wrapped", "FloorMod", &order, rank, order.dtype);
            let moved = draft.binary("moved", "AddV2", &wrapped, 1, order.dtype);
            draft.prepend("perm", &[0], &moved)?
        }
    };
    Ok(())
}

/// Inputs from 1 on get these entries for the batch axis.
fn lead_with(draft: &mut Draft, max_rank: usize, rows: &[(&'static str, &[i64])]) -> Ruled {
    draft.shared_from(1)?;
    let data = draft.stack(0)?;
    draft.within_rank(&data, max_rank)?;
    for (index, &(role, row)) in (1..).zip(rows) {
        let rest = draft.input(index)?;
        draft.inputs[index] = draft.prepend(role, row, &rest)?;
    }
    Ok(())
}

pub fn slice(draft: &mut Draft) -> Ruled {
    draft.say("it takes all of the batch axis");
    lead_with(draft, MAX_SLICED_RANK, &[("begin", &[0]), ("size", &[-1])])
}

pub fn strided_slice(draft: &mut Draft) -> Ruled {
    draft.say("it takes all of the batch axis");
    lead_with(draft, MAX_SLICED_RANK, &[("begin", &[0]), ("end", &[0]), ("strides", &[1])])?;
    let masks =
        [("begin_mask", 1), ("end_mask", 1), ("ellipsis_mask", 0), ("new_axis_mask", 0), ("shrink_axis_mask", 0)];
    for (key, whole) in masks {
        let Some(mask @ 0..0x4000_0000) = draft.node.int_attr(key) else {
            return decline("its masks have no bit left");
        };
        draft.set_attr(key, AttrBuf::int(mask << 1 | whole));
    }
    Ok(())
}

pub fn pad(draft: &mut Draft, max_rank: usize) -> Ruled {
    draft.say("it pads the batch axis by nothing");
    lead_with(draft, max_rank, &[("paddings", &[0, 0])])
}

pub fn tile(draft: &mut Draft) -> Ruled {
    draft.say("it takes the batch axis once");
    lead_with(draft, usize::MAX, &[("multiples", &[1])])
}
