//! The differences between two models, as lists.

use std::fmt;

use itertools::Itertools;

use super::{Leniency, Matching, Pairing, Side, groups::Pair, matching::functions_of};
use crate::{
    base::words,
    engine::{
        infer::stored_clusters::{CLUSTER_ATTRS, stored_function},
        ir::{BodyId, Graph, NodeId, Port, Signature},
        trace::{Swap, Tally},
    },
};

/// What a graph comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub tally: Tally,
    pub clusters: usize,
    pub clustered_nodes: usize,
}

impl Summary {
    pub fn of(Side { state, roles, .. }: &Side) -> Self {
        let graph = &state.graph;
        let size = |function| {
            let members = graph.body_named(function).into_iter().flat_map(|body| graph.ids_in(Some(body)));
            members.filter(|&id| !graph[id].is_port()).count()
        };
        let made = graph.ids().filter_map(|id| stored_function(&graph[id]).or_else(|| xla_function(graph, id)));
        let label = |id: NodeId| CLUSTER_ATTRS.into_iter().find_map(|key| graph[id].own_attr(key));
        let sizes = made.map(size).chain(graph.ids().filter_map(label).counts_by(|label| label.0).into_values());
        let (clusters, clustered_nodes) = sizes.fold((0, 0), |(count, sum), size| (count + 1, sum + size));
        Self { tally: Tally::of(state, roles), clusters, clustered_nodes }
    }
}

fn xla_function(graph: &Graph, id: NodeId) -> Option<&str> {
    matches!(graph[id].op.name(), "XlaLaunch" | "_XlaCompile").then(|| graph[id].attr("function")?.function_name())?
}

/// `nodes 12 → 18; transposes 0 → 4 (0 B → 48 KiB per run)`
impl fmt::Display for Swap<Summary> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let both = |figure: fn(Summary) -> String| [self.before, self.after].map(figure).iter().dedup().join(" → ");
        let any = |holds: fn(Summary) -> bool| holds(self.before) || holds(self.after);
        write!(f, "nodes {}", both(|side| words::grouped(side.tally.nodes)))?;
        write!(f, "; transposes {}", both(|side| words::grouped(side.tally.transposes)))?;
        if any(|side| side.tally.copying > 0) && !any(|side| !side.tally.transposed.exact) {
            write!(f, ", copying {} per run", both(|side| side.tally.transposed.to_string()))?;
        }
        write!(f, "; clusters {}", both(|side| words::grouped(side.clusters)))?;
        // nGraph's bridge keeps the members of a finished cluster outside the graph.
        if any(|side| side.clustered_nodes > 0) && !any(|side| side.clusters > 0 && side.clustered_nodes == 0) {
            write!(f, ", holding {} nodes", both(|side| words::grouped(side.clustered_nodes)))?;
        }
        Ok(())
    }
}

/// A node. One in a function is named `function/node`.
pub struct Listed {
    pub name: String,
    pub op: String,
}

pub struct Changed {
    /// As the second graph has it.
    pub node: Listed,
    pub is_rewired: bool,
    pub is_only_rewired: bool,
    pub parts: Vec<(String, Swap<Option<String>>)>,
}

#[derive(Default)]
pub struct Difference {
    pub added: Vec<Listed>,
    pub removed: Vec<Listed>,
    pub changed: Vec<Changed>,
    pub renamed: Vec<Swap<String>>,
    /// Their nodes are not listed.
    pub added_functions: Vec<String>,
    pub removed_functions: Vec<String>,
    pub renamed_functions: Vec<Swap<String>>,
    /// What differs in no node, in clauses: a signature, or the head of a function.
    pub others: Vec<String>,
}

impl Difference {
    pub fn between(before: &Side, after: &Side, leniency: Leniency) -> Self {
        let (old, new) = (&before.state.graph, &after.state.graph);
        let matching = &Matching::new(old, new, leniency);
        let pairing = Pairing { before: &before.state, after: &after.state, matching, leniency };
        let [removed_functions, added_functions] = [(0, old), (1, new)].map(|(side, graph)| {
            matching.single_functions(side, graph).into_iter().map(|body| graph.body(body).name.to_string()).collect()
        });
        let others = pairing.others(before, after);
        let mut difference = Self { removed_functions, added_functions, others, ..Self::default() };
        for &homes in &matching.homes {
            pairing.pairs(homes).into_iter().for_each(|pair| difference.note(pairing, pair));
            let names = homes[0].zip(homes[1]).map(|(a, b)| (&old.body(a).name, &new.body(b).name));
            let names =
                names.filter(|(a, b)| a != b).map(|(a, b)| Swap { before: a.to_string(), after: b.to_string() });
            difference.renamed_functions.extend(names);
        }
        difference
    }

    fn note(&mut self, pairing: Pairing, pair: Pair) {
        let (old, new) = (&pairing.before.graph, &pairing.after.graph);
        let listed = |graph: &Graph, id| Listed { name: graph.full_name(id), op: graph[id].op.to_string() };
        let Some((before, after)) = pair.before.zip(pair.after) else {
            self.added.extend(pair.after.map(|id| listed(new, id)));
            return self.removed.extend(pair.before.map(|id| listed(old, id)));
        };
        if old[before].name != new[after].name {
            self.renamed.push(Swap { before: old.full_name(before), after: new.full_name(after) });
        }
        let parts = pairing.parts(before, after);
        if !parts.is_empty() {
            self.changed.push(Changed {
                node: listed(new, after),
                is_rewired: parts.iter().any(|part| part.is_wiring()),
                is_only_rewired: parts.iter().all(|part| part.is_wiring()),
                parts: parts.into_iter().map(|part| (part.name(), pairing.values(part, before, after))).collect(),
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        let Self { added, removed, changed, renamed, added_functions, removed_functions, renamed_functions, others } =
            self;
        [added, removed].into_iter().all(Vec::is_empty)
            && changed.is_empty()
            && [renamed, renamed_functions].into_iter().all(Vec::is_empty)
            && [added_functions, removed_functions, others].into_iter().all(Vec::is_empty)
    }
}

impl Pairing<'_> {
    /// [`Difference::others`]
    pub fn others(self, before: &Side, after: &Side) -> Vec<String> {
        let heads = functions_of(&self.after.graph).flat_map(|body| self.head_of(before, after, body)).flatten();
        let [old, new] = [before, after].map(|side| &side.model.meta.signatures);
        // A bare graph has no signatures to lose.
        let names = old.keys().merge(new.keys()).dedup().filter(|_| !old.is_empty() && !new.is_empty());
        let signatures = names.filter_map(|name| match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) => {
                (!self.is_same_signature(old, new)).then(|| format!("the signature {name} has other tensors"))
            }
            (old, _) => Some(format!("the signature {name} is {}", if old.is_some() { "gone" } else { "new" })),
        });
        heads.chain(signatures).collect()
    }

    fn head_of(self, before: &Side, after: &Side, body: BodyId) -> Option<Vec<String>> {
        let (own, name) = (self.matching.body_before(body)?, &self.after.graph.body(body).name);
        let old = before.model.library.get(&self.before.graph.body(own).name)?;
        let new = after.model.library.get(name)?;
        let is_reordered = |op: &&str| {
            let kept = self.before.graph.ports(own, op).filter(|&id| self.matching.partner(0, id).is_some());
            kept.ne(self.after.graph.ports(body, op).filter_map(|id| self.matching.before(id)))
        };
        let reordered = ["_Arg", "_Retval"].into_iter().filter(is_reordered);
        let reordered = reordered.map(|op| format!("the function {name} has its {op} nodes in another order"));
        let keys = old.attr_keys().chain(new.attr_keys()).sorted().dedup().filter(|key| {
            *key != "_input_shapes" && !self.leniency.ignores(key) && !self.is_same_value(old.attr(key), new.attr(key))
        });
        Some(reordered.chain(keys.map(|key| format!("the function {name} differs in its attribute {key}"))).collect())
    }

    fn is_same_signature(self, old: &Signature, new: &Signature) -> bool {
        let is_same = |(old, new): (&Port, &Port)| {
            let tensors = self.before.graph.find(&old.tensor).zip(self.after.graph.find(&new.tensor));
            old.key == new.key && tensors.map_or(old.tensor == new.tensor, |(old, new)| self.is_same_tensor(old, new))
        };
        [(&old.inputs, &new.inputs), (&old.outputs, &new.outputs)].into_iter().all(|(old, new)| {
            let [first, second] = [old, new].map(|ports| ports.iter().sorted_by_key(|port| &port.key));
            old.len() == new.len() && first.zip(second).all(is_same)
        })
    }
}
