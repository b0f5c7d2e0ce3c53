//! Reads a pasted `TF_XLA_FLAGS`, such as `--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit`.

use crate::{
    base::{
        typed::{Expected, ValueError},
        words,
    },
    engine::passes::settings::Assignments,
};

const PREFIX: &str = "--tf_xla_";

/// The flags that change clusters. Each is the setting of the same name.
const CLUSTERING_FLAGS: [&str; 9] = [
    "auto_jit",
    "cpu_global_jit",
    "min_cluster_size",
    "max_cluster_size",
    "ops_to_cluster",
    "cluster_exclude_ops",
    "clustering_fuel",
    "disable_deadness_safety_checks_for_debugging",
    "disable_resource_variable_safety_checks_for_debugging",
];

/// A name at most this many edits from one of those is taken for a slip. None of TensorFlow's other flags is as near.
const SLIP: usize = 2;

/// The settings that the flags stand for. A flag that changes no cluster is passed over.
pub fn expand(typed: &str) -> Result<Assignments, ValueError> {
    // A shell's quotes and line continuations may have been pasted too.
    let unquoted = typed.replace(['"', '\'', '\\'], "");
    let line = unquoted.trim().trim_start_matches("export ").trim_start();
    let mut assignments = Assignments::new();
    for word in line.trim_start_matches("TF_XLA_FLAGS=").split_whitespace() {
        if !word.starts_with("--") {
            return Err(ValueError::not(word, "a flag, as in --tf_xla_auto_jit=2"));
        }
        let (flag, value) = word.split_once('=').unwrap_or((word, "true"));
        let name = flag.strip_prefix(PREFIX).unwrap_or(flag.trim_start_matches('-'));
        if let Some(key) = CLUSTERING_FLAGS.into_iter().find(|&known| known == name) {
            assignments.push((key, value.to_owned()));
        } else if let Some(near) = CLUSTERING_FLAGS.iter().find(|known| strsim::osa_distance(known, name) <= SLIP) {
            let closest = Some(words::intern(&format!("{PREFIX}{near}")));
            return Err(ValueError::new(flag, Expected::Named { kind: "a flag of TensorFlow", closest }));
        }
    }

    // Flags that switch clustering on are all that TensorFlow would go by, and it leaves a CPU alone unless asked.
    if assignments.iter().any(|&(key, _)| key == "auto_jit") {
        assignments.insert(0, ("cpu_global_jit", "false".to_owned()));
    }
    Ok(assignments)
}
