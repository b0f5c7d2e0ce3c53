//! Sorts the differences between two graphs into groups that can be made one after another. Nodes match by name.

use foldhash::HashMap;
use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph, unionfind::UnionFind};
use prost::Message;

use crate::engine::{
    graph::{Attr, Graph, Node, NodeId, Output, RECORDED_SHAPES, sorted_near_file_order},
    proto::AttrValue,
    shapes::Tensor,
    trace::State,
};

/// A node as it was, and as it is to be.
#[derive(Clone, Copy)]
pub struct Pair {
    pub before: Option<NodeId>,
    pub after: Option<NodeId>,
}

pub struct Sides<'a> {
    pub before: &'a State,
    pub after: &'a State,
    /// The device that stands for none in the second graph.
    pub default_device: Option<&'a str>,
}

/// Another writer may encode the same value otherwise.
fn is_same(a: Option<Attr>, b: Option<Attr>) -> bool {
    let decoded = |attr: Option<Attr>| AttrValue::decode(attr?.0).ok();
    let is_same_tensor = |a: Attr, b: Attr| {
        let (a, b) = (a.constant()?, b.constant()?);
        // One stored value can stand for any number of elements.
        let limit = (a.stored_len().max(b.stored_len()) * 8).max(1 << 20);
        Some(a.dense(limit)? == b.dense(limit)?)
    };
    a == b
        || a.zip(b)
            .and_then(|(a, b)| is_same_tensor(a, b))
            .unwrap_or_else(|| decoded(a).is_some_and(|a| Some(a) == decoded(b)))
}

/// The keys whose values differ. A default counts as if it were written out.
pub fn differing_attrs<'a>(a: &'a Node, b: &'a Node) -> impl Iterator<Item = &'a str> {
    a.own_attrs().into_keys().merge(b.own_attrs().into_keys()).dedup().filter(|key| !is_same(a.attr(key), b.attr(key)))
}

pub fn contradicts(a: &Tensor, b: &Tensor) -> bool {
    a.shape.merge(&b.shape).is_none() || a.dtype != b.dtype && a.dtype.is_known() && b.dtype.is_known()
}

pub fn present(graph: &Graph, name: &str) -> Option<NodeId> {
    graph.named(name).filter(|&id| graph.contains(id))
}

pub fn device_of<'a>(after: &'a Node, before: Option<&Node>, default: Option<&str>) -> &'a str {
    let is_ours = Some(after.device.as_str()) == default && before.is_none_or(|node| node.device.is_empty());
    if is_ours { "" } else { &after.device }
}

impl Sides<'_> {
    /// Whether a node's readers get the same kind of tensors as they did.
    fn has_same_outputs(&self, pair: Pair) -> bool {
        pair.before.zip(pair.after).is_some_and(|(before, after)| {
            let (old, new) = (self.before.shapes.outputs(before), self.after.shapes.outputs(after));
            (old.len() == new.len() || new.is_empty()) && !old.iter().zip(new).any(|(old, new)| contradicts(old, new))
        })
    }

    fn differs(&self, pair: Pair) -> bool {
        let (Some(before), Some(after)) = (pair.before, pair.after) else { return true };
        let (old, new) = (&self.before.graph[before], &self.after.graph[after]);
        let is_same_input = |(a, b): (&Output, &Output)| {
            *a == b.of(a.node) && self.before.graph[a.node].name == self.after.graph[b.node].name
        };
        old.op.name() != new.op.name()
            || old.device != device_of(new, Some(old), self.default_device)
            || old.inputs().len() != new.inputs().len()
            || !old.inputs().iter().zip(new.inputs()).all(is_same_input)
            || differing_attrs(old, new).any(|key| key != RECORDED_SHAPES)
            || !self.has_same_outputs(pair)
    }

    /// Inputs first. Each group leaves a graph in which all inputs resolve, and that has no cycle.
    pub fn groups(&self) -> Vec<Vec<Pair>> {
        let (old, new) = (&self.before.graph, &self.after.graph);
        let kept = sorted_near_file_order(new)
            .order
            .into_iter()
            .map(|id| Pair { before: present(old, &new[id].name), after: Some(id) });
        let removed = old
            .ids()
            .filter(|&id| present(new, &old[id].name).is_none())
            .map(|id| Pair { before: Some(id), after: None });
        let pairs = kept.chain(removed).collect_vec();
        let differs = pairs.iter().map(|&pair| self.differs(pair)).collect_vec();
        let name = |pair: &Pair| pair.after.map(|id| &new[id].name).or(pair.before.map(|id| &old[id].name));
        let place: HashMap<_, _> =
            pairs.iter().enumerate().filter_map(|(place, pair)| Some((name(pair)?, place))).collect();

        let (mut groups, mut forward) = (UnionFind::new(pairs.len()), Vec::new());
        for graph in [old, new] {
            for (reader, source) in
                graph.ids().flat_map(|id| graph[id].inputs().iter().map(move |input| (id, input.node)))
            {
                let (from, to) = (place[&graph[source].name], place[&graph[reader].name]);
                if differs[to] && !self.has_same_outputs(pairs[from]) {
                    groups.union(from, to);
                }
                forward.extend((!graph[source].op.is_next_iteration()).then_some((from as u32, to as u32)));
            }
        }
        // Where the two graphs order nodes differently, a mix of them could have a cycle.
        for knot in kosaraju_scc(&DiGraph::<(), ()>::from_edges(forward)) {
            knot.iter()
                .map(|node| node.index())
                .filter(|&place| differs[place])
                .tuple_windows()
                .for_each(|(a, b)| _ = groups.union(a, b));
        }
        let members = (0..pairs.len()).filter(|&place| differs[place]).into_group_map_by(|&place| groups.find(place));
        members.into_values().sorted().map(|places| places.into_iter().map(|place| pairs[place]).collect()).collect()
    }
}
