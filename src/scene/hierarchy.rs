//! The tree that a graph's nodes fold into: its name scopes, its repeated blocks, and what is set aside.
//!
//! It is made from the graph as the file has it, so every phase folds alike.

use std::{hash::BuildHasher, ops::Range};

use foldhash::{HashMap, fast::FixedState};
use itertools::Itertools;
use smol_str::SmolStr;

use super::{aside, aside::Aside, repeats};
use crate::{
    base::words,
    engine::{
        driver::Run,
        ir::{Graph, Model, NodeId, sorted_near_file_order},
        trace::Phase,
    },
};

const MAX_DEPTH: usize = 24;
/// A graph with no more nodes than this is shown as it is.
pub const SMALL_GRAPH: usize = 120;
/// Repeats with fewer boxes in all are not worth a frame.
const SMALL_REPEAT: usize = 24;
/// More blocks than this are folded in batches, so that opening them shows no more than a screenful or two.
const MOST_BLOCKS: usize = 32;
/// In a graph of more nodes, a scope with more than a crowd of boxes has its stretches of loose nodes folded.
const LARGE_GRAPH: usize = 3000;
const CROWD: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Named,
    /// Blocks that have the same ops in the same order.
    Repeats,
    /// One of those, or a stretch of nodes that have no scope.
    Block,
    Aside,
}

pub struct Branch {
    /// The name scope, or else a title.
    pub name: SmolStr,
    pub kind: Kind,
    pub parent: usize,
    pub aside: Option<Aside>,
}

pub struct Hierarchy {
    /// The first is the whole graph.
    pub branches: Vec<Branch>,
    by_node: Vec<Option<u32>>,
    by_path: HashMap<(Option<Aside>, SmolStr), usize>,
}

pub const ROOT: usize = 0;

#[derive(Clone, Copy)]
enum Child {
    Node(NodeId),
    Branch(usize),
}

/// `a` and `a/b` for `a/b/c`.
fn scopes_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl Hierarchy {
    /// Of the graph proper, with the members of the clusters that the file has.
    pub fn of_model(model: &Model, run: &Run) -> Self {
        // Inlining only adds nodes, and those have scopes of their own.
        let inlining = run.trace.passes.iter().find(|record| record.pass.prepares() && run.trace.inlines(record));
        // Grappler inlines too, in one of its dumps.
        let recorded =
            run.trace.phases.iter().rev().filter(|phase| phase.pass.is_replay()).max_by_key(|phase| phase.tally.nodes);
        let grown = recorded.filter(|phase| phase.tally.nodes > 2 * model.graph.node_count()).map(Phase::last_step);
        let inlined = inlining.map(|record| run.trace.last_step_of(record)).or(grown).map(|step| {
            let mut cursor = run.cursor.clone();
            cursor.seek(&run.trace, step);
            cursor
        });
        let fullest = inlined.as_ref().map_or(&model.graph, |cursor| &cursor.graph);
        let mut tree = Self::new(fullest, &sorted_near_file_order(fullest).order);
        let graph = &run.cursor.graph;
        for &id in run.clusters().flat_map(|cluster| &cluster.members).filter(|id| id.index() >= model.graph.id_bound())
        {
            if run.is_original(id) {
                tree.branch_for(None, scopes_of(&graph[id].name).take(MAX_DEPTH).last().unwrap_or(""));
            }
        }
        tree
    }

    /// `order` is topological.
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        let root = Branch { name: SmolStr::default(), kind: Kind::Named, parent: ROOT, aside: None };
        let mut tree =
            Self { branches: vec![root], by_node: vec![None; graph.id_bound()], by_path: HashMap::default() };
        let is_large = order.len() > SMALL_GRAPH;
        let asides = if is_large { aside::classify(graph, order) } else { vec![None; graph.id_bound()] };
        let mut last = (None, "", ROOT);
        for &id in order {
            let (aside, scope) = (asides[id.index()], scopes_of(&graph[id].name).take(MAX_DEPTH).last().unwrap_or(""));
            if (aside, scope) != (last.0, last.1) {
                last = (aside, scope, tree.branch_for(aside, scope));
            }
            tree.by_node[id.index()] = Some(last.2 as u32);
        }
        // A variable `w` belongs with `w/read`.
        for &id in order {
            if let Some(&own) = tree.by_path.get(&(asides[id.index()], graph[id].name.clone())) {
                tree.by_node[id.index()] = Some(own as u32);
            }
        }
        if is_large {
            tree.fold_repeats(graph, order);
        }
        tree
    }

    fn add(&mut self, name: SmolStr, kind: Kind, parent: usize) -> usize {
        self.branches.push(Branch { name, kind, parent, aside: self.branches[parent].aside });
        self.branches.len() - 1
    }

    fn branch_for(&mut self, aside: Option<Aside>, scope: &str) -> usize {
        if let Some(&known) = self.by_path.get(&(aside, scope.into())) {
            return known;
        }
        let branch = match (aside, scope) {
            (None, "") => ROOT,
            (Some(aside), "") => {
                self.branches.push(Branch {
                    name: aside.title().into(),
                    kind: Kind::Aside,
                    parent: ROOT,
                    aside: Some(aside),
                });
                self.branches.len() - 1
            }
            _ => {
                let parent = self.branch_for(aside, scopes_of(scope).next_back().unwrap_or(""));
                self.add(scope.into(), Kind::Named, parent)
            }
        };
        self.by_path.insert((aside, scope.into()), branch);
        branch
    }

    /// A branch and those that it is in, without the root.
    pub fn outwards(&self, branch: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(branch), |&branch| Some(self.branches[branch].parent))
            .take_while(|&branch| branch != ROOT)
    }

    /// Passes name what they insert after the node that it serves, and it goes with that one.
    pub fn branch_of(&self, graph: &Graph, id: NodeId) -> usize {
        let known = |id: NodeId| self.by_node.get(id.index()).copied().flatten().map(|branch| branch as usize);
        known(id).unwrap_or_else(|| {
            let name = graph[id].name.as_str();
            let served = |end| known(graph.named_in(graph.body_of(id), &name[..end])?);
            let own_part = name.len() - last_part(name).len();
            let by_dash =
                name[own_part..].match_indices('-').take(MAX_DEPTH).find_map(|(end, _)| served(own_part + end));
            let by_scope =
                |scope: &str| self.by_path.get(&(None, scope.into())).copied().or_else(|| served(scope.len()));
            by_dash.or_else(|| scopes_of(name).rev().take(MAX_DEPTH).find_map(by_scope)).unwrap_or(ROOT)
        })
    }

    /// The same in every run of one model.
    pub fn key(&self, branch: usize) -> String {
        match &self.branches[branch] {
            Branch { name, kind: Kind::Named, aside: None, .. } => name.to_string(),
            Branch { name, .. } => format!("{name}\t{branch}"),
        }
    }

    fn fold_repeats(&mut self, graph: &Graph, order: &[NodeId]) {
        let hash = |text: &str| FixedState::default().hash_one(text);
        let mut children = vec![Vec::new(); self.branches.len()];
        // By branch: how many boxes it has, and the sum of their ops' hashes.
        let mut contents = vec![(0, 0_u64); self.branches.len()];
        for &id in order.iter().filter(|&&id| graph.constant_behind(id).is_none()) {
            let (leaf, op) = (self.branch_of(graph, id), hash(graph[id].op.name()));
            children[leaf].push(Child::Node(id));
            for branch in self.outwards(leaf) {
                let (boxes, ops) = &mut contents[branch];
                if *boxes == 0 {
                    children[self.branches[branch].parent].push(Child::Branch(branch));
                }
                (*boxes, *ops) = (*boxes + 1, ops.wrapping_add(op));
            }
        }
        for (parent, mut children) in children.into_iter().enumerate() {
            children
                .retain(|child| !matches!(*child, Child::Branch(branch) if self.branches[branch].kind == Kind::Aside));
            let describe = |child: &Child| match *child {
                Child::Node(id) => (1, hash(graph[id].op.name())),
                Child::Branch(branch) => {
                    let stem =
                        last_part(&self.branches[branch].name).replace(|c: char| c.is_ascii_digit() || c == '_', "");
                    (contents[branch].0, contents[branch].1 ^ hash(&stem))
                }
            };
            let (sizes, symbols): (Vec<usize>, Vec<_>) = children.iter().map(describe).unzip();
            // What the scope has once its repeats are folded, and whether each of those is nameless.
            let (mut left, mut next) = (Vec::new(), 0);
            let plain = |span: Range<usize>| span.map(|index| (children[index], sizes[index] <= 2));
            for repeat in repeats::find(&symbols) {
                let span = repeat.start..repeat.start + repeat.len();
                if sizes[span.clone()].iter().sum::<usize>() >= SMALL_REPEAT {
                    left.extend(plain(next..span.start));
                    let is_loose = plain(span.clone()).all(|(_, is_loose)| is_loose);
                    next = span.end;
                    left.push((Child::Branch(self.fold(graph, parent, &children[span], repeat.block)), is_loose));
                }
            }
            left.extend(plain(next..children.len()));
            if order.len() > LARGE_GRAPH && left.len() > CROWD {
                for run in left.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 && run.len() >= MOST_BLOCKS / 3) {
                    self.fold_stretch(graph, parent, &run.iter().map(|(child, _)| *child).collect_vec(), false);
                }
            }
        }
    }

    /// Nodes that follow each other, and have no scope of their own. With `is_whole`, `parent` stands for just these.
    fn fold_stretch(&mut self, graph: &Graph, parent: usize, children: &[Child], is_whole: bool) {
        if is_whole && children.len() <= CROWD * 2 {
            return children.iter().for_each(|&child| self.adopt(parent, child));
        }
        let size = if is_whole { children.len().div_ceil(MOST_BLOCKS).max(CROWD) } else { children.len() };
        for stretch in children.chunks(size) {
            let [first, last] = [0, stretch.len() - 1].map(|end| self.label(graph, stretch[end]));
            // An end may be repeats, whose title has a count and two ends of its own.
            let first = first.rsplit(" × ").next().and_then(|title| title.split(" … ").next()).unwrap_or(first);
            let last = last.rsplit(' ').next().unwrap_or(last);
            let own = self.add(format!("{first} … {last}").into(), Kind::Block, parent);
            self.fold_stretch(graph, own, stretch, true);
        }
    }

    fn adopt(&mut self, parent: usize, child: Child) {
        match child {
            Child::Node(id) => self.by_node[id.index()] = Some(parent as u32),
            Child::Branch(branch) => self.branches[branch].parent = parent,
        }
    }

    fn label<'a>(&'a self, graph: &'a Graph, child: Child) -> &'a str {
        match child {
            Child::Node(id) => last_part(&graph[id].name),
            Child::Branch(branch) => last_part(&self.branches[branch].name),
        }
    }

    /// What the names in a block start with, or else its first and last.
    fn block_title(&self, graph: &Graph, block: &[Child]) -> String {
        let labels = block.iter().map(|&child| self.label(graph, child)).collect_vec();
        let [first, .., last] = labels[..] else { return labels.concat() };
        let ends = first.rmatch_indices(['_', '-', '.']).map(|(end, _)| end).filter(|&end| end > 0);
        let is_shared =
            |&end: &usize| 2 * labels.iter().filter(|label| label.starts_with(&first[..=end])).count() > labels.len();
        ends.into_iter().find(is_shared).map_or_else(|| format!("{first} … {last}"), |end| first[..end].to_owned())
    }

    fn fold(&mut self, graph: &Graph, parent: usize, children: &[Child], block: usize) -> usize {
        let count = children.len() / block;
        let title = format!("{} × {}", words::grouped(count), self.block_title(graph, &children[..block]));
        let own = self.add(title.into(), Kind::Repeats, parent);
        if count > MOST_BLOCKS + MOST_BLOCKS / 2 {
            let batch = std::iter::successors(Some(MOST_BLOCKS), |size| Some(size * MOST_BLOCKS))
                .find(|size| size * MOST_BLOCKS >= count);
            children.chunks(block * batch.unwrap_or(count)).for_each(|batch| _ = self.fold(graph, own, batch, block));
            return own;
        }
        for members in children.chunks(block) {
            let home =
                if block > 1 { self.add(self.block_title(graph, members).into(), Kind::Block, own) } else { own };
            members.iter().for_each(|&member| self.adopt(home, member));
        }
        own
    }
}
