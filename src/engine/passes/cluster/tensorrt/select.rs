//! Chooses the segments that become engines, and numbers them.

use std::{cmp::Reverse, iter};

use itertools::Itertools;

use super::{codes, engine::EngineBuilder, segment::Segment};
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::{cluster::core, refusal::Refusal},
        trace::{Halt, Mark, Recorder, Remark, Subject},
    },
};

#[derive(Clone, Copy)]
pub struct Limits {
    minimum_size: usize,
    max_engines: usize,
}

impl Limits {
    /// A `max_allowed_engines` of 0 or less means no cap.
    pub fn new(minimum_size: usize, max_allowed_engines: i64) -> Self {
        let max_engines = match usize::try_from(max_allowed_engines) {
            Ok(0) | Err(_) => usize::MAX,
            Ok(cap) => cap,
        };
        Self { minimum_size, max_engines }
    }
}

pub struct SelectedSegment {
    /// The number in its engine's name.
    pub number: usize,
    pub segment: Segment,
}

/// Records the decision on each segment. A segment that can have no engine leaves its number unused, as in TF-TRT.
pub fn select(
    segments: Vec<Segment>,
    limits: Limits,
    builder: &EngineBuilder,
    recorder: &mut Recorder,
) -> Result<Vec<SelectedSegment>, Halt> {
    let mut selected = Vec::new();
    for (segment, number) in number_segments(&recorder.graph, segments, limits) {
        let number = match number {
            Ok(number) => number,
            Err(refusal) => {
                record_dropped(&segment, &refusal, recorder)?;
                continue;
            }
        };
        match builder.check(recorder, &segment) {
            Ok(warning) => {
                record_selected(&segment, number, recorder)?;
                if let Some(warning) = warning {
                    recorder.remark(warning);
                }
                selected.push(SelectedSegment { number, segment });
            }
            Err(refusal) => record_dropped(&segment, &refusal, recorder)?,
        }
    }
    Ok(selected)
}

/// Sorts the segments by the names of their roots, and gives each its number or the limit that it fails.
pub fn number_segments(
    graph: &Graph,
    mut segments: Vec<Segment>,
    limits: Limits,
) -> Vec<(Segment, Result<usize, Refusal>)> {
    segments.sort_by_key(|segment| &graph[segment.root].name);
    let sizes = segments.iter().map(|segment| effective_size(graph, segment)).collect_vec();

    // Under a cap the largest are kept. The sort is stable, so the earlier wins a tie.
    let mut large_enough = sizes.iter().positions(|&size| size >= limits.minimum_size.max(1)).collect_vec();
    large_enough.sort_by_key(|&index| Reverse(sizes[index]));
    let mut is_kept = vec![false; segments.len()];
    for &index in large_enough.iter().take(limits.max_engines) {
        is_kept[index] = true;
    }

    let mut numbered = Vec::with_capacity(segments.len());
    let mut next_number = 0;
    for (index, segment) in segments.into_iter().enumerate() {
        if is_kept[index] {
            numbered.push((segment, Ok(next_number)));
            next_number += 1;
        } else {
            numbered.push((segment, Err(limit_refusal(sizes[index], large_enough.len(), limits))));
        }
    }
    numbered
}

/// The number of members, without those that only pass a tensor on.
fn effective_size(graph: &Graph, segment: &Segment) -> usize {
    let passes_on = |id: NodeId| matches!(graph[id].op.name(), "Identity" | "Snapshot" | "StopGradient");
    segment.members.iter().filter(|&&id| !passes_on(id)).count()
}

/// `contenders` is the number of segments that are large enough.
fn limit_refusal(size: usize, contenders: usize, Limits { minimum_size, max_engines }: Limits) -> Refusal {
    if size == 0 {
        return Refusal::new(&core::codes::TRIVIAL, "it only passes tensors on");
    }
    if size < minimum_size {
        let because = format!("its effective size is {size}, and tensorrt.minimum_segment_size is {minimum_size}");
        return Refusal::new(&core::codes::TRIVIAL, because);
    }
    let because = format!("only the {max_engines} largest of {} segments become engines", words::grouped(contenders));
    Refusal::new(&codes::TOO_MANY, because).hint("Raise tensorrt.max_allowed_engines, or set it to 0.")
}

/// The member by which remarks name a segment: the first that is not a constant, if there is one.
fn representative(graph: &Graph, segment: &Segment) -> NodeId {
    segment.members.iter().copied().find(|&id| graph.constant_behind(id).is_none()).unwrap_or(segment.members[0])
}

fn record_selected(segment: &Segment, number: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let first = representative(&patch.graph, segment);
        let name = &patch.graph[first].name;
        let size = words::count(segment.members.len(), "node");
        let message = format!("The segment of `{name}` is selected as number {number}, with {size}.");
        Remark::applied(&codes::SELECTED, first, message)
    })
}

fn record_dropped(segment: &Segment, refusal: &Refusal, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        for &id in &segment.members {
            patch.mark(Mark::Expel(id));
        }
        let first = representative(&patch.graph, segment);
        let others = segment.members.iter().copied().filter(|&id| id != first);
        let outcome = format!("The segment of `{}` stays in TensorFlow", patch.graph[first].name);
        refusal.remark(Subject::unclustered(iter::once(first).chain(others)), &outcome)
    })
}
