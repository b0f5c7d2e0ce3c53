//! The rewrites with which both strategies end. They show no node as changed.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        ir::{NodeId, RECORDED_SHAPES, sorted_like_grappler},
        trace::{Halt, Recorder, Remark, Subject},
    },
};

pub fn sort(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        patch.reorder(sorted_like_grappler(&patch.graph));
        Remark::applied(
            &codes::SORTED,
            Subject::Graph,
            "The nodes are sorted, so that each comes after its inputs.".to_owned(),
        )
    })
}

/// Those in functions stay: `tf.saved_model.load` has no other way to know what a call gives.
pub fn drop_recorded_shapes(recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    // A function argument has no other way to declare its shape.
    let is_argument = |id: NodeId| graph[id].is("_Arg") || graph[id].is("_DeviceArg");
    let has_any = |&id: &NodeId| !is_argument(id) && graph[id].own_attr(RECORDED_SHAPES).is_some();
    let annotated = graph.ids().filter(has_any).collect_vec();
    if annotated.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        annotated.iter().for_each(|&id| patch.forget_recorded_shapes(id));
        let nodes = words::count(annotated.len(), "node");
        let message = format!("{RECORDED_SHAPES} is dropped from {nodes}, as Grappler drops it.");
        Remark::applied(&codes::SHAPES_DROPPED, Subject::Graph, message)
    })
}
