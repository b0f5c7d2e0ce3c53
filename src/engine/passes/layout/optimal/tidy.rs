//! Removes what the other phases have left without a reader.

use itertools::Itertools;

use super::insert::Inserter;
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::layout::{codes, course::Course},
        trace::{Halt, Patch, Recorder, Remark, Subject},
    },
};

fn may_go(course: &Course, graph: &Graph, id: NodeId) -> bool {
    let leftovers = ["Const", "Identity", "InvertPermutation", "Transpose", "DataFormatVecPermute"];
    leftovers.contains(&graph[id].op.name()) && course.job.roles.of(id).is_none()
}

/// Also removes what only it read. Returns how many nodes went.
pub fn remove_if_orphaned(patch: &mut Patch, course: &Course, id: NodeId) -> usize {
    patch.remove_unread(id, |graph, id| may_go(course, graph, id))
}

/// A shape that one region gives and another takes needs no converters.
pub fn cancel_vector_pairs(inserter: &Inserter, recorder: &mut Recorder) -> Result<(), Halt> {
    let converters = &inserter.vector_converters;
    for (&second, order) in converters.iter().sorted() {
        let first = recorder.graph[second].inputs()[0].node;
        if converters.get(&first) != Some(&order.inverse()) || !recorder.graph.contains(second) {
            continue;
        }
        recorder.rewrite(|patch| {
            let (shape, readers) =
                (patch.graph[first].inputs()[0], patch.graph.data_readers(second).sorted().collect_vec());
            readers.iter().for_each(|&reader| patch.rewire(reader, shape));
            remove_if_orphaned(patch, inserter.course, second);
            let message = format!(
                "The two permutations of the shape that `{}` gives undo each other.",
                patch.graph[shape.node].name
            );
            Remark::applied(&codes::PAIR_CANCELLED, shape.node, message)
        })?;
    }
    Ok(())
}

/// `unread` had no reader in the file either, and stay.
pub fn remove_orphans(course: &Course, unread: &[NodeId], recorder: &mut Recorder) -> Result<(), Halt> {
    let is_ours = |id: &NodeId| unread.binary_search(id).is_err();
    let orphans = course
        .ids(&recorder.graph)
        .filter(|&id| recorder.graph.readers(id).is_empty() && may_go(course, &recorder.graph, id))
        .filter(is_ours)
        .collect_vec();
    if orphans.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        let nodes = words::count(orphans.iter().map(|&id| remove_if_orphaned(patch, course, id)).sum(), "node");
        let message = format!("The constants whose readers all have a permuted copy now are removed: {nodes}.");
        Remark::applied(&codes::ORPHANS_REMOVED, Subject::Graph, message)
    })
}
