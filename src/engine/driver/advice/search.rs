//! Tries the candidates, takes the best, and tries the next ones on top of it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use itertools::Itertools;

use super::{
    ChangeKind, Effort, Entry,
    candidates::{self, Candidate},
    change::{self, Change},
    figures::Figures,
};
use crate::{
    base::parallel,
    engine::{
        driver::{Config, Run, trial, trial::Start},
        infer::calls,
        ir::Model,
        passes::pass::Pass,
    },
};

const LONGEST_PLAN: usize = 5;
const MOST_ALTERNATIVES: usize = 5;
/// A change to the model comes before a mere option only if it gains this many times as much.
const MODEL_HANDICAP: f64 = 2.0;

// The budget and the cost of a trial are in nodes times passes. `benches/advice.py` shows what these figures come to.
const QUICK_RUNS: usize = 3;
/// Starting the process, reading and writing take as long as this, whatever the graph.
const QUICK_FLOOR: usize = 3_000;
/// Above this, a quick search would double a memory that is large already.
const QUICK_CEILING: usize = 60_000;
const THOROUGH_FACTOR: usize = 20;
const TRIAL_OVERHEAD: usize = 100;

/// A run that the next trials build on.
struct Base<'a> {
    config: Config,
    run: Held<'a>,
    figures: Figures,
    /// The changes that have led here from the user's own run.
    changes: Vec<Change>,
    /// Set if `run` has started from there, and so cannot give a start of its own.
    inherited_start: Option<Arc<Start>>,
}

enum Held<'a> {
    Users(&'a Run),
    Trial(Box<Run>),
}

impl Base<'_> {
    fn run(&self) -> &Run {
        match &self.run {
            Held::Users(run) => run,
            Held::Trial(run) => run,
        }
    }
}

/// A candidate that has shown a gain.
struct Success {
    change: Change,
    entry: Entry,
    /// By measured time, and then by the other figures.
    gain: (f64, f64),
    run: Box<Run>,
    start: Option<Arc<Start>>,
}

impl Success {
    fn rank(&self) -> (f64, f64) {
        let handicap = if self.entry.kind == ChangeKind::Model { MODEL_HANDICAP } else { 1.0 };
        (self.gain.0 / handicap, self.gain.1 / handicap)
    }
}

fn best_first(a: (f64, f64), b: (f64, f64)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
}

struct Search<'a> {
    model: &'a Model,
    cancelled: &'a AtomicBool,
    announce: &'a (dyn Fn(String) + Sync),
    budget: usize,
    /// The nodes of the file that the fetches reach.
    file_nodes: usize,
    trials: AtomicUsize,
    untried: usize,
}

/// Returns the entries, and how many candidates were left untried.
pub fn run(
    model: &Model,
    config: &Config,
    run: &Run,
    figures: Figures,
    effort: Effort,
    cancelled: &AtomicBool,
    announce: &(dyn Fn(String) + Sync),
) -> (Vec<Entry>, usize) {
    let file_nodes = run.file_node_count();
    let quick = (QUICK_RUNS * file_nodes * working_passes(run) + QUICK_FLOOR).min(QUICK_CEILING);
    let budget = if effort == Effort::Thorough { THOROUGH_FACTOR * quick } else { quick };
    let mut search = Search { model, cancelled, announce, budget, file_nodes, trials: AtomicUsize::new(0), untried: 0 };
    // A trial may start from any step of the run before it.
    let config = Config { wants_only_result: false, ..config.clone() };
    let mut base = Base { config, run: Held::Users(run), figures, changes: Vec::new(), inherited_start: None };

    let mut plan = Vec::new();
    let mut alternatives: Vec<(Change, Entry, (f64, f64))> = Vec::new();
    while plan.len() < LONGEST_PLAN {
        let has_changed_model = plan.iter().any(|entry: &Entry| entry.kind == ChangeKind::Model);
        let mut successes = search.round(&base, has_changed_model).into_iter();
        let Some(best) = successes.next() else { break };
        for Success { change, entry, gain, .. } in successes {
            alternatives.retain(|(earlier, ..)| *earlier != change);
            alternatives.push((change, entry, gain));
        }
        alternatives.retain(|(change, ..)| *change != best.change);
        base.changes.push(best.change);
        base = Base {
            config: best.entry.config.clone(),
            run: Held::Trial(best.run),
            figures: best.entry.after,
            changes: base.changes,
            inherited_start: best.start,
        };
        plan.push(best.entry);
    }
    alternatives.sort_by(|(_, _, a), (_, _, b)| best_first(*a, *b));
    plan.extend(alternatives.into_iter().take(MOST_ALTERNATIVES).map(|(_, entry, _)| entry));
    (plan, search.untried)
}

/// The passes that have done anything. A backend counts twice, for its ranking of blockers.
fn working_passes(run: &Run) -> usize {
    let working = run.trace.passes.iter().filter(|record| !run.trace.rewrites_of(record).is_empty());
    working.map(|record| if record.findings.is_some() { 2 } else { 1 }).sum::<usize>().max(1)
}

impl Search<'_> {
    /// The candidates that gain something on top of `base`, the best first. Once the plan has changed the model, no
    /// options could give the figures of a further setting.
    fn round(&mut self, base: &Base, has_changed_model: bool) -> Vec<Success> {
        let mut waiting = Vec::new();
        for candidate in candidates::for_run(self.model, &base.config, base.run(), &base.figures) {
            if (candidate.kind == ChangeKind::Model || !has_changed_model)
                && let Some(config) = candidate.change.applied_to(&base.config)
            {
                waiting.push((candidate, config));
            }
        }
        if waiting.is_empty() || self.cancelled.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let own_start = || Start::of(self.model, &base.config, base.run()).map(Arc::new);
        let start = base.inherited_start.clone().or_else(own_start);

        // A part of the budget is kept for the next rounds, unless that would leave fewer than two trials.
        let reserve = self.budget / 3;
        let mut trials = Vec::new();
        for (candidate, config) in waiting {
            let start = start.clone().filter(|start| start.suits(&config));
            let cost = self.cost(base.run(), &config, start.is_some());
            if cost + if trials.len() < 2 { 0 } else { reserve } <= self.budget {
                self.budget -= cost;
                trials.push((candidate, config, start));
            } else {
                self.untried += 1;
            }
        }

        let next = AtomicUsize::new(0);
        let work = || {
            let mut successes = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some((candidate, config, start)) = trials.get(index) else { return successes };
                successes.extend(self.try_one(base, candidate, config, start).map(|success| (index, success)));
            }
        };
        let (own, other) = if trials.len() > 1 { parallel::both(work, work) } else { (work(), Vec::new()) };
        let successes = own.into_iter().chain(other);
        let ranked = successes.sorted_by(|(i, a), (j, b)| best_first(a.rank(), b.rank()).then(i.cmp(j)));
        ranked.map(|(_, success)| success).collect()
    }

    fn cost(&self, run: &Run, config: &Config, resumes: bool) -> usize {
        let is_idle = |name| run.trace.passes.iter().any(|record| record.pass.name == name && record.phases.is_empty());
        let is_done = |pass: &Pass| resumes && pass.prepares();
        let passes = config.passes.iter().filter(|pass| !is_idle(pass.name) && !is_done(pass)).count();
        let nodes = if resumes {
            let clustered: usize = run.clustering().all.iter().map(|cluster| cluster.members.len()).sum();
            calls::running(&run.cursor.graph, &run.roles).count() + clustered
        } else {
            self.file_nodes
        };
        TRIAL_OVERHEAD + nodes * passes
    }

    fn try_one(
        &self,
        base: &Base,
        candidate: &Candidate,
        config: &Config,
        start: &Option<Arc<Start>>,
    ) -> Option<Success> {
        let number = self.trials.fetch_add(1, Ordering::Relaxed) + 1;
        (self.announce)(format!("Looking for advice: trial {number}"));
        let run = trial::run(self.model, config, start.as_deref(), self.cancelled)?;
        let after = Figures::of(self.model, &run);
        let mut before = base.figures;
        if candidate.kind == ChangeKind::Feed && !before.transposed.exact {
            // Bytes that were unknown before are neither a loss nor a gain.
            before.transposed.bytes = after.transposed.bytes;
        }
        if !after.is_no_worse_than(&before, candidate.kind == ChangeKind::Passes) {
            return None;
        }
        let gain = after.gain_over(&before)?;

        let mut changes = base.changes.clone();
        changes.push(candidate.change.clone());
        let graph = &base.run().cursor.graph;
        let entry = Entry {
            kind: candidate.kind,
            nodes: candidate.nodes.iter().map(|&id| graph.full_name(id)).collect(),
            message: candidate.message.clone(),
            options: if candidate.kind == ChangeKind::Model { None } else { change::options(&changes, config) },
            builds_on: base.changes.len(),
            before: base.figures,
            after,
            config: config.clone(),
        };
        Some(Success { change: candidate.change.clone(), entry, gain, run: Box::new(run), start: start.clone() })
    }
}
