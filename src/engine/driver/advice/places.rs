//! Where a run loses most: the layers at which transposes stay, and those at which clusters end.

use std::{collections::BTreeMap, fmt};

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    sizes::{Amount, Sizes},
    walls::{is_models_own_op, layer_of, ops_of},
};
use crate::{
    base::words,
    engine::{
        driver::{Run, times::Times},
        infer::{State, cost, housekeeping},
        ir::{Model, NodeId, Output, ancestors, runtime_names},
        trace::{Evidence, Weight},
    },
};

/// Looking up a layer for each of very many nodes would take a while, so only this many of the costliest count.
const MOST_COSTS: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Transposed,
    /// The tensors leave a cluster, or enter one.
    Crossing,
}

impl Loss {
    pub fn name(self) -> &'static str {
        match self {
            Self::Transposed => "transposed",
            Self::Crossing => "crossing",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub loss: Loss,
    /// The nodes that cause the loss, the costliest first.
    pub nodes: Vec<NodeId>,
    /// The transposes, if that is the loss.
    pub transposes: Vec<NodeId>,
    /// As in `ResizeBilinear in grow`.
    pub title: String,
    pub layer: String,
    /// As in `model.py:42`.
    pub line: Option<String>,
    pub bytes: Amount,
    pub micros: Option<f64>,
}

impl Place {
    /// `80 KiB transposed per example, 1.2 ms`
    pub fn cost(&self) -> String {
        let verb = self.loss.name();
        let time = self.micros.map(|micros| format!(", {}", words::duration(micros))).unwrap_or_default();
        format!("{} {verb}{}{time}", self.bytes.size, self.bytes.unit())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.as_ref().map(|line| format!(" ({line})")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.title, self.cost())
    }
}

/// One tensor that is transposed, or that crosses a cluster's border.
struct Cost {
    loss: Loss,
    cause: NodeId,
    tensor: Output,
    bytes: Amount,
}

/// `unclustered` is the graph as the first backend got it.
pub fn costliest(model: &Model, run: &Run, unclustered: &State, sizes: &Sizes, times: Option<&Times>) -> Vec<Place> {
    let mut costs = transposed(run, unclustered, sizes);
    costs.extend(crossing(run, unclustered, sizes));
    // The saver, and whatever else is only kept, does not run for the fetches.
    let graph = &unclustered.graph;
    let results = run.roles.fetches.iter().filter_map(|&id| graph.present_or_replacement(id));
    let is_fetched = ancestors(graph, results);
    costs.retain(|cost| {
        !housekeeping::saves(&graph[cost.cause])
            && (is_fetched[cost.tensor.node.index()] || graph.body_of(cost.cause).is_some())
    });
    let time_of = |cost: &Cost| times?.of(if cost.loss == Loss::Transposed { cost.tensor.node } else { cost.cause });
    costs.sort_by(|a, b| {
        let [time_a, time_b] = [a, b].map(|cost| time_of(cost).unwrap_or(0.0));
        time_b.total_cmp(&time_a).then(b.bytes.size.bytes.cmp(&a.bytes.size.bytes))
    });

    let mut by_layer = BTreeMap::<_, Vec<Cost>>::new();
    for cost in costs.into_iter().take(MOST_COSTS) {
        let layer = layer_of(model, run, cost.cause);
        let path = runtime_names::layer_path(&run.cursor.graph[cost.cause].name);
        by_layer.entry((cost.loss, layer, path)).or_default().push(cost);
    }
    let namesakes =
        by_layer.keys().map(|(_, layer, path)| (layer.clone(), *path)).unique().counts_by(|(layer, _)| layer);
    let mut places = Vec::new();
    for ((loss, layer, path), costs) in by_layer {
        // A name such as `attention` may be in every block.
        let layer = if namesakes[&layer] > 1 { path.to_owned() } else { layer };
        let nodes = costs.iter().map(|cost| cost.cause).unique().collect_vec();
        let tensors = costs.iter().unique_by(|cost| cost.tensor);
        let transposes = match loss {
            Loss::Transposed => tensors.clone().map(|cost| cost.tensor.node).collect(),
            Loss::Crossing => Vec::new(),
        };
        let timed = if loss == Loss::Transposed { &transposes } else { &nodes };
        places.push(Place {
            loss,
            title: title(model, run, &nodes, &layer),
            layer,
            line: run.source_of(model, nodes[0]).and_then(|source| Some(source.frames.first()?.to_string())),
            bytes: tensors.map(|cost| cost.bytes).sum(),
            micros: times.and_then(|times| times.of_all(timed.iter().copied())),
            nodes,
            transposes,
        });
    }
    places.sort_by(|a, b| {
        let by_time = b.micros.unwrap_or(0.0).total_cmp(&a.micros.unwrap_or(0.0));
        by_time.then(b.bytes.size.bytes.cmp(&a.bytes.size.bytes)).then(a.nodes[0].cmp(&b.nodes[0]))
    });
    places
}

fn title(model: &Model, run: &Run, nodes: &[NodeId], layer: &str) -> String {
    const MOST_NAMED: usize = 3;
    let first = &run.cursor.graph[nodes[0]];
    if run.roles.is_fed(nodes[0]) {
        return end_title("input", model.port_name(nodes[0]).unwrap_or(layer));
    }
    if run.roles.fetches.contains(&nodes[0]) {
        return end_title("output", model.port_name(nodes[0]).unwrap_or(layer));
    }
    match first.op.name() {
        "_Arg" => end_title("input", layer),
        "_Retval" => "A function's result".to_owned(),
        _ => {
            let ops = words::first_of(ops_of(run, nodes), MOST_NAMED);
            if ops == layer { ops } else { format!("{ops} in {layer}") }
        }
    }
}

fn end_title(end: &str, name: &str) -> String {
    if name == end { format!("The {end}") } else { format!("The {end} {name}") }
}

fn transposed(run: &Run, unclustered: &State, sizes: &Sizes) -> Vec<Cost> {
    let mut causes = HashMap::default();
    for remark in run.trace.remarks.iter().filter(|remark| remark.weight == Weight::Costly) {
        if let Some(id) = remark.subject.node()
            && unclustered.graph[id].is("Transpose")
            && run.is_inserted(id)
            && let Some(cause) = remark.evidence.iter().flat_map(Evidence::nodes).next()
        {
            causes.insert(id, cause);
        }
    }
    // The node next to a transpose may only keep its layout because of another one.
    for wall in run.trace.passes.iter().flat_map(|record| &record.walls) {
        for &transpose in &wall.transposes {
            if causes.get(&transpose).is_none_or(|cause| !wall.blockers.contains(cause)) {
                causes.insert(transpose, wall.blockers[0]);
            }
        }
    }
    let copying = cost::transposes(unclustered, &run.roles).into_iter().filter(|&(id, copies)| {
        // A compiler fuses the model's own transposes into their neighbours.
        copies && (causes.contains_key(&id) || run.clustering().holding(id).is_none())
    });
    let costs = copying.map(|(id, _)| Cost {
        loss: Loss::Transposed,
        cause: causes.get(&id).copied().unwrap_or(id),
        tensor: id.output(0),
        bytes: sizes.of(id.output(0)),
    });
    costs.collect()
}

/// The tensors between a cluster and an op outside, or another cluster.
fn crossing(run: &Run, State { graph, .. }: &State, sizes: &Sizes) -> Vec<Cost> {
    let clustering = run.clustering();
    let mut costs = Vec::new();
    if clustering.all.is_empty() {
        return costs;
    }
    for consumer in graph.ids() {
        let own_cluster = clustering.holding(consumer);
        for &tensor in graph[consumer].data_inputs() {
            let other_cluster = clustering.holding(tensor.node);
            let cause = if own_cluster.is_some() && other_cluster.is_none() { tensor.node } else { consumer };
            let is_avoidable = is_models_own_op(run, cause) && !graph[tensor.node].is("Const");
            if own_cluster != other_cluster && is_avoidable {
                costs.push(Cost { loss: Loss::Crossing, cause, tensor, bytes: sizes.of(tensor) });
            }
        }
    }
    costs
}
