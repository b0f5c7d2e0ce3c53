//! What the phase `cut` records: the cost of the cut, each tensor that it crosses, and why nodes keep their layout.

use foldhash::HashMap;

use super::{
    choices::Side,
    crossings::Crossing,
    cut::Cut,
    dataflow::{Dataflow, OpIndex},
};
use crate::{
    base::words,
    engine::{
        infer::{Shapes, cost, cost::Estimate},
        ir::Graph,
        passes::layout::{codes, context::Context, ranks::IMAGE_RANK},
        trace::{Evidence, Halt, Recorder, Regions, Remark, Subject},
    },
};

pub fn record_cut(
    context: &Context,
    dataflow: &Dataflow,
    cut: &Cut,
    crossings: &[Crossing],
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    recorder.report_regions(layouts_of_nodes(context, dataflow, cut, &recorder.shapes));
    recorder.remark(summary(context, dataflow, cut, crossings));
    for crossing in crossings {
        let tensor = &dataflow.tensors[crossing.tensor];
        if !crossing.is_new || tensor.is_constant {
            continue;
        }
        // A rewrite without edits, so that the user can step from one crossing to the next.
        recorder.rewrite(|patch| {
            let message = format!("The cut crosses `{}`{}.", patch.graph.spell(tensor.output), crossing.reason);
            Remark::applied(&codes::CUT_HERE, tensor.output.node, message)
                .with_evidence(Evidence::Pair(crossing.forced_by))
                .with_optional_hint(crossing.hint)
        })?;
    }
    record_unchanged_nodes(context, dataflow, cut, recorder);
    Ok(())
}

/// The layout in which each node works under the cut, for the window's tint.
fn layouts_of_nodes(context: &Context, dataflow: &Dataflow, cut: &Cut, shapes: &Shapes) -> Regions {
    let mut layouts = HashMap::default();
    // A fixed node has the layout of the images that it produces or reads directly.
    for tensor in dataflow.tensors.iter().filter(|tensor| !tensor.is_constant) {
        let Some(layout) = shapes[tensor.output].layout else { continue };
        for usage in tensor.uses.iter().filter(|usage| usage.permutation.is_identity()) {
            layouts.insert(usage.reader.node, layout);
        }
        layouts.insert(tensor.output.node, layout);
    }
    for (op, side) in dataflow.ops.iter().zip(&cut.sides) {
        let layout = match side {
            Some(Side::Old) => context.old_layout(),
            Some(Side::New) => context.new_layout,
            None if op.is_bound => context.new_layout,
            None => continue,
        };
        layouts.insert(op.node, layout);
    }
    Regions::new(layouts)
}

fn summary(context: &Context, dataflow: &Dataflow, cut: &Cut, crossings: &[Crossing]) -> Remark {
    let new_format = context.new_format(IMAGE_RANK);
    let bound = dataflow.ops.iter().filter(|op| op.is_bound).count();
    if bound == 0 && cut.orders.iter().all(|order| order.is_identity()) {
        let message = format!(
            "No node changes its layout: no convolution, pool or batch norm is left to go to {new_format}, and no \
             other op spares a transpose by a change."
        );
        return Remark::missed(&codes::NOTHING_WRAPPED, Subject::Graph, message);
    }

    let free = cut.sides.iter().filter(|side| side.is_some()).count();
    let copying = crossings.iter().filter(|crossing| crossing.copies);
    let total: Estimate = copying.clone().map(|crossing| dataflow.tensors[crossing.tensor].size).sum();
    let assumption = if total.is_assumed { format!(", if {}", cost::assumption()) } else { String::new() };
    let message = format!(
        "With {} bound to {new_format} and {} free, the cheapest cut takes {} and {total} per run{assumption}.",
        words::count(bound, "op"),
        words::grouped(free),
        words::count(copying.count(), "transpose"),
    );
    Remark::applied(&codes::CUT_CHOSEN, Subject::Graph, message).with_hint(cost::DISCLAIMER)
}

/// A remark for each node that was refused, or that is convertible and keeps its order.
fn record_unchanged_nodes(context: &Context, dataflow: &Dataflow, cut: &Cut, recorder: &mut Recorder) {
    // The ops are in the order of their nodes, so one sweep finds those of each node.
    let mut next_op: OpIndex = 0;
    for &id in &context.originals {
        let first_op = next_op;
        while dataflow.ops.get(next_op).is_some_and(|op| op.node == id) {
            next_op += 1;
        }
        let orders = &cut.orders[first_op..next_op];

        if let Some(refusal) = dataflow.refusals.get(&id) {
            let outcome = ["`", &recorder.graph[id].name, "` is left alone"].concat();
            recorder.remark(refusal.remark(id, &outcome));
        } else if !orders.is_empty() && orders.iter().all(|order| order.is_identity()) {
            let message = why_no_gain(context, dataflow, cut, &recorder.graph, first_op);
            recorder.remark(Remark::missed(&codes::NO_GAIN, id, message));
        }
    }
}

fn why_no_gain(context: &Context, dataflow: &Dataflow, cut: &Cut, graph: &Graph, index: OpIndex) -> String {
    let op = &dataflow.ops[index];
    let name = &graph[op.node].name;
    let format = match cut.sides[index] {
        Some(Side::Old) => context.old_format(op.rank),
        Some(Side::New) => context.new_format(op.rank),
        None => return format!("`{name}` is left alone, because no change of layout reaches it."),
    };
    match cut.flow_paths[index] {
        Some(path) => {
            let anchor = &graph[path.anchor].name;
            format!("`{name}` keeps {format}, because the cheapest cut leaves it on the side of `{anchor}`.")
        }
        None => format!("`{name}` keeps {format}, because the other layout would spare no transpose."),
    }
}
