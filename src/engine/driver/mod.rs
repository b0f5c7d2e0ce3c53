//! A configuration, and running its passes in order.

pub mod config;
pub mod run;
pub mod strategies;

pub use self::{config::Config, run::Run};
