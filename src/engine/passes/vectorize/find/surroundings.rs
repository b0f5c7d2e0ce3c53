//! What the rest of a pipeline, far from the Map, has to say about batching it.

use super::blocked::Blocked;
use crate::engine::{
    infer::{
        Facts,
        datasets::{capture_count, is_dataset, is_map},
        functions::nodes_below,
    },
    ir::{Graph, Model, NodeId},
    passes::{refusal::Refusal, vectorize::codes},
};

/// A dataset that is made anew for each element of another needs this many elements to pay for a Batch of its own.
const FEWEST_ELEMENTS: i64 = 32;
/// How far above a Map its source is looked for.
const MAX_SOURCE_DISTANCE: usize = 32;

/// By node: a dataset of one kind further down the pipeline.
pub struct Downstream(Vec<Option<NodeId>>);

impl Downstream {
    /// For the datasets whose op's name ends in `op`.
    pub fn new(graph: &Graph, nodes: &[NodeId], op: &str) -> Self {
        let mut by_node = vec![None; graph.id_bound()];
        for &found in nodes.iter().filter(|&&id| graph[id].op.name().ends_with(op)) {
            let mut waiting = vec![found];
            while let Some(id) = waiting.pop() {
                if !is_dataset(&graph[id]) {
                    continue;
                }
                let earlier = by_node[id.index()].replace(found);
                if earlier.is_none() {
                    waiting.extend(graph[id].data_inputs().iter().map(|input| input.node));
                }
            }
        }
        Self(by_node)
    }

    pub fn of_any(&self, mut nodes: impl Iterator<Item = NodeId>) -> Option<NodeId> {
        nodes.find_map(|id| self.0[id.index()])
    }
}

pub fn errors_ignored(graph: &Graph, ignorer: NodeId) -> Blocked {
    let name = &graph[ignorer].name;
    let because = format!("`{name}` skips errors, and one bad element would take its whole batch with it");
    let hint = "Give what may fail a map of its own, and put ignore_errors right after that.";
    Blocked::by(ignorer, Refusal::new(&codes::ERRORS_IGNORED, because).hint(hint))
}

pub fn needs_random_access(graph: &Graph, shuffle: NodeId) -> Blocked {
    let because = format!("it cannot move to the Batch, and `{}` cannot read through an Unbatch", graph[shuffle].name);
    Blocked::by(shuffle, Refusal::new(&codes::IN_BETWEEN, because).hint("Shuffle before you map."))
}

/// The value of a node's input, if it is one integer. `proven` is by node.
pub fn integer_input(graph: &Graph, proven: &[Facts], id: NodeId, index: usize) -> Option<i64> {
    let input = graph[id].input(index)?;
    match proven.get(input.node.index())?.get(input.port())?.value.as_deref()? {
        [Some(number)] => number.int(),
        _ => None,
    }
}

/// For a Map in the function of an `interleave` or a `flat_map`, whose dataset starts anew for each outer element.
pub fn check_long_enough(
    model: &Model,
    graph: &Graph,
    proven: &[Facts],
    map: NodeId,
    caller: NodeId,
) -> Result<(), Blocked> {
    if is_likely_long(model, graph, proven, map, caller) {
        return Ok(());
    }
    let because = format!(
        "`{}` makes its dataset anew for each element, and that dataset may be too short to fill a batch",
        graph[caller].name
    );
    Err(Blocked::by(
        caller,
        Refusal::new(&codes::NO_GAIN, because).hint("Move the map out, below the interleave or flat_map."),
    ))
}

fn is_likely_long(model: &Model, graph: &Graph, proven: &[Facts], map: NodeId, caller: NodeId) -> bool {
    let integer = |id, index| integer_input(graph, proven, id, index);
    let mut id = map;
    for _ in 0..MAX_SOURCE_DISTANCE {
        let node = &graph[id];
        match (node.op.name(), node.input(0)) {
            ("TakeDataset", _) if integer(id, 1).is_none_or(|count| (0..FEWEST_ELEMENTS).contains(&count)) => {
                return false;
            }
            ("RepeatDataset", _) if integer(id, 1).is_some_and(|count| !(0..FEWEST_ELEMENTS).contains(&count)) => {
                return true;
            }
            ("TensorDataset", _) => return false,
            ("RangeDataset", _) => {
                let (Some(start), Some(stop), Some(step)) = (integer(id, 0), integer(id, 1), integer(id, 2)) else {
                    return false;
                };
                return stop.saturating_sub(start).checked_div(step).is_some_and(|count| count >= FEWEST_ELEMENTS);
            }
            ("TensorSliceDataset", Some(rows)) => {
                let fact = proven[rows.node.index()].get(rows.port());
                return fact.is_some_and(|fact| fact.shape.dim(0) >= FEWEST_ELEMENTS);
            }
            ("_Arg", _) => return is_captured(graph, id, caller),
            (op, _) if reads_files(op) => return true,
            // Python builds a `TFRecordDataset` and its kin as a `flat_map` over the names of the files.
            _ if calls_op(model, graph, id, reads_files) => return true,
            (_, Some(source)) if is_dataset(node) => id = source.node,
            _ => return false,
        }
    }
    false
}

/// Whether the dataset is a Map that runs Python.
pub fn is_python_map(model: &Model, graph: &Graph, id: NodeId) -> bool {
    is_map(&graph[id]) && calls_op(model, graph, id, |op| op.contains("PyFunc"))
}

fn calls_op(model: &Model, graph: &Graph, id: NodeId, is_wanted: fn(&str) -> bool) -> bool {
    nodes_below(model, graph, [id]).iter().any(|(_, node)| is_wanted(node.op.name()))
}

fn reads_files(op: &str) -> bool {
    ["TFRecord", "TextLine", "FixedLengthRecord", "CSV"].iter().any(|format| op.starts_with(format))
}

/// A dataset that a function captures is a whole one. One that it gets as its element is a window.
fn is_captured(graph: &Graph, argument: NodeId, caller: NodeId) -> bool {
    let Some(body) = graph.body_of(argument) else { return false };
    let from_here = graph.ports(body, "_Arg").skip_while(|&id| id != argument).count();
    from_here <= capture_count(&graph[caller])
}
