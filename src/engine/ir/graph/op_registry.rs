//! TensorFlow's ops by name. Each is decoded on first use, since a graph uses a few dozen of about 1,900.

use std::sync::{LazyLock, OnceLock};

use foldhash::{HashMap, HashMapExt};
use prost::Message;

use crate::engine::ir::{proto::OpDef, wire, wire::Value};

/// An `OpList`, written by `generate.py` beside it.
static OP_LIST: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/ops/registry.pb"));

pub struct Registered {
    pub signature: OpDef,
    pub index: usize,
    /// By attribute: its default, as an encoded `AttrValue`.
    pub defaults: Vec<(String, Vec<u8>)>,
    pub takes_function: bool,
}

struct Slot {
    encoded: &'static [u8],
    index: usize,
    decoded: OnceLock<Option<Box<Registered>>>,
}

static SLOTS: LazyLock<HashMap<&'static str, Slot>> = LazyLock::new(|| {
    const EXPECTED_OPS: usize = 2048;
    const OP_FIELD: u32 = 1;
    const NAME_FIELD: u32 = 1;
    let mut slots = HashMap::with_capacity(EXPECTED_OPS);
    for encoded in wire::messages(OP_LIST, OP_FIELD) {
        if let Some(Ok(name)) = wire::all(encoded, NAME_FIELD).next().map(Value::text) {
            slots.insert(name, Slot { encoded, index: slots.len(), decoded: OnceLock::new() });
        }
    }
    slots
});

pub fn count() -> usize {
    SLOTS.len()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    SLOTS.keys().copied()
}

pub fn encoded(name: &str) -> Option<&'static [u8]> {
    Some(SLOTS.get(name)?.encoded)
}

pub fn find(name: &str) -> Option<&'static Registered> {
    let slot = SLOTS.get(name)?;
    slot.decoded.get_or_init(|| decode(slot)).as_deref()
}

fn decode(slot: &Slot) -> Option<Box<Registered>> {
    let signature = OpDef::decode(slot.encoded).ok()?;
    let mut defaults = Vec::new();
    for attr in &signature.attr {
        if let Some(default) = &attr.default_value {
            defaults.push((attr.name.clone(), default.encode_to_vec()));
        }
    }
    let takes_function = signature.attr.iter().any(|attr| attr.r#type.contains("func"));
    Some(Box::new(Registered { signature, index: slot.index, defaults, takes_function }))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_registered_op_decodes_and_has_an_index_of_its_own() {
        assert!(count() > 1500);
        let indices = names().map(|name| find(name).unwrap().index).sorted();
        assert!(indices.eq(0..count()));
    }
}
