//! What the plugins say of themselves before any pass runs, and which of our passes that switches off.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Limits, codes, error::PluginError, settings::Settings};
use crate::engine::{
    ir::{Device, Devices, Graph},
    passes::pass::Pass,
    trace::{Halt, PassInfo, PhaseInfo, Recorder, Remark, Subject},
};

/// The fields of `TP_OptimizerConfigs`, in their order.
pub const TOGGLES: [&str; 19] = [
    "disable_model_pruning",
    "implementation_selector",
    "function_optimization",
    "common_subgraph_elimination",
    "arithmetic_optimization",
    "debug_stripper",
    "constant_folding",
    "shape_optimization",
    "auto_mixed_precision",
    "auto_mixed_precision_onednn_bfloat16",
    "auto_mixed_precision_mkl",
    "pin_to_host_optimization",
    "layout_optimizer",
    "remapping",
    "loop_optimization",
    "dependency_optimization",
    "auto_parallel",
    "memory_optimization",
    "scoped_allocator_optimization",
];

pub static SWITCHED_OFF: PhaseInfo = PhaseInfo {
    name: "off",
    title: "Skip the pass",
    short_title: "Off",
    purpose: "The pass is asked for, and does not run.",
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    pub device_type: String,
    /// The toggles with which the plugin switches passes off.
    pub vetoes: Vec<String>,
    /// The functions that the plugin imports, and that we lack.
    pub unresolved: Vec<String>,
}

impl Registration {
    /// Whether some node is on a device of the plugin's type. TensorFlow calls a plugin only then.
    pub(super) fn is_active(&self, graph: &Graph, devices: Devices) -> bool {
        let is_of_own_type = |name: &str| {
            if name.is_empty() {
                return devices.place && devices.target().device_type() == self.device_type;
            }
            Device::parse(name).and_then(|device| device.kind).is_some_and(|kind| kind == self.device_type)
        };
        graph.ids().map(|id| &graph[id].device).dedup().any(|name| is_of_own_type(name))
    }
}

#[derive(Clone, Debug)]
struct Entry {
    index: usize,
    name: String,
    outcome: Result<Registration, Halt>,
    is_active: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Registrations {
    entries: Vec<Entry>,
    /// The built-in passes that a toggle can switch off.
    counterparts: Vec<&'static Pass>,
}

/// Registrations follow from the loaded plugins, and so add no difference between two configs.
impl PartialEq for Registrations {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Registrations {
    /// Asks the plugins that have these indices. A plugin that fails ends the run only when its turn comes.
    pub fn new(
        indices: impl Iterator<Item = usize>,
        settings: &Settings,
        built_in: &[&'static Pass],
        devices: Devices,
        graph: &Graph,
        cancelled: &AtomicBool,
    ) -> Self {
        let mut entries: Vec<Entry> = Vec::new();
        for index in indices {
            let plugin = &settings.loaded[index];
            let limits = Limits { time: settings.timeout, cancelled };
            let outcome = plugin.register(limits).and_then(|own| unless_type_is_taken(own, &entries));
            let is_active = outcome.as_ref().is_ok_and(|own| own.is_active(graph, devices));
            entries.push(Entry { index, name: plugin.name(), outcome, is_active });
        }
        let counterparts = built_in.iter().copied().filter(|pass| pass.grappler_toggle.is_some()).collect();
        Self { entries, counterparts }
    }

    /// The pass that a toggle stands for: ours if we have it, else TensorFlow's.
    pub(super) fn pass_of(&self, toggle: &str) -> String {
        match self.counterparts.iter().find(|pass| pass.grappler_toggle == Some(toggle)) {
            Some(pass) => pass.name.to_owned(),
            None => format!("TensorFlow's {toggle}"),
        }
    }

    pub(super) fn registration(&self, index: usize) -> Result<&Registration, Halt> {
        let entry =
            self.entries.iter().find(|entry| entry.index == index).expect("each plugin that runs has been asked");
        entry.outcome.as_ref().map_err(Halt::clone)
    }

    /// The active plugins, each with its vetoes.
    fn active(&self) -> impl Iterator<Item = (&Entry, &Vec<String>)> + Clone {
        self.entries
            .iter()
            .filter(|entry| entry.is_active)
            .filter_map(|entry| Some((entry, &entry.outcome.as_ref().ok()?.vetoes)))
    }

    /// A clause that says which plugins switch a pass off, if any do.
    pub fn veto(&self, pass: &Pass) -> Option<String> {
        let toggle = pass.grappler_toggle?;
        let vetoing = self.active().filter(|(_, vetoes)| vetoes.iter().any(|own| own == toggle));
        let names = vetoing.map(|(entry, _)| &entry.name).join(" and ");
        if names.is_empty() {
            return None;
        }
        let state = if toggle.starts_with("disable_") { "On" } else { "Off" };
        Some(format!("{toggle} is {state} in {names}"))
    }

    /// A warning if the active plugins have different vetoes. It is given once, for the `index` of the last of them.
    pub(super) fn disagreement(&self, index: usize) -> Option<String> {
        let (last, _) = self.active().last()?;
        if last.index != index || self.active().map(|(_, vetoes)| vetoes).all_equal() {
            return None;
        }
        let describe = |(entry, vetoes): (&Entry, &Vec<String>)| {
            let listed = if vetoes.is_empty() { "none".to_owned() } else { vetoes.join(", ") };
            format!("{}: {listed}", entry.name)
        };
        let each = self.active().map(describe).join("; ");
        Some(format!("The plugins switch off different passes, and each veto holds for all ({each})."))
    }
}

fn unless_type_is_taken(new: Registration, earlier: &[Entry]) -> Result<Registration, Halt> {
    let has_same_type = |entry: &&Entry| entry.outcome.as_ref().is_ok_and(|other| other.device_type == new.device_type);
    if let Some(other) = earlier.iter().find(has_same_type) {
        let error = PluginError::DeviceTypeTaken { other_plugin: other.name.clone(), device_type: new.device_type };
        return Err(Halt::failed(error));
    }
    Ok(new)
}

/// Records that a pass is skipped, in place of running it.
pub fn switch_off(pass: &PassInfo, because: &str, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.skip_pass();
    recorder.phase_giving(&SWITCHED_OFF, "not run", |recorder| {
        let message = format!("The pass {} is switched off, because {because}.", pass.name);
        recorder.remark(Remark::missed(&codes::SWITCHED_OFF, Subject::Graph, message));
        Ok(())
    })
}
