//! Finds the stretches of a sequence in which one block comes several times in a row.

use foldhash::HashMap;

/// A block must come this often.
const MIN_COUNT: usize = 3;
/// Only so many later places of a symbol are tried as the start of the second block, and only so far away.
const TRIES: usize = 96;
const LONGEST_BLOCK: usize = 1024;
/// The search ends after this many comparisons for each symbol, so that it is linear for any input.
const EFFORT: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub start: usize,
    /// The length of one block.
    pub block: usize,
    pub count: usize,
}

impl Repeat {
    pub fn len(self) -> usize {
        self.block * self.count
    }
}

/// The repeats from left to right. They do not overlap.
pub fn find(symbols: &[u64]) -> Vec<Repeat> {
    let mut search = Search::new(symbols);
    let mut repeats = Vec::new();
    let mut start = 0;
    while start < symbols.len() && search.comparisons < EFFORT * symbols.len() {
        match search.longest_from(start) {
            Some(repeat) => {
                start += repeat.len();
                repeats.push(repeat);
            }
            None => start += 1,
        }
    }
    repeats
}

struct Search<'a> {
    symbols: &'a [u64],
    /// By position: where the same symbol comes next.
    next: Vec<Option<usize>>,
    comparisons: usize,
}

impl<'a> Search<'a> {
    fn new(symbols: &'a [u64]) -> Self {
        let mut next = vec![None; symbols.len()];
        let mut seen_at = HashMap::default();
        for (position, symbol) in symbols.iter().enumerate().rev() {
            next[position] = seen_at.insert(symbol, position);
        }
        Self { symbols, next, comparisons: 0 }
    }

    fn longest_from(&mut self, start: usize) -> Option<Repeat> {
        let symbols = &self.symbols[start..];
        let mut best: Option<Repeat> = None;
        let second_starts = std::iter::successors(self.next[start], |&at| self.next[at]).take(TRIES);
        for block in second_starts.map(|second| second - start).take_while(|&block| block <= LONGEST_BLOCK) {
            // Several blocks taken as one cover no more.
            if best.is_some_and(|best| block % best.block == 0 && 2 * block <= best.len()) {
                continue;
            }
            let alike = symbols.iter().zip(&symbols[block..]).take_while(|(a, b)| a == b).count();
            self.comparisons += alike;
            let repeat = Repeat { start, block, count: alike / block + 1 };
            if repeat.count >= MIN_COUNT && best.is_none_or(|best| repeat.len() > best.len()) {
                best = Some(repeat);
            }
        }
        best
    }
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
