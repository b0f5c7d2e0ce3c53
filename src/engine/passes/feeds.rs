//! Writes what a pass assumes of a `--feed` into its placeholder, so that TensorFlow refuses any other input.
//!
//! ```text
//! x = Placeholder(shape ?×2)    with --feed x=1x2 becomes    x = Placeholder(shape 1×2)
//! ```

use foldhash::HashSet;

use super::pass::Job;
use crate::engine::{
    infer::proven_facts,
    ir::{AttrBuf, Graph, Node, NodeId, Op, Shape},
    trace::{Halt, Patch, PhaseInfo, Recorder, Remark},
};

/// `docs/saved-models.md` explains it.
pub mod codes {
    crate::engine::trace::codes! {
        FEED_FIXED "feed-fixed" Routine "Feed's shape fixed",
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

pub fn fix(job: Job, assumption: Assumption, recorder: &mut Recorder) -> Result<(), Halt> {
    let unfixed = unfixed(job, assumption, &recorder.graph);
    let has_defaults = unfixed.iter().any(|&(id, _)| recorder.graph[id].is("PlaceholderWithDefault"));
    let proven = if has_defaults { proven_facts(job.model, &recorder.graph, job.roles) } else { Vec::new() };
    for (id, shape) in unfixed {
        let default = recorder.graph[id].input(0);
        let default_shape = default.and_then(|default| proven.get(default.node.index())?.get(default.port()));
        let default_fits = default_shape.is_some_and(|fact| fact.shape.implies(&shape));
        recorder.rewrite(|patch| {
            let mut message = format!("`{}` now takes only {shape}, as it is fed", patch.graph[id].name);
            if default.is_some() && !default_fits {
                let awaited = patch.graph[id].control_inputs().map(NodeId::control).collect();
                patch.set_op(id, Op::named("Placeholder"), awaited);
                message += ", and so loses its default, which may have another shape";
            }
            patch.set_attr(id, "shape", Some(AttrBuf::shape(&shape)));
            forget_recorded_shapes_below(patch, id);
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

/// They were recorded for another input, and TensorFlow refuses to import a graph whose shapes they contradict.
fn forget_recorded_shapes_below(patch: &mut Patch, feed: NodeId) {
    let (mut seen, mut waiting) = (HashSet::default(), vec![feed]);
    while let Some(id) = waiting.pop() {
        if seen.insert(id) {
            patch.forget_recorded_shapes(id);
            waiting.extend(patch.graph.data_readers(id).map(|reader| reader.node));
        }
    }
}
