//! One change to a configuration, and the options that ask for it.

use itertools::Itertools;

use crate::engine::{
    driver::{Config, WhatIf},
    ir::Shape,
    trace::{Fix, PassInfo},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Set { key: &'static str, value: &'static str },
    RunFirst(&'static [&'static PassInfo]),
    Feed(Vec<(String, Shape)>),
    Bind { input: String, value: &'static str },
    AssumeSupported { pass: &'static PassInfo, ops: Vec<String> },
}

impl From<&Fix> for Change {
    fn from(fix: &Fix) -> Self {
        match *fix {
            Fix::Set { key, value } => Self::Set { key, value },
            Fix::RunFirst(passes) => Self::RunFirst(passes),
        }
    }
}

impl Change {
    /// `None` if `config` has the change already.
    pub fn applied_to(&self, config: &Config) -> Option<Config> {
        let mut changed = config.clone();
        match self {
            Self::Set { key, value } => changed.set(key, value).ok()?,
            Self::RunFirst(passes) => changed.run_first(passes),
            Self::Feed(shapes) => changed.feed.extend(shapes.iter().cloned()),
            Self::Bind { input, value } => {
                changed.bind.insert(input.clone(), (*value).to_owned());
            }
            Self::AssumeSupported { pass, ops } => {
                let assumed = config.what_if(pass, WhatIf::Supported);
                for op in ops.iter().filter(|op| !assumed.contains(op)) {
                    changed.toggle_what_if(pass, WhatIf::Supported, op);
                }
            }
        }
        if changed == *config { None } else { Some(changed) }
    }
}

/// The options for all `changes`, which together have made `config`. `None` if one is only an assumption.
pub fn options(changes: &[Change], config: &Config) -> Option<Vec<String>> {
    let mut options = Vec::new();
    if changes.iter().any(|change| matches!(change, Change::RunFirst(_))) {
        options.extend(["--passes".to_owned(), config.passes.iter().map(|pass| pass.name).join(",")]);
    }
    for change in changes {
        match change {
            Change::Set { key, value } => options.extend(["--set".to_owned(), format!("{key}={value}")]),
            Change::RunFirst(_) => {}
            Change::Feed(shapes) => {
                for (input, shape) in shapes {
                    let sizes = shape.dims().unwrap_or_default().iter().join("x");
                    options.extend(["--feed".to_owned(), format!("{input}={sizes}")]);
                }
            }
            Change::Bind { input, value } => options.extend(["--bind".to_owned(), format!("{input}={value}")]),
            Change::AssumeSupported { .. } => return None,
        }
    }
    Some(options)
}
