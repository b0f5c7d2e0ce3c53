//! The devices to plan for, as `--target` names them.

use std::{fmt, ops::Range, str::FromStr, sync::LazyLock};

use itertools::Itertools;

use crate::base::typed::{ValueError, is_identifier};

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Cpu,
    /// The compute capability of each GPU.
    Gpus(Vec<f64>),
    /// The device type of some plugin.
    Other(String),
}

impl Target {
    /// The first compute capability with tensor cores, which take float16.
    pub const VOLTA: f64 = 7.0;

    pub fn has_tensor_cores(&self) -> bool {
        matches!(self, Self::Gpus(capabilities) if capabilities.iter().any(|&capability| capability >= Self::VOLTA))
    }

    const DEFAULT_CAPABILITY: f64 = 7.0;

    /// What is planned for when the user names no target.
    pub fn assumed() -> &'static Self {
        static ASSUMED: LazyLock<Target> = LazyLock::new(|| Target::Gpus(vec![Target::DEFAULT_CAPABILITY]));
        &ASSUMED
    }

    /// The form for a label: `GPU 7.0`.
    pub fn title(&self) -> String {
        self.to_string().to_uppercase().replace(':', " ").replace(',', ", ")
    }

    pub fn device_type(&self) -> &str {
        match self {
            Target::Cpu => "CPU",
            Target::Gpus(_) => "GPU",
            Target::Other(device_type) => device_type,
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
        const FORM: &str =
            "a target; write cpu, gpu and its compute capability, as in gpu:7.0, or a plugin's device type";

        if let Some(device_type) = parse_plugin_device_type(typed.trim()) {
            return Ok(Target::Other(device_type));
        }
        let mut gpus = Vec::new();
        for device in typed.to_lowercase().split(',').map(str::trim) {
            if device != "cpu" {
                gpus.push(parse_gpu(device).ok_or_else(|| ValueError::not(typed, FORM))?);
            }
        }
        Ok(if gpus.is_empty() { Target::Cpu } else { Target::Gpus(gpus) })
    }
}

fn parse_plugin_device_type(word: &str) -> Option<String> {
    let lowercase = word.to_lowercase();
    if !is_identifier(word) || lowercase.starts_with("cpu") || lowercase.starts_with("gpu") {
        return None;
    }
    // Device types are capitals by custom only, so a mixed spelling is taken as meant.
    Some(if word == lowercase { word.to_uppercase() } else { word.to_owned() })
}

/// The compute capability in `gpu:7.0`, or the default for a bare `gpu`.
fn parse_gpu(device: &str) -> Option<f64> {
    // `gpu:0` names a device in TensorFlow; no GPU has that capability.
    const CAPABILITIES: Range<f64> = 1.0..50.0;

    match device.strip_prefix("gpu")?.trim_start_matches([':', ' ']) {
        "" => Some(Target::DEFAULT_CAPABILITY),
        number => number.parse().ok().filter(|capability| CAPABILITIES.contains(capability)),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Cpu => f.write_str("cpu"),
            Target::Other(device_type) => f.write_str(device_type),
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
