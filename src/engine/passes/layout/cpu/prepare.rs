//! The phase `cpu`: frees the nodes that Grappler would leave alone although a CPU cannot run them.
//!
//! Grappler leaves a node alone if it names a GPU or is fetched. Here a node that names a GPU moves to the CPU, and a
//! fetched node hands its work to a copy that can be converted:
//!
//! ```text
//! x → pool (NCHW, fetched)    becomes    x → pool/compute (NCHW) → pool (Identity, fetched)
//! ```

use smol_str::SmolStr;

use super::kernels::needs_conversion;
use crate::{
    base::words,
    engine::{
        infer::{OpFacts, State, calls},
        ir::{AttrBuf, NodeId, cpu_beside},
        passes::{layout::codes, pass::Job},
        trace::{Evidence, Halt, Patch, PhaseInfo, Recorder, Remark},
    },
};

pub static MOVE_TO_CPU: PhaseInfo = PhaseInfo {
    name: "cpu",
    title: "Move to the CPU",
    short_title: "CPU",
    purpose: "The nodes that name a GPU go to the CPU. A fetched op that a CPU cannot run hands its work to a copy, \
              which is free to change its layout.",
};

/// Records the phase only if there is anything to do.
pub fn prepare(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut new_devices = Vec::new();
    let mut to_copy = Vec::new();
    for id in calls::running(&recorder.graph, job.roles) {
        if let Some(cpu) = cpu_beside(&recorder.graph[id].device) {
            new_devices.push((id, cpu));
        }
        if needs_copy(job, recorder, id) {
            to_copy.push(id);
        }
    }
    if new_devices.is_empty() && to_copy.is_empty() {
        return Ok(());
    }
    recorder.phase_giving(&MOVE_TO_CPU, "", |recorder| {
        if !new_devices.is_empty() {
            recorder.rewrite(|patch| move_to_cpu(patch, new_devices))?;
        }
        for id in to_copy {
            recorder.rewrite(|patch| hand_to_copy(patch, id))?;
        }
        Ok(())
    })
}

/// Whether a node must change its layout, and yet keep its name and shape.
fn needs_copy(job: Job, State { graph, shapes }: &State, id: NodeId) -> bool {
    let keeps_its_shape = job.roles.of(id).is_some() || graph.readers(id).is_empty();
    let has_rule = graph[id].op.layout_rule().is_some() && !shapes.outputs(id).is_empty();
    let is_in_main_graph = graph.body_of(id).is_none();
    keeps_its_shape && has_rule && is_in_main_graph && needs_conversion(&graph[id])
}

/// `new_devices` is not empty.
fn move_to_cpu(patch: &mut Patch, new_devices: Vec<(NodeId, SmolStr)>) -> Remark {
    let (example, _) = new_devices[0];
    let message = format!(
        "The CPU takes what the file places on a GPU: {}, such as `{}`.",
        words::count(new_devices.len(), "node"),
        patch.graph[example].name
    );
    for (id, cpu) in new_devices {
        patch.set_device(id, cpu);
    }
    Remark::applied(&codes::MOVED_TO_CPU, example, message).with_hint("--no-place leaves them where they are.")
}

fn hand_to_copy(patch: &mut Patch, id: NodeId) -> Remark {
    let node = patch.graph[id].clone();
    let tensors = patch.shapes.outputs(id).to_vec();
    let name = patch.graph.free_name(None, &format!("{}/compute", node.name));
    let copy = patch.add_with_outputs(node.renamed(name.clone()), tensors.clone());

    let results = (0..tensors.len()).map(|port| copy.output(port)).collect();
    let (identity, dtypes) = match &tensors[..] {
        [only] => ("Identity", AttrBuf::dtype(only.dtype)),
        all => ("IdentityN", AttrBuf::dtypes(all.iter().map(|tensor| tensor.dtype))),
    };
    patch.replace_op(id, identity, results, [("T", dtypes)]);

    let message = format!(
        "`{}` keeps its name and shape as an Identity, and `{name}` does its work, because a CPU runs {} only \
         channels-last.",
        node.name, node.op
    );
    Remark::applied(&codes::HANDED_TO_COPY, id, message).with_evidence(Evidence::related("copy", [copy]))
}
