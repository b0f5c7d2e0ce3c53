//! The JSON report of a run. Programs read it: keys may be added, and never changed.

mod advice;
mod findings;
mod remarks;

use std::{io, io::Write};

use serde::Serialize;

pub use self::advice::FiguresEntry;
use self::{
    advice::{AdviceEntry, PlaceEntry},
    findings::FindingsEntry,
    remarks::RemarkEntry,
};
use crate::engine::{
    driver::{Run, advice::Advice, times::Times},
    infer::State,
    ir::Model,
    trace::{Counts, PassRecord, Phase, Question, Step, Tally, Trace},
};

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    original: Totals,
    passes: Vec<PassEntry<'a>>,
    clusters: Vec<ClusterEntry<'a>>,
    remarks: Vec<RemarkEntry<'a>>,
    places: Vec<PlaceEntry<'a>>,
    advice: Vec<AdviceEntry<'a>>,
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
    name: String,
    nodes: Vec<&'a str>,
    inputs: usize,
    outputs: usize,
    crossing_bytes: u64,
    /// The code of the remarks that find fault with the cluster as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_us: Option<f64>,
}

/// Reports the run as far as its cursor is.
pub fn write(model: &Model, run: &Run, advice: &Advice, out: &mut dyn Write) -> io::Result<()> {
    let Run { trace, cursor, .. } = run;
    let until = cursor.step();
    let times = Times::all(model, run).into_iter().next();
    let report = Report {
        version: VERSION,
        original: trace.original.into(),
        passes: trace.passes.iter().map(|record| pass_entry(trace, record, until)).collect(),
        clusters: cluster_entries(trace, cursor, until, times.as_ref()),
        remarks: remark_entries(model, run, times.as_ref()),
        places: advice.places.iter().map(|place| PlaceEntry::new(&cursor.graph, place)).collect(),
        advice: advice.entries.iter().map(Into::into).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report)?;
    out.write_all(b"\n")
}

fn pass_entry<'a>(trace: &'a Trace, record: &'a PassRecord, until: Step) -> PassEntry<'a> {
    let begun = trace.phases[record.phases.clone()].iter().filter(|phase| phase.first_step <= until);
    PassEntry {
        name: record.pass.name,
        phases: begun.map(|phase| phase_entry(trace, phase, until)).collect(),
        findings: trace.findings_by(record, until).map(Into::into),
        questions: &record.questions,
    }
}

fn phase_entry(trace: &Trace, phase: &Phase, until: Step) -> PhaseEntry {
    let rewrites = trace.rewrites_made(phase, until);
    let Counts { added, removed, changed } = Counts::of(trace.edits(rewrites.clone()));
    let result = if phase.last_step() <= until { Some(phase.tally.into()) } else { None };
    PhaseEntry { name: phase.info.name, rewrites: rewrites.len(), added, removed, changed, result }
}

fn cluster_entries<'a>(trace: &Trace, state: &'a State, until: Step, times: Option<&Times>) -> Vec<ClusterEntry<'a>> {
    let graph = &state.graph;
    let mut entries = Vec::new();
    for record in &trace.passes {
        for cluster in trace.clusters_by(graph, record, until) {
            let listed = cluster.members.iter().filter(|id| !cluster.copies.contains(id));
            entries.push(ClusterEntry {
                pass: record.pass.name,
                name: cluster.name.to_string(),
                nodes: listed.map(|&id| graph[id].name.as_str()).collect(),
                inputs: cluster.inputs.len(),
                outputs: cluster.outputs.len(),
                crossing_bytes: cluster.bytes_crossing(state).bytes,
                caveat: cluster.caveat.map(|code| code.id),
                time_us: times.and_then(|times| times.of_members(&cluster)),
            });
        }
    }
    entries
}

fn remark_entries<'a>(model: &Model, run: &'a Run, times: Option<&Times>) -> Vec<RemarkEntry<'a>> {
    let Run { trace, cursor, .. } = run;
    let mut entries = Vec::new();
    for phase in &trace.phases {
        for index in phase.remarks.clone() {
            if trace.step_of_remark(index) > cursor.step() {
                return entries;
            }
            let remark = &trace.remarks[index];
            let mut entry = RemarkEntry::new(trace, &cursor.graph, phase, index);
            entry.source = run.source_of_remark(model, remark).map(Into::into);
            entry.time_us = times.and_then(|times| times.of_remarks([remark]));
            entries.push(entry);
        }
    }
    entries
}
