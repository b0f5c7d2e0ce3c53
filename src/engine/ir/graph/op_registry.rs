//! TensorFlow's ops by name. Each is decoded on first use, since a graph uses a few dozen of about 1,900.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use prost::Message;

use crate::engine::ir::proto::OpDef;

/// An `OpList`, written by `generate.py` beside it.
static OP_LIST: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/ops/registry.pb"));

// `build/op_index.rs` writes `NAMES` and `INDEX`. The index is sorted by the length of the name, and then by the name.
include!(concat!(env!("OUT_DIR"), "/op_index.rs"));

/// It has ranges and no references, since the loader would adjust each reference whenever the program starts.
struct IndexEntry {
    /// In `NAMES`.
    name: Range<u32>,
    /// In [`OP_LIST`].
    encoded: Range<u32>,
}

impl IndexEntry {
    fn name(&self) -> &'static str {
        &NAMES[self.name.start as usize..self.name.end as usize]
    }

    fn encoded(&self) -> &'static [u8] {
        &OP_LIST[self.encoded.start as usize..self.encoded.end as usize]
    }
}

pub struct Registered {
    pub signature: OpDef,
    pub index: usize,
    /// By attribute: its default, as an encoded `AttrValue`.
    pub defaults: Vec<(String, Vec<u8>)>,
    pub takes_function: bool,
    /// How many outputs each node of the op has. `None` if an attribute says that.
    pub fixed_output_count: Option<usize>,
}

type Decoded = OnceLock<Option<Box<Registered>>>;

/// In the order of `INDEX`.
static DECODED: LazyLock<Vec<Decoded>> = LazyLock::new(|| INDEX.iter().map(|_| OnceLock::new()).collect());

pub fn count() -> usize {
    INDEX.len()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    INDEX.iter().map(IndexEntry::name)
}

pub fn encoded(name: &str) -> Option<&'static [u8]> {
    Some(INDEX[position(name)?].encoded())
}

pub fn find(name: &str) -> Option<&'static Registered> {
    let index = position(name)?;
    DECODED[index].get_or_init(|| decode(index)).as_deref()
}

fn position(name: &str) -> Option<usize> {
    INDEX.binary_search_by(|entry| entry.name.len().cmp(&name.len()).then_with(|| entry.name().cmp(name))).ok()
}

fn decode(index: usize) -> Option<Box<Registered>> {
    let signature = OpDef::decode(INDEX[index].encoded()).ok()?;
    let mut defaults = Vec::new();
    for attr in &signature.attr {
        if let Some(default) = &attr.default_value {
            defaults.push((attr.name.clone(), default.encode_to_vec()));
        }
    }
    let takes_function = signature.attr.iter().any(|attr| attr.r#type.contains("func"));
    let outputs = &signature.output_arg;
    let has_lists = outputs.iter().any(|arg| !arg.number_attr.is_empty() || !arg.type_list_attr.is_empty());
    let fixed_output_count = if has_lists { None } else { Some(outputs.len()) };
    Some(Box::new(Registered { signature, index, defaults, takes_function, fixed_output_count }))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::engine::ir::wire;

    #[test]
    fn every_registered_op_decodes_and_has_an_index_of_its_own() {
        assert!(count() > 1500);
        let indices = names().map(|name| find(name).unwrap().index).sorted();
        assert!(indices.eq(0..count()));
    }

    #[test]
    fn every_op_of_the_list_is_found_by_its_name() {
        const OP_FIELD: u32 = 1;
        assert_eq!(wire::messages(OP_LIST, OP_FIELD).count(), count());
        for encoded in wire::messages(OP_LIST, OP_FIELD) {
            let signature = OpDef::decode(encoded).unwrap();
            assert_eq!(find(&signature.name).unwrap().signature, signature);
        }
        assert!(["", "conv2d", "Conv2", "Conv2DX"].into_iter().all(|name| find(name).is_none()));
    }
}
