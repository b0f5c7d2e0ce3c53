//! Why a plugin's pass fails.

use std::path::PathBuf;

use crate::engine::{
    ir::{Problem, RolesError},
    trace::Halt,
};

#[derive(Debug, thiserror::Error)]
#[error("the plugin {}: {cause}", path.display())]
pub struct PluginFailed {
    pub path: PathBuf,
    pub cause: Halt,
}

/// In these messages, "it" is the plugin that [`PluginFailed`] names.
#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    #[error("{other_plugin} has the device type {device_type} already, and only one plugin may")]
    DeviceTypeTaken { other_plugin: String, device_type: String },
    #[error("its result lacks `{node}`, which must be preserved")]
    LostPreservedNode { node: String },
    #[error("its result is broken: {}", .0.message)]
    MalformedResult(Problem),
    #[error("its result is broken: {0}")]
    UnresolvedEndpoints(RolesError),
}
