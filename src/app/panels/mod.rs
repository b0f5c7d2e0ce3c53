//! One file a panel.

mod chart;
mod cluster;
mod edge;
pub mod findings;
mod functions;
pub mod inspector;
pub mod keys;
pub mod lesson;
pub mod notice;
pub mod outcome;
mod overview;
pub mod palette;
mod plugins;
mod recording;
mod remark;
pub mod search;
pub mod settings;
mod strategies;
mod table;
pub mod text_diff;
pub mod timeline;
pub mod top_bar;
mod trial;
mod values;
pub mod walk;
pub mod welcome;
mod what_if;
