//! Deletes the inserted converters that meet back to back.

use foldhash::HashMap;

use super::{Walk, convert::Side, plan::Kind, survey::Survey};
use crate::{
    base::words,
    engine::{
        infer::Size,
        ir::{Input, NodeId},
        passes::layout::codes,
        trace::{Edge, Evidence, Halt, Recorder, Remark},
    },
};

pub(super) fn pairs(Walk { survey, converters, .. }: &Walk, recorder: &mut Recorder) -> Result<(), Halt> {
    // A few sizes recur throughout a network.
    let mut clauses = HashMap::default();
    // Any order gives the same graph. That of the nodes lets the user follow from top to bottom.
    for &consumer in &survey.order {
        for index in 0..recorder.graph[consumer].data_inputs().len() {
            let graph = &recorder.graph;
            let read_by = |id: NodeId, index: usize| converters.get(graph[id].data_inputs()[index].node);
            let Some(entry) = read_by(consumer, index).filter(|entry| entry.side == Side::Entry) else { continue };
            let Some(exit) = read_by(entry.id, 0).filter(|exit| exit.rank == entry.rank) else { continue };
            let source = graph[exit.id].data_inputs()[0];
            let (producer_name, consumer_name) = (&graph[source.node].name, &graph[consumer].name);

            if (exit.kind, entry.kind) == (Kind::VecPermute, Kind::DimMap) {
                let message = format!(
                    "The converters between `{producer_name}` and `{consumer_name}` stay, because one permutes sizes and \
                     the other renumbers axes; TensorFlow would cancel them all the same."
                );
                recorder.remark(
                    Remark::missed(&codes::UNLIKE_PAIR, entry.id, message)
                        .with_evidence(Evidence::related("converter", [exit.id]))
                        .with_evidence(Evidence::related("consumer", [consumer])),
                );
            } else if exit.kind == entry.kind {
                let because = if entry.kind == Kind::Transpose {
                    let saved: Size =
                        [exit.id, entry.id].into_iter().map(|id| recorder.shapes[id.output(0)].size()).sum();
                    clauses.entry((entry.rank, saved)).or_insert_with(|| undone(survey, entry.rank, saved)).as_str()
                } else {
                    "permutations of the shape between them undo each other"
                };
                let message =
                    ["`", consumer_name, "` now reads `", producer_name, "` directly: the two ", because, "."].concat();
                recorder.rewrite(|patch| {
                    patch.rewire(Input::new(consumer, index), source);
                    for converter in [entry.id, exit.id] {
                        let constant = patch.graph[converter].input(1);
                        patch.remove(converter);
                        constant.into_iter().for_each(|constant| patch.remove(constant.node));
                    }
                    Remark::applied(&codes::PAIR_CANCELLED, Edge { producer: source.node, consumer }, message)
                })?;
            }
        }
    }
    Ok(())
}

fn undone(survey: &Survey, rank: usize, saved: Size) -> String {
    let (out, back) = (words::list(survey.leaving(rank)), words::list(survey.entering(rank)));
    let cost = if saved.exact { format!(", and copied {saved} per run") } else { String::new() };
    format!("transposes between them, {out} then {back}, undo each other{cost}")
}
