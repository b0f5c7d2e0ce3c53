//! The branches of the hierarchy and the clusters that get a frame.

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::hierarchy::SMALL_GRAPH;
use super::{
    groups::Groups,
    hierarchy::{BranchKind, Hierarchy, Housekeeping},
};
use crate::engine::ir::{Graph, NodeId, runtime_names};

/// A scope with no more boxes than this, such as one Keras layer, reads better without a frame.
const TOO_SMALL: usize = 3;
/// Where clusters split a scope, edges run to and fro between the pieces. A piece gets a frame only if it is this
/// large, or has most of the scope.
const LARGE_PIECE: usize = 100;

pub struct Scope {
    /// Such as `encoder/block1`, or the key of a cluster or of repeated blocks.
    pub path: String,
    /// The name scope, or else a title.
    pub name: SmolStr,
    pub kind: BranchKind,
    pub parent: Option<usize>,
    /// How many of the file's own boxes are inside. Only clusters change this, so other phases have the same scopes.
    pub weight: usize,
    /// The cluster that the scope stands for, by its index in the outline.
    pub group: Option<usize>,
    housekeeping: Option<Housekeeping>,
    is_loop: bool,
}

pub struct Scopes {
    /// Each scope comes after its parent.
    pub all: Vec<Scope>,
    by_node: Vec<Option<u32>>,
    by_group: Vec<Option<usize>>,
    /// Without housekeeping.
    total_weight: usize,
    /// That of the largest scope which is no housekeeping.
    largest_weight: usize,
}

/// The part of a branch that lies in one cluster, or outside all clusters.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    group: Option<usize>,
    branch: usize,
}

/// A cluster's frame stands in the innermost branch that has all of its members, and more.
#[derive(Clone, Copy)]
struct ClusterFrame {
    /// The depth of that branch.
    depth: usize,
    boxes: usize,
}

/// Decides which clusters and pieces get a frame.
struct Framing<'a> {
    tree: &'a Hierarchy,
    /// By group.
    clusters: Vec<Option<ClusterFrame>>,
    /// Each framed piece, with its weight.
    pieces: HashMap<Piece, usize>,
}

impl<'a> Framing<'a> {
    /// `leaves` has the innermost piece of each box, and `leaf_weights` counts the file's own boxes in each of those.
    fn new(tree: &'a Hierarchy, groups: &Groups, leaves: &[Piece], leaf_weights: &HashMap<Piece, usize>) -> Self {
        let mut branch_weights = vec![0; tree.branches.len()];
        for (leaf, weight) in leaf_weights {
            for branch in tree.outwards(leaf.branch) {
                branch_weights[branch] += weight;
            }
        }
        let clusters = cluster_frames(tree, groups, leaves, &branch_weights);
        let mut framing = Self { tree, clusters, pieces: HashMap::default() };

        let mut piece_weights: HashMap<Piece, usize> = HashMap::default();
        for (&leaf, weight) in leaf_weights {
            for piece in framing.pieces_round(leaf) {
                *piece_weights.entry(piece).or_default() += weight;
            }
        }
        framing.pieces = framing.worth_a_frame(&piece_weights, &branch_weights);
        framing
    }

    fn cluster_frame(&self, piece: Piece) -> Option<ClusterFrame> {
        self.clusters[piece.group?]
    }

    /// The pieces that hold the boxes of `leaf`, outermost first. The branches round a cluster's frame are in no group.
    fn pieces_round(&self, leaf: Piece) -> impl Iterator<Item = Piece> + use<> {
        let cluster = self.cluster_frame(leaf);
        inwards(self.tree, leaf.branch).enumerate().map(move |(depth, branch)| {
            let is_inside_cluster = cluster.is_some_and(|cluster| depth >= cluster.depth);
            Piece { group: if is_inside_cluster { leaf.group } else { None }, branch }
        })
    }

    fn worth_a_frame(&self, weights: &HashMap<Piece, usize>, branch_weights: &[usize]) -> HashMap<Piece, usize> {
        let branches = &self.tree.branches;
        let mut framed = weights.clone();
        for (&piece, &weight) in weights {
            // A scope that holds nothing but one other shares a frame with it. The inner scope gives the title if it
            // has a name.
            let parent = Piece { branch: branches[piece.branch].parent, ..piece };
            if weights.get(&parent) == Some(&weight) && branches[parent.branch].kind != BranchKind::Housekeeping {
                let is_named = branches[piece.branch].kind == BranchKind::Named || branches[piece.branch].is_loop;
                framed.remove(if is_named { &parent } else { &piece });
            }
            let is_minor_piece = weight < LARGE_PIECE && 2 * weight <= branch_weights[piece.branch];
            let fills_cluster = self.cluster_frame(piece).is_some_and(|cluster| cluster.boxes == weight);
            if weight <= TOO_SMALL || is_minor_piece || fills_cluster {
                framed.remove(&piece);
            }
        }
        framed
    }
}

/// A branch's ancestors and then the branch itself, without the root.
fn inwards(tree: &Hierarchy, branch: usize) -> impl Iterator<Item = usize> + use<> {
    tree.outwards(branch).collect::<SmallVec<[_; 8]>>().into_iter().rev()
}

/// By group. A single box gets a frame only if it becomes a cluster's node.
fn cluster_frames(
    tree: &Hierarchy,
    groups: &Groups,
    leaves: &[Piece],
    branch_weights: &[usize],
) -> Vec<Option<ClusterFrame>> {
    let mut frames = vec![None; groups.all.len()];
    let branches_by_group = leaves.iter().filter_map(|leaf| Some((leaf.group?, leaf.branch))).into_group_map();
    for (group, branches) in branches_by_group {
        let boxes = branches.len();
        if boxes == 1 && groups.all[group].node.is_none() {
            continue;
        }
        let round_first = inwards(tree, branches[0]).take_while(|&branch| branch_weights[branch] > boxes).collect_vec();
        let shared_depth =
            |&branch: &usize| round_first.iter().zip(inwards(tree, branch)).take_while(|&(&a, b)| a == b).count();
        let depth = branches.iter().dedup().map(shared_depth).min().unwrap_or(0);
        frames[group] = Some(ClusterFrame { depth, boxes });
    }
    frames
}

impl Scopes {
    pub(super) fn new(
        graph: &Graph,
        boxed: &[NodeId],
        groups: &Groups,
        tree: &Hierarchy,
        is_original: impl Fn(NodeId) -> bool,
    ) -> Self {
        // Nodes of one cluster and one branch have the same frames round them.
        let leaf_of = |&id: &NodeId| Piece { group: groups.holding(id), branch: tree.branch_of(graph, id) };
        let leaves = boxed.iter().map(leaf_of).collect_vec();
        let mut leaf_weights: HashMap<Piece, usize> = HashMap::default();
        let mut total_weight = 0;
        for (&id, &leaf) in boxed.iter().zip(&leaves) {
            if is_original(id) {
                *leaf_weights.entry(leaf).or_default() += 1;
                total_weight += usize::from(tree.branches[leaf.branch].housekeeping.is_none());
            }
        }
        let framing = Framing::new(tree, groups, &leaves, &leaf_weights);

        let mut scopes = Self {
            all: Vec::new(),
            by_node: vec![None; graph.id_bound()],
            by_group: vec![None; groups.all.len()],
            total_weight,
            largest_weight: 0,
        };
        let mut scope_by_piece = HashMap::default();
        let mut innermost_by_leaf = HashMap::default();
        for (&id, &leaf) in boxed.iter().zip(&leaves) {
            let innermost = *innermost_by_leaf
                .entry(leaf)
                .or_insert_with(|| scopes.add_round(leaf, &framing, groups, &mut scope_by_piece));
            scopes.by_node[id.index()] = innermost.map(|scope| scope as u32);
        }
        let of_network = scopes.all.iter().filter(|scope| scope.housekeeping.is_none());
        scopes.largest_weight = of_network.map(|scope| scope.weight).max().unwrap_or(0);
        scopes
    }

    /// Adds the scopes that hold the boxes of `leaf`, where they are not there yet. Returns the innermost.
    fn add_round(
        &mut self,
        leaf: Piece,
        framing: &Framing,
        groups: &Groups,
        scope_by_piece: &mut HashMap<Piece, usize>,
    ) -> Option<usize> {
        let mut add_pieces = |scopes: &mut Self, pieces: Vec<Piece>, mut parent: Option<usize>| {
            for piece in pieces {
                let Some(&weight) = framing.pieces.get(&piece) else { continue };
                let add = || scopes.add_branch(framing.tree, piece.branch, parent, weight);
                parent = Some(*scope_by_piece.entry(piece).or_insert_with(add));
            }
            parent
        };
        let (outside_cluster, inside_cluster) = framing.pieces_round(leaf).partition(|piece| piece.group.is_none());
        let mut parent = add_pieces(self, outside_cluster, None);
        if let Some(group) = leaf.group
            && let Some(frame) = framing.clusters[group]
        {
            parent = Some(self.by_group[group].unwrap_or_else(|| self.add_group(groups, group, parent, frame.boxes)));
        }
        add_pieces(self, inside_cluster, parent)
    }

    fn add_branch(&mut self, tree: &Hierarchy, index: usize, parent: Option<usize>, weight: usize) -> usize {
        let branch = &tree.branches[index];
        self.all.push(Scope {
            path: tree.key(index),
            name: branch.name.clone(),
            kind: branch.kind,
            parent,
            weight,
            group: None,
            housekeeping: branch.housekeeping,
            is_loop: branch.is_loop,
        });
        self.all.len() - 1
    }

    fn add_group(&mut self, groups: &Groups, group: usize, parent: Option<usize>, weight: usize) -> usize {
        self.by_group[group] = Some(self.all.len());
        self.all.push(Scope {
            path: groups.all[group].key.to_string(),
            name: SmolStr::default(),
            kind: BranchKind::Block,
            parent,
            weight,
            group: Some(group),
            housekeeping: parent.and_then(|parent| self.all[parent].housekeeping),
            is_loop: false,
        });
        self.all.len() - 1
    }

    pub fn housekeeping(&self, id: NodeId) -> Option<Housekeeping> {
        self.all[self.of(id)?].housekeeping
    }

    /// The title of a scope that is no cluster.
    pub fn title(&self, scope: usize) -> String {
        let Scope { name, kind, parent, is_loop, .. } = &self.all[scope];
        let title = if *kind == BranchKind::Named {
            runtime_names::without_calls(self.relative(*parent, name)).replace('/', " / ")
        } else {
            name.to_string()
        };
        if *is_loop { format!("{title} · loop") } else { title }
    }

    /// The innermost scope of a boxed node.
    pub fn of(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(id.index()).copied().flatten().map(|scope| scope as usize)
    }

    pub fn of_group(&self, group: usize) -> Option<usize> {
        self.by_group[group]
    }

    /// A scope and its ancestors.
    pub fn outwards(&self, scope: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(scope, |&scope| self.all[scope].parent)
    }

    /// A name as it reads inside the frame of `scope`.
    pub fn relative<'a>(&self, scope: Option<usize>, name: &'a str) -> &'a str {
        let named = self.outwards(scope).map(|scope| &self.all[scope]).find(|scope| scope.kind == BranchKind::Named);
        let inside = named.and_then(|scope| name.strip_prefix(scope.name.as_str())?.strip_prefix('/'));
        inside.filter(|inside| !inside.is_empty()).unwrap_or(name)
    }

    /// Whether a scope is the model, or one of its two or three main parts.
    pub fn is_main_part(&self, scope: &Scope) -> bool {
        const SMALLEST_PART: usize = 40;
        let parent_weight = scope.parent.map_or(self.total_weight, |parent| self.all[parent].weight);
        let is_largest = scope.parent.is_none() && scope.weight == self.largest_weight;
        let is_large_share = scope.weight > SMALLEST_PART && (is_largest || 3 * scope.weight > parent_weight);
        // A large loop has too many edges to be read at first sight.
        let is_large_loop = scope.is_loop && scope.weight > SMALL_GRAPH;
        !is_large_loop && (self.holds_most_of_parent(scope) || (scope.kind == BranchKind::Named && is_large_share))
    }

    /// Whether a scope is one call of a TensorFlow function such as `batchnorm`, in a graph that is too large to show those.
    pub fn is_detail(&self, scope: &Scope) -> bool {
        self.total_weight > SMALL_GRAPH && scope.kind == BranchKind::Named && runtime_names::is_scope_of_op(&scope.name)
    }

    /// Whether a scope has more than three quarters of the boxes of its parent.
    pub fn holds_most_of_parent(&self, scope: &Scope) -> bool {
        let parent_weight = scope.parent.map_or(self.total_weight, |parent| self.all[parent].weight);
        4 * scope.weight > 3 * parent_weight
    }
}
