//! Reversible edits, and the only code that applies them.

use std::sync::Arc;

use smol_str::SmolStr;

use super::Mark;
use crate::engine::{
    infer::{State, Tensor},
    ir::{AttrBuf, BodyId, Graph, InlinedCopies, Input, Inputs, NodeId, Op, Outlined, Output, Place, RECORDED_SHAPES},
};

/// A value before and after a change.
#[derive(Clone, Debug)]
pub struct Swap<T> {
    pub before: T,
    pub after: T,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl<T> Swap<T> {
    fn result(&self, direction: Direction) -> &T {
        match direction {
            Direction::Forward => &self.after,
            Direction::Backward => &self.before,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    Add(NodeId),
    Remove(NodeId),
    Rewire(Input, Swap<Output>),
    Attr(NodeId, &'static str, Box<Swap<Option<AttrBuf>>>),
    /// The node gets another op, or another list of inputs.
    SetOp(NodeId, Box<Swap<(Op, Inputs)>>),
    /// A node of a vectorized function moves into or out of a wrapper.
    Place(NodeId, Swap<Place>),
    Device(NodeId, Box<Swap<SmolStr>>),
    // The rest show no node as changed.
    Rename(NodeId, Box<Swap<SmolStr>>),
    Tensor(Output, Box<Swap<Tensor>>),
    ForgetRecordedShapes(NodeId),
    Reorder(Box<Swap<Vec<NodeId>>>),
    AddFunction(Arc<Outlined>),
    DropFunctions(Box<[SmolStr]>),
    Inlined(InlinedCopies),
    Mark(Mark),
}

/// What an edit does to a node, as a user sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Changed,
}

impl Edit {
    /// Whether the edit leaves what the graph computes as it is: a mark, another order of the nodes, or a private
    /// attribute such as `_ngraph_cluster`.
    pub fn is_annotation(&self) -> bool {
        match *self {
            Edit::Attr(_, key, _) => key.starts_with('_') && key != RECORDED_SHAPES,
            Edit::Mark(_) | Edit::Reorder(_) => true,
            _ => false,
        }
    }

    pub fn adds_to(&self, graph: &Graph, body: BodyId) -> bool {
        matches!(*self, Edit::Add(id) if graph.body_of(id) == Some(body))
    }

    pub fn change(&self) -> Option<(NodeId, Change)> {
        match *self {
            Edit::Add(id) => Some((id, Change::Added)),
            Edit::Remove(id) => Some((id, Change::Removed)),
            Edit::Rewire(Input { node: id, .. }, _)
            | Edit::Attr(id, ..)
            | Edit::SetOp(id, _)
            | Edit::Place(id, _)
            | Edit::Device(id, _) => Some((id, Change::Changed)),
            Edit::Rename(..)
            | Edit::Tensor(..)
            | Edit::ForgetRecordedShapes(_)
            | Edit::Reorder(_)
            | Edit::AddFunction(_)
            | Edit::DropFunctions(_)
            | Edit::Inlined(_)
            | Edit::Mark(_) => None,
        }
    }

    /// Makes the edit, or undoes it.
    pub(super) fn apply(&self, direction: Direction, State { graph, shapes }: &mut State) {
        use Direction::{Backward, Forward};

        match (self, direction) {
            (Edit::Add(id), Forward) | (Edit::Remove(id), Backward) => graph.insert(*id),
            (Edit::Add(id), Backward) | (Edit::Remove(id), Forward) => graph.remove(*id),
            (Edit::Rewire(input, swap), _) => graph.set_input(*input, *swap.result(direction)),
            (Edit::Attr(id, key, swap), Forward) => graph.push_attr(*id, key, swap.after.clone()),
            (Edit::ForgetRecordedShapes(id), Forward) => graph.push_attr(*id, RECORDED_SHAPES, None),
            (Edit::Attr(id, ..) | Edit::ForgetRecordedShapes(id), Backward) => graph.pop_attr(*id),
            (Edit::SetOp(id, swap), _) => {
                let (op, inputs) = swap.result(direction).clone();
                graph.set_op(*id, op, inputs);
            }
            (Edit::Place(id, swap), _) => graph.set_place(*id, *swap.result(direction)),
            (Edit::Device(id, swap), _) => graph.set_device(*id, swap.result(direction).clone()),
            (Edit::Rename(id, swap), _) => graph.set_name(*id, swap.result(direction).clone()),
            (Edit::Tensor(output, swap), _) => shapes.set(*output, swap.result(direction).clone()),
            (Edit::Reorder(swap), _) => graph.set_order(swap.result(direction)),
            (Edit::AddFunction(function), Forward) => graph.outlined_mut().push(function.clone()),
            (Edit::AddFunction(_), Backward) => {
                graph.outlined_mut().pop();
            }
            (Edit::Inlined(copies), Forward) => graph.inlined_mut().push(copies.clone()),
            (Edit::Inlined(_), Backward) => {
                graph.inlined_mut().pop();
            }
            (Edit::DropFunctions(names), _) => graph.set_dropped(names, direction == Forward),
            (Edit::Mark(_), _) => {}
        }
        if let Some(id) = self.altered_node_def() {
            graph.count_edit(id, if direction == Forward { 1 } else { -1 });
        }
    }

    /// The node whose `NodeDef` the edit alters. Such a node cannot be written back from the file's own bytes.
    fn altered_node_def(&self) -> Option<NodeId> {
        match *self {
            Edit::Rewire(Input { node: id, .. }, _)
            | Edit::Attr(id, ..)
            | Edit::ForgetRecordedShapes(id)
            | Edit::SetOp(id, _)
            | Edit::Device(id, _)
            | Edit::Rename(id, _) => Some(id),
            Edit::Add(_)
            | Edit::Remove(_)
            | Edit::Place(..)
            | Edit::Tensor(..)
            | Edit::Reorder(_)
            | Edit::AddFunction(_)
            | Edit::DropFunctions(_)
            | Edit::Inlined(_)
            | Edit::Mark(_) => None,
        }
    }
}
