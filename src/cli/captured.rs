//! What `info` says of the graphs in a capture.

use std::{path::Path, sync::atomic::AtomicBool};

use itertools::Itertools;
use serde::Serialize;

use super::progress::Progress;
use crate::{
    base::words,
    engine::driver::{Config, capture, run},
    formats::{FileError, capture::CaptureFolder},
};

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
pub struct GraphEntry {
    name: String,
    nodes: usize,
    passes: Vec<PassEntry>,
}

#[derive(Serialize)]
struct PassEntry {
    name: String,
    /// For a pass that we have too: whether ours gives the same result.
    #[serde(skip_serializing_if = "Option::is_none")]
    agrees: Option<bool>,
    /// If a dump is damaged, there is nothing to agree with.
    #[serde(skip)]
    is_compared: bool,
}

/// Walks every graph. `notes` gets the dumps that are left out.
pub fn graphs(path: &Path, progress: &Progress, notes: &mut Vec<String>) -> Result<Vec<GraphEntry>, FileError> {
    let folder = CaptureFolder::read(path)?;
    let is_explained = |name: &str| capture::EXPLAINED.iter().any(|pass| pass.name == name);
    let mut entries = Vec::new();
    for (graph, number) in folder.graphs.iter().zip(1..) {
        progress.set(format!("Walking {}, graph {number} of {}", graph.name, folder.graphs.len()));
        let walk = run::run(&folder.open(number)?, &Config::default(), &AtomicBool::new(false));
        let trace = walk.map_err(|cause| FileError::new(path, cause))?.trace;
        notes.extend(capture::left_out(&trace).map(|remark| remark.message.clone()));

        let mut verdicts = capture::verdicts(&trace);
        let mut passes = Vec::new();
        for name in graph.passes() {
            let verdict = verdicts.iter().position(|&(pass, _)| pass == name).map(|index| verdicts.remove(index));
            let agrees = is_explained(name).then(|| verdict.is_some_and(|(_, agrees)| agrees));
            passes.push(PassEntry { name: name.to_owned(), agrees, is_compared: verdict.is_some() });
        }
        entries.push(GraphEntry { name: graph.name.clone(), nodes: graph.nodes, passes });
    }
    Ok(entries)
}

/// `1  train_step: 227 nodes; layout agrees; xla agrees`
pub fn lines(graphs: &[GraphEntry]) -> Vec<String> {
    let mut lines = Vec::new();
    for (GraphEntry { name, nodes, passes }, number) in graphs.iter().zip(1..) {
        let verdict = |pass: &PassEntry| match pass.agrees? {
            true => Some(format!("; {} agrees", pass.name)),
            false if pass.is_compared => Some(format!("; {} differs", pass.name)),
            false => Some(format!("; {} could not be compared", pass.name)),
        };
        let verdicts = passes.iter().filter_map(verdict).join("");
        lines.push(format!("{number}  {name}: {}{verdicts}", words::count(*nodes, "node")));
    }
    lines
}
