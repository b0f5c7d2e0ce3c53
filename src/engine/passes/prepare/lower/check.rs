//! Decides whether an `If`, a `Case` or a `While` is lowered.

use itertools::Itertools;

use super::{Settings, codes};
use crate::{
    base::words,
    engine::{
        infer::{
            State, Tensor,
            calls::{Call, Slot, calls_of},
        },
        ir::{BodyId, DType, Graph, Node, NodeId},
        passes::{pass::Job, prepare::inline::MAX_ADDED, refusal::Refusal},
        trace::{Evidence, Fix, Hint},
    },
};

pub const LOWER: &str = "_lower_using_switch_merge";

/// A node with one of these attributes belongs to a computation that XLA compiles whole.
const COMPILER_MARKS: [&str; 2] = ["_xla_compile_id", "_tpu_replicate"];

const LOWER_ALL: Hint =
    Hint::with_fix("Set lower.aggressive=true.", &Fix::Set { key: "lower.aggressive", value: "true" });

fn compiler_mark(node: &Node) -> Option<&'static str> {
    if node.flag("_XlaMustCompile") {
        return Some("_XlaMustCompile");
    }
    COMPILER_MARKS.into_iter().find(|key| node.text_attr(key).is_some_and(|mark| !mark.is_empty()))
}

/// Whether TensorFlow would lower the node.
pub fn asks_to_be_lowered(node: &Node) -> bool {
    node.flag(LOWER) && compiler_mark(node).is_none()
}

pub fn port_dtypes(graph: &Graph, body: BodyId, op: &str) -> Vec<DType> {
    graph.ports(body, op).map(|id| graph[id].dtype_attr("T").unwrap_or_default()).collect()
}

fn refusal(because: impl Into<String>) -> Refusal {
    Refusal::new(&codes::NOT_LOWERED, because.into())
}

/// The node's functions, in the order of [`calls_of`]. With them, the pass would add `total_added` nodes in all.
pub fn lowerable_functions(job: Job, state: &State, id: NodeId, total_added: usize) -> Result<Vec<BodyId>, Refusal> {
    let graph = &state.graph;
    let node = &graph[id];
    if !asks_to_be_lowered(node) && !job.settings::<Settings>().aggressive {
        let (because, key) = match compiler_mark(node) {
            Some(mark) => ("it is marked for a compiler, which wants it whole", mark),
            None => ("TensorFlow lowers only a node that asks for it", LOWER),
        };
        return Err(refusal(because).evidence(Evidence::attribute(node, key)).hint(LOWER_ALL));
    }
    if job.roles.is_fed(id) {
        return Err(refusal("it is fed"));
    }
    if total_added > MAX_ADDED {
        let limit = words::grouped(MAX_ADDED);
        return Err(refusal(format!("its functions would take the graph past the limit of {limit} inlined nodes")));
    }

    let calls = calls_of(node);
    let mut functions = Vec::new();
    for &call in &calls {
        match call.body(graph).filter(|&body| fits(state, id, call, body)) {
            Some(body) => functions.push(body),
            None => {
                return Err(refusal(format!(
                    "its function `{}` is missing, damaged or of other dtypes",
                    call.function
                )));
            }
        }
    }
    let is_case = matches!(calls[0].slot, Slot::Branch(_));
    if !is_case && calls.len() != 2 {
        return Err(refusal("it lacks one of its two functions"));
    }

    let is_loop = calls[0].is_in_loop();
    let condition = if is_loop {
        graph.ports(functions[0], "_Retval").find_map(|result| graph[result].input(0))
    } else {
        node.input(0)
    };
    let wanted = if is_case { DType::INT32 } else { DType::BOOL };
    match condition.map(|tensor| &state.shapes[tensor]) {
        Some(Tensor { dtype, shape, .. }) if *dtype == wanted && shape.rank().is_none_or(|rank| rank == 0) => {}
        _ => return Err(refusal(format!("a Switch needs a scalar {wanted} as its condition"))),
    }
    if is_loop && node.input_dtypes().iter().all(|&dtype| dtype == DType::RESOURCE) {
        return Err(refusal("it has no loop variable for its iterations to follow"));
    }
    Ok(functions)
}

/// Whether a function takes what the node passes, and gives what the node needs.
fn fits(State { graph, shapes }: &State, id: NodeId, call: Call, body: BodyId) -> bool {
    let node = &graph[id];
    let results = port_dtypes(graph, body, "_Retval");
    let has_fitting_results = match call.slot {
        Slot::Attr("cond") => results.len() == 1,
        _ => results == shapes.outputs(id).iter().map(|tensor| tensor.dtype).collect_vec(),
    };
    has_fitting_results
        && node.inputs_fit_signature()
        && node.input_dtypes().get(call.first_argument..) == Some(&port_dtypes(graph, body, "_Arg")[..])
}
