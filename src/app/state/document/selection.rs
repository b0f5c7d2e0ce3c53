//! The selected node or edge, and the evidence that lights up with it.

use itertools::Itertools;

use super::Document;
use crate::{
    app::state::link::Link,
    engine::{
        ir::NodeId,
        trace::{Evidence, Subject},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selection {
    Node(NodeId),
    Edge(Link),
}

impl Selection {
    /// The node, or the edge's consumer.
    pub fn node(self) -> NodeId {
        match self {
            Self::Node(id) => id,
            Self::Edge(link) => link.to,
        }
    }
}

impl Document {
    pub fn selected_node(&self) -> Option<NodeId> {
        match self.selection? {
            Selection::Node(id) => Some(id),
            Selection::Edge(_) => None,
        }
    }

    pub fn selected_edge(&self) -> Option<Link> {
        match self.selection? {
            Selection::Node(_) => None,
            Selection::Edge(link) => Some(link),
        }
    }

    /// The nodes that the reasons for the selected edge rest on, or that force the selected transpose.
    pub fn evidence(&self) -> Vec<NodeId> {
        match self.selection {
            Some(Selection::Edge(link)) => {
                self.reasons_at(link).into_iter().flat_map(|remark| remark.nodes()).unique().collect()
            }
            Some(Selection::Node(id)) if self.regions().is_some() => self.nodes_forcing(id),
            _ => Vec::new(),
        }
    }

    fn nodes_forcing(&self, transpose: NodeId) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for event in self.history(transpose) {
            if event.remark.subject != Subject::Node(transpose) {
                continue;
            }
            for evidence in &event.remark.evidence {
                if let Evidence::Pair(pair) = evidence {
                    nodes.extend(pair);
                }
            }
        }
        nodes
    }
}
