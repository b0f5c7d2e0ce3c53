//! Somebody else's optimizer as a pass. `docs/plugins.md` describes it.
//!
//! The engine only asks an [`Optimizer`] for a graph, and works out what changed. `crate::external::plugin` runs the native code.

mod registrations;
mod settings;

use std::{collections::BTreeMap, fmt, path::Path, sync::atomic::AtomicBool, time::Duration};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use self::{
    registrations::{Registration, Registrations, TOGGLES, switch_off},
    settings::Settings,
};
use super::{
    feeds,
    feeds::Assumption,
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    prepare::{PREPARATION, PREPARE_FIRST},
    settings::defaults,
};
use crate::{
    base::words,
    engine::{
        diff::{Adoption, Leniency, Matching, Side},
        infer::{calls, calls::calls_of},
        ir::{Endpoints, Graph, Model, Roles, RolesError, Shape, problems},
        trace::{Code, Halt, Hint, PassInfo, PhaseInfo, Question, Recorder, Remark, Stage, Subject},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        REGISTERED "plugin-registered" Routine "Plugin registered",
        UNRESOLVED "plugin-unresolved" Warning "The plugin needs more of TensorFlow",
        CONFLICT "plugin-conflict" Warning "Plugins disagree on a pass",
        SWITCHED_OFF "switched-off" Warning "Pass switched off",
        INACTIVE "plugin-inactive" Warning "The plugin has no device here",
        REWROTE "plugin-rewrote" Routine "Rewritten by the plugin",
        UNCHANGED "plugin-unchanged" Routine "The plugin changed nothing",
        PRINTED "plugin-printed" Routine "What the plugin printed",
        FUNCTIONS_HIDDEN "plugin-functions-hidden" Costly "Functions not shown to the plugin",
        FUNCTIONS_LOST "plugin-functions-lost" Warning "The plugin's functions are dropped",
    }
}

const fn nth(name: &'static str, title: &'static str) -> Pass {
    Pass {
        phases: PHASES,
        codes: CODES,
        settings: Some(defaults::<Settings>),
        needs: PREPARATION,
        why_not_as_plugin: Some(NEEDS_FUNCTIONS),
        ..Pass::new(PassInfo::new(name, title, Stage::Plugin), run)
    }
}

/// One pass for each plugin that can be loaded.
pub static PASSES: [Pass; 8] = [
    nth("plugin", "Plugin"),
    nth("plugin-2", "Plugin 2"),
    nth("plugin-3", "Plugin 3"),
    nth("plugin-4", "Plugin 4"),
    nth("plugin-5", "Plugin 5"),
    nth("plugin-6", "Plugin 6"),
    nth("plugin-7", "Plugin 7"),
    nth("plugin-8", "Plugin 8"),
];

static PHASES: &[&PhaseInfo] = &[&feeds::FEEDS, &REGISTER, &OPTIMIZE];
static CODES: &[&[&Code]] = &[codes::ALL, feeds::codes::ALL];

/// Which of the loaded plugins a pass runs.
pub fn index_of(pass: &Pass) -> Option<usize> {
    PASSES.iter().position(|own| own == pass)
}

static REGISTER: PhaseInfo = PhaseInfo {
    name: "register",
    title: "Register",
    short_title: "Register",
    purpose: "The plugin names its device type, and the built-in passes that it switches off.",
};

static OPTIMIZE: PhaseInfo = PhaseInfo {
    name: "optimize",
    title: "Optimize",
    short_title: "Plugin",
    purpose: "The plugin is given the whole graph, and returns another. Each step here is one group of differences between the two.",
};

/// The failures of both calls are clauses that can follow the library's name.
pub trait Optimizer: fmt::Debug + Send + Sync {
    fn path(&self) -> &Path;

    fn register(&self, limits: Limits) -> Result<Registration, Halt>;

    /// `graph` is the model's, at some step.
    fn optimize(&self, model: &Model, graph: &Graph, item: &Item, limits: Limits) -> Answer;

    fn name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl PartialEq for dyn Optimizer {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub time: Duration,
    pub cancelled: &'a AtomicBool,
}

/// What goes with a graph, as in TensorFlow's `GrapplerItem`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    pub fetches: Vec<String>,
    pub preserved: Vec<String>,
    pub fed: Vec<String>,
    /// The shapes that the user gave.
    pub feed_shapes: BTreeMap<String, Option<Vec<i64>>>,
    /// Where the nodes without a device are said to be.
    pub default_device: Option<String>,
}

pub struct Answer {
    /// With the functions that the plugin was given. `None` if it says that nothing changed.
    pub result: Result<Option<Model>, Halt>,
    pub questions: Vec<Question>,
    pub printed: String,
    /// Those that only its result has.
    pub new_functions: Vec<String>,
}

impl Item {
    fn of(Job { model, devices, roles, .. }: Job, graph: &Graph) -> Self {
        let name = |id| model.graph[id].name.to_string();
        let is_there = |name: &String| graph.present(name).is_some();
        let shapes = roles.feed_shapes.iter();
        Self {
            fetches: roles.outputs.iter().map(|&output| graph.spell(output).to_string()).collect(),
            preserved: model.graph.ids().filter(|&id| roles.of(id).is_some()).map(name).filter(is_there).collect(),
            fed: roles.feeds.iter().copied().map(name).collect(),
            feed_shapes: shapes
                .map(|(&fed, shape)| (graph.spell(fed).to_string(), shape.dims().map(<[i64]>::to_vec)))
                .collect(),
            default_device: devices
                .place
                .then(|| format!("/job:localhost/replica:0/task:0/device:{}:0", devices.target().device_type())),
        }
    }

    /// The roles in a graph by itself, without its MetaGraph.
    pub fn roles_in(&self, model: &Model) -> Result<Roles, RolesError> {
        let shape = |dims: &Option<Vec<i64>>| dims.as_ref().map_or(Shape::ANY, |dims| dims.iter().copied().collect());
        let feed = self.feed_shapes.iter().map(|(name, dims)| (name.clone(), shape(dims))).collect();
        Roles::new(model, Endpoints { fetch: &self.fetches, feed: Some(&feed), ..Endpoints::default() })
    }
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let index = index_of(job.pass).expect("only a plugin's pass runs this");
    // A plugin is told the sizes of the feeds.
    feeds::phase(job, Assumption::Sizes, recorder)?;
    let plugin = &*job.settings::<Settings>().loaded[index];
    let outcome = register(index, job, recorder).and_then(|is_active| match is_active {
        true => recorder.phase(&OPTIMIZE, |recorder| optimize(plugin, job, recorder)),
        false => Ok(()),
    });
    outcome.map_err(|halt| match halt {
        Halt::Failed(cause) => Halt::failed(format!("the plugin {}: {cause}", plugin.path().display())),
        Halt::Broke { .. } => Halt::failed(format!("the plugin {}: {halt}", plugin.path().display())),
        Halt::Cancelled | Halt::Crashed { .. } => halt,
    })?;
    recorder.summarize_pass(plugin.name());
    Ok(())
}

/// Returns whether TensorFlow would call it for this graph.
fn register(index: usize, job: Job, recorder: &mut Recorder) -> Result<bool, Halt> {
    let (name, registration) = (
        job.settings::<Settings>().loaded[index].name(),
        job.settings::<Settings>().registrations.registration(index)?,
    );
    let Registration { device_type, vetoes, unresolved } = registration;
    let is_active = registration.is_active(&recorder.graph, job.devices);
    recorder.phase_giving(&REGISTER, if is_active { device_type } else { "no such device" }, |recorder| {
        let vetoed = if vetoes.is_empty() {
            "no pass".to_owned()
        } else {
            vetoes.iter().map(|toggle| job.settings::<Settings>().registrations.pass_of(toggle)).join(", ")
        };
        let message = format!("{name} registers for the device type {device_type}, and switches off {vetoed}.");
        recorder.remark(Remark::applied(&codes::REGISTERED, Subject::Graph, message));
        if !unresolved.is_empty() {
            let message = format!(
                "{name} imports what only TensorFlow has, and fails if it calls any of it: {}.",
                words::first_of(unresolved, 20)
            );
            recorder.remark(Remark::missed(&codes::UNRESOLVED, Subject::Graph, message));
        }
        job.settings::<Settings>()
            .registrations
            .disagreement(index)
            .into_iter()
            .for_each(|message| recorder.remark(Remark::missed(&codes::CONFLICT, Subject::Graph, message)));
        if !is_active {
            let message = format!("{name} is not called, because no node is on a device of its type, {device_type}.");
            recorder.remark(
                Remark::missed(&codes::INACTIVE, Subject::Graph, message)
                    .with_hint("Make that type the target, or place nodes on it."),
            );
        }
        Ok(is_active)
    })
}

fn optimize(plugin: &dyn Optimizer, job: Job, recorder: &mut Recorder) -> Result<String, Halt> {
    let (name, item) = (plugin.name(), Item::of(job, &recorder.graph));
    let limits = Limits { time: job.settings::<Settings>().timeout, cancelled: recorder.cancelled() };
    let Answer { result, questions, printed, new_functions } =
        plugin.optimize(job.model, &recorder.graph, &item, limits);
    recorder.report_questions(questions);
    let result = result?;

    let graph = &recorder.graph;
    let callers = calls::fetched(graph, job.roles).filter(|&id| !calls_of(&graph[id]).is_empty()).count();
    if callers > 0 {
        let message = format!(
            "{name} does not see the bodies of functions, and the fetches need {}.",
            words::count(callers, "call")
        );
        recorder.remark(
            Remark::missed(&codes::FUNCTIONS_HIDDEN, Subject::Graph, message)
                .with_hint(Hint::with_fix("Run the passes inline,freeze,fold,prune first.", &PREPARE_FIRST)),
        );
    }
    if !printed.is_empty() {
        recorder.remark(Remark::applied(&codes::PRINTED, Subject::Graph, format!("{name} printed: {printed}")));
    }
    if !new_functions.is_empty() {
        let message = format!(
            "{name} added {} to the library, and TensorFlow drops what a plugin adds there.",
            words::first_of(&new_functions, 20)
        );
        recorder.remark(Remark::missed(&codes::FUNCTIONS_LOST, Subject::Graph, message));
    }
    let rewrites = match &result {
        Some(result) => {
            check(result, &item).map_err(Halt::failed)?;
            adopt(&name, result, &item, recorder)?
        }
        None => 0,
    };
    if rewrites == 0 {
        let because = if result.is_some() {
            "returned the graph that it was given"
        } else {
            "answered ABORTED, which means that it changed nothing"
        };
        recorder.remark(Remark::missed(&codes::UNCHANGED, Subject::Graph, format!("{name} {because}.")));
    }
    Ok("no change".to_owned())
}

fn check(Model { graph, library, .. }: &Model, item: &Item) -> Result<(), String> {
    if let Some(lost) = item.preserved.iter().find(|name| graph.find(name).is_none()) {
        return Err(format!("its result lacks `{lost}`, which must be preserved"));
    }
    problems(graph, library).first().map_or(Ok(()), |problem| Err(format!("its result is broken: {}", problem.message)))
}

/// Returns the number of rewrites.
fn adopt(name: &str, result: &Model, item: &Item, recorder: &mut Recorder) -> Result<usize, Halt> {
    let roles = item.roles_in(result).map_err(|cause| Halt::failed(format!("its result is broken: {cause}")))?;
    let after = &Side::of(result, result.graph.clone(), roles).state;
    // In a graph that has devices throughout, the default one is a real one.
    let has_unplaced = recorder.graph.ids().any(|id| recorder.graph[id].device.is_empty());
    let leniency = Leniency {
        default_device: item.default_device.as_deref().filter(|_| has_unplaced),
        ignored: &[],
        keeps_shapes: true,
    };
    Adoption { after, matching: Matching::by_name(&recorder.graph, &after.graph), leniency }
        .make(recorder, |_, step| {
            Remark::applied(&codes::REWROTE, Subject::group(step.nodes), format!("{name} {}.", step.clauses))
        })
}
