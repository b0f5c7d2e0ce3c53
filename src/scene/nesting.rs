//! Places each frame's contents alone, innermost first. An edge crosses a frame through a port on its top or bottom.

use std::iter;

use emath::{Rect, Vec2, vec2};
use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Route, hubs, layered,
    layered::{End, Hop, Pin, Vertex},
};

pub const FRAME_HEADER: f32 = 30.0;
const FRAME_MARGIN: f32 = 18.0;
/// From the top of a frame to its contents. Ports reach up into the header, and boxes keep clear of it.
const TOP_WITH_PORTS: f32 = FRAME_HEADER - 8.0;
const TOP_WITHOUT_PORTS: f32 = FRAME_HEADER + 6.0;

pub struct Item {
    /// `None` for a frame, which is as large as its contents.
    pub size: Option<Vec2>,
    /// The frame that the item is in. A frame comes before any frame inside it.
    pub parent: Option<usize>,
    /// Roughly where the item comes in the flow. In a cycle, this decides which edge goes back up.
    pub position: usize,
    /// How many nodes the item stands for.
    pub nodes: usize,
}

/// An edge between two items that are not frames.
pub struct Link {
    pub from: usize,
    pub to: usize,
    /// Links that carry the same tensor share a bundle, and run together as far as they can.
    pub bundle: usize,
    /// How much it matters that the link runs straight.
    pub weight: f32,
    pub is_hidden: bool,
}

pub struct Placed {
    pub size: Vec2,
    pub rects: Vec<Rect>,
    /// By link; `None` for a link that is not drawn.
    pub routes: Vec<Option<Route>>,
}

/// The part of a link that lies in one frame. An end of `None` is a port of that frame.
#[derive(Clone, Copy)]
pub struct Leg {
    pub link: usize,
    /// Counted along the link.
    number: usize,
    pub from: Option<usize>,
    pub to: Option<usize>,
}

/// The contents of one frame, or of the whole scene. A level has the index of its frame, and the whole scene has the
/// index after the last item.
#[derive(Default)]
struct Level {
    children: Vec<usize>,
    legs: Vec<Leg>,
}

/// A [`Leg`] with its route, which is relative to the contents of its level.
struct RoutedLeg {
    link: u32,
    number: u32,
    level: usize,
    route: Route,
}

/// By frame, bundle and side: how far the port is from the frame's middle.
type Ports = HashMap<(usize, usize, Pin), f32>;

pub fn place(items: &[Item], links: &[Link]) -> Placed {
    let root = items.len();
    let mut levels = levels(items, links);
    let mut is_hidden = links.iter().map(|link| link.is_hidden).collect_vec();
    for level in iter::once(root).chain(frames(items)) {
        hubs::hide_crowded_links(items, links, &levels[&level].legs, &mut is_hidden);
    }

    let mut placer = Placer::new(items, links, is_hidden);
    for level in frames(items).rev().chain([root]) {
        placer.place_level(level, levels.remove(&level).unwrap_or_default());
    }
    placer.finish()
}

/// Each frame comes before the frames inside it.
fn frames(items: &[Item]) -> impl DoubleEndedIterator<Item = usize> {
    items.iter().positions(|item| item.size.is_none())
}

fn level_of(items: &[Item], item: usize) -> usize {
    items[item].parent.unwrap_or(items.len())
}

fn levels(items: &[Item], links: &[Link]) -> HashMap<usize, Level> {
    let root = items.len();
    let mut levels: HashMap<usize, Level> =
        frames(items).chain([root]).map(|level| (level, Level::default())).collect();
    for item in (0..items.len()).sorted_by_key(|&item| items[item].position) {
        levels.entry(level_of(items, item)).or_default().children.push(item);
    }
    for (index, link) in links.iter().enumerate().filter(|(_, link)| !link.is_hidden) {
        for (number, (from, to)) in leg_ends(items, link).enumerate() {
            let level = from.or(to).map_or(root, |end| level_of(items, end));
            levels.entry(level).or_default().legs.push(Leg { link: index, number, from, to });
        }
    }
    levels
}

/// A link leads out of its source's frames, across the frame that holds both ends, and into its target's frames.
fn leg_ends(items: &[Item], link: &Link) -> impl Iterator<Item = (Option<usize>, Option<usize>)> {
    let outwards = |item: usize| iter::successors(Some(item), |&item| items[item].parent).collect_vec();
    let mut source = outwards(link.from);
    let mut target = outwards(link.to);
    while source.last() == target.last() && source.len().min(target.len()) > 1 {
        source.pop();
        target.pop();
    }
    let across = (source.pop(), target.pop());
    let leaving = source.into_iter().map(|item| (Some(item), None));
    let entering = target.into_iter().rev().map(|item| (None, Some(item)));
    leaving.chain([across]).chain(entering)
}

/// Until [`Self::finish`], each position is relative to its own level.
struct Placer<'a> {
    items: &'a [Item],
    links: &'a [Link],
    /// By link.
    is_hidden: Vec<bool>,
    /// By item, and then for the whole scene. So are `corners` and `insets`.
    sizes: Vec<Vec2>,
    corners: Vec<Vec2>,
    /// From a frame's corner to its contents.
    insets: Vec<Vec2>,
    ports: Ports,
    routed_legs: Vec<RoutedLeg>,
}

impl<'a> Placer<'a> {
    fn new(items: &'a [Item], links: &'a [Link], is_hidden: Vec<bool>) -> Self {
        Self {
            items,
            links,
            is_hidden,
            sizes: items.iter().map(|item| item.size.unwrap_or_default()).chain([Vec2::ZERO]).collect(),
            corners: vec![Vec2::ZERO; items.len() + 1],
            insets: vec![Vec2::ZERO; items.len() + 1],
            ports: Ports::default(),
            routed_legs: Vec::new(),
        }
    }

    /// The frames among the children must have been placed.
    fn place_level(&mut self, level: usize, Level { children, mut legs }: Level) {
        legs.retain(|leg| !self.is_hidden[leg.link]);
        let flat = FlatGraph::new(self, &children, &legs);
        let placed = layered::place(&flat.vertices, &flat.hops);

        let has_port = |pin| flat.vertices.iter().any(|vertex| vertex.pin == pin);
        let top = if has_port(Pin::Top) { TOP_WITH_PORTS } else { TOP_WITHOUT_PORTS };
        let bottom = if has_port(Pin::Bottom) { 0.0 } else { FRAME_MARGIN };
        let inset = vec2(FRAME_MARGIN, top);
        let size = placed.size + inset + vec2(FRAME_MARGIN, bottom);
        self.sizes[level] = size;
        self.insets[level] = inset;

        for (&child, rect) in children.iter().zip(&placed.rects) {
            self.corners[child] = rect.min.to_vec2() + inset;
        }
        for (&(bundle, pin), &vertex) in &flat.port_vertices {
            self.ports.insert((level, bundle, pin), placed.rects[vertex].center().x + inset.x - size.x / 2.0);
        }
        for (leg, hop) in legs.iter().zip(flat.hop_by_leg) {
            match placed.routes[hop].clone() {
                Some(route) => {
                    self.routed_legs.push(RoutedLeg { link: leg.link as u32, number: leg.number as u32, level, route })
                }
                None => self.is_hidden[leg.link] = true,
            }
        }
    }

    /// Makes all positions absolute, and joins the legs of each link.
    fn finish(self) -> Placed {
        let Self { items, is_hidden, sizes, mut corners, insets, mut routed_legs, .. } = self;
        let boxes = items.iter().positions(|item| item.size.is_some());
        for item in frames(items).chain(boxes) {
            corners[item] = corners[item] + corners[level_of(items, item)];
        }
        let rects = (0..items.len()).map(|item| Rect::from_min_size(corners[item].to_pos2(), sizes[item])).collect();

        let mut routes =
            is_hidden.iter().map(|&is_hidden| if is_hidden { None } else { Some(Route::default()) }).collect_vec();
        routed_legs.sort_unstable_by_key(|leg| (leg.link, leg.number));
        for leg in routed_legs {
            if let Some(route) = &mut routes[leg.link as usize] {
                route.append(&leg.route, corners[leg.level] + insets[leg.level]);
            }
        }
        Placed { size: sizes[items.len()], rects, routes }
    }
}

/// One level, as [`layered`] takes it.
#[derive(Default)]
struct FlatGraph {
    /// The children, then the ports.
    vertices: Vec<Vertex>,
    hops: Vec<Hop>,
    hop_by_leg: Vec<usize>,
    /// By bundle and side.
    port_vertices: HashMap<(usize, Pin), usize>,
}

impl FlatGraph {
    fn new(placer: &Placer, children: &[usize], legs: &[Leg]) -> Self {
        let vertex = |&item: &usize| Vertex {
            size: placer.sizes[item],
            pin: Pin::Free,
            is_box: placer.items[item].size.is_some(),
        };
        let mut flat = Self { vertices: children.iter().map(vertex).collect(), ..Self::default() };
        let vertex_by_item: HashMap<usize, usize> = children.iter().copied().zip(0..).collect();
        // An edge meets a child frame at its port, and a box in the middle.
        let end_at_child = |item: usize, bundle: usize, side: Pin| End {
            vertex: vertex_by_item[&item],
            offset: placer.ports.get(&(item, bundle, side)).copied().unwrap_or(0.0),
        };

        let mut hop_by_target = HashMap::default();
        for leg in legs {
            let Link { bundle, weight, .. } = placer.links[leg.link];
            let from = match leg.from {
                Some(child) => end_at_child(child, bundle, Pin::Bottom),
                None => flat.end_at_port(bundle, Pin::Top),
            };
            let to = match leg.to {
                Some(child) => end_at_child(child, bundle, Pin::Top),
                None => flat.end_at_port(bundle, Pin::Bottom),
            };
            let hop = *hop_by_target.entry((bundle, to.vertex)).or_insert(flat.hops.len());
            match flat.hops.get_mut(hop) {
                Some(shared) => shared.weight = shared.weight.max(weight),
                None => flat.hops.push(Hop { from, to, bundle, weight }),
            }
            flat.hop_by_leg.push(hop);
        }
        flat
    }

    /// Finds or adds the port through which a bundle enters or leaves this level.
    fn end_at_port(&mut self, bundle: usize, side: Pin) -> End {
        let vertex = *self.port_vertices.entry((bundle, side)).or_insert(self.vertices.len());
        if vertex == self.vertices.len() {
            self.vertices.push(Vertex { size: Vec2::ZERO, pin: side, is_box: false });
        }
        End { vertex, offset: 0.0 }
    }
}
