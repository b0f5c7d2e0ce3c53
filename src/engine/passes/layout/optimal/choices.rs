//! The two orders between which each free op can choose: one that puts it in the old layout, and one in the new.
//!
//! Mostly an op is in the old layout as the file has it. But between the transposes of a model that was converted from
//! another framework, an op may be in the new layout already. The costs are those of a cut only if all ops agree on
//! which order is which layout, so this module works out what layout each op has now.

use std::collections::VecDeque;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::dataflow::{Dataflow, OpIndex, RootTensor, TensorIndex, Use};
use crate::engine::{
    infer::{Layout, LayoutRule, OpFacts, Sensitive},
    ir::{Graph, Node, Permutation},
    passes::layout::ranks::{IMAGE_RANK, LAYOUT_RANKS, SEQUENCE_RANK},
};

/// A side of the cut: the ops in the old layout, or those in the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub fn opposite(self) -> Self {
        match self {
            Self::Old => Self::New,
            Self::New => Self::Old,
        }
    }
}

/// The orders in which an op may work.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    /// The op is bound, or no layout is known for it.
    Forced(Permutation),
    Free {
        old: Permutation,
        new: Permutation,
    },
}

impl Choice {
    pub fn order_on(self, side: Side) -> Permutation {
        match (self, side) {
            (Self::Forced(order), _) => order,
            (Self::Free { old, .. }, Side::Old) => old,
            (Self::Free { new, .. }, Side::New) => new,
        }
    }
}

/// Indexed by [`OpIndex`].
pub fn for_each_op(dataflow: &Dataflow, graph: &Graph, new_layout: Layout) -> Vec<Choice> {
    let mut groups = Groups::new(dataflow);
    groups.label_by_data_format(new_layout.other());
    for group in 0..groups.all.len() {
        groups.undo_enclosing_transposes(group);
    }
    groups.spread_layouts(graph);
    groups.spread_to_sequences();
    dataflow
        .ops
        .iter()
        .enumerate()
        .map(|(index, op)| {
            let &Group { base_order, layout, .. } = groups.of(index);
            let Some(layout) = layout else { return Choice::Forced(base_order) };
            let switched = base_order.then(change_of(layout, base_order.rank()));
            if op.is_bound {
                Choice::Forced(switched)
            } else if !op.keeps_its_axes_in(switched) {
                Choice::Forced(base_order)
            } else if layout == new_layout {
                Choice::Free { old: switched, new: base_order }
            } else {
                Choice::Free { old: base_order, new: switched }
            }
        })
        .collect()
}

/// The transpose into the other layout. In a sequence it swaps the steps and the channels, whichever come first.
fn change_of(layout: Layout, rank: usize) -> Permutation {
    if rank == SEQUENCE_RANK {
        return Layout::ChannelsLast.change(IMAGE_RANK).among(|axis| axis != 1);
    }
    layout.change(rank)
}

/// A position in [`Groups::all`].
type GroupIndex = usize;

/// Ops that edges join directly, and that therefore have the same layout in the file.
struct Group {
    ops: Vec<OpIndex>,
    /// The tensors that these ops produce or consume.
    tensors: Vec<TensorIndex>,
    /// The order from which the group starts. It is the identity unless transposes enclose the group.
    base_order: Permutation,
    /// The layout that the group has in `base_order`, once that is known.
    layout: Option<Layout>,
}

struct Groups<'a> {
    dataflow: &'a Dataflow,
    /// Indexed by [`OpIndex`].
    group_of_op: Vec<GroupIndex>,
    all: Vec<Group>,
}

impl<'a> Groups<'a> {
    /// Numbers the groups in the order of their first ops.
    fn new(dataflow: &'a Dataflow) -> Self {
        let mut connected = UnionFind::new(dataflow.ops.len());
        for (producer, consumer) in dataflow.direct_edges() {
            connected.union(producer, consumer);
        }

        let mut all: Vec<Group> = Vec::new();
        let mut group_of_op = Vec::with_capacity(dataflow.ops.len());
        let mut group_of_representative = vec![None; dataflow.ops.len()];
        for (op, representative) in connected.into_labeling().into_iter().enumerate() {
            let group = *group_of_representative[representative].get_or_insert(all.len());
            if group == all.len() {
                let base_order = Permutation::identity(dataflow.ops[op].rank);
                all.push(Group { ops: Vec::new(), tensors: Vec::new(), base_order, layout: None });
            }
            all[group].ops.push(op);
            group_of_op.push(group);
        }

        for (index, tensor) in dataflow.tensors.iter().enumerate() {
            let consumers = tensor.uses.iter().map(|usage| usage.consumer);
            for op in [tensor.producer].into_iter().chain(consumers).flatten() {
                let tensors = &mut all[group_of_op[op]].tensors;
                if tensors.last() != Some(&index) {
                    tensors.push(index);
                }
            }
        }
        Self { dataflow, group_of_op, all }
    }

    fn of(&self, op: OpIndex) -> &Group {
        &self.all[self.group_of_op[op]]
    }

    /// An op with a `data_format` is convertible only if it is in the old layout, and then so is its group.
    fn label_by_data_format(&mut self, old_layout: Layout) {
        for group in &mut self.all {
            if group.ops.iter().any(|&op| self.dataflow.ops[op].has_data_format()) {
                group.layout = Some(old_layout);
            }
        }
    }

    /// A group with the same transpose on every way in, and its inverse on every way out, starts from the order in
    /// which it needs none of them, whatever their permutation. Grappler does this for a lone `Pad`.
    fn undo_enclosing_transposes(&mut self, index: GroupIndex) {
        let dataflow = self.dataflow;
        let group = &self.all[index];
        if group.layout.is_some() {
            return;
        }
        let is_member = |op: Option<OpIndex>| op.is_some_and(|op| self.group_of_op[op] == index);
        let tensors = group.tensors.iter().map(|&tensor| &dataflow.tensors[tensor]);
        let edges = tensors
            .filter(|tensor| !tensor.is_constant)
            .flat_map(|tensor| tensor.uses.iter().map(move |usage| (tensor, usage)));

        // The first way in says which order to try.
        let is_way_in = |&(tensor, usage): &(&RootTensor, &Use)| {
            is_member(usage.consumer) && !is_member(tensor.producer) && tensor.rank == group.base_order.rank()
        };
        let Some((tensor, usage)) = edges.clone().find(is_way_in) else { return };
        let order = self.transpose_on(tensor, usage).inverse();
        if order.is_identity() {
            return;
        }

        let order_of = |op| if is_member(Some(op)) { order } else { self.of(op).base_order };
        let needs_no_transpose = edges
            .filter(|(tensor, usage)| is_member(usage.consumer) || is_member(tensor.producer))
            .all(|(tensor, usage)| dataflow.produced_order(tensor, order_of) == dataflow.wanted_order(usage, order_of));
        if needs_no_transpose && group.ops.iter().all(|&op| dataflow.ops[op].allows_custom_order(order)) {
            self.all[index].base_order = order;
        }
    }

    /// The transpose that an edge needs if both of its ends work in their base orders.
    fn transpose_on(&self, tensor: &RootTensor, usage: &Use) -> Permutation {
        let base_order = |op| self.of(op).base_order;
        let produced = self.dataflow.produced_order(tensor, base_order);
        produced.inverse().then(self.dataflow.wanted_order(usage, base_order))
    }

    /// Gives a layout to every group that one can be derived for. The layouts spread from tensor to group to tensor:
    /// first from the ops with a `data_format`, and then from the transposes that look like a change of layout.
    fn spread_layouts(&mut self, graph: &Graph) {
        let tensors = &self.dataflow.tensors;
        let images =
            tensors.iter().enumerate().filter(|(_, tensor)| LAYOUT_RANKS.contains(&tensor.rank) && !tensor.is_constant);

        let mut waiting = VecDeque::new();
        for (index, tensor) in images.clone() {
            if let Some(layout) = self.layout_by_group(tensor).or_else(|| layout_by_data_format(graph, tensor)) {
                waiting.push_back((index, layout));
            }
        }
        let mut guesses = images.filter_map(|(index, tensor)| Some((index, layout_by_transpose(tensor)?)));

        let mut is_done = vec![false; tensors.len()];
        // A guess is taken only when all that is certain, or follows from an earlier guess, has spread.
        while let Some((index, tensor_layout)) = waiting.pop_front().or_else(|| guesses.next()) {
            if is_done[index] {
                continue;
            }
            is_done[index] = true;
            for (group, order) in self.groups_at(&tensors[index]).collect_vec() {
                if self.all[group].layout.is_some() {
                    continue;
                }
                let Some(group_layout) = layout_after(tensor_layout, order) else { continue };
                self.all[group].layout = Some(group_layout);
                for &next in &self.all[group].tensors {
                    if !is_done[next]
                        && !tensors[next].is_constant
                        && let Some(layout) = self.layout_implied_by(group, &tensors[next])
                    {
                        waiting.push_back((next, layout));
                    }
                }
            }
        }
    }

    /// The ops between two 1-D convolutions take their layout from the `Squeeze` above or the `ExpandDims` below them.
    fn spread_to_sequences(&mut self) {
        let swap = change_of(Layout::ChannelsLast, SEQUENCE_RANK);
        let after = |layout: Layout, order: Permutation| match order {
            _ if order.is_identity() => Some(layout),
            _ if order == swap => Some(layout.other()),
            _ => None,
        };
        for tensor in self.dataflow.tensors.iter().filter(|tensor| tensor.rank == SEQUENCE_RANK && !tensor.is_constant)
        {
            let Some(layout) = self.layout_of_sequence(tensor, swap).and_then(|(own, order)| after(own, order)) else {
                continue;
            };
            for (group, order) in self.groups_at(tensor).collect_vec() {
                self.all[group].layout = self.all[group].layout.or(after(layout, order));
            }
        }
    }

    /// The layout of an op on images whose change of layout would `swap` this tensor, and the transpose between the two.
    fn layout_of_sequence(&self, tensor: &RootTensor, swap: Permutation) -> Option<(Layout, Permutation)> {
        let image_op = |op: Option<OpIndex>| {
            let (op, group) = (&self.dataflow.ops[op?], self.of(op?));
            let layout = group.layout.filter(|_| op.rank == IMAGE_RANK && group.base_order.is_identity())?;
            Some((op, layout))
        };
        if let Some((op, layout)) = image_op(tensor.producer)
            && op.output_order(layout.change(IMAGE_RANK)) == swap
        {
            return Some((layout, Permutation::identity(SEQUENCE_RANK)));
        }
        tensor.uses.iter().find_map(|usage| {
            let (op, layout) = image_op(usage.consumer).filter(|(op, _)| op.added_axis.is_some())?;
            (op.operand_order(layout.change(IMAGE_RANK), SEQUENCE_RANK) == swap).then_some((layout, usage.permutation))
        })
    }

    /// The groups that produce or consume all axes of a tensor, each with the order of that tensor in which it starts.
    fn groups_at(&self, tensor: &'a RootTensor) -> impl Iterator<Item = (GroupIndex, Permutation)> {
        let producer = (tensor.producer, Permutation::identity(tensor.rank));
        let consumers = tensor.uses.iter().map(|usage| (usage.consumer, usage.permutation));
        [producer].into_iter().chain(consumers).filter_map(|(op, permutation)| {
            let op = op.filter(|&op| self.dataflow.has_all_axes_of(tensor, op))?;
            Some((self.group_of_op[op], permutation.then(self.of(op).base_order)))
        })
    }

    /// The layout of a tensor, by the first group at it whose own layout tells.
    fn layout_by_group(&self, tensor: &'a RootTensor) -> Option<Layout> {
        self.groups_at(tensor).find_map(|(group, order)| layout_before(self.all[group].layout?, order))
    }

    /// The layout of a tensor, by one particular group at it.
    fn layout_implied_by(&self, group: GroupIndex, tensor: &'a RootTensor) -> Option<Layout> {
        let (_, order) = self.groups_at(tensor).find(|&(other, _)| other == group)?;
        layout_before(self.all[group].layout?, order)
    }
}

/// The layout of a tensor, by the `data_format` of its producer or else of a consumer. These may be fixed nodes.
fn layout_by_data_format(graph: &Graph, tensor: &RootTensor) -> Option<Layout> {
    if let Some((rule, layout)) = sensitive_rule_and_layout(&graph[tensor.output.node])
        && rule.output
    {
        return Some(layout);
    }
    for usage in &tensor.uses {
        if let Some((rule, consumer_layout)) = sensitive_rule_and_layout(&graph[usage.reader.node])
            && rule.tensors.contains(&usage.reader.index())
            && let Some(layout) = layout_before(consumer_layout, usage.permutation)
        {
            return Some(layout);
        }
    }
    None
}

fn sensitive_rule_and_layout(node: &Node) -> Option<(&Sensitive, Layout)> {
    match node.op.layout_rule()? {
        LayoutRule::Sensitive(rule) => Some((rule, Layout::of(node)?)),
        LayoutRule::Agnostic(_) => None,
    }
}

/// A guess: a tensor that the file transposes as if from NHWC to NCHW is probably in NHWC, and the reverse.
fn layout_by_transpose(tensor: &RootTensor) -> Option<Layout> {
    tensor.uses.iter().find_map(|usage| Layout::converted_by(usage.permutation))
}

/// The layout that a tensor in `layout` has after a transpose. `None` if the result is in neither layout.
fn layout_after(layout: Layout, permutation: Permutation) -> Option<Layout> {
    if permutation.is_identity() {
        Some(layout)
    } else if Layout::converted_by(permutation) == Some(layout) {
        Some(layout.other())
    } else {
        None
    }
}

/// The layout that a tensor had before a transpose which left it in `layout`.
fn layout_before(layout: Layout, permutation: Permutation) -> Option<Layout> {
    layout_after(layout, permutation.inverse())
}
