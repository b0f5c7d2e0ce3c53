//! Writes the index of the op registry, so that a run need not read all ops to find the few that it uses.

use std::{error::Error, fmt::Write};

use prost::{Message, bytes::Bytes};

#[derive(Message)]
struct OpList {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    ops: Vec<Bytes>,
}

#[derive(Message)]
struct OpDef {
    #[prost(string, tag = "1")]
    name: String,
}

/// The statics that `src/engine/ir/graph/op_registry.rs` includes.
pub fn source(registry: Bytes) -> Result<String, Box<dyn Error>> {
    let mut ops = Vec::new();
    // Each decoded op is a slice of `registry`.
    for encoded in OpList::decode(registry.clone())?.ops {
        let start = encoded.as_ptr().addr() - registry.as_ptr().addr();
        ops.push((OpDef::decode(&encoded[..])?.name, start..start + encoded.len()));
    }
    ops.sort_by_key(|(name, _)| (name.len(), name.clone()));

    let mut names = String::new();
    let mut entries = String::new();
    for (name, encoded) in &ops {
        let name_range = names.len()..names.len() + name.len();
        names += name;
        writeln!(entries, "IndexEntry {{ name: {name_range:?}, encoded: {encoded:?} }},")?;
    }
    Ok(format!("static NAMES: &str = {names:?};\nstatic INDEX: &[IndexEntry] = &[\n{entries}];\n"))
}
