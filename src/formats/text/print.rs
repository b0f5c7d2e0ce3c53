//! Wire bytes to text, in TensorFlow's style: fields by number, map entries by key.

use std::{io, io::Write};

use itertools::Itertools;

use crate::{
    engine::ir::{
        wire,
        wire::{Value, WireType},
    },
    formats::schema::{Field, MAX_NESTING, Message, Type},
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
        self.nested("node", Message::declared("tensorflow.NodeDef"), &pieces.collect_vec())
    }

    /// Prints the `GraphDef`'s other fields, and returns how many unknown fields were left out in all.
    pub fn rest_of_graph<'b>(mut self, pieces: impl Iterator<Item = &'b [u8]>) -> io::Result<usize> {
        self.fields(Message::declared("tensorflow.GraphDef"), &pieces.collect_vec())?;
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
            match message.field_numbered(item.number).filter(|field| fits(field, item.value)) {
                Some(field) => {
                    // Of a `oneof`, only the field that comes last counts.
                    if field.oneof.is_some() {
                        stored.retain(|(other, _)| other.oneof != field.oneof || other.number == field.number);
                    }
                    stored.push((field, item.value));
                }
                None => self.unknown_fields += 1,
            }
        }
        stored.sort_by_key(|(field, _)| field.number);
        for occurrences in stored.chunk_by(|(a, _), (b, _)| a.number == b.number) {
            let (field, _) = occurrences[0];
            let values = occurrences.iter().map(|&(_, value)| value);
            match field.message() {
                Some(inner) => self.message_field(field, inner, values.filter_map(Value::bytes).collect())?,
                None => self.scalar_field(field, values)?,
            }
        }
        Ok(())
    }

    fn message_field<'b>(&mut self, field: &Field, message: &Message, mut values: Vec<&'b [u8]>) -> io::Result<()> {
        if message.is_map_entry {
            // Of the entries with the same key, the last counts.
            let key = |entry: &&'b [u8]| wire::last(entry, wire::MAP_KEY).map(|key| (key.bits(), key.bytes()));
            values.reverse();
            values.sort_by_key(key);
            values.dedup_by_key(|entry| key(entry));
        }
        // The occurrences of a singular field merge into one message.
        let pieces_per_message = if field.repeated { 1 } else { usize::MAX };
        for pieces in values.chunks(pieces_per_message) {
            self.nested(field.name, message, pieces)?;
        }
        Ok(())
    }

    fn scalar_field<'b>(&mut self, field: &Field, values: impl ExactSizeIterator<Item = Value<'b>>) -> io::Result<()> {
        // Of a singular field that comes twice, the last value counts.
        let overridden = if field.repeated { 0 } else { values.len() - 1 };
        for value in values.skip(overridden) {
            if let (WireType::Bytes, Value::Bytes(bytes)) = (field.wire_type(), value) {
                self.string(field.name, bytes)?;
                continue;
            }
            for bits in value.numbers(field.wire_type()) {
                self.indent()?;
                writeln!(self.out, "{}: {}", field.name, spell(field, bits))?;
            }
        }
        Ok(())
    }

    fn string(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        const CHUNK_BYTES: usize = 1 << 14;
        self.indent()?;
        write!(self.out, "{name}: \"")?;
        let mut escaped = Vec::new();
        for chunk in bytes.chunks(CHUNK_BYTES) {
            escaped.clear();
            for &byte in chunk {
                match byte {
                    b'\n' | b'\r' | b'\t' | b'"' | b'\'' | b'\\' => escaped.extend(byte.escape_ascii()),
                    b' '..=b'~' => escaped.push(byte),
                    _ => escaped.extend(octal_escape(byte)),
                }
            }
            self.out.write_all(&escaped)?;
        }
        self.out.write_all(b"\"\n")
    }
}

fn octal_escape(byte: u8) -> [u8; 4] {
    [b'\\', b'0' + (byte >> 6), b'0' + ((byte >> 3) & 7), b'0' + (byte & 7)]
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

fn from_zigzag(bits: u64) -> i64 {
    ((bits >> 1) as i64) ^ -((bits & 1) as i64)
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
        Type::Enum | Type::Int32 => match field.enum_values().iter().find(|&&(_, number)| number == bits as i32) {
            Some(&(name, _)) => name.to_owned(),
            None => (bits as i32).to_string(),
        },
        Type::Int64 => (bits as i64).to_string(),
        Type::Sint64 => from_zigzag(bits).to_string(),
        _ => bits.to_string(),
    }
}
