//! The figures that a trace keeps of the graph after each phase.

use crate::engine::{
    infer::{Size, State, cost},
    ir::Roles,
};

/// The size of a graph, and what its `Transpose` nodes move in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub nodes: usize,
    pub transposes: usize,
    /// How many of the transposes copy anything.
    pub copying: usize,
    pub transposed: Size,
}

impl Tally {
    pub fn of(state: &State, roles: &Roles) -> Self {
        let transposes = cost::transposes(state, roles);
        let copying = transposes.iter().filter(|(_, copies)| *copies);
        Self {
            nodes: state.graph.node_count(),
            transposes: transposes.len(),
            copying: copying.clone().count(),
            transposed: copying.map(|(id, _)| state.shapes[id.output(0)].size()).sum(),
        }
    }
}
