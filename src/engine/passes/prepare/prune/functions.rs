//! The phase `functions`: drops the functions that no node names.

use itertools::Itertools;
use smol_str::SmolStr;

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::functions::Usage,
        ir::BodyKind,
        passes::pass::Job,
        trace::{Halt, Recorder, Remark, Subject},
    },
};

pub fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let from_file = job.model.library.functions().iter().map(|function| function.signature.name.as_str());
    let from_passes =
        BodyKind::MADE.into_iter().flat_map(|kind| graph.bodies_of(kind)).map(|body| graph.body(body).name.as_str());
    let all = from_file.chain(from_passes).filter(|name| !graph.is_dropped(name)).collect_vec();

    let in_use = Usage::new(job.model, graph).in_use();
    let unused: Box<[SmolStr]> = all.iter().filter(|name| !in_use.contains(*name)).map(|&name| name.into()).collect();
    let Some(first) = unused.first() else { return Ok(()) };
    let message = format!(
        "No node names {} of the {}, such as `{first}`, so they are dropped.",
        words::grouped(unused.len()),
        words::count(all.len(), "function")
    );
    recorder.rewrite(|patch| {
        patch.drop_functions(unused);
        Remark::applied(&codes::FUNCTIONS_DROPPED, Subject::Graph, message)
    })
}
