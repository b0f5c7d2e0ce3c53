//! `passlens info`

use std::{cmp::Reverse, collections::BTreeMap, io::Write, path::PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::{Failure, options::Selection, printable, progress::Progress};
use crate::{
    base::words,
    engine::{
        driver::{Config, Run, parse_feed, run},
        infer::Tensor,
        ir::{Model, NodeId, Shape},
    },
    formats,
    formats::FileError,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel, or a folder of dumps
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List the dtype and shape of every tensor
    #[arg(long)]
    shapes: bool,
    #[command(flatten)]
    selection: Selection,
    /// Fix an input's shape, as in x=1x224x224x3; repeatable
    #[arg(long, value_name = "NAME=SHAPE", value_parser = parse_feed)]
    feed: Vec<(String, Shape)>,
    /// In a folder of dumps: the series whose first dump is described [default: 1]
    #[arg(long, value_name = "N")]
    series: Option<std::num::NonZeroUsize>,
}

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
struct Info<'a> {
    format: String,
    nodes: usize,
    functions: usize,
    tag_sets: &'a [Vec<String>],
    signatures: Vec<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    series: &'a [String],
    feeds: Vec<&'a str>,
    fetches: Vec<&'a str>,
    ops: BTreeMap<&'a str, usize>,
    problems: Vec<&'a str>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tensors: Option<BTreeMap<String, TensorInfo<'a>>>,
}

#[derive(Serialize)]
struct TensorInfo<'a> {
    dtype: Option<&'static str>,
    shape: Option<&'a [i64]>,
}

pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let mut config = Config { feed: arguments.feed.iter().cloned().collect(), ..Config::default() };
    arguments.selection.apply(&mut config);
    config.series = arguments.series.map(usize::from);
    let progress = Progress::of(format!("Reading {}", arguments.file.display()));
    let model = formats::read_source(&arguments.file, &config.source())?;
    let run = run::survey(&model, &config).map_err(|cause| FileError::new(&arguments.file, cause))?;
    let info = gather(&model, &run, arguments.shapes && arguments.json);
    drop(progress);
    if arguments.json {
        serde_json::to_writer(&mut *out, &info).map_err(std::io::Error::from)?;
        return Ok(writeln!(out)?);
    }

    let (nodes, functions) = (words::count(info.nodes, "node"), words::count(info.functions, "function"));
    writeln!(out, "{}: {}, {nodes}, {functions}", arguments.file.display(), info.format)?;
    let described = |ids: &[NodeId]| {
        let describe = |&id: &NodeId| match run.cursor.shapes.outputs(id) {
            [tensor, ..] => format!("{}  {tensor}", model.graph[id].name),
            [] => model.graph[id].name.to_string(),
        };
        ids.iter().map(describe).collect_vec()
    };
    let ops =
        info.ops.iter().sorted_by_key(|&(_, &count)| Reverse(count)).map(|(op, count)| format!("{count:>6}  {op}"));
    section(
        out,
        "Tag sets",
        &info.tag_sets.iter().filter(|_| info.tag_sets.len() > 1).map(|tags| tags.join(",")).collect_vec(),
        12,
    )?;
    let series = info.series.iter().zip(1..).map(|(title, number)| format!("{number}  {title}"));
    let title = format!("Series, for --series (the rest describes how series {} starts)", config.series.unwrap_or(1));
    section(out, &title, &series.collect_vec(), 20)?;
    section(out, "Signatures", &info.signatures, 12)?;
    section(out, "Feeds", &described(&run.roles.inputs), 12)?;
    section(out, "Fetches", &described(&run.roles.fetches), 12)?;
    section(out, "Ops", &ops.collect_vec(), 12)?;
    section(out, "Problems", &info.problems, usize::MAX)?;
    section(out, "Notes", &info.notes, 20)?;
    if arguments.shapes {
        let lines = tensors(&model, &run).map(|(name, tensor)| format!("{name}  {tensor}"));
        section(out, "Tensors", &lines.collect_vec(), usize::MAX)?;
    }
    Ok(())
}

fn tensors<'a>(model: &'a Model, run: &'a Run) -> impl Iterator<Item = (String, &'a Tensor)> {
    model.graph.ids().flat_map(move |id| {
        let outputs = run.cursor.shapes.outputs(id).iter().enumerate();
        outputs.map(move |(port, tensor)| (format!("{}:{port}", model.graph[id].name), tensor))
    })
}

fn gather<'a>(model: &'a Model, run: &'a Run, with_tensors: bool) -> Info<'a> {
    let graph = &model.graph;
    let names = |ids: &[NodeId]| ids.iter().map(|&id| graph[id].name.as_str()).collect();
    let odd = run.notes(model).into_iter().map(|note| note.message);
    let tensor = |(name, Tensor { dtype, shape, .. }): (String, &'a Tensor)| {
        (name, TensorInfo { dtype: dtype.is_known().then(|| dtype.name()), shape: shape.dims() })
    };
    Info {
        format: model.container.to_string(),
        nodes: graph.node_count(),
        functions: model.library.function_count(),
        tag_sets: &model.meta.tag_sets,
        signatures: model.meta.signatures.keys().map(String::as_str).collect(),
        series: model.recording.as_ref().map_or(&[], |recording| &recording.series.0),
        feeds: names(&run.roles.inputs),
        fetches: names(&run.roles.fetches),
        ops: graph.ids().map(|id| graph[id].op.name()).counts().into_iter().collect(),
        problems: run.problems.iter().map(|problem| problem.message.as_str()).collect(),
        notes: model.warnings.iter().cloned().chain(model.checkpoint_fault()).chain(odd).collect(),
        tensors: with_tensors.then(|| tensors(model, run).map(tensor).collect()),
    }
}

fn section(out: &mut impl Write, title: &str, lines: &[impl AsRef<str>], most: usize) -> std::io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    lines.iter().take(most).try_for_each(|line| writeln!(out, "  {}", printable(line.as_ref())))?;
    if lines.len() > most {
        writeln!(out, "  and {} more (--json lists all)", words::grouped(lines.len() - most))?;
    }
    Ok(())
}
