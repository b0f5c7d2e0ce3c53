//! A mistake in a text that a user has written, with its line.

use std::fmt::Display;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError {
    pub line: usize,
    pub cause: String,
}

/// Characters that come with pasted text and are hard to spot, each with the advice to give.
const LOOKALIKES: [(&[char], &str); 3] = [
    (&['\u{a0}', '\u{202f}'], "this line has a no-break space, where TOML needs a plain one"),
    (&['“', '”', '‘', '’'], "this line has curly quotes, where TOML needs straight ones"),
    (&['\\'], "in double quotes a backslash starts an escape, so put a Windows path in single quotes"),
];

impl LineError {
    pub fn at(text: &str, offset: usize, cause: impl Display) -> Self {
        Self { line: line_at(text.as_bytes(), offset), cause: cause.to_string() }
    }

    /// The parser's error, with advice if the line has a character that is likely to blame.
    pub fn of_toml(text: &str, error: &toml::de::Error) -> Self {
        let offset = error.span().map_or(0, |span| span.start);
        let line = line_at(text.as_bytes(), offset);
        let cause = match text.lines().nth(line - 1).and_then(advice_on_pasted) {
            Some(advice) => format!("{}; {advice}", error.message()),
            None => error.message().to_owned(),
        };
        Self { line, cause }
    }
}

fn advice_on_pasted(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        return Some("remove the ``` lines around it");
    }
    LOOKALIKES.into_iter().find(|(characters, _)| line.contains(*characters)).map(|(_, advice)| advice)
}

/// The line, counted from 1, that holds the byte at `offset`. A line ends in `\n`, `\r\n` or a lone `\r`.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    let before = &text[..offset.min(text.len())];
    let ends_line = |&at: &usize| before[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', before).filter(ends_line).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_character_that_breaks_toml_is_named() {
        for (text, cause) in [("a = 1\nb =\u{a0}2", "no-break space"), ("\na = “x”", "curly"), ("\n```toml", "```")]
        {
            let error = LineError::of_toml(text, &text.parse::<toml::Table>().unwrap_err()).to_string();
            assert!(error.starts_with("line 2: ") && error.contains(cause), "{error}");
        }
    }
}
