//! Shape rules, by family. `ops::table` says which op has which.
//!
//! Rules for the ops that do shape arithmetic also compute the values of small tensors.

pub mod control;
pub mod convolution;
pub mod elementwise;
pub mod gathering;
pub mod image;
pub mod joining;
pub mod math;
pub mod parsing;
pub mod reshaping;
pub mod sequences;
pub mod slicing;
pub mod state;
mod values;
