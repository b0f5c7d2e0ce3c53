//! TensorFlow's ops by name. Each is decoded on first use, since a graph uses a few dozen of about 1,900.

use std::sync::{LazyLock, OnceLock};

use foldhash::{HashMap, HashMapExt};
use prost::Message;

use super::{LayoutRule, LiftRule, table};
use crate::engine::{proto::OpDef, shapes::Rule, wire, wire::Value};

/// An `OpList`, written by `generate.py` beside it.
static OP_LIST: &[u8] = include_bytes!("../../../assets/ops/registry.pb");

const ROOM: usize = 2048;

pub struct Registered {
    pub signature: OpDef,
    /// Encoded `AttrValue`s.
    pub defaults: Vec<(String, Vec<u8>)>,
    pub takes_function: bool,
    pub shape_rule: Option<Rule>,
    pub layout_rule: Option<&'static LayoutRule>,
    pub is_beyond_grappler: bool,
    pub lift_rule: Option<LiftRule>,
}

struct Slot {
    encoded: &'static [u8],
    entry: Option<&'static table::Entry>,
    decoded: OnceLock<Option<Box<Registered>>>,
}

static SLOTS: LazyLock<HashMap<&'static str, Slot>> = LazyLock::new(|| {
    let slot = |encoded| {
        let name = wire::all(encoded, 1).next()?.text().ok()?;
        Some((name, Slot { encoded, entry: None, decoded: OnceLock::new() }))
    };
    let mut slots = HashMap::with_capacity(ROOM);
    slots.extend(wire::all(OP_LIST, 1).filter_map(Value::bytes).filter_map(slot));
    for entry in table::ENTRIES {
        for name in entry.names() {
            slots.entry(name).and_modify(|slot| slot.entry = Some(entry));
        }
    }
    slots
});

pub fn names() -> impl Iterator<Item = &'static str> {
    SLOTS.keys().copied()
}

pub fn encoded(name: &str) -> Option<&'static [u8]> {
    Some(SLOTS.get(name)?.encoded)
}

pub fn find(name: &str) -> Option<&'static Registered> {
    let slot = SLOTS.get(name)?;
    let decode = || {
        let signature = OpDef::decode(slot.encoded).ok()?;
        let attrs = signature.attr.iter();
        Some(Box::new(Registered {
            defaults: attrs
                .filter_map(|attr| Some((attr.name.clone(), attr.default_value.as_ref()?.encode_to_vec())))
                .collect(),
            takes_function: signature.attr.iter().any(|attr| attr.r#type.contains("func")),
            shape_rule: slot.entry.map(|entry| entry.shape).or_else(|| table::rule_by_signature(&signature)),
            layout_rule: slot.entry.and_then(|entry| entry.layout.as_ref()),
            is_beyond_grappler: slot.entry.is_some_and(|entry| entry.is_beyond_grappler),
            lift_rule: slot.entry.and_then(|entry| entry.lift),
            signature,
        }))
    };
    slot.decoded.get_or_init(decode).as_deref()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_op_of_the_table_is_registered_and_has_one_entry() {
        let names = || table::ENTRIES.iter().flat_map(table::Entry::names);
        assert_eq!(names().filter(|name| find(name).is_none()).collect_vec(), [""; 0]);
        assert_eq!(names().duplicates().collect_vec(), [""; 0]);
    }

    #[test]
    fn every_registered_op_decodes() {
        assert!(SLOTS.len() > 1500 && SLOTS.keys().all(|name| find(name).is_some()));
    }
}
