//! Switches convolutions and their neighbours between channels-last and channels-first.
//!
//! Two strategies place the transposes: [`grappler`] predicts TensorFlow, and [`optimal`] moves the fewest bytes.

pub mod codes;
mod compare;
mod course;
mod direction;
mod finish;
mod grappler;
mod optimal;
mod settings;

use self::course::Course;
pub use self::{
    compare::{Comparison, Copies},
    optimal::{Regions, forcers},
    settings::{Settings, Strategy},
};
use super::Job;
use crate::engine::{
    graph::Node,
    trace::{About, Halt, Recorder},
};

/// Grappler ends the name of each node that it inserts with this.
pub const NAME_SUFFIX: &str = "-LayoutOptimizer";

static DIRECTION: About = About {
    name: "direction",
    title: "Choose direction",
    short_title: "Direction",
    purpose: "The target and the convolutions' dtypes decide which layout the graph adopts.",
};

pub(super) fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut course = None;
    recorder.phase(&DIRECTION, |recorder| {
        let (adopted, remark) = direction::choose(job, &recorder.graph);
        recorder.remark(remark);
        course = adopted.map(|layout| Course::new(job, &recorder.graph, layout));
        Ok(adopted.map_or("none", |layout| layout.name(4)).to_owned())
    })?;
    let Some(course) = course else {
        recorder.summarize_pass("no conversion".to_owned());
        return Ok(());
    };
    recorder.summarize_pass(format!("{} → {}", course.left(4), course.adopted(4)));
    match job.config.layout.strategy {
        Strategy::Grappler => grappler::run(course, recorder),
        Strategy::Optimal => optimal::run(&course, recorder),
    }
}

pub(super) fn why_untouched(Node { op, .. }: &Node) -> String {
    match op.layout_rule() {
        None => format!("{op} is no candidate for the layout pass, and no transpose is put on this node's edges."),
        Some(_) => format!("{op} changes layout only to spare a transpose, and none comes near this node."),
    }
}
