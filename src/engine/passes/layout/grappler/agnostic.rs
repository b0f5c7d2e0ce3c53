//! Decides about the ops that work in any layout. One is converted only when a transpose above it can be pushed down.

use std::{collections::BTreeSet, ops::Range};

use super::{
    plan::{
        Kind::{DimMap, Reshape, Transpose, VecPermute},
        Plan, supported,
    },
    reach::Reach,
    survey::{Candidate, UNSEEN_RANK},
};
use crate::{
    base::words,
    engine::{
        infer::{Agnostic, Deciding, Layout},
        ir::{AttrBuf, DType, Shape, shape::UNKNOWN},
        passes::{layout::codes, refusal::Refusal},
        trace::{Fix, Hint},
    },
};

type Decision = Result<Plan, Refusal>;

fn no_transpose_above() -> Refusal {
    Refusal::new(
        &codes::NO_TRANSPOSE_ABOVE,
        "no inserted transpose reaches it from above, and Grappler only pushes them down",
    )
}

/// The tests that all rules share.
fn begin(candidate: Candidate, rule: Agnostic, reach: &Reach) -> Decision {
    candidate.well_formed()?;
    let reached = [4, 5].into_iter().find(|&rank| reach.is_after_exit(candidate.id, rank));
    let rank = match (rule, candidate.rank(rule.deciding(), rule.ranks())) {
        (Agnostic::IdentityN, _) => reached.ok_or_else(no_transpose_above)?,
        // With no transpose near, a better rank would change nothing.
        (_, Err(refusal)) if reached.is_none() && refusal.code != &codes::NOT_AN_IMAGE => {
            return Err(no_transpose_above());
        }
        (_, rank) => rank?,
    };
    if !reach.is_after_exit(candidate.id, rank) {
        return Err(no_transpose_above());
    }
    candidate.eligible(rank)
}

pub fn plan(candidate: Candidate, rule: Agnostic, reach: &Reach) -> Decision {
    let plan = begin(candidate, rule, reach)?;
    let (inputs, outputs) = (candidate.input_count(), 0..candidate.output_count());
    let data = rule.data_inputs(inputs);
    let rank = plan.rank as i64;
    let plan = match rule {
        Agnostic::Unary | Agnostic::UnaryGradient | Agnostic::AddN => plan.through(data),
        Agnostic::Quantize => quantize(candidate, plan.through(data))?,
        Agnostic::Bitcast => bitcast(candidate, plan.through(data))?,
        Agnostic::Binary => binary(candidate, plan)?,
        Agnostic::Betainc | Agnostic::Select | Agnostic::SelectV2 => ternary(candidate, rule, plan)?,
        Agnostic::Concat => plan.through(data).on_inputs(DimMap, [0]),
        Agnostic::ConcatV2 => plan.through(data).on_inputs(DimMap, [inputs - 1]),
        Agnostic::Split => plan.on_inputs(Transpose, [1]).on_inputs(DimMap, [0]).on_outputs(Transpose, outputs),
        Agnostic::SplitV => plan.on_inputs(Transpose, [0]).on_inputs(DimMap, [2]).on_outputs(Transpose, outputs),
        Agnostic::Switch => plan.on_inputs(Transpose, [0]).on_outputs(Transpose, outputs),
        Agnostic::Reverse => plan.through([0]).on_inputs(DimMap, [1]),
        Agnostic::Pad => with_vectors(candidate, plan.through([0]), 1..2, &[4, 2])?,
        Agnostic::Tile => with_vectors(candidate, plan.through([0]), 1..2, &[4])?,
        Agnostic::Slice => with_vectors(candidate, plan.through([0]), 1..3, &[rank])?,
        Agnostic::Fill => with_vectors(candidate, plan.through([]), 0..1, &[4])?,
        Agnostic::StridedSlice => strided_slice(candidate, plan)?,
        Agnostic::Reduce => reduce(candidate, plan)?,
        Agnostic::Squeeze => squeeze(candidate, plan)?,
        Agnostic::Shape => plan.on_inputs(Transpose, [0]).on_outputs(VecPermute, [0]),
        Agnostic::ShapeN | Agnostic::IdentityN => each_ready(candidate, rule, plan, reach)?,
        Agnostic::Size | Agnostic::BroadcastTo | Agnostic::EnsureShape => {
            return Err(Refusal::new(&codes::UNSUPPORTED, format!("Grappler has no rule for {}", candidate.node.op)));
        }
        Agnostic::Merge => merge(candidate, plan, reach)?,
        Agnostic::NextIteration => lone_next_iteration(candidate, plan)?,
    };
    plan.checked(candidate)
}

fn quantize(candidate: Candidate, plan: Plan) -> Decision {
    let axis = candidate.node.int_attr("axis").unwrap_or(-1);
    // -1 means the whole tensor, and not the last axis.
    if axis == -1 || axis == 0 {
        return Ok(plan);
    }
    let moved = usize::try_from(axis).ok().and_then(|axis| candidate.survey.leaving(plan.rank).get(axis));
    let moved = *moved.ok_or_else(|| Refusal::new(&codes::MALFORMED, format!("its input has no axis {axis}")))?;
    let instead = format!("leave its axis at {axis} where {moved} is right, and quantize along the wrong one");
    Ok(plan.with_attr("axis", AttrBuf::int(moved as i64)).with_warning(&codes::TENSORFLOW_WRONG, instead))
}

fn bitcast(candidate: Candidate, plan: Plan) -> Decision {
    let width = |key| candidate.node.dtype_attr(key)?.width();
    if width("T") == width("type") {
        return Ok(plan);
    }
    let because = "it adds or drops a last axis; TensorFlow would transpose it all the same, and fail";
    Err(Refusal::new(&codes::TENSORFLOW_FAILS, because))
}

fn binary(candidate: Candidate, mut plan: Plan) -> Decision {
    let is_string = candidate.node.dtype_attr("T") == Some(DType::STRING);
    supported(!(candidate.node.is("Add") && is_string), "it joins strings")?;
    let rank = plan.rank;
    let ranks = [candidate.seen_rank(0), candidate.seen_rank(1)];
    let Some(other) = (if ranks[0] == Some(rank) { ranks[1] } else { ranks[0].filter(|_| ranks[1] == Some(rank)) })
    else {
        let refusal = Refusal::new(&codes::RANK_UNKNOWN, "Grappler cannot infer the rank of one of its operands");
        return Err(refusal.hint(UNSEEN_RANK));
    };
    if ![0, 1, rank].contains(&other) {
        let because =
            format!("it broadcasts an operand of rank {other}, and Grappler handles only ranks 0, 1 and {rank}");
        return Err(Refusal::new(&codes::UNSUPPORTED, because).hint("Reshape that operand to the rank of the other."));
    }
    let vector = (0..2).find(|&index| ranks[index] == Some(1));
    if vector.is_some_and(|index| candidate.known(index).dim(0) != 1) && candidate.survey.layout == Layout::ChannelsLast
    {
        let instead = "lay its vector along H where it runs along W: a shape error, or wrong values if H equals W";
        plan = plan.with_warning(&codes::TENSORFLOW_WRONG, instead);
    }
    Ok(plan.on_inputs(Reshape, vector).through((0..2).filter(|&index| ranks[index] == Some(rank))))
}

/// Grappler transposes all of these operands but a condition, whatever their ranks.
fn ternary(candidate: Candidate, rule: Agnostic, mut plan: Plan) -> Decision {
    let has_condition = rule != Agnostic::Betainc;
    if has_condition {
        let fits = matches!(candidate.seen_rank(0), Some(0 | 1 | 4));
        supported(fits, "its condition is not known to have rank 0, 1 or 4")?;
    }
    let broadcasts = rule == Agnostic::SelectV2;
    let would_fail = |index, low| format!("transpose input {index}, which has rank {low}, and fail");
    for index in 0..3 {
        let is_condition = has_condition && index == 0;
        plan = match candidate.known(index).rank() {
            None if rule != Agnostic::Select => {
                return Err(Refusal::new(
                    &codes::RANK_UNKNOWN,
                    format!("input {index} may be a scalar, which has no layout"),
                ));
            }
            // The vector condition of a Select picks whole examples, and the batch axis does not move.
            Some(0) if is_condition => plan,
            Some(1) if is_condition && (!broadcasts || candidate.seen(Deciding::Input(0)).elements() == Some(1)) => {
                plan
            }
            Some(1) if is_condition => plan.on_inputs(Reshape, [0]).with_warning(
                &codes::TENSORFLOW_WRONG,
                "leave its condition to broadcast along another axis: a shape error, or wrong values",
            ),
            Some(1) if broadcasts => {
                plan.on_inputs(Reshape, [index]).with_warning(&codes::TENSORFLOW_FAILS, would_fail(index, 1))
            }
            Some(0) if rule != Agnostic::Select => plan.with_warning(&codes::TENSORFLOW_FAILS, would_fail(index, 0)),
            _ => plan.on_inputs(Transpose, [index]),
        };
    }
    Ok(plan.on_outputs(Transpose, [0]))
}

fn constants_are(candidate: Candidate, mut inputs: Range<usize>, dims: &[i64]) -> bool {
    inputs.all(|index| candidate.producer(index).constant().is_none_or(|constant| constant.shape.dims() == Some(dims)))
}

fn with_vectors(candidate: Candidate, plan: Plan, inputs: Range<usize>, dims: &[i64]) -> Decision {
    supported(constants_are(candidate, inputs.clone(), dims), "its arguments do not have an entry for each axis")?;
    Ok(plan.on_inputs(VecPermute, inputs))
}

fn strided_slice(candidate: Candidate, mut plan: Plan) -> Decision {
    let mask = |key| candidate.node.int_attr(key).unwrap_or(0);
    let is_plain = ["ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].into_iter().all(|key| mask(key) == 0);
    supported(is_plain, "it has an ellipsis, or adds or drops an axis")?;
    let rank = plan.rank;
    if rank == 5 && !constants_are(candidate, 1..4, &[4]) && constants_are(candidate, 1..4, &[5]) {
        return Err(Refusal::new(&codes::GRAPPLER_MISSES, "Grappler expects four bounds at rank 5 too"));
    }
    plan = with_vectors(candidate, plan.through([0]), 1..4, &[4])?;

    // The three bounds have one length, so any of them tells it.
    let entries = (1..4).map(|index| candidate.known(index).dim(0)).max().unwrap_or(UNKNOWN);
    if entries != rank as i64 {
        let (code, outcome) = match rank {
            5 => (&codes::TENSORFLOW_FAILS, "crash"),
            _ => (&codes::TENSORFLOW_WRONG, "permute them all the same, and fail or slice the wrong axes"),
        };
        return Err(Refusal::new(
            code,
            format!("its bounds are not known to cover all {rank} axes; TensorFlow would {outcome}"),
        ));
    }
    if rank == 5 {
        plan = plan.with_warning(&codes::TENSORFLOW_FAILS, "reach for a fifth input, and crash");
    }
    for key in ["begin_mask", "end_mask"] {
        if !(0..1 << rank).contains(&mask(key)) {
            plan = plan.with_warning(&codes::TENSORFLOW_FAILS, format!("fail on the unused bits of its {key}"));
        }
        let bits = candidate.survey.entering(rank).iter().enumerate().map(|(new, old)| (mask(key) >> old & 1) << new);
        plan = plan.with_attr(key, AttrBuf::int(bits.sum()));
    }
    Ok(plan)
}

fn wrapped_axes(axes: &[i64], rank: usize) -> Option<BTreeSet<usize>> {
    let rank = rank as i64;
    axes.iter().map(|axis| (-rank..rank).contains(axis).then(|| axis.rem_euclid(rank) as usize)).collect()
}

fn reduce(candidate: Candidate, plan: Plan) -> Decision {
    let rank = plan.rank;
    let plan = plan.on_inputs(Transpose, [0]).on_inputs(DimMap, [1]);
    if candidate.node.flag("keep_dims") {
        return Ok(plan.on_outputs(Transpose, [0]));
    }
    let keep_dims = "Reduce with keep_dims, and squeeze afterwards.";
    let listed =
        candidate.producer(1).constant().filter(|axes| axes.shape.rank() == Some(1)).and_then(|axes| axes.ints(5));
    let Some(axes) = listed.and_then(|listed| wrapped_axes(&listed, rank).filter(|axes| axes.len() == listed.len()))
    else {
        return Err(Refusal::new(&codes::UNSUPPORTED, "it drops axes that no constant vector lists").hint(keep_dims));
    };
    let left = candidate.survey.layout.other();
    let (channel, spatial) = (left.channel_axis(rank), left.spatial_axes(rank));
    let all_spatial = spatial.into_iter().all(|axis| axes.contains(&axis));
    if all_spatial || axes == BTreeSet::from([channel]) {
        return Ok(plan);
    }
    let because =
        format!("it drops axes {}, and Grappler drops only all spatial axes or the channels alone", words::list(axes));
    Err(Refusal::new(&codes::UNSUPPORTED, because).hint(keep_dims))
}

fn squeeze(candidate: Candidate, plan: Plan) -> Decision {
    let spatial = candidate.survey.layout.other().spatial_axes(4);
    let is_one_pixel = |shape: &Shape| spatial.clone().all(|axis| shape.dim(axis) == 1);
    if !is_one_pixel(candidate.seen(Deciding::Input(0))) {
        let refusal = Refusal::new(&codes::UNSUPPORTED, "Grappler does not know its height and width to be 1");
        return Err(Refusal {
            hint: is_one_pixel(candidate.known(0)).then_some(Hint::with_fix(
                "Set layout.aggressive=true, so that it trusts the feeds' shapes.",
                &Fix::Set { key: "layout.aggressive", value: "true" },
            )),
            ..refusal
        });
    }
    let listed = candidate.node.attr("squeeze_dims").map(|attr| attr.ints()).unwrap_or_default();
    let axes =
        wrapped_axes(&listed, 4).ok_or_else(|| Refusal::new(&codes::MALFORMED, "it names an axis beyond rank 4"))?;
    let wanted: Option<BTreeSet<_>> = match candidate.seen(Deciding::Output).rank() {
        Some(2) => Some(spatial.collect()),
        Some(1) => Some(spatial.chain([0]).collect()),
        _ => None,
    };
    let fits = wanted.is_some_and(|wanted| listed.is_empty() || axes == wanted && listed.len() == wanted.len());
    supported(fits, "it drops other axes than height and width, with or without the batch")?;
    let plan = plan.on_inputs(Transpose, [0]);
    let moved: BTreeSet<_> = axes.iter().map(|&axis| candidate.survey.leaving(4)[axis] as i64).collect();
    Ok(if moved.is_empty() { plan } else { plan.with_attr("squeeze_dims", AttrBuf::ints(moved)) })
}

fn is_ready(candidate: Candidate, reach: &Reach, index: usize, rank: usize) -> bool {
    candidate.seen_rank(index) == Some(rank)
        && reach.is_ready(candidate.converters, candidate.node.data_inputs()[index], rank)
}

fn each_ready(candidate: Candidate, rule: Agnostic, mut plan: Plan, reach: &Reach) -> Decision {
    let (ranks, exit) = if rule == Agnostic::ShapeN { (plan.rank..=plan.rank, VecPermute) } else { (4..=5, Transpose) };
    for rank in ranks {
        let ready = (0..candidate.input_count()).filter(|&index| is_ready(candidate, reach, index, rank));
        plan = Plan { rank, ..plan }.on_inputs(Transpose, ready.clone()).on_outputs(exit, ready);
    }
    let rank = plan.inputs.first().ok_or_else(no_transpose_above)?.rank;
    Ok(Plan { rank, ..plan })
}

/// Nothing may stand between a `NextIteration` and its `Merge`, so they change layout together.
fn merge(candidate: Candidate, mut plan: Plan, reach: &Reach) -> Decision {
    let Candidate { survey, state, converters, .. } = candidate;
    if let Some(index) = (0..candidate.input_count()).find(|&index| !is_ready(candidate, reach, index, plan.rank)) {
        let because = format!("a Merge needs an inserted transpose above every input, and input {index} has none");
        return Err(Refusal::new(&codes::UNSUPPORTED, because));
    }
    for (index, input) in candidate.node.data_inputs().iter().enumerate() {
        if !state.graph.is_back_edge(input.node, candidate.id) {
            plan = plan.on_inputs(Transpose, [index]);
            continue;
        }
        let next = survey.candidate(state, converters, input.node);
        let shared = supported(state.graph.data_readers(input.node).count() == 1, "it feeds several nodes");
        let next_plan = shared.and_then(|()| begin(next, Agnostic::NextIteration, reach)?.through([0]).checked(next));
        plan.back_edges.push(next_plan.map_err(|refusal| {
            let (name, because) = (&next.node.name, refusal.because);
            let because = format!(
                "`{name}` cannot follow ({because}); TensorFlow would put a transpose on the back edge, and fail"
            );
            Refusal::new(&codes::TENSORFLOW_FAILS, because)
        })?);
    }
    Ok(plan.on_outputs(Transpose, [0]))
}

fn lone_next_iteration(candidate: Candidate, plan: Plan) -> Decision {
    let graph = &candidate.state.graph;
    let Some(merge) = graph.data_readers(candidate.id).find(|reader| graph.is_back_edge(candidate.id, reader.node))
    else {
        return Ok(plan.through([0]));
    };
    let name = &graph[merge.node].name;
    let because = format!("`{name}` is; TensorFlow would convert it alone, put a transpose on the back edge, and fail");
    Err(Refusal::new(&codes::TENSORFLOW_FAILS, because)
        .hint("Start the loop from a tensor that a converted op produces."))
}
