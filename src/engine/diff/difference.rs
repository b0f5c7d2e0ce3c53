//! The differences between two models, as lists.

use super::{DiffOptions, Matching, Pairing, Side, pairing::NodePair, version::Version};
use crate::engine::{
    ir::{Graph, NodeId},
    trace::Swap,
};

/// A node in a list of differences. A node in a function is named `function/node`.
pub struct Listed {
    pub name: String,
    pub op: String,
}

impl Listed {
    fn new(graph: &Graph, id: NodeId) -> Self {
        Self { name: graph.full_name(id), op: graph[id].op.to_string() }
    }
}

pub struct Changed {
    /// The node as the second graph has it.
    pub node: Listed,
    pub is_rewired: bool,
    pub is_only_rewired: bool,
    /// The name of each part that differs, and its two values.
    pub parts: Vec<(String, Swap<Option<String>>)>,
}

#[derive(Default)]
pub struct Difference {
    pub added: Vec<Listed>,
    pub removed: Vec<Listed>,
    pub changed: Vec<Changed>,
    pub renamed: Vec<Swap<String>>,
    /// The nodes of an added or removed function are not listed.
    pub added_functions: Vec<String>,
    pub removed_functions: Vec<String>,
    pub renamed_functions: Vec<Swap<String>>,
    /// What differs in no node, in clauses: a model's signature, or a function's signature or attributes.
    pub others: Vec<String>,
}

impl Difference {
    pub fn between(before: &Side, after: &Side, options: DiffOptions) -> Self {
        let (old, new) = (&before.state.graph, &after.state.graph);
        let matching = &Matching::new(old, new, options);
        let pairing = Pairing { before: &before.state, after: &after.state, matching, options };
        let unmatched_functions = |version, graph: &Graph| {
            matching.unmatched_functions(version, graph).map(|body| graph.body(body).name.to_string()).collect()
        };
        let mut difference = Self {
            removed_functions: unmatched_functions(Version::Before, old),
            added_functions: unmatched_functions(Version::After, new),
            others: pairing.others(before, after),
            ..Self::default()
        };
        for &bodies in &matching.bodies {
            for pair in pairing.pairs(bodies) {
                match pair {
                    NodePair::Added { after } => difference.added.push(Listed::new(new, after)),
                    NodePair::Removed { before } => difference.removed.push(Listed::new(old, before)),
                    NodePair::Matched { before, after } => difference.compare_nodes(pairing, before, after),
                }
            }
            if let (Some(old_body), Some(new_body)) = (bodies.before, bodies.after) {
                let (old_name, new_name) = (&old.body(old_body).name, &new.body(new_body).name);
                if old_name != new_name {
                    let names = Swap { before: old_name.to_string(), after: new_name.to_string() };
                    difference.renamed_functions.push(names);
                }
            }
        }
        difference
    }

    fn compare_nodes(&mut self, pairing: Pairing, before: NodeId, after: NodeId) {
        let (old, new) = (&pairing.before.graph, &pairing.after.graph);
        if old[before].name != new[after].name {
            self.renamed.push(Swap { before: old.full_name(before), after: new.full_name(after) });
        }
        let parts = pairing.parts(before, after);
        if !parts.is_empty() {
            self.changed.push(Changed {
                node: Listed::new(new, after),
                is_rewired: parts.iter().any(|part| part.is_wiring()),
                is_only_rewired: parts.iter().all(|part| part.is_wiring()),
                parts: parts.into_iter().map(|part| (part.name(), pairing.values(part, before, after))).collect(),
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        let Self { added, removed, changed, renamed, added_functions, removed_functions, renamed_functions, others } =
            self;
        added.is_empty()
            && removed.is_empty()
            && changed.is_empty()
            && renamed.is_empty()
            && added_functions.is_empty()
            && removed_functions.is_empty()
            && renamed_functions.is_empty()
            && others.is_empty()
    }
}
