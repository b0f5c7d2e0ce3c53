//! The variables that XLA, TF-TRT and the nGraph bridge read. They override a config file, and flags override them.

use std::{env, path::PathBuf};

use super::failure::UsageError;
use crate::{
    engine::{
        driver::Config,
        passes::{
            registry,
            settings::{SettingKind, Variable},
        },
        trace::{Findings, PassInfo, Trace},
    },
    formats::{bridge_dumps::BRIDGE_DUMPS, dump},
};

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some()
}

pub fn apply(config: &mut Config) -> Result<(), UsageError> {
    for pass in registry::configurable() {
        for setting in config.settings_of(pass) {
            let (variable, value) = match setting.variable {
                Some(Variable::Value(name)) if let Some(value) = env::var_os(name) => (name, value),
                Some(Variable::Switch(name)) if is_set(name) => (name, "true".into()),
                _ => continue,
            };
            // Such a variable holds flags for other parts of TensorFlow too, and must not stop a run without this pass.
            if setting.kind == SettingKind::Shorthand && !config.passes.contains(&pass) {
                continue;
            }
            let key = format!("{}.{}", pass.name, setting.key);
            config.set(&key, &value.to_string_lossy()).map_err(|cause| UsageError::Variable { variable, cause })?;
        }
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

/// What a variable such as `TF_TRT_SHOW_DETAILED_REPORT` asks for: a level above 0, or the path of a file.
#[derive(Default)]
pub struct DetailedReport {
    /// The pass whose rejections are to be listed in full.
    pub pass: Option<&'static PassInfo>,
    pub variable: &'static str,
    pub path: Option<PathBuf>,
}

impl DetailedReport {
    pub fn findings<'a>(&self, trace: &'a Trace) -> Option<&'a Findings> {
        trace.passes.iter().rfind(|record| Some(record.pass) == self.pass)?.findings.as_ref()
    }
}

pub fn detailed_report() -> DetailedReport {
    for pass in registry::PASSES {
        let Some(variable) = pass.rejections_variable else { continue };
        let Some(value) = env::var_os(variable).filter(|value| !value.is_empty()) else { continue };
        let path = match value.to_string_lossy().trim().parse::<i64>() {
            Ok(..=0) => continue,
            Ok(_) => None,
            Err(_) => Some(value.into()),
        };
        return DetailedReport { pass: Some(&pass.info), variable, path };
    }
    DetailedReport::default()
}
