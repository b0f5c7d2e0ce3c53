//! Other programs: Grappler plugins in both directions, and the user's own TensorFlow, program and editor.

pub mod capture;
pub mod editor;
pub mod opening;
pub mod plugin;
mod process;
pub mod tensorflow;
