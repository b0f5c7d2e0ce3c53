//! Says of every transpose that is left at the end why it stays.

use foldhash::HashSet;

use super::{converters::Side, optimizer::Optimizer};
use crate::engine::{
    infer::cost,
    ir::{Graph, NodeId},
    passes::{
        layout::{codes, hints},
        refusal::Refusal,
    },
    trace::{Evidence, Recorder, Remark, Weight},
};

pub fn explain_transposes(mut optimizer: Optimizer, recorder: &mut Recorder) {
    // For the binary search in `why_not_converted`.
    optimizer.refusals.sort_by_key(|&(id, _)| id);
    let graph = &recorder.graph;
    let transposes = optimizer.context.current_nodes(graph).filter(|&id| graph[id].is("Transpose"));
    let remarks: Vec<_> = transposes.map(|transpose| why_it_stays(&optimizer, graph, transpose)).collect();
    let all = cost::transposes(recorder, optimizer.context.job.roles);
    let idle: HashSet<_> = all.into_iter().filter(|&(_, copies)| !copies).map(|(id, _)| id).collect();
    for mut remark in remarks {
        // As in the optimal strategy, a transpose that copies nothing is no miss.
        if remark.subject.node().is_some_and(|id| idle.contains(&id)) {
            remark.weight = Weight::Routine;
        }
        recorder.remark(remark);
    }
}

fn why_it_stays(optimizer: &Optimizer, graph: &Graph, transpose: NodeId) -> Remark {
    let Some(converter) = optimizer.converters.get(transpose) else {
        let name = &graph[transpose].name;
        let message =
            format!("`{name}` stays, because it came with the file, and Grappler cancels only pairs that it inserted.");
        return Remark::missed(&codes::STAYS_ORIGINAL, transpose, message);
    };
    let producer = graph[transpose].inputs()[0].node;
    let consumer = graph.data_readers(transpose).next().map_or(transpose, |reader| reader.node);
    let (converted, blocker) = match converter.side {
        Side::Entry => (consumer, producer),
        Side::Exit => (producer, consumer),
    };

    let reason = why_not_converted(optimizer, graph, blocker);
    let message = format!(
        "A transpose stays between `{}`, now in {}, and `{}`, which keeps {} because {}.",
        graph[converted].name,
        optimizer.context.new_format(converter.rank),
        graph[blocker].name,
        optimizer.context.old_format(converter.rank),
        reason.because
    );
    Remark::missed(reason.code, transpose, message)
        .with_evidence(Evidence::related("blocker", [blocker]))
        .with_optional_hint(reason.hint)
}

/// Why the node on the far side of an inserted transpose keeps the old layout. The code is that for the transpose.
fn why_not_converted(optimizer: &Optimizer, graph: &Graph, blocker: NodeId) -> Refusal {
    if let Some(role) = optimizer.context.job.roles.of(blocker) {
        return Refusal::new(&codes::STAYS_PRESERVED, format!("it is {}", role.participle()));
    }
    if let Ok(position) = optimizer.refusals.binary_search_by_key(&blocker, |&(id, _)| id) {
        let (_, refusal) = &optimizer.refusals[position];
        return Refusal { hint: refusal.hint, ..Refusal::new(&codes::STAYS_LEFT_ALONE, refusal.because.clone()) };
    }
    if optimizer.converters.is_converted(blocker) {
        return Refusal::new(&codes::STAYS_LEFT_ALONE, "its conversion does not cover this tensor");
    }
    let node = &graph[blocker];
    if node.is_port() {
        return Refusal::new(&codes::STAYS_PRESERVED, "the function's callers rely on it")
            .hint(hints::SEE_ACROSS_CALLS);
    }
    match node.op.name() {
        "Const" => Refusal::new(&codes::STAYS_NO_RULE, "it is a constant")
            .hint("Constant folding removes this transpose afterwards."),
        "Transpose" => Refusal::new(
            &codes::STAYS_NO_RULE,
            "it came with the file, and Grappler cancels only pairs that it inserted",
        ),
        // Identity has a rule, so this node is one that `cancel-pad` made.
        "Identity" => Refusal::new(&codes::STAYS_NO_RULE, "it was still a Transpose when transposes were pushed"),
        _ => Refusal::new(&codes::STAYS_NO_RULE, format!("Grappler has no layout rule for {}", node.op)),
    }
}
