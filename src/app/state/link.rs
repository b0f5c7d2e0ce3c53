//! An edge, as the user points at it.

use crate::{
    engine::{
        ir::{Graph, NodeId, Output},
        trace::Edge,
    },
    scene::Wire,
};

/// An edge as the scene shows it: between the members of clusters, and not between the nodes that stand for clusters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub from: Output,
    pub to: NodeId,
}

impl Link {
    pub fn of(wire: &Wire) -> Self {
        Self { from: wire.from, to: wire.to.node }
    }

    /// The edge across which a merge was refused. `graph` is as it was at that time.
    pub fn across(graph: &Graph, Edge { producer, consumer }: Edge) -> Self {
        let from = graph[consumer].inputs().iter().copied().find(|input| input.node == producer);
        Self { from: from.unwrap_or(producer.output(0)), to: consumer }
    }

    /// The edge as a clustering pass names it, without its port.
    pub fn cut(self) -> Edge {
        Edge { producer: self.from.node, consumer: self.to }
    }
}
