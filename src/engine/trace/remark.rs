//! Decisions, with their reasons.

use smallvec::SmallVec;

use crate::engine::ir::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Applied,
    Missed,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Applied => "applied",
            Kind::Missed => "missed",
        }
    }
}

/// How much of the user's attention a remark deserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// TensorFlow itself would fail or go wrong here.
    Warning,
    /// It costs something at run time.
    Costly,
    Routine,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    /// Stable: reports hold it.
    pub id: &'static str,
    pub title: &'static str,
    pub weight: Weight,
}

/// What a remark's nodes are, where a view must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// The subject, then the evidence.
    Node,
    /// An edge's consumer, its producer, then the evidence: a merge was refused there.
    Cut,
    /// Each of them is in no cluster, for this reason.
    Outside,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub kind: Kind,
    pub code: &'static Code,
    pub topic: Topic,
    /// Empty for a decision about the whole graph.
    pub nodes: SmallVec<[NodeId; 2]>,
    /// One sentence. Node names stand in backticks, and the window makes links of them.
    pub message: String,
    /// What would change the decision.
    pub hint: Option<&'static str>,
}

impl Remark {
    pub fn applied(code: &'static Code, nodes: impl IntoIterator<Item = NodeId>, message: String) -> Self {
        Self { kind: Kind::Applied, code, topic: Topic::Node, nodes: nodes.into_iter().collect(), message, hint: None }
    }

    pub fn missed(code: &'static Code, nodes: impl IntoIterator<Item = NodeId>, message: String) -> Self {
        Self { kind: Kind::Missed, ..Self::applied(code, nodes, message) }
    }

    pub fn about(self, topic: Topic) -> Self {
        Self { topic, ..self }
    }

    pub fn with_hint(self, hint: impl Into<Option<&'static str>>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

/// Declares a pass's codes, one a line, and `ALL` with all of them.
macro_rules! codes {
    ($($name:ident $id:literal $weight:ident $title:literal,)*) => {
        use $crate::engine::trace::{Code, Weight};
        $(pub static $name: Code = Code { id: $id, title: $title, weight: Weight::$weight };)*
        pub static ALL: &[&Code] = &[$(&$name),*];
    };
}
pub(crate) use codes;
