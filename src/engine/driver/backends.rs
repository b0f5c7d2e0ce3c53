//! What each backend makes of one graph: how much it covers, in how many pieces, and what crosses their boundaries.

use std::sync::atomic::AtomicBool;

use super::{Config, Run, RunError, run};
use crate::engine::{
    infer::{Size, calls},
    ir::{Model, Node},
    passes::{pass::Pass, registry},
    trace::{Fix, Hint, Step},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    pub pass: &'static Pass,
    /// The nodes that the fetches need and that compute something, before the backend's pass.
    pub working: usize,
    /// How many of those are in a cluster.
    pub covered: usize,
    pub clusters: usize,
    pub crossing: Size,
    /// Set if the backend expects other passes to have run first.
    pub preparation: Option<Hint>,
}

impl Backend {
    /// What TensorFlow has to schedule: each cluster, and each working node outside.
    pub fn pieces(&self) -> usize {
        self.clusters + self.working - self.covered
    }

    /// Rounded down, so that 100 means all.
    pub fn percent_covered(&self) -> usize {
        100 * self.covered / self.working.max(1)
    }
}

/// The config with this backend as its last pass, and no other backend or plugin.
pub fn with_backend(config: &Config, backend: &'static Pass) -> Config {
    let mut passes = shared_passes(config);
    passes.push(backend);
    Config { passes, ..config.clone() }
}

/// The passes that make the graph which every backend is given.
pub fn shared_passes(config: &Config) -> Vec<&'static Pass> {
    config.passes.iter().copied().filter(|pass| !pass.makes_clusters() && !pass.is_plugin()).collect()
}

/// Runs each pass that clusters.
pub fn compare(model: &Model, config: &Config, cancelled: &AtomicBool) -> Result<Vec<Backend>, RunError> {
    let mut backends = Vec::new();
    for &pass in registry::PASSES.iter().filter(|pass| pass.makes_clusters()) {
        let run = run::run(model, &with_backend(config, pass), cancelled)?.without_problems()?;
        if let Some(halt) = run.halt {
            return Err(halt.into());
        }
        backends.push(measure(pass, &run));
    }
    Ok(backends)
}

/// The backends differ in whether they count constants and the like as members, so none of those counts here.
pub(super) fn works(node: &Node) -> bool {
    !matches!(node.op.name(), "Const" | "Identity" | "IdentityN" | "NoOp") && !node.op.is_variable() && !node.is_port()
}

/// `pass` is the run's last.
fn measure(pass: &'static Pass, run: &Run) -> Backend {
    let trace = &run.trace;
    let phases = trace.passes.last().map_or(&[][..], |record| &trace.phases[record.phases.clone()]);
    let mut before = run.cursor.clone();
    before.seek(trace, phases.first().map_or(Step::ORIGINAL, |phase| phase.step_before()));

    let clustering = run.clustering();
    let mut backend = Backend {
        pass,
        working: 0,
        covered: 0,
        clusters: clustering.all.iter().filter(|cluster| cluster.pass.is_some()).count(),
        crossing: clustering
            .all
            .iter()
            .filter(|cluster| cluster.pass.is_some())
            .map(|cluster| cluster.bytes_crossing(&run.cursor))
            .sum(),
        preparation: None,
    };
    for id in calls::fetched(&before.graph, &run.roles) {
        if works(&before.graph[id]) && !run.roles.is_fed(id) {
            backend.working += 1;
            if clustering.holding(id).is_some_and(|cluster| clustering.all[cluster].pass.is_some()) {
                backend.covered += 1;
            }
        }
    }
    let mut on_whole_graph = phases.iter().flat_map(|phase| trace.remarks_on_whole_graph(phase));
    backend.preparation =
        on_whole_graph.find(|remark| matches!(remark.fix(), Some(Fix::RunFirst(_)))).and_then(|remark| remark.hint);
    backend
}
