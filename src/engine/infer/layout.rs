//! The order of a tensor's axes.

use crate::engine::ir::{Node, Permutation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    ChannelsLast,
    ChannelsFirst,
}

impl Layout {
    pub fn name(self, rank: usize) -> &'static str {
        match (self, rank) {
            (Self::ChannelsLast, 5) => "NDHWC",
            (Self::ChannelsLast, _) => "NHWC",
            (Self::ChannelsFirst, 5) => "NCDHW",
            (Self::ChannelsFirst, _) => "NCHW",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::ChannelsLast => Self::ChannelsFirst,
            Self::ChannelsFirst => Self::ChannelsLast,
        }
    }

    /// What a node's `data_format` says. An op without one is channels-last; a packed format is neither.
    pub fn of(node: &Node) -> Option<Self> {
        match node.text_attr("data_format") {
            None | Some("NHWC" | "NDHWC") => Some(Self::ChannelsLast),
            Some("NCHW" | "NCDHW") => Some(Self::ChannelsFirst),
            Some(_) => None,
        }
    }

    /// The permutation of the `Transpose` that turns this layout into the other.
    pub fn axes_to_other(self, rank: usize) -> &'static [usize] {
        match (self, rank) {
            (Self::ChannelsLast, 5) => &[0, 4, 1, 2, 3],
            (Self::ChannelsLast, _) => &[0, 3, 1, 2],
            (Self::ChannelsFirst, 5) => &[0, 2, 3, 4, 1],
            (Self::ChannelsFirst, _) => &[0, 2, 3, 1],
        }
    }

    /// [`Self::axes_to_other`], as a [`Permutation`].
    pub fn change(self, rank: usize) -> Permutation {
        Permutation::new(self.axes_to_other(rank)).unwrap_or(Permutation::identity(rank))
    }

    /// The layout that a `Transpose` by `order` turns into the other layout. `None` for any other permutation.
    pub fn converted_by(order: Permutation) -> Option<Self> {
        [Self::ChannelsLast, Self::ChannelsFirst].into_iter().find(|from| from.change(order.rank()) == order)
    }

    pub fn channel_axis(self, rank: usize) -> usize {
        match self {
            Self::ChannelsLast => rank.saturating_sub(1),
            Self::ChannelsFirst => 1,
        }
    }

    pub fn spatial_axes(self, rank: usize) -> std::ops::Range<usize> {
        match self {
            Self::ChannelsLast => 1..rank.saturating_sub(1),
            Self::ChannelsFirst => 2..rank,
        }
    }
}
