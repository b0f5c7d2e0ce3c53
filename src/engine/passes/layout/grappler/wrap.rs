//! The phase `wrap`: converts each layout-sensitive op, and puts converters around it.

use itertools::Itertools;

use super::{optimizer::Optimizer, sensitive};
use crate::{
    base::words,
    engine::{
        infer::{LayoutRule, OpFacts},
        ir::{Graph, NodeId},
        passes::{
            layout::{codes, ranks::IMAGE_RANK, unvisited},
            refusal::Refusal,
        },
        trace::{Halt, Recorder, Remark, Subject},
    },
};

/// Returns what the phase says if it has made no rewrite.
pub fn run(optimizer: &mut Optimizer, recorder: &mut Recorder) -> Result<String, Halt> {
    let context = optimizer.context;
    for &id in &context.originals {
        let node = &recorder.graph[id];
        let rule = if context.must_convert(node) { node.op.layout_rule() } else { node.op.grappler_rule() };
        if let Some(LayoutRule::Sensitive(rule)) = rule {
            let decision = sensitive::decide(optimizer.candidate(recorder, id), rule);
            optimizer.carry_out(recorder, id, decision)?;
        }
    }

    let typical = most_common_refusal(&optimizer.refusals);
    if optimizer.converters.is_empty() {
        let is_none_placed = context.job.devices.follows_file()
            && optimizer.refusals.iter().all(|(_, refusal)| refusal.code == &codes::NOT_PLACED);
        if is_none_placed {
            // The phase `direction` has said so already.
            return Ok("none on a GPU".to_owned());
        }
        let remark = nothing_wrapped(optimizer, &recorder.graph, typical);
        recorder.remark(remark);
    }
    let idle_note = match typical {
        None => "no such op".to_owned(),
        Some((_, refusal)) if refusal.code == &codes::ALREADY_CONVERTED => {
            format!("already {}", context.new_format(IMAGE_RANK))
        }
        Some(_) => "none eligible".to_owned(),
    };
    Ok(idle_note)
}

/// The first refusal whose code is as common as any.
fn most_common_refusal(refusals: &[(NodeId, Refusal)]) -> Option<&(NodeId, Refusal)> {
    let counts = refusals.iter().counts_by(|(_, refusal)| refusal.code.id);
    // `max_by_key` returns the last of equals.
    refusals.iter().rev().max_by_key(|(_, refusal)| counts[refusal.code.id])
}

fn nothing_wrapped(optimizer: &Optimizer, graph: &Graph, typical: Option<&(NodeId, Refusal)>) -> Remark {
    let context = optimizer.context;
    let because = match typical {
        Some((id, refusal)) => format!(
            "of its {} with a data_format none converts, and `{}` is left alone because {}",
            words::count(optimizer.refusals.len(), "op"),
            graph[*id].name,
            refusal.because
        ),
        None => unvisited::why_no_sensitive_op(context.job, graph),
    };
    let message = format!(
        "Nothing in the graph goes from {} to {}: {because}.",
        context.old_format(IMAGE_RANK),
        context.new_format(IMAGE_RANK)
    );
    let hint = typical.and_then(|(_, refusal)| refusal.hint);
    Remark::missed(&codes::NOTHING_WRAPPED, Subject::Graph, message).with_optional_hint(hint)
}
