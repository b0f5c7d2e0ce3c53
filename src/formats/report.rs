//! The JSON report of a run. Programs read it: keys may be added, and never changed.

use std::{io, io::Write};

use serde::Serialize;

use crate::engine::{
    infer::State,
    ir::{Graph, NodeId},
    trace::{Counts, Coverage, Evidence, Findings, Fix, Phase, Question, Step, Subject, Tally, Trace, Weight},
};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    original: Totals,
    passes: Vec<PassEntry<'a>>,
    clusters: Vec<ClusterEntry<'a>>,
    remarks: Vec<RemarkEntry<'a>>,
}

#[derive(Serialize)]
pub struct Totals {
    nodes: usize,
    transposes: usize,
    transposed_bytes: u64,
    transposed_bytes_exact: bool,
}

impl From<Tally> for Totals {
    fn from(Tally { nodes, transposes, transposed, .. }: Tally) -> Self {
        Self { nodes, transposes, transposed_bytes: transposed.bytes, transposed_bytes_exact: transposed.exact }
    }
}

#[derive(Serialize)]
struct PassEntry<'a> {
    name: &'static str,
    phases: Vec<PhaseEntry>,
    /// Of a pass that clusters, once it has ended.
    #[serde(flatten)]
    findings: Option<FindingsEntry<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    questions: &'a [Question],
}

#[derive(Serialize)]
struct FindingsEntry<'a> {
    coverage: CoverageEntry,
    rejections: Vec<RejectionEntry<'a>>,
    blockers: Vec<BlockerEntry<'a>>,
    untried_ops: usize,
}

#[derive(Serialize)]
struct CoverageEntry {
    clusters: usize,
    nodes: usize,
    crossing_bytes: u64,
    crossing_bytes_exact: bool,
}

impl From<Coverage> for CoverageEntry {
    fn from(Coverage { clusters, nodes, crossing }: Coverage) -> Self {
        Self { clusters, nodes, crossing_bytes: crossing.bytes, crossing_bytes_exact: crossing.exact }
    }
}

#[derive(Serialize)]
struct RejectionEntry<'a> {
    op: &'a str,
    code: &'static str,
    reason: &'a str,
    count: usize,
}

#[derive(Serialize)]
struct BlockerEntry<'a> {
    op: &'a str,
    rejected: usize,
    if_supported: CoverageEntry,
}

impl<'a> From<&'a Findings> for FindingsEntry<'a> {
    fn from(findings: &'a Findings) -> Self {
        let rejections = findings.rejections.iter().map(|rejection| RejectionEntry {
            op: &rejection.op,
            code: rejection.code.id,
            reason: &rejection.because,
            count: rejection.nodes.len(),
        });
        let blockers = findings.blockers.iter().map(|blocker| BlockerEntry {
            op: &blocker.op,
            rejected: blocker.rejected,
            if_supported: blocker.coverage.into(),
        });
        let (coverage, untried_ops) = (findings.coverage.into(), findings.untried);
        Self { coverage, rejections: rejections.collect(), blockers: blockers.collect(), untried_ops }
    }
}

#[derive(Serialize)]
struct PhaseEntry {
    name: &'static str,
    rewrites: usize,
    added: usize,
    removed: usize,
    changed: usize,
    /// Null if the run stopped inside the phase.
    result: Option<Totals>,
}

#[derive(Serialize)]
struct ClusterEntry<'a> {
    pass: &'static str,
    name: &'a str,
    nodes: Vec<&'a str>,
    inputs: usize,
    outputs: usize,
    crossing_bytes: u64,
}

#[derive(Serialize)]
struct RemarkEntry<'a> {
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

/// Reports the run as far as `until`.
pub fn write(trace: &Trace, state: &State, until: Step, out: &mut dyn Write) -> io::Result<()> {
    let graph = &state.graph;
    let is_begun = |phase: &&Phase| phase.first_step <= until;
    let phase_entry = |phase: &Phase| {
        let made = trace.rewrites_made(phase, until);
        let Counts { added, removed, changed } = Counts::of(trace.edits(made.clone()));
        let result = (phase.last_step() <= until).then(|| phase.tally.into());
        PhaseEntry { name: phase.info.name, rewrites: made.len(), added, removed, changed, result }
    };
    let passes = trace.passes.iter().map(|record| PassEntry {
        name: record.pass.name,
        phases: trace.phases[record.phases.clone()].iter().filter(is_begun).map(phase_entry).collect(),
        findings: trace.findings_by(record, until).map(Into::into),
        questions: &record.questions,
    });

    let indices = trace.phases.iter().flat_map(|phase| phase.remarks.clone().map(move |index| (phase, index)));
    let remarks = indices.take_while(|&(_, index)| trace.step_of_remark(index) <= until).map(|(phase, index)| {
        let remark = &trace.remarks[index];
        RemarkEntry {
            pass: phase.pass.name,
            phase: phase.info.name,
            kind: remark.outcome.name(),
            code: remark.code.id,
            warning: remark.code.weight == Weight::Warning,
            rewrite: trace
                .rewrites
                .binary_search_by_key(&index, |rewrite| rewrite.remark)
                .ok()
                .map(|rewrite| rewrite + 1),
            function: remark.subject.node().and_then(|id| graph.body_of(id)).map(|body| graph.body(body).name.as_str()),
            nodes: remark.nodes().into_iter().map(|id| graph[id].name.as_str()).collect(),
            message: &remark.message,
            hint: remark.hint.map(|hint| hint.text),
            subject: (&remark.subject).into(),
            evidence: remark.evidence.iter().map(|evidence| EvidenceEntry::new(graph, evidence)).collect(),
            fix: remark.fix().map(FixEntry::from),
        }
    });

    let clusters = trace.phases.iter().flat_map(|phase| {
        trace.functions_made(phase, until).map(|function| ClusterEntry {
            pass: phase.pass.name,
            name: &graph[function.node].name,
            nodes: function.members.iter().map(|&id| graph[id].name.as_str()).collect(),
            inputs: function.arguments.len(),
            outputs: function.results.len(),
            crossing_bytes: state.bytes_crossing(function).bytes,
        })
    });

    let (passes, clusters, remarks) = (passes.collect(), clusters.collect(), remarks.collect());
    let report = Report { version: VERSION, original: trace.original.into(), passes, clusters, remarks };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    out.write_all(b"\n")
}

/// The table that TF-TRT writes for `TF_TRT_SHOW_DETAILED_REPORT`.
pub fn write_rejections(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let cell = |text: &str| text.replace(|c: char| c == '|' || c.is_control(), " ");
    writeln!(out, "OP Name|Reason|Count")?;
    findings.rejections.iter().try_for_each(|rejection| {
        writeln!(out, "{}|{}|{}", cell(&rejection.op), cell(&rejection.because), rejection.nodes.len())
    })
}
