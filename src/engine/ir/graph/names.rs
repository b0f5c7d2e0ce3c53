//! Finds the nodes that a user means by a name.
//!
//! A name may be a node's whole name, its name in a function, the end of its name, a scope or Keras layer, or an op. They
//! are tried in that order.

use itertools::Itertools;

use super::{BodyKind, Graph, Node, NodeId, Output, split_port};
use crate::base::words;

/// Grappler's layout optimizer ends the name of each node that it inserts with this.
pub const LAYOUT_SUFFIX: &str = "-LayoutOptimizer";
const MOST_CHOICES: usize = 10;

/// Why a name does not lead to one node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("no node is named `{name}`{}", words::did_you_mean(closest.as_deref()))]
    Unknown { name: String, closest: Option<String> },
    #[error("`{name}` could be any of these; say which: {choices}")]
    Several { name: String, choices: String },
}

/// What a name stands for. No list is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    Tensor(Output),
    /// The nodes that compute something in one scope.
    Scope(Vec<NodeId>),
    /// The nodes of one op.
    Op(Vec<NodeId>),
}

impl Named {
    pub fn nodes(self) -> Vec<NodeId> {
        match self {
            Self::Tensor(tensor) => vec![tensor.node],
            Self::Scope(nodes) | Self::Op(nodes) => nodes,
        }
    }
}

/// A layer's variables and constants share its scope, and are not what a user means by the layer.
fn computes(node: &Node) -> bool {
    let op = node.op.name();
    let is_bookkeeping = matches!(op, "Const" | "NoOp" | "Assign") || op.contains("Variable") || op.starts_with("Var");
    !is_bookkeeping && !node.name.ends_with(LAYOUT_SUFFIX) && !node.name.contains("/Initializer/")
}

/// The start of `name`, up to the end of `scope`, if that is one of its scopes.
fn through_scope<'a>(name: &'a str, scope: &str) -> Option<&'a str> {
    let is_whole = |&(start, _): &(usize, &str)| {
        (start == 0 || name[..start].ends_with('/')) && name[start + scope.len()..].starts_with('/')
    };
    let (start, _) = name.match_indices(scope).find(is_whole)?;
    Some(&name[..start + scope.len()])
}

impl Graph {
    /// One tensor. A scope stands for its last node.
    pub fn resolve(&self, typed: &str) -> Result<Output, NameError> {
        let nodes = match self.lookup(typed)? {
            Named::Tensor(tensor) => return Ok(tensor),
            Named::Scope(members) => self.last_of(&members),
            Named::Op(nodes) => nodes,
        };
        self.only(typed, &nodes)
    }

    /// Once its function is inlined, the name of a node means the copy in the main graph.
    pub fn lookup(&self, typed: &str) -> Result<Named, NameError> {
        if let Some(output) = self.find(typed).or_else(|| self.find(typed.trim())) {
            return Ok(Named::Tensor(output));
        }
        let (name, _) = split_port(typed.trim());
        let mut nodes = self.in_functions(name);
        if nodes.is_empty() && !name.is_empty() {
            let ending = format!("/{name}");
            nodes = self.nearest(|node| node.name.ends_with(&ending));
        }
        if !nodes.is_empty() {
            return self.only(typed, &nodes).map(Named::Tensor);
        }

        let scope = name.trim_end_matches('/');
        // Some versions of Keras 3 number the scope of each layer that they export.
        for scope in [scope.to_owned(), format!("{scope}_1")] {
            if let Some(members) = self.members_of_scope(&scope)? {
                return Ok(Named::Scope(members));
            }
        }
        match self.nearest(|node| node.op.name().eq_ignore_ascii_case(name) && !name.is_empty()) {
            nodes if nodes.is_empty() => {
                let closest = words::closest(name, self.ids().map(|id| self[id].name.as_str()));
                Err(NameError::Unknown { name: name.to_owned(), closest: closest.map(str::to_owned) })
            }
            nodes => Ok(Named::Op(nodes)),
        }
    }

    /// The tensor of the one node in `nodes`, at the port that `typed` ends in.
    pub fn only(&self, typed: &str, nodes: &[NodeId]) -> Result<Output, NameError> {
        let (name, _) = split_port(typed.trim());
        let port = typed.trim()[name.len()..].strip_prefix(':').and_then(|port| port.parse::<u16>().ok());
        match nodes {
            [only] => Ok(only.output(port.map_or(0, usize::from))),
            _ => Err(several(name, nodes.iter().map(|&id| self.full_name(id)))),
        }
    }

    fn in_functions(&self, name: &str) -> Vec<NodeId> {
        let originals = match self.named_in_full(name) {
            Some(id) => vec![id],
            None => self.in_nearest_functions(self.bodies().filter_map(|body| self.named_in(Some(body), name))),
        };
        let mut meant = Vec::new();
        for id in originals {
            let copies = self.inlined_copies(id);
            if copies.is_empty() { meant.push(id) } else { meant.extend(copies) }
        }
        meant
    }

    /// The matching nodes of the main graph, at any step so far. If it has none, those of the functions.
    fn nearest(&self, matches: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        let found = self.all_ids().filter(|&id| matches(&self[id]));
        let (in_main, in_functions): (Vec<_>, Vec<_>) = found.partition(|&id| self.body_of(id).is_none());
        if in_main.is_empty() {
            return self.in_nearest_functions(in_functions.into_iter());
        }
        // A node that a pass has replaced by one of the same name counts once.
        in_main.into_iter().filter(|&id| self.named(&self[id].name).is_none_or(|current| current == id)).collect()
    }

    /// Those of `nodes` in the functions that matter most: a function that a pass has made has all the names of its
    /// original, and a Keras model repeats its layers in functions that no fetch reaches.
    fn in_nearest_functions(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        nodes.min_set_by_key(|&id| match self.body_of(id).map(|body| self.body(body).kind) {
            None | Some(BodyKind::Copy | BodyKind::Vectorized | BodyKind::SplitOff) => 0,
            Some(BodyKind::Library) => 1,
            Some(BodyKind::Shown) => 2,
        })
    }

    /// The copies of a function's node that inlining has made by this step.
    fn inlined_copies(&self, id: NodeId) -> Vec<NodeId> {
        let pairs = self.inlined.iter().flat_map(|copies| copies.iter());
        pairs.filter(|(original, _)| *original == id).map(|&(_, copy)| copy).collect()
    }

    /// Fails if several scopes end in this one. A layer's gradients have a scope of its name too, and do not count then.
    fn members_of_scope(&self, scope: &str) -> Result<Option<Vec<NodeId>>, NameError> {
        if scope.is_empty() {
            return Ok(None);
        }
        let members = self.nearest(|node| computes(node) && through_scope(&node.name, scope).is_some());
        let path_of = |id: NodeId| through_scope(&self[id].name, scope).unwrap_or_default();
        let members =
            members.into_iter().min_set_by_key(|&id| (path_of(id) != scope, path_of(id).contains("gradient")));
        let paths = members.iter().map(|&id| (self.body_of(id), path_of(id))).unique().collect_vec();
        match paths.len() {
            0 => Ok(None),
            1 => Ok(Some(members)),
            _ if paths.iter().map(|(_, path)| path).all_equal() => {
                Err(several(scope, self.last_of(&members).into_iter().map(|id| self.full_name(id))))
            }
            _ => Err(several(scope, paths.into_iter().map(|(_, path)| path.to_owned()).unique())),
        }
    }

    /// The members that no other member reads, directly or through a transpose. `members` is sorted.
    fn last_of(&self, members: &[NodeId]) -> Vec<NodeId> {
        let mut is_read = vec![false; members.len()];
        for &id in members {
            for input in self[id].data_inputs() {
                let is_inserted = self[input.node].name.ends_with(LAYOUT_SUFFIX);
                let source = if is_inserted { self[input.node].input(0).unwrap_or(*input) } else { *input };
                if let Ok(position) = members.binary_search(&source.node) {
                    is_read[position] = true;
                }
            }
        }
        let last = members.iter().zip(is_read).filter(|(_, is_read)| !is_read).map(|(&id, _)| id).collect_vec();
        if last.is_empty() {
            members.to_vec()
        } else {
            last.into_iter().max_set_by_key(|&id| (self.contains(id), self.data_readers(id).next().is_some()))
        }
    }
}

fn several(name: &str, choices: impl Iterator<Item = String>) -> NameError {
    let choices = words::first_of(choices.map(|choice| format!("`{choice}`")), MOST_CHOICES);
    NameError::Several { name: name.to_owned(), choices }
}
