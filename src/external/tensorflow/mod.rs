//! Work for the user's own TensorFlow: comparing two models, timing one, dumping its graphs, or converting it.
//!
//! We read the models and say what to feed and fetch. The scripts in `python/passlens/scripts/` only run and measure.

mod error;
mod job;
mod keras;
mod measure;
mod outcome;
mod request;
mod script;
mod setup;
mod verify;

pub use self::{
    error::{ModelFault, TensorflowError},
    keras::convert_keras,
    measure::{DEFAULT_RUNS, Endpoints, Measured, profile, run_dumping},
    outcome::Verdict,
    request::{Request, Side},
    verify::verify,
};

pub const DEFAULT_PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
