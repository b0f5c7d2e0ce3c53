//! What a pass is: one descriptor, from which the command line, config files, the window and the manual take all that
//! they know of it.

use std::{fmt, ops::Deref};

use super::settings::{AnySettings, PassSettings, SettingsByType};
use crate::engine::{
    ir::{Devices, Endpoints, Model, Node, Roles},
    trace::{Code, Halt, PassInfo, PhaseInfo, Recorder},
};

pub struct Pass {
    pub info: PassInfo,
    pub run: fn(Job, &mut Recorder) -> Result<(), Halt>,
    /// Every phase that the pass can record, in order.
    pub phases: &'static [&'static PhaseInfo],
    /// Every code that its remarks can have: its own list, and those of the helpers that it calls.
    pub codes: &'static [&'static [&'static Code]],
    /// Makes its default settings, as in `Some(settings::defaults::<Settings>)`.
    pub settings: Option<fn() -> Box<dyn AnySettings>>,
    /// The passes whose result it expects. It runs without them too, and then offers to run them first.
    pub needs: &'static [&'static PassInfo],
    /// What to say of a node that the pass has neither changed nor spoken of.
    pub why_untouched: fn(&Node) -> Option<String>,
    /// The toggle with which a plugin switches off Grappler's counterpart of this pass, and so this pass.
    pub grappler_toggle: Option<&'static str>,
    /// Why the pass cannot run when passlens is itself a plugin inside TensorFlow.
    pub why_not_as_plugin: Option<&'static str>,
    /// The environment variable with which the original program is asked to list every rejection.
    pub rejections_variable: Option<&'static str>,
}

/// For [`Pass::why_not_as_plugin`].
pub const NEEDS_FUNCTIONS: &str = "TensorFlow gives a plugin no function bodies, and drops the functions that it adds";

impl Pass {
    /// A pass with nothing else set. Write the other fields before `..Pass::new(…)`.
    pub const fn new(info: PassInfo, run: fn(Job, &mut Recorder) -> Result<(), Halt>) -> Self {
        Self {
            info,
            run,
            phases: &[],
            codes: &[],
            settings: None,
            needs: &[],
            why_untouched: |_| None,
            grappler_toggle: None,
            why_not_as_plugin: None,
            rejections_variable: None,
        }
    }

    pub fn all_codes(&self) -> impl Iterator<Item = &'static Code> {
        self.codes.iter().flat_map(|list| list.iter().copied())
    }
}

impl Deref for Pass {
    type Target = PassInfo;

    fn deref(&self) -> &PassInfo {
        &self.info
    }
}

impl PartialEq for Pass {
    fn eq(&self, other: &Self) -> bool {
        self.info == other.info
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info.fmt(f)
    }
}

/// What a pass is given beside the graph.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub pass: &'static Pass,
    /// The model as it was read. The graph as it is now is the recorder's.
    pub model: &'a Model,
    /// The nodes that must keep their name, dtype and shape.
    pub roles: &'a Roles,
    /// The names from which the roles were made, for a pass that opens another model.
    pub endpoints: Endpoints<'a>,
    pub devices: Devices<'a>,
    /// All passes of the run, in order.
    pub planned: &'a [&'static Pass],
    pub all_settings: &'a SettingsByType,
}

impl<'a> Job<'a> {
    /// `T` is the type that the pass's descriptor names.
    pub fn settings<T: PassSettings>(self) -> &'a T {
        self.all_settings.get()
    }

    /// Whether the run has this pass, before or after the current one.
    pub fn plans(self, pass: &Pass) -> bool {
        self.planned.contains(&pass)
    }
}
