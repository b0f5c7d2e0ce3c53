//! The rules for ops whose arguments or attributes refer to axes: padding, slicing, reducing and squeezing.

use std::{collections::BTreeSet, ops::Range};

use crate::{
    base::words,
    engine::{
        infer::RankSource,
        ir::{AttrBuf, Shape, shape::UNKNOWN},
        passes::{
            layout::{
                codes,
                eligibility::{malformed, unsupported},
                grappler::{
                    candidate::{BE_AGGRESSIVE, Candidate},
                    converters::ConverterOp::{DimMap, Transpose, VecPermute},
                    plan::{Decision, Plan},
                },
                hints,
                ranks::{IMAGE_RANK, VOLUME_RANK, normalize_axis},
            },
            refusal::Refusal,
        },
        trace::Hint,
    },
};

/// The inputs `begin`, `end` and `strides` of a `StridedSlice`.
const BOUNDS: Range<usize> = 1..4;
const BATCH_AXIS: usize = 0;

/// Permutes the `inputs` that have an entry or a row for each axis. Those that are constants must have these `dims`.
pub fn permute_arguments(candidate: Candidate, plan: Plan, inputs: Range<usize>, dims: &[i64]) -> Decision {
    if let Some(index) = first_misshapen_constant(candidate, inputs.clone(), dims) {
        let refusal = unsupported("its arguments do not have an entry for each axis");
        return Err(refusal.evidence(candidate.input_shape_evidence(index)));
    }
    Ok(plan.on_inputs(VecPermute, inputs))
}

/// The first of `inputs` that comes straight from a `Const` with other dimensions than `dims`.
fn first_misshapen_constant(candidate: Candidate, mut inputs: Range<usize>, dims: &[i64]) -> Option<usize> {
    inputs
        .find(|&index| candidate.producer(index).constant().is_some_and(|constant| constant.shape.dims() != Some(dims)))
}

pub fn strided_slice(candidate: Candidate, plan: Plan) -> Decision {
    let mask = |key| candidate.node.int_attr(key).unwrap_or(0);
    for key in ["ellipsis_mask", "new_axis_mask", "shrink_axis_mask"] {
        if mask(key) != 0 {
            return Err(
                unsupported("it has an ellipsis, or adds or drops an axis").evidence(candidate.attr_evidence(key))
            );
        }
    }

    // Grappler wants constant bounds to have four entries, whatever the rank.
    let rank = plan.rank;
    let constant_bounds_have = |length: usize| first_misshapen_constant(candidate, BOUNDS, &[length as i64]).is_none();
    if rank == VOLUME_RANK && !constant_bounds_have(IMAGE_RANK) && constant_bounds_have(VOLUME_RANK) {
        return Err(Refusal::new(&codes::GRAPPLER_MISSES, "Grappler expects four bounds at rank 5 too"));
    }
    let mut plan = permute_arguments(candidate, plan.transposing([0]), BOUNDS, &[IMAGE_RANK as i64])?;
    check_bounds_cover_all_axes(candidate, rank)?;
    if rank == VOLUME_RANK {
        plan = plan.with_warning(&codes::TENSORFLOW_FAILS, "reach for a fifth input, and crash");
    }

    for key in ["begin_mask", "end_mask"] {
        let old_mask = mask(key);
        let valid_masks = 0..1 << rank;
        if !valid_masks.contains(&old_mask) {
            plan = plan.with_warning(&codes::TENSORFLOW_FAILS, format!("fail on the unused bits of its {key}"));
        }
        plan = plan.with_attr(key, AttrBuf::int(permute_mask(old_mask, candidate.context.old_to_new(rank))));
    }
    Ok(plan)
}

fn check_bounds_cover_all_axes(candidate: Candidate, rank: usize) -> Result<(), Refusal> {
    // The three bounds have the same length, so it is enough to know one.
    let length = BOUNDS.map(|index| candidate.known_shape(index).dim(0)).max().unwrap_or(UNKNOWN);
    if length == rank as i64 {
        return Ok(());
    }
    let (code, outcome) = if rank == VOLUME_RANK {
        (&codes::TENSORFLOW_FAILS, "crash")
    } else {
        (&codes::TENSORFLOW_WRONG, "permute them all the same, and fail or slice the wrong axes")
    };
    let because = format!("its bounds are not known to cover all {rank} axes; TensorFlow would {outcome}");
    Err(Refusal::new(code, because).evidence(candidate.input_shape_evidence(BOUNDS.start)))
}

/// Reorders a mask that has a bit for each axis.
fn permute_mask(mask: i64, permutation: &[usize]) -> i64 {
    let mut permuted = 0;
    for (new_axis, &old_axis) in permutation.iter().enumerate() {
        let bit = (mask >> old_axis) & 1;
        permuted |= bit << new_axis;
    }
    permuted
}

/// `None` if an axis is out of range.
fn normalize_axes(axes: &[i64], rank: usize) -> Option<BTreeSet<usize>> {
    axes.iter().map(|&axis| normalize_axis(axis, rank)).collect()
}

/// Without `keep_dims` the output gets no transpose, so the axes that remain must be in the same order in both layouts.
pub fn reduce(candidate: Candidate, plan: Plan) -> Decision {
    let rank = plan.rank;
    let plan = plan.on_inputs(Transpose, [0]).on_inputs(DimMap, [1]);
    if candidate.node.flag("keep_dims") {
        return Ok(plan.on_outputs(Transpose, [0]));
    }
    let refuse = |refusal: Refusal| Err(refusal.evidence(candidate.attr_evidence("keep_dims")).hint(hints::KEEP_DIMS));
    let Some(dropped) = reduced_axes(candidate, rank) else {
        return refuse(unsupported("it drops axes that no constant vector lists"));
    };
    let old_layout = candidate.context.old_layout();
    let drops_all_spatial_axes = old_layout.spatial_axes(rank).all(|axis| dropped.contains(&axis));
    let drops_only_channels = dropped.len() == 1 && dropped.contains(&old_layout.channel_axis(rank));
    if drops_all_spatial_axes || drops_only_channels {
        return Ok(plan);
    }
    let dropped = words::list(dropped);
    let because = format!("it drops axes {dropped}, and Grappler drops only all spatial axes or the channels alone");
    refuse(Refusal::new(&codes::UNSUPPORTED, because))
}

/// `None` unless a constant vector lists the axes, each of them once.
fn reduced_axes(candidate: Candidate, rank: usize) -> Option<BTreeSet<usize>> {
    let constant = candidate.producer(1).constant()?;
    if constant.shape.rank() != Some(1) {
        return None;
    }
    let listed = constant.ints(VOLUME_RANK as i64)?;
    normalize_axes(&listed, rank).filter(|axes| axes.len() == listed.len())
}

/// Grappler converts a `Squeeze` that drops height and width, with or without the batch. The output then is the same
/// in both layouts.
pub fn squeeze(candidate: Candidate, plan: Plan) -> Decision {
    let spatial_axes = candidate.context.old_layout().spatial_axes(IMAGE_RANK);
    let is_one_pixel = |shape: &Shape| spatial_axes.clone().all(|axis| shape.dim(axis) == 1);
    if !is_one_pixel(candidate.grappler_shape(RankSource::Input(0))) {
        let mut refusal = unsupported("Grappler does not know its height and width to be 1")
            .evidence(candidate.input_shape_evidence(0));
        if is_one_pixel(candidate.known_shape(0)) {
            let text = "Set layout.aggressive=true, so that it trusts the feeds' shapes.";
            refusal = refusal.hint(Hint::with_fix(text, &BE_AGGRESSIVE));
        }
        return Err(refusal);
    }

    let listed = candidate.node.attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
    let refuse = |refusal: Refusal| Err(refusal.evidence(candidate.attr_evidence("squeeze_dims")));
    let Some(axes) = normalize_axes(&listed, IMAGE_RANK) else {
        return refuse(malformed("it names an axis beyond rank 4"));
    };
    // An empty list drops every axis of size 1.
    let drops = |expected: BTreeSet<usize>| listed.is_empty() || (axes == expected && listed.len() == expected.len());
    let is_supported = match candidate.grappler_shape(RankSource::Output).rank() {
        Some(2) => drops(spatial_axes.collect()),
        Some(1) => drops(spatial_axes.chain([BATCH_AXIS]).collect()),
        _ => false,
    };
    if !is_supported {
        return refuse(unsupported("it drops other axes than height and width, with or without the batch"));
    }

    let plan = plan.on_inputs(Transpose, [0]);
    if axes.is_empty() {
        return Ok(plan);
    }
    let new_positions = candidate.context.new_to_old(IMAGE_RANK);
    let new_axes: BTreeSet<_> = axes.iter().map(|&axis| new_positions[axis] as i64).collect();
    Ok(plan.with_attr("squeeze_dims", AttrBuf::ints(new_axes)))
}
