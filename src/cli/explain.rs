//! `passlens explain`

use std::{
    fmt,
    fmt::Write as _,
    io,
    io::Write,
    path::{Path, PathBuf},
};

use super::{
    advice,
    advice::AdviceChoice,
    explain_cluster,
    failure::{Failure, UsageError},
    models::{read, run_passes},
    options::Options,
    summary,
    terminal::{printable, warn_about},
    times,
};
use crate::{
    engine::{
        driver::{
            Run,
            advice::{Advice, Effort},
            times::Times,
        },
        infer::functions::Callers,
        ir::{HOW_TO_SAVE_SOURCES, Model, NameError, Named, NodeId},
        trace,
        trace::{Change, Event, Phase, Remark, Step, Trace},
    },
    formats,
    formats::{FileError, Staged},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel, a Keras file, a capture, an event log, or a folder of dumps
    file: PathBuf,
    /// A node, the end of its name, a layer, an op or a cluster [default: a summary of the whole run]
    node: Option<String>,
    /// Also write every phase and remark as JSON
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    advice: AdviceChoice,
}

#[derive(Debug, thiserror::Error)]
#[error("{cause}\nIt may be in another of the {series_count} series: `passlens info` lists them, for --series.")]
struct NotInThisSeries {
    cause: NameError,
    series_count: usize,
}

pub(super) fn run(
    Arguments { file, node, report, options, advice }: &Arguments,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let config = options.config()?;
    let model = read(file, &config)?;
    // A capture runs layout and xla, whatever the passes are.
    if model.recording.is_none() {
        options.warn_of_idle_settings(&config);
    }
    if let Some(path) = report {
        let inputs = options.inputs(file, &model, &config);
        inputs.guard(path).map_err(|_| UsageError::OverwritesInput { option: "--report", path: path.clone() })?;
    }
    let mut run = run_passes(file, &model, &config)?;
    let advice = if node.is_none() || report.is_some() {
        advice::find(&model, &config, &run, advice.named().unwrap_or(Effort::Quick))
    } else {
        Advice::default()
    };
    if let Some(path) = report {
        Staged::write(path, |out| formats::report::write(&model, &run, &advice, out))?.commit()?;
    }
    let Some(node) = node else { return summarize(file, &model, &run, &advice, out) };

    let callers = run.open_functions(&model);
    if let Some(halt) = &run.halt {
        warn_about(file, &[halt]);
    }
    let series_count = model.recording.as_ref().map_or(0, |recording| recording.series_titles.len());
    let cluster = explain_cluster::named(&run, node);
    let nodes = match nodes_named(&run, model.name_behind_key(node)) {
        _ if let Some(index) = cluster => Vec::from_iter(run.clustering().all[index].node()),
        Ok(nodes) => nodes,
        Err(cause @ NameError::Unknown { .. }) if series_count > 1 => {
            return Err(FileError::new(file, NotInThisSeries { cause, series_count }).into());
        }
        Err(cause) => return Err(FileError::new(file, cause).into()),
    };
    let mut text = String::new();
    for id in nodes {
        if !text.is_empty() {
            text.push('\n');
        }
        explain(&model, &run, &callers, id, &mut text).map_err(io::Error::other)?;
    }
    if let Some(index) = cluster {
        explain_cluster::write(&run, index, &mut text).map_err(io::Error::other)?;
    }
    if config.target.is_none() && config.place && config.planned(&model).iter().any(|pass| pass.assumes_gpu) {
        text += &format!(
            "\nThis is for --target {}, as none is named. Without one, `optimize` converts only the nodes that the file places on a GPU.\n",
            config.target()
        );
    }
    if model.sources.is_empty() {
        text += &format!("\n{HOW_TO_SAVE_SOURCES}\n");
    }
    Ok(out.write_all(printable(&text).as_bytes())?)
}

/// All nodes of a layer, or the one node that any other name must stand for.
fn nodes_named(run: &Run, typed: &str) -> Result<Vec<NodeId>, NameError> {
    const LARGEST_LAYER: usize = 60;
    let graph = &run.cursor.graph;
    match graph.lookup(typed)? {
        Named::Scope(members) if members.len() <= LARGEST_LAYER => Ok(members),
        Named::Tensor(tensor) => Ok(vec![tensor.node]),
        other => Ok(vec![graph.only(typed, &other.nodes())?.node]),
    }
}

fn summarize(file: &Path, model: &Model, run: &Run, advice: &Advice, out: &mut impl Write) -> Result<(), Failure> {
    if let Some(halt) = &run.halt {
        return Err(FileError::new(file, halt.clone()).into());
    }
    summary::print_warnings(&run.trace, run.trace.last_step());
    advice::print(advice, out)?;
    summary::print(&run.trace, run.trace.last_step(), None, out)?;
    Ok(times::print_costs(model, run, out)?)
}

fn explain(model: &Model, run: &Run, callers: &Callers, id: NodeId, out: &mut String) -> fmt::Result {
    write_node(run, id, out)?;
    write_source(model, run, id, out)?;
    for times in Times::all(model, run) {
        let time = times.of(id).map_or("none".to_owned(), |micros| times.describe(micros));
        writeln!(out, "  time in {}: {time}", times.name)?;
    }
    let events = trace::history(&run.trace, id);
    if events.is_empty() {
        write_why_untouched(run, callers, id, out)?;
    }
    for event in &events {
        write_event(run, event, out)?;
    }
    Ok(())
}

fn write_source(model: &Model, run: &Run, id: NodeId, out: &mut String) -> fmt::Result {
    let Some(source) = run.source_of(model, id) else { return Ok(()) };
    writeln!(out, "  from {source}")?;
    for frame in &source.frames {
        writeln!(out, "    {}:{} in {}", frame.file, frame.line, frame.function)?;
    }
    Ok(())
}

fn write_node(Run { cursor, roles, .. }: &Run, id: NodeId, out: &mut String) -> fmt::Result {
    let graph = &cursor.graph;
    let role = roles.of(id).map(|role| format!(", {}", role.participle())).unwrap_or_default();
    let function = graph.body_of(id).map(|body| format!(" in {}", graph.body(body).name)).unwrap_or_default();
    writeln!(out, "{} ({}{role}){function}", graph[id].name, graph[id].op)?;
    for (port, tensor) in cursor.shapes.outputs(id).iter().enumerate() {
        writeln!(out, "  output {port}: {tensor}")?;
    }
    Ok(())
}

fn write_event(Run { trace, cursor, .. }: &Run, event: &Event, out: &mut String) -> fmt::Result {
    write_remark(trace, event.step, event.remark, out)?;
    if let (Some(change), Some(rewrite)) = (event.change(), trace.rewrite_at(event.step)) {
        let verb = match change {
            Change::Added => "adds",
            Change::Removed => "removes",
            Change::Changed => "changes",
        };
        writeln!(out, "  Rewrite {} {verb} this node.", rewrite + 1)?;
    }
    for (part, swap) in event.edits.iter().filter_map(|edit| trace::describe(edit, &cursor.graph)) {
        let [before, after] = [swap.before, swap.after].map(|value| value.unwrap_or_else(|| "(not set)".to_owned()));
        writeln!(out, "    {part}: {before} → {after}")?;
    }
    Ok(())
}

fn write_why_untouched(run: &Run, callers: &Callers, id: NodeId, out: &mut String) -> fmt::Result {
    let trace = &run.trace;
    writeln!(out, "\n{}", run.why_untouched(id, callers))?;
    // What was decided about the caller of a node's function was decided about the node too.
    if let Some(caller) = run.closed_by(id, callers) {
        for event in trace::history(trace, caller) {
            if event.remark.is_missed() {
                write_remark(trace, event.step, event.remark, out)?;
            }
        }
    }
    for index in trace.whole_graph_misses() {
        write_remark(trace, trace.step_of_remark(index), &trace.remarks[index], out)?;
    }
    Ok(())
}

fn write_remark(trace: &Trace, step: Step, remark: &Remark, out: &mut String) -> fmt::Result {
    let phase = trace.phase_at(step).map(Phase::path).unwrap_or_default();
    writeln!(out, "\n{phase}: {} [{}]\n  {}", remark.outcome.name(), remark.code.id, remark.message)?;
    if let Some(hint) = remark.hint {
        writeln!(out, "  {}", hint.text)?;
    }
    Ok(())
}
