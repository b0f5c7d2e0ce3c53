//! Finds the nodes with which a pipeline itself writes a variable or a table. A map that reads one must then keep its
//! place between the writes.

use foldhash::HashSet;

use super::effects::Effects;
use crate::engine::{
    infer::datasets::is_dataset,
    ir::{Graph, Library, NodeId},
    passes::{refusal::Refusal, vectorize::codes},
};

/// How the names of the ops that write start.
const VARIABLE_WRITES: [&str; 6] =
    ["Assign", "ResourceScatter", "ResourceApply", "ResourceSparseApply", "ResourceStridedSlice", "ResourceCountUpTo"];
const TABLE_WRITES: [&str; 3] = ["LookupTableInsert", "LookupTableRemove", "LookupTableImport"];

/// One writer of each kind, as `function/node`.
#[derive(Default)]
pub struct Writers {
    of_variable: Option<String>,
    of_table: Option<String>,
}

impl Writers {
    /// Searches all functions that the datasets among `nodes` run.
    pub fn find(library: &Library, graph: &Graph, nodes: &[NodeId]) -> Self {
        let datasets = nodes.iter().map(|&id| &graph[id]).filter(|node| is_dataset(node));
        let mut waiting: Vec<&str> = datasets.flat_map(|node| node.callees()).collect();
        let mut seen = HashSet::default();
        let mut writers = Self::default();
        while let Some(name) = waiting.pop() {
            if !seen.insert(name) {
                continue;
            }
            let Some(body) = library.get(name).and_then(|function| library.body(function)) else { continue };
            for node in body.graph.ids().map(|id| &body.graph[id]) {
                let is_among = |starts: &[&str]| starts.iter().any(|start| node.op.name().starts_with(start));
                if is_among(&VARIABLE_WRITES) {
                    writers.of_variable.get_or_insert_with(|| format!("{name}/{}", node.name));
                } else if is_among(&TABLE_WRITES) {
                    writers.of_table.get_or_insert_with(|| format!("{name}/{}", node.name));
                }
                waiting.extend(node.callees());
            }
        }
        writers
    }

    pub fn check(&self, effects: Effects) -> Result<(), Refusal> {
        let (state, writer) = match (&self.of_variable, &self.of_table) {
            (Some(writer), _) if effects.reads_variable => ("variable", writer),
            (_, Some(writer)) if effects.reads_table => ("table", writer),
            _ => return Ok(()),
        };
        let because = format!("it reads a {state}, and `{writer}` may write the same one while the pipeline runs");
        Err(Refusal::new(&codes::STATEFUL, because).hint("Move what writes out of the pipeline."))
    }
}
