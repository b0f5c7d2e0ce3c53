//! Replaces all the transposes that hang on one tensor, inserted or from the file, by one for each order that is read.
//!
//! ```text
//! x → T → T⁻¹ → a                x → a
//! x → T → b             becomes  x → T → b
//! x → T → c                            ↘ c
//! ```

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    dataflow::Dataflow,
    insert::{Inserter, Site},
    orphans,
};
use crate::engine::{
    infer::{State, cost::order_in_memory},
    ir::{AttrBuf, DType, Graph, Input, NodeId, Op, Output, Permutation, Shape},
    trace::Patch,
};

/// The transposes that read a root tensor, directly or through each other.
pub struct TransposeTree {
    root: Output,
    /// Each member comes before those that read it.
    members: Vec<Member>,
    /// What is to be left after the merge.
    variants: Vec<Variant>,
}

/// A transpose of the tree.
#[derive(Clone, Copy)]
struct Member {
    id: NodeId,
    /// The order of its output, relative to the root.
    order: Permutation,
    /// Whether its node must stay, if only as an `Identity`.
    is_pinned: bool,
    /// Whether a node outside the tree reads its output.
    is_read: bool,
}

/// The root in one of the other orders in which it is read.
struct Variant {
    /// Relative to the root.
    order: Permutation,
    /// The earlier variant that this one is made from, because the two differ only by a reshape. `None` for the root.
    base: Option<usize>,
    /// What its transpose does to the base, or to the root.
    permutation: Permutation,
    /// The transpose that produces it. Before the merge, `None` if no member can be reused for that.
    transpose: Option<NodeId>,
    /// A member that produces it before the merge.
    example: NodeId,
}

impl TransposeTree {
    /// `tops` are the transposes that read `root` directly.
    pub fn new(dataflow: &Dataflow, inserter: &Inserter, state: &State, root: Output, tops: &[NodeId]) -> Self {
        let members = find_members(dataflow, inserter, &state.graph, tops);
        let variants = plan_variants(inserter, &members, &state.shapes[root].shape);
        Self { root, members, variants }
    }

    pub fn count_before(&self) -> usize {
        self.members.len()
    }

    pub fn count_after(&self) -> usize {
        self.variants.len()
    }

    /// Whether a member came with the file.
    pub fn has_originals(&self, inserter: &Inserter) -> bool {
        self.members.iter().any(|member| inserter.context.is_original(member.id))
    }

    /// Whether a merge would change nothing.
    pub fn is_minimal(&self, graph: &Graph) -> bool {
        self.members.len() == self.variants.len()
            && self.variants.iter().all(|variant| self.is_in_place(graph, variant))
    }

    /// Whether a variant has its transpose, and that reads what it is to read.
    fn is_in_place(&self, graph: &Graph, variant: &Variant) -> bool {
        let Some(transpose) = variant.transpose else { return false };
        let source = match variant.base {
            Some(base) => self.variants[base].transpose.map(|base| base.output(0)),
            None => Some(self.root),
        };
        graph[transpose].input(0) == source
    }

    /// The transposes that stay, each with the order of its output relative to the root.
    pub fn remaining(&self) -> impl Iterator<Item = (NodeId, Permutation)> {
        self.variants.iter().filter_map(|variant| Some((variant.transpose?, variant.order)))
    }

    pub fn merge(&mut self, patch: &mut Patch, inserter: &mut Inserter) {
        self.produce_variants(patch, inserter);
        let by_order: HashMap<_, _> = self.remaining().map(|(transpose, order)| (order, transpose.output(0))).collect();
        // The lowest members go first, so that by a member's turn only readers from outside the tree are left.
        for member in self.members.iter().rev() {
            let replacement = by_order.get(&member.order).copied().unwrap_or(self.root);
            if replacement.node != member.id {
                self.retire(patch, inserter, member, replacement);
            }
        }
    }

    /// Gives every variant its transpose, by reusing a member or adding a node.
    fn produce_variants(&mut self, patch: &mut Patch, inserter: &mut Inserter) {
        let mut outputs: Vec<Output> = Vec::new();
        for variant in &mut self.variants {
            let source = variant.base.map_or(self.root, |base| outputs[base]);
            let transpose = match variant.transpose {
                Some(member) => {
                    reuse(patch, inserter, member, source, variant.permutation);
                    member
                }
                None => {
                    let site = Site::output(self.root, variant.permutation);
                    let result = patch.shapes[variant.example.output(0)].clone();
                    inserter.add_transpose(patch, site, source, result).node
                }
            };
            variant.transpose = Some(transpose);
            outputs.push(transpose.output(0));
        }
    }

    /// Lets `replacement` stand for a member's output. The member becomes an `Identity` if it is pinned, and else goes.
    fn retire(&self, patch: &mut Patch, inserter: &mut Inserter, member: &Member, replacement: Output) {
        let id = member.id;
        inserter.transposes.remove(&id);
        if member.is_pinned {
            patch.set_op(id, Op::named("Identity"), [replacement][..].into());
            patch.set_attr(id, "Tperm", None);
            return;
        }
        for reader in patch.graph.readers(id).iter().copied().sorted() {
            let is_control = patch.graph.source(reader).is_control();
            patch.rewire(reader, if is_control { self.root.node.control() } else { replacement });
        }
        let permutation = patch.graph[id].inputs()[1].node;
        patch.remove(id);
        orphans::remove_if_unread(patch, inserter.context, permutation);
    }
}

/// Searches depth first from the tops, in the order of the nodes' ids.
fn find_members(dataflow: &Dataflow, inserter: &Inserter, graph: &Graph, tops: &[NodeId]) -> Vec<Member> {
    let permutations = &inserter.transposes;
    let is_in_tree = |reader: &Input| reader.index() == 0 && permutations.contains_key(&reader.node);
    let mut waiting = tops.iter().rev().map(|&id| (id, permutations[&id])).collect_vec();
    let mut members = Vec::new();
    while let Some((id, order)) = waiting.pop() {
        let is_pinned = dataflow.pinned_transposes.contains(&id) || graph.readers(id).is_empty();
        let is_read = graph.data_readers(id).any(|reader| !is_in_tree(&reader));
        members.push(Member { id, order, is_pinned, is_read });
        for child in graph.data_readers(id).filter(is_in_tree).map(|reader| reader.node).sorted().rev() {
            waiting.push((child, order.then(permutations[&child])));
        }
    }
    members
}

fn plan_variants(inserter: &Inserter, members: &[Member], root_shape: &Shape) -> Vec<Variant> {
    let mut transposed = members.iter().filter(|member| !member.order.is_identity()).collect_vec();
    transposed.sort_by_key(|member| member.order);

    let mut variants: Vec<Variant> = Vec::new();
    // For each order in memory, the first variant that has it.
    let mut first_in_memory = HashMap::default();
    for equivalent in transposed.chunk_by(|left, right| left.order == right.order) {
        if !equivalent.iter().any(|member| member.is_pinned || member.is_read) {
            continue;
        }
        let order = equivalent[0].order;
        let in_memory = order_in_memory(order, root_shape);
        let first = *first_in_memory.entry(in_memory).or_insert(variants.len());
        // If an earlier variant has made this copy already, going on from there copies nothing.
        let (base, permutation) = match variants.get(first) {
            Some(earlier) if !in_memory.is_identity() => (Some(first), earlier.order.inverse().then(order)),
            _ => (None, order),
        };
        let transpose = best_to_reuse(inserter, equivalent, permutation);
        variants.push(Variant { order, base, permutation, transpose, example: equivalent[0].id });
    }
    variants
}

/// Which of the members that give one order is to stay, as a transpose by `permutation`. A pinned one is best, since
/// its node stays anyway, and then one that has this permutation already.
fn best_to_reuse(inserter: &Inserter, equivalent: &[&Member], permutation: Permutation) -> Option<NodeId> {
    let has_permutation = |member: &Member| inserter.transposes[&member.id] == permutation;
    // An inserted transpose has its permutation in its name, so it cannot take another.
    let reusable =
        equivalent.iter().filter(|member| has_permutation(member) || inserter.context.is_original(member.id));
    let best = reusable.min_by_key(|member| (!member.is_pinned, !has_permutation(member), member.id))?;
    Some(best.id)
}

/// Makes an existing transpose read `source`, and transpose it by `permutation`.
fn reuse(patch: &mut Patch, inserter: &mut Inserter, transpose: NodeId, source: Output, permutation: Permutation) {
    if patch.graph[transpose].inputs()[0] != source {
        patch.rewire(Input::new(transpose, 0), source);
    }
    let old_permutation = inserter.transposes.insert(transpose, permutation);
    let old_constant = patch.graph[transpose].inputs()[1].node;
    // The file's constant may wait for a node that now comes after the transpose.
    let may_wait = inserter.context.is_original(transpose) && !patch.graph[old_constant].inputs().is_empty();
    if old_permutation == Some(permutation) && !may_wait {
        return;
    }
    let constant = inserter.add_permutation(patch, Site::input(transpose, 1, permutation), source);
    patch.rewire(Input::new(transpose, 1), constant);
    patch.set_attr(transpose, "Tperm", Some(AttrBuf::dtype(DType::INT32)));
    orphans::remove_if_unread(patch, inserter.context, old_constant);
}
