//! Wire bytes to text, in TensorFlow's style: fields by number, map entries by key.

use std::{io, io::Write};

use itertools::Itertools;

use crate::{
    engine::ir::{
        wire,
        wire::{Value, WireType},
    },
    formats::schema::{Field, MAX_NESTING, Message, SCHEMA, Type},
};

/// For a graph that was validated when it was read, which bounds its nesting.
pub struct Printer<'a> {
    out: &'a mut dyn Write,
    depth: usize,
    unknown_fields: usize,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, depth: 0, unknown_fields: 0 }
    }

    pub fn node<'b>(&mut self, pieces: impl Iterator<Item = &'b [u8]>) -> io::Result<()> {
        self.nested("node", SCHEMA.declared("tensorflow.NodeDef"), &pieces.collect_vec())
    }

    /// Prints the `GraphDef`'s other fields, and returns how many unknown ones were left out in all.
    pub fn rest_of_graph<'b>(mut self, pieces: impl Iterator<Item = &'b [u8]>) -> io::Result<usize> {
        self.fields(SCHEMA.declared("tensorflow.GraphDef"), &pieces.collect_vec())?;
        Ok(self.unknown_fields)
    }

    fn indent(&mut self) -> io::Result<()> {
        self.out.write_all(&[b' '; 2 * MAX_NESTING][..2 * self.depth])
    }

    fn nested(&mut self, name: &str, message: &Message, pieces: &[&[u8]]) -> io::Result<()> {
        self.indent()?;
        writeln!(self.out, "{name} {{")?;
        self.depth += 1;
        self.fields(message, pieces)?;
        self.depth -= 1;
        self.indent()?;
        self.out.write_all(b"}\n")
    }

    /// `pieces` together are one message.
    fn fields(&mut self, message: &Message, pieces: &[&[u8]]) -> io::Result<()> {
        let mut stored: Vec<(&Field, Value)> = Vec::new();
        for item in pieces.iter().flat_map(|piece| wire::fields(piece)) {
            match message.fields.iter().find(|field| field.number == item.number && fits(field, item.value)) {
                Some(field) => {
                    if field.oneof.is_some() {
                        stored.retain(|(other, _)| other.oneof != field.oneof || other.number == field.number);
                    }
                    stored.push((field, item.value));
                }
                None => self.unknown_fields += 1,
            }
        }
        stored.sort_by_key(|(field, _)| field.number);
        stored
            .chunk_by(|a, b| a.0.number == b.0.number)
            .try_for_each(|occurrences| self.field(occurrences[0].0, occurrences.iter().map(|&(_, value)| value)))
    }

    /// Of a singular field that comes twice, the last scalar counts, and messages merge.
    fn field<'b>(&mut self, field: &Field, values: impl ExactSizeIterator<Item = Value<'b>> + Clone) -> io::Result<()> {
        let Some(message) = field.message() else {
            let overridden = if field.repeated { 0 } else { values.len() - 1 };
            return values.skip(overridden).try_for_each(|value| self.scalars(field, value));
        };
        let mut messages = values.filter_map(Value::bytes).collect_vec();
        if message.is_map_entry {
            let key = |entry: &&'b [u8]| wire::last(entry, 1).map(|key| (key.bits(), key.bytes()));
            messages.reverse();
            messages.sort_by_key(key);
            messages.dedup_by_key(|entry| key(entry));
        }
        messages
            .chunks(if field.repeated { 1 } else { usize::MAX })
            .try_for_each(|pieces| self.nested(&field.name, message, pieces))
    }

    fn scalars(&mut self, field: &Field, value: Value) -> io::Result<()> {
        if let (WireType::Bytes, Value::Bytes(bytes)) = (field.wire_type(), value) {
            self.indent()?;
            write!(self.out, "{}: \"", field.name)?;
            self.escaped(bytes)?;
            return self.out.write_all(b"\"\n");
        }
        value.numbers(field.wire_type()).try_for_each(|bits| {
            self.indent()?;
            writeln!(self.out, "{}: {}", field.name, spell(field, bits))
        })
    }

    fn escaped(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut escaped = Vec::new();
        bytes.chunks(1 << 14).try_for_each(|chunk| {
            escaped.clear();
            for &byte in chunk {
                match byte {
                    b'\n' | b'\r' | b'\t' | b'"' | b'\'' | b'\\' => escaped.extend(byte.escape_ascii()),
                    b' '..=b'~' => escaped.push(byte),
                    _ => escaped.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
                }
            }
            self.out.write_all(&escaped)
        })
    }
}

/// Protobuf counts a field of the wrong wire type as unknown.
fn fits(field: &Field, value: Value) -> bool {
    match value {
        Value::Bytes(_) => field.repeated || field.wire_type() == WireType::Bytes,
        Value::Varint(_) => field.wire_type() == WireType::Varint,
        Value::Fixed32(_) => field.wire_type() == WireType::Fixed32,
        Value::Fixed64(_) => field.wire_type() == WireType::Fixed64,
    }
}

fn spell(field: &Field, bits: u64) -> String {
    match field.kind {
        Type::Float => {
            let value = f32::from_bits(bits as u32);
            let shortest = format!("{value:?}");
            // Readers go by way of a double, and rounding twice changes a rare value.
            let survives = shortest.parse::<f64>().is_ok_and(|read| read as f32 == value);
            if survives { shortest } else { format!("{:?}", f64::from(value)).to_lowercase() }
        }
        Type::Double => format!("{:?}", f64::from_bits(bits)).to_lowercase(),
        Type::Bool => (bits != 0).to_string(),
        Type::Enum | Type::Int32 => {
            let named = field.enum_values().iter().find(|&&(_, number)| number == bits as i32);
            named.map_or_else(|| (bits as i32).to_string(), |(name, _)| name.clone())
        }
        Type::Int64 => (bits as i64).to_string(),
        Type::Sint64 => ((bits >> 1) as i64 ^ -((bits & 1) as i64)).to_string(),
        _ => bits.to_string(),
    }
}
