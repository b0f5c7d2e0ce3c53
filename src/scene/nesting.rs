//! Places each frame's contents alone, innermost first. An edge crosses a frame through a port on its top or bottom.

use std::cmp::Reverse;

use emath::{Rect, Vec2, vec2};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    Route, layered,
    layered::{End, Hop, Pin, Vertex},
};

pub const FRAME_HEADER: f32 = 30.0;
const FRAME_MARGIN: f32 = 18.0;
/// An item with more neighbours on one side, or a frame with more ports, is a hub. Only its edges to the largest
/// scopes are drawn.
const HUB: usize = 24;
const KEPT_OF_HUB: usize = 6;
const MOST_SUPPLIES: usize = 4;

pub struct Item {
    /// `None` for a frame, which is as large as its contents.
    pub size: Option<Vec2>,
    /// A frame; one frame comes before another inside it.
    pub parent: Option<usize>,
    /// Roughly where it comes in the flow. In a cycle, this decides which edge goes back up.
    pub position: usize,
    /// How many nodes it stands for.
    pub weight: usize,
}

/// An edge between two items that are not frames.
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// Links that carry the same tensor share a strand, and run together as far as they can.
    pub strand: usize,
    /// How much it matters that it runs straight.
    pub pull: f32,
    pub is_hidden: bool,
}

pub struct Placed {
    pub size: Vec2,
    pub rects: Vec<Rect>,
    /// By link; `None` for one that is not drawn.
    pub routes: Vec<Option<Route>>,
}

/// The part of a link that lies in one frame. An end of `None` is a port of that frame.
#[derive(Clone, Copy)]
struct Leg {
    link: usize,
    /// Counted along the link.
    number: usize,
    from: Option<usize>,
    to: Option<usize>,
}

/// The contents of one frame, or of the whole scene.
#[derive(Default)]
struct Level {
    children: Vec<usize>,
    legs: Vec<Leg>,
}

pub fn place(items: &[Item], links: &[Link]) -> Placed {
    let root = items.len();
    let level_of = |item: usize| items[item].parent.unwrap_or(root);
    let frames = || (0..items.len()).filter(|&item| items[item].size.is_none());
    let mut levels: HashMap<usize, Level> = frames().chain([root]).map(|level| (level, Level::default())).collect();
    for item in (0..items.len()).sorted_by_key(|&item| items[item].position) {
        levels.entry(level_of(item)).or_default().children.push(item);
    }
    let mut is_hidden = links.iter().map(|link| link.is_hidden).collect_vec();
    for (index, link) in links.iter().enumerate().filter(|(_, link)| !link.is_hidden) {
        for (number, (level, from, to)) in legs(items, link).enumerate() {
            levels.entry(level.unwrap_or(root)).or_default().legs.push(Leg { link: index, number, from, to });
        }
    }
    for level in [root].into_iter().chain(frames()) {
        hide_supply_links(items, &levels[&level], &mut is_hidden);
        hide_hub_links(items, links, &levels[&level], &mut is_hidden);
    }

    // Everything is relative to its own level at first.
    let mut sizes = items.iter().map(|item| item.size.unwrap_or_default()).chain([Vec2::ZERO]).collect_vec();
    let mut corners = vec![Vec2::ZERO; items.len() + 1];
    let mut insets = corners.clone();
    let mut ports = Ports::default();
    let mut pieces = Vec::new();
    for level in frames().rev().chain([root]) {
        let Level { children, mut legs } = levels.remove(&level).unwrap_or_default();
        legs.retain(|leg| !is_hidden[leg.link]);
        let problem = Problem::new(items, links, &children, &legs, &sizes, &ports);
        let placed = layered::place(&problem.vertices, &problem.hops);

        let has_port = |pin| problem.vertices.iter().any(|vertex| vertex.pin == pin);
        let top = if has_port(Pin::Top) { FRAME_HEADER - 8.0 } else { FRAME_HEADER + 6.0 };
        let bottom = if has_port(Pin::Bottom) { 0.0 } else { FRAME_MARGIN };
        let inset = vec2(FRAME_MARGIN, top);
        sizes[level] = placed.size + inset + vec2(FRAME_MARGIN, bottom);
        children.iter().zip(&placed.rects).for_each(|(&child, rect)| corners[child] = rect.min.to_vec2() + inset);
        for (&(strand, pin), &vertex) in &problem.port_vertices {
            ports.insert((level, strand, pin), placed.rects[vertex].center().x + inset.x - sizes[level].x / 2.0);
        }
        insets[level] = inset;
        for (leg, hop) in legs.iter().zip(problem.hop_by_leg) {
            match &placed.routes[hop] {
                Some(route) => pieces.push((leg.link as u32, leg.number as u32, level, route.clone())),
                None => is_hidden[leg.link] = true,
            }
        }
    }

    for item in frames().chain((0..items.len()).filter(|&item| items[item].size.is_some())) {
        corners[item] = corners[item] + corners[level_of(item)];
    }
    let rects = (0..items.len()).map(|item| Rect::from_min_size(corners[item].to_pos2(), sizes[item])).collect();
    let mut routes = is_hidden.iter().map(|&is_hidden| (!is_hidden).then(Route::default)).collect_vec();
    pieces.sort_unstable_by_key(|&(link, number, ..)| (link, number));
    for (link, _, level, piece) in pieces {
        routes[link as usize].iter_mut().for_each(|route| route.append(&piece, corners[level] + insets[level]));
    }
    Placed { size: sizes[root], rects, routes }
}

/// Out of the source's frames, across the one that holds both ends, and into the target's.
fn legs(items: &[Item], link: &Link) -> impl Iterator<Item = (Option<usize>, Option<usize>, Option<usize>)> {
    let outwards = |item: usize| std::iter::successors(Some(item), |&item| items[item].parent).collect_vec();
    let (mut source, mut target) = (outwards(link.from), outwards(link.to));
    while source.last() == target.last() && source.len().min(target.len()) > 1 {
        source.pop();
        target.pop();
    }
    let (from, to) = (source.pop(), target.pop());
    let leaving = source.into_iter().map(|item| (items[item].parent, Some(item), None));
    let entering = target.into_iter().rev().map(|item| (items[item].parent, None, Some(item)));
    leaving.chain([(from.and_then(|item| items[item].parent), from, to)]).chain(entering)
}

/// A folded scope that reads nothing mostly holds variables. Where one item reads many of those, they are set aside.
fn hide_supply_links(items: &[Item], level: &Level, is_hidden: &mut [bool]) {
    let readers: HashSet<_> = level.legs.iter().filter_map(|leg| leg.to).collect();
    let is_supply = |from: usize| items[from].weight > 1 && items[from].size.is_some() && !readers.contains(&from);
    let supplied = level.legs.iter().filter(|leg| leg.from.is_some_and(is_supply));
    let supplies = supplied.clone().map(|leg| (leg.to, leg.from)).unique().counts_by(|(to, _)| to);
    supplied.filter(|leg| supplies[&leg.to] > MOST_SUPPLIES).for_each(|leg| is_hidden[leg.link] = true);
}

fn hide_hub_links(items: &[Item], links: &[Link], level: &Level, is_hidden: &mut [bool]) {
    // A neighbour is an item, or else a port, which its strand names.
    let neighbour = |end: Option<usize>, leg: &Leg| end.ok_or(links[leg.link].strand);
    for outgoing in [true, false] {
        let ends = |leg: &Leg| if outgoing { [leg.from, leg.to] } else { [leg.to, leg.from] };
        let drawn = level.legs.iter().filter(|leg| !is_hidden[leg.link]);
        let by_end = drawn.sorted_by_key(|leg| ends(leg)[0]).collect_vec();
        for legs in by_end.chunk_by(|a, b| ends(a)[0] == ends(b)[0]).filter(|legs| legs.len() > HUB) {
            let far = |leg: &Leg| match ends(leg) {
                [None, _] => neighbour(None, leg),
                [_, far] => neighbour(far, leg),
            };
            let mut neighbours = legs.iter().map(|leg| far(leg)).unique().collect_vec();
            if neighbours.len() > HUB {
                let weight = |far: &Result<usize, usize>| far.map_or(0, |item| items[item].weight);
                neighbours.sort_by_key(|far| Reverse(weight(far)));
                neighbours.truncate(neighbours.iter().filter(|far| weight(far) > 1).count().clamp(1, KEPT_OF_HUB));
                legs.iter().filter(|leg| !neighbours.contains(&far(leg))).for_each(|leg| is_hidden[leg.link] = true);
            }
        }
    }
}

/// By frame, strand and side: how far the port is from the frame's middle.
type Ports = HashMap<(usize, usize, Pin), f32>;

/// One level, as flat placement sees it.
struct Problem {
    /// The children, then the ports.
    vertices: Vec<Vertex>,
    hops: Vec<Hop>,
    hop_by_leg: Vec<usize>,
    port_vertices: HashMap<(usize, Pin), usize>,
}

impl Problem {
    fn new(items: &[Item], links: &[Link], children: &[usize], legs: &[Leg], sizes: &[Vec2], ports: &Ports) -> Self {
        let vertex_by_item: HashMap<_, _> = children.iter().copied().zip(0..).collect();
        let vertex = |&item: &usize| Vertex { size: sizes[item], pin: Pin::Free, is_box: items[item].size.is_some() };
        let mut vertices = children.iter().map(vertex).collect_vec();
        let (mut hops, mut hop_by_leg) = (Vec::<Hop>::new(), Vec::new());
        let (mut port_vertices, mut hop_by_ends) = (HashMap::default(), HashMap::default());
        for leg in legs {
            let Link { strand, pull, .. } = links[leg.link];
            let mut end = |item: Option<usize>, own_side: Pin, child_side: Pin| match item {
                Some(item) => End {
                    vertex: vertex_by_item[&item],
                    offset: ports.get(&(item, strand, child_side)).copied().unwrap_or(0.0),
                },
                None => {
                    let vertex = *port_vertices.entry((strand, own_side)).or_insert_with(|| {
                        vertices.push(Vertex { size: Vec2::ZERO, pin: own_side, is_box: false });
                        vertices.len() - 1
                    });
                    End { vertex, offset: 0.0 }
                }
            };
            let (from, to) = (end(leg.from, Pin::Top, Pin::Bottom), end(leg.to, Pin::Bottom, Pin::Top));
            let hop = *hop_by_ends.entry((strand, to.vertex)).or_insert_with(|| {
                hops.push(Hop { from, to, strand, pull });
                hops.len() - 1
            });
            hops[hop].pull = hops[hop].pull.max(pull);
            hop_by_leg.push(hop);
        }
        Self { vertices, hops, hop_by_leg, port_vertices }
    }
}
