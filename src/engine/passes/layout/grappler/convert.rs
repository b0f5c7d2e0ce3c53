//! Carries out a plan as one rewrite: changes the node, and puts a converter on each edge that needs one.

use itertools::Itertools;

use super::{
    converters::{ConverterOp, Side},
    insert::{Edge, Inserter},
    plan::{Plan, Warning},
};
use crate::engine::{
    infer::{OpFacts, Tensor},
    ir::{Graph, Input, NodeId},
    passes::layout::{codes, context::Context},
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

pub fn apply(mut inserter: Inserter, recorder: &mut Recorder, plan: Plan) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        // A NextIteration gets no exit converter, because its only consumer is the Merge that is converted with it.
        for next_iteration in &plan.back_edges {
            convert_node(&mut inserter, patch, next_iteration);
        }
        convert_node(&mut inserter, patch, &plan);
        insert_exits(&mut inserter, patch, &plan);
        explain(inserter.context, &patch.graph, &plan)
    })?;
    if let Some(Warning { code, instead }) = plan.warning {
        let name = &recorder.graph[plan.node].name;
        let message = format!("`{name}` is converted correctly here, but TensorFlow would {instead}.");
        recorder.remark(Remark::applied(code, plan.node, message));
    }
    for namesake in inserter.name_clashes {
        let warning = name_clash_warning(&recorder.graph, plan.node, namesake);
        recorder.remark(warning);
    }
    Ok(())
}

/// Changes the node's attributes and output shapes, and puts entry converters on its inputs.
fn convert_node(inserter: &mut Inserter, patch: &mut Patch, plan: &Plan) {
    let owner = plan.node;
    inserter.converters.note_converted(owner);
    for (key, value) in &plan.attrs {
        patch.set_attr(owner, key, Some(value.clone()));
    }
    for &port in &plan.inputs {
        let input = Input::new(owner, port.index);
        let name_prefix = [&patch.graph[owner].name, "-", &port.index.to_string()].concat();
        let edge = Edge { owner, port, side: Side::Entry, source: patch.graph.source(input), name_prefix };
        let converted = inserter.insert(patch, &edge);
        patch.rewire(input, converted);
    }
    let context = inserter.context;
    for port in plan.outputs.iter().filter(|port| port.converter == ConverterOp::Transpose) {
        let output = owner.output(port.index);
        let shape = patch.shapes[output].shape.transposed(context.old_layout().change(port.rank));
        patch.set_tensor(output, Tensor { dtype: port.dtype, shape, layout: Some(context.new_layout) });
    }
}

/// Every edge gets an exit converter of its own. Grappler numbers those of one output by their consumers' names.
fn insert_exits(inserter: &mut Inserter, patch: &mut Patch, plan: &Plan) {
    let owner = plan.node;
    let graph = &patch.graph;
    let mut readers = graph.data_readers(owner).map(|reader| (graph.source(reader).port(), reader)).collect_vec();
    readers.sort_by_key(|&(output, reader)| (output, &graph[reader.node].name, reader.index()));

    for &port in &plan.outputs {
        let start = readers.partition_point(|&(output, _)| output < port.index);
        let end = readers.partition_point(|&(output, _)| output <= port.index);
        for (number, &(_, reader)) in readers[start..end].iter().enumerate() {
            let name_prefix =
                [patch.graph[owner].name.as_str(), &port.index.to_string(), &number.to_string()].join("-");
            let edge = Edge { owner, port, side: Side::Exit, source: owner.output(port.index), name_prefix };
            let restored = inserter.insert(patch, &edge);
            patch.rewire(reader, restored);
        }
    }
}

/// What a remark adds for each kind of converter, other than a transpose, that the node's inputs get.
const CLAUSES: [(ConverterOp, &str); 3] = [
    (ConverterOp::VecPermute, "; its per-axis arguments are permuted"),
    (ConverterOp::DimMap, "; its axes are renumbered"),
    (ConverterOp::Reshape, "; its vector is reshaped to broadcast along the same axis"),
];

fn explain(context: &Context, graph: &Graph, plan: &Plan) -> Remark {
    // This runs for most nodes of a graph, so the message is built in one allocation.
    const USUAL_LENGTH_WITHOUT_NAME: usize = 128;
    let node = &graph[plan.node];
    let mut message = String::with_capacity(node.name.len() + USUAL_LENGTH_WITHOUT_NAME);
    message.extend(["`", &node.name, "` now works in ", context.new_format(plan.rank)]);
    let code = if node.op.is_layout_sensitive() {
        message += ", the layout chosen for the target, while converters keep the rest of the graph in ";
        message += context.old_format(plan.rank);
        &codes::WRAPPED
    } else {
        message.extend([": any layout suits ", node.op.name(), ", so the transpose above it can move below it"]);
        &codes::PUSHED
    };
    for (converter, clause) in CLAUSES {
        if plan.inputs.iter().any(|port| port.converter == converter) {
            message += clause;
        }
    }
    if !plan.back_edges.is_empty() {
        message += "; the loop's back edge follows";
    }
    message += ".";
    let next_iterations = plan.back_edges.iter().map(|next_iteration| next_iteration.node);
    Remark::applied(code, plan.node, message).with_evidence(Evidence::related("back edge", next_iterations))
}

fn name_clash_warning(graph: &Graph, converted: NodeId, namesake: NodeId) -> Remark {
    let message = format!(
        "A converter of `{}` gets another name here; TensorFlow would overwrite `{}`, and its consumers would read \
         another tensor.",
        graph[converted].name, graph[namesake].name
    );
    Remark::applied(&codes::TENSORFLOW_WRONG, converted, message)
        .with_evidence(Evidence::related("has the name", [namesake]))
        .with_hint("Rename that node.")
}
