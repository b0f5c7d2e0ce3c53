//! Adds branches that no name scope gives: for blocks that repeat, and for long stretches of nodes without a scope.

use std::{hash::BuildHasher, ops::Range};

use foldhash::fast::FixedState;
use itertools::Itertools;

use super::{BranchKind, Hierarchy, last_part, repeats};
use crate::{
    base::words,
    engine::ir::{Graph, NodeId},
};

/// Repeats with fewer boxes in all are not worth a frame.
const SMALL_REPEAT: usize = 24;
/// More blocks than this are folded in batches, so that opening them shows no more than a screenful or two.
const MAX_BLOCKS: usize = 32;
/// In a graph of more nodes than this, a crowded scope has its stretches of loose children folded.
const LARGE_GRAPH: usize = 3000;
/// A scope with more children than this is crowded.
const CROWD: usize = 40;
/// A child with no more boxes than this is loose: it is a node, or a scope that is hardly more.
const MAX_LOOSE_BOXES: usize = 2;
const MIN_STRETCH: usize = MAX_BLOCKS / 3;

#[derive(Clone, Copy)]
enum Child {
    Node(NodeId),
    Branch(usize),
}

/// What is in a node or a branch, in short. Two that have the same hash count as alike.
#[derive(Clone, Copy, Default)]
struct Contents {
    boxes: usize,
    hash: u64,
}

/// A child of a scope, once the scope's repeats are folded.
struct Remaining {
    child: Child,
    is_loose: bool,
}

fn hash(text: &str) -> u64 {
    FixedState::default().hash_one(text)
}

impl Hierarchy {
    pub(super) fn fold_repeats(&mut self, graph: &Graph, order: &[NodeId]) {
        let (children, contents) = self.children_and_contents(graph, order);
        for (parent, children) in children.iter().enumerate() {
            let of_children = children.iter().map(|&child| self.contents_of(graph, child, &contents)).collect_vec();
            let remaining = self.fold_repeats_in(graph, parent, children, &of_children);
            if order.len() <= LARGE_GRAPH || remaining.len() <= CROWD {
                continue;
            }
            for stretch in remaining.chunk_by(|a, b| a.is_loose == b.is_loose) {
                if stretch[0].is_loose && stretch.len() >= MIN_STRETCH {
                    self.fold_stretch(graph, parent, &stretch.iter().map(|entry| entry.child).collect_vec());
                }
            }
        }
    }

    /// By branch: its children in the order of the flow, and all that it holds. Constants get no box and so do not
    /// count, and housekeeping is never folded with its neighbours.
    fn children_and_contents(&self, graph: &Graph, order: &[NodeId]) -> (Vec<Vec<Child>>, Vec<Contents>) {
        let mut children = vec![Vec::new(); self.branches.len()];
        let mut contents = vec![Contents::default(); self.branches.len()];
        for &id in order.iter().filter(|&&id| graph.constant_behind(id).is_none()) {
            let leaf = self.branch_of(graph, id);
            let op_hash = hash(graph[id].op.name());
            children[leaf].push(Child::Node(id));
            for branch in self.outwards(leaf) {
                let own = &mut contents[branch];
                if own.boxes == 0 && self.branches[branch].kind != BranchKind::Housekeeping {
                    children[self.branches[branch].parent].push(Child::Branch(branch));
                }
                own.boxes += 1;
                own.hash = own.hash.wrapping_add(op_hash);
            }
        }
        (children, contents)
    }

    /// Two scopes are alike if they have the same ops, and the same name but for its number.
    fn contents_of(&self, graph: &Graph, child: Child, by_branch: &[Contents]) -> Contents {
        match child {
            Child::Node(id) => Contents { boxes: 1, hash: hash(graph[id].op.name()) },
            Child::Branch(branch) => {
                let stem = last_part(&self.branches[branch].name).replace(|c: char| c.is_ascii_digit() || c == '_', "");
                Contents { boxes: by_branch[branch].boxes, hash: by_branch[branch].hash ^ hash(&stem) }
            }
        }
    }

    /// `contents` has an entry for each child. Returns the children that `parent` has afterwards.
    fn fold_repeats_in(
        &mut self,
        graph: &Graph,
        parent: usize,
        children: &[Child],
        contents: &[Contents],
    ) -> Vec<Remaining> {
        let is_loose = |index: usize| contents[index].boxes <= MAX_LOOSE_BOXES;
        let unfolded =
            |span: Range<usize>| span.map(|index| Remaining { child: children[index], is_loose: is_loose(index) });
        let mut remaining = Vec::new();
        let mut next = 0;
        for repeat in repeats::find(&contents.iter().map(|child| child.hash).collect_vec()) {
            let span = repeat.start..repeat.start + repeat.len();
            let boxes: usize = contents[span.clone()].iter().map(|child| child.boxes).sum();
            if boxes < SMALL_REPEAT {
                continue;
            }
            remaining.extend(unfolded(next..span.start));
            next = span.end;
            let folded = self.fold_blocks(graph, parent, &children[span.clone()], repeat.block);
            remaining.push(Remaining { child: Child::Branch(folded), is_loose: span.into_iter().all(is_loose) });
        }
        remaining.extend(unfolded(next..children.len()));
        remaining
    }

    /// Moves `children`, which are blocks of one length, into a new branch. Returns that branch.
    fn fold_blocks(&mut self, graph: &Graph, parent: usize, children: &[Child], block_length: usize) -> usize {
        let count = children.len() / block_length;
        let title = format!("{} × {}", words::grouped(count), self.block_title(graph, &children[..block_length]));
        let branch = self.add(title.into(), BranchKind::Repeats, parent);
        if count > MAX_BLOCKS + MAX_BLOCKS / 2 {
            let mut batch_size = MAX_BLOCKS;
            while batch_size * MAX_BLOCKS < count {
                batch_size *= MAX_BLOCKS;
            }
            for batch in children.chunks(block_length * batch_size) {
                self.fold_blocks(graph, branch, batch, block_length);
            }
        } else if block_length == 1 {
            self.move_into(branch, children);
        } else {
            for members in children.chunks(block_length) {
                let block = self.add(self.block_title(graph, members).into(), BranchKind::Block, branch);
                self.move_into(block, members);
            }
        }
        branch
    }

    /// Moves loose children that follow each other into a new branch. A long stretch is divided further in there.
    fn fold_stretch(&mut self, graph: &Graph, parent: usize, children: &[Child]) {
        let branch = self.add(self.stretch_title(graph, children).into(), BranchKind::Block, parent);
        if children.len() <= CROWD * 2 {
            self.move_into(branch, children);
            return;
        }
        let part_length = children.len().div_ceil(MAX_BLOCKS).max(CROWD);
        for part in children.chunks(part_length) {
            self.fold_stretch(graph, branch, part);
        }
    }

    fn move_into(&mut self, parent: usize, children: &[Child]) {
        for &child in children {
            match child {
                Child::Node(id) => self.by_node[id.index()] = Some(parent as u32),
                Child::Branch(branch) => self.branches[branch].parent = parent,
            }
        }
    }

    fn label<'a>(&'a self, graph: &'a Graph, child: Child) -> &'a str {
        match child {
            Child::Node(id) => last_part(&graph[id].name),
            Child::Branch(branch) => last_part(&self.branches[branch].name),
        }
    }

    /// `first … last`
    fn stretch_title(&self, graph: &Graph, stretch: &[Child]) -> String {
        let first = self.label(graph, stretch[0]);
        let last = self.label(graph, stretch[stretch.len() - 1]);
        // An end may be folded repeats, whose title has a count and two ends of its own.
        let first = first.rsplit(" × ").next().and_then(|title| title.split(" … ").next()).unwrap_or(first);
        let last = last.rsplit(' ').next().unwrap_or(last);
        format!("{first} … {last}")
    }

    /// The longest prefix that most names in a block have, or else `first … last`.
    fn block_title(&self, graph: &Graph, block: &[Child]) -> String {
        let labels = block.iter().map(|&child| self.label(graph, child)).collect_vec();
        let [first, .., last] = labels[..] else { return labels.concat() };
        for (separator, _) in first.rmatch_indices(['_', '-', '.']) {
            let sharing = labels.iter().filter(|label| label.starts_with(&first[..=separator])).count();
            if separator > 0 && 2 * sharing > labels.len() {
                return first[..separator].to_owned();
            }
        }
        format!("{first} … {last}")
    }
}
