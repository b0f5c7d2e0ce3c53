//! The settings that every clustering pass has.

use foldhash::HashSet;

use crate::engine::{
    ir::{Graph, NameError, NodeId},
    passes::settings::Field,
    trace::{Halt, PassInfo},
};

/// What a cluster becomes in the exported graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// The backend's own op.
    #[default]
    Native,
    /// A function call, which stock TensorFlow runs.
    Call,
    /// A call that stock TensorFlow must compile, as for `jit_compile=True`.
    CompiledCall,
}

const EMITS: [(&str, Emit); 3] = [("native", Emit::Native), ("call", Emit::Call), ("xla", Emit::CompiledCall)];

/// The keys of the two lists with which a user asks "what if".
pub const EXCLUDE: &str = "exclude";
pub const ASSUME_SUPPORTED: &str = "assume_supported";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CommonSettings {
    pub emit: Emit,
    /// Names of nodes to leave out.
    exclude: Vec<String>,
    /// Op types to take in any form, whatever the profile says.
    assume_supported: Vec<String>,
}

/// A name in the setting `exclude` means no node, or several.
#[derive(Debug, thiserror::Error)]
#[error("{pass}.exclude: {cause}")]
struct ExcludeError {
    pass: &'static str,
    cause: NameError,
}

impl CommonSettings {
    pub fn fields(&mut self) -> Vec<Field<'_>> {
        vec![
            Field::choice(
                "emit",
                &mut self.emit,
                &EMITS,
                "The backend's op, a call that stock TensorFlow runs, or XLA",
            ),
            Field::node_names(EXCLUDE, &mut self.exclude, "Nodes, layers or ops to leave out"),
            Field::ops(ASSUME_SUPPORTED, &mut self.assume_supported, "Op types to take in any form"),
        ]
    }

    pub fn excluded_nodes(&self, pass: &PassInfo, graph: &Graph) -> Result<HashSet<NodeId>, Halt> {
        let mut nodes = HashSet::default();
        for name in &self.exclude {
            let named = graph.lookup(name).map_err(|cause| Halt::failed(ExcludeError { pass: pass.name, cause }))?;
            nodes.extend(named.nodes());
        }
        Ok(nodes)
    }

    pub fn assumes_supported(&self, op: &str) -> bool {
        self.assume_supported.iter().any(|assumed| assumed == op)
    }
}
