//! `passlens explain`

use std::{fmt::Write as _, io::Write, path::PathBuf};

use super::{Failure, options::Options, printable, read, run_checked, tell};
use crate::{
    engine::{
        driver::Run,
        infer::functions::Callers,
        ir::NodeId,
        trace,
        trace::{Change, Phase, Remark, Step},
    },
    formats::FileError,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel, or a folder of dumps
    file: PathBuf,
    /// A node of the file, one that a pass inserts, or FUNCTION/NODE
    node: String,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let config = arguments.options.config()?;
    let model = read(&arguments.file, &config.source())?;
    let mut run = run_checked(&arguments.file, &model, &config)?;
    let callers = run.open_functions(&model);
    if let Some(halt) = &run.halt {
        tell("warning", &FileError::new(&arguments.file, halt));
    }
    let elsewhere = match model.recording.as_ref().map(|recording| recording.series.0.len()) {
        Some(count @ 2..) => {
            format!("\nIt may be in another of the {count} series: `passlens info` lists them, for --series.")
        }
        _ => String::new(),
    };
    let found = run.cursor.graph.resolve(&arguments.node);
    let id = found.map_err(|cause| FileError::new(&arguments.file, format!("{cause}{elsewhere}")))?.node;
    let mut text = String::new();
    explain(&run, &callers, id, &mut text).map_err(std::io::Error::other)?;
    if config.target.is_none() && config.place && config.planned(&model).iter().any(|pass| pass.assumes_gpu) {
        text += &format!(
            "\nThis is for --target {}, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.\n",
            config.target()
        );
    }
    Ok(out.write_all(printable(&text).as_bytes())?)
}

fn explain(run: &Run, callers: &Callers, id: NodeId, out: &mut String) -> std::fmt::Result {
    let Run { trace, cursor, roles, .. } = run;
    let graph = &cursor.graph;
    let role = roles.of(id).map(|role| format!(", {}", role.participle())).unwrap_or_default();
    let home = graph.body_of(id).map(|body| format!(" in {}", graph.body(body).name)).unwrap_or_default();
    writeln!(out, "{} ({}{role}){home}", graph[id].name, graph[id].op)?;
    for (port, tensor) in cursor.shapes.outputs(id).iter().enumerate() {
        writeln!(out, "  output {port}: {tensor}")?;
    }

    let decision = |out: &mut String, step: Step, remark: &Remark| {
        let phase = trace.phase_at(step).map(Phase::path).unwrap_or_default();
        writeln!(out, "\n{phase}: {} [{}]\n  {}", remark.outcome.name(), remark.code.id, remark.message)?;
        remark.hint.iter().try_for_each(|hint| writeln!(out, "  {}", hint.text))
    };
    let events = trace::history(trace, id);
    for event in &events {
        decision(out, event.step, event.remark)?;
        if let (Some(change), Some(rewrite)) = (event.change(), trace.rewrite_at(event.step)) {
            let verb = match change {
                Change::Added => "adds",
                Change::Removed => "removes",
                Change::Changed => "changes",
            };
            writeln!(out, "  Rewrite {} {verb} this node.", rewrite + 1)?;
        }
        for (part, swap) in event.edits.iter().filter_map(|edit| trace::describe(edit, graph)) {
            let [before, after] =
                [swap.before, swap.after].map(|value| value.unwrap_or_else(|| "(not set)".to_owned()));
            writeln!(out, "    {part}: {before} → {after}")?;
        }
    }
    if events.is_empty() {
        writeln!(out, "\n{}", run.why_untouched(id, callers))?;
        // What was decided about its caller was decided about it too.
        for event in run.closed_by(id, callers).into_iter().flat_map(|caller| trace::history(trace, caller)) {
            if event.remark.is_missed() {
                decision(out, event.step, event.remark)?;
            }
        }
        for index in trace.whole_graph_misses() {
            decision(out, trace.step_of_remark(index), &trace.remarks[index])?;
        }
    }
    Ok(())
}
