//! What TensorFlow records of a run, in files that the tests make themselves. `tests/models` has real ones.

pub mod captures;
mod event_logs;
pub mod files;
mod sources;
mod times;
