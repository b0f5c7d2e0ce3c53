//! The variables that TF-TRT and the nGraph bridge read. They override a config file, and flags override them.

use std::{env, path::PathBuf};

use super::Failure;
use crate::{
    engine::driver::Config,
    formats::{dump, dump::BRIDGE_DUMPS},
};

/// Each with the setting that takes its value.
const VALUES: [(&str, &str); 3] = [
    ("TF_TRT_MAX_ALLOWED_ENGINES", "tensorrt.max_allowed_engines"),
    ("TF_TRT_OP_DENYLIST", "tensorrt.op_denylist"),
    ("NGRAPH_TF_DISABLED_OPS", "ngraph.disabled_ops"),
];
/// The bridge asks only whether these are there, so `0` switches one on too.
const SWITCHES: [(&str, &str); 2] = [
    ("NGRAPH_TF_DISABLE", "ngraph.disable"),
    ("NGRAPH_TF_DISABLE_DEASSIGN_CLUSTERS", "ngraph.disable_deassign_clusters"),
];

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

pub fn apply(config: &mut Config) -> Result<(), Failure> {
    let values = VALUES.into_iter().filter_map(|(variable, key)| Some((variable, key, env::var_os(variable)?)));
    let switches = SWITCHES.into_iter().filter(|(variable, _)| is_set(variable));
    for (variable, key, value) in values.chain(switches.map(|(variable, key)| (variable, key, "true".into()))) {
        config.set(key, &value.to_string_lossy()).map_err(|cause| Failure::Usage(format!("{variable}: {cause}")))?;
    }
    Ok(())
}

/// `folder` is that of `--dump`.
pub fn dump_request(folder: Option<&PathBuf>) -> dump::Request {
    let wanted = BRIDGE_DUMPS.iter().filter(|dump| is_set(dump.variable) || is_set("NGRAPH_TF_DUMP_GRAPHS"));
    dump::Request {
        folder: folder.cloned().unwrap_or_default(),
        everything: folder.is_some(),
        bridge_dumps: wanted.map(|dump| dump.name).collect(),
        clusters: is_set("NGRAPH_TF_DUMP_CLUSTERS"),
    }
}

/// What `TF_TRT_SHOW_DETAILED_REPORT` asks for.
#[derive(Default)]
pub struct DetailedReport {
    pub is_wanted: bool,
    pub path: Option<PathBuf>,
}

pub fn detailed_report() -> DetailedReport {
    let Some(value) = env::var_os("TF_TRT_SHOW_DETAILED_REPORT").filter(|value| !value.is_empty()) else {
        return DetailedReport::default();
    };
    match value.to_string_lossy().trim().parse::<i64>() {
        Ok(level) => DetailedReport { is_wanted: level > 0, path: None },
        Err(_) => DetailedReport { is_wanted: true, path: Some(value.into()) },
    }
}
