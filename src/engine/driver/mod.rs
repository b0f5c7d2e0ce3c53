//! A configuration, and running its passes in order. Views reach the passes only through this layer.

mod config;
mod config_error;
pub mod edits;
mod pass_list;
mod pass_settings;
pub mod run;
pub mod strategies;

pub use self::{
    config::{Config, Source, parse_feed},
    config_error::ConfigError,
    pass_list::parse_passes,
    pass_settings::WhatIf,
    run::{Run, RunError},
};
