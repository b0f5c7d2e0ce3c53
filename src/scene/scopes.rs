//! The name scopes and clusters that get a frame, and which of them are open.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Outline, groups::Groups};
use crate::engine::graph::{Graph, NodeId};

/// A scope with no more boxes than this, such as one Keras layer, reads better without a frame.
const TOO_SMALL: usize = 3;
const MAX_DEPTH: usize = 24;
/// Where clusters split a scope, edges run to and fro between the pieces. A piece gets a frame only if it is this
/// large, or has most of the scope.
const LARGE_PIECE: usize = 100;

pub struct Scope {
    /// Such as `encoder/block1`, or a cluster's key.
    pub path: String,
    pub parent: Option<usize>,
    /// How many of the file's own boxes are inside. Only clusters change this, so other phases have the same scopes.
    pub weight: usize,
    /// The cluster that it is, by its index in the outline.
    pub group: Option<usize>,
}

pub struct Scopes {
    /// Each after its parent.
    pub all: Vec<Scope>,
    by_node: Vec<Option<usize>>,
    by_group: Vec<Option<usize>>,
    total_weight: usize,
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`: a variable `w` belongs with `w/read`.
fn prefixes(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]).take(MAX_DEPTH)
}

/// A name scope outside the clusters, or its piece inside one.
type Piece<'a> = (Option<usize>, &'a str);

impl Scopes {
    pub(super) fn new(graph: &Graph, boxed: &[NodeId], groups: &Groups, is_original: impl Fn(NodeId) -> bool) -> Self {
        let originals = || boxed.iter().copied().filter(|&id| is_original(id));
        let mut wholes: HashMap<&str, usize> = HashMap::default();
        originals().flat_map(|id| prefixes(&graph[id].name)).for_each(|path| *wholes.entry(path).or_default() += 1);

        // A cluster stands in the innermost scope that has all of it. This is the depth of that scope, and its size.
        let mut homes = vec![None; groups.all.len()];
        for (group, ids) in boxed.iter().filter_map(|&id| Some((groups.holding(id)?, id))).into_group_map() {
            let first = prefixes(&graph[ids[0]].name).take_while(|path| wholes.get(path) > Some(&ids.len()));
            let shared =
                |&id: &NodeId| first.clone().zip(prefixes(&graph[id].name)).take_while(|(a, b)| a == b).count();
            if ids.len() > 1 || groups.all[group].node.is_some() {
                homes[group] = ids.iter().map(shared).min().map(|depth| (depth, ids.len()));
            }
        }
        let home_of = |id| groups.holding(id).and_then(|group| Some((group, homes[group]?)));
        let pieces = |id: NodeId| {
            let inside = move |depth| home_of(id).filter(|(_, (home, _))| depth >= *home).map(|(group, _)| group);
            prefixes(&graph[id].name).enumerate().map(move |(depth, path)| (inside(depth), path))
        };
        let mut weights: HashMap<Piece, usize> = HashMap::default();
        originals().flat_map(pieces).for_each(|piece| *weights.entry(piece).or_default() += 1);
        let framed = worth_a_frame(&weights, &wholes, |group| homes[group].map_or(0, |(_, size)| size));

        let (by_node, by_group) = (vec![None; graph.id_bound()], vec![None; groups.all.len()]);
        let mut scopes = Self { all: Vec::new(), by_node, by_group, total_weight: originals().count() };
        let mut indices = HashMap::default();
        for &id in boxed {
            let framed_piece = |piece: Piece<'_>| framed.get_key_value(&piece).map(|(_, &weight)| (weight, None));
            let around = |is_inside| pieces(id).filter(move |piece| piece.0.is_some() == is_inside);
            let named = |is_inside| around(is_inside).filter_map(|piece| Some((piece, framed_piece(piece)?)));
            let cluster = home_of(id).map(|(group, (_, size))| ((None, &*groups.all[group].key), (size, Some(group))));
            let mut parent = None;
            for (piece, (weight, group)) in named(false).chain(cluster).chain(named(true)) {
                parent = Some(*indices.entry((piece, group)).or_insert_with(|| {
                    group.into_iter().for_each(|group| scopes.by_group[group] = Some(scopes.all.len()));
                    scopes.all.push(Scope { path: piece.1.to_owned(), parent, weight, group });
                    scopes.all.len() - 1
                }));
            }
            scopes.by_node[id.index()] = parent;
        }
        scopes
    }

    /// The innermost scope of a boxed node.
    pub fn of(&self, id: NodeId) -> Option<usize> {
        self.by_node[id.index()]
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
        let named = self.outwards(scope).map(|scope| &self.all[scope]).find(|scope| scope.group.is_none());
        let inside = named.and_then(|scope| name.strip_prefix(&scope.path)?.strip_prefix('/'));
        inside.filter(|inside| !inside.is_empty()).unwrap_or(name)
    }

    pub fn holds_most_of_parent(&self, scope: &Scope) -> bool {
        4 * scope.weight > 3 * scope.parent.map_or(self.total_weight, |parent| self.all[parent].weight)
    }
}

fn worth_a_frame<'a>(
    weights: &HashMap<Piece<'a>, usize>,
    wholes: &HashMap<&str, usize>,
    group_size: impl Fn(usize) -> usize,
) -> HashMap<Piece<'a>, usize> {
    let mut framed = weights.clone();
    for (&(group, path), &weight) in weights {
        // A scope that holds nothing but one other scope shares that one's frame.
        let parent = path.rsplit_once('/').map(|(parent, _)| (group, parent));
        parent.filter(|parent| weights.get(parent) == Some(&weight)).map(|parent| framed.remove(&parent));
        let is_scrap = weight < LARGE_PIECE && 2 * weight <= wholes[path];
        if weight <= TOO_SMALL || is_scrap || group.map(&group_size) == Some(weight) {
            framed.remove(&(group, path));
        }
    }
    framed
}

/// Kept by path, so that it carries over from phase to phase.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folds {
    open_by_default: bool,
    /// Whether that goes for a cluster that has become one node.
    opens_nodes: bool,
    chosen: BTreeMap<String, bool>,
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
        let open_by_default = graph.node_count() <= 120 || graph.node_count() <= 6000 && !graph.ids().any(trains);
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

    /// For another run, whose nodes have other ids.
    pub fn without_revealed(&self) -> Self {
        Self { revealed: Vec::new(), ..self.clone() }
    }

    /// By scope.
    pub(super) fn open(&self, outline: &Outline) -> Vec<bool> {
        let is_open = |scope: &Scope| match (self.chosen.get(&scope.path), scope.group) {
            (Some(&chosen), _) => chosen,
            (None, Some(group)) if outline.groups.all[group].is_made => self.opens_nodes,
            (None, _) => self.open_by_default || outline.scopes.holds_most_of_parent(scope),
        };
        let mut open = outline.scopes.all.iter().map(is_open).collect_vec();
        self.revealed.iter().flat_map(|&id| outline.scopes_round(id)).for_each(|scope| open[scope] = true);
        open
    }
}
