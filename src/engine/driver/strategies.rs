//! What the two layout strategies come to on one graph, and where they differ.

use std::{cmp::Reverse, collections::BTreeMap, sync::atomic::AtomicBool};

use itertools::Itertools;

use super::{RunError, config::Config, run, run::Run};
use crate::engine::{
    infer::{
        cost,
        cost::{Assumed, Estimate},
    },
    ir::{Model, NodeId},
    passes::layout,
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
    /// The function that it is in.
    pub function: Option<String>,
    /// The node that makes it.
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

type Tensor = (Option<String>, String, usize);

impl Placement {
    fn of(sizes: impl Iterator<Item = Estimate> + Clone) -> Self {
        Self { transposes: sizes.clone().count(), bytes: sizes.sum() }
    }
}

/// By tensor, the size of each transpose of it that copies something, and why that stays.
pub struct Copies(BTreeMap<Tensor, Vec<(Estimate, Option<String>)>>);

impl Copies {
    /// Each transpose counts for the first tensor above it that no transpose makes.
    pub fn at(model: &Model, Run { trace, cursor: state, roles, .. }: &Run) -> Self {
        let misses = trace.remarks.iter().filter(|remark| remark.is_missed());
        let reasons: foldhash::HashMap<_, _> =
            misses.filter_map(|remark| Some((remark.subject.node()?, &remark.message))).collect();
        let (graph, assumed) = (&state.graph, Assumed::new(model, state, roles));
        let mut roots = foldhash::HashMap::<NodeId, _>::default();
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for (id, is_copy) in cost::transposes(state, roles) {
            let Some(input) = graph[id].input(0) else { continue };
            let root = roots.get(&input.node).copied().unwrap_or(input);
            roots.insert(id, root);
            if is_copy {
                let function = graph.body_of(id).map(|body| graph.body(body).name.to_string());
                let size = assumed.size(&state.shapes, input, state.shapes[id.output(0)].shape.rank().unwrap_or(0));
                copies
                    .entry((function, graph[root.node].name.to_string(), root.port()))
                    .or_default()
                    .push((size, reasons.get(&id).map(|&reason| reason.clone())));
            }
        }
        Self(copies)
    }

    /// Runs the passes as far as the first `layout`, with this strategy.
    pub fn with(strategy: Strategy, model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Self, RunError> {
        let mut config = config.clone();
        let earlier = config
            .passes
            .iter()
            .copied()
            .take_while(|&pass| pass != &layout::PASS && !pass.makes_clusters() && !pass.is_plugin());
        config.passes = earlier.chain([&layout::PASS]).collect();
        select(&mut config, strategy);
        let run = run::run(model, &config, cancelled)?;
        if let Some(first) = run.problems.first() {
            return Err(RunError::Problems { first: first.clone(), more: 0 });
        }
        match &run.halt {
            Some(halt) => Err(halt.clone().into()),
            None => Ok(Self::at(model, &run)),
        }
    }
}

impl Comparison {
    pub fn new(Copies(grappler): &Copies, Copies(optimal): &Copies) -> Self {
        let difference = |tensor: &Tensor| {
            let sides = [grappler, optimal].map(|all| all.get(tensor).map_or(&[][..], Vec::as_slice));
            let reason = sides.iter().max_by_key(|copies| copies.len())?.first()?.1.clone();
            let [grappler, optimal] = sides.map(|copies| Placement::of(copies.iter().map(|copy| copy.0)));
            let (function, node, port) = tensor.clone();
            (grappler.transposes != optimal.transposes).then_some(Difference {
                function,
                node,
                port,
                grappler,
                optimal,
                reason,
            })
        };
        let differences = grappler.keys().merge(optimal.keys()).dedup().filter_map(difference);
        let differences =
            differences.sorted_by_key(|at| Reverse(at.grappler.bytes.bytes.abs_diff(at.optimal.bytes.bytes))).collect();
        let [grappler, optimal] =
            [grappler, optimal].map(|all| Placement::of(all.values().flatten().map(|copy| copy.0)));
        Self { grappler, optimal, differences }
    }

    /// One sentence on what TensorFlow leaves on the table.
    pub fn verdict(&self) -> String {
        let (greedy, least) = (self.grappler.bytes, self.optimal.bytes);
        let share = match 100.0 * greedy.bytes.saturating_sub(least.bytes) as f64 / greedy.bytes.max(1) as f64 {
            0.0 => "None".to_owned(),
            ..0.5 => "Under 1%".to_owned(),
            share => format!("{share:.0}%"),
        };
        let is_assumed = greedy.is_assumed || least.is_assumed;
        let assumption = if is_assumed { format!(", if {}", cost::assumption()) } else { String::new() };
        format!("{share} of the bytes that Grappler's layout pass transposes are avoidable{assumption}.")
    }
}
