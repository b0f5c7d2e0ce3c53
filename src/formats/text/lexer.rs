//! The tokens of the text format.

use super::TextError;
use crate::base::line_error::line_at;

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

    pub fn error(&self, cause: impl Into<String>) -> TextError {
        TextError { line: self.line(), cause: cause.into() }
    }

    pub fn unexpected(&mut self, wanted: &str) -> TextError {
        if self.peek().is_none() {
            return self.error(format!("the file is cut short: it ends where {wanted} belongs"));
        }
        let found = match self.next_word() {
            "" => String::from_utf8_lossy(&self.rest[..self.rest.len().min(4)]).chars().take(1).collect(),
            word => word.chars().take(40).collect::<String>(),
        };
        self.error(format!("expected {wanted}, and found `{}`", found.escape_debug().to_string().replace("\\\"", "\"")))
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.rest {
                [b' ' | b'\t'..=b'\r', tail @ ..] => self.rest = tail,
                // A no-break space comes with text copied from a web page, and Ctrl-Z ends some Windows files.
                [0xc2, 0xa0, tail @ ..] | [0x1a, tail @ ..] => self.rest = tail,
                [b'#', ..] => {
                    self.rest = &self.rest[memchr::memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len())..]
                }
                _ => return self.rest.first().copied(),
            }
        }
    }

    pub fn eat(&mut self, token: u8) -> bool {
        let found = self.peek() == Some(token);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    pub fn expect(&mut self, token: u8) -> Result<(), TextError> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{}`", char::from(token)))) }
    }

    /// A name, a number or a type's URL; empty if none is next.
    pub fn word(&mut self) -> &'a str {
        self.peek();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'+' | b'-');
        let (word, rest) =
            self.rest.split_at(self.rest.iter().position(|byte| !is_part(byte)).unwrap_or(self.rest.len()));
        self.rest = rest;
        str::from_utf8(word).unwrap_or_default()
    }

    /// What [`Self::word`] would give.
    pub fn next_word(mut self) -> &'a str {
        self.word()
    }

    fn at_string(&mut self) -> bool {
        matches!(self.peek(), Some(b'"' | b'\''))
    }

    /// Appends the bytes of one or more adjacent strings.
    pub fn strings(&mut self, out: &mut Vec<u8>) -> Result<(), TextError> {
        if !self.at_string() {
            return Err(self.unexpected("a string in quotes"));
        }
        while self.at_string() {
            let quote = self.next().unwrap_or_default();
            loop {
                match self.rest.first() {
                    None => return Err(self.error("the file is cut short: it ends inside a string")),
                    Some(b'\n' | b'\r') => return Err(self.error("a string is not closed before the end of the line")),
                    _ => {}
                }
                match self.next().unwrap_or_default() {
                    b'\\' => {
                        self.escape(out).ok_or_else(|| self.error("a string has a backslash that starts no escape"))?
                    }
                    byte if byte == quote => break,
                    byte => out.push(byte),
                }
            }
        }
        Ok(())
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// At least one digit, and at most `most`.
    fn digits(&mut self, radix: u32, most: usize) -> Option<u32> {
        let mut value = None;
        for _ in 0..most {
            let Some(digit) = self.rest.first().and_then(|&byte| char::from(byte).to_digit(radix)) else { break };
            value = Some(value.unwrap_or(0) * radix + digit);
            self.next();
        }
        value
    }

    fn escape(&mut self, out: &mut Vec<u8>) -> Option<()> {
        let byte = match self.digits(8, 3) {
            Some(octal) => octal.try_into().ok()?,
            None => match self.next()? {
                b'x' | b'X' => self.digits(16, 2)? as u8,
                letter @ (b'u' | b'U') => {
                    let character = char::from_u32(self.digits(16, if letter == b'u' { 4 } else { 8 })?)?;
                    out.extend(character.encode_utf8(&mut [0; 4]).bytes());
                    return Some(());
                }
                letter @ (b'\\' | b'\'' | b'"' | b'?') => letter,
                letter => 7 + b"abtnvfr".iter().position(|&known| known == letter)? as u8,
            },
        };
        out.push(byte);
        Some(())
    }
}
