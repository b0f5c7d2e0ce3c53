//! One file a panel.

mod chart;
mod cluster;
mod edge;
pub mod findings;
mod functions;
pub mod inspector;
pub mod keys;
pub mod notice;
mod overview;
pub mod search;
pub mod settings;
mod table;
pub mod timeline;
pub mod top_bar;
pub mod walk;
pub mod welcome;
mod what_if;
