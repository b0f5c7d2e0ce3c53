//! What the user can ask for, by key, menu or click, and what each command does to the state.

mod button;
mod command;
mod controller;
pub mod keys;
pub mod menus;
mod navigation;
mod paths;
mod prompts;
mod real_run;
mod results;
mod starting;

pub use self::{
    button::command_ui,
    command::{Command, Outbox},
    controller::{Controller, Handoff},
    results::NewDocument,
};
