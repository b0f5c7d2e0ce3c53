//! The list of passes.

use super::{
    cluster::{ngraph, tensorrt, xla},
    edit, layout,
    pass::Pass,
    plugin,
    prepare::{fold, freeze, inline, lower, prune},
    replay, simplify, vectorize,
};
use crate::engine::trace::PassInfo;

/// The passes that `--passes` takes. The window runs them in this order.
pub static PASSES: &[&Pass] = &[
    &inline::PASS,
    &freeze::PASS,
    &fold::PASS,
    &lower::PASS,
    &prune::PASS,
    &simplify::PASS,
    &layout::PASS,
    &vectorize::PASS,
    &xla::PASS,
    &tensorrt::PASS,
    &ngraph::PASS,
];

/// The passes that run unless the user names others. Stock TensorFlow runs their results.
pub static DEFAULT: &[&Pass] = &[&layout::PASS, &vectorize::PASS];

/// What `--passes inference` stands for. Wherever a run has these passes in this order, they repeat until nothing changes.
pub static INFERENCE: &[&Pass] = &[&inline::PASS, &freeze::PASS, &fold::PASS, &prune::PASS, &simplify::PASS];
pub const INFERENCE_NAME: &str = "inference";

/// The passes that have a table in a config file and a page in the settings. The first plugin stands for all.
pub fn configurable() -> impl Iterator<Item = &'static Pass> + Clone {
    PASSES.iter().copied().chain([&plugin::PASSES[0]])
}

/// Every pass that can be in a trace, in order: also those that run for an edit, a plugin or a recording.
pub fn all() -> impl Iterator<Item = &'static Pass> + Clone {
    let named = PASSES.iter().copied();
    let replays = [&replay::COMPARE, &replay::DUMPS, &replay::CAPTURE, &replay::REAL];
    [&edit::PASS].into_iter().chain(named).chain(&plugin::PASSES).chain(replays)
}

pub fn named(name: &str) -> Option<&'static Pass> {
    all().find(|pass| pass.name == name)
}

/// The place of a pass in [`all`].
pub fn rank(pass: &PassInfo) -> Option<usize> {
    all().position(|listed| listed.info == *pass)
}
