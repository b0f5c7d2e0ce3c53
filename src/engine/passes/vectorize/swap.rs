//! The phase `swap`: moves a Batch above a Map. The new Map's function is the old one, wrapped whole in a `MapDefun`.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{
    bypass::Bypass,
    codes,
    element_function::ElementFunction,
    find::MatchedMap,
    wrapper::{BatchedFunction, add_batched_function, add_element_function},
};
use crate::{
    base::words,
    engine::{
        infer::{
            Context, Tensor,
            datasets::{capture_count, declaring, element_shapes, is_fused},
        },
        ir::{AttrBuf, DType, Graph, Node, NodeId, Op, Output, shape::UNKNOWN},
        passes::pass::Job,
        trace::{Evidence, Patch, Remark},
    },
};

/// The `buffer_size` with which tf.data chooses a size at run time.
const AUTOTUNE: i64 = -1;
/// A message names at most this many of the datasets that a Map moves past.
const DATASETS_NAMED: usize = 3;

pub struct Swapped {
    /// The new Batch, which may move on past the next Map.
    pub batch: NodeId,
    pub function: BatchedFunction,
    pub remark: Remark,
}

pub fn swap(job: Job, context: &Context, patch: &mut Patch, map: &MatchedMap, batch: NodeId) -> Swapped {
    let bypass = Bypass::new(&patch.graph, map.id, batch, map.function.results.len());
    let (before, after) = bypass.zipped();
    let function = map.function.passing_on(before, after);
    let prefetches = bypass.prefetches(&patch.graph);
    let old = OldPipeline::read(job, &patch.graph, map.id, batch);
    let replaced = prefetches.iter().copied().chain([map.id, batch]).unique().collect_vec();
    let control_inputs = outside_control_inputs(&patch.graph, &replaced);
    let consumers = patch.graph.readers(batch).iter().copied().sorted().collect_vec();
    for &id in &replaced {
        patch.remove(id);
    }

    let mut source = old.map_node.data_inputs()[0];
    if let Some(draws) = &map.draws {
        let name = free_function_name(job, &patch.graph, map.function_name, "draws");
        source = old.add_drawing_map(patch, draws, &name);
        add_element_function(context, patch, draws, name);
    }
    let drawing_map = map.draws.is_some().then_some(source.node);
    source = bypass.connect(patch, source, &map.function.components);

    let function_name = free_function_name(job, &patch.graph, map.function_name, "vectorized");
    let new_batch = old.add_batch(patch, source, &function.components, control_inputs);
    let new_map = old.add_map(patch, new_batch, &function, &function_name, prefetches.is_empty());
    let last = match prefetches.first() {
        Some(&prefetch) => old.add_prefetch(patch, prefetch, new_map, &function.results),
        None => new_map,
    };
    for consumer in consumers {
        patch.rewire(consumer, patch.graph.source(consumer).of(last.node));
    }

    let graph = &patch.graph;
    let mut message = format!(
        "`{}` now batches first, and `{}` takes the place of `{}`. Its function `{function_name}` gets a whole batch, \
         and runs the old one on each element in a MapDefun.",
        graph[new_batch.node].name, graph[new_map.node].name, old.map_node.name
    );
    let passed = bypass.staying(graph);
    if !passed.is_empty() {
        let names = words::first_of(passed.iter().map(|&id| format!("`{}`", graph[id].name)), DATASETS_NAMED);
        message += &format!(" The elements go through {names} before they are mapped, in the same order.");
    }
    if let Some(drawing_map) = drawing_map {
        let name = &graph[drawing_map].name;
        message +=
            &format!(" The seeded random ops stay in `{name}`, so that each element gets the values that it got.");
    }
    let function = add_batched_function(context, patch, function, new_map.node, function_name);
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
fn free_function_name(job: Job, graph: &Graph, original: &str, ending: &str) -> SmolStr {
    let is_free = |name: &SmolStr| !job.model.library.has_name_starting(name) && graph.body_named(name).is_none();
    let mut name = format_smolstr!("{original}_{ending}");
    let mut number = graph.bodies().count();
    while !is_free(&name) {
        name = format_smolstr!("{original}_{ending}_{number}");
        number += 1;
    }
    name
}

/// The Map and the Batch before the swap, from which the new datasets are made.
struct OldPipeline {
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

impl OldPipeline {
    fn read(job: Job, graph: &Graph, map: NodeId, batch: NodeId) -> Self {
        let batch_shapes = element_shapes(&graph[batch]);
        let first_ranked = batch_shapes.iter().find(|shape| shape.rank().is_some());
        Self {
            map_node: graph[map].clone(),
            batch,
            batch_node: graph[batch].clone(),
            batch_size: first_ranked.map_or(UNKNOWN, |shape| shape.dim(0)),
            is_batch_preserved: job.roles.of(batch).is_some(),
        }
    }

    fn captures(&self) -> &[Output] {
        &self.map_node.data_inputs()[1..=capture_count(&self.map_node)]
    }

    /// The Map's inputs that follow its captures.
    fn map_settings(&self) -> &[Output] {
        &self.map_node.data_inputs()[1 + capture_count(&self.map_node)..]
    }

    fn fused_settings(&self) -> Option<FusedSettings> {
        match *self.map_settings() {
            [batch_size, num_parallel_calls, drop_remainder] if is_fused(&self.map_node) => {
                Some(FusedSettings { batch_size, num_parallel_calls, drop_remainder })
            }
            _ => None,
        }
    }

    fn add_batch(&self, patch: &mut Patch, source: Output, element: &[Tensor], control_inputs: Vec<Output>) -> Output {
        let (op, settings) = match self.fused_settings() {
            Some(fused) => ("BatchDatasetV2", vec![fused.batch_size, fused.drop_remainder]),
            None => (self.batch_node.op.name(), self.batch_node.data_inputs()[1..].to_vec()),
        };
        let inputs = [source].into_iter().chain(settings).chain(control_inputs);
        let node = modelled_on(&self.batch_node, self.free_name(&patch.graph, op), op, inputs);
        let new_batch = self.add_dataset(patch, node, element);
        patch.note_source(new_batch.node, self.batch);
        new_batch
    }

    /// A Map that is as parallel as the old one, and still lacks its name and what it declares.
    fn map_like_old(&self, source: Output, function: &str) -> Node {
        let (op, settings) = match self.fused_settings() {
            Some(fused) => ("ParallelMapDatasetV2", vec![fused.num_parallel_calls]),
            None => (self.map_node.op.name(), self.map_settings().to_vec()),
        };
        let inputs = [source].into_iter().chain(self.captures().iter().copied()).chain(settings);
        modelled_on(&self.map_node, op.into(), op, inputs).with_attr("f", AttrBuf::function(function))
    }

    fn add_drawing_map(&self, patch: &mut Patch, draws: &ElementFunction, function_name: &str) -> Output {
        let node = self.map_like_old(self.map_node.data_inputs()[0], function_name);
        let name = self.free_name(&patch.graph, &format!("{}/draws", self.map_node.name));
        patch.add_beside(self.batch, declaring(node.renamed(name), &draws.results), Tensor::new(DType::VARIANT, []))
    }

    fn add_map(
        &self,
        patch: &mut Patch,
        new_batch: Output,
        function: &ElementFunction,
        function_name: &str,
        is_last: bool,
    ) -> Output {
        let node = self.map_like_old(new_batch, function_name);
        let op = node.op.name();
        let name = if is_last { self.name_for_last(&patch.graph, op) } else { self.free_name(&patch.graph, op) };
        self.add_dataset(patch, node.renamed(name), &function.results)
    }

    /// The new Prefetch is autotuned, because the old one's size counted elements and not batches.
    fn add_prefetch(&self, patch: &mut Patch, prefetch: NodeId, new_map: Output, element: &[Tensor]) -> Output {
        let prefetch_node = patch.graph[prefetch].clone();
        let name = self.name_for_last(&patch.graph, "PrefetchDataset");
        let size_name = self.free_name(&patch.graph, &format!("{name}/buffer_size"));
        let size = Node::new(size_name, Op::named("Const"), prefetch_node.device.clone(), [])
            .with_attr("dtype", AttrBuf::dtype(DType::INT64))
            .with_attr("value", AttrBuf::index_tensor(DType::INT64, &[], &[AUTOTUNE]));
        let size = patch.add_beside(self.batch, size, Tensor::new(DType::INT64, []));

        let node = modelled_on(&prefetch_node, name, "PrefetchDataset", [new_map, size]);
        let new_prefetch = self.add_dataset(patch, node, element);
        patch.note_source(size.node, prefetch);
        patch.note_source(new_prefetch.node, prefetch);
        new_prefetch
    }

    /// Adds a dataset that gives batches of such elements.
    fn add_dataset(&self, patch: &mut Patch, node: Node, element: &[Tensor]) -> Output {
        let batched = element.iter().map(|tensor| Tensor::new(tensor.dtype, tensor.shape.stacked(self.batch_size)));
        patch.add_beside(self.batch, declaring(node, &batched.collect_vec()), Tensor::new(DType::VARIANT, []))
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
