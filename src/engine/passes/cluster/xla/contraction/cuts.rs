//! Why two neighbouring clusters stay apart, and the remark on each edge between them.

use foldhash::{HashMap, HashSet};

use super::Contracted;
use crate::{
    base::words,
    engine::{
        ir::{Graph, NodeId},
        passes::{
            cluster::{
                core,
                xla::{codes, deadness::Predicate, devices::DeviceId, runtime::Vertex, scopes::Scope},
            },
            refusal::Refusal,
        },
        trace::{Edge, Evidence, Halt, Path, Recorder},
    },
};

/// Where there are two of a thing, the producer's is first.
#[derive(Clone)]
pub enum Cut {
    Deadness([Predicate; 2]),
    Device([DeviceId; 2]),
    Scope([Scope; 2]),
    /// The size that the merged cluster would have.
    TooLarge(usize),
    /// A vertex that the consumer waits for, and its device.
    DeviceDependency(Vertex, DeviceId),
    /// A write, and a read that comes after it.
    VariableOrder([Vertex; 2]),
    WouldCycle(Path<Vertex>),
}

impl Contracted<'_> {
    /// One rewrite for each merge, and then a remark on each edge between two clusters.
    pub fn record(&self, recorder: &mut Recorder) -> Result<(), Halt> {
        core::record_merges(&self.merges, recorder)?;

        let runtime = &self.context.runtime;
        let representatives = self.representatives();
        let refusals: HashMap<_, _> =
            self.cuts.iter().map(|(ends, cut)| (*ends, self.refusal(&recorder.graph, cut))).collect();
        let mut explained = HashSet::default();
        for edge in runtime.edges() {
            if let Some(ends) = representatives[edge.from].zip(representatives[edge.to])
                && let Some(refusal) = refusals.get(&ends)
                && let Some((producer, consumer)) = runtime.shown(edge.from).zip(runtime.shown(edge.to))
                && explained.insert((producer, consumer))
            {
                recorder.remark(core::cut_remark(&recorder.graph, Edge { producer, consumer }, refusal));
            }
        }
        Ok(())
    }

    /// The node that a user knows a vertex of the cycle graph by.
    fn node_at(&self, vertex: Vertex) -> Option<NodeId> {
        let frame = self.start.cycle_graph.frame_at(vertex);
        self.context.runtime[frame.map_or(vertex, |frame| self.start.frames.first_enter(frame))].node
    }

    fn refusal(&self, graph: &Graph, cut: &Cut) -> Refusal {
        let runtime = &self.context.runtime;
        let name_at = |vertex| self.node_at(vertex).map_or("", |id| &graph[id].name);
        match *cut {
            Cut::Deadness(predicates) => {
                let [(first, mut tested), (second, more)] =
                    predicates.map(|predicate| self.start.deadness.spell(graph, runtime, predicate));
                tested.extend(more);
                tested.sort();
                tested.dedup();
                let because = if first == second {
                    format!("both run {first}, but TensorFlow cannot tell that the two conditions are the same")
                } else {
                    format!("the first runs {first}, and the second {second}")
                };
                Refusal::new(&core::codes::DEADNESS, because).evidence(Evidence::related("conditions", tested))
            }
            Cut::Device(devices) => {
                let [first, second] = devices.map(|device| runtime.devices.short_name(device));
                core::device_refusal(first, second)
            }
            Cut::Scope(scopes) => {
                let [first, second] = scopes.map(|scope| self.start.scopes.spell(graph, scope));
                Refusal::new(&codes::SCOPE, format!("the first is {first}, and the second is {second}"))
            }
            Cut::TooLarge(size) => {
                let limit = self.context.settings.max_cluster_size;
                let because =
                    format!("together they would have {}, and max_cluster_size is {limit}", words::count(size, "node"));
                Refusal::new(&codes::TOO_LARGE, because).hint("Raise xla.max_cluster_size.")
            }
            Cut::DeviceDependency(awaited, device) => {
                let device = runtime.devices.short_name(device);
                let because = format!(
                    "the second waits for `{}` on {device}, and the first would then wait too",
                    name_at(awaited)
                );
                Refusal::new(&codes::DEVICE_DEPENDENCY, because)
                    .evidence(Evidence::related("awaited", self.node_at(awaited)))
            }
            Cut::VariableOrder([write, read]) => {
                let because = format!(
                    "`{}` may write a variable before `{}` may read one, and a cluster reads before it writes",
                    name_at(write),
                    name_at(read)
                );
                let refusal = Refusal::new(&codes::VARIABLE_ORDER, because)
                    .hint("The cut goes if that read need not wait for that write. A call counts as both.");
                match self.node_at(write).zip(self.node_at(read)) {
                    Some(pair) => refusal.evidence(Evidence::Pair(pair.into())),
                    None => refusal,
                }
            }
            Cut::WouldCycle(ref path) => core::cycle_refusal(graph, &path.filter_map(|vertex| self.node_at(vertex))),
        }
    }
}
