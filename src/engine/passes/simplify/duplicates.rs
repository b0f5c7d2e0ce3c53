//! The phase `duplicates`: lets the readers of a node read an earlier node that must give the same.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;
use smallvec::SmallVec;

use super::codes;
use crate::engine::{
    infer::{State, datasets::is_dataset},
    ir::{Attr, DType, Graph, Node, NodeId, RECORDED_SHAPES},
    passes::prepare::fold::FoldContext,
    trace::{Evidence, Halt, Recorder, Remark},
};

/// A file may store a small constant in several ways, so such a constant is compared by its values.
const MAX_DECODED_ELEMENTS: i64 = 64;

pub fn run(context: &FoldContext, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut seen: HashMap<u64, SmallVec<[NodeId; 1]>> = HashMap::default();
    // Inputs come first, so the readers of two merged nodes have the same inputs by the time that they are compared.
    context.visit_nodes(recorder, |id, recorder| {
        if !may_merge(recorder, id) {
            return Ok(());
        }
        let graph = &recorder.graph;
        let alike = seen.entry(fingerprint(graph, id)).or_default();
        match alike.iter().find(|&&earlier| are_equal(graph, earlier, id)) {
            Some(_) if context.why_pinned(graph, id).is_some() => Ok(()),
            Some(&earlier) => merge(recorder, id, earlier),
            None => {
                alike.push(id);
                Ok(())
            }
        }
    })
}

fn may_merge(State { graph, shapes }: &State, id: NodeId) -> bool {
    let node = &graph[id];
    // Two placeholders are two inputs, and two datasets have their own positions.
    let has_identity = node.op.name().starts_with("Placeholder")
        || is_dataset(node)
        || shapes.outputs(id).iter().any(|tensor| tensor.dtype == DType::RESOURCE);
    if !node.op.is_pure() || has_identity || shapes.outputs(id).is_empty() {
        return false;
    }
    // TensorFlow does not mark the ops that write to a variable, or to their own input, as stateful.
    let reads_variable = node.data_inputs().iter().any(|input| graph[input.node].op.gives_reference());
    let writes_input = |node: &Node| node.op.name().starts_with("Inplace");
    !reads_variable && !writes_input(node) && !graph.data_readers(id).any(|reader| writes_input(&graph[reader.node]))
}

fn attrs(node: &Node) -> impl Iterator<Item = (&str, Attr<'_>)> {
    node.own_attrs().into_iter().filter(|&(key, _)| key != RECORDED_SHAPES)
}

fn fingerprint(graph: &Graph, id: NodeId) -> u64 {
    let node = &graph[id];
    let mut hasher = FixedState::default().build_hasher();
    (graph.body_of(id), node.op.name(), &node.device, node.inputs()).hash(&mut hasher);
    for (key, attr) in attrs(node) {
        key.hash(&mut hasher);
        if let Some(constant) = attr.constant()
            && constant.shape.elements().is_some_and(|count| count <= MAX_DECODED_ELEMENTS)
            && let Some(numbers) = constant.numbers()
        {
            constant.shape.dims().hash(&mut hasher);
            for number in numbers {
                number.real().to_bits().hash(&mut hasher);
            }
        } else {
            attr.0.hash(&mut hasher);
        }
    }
    hasher.finish()
}

fn are_equal(graph: &Graph, first: NodeId, second: NodeId) -> bool {
    let (a, b) = (&graph[first], &graph[second]);
    if graph.body_of(first) != graph.body_of(second) || !a.is(b.op.name()) {
        return false;
    }
    let is_same_attr = |((key, a), (other_key, b)): ((&str, Attr), (&str, Attr))| {
        let has_same_values = || a.constant()?.has_same_values(&b.constant()?);
        key == other_key && (a == b || has_same_values() == Some(true))
    };
    a.device == b.device
        && a.inputs() == b.inputs()
        && attrs(a).zip_longest(attrs(b)).all(|pair| pair.both().is_some_and(is_same_attr))
}

fn merge(recorder: &mut Recorder, id: NodeId, earlier: NodeId) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        for reader in patch.graph.readers(id).iter().copied().sorted() {
            patch.rewire(reader, patch.graph.source(reader).of(earlier));
        }
        patch.remove(id);
        let node = &patch.graph[id];
        let what = if node.is("Const") { "the same value" } else { "the same op and inputs" };
        let message =
            format!("`{}` has {what} as `{}`, so its readers read that.", node.name, patch.graph[earlier].name);
        Remark::applied(&codes::MERGED, id, message).with_evidence(Evidence::related("equal", [earlier]))
    })
}
