//! The core, in layers. Each imports only from those before it:
//!
//! | Layer | Job |
//! |---|---|
//! | [`ir`] | Models, graphs and nodes |
//! | [`infer`] | What follows from a graph without editing it |
//! | [`trace`] | Edits, and the reasons for them |
//! | [`diff`] | The edits that turn one graph into another |
//! | [`passes`] | The optimizers |
//! | [`driver`] | A configuration, and running its passes |
//!
//! Nothing here knows of files, the terminal, the environment or the window.

pub mod diff;
pub mod driver;
pub mod infer;
pub mod ir;
pub mod passes;
pub mod trace;
