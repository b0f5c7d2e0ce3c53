//! Replaces all the transposes that hang on one tensor, ours and the file's, by one for each order that is read.
//!
//! ```text
//! x → T → T⁻¹ → a                x → a
//! x → T → b             becomes  x → T → b
//! x → T → c                            ↘ c
//! ```

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    insert::{Inserter, Site},
    survey::Survey,
};
use crate::engine::{
    infer::{State, cost::order_in_memory},
    ir::{AttrBuf, DType, Input, NodeId, Op, Output, Permutation},
    trace::Patch,
};

/// A transpose that leads from the root, through others or not.
#[derive(Clone, Copy)]
struct Member {
    id: NodeId,
    /// All that is done to the root up to its output.
    total: Permutation,
    /// Whether its node must stay.
    is_pinned: bool,
    is_read: bool,
}

/// One order in which the root is read.
struct Version {
    total: Permutation,
    /// The version that it is made from, if not from the root. The two differ by a reshape.
    base: Option<usize>,
    /// From there.
    order: Permutation,
    /// The member that is to make it; `None` if none suits.
    maker: Option<NodeId>,
    /// One that makes it now.
    example: NodeId,
}

pub struct Tree {
    pub root: Output,
    members: Vec<Member>,
    versions: Vec<Version>,
}

impl Tree {
    pub fn new(survey: &Survey, inserter: &Inserter, state: &State, root: Output, tops: &[NodeId]) -> Self {
        let (graph, own) = (&state.graph, &inserter.transposes);
        let is_link = |reader: &Input| reader.index() == 0 && own.contains_key(&reader.node);
        let mut waiting = tops.iter().rev().map(|id| (*id, own[id])).collect_vec();
        let mut members = Vec::new();
        while let Some((id, total)) = waiting.pop() {
            let is_pinned = survey.pinned.contains(&id) || graph.readers(id).is_empty();
            members.push(Member {
                id,
                total,
                is_pinned,
                is_read: graph.data_readers(id).any(|reader| !is_link(&reader)),
            });
            let below = graph.data_readers(id).filter(is_link).map(|reader| reader.node).sorted().rev();
            waiting.extend(below.map(|next| (next, total.then(own[&next]))));
        }

        let mut tree = Self { root, members, versions: Vec::new() };
        let shape = &state.shapes[root].shape;
        let by_total = tree
            .members
            .iter()
            .filter(|member| !member.total.is_identity())
            .sorted_by_key(|member| member.total)
            .collect_vec();
        let mut first_in_memory = HashMap::default();
        for alike in by_total
            .chunk_by(|a, b| a.total == b.total)
            .filter(|alike| alike.iter().any(|member| member.is_pinned || member.is_read))
        {
            let (total, in_memory) = (alike[0].total, order_in_memory(alike[0].total, shape));
            let first = *first_in_memory.entry(in_memory).or_insert(tree.versions.len());
            let base = Some(first).filter(|&first| first < tree.versions.len() && !in_memory.is_identity());
            let order = base.map_or(total, |base| tree.versions[base].total.inverse().then(total));
            // One of ours has its permutation in its name.
            let suitable =
                alike.iter().filter(|member| own[&member.id] == order || inserter.course.is_original(member.id));
            let maker = suitable
                .min_by_key(|member| (!member.is_pinned, own[&member.id] != order, member.id))
                .map(|member| member.id);
            tree.versions.push(Version { total, base, order, maker, example: alike[0].id });
        }
        tree
    }

    /// How many transposes there are, and how many there will be.
    pub fn counts(&self) -> (usize, usize) {
        (self.members.len(), self.versions.len())
    }

    pub fn has_originals(&self, inserter: &Inserter) -> bool {
        self.members.iter().any(|member| inserter.course.is_original(member.id))
    }

    /// Whether there is nothing to gain.
    pub fn is_minimal(&self, State { graph, .. }: &State) -> bool {
        let source =
            |version: &Version| version.base.map_or(Some(self.root), |base| Some(self.versions[base].maker?.output(0)));
        let is_in_place =
            |version: &Version| version.maker.is_some_and(|maker| graph[maker].input(0) == source(version));
        self.members.len() == self.versions.len() && self.versions.iter().all(is_in_place)
    }

    /// The transposes, with all that each does to the root.
    pub fn makers(&self) -> impl Iterator<Item = (NodeId, Permutation)> {
        self.versions.iter().filter_map(|version| Some((version.maker?, version.total)))
    }

    pub fn merge(&mut self, patch: &mut Patch, inserter: &mut Inserter) {
        let site = Site { owner: self.root.node, port: self.root.port(), is_output: true };
        let mut made: Vec<Output> = Vec::new();
        for version in &mut self.versions {
            let source = version.base.map_or(self.root, |base| made[base]);
            let maker = match version.maker {
                Some(maker) => remake(patch, inserter, maker, source, version.order),
                None => {
                    inserter
                        .transpose(patch, site, source, version.order, patch.shapes[version.example.output(0)].clone())
                        .node
                }
            };
            version.maker = Some(maker);
            made.push(maker.output(0));
        }

        let by_total: HashMap<_, _> = self.makers().map(|(maker, total)| (total, maker.output(0))).collect();
        // Those below go first, so that only readers from outside are left.
        for member in self.members.iter().rev() {
            let (id, tensor) = (member.id, by_total.get(&member.total).copied().unwrap_or(self.root));
            if tensor.node == id {
                continue;
            }
            inserter.transposes.remove(&id);
            if member.is_pinned {
                patch.set_op(id, Op::named("Identity"), [tensor][..].into());
                patch.set_attr(id, "Tperm", None);
                continue;
            }
            for reader in patch.graph.readers(id).iter().copied().sorted() {
                let is_control = patch.graph.source(reader).is_control();
                patch.rewire(reader, if is_control { self.root.node.control() } else { tensor });
            }
            let permutation = patch.graph[id].inputs()[1].node;
            patch.remove(id);
            super::tidy::remove_if_orphaned(patch, inserter.course, permutation);
        }
    }
}

/// Lets a transpose read `source`, by `order`.
fn remake(patch: &mut Patch, inserter: &mut Inserter, id: NodeId, source: Output, order: Permutation) -> NodeId {
    if patch.graph[id].inputs()[0] != source {
        patch.rewire(Input::new(id, 0), source);
    }
    let old = patch.graph[id].inputs()[1].node;
    // The file's constant may wait for a node that now comes after this one.
    let may_wait = inserter.course.is_original(id) && !patch.graph[old].inputs().is_empty();
    if inserter.transposes.insert(id, order) != Some(order) || may_wait {
        let permutation = inserter.permutation(patch, Site { owner: id, port: 1, is_output: false }, source, order);
        patch.rewire(Input::new(id, 1), permutation);
        patch.set_attr(id, "Tperm", Some(AttrBuf::dtype(DType::INT32)));
        super::tidy::remove_if_orphaned(patch, inserter.course, old);
    }
    id
}
