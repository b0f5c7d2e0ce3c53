//! Matches the nodes that no name does, by what they are and by what is around them.

use std::hash::{BuildHasher, Hash};

use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;

use super::{Leniency, Matching, matching::Homes};
use crate::engine::ir::{Graph, NodeId, sorted_in};

/// Hashes of a node: alone, with all that it reads, and with all that reads it. They end at matched nodes.
#[derive(Clone, Copy, Default)]
struct Print {
    own: u64,
    above: u64,
    below: u64,
}

struct Matcher<'a> {
    matching: &'a mut Matching,
    graphs: [&'a Graph; 2],
    /// Those without a namesake, inputs first.
    singles: [Vec<NodeId>; 2],
    prints: [HashMap<NodeId, Print>; 2],
}

/// What two neighbours of a matched pair must share.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    Whole,
    Op,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub fn join_alike(matching: &mut Matching, graphs: [&Graph; 2], homes: Homes, leniency: Leniency) {
    let is_single = |side: usize, id| matching.partner(side, id).is_none();
    if (0..2).any(|side| graphs[side].ids_in(homes[side]).all(|id| !is_single(side, id))) {
        return;
    }
    let singles = [0, 1].map(|side| {
        sorted_in(graphs[side], homes[side]).order.into_iter().filter(|&id| is_single(side, id)).collect_vec()
    });
    let prints = [0, 1].map(|side| prints(matching, side, graphs[side], &singles[side], leniency));
    let mut matcher = Matcher { matching, graphs, singles, prints };

    // The surest matches come first, so that a doubtful one cannot take their place.
    matcher.spread_from_all(homes, Likeness::Whole);
    for pair in matcher.classes(|_, _, print| Some((print.above, print.below))).into_iter().flat_map(pairs_in_order) {
        // What one match of several equals leads to may have taken the others.
        let joined = matcher.join(pair);
        matcher.spread(joined.into_iter().collect(), Likeness::Whole);
    }
    matcher.join_unique(|graph, id, print| (!graph[id].inputs().is_empty()).then_some(print.above));
    matcher.join_unique(|graph, id, print| (!graph.readers(id).is_empty()).then_some(print.below));
    matcher.spread_from_all(homes, Likeness::Op);

    let port = |graph: &Graph, id, _| ["Placeholder", "_Arg", "_Retval"].into_iter().find(|op| graph[id].is(op));
    let ports = matcher.classes(port).into_iter().filter(|[old, new]| old.len() == new.len()).flat_map(pairs_in_order);
    let joined = ports.filter_map(|pair| matcher.join(pair)).collect();
    matcher.spread(joined, Likeness::Op);
}

fn pairs_in_order([old, new]: [Vec<NodeId>; 2]) -> impl Iterator<Item = [NodeId; 2]> {
    old.into_iter().zip(new).map(<[_; 2]>::from)
}

/// Those of both sides that have one key, in the order in which the keys first come.
fn classes<K: Hash + Eq>(sides: [Vec<(K, NodeId)>; 2]) -> Vec<[Vec<NodeId>; 2]> {
    let (mut places, mut classes) = (HashMap::default(), Vec::<[Vec<NodeId>; 2]>::new());
    for (side, keyed) in sides.into_iter().enumerate() {
        for (key, id) in keyed {
            let place = *places.entry(key).or_insert(classes.len());
            classes.resize_with(classes.len().max(place + 1), Default::default);
            classes[place][side].push(id);
        }
    }
    classes
}

fn prints(
    matching: &Matching,
    side: usize,
    graph: &Graph,
    singles: &[NodeId],
    leniency: Leniency,
) -> HashMap<NodeId, Print> {
    let anchor = |id: NodeId| matching.partner(side, id).map(|partner| hash([id, partner][side]));
    let mut prints: HashMap<NodeId, Print> = HashMap::default();
    for &id in singles {
        let above = |from: NodeId| anchor(from).or_else(|| Some(prints.get(&from)?.above));
        let inputs = graph[id].data_inputs().iter().filter(|input| !graph.is_back_edge(input.node, id));
        let inputs = inputs.map(|input| (above(input.node), input.port())).collect_vec();
        let (own, awaited) =
            (leniency.digest(&graph[id]), graph[id].control_inputs().map(above).sorted().collect_vec());
        prints.insert(id, Print { own, above: hash((own, inputs, awaited)), below: 0 });
    }
    for &id in singles.iter().rev() {
        let readers = graph.readers(id).iter().filter(|reader| !graph.is_back_edge(id, reader.node)).map(|&reader| {
            let (source, below) =
                (graph.source(reader), anchor(reader.node).or_else(|| Some(prints.get(&reader.node)?.below)));
            hash((below, source.port(), (!source.is_control()).then_some(reader.index())))
        });
        let readers = readers.fold(0, u64::wrapping_add);
        prints.entry(id).and_modify(|print| print.below = hash((print.own, readers)));
    }
    prints
}

impl Matcher<'_> {
    fn print(&self, side: usize, id: NodeId) -> Option<Print> {
        self.prints[side].get(&id).copied().filter(|_| self.matching.partner(side, id).is_none())
    }

    fn join(&mut self, pair: [NodeId; 2]) -> Option<[NodeId; 2]> {
        self.print(0, pair[0]).and(self.print(1, pair[1]))?;
        self.matching.join(pair);
        Some(pair)
    }

    /// Of the nodes that have no match yet.
    fn classes<K: Hash + Eq>(&self, key: impl Fn(&Graph, NodeId, Print) -> Option<K>) -> Vec<[Vec<NodeId>; 2]> {
        let keyed = |side: usize, id| Some((key(self.graphs[side], id, self.print(side, id)?)?, id));
        classes([0, 1].map(|side| self.singles[side].iter().filter_map(|&id| keyed(side, id)).collect()))
    }

    fn join_unique(&mut self, key: impl Fn(&Graph, NodeId, Print) -> Option<u64>) {
        let unique = self.classes(key).into_iter().filter(|class| class.iter().all(|side| side.len() == 1));
        unique.flat_map(pairs_in_order).for_each(|pair| _ = self.join(pair));
    }

    fn spread_from_all(&mut self, homes: Homes, likeness: Likeness) {
        let matched = self.graphs[1].ids_in(homes[1]).rev().filter_map(|new| Some([self.matching.before(new)?, new]));
        self.spread(matched.collect(), likeness);
    }

    /// Matches the neighbours that hang on a matched pair in the same way, and then theirs.
    fn spread(&mut self, mut waiting: Vec<[NodeId; 2]>, likeness: Likeness) {
        while let Some(pair) = waiting.pop() {
            let neighbours = [0, 1].map(|side| {
                let (graph, id) = (self.graphs[side], pair[side]);
                let edges = graph.inputs_of(id).map(|input| (true, input));
                let edges = edges.chain(graph.readers(id).iter().sorted().map(|&reader| (false, reader)));
                let keyed = edges.filter_map(|(is_input, input)| {
                    let source = graph.source(input);
                    let other = if is_input { source.node } else { input.node };
                    let print = Some(self.print(side, other)?).filter(|_| likeness == Likeness::Whole);
                    let way = (is_input, source.port(), (!source.is_control()).then_some(input.index()));
                    Some(((way, graph[other].op.name(), print.map(|print| (print.above, print.below))), other))
                });
                keyed.collect_vec()
            });
            let is_clear = |[old, new]: &[Vec<NodeId>; 2]| likeness == Likeness::Whole || old.len() == new.len();
            let found = classes(neighbours).into_iter().filter(is_clear).flat_map(pairs_in_order);
            waiting.extend(found.filter_map(|pair| self.join(pair)));
        }
    }
}
