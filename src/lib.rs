//! A debugger for TensorFlow graph optimizers.
//!
//! The product is the `passlens` binary, and this library as a Grappler plugin. The modules here are public only for
//! the binary and for the tests, and may change.

#[cfg(feature = "gui")]
#[doc(hidden)]
pub mod app;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod engine;
#[doc(hidden)]
pub mod formats;
#[doc(hidden)]
pub mod plugin;
#[doc(hidden)]
pub mod scene;
#[doc(hidden)]
pub mod verification;
