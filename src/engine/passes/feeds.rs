//! Writes what a pass assumes of a `--feed` into its placeholder, so that TensorFlow refuses any other input.
//!
//! ```text
//! x = Placeholder(shape ?×2)    with --feed x=1x2 becomes    x = Placeholder(shape 1×2)
//! ```

use super::pass::Job;
use crate::engine::{
    infer::proven_facts,
    ir::{AttrBuf, Graph, Node, NodeId, Op, Shape},
    trace::{Halt, PhaseInfo, Recorder, Remark},
};

pub mod codes {
    crate::engine::trace::codes! {
        /// A placeholder now demands the shape that it is fed with, because the pass relies on that shape.
        FEED_FIXED "feed-fixed" Routine "Feed's shape fixed",
        /// The graph now checks the shape of a feed with `EnsureShape`, because not every loader checks a placeholder's
        /// shape. Constants that were worked out from that shape wait for the check.
        FEED_GUARDED "feed-guarded" Routine "Feed's shape checked",
    }
}

pub static FEEDS: PhaseInfo = PhaseInfo {
    name: "feeds",
    title: "Fix the feeds",
    short_title: "Feeds",
    purpose: "The pass relies on the shapes that the feeds were given, so their placeholders now demand them.",
};

/// How much of a fed shape a pass relies on.
#[derive(Clone, Copy, PartialEq)]
pub enum Assumption {
    Rank,
    Sizes,
}

/// [`fix`], as a phase of its own if there is anything to fix.
pub fn phase(job: Job, assumption: Assumption, recorder: &mut Recorder) -> Result<(), Halt> {
    if unfixed(job, assumption, &recorder.graph).is_empty() {
        return Ok(());
    }
    recorder.phase_giving(&FEEDS, "", |recorder| fix(job, assumption, recorder))
}

/// Narrows the shape of each placeholder to what the pass assumes of it.
pub fn fix(job: Job, assumption: Assumption, recorder: &mut Recorder) -> Result<(), Halt> {
    let unfixed = unfixed(job, assumption, &recorder.graph);
    let has_defaults = unfixed.iter().any(|&(id, _)| recorder.graph[id].is("PlaceholderWithDefault"));
    let proven = if has_defaults { proven_facts(job.model, &recorder.graph, job.roles) } else { Vec::new() };
    for (id, shape) in unfixed {
        let default = recorder.graph[id].input(0);
        let default_fact = default.and_then(|default| proven.get(default.node.index())?.get(default.port()));
        let default_fits = default_fact.is_some_and(|fact| fact.shape.implies(&shape));
        recorder.rewrite(|patch| {
            let mut message = format!("`{}` now takes only {shape}, as it is fed", patch.graph[id].name);
            if default.is_some() && !default_fits {
                let awaited = patch.graph[id].control_inputs().map(NodeId::control).collect();
                patch.set_op(id, Op::named("Placeholder"), awaited);
                message += ", and so loses its default, which may have another shape";
            }
            patch.set_attr(id, "shape", Some(AttrBuf::shape(&shape)));
            // The shapes were recorded for another input, and TensorFlow refuses to import a graph that contradicts
            // them.
            patch.forget_recorded_shapes_below(id, |_| true);
            Remark::applied(&codes::FEED_FIXED, id, message + ".")
        })?;
    }
    Ok(())
}

/// The placeholders that take more than is assumed, each with the shape that it should demand.
fn unfixed(job: Job, assumption: Assumption, graph: &Graph) -> Vec<(NodeId, Shape)> {
    let mut found = Vec::new();
    for (feed, given) in &job.roles.feed_shapes {
        let node = &graph[feed.node];
        if !graph.contains(feed.node) || !node.op.name().starts_with("Placeholder") {
            continue;
        }
        let assumed = match (assumption, given.rank()) {
            (Assumption::Rank, Some(rank)) => Shape::of_rank(rank),
            _ => given.clone(),
        };
        let declared = declared_shape(node);
        let demanded = declared.merge(&assumed).unwrap_or(assumed);
        if demanded != declared {
            found.push((feed.node, demanded));
        }
    }
    found
}

pub fn declared_shape(node: &Node) -> Shape {
    node.attr("shape").and_then(|shape| shape.shape()).unwrap_or_default()
}
