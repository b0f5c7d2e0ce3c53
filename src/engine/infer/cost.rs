//! The cost model for transposes: the bytes that they copy in one run. It is no measured time.

use std::fmt;

use super::{Shapes, State, Tensor, View, calls, infer};
use crate::{
    base::words,
    engine::ir::{Graph, Model, NodeId, Output, Permutation, Roles, Shape, shape::UNKNOWN},
};

/// What an unknown first size counts as, where costs must be weighed against each other.
pub const ASSUMED_BATCH: i64 = 8;
/// And any other.
pub const ASSUMED_SIZE: i64 = 224;

pub const DISCLAIMER: &str = "Bytes moved are a cost model, not a measured speed-up.";

/// Which nodes do work in a run.
pub struct Activity<'a> {
    graph: &'a Graph,
    roles: &'a Roles,
    needed: Vec<bool>,
    constant: Vec<Option<bool>>,
}

impl<'a> Activity<'a> {
    pub fn new(graph: &'a Graph, roles: &'a Roles) -> Self {
        Self { graph, roles, needed: roles.needed(graph), constant: vec![None; graph.id_bound()] }
    }

    pub fn is_needed(&self, id: NodeId) -> bool {
        self.needed[id.index()] || self.graph.body_of(id).is_some()
    }

    /// Whether it follows from constants alone, so that TensorFlow computes it ahead of time.
    pub fn is_constant(&mut self, id: NodeId) -> bool {
        let Self { graph, roles, constant, .. } = self;
        let mut path = Vec::from_iter(constant[id.index()].is_none().then_some((id, 0)));
        while let Some(&(id, passed)) = path.last() {
            // Until it is shown to be, which also ends a cycle.
            constant[id.index()] = Some(false);
            let node = &graph[id];
            let may_be = passed > 0 || node.is("Const") || node.op.is_pure() && node.input(0).is_some();
            path.pop();
            match node.input(passed).map(|input| (input.node, constant[input.node.index()])) {
                _ if !may_be || roles.is_fed(id) => {}
                None => constant[id.index()] = Some(true),
                Some((input, None)) => path.extend([(id, passed), (input, 0)]),
                Some((_, Some(true))) => path.push((id, passed + 1)),
                Some((_, Some(false))) => {}
            }
        }
        constant[id.index()] == Some(true)
    }
}

/// Two orders of one tensor that agree in this differ only by a reshape, which copies nothing.
pub fn order_in_memory(order: Permutation, shape: &Shape) -> Permutation {
    order.among(|axis| shape.dim(axis) != 1)
}

/// The constant that gives a `Transpose` its permutation, and whether it is inverted first, as in a gradient.
pub fn permutation_source(graph: &Graph, transpose: NodeId) -> Option<(Output, bool)> {
    let given = graph[transpose].input(1)?;
    let inverted = Some(&graph[given.node]).filter(|node| node.is("InvertPermutation")).and_then(|node| node.input(0));
    Some(inverted.map_or((given, false), |source| (source, true)))
}

/// The permutation of a `Transpose`, if it is a valid constant.
pub fn permutation_of(graph: &Graph, transpose: NodeId) -> Option<Permutation> {
    let (source, is_inverted) = permutation_source(graph, transpose)?;
    let order = graph.constant_behind(source.node).filter(|order| order.shape.rank() == Some(1))?;
    let order = Permutation::new(&order.ints(Permutation::MAX_RANK as i64)?)?;
    Some(if is_inverted { order.inverse() } else { order })
}

/// Every `Transpose`, and whether it copies anything: not if it is unneeded, on a constant, or a mere reshape.
pub fn transposes(State { graph, shapes }: &State, roles: &Roles) -> Vec<(NodeId, bool)> {
    // A transpose that has moved into a cluster still runs.
    let members = graph.outlined().iter().flat_map(|function| function.members.iter().copied());
    let mut activity = None;
    let copies = |id: NodeId| {
        let activity = activity.get_or_insert_with(|| Activity::new(graph, roles));
        let order = permutation_of(graph, id).zip(graph[id].input(0));
        let is_reshape = order.is_some_and(|(order, input)| order_in_memory(order, &shapes[input].shape).is_identity());
        (id, !is_reshape && (activity.is_needed(id) || !graph.contains(id)) && !activity.is_constant(id))
    };
    calls::running(graph, roles).chain(members).filter(|&id| graph[id].is("Transpose")).map(copies).collect()
}

/// A number of bytes, for which sizes may have been assumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Estimate {
    pub bytes: u64,
    pub is_assumed: bool,
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            bytes: a.bytes.saturating_add(b.bytes),
            is_assumed: a.is_assumed || b.is_assumed,
        })
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_assumed { "≈ " } else { "" }, words::bytes(self.bytes))
    }
}

/// The shapes that follow once the feeds' unknown sizes are assumed. So a pool's output stays smaller than its input.
pub struct Assumed(Shapes);

fn completed(shape: &Shape) -> Shape {
    let assumed = |axis| if axis == 0 { ASSUMED_BATCH } else { ASSUMED_SIZE };
    let size = |(axis, &size): (usize, &i64)| if size == UNKNOWN { assumed(axis) } else { size };
    shape.dims().map_or(Shape::ANY, |dims| dims.iter().enumerate().map(size).collect())
}

impl Assumed {
    pub fn new(model: &Model, State { graph, shapes }: &State, roles: &Roles) -> Self {
        let feeds = roles.feeds.iter().map(|id| (id.output(0), &shapes[id.output(0)].shape));
        let open = feeds.filter(|(_, shape)| shape.rank().is_some() && !shape.is_static());
        let mut open = open.map(|(feed, shape)| (feed, completed(shape))).peekable();
        if open.peek().is_none() {
            return Self(Shapes::default());
        }
        let mut roles = roles.clone();
        roles.feed_shapes.extend(open);
        Self(infer(model, graph, &roles, View::Declared).shapes)
    }

    /// `rank` is the one that a consumer demands, should the tensor's own be unknown.
    pub fn size(&self, shapes: &Shapes, output: Output, rank: usize) -> Estimate {
        let known = &shapes[output];
        let shape = known.shape.merge(&self.0[output].shape).unwrap_or_else(|| known.shape.clone());
        let shape = completed(&shape.merge(&Shape::of_rank(rank)).unwrap_or(shape));
        Estimate { bytes: Tensor::new(known.dtype, shape).size().bytes, is_assumed: !known.shape.is_static() }
    }
}

/// What to say beside a figure that rests on assumed sizes.
pub fn assumption() -> String {
    format!("an unknown batch counts as {ASSUMED_BATCH} and any other unknown size as {ASSUMED_SIZE}")
}
