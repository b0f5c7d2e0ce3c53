//! What the plugins say of themselves before any pass runs, and which of our passes that switches off.

use std::sync::atomic::AtomicBool;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Limits, codes, settings::Settings};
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
    /// The toggles with which it switches a pass off.
    pub vetoes: Vec<String>,
    /// The functions that it imports, and that we lack.
    pub unresolved: Vec<String>,
}

impl Registration {
    pub(super) fn is_active(&self, graph: &Graph, devices: Devices) -> bool {
        graph.ids().map(|id| &graph[id].device).dedup().any(|device| match device.is_empty() {
            true => devices.place && devices.target().device_type() == self.device_type,
            false => Device::parse(device).and_then(|device| device.kind).is_some_and(|kind| kind == self.device_type),
        })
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
    /// The passes of ours that a toggle stands for.
    counterparts: Vec<&'static Pass>,
}

/// They follow from the loaded plugins, and so add no difference between two configs.
impl PartialEq for Registrations {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Registrations {
    /// Asks the plugins that have these indices. One that fails ends the run only when its turn comes.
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
            let outcome = plugin.register(Limits { time: settings.timeout, cancelled }).and_then(|own| {
                let is_rival =
                    |other: &&Entry| other.outcome.as_ref().is_ok_and(|other| other.device_type == own.device_type);
                match entries.iter().find(is_rival) {
                    Some(rival) => Err(Halt::failed(format!(
                        "{} has the device type {} already, and only one plugin may",
                        rival.name, own.device_type
                    ))),
                    None => Ok(own),
                }
            });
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

    fn active(&self) -> impl Iterator<Item = (&Entry, &Vec<String>)> + Clone {
        self.entries
            .iter()
            .filter(|entry| entry.is_active)
            .filter_map(|entry| Some((entry, &entry.outcome.as_ref().ok()?.vetoes)))
    }

    /// Who switches a pass off, if anyone does.
    pub fn veto(&self, pass: &Pass) -> Option<String> {
        let toggle = pass.grappler_toggle?;
        let names = self
            .active()
            .filter(|(_, vetoes)| vetoes.iter().any(|own| own == toggle))
            .map(|(entry, _)| &entry.name)
            .join(" and ");
        let state = if toggle.starts_with("disable_") { "On" } else { "Off" };
        (!names.is_empty()).then(|| format!("{toggle} is {state} in {names}"))
    }

    /// Said once, by the last of the active plugins.
    pub(super) fn disagreement(&self, index: usize) -> Option<String> {
        let is_last = self.active().last().is_some_and(|(entry, _)| entry.index == index);
        let each = self.active().map(|(entry, vetoes)| {
            format!("{}: {}", entry.name, if vetoes.is_empty() { "none".to_owned() } else { vetoes.join(", ") })
        });
        (is_last && !self.active().map(|(_, vetoes)| vetoes).all_equal()).then(|| {
            format!("The plugins switch off different passes, and each veto holds for all ({}).", each.format("; "))
        })
    }
}

/// In place of running a pass.
pub fn switch_off(pass: &PassInfo, because: &str, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.skip_pass();
    recorder.phase_giving(&SWITCHED_OFF, "not run", |recorder| {
        recorder.remark(Remark::missed(
            &codes::SWITCHED_OFF,
            Subject::Graph,
            format!("The pass {} is switched off, because {because}.", pass.name),
        ));
        Ok(())
    })
}
