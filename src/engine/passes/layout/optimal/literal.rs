//! A tensor whose elements are stored in the file, so that the strategy can permute them itself.

use smallvec::SmallVec;

use crate::engine::{
    infer::cost::permutation_of,
    ir::{Graph, NodeId, Output, Permutation, Roles},
};

/// The search for the `Const` gives up after this many nodes.
const MAX_CHAIN_LENGTH: usize = 8;

/// A `Const`, behind the `Identity` nodes that freezing leaves and the transposes that model converters leave.
pub struct Literal {
    pub constant: NodeId,
    /// What the transposes between the constant and the tensor come to. `None` if there are none.
    pub permutation: Option<Permutation>,
    /// The control inputs of all nodes on the way. They keep the tensor in its loop or branch.
    pub control_inputs: SmallVec<[Output; 1]>,
}

impl Literal {
    /// `None` if `tensor` is no literal, or if a node on the way is fed.
    pub fn behind(graph: &Graph, roles: &Roles, tensor: Output) -> Option<Self> {
        let mut id = tensor.node;
        let mut permutation: Option<Permutation> = None;
        let mut control_inputs = SmallVec::new();
        for _ in 0..MAX_CHAIN_LENGTH {
            if roles.is_fed(id) {
                return None;
            }
            let node = &graph[id];
            match node.op.name() {
                "Const" | "Identity" => {}
                "Transpose" => {
                    let earlier = permutation_of(graph, id)?;
                    permutation = match permutation {
                        None => Some(earlier),
                        Some(later) if later.rank() == earlier.rank() => Some(earlier.then(later)),
                        Some(_) => return None,
                    };
                }
                _ => return None,
            }
            control_inputs.extend(node.control_inputs().map(NodeId::control));
            if node.is("Const") {
                return Some(Self { constant: id, permutation, control_inputs });
            }
            id = node.input(0)?.node;
        }
        None
    }
}
