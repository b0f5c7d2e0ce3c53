//! A model with its run, and all that is worked out once for it.

use std::{
    cmp::Reverse,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::{colouring::CATEGORIES, document::Link};
use crate::{
    engine::{
        driver::{Config, Run, run},
        infer::{Size, functions::Callers},
        ir::{Model, NodeId, Problem},
        trace::{Code, Counts},
    },
    formats::{Inputs, workspace::Origin},
    scene::Hierarchy,
};

/// It is made off the UI thread, and never changes.
pub struct Analysis {
    pub origin: Origin,
    pub model: Arc<Model>,
    pub config: Config,
    pub run: Run,
    /// Unlike that of any other analysis.
    pub serial: u64,
    /// Whether the passes have not run yet. A large graph is shown while they do.
    pub is_preview: bool,
    pub hierarchy: Hierarchy,
    /// The most common ones.
    pub devices: Vec<SmolStr>,
    pub callers: Callers,
    /// By phase.
    pub counts: Vec<Counts>,
    /// By cluster.
    pub crossings: Vec<Size>,
    /// Warnings first, then the costliest groups, each with its costliest remarks first.
    pub notable: Vec<(&'static Code, Vec<usize>)>,
    /// Why passes left the whole graph alone, as indices of remarks.
    pub general_misses: Vec<usize>,
    /// By group of `notable`.
    pub costs: Vec<Size>,
    /// What is odd about the graph, and blocks nothing.
    pub notes: Vec<Problem>,
    pub checkpoint_fault: Option<String>,
    /// The nodes that have a part in a problem.
    pub faulty: HashSet<NodeId>,
}

impl Analysis {
    pub fn read(origin: &Origin, config: &Config) -> Result<Arc<Model>, String> {
        origin.read(&config.source()).map(Arc::new).map_err(|error| error.to_string())
    }

    /// `begin` is told of each pass.
    pub fn new(
        origin: Origin,
        model: Arc<Model>,
        config: Config,
        cancelled: &AtomicBool,
        begin: impl Fn(String),
    ) -> Result<Self, String> {
        config.check().map_err(|error| error.to_string())?;
        let run = run::run_announcing(&model, &config, cancelled, begin)?;
        // An edit that cannot be made is a mistake in the config, and no result to look at.
        match run.halt.as_ref().filter(|_| run.trace.passes.last().is_some_and(|last| last.pass.is_edit())) {
            Some(halt) => Err(halt.to_string()),
            None => Ok(Self::of(origin, model, config, run)),
        }
    }

    pub fn preview(origin: Origin, model: Arc<Model>, config: Config) -> Result<Self, String> {
        config.check().map_err(|error| error.to_string())?;
        let run = run::survey(&model, &config)?;
        Ok(Self { is_preview: run.problems.is_empty(), ..Self::of(origin, model, config, run) })
    }

    fn of(origin: Origin, model: Arc<Model>, config: Config, mut run: Run) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let (serial, callers, hierarchy) =
            (SERIAL.fetch_add(1, Ordering::Relaxed), run.open_functions(&model), Hierarchy::of_model(&model, &run));
        let devices = model.graph.ids().map(|id| &model.graph[id].device).filter(|device| !device.is_empty()).counts();
        let devices = devices.into_iter().sorted_by_key(|&(device, count)| (Reverse(count), device));
        let devices = devices.take(CATEGORIES).map(|(device, _)| device.clone()).collect();
        let mut notable = run.trace.notable_remarks();
        notable.iter_mut().for_each(|(_, remarks)| {
            remarks.sort_by_cached_key(|&remark| Reverse(cost(&run, remark).map(|size| size.bytes)))
        });
        notable.sort_by_cached_key(|(code, remarks)| (code.weight, Reverse(total_cost(&run, remarks).bytes)));
        let general_misses = run.trace.whole_graph_misses().collect();
        let costs = notable.iter().map(|(_, remarks)| total_cost(&run, remarks)).collect();
        let counts = run.trace.phases.iter().map(|phase| Counts::of(run.trace.edits(phase.rewrites.clone()))).collect();
        let notes = run.notes(&model);
        let clusters = run.clustering().all.iter();
        let crossings = clusters.map(|cluster| run.cursor.bytes_crossing(&cluster.function)).collect();
        let faulty =
            run.problems.iter().flat_map(|problem| problem.others.iter().chain([&problem.node])).copied().collect();
        Self {
            checkpoint_fault: model.checkpoint_fault(),
            origin,
            model,
            config,
            serial,
            is_preview: false,
            hierarchy,
            devices,
            callers,
            counts,
            crossings,
            faulty,
            notable,
            costs,
            general_misses,
            notes,
            run,
        }
    }

    pub fn name(&self) -> String {
        match &self.config.compare {
            Some(second) => format!("{} → {}", self.origin.name(), Origin::File(second.into()).name()),
            None => self.origin.name(),
        }
    }

    /// The files that nothing may be saved over.
    pub fn inputs(&self) -> Inputs {
        Inputs::of(self.origin.path(), &self.model, &self.config)
    }

    /// [`Self::name`], with the target if that is only assumed and decides anything.
    pub fn heading(&self) -> String {
        let decides = self.config.place
            && self
                .run
                .trace
                .passes
                .iter()
                .any(|record| record.pass.assumes_gpu && !self.run.trace.is_irrelevant(record));
        match self.config.target {
            None if decides => format!("{} · {} assumed", self.name(), self.config.target().title()),
            _ => self.name(),
        }
    }

    /// Whether its steps are the differences between graphs that something else made.
    pub fn is_recorded(&self) -> bool {
        self.model.recording.is_some()
    }
}

/// What a miss costs in each run: the bytes that a transpose copies, or that cross a cut.
pub fn cost(run: &Run, remark: usize) -> Option<Size> {
    let (remark, graph) = (&run.trace.remarks[remark], &run.cursor.graph);
    let tensor = match remark.cut() {
        Some(cut) => Link::across(graph, cut).from,
        None => remark.subject.node().filter(|&id| graph[id].is("Transpose"))?.output(0),
    };
    (!tensor.is_control()).then(|| run.cursor.shapes[tensor].size())
}

fn total_cost(run: &Run, remarks: &[usize]) -> Size {
    remarks.iter().filter_map(|&remark| cost(run, remark)).sum()
}
