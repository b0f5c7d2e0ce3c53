//! The `xla.*` settings. They have the names of TensorFlow's flags, without `tf_xla_`.

use std::fmt;

use foldhash::HashSet;

use super::{
    facts,
    facts::{Platform, XlaOp},
    flags,
};
use crate::{
    base::typed::{Expected, ValueError, parse_names},
    engine::{
        ir::Op,
        passes::{
            cluster::core::CommonSettings,
            settings::{Field, PassSettings, Variable},
        },
    },
};

/// In `ops_to_cluster`, this stands for all groups.
const FUSIBLE: &str = "FUSIBLE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AutoJit {
    /// On from 1 up.
    Level(i64),
    /// On, for the ops of all groups.
    Fusible,
    /// That level for a graph on one GPU, and off for any other.
    SingleGpu(i64),
}

impl AutoJit {
    fn parse(typed: &str) -> Result<Self, ValueError> {
        let word = typed.trim().to_lowercase();
        let level = |number: &str| number.parse().ok().filter(|level| (-1..=2).contains(level));
        let parsed = match word.strip_prefix("single-gpu(").and_then(|rest| rest.strip_suffix(')')) {
            Some(number) => level(number).map(Self::SingleGpu),
            None if word == "fusible" => Some(Self::Fusible),
            None => level(&word).map(Self::Level),
        };
        let choices = vec!["-1", "0", "1", "2", "fusible", "single-gpu(2)"];
        parsed.ok_or_else(|| ValueError::new(typed.trim(), Expected::OneOf(choices)))
    }

    pub fn is_on(self, gpus: usize) -> bool {
        match self {
            Self::Level(level) => level > 0,
            Self::Fusible => true,
            Self::SingleGpu(level) => level > 0 && gpus == 1,
        }
    }
}

impl fmt::Display for AutoJit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => write!(f, "{level}"),
            Self::Fusible => f.write_str("fusible"),
            Self::SingleGpu(level) => write!(f, "single-gpu({level})"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub common: CommonSettings,
    pub auto_jit: AutoJit,
    pub cpu_global_jit: bool,
    pub min_cluster_size: i64,
    pub max_cluster_size: i64,
    /// Ops and groups. Empty for all ops.
    ops_to_cluster: Vec<String>,
    pub cluster_exclude_ops: Vec<String>,
    pub clustering_fuel: i64,
    pub ignores_deadness: bool,
    pub ignores_variable_order: bool,
}

impl Default for Settings {
    /// TensorFlow's defaults, except that auto-clustering is on.
    fn default() -> Self {
        Self {
            common: CommonSettings::default(),
            auto_jit: AutoJit::Level(2),
            cpu_global_jit: true,
            min_cluster_size: 4,
            max_cluster_size: i32::MAX.into(),
            ops_to_cluster: Vec::new(),
            cluster_exclude_ops: Vec::new(),
            clustering_fuel: i64::MAX,
            ignores_deadness: false,
            ignores_variable_order: false,
        }
    }
}

impl Settings {
    /// The only ops that may be clustered. `None` for all.
    pub fn listed_ops(&self) -> Option<HashSet<&str>> {
        if self.ops_to_cluster.is_empty() && self.auto_jit != AutoJit::Fusible {
            return None;
        }
        let has_all_groups = self.ops_to_cluster.is_empty() || self.ops_to_cluster.iter().any(|name| name == FUSIBLE);
        let mut ops: HashSet<_> = self.ops_to_cluster.iter().map(String::as_str).collect();
        for (group, members) in facts::groups() {
            if has_all_groups || self.ops_to_cluster.contains(group) {
                ops.extend(members.iter().map(String::as_str));
            }
        }
        Some(ops)
    }
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let joined = |names: &Vec<String>| names.join(",");
        let mut fields = vec![
            Field::parsed(
                "auto_jit",
                &mut self.auto_jit,
                AutoJit::parse,
                AutoJit::to_string,
                "Above 0, it clusters. Also fusible, or single-gpu(N)",
            )
            .suggesting(["2", "-1"]),
            Field::flag("cpu_global_jit", &mut self.cpu_global_jit, "Cluster on a CPU too"),
            Field::number("min_cluster_size", &mut self.min_cluster_size, 0, "Not counting Const and Identity"),
            Field::number("max_cluster_size", &mut self.max_cluster_size, 0, "Counting every member"),
            Field::parsed(
                "ops_to_cluster",
                &mut self.ops_to_cluster,
                parse_ops_to_cluster,
                joined,
                "Only these ops or groups, or FUSIBLE",
            ),
            Field::parsed(
                "cluster_exclude_ops",
                &mut self.cluster_exclude_ops,
                parse_excluded_ops,
                joined,
                "Ops to leave out. TensorFlow takes only the op Where here",
            ),
            Field::number("clustering_fuel", &mut self.clustering_fuel, 0, "The most candidates, for bisecting"),
            Field::flag(
                "disable_deadness_safety_checks_for_debugging",
                &mut self.ignores_deadness,
                "Merge across branches, which is unsafe",
            ),
            Field::flag(
                "disable_resource_variable_safety_checks_for_debugging",
                &mut self.ignores_variable_order,
                "Merge a write with a later read, which is unsafe",
            ),
        ];
        fields.extend(self.common.fields());
        fields.push(
            Field::shorthand("flags", flags::expand, "Paste TF_XLA_FLAGS here to set the others")
                .or_variable(Variable::Value("TF_XLA_FLAGS")),
        );
        fields
    }
}

fn parse_ops_to_cluster(typed: &str) -> Result<Vec<String>, ValueError> {
    let mut names = Vec::new();
    for name in parse_names(typed) {
        let mut groups = facts::groups().keys().map(String::as_str).chain([FUSIBLE]);
        // `Conv` is both a group and an op, and TensorFlow takes it for the group.
        if let Some(group) = groups.find(|group| group.eq_ignore_ascii_case(&name)) {
            names.push(group.to_owned());
            continue;
        }
        let op = Op::named(Op::spelled_loosely(&name).unwrap_or(&name));
        if XlaOp::of(&op).kernel(Platform::Gpu).is_none() {
            Op::check_spelling(op.name())?;
            return Err(ValueError::not(&name, "an op that XLA has, a group such as PW, or FUSIBLE"));
        }
        names.push(op.name().to_owned());
    }
    Ok(names)
}

fn parse_excluded_ops(typed: &str) -> Result<Vec<String>, ValueError> {
    let mut ops = Vec::new();
    for name in parse_names(typed) {
        if !name.eq_ignore_ascii_case("Where") {
            return Err(ValueError::not(&name, "Where, the only op that TensorFlow takes here"));
        }
        ops.push("Where".to_owned());
    }
    Ok(ops)
}
