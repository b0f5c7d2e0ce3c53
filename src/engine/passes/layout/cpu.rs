//! What `--target cpu` adds to the pass, so that a stock TensorFlow runs the result.
//!
//! Grappler leaves a node alone if it names a GPU or is fetched. Here the first moves to the CPU, and the second hands
//! its work to a copy that can be converted:
//!
//! ```text
//! x → pool (NCHW, fetched)    becomes    x → pool/compute (NCHW) → pool (Identity, fetched)
//! ```

use itertools::Itertools;

use super::codes;
use crate::engine::{
    calls,
    functions::nodes_below,
    graph::{AttrBuf, Graph, Node, NodeId, cpu_beside},
    ops::{CpuKernel, LayoutRule},
    passes::Job,
    trace::{About, Halt, Patch, Recorder, Remark},
    words,
};

static MOVE: About = About {
    name: "cpu",
    title: "Move to the CPU",
    short_title: "CPU",
    purpose: "The nodes that name a GPU go to the CPU. A fetched op that a CPU cannot run hands its work to a copy, \
              which is free to change its layout.",
};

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
                Remark::applied(&codes::MOVED_TO_CPU, [first], message)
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
    Remark::applied(&codes::HANDED_TO_COPY, [id, copy], message)
}

/// Completes "…, because …".
fn why_it_cannot_run(node: &Node) -> Option<String> {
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

/// Fails, naming the node, if the pass has left one that the fetches need and a CPU cannot run.
pub fn check(job: Job, recorder: &Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let served = calls::served(graph, job.roles).collect_vec();
    let in_graph = served.iter().map(|&id| (None, &graph[id]));
    let in_functions = nodes_below(job.model, graph, served.iter().copied());
    for (function, node) in in_graph.chain(in_functions.into_iter().map(|(function, node)| (Some(function), node))) {
        let Some(because) = why_it_cannot_run(node) else { continue };
        let name = function.map_or_else(|| node.name.to_string(), |function| format!("{function}/{}", node.name));
        let mut message = format!("`{name}` would not run on a CPU, because {because}.");
        let refusal = find(graph, &name).and_then(|id| recorder.why_missed(id));
        if let Some(refusal) = refusal.filter(|refusal| refusal.code != &codes::ALREADY_CONVERTED) {
            message = format!("{message} {}", refusal.message);
        }
        return Err(Halt::Failed(message + " With --no-place the pass converts only what TensorFlow would."));
    }
    Ok(())
}

fn find(graph: &Graph, full_name: &str) -> Option<NodeId> {
    graph.present(full_name).or_else(|| graph.named_in_full(full_name))
}
