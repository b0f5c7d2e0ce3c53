//! The phase with which both strategies end, and the rewrites that they share in it. These show no node as changed.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        ir::{Node, RECORDED_SHAPES, sorted_like_grappler},
        trace::{Halt, PhaseInfo, Recorder, Remark, Subject},
    },
};

pub static TIDY: PhaseInfo = PhaseInfo {
    name: "tidy",
    title: "Tidy up",
    short_title: "Tidy",
    purpose: "The nodes are sorted, and leftovers such as recorded shapes are dropped. Each transpose that is left has \
              its reason.",
};

pub fn sort(recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        patch.reorder(sorted_like_grappler(&patch.graph));
        let message = "The nodes are sorted, so that each comes after its inputs.".to_owned();
        Remark::applied(&codes::SORTED, Subject::Graph, message)
    })
}

/// Drops `_output_shapes` from the main graph. Functions keep the attribute, because `tf.saved_model.load` has no other
/// way to know what a call returns.
pub fn drop_recorded_shapes(recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let annotated = graph.ids().filter(|&id| has_droppable_shapes(&graph[id])).collect_vec();
    if annotated.is_empty() {
        return Ok(());
    }
    recorder.rewrite(|patch| {
        for &id in &annotated {
            patch.forget_recorded_shapes(id);
        }
        let nodes = words::count(annotated.len(), "node");
        let message = format!("{RECORDED_SHAPES} is dropped from {nodes}, as Grappler drops it.");
        Remark::applied(&codes::SHAPES_DROPPED, Subject::Graph, message)
    })
}

fn has_droppable_shapes(node: &Node) -> bool {
    // A function argument has no other way to declare its shape.
    let is_argument = node.is("_Arg") || node.is("_DeviceArg");
    !is_argument && node.own_attr(RECORDED_SHAPES).is_some()
}
