//! The phase `swap`: moves a Batch above a Map. The new Map's function is the old one, wrapped whole in a `MapDefun`.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{
    codes,
    find::MatchedMap,
    wrapper::{BatchedFunction, add_batched_function},
};
use crate::engine::{
    infer::{
        Context, Tensor,
        datasets::{element_shapes, is_fused},
    },
    ir::{AttrBuf, DType, Graph, Node, NodeId, Op, Output, Shape, proto::op_def::ArgDef, shape::UNKNOWN},
    passes::pass::Job,
    trace::{Evidence, Patch, Remark},
};

/// The `buffer_size` with which tf.data chooses a size at run time.
const AUTOTUNE: i64 = -1;

pub struct Swapped {
    /// The new Batch, which may move on past the next Map.
    pub batch: NodeId,
    pub function: BatchedFunction,
    pub remark: Remark,
}

pub fn swap(job: Job, context: &Context, patch: &mut Patch, map: &MatchedMap, batch: NodeId) -> Swapped {
    let old = OldPipeline::read(job, &patch.graph, map, batch);
    let replaced = map.prefetches.iter().copied().chain([map.id, batch]).unique().collect_vec();
    let control_inputs = outside_control_inputs(&patch.graph, &replaced);
    let consumers = patch.graph.readers(batch).iter().copied().sorted().collect_vec();
    for &id in &replaced {
        patch.remove(id);
    }

    let function_name = free_function_name(job, &patch.graph, &map.function.signature.name);
    let new_batch = old.add_batch(patch, control_inputs);
    let new_map = old.add_map(patch, new_batch, &function_name);
    let last = match map.prefetches.first() {
        Some(&prefetch) => old.add_prefetch(patch, prefetch, new_map),
        None => new_map,
    };
    for consumer in consumers {
        patch.rewire(consumer, patch.graph.source(consumer).of(last.node));
    }

    let message = format!(
        "`{}` now batches first, and `{}` takes the place of `{}`. Its function `{function_name}` gets a whole batch, \
         and runs the old one on each element in a MapDefun.",
        patch.graph[new_batch.node].name, patch.graph[new_map.node].name, old.map_node.name
    );
    let function = add_batched_function(&job.model.library, context, patch, map, new_map.node, function_name);
    let remark = Remark::applied(&codes::SWAPPED, new_map.node, message)
        .with_evidence(Evidence::related("batch", [new_batch.node]))
        .with_evidence(Evidence::related("replaces", [map.id]));
    Swapped { batch: new_batch.node, function, remark }
}

/// The control inputs that these nodes have from other nodes.
fn outside_control_inputs(graph: &Graph, nodes: &[NodeId]) -> Vec<Output> {
    let all = nodes.iter().flat_map(|&id| graph[id].control_inputs());
    all.filter(|id| !nodes.contains(id)).unique().map(NodeId::control).collect()
}

/// No function of the library may even start with this name, since the wrappers' functions will be named after it.
fn free_function_name(job: Job, graph: &Graph, original: &str) -> SmolStr {
    let is_free = |name: &SmolStr| !job.model.library.has_name_starting(name) && graph.body_named(name).is_none();
    let mut name = format_smolstr!("{original}_vectorized");
    let mut number = graph.bodies().count();
    while !is_free(&name) {
        name = format_smolstr!("{original}_vectorized_{number}");
        number += 1;
    }
    name
}

/// The Map and the Batch before the swap, from which the new datasets are made.
struct OldPipeline<'a> {
    map: &'a MatchedMap<'a>,
    /// As it is now: an earlier swap may have replaced what the Map read when it was found.
    map_node: Node,
    batch: NodeId,
    batch_node: Node,
    /// Known only if the Batch drops the remainder.
    batch_size: i64,
    is_batch_preserved: bool,
}

/// The inputs of a `MapAndBatch` that follow its captures.
struct FusedSettings {
    batch_size: Output,
    num_parallel_calls: Output,
    drop_remainder: Output,
}

impl<'a> OldPipeline<'a> {
    fn read(job: Job, graph: &Graph, map: &'a MatchedMap<'a>, batch: NodeId) -> Self {
        let batch_shapes = element_shapes(&graph[batch]);
        let first_ranked = batch_shapes.iter().find(|shape| shape.rank().is_some());
        Self {
            map,
            map_node: graph[map.id].clone(),
            batch,
            batch_node: graph[batch].clone(),
            batch_size: first_ranked.map_or(UNKNOWN, |shape| shape.dim(0)),
            is_batch_preserved: job.roles.of(batch).is_some(),
        }
    }

    fn captures(&self) -> &[Output] {
        &self.map_node.data_inputs()[1..=self.map.captures.len()]
    }

    /// The Map's inputs that follow its captures.
    fn map_settings(&self) -> &[Output] {
        &self.map_node.data_inputs()[1 + self.map.captures.len()..]
    }

    fn fused_settings(&self) -> Option<FusedSettings> {
        match *self.map_settings() {
            [batch_size, num_parallel_calls, drop_remainder] if is_fused(&self.map_node) => {
                Some(FusedSettings { batch_size, num_parallel_calls, drop_remainder })
            }
            _ => None,
        }
    }

    fn add_batch(&self, patch: &mut Patch, control_inputs: Vec<Output>) -> Output {
        let (op, settings) = match self.fused_settings() {
            Some(fused) => ("BatchDatasetV2", vec![fused.batch_size, fused.drop_remainder]),
            None => (self.batch_node.op.name(), self.batch_node.data_inputs()[1..].to_vec()),
        };
        let source = self.map_node.data_inputs()[0];
        let inputs = [source].into_iter().chain(settings).chain(control_inputs);
        let node = modelled_on(&self.batch_node, self.free_name(&patch.graph, op), op, inputs);
        let new_batch = self.add_dataset(patch, node, &self.map.components, &self.map.function.signature.input_arg);
        patch.note_source(new_batch.node, self.batch);
        new_batch
    }

    fn add_map(&self, patch: &mut Patch, new_batch: Output, function: &str) -> Output {
        let (op, settings) = match self.fused_settings() {
            Some(fused) => ("ParallelMapDatasetV2", vec![fused.num_parallel_calls]),
            None => (self.map_node.op.name(), self.map_settings().to_vec()),
        };
        let is_last = self.map.prefetches.is_empty();
        let name = if is_last { self.name_for_last(&patch.graph, op) } else { self.free_name(&patch.graph, op) };
        let inputs = [new_batch].into_iter().chain(self.captures().iter().copied()).chain(settings);
        let node = modelled_on(&self.map_node, name, op, inputs).with_attr("f", AttrBuf::function(function));
        self.add_dataset(patch, node, &self.map.results, &self.map.function.signature.output_arg)
    }

    /// The new Prefetch is autotuned, because the old one's size counted elements and not batches.
    fn add_prefetch(&self, patch: &mut Patch, prefetch: NodeId, new_map: Output) -> Output {
        let prefetch_node = patch.graph[prefetch].clone();
        let name = self.name_for_last(&patch.graph, "PrefetchDataset");
        let size_name = self.free_name(&patch.graph, &format!("{name}/buffer_size"));
        let size = Node::new(size_name, Op::named("Const"), prefetch_node.device.clone(), [])
            .with_attr("dtype", AttrBuf::dtype(DType::INT64))
            .with_attr("value", AttrBuf::index_tensor(DType::INT64, &[], &[AUTOTUNE]));
        let size = patch.add_beside(self.batch, size, Tensor::new(DType::INT64, []));

        let node = modelled_on(&prefetch_node, name, "PrefetchDataset", [new_map, size]);
        let new_prefetch = self.add_dataset(patch, node, &self.map.results, &self.map.function.signature.output_arg);
        patch.note_source(size.node, prefetch);
        patch.note_source(new_prefetch.node, prefetch);
        new_prefetch
    }

    /// Adds a dataset that gives batches of elements with these shapes, and with the dtypes of the first `args`.
    fn add_dataset(&self, patch: &mut Patch, node: Node, element: &[Shape], args: &[ArgDef]) -> Output {
        let batched = element.iter().map(|shape| shape.stacked(self.batch_size)).collect_vec();
        let node = node
            .with_attr("output_types", AttrBuf::dtypes(args.iter().take(element.len()).map(DType::of_argument)))
            .with_attr("output_shapes", AttrBuf::shapes(&batched));
        patch.add_beside(self.batch, node, Tensor::new(DType::VARIANT, []))
    }

    fn free_name(&self, graph: &Graph, wanted: &str) -> SmolStr {
        graph.free_name(graph.body_of(self.batch), wanted)
    }

    /// For the last of the new datasets: whoever fetches the old Batch gets the same elements under the same name.
    fn name_for_last(&self, graph: &Graph, op: &str) -> SmolStr {
        if self.is_batch_preserved { self.batch_node.name.clone() } else { self.free_name(graph, op) }
    }
}

/// A node with the device of `old`, and with those attributes of `old` that `op` has.
fn modelled_on(old: &Node, name: SmolStr, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
    let mut node = Node::new(name, Op::named(op), old.device.clone(), inputs);
    let Some(signature) = node.op.signature() else { return node };
    for attr in &signature.attr {
        if let Some(value) = old.own_attr(&attr.name) {
            node = node.with_attr(&attr.name, value.into());
        }
    }
    node
}
