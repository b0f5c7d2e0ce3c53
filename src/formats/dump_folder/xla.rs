//! Pairs the dumps that `--tf_xla_clustering_debug` writes.
//!
//! The flag writes two more for each graph. Both repeat the marked graph, one of them with the cluster in each node's
//! name, so they are left out.

use super::dump::{Dump, Series, take_sorted};

/// The stem of each dump's name, and its title.
const STAGES: [(&str, &str); 2] =
    [("before_mark_for_compilation", "Before marking"), ("mark_for_compilation", "Mark clusters")];

/// The fields are in the order in which dumps sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    /// Counts the graphs of one process from 0.
    graph: u64,
    /// An index into [`STAGES`].
    stage: usize,
}

/// `mark_for_compilation`, and for later graphs `mark_for_compilation_1`
fn parse(stem: &str) -> Option<Name> {
    let stage = STAGES.iter().position(|(known, _)| stem.starts_with(known))?;
    let (known, _) = STAGES[stage];
    let graph = match &stem[known.len()..] {
        "" => 0,
        suffix => suffix.strip_prefix('_')?.parse().ok()?,
    };
    Some(Name { graph, stage })
}

pub fn take_series(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let named = take_sorted(dumps, parse);
    let mut series = Vec::new();
    for of_graph in named.chunk_by(|(earlier, _), (later, _)| earlier.graph == later.graph) {
        let (Name { graph, .. }, _) = of_graph[0];
        let dumps = of_graph.iter().map(|(name, dump)| dump.titled(STAGES[name.stage].1)).collect();
        series.push(Series { title: format!("XLA, graph {graph}"), dumps });
    }
    series
}

/// A dump of [`take_series`] as a capture has it. There the marking pass has the name of ours.
pub fn as_captured(dump: &Dump) -> Dump {
    let [(_, before), _] = STAGES;
    if dump.title == before { dump.between_passes("before clustering") } else { dump.titled("xla") }
}
