//! The last phase: sorts the nodes, drops recorded shapes, and accounts for every transpose that is left.

use itertools::Itertools;

use super::{Walk, convert::Side};
use crate::engine::{
    ir::{Graph, NodeId},
    passes::layout::{SEE_ACROSS_CALLS, codes, finish},
    trace::{Evidence, Halt, Hint, Recorder, Remark},
};

pub(super) fn run(walk: &mut Walk, recorder: &mut Recorder, sort: bool) -> Result<(), Halt> {
    if sort {
        finish::sort(recorder)?;
    }
    // Grappler drops them from any graph. An export for no target in particular stays as it is.
    if sort || !walk.survey.job.devices.follows_file() {
        finish::drop_recorded_shapes(recorder)?;
    }

    walk.refusals.sort_by_key(|&(id, _)| id);
    let graph = &recorder.graph;
    let remarks = walk
        .survey
        .ids(graph)
        .filter(|&id| graph[id].is("Transpose"))
        .map(|id| why_it_stays(walk, graph, id))
        .collect_vec();
    remarks.into_iter().for_each(|remark| recorder.remark(remark));
    Ok(())
}

fn why_it_stays(walk: &Walk, graph: &Graph, transpose: NodeId) -> Remark {
    let Some(converter) = walk.converters.get(transpose) else {
        let name = &graph[transpose].name;
        let message =
            format!("`{name}` stays, because it came with the file, and Grappler cancels only pairs that it inserted.");
        return Remark::missed(&codes::STAYS_ORIGINAL, transpose, message);
    };
    let (producer, consumer) = (graph[transpose].inputs()[0].node, graph.data_readers(transpose).next());
    let consumer = consumer.map_or(transpose, |reader| reader.node);
    let (blocker, converted) = match converter.side {
        Side::Entry => (producer, consumer),
        Side::Exit => (consumer, producer),
    };

    let node = &graph[blocker];
    let refusal = walk.refusals.binary_search_by_key(&blocker, |&(id, _)| id).ok().map(|found| &walk.refusals[found].1);
    let (code, because, hint) = match (walk.survey.job.roles.of(blocker), refusal) {
        (Some(role), _) => (&codes::STAYS_PRESERVED, format!("it is {}", role.participle()), None),
        (_, Some(refusal)) => (&codes::STAYS_LEFT_ALONE, refusal.because.to_string(), refusal.hint),
        _ if walk.converters.is_converted(blocker) => {
            (&codes::STAYS_LEFT_ALONE, "its conversion does not cover this tensor".to_owned(), None)
        }
        _ if node.is_port() => {
            (&codes::STAYS_PRESERVED, "the function's callers rely on it".to_owned(), Some(SEE_ACROSS_CALLS))
        }
        _ if node.is("Const") => (
            &codes::STAYS_NO_RULE,
            "it is a constant".to_owned(),
            Some(Hint::advice("Constant folding removes this transpose afterwards.")),
        ),
        _ if node.is("Transpose") => (
            &codes::STAYS_NO_RULE,
            "it came with the file, and Grappler cancels only pairs that it inserted".to_owned(),
            None,
        ),
        _ if node.is("Identity") => {
            (&codes::STAYS_NO_RULE, "it was still a Transpose when transposes were pushed".to_owned(), None)
        }
        _ => (&codes::STAYS_NO_RULE, format!("Grappler has no layout rule for {}", node.op), None),
    };
    let (left, adopted) = (walk.survey.left(converter.rank), walk.survey.adopted(converter.rank));
    let message = format!(
        "A transpose stays between `{}`, now in {adopted}, and `{}`, which keeps {left} because {because}.",
        graph[converted].name, node.name
    );
    Remark::missed(code, transpose, message)
        .with_evidence(Evidence::related("blocker", [blocker]))
        .with_optional_hint(hint)
}
