//! A routed edge as egui shapes.

use egui::{Color32, Painter, Pos2, Rect, Shape, Stroke, emath::TSTransform, epaint::CubicBezierShape, vec2};

use super::{edge_appearance::EdgeAppearance, zoom::MIN_DETAIL_ZOOM};
use crate::app::style::theme;

/// An edge's last curve ends this far above its target.
pub const ARROWHEAD_LENGTH: f32 = 8.5;
/// How far the line reaches into its arrowhead, so that no gap shows.
const ARROWHEAD_OVERLAP: f32 = 1.0;
const EMPHASIS_WIDTH: f32 = 0.7;
const MIN_WIDTH_ON_SCREEN: f32 = 0.7;
const DASH_LENGTH: f32 = 5.0;
const DASH_GAP: f32 = 4.0;
/// Curves are drawn up to this far outside the canvas.
const CLIP_MARGIN: f32 = 20.0;
/// How far the straight pieces that stand for a curve may stray from it, in points on the screen.
const FLATTENING_TOLERANCE: f32 = 0.2;

pub fn edge_shapes(painter: &Painter, screen_from_scene: TSTransform, edge: &EdgeAppearance) -> Vec<Shape> {
    let zoom = screen_from_scene.scaling;
    let is_detailed = zoom >= MIN_DETAIL_ZOOM;
    let stroke = stroke_of(edge, zoom);
    let area = painter.clip_rect().expand(CLIP_MARGIN);

    let mut shapes = Vec::new();
    let mut curves = edge.route.curves().map(|curve| curve.map(|point| screen_from_scene * point)).peekable();
    while let Some(mut curve) = curves.next() {
        if !area.intersects(Rect::from_points(&curve)) {
            continue;
        }
        let is_last = curves.peek().is_none();
        if is_last && is_detailed {
            let length = ARROWHEAD_LENGTH * zoom;
            shapes.push(arrowhead(curve[3], length, stroke.color));
            for point in &mut curve[2..] {
                point.y -= length - ARROWHEAD_OVERLAP;
            }
        }
        let points = if is_vertical(&curve) {
            // A vertical lane can be far longer than the screen, and each dash costs a shape.
            vec![area.clamp(curve[0]), area.clamp(curve[3])]
        } else {
            bezier(curve, stroke).flatten(Some(FLATTENING_TOLERANCE))
        };
        if edge.is_dashed && is_detailed {
            shapes.extend(Shape::dashed_line(&points, stroke, DASH_LENGTH, DASH_GAP));
        } else {
            shapes.push(Shape::line(points, stroke));
        }
    }
    shapes
}

pub fn is_vertical([start, .., end]: &[Pos2; 4]) -> bool {
    (start.x - end.x).abs() < 0.5
}

/// An open curve with no fill.
pub fn bezier(curve: [Pos2; 4], stroke: Stroke) -> CubicBezierShape {
    CubicBezierShape::from_points_stroke(curve, false, Color32::TRANSPARENT, stroke)
}

fn stroke_of(edge: &EdgeAppearance, zoom: f32) -> Stroke {
    let mut stroke = Stroke::new(edge.width, edge.color);
    if edge.is_emphasized {
        stroke.width += EMPHASIS_WIDTH;
        stroke.color = edge.color.lerp_to_gamma(theme::text(), 0.3);
    }
    stroke.width = (stroke.width * zoom).max(MIN_WIDTH_ON_SCREEN);
    stroke
}

/// A triangle that points down.
fn arrowhead(tip: Pos2, length: f32, color: Color32) -> Shape {
    let corners = vec![tip, tip + vec2(-0.5, -1.0) * length, tip + vec2(0.5, -1.0) * length];
    Shape::convex_polygon(corners, color, Stroke::NONE)
}
