//! The tree that a graph's nodes fold into: its name scopes, its repeated blocks, and its housekeeping.
//!
//! It is made from the graph as the file has it, so every phase folds alike.

mod folding;
mod loops;
mod overview;
mod repeats;

use foldhash::HashMap;
use smol_str::SmolStr;

pub use crate::engine::infer::housekeeping::Housekeeping;
use crate::engine::{
    driver::Run,
    infer::housekeeping,
    ir::{Graph, Model, NodeId, sorted_near_file_order},
    trace::{PassRecord, Step},
};

/// Name scopes below this depth are ignored.
const MAX_DEPTH: usize = 24;
/// A graph with no more nodes than this has only its name scopes and its housekeeping folded.
pub const SMALL_GRAPH: usize = 120;
/// A graph with no more nodes than this is shown as it is, unless it has a saver.
const TINY_GRAPH: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    /// A name scope.
    Named,
    /// Blocks that have the same ops in the same order.
    Repeats,
    /// One of those blocks, or a stretch of nodes that have no scope.
    Block,
    Housekeeping,
}

pub struct Branch {
    /// The name scope, or else a title.
    pub name: SmolStr,
    pub kind: BranchKind,
    pub parent: usize,
    pub housekeeping: Option<Housekeeping>,
    pub is_loop: bool,
}

pub struct Hierarchy {
    /// The first branch is the whole graph.
    pub branches: Vec<Branch>,
    /// Whether the graph is too large to give its variables boxes of their own.
    pub is_large: bool,
    by_node: Vec<Option<u32>>,
    by_path: HashMap<(Option<Housekeeping>, SmolStr), usize>,
}

pub const ROOT: usize = 0;

/// `a` and `a/b` for `a/b/c`.
fn scopes_of(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end])
}

/// `a/b` for `a/b/c`, and an empty text for `c`.
fn innermost_scope(name: &str) -> &str {
    scopes_of(name).take(MAX_DEPTH).last().unwrap_or("")
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

impl Hierarchy {
    /// The hierarchy of the main graph, with the members of the clusters that the file has.
    pub fn of_model(model: &Model, run: &Run) -> Self {
        let mut tree = match step_after_inlining(model, run) {
            Some(step) => {
                let mut cursor = run.cursor.clone();
                cursor.seek(&run.trace, step);
                Self::of_graph(&cursor.graph)
            }
            None => Self::of_graph(&model.graph),
        };
        for &id in run.clusters().flat_map(|cluster| &cluster.members) {
            let is_in_stored_cluster = id.index() >= model.graph.id_bound() && run.is_original(id);
            if is_in_stored_cluster {
                tree.branch_for(None, innermost_scope(&run.cursor.graph[id].name));
            }
        }
        tree
    }

    fn of_graph(graph: &Graph) -> Self {
        Self::new(graph, &sorted_near_file_order(graph).order)
    }

    fn empty(graph: &Graph) -> Self {
        let root = Branch {
            name: SmolStr::default(),
            kind: BranchKind::Named,
            parent: ROOT,
            housekeeping: None,
            is_loop: false,
        };
        Self {
            branches: vec![root],
            is_large: true,
            by_node: vec![None; graph.id_bound()],
            by_path: HashMap::default(),
        }
    }

    /// `order` is topological.
    pub fn new(graph: &Graph, order: &[NodeId]) -> Self {
        let mut tree = Self::empty(graph);
        tree.is_large = order.len() > SMALL_GRAPH;
        let sets_aside = order.len() > TINY_GRAPH || order.iter().any(|&id| housekeeping::saves(&graph[id]));
        let classes = if sets_aside { housekeeping::classify(graph, order) } else { vec![None; graph.id_bound()] };

        // Neighbours in the order mostly share a scope, which saves looking it up.
        let mut path = (None, "");
        let mut branch = ROOT;
        for &id in order {
            let (class, scope) = (classes[id.index()], innermost_scope(&graph[id].name));
            if (class, scope) != path {
                path = (class, scope);
                branch = tree.branch_for(class, scope);
            }
            tree.by_node[id.index()] = Some(branch as u32);
        }
        // A variable `w` belongs with `w/read`.
        for &id in order {
            if let Some(&own) = tree.by_path.get(&(classes[id.index()], graph[id].name.clone())) {
                tree.by_node[id.index()] = Some(own as u32);
            }
        }
        tree.frame_loops(graph, order);
        if tree.is_large {
            tree.fold_repeats(graph, order);
        }
        tree
    }

    fn add(&mut self, name: SmolStr, kind: BranchKind, parent: usize) -> usize {
        self.branches.push(Branch {
            name,
            kind,
            parent,
            housekeeping: self.branches[parent].housekeeping,
            is_loop: false,
        });
        self.branches.len() - 1
    }

    /// Finds or adds the branch of a name scope. Each class of housekeeping has its own copy of the scopes.
    fn branch_for(&mut self, class: Option<Housekeeping>, scope: &str) -> usize {
        if let Some(&known) = self.by_path.get(&(class, scope.into())) {
            return known;
        }
        let branch = match (class, scope) {
            (None, "") => ROOT,
            (Some(class), "") => {
                let top = self.add(class.title().into(), BranchKind::Housekeeping, ROOT);
                self.branches[top].housekeeping = Some(class);
                top
            }
            _ => {
                let parent = self.branch_for(class, scopes_of(scope).next_back().unwrap_or(""));
                self.add(scope.into(), BranchKind::Named, parent)
            }
        };
        self.by_path.insert((class, scope.into()), branch);
        branch
    }

    /// A branch and its ancestors, without the root.
    pub fn outwards(&self, branch: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(branch), |&branch| Some(self.branches[branch].parent))
            .take_while(|&branch| branch != ROOT)
    }

    /// The innermost branch that a node is in.
    pub fn branch_of(&self, graph: &Graph, id: NodeId) -> usize {
        self.known_branch(id).or_else(|| self.branch_by_name(graph, id)).unwrap_or(ROOT)
    }

    pub fn housekeeping_of(&self, graph: &Graph, id: NodeId) -> Option<Housekeeping> {
        self.branches[self.branch_of(graph, id)].housekeeping
    }

    fn known_branch(&self, id: NodeId) -> Option<usize> {
        let branch = (*self.by_node.get(id.index())?)?;
        Some(branch as usize)
    }

    /// Passes name a new node after the node that it serves, as in `conv-0-Transpose` or `conv/cast`. The new node
    /// goes in the same branch.
    fn branch_by_name(&self, graph: &Graph, id: NodeId) -> Option<usize> {
        let name = graph[id].name.as_str();
        let of_node_named = |prefix: &str| self.known_branch(graph.named_in(graph.body_of(id), prefix)?);
        let last_part_start = name.len() - last_part(name).len();
        for (dash, _) in name[last_part_start..].match_indices('-').take(MAX_DEPTH) {
            if let Some(branch) = of_node_named(&name[..last_part_start + dash]) {
                return Some(branch);
            }
        }
        let of_scope = |scope: &str| self.by_path.get(&(None, scope.into())).copied().or_else(|| of_node_named(scope));
        scopes_of(name).rev().take(MAX_DEPTH).find_map(of_scope)
    }

    /// A name for a branch that is the same in every run of one model.
    pub fn key(&self, branch: usize) -> String {
        match &self.branches[branch] {
            Branch { name, kind: BranchKind::Named, housekeeping: None, .. } => name.to_string(),
            Branch { name, .. } => format!("{name}\t{branch}"),
        }
    }
}

/// Inlining only adds nodes, and these have scopes of their own. So the hierarchy is made from the graph after it.
fn step_after_inlining(model: &Model, run: &Run) -> Option<Step> {
    let trace = &run.trace;
    let inlines = |record: &&PassRecord| record.pass.prepares() && trace.inlines(record);
    // Lowering inlines too, and mostly comes next.
    if let Some(inlining) = trace.passes.iter().skip_while(|record| !inlines(record)).take_while(inlines).last() {
        return Some(trace.last_step_of(inlining));
    }
    // Grappler inlines too, in one of its dumps.
    let dumps = trace.phases.iter().filter(|phase| phase.pass.is_replay());
    let largest = dumps.rev().max_by_key(|phase| phase.tally.nodes)?;
    if largest.tally.nodes > 2 * model.graph.node_count() { Some(largest.last_step()) } else { None }
}
