//! What `optimize` prints about a run.

use std::{io, io::Write};

use itertools::Itertools;

use super::{printable, tell};
use crate::{
    base::words,
    engine::{
        driver::strategies::Comparison,
        infer::cost,
        trace::{Counts, Findings, PassInfo, Phase, Step, Tally, Trace, Weight},
    },
};

/// Longer lists end in a count.
const SHOWN: usize = 5;

pub fn warn(trace: &Trace, until: Step) {
    let warnings = trace.remarks.iter().enumerate().filter(|(_, remark)| remark.code.weight == Weight::Warning);
    let mut warnings = warnings.take_while(|&(index, _)| trace.step_of_remark(index) <= until);
    warnings.by_ref().take(SHOWN).for_each(|(_, remark)| tell("warning", &remark.message));
    if let more @ 1.. = warnings.count() {
        tell("warning", &format_args!("and {more} more; --report lists them"));
    }
}

pub fn describe(Tally { nodes, transposes, copying, transposed }: Tally) -> String {
    let some = if copying < transposes { format!(", {} of them", words::grouped(copying)) } else { String::new() };
    // With sizes unknown the figure would say little, and disagree with the one that assumes them.
    let moved = match (transposes, copying) {
        (0, _) => String::new(),
        (_, 0) => " copying nothing".to_owned(),
        _ if transposed.exact => format!("{some} copying {transposed} per run (a cost model, not a measured time)"),
        _ => format!("{some} copying tensors of unknown sizes"),
    };
    format!("{}, {}{moved}", words::count(nodes, "node"), words::count(transposes, "transpose"))
}

pub fn print_comparison(comparison: &Comparison, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "against Grappler's layout pass:")?;
    for (name, placement) in [("grappler", &comparison.grappler), ("optimal", &comparison.optimal)] {
        writeln!(
            out,
            "  {name:<14}{} copying {} per run",
            words::count(placement.transposes, "transpose"),
            placement.bytes
        )?;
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
            writeln!(out, "  {:<14}{}", "covered", findings.coverage)?;
            print_rejections(findings, in_detail == Some(record.pass), out)?;
            print_blockers(findings, record.pass, out)?;
        }
    }
    let missed = trace.notable_remarks();
    if until == trace.last_step() && !missed.is_empty() {
        writeln!(out, "missed (`passlens explain` and --report say more):")?;
        missed.iter().try_for_each(|(code, remarks)| writeln!(out, "  {:>6}  {}", remarks.len(), code.title))?;
    }
    Ok(())
}

fn print_phase(trace: &Trace, phase: &Phase, until: Step, out: &mut impl Write) -> io::Result<()> {
    let made = trace.rewrites_made(phase, until);
    let counts = Counts::of(trace.edits(made.clone())).signed().map(|(_, count)| format!(" {count}")).join("");
    let outcome = if made.is_empty() { phase.idle_note.clone() } else { words::count(made.len(), "rewrite") + &counts };
    writeln!(out, "  {:<14}{outcome}", phase.info.name)?;
    let general = trace.remarks_on_whole_graph(phase).filter(|remark| remark.code.weight != Weight::Warning);
    general.into_iter().try_for_each(|remark| writeln!(out, "  {:<14}{}", "", printable(&remark.message)))
}

/// For a pass that has changed nothing, the first thing in its way.
fn print_first_refusal(trace: &Trace, phases: &[Phase], until: Step, out: &mut impl Write) -> io::Result<()> {
    let begun = phases.iter().filter(|phase| phase.first_step <= until);
    let mut remarks = begun.flat_map(|phase| &trace.remarks[phase.remarks.clone()]);
    let Some(refusal) = remarks.find(|remark| remark.code.weight == Weight::Costly && !remark.is_on_whole_graph())
    else {
        return Ok(());
    };
    writeln!(out, "  {:<14}{}", "why not", printable(&refusal.message))?;
    if let Some(hint) = refusal.hint {
        writeln!(out, "  {:<14}{}", "", hint.text)?;
    }
    Ok(())
}

fn print_rejections(findings: &Findings, in_detail: bool, out: &mut impl Write) -> io::Result<()> {
    let by_op = findings.rejections.iter().into_group_map_by(|rejection| &rejection.op).into_iter();
    let by_op =
        by_op.map(|(op, reasons)| (reasons.iter().map(|reason| reason.nodes.len()).sum::<usize>(), op, reasons));
    let by_op = by_op.sorted_by_key(|&(count, op, _)| (std::cmp::Reverse(count), op)).collect_vec();
    if !in_detail {
        let more = (by_op.len() > 2 * SHOWN).then(|| words::count(by_op.len() - 2 * SHOWN, "other op"));
        let listed = by_op.iter().take(2 * SHOWN).map(|(count, op, _)| format!("{op} ×{count}")).chain(more).join(", ");
        return if by_op.is_empty() { Ok(()) } else { writeln!(out, "  {:<14}{}", "rejected", printable(&listed)) };
    }
    writeln!(out, "  rejected:")?;
    for rejection in by_op.iter().flat_map(|(_, _, reasons)| reasons) {
        let line = format!("{:>8}  {}: {}", rejection.nodes.len(), rejection.op, rejection.because);
        writeln!(out, "{}", printable(&line))?;
    }
    Ok(())
}

fn print_blockers(findings: &Findings, pass: &PassInfo, out: &mut impl Write) -> io::Result<()> {
    let mut helpful = findings.blockers.iter().filter(|blocker| blocker.coverage != findings.coverage).peekable();
    if helpful.peek().is_some() {
        writeln!(out, "  what blocks most (--set {}.assume_supported=OP tries it):", pass.name)?;
    }
    let shown = helpful.by_ref().take(SHOWN).collect_vec();
    let width = shown.iter().map(|blocker| blocker.op.len()).max().unwrap_or(0);
    for blocker in shown {
        writeln!(out, "    {:<width$}  {}", blocker.op, blocker.coverage.compared_with(findings.coverage))?;
    }
    match helpful.count() {
        0 => Ok(()),
        more => writeln!(out, "    and {more} more; --report lists them"),
    }
}
