//! Typed indices for a node and for the two ends of an edge.

/// A node's index in its graph. Ids are never reused: a removed node keeps its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn output(self, port: usize) -> Output {
        Output { node: self, port: port as u32 }
    }

    pub fn control(self) -> Output {
        Output { node: self, port: Output::CONTROL }
    }
}

/// A tensor that a node produces, or the start of a control edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Output {
    pub node: NodeId,
    pub(super) port: u32,
}

impl Output {
    pub(super) const CONTROL: u32 = u32::MAX;

    pub fn port(self) -> usize {
        self.port as usize
    }

    /// The same port of another node.
    pub fn of(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub fn is_control(self) -> bool {
        self.port == Self::CONTROL
    }
}

/// One input of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Input {
    pub node: NodeId,
    index: u32,
}

impl Input {
    pub fn new(node: NodeId, index: usize) -> Self {
        Self { node, index: index as u32 }
    }

    pub fn index(self) -> usize {
        self.index as usize
    }
}
