//! Tests that need neither TensorFlow nor a display. `UPDATE_EXPECT=1 cargo test` refreshes the expected texts.

mod advice;
mod cli;
mod clusters;
mod diff;
mod dumps;
mod edits;
mod every_pass;
mod example_pass;
mod exercise;
#[cfg(target_os = "linux")]
mod failures;
mod folder;
mod formats;
mod invariants;
mod layers;
mod layout;
mod lessons;
mod lower;
mod ngraph;
mod origins;
#[cfg(feature = "gui")]
mod pictures;
#[cfg(target_os = "linux")]
mod plugins;
mod prepare;
mod properties;
mod real_run;
mod reference;
mod safety;
mod saved_models;
mod scene;
mod shapes;
mod simplify;
mod support;
mod tensorrt;
mod vectorize;
#[cfg(feature = "gui")]
mod window;
mod workspaces;
mod xla;

// The example pass says `crate::engine`, as it would inside the crate.
use passlens::unstable::engine;
