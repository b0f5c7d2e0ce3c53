//! A path that is given as evidence. A graph can have as many refused merges as nodes, so each path must be short.

use itertools::Itertools;

/// Of a long path, this many nodes are kept at each end.
const KEPT_AT_EACH_END: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop<T> {
    At(T),
    /// Stands for a stretch of the path that is left out.
    Gap,
}

impl<T> Stop<T> {
    pub fn node(self) -> Option<T> {
        match self {
            Self::At(node) => Some(node),
            Self::Gap => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path<T>(Vec<Stop<T>>);

impl<T: Copy + PartialEq> Path<T> {
    /// Leaves out the middle of a long path, except for its first wall: a node that can join no cluster.
    pub fn new(stops: &[Stop<T>], is_wall: impl Fn(T) -> bool) -> Self {
        if stops.len() <= 2 * KEPT_AT_EACH_END + 1 {
            return Self(stops.to_vec());
        }
        let (first, rest) = stops.split_at(KEPT_AT_EACH_END);
        let (middle, last) = rest.split_at(rest.len() - KEPT_AT_EACH_END);
        let wall = middle.iter().position(|&stop| matches!(stop, Stop::At(node) if is_wall(node)));
        let mut kept = first.to_vec();
        for (index, &stop) in middle.iter().enumerate() {
            let stop = if wall == Some(index) { stop } else { Stop::Gap };
            if kept.last() != Some(&stop) {
                kept.push(stop);
            }
        }
        kept.extend(last);
        kept.dedup();
        Self(kept)
    }

    pub fn stops(&self) -> &[Stop<T>] {
        &self.0
    }

    pub fn nodes(&self) -> impl Iterator<Item = T> {
        self.0.iter().filter_map(|stop| stop.node())
    }

    /// The same path in other terms, without the nodes for which `convert` gives `None`.
    pub fn filter_map<U: PartialEq>(&self, convert: impl Fn(T) -> Option<U>) -> Path<U> {
        let stops = self.0.iter().filter_map(|&stop| match stop {
            Stop::At(node) => convert(node).map(Stop::At),
            Stop::Gap => Some(Stop::Gap),
        });
        Path(stops.dedup().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(length: usize, wall: usize) -> String {
        let path = Path::new(&(0..length).map(Stop::At).collect_vec(), |node| node == wall);
        let spell = |stop: &Stop<usize>| match stop {
            Stop::At(node) => node.to_string(),
            Stop::Gap => "…".to_owned(),
        };
        path.stops().iter().map(spell).join(" ")
    }

    #[test]
    fn a_long_path_keeps_its_ends_and_its_wall() {
        assert_eq!(shortened(25, 0), (0..25).join(" "));
        let (first, last) = ((0..12).join(" "), (88..100).join(" "));
        assert_eq!(shortened(100, 3), format!("{first} … {last}"));
        assert_eq!(shortened(100, 12), format!("{first} 12 … {last}"));
        assert_eq!(shortened(100, 50), format!("{first} … 50 … {last}"));
    }
}
