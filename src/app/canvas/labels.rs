//! The shapes written beside the edges, each where it covers nothing.

use egui::{Align2, Painter, Pos2, Rect, emath::TSTransform, vec2};
use foldhash::HashSet;
use itertools::Itertools;
use rstar::{RTree, RTreeObject, primitives::Rectangle};

use super::{
    drawing::{ARROWHEAD, font_size},
    edge_looks::EdgeLook,
};
use crate::{app::style::theme, scene::Route};

/// How far below its source, or above its target, a label stands.
const REACH: f32 = 15.0;

/// `boxes` are in the scene.
pub fn paint<'a>(
    painter: &Painter,
    screen_from_scene: TSTransform,
    edges: impl Iterator<Item = &'a EdgeLook> + Clone,
    boxes: &[Rect],
) {
    let zoom = screen_from_scene.scaling;
    let Some(size) = font_size(11.0, zoom) else { return };
    let view = (screen_from_scene.inverse() * painter.clip_rect()).expand(200.0);
    let entry = |rect: Rect| Rectangle::<[f32; 2]>::from_corners(rect.min.into(), rect.max.into());
    let is_empty_at =
        |tree: &RTree<_>, rect| tree.locate_in_envelope_intersecting(entry(rect).envelope()).next().is_none();
    let lines = RTree::bulk_load(edges.clone().flat_map(|edge| pieces(&edge.route, view)).map(entry).collect());
    let mut taken = RTree::bulk_load(boxes.iter().copied().map(entry).collect());
    let mut said = HashSet::default();

    for (edge, label) in edges.filter_map(|edge| Some((edge, edge.label.as_deref()?))) {
        let (Some(start), Some(end)) = (edge.route.points().first(), edge.route.points().last()) else { continue };
        let galley =
            painter.layout_no_wrap(label.to_owned(), theme::mono(size), edge.color.lerp_to_gamma(theme::text(), 0.2));
        let beside = |at: Pos2| {
            [(Align2::LEFT_CENTER, 11.0), (Align2::RIGHT_CENTER, -11.0)]
                .map(|(anchor, gap)| anchor.anchor_size(at + vec2(gap, 0.0), galley.size() / zoom))
        };
        let (at_start, at_end) = (beside(start.at + vec2(0.0, REACH)), beside(end.at - vec2(0.0, REACH + 3.0)));
        // A tensor is named once where it starts, and again at the end of a long way.
        let tensor = ([start.at.x, start.at.y].map(f32::to_bits), label);
        let is_new = !said.contains(&tensor);
        let is_long = (end.at.y - start.at.y).abs() > 400.0;
        for places in
            [is_new.then(|| [at_start, at_end].concat()), is_long.then(|| at_end.to_vec())].into_iter().flatten()
        {
            let is_free = |place: &&Rect| view.intersects(**place) && is_empty_at(&taken, **place);
            let is_clear = |place: &&Rect| is_empty_at(&lines, place.shrink(1.5));
            if let Some(&place) = places.iter().filter(is_free).find(is_clear) {
                painter.galley(screen_from_scene * place.min, galley.clone(), edge.color);
                taken.insert(entry(place));
                said.insert(tensor);
            }
        }
    }
}

/// Small rectangles that cover the part of a route in view, also where it is raised for its arrowhead.
fn pieces(route: &Route, view: Rect) -> impl Iterator<Item = Rect> {
    route.curves().filter(move |curve| view.intersects(Rect::from_points(curve))).flat_map(|curve| {
        let count = if (curve[0].x - curve[3].x).abs() < 0.5 { 1 } else { 12 };
        let bezier = egui::epaint::CubicBezierShape::from_points_stroke(
            curve,
            false,
            egui::Color32::TRANSPARENT,
            egui::Stroke::NONE,
        );
        (0..=count)
            .map(move |index| bezier.sample(index as f32 / count as f32))
            .tuple_windows()
            .map(|(a, b)| Rect::from_two_pos(a, b))
            .map(|piece| piece.with_min_y(piece.top() - ARROWHEAD))
    })
}
