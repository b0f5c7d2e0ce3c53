//! Which tensors TensorFlow's own kernels keep in host memory. A cluster gives all its results in device memory.

use crate::engine::{
    infer::State,
    ir::{DType, Node},
    passes::cluster::xla::{
        candidates::MUST_COMPILE,
        constants::{SLICE_BEGIN, has_fixed_size},
        facts::{Platform, XlaOp},
        marking::Assignment,
        runtime::{RuntimeEdge, RuntimeGraph, Vertex},
    },
};

/// Whether an edge would be in host memory at both ends, if neither end were compiled.
pub fn is_on_host(state: &State, runtime: &RuntimeGraph, assignment: &Assignment, edge: RuntimeEdge) -> bool {
    let graph = &state.graph;
    let placed = |vertex: Vertex| runtime.definition(vertex).zip(runtime.devices.platform(runtime[vertex].device));
    let (Some(ports), Some((producer, from_platform)), Some((consumer, to_platform))) =
        (edge.ports, placed(edge.from), placed(edge.to))
    else {
        return false;
    };
    let dtype = state.shapes[producer.output(ports.output)].dtype;
    let (producer, consumer) = (&graph[producer], &graph[consumer]);

    let is_pinned = |node: &Node, platform, is_output: bool, position| {
        if dtype == DType::INT32 && has_no_kernel(node, platform) {
            return !node.flag(MUST_COMPILE);
        }
        let Some(signature) = node.op.signature() else { return false };
        let arguments = if is_output { &signature.output_arg } else { &signature.input_arg };
        XlaOp::of(&node.op).is_in_host_memory(node, platform, arguments, position)
    };
    // A rewritten slice casts its indices to int64 first, and a Cast takes them in device memory.
    let is_cast_first = || {
        dtype == DType::INT32
            && ports.input >= SLICE_BEGIN
            && assignment.cluster_of[edge.to].is_some()
            && has_fixed_size(graph, consumer).is_some()
    };
    is_pinned(producer, from_platform, true, ports.output)
        && is_pinned(consumer, to_platform, false, ports.input)
        && !is_cast_first()
}

/// Where no kernel says otherwise, TensorFlow keeps int32 on the host.
fn has_no_kernel(node: &Node, platform: Platform) -> bool {
    matches!(node.op.name(), "PartitionedCall" | "StatefulPartitionedCall" | "While" | "StatelessWhile")
        || node.op.signature().is_none()
        || XlaOp::of(&node.op).must_be_compiled(platform)
}
