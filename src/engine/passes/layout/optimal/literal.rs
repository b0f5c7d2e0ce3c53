//! A tensor whose elements stand in the file.

use smallvec::SmallVec;

use crate::engine::{
    infer::cost::permutation_of,
    ir::{Graph, NodeId, Output, Permutation, Roles},
};

/// A `Const`, behind the `Identity` nodes that freezing leaves and the transposes that converters do.
pub struct Literal {
    pub constant: NodeId,
    /// What the transposes on the way come to.
    pub order: Option<Permutation>,
    /// The control inputs on the way. They keep it in its loop or branch.
    pub awaited: SmallVec<[Output; 1]>,
}

impl Literal {
    pub fn behind(graph: &Graph, roles: &Roles, tensor: Output) -> Option<Self> {
        const LONGEST: usize = 8;
        let mut found = Self { constant: tensor.node, order: None, awaited: SmallVec::new() };
        for _ in 0..LONGEST {
            let node = Some(&graph[found.constant]).filter(|_| !roles.is_fed(found.constant))?;
            match node.op.name() {
                "Const" | "Identity" => {}
                "Transpose" => {
                    let order = permutation_of(graph, found.constant)?;
                    let later = found.order.unwrap_or(Permutation::identity(order.rank()));
                    found.order = Some((later.rank() == order.rank()).then(|| order.then(later))?);
                }
                _ => return None,
            }
            found.awaited.extend(node.control_inputs().map(NodeId::control));
            if node.is("Const") {
                return Some(found);
            }
            found.constant = node.input(0)?.node;
        }
        None
    }
}
