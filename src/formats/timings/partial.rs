//! Reads nested messages as far as they go, since a run that is killed leaves its profile cut short.

use std::cell::Cell;

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::engine::ir::{
    wire,
    wire::{Value, WireError},
};

#[derive(Default)]
pub struct Reader {
    is_cut_short: Cell<bool>,
}

impl Reader {
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short.get()
    }

    /// Calls `visit` with each message in the field `number`. The last one may lack its end.
    pub fn each<'a>(
        &self,
        message: &'a [u8],
        number: u32,
        mut visit: impl FnMut(&'a [u8]) -> Result<(), WireError>,
    ) -> Result<(), WireError> {
        let mut rest = message;
        for field in wire::try_fields(message) {
            match field {
                Ok(field) => {
                    rest = &rest[field.raw.len()..];
                    if field.number == number {
                        visit(field.value.message()?)?;
                    }
                }
                Err(WireError::Truncated) => {
                    self.is_cut_short.set(true);
                    if decode_key(&mut rest).ok() == Some((number, WireType::LengthDelimited))
                        && decode_varint(&mut rest).is_ok()
                    {
                        visit(rest)?;
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// A field that is missing, or is no text, is empty.
pub fn text(message: &[u8], number: u32) -> &str {
    wire::last(message, number).and_then(|value| value.text().ok()).unwrap_or_default()
}

/// A field that is missing is 0.
pub fn number(message: &[u8], number: u32) -> i64 {
    wire::last(message, number).and_then(Value::bits).unwrap_or(0) as i64
}
