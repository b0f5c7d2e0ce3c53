//! The phase `encapsulate`: with `emit=call` or `emit=xla`, each cluster becomes a call of a function.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{context::Context, facts::Platform};
use crate::engine::{
    infer::stored_clusters::XLA_SUFFIX,
    ir::{Graph, Input, NodeId},
    passes::cluster::{
        core,
        core::{Boundary, Emit, Encapsulation, OutsideConstants},
    },
    trace::{Halt, Recorder},
};

/// `clusters` and `names` go by the clusters' numbers. Declustering may have emptied some.
pub fn encapsulate(
    context: &Context,
    clusters: &[Vec<NodeId>],
    names: &[SmolStr],
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    let emit = context.settings.common.emit;
    if emit == Emit::Native {
        return Ok(());
    }
    core::drop_colocation(clusters, recorder)?;
    for (members, name) in clusters.iter().zip(names).filter(|(members, _)| !members.is_empty()) {
        let encapsulation = Encapsulation {
            name: name.clone(),
            function_suffix: XLA_SUFFIX,
            argument_prefix: "cluster_input_",
            result_prefix: "cluster_output_",
            device: device_of(context, &recorder.graph, members),
            members,
            boundary: Boundary::new(recorder, context.job.roles, members, OutsideConstants::Passed, |reader: Input| {
                reader
            }),
            emit,
            native_op: None,
        };
        core::encapsulate(context.job, encapsulation, recorder)?;
    }
    core::drop_repeated_controls(recorder)
}

/// The device that the members name. A cluster with members on a GPU runs there.
fn device_of(context: &Context, graph: &Graph, members: &[NodeId]) -> SmolStr {
    let runtime = &context.runtime;
    let platform_of = |id: NodeId| runtime.devices.platform(runtime[runtime.vertex_of(id)?].device);
    let on_gpu = members.iter().copied().filter(|&id| platform_of(id) == Some(Platform::Gpu)).collect_vec();
    let deciding = if on_gpu.is_empty() { members } else { &on_gpu };
    let placed = deciding.iter().find(|&&id| !graph[id].device.is_empty());
    match placed.and_then(|&id| runtime.vertex_of(id)) {
        Some(vertex) => runtime.devices.spelled(runtime[vertex].device).clone(),
        None => SmolStr::default(),
    }
}
