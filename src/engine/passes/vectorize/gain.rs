//! Decides whether vectorizing a Map pays, from the sizes of its tensors and the numbers of its ops.
//!
//! What a batch saves is the fixed cost of calls and of ops. The costs here are in units of what one small op takes.
//! `benches/vectorize.py` has pipelines on both sides of each limit.

use itertools::Itertools;

use super::{
    codes,
    element_facts::ElementFacts,
    element_function::ElementFunction,
    plan::{Move, Plan, Verdict},
};
use crate::{
    base::words,
    engine::{
        infer::{Size, Tensor},
        ir::{Graph, NodeId},
        passes::refusal::Refusal,
    },
};

/// A Map's call of its function.
const MAP_CALL: usize = 16;
/// A wrapper's call of its function, with slicing and stacking.
const WRAPPER_CALL: usize = 6;
/// One more Batch and an Unbatch.
const OWN_BATCH: usize = 6;
/// Passing seeded draws from one Map to the next, and batching them.
const PASSED_DRAWS: usize = 19;
/// TensorFlow fuses a Batch with the Map above it, and a Map that runs Python is slower that way.
const FUSED_PYTHON: usize = 48;

/// Past this size of one element's tensor, a batch of them falls out of the processor's cache, which costs more than
/// the calls did.
const LARGEST_TENSOR: u64 = 256 << 10;
/// The same limit where each element is also copied into a wrapper or out of an Unbatch.
const LARGEST_COPIED_TENSOR: u64 = 32 << 10;

const OWN_BATCH_BYTES: u64 = 2 << 20;
const LARGEST_OWN_BATCH: u64 = 256;
/// Stands in for a size that is only known at run time.
const USUAL_BATCH: usize = 32;

/// How a Map would be vectorized.
#[derive(Clone, Copy)]
pub struct Arrangement {
    pub has_own_batch: bool,
    /// Whether a Map for its seeded draws still runs on each element.
    pub keeps_draws: bool,
    /// Whether its source is a Map that runs Python.
    pub follows_python: bool,
    pub batch_size: Option<i64>,
}

/// What a function does for one element.
pub struct Workload {
    lifted_ops: usize,
    wrappers: usize,
    largest_tensor: u64,
    /// A node that stays in a wrapper, and reads or decodes data of unknown size.
    open_decoder: Option<String>,
}

impl Workload {
    pub fn of(function: &ElementFunction, facts: &ElementFacts, plan: &Plan) -> Self {
        let graph = &function.flat.graph;
        let largest_component = function.components.iter().map(std::slice::from_ref).map(bytes_of).max().unwrap_or(0);
        let mut workload = Self { lifted_ops: 0, wrappers: 0, largest_tensor: largest_component, open_decoder: None };
        for id in graph.ids() {
            match &plan.verdicts[id.index()] {
                Verdict::Outside(_) | Verdict::Shared => continue,
                Verdict::Lifted(_) => workload.lifted_ops += usize::from(!graph[id].is("Identity")),
                Verdict::Stays(_) if is_open_decoder(graph, facts, id) => {
                    workload.open_decoder = Some(graph[id].name.to_string());
                }
                Verdict::Stays(_) => {}
            }
            for fact in facts.outputs(id) {
                workload.largest_tensor = workload.largest_tensor.max(bytes_of(&[fact.tensor()]));
            }
        }
        let stages = plan.moves.iter().filter_map(|step| match step {
            Move::ToSmallerWrapper { stage, .. } => Some(stage),
            Move::Out(_) => None,
        });
        workload.wrappers = stages.unique().count();
        workload
    }

    pub fn own_batch_size(&self) -> i64 {
        (OWN_BATCH_BYTES / self.largest_tensor.max(1)).clamp(2, LARGEST_OWN_BATCH) as i64
    }

    pub fn check_gain(
        &self,
        Arrangement { has_own_batch, keeps_draws, follows_python, batch_size }: Arrangement,
    ) -> Result<(), Refusal> {
        let refuse = |because: String, hint: &'static str| Err(Refusal::new(&codes::NO_GAIN, because).hint(hint));
        if let Some(decoder) = &self.open_decoder {
            return refuse(
                format!("its time goes into `{decoder}`, which works on one element of unknown size"),
                "Give the map num_parallel_calls=tf.data.AUTOTUNE, and cache what it decodes if that fits.",
            );
        }
        let is_copied = has_own_batch || keeps_draws || self.wrappers > 0;
        if self.largest_tensor > if is_copied { LARGEST_COPIED_TENSOR } else { LARGEST_TENSOR } {
            return refuse(
                format!(
                    "it works on tensors of {} for one element, so the calls hardly count",
                    words::bytes(self.largest_tensor)
                ),
                "Give the map num_parallel_calls=tf.data.AUTOTUNE, or do this work in the model.",
            );
        }
        if has_own_batch && self.lifted_ops == 0 {
            let because = "it cannot move to the Batch, and has no op that a Batch of its own would speed up";
            return refuse(because.to_owned(), "Put the map right before the batch.");
        }

        let saved = self.lifted_ops + if keeps_draws { 0 } else { MAP_CALL };
        let mut added = self.wrappers * WRAPPER_CALL;
        added += if has_own_batch { OWN_BATCH } else { 0 };
        added += if keeps_draws { PASSED_DRAWS } else { 0 };
        if follows_python && saved <= added + FUSED_PYTHON {
            let because = "the map above it runs Python, and gets slower with a Batch right behind it";
            return refuse(because.to_owned(), "Write that map with TensorFlow's ops, or move it after the batch.");
        }
        if saved <= added {
            let lifted = words::count(self.lifted_ops, "op");
            return if keeps_draws {
                refuse(
                    format!(
                        "its seeded random ops need a call for each element, and that leaves only {lifted} to lift"
                    ),
                    "Use tf.random.stateless_*, with a seed in each element, or move it to a map after the batch.",
                )
            } else {
                refuse(
                    format!("it would need {}, to lift only {lifted}", words::count(self.wrappers, "wrapper")),
                    "Bring the ops that must run on single elements next to each other.",
                )
            };
        }
        // What is saved is still paid once for each batch.
        let size = batch_size.map_or(USUAL_BATCH, |size| size.clamp(1, LARGEST_OWN_BATCH as i64) as usize);
        if saved * (size - 1) <= added * size {
            return refuse(format!("a batch has only {}", words::count(size, "element")), "Use larger batches.");
        }
        Ok(())
    }
}

fn is_open_decoder(graph: &Graph, facts: &ElementFacts, id: NodeId) -> bool {
    let decodes = matches!(
        graph[id].op.name(),
        "DecodeJpeg"
            | "DecodeAndCropJpeg"
            | "DecodePng"
            | "DecodeImage"
            | "DecodeGif"
            | "DecodeBmp"
            | "DecodeWebP"
            | "DecodeWav"
    );
    decodes && !facts.fact(id.output(0)).shape.is_static()
}

/// A string, or a tensor of unknown size, counts as nothing.
pub fn bytes_of(tensors: &[Tensor]) -> u64 {
    tensors.iter().map(Tensor::size).filter(|size| size.exact).sum::<Size>().bytes
}
