//! One file a panel.

mod chart;
pub mod inspector;
pub mod keys;
pub mod notice;
mod overview;
pub mod search;
pub mod settings;
pub mod timeline;
pub mod top_bar;
pub mod walk;
pub mod welcome;
