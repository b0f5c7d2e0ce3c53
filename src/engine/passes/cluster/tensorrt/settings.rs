//! The `tensorrt.*` settings, under the names that TF-TRT gives them.

use itertools::Itertools;

use super::profile::Profile;
use crate::{
    base::typed::{ValueError, name_of, parse_number},
    engine::passes::{
        cluster::core::{CommonSettings, ProfileSetting},
        settings::{Field, PassSettings, Variable},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Fp32,
    Fp16,
    Int8,
}

const PRECISIONS: [(&str, Precision); 3] =
    [("FP32", Precision::Fp32), ("FP16", Precision::Fp16), ("INT8", Precision::Int8)];
const STRATEGIES: [(&str, &str); 4] = [
    ("range", "range"),
    ("optimal", "optimal"),
    ("range+optimal", "range+optimal"),
    ("implicitbatchmodecompatible", "implicitbatchmodecompatible"),
];

impl Precision {
    pub fn name(self) -> &'static str {
        name_of(self, &PRECISIONS)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub profile: ProfileSetting,
    pub common: CommonSettings,
    /// -1 skips the graph.
    pub minimum_segment_size: i64,
    /// If this is negative, the largest batch of any feed is used.
    pub max_batch_size: i64,
    /// A profile with `always_dynamic` overrules `false`.
    pub is_dynamic_op: bool,
    pub cached_engine_batches: Vec<i64>,
    pub maximum_cached_engines: i64,
    /// Overrides the profile's value.
    pub max_workspace_size_bytes: Option<i64>,
    pub precision_mode: Precision,
    pub use_calibration: bool,
    pub use_implicit_batch: bool,
    pub allow_build_at_runtime: bool,
    pub profile_strategy: &'static str,
    /// Overrides the profile's value. 0 or less means no cap.
    pub max_allowed_engines: Option<i64>,
    pub op_denylist: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: ProfileSetting::new::<Profile>(),
            common: CommonSettings::default(),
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
            profile_strategy: STRATEGIES[0].1,
            max_allowed_engines: None,
            op_denylist: Vec::new(),
        }
    }
}

fn parse_whole_number(typed: &str) -> Result<i64, ValueError> {
    parse_number(typed, i64::MIN).map_err(|_| ValueError::not(typed.trim(), "a whole number"))
}

fn parse_batch_size(typed: &str) -> Result<i64, ValueError> {
    match parse_whole_number(typed) {
        Ok(size) if size != 0 => Ok(size),
        _ => Err(ValueError::not(typed.trim(), "a batch size; write 1 or more, or -1 for the feeds' largest")),
    }
}

fn parse_batches(typed: &str) -> Result<Vec<i64>, ValueError> {
    let sizes = typed.split([',', ' ', '[', ']']).filter(|size| !size.is_empty());
    sizes.map(|size| parse_number(size, 1)).collect()
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let mut fields = vec![self.profile.field()];
        fields.extend(self.common.fields());
        fields.extend([
            Field::ops("op_denylist", &mut self.op_denylist, "Op types to leave out")
                .or_variable(Variable::Value("TF_TRT_OP_DENYLIST")),
            Field::number("minimum_segment_size", &mut self.minimum_segment_size, -1, "The fewest nodes in an engine"),
            Field::optional(
                "max_allowed_engines",
                &mut self.max_allowed_engines,
                parse_whole_number,
                "The profile's if empty; 0 for no cap",
            )
            .or_variable(Variable::Value("TF_TRT_MAX_ALLOWED_ENGINES")),
            Field::choice("precision_mode", &mut self.precision_mode, &PRECISIONS, "What the engines compute in"),
            Field::flag(
                "use_implicit_batch",
                &mut self.use_implicit_batch,
                "Axis 0 is the batch, and no op may touch it",
            ),
            Field::flag("is_dynamic_op", &mut self.is_dynamic_op, "Build engines at run time; profile 2 always does"),
            Field::parsed(
                "max_batch_size",
                &mut self.max_batch_size,
                parse_batch_size,
                i64::to_string,
                "-1 for automatic",
            ),
            Field::flag("use_calibration", &mut self.use_calibration, "INT8 takes its ranges from sample runs"),
            Field::number("maximum_cached_engines", &mut self.maximum_cached_engines, 1, "For each segment"),
            Field::parsed(
                "cached_engine_batches",
                &mut self.cached_engine_batches,
                parse_batches,
                |sizes| sizes.iter().join(","),
                "Batch sizes to keep dynamic engines for",
            ),
            Field::optional(
                "max_workspace_size_bytes",
                &mut self.max_workspace_size_bytes,
                |typed| parse_number(typed, 1),
                "Each engine's scratch memory; the profile's if empty",
            ),
            Field::flag("allow_build_at_runtime", &mut self.allow_build_at_runtime, "Copied to each engine"),
            Field::choice(
                "profile_strategy",
                &mut self.profile_strategy,
                &STRATEGIES,
                "Copied, with an explicit batch",
            ),
        ]);
        fields
    }
}
