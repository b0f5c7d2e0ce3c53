//! The branches of the hierarchy and the clusters that get a frame, and which of them are open.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::{
    Outline,
    aside::Aside,
    groups::Groups,
    hierarchy::{Hierarchy, Kind, SMALL_GRAPH},
};
use crate::engine::ir::{Graph, NodeId};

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
    pub kind: Kind,
    pub parent: Option<usize>,
    /// How many of the file's own boxes are inside. Only clusters change this, so other phases have the same scopes.
    pub weight: usize,
    /// The cluster that it is, by its index in the outline.
    pub group: Option<usize>,
    aside: Option<Aside>,
}

pub struct Scopes {
    /// Each after its parent.
    pub all: Vec<Scope>,
    by_node: Vec<Option<u32>>,
    by_group: Vec<Option<usize>>,
    /// Without what is set aside.
    total_weight: usize,
}

/// A branch of the hierarchy outside the clusters, or its piece inside one.
type Piece = (Option<usize>, usize);

impl Scopes {
    pub(super) fn new(
        graph: &Graph,
        boxed: &[NodeId],
        groups: &Groups,
        tree: &Hierarchy,
        is_original: impl Fn(NodeId) -> bool,
    ) -> Self {
        // Nodes of one cluster and one branch have the same frames round them.
        let seats = boxed.iter().map(|&id| (groups.holding(id), tree.branch_of(graph, id))).collect_vec();
        let mut counts: HashMap<Piece, usize> = HashMap::default();
        boxed
            .iter()
            .zip(&seats)
            .filter(|(id, _)| is_original(**id))
            .for_each(|(_, &seat)| *counts.entry(seat).or_default() += 1);
        let inwards = |leaf| tree.outwards(leaf).collect::<SmallVec<[_; 8]>>().into_iter().rev();
        let mut wholes = vec![0; tree.branches.len()];
        counts.iter().for_each(|(&(_, leaf), count)| tree.outwards(leaf).for_each(|branch| wholes[branch] += count));

        // A cluster stands in the innermost scope that has all of it. This is the depth of that scope, and its size.
        let mut homes = vec![None; groups.all.len()];
        for (group, leaves) in seats.iter().filter_map(|&(group, leaf)| Some((group?, leaf))).into_group_map() {
            let first = inwards(leaves[0]).take_while(|&branch| wholes[branch] > leaves.len()).collect_vec();
            let shared = |&leaf: &usize| first.iter().zip(inwards(leaf)).take_while(|&(&a, b)| a == b).count();
            if leaves.len() > 1 || groups.all[group].node.is_some() {
                homes[group] = leaves.iter().dedup().map(shared).min().map(|depth| (depth, leaves.len()));
            }
        }
        let home_of = |group: Option<usize>| Some((group?, homes[group?]?));
        let pieces = |(group, leaf): Piece| {
            let inside = move |depth| home_of(group).filter(|(_, (home, _))| depth >= *home).map(|(group, _)| group);
            inwards(leaf).enumerate().map(move |(depth, branch)| (inside(depth), branch))
        };
        let mut weights: HashMap<Piece, usize> = HashMap::default();
        counts
            .iter()
            .for_each(|(&seat, count)| pieces(seat).for_each(|piece| *weights.entry(piece).or_default() += count));
        let framed = worth_a_frame(tree, &weights, &wholes, |group| homes[group].map_or(0, |(_, size)| size));

        let (by_node, by_group) = (vec![None; graph.id_bound()], vec![None; groups.all.len()]);
        let total_weight =
            counts.iter().filter(|((_, leaf), _)| tree.branches[*leaf].aside.is_none()).map(|(_, count)| count).sum();
        let mut scopes = Self { all: Vec::new(), by_node, by_group, total_weight };
        let (mut by_piece, mut by_seat) = (HashMap::default(), HashMap::default());
        for (&id, &seat) in boxed.iter().zip(&seats) {
            let innermost = *by_seat.entry(seat).or_insert_with(|| {
                let mut frame = |scopes: &mut Self, parent, piece: Piece| match framed.get(&piece) {
                    Some(&weight) => {
                        Some(*by_piece.entry(piece).or_insert_with(|| scopes.add_branch(tree, piece.1, parent, weight)))
                    }
                    None => parent,
                };
                let (outside, inside): (Vec<_>, Vec<_>) = pieces(seat).partition(|piece| piece.0.is_none());
                let mut parent = outside.into_iter().fold(None, |parent, piece| frame(&mut scopes, parent, piece));
                if let Some((group, (_, size))) = home_of(seat.0) {
                    parent = scopes.by_group[group].or_else(|| Some(scopes.add_group(groups, group, parent, size)));
                }
                inside.into_iter().fold(parent, |parent, piece| frame(&mut scopes, parent, piece))
            });
            scopes.by_node[id.index()] = innermost.map(|scope| scope as u32);
        }
        scopes
    }

    fn add_branch(&mut self, tree: &Hierarchy, index: usize, parent: Option<usize>, weight: usize) -> usize {
        let branch = &tree.branches[index];
        let (name, kind, aside) = (branch.name.clone(), branch.kind, branch.aside);
        self.all.push(Scope { path: tree.key(index), name, kind, parent, weight, group: None, aside });
        self.all.len() - 1
    }

    fn add_group(&mut self, groups: &Groups, group: usize, parent: Option<usize>, weight: usize) -> usize {
        let (path, aside) = (groups.all[group].key.to_string(), parent.and_then(|parent| self.all[parent].aside));
        self.by_group[group] = Some(self.all.len());
        self.all.push(Scope {
            path,
            name: SmolStr::default(),
            kind: Kind::Block,
            parent,
            weight,
            group: Some(group),
            aside,
        });
        self.all.len() - 1
    }

    pub fn aside(&self, id: NodeId) -> Option<Aside> {
        self.all[self.of(id)?].aside
    }

    /// Of a scope that is no cluster.
    pub fn title(&self, scope: usize) -> String {
        let Scope { name, kind, parent, .. } = &self.all[scope];
        if *kind == Kind::Named { self.relative(*parent, name).replace('/', " / ") } else { name.to_string() }
    }

    /// The innermost scope of a boxed node.
    pub fn of(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(id.index()).copied().flatten().map(|scope| scope as usize)
    }

    pub fn of_group(&self, group: usize) -> Option<usize> {
        self.by_group[group]
    }

    /// A scope, and those that it is in.
    pub fn outwards(&self, scope: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(scope, |&scope| self.all[scope].parent)
    }

    /// A name as it reads inside the frame of `scope`.
    pub fn relative<'a>(&self, scope: Option<usize>, name: &'a str) -> &'a str {
        let named = self.outwards(scope).map(|scope| &self.all[scope]).find(|scope| scope.kind == Kind::Named);
        let inside = named.and_then(|scope| name.strip_prefix(scope.name.as_str())?.strip_prefix('/'));
        inside.filter(|inside| !inside.is_empty()).unwrap_or(name)
    }

    pub fn holds_most_of_parent(&self, scope: &Scope) -> bool {
        4 * scope.weight > 3 * scope.parent.map_or(self.total_weight, |parent| self.all[parent].weight)
    }
}

fn worth_a_frame(
    tree: &Hierarchy,
    weights: &HashMap<Piece, usize>,
    wholes: &[usize],
    group_size: impl Fn(usize) -> usize,
) -> HashMap<Piece, usize> {
    let mut framed = weights.clone();
    for (&(group, branch), &weight) in weights {
        // A scope that holds nothing but one other shares a frame with it. A name says most, and the inner one more.
        let (own, parent) = (&tree.branches[branch], tree.branches[branch].parent);
        if weights.get(&(group, parent)) == Some(&weight) && tree.branches[parent].kind != Kind::Aside {
            framed.remove(&(group, if own.kind == Kind::Named { parent } else { branch }));
        }
        let is_scrap = weight < LARGE_PIECE && 2 * weight <= wholes[branch];
        if weight <= TOO_SMALL || is_scrap || group.map(&group_size) == Some(weight) {
            framed.remove(&(group, branch));
        }
    }
    framed
}

/// Kept by path, so that it carries over from phase to phase.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folds {
    pub open_by_default: bool,
    /// Whether that goes for a cluster that has become one node, and for what is set aside.
    pub opens_nodes: bool,
    pub chosen: BTreeMap<String, bool>,
    /// The scopes round these nodes are open for now, to show them.
    revealed: Vec<NodeId>,
}

impl Folds {
    pub fn all(open: bool) -> Self {
        Self { open_by_default: open, opens_nodes: open, ..Self::default() }
    }

    /// A small graph, or a plain network that reads top to bottom, starts open. A training graph starts folded.
    pub fn suiting(graph: &Graph) -> Self {
        let trains = |id: NodeId| graph[id].name.contains("gradient") || graph[id].op.name().starts_with("Assign");
        let open_by_default =
            graph.node_count() <= SMALL_GRAPH || graph.node_count() <= 6000 && !graph.ids().any(trains);
        Self { open_by_default, ..Self::default() }
    }

    pub fn set(&mut self, outline: &Outline, scope: usize, open: bool) {
        // What is open now stays so: the user is at work in there.
        for around in self.revealed.drain(..).flat_map(|id| outline.scopes_round(id)) {
            self.chosen.insert(outline.scopes.all[around].path.clone(), true);
        }
        self.chosen.insert(outline.scopes.all[scope].path.clone(), open);
    }

    pub fn reveal(&mut self, nodes: Vec<NodeId>) {
        self.revealed = nodes;
    }

    pub fn revealed(&self) -> &[NodeId] {
        &self.revealed
    }

    /// For another run, whose nodes have other ids.
    pub fn without_revealed(&self) -> Self {
        Self { revealed: Vec::new(), ..self.clone() }
    }

    /// By scope.
    pub fn open(&self, outline: &Outline) -> Vec<bool> {
        let is_open = |scope: &Scope| match (self.chosen.get(&scope.path), scope.group) {
            (Some(&chosen), _) => chosen,
            (None, Some(group)) if outline.groups.all[group].is_made => self.opens_nodes,
            (None, _) if scope.kind == Kind::Aside => self.opens_nodes,
            (None, _) => self.open_by_default || outline.scopes.holds_most_of_parent(scope),
        };
        let mut open = outline.scopes.all.iter().map(is_open).collect_vec();
        self.revealed.iter().flat_map(|&id| outline.scopes_round(id)).for_each(|scope| open[scope] = true);
        open
    }
}
