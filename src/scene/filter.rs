//! Which nodes a scene has.

use std::collections::VecDeque;

use itertools::Itertools;

use super::Outline;
use crate::engine::ir::NodeId;

/// A focus shows at most this many nodes in each direction, the nearest first.
const MAX_IN_FOCUS: usize = 60;
const NEIGHBOUR_HOPS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    All,
    /// The changed nodes and their neighbours, if there are any.
    Changes,
    Focus(NodeId, Reach),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Neighbours,
    Inputs,
    Consumers,
}

#[derive(Clone, Copy)]
enum Direction {
    Upstream,
    Downstream,
}

impl Filter {
    /// By node: whether it is shown. `None` if all are.
    pub(super) fn shown(self, outline: &Outline, id_bound: usize) -> Option<Vec<bool>> {
        match self {
            Self::Changes if outline.has_changes() => Some(changes_and_neighbours(outline, id_bound)),
            Self::Focus(id, reach) => focus(outline, id, reach, id_bound),
            Self::All | Self::Changes => None,
        }
    }
}

fn changes_and_neighbours(outline: &Outline, id_bound: usize) -> Vec<bool> {
    let mut is_changed = vec![false; id_bound];
    for &id in &outline.boxed {
        is_changed[id.index()] = outline.ever_changes(id);
    }
    let mut shown = is_changed.clone();
    for wire in &outline.wires {
        let (from, to) = (wire.from.node.index(), wire.to.node.index());
        if is_changed[from] || is_changed[to] {
            shown[from] = true;
            shown[to] = true;
        }
    }
    shown
}

/// `None` if the node is not in this outline.
fn focus(outline: &Outline, id: NodeId, reach: Reach, id_bound: usize) -> Option<Vec<bool>> {
    // A cluster's node is shown as its members.
    let members = match outline.groups.replaced_by(id) {
        Some(group) => &outline.groups.all[group].members[..],
        None => &[],
    };
    let starts = members.iter().chain([&id]).map(|&id| outline.host(id)).collect_vec();
    // Looking for every member would be quadratic.
    let first_starts = &starts[..starts.len().min(2)];
    if !outline.boxed.iter().any(|id| first_starts.contains(id)) {
        return None;
    }
    let mut shown = vec![false; id_bound];
    for start in &starts {
        shown[start.index()] = true;
    }
    if reach != Reach::Consumers {
        spread(outline, &starts, Direction::Upstream, reach, &mut shown);
    }
    if reach != Reach::Inputs {
        spread(outline, &starts, Direction::Downstream, reach, &mut shown);
    }
    Some(shown)
}

/// Shows the nodes nearest to `starts` in one direction, breadth first.
fn spread(outline: &Outline, starts: &[NodeId], direction: Direction, reach: Reach, shown: &mut [bool]) {
    let ends = outline.wires.iter().map(|wire| match direction {
        Direction::Upstream => (wire.to.node, wire.from.node),
        Direction::Downstream => (wire.from.node, wire.to.node),
    });
    let edges = ends.sorted_unstable().collect_vec();
    let mut waiting: VecDeque<_> = starts.iter().map(|&id| (id, 0)).collect();
    let mut room = MAX_IN_FOCUS;
    while let Some((id, hops)) = waiting.pop_front() {
        if reach == Reach::Neighbours && hops >= NEIGHBOUR_HOPS {
            return;
        }
        let first_edge = edges.partition_point(|&(near, _)| near < id);
        for &(_, other) in edges[first_edge..].iter().take_while(|&&(near, _)| near == id) {
            if room == 0 {
                return;
            }
            if shown[other.index()] {
                continue;
            }
            shown[other.index()] = true;
            room -= 1;
            // Through a saver, everything is near.
            if outline.scopes.housekeeping(other) != outline.scopes.housekeeping(id) {
                continue;
            }
            // What a pass puts between two neighbours must not part them, so it counts as no hop.
            if reach == Reach::Neighbours && outline.is_incidental(other) {
                waiting.push_front((other, hops));
            } else {
                waiting.push_back((other, hops + 1));
            }
        }
    }
}
