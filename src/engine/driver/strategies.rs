//! What the two layout strategies come to on one graph, and where they differ.

use std::{
    cmp::{Ordering, Reverse},
    collections::BTreeMap,
    sync::atomic::AtomicBool,
};

use foldhash::HashMap;
use itertools::Itertools;

use super::{Config, Run, RunError, run};
use crate::engine::{
    infer::{
        cost,
        cost::{AssumedShapes, Estimate},
    },
    ir::{Model, NodeId, Output},
    passes::{layout, pass::Pass},
    trace::{PassRecord, Trace},
};

pub type Strategy = layout::Strategy;

pub fn chosen(config: &Config) -> Strategy {
    config.settings.get::<layout::Settings>().strategy
}

pub fn select(config: &mut Config, strategy: Strategy) {
    config.settings.get_mut::<layout::Settings>().strategy = strategy;
}

pub fn runs_optimal(config: &Config) -> bool {
    chosen(config) == Strategy::Optimal && config.passes.contains(&&layout::PASS)
}

/// The first pass of a trace to which the strategies apply.
pub fn record_in(trace: &Trace) -> Option<&PassRecord> {
    trace.passes.iter().find(|record| *record.pass == layout::PASS.info)
}

/// The transposes that copy something.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub transposes: usize,
    pub bytes: Estimate,
}

/// A tensor that the strategies do not transpose alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The function that the tensor is in.
    pub function: Option<String>,
    /// The tensor's producer.
    pub node: String,
    pub port: usize,
    pub grappler: Placement,
    pub optimal: Placement,
    /// Why the strategy that has more transposes here keeps one.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub grappler: Placement,
    pub optimal: Placement,
    /// The greatest first.
    pub differences: Vec<Difference>,
}

/// Names a tensor alike in two runs, whose node ids differ.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct TensorName {
    function: Option<String>,
    node: String,
    port: usize,
}

/// A transpose that copies something.
struct CopyingTranspose {
    size: Estimate,
    /// The last reason that the run gave for leaving the transpose alone.
    reason: Option<String>,
}

impl Placement {
    fn of<'a>(transposes: impl Iterator<Item = &'a CopyingTranspose> + Clone) -> Self {
        Self { transposes: transposes.clone().count(), bytes: transposes.map(|transpose| transpose.size).sum() }
    }
}

/// The transposes of one run that copy something, by the tensor that they transpose.
pub struct Copies(BTreeMap<TensorName, Vec<CopyingTranspose>>);

impl Copies {
    /// Those that Grappler's later passes would remove do not count. In a chain of transposes, each counts for the tensor
    /// that the chain starts from.
    pub fn at(model: &Model, run: &Run) -> Self {
        let state = &run.cursor;
        let graph = &state.graph;
        let misses = run.trace.remarks.iter().filter(|remark| remark.is_missed());
        let reasons: HashMap<NodeId, &String> =
            misses.filter_map(|remark| Some((remark.subject.node()?, &remark.message))).collect();
        let assumed = AssumedShapes::new(model, state, &run.roles);

        let surviving = cost::surviving_transposes(graph, &run.roles);
        let mut chain_starts = HashMap::<NodeId, Output>::default();
        let mut by_tensor = BTreeMap::<_, Vec<_>>::new();
        for (id, copies) in cost::transposes(state, &run.roles) {
            let Some(input) = graph[id].input(0) else { continue };
            let start = chain_starts.get(&input.node).copied().unwrap_or(input);
            chain_starts.insert(id, start);
            if !copies || !surviving.contains(&id) {
                continue;
            }
            let tensor = TensorName {
                function: graph.body_of(id).map(|body| graph.body(body).name.to_string()),
                node: graph[start.node].name.to_string(),
                port: start.port(),
            };
            let rank = state.shapes[id.output(0)].shape.rank().unwrap_or(0);
            let size = assumed.size(&state.shapes, input, rank);
            let reason = reasons.get(&id).map(|&reason| reason.clone());
            by_tensor.entry(tensor).or_default().push(CopyingTranspose { size, reason });
        }
        Self(by_tensor)
    }

    fn of_tensor(&self, tensor: &TensorName) -> &[CopyingTranspose] {
        self.0.get(tensor).map_or(&[], Vec::as_slice)
    }

    fn total(&self) -> Placement {
        Placement::of(self.0.values().flatten())
    }

    /// Runs the passes as far as the first `layout`, with this strategy.
    pub fn with(strategy: Strategy, model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Self, RunError> {
        let mut config = config.clone();
        let runs_earlier = |pass: &&Pass| **pass != layout::PASS && !pass.makes_clusters() && !pass.is_plugin();
        config.passes = config.passes.iter().copied().take_while(runs_earlier).collect();
        config.passes.push(&layout::PASS);
        select(&mut config, strategy);
        let run = run::run_for_comparison(model, &config, cancelled)?;
        Ok(Self::at(model, &run))
    }
}

impl Difference {
    /// `None` if both strategies transpose the tensor equally often.
    fn at(tensor: &TensorName, grappler: &[CopyingTranspose], optimal: &[CopyingTranspose]) -> Option<Self> {
        let more = match grappler.len().cmp(&optimal.len()) {
            Ordering::Equal => return None,
            Ordering::Greater => grappler,
            Ordering::Less => optimal,
        };
        let TensorName { function, node, port } = tensor.clone();
        Some(Self {
            function,
            node,
            port,
            grappler: Placement::of(grappler.iter()),
            optimal: Placement::of(optimal.iter()),
            reason: more[0].reason.clone(),
        })
    }
}

impl Comparison {
    pub fn new(grappler: &Copies, optimal: &Copies) -> Self {
        let tensors = grappler.0.keys().merge(optimal.0.keys()).dedup();
        let mut differences = tensors
            .filter_map(|tensor| Difference::at(tensor, grappler.of_tensor(tensor), optimal.of_tensor(tensor)))
            .collect_vec();
        differences.sort_by_key(|at| Reverse(at.grappler.bytes.bytes.abs_diff(at.optimal.bytes.bytes)));
        Self { grappler: grappler.total(), optimal: optimal.total(), differences }
    }

    /// One sentence on how much of Grappler's transposing is avoidable.
    pub fn verdict(&self) -> String {
        let greedy = self.grappler.bytes;
        let least = self.optimal.bytes;
        let percent = 100.0 * greedy.bytes.saturating_sub(least.bytes) as f64 / greedy.bytes.max(1) as f64;
        let share = match percent {
            0.0 => "None".to_owned(),
            ..0.5 => "Under 1%".to_owned(),
            _ => format!("{percent:.0}%"),
        };
        let is_assumed = greedy.is_assumed || least.is_assumed;
        let assumption = if is_assumed { format!(", if {}", cost::assumption()) } else { String::new() };
        format!("{share} of the bytes that Grappler transposes are avoidable{assumption}.")
    }
}
