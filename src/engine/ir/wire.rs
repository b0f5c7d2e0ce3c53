//! A borrowing view of protobuf's wire format.
//!
//! prost drops unknown fields and copies repeated numbers. Whatever must be written back whole, or may hold weights,
//! is read with this module instead.

use prost::encoding::{decode_varint, encode_varint, encoded_len_varint};

/// A field's key is its number, followed by this many bits for its wire type.
const WIRE_TYPE_BITS: u32 = 3;
const WIRE_TYPE_MASK: u64 = (1 << WIRE_TYPE_BITS) - 1;
/// Set in every byte of a varint but the last.
const CONTINUATION_BIT: u8 = 0x80;
const LONGEST_VARINT: usize = 10;

/// The fields of a map's entry.
pub const MAP_KEY: u32 = 1;
pub const MAP_VALUE: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WireError {
    #[error("it ends in the middle of a field")]
    Truncated,
    #[error("it holds bytes that are not protobuf")]
    Malformed,
    #[error("a name in it is not valid UTF-8")]
    NotUtf8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireType {
    Varint = 0,
    Fixed64 = 1,
    Bytes = 2,
    Fixed32 = 5,
}

#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub number: u32,
    pub value: Value<'a>,
    /// The field as stored, with its key.
    pub raw: &'a [u8],
}

impl<'a> Value<'a> {
    #[inline]
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The bits of a number of any width.
    #[inline]
    pub fn bits(self) -> Option<u64> {
        match self {
            Value::Varint(bits) | Value::Fixed64(bits) => Some(bits),
            Value::Fixed32(bits) => Some(bits.into()),
            Value::Bytes(_) => None,
        }
    }

    #[inline]
    pub fn message(self) -> Result<&'a [u8], WireError> {
        self.bytes().ok_or(WireError::Malformed)
    }

    pub fn text(self) -> Result<&'a str, WireError> {
        str::from_utf8(self.message()?).map_err(|_| WireError::NotUtf8)
    }

    /// The numbers in one occurrence of a repeated field, packed or not.
    pub fn numbers(self, element: WireType) -> impl Iterator<Item = u64> + 'a {
        let mut packed = self.bytes().unwrap_or_default();
        let unpacked = std::iter::from_fn(move || take_value(&mut packed, element).ok()?.bits());
        self.bits().into_iter().chain(unpacked)
    }
}

// Reading is inlined throughout: every attribute that a pass asks for goes through it.
#[inline(always)]
fn take_varint(rest: &mut &[u8]) -> Result<u64, WireError> {
    let (value, tail) = match **rest {
        [small @ ..CONTINUATION_BIT, ref tail @ ..] => (small.into(), tail),
        _ => split_long_varint(rest)?,
    };
    *rest = tail;
    Ok(value)
}

#[inline(never)]
fn split_long_varint(mut bytes: &[u8]) -> Result<(u64, &[u8]), WireError> {
    let error = if bytes.len() < LONGEST_VARINT { WireError::Truncated } else { WireError::Malformed };
    Ok((decode_varint(&mut bytes).map_err(|_| error)?, bytes))
}

#[inline(always)]
fn take_array<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], WireError> {
    let (head, tail) = rest.split_first_chunk().ok_or(WireError::Truncated)?;
    *rest = tail;
    Ok(*head)
}

#[inline(always)]
fn take_value<'a>(rest: &mut &'a [u8], wire_type: WireType) -> Result<Value<'a>, WireError> {
    Ok(match wire_type {
        WireType::Varint => Value::Varint(take_varint(rest)?),
        WireType::Fixed64 => Value::Fixed64(u64::from_le_bytes(take_array(rest)?)),
        WireType::Fixed32 => Value::Fixed32(u32::from_le_bytes(take_array(rest)?)),
        WireType::Bytes => {
            let length = usize::try_from(take_varint(rest)?).map_err(|_| WireError::Truncated)?;
            Value::Bytes(rest.split_off(..length).ok_or(WireError::Truncated)?)
        }
    })
}

#[inline(always)]
fn take_field<'a>(rest: &mut &'a [u8]) -> Result<Field<'a>, WireError> {
    let start = *rest;
    let key = take_varint(rest)?;
    let number = u32::try_from(key >> WIRE_TYPE_BITS).ok().filter(|&number| number > 0).ok_or(WireError::Malformed)?;
    let wire_type = match key & WIRE_TYPE_MASK {
        0 => WireType::Varint,
        1 => WireType::Fixed64,
        2 => WireType::Bytes,
        5 => WireType::Fixed32,
        _ => return Err(WireError::Malformed),
    };
    let value = take_value(rest, wire_type)?;
    Ok(Field { number, value, raw: &start[..start.len() - rest.len()] })
}

struct Fields<'a>(&'a [u8]);

impl<'a> Iterator for Fields<'a> {
    type Item = Result<Field<'a>, WireError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let field = take_field(&mut self.0);
        if field.is_err() {
            self.0 = &[];
        }
        Some(field)
    }
}

/// The fields of a message. An error is the last item.
#[inline]
pub fn try_fields(message: &[u8]) -> impl Iterator<Item = Result<Field<'_>, WireError>> {
    Fields(message)
}

/// The fields of a message, as far as it is well formed.
#[inline]
pub fn fields(message: &[u8]) -> impl Iterator<Item = Field<'_>> {
    try_fields(message).map_while(Result::ok)
}

/// Every occurrence of one field.
#[inline]
pub fn all(message: &[u8], number: u32) -> impl Iterator<Item = Value<'_>> {
    fields(message).filter(move |field| field.number == number).map(|field| field.value)
}

/// [`all`], for a field that holds messages or strings.
pub fn messages(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    all(message, number).filter_map(Value::bytes)
}

/// A singular field: by protobuf's rule, its last occurrence.
#[inline]
pub fn last(mut message: &[u8], number: u32) -> Option<Value<'_>> {
    let mut found = None;
    while !message.is_empty()
        && let Ok(field) = take_field(&mut message)
    {
        if field.number == number {
            found = Some(field.value);
        }
    }
    found
}

/// The key and value of an entry in a map from strings to messages.
#[inline(always)]
pub fn map_entry(entry: &[u8]) -> (&[u8], &[u8]) {
    const KEY_TAG: u8 = (MAP_KEY << WIRE_TYPE_BITS) as u8 | WireType::Bytes as u8;
    const VALUE_TAG: u8 = (MAP_VALUE << WIRE_TYPE_BITS) as u8 | WireType::Bytes as u8;

    // The fast path is how TensorFlow writes a short entry: the key, then the value, each with a one-byte length.
    if let [KEY_TAG, length @ ..CONTINUATION_BIT, rest @ ..] = entry
        && let Some((key, [VALUE_TAG, length @ ..CONTINUATION_BIT, value @ ..])) =
            rest.split_at_checked(usize::from(*length))
        && value.len() == usize::from(*length)
    {
        return (key, value);
    }
    any_map_entry(entry)
}

#[inline(never)]
fn any_map_entry(entry: &[u8]) -> (&[u8], &[u8]) {
    let key = messages(entry, MAP_KEY).last().unwrap_or_default();
    let value = messages(entry, MAP_VALUE).last().unwrap_or_default();
    (key, value)
}

struct MapEntries<'a> {
    rest: &'a [u8],
    number: u32,
}

impl<'a> Iterator for MapEntries<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let field = take_field(&mut self.rest).ok()?;
            if field.number == self.number
                && let Value::Bytes(entry) = field.value
            {
                return Some(map_entry(entry));
            }
        }
    }
}

/// The key and value of each entry in field `number`, which is a map from strings.
#[inline]
pub fn map_entries(message: &[u8], number: u32) -> impl Iterator<Item = (&[u8], &[u8])> {
    MapEntries { rest: message, number }
}

/// Looks up a key among the [`map_entries`]. Of several entries for the key, the last counts.
pub fn map_value<'a>(message: &'a [u8], number: u32, key: &[u8]) -> Option<&'a [u8]> {
    let (_, value) = map_entries(message, number).filter(|&(entry_key, _)| entry_key == key).last()?;
    Some(value)
}

/// [`map_value`], for a key that is known to have at most one entry.
pub fn first_map_value<'a>(message: &'a [u8], number: u32, key: &[u8]) -> Option<&'a [u8]> {
    let (_, value) = map_entries(message, number).find(|&(entry_key, _)| entry_key == key)?;
    Some(value)
}

#[inline]
pub fn put_varint(out: &mut Vec<u8>, value: u64) {
    encode_varint(value, out);
}

#[inline]
pub fn put_key(out: &mut Vec<u8>, number: u32, wire_type: WireType) {
    put_varint(out, u64::from(number) << WIRE_TYPE_BITS | wire_type as u64);
}

/// Writes what goes before `length` bytes of field `number`.
#[inline]
pub fn put_header(out: &mut Vec<u8>, number: u32, length: usize) {
    put_key(out, number, WireType::Bytes);
    put_varint(out, length as u64);
}

#[inline]
pub fn put_bytes(out: &mut Vec<u8>, number: u32, bytes: &[u8]) {
    put_header(out, number, bytes.len());
    out.extend_from_slice(bytes);
}

/// How much [`put_bytes`] writes.
#[inline]
pub fn bytes_field_len(number: u32, length: usize) -> usize {
    encoded_len_varint(u64::from(number) << WIRE_TYPE_BITS) + encoded_len_varint(length as u64) + length
}

/// Writes an entry of a map from strings, as field `number`.
pub fn put_map_entry(out: &mut Vec<u8>, number: u32, key: &[u8], value: &[u8]) {
    put_map_entry_head(out, number, key, value.len());
    out.extend_from_slice(value);
}

/// All of a map's entry but the bytes of its value.
pub fn put_map_entry_head(out: &mut Vec<u8>, number: u32, key: &[u8], value_length: usize) {
    put_header(out, number, bytes_field_len(MAP_KEY, key.len()) + bytes_field_len(MAP_VALUE, value_length));
    put_bytes(out, MAP_KEY, key);
    put_header(out, MAP_VALUE, value_length);
}
