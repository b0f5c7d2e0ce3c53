//! Runs somebody else's optimizer, a Grappler plugin, as a pass.
//!
//! The engine only asks an [`Optimizer`] for a graph, and works out what changed. `crate::external::plugin` runs the
//! native code. The result is taken if it is well formed and keeps the preserved nodes. Whether it still computes the
//! same is up to the plugin.
//!
//! ```text
//! x → MatMul → BiasAdd → y    with a plugin that fuses becomes    x → _FusedMatMul → y
//! ```

mod error;
mod optimize;
mod optimizer;
mod register;
mod registrations;
mod settings;

use self::error::PluginFailed;
pub use self::{
    optimizer::{Answer, Item, Limits, Optimizer},
    registrations::{Registration, Registrations, TOGGLES, switch_off},
    settings::Settings,
};
use super::{
    feeds,
    feeds::Assumption,
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    prepare::PREPARATION,
    settings::defaults,
};
use crate::engine::trace::{Code, Halt, PassInfo, PhaseInfo, Recorder, Stage};

pub mod codes {
    crate::engine::trace::codes! {
        /// The plugin has named its device type, and the passes that it switches off.
        REGISTERED "plugin-registered" Routine "Plugin registered",
        /// The plugin imports functions of TensorFlow that passlens lacks. It fails only if it calls one of them.
        UNRESOLVED "plugin-unresolved" Warning "The plugin needs more of TensorFlow",
        /// Two active plugins switch off different passes. Each veto holds for all.
        CONFLICT "plugin-conflict" Warning "Plugins disagree on a pass",
        /// A pass does not run, because a plugin switches it off, or because it cannot run when passlens is itself a
        /// plugin inside TensorFlow. The message says which.
        SWITCHED_OFF "switched-off" Warning "Pass switched off",
        /// The plugin is not called, because no node is on a device of its type.
        INACTIVE "plugin-inactive" Warning "The plugin has no device here",
        /// This is one group of differences between the graph that the plugin was given and the graph that it returned.
        REWROTE "plugin-rewrote" Routine "Rewritten by the plugin",
        /// The plugin returned the graph that it was given, or answered `ABORTED`.
        UNCHANGED "plugin-unchanged" Routine "The plugin changed nothing",
        /// The plugin printed this text during the call.
        PRINTED "plugin-printed" Routine "What the plugin printed",
        /// The graph has calls, and a plugin does not see the bodies of functions.
        FUNCTIONS_HIDDEN "plugin-functions-hidden" Costly "Functions not shown to the plugin",
        /// The plugin added functions to the library. They are dropped, as TensorFlow drops them too.
        FUNCTIONS_LOST "plugin-functions-lost" Warning "The plugin's functions are dropped",
    }
}

/// A message lists no more names than this.
const MAX_NAMES: usize = 20;

const fn plugin_pass(name: &'static str, title: &'static str) -> Pass {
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
    plugin_pass("plugin", "Plugin"),
    plugin_pass("plugin-2", "Plugin 2"),
    plugin_pass("plugin-3", "Plugin 3"),
    plugin_pass("plugin-4", "Plugin 4"),
    plugin_pass("plugin-5", "Plugin 5"),
    plugin_pass("plugin-6", "Plugin 6"),
    plugin_pass("plugin-7", "Plugin 7"),
    plugin_pass("plugin-8", "Plugin 8"),
];

static PHASES: &[&PhaseInfo] = &[&feeds::FEEDS, &register::PHASE, &optimize::PHASE];
static CODES: &[&[&Code]] = &[codes::ALL, feeds::codes::ALL];

/// Which of the loaded plugins a pass runs.
pub fn index_of(pass: &Pass) -> Option<usize> {
    PASSES.iter().position(|own| own == pass)
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let index = index_of(job.pass).expect("only a plugin's pass runs this");
    // A plugin is told the sizes of the feeds.
    feeds::phase(job, Assumption::Sizes, recorder)?;
    let plugin = &*job.settings::<Settings>().loaded[index];
    match register_and_optimize(index, plugin, job, recorder) {
        Ok(()) => {
            recorder.summarize_pass(plugin.name());
            Ok(())
        }
        Err(cause @ (Halt::Failed(_) | Halt::Broke { .. })) => {
            Err(Halt::failed(PluginFailed { path: plugin.path().to_owned(), cause }))
        }
        Err(halt @ (Halt::Cancelled | Halt::Crashed { .. })) => Err(halt),
    }
}

fn register_and_optimize(index: usize, plugin: &dyn Optimizer, job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let is_active = register::run(index, job, recorder)?;
    if is_active {
        optimize::run(plugin, job, recorder)?;
    }
    Ok(())
}
