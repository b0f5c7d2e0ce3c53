//! What `optimize` prints about a run.

use std::{cmp::Reverse, fmt::Display, io, io::Write};

use itertools::Itertools;

use super::terminal::{printable, warn};
use crate::{
    base::words,
    engine::{
        driver::{advice::Amount, strategies::Comparison},
        infer::cost,
        ir::{Graph, Model},
        trace::{Blocker, Counts, Findings, PassInfo, Phase, Rejection, Step, Tally, Trace, Weight},
    },
    formats::Footprint,
};

/// Longer lists end in a count.
pub const SHOWN: usize = 5;
const SHOWN_OPS: usize = 10;

pub fn print_warnings(trace: &Trace, until: Step) {
    let warnings = trace.remarks.iter().enumerate().filter(|(_, remark)| remark.weight == Weight::Warning);
    let mut warnings = warnings.take_while(|&(index, _)| trace.step_of_remark(index) <= until);
    for (_, remark) in warnings.by_ref().take(SHOWN) {
        warn(&remark.message);
    }
    if let more @ 1.. = warnings.count() {
        warn(format_args!("and {more} more; --report lists them"));
    }
}

/// `moved` stands in for the tally's bytes if it is known per example.
pub fn describe(Tally { nodes, transposes, copying, transposed }: Tally, moved: Amount) -> String {
    let of_them = if copying < transposes { format!(", {} of them", words::grouped(copying)) } else { String::new() };
    // With sizes unknown the figure would say little, and disagree with the figure that assumes sizes.
    let moved = match (transposes, copying) {
        (0, _) => String::new(),
        (_, 0) => " copying nothing".to_owned(),
        _ if transposed.exact => format!("{of_them} copying {transposed} per run (a cost model, not a measured time)"),
        _ if !moved.unit().is_empty() => format!("{of_them} copying {moved} (a cost model, not a measured time)"),
        _ => format!("{of_them} copying tensors of unknown sizes"),
    };
    format!("{}, {}{moved}", words::count(nodes, "node"), words::count(transposes, "transpose"))
}

pub fn print_footprints(model: &Model, graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "with functions and weights (`passlens verify` compares the values and the times):")?;
    print_row(out, "before", Footprint::of(model, &model.graph))?;
    print_row(out, "after", Footprint::of(model, graph))
}

pub fn print_comparison(comparison: &Comparison, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "against Grappler's layout pass, less the transposes that its later passes cancel:")?;
    for (name, placement) in [("grappler", &comparison.grappler), ("optimal", &comparison.optimal)] {
        let transposes = words::count(placement.transposes, "transpose");
        print_row(out, name, format_args!("{transposes} copying {} per run", placement.bytes))?;
    }
    writeln!(out, "  {} {}", comparison.verdict(), cost::DISCLAIMER)
}

/// The rejections of the pass `in_detail` are listed in full, with their reasons.
pub fn print(trace: &Trace, until: Step, in_detail: Option<&PassInfo>, out: &mut impl Write) -> io::Result<()> {
    for record in &trace.passes {
        if trace.is_irrelevant(record) {
            writeln!(out, "{}: no change", record.pass.name)?;
            continue;
        }
        writeln!(out, "{}: {}", record.pass.name, record.summary)?;
        let phases = &trace.phases[record.phases.clone()];
        for phase in phases.iter().filter(|phase| phase.first_step <= until) {
            print_phase(trace, phase, until, out)?;
        }
        if trace.rewrites_of(record).is_empty() && record.findings.is_none() {
            print_first_refusal(trace, phases, until, out)?;
        }
        if let Some(findings) = trace.findings_by(record, until) {
            print_row(out, "covered", findings.coverage)?;
            if in_detail == Some(record.pass) {
                print_rejections(findings, out)?;
            } else {
                print_rejected_ops(findings, out)?;
            }
            print_blockers(findings, record.pass, out)?;
        }
    }
    let mut missed = trace.notable_remarks();
    // Warnings go to stderr.
    missed.retain(|(code, _)| code.weight != Weight::Warning);
    if until == trace.last_step() && !missed.is_empty() {
        writeln!(out, "missed (`passlens explain` and --report say more):")?;
        for (code, remarks) in &missed {
            writeln!(out, "  {:>6}  {}", remarks.len(), code.title)?;
        }
    }
    Ok(())
}

fn print_row(out: &mut impl Write, label: &str, text: impl Display) -> io::Result<()> {
    writeln!(out, "  {label:<14}{text}")
}

fn print_phase(trace: &Trace, phase: &Phase, until: Step, out: &mut impl Write) -> io::Result<()> {
    let rewrites = trace.rewrites_made(phase, until);
    if rewrites.is_empty() {
        print_row(out, phase.info.name, &phase.idle_note)?;
    } else {
        let counts = Counts::of(trace.edits(rewrites.clone())).signed().map(|(_, count)| format!(" {count}")).join("");
        print_row(out, phase.info.name, words::count(rewrites.len(), "rewrite") + &counts)?;
    }
    // Warnings go to stderr.
    for remark in trace.remarks_on_whole_graph(phase).filter(|remark| remark.weight != Weight::Warning) {
        print_row(out, "", printable(&remark.message))?;
    }
    Ok(())
}

/// For a pass that has changed nothing, the first thing in its way.
fn print_first_refusal(trace: &Trace, phases: &[Phase], until: Step, out: &mut impl Write) -> io::Result<()> {
    let begun = phases.iter().filter(|phase| phase.first_step <= until);
    let mut remarks = begun.flat_map(|phase| &trace.remarks[phase.remarks.clone()]);
    let Some(refusal) = remarks.find(|remark| remark.weight == Weight::Costly && !remark.is_on_whole_graph()) else {
        return Ok(());
    };
    print_row(out, "why not", printable(&refusal.message))?;
    if let Some(hint) = refusal.hint {
        print_row(out, "", hint.text)?;
    }
    Ok(())
}

struct RejectedOp<'a> {
    op: &'a str,
    nodes: usize,
    reasons: Vec<&'a Rejection>,
}

/// The op with the most rejected nodes comes first.
fn rejected_ops(findings: &Findings) -> Vec<RejectedOp<'_>> {
    let mut ops = Vec::new();
    for (op, reasons) in findings.rejections.iter().into_group_map_by(|rejection| rejection.op.as_str()) {
        ops.push(RejectedOp { op, nodes: reasons.iter().map(|reason| reason.nodes.len()).sum(), reasons });
    }
    ops.sort_by_key(|rejected| (Reverse(rejected.nodes), rejected.op));
    ops
}

fn print_rejected_ops(findings: &Findings, out: &mut impl Write) -> io::Result<()> {
    let ops = rejected_ops(findings);
    if ops.is_empty() {
        return Ok(());
    }
    let mut listed =
        ops.iter().take(SHOWN_OPS).map(|RejectedOp { op, nodes, .. }| format!("{op} ×{nodes}")).collect_vec();
    if ops.len() > SHOWN_OPS {
        listed.push(words::count(ops.len() - SHOWN_OPS, "other op"));
    }
    print_row(out, "rejected", printable(&listed.join(", ")))
}

fn print_rejections(findings: &Findings, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "  rejected:")?;
    for rejection in rejected_ops(findings).into_iter().flat_map(|rejected| rejected.reasons) {
        let line = format!("{:>8}  {}: {}", rejection.nodes.len(), rejection.op, rejection.because);
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(())
}

fn print_blockers(findings: &Findings, pass: &PassInfo, out: &mut impl Write) -> io::Result<()> {
    let now = findings.coverage;
    let helps = |blocker: &&Blocker| {
        blocker.coverage != now && (now.clusters == 0 || blocker.coverage.clusters <= now.clusters)
    };
    let blockers = findings.blockers.iter().filter(helps).collect_vec();
    if blockers.is_empty() {
        return Ok(());
    }
    writeln!(out, "  what blocks most (--set {}.assume_supported=OP tries it):", pass.name)?;
    let (shown, others) = blockers.split_at(blockers.len().min(SHOWN));
    let width = shown.iter().map(|blocker| blocker.op.len()).max().unwrap_or(0);
    for blocker in shown {
        writeln!(out, "    {:<width$}  {}", blocker.op, blocker.coverage.compared_with(findings.coverage))?;
    }
    if !others.is_empty() {
        writeln!(out, "    and {} more; --report lists them", others.len())?;
    }
    Ok(())
}
