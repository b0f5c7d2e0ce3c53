//! The graphs of one process: which dumps belong together, and which function each graph is of.

use std::{cmp::Reverse, fs, path::Path, sync::Arc, time::SystemTime};

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::files::{Note, SessionRun, read_notes};
use crate::{
    engine::ir::{Frame, Graph, Sources, ancestors, runtime_names},
    formats::{
        debug_info::DebugInfo,
        dump_folder::{dump::Dump, grappler, xla},
        files::{FileError, bounded, bounded::MAX_MESSAGE_BYTES},
    },
};

/// These only hold, pass on or return values. A graph with at most one other op is trivial.
const IDLE_OPS: [&str; 8] =
    ["Const", "Identity", "NoOp", "Placeholder", "ReadVariableOp", "VarHandleOp", "_Arg", "_Retval"];
const EAGER_NODES: usize = 8;
/// Clustering was given the result of a run of Grappler if it has this share of that result's nodes.
const LEAST_OVERLAP: f64 = 0.7;

type Names = HashSet<SmolStr>;

fn names_in(graph: &Graph) -> Names {
    graph.ids().map(|id| graph[id].name.clone()).collect()
}

/// All that a process has noted.
#[derive(Default)]
pub struct Process {
    /// Each with its name, which is empty for the graph of a session.
    functions: Vec<(String, DebugInfo)>,
    runs: Vec<SessionRun>,
    layers: Vec<(String, Frame)>,
    pub xla_flags: Option<String>,
}

pub struct CapturedGraph {
    pub name: String,
    /// Of the graph as the first pass was given it.
    pub nodes: usize,
    pub(super) is_trivial: bool,
    pub(super) endpoints: Vec<String>,
    pub(super) dumps: Vec<Dump>,
    pub(super) process: Arc<Process>,
}

impl Process {
    fn read(folder: &Path, warnings: &mut Vec<String>) -> Self {
        let mut process = Self::default();
        for note in read_notes(folder, warnings) {
            match note {
                Note::Function { name, file } => {
                    let path = folder.join(Path::new(&file).file_name().unwrap_or_default());
                    // The file is gone if the capture has reached its limit.
                    let Ok(bytes) = bounded::read_file(&path, MAX_MESSAGE_BYTES) else { continue };
                    match DebugInfo::decode(&bytes) {
                        Ok(info) => process.functions.push((name, info)),
                        Err(_) => {
                            warnings.push(format!("{} is damaged, so some source lines are missing", path.display()))
                        }
                    }
                }
                Note::Run(run) => process.runs.push(run),
                Note::Layer { name, file, line, function } => {
                    process.layers.push((name, Frame { file: file.into(), line, function: function.into() }));
                }
                Note::XlaFlags { value } => process.xla_flags = Some(value),
            }
        }
        process
    }

    /// Several functions may have a node of some name. The one that shares most nodes with the graph then counts.
    pub fn sources_for(&self, graph: &Graph) -> Sources {
        let splits = graph.ids().flat_map(|id| runtime_names::splits(&graph[id].name));
        let names: HashSet<_> = splits.filter(|split| split.is_likely()).map(|split| split.name).collect();
        let shared = |info: &DebugInfo| info.nodes.iter().filter(|(_, node, _)| names.contains(node.as_str())).count();
        let mut sources = Sources::default();
        for (_, info) in self.functions.iter().rev().sorted_by_cached_key(|(_, info)| Reverse(shared(info))) {
            info.add_to(&mut sources);
        }
        sources.layers.extend(self.layers.iter().cloned());
        sources
    }

    /// The run that a session's graph was optimized for: the last one to have started, of those that fit the graph.
    fn run_of(&self, given: &Graph, dumps: &[Dump]) -> Option<&SessionRun> {
        // The clock of files is a tick behind.
        const LAG_SECONDS: f64 = 0.005;
        let is_function = given.ids().any(|id| given[id].is_port() && !given[id].name.starts_with('_'));
        if is_function || self.runs.is_empty() {
            return None;
        }
        let written = dumps.first()?.written.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        // A copy may have lost the files' times. Then it still tells that the result has only what its run needs.
        let result = dumps.last()?.read_model().ok().map(|model| model.graph);
        let result = result.as_ref().unwrap_or(given);
        let needs_all = |run: &SessionRun| {
            let needed =
                ancestors(result, run.fetches.iter().chain(&run.feeds).filter_map(|name| result.present(name)));
            result.ids().all(|id| needed[id.index()] || IDLE_OPS.contains(&result[id].op.name()))
        };
        let fitting = self.runs.iter().filter(|run| run.fetches.iter().all(|name| given.present(name).is_some()));
        fitting.max_by_key(|run| (run.started <= written + LAG_SECONDS, needs_all(run)))
    }

    /// The function that has most nodes in the graph under their own names, and no more than that outside of it.
    fn function_of(&self, graph: &Graph) -> Option<&str> {
        let mut best = None;
        for (name, info) in self.functions.iter().filter(|(name, _)| !name.is_empty()) {
            let shared = info.nodes.iter().filter(|(_, node, _)| graph.present(node).is_some()).count();
            let fit = (shared, Reverse(info.nodes.len()));
            if shared > 0 && 2 * shared >= info.nodes.len() && best.is_none_or(|(other, _)| fit >= other) {
                best = Some((fit, name.as_str()));
            }
        }
        best.map(|(_, name)| runtime_names::python_name(name))
    }
}

/// `warnings` gets the files that cannot be read.
pub fn graphs_in(folder: &Path, warnings: &mut Vec<String>) -> Result<Vec<CapturedGraph>, FileError> {
    let entries = fs::read_dir(folder).map_err(|error| FileError::reading(folder, error))?;
    let mut dumps = entries.flatten().filter_map(Dump::of).sorted_by(|a, b| a.stem.cmp(&b.stem)).collect_vec();
    let mut all = grappler::take_series(&mut dumps).into_iter().map(|series| series.dumps).collect_vec();
    let of_xla = xla::take_series(&mut dumps).into_iter().map(|series| series.dumps).collect_vec();
    join_clustering(&mut all, of_xla);

    let process = Arc::new(Process::read(folder, warnings));
    let mut graphs = Vec::new();
    for mut dumps in all {
        // A walk starts with the first dump that can be read.
        let graph = loop {
            match dumps.first().map(Dump::read_model) {
                Some(Ok(model)) => break Some(model.graph),
                Some(Err(error)) => warnings.push(format!("{error}; it is left out")),
                None => break None,
            }
            dumps.remove(0);
        };
        if let Some(graph) = graph {
            graphs.push(describe(&graph, dumps, &process));
        }
    }
    Ok(graphs)
}

fn describe(graph: &Graph, dumps: Vec<Dump>, process: &Arc<Process>) -> CapturedGraph {
    let run = process.run_of(graph, &dumps);
    let working = graph.ids().filter(|&id| !IDLE_OPS.contains(&graph[id].op.name())).collect_vec();
    let function = process.function_of(graph);
    let name = match (run, function, working.last()) {
        (Some(run), ..) => run.name.clone(),
        (None, Some(function), _) => function.to_owned(),
        (None, None, Some(&last)) => format!("graph of {}", graph[last].name),
        (None, None, None) => "graph".to_owned(),
    };
    let is_single_op = working.len() <= 1 && working.iter().all(|&id| graph[id].callees().is_empty());
    // TensorFlow wraps an eager op in a function of a few nodes, which Python never traces and Grappler never sees.
    let is_eager_op = run.is_none() && function.is_none() && dumps.len() <= 2 && graph.node_count() <= EAGER_NODES;
    CapturedGraph {
        name,
        nodes: graph.node_count(),
        is_trivial: is_single_op || is_eager_op,
        endpoints: run.map(|run| [&run.fetches[..], &run.feeds].concat()).unwrap_or_default(),
        dumps,
        process: process.clone(),
    }
}

/// Appends each pair of XLA's dumps to the series of Grappler's whose result it was given, or else lists it alone.
fn join_clustering(all: &mut Vec<Vec<Dump>>, of_xla: Vec<Vec<Dump>>) {
    if of_xla.is_empty() {
        return;
    }
    let read_names = |dump: Option<&Dump>| Some(names_in(&dump?.read_model().ok()?.graph));
    // By series of Grappler's. `None` once it has been continued.
    let mut results = all.iter().map(|dumps| read_names(dumps.last())).collect_vec();
    for dumps in of_xla {
        let given = read_names(dumps.first()).unwrap_or_default();
        let fit = |result: &Names| {
            let shared = result.intersection(&given).count();
            (shared as f64 >= LEAST_OVERLAP * result.len() as f64 && 4 * shared >= given.len()).then_some(shared)
        };
        let fits =
            results.iter().enumerate().filter_map(|(index, result)| Some((fit(result.as_ref()?)?, Reverse(index))));
        let dumps = dumps.iter().map(xla::as_captured).collect_vec();
        match fits.max() {
            Some((_, Reverse(index))) => {
                results[index] = None;
                all[index].extend(dumps);
            }
            None => all.push(dumps),
        }
    }
}
