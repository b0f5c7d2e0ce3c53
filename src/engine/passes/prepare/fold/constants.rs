//! Replaces a node by constants, if inference knows its value or its inputs are constants.

use itertools::Itertools;

use super::{codes, context::FoldContext, evaluate::evaluate};
use crate::{
    base::words,
    engine::{
        infer::{Fact, Facts, FoldRule, OpFacts, Tensor, functions::proven_facts_in_every_call},
        ir::{AttrBuf, Dense, Graph, Inputs, Node, NodeId, Op},
        trace::{Halt, Patch, Recorder, Remark},
    },
};

pub struct ConstantFolder {
    /// By node: what TensorFlow enforces of its outputs.
    facts: Vec<Facts>,
    /// Of all constants that the pass has made.
    folded_bytes: usize,
}

impl ConstantFolder {
    pub fn new(context: &FoldContext, graph: &Graph) -> Self {
        Self { facts: proven_facts_in_every_call(context.job.model, graph, context.job.roles), folded_bytes: 0 }
    }

    /// Folds a node such as `Shape`, whose value inference knows though an input is not constant.
    pub fn fold_known_sizes(&mut self, context: &FoldContext, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
        let graph = &recorder.graph;
        let node = &graph[id];
        if !node.op.is_pure() || node.input(0).is_none() || reads_only_constants(context, graph, id) {
            return Ok(());
        }
        // A constant could not wait for one side of a Switch.
        if node.data_inputs().iter().any(|input| graph[input.node].op.is_control_flow()) {
            return Ok(());
        }
        let Some(values) = self.inferred_values(id) else { return Ok(()) };
        self.replace(context, id, &values, "the sizes that it speaks of are known", recorder)
    }

    pub fn fold_op_on_constants(
        &mut self,
        context: &FoldContext,
        id: NodeId,
        recorder: &mut Recorder,
    ) -> Result<(), Halt> {
        let graph = &recorder.graph;
        let node = &graph[id];
        // An Identity that is still here has a reason to stay, and folding it would only double its constant.
        let is_identity = matches!(node.op.fold_rule(), Some(FoldRule::Identity));
        if !node.op.is_pure() || is_identity || !reads_only_constants(context, graph, id) {
            return Ok(());
        }
        let evaluated = evaluate(graph, node, &self.facts[id.index()], self.folded_bytes);
        // Inference computes the values of some ops that have no fold rule.
        match evaluated.or_else(|refusal| self.inferred_values(id).ok_or(refusal)) {
            Ok(values) => self.replace(context, id, &values, "all its inputs are constants", recorder),
            Err(refusal) => {
                recorder.remark(refusal.remark(id, &format!("`{}` is still computed in every run", node.name)));
                Ok(())
            }
        }
    }

    /// The integers that inference has found for all of a node's outputs.
    fn inferred_values(&self, id: NodeId) -> Option<Vec<Dense>> {
        let facts = self.facts.get(id.index())?;
        if facts.is_empty() {
            return None;
        }
        facts.iter().map(integer_value).collect()
    }

    /// `values` has a tensor for each output of the node.
    fn replace(
        &mut self,
        context: &FoldContext,
        id: NodeId,
        values: &[Dense],
        because: &str,
        recorder: &mut Recorder,
    ) -> Result<(), Halt> {
        // A preserved node must keep all its outputs under its name, and a constant has only one.
        if values.len() > 1 && context.why_pinned(&recorder.graph, id).is_some() {
            return Ok(());
        }
        self.folded_bytes += values.iter().map(|value| value.bytes.len()).sum::<usize>();
        let node = recorder.graph[id].clone();
        let control_inputs = inherited_control_inputs(context, &recorder.graph, &node);
        recorder.rewrite(|patch| {
            let outcome = if let [value] = values {
                patch.replace_op(id, "Const", control_inputs, constant_attrs(value));
                context.remove_unread(patch, node.inputs());
                let printed = patch.graph[id].constant().map(|constant| constant.to_string());
                format!("the constant {}", printed.unwrap_or_default())
            } else {
                add_constant_per_output(patch, id, values, &control_inputs);
                context.remove_unread(patch, &[id.output(0)]);
                words::count(values.len(), "constant")
            };
            let message = format!("The {} `{}` becomes {outcome}, because {because}.", node.op, node.name);
            Remark::applied(&codes::FOLDED, id, message)
        })
    }
}

/// Whether a node has data inputs, and all are constants that are not fed.
fn reads_only_constants(context: &FoldContext, graph: &Graph, id: NodeId) -> bool {
    let inputs = graph[id].data_inputs();
    let is_constant = |producer: NodeId| graph[producer].is("Const") && !context.job.roles.is_fed(producer);
    !inputs.is_empty() && inputs.iter().all(|input| is_constant(input.node))
}

/// The side effects that a node's inputs waited for, which its constant must wait for too.
fn inherited_control_inputs(context: &FoldContext, graph: &Graph, node: &Node) -> Inputs {
    let mut awaited = Inputs::new();
    for input in node.inputs() {
        let producer = &graph[input.node];
        // A constant input may be removed, so its own control inputs stand in for it.
        if producer.is("Const") {
            awaited.extend_from_slice(producer.inputs());
        } else {
            awaited.push(input.node.control());
        }
    }
    awaited.into_iter().filter(|input| context.follows_effect(input.node)).unique().collect()
}

fn integer_value(fact: &Fact) -> Option<Dense> {
    if fact.dtype.is_floating() {
        return None;
    }
    let elements = fact.value.as_ref()?;
    Dense::from_numbers(fact.dtype, fact.shape.dims()?.into(), elements.iter().copied())
}

fn constant_attrs(value: &Dense) -> [(&'static str, AttrBuf); 2] {
    [("dtype", AttrBuf::dtype(value.dtype)), ("value", AttrBuf::dense_tensor(value))]
}

/// Adds a constant for each output of a node that is read, and moves the output's readers to the constant.
fn add_constant_per_output(patch: &mut Patch, id: NodeId, values: &[Dense], control_inputs: &Inputs) {
    let readers = patch.graph.data_readers(id).sorted();
    let readers_by_port = readers.into_group_map_by(|&reader| patch.graph.source(reader).port());
    for (port, readers) in readers_by_port.into_iter().sorted() {
        let node = &patch.graph[id];
        let value = &values[port];
        let name = patch.graph.free_name(patch.graph.body_of(id), &format!("{}/output_{port}", node.name));
        let mut constant = Node::new(name, Op::named("Const"), node.device.clone(), control_inputs.iter().copied());
        for (key, attr) in constant_attrs(value) {
            constant = constant.with_attr(key, attr);
        }
        let output = patch.add_beside(id, constant, Tensor::new(value.dtype, value.dims.clone()));
        for reader in readers {
            patch.rewire(reader, output);
        }
    }
}
