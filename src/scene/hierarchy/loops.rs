//! Gives each while loop one branch that holds all of its nodes, whatever their names.

use foldhash::HashMap;

use super::{BranchKind, Hierarchy, ROOT};
use crate::engine::ir::{Graph, NodeId};

struct Loop {
    /// The loop that this one is in.
    outer: Option<usize>,
    /// Its `LoopCond`.
    condition: Option<NodeId>,
}

/// The loops, each after the one that it is in, and by node the innermost loop that it is in.
fn loops(graph: &Graph, order: &[NodeId]) -> (Vec<Loop>, Vec<Option<usize>>) {
    let mut loops: Vec<Loop> = Vec::new();
    let mut by_name = HashMap::default();
    let mut by_node: Vec<Option<usize>> = vec![None; graph.id_bound()];
    for &id in order {
        let node = &graph[id];
        let around = node.inputs().iter().find_map(|input| {
            let own = by_node[input.node.index()]?;
            if graph[input.node].op.is_exit() { loops[own].outer } else { Some(own) }
        });
        by_node[id.index()] = around;
        if node.op.is_enter() {
            let index = *by_name.entry(node.text_attr("frame_name")).or_insert(loops.len());
            if index == loops.len() {
                loops.push(Loop { outer: around, condition: None });
            }
            by_node[id.index()] = Some(index);
        } else if let Some(own) = around.filter(|_| node.is("LoopCond")) {
            loops[own].condition.get_or_insert(id);
        }
    }
    (loops, by_node)
}

impl Hierarchy {
    pub(super) fn frame_loops(&mut self, graph: &Graph, order: &[NodeId]) {
        if !order.iter().any(|&id| graph[id].op.is_enter()) {
            return;
        }
        let (loops, by_node) = loops(graph, order);
        let mut branches: Vec<Option<usize>> = Vec::new();
        for Loop { outer, condition } in loops {
            let outer = outer.and_then(|outer| branches[outer]);
            branches
                .push(condition.and_then(|id| self.known_branch(id)).map(|named| self.branch_for_loop(named, outer)));
        }
        for &id in order {
            let Some((own, branch)) = self.known_branch(id).zip(by_node[id.index()].and_then(|own| branches[own]))
            else {
                continue;
            };
            // The gradients keep their own nodes in a forward loop.
            let is_alike = self.branches[own].housekeeping == self.branches[branch].housekeeping;
            if is_alike && !self.outwards(own).any(|around| around == branch) {
                self.by_node[id.index()] = Some(branch as u32);
            }
        }
    }

    /// `named` is the scope of the loop's condition. That is the loop's own, unless the loop has no scope.
    fn branch_for_loop(&mut self, named: usize, outer: Option<usize>) -> usize {
        let is_own = named != ROOT && !self.branches[named].is_loop && self.branches[named].kind == BranchKind::Named;
        let branch = if is_own { named } else { self.add("while".into(), BranchKind::Block, outer.unwrap_or(named)) };
        self.branches[branch].is_loop = true;
        branch
    }
}
