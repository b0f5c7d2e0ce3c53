//! A profile's times, on the nodes of a run. Every microsecond is on one node, or else it is listed as unplaced.

mod placing;
mod ranking;
mod runs;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use self::placing::Placer;
pub use self::ranking::{Part, Ranked, Ranking};
use super::Run;
use crate::{
    base::words,
    engine::{
        infer::calls::calls_of,
        ir::{BodyId, Graph, Model, NodeId, TimedOp, Timings, ancestors},
        trace::{Cluster, Remark},
    },
};

/// All times are in microseconds, and of one run of the model.
#[derive(Debug)]
pub struct Times {
    /// What to call the profile.
    pub name: String,
    /// How many runs the profile holds.
    pub runs: u64,
    pub total: f64,
    /// The slowest first. With `unplaced`, they add up to `total`.
    pub placed: Vec<(NodeId, f64)>,
    /// The slowest first.
    pub unplaced: Vec<TimedOp>,
    /// As `placed`, where a node and the copies that passes have made of it each have their time, and a call has that
    /// of its functions too.
    at_any_step: HashMap<NodeId, f64>,
}

impl Times {
    /// One for each of the model's profiles.
    pub fn all(model: &Model, run: &Run) -> Vec<Self> {
        if model.timings.is_empty() {
            return Vec::new();
        }
        let placer = Placer::new(run);
        model.timings.iter().map(|timings| Self::new(run, &placer, timings)).collect()
    }

    fn new(run: &Run, placer: &Placer, timings: &Timings) -> Self {
        let graph = &run.cursor.graph;
        let places = timings.ops.iter().map(|timed| placer.place(timed)).collect_vec();
        let runs = if timings.is_of_one_run { 1 } else { runs::count(graph, placer, &timings.ops, &places) };

        let mut by_node = HashMap::<NodeId, f64>::default();
        let mut calls = Vec::new();
        let mut unplaced = Vec::new();
        for (timed, place) in timings.ops.iter().zip(places) {
            let micros = timed.micros / runs as f64;
            match place {
                Some(id) if graph[id].is(&timed.op) && !calls_of(&graph[id]).is_empty() => calls.push((id, micros)),
                Some(id) => *by_node.entry(id).or_default() += micros,
                None => unplaced.push(TimedOp { micros, ..timed.clone() }),
            }
        }
        add_calls(graph, calls, &mut by_node);

        let placed = by_node.into_iter().sorted_by(|(a, x), (b, y)| y.total_cmp(x).then(a.cmp(b))).collect_vec();
        unplaced.sort_by(|a, b| b.micros.total_cmp(&a.micros));
        let total = placed.iter().map(|&(_, micros)| micros).chain(unplaced.iter().map(|timed| timed.micros)).sum();
        let mut at_any_step = with_copies(run, &placed);
        add_callees(run, &mut at_any_step);
        Self { name: timings.name.clone(), runs, total, at_any_step, placed, unplaced }
    }

    pub fn unplaced_total(&self) -> f64 {
        self.unplaced.iter().fold(0.0, |sum, timed| sum + timed.micros)
    }

    /// `None` for a node that the profile does not have.
    pub fn of(&self, id: NodeId) -> Option<f64> {
        self.at_any_step.get(&id).copied()
    }

    /// Each node counts once. `None` if the profile has none of them.
    pub fn of_all(&self, nodes: impl IntoIterator<Item = NodeId>) -> Option<f64> {
        nodes.into_iter().unique().filter_map(|id| self.of(id)).reduce(|sum, micros| sum + micros)
    }

    /// What the nodes of some remarks take. A cut has no time of its own.
    pub fn of_remarks<'a>(&self, remarks: impl IntoIterator<Item = &'a Remark>) -> Option<f64> {
        let on_nodes = remarks.into_iter().filter(|remark| remark.cut().is_none());
        self.of_all(on_nodes.flat_map(|remark| remark.subject.nodes()))
    }

    /// The time of the members, and of the node that takes their place.
    pub fn of_members(&self, cluster: &Cluster) -> Option<f64> {
        self.of_all(cluster.members.iter().copied().chain(cluster.node()))
    }

    /// [`Self::of_members`]. Once compiled, a cluster that the file has runs as one op of its name, and that counts too.
    /// A pass of ours numbers its clusters otherwise than TensorFlow does.
    pub fn of_cluster(&self, cluster: &Cluster) -> Option<f64> {
        let is_whole_cluster = |timed: &&TimedOp| {
            let rest = timed.name.strip_prefix(cluster.name.as_str());
            cluster.pass.is_none() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '/']))
        };
        let whole = self.unplaced.iter().filter(is_whole_cluster).map(|timed| timed.micros);
        whole.chain(self.of_members(cluster)).reduce(|sum, micros| sum + micros)
    }

    /// From 0 to 1.
    pub fn share(&self, micros: f64) -> f64 {
        if self.total > 0.0 { micros / self.total } else { 0.0 }
    }

    /// `1.2 ms · 34%`
    pub fn describe(&self, micros: f64) -> String {
        format!("{} · {}", words::duration(micros), words::percent(self.share(micros)))
    }

    /// What to say if the profile is probably of another model, or of one that XLA has compiled.
    pub fn doubt(&self) -> Option<String> {
        let share = self.share(self.unplaced_total());
        if share <= 0.5 {
            return None;
        }
        Some(format!(
            "{} of the time in {} is in ops that this graph lacks; the profile may be of another model, or XLA ran it",
            words::percent(share),
            self.name
        ))
    }
}

/// A call that was not inlined lasts as long as its function. It keeps only the time that no node in there has.
fn add_calls(graph: &Graph, calls: Vec<(NodeId, f64)>, by_node: &mut HashMap<NodeId, f64>) {
    // By function: the time in it that no call has been relieved of yet.
    let mut inside = HashMap::<BodyId, f64>::default();
    for (&id, micros) in by_node.iter().sorted_by_key(|&(&id, _)| id) {
        if let Some(body) = graph.body_of(id) {
            *inside.entry(body).or_default() += micros;
        }
    }
    // An inner call is shorter than the call around it, so it is settled first.
    for (id, lasted) in calls.into_iter().sorted_by(|(_, a), (_, b)| a.total_cmp(b)) {
        let mut own = lasted;
        for body in bodies_below(graph, id) {
            let available = inside.entry(body).or_default();
            let taken = own.min(*available);
            *available -= taken;
            own -= taken;
        }
        *by_node.entry(id).or_default() += own;
        if let Some(body) = graph.body_of(id) {
            *inside.entry(body).or_default() += lasted;
        }
    }
}

/// The functions that a node calls, at any depth.
fn bodies_below(graph: &Graph, call: NodeId) -> Vec<BodyId> {
    let mut bodies = Vec::new();
    let mut seen = HashSet::default();
    let mut waiting = vec![call];
    while let Some(id) = waiting.pop() {
        for body in calls_of(&graph[id]).iter().filter_map(|call| graph.body_named(call.function)) {
            if seen.insert(body) {
                bodies.push(body);
                waiting.extend(graph.ids_in(Some(body)));
            }
        }
    }
    bodies
}

/// A node of the file also gets the time of its copies, and the copies share the time of that node.
fn with_copies(run: &Run, placed: &[(NodeId, f64)]) -> HashMap<NodeId, f64> {
    let Run { trace, cursor, .. } = run;
    let graph = &cursor.graph;
    let mut copies = HashMap::<NodeId, Vec<NodeId>>::default();
    let mut copied_again = HashSet::default();
    for id in graph.all_ids() {
        let is_ours = trace.pass_that_made(id).is_some_and(|record| !record.pass.is_replay());
        if is_ours
            && !run.is_inserted(id)
            && let [original] = trace.origin(id).inputs[..]
            && graph[original].op.name() == graph[id].op.name()
        {
            copies.entry(original).or_default().push(id);
            copied_again.extend(trace.noted_sources(id));
        }
    }

    let mut times: HashMap<_, _> = placed.iter().copied().collect();
    for (original, copies) in copies {
        let shared = times.get(&original).copied();
        let sharers = copies.iter().filter(|copy| !copied_again.contains(*copy)).count().max(1);
        for copy in copies {
            if let Some(&own) = times.get(&copy) {
                *times.entry(original).or_default() += own;
            }
            if let Some(shared) = shared {
                *times.entry(copy).or_default() += shared / sharers as f64;
            }
        }
    }
    times
}

/// Adds the time of each function to its call. A function with several calls is left out, as its time is not theirs alone.
fn add_callees(run: &Run, times: &mut HashMap<NodeId, f64>) {
    let graph = &run.cursor.graph;
    let mut callers = HashMap::<BodyId, Vec<NodeId>>::default();
    let mut inside = HashMap::<BodyId, f64>::default();
    let mut is_needed = ancestors(graph, run.roles.fetches.iter().copied());
    // Functions get their ids after the function that first calls them.
    for id in graph.all_ids().filter(|&id| run.is_from_file(id)) {
        if let Some(body) = graph.body_of(id) {
            is_needed[id.index()] = callers.contains_key(&body);
            *inside.entry(body).or_default() += times.get(&id).copied().unwrap_or(0.0);
        }
        if is_needed[id.index()] {
            for body in calls_of(&graph[id]).iter().filter_map(|call| graph.body_named(call.function)) {
                callers.entry(body).or_default().push(id);
            }
        }
    }
    for body in graph.bodies().sorted().rev() {
        if let (Some(&[call]), Some(&micros)) = (callers.get(&body).map(Vec::as_slice), inside.get(&body))
            && micros > 0.0
        {
            *times.entry(call).or_default() += micros;
            if let Some(outer) = graph.body_of(call) {
                *inside.entry(outer).or_default() += micros;
            }
        }
    }
}
