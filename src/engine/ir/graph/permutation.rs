//! An order of a tensor's axes, as a `Transpose` takes it.

use std::fmt;

use crate::base::words;

/// Axis `i` of the result is axis `self[i]` of the tensor that it is applied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Permutation {
    rank: u8,
    axes: [u8; Self::MAX_RANK],
}

impl Permutation {
    pub const MAX_RANK: usize = 8;

    fn from_axes(axes: impl IntoIterator<Item = usize>) -> Self {
        let mut permutation = Self { rank: 0, axes: [0; Self::MAX_RANK] };
        for (slot, axis) in permutation.axes.iter_mut().zip(axes) {
            *slot = axis as u8;
            permutation.rank += 1;
        }
        permutation
    }

    /// `None` unless `axes` has each number below its length once.
    pub fn new<T: Copy + TryInto<usize>>(axes: &[T]) -> Option<Self> {
        let numbers = || axes.iter().filter_map(|&axis| axis.try_into().ok());
        let has_each_axis = axes.len() <= Self::MAX_RANK && (0..axes.len()).all(|axis| numbers().any(|n| n == axis));
        has_each_axis.then(|| Self::from_axes(numbers()))
    }

    pub fn identity(rank: usize) -> Self {
        Self::from_axes(0..rank)
    }

    pub fn rank(self) -> usize {
        self.rank.into()
    }

    pub fn axes(self) -> impl Iterator<Item = usize> + Clone {
        self.axes.into_iter().take(self.rank()).map(usize::from)
    }

    pub fn is_identity(self) -> bool {
        self.axes().is_sorted()
    }

    /// This permutation, and then `next` on the result.
    pub fn then(self, next: Self) -> Self {
        Self::from_axes(next.axes().map(|axis| self.axes[axis].into()))
    }

    pub fn inverse(self) -> Self {
        Self::from_axes((0..self.rank()).map(|axis| self.position(axis)))
    }

    /// Where an axis ends up.
    pub fn position(self, axis: usize) -> usize {
        self.axes().position(|moved| moved == axis).unwrap_or(axis)
    }

    /// What the permutation does to a tensor that has only some of the axes.
    pub fn among(self, is_kept: impl Fn(usize) -> bool) -> Self {
        let renumbered = |axis: usize| (0..axis).filter(|&earlier| is_kept(earlier)).count();
        Self::from_axes(self.axes().filter(|&axis| is_kept(axis)).map(renumbered))
    }

    /// Reorders a list that has equally many entries for each axis.
    pub fn apply<T: Copy>(self, entries: &[T]) -> impl Iterator<Item = T> {
        let width = entries.len() / self.rank().max(1);
        self.axes().flat_map(move |axis| &entries[axis * width..][..width]).copied()
    }
}

impl fmt::Display for Permutation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&words::list(self.axes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permutations_compose_as_transposes_do() {
        let [first, swap] = [[0, 3, 1, 2], [1, 0, 2, 3]].map(|axes| Permutation::new(&axes).unwrap());
        let stepwise: String = swap.apply(&first.apply(&['N', 'H', 'W', 'C']).collect::<Vec<_>>()).collect();
        assert_eq!(first.then(swap).apply(&['N', 'H', 'W', 'C']).collect::<String>(), stepwise);
        assert_eq!(first.inverse().to_string(), "[0, 2, 3, 1]");
        assert_eq!(first.among(|axis| axis != 1).to_string(), "[0, 2, 1]");
        assert!([&[0, 0][..], &[1, 2], &[-1, 0]].iter().all(|axes| Permutation::new(axes).is_none()));
    }
}
