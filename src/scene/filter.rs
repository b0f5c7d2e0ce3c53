//! Which nodes a scene has.

use std::collections::VecDeque;

use itertools::Itertools;

use super::Outline;
use crate::engine::ir::NodeId;

/// A focus has the nearest nodes, and no more than this.
const MOST_IN_FOCUS: usize = 60;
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

impl Filter {
    /// By node; `None` for all.
    pub(super) fn shown(self, outline: &Outline, id_bound: usize) -> Option<Vec<bool>> {
        let mut shown = vec![false; id_bound];
        match self {
            Self::Changes if outline.has_changes() => {
                outline.boxed.iter().for_each(|&id| shown[id.index()] = outline.ever_changes(id));
                let changed = shown.clone();
                for ends in outline.wires.iter().map(|wire| [wire.from.node.index(), wire.to.node.index()]) {
                    if ends.iter().any(|&end| changed[end]) {
                        ends.iter().for_each(|&end| shown[end] = true);
                    }
                }
            }
            Self::Focus(id, reach) => {
                // A cluster's node is shown as its members.
                let members =
                    outline.groups.stood_for_by(id).map_or(&[][..], |group| &outline.groups.all[group].members);
                let starts = members.iter().chain([&id]).map(|&id| outline.host(id)).collect_vec();
                if !outline.boxed.iter().any(|id| starts[..starts.len().min(2)].contains(id)) {
                    return None;
                }
                for upwards in
                    [true, false].into_iter().filter(|&up| reach != if up { Reach::Consumers } else { Reach::Inputs })
                {
                    spread(
                        outline,
                        &starts,
                        upwards,
                        if reach == Reach::Neighbours { NEIGHBOUR_HOPS } else { usize::MAX },
                        &mut shown,
                    );
                }
            }
            Self::All | Self::Changes => return None,
        }
        Some(shown)
    }
}

fn spread(outline: &Outline, starts: &[NodeId], upwards: bool, most_hops: usize, shown: &mut [bool]) {
    let ends = outline
        .wires
        .iter()
        .map(|wire| if upwards { (wire.to.node, wire.from.node) } else { (wire.from.node, wire.to.node) });
    let edges = ends.sorted_unstable().collect_vec();
    starts.iter().for_each(|id| shown[id.index()] = true);
    let (mut waiting, mut room): (VecDeque<_>, _) = (starts.iter().map(|&id| (id, 0)).collect(), MOST_IN_FOCUS);
    while let Some((id, hops)) = waiting.pop_front().filter(|&(_, hops)| hops < most_hops) {
        for &(_, other) in edges[edges.partition_point(|edge| edge.0 < id)..].iter().take_while(|edge| edge.0 == id) {
            if room > 0 && !std::mem::replace(&mut shown[other.index()], true) {
                room -= 1;
                // Through a saver, everything is near.
                if outline.scopes.aside(other) != outline.scopes.aside(id) {
                    continue;
                }
                // What a pass puts between two neighbours must not part them.
                match outline.is_incidental(other) && most_hops == NEIGHBOUR_HOPS {
                    true => waiting.push_front((other, hops)),
                    false => waiting.push_back((other, hops + 1)),
                }
            }
        }
    }
}
