//! The ranks at which a tensor has a layout, and sets of ranks.

/// NHWC or NCHW. Where no particular tensor is meant, a layout goes by its name at this rank.
/// The rank of the data of a 1-D convolution, which is an image only between an `ExpandDims` and a `Squeeze`.
pub const SEQUENCE_RANK: usize = 3;
pub const IMAGE_RANK: usize = 4;
/// NDHWC or NCDHW.
pub const VOLUME_RANK: usize = 5;
pub const LAYOUT_RANKS: [usize; 2] = [IMAGE_RANK, VOLUME_RANK];

/// A set of ranks below 16, with one bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankSet(u16);

impl RankSet {
    pub const EMPTY: Self = Self(0);

    pub fn only(rank: usize) -> Self {
        Self(1 << rank)
    }

    pub fn contains(self, rank: usize) -> bool {
        rank < u16::BITS as usize && self.includes(Self::only(rank))
    }

    pub fn includes(self, other: Self) -> bool {
        self.union(other) == self
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<usize> for RankSet {
    fn from_iter<I: IntoIterator<Item = usize>>(ranks: I) -> Self {
        ranks.into_iter().map(Self::only).fold(Self::EMPTY, Self::union)
    }
}

/// The position of an axis that may be counted from the end. `None` if a tensor of this rank has no such axis.
pub fn normalize_axis(axis: i64, rank: usize) -> Option<usize> {
    let rank = rank as i64;
    if (-rank..rank).contains(&axis) { Some(axis.rem_euclid(rank) as usize) } else { None }
}
