//! The tensor shapes that are written beside the edges, each where it covers nothing.

use egui::{Align2, Painter, Pos2, Rect, Stroke, Vec2, emath::TSTransform, vec2};
use foldhash::HashSet;
use itertools::Itertools;
use rstar::{RTree, RTreeObject, primitives::Rectangle};

use super::{
    edge_appearance::EdgeAppearance,
    edge_shapes::{ARROWHEAD_LENGTH, bezier, is_vertical},
    zoom::font_size,
};
use crate::{app::style::theme, scene::Route};

const FONT: f32 = 11.0;
const BELOW_PRODUCER: f32 = 15.0;
const ABOVE_CONSUMER: f32 = 18.0;
const BESIDE_EDGE: f32 = 11.0;
/// An edge that spans more than this height is labelled at both ends.
const LONG_EDGE: f32 = 400.0;
/// Labels are also placed this far outside the view.
const VIEW_MARGIN: f32 = 200.0;
/// How far an edge may reach into a label's rectangle.
const EDGE_SLACK: f32 = 1.5;
const PIECES_PER_CURVE: usize = 12;

/// `obstacles` are in the scene.
pub fn paint<'a>(
    painter: &Painter,
    screen_from_scene: TSTransform,
    edges: impl Iterator<Item = &'a EdgeAppearance> + Clone,
    obstacles: &[Rect],
) {
    let zoom = screen_from_scene.scaling;
    let Some(size) = font_size(FONT, zoom) else { return };
    let view = (screen_from_scene.inverse() * painter.clip_rect()).expand(VIEW_MARGIN);
    let mut space = FreeSpace {
        view,
        edges: RectIndex::new(edges.clone().flat_map(|edge| covering_rects(&edge.route, view))),
        taken: RectIndex::new(obstacles.iter().copied()),
    };
    let mut labelled = HashSet::default();

    for edge in edges {
        let Some(label) = edge.label.as_deref() else { continue };
        let points = edge.route.points();
        let (Some(start), Some(end)) = (points.first(), points.last()) else { continue };
        let color = edge.color.lerp_to_gamma(theme::text(), 0.2);
        let galley = painter.layout_no_wrap(label.to_owned(), theme::mono(size), color);
        let at_start = places_beside(start.at + vec2(0.0, BELOW_PRODUCER), galley.size() / zoom);
        let at_end = places_beside(end.at - vec2(0.0, ABOVE_CONSUMER), galley.size() / zoom);

        // A tensor is labelled once for all the edges that start at one point, and again at the end of a long edge.
        let tensor = (start.at.x.to_bits(), start.at.y.to_bits(), label);
        let is_long = (end.at.y - start.at.y).abs() > LONG_EDGE;
        let other_place = |space: &mut FreeSpace| if is_long { None } else { space.take_first(at_end) };
        if !labelled.contains(&tensor)
            && let Some(place) = space.take_first(at_start).or_else(|| other_place(&mut space))
        {
            painter.galley(screen_from_scene * place.min, galley.clone(), edge.color);
            labelled.insert(tensor);
        }
        if is_long && let Some(place) = space.take_first(at_end) {
            painter.galley(screen_from_scene * place.min, galley, edge.color);
            labelled.insert(tensor);
        }
    }
}

/// To the right of a point, and to its left.
fn places_beside(point: Pos2, size: Vec2) -> [Rect; 2] {
    [
        Align2::LEFT_CENTER.anchor_size(point + vec2(BESIDE_EDGE, 0.0), size),
        Align2::RIGHT_CENTER.anchor_size(point - vec2(BESIDE_EDGE, 0.0), size),
    ]
}

struct FreeSpace {
    view: Rect,
    edges: RectIndex,
    /// The obstacles, and the labels so far.
    taken: RectIndex,
}

impl FreeSpace {
    /// Marks the first free place as taken, and returns it.
    fn take_first(&mut self, places: [Rect; 2]) -> Option<Rect> {
        let place = places.into_iter().find(|&place| self.is_free(place))?;
        self.taken.insert(place);
        Some(place)
    }

    fn is_free(&self, place: Rect) -> bool {
        self.view.intersects(place) && !self.taken.intersects(place) && !self.edges.intersects(place.shrink(EDGE_SLACK))
    }
}

struct RectIndex(RTree<Rectangle<[f32; 2]>>);

impl RectIndex {
    fn new(rects: impl Iterator<Item = Rect>) -> Self {
        Self(RTree::bulk_load(rects.map(Self::entry).collect()))
    }

    fn entry(rect: Rect) -> Rectangle<[f32; 2]> {
        Rectangle::from_corners(rect.min.into(), rect.max.into())
    }

    fn insert(&mut self, rect: Rect) {
        self.0.insert(Self::entry(rect));
    }

    fn intersects(&self, rect: Rect) -> bool {
        self.0.locate_in_envelope_intersecting(Self::entry(rect).envelope()).next().is_some()
    }
}

/// Small rectangles that cover the part of a route in view, also where the route is raised for its arrowhead.
fn covering_rects(route: &Route, view: Rect) -> impl Iterator<Item = Rect> {
    route.curves().filter(move |curve| view.intersects(Rect::from_points(curve))).flat_map(|curve| {
        let count = if is_vertical(&curve) { 1 } else { PIECES_PER_CURVE };
        let curve = bezier(curve, Stroke::NONE);
        (0..=count)
            .map(move |index| curve.sample(index as f32 / count as f32))
            .tuple_windows()
            .map(|(from, to)| Rect::from_two_pos(from, to))
            .map(|piece| piece.with_min_y(piece.top() - ARROWHEAD_LENGTH))
    })
}
