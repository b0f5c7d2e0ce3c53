//! The name scopes that are worth a frame, and which of them are open.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::engine::graph::{Graph, NodeId};

/// A scope with no more boxes than this, such as one Keras layer, reads better without a frame.
const TOO_SMALL: usize = 3;
const MAX_DEPTH: usize = 24;

pub struct Scope {
    /// Such as `encoder/block1`.
    pub path: String,
    pub parent: Option<usize>,
    /// How many of the file's own boxes are inside. Passes do not change this, so every phase has the same scopes.
    pub weight: usize,
}

pub struct Scopes {
    /// Each after its parent.
    pub all: Vec<Scope>,
    by_node: Vec<Option<usize>>,
    total_weight: usize,
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`: a variable `w` belongs with `w/read`.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]).take(MAX_DEPTH)
}

impl Scopes {
    pub(super) fn new(graph: &Graph, boxed: &[NodeId], is_original: impl Fn(NodeId) -> bool) -> Self {
        let originals = || boxed.iter().filter(|&&id| is_original(id)).map(|&id| graph[id].name.as_str());
        let mut weights: HashMap<&str, usize> = HashMap::default();
        originals().flat_map(prefixes).for_each(|path| *weights.entry(path).or_default() += 1);
        // A scope that holds nothing but one other scope shares that one's frame.
        let mut framed = weights.clone();
        for (path, weight) in &weights {
            if let Some((parent, _)) = path.rsplit_once('/').filter(|(parent, _)| weights.get(parent) == Some(weight)) {
                framed.remove(parent);
            }
        }

        let mut scopes =
            Self { all: Vec::new(), by_node: vec![None; graph.id_bound()], total_weight: originals().count() };
        let mut indices = HashMap::default();
        for &id in boxed {
            let mut parent = None;
            for path in prefixes(&graph[id].name) {
                if let Some(&weight) = framed.get(path).filter(|&&weight| weight > TOO_SMALL) {
                    parent = Some(*indices.entry(path).or_insert_with(|| {
                        scopes.all.push(Scope { path: path.to_owned(), parent, weight });
                        scopes.all.len() - 1
                    }));
                }
            }
            scopes.by_node[id.index()] = parent;
        }
        scopes
    }

    /// The innermost scope of a boxed node.
    pub fn of(&self, id: NodeId) -> Option<usize> {
        self.by_node[id.index()]
    }

    /// A name as it reads inside the frame of `scope`.
    pub fn relative<'a>(&self, scope: Option<usize>, name: &'a str) -> &'a str {
        let inside = scope.and_then(|scope| name.strip_prefix(&self.all[scope].path)?.strip_prefix('/'));
        inside.filter(|inside| !inside.is_empty()).unwrap_or(name)
    }

    pub fn holds_most_of_parent(&self, scope: &Scope) -> bool {
        4 * scope.weight > 3 * scope.parent.map_or(self.total_weight, |parent| self.all[parent].weight)
    }
}

/// Kept by path, so that it carries over from phase to phase.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folds {
    pub open_by_default: bool,
    chosen: BTreeMap<String, bool>,
    /// The scopes round this node are open for now, to show it.
    revealed: Option<String>,
}

impl Folds {
    pub fn all(open: bool) -> Self {
        Self { open_by_default: open, ..Self::default() }
    }

    /// A small graph, or a plain network that reads top to bottom, starts open. A training graph starts folded.
    pub fn suiting(graph: &Graph) -> Self {
        let trains = |id: NodeId| graph[id].name.contains("gradient") || graph[id].op.name().starts_with("Assign");
        Self::all(graph.node_count() <= 120 || graph.node_count() <= 6000 && !graph.ids().any(trains))
    }

    pub fn set(&mut self, path: &str, open: bool) {
        // What is open now stays so: the user is at work in there.
        for around in self.revealed.take().iter().flat_map(|name| prefixes(name)) {
            self.chosen.insert(around.to_owned(), true);
        }
        self.chosen.insert(path.to_owned(), open);
    }

    pub fn reveal(&mut self, name: &str) {
        self.revealed = Some(name.to_owned());
    }

    pub(super) fn is_open(&self, scopes: &Scopes, scope: &Scope) -> bool {
        let by_default = || self.open_by_default || scopes.holds_most_of_parent(scope);
        self.revealed.iter().flat_map(|name| prefixes(name)).any(|around| around == scope.path)
            || self.chosen.get(&scope.path).copied().unwrap_or_else(by_default)
    }
}
