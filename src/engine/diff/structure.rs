//! Matches the nodes that have no namesake in the other graph, by what they are and by what is around them.

use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;

use super::{
    DiffOptions, Matching,
    version::{BodyPair, Both, Graphs, Version},
};
use crate::engine::ir::{Graph, Input, NodeId, sorted_in};

/// Matches what it can of the nodes that are still unmatched in two bodies.
pub fn join_by_structure(matching: &mut Matching, graphs: Graphs, bodies: BodyPair, options: DiffOptions) {
    let is_unmatched = |version: Version, id: NodeId| matching.partner(version, id).is_none();
    let has_unmatched = |version: Version| graphs[version].ids_in(bodies[version]).any(|id| is_unmatched(version, id));
    if !has_unmatched(Version::Before) || !has_unmatched(Version::After) {
        return;
    }
    let candidates = Both::from_fn(|version| {
        let mut order = sorted_in(graphs[version], bodies[version]).order;
        order.retain(|&id| is_unmatched(version, id));
        order
    });
    let fingerprints =
        Both::from_fn(|version| fingerprints(matching, version, graphs[version], &candidates[version], options));
    let mut matcher = Matcher { matching, graphs, bodies, candidates, fingerprints };

    // The surest matches come first, so that a doubtful match cannot take their place.
    matcher.spread_from_all(Likeness::Fingerprint);
    matcher.join_equal_fingerprints();
    matcher.join_unique(|graph, id, hashes| (!graph[id].inputs().is_empty()).then_some(hashes.upstream));
    matcher.join_unique(|graph, id, hashes| (!graph.readers(id).is_empty()).then_some(hashes.downstream));
    matcher.spread_from_all(Likeness::Op);
    matcher.join_inputs_and_results();
}

/// Hashes of a node and its surroundings. The surroundings end at matched nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Fingerprint {
    /// Of the node and all that it depends on.
    upstream: u64,
    /// Of the node and all that depends on it.
    downstream: u64,
}

/// Where an edge is attached to its two nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct EdgePorts {
    output: usize,
    /// `None` for a control edge, since the order of control inputs means nothing.
    input: Option<usize>,
}

impl EdgePorts {
    fn of(graph: &Graph, edge: Input) -> Self {
        let source = graph.source(edge);
        Self { output: source.port(), input: (!source.is_control()).then_some(edge.index()) }
    }
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// `candidates` has producers before their readers.
fn fingerprints(
    matching: &Matching,
    version: Version,
    graph: &Graph,
    candidates: &[NodeId],
    options: DiffOptions,
) -> HashMap<NodeId, Fingerprint> {
    // A matched node has the same hash in both graphs: the hash of its id in the first graph.
    let hash_if_matched = |id: NodeId| {
        let partner = matching.partner(version, id)?;
        Some(hash(if version == Version::Before { id } else { partner }))
    };
    let content_hashes = candidates.iter().map(|&id| options.content_hash(&graph[id])).collect_vec();

    let mut found: HashMap<NodeId, Fingerprint> = HashMap::default();
    for (&id, &content) in candidates.iter().zip(&content_hashes) {
        let upstream_of = |producer: NodeId| hash_if_matched(producer).or_else(|| Some(found.get(&producer)?.upstream));
        let forward_inputs = graph[id].data_inputs().iter().filter(|input| !graph.is_back_edge(input.node, id));
        let data_inputs = forward_inputs.map(|input| (upstream_of(input.node), input.port())).collect_vec();
        let control_inputs = graph[id].control_inputs().map(upstream_of).sorted().collect_vec();
        found.insert(id, Fingerprint { upstream: hash((content, data_inputs, control_inputs)), downstream: 0 });
    }
    for (&id, &content) in candidates.iter().zip(&content_hashes).rev() {
        // Readers have no order, so their hashes are added up.
        let mut readers = 0u64;
        for &edge in graph.readers(id).iter().filter(|edge| !graph.is_back_edge(id, edge.node)) {
            let downstream = hash_if_matched(edge.node).or_else(|| Some(found.get(&edge.node)?.downstream));
            readers = readers.wrapping_add(hash((downstream, EdgePorts::of(graph, edge))));
        }
        if let Some(fingerprint) = found.get_mut(&id) {
            fingerprint.downstream = hash((content, readers));
        }
    }
    found
}

/// The nodes of both graphs that have the same key.
type Class = Both<Vec<NodeId>>;

/// Groups nodes by their keys. The classes are in the order in which their keys first come.
fn classify<K: Hash + Eq>(keyed: Both<Vec<(K, NodeId)>>) -> Vec<Class> {
    let mut index_of_key = HashMap::default();
    let mut classes: Vec<Class> = Vec::new();
    for (version, nodes) in [(Version::Before, keyed.before), (Version::After, keyed.after)] {
        for (key, id) in nodes {
            let index = *index_of_key.entry(key).or_insert(classes.len());
            if index == classes.len() {
                classes.push(Both::from_fn(|_| Vec::new()));
            }
            classes[index][version].push(id);
        }
    }
    classes
}

fn pairs_in_order(class: Class) -> impl Iterator<Item = Both<NodeId>> {
    class.before.into_iter().zip(class.after).map(|(before, after)| Both { before, after })
}

fn is_balanced(class: &Class) -> bool {
    class.before.len() == class.after.len()
}

/// What two neighbours of a matched pair must have in common, beside the way in which they are connected to it.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Fingerprint,
    Op,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Relation {
    Producer,
    Reader,
}

/// Two neighbours of a matched pair match if they have the same key.
#[derive(PartialEq, Eq, Hash)]
struct NeighbourKey<'a> {
    relation: Relation,
    ports: EdgePorts,
    op: &'a str,
    /// `None` if the op is enough.
    fingerprint: Option<Fingerprint>,
}

struct Matcher<'a> {
    matching: &'a mut Matching,
    graphs: Graphs<'a>,
    bodies: BodyPair,
    /// The nodes that were unmatched at the start, producers before their readers.
    candidates: Both<Vec<NodeId>>,
    fingerprints: Both<HashMap<NodeId, Fingerprint>>,
}

impl<'a> Matcher<'a> {
    /// `None` unless the node is a candidate that is still unmatched.
    fn fingerprint(&self, version: Version, id: NodeId) -> Option<Fingerprint> {
        if self.matching.partner(version, id).is_some() {
            return None;
        }
        self.fingerprints[version].get(&id).copied()
    }

    /// Matches two nodes if both are still unmatched, and returns whether it did.
    fn try_join(&mut self, pair: Both<NodeId>) -> bool {
        let are_free = Version::BOTH.into_iter().all(|version| self.fingerprint(version, pair[version]).is_some());
        if are_free {
            self.matching.join(pair.before, pair.after);
        }
        are_free
    }

    /// Groups the unmatched nodes by a key. A node without a key is left out.
    fn classify_unmatched<K: Hash + Eq>(&self, key: impl Fn(&Graph, NodeId, Fingerprint) -> Option<K>) -> Vec<Class> {
        classify(Both::from_fn(|version| {
            let with_key = |&id: &NodeId| {
                let fingerprint = self.fingerprint(version, id)?;
                Some((key(self.graphs[version], id, fingerprint)?, id))
            };
            self.candidates[version].iter().filter_map(with_key).collect()
        }))
    }

    fn join_equal_fingerprints(&mut self) {
        let classes = self.classify_unmatched(|_, _, fingerprint| Some(fingerprint));
        for pair in classes.into_iter().flat_map(pairs_in_order) {
            // Spreading from an earlier pair may have matched these nodes already.
            if self.try_join(pair) {
                self.spread(vec![pair], Likeness::Fingerprint);
            }
        }
    }

    /// Matches two nodes if each is the only node of its graph with their key.
    fn join_unique(&mut self, key: impl Fn(&Graph, NodeId, Fingerprint) -> Option<u64>) {
        for class in self.classify_unmatched(key) {
            if let (&[before], &[after]) = (&class.before[..], &class.after[..]) {
                self.try_join(Both { before, after });
            }
        }
    }

    /// Matches the remaining placeholders, arguments and results in order, where both graphs have equally many.
    fn join_inputs_and_results(&mut self) {
        const OPS: [&str; 3] = ["Placeholder", "_Arg", "_Retval"];

        let classes = self.classify_unmatched(|graph, id, _| OPS.into_iter().find(|op| graph[id].is(op)));
        let mut joined = Vec::new();
        for pair in classes.into_iter().filter(is_balanced).flat_map(pairs_in_order) {
            if self.try_join(pair) {
                joined.push(pair);
            }
        }
        self.spread(joined, Likeness::Op);
    }

    fn spread_from_all(&mut self, likeness: Likeness) {
        let nodes = self.graphs.after.ids_in(self.bodies.after).rev();
        let matched = nodes.filter_map(|after| Some(Both { before: self.matching.before(after)?, after })).collect();
        self.spread(matched, likeness);
    }

    /// Matches the neighbours that are connected to a matched pair in the same way, and then their neighbours.
    fn spread(&mut self, mut pending: Vec<Both<NodeId>>, likeness: Likeness) {
        while let Some(matched) = pending.pop() {
            let neighbours = Both::from_fn(|version| self.unmatched_neighbours(version, matched[version], likeness));
            for class in classify(neighbours) {
                // The op alone does not say which of unequally many neighbours belong together.
                if likeness == Likeness::Op && !is_balanced(&class) {
                    continue;
                }
                for pair in pairs_in_order(class) {
                    if self.try_join(pair) {
                        pending.push(pair);
                    }
                }
            }
        }
    }

    fn unmatched_neighbours(
        &self,
        version: Version,
        id: NodeId,
        likeness: Likeness,
    ) -> Vec<(NeighbourKey<'a>, NodeId)> {
        let graph = self.graphs[version];
        let incoming = graph.inputs_of(id).map(|edge| (Relation::Producer, edge));
        let outgoing = graph.readers(id).iter().sorted().map(|&edge| (Relation::Reader, edge));

        let mut neighbours = Vec::new();
        for (relation, edge) in incoming.chain(outgoing) {
            let neighbour = match relation {
                Relation::Producer => graph.source(edge).node,
                Relation::Reader => edge.node,
            };
            let Some(fingerprint) = self.fingerprint(version, neighbour) else { continue };
            let key = NeighbourKey {
                relation,
                ports: EdgePorts::of(graph, edge),
                op: graph[neighbour].op.name(),
                fingerprint: (likeness == Likeness::Fingerprint).then_some(fingerprint),
            };
            neighbours.push((key, neighbour));
        }
        neighbours
    }
}
