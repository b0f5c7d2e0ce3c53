//! Other programs: Grappler plugins in both directions, and the user's own TensorFlow.

pub mod plugin;
mod process;
pub mod verification;
