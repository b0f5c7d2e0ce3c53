//! The `tensorrt.*` settings, under the names that TF-TRT gives them.

use itertools::Itertools;

use super::profile::Support;
use crate::engine::{
    driver::config::{Setting, choose, name_of, parse_flag, parse_number, parse_ops, parse_optional},
    passes::cluster::core::Backend,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Fp32,
    Fp16,
    Int8,
}

const PRECISIONS: [(&str, Precision); 3] =
    [("FP32", Precision::Fp32), ("FP16", Precision::Fp16), ("INT8", Precision::Int8)];
const STRATEGIES: [&str; 4] = ["range", "optimal", "range+optimal", "implicitbatchmodecompatible"];

impl Precision {
    pub fn name(self) -> &'static str {
        name_of(self, &PRECISIONS)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub backend: Backend,
    /// -1 skips the graph.
    pub minimum_segment_size: i64,
    /// Negative for the feeds' largest.
    pub max_batch_size: i64,
    /// A profile with `always_dynamic` overrules `false`.
    pub is_dynamic_op: bool,
    pub cached_engine_batches: Vec<i64>,
    pub maximum_cached_engines: i64,
    /// Overrides the profile's.
    pub max_workspace_size_bytes: Option<i64>,
    pub precision_mode: Precision,
    pub use_calibration: bool,
    pub use_implicit_batch: bool,
    pub allow_build_at_runtime: bool,
    pub profile_strategy: &'static str,
    /// Overrides the profile's. 0 or less is no cap.
    pub max_allowed_engines: Option<i64>,
    pub op_denylist: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            minimum_segment_size: 3,
            max_batch_size: -1,
            is_dynamic_op: false,
            cached_engine_batches: Vec::new(),
            maximum_cached_engines: 1,
            max_workspace_size_bytes: None,
            precision_mode: Precision::Fp32,
            use_calibration: true,
            use_implicit_batch: true,
            allow_build_at_runtime: true,
            profile_strategy: STRATEGIES[0],
            max_allowed_engines: None,
            op_denylist: Vec::new(),
        }
    }
}

fn any_number(typed: &str) -> Result<i64, String> {
    parse_number(typed, i64::MIN).map_err(|_| format!("`{}` is not a whole number", typed.trim()))
}

fn parse_batch_size(typed: &str) -> Result<i64, String> {
    let size = any_number(typed).ok().filter(|&size| size != 0);
    size.ok_or_else(|| format!("`{}` is not a batch size; write 1 or more, or -1 for the feeds' largest", typed.trim()))
}

fn parse_batches(typed: &str) -> Result<Vec<i64>, String> {
    let sizes = typed.split([',', ' ', '[', ']']).filter(|size| !size.is_empty());
    sizes.map(|size| parse_number(size, 1)).collect()
}

impl Settings {
    /// `None` if there is no such key.
    pub fn set(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "minimum_segment_size" => parse_number(value, -1).map(|size| self.minimum_segment_size = size),
            "max_batch_size" => parse_batch_size(value).map(|size| self.max_batch_size = size),
            "is_dynamic_op" => parse_flag(value).map(|flag| self.is_dynamic_op = flag),
            "cached_engine_batches" => parse_batches(value).map(|sizes| self.cached_engine_batches = sizes),
            "maximum_cached_engines" => parse_number(value, 1).map(|count| self.maximum_cached_engines = count),
            "max_workspace_size_bytes" => {
                parse_optional(value, |typed| parse_number(typed, 1)).map(|size| self.max_workspace_size_bytes = size)
            }
            "precision_mode" => choose(value, &PRECISIONS).map(|precision| self.precision_mode = precision),
            "use_calibration" => parse_flag(value).map(|flag| self.use_calibration = flag),
            "use_implicit_batch" => parse_flag(value).map(|flag| self.use_implicit_batch = flag),
            "allow_build_at_runtime" => parse_flag(value).map(|flag| self.allow_build_at_runtime = flag),
            "profile_strategy" => {
                choose(value, &STRATEGIES.map(|name| (name, name))).map(|name| self.profile_strategy = name)
            }
            "max_allowed_engines" => parse_optional(value, any_number).map(|cap| self.max_allowed_engines = cap),
            "op_denylist" => parse_ops(value).map(|ops| self.op_denylist = ops),
            _ => return self.backend.set::<Support>(key, value),
        })
    }

    pub fn set_custom_profile(&mut self, path: &str, text: &str) -> Result<(), String> {
        self.backend.set_custom_profile::<Support>(path, text)
    }

    pub fn entries(&self) -> Vec<Setting> {
        let cap = self.max_allowed_engines.map(|cap| cap.to_string()).unwrap_or_default();
        let workspace = self.max_workspace_size_bytes.map(|size| size.to_string()).unwrap_or_default();
        let (batches, strategies) = (self.cached_engine_batches.iter().join(","), STRATEGIES.map(|name| (name, name)));
        let own = [
            Setting::new("op_denylist", self.op_denylist.join(","), "Op types to leave out"),
            Setting::new("minimum_segment_size", self.minimum_segment_size, "The fewest nodes in an engine"),
            Setting::new("max_allowed_engines", cap, "The profile's if empty; 0 for no cap"),
            Setting::choice("precision_mode", self.precision_mode, &PRECISIONS, "What the engines compute in"),
            Setting::flag("use_implicit_batch", self.use_implicit_batch, "Axis 0 is the batch, and no op may touch it"),
            Setting::flag("is_dynamic_op", self.is_dynamic_op, "Build engines at run time; profile 2 always does"),
            Setting::new("max_batch_size", self.max_batch_size, "-1 for automatic"),
            Setting::flag("use_calibration", self.use_calibration, "INT8 takes its ranges from sample runs"),
            Setting::new("maximum_cached_engines", self.maximum_cached_engines, "For each segment"),
            Setting::new("cached_engine_batches", batches, "Batch sizes to keep dynamic engines for"),
            Setting::new("max_workspace_size_bytes", workspace, "Each engine's scratch memory; the profile's if empty"),
            Setting::flag("allow_build_at_runtime", self.allow_build_at_runtime, "Copied to each engine"),
            Setting::choice("profile_strategy", self.profile_strategy, &strategies, "Copied, with an explicit batch"),
        ];
        self.backend.entries::<Support>().into_iter().chain(own).collect()
    }
}
