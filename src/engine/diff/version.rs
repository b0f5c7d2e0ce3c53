//! Tells the two compared graphs apart, so that one piece of code can serve both.

use std::ops::{Index, IndexMut};

use crate::engine::ir::{BodyId, Graph};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Before,
    After,
}

impl Version {
    pub const BOTH: [Self; 2] = [Self::Before, Self::After];
}

/// A value for each of the two graphs.
#[derive(Clone, Copy)]
pub struct Both<T> {
    pub before: T,
    pub after: T,
}

pub type Graphs<'a> = Both<&'a Graph>;

/// A function of each graph, or (`None`) the two main graphs.
pub type BodyPair = Both<Option<BodyId>>;

impl<T> Both<T> {
    pub fn from_fn(mut make: impl FnMut(Version) -> T) -> Self {
        Self { before: make(Version::Before), after: make(Version::After) }
    }
}

impl<T> Index<Version> for Both<T> {
    type Output = T;

    fn index(&self, version: Version) -> &T {
        match version {
            Version::Before => &self.before,
            Version::After => &self.after,
        }
    }
}

impl<T> IndexMut<Version> for Both<T> {
    fn index_mut(&mut self, version: Version) -> &mut T {
        match version {
            Version::Before => &mut self.before,
            Version::After => &mut self.after,
        }
    }
}
