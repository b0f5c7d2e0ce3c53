//! What the report says of each remark.

use serde::Serialize;

use crate::engine::{
    ir::{Frame, Graph, NodeId, SourceLines},
    trace::{Evidence, Fix, Phase, Subject, Trace, Weight},
};

#[derive(Serialize)]
pub struct RemarkEntry<'a> {
    pass: &'static str,
    phase: &'static str,
    kind: &'static str,
    code: &'static str,
    warning: bool,
    rewrite: Option<usize>,
    /// The function that the first of the nodes is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    nodes: Vec<&'a str>,
    message: &'a str,
    hint: Option<&'static str>,
    subject: SubjectEntry,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evidence: Vec<EvidenceEntry<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<FixEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Box<SourceEntry>>,
    /// What the subject's nodes take in one run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_us: Option<f64>,
}

#[derive(Serialize)]
pub struct SourceEntry {
    /// `model.py:42`
    location: Option<String>,
    layer: Option<String>,
    /// The frame of `location`, and then its callers.
    frames: Vec<FrameEntry>,
}

#[derive(Serialize)]
struct FrameEntry {
    file: String,
    line: u32,
    function: String,
}

impl From<SourceLines> for Box<SourceEntry> {
    fn from(SourceLines { frames, layer }: SourceLines) -> Self {
        let entry =
            |Frame { file, line, function }| FrameEntry { file: file.to_string(), line, function: function.into() };
        let location = frames.first().map(Frame::to_string);
        Box::new(SourceEntry { location, layer, frames: frames.into_iter().map(entry).collect() })
    }
}

impl<'a> RemarkEntry<'a> {
    /// For the remark with this index, which was made in `phase`.
    pub fn new(trace: &'a Trace, graph: &'a Graph, phase: &Phase, index: usize) -> Self {
        let remark = &trace.remarks[index];
        let rewrite_index = trace.rewrites.binary_search_by_key(&index, |rewrite| rewrite.remark).ok();
        let body = remark.subject.node().and_then(|id| graph.body_of(id));
        Self {
            pass: phase.pass.name,
            phase: phase.info.name,
            kind: remark.outcome.name(),
            code: remark.code.id,
            warning: remark.weight == Weight::Warning,
            rewrite: rewrite_index.map(|index| index + 1),
            function: body.map(|body| graph.body(body).name.as_str()),
            nodes: remark.nodes().into_iter().map(|id| graph[id].name.as_str()).collect(),
            message: &remark.message,
            hint: remark.hint.map(|hint| hint.text),
            subject: (&remark.subject).into(),
            evidence: remark.evidence.iter().map(|evidence| EvidenceEntry::new(graph, evidence)).collect(),
            fix: remark.fix().map(FixEntry::from),
            source: None,
            time_us: None,
        }
    }
}

/// The subject's nodes are the first `count` of the remark's.
#[derive(Serialize)]
struct SubjectEntry {
    kind: &'static str,
    count: usize,
}

impl From<&Subject> for SubjectEntry {
    fn from(subject: &Subject) -> Self {
        let kind = match subject {
            Subject::Graph => "graph",
            Subject::Node(_) => "node",
            Subject::Edge(_) => "edge",
            Subject::Group(_) => "group",
            Subject::Unclustered(_) => "unclustered",
        };
        Self { kind, count: subject.nodes().count() }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum EvidenceEntry<'a> {
    /// A null stands for nodes that are left out.
    Path {
        nodes: Vec<Option<&'a str>>,
    },
    Pair {
        nodes: [&'a str; 2],
    },
    Related {
        role: &'static str,
        nodes: Vec<&'a str>,
    },
    Attribute {
        key: &'a str,
        value: Option<&'a str>,
    },
    Shape {
        of: &'a str,
        shape: Option<&'a [i64]>,
    },
}

impl<'a> EvidenceEntry<'a> {
    fn new(graph: &'a Graph, evidence: &'a Evidence) -> Self {
        let name = |id: NodeId| graph[id].name.as_str();
        match evidence {
            Evidence::Path(path) => {
                Self::Path { nodes: path.stops().iter().map(|stop| stop.node().map(name)).collect() }
            }
            Evidence::Pair(pair) => Self::Pair { nodes: pair.map(name) },
            Evidence::Related { role, nodes } => {
                Self::Related { role, nodes: nodes.iter().copied().map(name).collect() }
            }
            Evidence::Attribute { key, value } => Self::Attribute { key, value: value.as_deref() },
            Evidence::Shape { of, shape } => Self::Shape { of, shape: shape.dims() },
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum FixEntry {
    Set { key: &'static str, value: &'static str },
    RunFirst { passes: Vec<&'static str> },
}

impl From<&Fix> for FixEntry {
    fn from(fix: &Fix) -> Self {
        match *fix {
            Fix::Set { key, value } => Self::Set { key, value },
            Fix::RunFirst(passes) => Self::RunFirst { passes: passes.iter().map(|pass| pass.name).collect() },
        }
    }
}
