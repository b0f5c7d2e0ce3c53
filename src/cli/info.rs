//! `passlens info`

use std::{cmp::Reverse, collections::BTreeMap, io, io::Write, path::PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::{
    captured,
    failure::{Failure, UsageError},
    jit,
    models::open_for,
    options::{ProfileChoice, Selection, SeriesChoice},
    progress::Progress,
    terminal::printable,
    times,
};
use crate::{
    base::words,
    engine::{
        driver::{Config, Run, jit::JitVerdict, parse_feed, run, times::Times},
        infer::{Tensor, calls, functions},
        ir::{Model, NodeId, Shape},
    },
    formats::FileError,
};

// Longer lists end in a count.
const SHORT_LIST: usize = 12;
const LONG_LIST: usize = 20;
const WHOLE_LIST: usize = usize::MAX;

const SERIES_HELP: &str = "In a capture, a log or a folder of dumps: the graph to describe [default: 1]";

#[derive(clap::Args)]
#[command(mut_arg("series", |series| series.help(SERIES_HELP)))]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel, a Keras file, a capture, an event log, or a folder of dumps
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List the dtype and shape of every tensor
    #[arg(long)]
    shapes: bool,
    /// Say whether the fetches would compile with jit_compile=True, and list every node that XLA would refuse
    #[arg(long)]
    xla: bool,
    /// With --xla: ask about this function, by its name in the file or in Python
    #[arg(long, value_name = "NAME", requires = "xla")]
    function: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// A tensor or node that is wanted, in place of the signature's outputs; repeatable
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// Fix an input's shape, as in x=1x224x224x3; repeatable
    #[arg(long, value_name = "NAME=SHAPE", value_parser = parse_feed)]
    feed: Vec<(String, Shape)>,
    #[command(flatten)]
    series: SeriesChoice,
    #[command(flatten)]
    profile: ProfileChoice,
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
    /// Of a graph that has no signature, and more fetches than these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    likely_outputs: Vec<&'a str>,
    ops: BTreeMap<&'a str, usize>,
    /// Those in the functions that the fetches reach.
    function_ops: BTreeMap<&'a str, usize>,
    problems: Vec<&'a str>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tensors: Option<BTreeMap<String, TensorInfo<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    xla: Option<jit::VerdictEntry<'a>>,
    /// Of a capture.
    #[serde(skip_serializing_if = "Option::is_none")]
    graphs: Option<Vec<captured::GraphEntry>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trivial_graphs: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    times: Option<times::TimesEntry>,
    /// Of the second profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    compared_times: Option<times::TimesEntry>,
}

impl<'a> Info<'a> {
    fn new(model: &'a Model, run: &'a Run) -> Self {
        let graph = &model.graph;
        let names = |ids: &[NodeId]| ids.iter().map(|&id| graph[id].name.as_str()).collect();
        let mut notes = model.warnings.clone();
        if let Some(fault) = model.checkpoint_fault() {
            notes.push(fault);
        }
        notes.extend(run.layout_faults.iter().map(|fault| fault.message.clone()));
        notes.extend(run.notes(model).into_iter().map(|note| note.message));
        // The signature of a captured graph is one that we have made up.
        let signatures = match model.capture() {
            Some(_) => Vec::new(),
            None => model.meta.signatures.keys().map(String::as_str).collect(),
        };
        Self {
            format: model.container.to_string(),
            nodes: graph.node_count(),
            functions: model.library.function_count(),
            tag_sets: &model.meta.tag_sets,
            signatures,
            series: model.recording.as_ref().map_or(&[], |recording| &recording.series_titles),
            feeds: names(&run.roles.inputs),
            fetches: names(&run.roles.fetches),
            likely_outputs: run.outputs_to_offer(model).iter().map(|offer| graph[offer.node].name.as_str()).collect(),
            ops: graph.ids().map(|id| graph[id].op.name()).counts().into_iter().collect(),
            function_ops: function_ops(model, run),
            problems: run.problems.iter().map(|problem| problem.message.as_str()).collect(),
            notes,
            tensors: None,
            xla: None,
            graphs: None,
            trivial_graphs: model.capture().map(|capture| capture.trivial_graphs),
            times: None,
            compared_times: None,
        }
    }
}

fn function_ops<'a>(model: &'a Model, run: &'a Run) -> BTreeMap<&'a str, usize> {
    let graph = &run.cursor.graph;
    let called = calls::fetched(graph, &run.roles).flat_map(|id| graph[id].callees()).collect();
    let nodes = functions::nodes_from(model, graph, called).into_iter().filter(|(_, node)| !node.is_port());
    nodes.map(|(_, node)| node.op.name()).counts().into_iter().collect()
}

#[derive(Serialize)]
struct TensorInfo<'a> {
    dtype: Option<&'static str>,
    shape: Option<&'a [i64]>,
}

impl<'a> From<&'a Tensor> for TensorInfo<'a> {
    fn from(Tensor { dtype, shape, .. }: &'a Tensor) -> Self {
        Self { dtype: if dtype.is_known() { Some(dtype.name()) } else { None }, shape: shape.dims() }
    }
}

pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<(), Failure> {
    let mut config =
        Config { fetch: arguments.fetch.clone(), feed: arguments.feed.iter().cloned().collect(), ..Config::default() };
    arguments.selection.apply(&mut config);
    arguments.series.apply(&mut config);
    arguments.profile.apply(&mut config);
    config.check().map_err(UsageError::Config)?;
    let progress = Progress::of(format!("Reading {}", arguments.file.display()));
    let model = open_for(&arguments.file, &config)?;
    let mut run = run::survey(&model, &config).map_err(|cause| FileError::new(&arguments.file, cause))?;
    if !model.timings.is_empty() {
        // A profile may also have the nodes of another signature, or of a dataset's function.
        run.open_functions(&model);
    }
    let profiles = Times::all(&model, &run);
    let verdict = match &arguments.function {
        Some(name) => {
            Some(JitVerdict::of_function(&model, name).map_err(|cause| FileError::new(&arguments.file, cause))?)
        }
        None if arguments.xla => Some(JitVerdict::of_fetches(&model, &run.roles)),
        None => None,
    };
    let mut info = Info { xla: verdict.as_ref().map(Into::into), ..Info::new(&model, &run) };
    info.notes.extend(profiles.iter().filter_map(Times::doubt));
    info.times = profiles.first().map(|times| times::TimesEntry::new(&run, times));
    info.compared_times = profiles.get(1).map(|times| times::TimesEntry::new(&run, times));
    if model.capture().is_some() {
        info.graphs = Some(captured::graphs(&arguments.file, &progress, &mut info.notes)?);
    }
    if arguments.json && arguments.shapes {
        info.tensors = Some(tensors(&model, &run).map(|(name, tensor)| (name, tensor.into())).collect());
    }
    drop(progress);

    if arguments.json {
        serde_json::to_writer(&mut *out, &info).map_err(io::Error::from)?;
        writeln!(out)?;
    } else {
        print(arguments, &info, config.series.unwrap_or(1), &model, &run, out)?;
        if let Some(verdict) = &verdict {
            jit::print(verdict, out)?;
        }
        times::print_ranking(&model, &run, &profiles, out)?;
    }
    Ok(())
}

fn print(
    arguments: &Arguments,
    info: &Info,
    chosen_series: usize,
    model: &Model,
    run: &Run,
    out: &mut impl Write,
) -> io::Result<()> {
    let nodes = words::count(info.nodes, "node");
    let functions = words::count(info.functions, "function");
    writeln!(out, "{}: {}, {nodes}, {functions}", arguments.file.display(), info.format)?;
    if info.tag_sets.len() > 1 {
        section(out, "Tag sets", &info.tag_sets.iter().map(|tags| tags.join(",")).collect_vec(), SHORT_LIST)?;
    }
    if let Some(graphs) = &info.graphs {
        let title = format!("Graphs, for --series (the rest describes how graph {chosen_series} starts)");
        section(out, &title, &captured::lines(graphs), LONG_LIST)?;
        if let Some(trivial @ 1..) = info.trivial_graphs {
            writeln!(out, "  and {} of one op, set aside", words::count(trivial, "graph"))?;
        }
    } else {
        let series = info.series.iter().zip(1..).map(|(title, number)| format!("{number}  {title}"));
        let title = format!("Series, for --series (the rest describes how series {chosen_series} starts)");
        section(out, &title, &series.collect_vec(), LONG_LIST)?;
    }
    section(out, "Signatures", &info.signatures, SHORT_LIST)?;

    let with_first_output = |&id: &NodeId| match run.cursor.shapes.outputs(id) {
        [tensor, ..] => format!("{}  {tensor}", model.graph[id].name),
        [] => model.graph[id].name.to_string(),
    };
    section(out, "Feeds", &run.roles.inputs.iter().map(with_first_output).collect_vec(), SHORT_LIST)?;
    section(out, "Fetches", &run.roles.fetches.iter().map(with_first_output).collect_vec(), SHORT_LIST)?;
    section(out, "Likely outputs, for --fetch", &info.likely_outputs, SHORT_LIST)?;

    for (title, ops) in [("Ops", &info.ops), ("Ops in the functions that the fetches reach", &info.function_ops)] {
        let ops = ops.iter().sorted_by_key(|&(_, &count)| Reverse(count));
        section(out, title, &ops.map(|(op, count)| format!("{count:>6}  {op}")).collect_vec(), SHORT_LIST)?;
    }
    section(out, "Problems", &info.problems, WHOLE_LIST)?;
    section(out, "Notes", &info.notes, LONG_LIST)?;
    if arguments.shapes {
        let lines = tensors(model, run).map(|(name, tensor)| format!("{name}  {tensor}"));
        section(out, "Tensors", &lines.collect_vec(), WHOLE_LIST)?;
    }
    Ok(())
}

fn tensors<'a>(model: &'a Model, run: &'a Run) -> impl Iterator<Item = (String, &'a Tensor)> {
    model.graph.ids().flat_map(move |id| {
        let outputs = run.cursor.shapes.outputs(id).iter().enumerate();
        outputs.map(move |(port, tensor)| (format!("{}:{port}", model.graph[id].name), tensor))
    })
}

fn section(out: &mut impl Write, title: &str, lines: &[impl AsRef<str>], most: usize) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    for line in lines.iter().take(most) {
        writeln!(out, "  {}", printable(line.as_ref()))?;
    }
    if lines.len() > most {
        writeln!(out, "  and {} more (--json lists all)", words::grouped(lines.len() - most))?;
    }
    Ok(())
}
