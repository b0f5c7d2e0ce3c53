//! The phase `direction`: chooses the new layout, from the target and from a vote of the convolutions.

use super::{codes, cpu, eligibility::is_on_target, ranks::IMAGE_RANK, settings::Settings, unvisited};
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
        trace::{Fix, Halt, Hint, PhaseInfo, Recorder, Remark, Subject},
    },
};

pub static DIRECTION: PhaseInfo = PhaseInfo {
    name: "direction",
    title: "Choose direction",
    short_title: "Direction",
    purpose: "The target and the convolutions' dtypes decide which layout the graph adopts.",
};

const VOTING_CONVOLUTIONS: [&str; 2] = ["Conv2D", "Conv3D"];
const BACKPROP_CONVOLUTIONS: [&str; 4] =
    ["Conv2DBackpropFilter", "Conv2DBackpropInput", "Conv3DBackpropFilterV2", "Conv3DBackpropInputV2"];

/// The first compute capability whose tensor cores take bfloat16 and TensorFloat-32.
const AMPERE: f64 = 8.0;

/// Returns the new layout, or `None` if the graph is to stay as it is.
pub fn phase(job: Job, recorder: &mut Recorder) -> Result<Option<Layout>, Halt> {
    let mut new_layout = None;
    recorder.phase(&DIRECTION, |recorder| {
        let Decision { layout, reason } = decide(job, &recorder.graph);
        new_layout = layout;
        if job.devices.follows_file() {
            explain_without_target(job, recorder, reason);
        } else {
            recorder.remark(reason);
        }
        for remark in unvisited::in_datasets(job, &recorder.graph) {
            recorder.remark(remark);
        }
        Ok(layout.map_or("none", |layout| layout.name(IMAGE_RANK)).to_owned())
    })?;
    Ok(new_layout)
}

struct Decision {
    layout: Option<Layout>,
    reason: Remark,
}

impl Decision {
    fn convert_to(layout: Layout, because: &str, hint: &'static str) -> Self {
        let message = format!("The layout to aim for is {}, because {because}.", layout.name(IMAGE_RANK));
        let reason = Remark::applied(&codes::DIRECTION, Subject::Graph, message).with_hint(hint);
        Self { layout: Some(layout), reason }
    }

    fn no_conversion(because: &str) -> Self {
        const HINT: Hint = Hint::with_fix(
            "Set layout.cpu_layout_conversion=NCHW_TO_NHWC, or target a GPU.",
            &Fix::Set { key: "layout.cpu_layout_conversion", value: "NCHW_TO_NHWC" },
        );
        let message = format!("The graph stays as it is, because {because}.");
        let reason = Remark::missed(&codes::NO_CONVERSION, Subject::Graph, message).with_hint(HINT);
        Self { layout: None, reason }
    }
}

fn decide(job: Job, graph: &Graph) -> Decision {
    let settings = job.settings::<Settings>();
    match job.devices.target() {
        Target::Other(_) => Decision::no_conversion("TensorFlow converts layouts only for a CPU or a GPU"),
        Target::Cpu => match settings.cpu_layout_conversion {
            None => Decision::no_conversion("conversion on a CPU is switched off"),
            Some(ChannelsFirst) => Decision::no_conversion("TensorFlow offers no conversion to NCHW on a CPU"),
            Some(ChannelsLast) => Decision::convert_to(ChannelsLast, "the target is a CPU", "Target a GPU for NCHW."),
        },
        Target::Gpus(capabilities) => match settings.enforced_layout {
            Some(layout) => Decision::convert_to(
                layout,
                "layout.enforced_layout says so",
                "Unset layout.enforced_layout to let the convolutions vote.",
            ),
            None => vote(job, graph, capabilities),
        },
    }
}

/// Tensor cores are fastest in NHWC, so NHWC wins if at least half of the convolutions can use them.
fn vote(job: Job, graph: &Graph, capabilities: &[f64]) -> Decision {
    const HINT: &str = "Set layout.enforced_layout to overrule the vote.";
    let voters = dtypes_on_target(job, graph, &VOTING_CONVOLUTIONS);
    if voters.is_empty() {
        let because = "that is the default on a GPU, and no convolution is there to vote";
        return Decision::convert_to(ChannelsFirst, because, HINT);
    }
    let tensor_cores = TensorCores {
        capabilities,
        allows_tf32: job.settings::<Settings>().tf32,
        trains_in_float32: dtypes_on_target(job, graph, &BACKPROP_CONVOLUTIONS).contains(&Some(DType::FLOAT32)),
    };
    let in_favour = voters.iter().filter(|&&dtype| tensor_cores.why_not_for(dtype).is_none()).count();
    let tally = if in_favour == 0 {
        "NHWC pays only on tensor cores, and no convolution can use them".to_owned()
    } else {
        let all = words::count(voters.len(), "convolution");
        format!("NHWC pays on tensor cores, and {in_favour} of {all} can use them")
    };
    if !is_at_least_half(in_favour, voters.len())
        && let Some(objection) = voters.iter().find_map(|&dtype| tensor_cores.why_not_for(dtype))
    {
        return Decision::convert_to(ChannelsFirst, &format!("{tally} ({objection})"), HINT);
    }
    Decision::convert_to(ChannelsLast, &tally, HINT)
}

fn is_at_least_half(part: usize, whole: usize) -> bool {
    2 * part >= whole
}

/// The attribute `T` of each node that has one of these ops and runs on the target.
fn dtypes_on_target(job: Job, graph: &Graph, ops: &[&str]) -> Vec<Option<DType>> {
    let assumes_float16 = job.settings::<Settings>().assume_float16;
    let dtype_of = |node: &Node| match node.dtype_attr("T") {
        Some(DType::FLOAT32) if assumes_float16 => Some(DType::FLOAT16),
        dtype => dtype,
    };
    calls::running(graph, job.roles)
        .map(|id| &graph[id])
        .filter(|node| ops.contains(&node.op.name()) && is_on_target(node, job.devices))
        .map(dtype_of)
        .collect()
}

/// The facts that decide whether a convolution can use tensor cores.
struct TensorCores<'a> {
    /// The compute capability of each GPU.
    capabilities: &'a [f64],
    allows_tf32: bool,
    trains_in_float32: bool,
}

impl TensorCores<'_> {
    fn most_gpus_have(&self, capability: f64) -> bool {
        let capable = self.capabilities.iter().filter(|&&own| own >= capability).count();
        is_at_least_half(capable, self.capabilities.len())
    }

    /// Why a convolution of this dtype cannot use tensor cores. `None` if it can.
    fn why_not_for(&self, dtype: Option<DType>) -> Option<&'static str> {
        match dtype {
            Some(DType::FLOAT16) if !self.most_gpus_have(Target::VOLTA) => Some("float16 needs compute capability 7.0"),
            Some(DType::BFLOAT16) if !self.most_gpus_have(AMPERE) => Some("bfloat16 needs compute capability 8.0"),
            Some(DType::FLOAT32) if !self.most_gpus_have(AMPERE) => Some("float32 needs compute capability 8.0"),
            Some(DType::FLOAT32) if !self.allows_tf32 => Some("float32 needs TensorFloat-32, which is off"),
            Some(DType::FLOAT32) if self.trains_in_float32 => {
                Some("float32 does not count beside a float32 backprop convolution")
            }
            Some(DType::FLOAT16 | DType::BFLOAT16 | DType::FLOAT32) => None,
            _ => Some("their dtype never does"),
        }
    }
}

/// With no target named, the `reason` for the direction matters only if the file places some node on a GPU.
fn explain_without_target(job: Job, recorder: &mut Recorder, reason: Remark) {
    let graph = &recorder.graph;
    let mut message = format!(
        "No target is named, so only nodes that the file places on a GPU change layout; {}.",
        what_a_target_would_do(job, graph)
    );
    let has_node_on_gpu = calls::running(graph, job.roles).any(|id| is_on_target(&graph[id], job.devices));
    if has_node_on_gpu {
        recorder.remark(reason);
        message += " Those nodes then need their GPU: if soft placement runs them on a CPU, use --target cpu.";
    }
    recorder.remark(Remark::missed(&codes::NO_TARGET, Subject::Graph, message));
}

fn what_a_target_would_do(job: Job, graph: &Graph) -> String {
    let gpu = Target::assumed();
    let job_on_gpu = Job { devices: Devices { named: Some(gpu), place: true }, ..job };
    let gpu_layout = decide(job_on_gpu, graph).layout.unwrap_or(ChannelsFirst);

    let mut converted_for_gpu = 0;
    let mut converted_for_cpu = 0;
    for id in calls::running(graph, job.roles) {
        let node = &graph[id];
        if !node.op.is_layout_sensitive() {
            continue;
        }
        if node.device.is_empty() && Layout::of(node) == Some(gpu_layout.other()) {
            converted_for_gpu += 1;
        }
        if cpu::needs_conversion(node) {
            converted_for_cpu += 1;
        }
    }

    let mut effects = Vec::new();
    if converted_for_gpu > 0 {
        let ops = words::count(converted_for_gpu, "op");
        effects.push(format!("--target {gpu} would aim for {} in {ops}", gpu_layout.name(IMAGE_RANK)));
    }
    if converted_for_cpu > 0 {
        let ops = words::count(converted_for_cpu, "op");
        effects.push(format!("--target cpu would convert {ops} that a stock CPU cannot run"));
    }
    if effects.is_empty() {
        return format!("--target {gpu} would convert no other");
    }
    effects.join(", and ")
}
