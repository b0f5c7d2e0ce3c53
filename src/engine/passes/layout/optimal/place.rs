//! The phase `place`: merges the transposes on each tensor, and says of each one that is left why it stays.

use foldhash::HashMap;
use itertools::Itertools;

use super::{crossings::Crossing, dataflow::Dataflow, insert::Inserter, merge::TransposeTree, orphans};
use crate::engine::{
    ir::{Graph, NodeId, Output, Permutation},
    passes::layout::codes,
    trace::{Evidence, Halt, Recorder, Remark},
};

/// Returns whether any transposes were merged.
pub fn run(
    dataflow: &Dataflow,
    crossings: &[Crossing],
    inserter: &mut Inserter,
    recorder: &mut Recorder,
) -> Result<bool, Halt> {
    let crossing_at: HashMap<(Output, Permutation), &Crossing> = crossings
        .iter()
        .map(|crossing| ((dataflow.tensors[crossing.tensor].output, crossing.permutation), crossing))
        .collect();

    let mut has_merged = false;
    for on_one_root in top_transposes(inserter, &recorder.graph).chunk_by(|(left, _), (right, _)| left == right) {
        let (root, _) = on_one_root[0];
        let tops = on_one_root.iter().map(|&(_, transpose)| transpose).collect_vec();
        let mut tree = TransposeTree::new(dataflow, inserter, recorder, root, &tops);
        if !tree.is_minimal(&recorder.graph) {
            has_merged = true;
            recorder.rewrite(|patch| {
                let message = describe_merge(&patch.graph, inserter, root, &tree);
                tree.merge(patch, inserter);
                Remark::applied(&codes::TRANSPOSES_MERGED, root.node, message)
            })?;
        }
        for (transpose, order) in tree.remaining() {
            let is_used =
                !recorder.graph.readers(transpose).is_empty() || dataflow.pinned_transposes.contains(&transpose);
            if is_used {
                let crossing = crossing_at.get(&(root, order)).copied();
                recorder.remark(why_it_stays(&recorder.graph, root, transpose, crossing));
            }
        }
    }
    explain_immovable_transposes(inserter, recorder);
    cancel_vector_pairs(inserter, recorder)?;
    Ok(has_merged)
}

/// The transposes that read no other transpose, each after the tensor that it reads, and sorted by that tensor.
fn top_transposes(inserter: &Inserter, graph: &Graph) -> Vec<(Output, NodeId)> {
    let with_sources = inserter.transposes.keys().map(|&id| (graph[id].inputs()[0], id));
    with_sources.filter(|(source, _)| !inserter.transposes.contains_key(&source.node)).sorted().collect()
}

fn describe_merge(graph: &Graph, inserter: &Inserter, root: Output, tree: &TransposeTree) -> String {
    let tensor = graph.spell(root);
    let whose = if tree.has_originals(inserter) { ", the file's own included," } else { "" };
    match (tree.count_before(), tree.count_after()) {
        (1, 0) => format!("The transpose of `{tensor}` moves no axis, and goes."),
        (before, 0) => format!("The {before} transposes of `{tensor}`{whose} undo each other, and all go."),
        (before, after) => format!(
            "The {before} transposes of `{tensor}`{whose} become {after}: one for each order in which it is read."
        ),
    }
}

/// A transpose that is none of the cut's crossings is on a constant.
fn why_it_stays(graph: &Graph, root: Output, transpose: NodeId, crossing: Option<&Crossing>) -> Remark {
    let tensor = graph.spell(root);
    let Some(crossing) = crossing else {
        let message = format!("A transpose stays on `{tensor}`, which is a constant.");
        return Remark::missed(&codes::STAYS_FOR_FREE, transpose, message);
    };
    let message = format!("A transpose stays on `{tensor}`{}.", crossing.reason);
    Remark::missed(crossing.code, transpose, message)
        .with_evidence(Evidence::Pair(crossing.forced_by))
        .with_optional_hint(crossing.hint)
}

/// A remark for each of the file's transposes that the cut had to treat as a fixed node.
fn explain_immovable_transposes(inserter: &Inserter, recorder: &mut Recorder) {
    let context = inserter.context;
    for &id in &context.originals {
        let graph = &recorder.graph;
        if !graph.contains(id) || !graph[id].is("Transpose") || inserter.transposes.contains_key(&id) {
            continue;
        }
        let because = if context.job.roles.is_fed(id) {
            "it is fed"
        } else if graph[id].control_inputs().len() > 0 {
            "it has a control input"
        } else {
            "its permutation is computed, or does not fit its input"
        };
        let message = format!("`{}` stays as the file has it, and outside the cut, because {because}.", graph[id].name);
        recorder.remark(Remark::missed(&codes::STAYS_ORIGINAL, id, message));
    }
}

/// A shape that one region produces and another consumes is permuted out and back in. It needs neither converter.
fn cancel_vector_pairs(inserter: &Inserter, recorder: &mut Recorder) -> Result<(), Halt> {
    let converters = &inserter.vector_converters;
    for (&second, permutation) in converters.iter().sorted() {
        let first = recorder.graph[second].inputs()[0].node;
        let undoes_first = converters.get(&first) == Some(&permutation.inverse());
        if !undoes_first || !recorder.graph.contains(second) {
            continue;
        }
        recorder.rewrite(|patch| {
            let shape = patch.graph[first].inputs()[0];
            for reader in patch.graph.data_readers(second).sorted() {
                patch.rewire(reader, shape);
            }
            orphans::remove_if_unread(patch, inserter.context, second);
            let producer = &patch.graph[shape.node].name;
            let message = format!("The two permutations of the shape that `{producer}` gives undo each other.");
            Remark::applied(&codes::PAIR_CANCELLED, shape.node, message)
        })?;
    }
    Ok(())
}
