//! How TensorFlow tells variables, tables and queues apart: by a name in a container, and not by their nodes.

use smol_str::SmolStr;

use super::Node;

/// With this `shared_name`, each run of the node makes a new resource.
const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
const DEFAULT_CONTAINER: &str = "localhost";

/// Nodes that have the same resource name stand for the same state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ResourceName {
    container: SmolStr,
    name: SmolStr,
}

impl ResourceName {
    /// `None` for a node that has no state, or shares its state with no other node.
    pub fn of(node: &Node) -> Option<Self> {
        if !node.op.holds_state() {
            return None;
        }
        let name = match node.text_attr("shared_name")? {
            ANONYMOUS => return None,
            // All the VarHandleOp nodes without a name are one variable.
            "" if node.is("VarHandleOp") => "",
            "" if node.op.is_variable() || node.flag("use_node_name_sharing") => &node.name,
            "" => return None,
            name => name,
        };
        let container = match node.text_attr("container") {
            None | Some("") => DEFAULT_CONTAINER,
            Some(container) => container,
        };
        Some(Self { container: container.into(), name: name.into() })
    }
}
