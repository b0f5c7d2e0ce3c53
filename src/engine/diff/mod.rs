//! What sets two graphs apart, whoever made them: as a list, and as rewrites that turn one into the other.
//!
//! 1. [`Matching`] pairs the nodes and functions of the two graphs, by name and then by structure.
//! 2. [`Pairing`] says in which [`Part`]s two matched nodes differ.
//! 3. [`Difference`] lists the differences, or [`Replayer`] records them as rewrites.

mod difference;
mod groups;
mod matching;
mod pairing;
mod replayer;
mod side;
mod signatures;
mod structure;
mod summary;
mod values;
mod version;

pub use self::{
    difference::{Changed, Difference, Listed},
    matching::Matching,
    pairing::{Pairing, Part},
    replayer::{Replayer, RewriteDescription},
    side::Side,
    summary::Summary,
    values::DiffOptions,
};
