//! Finds the stretches of a sequence in which one block comes several times in a row.

use foldhash::HashMap;

const FEWEST: usize = 3;
/// Only so many later places of a symbol are tried as the start of the second block, and only so far away.
const TRIES: usize = 96;
const LONGEST_BLOCK: usize = 1024;
/// The search ends after this many comparisons for each symbol, so that it is linear for any input.
const EFFORT: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub start: usize,
    pub block: usize,
    pub count: usize,
}

impl Repeat {
    pub fn len(self) -> usize {
        self.block * self.count
    }
}

/// From left to right. They do not overlap.
pub fn find(symbols: &[u64]) -> Vec<Repeat> {
    let mut next = vec![None; symbols.len()];
    let mut seen = HashMap::default();
    symbols.iter().enumerate().rev().for_each(|(at, symbol)| next[at] = seen.insert(symbol, at));

    let (mut repeats, mut start, mut effort) = (Vec::new(), 0, 0);
    while start < symbols.len() && effort < EFFORT * symbols.len() {
        let mut best: Option<Repeat> = None;
        let seconds = std::iter::successors(next[start], |&at| next[at]).take(TRIES);
        for block in seconds.map(|second| second - start).take_while(|&block| block <= LONGEST_BLOCK) {
            // Several blocks taken as one cover no more.
            if best.is_some_and(|best| block % best.block == 0 && 2 * block <= best.len()) {
                continue;
            }
            let alike = symbols[start..].iter().zip(&symbols[start + block..]).take_while(|(a, b)| a == b).count();
            let repeat = Repeat { start, block, count: alike / block + 1 };
            effort += alike;
            if repeat.count >= FEWEST && best.is_none_or(|best| repeat.len() > best.len()) {
                best = Some(repeat);
            }
        }
        start += best.map_or(1, Repeat::len);
        repeats.extend(best);
    }
    repeats
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_block_that_covers_most_wins() {
        let found = |text: &str| {
            let repeats = find(&text.bytes().map(u64::from).collect::<Vec<_>>());
            repeats.iter().map(|repeat| (repeat.start, repeat.block, repeat.count)).collect::<Vec<_>>()
        };
        assert_eq!(found("xabcabcabcaby"), [(1, 3, 3)]);
        assert_eq!(found("aaabaaabaaab"), [(0, 4, 3)]);
        assert_eq!(found("aaaaxbcbcbc"), [(0, 1, 4), (5, 2, 3)]);
        assert_eq!(found("abab"), []);
    }
}
