//! Takes a `Const` out of its segment if a node outside reads it, since an engine cannot give out a constant.
//!
//! The members that read the constant stay, and their engine gets a copy of it.

use std::iter;

use itertools::Itertools;

use super::{codes, segment::Segment};
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::cluster::core::cluster_by_node,
        trace::{Halt, Mark, Recorder, Remark, Subject},
    },
};

/// A `Const` that left its segment.
pub struct Trimmed {
    constant: NodeId,
    /// The outside node that reads the constant.
    reader: NodeId,
    /// The members that the constant waits for, and the members that those feed.
    taken_along: Vec<NodeId>,
}

/// A segment that loses all its members is removed.
pub fn trim(graph: &Graph, segments: &mut Vec<Segment>) -> Vec<Trimmed> {
    let members = segments.iter().flat_map(|segment| &segment.members).copied();
    let mut trimmer = Trimmer {
        graph,
        segment_of: cluster_by_node(graph, segments.iter().map(|segment| &segment.members)),
        constants_to_check: members.filter(|&id| graph[id].is("Const")).rev().collect(),
    };
    let mut trimmed = Vec::new();
    while let Some(constant) = trimmer.constants_to_check.pop() {
        if let Some(reader) = trimmer.outside_reader(constant) {
            let taken_along = trimmer.remove(constant);
            trimmed.push(Trimmed { constant, reader, taken_along });
        }
    }
    for segment in segments.iter_mut() {
        segment.members.retain(|id| trimmer.segment_of[id.index()].is_some());
    }
    segments.retain(|segment| !segment.members.is_empty());
    trimmed
}

struct Trimmer<'a> {
    graph: &'a Graph,
    /// By node.
    segment_of: Vec<Option<usize>>,
    /// The last is checked first.
    constants_to_check: Vec<NodeId>,
}

impl Trimmer<'_> {
    /// `None` also for a constant that is in no segment.
    fn outside_reader(&self, constant: NodeId) -> Option<NodeId> {
        let segment = self.segment_of[constant.index()]?;
        let readers = self.graph.data_readers(constant).map(|reader| reader.node);
        readers.filter(|reader| self.segment_of[reader.index()] != Some(segment)).min()
    }

    /// Takes a constant out of its segment, and returns the members that must leave with it.
    ///
    /// A leaving constant takes along the members that it waits for, or a path would leave the segment and come back.
    /// For the same reason, any other leaving node takes along the members that it feeds.
    fn remove(&mut self, constant: NodeId) -> Vec<NodeId> {
        let graph = self.graph;
        let segment = self.segment_of[constant.index()].take();
        let mut leaving = vec![constant];
        let mut taken_along = Vec::new();
        while let Some(id) = leaving.pop() {
            let inputs = graph[id].inputs().iter().map(|input| input.node);
            let followers = if graph[id].is("Const") {
                inputs.collect_vec()
            } else {
                // The node's own constants now have a reader outside.
                self.constants_to_check.extend(inputs.filter(|&input| graph[input].is("Const")));
                graph.readers(id).iter().map(|reader| reader.node).sorted().collect()
            };
            for follower in followers {
                if self.segment_of[follower.index()] == segment {
                    self.segment_of[follower.index()] = None;
                    leaving.push(follower);
                    taken_along.push(follower);
                }
            }
        }
        taken_along
    }
}

impl Trimmed {
    pub fn record(self, recorder: &mut Recorder) -> Result<(), Halt> {
        let (constant, reader) = (&recorder.graph[self.constant].name, &recorder.graph[self.reader].name);
        let consequence = match self.taken_along.len() {
            0 => "any engine that reads it gets a copy".to_owned(),
            count => format!("it takes along {} that it waits for, or that those feed", words::count(count, "node")),
        };
        let message =
            format!("`{constant}` leaves its segment, because `{reader}` reads it from outside; {consequence}.");
        let leaving = iter::once(self.constant).chain(self.taken_along.iter().copied());
        recorder.rewrite(|patch| {
            for id in leaving.clone() {
                patch.mark(Mark::Expel(id));
            }
            Remark::missed(&codes::TRIMMED, Subject::unclustered(leaving), message)
        })
    }
}
