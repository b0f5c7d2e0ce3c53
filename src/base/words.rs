//! Wording that the window, the terminal and the report share.

use std::{
    fmt::Display,
    sync::{LazyLock, Mutex, PoisonError},
};

use foldhash::HashSet;
use itertools::Itertools;

/// For a key or a title that a trace keeps for good. Each distinct one is stored once.
pub fn lasting(text: &str) -> &'static str {
    static KEPT: LazyLock<Mutex<HashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let text = kept.get(text).copied().unwrap_or_else(|| Box::leak(text.into()));
    kept.insert(text);
    text
}

/// `1,234`
pub fn grouped(number: usize) -> String {
    let mut digits = number.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

/// `1 node`, `1,234 nodes`
pub fn count(number: usize, noun: &str) -> String {
    [grouped(number).as_str(), " ", noun, if number == 1 { "" } else { "s" }].concat()
}

/// `512 B`, `1.5 KiB`, `48 MiB`
pub fn bytes(amount: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = amount.checked_ilog(1024).unwrap_or(0);
    let scaled = amount as f64 / 1024f64.powi(power as i32);
    let digits = if scaled < 10.0 { (scaled * 10.0).round() / 10.0 } else { scaled.round() };
    format!("{digits} {}", UNITS[power as usize])
}

/// `[0, 3, 1, 2]`
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().format(", "))
}

/// `a, b, c and 9 more`
pub fn first_of(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(most).join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {} more", grouped(more)),
    }
}

/// With a capital and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= allowed && candidate.len() < 512)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// ``; did you mean `x`?``, or nothing.
pub fn did_you_mean(candidate: Option<&str>) -> String {
    candidate.map(|candidate| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}

/// The number of the line that a byte of a text is on.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    let before = &text[..offset.min(text.len())];
    let ends_line = |&at: &usize| before[at] == b'\n' || text.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', before).filter(ends_line).count()
}

/// `line 3: cause`
pub fn at_line(text: &str, offset: usize, cause: &str) -> String {
    format!("line {}: {cause}", line_at(text.as_bytes(), offset))
}

/// With the character that is likely to blame, if it came with pasted text and is hard to see.
pub fn toml_error(text: &str, error: &toml::de::Error) -> String {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.lines().nth(line_at(text.as_bytes(), offset) - 1).unwrap_or_default();
    let lookalikes = [
        (&['\u{a0}', '\u{202f}'][..], "; this line has a no-break space, where TOML needs a plain one"),
        (&['“', '”', '‘', '’'], "; this line has curly quotes, where TOML needs straight ones"),
        (&['\\'], "; in double quotes a backslash starts an escape, so put a Windows path in single quotes"),
    ];
    let lookalike = lookalikes.into_iter().find(|(characters, _)| line.contains(*characters));
    let advice = match line.starts_with("```") {
        true => "; remove the ``` lines around it",
        false => lookalike.map_or("", |(_, advice)| advice),
    };
    at_line(text, offset, error.message()) + advice
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([count(1, "node"), count(1_234_567, "node")], ["1 node", "1,234,567 nodes"]);
        assert_eq!([0, 1023, 1536, 49_152, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 KiB", "48 KiB", "16 EiB"]);
    }

    #[test]
    fn a_pasted_character_that_breaks_toml_is_named() {
        for (text, cause) in [("a = 1\nb =\u{a0}2", "no-break space"), ("\na = “x”", "curly"), ("\n```toml", "```")]
        {
            let error = toml_error(text, &text.parse::<toml::Table>().unwrap_err());
            assert!(error.starts_with("line 2: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("inptu", ["name", "input"]), Some("input"));
        assert_eq!(closest("weights", ["name", "input"]), None);
    }
}
