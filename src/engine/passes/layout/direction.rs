//! Which layout the graph should adopt.

use itertools::Itertools;

use super::{codes, course::is_on_target, cpu, settings::Settings};
use crate::{
    base::words,
    engine::{
        infer::{
            Layout,
            Layout::{ChannelsFirst, ChannelsLast},
            OpFacts, calls,
        },
        ir::{DType, Devices, Graph, Node, Target},
        passes::pass::Job,
        trace::{Fix, Hint, Remark, Subject},
    },
};

const BACKPROP_CONVOLUTIONS: [&str; 4] =
    ["Conv2DBackpropFilter", "Conv2DBackpropInput", "Conv3DBackpropFilterV2", "Conv3DBackpropInputV2"];

pub fn choose(job: Job, graph: &Graph) -> (Option<Layout>, Vec<Remark>) {
    let (layout, reason) = for_target(job, graph);
    if !job.devices.follows_file() {
        return (layout, vec![reason]);
    }
    let mut no_target = what_a_target_would_do(job, graph);
    if !calls::running(graph, job.roles).any(|id| is_on_target(&graph[id], job.devices)) {
        return (layout, vec![no_target]);
    }
    no_target.message += " Those nodes then need their GPU: if soft placement runs them on a CPU, use --target cpu.";
    (layout, vec![reason, no_target])
}

fn what_a_target_would_do(job: Job, graph: &Graph) -> Remark {
    let gpu = Target::assumed();
    let devices = Devices { named: Some(gpu), place: true };
    let on_gpu = for_target(Job { devices, ..job }, graph).0.unwrap_or(ChannelsFirst);
    let nodes = calls::running(graph, job.roles)
        .map(|id| &graph[id])
        .filter(|node| node.op.is_layout_sensitive())
        .collect_vec();
    let for_gpu =
        nodes.iter().filter(|node| node.device.is_empty() && Layout::of(node) == Some(on_gpu.other())).count();
    let for_cpu = nodes.iter().filter(|node| cpu::needs_conversion(node)).count();

    let mut effects = Vec::new();
    if for_gpu > 0 {
        effects.push(format!("--target {gpu} would aim for {} in {}", on_gpu.name(4), words::count(for_gpu, "op")));
    }
    if for_cpu > 0 {
        effects.push(format!("--target cpu would convert {} that a stock CPU cannot run", words::count(for_cpu, "op")));
    }
    if effects.is_empty() {
        effects.push(format!("--target {gpu} would convert no other"));
    }
    let message = format!(
        "No target is named, so only nodes that the file places on a GPU change layout; {}.",
        effects.join(", and ")
    );
    Remark::missed(&codes::NO_TARGET, Subject::Graph, message)
}

fn for_target(job: Job, graph: &Graph) -> (Option<Layout>, Remark) {
    let settings = job.settings::<Settings>();
    let adopt = |layout: Layout, because: &str, hint| {
        let message = format!("The layout to aim for is {}, because {because}.", layout.name(4));
        (Some(layout), Remark::applied(&codes::DIRECTION, Subject::Graph, message).with_hint(hint))
    };
    let keep = |because: &str| {
        let remark = Remark::missed(
            &codes::NO_CONVERSION,
            Subject::Graph,
            format!("The graph stays as it is, because {because}."),
        );
        (
            None,
            remark.with_hint(Hint::with_fix(
                "Set layout.cpu_layout_conversion=NCHW_TO_NHWC, or target a GPU.",
                &Fix::Set { key: "layout.cpu_layout_conversion", value: "NCHW_TO_NHWC" },
            )),
        )
    };
    match (job.devices.target(), settings.cpu_layout_conversion, settings.enforced_layout) {
        (Target::Other(_), ..) => keep("TensorFlow converts layouts only for a CPU or a GPU"),
        (Target::Cpu, None, _) => keep("conversion on a CPU is switched off"),
        (Target::Cpu, Some(ChannelsFirst), _) => keep("TensorFlow offers no conversion to NCHW on a CPU"),
        (Target::Cpu, Some(ChannelsLast), _) => adopt(ChannelsLast, "the target is a CPU", "Target a GPU for NCHW."),
        (Target::Gpus(_), _, Some(layout)) => adopt(
            layout,
            "layout.enforced_layout says so",
            "Unset layout.enforced_layout to let the convolutions vote.",
        ),
        (Target::Gpus(gpus), _, None) => {
            let (layout, because) = vote(job, graph, gpus);
            adopt(layout, &because, "Set layout.enforced_layout to overrule the vote.")
        }
    }
}

/// Tensor cores are fastest in NHWC. It wins if at least half of the convolutions can use them.
fn vote(job: Job, graph: &Graph, gpus: &[f64]) -> (Layout, String) {
    let mostly = |architecture: f64| 2 * gpus.iter().filter(|&&gpu| gpu >= architecture).count() >= gpus.len();
    let dtype = |node: &Node| node.dtype_attr("T");
    let dtypes_on_gpu = |ops: &[&str]| -> Vec<_> {
        let nodes = calls::running(graph, job.roles).map(|id| &graph[id]);
        nodes.filter(|node| ops.contains(&node.op.name()) && is_on_target(node, job.devices)).map(dtype).collect()
    };
    let trains_in_float = dtypes_on_gpu(&BACKPROP_CONVOLUTIONS).contains(&Some(DType::FLOAT32));
    let objection = |dtype: &Option<DType>| match *dtype {
        Some(DType::FLOAT16) => (!mostly(7.0)).then_some("float16 needs compute capability 7.0"),
        Some(DType::BFLOAT16) => (!mostly(8.0)).then_some("bfloat16 needs compute capability 8.0"),
        Some(DType::FLOAT32) if !mostly(8.0) => Some("float32 needs compute capability 8.0"),
        Some(DType::FLOAT32) if !job.settings::<Settings>().tf32 => Some("float32 needs TensorFloat-32, which is off"),
        Some(DType::FLOAT32) => {
            trains_in_float.then_some("float32 does not count beside a float32 backprop convolution")
        }
        _ => Some("their dtype never does"),
    };

    let voters = dtypes_on_gpu(&["Conv2D", "Conv3D"]);
    if voters.is_empty() {
        return (ChannelsFirst, "that is the default on a GPU, and no convolution is there to vote".to_owned());
    }
    let in_favour = voters.iter().filter(|dtype| objection(dtype).is_none()).count();
    let tally = match (in_favour, words::count(voters.len(), "convolution")) {
        (0, _) => "NHWC pays only on tensor cores, and no convolution can use them".to_owned(),
        (_, all) => format!("NHWC pays on tensor cores, and {in_favour} of {all} can use them"),
    };
    match voters.iter().find_map(objection) {
        Some(objection) if 2 * in_favour < voters.len() => (ChannelsFirst, format!("{tally} ({objection})")),
        _ => (ChannelsLast, tally),
    }
}
