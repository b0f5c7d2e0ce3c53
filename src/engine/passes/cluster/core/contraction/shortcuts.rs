//! Remembers the paths that took long to find, because many refused merges tend to share one.
//!
//! A weight that a long trunk and a thousand heads all read is refused a thousand times, each time for the path along
//! the trunk. So one group on such a path becomes its landmark, and the others get a shortcut to it. The two sides of
//! a later search then meet at the landmark as soon as each has touched the path. Merges never break a path, so a
//! shortcut stays true.

use super::{Contraction, DOWN, UP, search::Step};

impl Contraction {
    /// `steps` lead from one group to another, through at least one more.
    pub(super) fn remember(&mut self, steps: &[Step], is_wall: impl Fn(usize) -> bool) {
        let [first, .., last] = *steps else { return };
        // A search follows a group's last edge first. A second copy of an edge does no harm.
        for (way, step) in [(DOWN, first), (UP, last.reversed())] {
            if step.is_edge() {
                let end = self.group(step.from);
                self.edges[end][way].push((step.from, step.to));
            }
        }

        let (above, below) = steps.split_at(landmark(steps, is_wall));
        self.add_shortcuts(DOWN, above[1..].iter().rev().copied());
        self.add_shortcuts(UP, below[..below.len() - 1].iter().map(|step| step.reversed()));
    }

    /// `steps` point at the landmark, and the one that arrives there is first.
    fn add_shortcuts(&mut self, way: usize, steps: impl Iterator<Item = Step>) {
        let mut onward: Option<Step> = None;
        for step in steps {
            let shortcut = match onward {
                Some(onward) => Step { from: step.from, to: onward.to, length: step.length + onward.length },
                None => step,
            };
            onward = Some(shortcut);
            let group = self.group(shortcut.from);
            self.shortcuts[group][way] = Some(shortcut);
        }
    }
}

/// The index of the step that leaves the landmark, which is never the first.
///
/// The evidence of later refusals shows the landmark, so a wall is best. The middle serves the most searches.
fn landmark(steps: &[Step], is_wall: impl Fn(usize) -> bool) -> usize {
    let middle = steps.iter().map(|step| step.length).sum::<usize>() / 2;
    let (mut distance, mut choices) = (0, Vec::new());
    for index in 1..steps.len() {
        distance += steps[index - 1].length;
        choices.push((!is_wall(steps[index].from), distance.abs_diff(middle), index));
    }
    choices.into_iter().min().map_or(1, |(_, _, index)| index)
}
