//! The remarks on an edge: that two clusters merged along it, or why it is a *cut* between two clusters.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::refusal::Refusal,
        trace::{Edge, Evidence, Halt, Mark, Path, Recorder, Remark, Stop},
    },
};

/// The clusters at the two ends of an edge became one.
#[derive(Clone, Copy)]
pub struct Merge {
    pub edge: Edge,
    /// The number of members that the merged cluster has.
    pub size: usize,
}

/// Records one rewrite for each merge.
pub fn record_merges(merges: &[Merge], recorder: &mut Recorder) -> Result<(), Halt> {
    for merge in merges {
        recorder.rewrite(|patch| {
            let edge = merge.edge;
            patch.mark(Mark::Merge(edge.producer, edge.consumer));
            let (producer, consumer) = (&patch.graph[edge.producer].name, &patch.graph[edge.consumer].name);
            let size = words::count(merge.size, "node");
            let message = ["`", producer, "` and `", consumer, "` are now in one cluster, of ", &size, "."].concat();
            Remark::applied(&codes::MERGED, edge, message)
        })?;
    }
    Ok(())
}

/// The first few nodes of a path, with arrows between them.
pub fn spell_path(graph: &Graph, path: &Path<NodeId>) -> String {
    const SHOWN: usize = 6;
    let mut stops = path.stops().iter().take(SHOWN).collect_vec();
    if path.stops().len() > SHOWN {
        stops.push(&Stop::Gap);
    }
    let spell = |stop: &Stop<NodeId>| match *stop {
        Stop::At(id) => format!("`{}`", graph[id].name),
        Stop::Gap => "…".to_owned(),
    };
    stops.into_iter().dedup().map(spell).join(" → ")
}

pub fn cycle_refusal(graph: &Graph, path: &Path<NodeId>) -> Refusal {
    let because =
        format!("the path {} leaves the one and enters the other, and would become a cycle", spell_path(graph, path));
    Refusal::new(&codes::WOULD_CYCLE, because)
        .evidence(Evidence::Path(path.clone()))
        .hint("The cut goes once all of that path can join the cluster.")
}

pub fn device_refusal(producer_device: &str, consumer_device: &str) -> Refusal {
    Refusal::new(&codes::DEVICE, format!("they are placed on {producer_device} and on {consumer_device}"))
        .hint("Place both on one device.")
}

/// Says why two clusters did not merge along an edge.
pub fn cut_remark(graph: &Graph, edge: Edge, refusal: &Refusal) -> Remark {
    let (producer, consumer) = (&graph[edge.producer].name, &graph[edge.consumer].name);
    refusal.remark(edge, &format!("`{producer}` and `{consumer}` stay in different clusters"))
}
