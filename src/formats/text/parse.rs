//! Text to wire bytes.

use std::collections::BTreeMap;

use super::{
    error::{Expected, Mistake, TextError},
    lexer::Lexer,
};
use crate::{
    base::words,
    engine::ir::{Container, wire, wire::WireType},
    formats::{
        fields::any,
        schema::{Field, MAX_NESTING, Message, Type},
    },
};

pub struct Parsed {
    pub container: Container,
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
}

/// The first field's name tells which message the text holds.
pub fn parse_container(text: &[u8]) -> Result<Parsed, TextError> {
    let mut lexer = Lexer::new(text);
    // C++ protobuf puts a marker before debug output.
    if lexer.peek_word().starts_with("goo.gle/") {
        lexer.word();
    }
    if lexer.peek().is_none() {
        return Err(lexer.error(Mistake::OnlyComments));
    }
    let first = lexer.peek_word();
    let roots = [
        (Container::GraphDef, "tensorflow.GraphDef"),
        (Container::MetaGraph, "tensorflow.MetaGraphDef"),
        (Container::SavedModel, "tensorflow.SavedModel"),
    ];
    let mut roots = roots.into_iter().map(|(container, name)| (container, Message::declared(name)));
    let Some((container, root)) = roots.find(|(_, root)| root.field_named(first).is_some()) else {
        return Err(lexer.unexpected(Expected::Container));
    };

    let mut parser = Parser { lexer, out: Vec::new(), depth: 0, skipped: BTreeMap::new() };
    parser.fields(Some(root), None)?;
    let warnings = parser.skipped.into_iter().map(|(name, Skipped { first, times })| {
        format!("line {}: skipped the unknown field `{name}` ({})", first.line(), words::count(times, "time"))
    });
    Ok(Parsed { container, bytes: parser.out, warnings: warnings.collect() })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    out: Vec<u8>,
    depth: usize,
    /// The unknown fields, by name.
    skipped: BTreeMap<&'a str, Skipped<'a>>,
}

struct Skipped<'a> {
    first: Lexer<'a>,
    times: usize,
}

/// Throughout, a `message` or `field` of `None` is one that the schema does not know, whose text is passed over.
impl<'a> Parser<'a> {
    /// Reads fields up to the bracket `closer`, or to the end of the text.
    fn fields(&mut self, message: Option<&'static Message>, closer: Option<u8>) -> Result<(), TextError> {
        let mut singular_fields = Vec::new();
        while self.lexer.peek() != closer {
            let is_bracketed = self.lexer.eat(b'[');
            let name = self.lexer.word();
            if name.is_empty() {
                let expected = if closer.is_some() { Expected::FieldOrClosingBracket } else { Expected::Field };
                return Err(self.lexer.unexpected(expected));
            }
            if is_bracketed {
                self.lexer.expect(b']')?;
                self.expanded_any(message, name)?;
            } else if let Some(field) = message.and_then(|message| message.field_named(name)) {
                self.check_not_set(field, &singular_fields)?;
                if !field.repeated {
                    singular_fields.push(field);
                }
                self.values(Some(field))?;
            } else {
                self.skip_unknown(message, name)?;
            }
            if !self.lexer.eat(b',') {
                self.lexer.eat(b';');
            }
        }
        match closer {
            Some(closer) => self.lexer.expect(closer),
            None => Ok(()),
        }
    }

    /// Fails if the field itself, or another of its `oneof`, is among the `earlier` fields.
    fn check_not_set(&self, field: &'static Field, earlier: &[&'static Field]) -> Result<(), TextError> {
        for other in earlier {
            if other.number == field.number || (other.oneof.is_some() && other.oneof == field.oneof) {
                return Err(self.lexer.error(Mistake::OnlyOneAllowed { field: field.name, earlier: other.name }));
            }
        }
        Ok(())
    }

    fn skip_unknown(&mut self, message: Option<&'static Message>, name: &'a str) -> Result<(), TextError> {
        if let Some(message) = message {
            self.check_may_skip(message, name).map_err(|mistake| self.lexer.error(mistake))?;
            self.skipped.entry(name).or_insert(Skipped { first: self.lexer, times: 0 }).times += 1;
        }
        let length = self.out.len();
        self.values(None)?;
        self.out.truncate(length);
        Ok(())
    }

    /// A field that a later TensorFlow added is skipped. A field that looks like a typo is an error.
    fn check_may_skip(&self, message: &'static Message, name: &str) -> Result<(), Mistake> {
        const MOST_UNKNOWN_NAMES: usize = 32;
        let outer_messages = ["tensorflow.GraphDef", "tensorflow.NodeDef"];
        if outer_messages.iter().any(|outer| Message::declared(outer).field_named(name).is_some()) {
            return Err(Mistake::MisplacedField { message: message.name(), name: name.to_owned() });
        }
        let is_field_number = name.starts_with(|first: char| first.is_ascii_digit());
        let closest = if is_field_number { None } else { words::closest(name, message.field_names()) };
        if closest.is_some() || self.skipped.len() >= MOST_UNKNOWN_NAMES {
            return Err(Mistake::UnknownField { message: message.name(), name: name.to_owned(), closest });
        }
        Ok(())
    }

    /// `[type.googleapis.com/tensorflow.AssetFileDef] { … }`
    fn expanded_any(&mut self, message: Option<&'static Message>, url: &'a str) -> Result<(), TextError> {
        let is_in_any = message.is_some_and(|message| message.name() == "Any");
        match url.rsplit_once('/').and_then(|(_, name)| Message::find(name)) {
            Some(packed) if is_in_any => {
                self.lexer.eat(b':');
                wire::put_bytes(&mut self.out, any::TYPE_URL, url.as_bytes());
                self.delimited(any::VALUE, |parser| parser.message(Some(packed)))
            }
            _ => self.skip_unknown(message, url),
        }
    }

    /// What follows a field's name: one value, or a list.
    fn values(&mut self, field: Option<&'static Field>) -> Result<(), TextError> {
        let has_colon = self.lexer.eat(b':');
        if !has_colon && field.is_some_and(|field| field.kind != Type::Message) {
            return Err(self.lexer.unexpected(Expected::Token(b':')));
        }
        let is_list = field.is_none_or(|field| field.repeated) && self.lexer.eat(b'[');
        if !is_list {
            return self.value(field);
        }
        while !self.lexer.eat(b']') {
            self.value(field)?;
            if self.lexer.peek() != Some(b']') {
                self.lexer.expect(b',')?;
            }
        }
        Ok(())
    }

    fn value(&mut self, field: Option<&'static Field>) -> Result<(), TextError> {
        let Some(field) = field else {
            return match self.lexer.peek() {
                Some(b'{' | b'<') => self.message(None),
                Some(b'"' | b'\'') => self.lexer.strings(&mut self.out),
                _ if self.lexer.word().is_empty() => Err(self.lexer.unexpected(Expected::AnyValue)),
                _ => Ok(()),
            };
        };
        match field.kind {
            Type::Message => self.delimited(field.number, |parser| parser.message(field.message())),
            Type::Bytes | Type::String => self.delimited(field.number, |parser| parser.string(field)),
            _ if !field.repeated => {
                wire::put_key(&mut self.out, field.number, field.wire_type());
                self.number(field)
            }
            _ => self.delimited(field.number, |parser| parser.packed_numbers(field)),
        }
    }

    /// A run of `float_val: …` lines is packed, as TensorFlow would write it.
    fn packed_numbers(&mut self, field: &'static Field) -> Result<(), TextError> {
        loop {
            self.number(field)?;
            let mut ahead = self.lexer;
            let run_goes_on = ahead.word() == field.name && ahead.eat(b':') && ahead.peek() != Some(b'[');
            if !run_goes_on {
                return Ok(());
            }
            self.lexer = ahead;
        }
    }

    fn message(&mut self, message: Option<&'static Message>) -> Result<(), TextError> {
        let closer = if self.lexer.eat(b'<') {
            b'>'
        } else {
            self.lexer.expect(b'{')?;
            b'}'
        };
        if self.depth == MAX_NESTING {
            return Err(self.lexer.error(Mistake::TooDeep));
        }
        self.depth += 1;
        self.fields(message, Some(closer))?;
        self.depth -= 1;
        Ok(())
    }

    fn string(&mut self, field: &'static Field) -> Result<(), TextError> {
        let start = self.out.len();
        let before = self.lexer;
        self.lexer.strings(&mut self.out)?;
        if field.kind == Type::String && str::from_utf8(&self.out[start..]).is_err() {
            return Err(before.error(Mistake::NotUtf8 { field: field.name }));
        }
        Ok(())
    }

    /// Writes a field whose length is known only once `fill` is done.
    fn delimited(
        &mut self,
        number: u32,
        fill: impl FnOnce(&mut Self) -> Result<(), TextError>,
    ) -> Result<(), TextError> {
        // This leaves one byte for the length, which is enough for most fields.
        wire::put_header(&mut self.out, number, 0);
        let start = self.out.len();
        fill(self)?;
        match self.out.len() - start {
            short @ ..0x80 => self.out[start - 1] = short as u8,
            long => {
                let mut length = Vec::new();
                wire::put_varint(&mut length, long as u64);
                self.out.splice(start - 1..start, length);
            }
        }
        Ok(())
    }

    fn number(&mut self, field: &'static Field) -> Result<(), TextError> {
        let mut before = self.lexer;
        let negative = self.lexer.eat(b'-');
        let word = self.lexer.word();
        let Some(bits) = bits_of(field, negative, word) else {
            if field.kind == Type::Enum && !word.is_empty() {
                let closest = words::closest(word, field.enum_values().iter().map(|&(name, _)| name));
                let mistake = Mistake::UnknownEnumValue { field: field.name, name: word.to_owned(), closest };
                return Err(self.lexer.error(mistake));
            }
            return Err(before.unexpected(Expected::Number { field: field.name, kind: field.kind }));
        };
        match field.wire_type() {
            WireType::Fixed32 => self.out.extend((bits as u32).to_le_bytes()),
            WireType::Fixed64 => self.out.extend(bits.to_le_bytes()),
            _ => wire::put_varint(&mut self.out, bits),
        }
        Ok(())
    }
}

/// A scalar as it goes on the wire. `None` if the word is no value of the field's type.
fn bits_of(field: &Field, negative: bool, word: &str) -> Option<u64> {
    let bits = match field.kind {
        Type::Float => (parse_real(negative, word)? as f32).to_bits().into(),
        Type::Double => parse_real(negative, word)?.to_bits(),
        Type::Bool if !negative => match word {
            "true" | "True" | "t" | "1" => 1,
            "false" | "False" | "f" | "0" => 0,
            _ => return None,
        },
        Type::Enum | Type::Int32 => match field.enum_values().iter().find(|&&(name, _)| name == word) {
            Some(&(_, number)) if !negative => number as u64,
            _ => i32::try_from(parse_integer(negative, word)?).ok()? as u64,
        },
        Type::Int64 => i64::try_from(parse_integer(negative, word)?).ok()? as u64,
        Type::Sint64 => zigzag(parse_integer(negative, word)?.try_into().ok()?),
        Type::Uint32 => u32::try_from(parse_integer(negative, word)?).ok()?.into(),
        Type::Uint64 | Type::Fixed64 => parse_integer(negative, word)?.try_into().ok()?,
        _ => return None,
    };
    Some(bits)
}

fn parse_real(negative: bool, word: &str) -> Option<f64> {
    let magnitude: f64 = match word.parse() {
        Ok(magnitude) => magnitude,
        Err(_) => word.strip_suffix(['f', 'F'])?.parse().ok()?,
    };
    Some(if negative { -magnitude } else { magnitude })
}

fn parse_integer(negative: bool, word: &str) -> Option<i128> {
    let parsed = match word.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&word[2..], 16),
        [b'0', _, ..] => u64::from_str_radix(word, 8),
        _ => word.parse(),
    };
    let magnitude = i128::from(parsed.ok()?);
    Some(if negative { -magnitude } else { magnitude })
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}
