//! A configuration, and running its passes in order. Views reach the passes only through this layer.

pub mod advice;
pub mod backends;
pub mod capture;
mod config;
mod config_error;
pub mod edits;
mod input;
pub mod jit;
mod outcome;
mod pass_list;
mod pass_settings;
mod rounds;
pub mod run;
mod run_error;
mod source_lines;
pub mod strategies;
pub mod times;
mod trial;

pub use self::{
    config::{Config, Source, parse_binding, parse_feed},
    config_error::ConfigError,
    outcome::Run,
    pass_list::parse_passes,
    pass_settings::WhatIf,
    run_error::RunError,
};
