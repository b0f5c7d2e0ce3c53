//! The core: graphs, what is known about ops and shapes, the passes, and the trace that they leave.
//!
//! Nothing here knows of files, the terminal, the environment or the window.

pub mod calls;
pub mod checkpoint;
pub mod clustering;
pub mod config;
pub mod cost;
pub mod diff;
pub mod functions;
pub mod graph;
pub mod model;
pub mod ops;
pub mod parallel;
pub mod passes;
pub mod roles;
pub mod run;
pub mod shapes;
mod target;
pub mod trace;
pub mod verify;
pub mod wire;
pub mod words;

/// TensorFlow's messages, generated from `proto/`.
#[allow(clippy::all, dead_code)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}
