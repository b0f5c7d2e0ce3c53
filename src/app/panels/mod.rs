//! The panels and the dialogs, one file or folder each. They read the state, and send commands for what the user does.

// Panels.
pub mod findings;
pub mod inspector;
pub mod presenter;
pub mod search;
pub mod text_diff;
pub mod timeline;
pub mod top_bar;
pub mod walk;
pub mod welcome;

// Dialogs, and the notice.
pub mod keys;
pub mod notice;
pub mod palette;
pub mod prompt;
pub mod settings;

// Parts that several of them use.
mod arrows;
mod cache;
mod configure;
mod prose;
mod recent;
mod remark;
mod rows;
