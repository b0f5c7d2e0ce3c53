//! What is said of an edge: that two clusters merged along it, or why they did not.

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        ir::{Graph, Input, NodeId},
        passes::refusal::Refusal,
        trace::{Edge, Evidence, Halt, Mark, Path, Recorder, Remark, Stop},
    },
};

/// `size` is that of the cluster that results.
pub fn record_merge(edge: Input, size: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        let edge @ Edge { producer, consumer } = Edge::at(&patch.graph, edge);
        patch.mark(Mark::Merge(producer, consumer));
        let (from, to, size) = (&patch.graph[producer].name, &patch.graph[consumer].name, words::count(size, "node"));
        let message = ["`", from, "` and `", to, "` are now in one cluster, of ", &size, "."].concat();
        Remark::applied(&codes::MERGED, edge, message)
    })
}

/// The first few nodes, with arrows between them.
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

pub fn device_refusal(upper: &str, lower: &str) -> Refusal {
    Refusal::new(&codes::DEVICE, format!("they are placed on {upper} and on {lower}")).hint("Place both on one device.")
}

/// Says why two clusters did not merge along an edge.
pub fn cut_remark(graph: &Graph, edge: Edge, refusal: &Refusal) -> Remark {
    let (producer, consumer) = (&graph[edge.producer].name, &graph[edge.consumer].name);
    refusal.remark(edge, &format!("`{producer}` and `{consumer}` stay in different clusters"))
}
