//! The attributes in which the bridge keeps its decisions on the nodes.

pub use crate::engine::infer::stored_clusters::NGRAPH_MARKED as MARKED;

pub const BACKEND: &str = "_ngraph_backend";
pub const STATIC_INPUTS: &str = "_ngraph_static_inputs";
pub const CLUSTER: &str = "_ngraph_cluster";
