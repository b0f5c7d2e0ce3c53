//! A model with its run, and all that is worked out once for it.

use std::{
    cmp::Reverse,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::colouring::CATEGORIES;
use super::document::Link;
use crate::{
    engine::{
        config::Config,
        functions::Callers,
        graph::{NodeId, Problem},
        model::Model,
        passes::{Pass, cluster::Cut},
        run::{self, Run},
        shapes::Size,
        trace::{Code, Counts},
    },
    formats::{self, FileError},
    scene::Hierarchy,
};

const EXAMPLE: &str = include_str!("../../assets/examples/residual_block.pbtxt");

/// It is made off the UI thread, and never changes.
pub struct Analysis {
    /// `None` for the example.
    pub path: Option<PathBuf>,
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
    pub fn read(path: Option<&PathBuf>, config: &Config) -> Result<Model, String> {
        match path {
            Some(path) => formats::read_source(path, &config.source).map_err(|error: FileError| error.to_string()),
            None => formats::parse_model(EXAMPLE.as_bytes().into()),
        }
    }

    /// `begin` is told of each pass.
    pub fn new(
        path: Option<PathBuf>,
        model: Arc<Model>,
        config: Config,
        cancelled: &AtomicBool,
        begin: impl Fn(Pass),
    ) -> Result<Self, String> {
        let run = run::run_with(&model, &config, cancelled, |pass, job, recorder| {
            begin(pass);
            pass.run(job, recorder)
        })?;
        Ok(Self::of(path, model, config, run))
    }

    pub fn preview(path: Option<PathBuf>, model: Arc<Model>, config: Config) -> Result<Self, String> {
        let run = run::run(&model, &Config { passes: Vec::new(), ..config.clone() }, &AtomicBool::new(false))?;
        Ok(Self { is_preview: run.problems.is_empty(), ..Self::of(path, model, config, run) })
    }

    fn of(path: Option<PathBuf>, model: Arc<Model>, config: Config, mut run: Run) -> Self {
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
        let crossings =
            clusters.map(|cluster| cluster.function.crossing(&run.cursor.graph, &run.cursor.shapes)).collect();
        let faulty =
            run.problems.iter().flat_map(|problem| problem.others.iter().chain([&problem.node])).copied().collect();
        Self {
            checkpoint_fault: model.checkpoint_fault(),
            path,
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
        let Some(path) = &self.path else { return "example".to_owned() };
        path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    }
}

/// What a miss costs in each run: the bytes that a transpose copies, or that cross a cut.
pub fn cost(run: &Run, remark: usize) -> Option<Size> {
    let (remark, graph) = (&run.trace.remarks[remark], &run.cursor.graph);
    let tensor = match Cut::of(remark) {
        Some(cut) => Link::across(graph, cut).from,
        None => remark.nodes.first().filter(|&&id| graph[id].is("Transpose"))?.output(0),
    };
    (!tensor.is_control()).then(|| run.cursor.shapes[tensor].size())
}

fn total_cost(run: &Run, remarks: &[usize]) -> Size {
    remarks.iter().filter_map(|&remark| cost(run, remark)).sum()
}
