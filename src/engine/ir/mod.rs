//! The intermediate representation: a model, its graph and functions, and which of its nodes must be preserved.

mod checkpoint;
mod graph;
mod model;
pub mod proto;
mod roles;
pub mod runtime_names;
mod sources;
mod target;
mod timings;
pub mod wire;

pub use self::{
    checkpoint::{Checkpoint, Extents, ReadError, StoredTensor},
    graph::*,
    model::{
        Capture, Container, Folder, Meta, Model, Port, Recording, RecordingKind, Saver, Signature, Snapshot,
        UnknownSignature,
    },
    roles::{Cut, Endpoints, Role, Roles, RolesError},
    sources::{Frame, HOW_TO_SAVE_SOURCES, SourceLines, Sources, Stack},
    target::{Devices, Target},
    timings::{TimedOp, Timings},
};
