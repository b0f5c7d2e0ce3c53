//! The devices to plan for, as `--target` names them.

use std::{fmt, str::FromStr, sync::LazyLock};

use itertools::Itertools;

use crate::base::typed::ValueError;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Cpu,
    /// The compute capability of each.
    Gpus(Vec<f64>),
    /// The device type of some plugin.
    Other(String),
}

impl Target {
    const DEFAULT_ARCHITECTURE: f64 = 7.0;

    /// What is planned for when the user names no target.
    pub fn assumed() -> &'static Self {
        static ASSUMED: LazyLock<Target> = LazyLock::new(|| Target::Gpus(vec![Target::DEFAULT_ARCHITECTURE]));
        &ASSUMED
    }

    /// As a label has it: `GPU 7.0`.
    pub fn title(&self) -> String {
        self.to_string().to_uppercase().replace(':', " ").replace(',', ", ")
    }

    pub fn device_type(&self) -> &str {
        match self {
            Target::Cpu => "CPU",
            Target::Gpus(_) => "GPU",
            Target::Other(kind) => kind,
        }
    }
}

/// Where the user wants the graph to run.
#[derive(Clone, Copy, Debug)]
pub struct Devices<'a> {
    /// `None` if the user has named no target.
    pub named: Option<&'a Target>,
    /// Whether a node without a device counts as on the target, and a CPU target takes the nodes that name a GPU.
    pub place: bool,
}

impl<'a> Devices<'a> {
    /// The devices that the passes plan for.
    pub fn target(self) -> &'a Target {
        self.named.unwrap_or(Target::assumed())
    }

    /// Whether no device is assumed, so that only the nodes that the file places on a GPU change their layout.
    pub fn follows_file(self) -> bool {
        self.named.is_none() && !self.place
    }

    /// Whether the result must be a graph that a stock TensorFlow runs on a CPU.
    pub fn moves_to_cpu(self) -> bool {
        self.named == Some(&Target::Cpu) && self.place
    }
}

impl FromStr for Target {
    type Err = ValueError;

    fn from_str(typed: &str) -> Result<Self, ValueError> {
        let word = typed.trim();
        let is_type = word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_type && !["cpu", "gpu"].iter().any(|known| word.to_lowercase().starts_with(known)) {
            // Device types are capitals by custom only, so a mixed spelling is taken as meant.
            return Ok(Target::Other(if word == word.to_lowercase() { word.to_uppercase() } else { word.to_owned() }));
        }
        let mut gpus = Vec::new();
        for device in typed.to_lowercase().split(',').map(str::trim).filter(|&device| device != "cpu") {
            let architecture = match device.strip_prefix("gpu").map(|rest| rest.trim_start_matches([':', ' '])) {
                Some("") => Some(Self::DEFAULT_ARCHITECTURE),
                // `gpu:0` names a device in TensorFlow; no GPU has that capability.
                Some(number) => number.parse().ok().filter(|number| (1.0..50.0).contains(number)),
                None => None,
            };
            gpus.push(architecture.ok_or_else(|| {
                ValueError::not(
                    typed,
                    "a target; write cpu, gpu and its compute capability, as in gpu:7.0, or a plugin's device type",
                )
            })?);
        }
        Ok(if gpus.is_empty() { Target::Cpu } else { Target::Gpus(gpus) })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Cpu => f.write_str("cpu"),
            Target::Other(kind) => f.write_str(kind),
            Target::Gpus(gpus) => f.write_str(&gpus.iter().map(|gpu| format!("gpu:{gpu:?}")).join(",")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_read_as_people_type_them() {
        assert_eq!("CPU".parse(), Ok(Target::Cpu));
        assert_eq!("xpu".parse(), Ok(Target::Other("XPU".into())));
        assert_eq!("GPU:8, gpu, cpu".parse(), Ok(Target::Gpus(vec![8.0, 7.0])));
        assert!(["", "gpu:0", "gpu:nan", "gpus", "tpu:0"].iter().all(|typed| typed.parse::<Target>().is_err()));
    }
}
