//! What `passlens explain` says of a cluster: its members, and why it ends where it does.

use std::{fmt, fmt::Write as _};

use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        driver::Run,
        ir::NodeId,
        trace::{Cluster, Edge, Remark, Weight},
    },
};

/// The index of the cluster that has this name, with or without its scope.
pub fn named(run: &Run, typed: &str) -> Option<usize> {
    run.clustering().all.iter().position(|cluster| cluster.name == typed.trim() || cluster.short_name() == typed.trim())
}

pub fn write(run: &Run, index: usize, out: &mut String) -> fmt::Result {
    let cluster = &run.clustering().all[index];
    let graph = &run.cursor.graph;
    let members = cluster.members.iter().filter(|id| !cluster.copies.contains(id)).collect_vec();
    let crossing = cluster.bytes_crossing(&run.cursor);
    writeln!(
        out,
        "\nThe cluster {} has {}, and {crossing} cross its border:",
        cluster.name,
        words::count(members.len(), "member")
    )?;
    for &id in members {
        writeln!(out, "  {} ({})", graph[id].name, graph[id].op)?;
    }
    let Some(pass) = cluster.pass else {
        return writeln!(out, "\nIt came with the file, which does not say why it ends where it does.");
    };
    writeln!(out, "\nWhy it ends:")?;
    for line in reasons(run, cluster, pass) {
        writeln!(out, "  {line}")?;
    }
    Ok(())
}

fn reasons(run: &Run, cluster: &Cluster, pass: usize) -> Vec<String> {
    let trace = &run.trace;
    let record = &trace.passes[pass];
    let Some(decided) = run.clustering().at(trace, trace.last_step_of(record)) else { return Vec::new() };
    // Encapsulation takes the members' edges away, so these are those from before any cluster became a function.
    let first_made = run.clustering().all.iter().filter(|other| other.pass == Some(pass) && other.since > 0);
    let mut before = run.cursor.clone();
    if let Some(since) = first_made.map(|other| other.since).min()
        && let Some(phase) = trace.phase_at(trace.step_of_rewrite(since - 1))
    {
        before.seek(trace, phase.step_before());
    }
    let graph = &before.graph;

    let members: foldhash::HashSet<NodeId> = cluster.members.iter().copied().collect();
    let mut lines = Vec::new();
    for &id in cluster.members.iter().filter(|&&id| graph.contains(id)) {
        let entering =
            graph[id].data_inputs().iter().map(|input| (input.node, Edge { producer: input.node, consumer: id }));
        let leaving = graph.data_readers(id).map(|reader| (reader.node, Edge { producer: id, consumer: reader.node }));
        for (outside, edge) in entering.chain(leaving) {
            if members.contains(&outside) || graph[outside].is("Const") {
                continue;
            }
            let known = decided.reasons(edge).map(describe).collect_vec();
            if known.is_empty() {
                lines.push(format!("`{}` is outside; `passlens explain` says why.", graph[outside].name));
            }
            lines.extend(known);
        }
    }
    let on_members = |remark: &&Remark| remark.subject.node().is_some_and(|id| members.contains(&id));
    let caveats = trace.remarks.iter().filter(|remark| Some(remark.code) == cluster.caveat).filter(on_members);
    lines.extend(caveats.filter(|remark| remark.weight != Weight::Routine).map(describe));
    lines.into_iter().unique().collect()
}

fn describe(remark: &Remark) -> String {
    format!("[{}] {}", remark.code.id, remark.message)
}
