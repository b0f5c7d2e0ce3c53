//! Reads attribute values. They stay in wire form, so that weights are not copied and unknown fields survive.

use std::fmt;

use itertools::Itertools;

use super::{
    Constant, DType, Dims, Shape,
    constant::quoted,
    fields::{
        attr_value::{BOOL, FLOAT, FUNCTION, INT, LIST, LISTED_FUNCTION, PLACEHOLDER, SHAPE, STRING, TENSOR, TYPE},
        name_attr_list,
    },
};
use crate::{
    base::words,
    engine::ir::{
        wire,
        wire::{Value, WireType},
    },
};

/// A longer list is displayed with `…` as its last item.
const MOST_SHOWN: usize = 64;

/// A borrowed `AttrValue`. Each reader gives `None` for a value of another kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attr<'a>(pub &'a [u8]);

impl<'a> Attr<'a> {
    pub fn int(self) -> Option<i64> {
        Some(wire::last(self.0, INT)?.bits()? as i64)
    }

    pub fn float(self) -> Option<f32> {
        Some(f32::from_bits(wire::last(self.0, FLOAT)?.bits()? as u32))
    }

    pub fn bool(self) -> Option<bool> {
        Some(wire::last(self.0, BOOL)?.bits()? != 0)
    }

    pub fn text(self) -> Option<&'a str> {
        wire::last(self.0, STRING)?.text().ok()
    }

    pub fn dtype(self) -> Option<DType> {
        Some(DType::from_number(wire::last(self.0, TYPE)?.bits()? as i64))
    }

    pub fn shape(self) -> Option<Shape> {
        Some(Shape::decode(wire::last(self.0, SHAPE)?.bytes()?))
    }

    pub fn constant(self) -> Option<Constant<'a>> {
        Some(Constant::new(wire::last(self.0, TENSOR)?.bytes()?))
    }

    pub fn function_name(self) -> Option<&'a str> {
        function_name(wire::last(self.0, FUNCTION)?)
    }

    fn listed(self, number: u32) -> impl Iterator<Item = Value<'a>> {
        let list = wire::last(self.0, LIST).and_then(Value::bytes).unwrap_or_default();
        wire::all(list, number)
    }

    pub fn ints(self) -> Dims {
        let mut ints = Dims::new();
        for value in self.listed(INT) {
            for bits in value.numbers(WireType::Varint) {
                ints.push(bits as i64);
            }
        }
        ints
    }

    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        self.listed(STRING).filter_map(|value| value.text().ok())
    }

    pub fn dtypes(self) -> impl Iterator<Item = DType> {
        let numbers = self.listed(TYPE).flat_map(|value| value.numbers(WireType::Varint));
        numbers.map(|bits| DType::from_number(bits as i64))
    }

    pub fn shapes(self) -> impl Iterator<Item = Shape> {
        self.listed(SHAPE).filter_map(Value::bytes).map(Shape::decode)
    }

    pub fn function_names(self) -> impl Iterator<Item = &'a str> {
        self.listed(LISTED_FUNCTION).filter_map(function_name)
    }
}

fn function_name(function: Value<'_>) -> Option<&str> {
    wire::last(function.bytes()?, name_attr_list::NAME)?.text().ok()
}

/// The values in one field of an `AttrValue`, as text.
fn spell_field(field: wire::Field<'_>) -> Vec<String> {
    let bytes = field.value.bytes().unwrap_or_default();
    match field.number {
        LIST => vec![spell_list(bytes)],
        PLACEHOLDER => vec![format!("${}", String::from_utf8_lossy(bytes))],
        _ => spell_values(field),
    }
}

fn spell_list(list: &[u8]) -> String {
    let mut items = wire::fields(list).flat_map(spell_values).take(MOST_SHOWN).collect_vec();
    if let Some(last) = items.get_mut(MOST_SHOWN - 1) {
        *last = "…".to_owned();
    }
    words::list(items)
}

/// Spells the kinds of value that can stand both alone and in a list.
fn spell_values(field: wire::Field<'_>) -> Vec<String> {
    let numbers = |wire_type| field.value.numbers(wire_type).take(MOST_SHOWN);
    let bytes = field.value.bytes().unwrap_or_default();
    match field.number {
        INT => numbers(WireType::Varint).map(|bits| (bits as i64).to_string()).collect(),
        FLOAT => numbers(WireType::Fixed32).map(|bits| format!("{:?}", f32::from_bits(bits as u32))).collect(),
        BOOL => numbers(WireType::Varint).map(|bits| (bits != 0).to_string()).collect(),
        TYPE => numbers(WireType::Varint).map(|bits| DType::from_number(bits as i64).to_string()).collect(),
        STRING => vec![quoted(bytes)],
        SHAPE => vec![Shape::decode(bytes).to_string()],
        TENSOR => vec![Constant::new(bytes).to_string()],
        FUNCTION | LISTED_FUNCTION => vec![function_name(field.value).unwrap_or_default().to_owned()],
        _ => Vec::new(),
    }
}

impl fmt::Display for Attr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wire::fields(self.0).flat_map(spell_field).join(" "))
    }
}
