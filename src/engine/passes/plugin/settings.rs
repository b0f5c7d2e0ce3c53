//! The `plugin` settings.

use std::{path::Path, sync::Arc, time::Duration};

use itertools::Itertools;

use super::{Optimizer, Registrations, TOGGLES};
use crate::{
    base::typed::{ValueError, choose, parse_names},
    engine::passes::settings::{Field, PassSettings},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The plugins that the user has named or confirmed. No setting adds to these, so no file can run native code.
    pub loaded: Vec<Arc<dyn Optimizer>>,
    /// The libraries that a config names.
    mentioned: Vec<String>,
    pub timeout: Duration,
    /// The toggles with which `libpasslens.so` switches off TensorFlow's own passes.
    pub veto: Vec<&'static str>,
    /// What the loaded plugins have answered. The driver asks them as a run begins, and fills this into its own copy.
    pub registrations: Registrations,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            loaded: Vec::new(),
            mentioned: Vec::new(),
            timeout: Duration::from_secs(60),
            veto: Vec::new(),
            registrations: Registrations::default(),
        }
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
}

fn parse_seconds(typed: &str) -> Result<Duration, ValueError> {
    let seconds = typed.trim().trim_end_matches('s').trim_end().parse().ok().filter(|&seconds| seconds > 0.0);
    let time = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| ValueError::not(typed.trim(), "a number of seconds above 0"))
}

fn parse_toggles(typed: &str) -> Result<Vec<&'static str>, ValueError> {
    let choices = TOGGLES.map(|toggle| (toggle, toggle));
    parse_names(typed).iter().map(|name| choose(name, &choices)).collect()
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let loaded = self.loaded.iter().map(|plugin| plugin.path());
        let libraries = loaded.chain(self.unconfirmed()).map(Path::display).join(", ");
        vec![
            Field::parsed(
                "libraries",
                &mut self.mentioned,
                |typed| Ok(parse_names(typed)),
                |_| libraries,
                "A config only names them: each loads once you confirm it",
            ),
            Field::parsed(
                "timeout",
                &mut self.timeout,
                parse_seconds,
                |time| time.as_secs_f64().to_string(),
                "The seconds that a plugin may take",
            ),
            Field::parsed(
                "veto",
                &mut self.veto,
                parse_toggles,
                |toggles| toggles.join(", "),
                "Inside TensorFlow: its own passes to switch off",
            )
            .suggesting(["layout_optimizer", "constant_folding", "remapping"]),
        ]
    }
}
