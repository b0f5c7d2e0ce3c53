//! Text to wire bytes.

use std::collections::BTreeMap;

use super::{TextError, lexer::Lexer};
use crate::{
    base::words,
    engine::ir::{Container, wire, wire::WireType},
    formats::schema::{Field, MAX_NESTING, Message, SCHEMA, Type},
};

pub struct Parsed {
    pub container: Container,
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
}

type Outcome = Result<(), TextError>;

/// The first field's name tells which message the text holds.
pub fn parse_container(text: &[u8]) -> Result<Parsed, TextError> {
    let mut lexer = Lexer::new(text);
    // C++ protobuf puts a marker before debug output.
    if lexer.next_word().starts_with("goo.gle/") {
        lexer.word();
    }
    if lexer.peek().is_none() {
        return Err(lexer.error("it is empty but for comments"));
    }
    let first = lexer.next_word();
    let roots = [
        (Container::GraphDef, "tensorflow.GraphDef"),
        (Container::MetaGraph, "tensorflow.MetaGraphDef"),
        (Container::SavedModel, "tensorflow.SavedModel"),
    ];
    let mut roots = roots.into_iter().map(|(container, name)| (container, SCHEMA.declared(name)));
    let Some((container, root)) = roots.find(|(_, root)| root.fields.iter().any(|field| field.name == first)) else {
        return Err(lexer.unexpected("the start of a TensorFlow GraphDef, MetaGraph or SavedModel, such as `node`"));
    };

    let mut parser = Parser { lexer, out: Vec::new(), depth: 0, skipped: BTreeMap::new() };
    parser.fields(Some(root), None)?;
    let warning = |(name, (at, times)): (&str, (Lexer, usize))| {
        format!("line {}: skipped the unknown field `{name}` ({})", at.line(), words::count(times, "time"))
    };
    Ok(Parsed { container, bytes: parser.out, warnings: parser.skipped.into_iter().map(warning).collect() })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    out: Vec<u8>,
    depth: usize,
    /// By name: where an unknown field is first, and how often it comes.
    skipped: BTreeMap<&'a str, (Lexer<'a>, usize)>,
}

impl<'a> Parser<'a> {
    /// Reads fields up to `closer`, or to the end of the text. Those of an unknown message are passed over.
    fn fields(&mut self, message: Option<&'static Message>, closer: Option<u8>) -> Outcome {
        let mut given: Vec<&Field> = Vec::new();
        while self.lexer.peek() != closer {
            let is_bracketed = self.lexer.eat(b'[');
            let name = self.lexer.word();
            if name.is_empty() {
                return Err(self.lexer.unexpected(if closer.is_some() {
                    "a field or a closing bracket"
                } else {
                    "a field"
                }));
            }
            if is_bracketed {
                self.lexer.expect(b']')?;
                self.expanded_any(message, name)?;
            } else if let Some(field) =
                message.and_then(|message| message.fields.iter().find(|field| field.name == name))
            {
                let excludes = |other: &&&Field| {
                    other.number == field.number || other.oneof.is_some() && other.oneof == field.oneof
                };
                if let Some(other) = given.iter().find(excludes) {
                    return Err(self
                        .lexer
                        .error(format!("`{name}` cannot follow `{}` here: only one is allowed", other.name)));
                }
                given.extend((!field.repeated).then_some(field));
                self.values(Some(field))?;
            } else {
                self.unknown(message, name)?;
            }
            let _ = self.lexer.eat(b',') || self.lexer.eat(b';');
        }
        closer.map_or(Ok(()), |closer| self.lexer.expect(closer))
    }

    /// A field that a later TensorFlow added is skipped. One that looks like a slip of the hand is an error.
    fn unknown(&mut self, message: Option<&Message>, name: &'a str) -> Outcome {
        const MOST_NAMES: usize = 32;
        if let Some(message) = message {
            let near = words::closest(name, message.fields.iter().map(|field| field.name.as_str()));
            let near = near.filter(|_| !name.starts_with(|c: char| c.is_ascii_digit()));
            let outer = SCHEMA
                .declared("tensorflow.GraphDef")
                .fields
                .iter()
                .chain(&SCHEMA.declared("tensorflow.NodeDef").fields);
            let misplaced = outer.map(|field| &field.name).any(|known| known == name);
            if near.is_some() || misplaced || self.skipped.len() >= MOST_NAMES {
                let advice = if misplaced {
                    "; is a bracket missing, or one too many?".to_owned()
                } else {
                    words::did_you_mean(near)
                };
                return Err(self.lexer.error(format!("{} has no field `{name}`{advice}", message.name())));
            }
            self.skipped.entry(name).or_insert((self.lexer, 0)).1 += 1;
        }
        let length = self.out.len();
        self.values(None)?;
        self.out.truncate(length);
        Ok(())
    }

    /// `[type.googleapis.com/tensorflow.AssetFileDef] { … }`
    fn expanded_any(&mut self, message: Option<&Message>, url: &'a str) -> Outcome {
        let packed = url.rsplit_once('/').and_then(|(_, name)| SCHEMA.find(name));
        let Some(packed) = packed.filter(|_| message.is_some_and(|message| message.name() == "Any")) else {
            return self.unknown(message, url);
        };
        self.lexer.eat(b':');
        wire::put_bytes(&mut self.out, 1, url.as_bytes());
        self.delimited(2, |parser| parser.message(Some(packed)))
    }

    /// What follows a field's name: one value, or a list.
    fn values(&mut self, field: Option<&'static Field>) -> Outcome {
        if !self.lexer.eat(b':') && field.is_some_and(|field| field.kind != Type::Message) {
            return Err(self.lexer.unexpected("`:`"));
        }
        if !(field.is_none_or(|field| field.repeated) && self.lexer.eat(b'[')) {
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

    fn value(&mut self, field: Option<&'static Field>) -> Outcome {
        let Some(field) = field else {
            return match self.lexer.peek() {
                Some(b'{' | b'<') => self.message(None),
                Some(b'"' | b'\'') => self.lexer.strings(&mut self.out),
                _ if self.lexer.word().is_empty() => Err(self.lexer.unexpected("a value")),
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
            // A run of `float_val: …` lines is packed, as TensorFlow would write it.
            _ => self.delimited(field.number, |parser| {
                loop {
                    parser.number(field)?;
                    let mut ahead = parser.lexer;
                    if ahead.word() != field.name || !ahead.eat(b':') || ahead.peek() == Some(b'[') {
                        return Ok(());
                    }
                    parser.lexer = ahead;
                }
            }),
        }
    }

    fn message(&mut self, message: Option<&'static Message>) -> Outcome {
        let closer = if self.lexer.eat(b'<') { b'>' } else { self.lexer.expect(b'{').map(|()| b'}')? };
        if self.depth == MAX_NESTING {
            return Err(self.lexer.error(format!("messages are nested deeper than the limit of {MAX_NESTING}")));
        }
        self.depth += 1;
        self.fields(message, Some(closer))?;
        self.depth -= 1;
        Ok(())
    }

    fn string(&mut self, field: &Field) -> Outcome {
        let (start, at) = (self.out.len(), self.lexer);
        self.lexer.strings(&mut self.out)?;
        if field.kind == Type::String && str::from_utf8(&self.out[start..]).is_err() {
            return Err(at.error(format!("`{}` is not valid UTF-8; save the file in that encoding", field.name)));
        }
        Ok(())
    }

    /// Writes a field whose length is known only once `fill` is done.
    fn delimited(&mut self, number: u32, fill: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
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

    fn number(&mut self, field: &Field) -> Outcome {
        let mut at = self.lexer;
        let negative = self.lexer.eat(b'-');
        let word = self.lexer.word();
        let Some(bits) = bits_of(field, negative, word) else {
            if field.kind == Type::Enum && !word.is_empty() {
                let near = words::closest(word, field.enum_values().iter().map(|(name, _)| name.as_str()));
                return Err(self.lexer.error(format!(
                    "`{word}` is not a value of `{}`{}",
                    field.name,
                    words::did_you_mean(near)
                )));
            }
            let kind = field.kind.as_str_name().trim_start_matches("TYPE_").to_lowercase();
            return Err(at.unexpected(&format!("a value of type {kind} for `{}`", field.name)));
        };
        match field.wire_type() {
            WireType::Fixed32 => self.out.extend((bits as u32).to_le_bytes()),
            WireType::Fixed64 => self.out.extend(bits.to_le_bytes()),
            _ => wire::put_varint(&mut self.out, bits),
        }
        Ok(())
    }
}

fn bits_of(field: &Field, negative: bool, word: &str) -> Option<u64> {
    let real = || {
        let magnitude: f64 = word.parse().ok().or_else(|| word.strip_suffix(['f', 'F'])?.parse().ok())?;
        Some(if negative { -magnitude } else { magnitude })
    };
    let whole = || {
        let magnitude = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&word[2..], 16),
            [b'0', _, ..] => u64::from_str_radix(word, 8),
            _ => word.parse(),
        };
        magnitude.ok().map(|magnitude| if negative { -i128::from(magnitude) } else { magnitude.into() })
    };
    Some(match (field.kind, word) {
        (Type::Float, _) => (real()? as f32).to_bits().into(),
        (Type::Double, _) => real()?.to_bits(),
        (Type::Bool, "true" | "True" | "t" | "1") if !negative => 1,
        (Type::Bool, "false" | "False" | "f" | "0") if !negative => 0,
        (Type::Enum | Type::Int32, _) => {
            let named = field.enum_values().iter().find(|(name, _)| name == word && !negative);
            named.map(|&(_, number)| number).or_else(|| whole()?.try_into().ok())? as u64
        }
        (Type::Int64, _) => i64::try_from(whole()?).ok()? as u64,
        (Type::Sint64, _) => i64::try_from(whole()?).ok().map(|value| (value << 1 ^ value >> 63) as u64)?,
        (Type::Uint32, _) => u32::try_from(whole()?).ok()?.into(),
        (Type::Uint64 | Type::Fixed64, _) => whole()?.try_into().ok()?,
        _ => return None,
    })
}
