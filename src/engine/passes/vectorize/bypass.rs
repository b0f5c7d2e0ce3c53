//! Takes a Map out of its pipeline, so that the datasets down to its Batch carry its inputs in place of its results.

use crate::engine::{
    infer::{
        Tensor,
        datasets::{declaration, element_shapes, element_tensors},
    },
    ir::{Graph, NodeId, Output},
    trace::Patch,
};

/// The way from a Map down to its Batch. In a `MapAndBatch` it is empty.
pub struct Bypass {
    map: NodeId,
    /// Highest first.
    crossings: Vec<Crossing>,
}

/// A dataset between the Map and the Batch.
struct Crossing {
    id: NodeId,
    /// The components that come before the Map's results in its elements, and those that come after. A `zip` adds them.
    before: Vec<Tensor>,
    after: Vec<Tensor>,
}

impl Bypass {
    /// The phase `find` has made sure that each dataset on the way has one reader, and declares its components.
    pub fn new(graph: &Graph, map: NodeId, batch: NodeId, result_count: usize) -> Self {
        let mut crossings = Vec::new();
        let mut offset = 0;
        let mut current = map;
        while current != batch
            && let Some(reader) = graph.data_readers(current).next()
            && reader.node != batch
        {
            current = reader.node;
            for earlier in &graph[current].data_inputs()[..reader.index()] {
                offset += element_shapes(&graph[earlier.node]).len();
            }
            let element = element_tensors(&graph[current]);
            let before = element.iter().take(offset).cloned().collect();
            let after = element.iter().skip(offset + result_count).cloned().collect();
            crossings.push(Crossing { id: current, before, after });
        }
        Self { map, crossings }
    }

    /// The components that reach the Batch before and after the Map's results.
    pub fn zipped(&self) -> (&[Tensor], &[Tensor]) {
        self.crossings.last().map_or((&[], &[]), |last| (&last.before, &last.after))
    }

    /// Lowest first. They count elements, so the swap replaces them by one below the new Map.
    pub fn prefetches(&self, graph: &Graph) -> Vec<NodeId> {
        self.ids().rev().filter(|&id| graph[id].is("PrefetchDataset")).collect()
    }

    pub fn staying(&self, graph: &Graph) -> Vec<NodeId> {
        self.ids().filter(|&id| !graph[id].is("PrefetchDataset")).collect()
    }

    fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.crossings.iter().map(|crossing| crossing.id)
    }

    /// Leads `source`, whose elements are `components`, through the datasets that stay. Returns the last of them.
    pub fn connect(&self, patch: &mut Patch, mut source: Output, components: &[Tensor]) -> Output {
        let mut above = self.map;
        for Crossing { id, before, after } in &self.crossings {
            if !patch.graph[*id].is("PrefetchDataset") {
                let old_input = patch.graph.inputs_of(*id).find(|&input| patch.graph.source(input) == above.output(0));
                if let Some(input) = old_input
                    && above != source.node
                {
                    patch.rewire(input, source);
                }
                for (key, value) in declaration(&[before, components, after].concat()) {
                    patch.set_attr(*id, key, Some(value));
                }
                source = id.output(0);
            }
            above = *id;
        }
        source
    }
}
