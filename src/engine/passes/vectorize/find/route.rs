//! The datasets between a Map and the Batch below it, and what they allow.

use super::{blocked::Blocked, effects::Effects};
use crate::engine::{
    infer::datasets::{element_shapes, element_tensors, is_fused, is_map},
    ir::{DType, Graph, Node, NodeId, Roles},
    passes::{
        refusal::Refusal,
        vectorize::{codes, element_function::ElementFunction, gain::bytes_of},
    },
};

/// A Map that is more datasets than this above a Batch would hardly be what the user meant to vectorize.
const MAX_DISTANCE: usize = 32;
/// A shuffle's buffer may grow by this factor when it holds a map's inputs in place of its results.
const MAX_BUFFER_GROWTH: u64 = 2;
/// It may always hold elements of this size.
const SMALL_ELEMENT_BYTES: u64 = 1 << 10;

pub fn is_batch(node: &Node) -> bool {
    matches!(node.op.name(), "BatchDataset" | "BatchDatasetV2" | "ParallelBatchDataset") || is_fused(node)
}

/// Whether the node batches elements that may differ in shape.
pub fn is_uneven_batch(node: &Node) -> bool {
    matches!(node.op.name(), "PaddedBatchDataset" | "PaddedBatchDatasetV2" | "DenseToSparseBatchDataset")
}

pub fn batches_or_unbatches(node: &Node) -> bool {
    // Without its first letter, this also matches `UnbatchDataset` and `RebatchDataset`.
    node.op.name().contains("atchDataset")
}

/// What a dataset means for a Map above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Passage {
    /// It orders or picks elements without looking at them, so the Map may move below it.
    Open,
    /// It needs the Map's results, one by one. The Map may get a Batch and an Unbatch of its own.
    NeedsResults,
    /// It is not known to be indifferent to a Map that reads ahead.
    Closed,
}

fn passage(node: &Node) -> Passage {
    match node.op.name() {
        "AssertCardinalityDataset"
        | "OptionsDataset"
        | "PrefetchDataset"
        | "RepeatDataset"
        | "ShardDataset"
        | "SkipDataset"
        | "TakeDataset"
        | "ZipDataset" => Passage::Open,
        _ if is_shuffle(node) => Passage::Open,
        "CacheDataset"
        | "CacheDatasetV2"
        | "ConcatenateDataset"
        | "DirectedInterleaveDataset"
        | "FilterDataset"
        | "TakeWhileDataset" => Passage::NeedsResults,
        _ if is_map(node) || is_fused(node) || is_uneven_batch(node) => Passage::NeedsResults,
        _ => Passage::Closed,
    }
}

fn is_shuffle(node: &Node) -> bool {
    node.op.name().starts_with("Shuffle")
}

/// The datasets whose elements a dataset reads.
pub fn sources_of(graph: &Graph, id: NodeId) -> Vec<NodeId> {
    let inputs = graph[id].data_inputs().iter().map(|input| input.node);
    match graph[id].op.name() {
        "ZipDataset" | "ConcatenateDataset" => inputs.collect(),
        // Input 0 says from which of the others to take.
        "DirectedInterleaveDataset" => inputs.skip(1).collect(),
        _ => inputs.take(1).collect(),
    }
}

/// The way from some dataset down to one of the user's Batches.
#[derive(Clone)]
pub struct Route {
    /// The user's Batch, or `MapAndBatch`.
    pub batch: NodeId,
    /// The chain that a Map joins if it can move down the route.
    pub chain: usize,
    /// Whether that chain's Batch is one that the pass adds, which reads ahead of what the user's pipeline asks for.
    pub reads_ahead: bool,
    /// The datasets on the way to that chain's Batch, lowest first, each with what it allows.
    between: Vec<(NodeId, Passage)>,
    /// A dataset on the way to the user's Batch that stops before its source ends.
    early_stop: Option<NodeId>,
}

impl Route {
    pub fn to(batch: NodeId, chain: usize) -> Self {
        Self { batch, chain, reads_ahead: false, between: Vec::new(), early_stop: None }
    }

    pub fn is_too_long(&self) -> bool {
        self.between.len() >= MAX_DISTANCE
    }

    /// The route from a source of `id`.
    pub fn through(mut self, graph: &Graph, id: NodeId) -> Self {
        let own = passage(&graph[id]);
        self.between
            .push((id, if own == Passage::Open && !fits_sources(graph, id) { Passage::NeedsResults } else { own }));
        if graph[id].is("TakeDataset") || graph[id].is("TakeWhileDataset") {
            self.early_stop = Some(id);
        }
        self
    }

    /// The route from the dataset that the function of `caller` returns.
    pub fn out_of_function(mut self, caller: NodeId) -> Self {
        self.between.push((caller, Passage::NeedsResults));
        self
    }

    /// The route from the source of a Map that gets a Batch of its own.
    pub fn with_own_batch(self, chain: usize) -> Self {
        Self { chain, reads_ahead: true, between: Vec::new(), ..self }
    }

    /// The checks that hold whatever the Map's function is.
    pub fn check(&self, graph: &Graph, roles: &Roles, map: NodeId) -> Result<(), Blocked> {
        if let Some(&(closed, _)) = self.between.iter().find(|(_, passage)| *passage == Passage::Closed) {
            let because = format!("`{}` stands between it and `{}`", graph[closed].name, graph[self.batch].name);
            let refusal = Refusal::new(&codes::IN_BETWEEN, because)
                .hint("Put the map right before the batch, or write dataset.batch(256).map(f).unbatch() by hand.");
            return Err(Blocked::by(closed, refusal));
        }
        for id in self.between.iter().map(|&(id, _)| id).chain([map, self.batch]) {
            self.check_single_use(graph, roles, id, map)?;
        }
        Ok(())
    }

    /// Why the Map cannot move down to the Batch, as a clause, and the dataset that is in its way.
    pub fn obstacle(
        &self,
        graph: &Graph,
        source: NodeId,
        function: &ElementFunction,
        effects: Effects,
    ) -> Option<(NodeId, String)> {
        let allowed_bytes = bytes_of(&function.results).saturating_mul(MAX_BUFFER_GROWTH).max(SMALL_ELEMENT_BYTES);
        let grows_buffer = bytes_of(&function.components) > allowed_bytes;
        for &(id, passage) in self.between.iter().rev() {
            let (node, name) = (&graph[id], &graph[id].name);
            let reason = match node.op.name() {
                "CacheDataset" | "CacheDatasetV2" => format!("below `{name}` it would run again in every epoch"),
                _ if passage != Passage::Open => format!("`{name}` needs its results one by one"),
                // A later swap counts the components that each source of the zip declares.
                "ZipDataset" if graph[source].is("_Arg") => {
                    format!("`{name}` would get elements that nothing declares")
                }
                "SkipDataset" | "ShardDataset" if effects.checks => {
                    format!("below `{name}` it would no longer check every element")
                }
                _ if is_shuffle(node) && grows_buffer => format!("`{name}` would have to hold its larger inputs"),
                _ => continue,
            };
            return Some((id, reason));
        }
        let drops_remainder = element_shapes(&graph[self.batch]).iter().any(|shape| shape.dim(0) > 0);
        if drops_remainder && !self.reads_ahead && effects.checks && !is_fused(&graph[self.batch]) {
            let reason = format!("it would no longer check the elements that `{}` drops", graph[self.batch].name);
            return Some((self.batch, reason));
        }
        None
    }

    /// A Batch of the pass's own runs the function on elements that the user's pipeline may never ask for.
    pub fn check_reading_ahead(
        &self,
        graph: &Graph,
        function: &ElementFunction,
        effects: Effects,
    ) -> Result<(), Blocked> {
        if effects.seeded_draws {
            let because = "it cannot move to the Batch, and a Batch of its own would draw seeded numbers ahead of time";
            let hint = "Put the map right before the batch, or use tf.random.stateless_* with a seed in each element.";
            return Err(Refusal::new(&codes::IN_BETWEEN, because).hint(hint).into());
        }
        let may_fail = effects.checks || function.components.iter().any(|tensor| tensor.dtype == DType::STRING);
        if may_fail && let Some(stop) = self.early_stop {
            let because = format!(
                "it cannot move to the Batch, and a Batch of its own could fail on an element that `{}` never asks for",
                graph[stop].name
            );
            return Err(Blocked::by(stop, Refusal::new(&codes::IN_BETWEEN, because).hint("Take before you map.")));
        }
        Ok(())
    }

    /// `id` is `map`, the Batch, or a dataset between them.
    fn check_single_use(&self, graph: &Graph, roles: &Roles, id: NodeId, map: NodeId) -> Result<(), Blocked> {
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
        // A node that the swap removes must not even be waited for.
        let is_removed = id == map || graph[id].is("PrefetchDataset");
        let readers = if is_removed { graph.readers(id).to_vec() } else { graph.data_readers(id).collect() };
        if id != self.batch && readers.len() > 1 {
            let is_on_route = |node| node == self.batch || self.between.iter().any(|&(other, _)| other == node);
            let others = readers.iter().map(|reader| reader.node).filter(|&node| !is_on_route(node));
            let other = others.max().unwrap_or(readers[0].node);
            let because = format!("`{}` also reads `{name}`, and needs single elements", graph[other].name);
            let refusal = Refusal::new(&codes::OTHER_CONSUMER, because).hint("Give each consumer a map of its own.");
            return Err(Blocked::by(other, refusal));
        }
        Ok(())
    }
}

/// Whether a dataset declares just the components of its sources, all dense, so that a swap can declare them anew.
fn fits_sources(graph: &Graph, id: NodeId) -> bool {
    let own = element_tensors(&graph[id]);
    let mut total = 0;
    for source in sources_of(graph, id) {
        match element_shapes(&graph[source]).len() {
            0 => return false,
            count => total += count,
        }
    }
    own.len() == total && !own.iter().any(|tensor| matches!(tensor.dtype, DType::VARIANT | DType::RESOURCE))
}
