//! Remembers the paths that took long to find, because many refused merges tend to share one.
//!
//! Take a weight that is read by a long trunk of layers, and by a thousand heads below that trunk. Its merge with each
//! head is refused, each time for the path along the trunk. So one group on such a path becomes its *landmark*, and the
//! other groups get a shortcut to the landmark:
//!
//! ```text
//! the path:        upper → a → b → landmark → c → d → lower
//! going down:      a ⇒ landmark,  b ⇒ landmark
//! going up:        d ⇒ landmark,  c ⇒ landmark
//! ```
//!
//! The two sides of a later search then meet at the landmark as soon as each has touched the path. Merges never break a
//! path, so a shortcut stays true.

use super::{Contraction, Direction, IncidentEdge, search::Step};

impl Contraction {
    /// `steps` lead from one group to another, through at least one more.
    pub(super) fn remember_path(&mut self, steps: &[Step], is_wall: impl Fn(usize) -> bool) {
        let [first, .., last] = *steps else { return };
        self.follow_first_next_time(Direction::Down, first);
        self.follow_first_next_time(Direction::Up, last.reversed());

        let (above, below) = steps.split_at(landmark(steps, is_wall));
        self.add_shortcuts(Direction::Down, above[1..].iter().rev().copied());
        self.add_shortcuts(Direction::Up, below[..below.len() - 1].iter().map(|step| step.reversed()));
    }

    /// A search starts with a group's last edge, so this appends the edge again. The second copy does no harm.
    fn follow_first_next_time(&mut self, direction: Direction, step: Step) {
        if step.is_edge() {
            let group = self.group(step.from);
            self.edges[group][direction].push(IncidentEdge { own_end: step.from, far_end: step.to });
        }
    }

    /// Each of `steps` points towards the landmark. The step that arrives there is first, and the farthest is last.
    fn add_shortcuts(&mut self, direction: Direction, steps: impl Iterator<Item = Step>) {
        let mut rest_of_path: Option<Step> = None;
        for step in steps {
            let shortcut = match rest_of_path {
                Some(rest) => Step { from: step.from, to: rest.to, length: step.length + rest.length },
                None => step,
            };
            rest_of_path = Some(shortcut);
            let group = self.group(shortcut.from);
            self.shortcuts[group][direction] = Some(shortcut);
        }
    }
}

/// The index of the step that leaves the landmark. That is never the first step.
///
/// A wall is the best landmark, since the evidence of later refusals shows the landmark. Among equals, the one nearest
/// to the middle of the path serves the most searches.
fn landmark(steps: &[Step], is_wall: impl Fn(usize) -> bool) -> usize {
    let middle = steps.iter().map(|step| step.length).sum::<usize>() / 2;
    let mut distance = 0;
    let mut choices = Vec::new();
    for index in 1..steps.len() {
        distance += steps[index - 1].length;
        let can_merge = !is_wall(steps[index].from);
        choices.push((can_merge, distance.abs_diff(middle), index));
    }
    choices.into_iter().min().map_or(1, |(_, _, index)| index)
}
