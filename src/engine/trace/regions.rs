//! How a pass has divided the graph between two layouts.

use foldhash::HashMap;

use crate::engine::{infer::Layout, ir::NodeId};

/// Nodes that keep their layout amid converted ones. The transposes round them go only if all the blockers do.
#[derive(Clone, Debug)]
pub struct Wall {
    /// Never empty.
    pub blockers: Vec<NodeId>,
    pub transposes: Vec<NodeId>,
}

/// The layout in which each node works.
#[derive(Clone, Debug, Default)]
pub struct Regions(HashMap<NodeId, Layout>);

impl Regions {
    pub fn new(layouts: HashMap<NodeId, Layout>) -> Self {
        Self(layouts)
    }

    pub fn layout_of(&self, id: NodeId) -> Option<Layout> {
        self.0.get(&id).copied()
    }
}
