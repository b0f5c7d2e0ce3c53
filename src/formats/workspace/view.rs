//! The user's place in a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Everything is by name, so that a view still fits a model that has changed a little.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// As `--step` takes it.
    pub step: Option<String>,
    /// Within that phase, from 1.
    pub rewrite: Option<usize>,
    pub function: Option<String>,
    pub select: Option<String>,
    /// If set, the selection is the edge from this tensor to the node `select`.
    pub edge_from: Option<String>,
    pub showing: Option<String>,
    pub filter: Option<String>,
    /// The node that a filter by neighbours, inputs or consumers starts from.
    pub focus: Option<String>,
    pub colouring: Option<String>,
    pub side_by_side: Option<bool>,
    /// The middle of the view, and the zoom.
    pub camera: Option<[f32; 3]>,
    pub scopes_open: Option<bool>,
    pub clusters_open: Option<bool>,
    /// The nodes whose scopes are open to show them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revealed: Vec<String>,
    /// Whether each scope that the user has clicked is open.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scopes: BTreeMap<String, bool>,
}
