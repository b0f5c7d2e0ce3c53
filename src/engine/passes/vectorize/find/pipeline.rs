//! Pairs a Batch with a Map above it, and checks that the datasets around them allow a swap, whatever the Map's
//! function is.

use itertools::Itertools;

use crate::engine::{
    infer::datasets::{is_dataset, is_fused, is_map},
    ir::{Graph, Node, NodeId, Roles},
    passes::{refusal::Refusal, vectorize::codes},
};

/// A Map that is more datasets than this above a Batch would hardly be what the user meant to vectorize.
const MAX_DISTANCE: usize = 32;

pub fn is_batch(node: &Node) -> bool {
    matches!(node.op.name(), "BatchDataset" | "BatchDatasetV2" | "ParallelBatchDataset") || is_fused(node)
}

/// Whether the node batches elements that may differ in shape.
pub fn is_uneven_batch(node: &Node) -> bool {
    matches!(node.op.name(), "PaddedBatchDataset" | "PaddedBatchDatasetV2" | "DenseToSparseBatchDataset")
}

fn batches_or_unbatches(node: &Node) -> bool {
    // Without its first letter, this also matches `UnbatchDataset` and `RebatchDataset`.
    node.op.name().contains("atchDataset")
}

/// The datasets that the elements of `id` have come through, nearest first.
fn upstream(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> {
    let source_of = |&id: &NodeId| graph[id].input(0).map(|input| input.node).filter(|&id| is_dataset(&graph[id]));
    std::iter::successors(source_of(&id), source_of)
}

/// Why a pair cannot swap.
pub struct Blocked {
    pub refusal: Refusal,
    pub cause: Option<NodeId>,
}

impl Blocked {
    pub fn by(cause: NodeId, refusal: Refusal) -> Self {
        Self { refusal, cause: Some(cause) }
    }
}

impl From<Refusal> for Blocked {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, cause: None }
    }
}

/// A Map and a Batch below it. In a `MapAndBatch` they are one node.
pub struct Pair {
    pub map: NodeId,
    pub batch: NodeId,
    /// The datasets from the Map down to the Batch or to the next Map, lowest first.
    pub between: Vec<NodeId>,
}

impl Pair {
    pub fn fused(map_and_batch: NodeId) -> Self {
        Self { map: map_and_batch, batch: map_and_batch, between: Vec::new() }
    }

    /// Pairs `batch` with the nearest Map above `start`, unless a dataset on the way changes what an element is.
    pub fn above(graph: &Graph, start: NodeId, batch: NodeId) -> Option<Self> {
        let mut between = Vec::new();
        for id in upstream(graph, start).take(MAX_DISTANCE) {
            if batches_or_unbatches(&graph[id]) {
                return None;
            }
            if is_map(&graph[id]) {
                return Some(Self { map: id, batch, between });
            }
            between.push(id);
        }
        None
    }

    pub fn separate_batch(&self) -> Option<NodeId> {
        (self.batch != self.map).then_some(self.batch)
    }

    pub fn check(&self, graph: &Graph, roles: &Roles) -> Result<(), Blocked> {
        if is_uneven_batch(&graph[self.batch]) {
            let name = &graph[self.batch].name;
            let because = format!("`{name}` evens out its elements, and the function would see the padding");
            let refusal = Refusal::new(&codes::UNEVEN_BATCH, because).hint("Pad inside the map, and use batch.");
            return Err(Blocked::by(self.batch, refusal));
        }
        self.check_only_prefetches_between(graph)?;
        for id in self.between.iter().copied().chain([self.map, self.batch]) {
            self.check_replaceable(graph, roles, id)?;
        }
        Ok(())
    }

    fn check_only_prefetches_between(&self, graph: &Graph) -> Result<(), Blocked> {
        let Some(&other) = self.between.iter().find(|&&id| !graph[id].is("PrefetchDataset")) else { return Ok(()) };
        let because = format!("`{}` stands between it and `{}`", graph[other].name, graph[self.batch].name);
        let hint = if self.between.iter().any(|&id| graph[id].op.name().starts_with("Cache")) {
            "With the cache between them it runs in the first epoch only, which may be the better bargain."
        } else {
            "Put the map right before the batch. Only a prefetch or more maps may come between."
        };
        Err(Blocked::by(other, Refusal::new(&codes::IN_BETWEEN, because).hint(hint)))
    }

    /// `id` is one of the nodes that the swap removes.
    fn check_replaceable(&self, graph: &Graph, roles: &Roles, id: NodeId) -> Result<(), Blocked> {
        let name = &graph[id].name;
        if !graph[id].inputs_fit_signature() {
            let because = format!("`{name}` lacks an input or has one too many");
            return Err(Blocked::by(id, Refusal::new(&codes::DAMAGED, because)));
        }
        // The Batch may be fetched or kept, because the last of the new nodes takes its name.
        if let Some(role) = roles.of(id)
            && (id != self.batch || roles.is_fed(id))
        {
            let because = format!("`{name}` is {}", role.participle());
            return Err(Blocked::by(id, Refusal::new(&codes::OTHER_CONSUMER, because)));
        }
        if id != self.batch && graph.readers(id).len() > 1 {
            let consumers = graph.readers(id).iter().map(|reader| reader.node);
            let other = consumers.filter(|&consumer| !self.leads_to_batch(graph, consumer)).min().unwrap_or(self.batch);
            let because = format!("`{}` also reads `{name}`, and needs single elements", graph[other].name);
            let refusal = Refusal::new(&codes::OTHER_CONSUMER, because).hint("Give each consumer a map of its own.");
            return Err(Blocked::by(other, refusal));
        }
        Ok(())
    }

    fn leads_to_batch(&self, graph: &Graph, id: NodeId) -> bool {
        id == self.batch
            || self.between.contains(&id)
            || (is_map(&graph[id]) && upstream(graph, self.batch).contains(&id))
    }
}

/// By node: an `ignore_errors` dataset further down the pipeline.
pub struct ErrorIgnorers(Vec<Option<NodeId>>);

impl ErrorIgnorers {
    pub fn new(graph: &Graph, nodes: &[NodeId]) -> Self {
        let mut by_node = vec![None; graph.id_bound()];
        for &ignorer in nodes.iter().filter(|&&id| graph[id].op.name().ends_with("IgnoreErrorsDataset")) {
            let mut waiting = vec![ignorer];
            while let Some(id) = waiting.pop() {
                if !is_dataset(&graph[id]) {
                    continue;
                }
                let earlier = by_node[id.index()].replace(ignorer);
                if earlier.is_none() {
                    waiting.extend(graph[id].data_inputs().iter().map(|input| input.node));
                }
            }
        }
        Self(by_node)
    }

    pub fn check(&self, graph: &Graph, batch: NodeId) -> Result<(), Blocked> {
        let Some(ignorer) = self.0[batch.index()] else { return Ok(()) };
        let name = &graph[ignorer].name;
        let because = format!("`{name}` skips errors, and one bad element would take its whole batch with it");
        Err(Blocked::by(ignorer, Refusal::new(&codes::ERRORS_IGNORED, because)))
    }
}
