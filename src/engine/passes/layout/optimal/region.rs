//! Groups the ops that change their order into regions. Each region is converted by one rewrite.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::{
    cut::Cut,
    dataflow::{Dataflow, OpIndex},
};
use crate::engine::ir::Permutation;

/// Ops that edges join directly, and that all change to the same order. No transpose is needed inside a region.
pub struct Region {
    /// Each op comes after those that it reads.
    pub ops: Vec<OpIndex>,
    pub order: Permutation,
}

/// The regions are in the order of their first ops.
pub fn find_all(dataflow: &Dataflow, cut: &Cut) -> Vec<Region> {
    let mut connected = UnionFind::new(dataflow.ops.len());
    for (producer, consumer) in dataflow.direct_edges() {
        if cut.orders[producer] == cut.orders[consumer] {
            connected.union(producer, consumer);
        }
    }
    let changed = (0..dataflow.ops.len()).filter(|&op| !cut.orders[op].is_identity());
    let groups = changed.into_group_map_by(|&op| connected.find_mut(op)).into_values().sorted();
    groups.map(|ops| Region { order: cut.orders[ops[0]], ops }).collect()
}
