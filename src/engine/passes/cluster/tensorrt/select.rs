//! Trims the segments, and chooses those that become engines.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{codes, grow::Segment};
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::{cluster::core, refusal::Refusal},
        trace::{Halt, Mark, Recorder, Remark, Subject},
    },
};

/// A `Const` that left its segment.
pub struct Trimmed {
    constant: NodeId,
    /// The outside node that reads it.
    reader: NodeId,
    /// The members that it waits for, and those that they feed.
    taken_along: Vec<NodeId>,
}

/// An engine cannot give out a constant.
pub fn trim(graph: &Graph, segments: &mut Vec<Segment>) -> Vec<Trimmed> {
    let mut segment_of = vec![None; graph.id_bound()];
    for (index, segment) in segments.iter().enumerate() {
        segment.members.iter().for_each(|id| segment_of[id.index()] = Some(index));
    }
    let is_constant = |id: &NodeId| graph[*id].is("Const");
    let mut suspects =
        segments.iter().flat_map(|segment| &segment.members).copied().filter(is_constant).rev().collect_vec();
    let mut trimmed = Vec::new();
    while let Some(constant) = suspects.pop() {
        let own @ Some(_) = segment_of[constant.index()] else { continue };
        let readers = graph.data_readers(constant).map(|reader| reader.node);
        let Some(reader) = readers.filter(|reader| segment_of[reader.index()] != own).min() else { continue };
        let (mut leaving, mut taken_along) = (vec![constant], Vec::new());
        segment_of[constant.index()] = None;
        while let Some(id) = leaving.pop() {
            let inputs = graph[id].inputs().iter().map(|input| input.node);
            let followers = match is_constant(&id) {
                true => inputs.collect_vec(),
                false => {
                    suspects.extend(inputs.filter(is_constant));
                    graph.readers(id).iter().map(|reader| reader.node).sorted().collect()
                }
            };
            for follower in followers {
                if segment_of[follower.index()].take_if(|segment| Some(*segment) == own).is_some() {
                    leaving.push(follower);
                    taken_along.push(follower);
                }
            }
        }
        trimmed.push(Trimmed { constant, reader, taken_along });
    }
    segments.retain_mut(|segment| {
        segment.members.retain(|id| segment_of[id.index()].is_some());
        !segment.members.is_empty()
    });
    trimmed
}

impl Trimmed {
    pub fn record(self, recorder: &mut Recorder) -> Result<(), Halt> {
        recorder.rewrite(|patch| {
            let (constant, reader) = (&patch.graph[self.constant].name, &patch.graph[self.reader].name);
            let along = match self.taken_along.len() {
                0 => "any engine that reads it gets a copy".to_owned(),
                count => {
                    format!("it takes along {} that it waits for, or that those feed", words::count(count, "node"))
                }
            };
            let message =
                format!("`{constant}` leaves its segment, because `{reader}` reads it from outside; {along}.");
            let leaving = [self.constant].into_iter().chain(self.taken_along);
            leaving.clone().for_each(|id| patch.mark(Mark::Expel(id)));
            Remark::missed(&codes::TRIMMED, Subject::unclustered(leaving), message)
        })
    }
}

fn effective_size(graph: &Graph, segment: &Segment) -> usize {
    let works = |id: &&NodeId| !matches!(graph[**id].op.name(), "Identity" | "Snapshot" | "StopGradient");
    segment.members.iter().filter(works).count()
}

/// Sorts the segments, and gives each its engine's number or the reason why it has none. A `cap` of 0 is none.
pub fn select(
    graph: &Graph,
    mut segments: Vec<Segment>,
    least: usize,
    cap: usize,
) -> Vec<(Segment, Result<usize, Refusal>)> {
    segments.sort_by_key(|segment| &graph[segment.root].name);
    let sizes = segments.iter().map(|segment| effective_size(graph, segment)).collect_vec();
    let large = sizes.iter().positions(|&size| size >= least.max(1)).sorted_by_key(|&index| Reverse(sizes[index]));
    let mut is_kept = vec![false; sizes.len()];
    let contenders = large.len();
    large.take(if cap == 0 { contenders } else { cap }).for_each(|index| is_kept[index] = true);

    let mut numbers = 0..;
    let verdict = |(size, is_kept): (usize, bool)| match size {
        _ if is_kept => Ok(numbers.next().unwrap_or_default()),
        0 => Err(Refusal::new(&core::codes::TRIVIAL, "it only passes tensors on")),
        _ if size < least => {
            let because = format!("its effective size is {size}, and tensorrt.minimum_segment_size is {least}");
            Err(Refusal::new(&core::codes::TRIVIAL, because))
        }
        _ => {
            let because = format!("only the {cap} largest of {} segments become engines", words::grouped(contenders));
            Err(Refusal::new(&codes::TOO_MANY, because).hint("Raise tensorrt.max_allowed_engines, or set it to 0."))
        }
    };
    segments.into_iter().zip(sizes.into_iter().zip(is_kept).map(verdict)).collect()
}

/// The node that a segment is called after: its root, unless that is only a weight.
fn namesake(graph: &Graph, segment: &Segment) -> NodeId {
    segment.members.iter().copied().find(|&id| graph.constant_behind(id).is_none()).unwrap_or(segment.members[0])
}

pub fn record_kept(segment: &Segment, number: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let (first, size) = (namesake(&patch.graph, segment), words::count(segment.members.len(), "node"));
        let message =
            format!("The segment of `{}` is selected as number {number}, with {size}.", patch.graph[first].name);
        Remark::applied(&codes::SELECTED, first, message)
    })
}

pub fn record_dropped(segment: &Segment, refusal: &Refusal, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        segment.members.iter().for_each(|&id| patch.mark(Mark::Expel(id)));
        let first = namesake(&patch.graph, segment);
        let nodes = [first].into_iter().chain(segment.members.iter().copied().filter(|&id| id != first));
        refusal.remark(
            Subject::unclustered(nodes),
            &format!("The segment of `{}` stays in TensorFlow", patch.graph[first].name),
        )
    })
}
