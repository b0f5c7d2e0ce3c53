//! Finds the write and the read that forbid a merge.
//!
//! A cluster reads all its variables when it starts, and writes them when it ends. So a read that must come after a
//! write cannot be in that write's cluster. Two handles may stand for one variable, so the variable does not matter.

use foldhash::HashSet;

use super::{
    context::Context,
    facts::{Access, XlaOp},
    runtime::Vertex,
};
use crate::engine::{
    infer::calls::{Slot, calls_of},
    ir::{Graph, Node},
};

pub struct VariableOrder {
    /// By vertex: whether it reads a variable after some write.
    is_late_read: Vec<bool>,
    /// By vertex: whether it writes a variable before some read.
    is_early_write: Vec<bool>,
    /// By vertex: whether it reads a variable, or a read comes after it.
    leads_to_read: Vec<bool>,
}

/// A function may do anything, except that TensorFlow overlooks the branches of a `Case`.
fn access_of(node: &Node) -> Option<Access> {
    if let Some((access, _)) = XlaOp::of(&node.op).resource {
        return Some(access);
    }
    let takes_function = node.op.signature().is_some_and(|op| op.attr.iter().any(|attr| attr.r#type == "func"));
    let is_function = calls_of(node).first().is_some_and(|call| call.slot == Slot::Op);
    (takes_function || is_function).then_some(Access::ReadWrite)
}

impl VariableOrder {
    pub fn new(context: &Context, graph: &Graph) -> Self {
        let runtime = &context.runtime;
        let none = vec![false; runtime.vertex_bound()];
        let mut found = Self { is_late_read: none.clone(), is_early_write: none.clone(), leads_to_read: none.clone() };
        if context.settings.ignores_variable_order {
            return found;
        }
        let accesses: Vec<_> =
            (0..runtime.vertex_bound()).map(|vertex| access_of(&graph[runtime.definition(vertex)?])).collect();
        let reads = |vertex: Vertex| matches!(accesses[vertex], Some(Access::Read | Access::ReadWrite));
        let writes = |vertex: Vertex| matches!(accesses[vertex], Some(Access::Write | Access::ReadWrite));

        // A back edge leads to a vertex that comes earlier in the order, so neither sweep sees anything across it.
        let mut follows_write = none;
        for &vertex in &context.order {
            let is_after_write = runtime.in_edges(vertex).any(|edge| follows_write[edge.from]);
            found.is_late_read[vertex] = is_after_write && reads(vertex);
            follows_write[vertex] = is_after_write || writes(vertex);
        }
        for &vertex in context.order.iter().rev() {
            let is_before_read = runtime.out_edges(vertex).any(|edge| found.leads_to_read[edge.to]);
            found.is_early_write[vertex] = is_before_read && writes(vertex);
            found.leads_to_read[vertex] = is_before_read || reads(vertex);
        }
        found
    }

    pub fn is_early_write(&self, vertex: Vertex) -> bool {
        self.is_early_write[vertex]
    }

    pub fn is_late_read(&self, vertex: Vertex) -> bool {
        self.is_late_read[vertex]
    }

    /// One of `writes`, and a read in the consumer that it leads to. No such read is later in the order than `last_read`.
    pub fn conflict(
        &self,
        context: &Context,
        writes: &[Vertex],
        last_read: usize,
        is_in_consumer: impl Fn(Vertex) -> bool,
    ) -> Option<[Vertex; 2]> {
        let positions = &context.positions;
        let mut seen = HashSet::default();
        for &write in writes {
            let mut waiting = vec![write];
            while let Some(vertex) = waiting.pop() {
                if self.is_late_read[vertex] && is_in_consumer(vertex) {
                    return Some([write, vertex]);
                }
                for edge in context.runtime.out_edges(vertex) {
                    let is_on_the_way = (positions[vertex]..=last_read).contains(&positions[edge.to]);
                    if is_on_the_way && self.leads_to_read[edge.to] && seen.insert(edge.to) {
                        waiting.push(edge.to);
                    }
                }
            }
        }
        None
    }
}
