//! A decision of a pass, as data: what it is about, what it rests on, and what would change it.

use itertools::Itertools;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{
    code::{Code, Weight},
    info::PassInfo,
    path::Path,
};
use crate::engine::ir::{Graph, Input, Node, NodeId, Shape};

#[derive(Clone, Debug)]
pub struct Remark {
    pub outcome: Outcome,
    pub code: &'static Code,
    /// That of the code, unless this case of it costs nothing.
    pub weight: Weight,
    pub subject: Subject,
    pub evidence: Vec<Evidence>,
    /// One sentence. Node names stand in backticks, and the window makes links of them.
    pub message: String,
    pub hint: Option<Hint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied,
    Missed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Missed => "missed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub producer: NodeId,
    pub consumer: NodeId,
}

impl Edge {
    pub fn at(graph: &Graph, input: Input) -> Self {
        Self { producer: graph.source(input).node, consumer: input.node }
    }
}

pub type Nodes = SmallVec<[NodeId; 2]>;

/// What a remark is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Graph,
    Node(NodeId),
    /// A missed remark on an edge says why its ends stay in different clusters.
    Edge(Edge),
    /// Nodes that one decision holds for. The first stands for them all.
    Group(Nodes),
    /// Nodes that are in no cluster, for this reason.
    Unclustered(Nodes),
}

impl From<NodeId> for Subject {
    fn from(id: NodeId) -> Self {
        Self::Node(id)
    }
}

impl From<Edge> for Subject {
    fn from(edge: Edge) -> Self {
        Self::Edge(edge)
    }
}

impl Subject {
    pub fn group(nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let nodes = Nodes::from_iter(nodes);
        match nodes[..] {
            [] => Self::Graph,
            [only] => Self::Node(only),
            _ => Self::Group(nodes),
        }
    }

    pub fn unclustered(nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self::Unclustered(nodes.into_iter().collect())
    }

    /// Of an edge, the consumer comes first.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        let (own, listed) = match self {
            Self::Graph => ([None, None], &[][..]),
            Self::Node(id) => ([Some(*id), None], &[][..]),
            Self::Edge(edge) => ([Some(edge.consumer), Some(edge.producer)], &[][..]),
            Self::Group(nodes) | Self::Unclustered(nodes) => ([None, None], &nodes[..]),
        };
        own.into_iter().flatten().chain(listed.iter().copied())
    }

    /// The node that a view goes to. `None` for the whole graph.
    pub fn node(&self) -> Option<NodeId> {
        self.nodes().next()
    }
}

/// A fact that a decision rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// Such as the path that a merge would turn into a cycle.
    Path(Path<NodeId>),
    /// Two nodes that cannot both have their way, such as the two that force a transpose between them.
    Pair([NodeId; 2]),
    /// Other nodes that have a part in the decision. `role` names that part in a word or two, such as "writer".
    Related { role: &'static str, nodes: Nodes },
    /// An attribute of the subject. `value` is `None` if it is not set.
    Attribute { key: SmolStr, value: Option<Box<str>> },
    /// What is known of a tensor's shape. `of` names the tensor, such as "input 0".
    Shape { of: Box<str>, shape: Box<Shape> },
}

impl Evidence {
    pub fn related(role: &'static str, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self::Related { role, nodes: nodes.into_iter().collect() }
    }

    pub fn attribute(node: &Node, key: &str) -> Self {
        Self::Attribute { key: key.into(), value: node.attr(key).map(|value| value.to_string().into()) }
    }

    pub fn shape(of: &str, shape: &Shape) -> Self {
        Self::Shape { of: of.into(), shape: Box::new(shape.clone()) }
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        let (stops, listed) = match self {
            Self::Path(path) => (path.stops(), &[][..]),
            Self::Pair(pair) => (&[][..], &pair[..]),
            Self::Related { nodes, .. } => (&[][..], &nodes[..]),
            Self::Attribute { .. } | Self::Shape { .. } => (&[][..], &[][..]),
        };
        stops.iter().filter_map(|stop| stop.node()).chain(listed.iter().copied())
    }
}

/// What would change a decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hint {
    /// A sentence for the user.
    pub text: &'static str,
    /// The same as a change to the configuration, if it is one.
    pub fix: Option<&'static Fix>,
}

impl Hint {
    /// Advice that only the user can follow, such as a change to the model.
    pub const fn advice(text: &'static str) -> Self {
        Self { text, fix: None }
    }

    pub const fn with_fix(text: &'static str, fix: &'static Fix) -> Self {
        Self { text, fix: Some(fix) }
    }
}

impl From<&'static str> for Hint {
    fn from(text: &'static str) -> Self {
        Self::advice(text)
    }
}

#[derive(Debug, PartialEq)]
pub enum Fix {
    /// As `--set KEY=VALUE`.
    Set {
        key: &'static str,
        value: &'static str,
    },
    RunFirst(&'static [&'static PassInfo]),
}

impl Remark {
    pub fn applied(code: &'static Code, subject: impl Into<Subject>, message: String) -> Self {
        let subject = subject.into();
        Self {
            outcome: Outcome::Applied,
            code,
            weight: code.weight,
            subject,
            evidence: Vec::new(),
            message,
            hint: None,
        }
    }

    pub fn missed(code: &'static Code, subject: impl Into<Subject>, message: String) -> Self {
        Self { outcome: Outcome::Missed, ..Self::applied(code, subject, message) }
    }

    /// A list of related nodes that is empty is left out.
    pub fn with_evidence(mut self, evidence: Evidence) -> Self {
        if !matches!(&evidence, Evidence::Related { nodes, .. } if nodes.is_empty()) {
            // Most remarks have one piece or none, and a large graph has millions of remarks.
            self.evidence.reserve_exact(1);
            self.evidence.push(evidence);
        }
        self
    }

    pub fn with_hint(self, hint: impl Into<Hint>) -> Self {
        self.with_optional_hint(Some(hint.into()))
    }

    pub fn with_optional_hint(self, hint: Option<Hint>) -> Self {
        Self { hint, ..self }
    }

    pub fn is_missed(&self) -> bool {
        self.outcome == Outcome::Missed
    }

    pub fn is_on_whole_graph(&self) -> bool {
        self.subject == Subject::Graph
    }

    pub fn fix(&self) -> Option<&'static Fix> {
        self.hint?.fix
    }

    /// The edge along which two clusters did not merge, if the remark is about one.
    pub fn cut(&self) -> Option<Edge> {
        match self.subject {
            Subject::Edge(edge) if self.is_missed() => Some(edge),
            _ => None,
        }
    }

    fn all_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.subject.nodes().chain(self.evidence.iter().flat_map(Evidence::nodes))
    }

    pub fn mentions(&self, id: NodeId) -> bool {
        self.all_nodes().any(|node| node == id)
    }

    /// The nodes of the subject, and then those of the evidence.
    pub fn nodes(&self) -> Vec<NodeId> {
        match self.subject {
            // The path that forbids a merge starts and ends at the edge's own nodes.
            Subject::Edge(_) => self.all_nodes().unique().collect(),
            _ => self.all_nodes().collect(),
        }
    }
}
