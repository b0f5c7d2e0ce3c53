//! The passes. [`pass`] says what one is, and [`registry`] lists them.
//!
//! Each changes the graph only through a `Recorder`, and says why wherever it leaves a candidate alone.

pub mod cluster;
pub mod edit;
pub mod feeds;
pub mod layout;
pub mod pass;
pub mod plugin;
pub mod prepare;
pub mod refusal;
pub mod registry;
pub mod replay;
pub mod settings;
pub mod simplify;
pub mod specialize;
pub mod vectorize;
