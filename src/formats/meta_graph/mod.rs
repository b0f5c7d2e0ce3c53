//! What a MetaGraph holds beside its graph: reading it, and writing back as much as the graph still supports.

mod collections;
mod inputs;
mod read;
mod signatures;
mod write;

pub use self::{
    read::{decode_message, read, tags},
    signatures::SignatureChanges,
    write::MetaFields,
};
