//! The phase `clone`: each reader of a small constant gets a copy of its own.
//!
//! A shared constant would tie its readers' clusters together, or enter a cluster as an input whose value the compiler
//! does not know.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    codes,
    runtime::{RuntimeGraph, Vertex},
};
use crate::{
    base::words,
    engine::{
        ir::{Input, NodeId, Roles},
        trace::{Evidence, Halt, Patch, Recorder, Remark},
    },
};

/// A copy that the user's graph gets too.
struct Copy {
    vertex: Vertex,
    /// What follows the constant's name in the copy's.
    suffix: String,
    readers: Vec<Input>,
    is_on_own_device: bool,
}

/// With `auto_jit` off, constants are only replicated across CPUs.
pub fn copy_constants(
    roles: &Roles,
    is_auto_jit_on: bool,
    runtime: &mut RuntimeGraph,
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    let replicas = runtime.replicate_constants(&recorder.graph, roles);
    let clones = if is_auto_jit_on { runtime.clone_constants(&recorder.graph, roles) } else { Vec::new() };
    runtime.finish();

    let replicas = replicas.into_iter().enumerate().map(|(number, vertex)| (vertex, format!("/replicate/_{number}")));
    let clones = clones.into_iter().enumerate().map(|(number, vertex)| (vertex, format!("/clone_{number}")));
    let mut copies = Vec::new();
    for (vertex, suffix) in replicas.chain(clones) {
        let readers =
            runtime.out_edges(vertex).filter_map(|edge| Some(Input::new(runtime.shown(edge.to)?, edge.ports?.input)));
        let readers = readers.collect_vec();
        if let Some(constant) = runtime[vertex].copy_of
            && !readers.is_empty()
        {
            // A constant that has been replicated is gone from the runtime's graph.
            let is_on_own_device = runtime.vertex_of(constant).is_none();
            copies.push((constant, Copy { vertex, suffix, readers, is_on_own_device }));
        }
    }
    copies.sort_by_key(|&(constant, _)| constant);

    for (constant, of_constant) in &copies.into_iter().chunk_by(|&(constant, _)| constant) {
        let of_constant = of_constant.map(|(_, copy)| copy).collect_vec();
        recorder.rewrite(|patch| add_copies(patch, roles, runtime, constant, &of_constant))?;
    }
    Ok(())
}

fn add_copies(
    patch: &mut Patch,
    roles: &Roles,
    runtime: &mut RuntimeGraph,
    constant: NodeId,
    copies: &[Copy],
) -> Remark {
    let original = patch.graph[constant].clone();
    let mut readers = Vec::new();
    for copy in copies {
        let mut node = original.renamed(patch.graph.free_name(None, &format!("{}{}", original.name, copy.suffix)));
        if copy.is_on_own_device {
            node.device = runtime.devices.spelled(runtime[copy.vertex].device).clone();
        }
        let output = patch.add(node, patch.shapes[constant.output(0)].clone());
        runtime.bind_copy(copy.vertex, output.node);
        for &reader in &copy.readers {
            patch.rewire(reader, output);
            readers.push(reader.node);
        }
    }
    if patch.graph.readers(constant).is_empty() && roles.of(constant).is_none() && runtime.vertex_of(constant).is_none()
    {
        patch.remove(constant);
    }

    let mut seen = HashSet::default();
    readers.retain(|&reader| seen.insert(reader));
    let message = format!(
        "`{}` is copied for {}, so that each can have it in its own cluster.",
        original.name,
        words::count(readers.len(), "reader")
    );
    Remark::applied(&codes::CLONED, constant, message).with_evidence(Evidence::related("readers", readers))
}
