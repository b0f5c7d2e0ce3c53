//! What sets two graphs apart, whoever made them: as a list, and as rewrites that turn one into the other.
//!
//! 1. [`Matching`] pairs the nodes and functions of the two graphs, by name and then by structure.
//! 2. [`Pairing`] says in which [`Part`]s two matched nodes differ.
//! 3. [`Difference`] lists the differences, or [`Adoption`] records them as rewrites.

mod adopt;
mod difference;
mod groups;
mod matching;
mod pairing;
mod side;
mod signatures;
mod structure;
mod summary;
mod values;
mod version;

pub use self::{
    adopt::{Adoption, Step},
    difference::{Changed, Difference, Listed},
    matching::Matching,
    pairing::{Pairing, Part},
    side::Side,
    summary::Summary,
    values::Leniency,
};
