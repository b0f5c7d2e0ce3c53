//! The intermediate representation: a model, its graph and functions, and which of its nodes must be preserved.

mod checkpoint;
mod graph;
mod model;
pub mod proto;
mod roles;
mod target;
pub mod wire;

pub use self::{
    checkpoint::{Checkpoint, Extents, ReadError, StoredTensor},
    graph::*,
    model::{Container, Meta, Model, Port, Recording, RecordingKind, Saver, Signature, Snapshot, UnknownSignature},
    roles::{Endpoints, Role, Roles, RolesError},
    target::{Devices, Target},
};
