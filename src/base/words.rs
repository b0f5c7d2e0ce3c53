//! Wording that the window, the terminal and the report share.

use std::{
    fmt::Display,
    sync::{LazyLock, Mutex, PoisonError},
};

use foldhash::HashSet;
use itertools::Itertools;

/// A `&'static str` for a key or a title that is only known at run time. Each distinct text is stored once, for good.
pub fn intern(text: &str) -> &'static str {
    static KEPT: LazyLock<Mutex<HashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&known) = kept.get(text) {
        return known;
    }
    let leaked: &'static str = Box::leak(text.into());
    kept.insert(leaked);
    leaked
}

/// `1,234`
pub fn grouped(number: usize) -> String {
    let mut digits = number.to_string();
    let mut ungrouped = digits.len();
    while ungrouped > 3 {
        ungrouped -= 3;
        digits.insert(ungrouped, ',');
    }
    digits
}

/// `1 node`, `1,234 nodes`
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    [&grouped(number), " ", noun, plural].concat()
}

/// `512 B`, `1.5 KiB`, `48 MiB`
pub fn bytes(amount: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = amount.checked_ilog(1024).unwrap_or(0);
    let scaled = amount as f64 / 1024f64.powi(power as i32);
    format!("{} {}", two_digits(scaled), UNITS[power as usize])
}

/// `0.4 µs`, `870 µs`, `1.2 ms`, `35 s`
pub fn duration(micros: f64) -> String {
    let (scaled, unit) = match micros {
        ..999.5 => (micros, "µs"),
        ..999_500.0 => (micros / 1e3, "ms"),
        _ => (micros / 1e6, "s"),
    };
    format!("{} {unit}", two_digits(scaled))
}

/// `0.3%`, `34%`, for a share from 0 to 1.
pub fn percent(share: f64) -> String {
    format!("{}%", two_digits(100.0 * share))
}

/// One decimal below 10, and none from there on.
fn two_digits(number: f64) -> f64 {
    if number < 10.0 { (number * 10.0).round() / 10.0 } else { number.round() }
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

/// `a, b and c`
pub fn and_list(items: &[&str]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    match letters.next() {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => String::new(),
    }
}

/// With a capital and a full stop.
pub fn sentence(clause: &str) -> String {
    capitalized(clause) + "."
}

/// The candidate that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MOST_EDITS: usize = 4;
    const BYTES_PER_EDIT: usize = 3;
    // The edit distance takes quadratic time.
    const TOO_LONG: usize = 512;

    let typed = typed.to_lowercase();
    let allowed_edits = (typed.len() / BYTES_PER_EDIT).clamp(1, MOST_EDITS);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= allowed_edits && candidate.len() < TOO_LONG)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed_edits)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// ``; did you mean `x`?``, or nothing.
pub fn did_you_mean(candidate: Option<&str>) -> String {
    candidate.map(|candidate| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([count(1, "node"), count(1_234_567, "node")], ["1 node", "1,234,567 nodes"]);
        assert_eq!([0, 1023, 1536, 49_152, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 KiB", "48 KiB", "16 EiB"]);
        assert_eq!([0.0, 0.44, 999.6, 12_345.0, 2.5e6].map(duration), ["0 µs", "0.4 µs", "1 ms", "12 ms", "2.5 s"]);
    }

    #[test]
    fn only_near_words_are_suggested() {
        assert_eq!(closest("inptu", ["name", "input"]), Some("input"));
        assert_eq!(closest("weights", ["name", "input"]), None);
    }
}
