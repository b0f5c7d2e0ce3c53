//! What `--target cpu` adds to the pass, so that a stock TensorFlow runs the result.
//!
//! Grappler leaves a node alone if it names a GPU or is fetched. Here the first moves to the CPU, and the second hands
//! its work to a copy that can be converted:
//!
//! ```text
//! x → pool (NCHW, fetched)    becomes    x → pool/compute (NCHW) → pool (Identity, fetched)
//! ```

use std::collections::VecDeque;

use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::{
            CpuKernel, LayoutRule, OpFacts, calls,
            functions::{nodes_below, nodes_from},
        },
        ir::{AttrBuf, Graph, Model, Node, NodeId, Roles, cpu_beside},
        passes::pass::Job,
        trace::{Evidence, Halt, Patch, PhaseInfo, Recorder, Remark},
    },
};

pub static MOVE: PhaseInfo = PhaseInfo {
    name: "cpu",
    title: "Move to the CPU",
    short_title: "CPU",
    purpose: "The nodes that name a GPU go to the CPU. A fetched op that a CPU cannot run hands its work to a copy, \
              which is free to change its layout.",
};

/// How the names start of the ops that have only GPU kernels.
const GPU_ONLY_FAMILIES: [&str; 2] = ["CudnnRNN", "Nccl"];

fn kernel_of(node: &Node) -> CpuKernel {
    match node.op.layout_rule() {
        Some(LayoutRule::Sensitive(rule)) => rule.cpu,
        _ => CpuKernel::ChannelsLast,
    }
}

/// Whether a CPU has no kernel for the node in the layout that it has.
pub fn needs_conversion(node: &Node) -> bool {
    let format = node.op.signature().and(node.text_attr("data_format")).unwrap_or_default();
    if !format.starts_with("NC") && format != "CHANNELS_FIRST" {
        return false;
    }
    match kernel_of(node) {
        CpuKernel::AnyLayout => false,
        CpuKernel::AnyLayoutInTraining => !node.flag("is_training"),
        CpuKernel::ChannelsLast | CpuKernel::Undilated => true,
    }
}

/// It makes a phase only if there is anything to do.
pub fn prepare(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let mut moves = Vec::new();
    let mut pinned = Vec::new();
    for id in calls::running(graph, job.roles) {
        if let Some(cpu) = cpu_beside(&graph[id].device) {
            moves.push((id, cpu));
        }
        let is_pinned = job.roles.of(id).is_some() || graph.readers(id).is_empty();
        let has_rule = graph[id].op.layout_rule().is_some() && !recorder.shapes.outputs(id).is_empty();
        if is_pinned && has_rule && graph.body_of(id).is_none() && needs_conversion(&graph[id]) {
            pinned.push(id);
        }
    }
    if moves.is_empty() && pinned.is_empty() {
        return Ok(());
    }
    recorder.phase_giving(&MOVE, "", |recorder| {
        if let Some(&(first, _)) = moves.first() {
            recorder.rewrite(|patch| {
                let (count, name) = (words::count(moves.len(), "node"), &patch.graph[first].name);
                let message = format!("The CPU takes what the file places on a GPU: {count}, such as `{name}`.");
                for (id, cpu) in moves {
                    patch.set_device(id, cpu);
                }
                Remark::applied(&codes::MOVED_TO_CPU, first, message)
                    .with_hint("--no-place leaves them where they are.")
            })?;
        }
        for id in pinned {
            recorder.rewrite(|patch| hand_to_copy(patch, id))?;
        }
        Ok(())
    })
}

fn hand_to_copy(patch: &mut Patch, id: NodeId) -> Remark {
    let (node, tensors) = (patch.graph[id].clone(), patch.shapes.outputs(id).to_vec());
    let name = patch.graph.free_name(None, &format!("{}/compute", node.name));
    let copy = patch.add_with_outputs(node.renamed(name.clone()), tensors.clone());
    let results = (0..tensors.len()).map(|port| copy.output(port)).collect();
    match &tensors[..] {
        [only] => patch.replace_op(id, "Identity", results, [("T", AttrBuf::dtype(only.dtype))]),
        all => patch.replace_op(id, "IdentityN", results, [("T", AttrBuf::dtypes(all.iter().map(|own| own.dtype)))]),
    }
    let message = format!(
        "`{}` keeps its name and shape as an Identity, and `{name}` does its work, because a CPU runs {} only channels-last.",
        node.name, node.op
    );
    Remark::applied(&codes::HANDED_TO_COPY, id, message).with_evidence(Evidence::related("copy", [copy]))
}

/// Completes "…, because …".
fn why_it_cannot_run(node: &Node, is_in_function: bool) -> Option<String> {
    // Keras puts these in functions that TensorFlow chooses only on a GPU.
    if !is_in_function && GPU_ONLY_FAMILIES.iter().any(|family| node.op.name().starts_with(family)) {
        return Some(format!("TensorFlow has no CPU kernel for {}", node.op));
    }
    if needs_conversion(node) {
        let format = node.text_attr("data_format").unwrap_or_default();
        return Some(format!("TensorFlow has no CPU kernel for {} in {format}", node.op));
    }
    let is_dilated = || node.attr("dilations").is_some_and(|rates| rates.ints().iter().any(|&rate| rate > 1));
    if kernel_of(node) == CpuKernel::Undilated && is_dilated() {
        return Some(format!("TensorFlow's CPU kernel for {} takes no dilation", node.op));
    }
    None
}

/// The full name of a node that the fetches need and a CPU cannot run, and why.
fn first_unable(model: &Model, graph: &Graph, roles: &Roles) -> Option<(String, String)> {
    let served = calls::served(graph, roles).collect_vec();
    for &id in &served {
        if let Some(because) = why_it_cannot_run(&graph[id], false) {
            return Some((graph[id].name.to_string(), because));
        }
    }
    first_unable_among(nodes_below(model, graph, served))
}

fn first_unable_among(nodes_of_functions: Vec<(&str, &Node)>) -> Option<(String, String)> {
    for (function, node) in nodes_of_functions {
        if let Some(because) = why_it_cannot_run(node, true) {
            return Some((format!("{function}/{}", node.name), because));
        }
    }
    None
}

/// Fails, naming the node, if the pass has left one that the fetches need and a CPU cannot run.
pub fn check(job: Job, recorder: &Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let Some((name, because)) = first_unable(job.model, graph, job.roles) else { return Ok(()) };
    let mut message = format!("`{name}` would not run on a CPU, because {because}.");
    let refusal = find(graph, &name).and_then(|id| recorder.why_missed(id));
    if let Some(refusal) = refusal.filter(|refusal| refusal.code != &codes::ALREADY_CONVERTED) {
        message = format!("{message} {}", refusal.message);
    }
    Err(Halt::failed(message + " With --no-place the pass converts only what TensorFlow would."))
}

/// What a CPU still cannot run of an export for it: the user left the pass out, or only Python calls the function.
pub fn caveat(model: &Model, roles: &Roles, graph: &Graph, keeps_python_objects: bool) -> Option<String> {
    if let Some((name, because)) = first_unable(model, graph, roles) {
        return Some(format!(
            "`{name}` will not run on a CPU, because {because}; only a whole layout pass converts it"
        ));
    }
    if !keeps_python_objects {
        return None;
    }
    let mut called_by_python = VecDeque::new();
    for function in model.library.functions() {
        let name = function.signature.name.as_str();
        if model.meta.python_may_call(name) {
            called_by_python.push_back(name);
        }
    }
    let (name, because) = first_unable_among(nodes_from(model, graph, called_by_python))?;
    Some(format!(
        "on a CPU, call this model through its signatures: a Python object's function still has `{name}`, and {because}"
    ))
}

fn find(graph: &Graph, full_name: &str) -> Option<NodeId> {
    graph.present(full_name).or_else(|| graph.named_in_full(full_name))
}
