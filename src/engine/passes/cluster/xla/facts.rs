//! What XLA knows about each op. `assets/ops/generate_xla.py` asks TensorFlow for it, and describes the keys.

use std::{collections::BTreeMap, sync::LazyLock};

use foldhash::HashMap;
use serde::Deserialize;

use crate::engine::ir::{DType, Node, Op, proto::op_def::ArgDef, tensor_count};

/// The kinds of device that XLA clusters on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    Cpu,
    Gpu,
}

impl Platform {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "CPU",
            Self::Gpu => "GPU",
        }
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Variable,
    Stack,
    TensorArray,
}

/// Why auto-clustering leaves out an op that has a kernel.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Avoided {
    StatefulRandom,
    HasEffect,
    SlowOp,
    NotSupported,
}

/// For each type attribute of a kernel, the name of the set of dtypes that it takes.
pub type Kernel = BTreeMap<String, String>;

/// The arguments that one of TensorFlow's own kernels keeps in host memory.
#[derive(Deserialize)]
struct HostMemory {
    args: Vec<String>,
    /// The dtypes for which that kernel is chosen.
    #[serde(default)]
    when: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct XlaOp {
    xla_cpu: Option<Kernel>,
    xla_gpu: Option<Kernel>,
    constant_inputs: Vec<String>,
    /// Whether the op reads only the shapes of its inputs.
    pub metadata: bool,
    pub resource: Option<(Access, Resource)>,
    pub refused: Option<Avoided>,
    no_cpu_kernel: bool,
    no_gpu_kernel: bool,
    cpu_host_memory: Vec<HostMemory>,
    gpu_host_memory: Vec<HostMemory>,
}

#[derive(Deserialize)]
struct Facts {
    type_sets: HashMap<String, Vec<String>>,
    groups: BTreeMap<String, Vec<String>>,
    ops: HashMap<String, XlaOp>,
    /// For an op that is not listed.
    #[serde(skip)]
    nothing: XlaOp,
}

static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/ops/xla.json"));
    serde_json::from_str(text).expect("the embedded facts are well formed")
});

/// The names of the dtypes in a set that a [`Kernel`] names.
pub fn dtypes_in(set: &str) -> &'static [String] {
    FACTS.type_sets.get(set).map_or(&[], Vec::as_slice)
}

/// The groups of ops that `ops_to_cluster` takes, by name.
pub fn groups() -> &'static BTreeMap<String, Vec<String>> {
    &FACTS.groups
}

impl XlaOp {
    pub fn of(op: &Op) -> &'static Self {
        FACTS.ops.get(op.name()).unwrap_or(&FACTS.nothing)
    }

    pub fn kernel(&self, platform: Platform) -> Option<&Kernel> {
        match platform {
            Platform::Cpu => self.xla_cpu.as_ref(),
            Platform::Gpu => self.xla_gpu.as_ref(),
        }
    }

    /// Whether TensorFlow has no kernel of its own for the op.
    pub fn must_be_compiled(&self, platform: Platform) -> bool {
        match platform {
            Platform::Cpu => self.no_cpu_kernel,
            Platform::Gpu => self.no_gpu_kernel,
        }
    }

    /// The data inputs of `node` whose values the compiler needs.
    pub fn constant_inputs(&self, node: &Node) -> Vec<usize> {
        match node.op.signature() {
            Some(signature) => positions(&self.constant_inputs, &signature.input_arg, node, node.data_inputs().len()),
            None => Vec::new(),
        }
    }

    /// Whether TensorFlow's own kernel keeps a tensor in host memory. `position` counts the tensors of `arguments`,
    /// which are the op's inputs or its outputs.
    pub fn is_in_host_memory(&self, node: &Node, platform: Platform, arguments: &[ArgDef], position: usize) -> bool {
        let kernels = match platform {
            Platform::Cpu => &self.cpu_host_memory,
            Platform::Gpu => &self.gpu_host_memory,
        };
        let Some(kernel) = kernels.iter().find(|kernel| kernel.is_chosen_for(node)) else { return false };
        let mut end = 0usize;
        for argument in arguments {
            end = end.saturating_add(length_of(argument, node));
            if position < end {
                return kernel.args.contains(&argument.name);
            }
        }
        false
    }
}

impl HostMemory {
    fn is_chosen_for(&self, node: &Node) -> bool {
        let is_among = |dtype: DType, names: &[String]| names.iter().any(|name| name == dtype.name());
        self.when.iter().all(|(key, names)| node.dtype_attr(key).is_some_and(|dtype| is_among(dtype, names)))
    }
}

fn length_of(argument: &ArgDef, node: &Node) -> usize {
    tensor_count(std::slice::from_ref(argument), node).unwrap_or(0)
}

/// The positions, below `limit`, of the tensors that the named arguments stand for.
fn positions(names: &[String], arguments: &[ArgDef], node: &Node, limit: usize) -> Vec<usize> {
    let mut found = Vec::new();
    if names.is_empty() {
        return found;
    }
    let mut start = 0usize;
    for argument in arguments {
        let end = start.saturating_add(length_of(argument, node)).min(limit);
        if names.contains(&argument.name) {
            found.extend(start..end);
        }
        start = end;
    }
    found
}
