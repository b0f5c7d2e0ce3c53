//! The commands that run the passes again with one thing changed.

use crate::{
    app::{commands::Command, state::Document},
    engine::{
        driver::{Config, WhatIf},
        trace::PassInfo,
    },
};

/// Runs again with the document's config, after `change`.
pub fn run_with(document: &Document, change: impl FnOnce(&mut Config)) -> Command {
    let mut config = document.analysis.config.clone();
    change(&mut config);
    Command::Configure(config.into())
}

/// Adds a name to one of a clustering pass's lists, or takes it out.
pub fn toggle_what_if(document: &Document, pass: &PassInfo, list: WhatIf, name: &str) -> Command {
    run_with(document, |config| config.toggle_what_if(pass, list, name))
}
