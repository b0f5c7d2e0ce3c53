//! Grows clusters by merging along edges, greedily and in the bridge's order.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{
    codes,
    deadness::{Condition, Deadness},
};
use crate::engine::{
    graph::{Graph, Input, NodeId, placed_type},
    passes::{Job, Refusal, cluster::Contraction},
    roles::Role,
    trace::{Halt, Recorder, Remark},
    words,
};

/// What a cluster's members have in common.
#[derive(Clone)]
struct Traits {
    condition: Condition,
    device: SmolStr,
    has_fetch: bool,
    size: usize,
}

pub struct Cluster {
    /// In node order.
    pub members: Vec<NodeId>,
    pub device: SmolStr,
}

enum Cut {
    Deadness,
    Device,
    Path(Vec<usize>),
}

struct Growth {
    contraction: Contraction,
    deadness: Deadness,
    /// By vertex. A detour has the input that it guards.
    vertices: Vec<Result<NodeId, Input>>,
    vertex_by_node: Vec<usize>,
    /// By group.
    traits: Vec<Traits>,
}

/// `order` has the nodes that the fetches need, and `marks` the static inputs of each marked one.
pub fn assign(
    job: Job,
    order: &[NodeId],
    marks: &[Option<Vec<usize>>],
    recorder: &mut Recorder,
) -> Result<Vec<Cluster>, Halt> {
    let mut growth = Growth::new(job, &recorder.graph, order, marks);
    let is_marked = |id: NodeId| marks[id.index()].is_some();
    let graph = &recorder.graph;
    let inputs = order.iter().flat_map(|&id| (0..graph[id].inputs().len()).map(move |index| Input::new(id, index)));
    let mut open = inputs.filter(|&input| is_marked(input.node) && is_marked(graph.source(input).node)).collect_vec();

    // A merge can lift the objection to an earlier edge, so the sweep repeats until nothing happens.
    let cuts = loop {
        let (mut cuts, mut has_merged) = (Vec::new(), false);
        for &edge in &open {
            let (producer, consumer) = (recorder.graph.source(edge).node, edge.node);
            match growth.try_merge(producer, consumer) {
                Ok(None) => {}
                Ok(Some(size)) => {
                    has_merged = true;
                    recorder.rewrite(|patch| {
                        let (from, to, size) =
                            (&patch.graph[producer].name, &patch.graph[consumer].name, words::count(size, "node"));
                        Remark::applied(
                            &codes::MERGED,
                            [consumer, producer],
                            format!("`{to}` and `{from}` are now in one cluster, of {size}."),
                        )
                    })?;
                }
                Err(cut) => cuts.push((edge, cut)),
            }
        }
        if !has_merged {
            break cuts;
        }
        open = cuts.into_iter().map(|(edge, _)| edge).collect();
    };
    for (edge, cut) in cuts {
        recorder.remark(growth.explain(&recorder.graph, edge, cut));
    }

    let (mut clusters, mut cluster_by_group) = (Vec::<Cluster>::new(), vec![None; growth.vertices.len()]);
    for &id in order.iter().filter(|&&id| is_marked(id)) {
        let group = growth.group(id);
        let cluster = *cluster_by_group[group].get_or_insert_with(|| {
            clusters.push(Cluster { members: Vec::new(), device: growth.traits[group].device.clone() });
            clusters.len() - 1
        });
        clusters[cluster].members.push(id);
    }
    Ok(clusters)
}

/// One device can be spelled in several ways, and a node without one goes anywhere.
fn devices_agree(a: &str, b: &str) -> bool {
    let local = |device: &str| {
        Some((placed_type(device)?.to_ascii_uppercase(), device.rsplit(':').next()?.to_owned()))
            .filter(|_| !device.contains("task:") || device.contains("job:localhost"))
    };
    a == b || a.is_empty() || b.is_empty() || local(a).is_some_and(|device| Some(device) == local(b))
}

impl Growth {
    fn new(job: Job, graph: &Graph, order: &[NodeId], marks: &[Option<Vec<usize>>]) -> Self {
        let (mut vertices, mut edges, mut vertex_by_node) = (Vec::new(), Vec::new(), vec![0; graph.id_bound()]);
        for &id in order {
            let mut sources = Vec::new();
            // A computed static input gets a detour that never merges, so its two ends can never share a cluster.
            for &index in marks[id.index()].iter().flatten() {
                let producer = graph[id].inputs()[index].node;
                if !graph[producer].is("Const") && !graph[producer].op.is_next_iteration() {
                    edges.push((vertex_by_node[producer.index()], vertices.len()));
                    sources.push(vertices.len());
                    vertices.push(Err(Input::new(id, index)));
                }
            }
            let inputs = graph[id].inputs().iter().filter(|input| !graph[input.node].op.is_next_iteration());
            sources.extend(inputs.map(|input| vertex_by_node[input.node.index()]));
            edges.extend(sources.into_iter().map(|source| (source, vertices.len())));
            vertex_by_node[id.index()] = vertices.len();
            vertices.push(Ok(id));
        }

        let deadness = Deadness::new(graph, order);
        let traits = |vertex: &Result<NodeId, Input>| {
            let id = vertex.unwrap_or_else(|guarded| guarded.node);
            let has_fetch = job.roles.of(id) == Some(Role::Fetch);
            Traits { condition: deadness.of(graph, id), device: graph[id].device.clone(), has_fetch, size: 1 }
        };
        let traits = vertices.iter().map(traits).collect();
        Self { contraction: Contraction::new(vertices.len(), edges), deadness, vertices, vertex_by_node, traits }
    }

    fn group(&self, id: NodeId) -> usize {
        self.contraction.group(self.vertex_by_node[id.index()])
    }

    /// Returns the new cluster's size, or `None` if the two are together already.
    fn try_merge(&mut self, producer: NodeId, consumer: NodeId) -> Result<Option<usize>, Cut> {
        let (from, to) = (self.group(producer), self.group(consumer));
        if from == to {
            return Ok(None);
        }
        let (upper, lower) = (self.traits[from].clone(), self.traits[to].clone());
        // What always runs may join a branch, if nothing off that branch reads it.
        let shares_fate = |vertex: usize| {
            self.vertices[vertex].is_err() || self.traits[self.contraction.group(vertex)].condition == lower.condition
        };
        let may_follow = || {
            upper.condition == Condition::ALWAYS
                && !upper.has_fetch
                && self.contraction.successors(from).all(shares_fate)
        };
        if upper.condition != lower.condition && !may_follow() {
            return Err(Cut::Deadness);
        }
        if !devices_agree(&upper.device, &lower.device) {
            return Err(Cut::Device);
        }
        let merged = self.contraction.merge(from, to).map_err(Cut::Path)?;
        let device = if upper.device.is_empty() { lower.device } else { upper.device };
        self.traits[merged] =
            Traits { device, has_fetch: upper.has_fetch || lower.has_fetch, size: upper.size + lower.size, ..lower };
        Ok(Some(self.traits[merged].size))
    }

    fn explain(&self, graph: &Graph, edge: Input, cut: Cut) -> Remark {
        let (producer, consumer) = (graph.source(edge).node, edge.node);
        let [upper, lower] = [producer, consumer].map(|id| &self.traits[self.group(id)]);
        let mut evidence = Vec::new();
        let refusal = match cut {
            Cut::Deadness => {
                let [first, second] = [upper, lower].map(|traits| self.deadness.spell(graph, traits.condition));
                Refusal::new(&codes::DEADNESS, format!("the first runs {first}, and the second {second}"))
            }
            Cut::Device => {
                let because = format!("they are placed on {} and on {}", upper.device, lower.device);
                Refusal::new(&codes::DEVICE, because).hint("Place both on one device.")
            }
            Cut::Path(path) => {
                evidence = path.iter().filter_map(|&vertex| self.vertices[vertex].ok()).collect_vec();
                match self.static_input_between(edge, &path) {
                    Some(guarded) => static_input_refusal(graph, edge, guarded),
                    None => cycle_refusal(graph, &evidence),
                }
            }
        };
        let outcome = format!("`{}` and `{}` stay in different clusters", graph[producer].name, graph[consumer].name);
        refusal.remark([consumer, producer].into_iter().chain(evidence).unique(), &outcome)
    }

    /// The edge itself if it has a detour, else the first input on the path that has one.
    fn static_input_between(&self, edge: Input, path: &[usize]) -> Option<Input> {
        let before_consumer = self.vertices[..self.vertex_by_node[edge.node.index()]].iter().rev();
        let own = before_consumer.map_while(|vertex| vertex.err()).find(|&guarded| guarded == edge);
        own.or(path.iter().find_map(|&vertex| self.vertices[vertex].err()))
    }
}

fn static_input_refusal(graph: &Graph, edge: Input, guarded: Input) -> Refusal {
    let (needs, computes) = (&graph[guarded.node].name, &graph[graph.source(guarded).node].name);
    let index = guarded.index();
    let because =
        format!("compiling `{needs}` needs the value of its input {index}, which `{computes}` must compute first");
    let code = if guarded == edge { &codes::STATIC_INPUT } else { &codes::WOULD_CYCLE };
    Refusal::new(code, because).hint("Make that input a Const.")
}

fn cycle_refusal(graph: &Graph, path: &[NodeId]) -> Refusal {
    const SHOWN: usize = 6;
    let names = path.iter().take(SHOWN).map(|&id| format!("`{}`", graph[id].name));
    let path = names.chain((path.len() > SHOWN).then(|| "…".to_owned())).join(" → ");
    let because = format!("the path {path} leaves the one and enters the other, and would become a cycle");
    Refusal::new(&codes::WOULD_CYCLE, because).hint("Support the ops on that path.")
}
