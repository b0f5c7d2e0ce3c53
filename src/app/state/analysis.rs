//! A model with its run, and all that is worked out once for that run.

use std::{
    cmp::Reverse,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::cost::{Cost, RemarkGroup, notable_by_cost};
use crate::{
    app::style::theme::CATEGORIES,
    engine::{
        driver::{
            Config, ConfigError, Run,
            advice::{Advice, Effort},
            run,
            times::{Ranking, Times},
        },
        infer::{Size, functions::Callers, outputs::LikelyOutput},
        ir::{BodyId, Graph, Model, NodeId, Problem, RolesError},
        trace::{Counts, Cursor, Halt, Step},
    },
    external::opening,
    formats::{FileError, Footprint, Inputs, flatten, workspace::Origin},
    scene::Hierarchy,
};

/// Why there is no run to look at.
#[derive(Debug, thiserror::Error)]
pub enum AnalysisError {
    #[error(transparent)]
    Read(#[from] FileError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Roles(#[from] RolesError),
    /// One of the user's edits cannot be made, which is a mistake in the config.
    #[error(transparent)]
    Edit(Halt),
}

/// An analysis is made off the UI thread, and never changes but for its advice, which comes later.
pub struct Analysis {
    pub origin: Origin,
    pub model: Arc<Model>,
    pub config: Config,
    pub run: Run,
    /// No other analysis has the same number.
    pub serial: u64,
    /// Whether the passes have not run yet. A large graph is shown while they do.
    pub is_preview: bool,
    pub hierarchy: Hierarchy,
    /// The devices that most nodes name, as many as there are colours.
    pub common_devices: Vec<SmolStr>,
    pub callers: Callers,
    /// By phase: how many nodes it adds, removes and changes.
    pub phase_counts: Vec<Counts>,
    /// By cluster: the bytes that enter and leave it.
    pub bytes_crossing: Vec<Size>,
    /// By cluster: the remarks that find fault with it as a whole.
    pub caveats: Vec<Vec<usize>>,
    /// The remarks that are not routine. Warnings come first, then the costliest groups, each with its costliest
    /// remarks first.
    pub notable: Vec<RemarkGroup>,
    /// By group of `notable`.
    pub notable_costs: Vec<Cost>,
    /// One for each profile.
    pub times: Vec<Times>,
    pub ranking: Ranking,
    /// Why passes left the whole graph alone, as indices of remarks.
    pub whole_graph_misses: Vec<usize>,
    /// What is odd about the graph, and blocks nothing.
    pub notes: Vec<Problem>,
    pub checkpoint_fault: Option<String>,
    /// The nodes that have a part in a problem.
    pub faulty: HashSet<NodeId>,
    pub inference: Option<InferenceGain>,
    /// What to offer as fetches, in a graph that has more unread nodes than a person would call outputs.
    pub likely_outputs: Vec<LikelyOutput>,
    /// The signatures' keys for their inputs and outputs.
    pub port_names: HashMap<NodeId, String>,
    pub advice: OnceLock<Advice>,
    /// What the search for advice is doing.
    advice_progress: Mutex<String>,
}

/// What the passes of `inference` have made of the model.
pub struct InferenceGain {
    /// Their last step.
    pub step: Step,
    pub before: Footprint,
    pub after: Footprint,
}

impl InferenceGain {
    /// Leaves the run's cursor where it was.
    fn of(model: &Model, run: &mut Run) -> Option<Self> {
        let step = run.end_of_inference()?;
        let last = run.cursor.step();
        run.cursor.seek(&run.trace, step);
        let after = Footprint::of(model, &run.cursor.graph);
        run.cursor.seek(&run.trace, last);
        Some(Self { step, before: Footprint::of(model, &model.graph), after })
    }
}

impl Analysis {
    pub fn read(origin: &Origin, config: &Config, cancelled: &AtomicBool) -> Result<Arc<Model>, AnalysisError> {
        let model = match origin {
            Origin::File(path) => opening::read(path, &config.source(), cancelled)?,
            Origin::Text(..) => origin.read(&config.source())?,
        };
        Ok(Arc::new(flatten::for_names_in(model, config, cancelled)))
    }

    /// Runs the passes. `announce` is told as each begins.
    pub fn new(
        origin: Origin,
        model: Arc<Model>,
        config: Config,
        cancelled: &AtomicBool,
        announce: impl Fn(String),
    ) -> Result<Self, AnalysisError> {
        config.check()?;
        let run = run::run_announcing(&model, &config, cancelled, announce)?;
        if let Some(halt) = &run.halt
            && run.trace.passes.last().is_some_and(|last| last.pass.is_edit())
        {
            return Err(AnalysisError::Edit(halt.clone()));
        }
        Ok(Self::of(origin, model, config, run))
    }

    /// The graph with its shapes, before any pass.
    pub fn preview(origin: Origin, model: Arc<Model>, config: Config) -> Result<Self, AnalysisError> {
        config.check()?;
        let run = run::survey(&model, &config)?;
        // No pass would run on a graph with problems, so its analysis is complete.
        let is_preview = run.problems.is_empty();
        Ok(Self { is_preview, ..Self::of(origin, model, config, run) })
    }

    /// Fills in [`Self::advice`], unless it is there already.
    pub fn find_advice(&self, effort: Effort, cancelled: &AtomicBool) {
        let announce = |activity| {
            if let Ok(mut progress) = self.advice_progress.lock() {
                *progress = activity;
            }
        };
        if self.advice.get().is_some() {
            return;
        }
        let advice = Advice::find(&self.model, &self.config, &self.run, effort, cancelled, &announce);
        if !cancelled.load(Ordering::Relaxed) {
            self.advice.get_or_init(|| advice);
        }
    }

    pub fn advice_progress(&self) -> String {
        self.advice_progress.lock().map(|progress| progress.clone()).unwrap_or_default()
    }

    pub fn cursor_at(&self, step: Step) -> Cursor {
        let mut cursor = self.run.cursor.clone();
        cursor.seek(&self.run.trace, step);
        cursor
    }

    fn of(origin: Origin, model: Arc<Model>, config: Config, mut run: Run) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let inference = InferenceGain::of(&model, &mut run);
        let callers = run.open_functions(&model);
        let hierarchy = Hierarchy::of_model(&model, &run);
        let times = Times::all(&model, &run);
        let (notable, notable_costs) = notable_by_cost(&run, times.first());
        let trace = &run.trace;
        let clusters = &run.clustering().all;
        let faults = run.problems.iter().chain(&run.layout_faults);
        let faulty = faults.flat_map(|problem| problem.others.iter().chain([&problem.node]));
        Self {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            is_preview: false,
            inference,
            likely_outputs: run.outputs_to_offer(&model),
            port_names: port_names(&model, &run),
            advice: OnceLock::new(),
            advice_progress: Mutex::new("Looking for advice".to_owned()),
            hierarchy,
            common_devices: common_devices(&model.graph),
            callers,
            phase_counts: trace.phases.iter().map(|phase| Counts::of(trace.edits(phase.rewrites.clone()))).collect(),
            bytes_crossing: clusters.iter().map(|cluster| cluster.bytes_crossing(&run.cursor)).collect(),
            caveats: caveats(&run),
            notable,
            notable_costs,
            ranking: Ranking::new(&run, &times),
            times,
            whole_graph_misses: trace.whole_graph_misses().collect(),
            notes: run.notes(&model),
            checkpoint_fault: model.checkpoint_fault(),
            faulty: faulty.copied().collect(),
            origin,
            model,
            config,
            run,
        }
    }

    pub fn name(&self) -> String {
        if let Some(capture) = self.model.capture() {
            return format!("{}: {}", self.origin.name(), capture.name);
        }
        match &self.config.compare {
            Some(second) => format!("{} → {}", self.origin.name(), Origin::File(second.into()).name()),
            None => self.origin.name(),
        }
    }

    /// [`Self::name`], with the target if that is only assumed and decides anything.
    pub fn heading(&self) -> String {
        let trace = &self.run.trace;
        let target_decides = self.config.place
            && !self.is_recorded()
            && trace.passes.iter().any(|record| record.pass.assumes_gpu && !trace.is_irrelevant(record));
        if self.config.target.is_none() && target_decides {
            return format!("{} · {} assumed", self.name(), self.config.target().title());
        }
        self.name()
    }

    /// The files that nothing may be saved over.
    pub fn inputs(&self) -> Inputs {
        Inputs::of(self.origin.path(), &self.model, &self.config)
    }

    /// Whether the steps are the differences between graphs that another program made.
    pub fn is_recorded(&self) -> bool {
        self.model.recording.is_some()
    }

    /// Whether a body has a scene for each phase. A body that no pass can edit has only one.
    pub fn has_scene_per_phase(&self, body: Option<BodyId>) -> bool {
        body.is_none_or(|body| self.run.cursor.graph.body(body).is_editable())
    }

    /// The first phase that has the same scene as `phase`, where `None` is the original. Phases that change no node,
    /// one after the other, share a scene.
    pub fn first_phase_alike(&self, phase: Option<usize>) -> Option<usize> {
        let is_idle = |phase: usize| {
            self.phase_counts[phase] == Counts::default() && !self.run.trace.phases[phase].pass.makes_clusters()
        };
        let phase = phase?;
        if !is_idle(phase) {
            return Some(phase);
        }
        let last_busy = (0..phase).rfind(|&earlier| !is_idle(earlier))?;
        Some(last_busy + 1)
    }
}

fn port_names(model: &Model, run: &Run) -> HashMap<NodeId, String> {
    // A call with several results has several keys, and is better known by its name.
    let is_single = |id: &&NodeId| run.cursor.shapes.outputs(**id).len() == 1;
    let ends = run.roles.inputs.iter().chain(&run.roles.fetches).filter(is_single);
    ends.filter_map(|&id| Some((id, model.port_name(id)?.to_owned()))).collect()
}

fn common_devices(graph: &Graph) -> Vec<SmolStr> {
    let counts = graph.ids().map(|id| &graph[id].device).filter(|device| !device.is_empty()).counts();
    let commonest_first = counts.into_iter().sorted_by_key(|&(device, count)| (Reverse(count), device));
    commonest_first.take(CATEGORIES).map(|(device, _)| device.clone()).collect()
}

fn caveats(run: &Run) -> Vec<Vec<usize>> {
    let clustering = run.clustering();
    let mut by_cluster = vec![Vec::new(); clustering.all.len()];
    if clustering.all.iter().all(|cluster| cluster.caveat.is_none()) {
        return by_cluster;
    }
    for (index, remark) in run.trace.remarks.iter().enumerate() {
        if let Some(cluster) = remark.subject.node().and_then(|id| clustering.holding(id))
            && clustering.all[cluster].caveat == Some(remark.code)
        {
            by_cluster[cluster].push(index);
        }
    }
    by_cluster
}
