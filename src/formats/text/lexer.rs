//! The tokens of the text format.

use super::error::{Expected, Mistake, TextError};
use crate::base::line_error::line_at;

/// A position in the text. A copy looks ahead, or remembers where something began.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, rest: text }
    }

    pub fn line(&self) -> usize {
        line_at(self.text, self.text.len() - self.rest.len())
    }

    pub fn error(&self, mistake: Mistake) -> TextError {
        TextError { line: self.line(), mistake: Box::new(mistake) }
    }

    pub fn unexpected(&mut self, expected: Expected) -> TextError {
        const MOST_QUOTED: usize = 40;
        const LONGEST_CHARACTER: usize = 4;
        if self.peek().is_none() {
            return self.error(Mistake::EndsEarly(expected));
        }
        let found = match self.peek_word() {
            "" => {
                let start = &self.rest[..self.rest.len().min(LONGEST_CHARACTER)];
                String::from_utf8_lossy(start).chars().take(1).collect()
            }
            word => word.chars().take(MOST_QUOTED).collect(),
        };
        self.error(Mistake::Unexpected { expected, found })
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest {
                [b' ' | b'\t'..=b'\r', tail @ ..] => self.rest = tail,
                // A no-break space comes with text copied from a web page, and Ctrl-Z ends some Windows files.
                [0xc2, 0xa0, tail @ ..] | [0x1a, tail @ ..] => self.rest = tail,
                [b'#', ..] => {
                    let end_of_line = memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len());
                    self.rest = &self.rest[end_of_line..];
                }
                _ => return self.rest.first().copied(),
            }
        }
    }

    /// Passes over the next token if it is `token`.
    pub fn eat(&mut self, token: u8) -> bool {
        let found = self.peek() == Some(token);
        if found {
            self.rest = &self.rest[1..];
        }
        found
    }

    pub fn expect(&mut self, token: u8) -> Result<(), TextError> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(Expected::Token(token))) }
    }

    /// A name, a number or a type's URL; empty if none is next.
    pub fn word(&mut self) -> &'a str {
        self.peek();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'+' | b'-');
        let length = self.rest.iter().position(|byte| !is_part(byte)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        str::from_utf8(word).unwrap_or_default()
    }

    /// What [`Self::word`] would give.
    pub fn peek_word(mut self) -> &'a str {
        self.word()
    }

    fn at_string(&mut self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// Appends the bytes of one or more adjacent strings.
    pub fn strings(&mut self, out: &mut Vec<u8>) -> Result<(), TextError> {
        if !self.at_string() {
            return Err(self.unexpected(Expected::String));
        }
        while self.at_string() {
            let quote = self.next_byte().unwrap_or_default();
            loop {
                let Some((&byte, rest)) = self.rest.split_first() else {
                    return Err(self.error(Mistake::EndsInString));
                };
                if matches!(byte, b'\n' | b'\r') {
                    return Err(self.error(Mistake::UnclosedString));
                }
                self.rest = rest;
                match byte {
                    b'\\' => self.escape(out).ok_or_else(|| self.error(Mistake::BadEscape))?,
                    _ if byte == quote => break,
                    _ => out.push(byte),
                }
            }
        }
        Ok(())
    }

    fn next_byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// At least one digit, and at most `most`.
    fn digits(&mut self, radix: u32, most: usize) -> Option<u32> {
        let mut value = None;
        for _ in 0..most {
            let Some(digit) = self.rest.first().and_then(|&byte| char::from(byte).to_digit(radix)) else { break };
            value = Some(value.unwrap_or(0) * radix + digit);
            self.next_byte();
        }
        value
    }

    /// Appends what the text after a backslash stands for. `None` if that text is no escape.
    fn escape(&mut self, out: &mut Vec<u8>) -> Option<()> {
        if let Some(octal) = self.digits(8, 3) {
            out.push(octal.try_into().ok()?);
            return Some(());
        }
        let byte = match self.next_byte()? {
            b'x' | b'X' => self.digits(16, 2)? as u8,
            letter @ (b'u' | b'U') => {
                let most_digits = if letter == b'u' { 4 } else { 8 };
                let character = char::from_u32(self.digits(16, most_digits)?)?;
                out.extend(character.encode_utf8(&mut [0; 4]).bytes());
                return Some(());
            }
            literal @ (b'\\' | b'\'' | b'"' | b'?') => literal,
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            _ => return None,
        };
        out.push(byte);
        Some(())
    }
}
