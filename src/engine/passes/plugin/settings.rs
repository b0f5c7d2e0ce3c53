//! The `plugin` settings.

use std::{path::Path, sync::Arc, time::Duration};

use itertools::Itertools;

use super::{Optimizer, TOGGLES};
use crate::engine::driver::config::{Setting, choose, parse_names};

/// The name and the title of each plugin's pass.
pub const NAMES: [(&str, &str); 8] = [
    ("plugin", "Plugin"),
    ("plugin-2", "Plugin 2"),
    ("plugin-3", "Plugin 3"),
    ("plugin-4", "Plugin 4"),
    ("plugin-5", "Plugin 5"),
    ("plugin-6", "Plugin 6"),
    ("plugin-7", "Plugin 7"),
    ("plugin-8", "Plugin 8"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Those that the user has named or confirmed. No setting adds to these, so no file can run native code.
    pub loaded: Vec<Arc<dyn Optimizer>>,
    /// The libraries that a config names.
    mentioned: Vec<String>,
    pub timeout: Duration,
    /// The toggles with which `libpasslens.so` switches off TensorFlow's own passes.
    pub veto: Vec<&'static str>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { loaded: Vec::new(), mentioned: Vec::new(), timeout: Duration::from_secs(60), veto: Vec::new() }
    }
}

impl Settings {
    /// The libraries that a config names, and the user has not.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Path> {
        let is_loaded = |path: &Path| {
            self.loaded.iter().any(|plugin| std::path::absolute(path).is_ok_and(|path| path == plugin.path()))
        };
        self.mentioned.iter().map(Path::new).filter(move |path| !is_loaded(path))
    }

    /// `None` if there is no such key.
    pub fn set(&mut self, key: &str, value: &str) -> Option<Result<(), String>> {
        Some(match key {
            "libraries" => {
                self.mentioned = parse_names(value);
                Ok(())
            }
            "timeout" => {
                let seconds =
                    value.trim().trim_end_matches('s').trim_end().parse().ok().filter(|&seconds| seconds > 0.0);
                let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                time.map(|time| self.timeout = time)
                    .ok_or_else(|| format!("`{}` is not a number of seconds above 0", value.trim()))
            }
            "veto" => {
                let choices = TOGGLES.map(|toggle| (toggle, toggle));
                parse_names(value)
                    .iter()
                    .map(|typed| choose(typed, &choices))
                    .try_collect()
                    .map(|veto| self.veto = veto)
            }
            _ => return None,
        })
    }

    pub fn entries(&self) -> Vec<Setting> {
        let libraries = self.loaded.iter().map(|plugin| plugin.path()).chain(self.unconfirmed());
        vec![
            Setting::new(
                "libraries",
                libraries.map(Path::display).join(", "),
                "A config only names them: each loads once you confirm it",
            ),
            Setting::new("timeout", self.timeout.as_secs_f64(), "The seconds that a plugin may take"),
            Setting::new("veto", self.veto.join(", "), "Inside TensorFlow: its own passes to switch off").suggesting([
                "layout_optimizer",
                "constant_folding",
                "remapping",
            ]),
        ]
    }
}
