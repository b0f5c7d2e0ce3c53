//! Hides links where so many meet that they would cover the picture.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::nesting::{Item, Leg, Link};

/// An item with more neighbours than this on one side, or a frame with more ports, is a hub.
const MAX_NEIGHBOURS: usize = 24;
/// A hub keeps only its links to the largest scopes, and to no more than this many.
const KEPT_OF_HUB: usize = 6;
/// An item that reads more scopes of variables than this shows no link to any of them.
const MAX_VARIABLE_SCOPES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbour {
    Item(usize),
    Port { bundle: usize },
}

/// Which links of a hub are meant.
#[derive(Clone, Copy)]
enum Side {
    Outgoing,
    Incoming,
}

impl Side {
    /// The end of a leg that is at the hub.
    fn near_end(self, leg: &Leg) -> Option<usize> {
        match self {
            Self::Outgoing => leg.from,
            Self::Incoming => leg.to,
        }
    }

    fn neighbour(self, leg: &Leg, links: &[Link]) -> Neighbour {
        match (leg.from, leg.to, self) {
            (Some(_), Some(far), Self::Outgoing) | (Some(far), Some(_), Self::Incoming) => Neighbour::Item(far),
            // A frame itself counts as a hub by the number of its ports.
            _ => Neighbour::Port { bundle: links[leg.link].bundle },
        }
    }
}

/// `legs` are those of one level, and `is_hidden` is by link.
pub fn hide_crowded_links(items: &[Item], links: &[Link], legs: &[Leg], is_hidden: &mut [bool]) {
    hide_variable_links(items, legs, is_hidden);
    hide_hub_links(items, links, legs, Side::Outgoing, is_hidden);
    hide_hub_links(items, links, legs, Side::Incoming, is_hidden);
}

/// A folded scope that reads nothing mostly holds variables.
fn hide_variable_links(items: &[Item], legs: &[Leg], is_hidden: &mut [bool]) {
    let readers: HashSet<_> = legs.iter().filter_map(|leg| leg.to).collect();
    let holds_variables = |item: usize| items[item].nodes > 1 && items[item].size.is_some() && !readers.contains(&item);
    let from_variables = legs.iter().filter(|leg| leg.from.is_some_and(holds_variables));
    let scopes_read = from_variables.clone().map(|leg| (leg.to, leg.from)).unique().counts_by(|(to, _)| to);
    for leg in from_variables {
        if scopes_read[&leg.to] > MAX_VARIABLE_SCOPES {
            is_hidden[leg.link] = true;
        }
    }
}

fn hide_hub_links(items: &[Item], links: &[Link], legs: &[Leg], side: Side, is_hidden: &mut [bool]) {
    let nodes_in = |neighbour: &Neighbour| match *neighbour {
        Neighbour::Item(item) => items[item].nodes,
        Neighbour::Port { .. } => 0,
    };
    let mut drawn = legs.iter().filter(|leg| !is_hidden[leg.link]).collect_vec();
    drawn.sort_by_key(|leg| side.near_end(leg));
    for legs in drawn.chunk_by(|a, b| side.near_end(a) == side.near_end(b)).filter(|legs| legs.len() > MAX_NEIGHBOURS) {
        let mut neighbours = legs.iter().map(|leg| side.neighbour(leg, links)).unique().collect_vec();
        if neighbours.len() <= MAX_NEIGHBOURS {
            continue;
        }
        neighbours.sort_by_key(|neighbour| Reverse(nodes_in(neighbour)));
        let scopes = neighbours.iter().filter(|neighbour| nodes_in(neighbour) > 1).count();
        let kept = &neighbours[..scopes.clamp(1, KEPT_OF_HUB)];
        for leg in legs {
            if !kept.contains(&side.neighbour(leg, links)) {
                is_hidden[leg.link] = true;
            }
        }
    }
}
