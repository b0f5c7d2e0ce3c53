//! Our boxes and routed edges as egui_graphs shapes.

use std::sync::Arc;

use egui::{
    Align2, Color32, FontId, Id, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Ui, UiBuilder, Vec2,
    emath::TSTransform,
    epaint::{CubicBezierShape, RectShape},
    vec2,
};
use egui_graphs::{
    DisplayEdge, DisplayNode, DrawContext, EdgeProps, Graph, GraphView, Layout, LayoutState, MetadataFrame, Node,
    NodeProps, SettingsInteraction, SettingsNavigation,
};
use petgraph::{Directed, EdgeType, stable_graph::IndexType};

use super::{edge_looks::EdgeLook, looks::TileLook};
use crate::{
    app::style::{theme, widgets},
    engine::trace::Change,
};

pub const TITLES_FROM: f32 = 0.36;
/// An edge's last curve ends this far above its target.
pub const ARROWHEAD: f32 = 8.5;
const STUB: Vec2 = vec2(76.0, 18.0);
const SMALLEST_FONT: f32 = 6.5;

/// `None` is the far end of an edge, off screen.
type TilePayload = Option<Arc<TileLook>>;
type EdgePayload = Arc<EdgeLook>;
pub type Visible = Graph<TilePayload, EdgePayload, Directed, u32, TileShape, EdgeShape>;

/// Returns false if this frame has to be done again.
pub fn show(ui: &mut Ui, name: &str, visible: &mut Visible, screen_from_scene: TSTransform) -> bool {
    let own = || Some(name.to_owned());
    let mut camera = MetadataFrame::new(own()).load(ui);
    (camera.zoom, camera.pan) = (screen_from_scene.scaling, screen_from_scene.translation);
    camera.save(ui);
    // The widget adds its own movement to the pan, so it is given a place that never moves: the whole window.
    let whole = Rect::from_min_max(Pos2::ZERO, ui.clip_rect().max);
    let mut fixed = ui.new_child(UiBuilder::new().id(Id::new(name)).max_rect(whole));
    GraphView::<AsPlaced, AsPlaced>::new()
        .with_id(own())
        .with_interactions(&SettingsInteraction::new().with_dragging_enabled(false).with_hover_enabled(false))
        .with_navigations(&SettingsNavigation::new().with_fit_to_screen_enabled(false).with_zoom_and_pan_enabled(false))
        .show(&mut fixed, visible);

    // On its first frame it fits the graph to the screen, whatever it is told.
    let camera = MetadataFrame::new(own()).load(ui);
    let obeyed = (camera.zoom, camera.pan) == (screen_from_scene.scaling, screen_from_scene.translation);
    if !obeyed {
        ui.ctx().request_discard("egui_graphs moved the camera");
    }
    obeyed
}

/// The layout that leaves the scene's positions alone.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct AsPlaced;

impl LayoutState for AsPlaced {}

impl Layout<AsPlaced> for AsPlaced {
    fn from_state(state: AsPlaced) -> impl Layout<AsPlaced> {
        state
    }

    fn next<N: Clone, E: Clone, Ty: EdgeType, Ix: IndexType, Dn, De>(
        &mut self,
        _: &mut Graph<N, E, Ty, Ix, Dn, De>,
        _: &Ui,
    ) where
        Dn: DisplayNode<N, E, Ty, Ix>,
        De: DisplayEdge<N, E, Ty, Ix, Dn>,
    {
    }

    fn state(&self) -> AsPlaced {
        AsPlaced
    }
}

/// Half points, because each new size costs a new set of glyphs. `None` if too small to read.
pub fn font_size(size: f32, zoom: f32) -> Option<f32> {
    Some((size * zoom * 2.0).round() / 2.0).filter(|&size| size >= SMALLEST_FONT)
}

/// A box, and the stubs that it has for undrawn edges.
pub fn covered(rect: Rect, undrawn: [usize; 2]) -> impl Iterator<Item = Rect> {
    let stubs =
        [rect.left_top() - vec2(0.0, STUB.y), rect.left_bottom()].map(|corner| Rect::from_min_size(corner, STUB));
    stubs.into_iter().zip(undrawn).filter(|&(_, count)| count > 0).map(|(stub, _)| stub).chain([rect])
}

fn transform(ctx: &DrawContext) -> TSTransform {
    TSTransform::new(ctx.meta.pan, ctx.meta.zoom)
}

#[derive(Clone, Debug)]
pub struct TileShape {
    look: TilePayload,
    middle: Pos2,
}

impl From<NodeProps<TilePayload>> for TileShape {
    fn from(props: NodeProps<TilePayload>) -> Self {
        Self { middle: props.location(), look: props.payload }
    }
}

impl DisplayNode<TilePayload, EdgePayload, Directed, u32> for TileShape {
    fn closest_boundary_point(&self, direction: Vec2) -> Pos2 {
        self.look.as_ref().map_or(self.middle, |look| look.rect.intersects_ray_from_center(direction))
    }

    fn shapes(&mut self, ctx: &DrawContext) -> Vec<Shape> {
        self.look.as_ref().map(|look| tile_shapes(ctx.painter, transform(ctx), look)).unwrap_or_default()
    }

    fn update(&mut self, props: &NodeProps<TilePayload>) {
        *self = props.clone().into();
    }

    fn is_inside(&self, at: Pos2) -> bool {
        self.look.as_ref().is_some_and(|look| look.rect.contains(at))
    }
}

pub fn tile_shapes(painter: &Painter, screen_from_scene: TSTransform, look: &TileLook) -> Vec<Shape> {
    let mut pen =
        Pen { painter, shapes: Vec::new(), zoom: screen_from_scene.scaling, rect: screen_from_scene * look.rect };
    pen.outline(look);
    pen.words(look);
    pen.stubs(look.undrawn);
    look.change.into_iter().for_each(|change| pen.badge(change));
    pen.shapes
}

/// Draws one box.
struct Pen<'a> {
    painter: &'a Painter,
    shapes: Vec<Shape>,
    zoom: f32,
    rect: Rect,
}

impl Pen<'_> {
    fn outline(&mut self, look: &TileLook) {
        let (rect, zoom, radius) = (self.rect, self.zoom, 7.0 * self.zoom);
        let accent = look.change.map(theme::of_change).or(look.is_faulty.then_some(theme::removed()));
        let fill = match accent {
            // Far out, the colour is all that can be seen of a box.
            _ if zoom < TITLES_FROM => accent.filter(|_| !look.is_tinted).unwrap_or(look.distant_color),
            _ if let Some(color) = look.verdict.filter(|_| look.is_tinted) => theme::card().lerp_to_gamma(color, 0.22),
            Some(accent) => theme::canvas().lerp_to_gamma(accent, if look.is_hovered { 0.18 } else { 0.12 }),
            None if look.is_hovered => theme::hovered(),
            None => theme::card(),
        };
        let stroke = Stroke::new(if accent.is_some() { 1.4 } else { 1.0 }, accent.unwrap_or(theme::outline()));
        if look.is_scope {
            let behind = rect.translate(Vec2::splat(4.0 * zoom));
            self.shapes.push(
                RectShape::new(behind, radius, theme::panel(), Stroke::new(1.0, theme::outline()), StrokeKind::Inside)
                    .into(),
            );
        }
        if look.change == Some(Change::Removed) && zoom >= TITLES_FROM {
            let mut corners = Vec::new();
            egui::epaint::tessellator::path::rounded_rectangle(&mut corners, rect, radius.into());
            corners.extend(corners.first().copied());
            self.shapes.push(Shape::rect_filled(rect, radius, fill.lerp_to_gamma(theme::canvas(), 0.3)));
            self.shapes.extend(Shape::dashed_line(
                &corners,
                Stroke::new(1.3, stroke.color.gamma_multiply(0.8)),
                5.0,
                3.5,
            ));
        } else {
            self.shapes.push(RectShape::new(rect, radius, fill, stroke, StrokeKind::Inside).into());
        }
        if let Some(color) = look.verdict.filter(|_| zoom >= TITLES_FROM) {
            let stripe =
                Rect::from_min_size(rect.min + vec2(3.5, 7.0) * zoom, vec2(3.5 * zoom, rect.height() - 14.0 * zoom));
            self.shapes.push(Shape::rect_filled(stripe, 2.0 * zoom, color));
        }
        if look.is_evidence {
            for (width, strength) in [(7.0, 0.18), (2.0, 1.0)] {
                let stroke = Stroke::new(width, theme::evidence().gamma_multiply(strength));
                self.shapes.push(Shape::rect_stroke(rect, radius, stroke, StrokeKind::Outside));
            }
        }
        if look.is_selected {
            self.shapes.push(Shape::rect_stroke(
                rect.expand(3.0),
                radius + 3.0,
                Stroke::new(1.6, theme::text()),
                StrokeKind::Outside,
            ));
        }
    }

    fn text(&mut self, text: &str, font: FontId, color: Color32, anchor: Align2, at: Pos2, width: f32) -> Rect {
        let galley = self.painter.layout_job(widgets::one_line(text, font, color, width));
        let rect = anchor.anchor_size(at, galley.size());
        self.shapes.push(Shape::galley(rect.min, galley, color));
        rect
    }

    fn words(&mut self, look: &TileLook) {
        let (zoom, inner) = (self.zoom, self.rect.shrink2(vec2(12.0 * self.zoom, 0.0)));
        let is_ghost = look.change == Some(Change::Removed);
        let color = if is_ghost || look.is_faulty { theme::removed() } else { theme::text() };
        let Some(small) = font_size(theme::SMALL, zoom) else {
            if let Some(size) = font_size(19.0, zoom) {
                self.text(&look.title, theme::bold(size), color, Align2::CENTER_CENTER, inner.center(), inner.width());
            }
            return;
        };

        let (upper, lower) = (inner.top() + 15.0 * zoom, inner.top() + 32.5 * zoom);
        let (mut left, mut title_end, mut subtitle_end) = (inner.left(), inner.right(), inner.right());
        if look.is_scope {
            self.shapes.push(widgets::triangle(Pos2::new(left + 3.0 * zoom, upper), 4.0 * zoom, false, color));
            left += 13.0 * zoom;
        }
        // A scope's name needs the whole first line.
        let (tag_line, end) = if look.is_scope { (lower, &mut subtitle_end) } else { (upper, &mut title_end) };
        for (tag, color) in look.tags.iter().rev() {
            let at = Pos2::new(*end, tag_line);
            *end = self
                .text(tag, theme::regular(small - 0.5), *color, Align2::RIGHT_CENTER, at, inner.width() * 0.52)
                .left()
                - 6.0 * zoom;
        }
        let title = theme::bold(font_size(13.0, zoom).unwrap_or(small));
        self.text(&look.title, title, color, Align2::LEFT_CENTER, Pos2::new(left, upper), title_end - left);
        let (at, color) = (Pos2::new(inner.left(), lower), if is_ghost { theme::faint() } else { theme::muted() });
        self.text(&look.subtitle, theme::regular(small), color, Align2::LEFT_CENTER, at, subtitle_end - inner.left());
    }

    /// Short dashes that stand for the edges that are not drawn.
    fn stubs(&mut self, undrawn: [usize; 2]) {
        let Some(size) = font_size(10.0, self.zoom) else { return };
        let ends = [(self.rect.left_top(), -1.0, "in"), (self.rect.left_bottom(), 1.0, "out")];
        for (count, (corner, outwards, word)) in undrawn.into_iter().zip(ends).filter(|&(count, _)| count > 0) {
            let root = corner + vec2(22.0 * self.zoom, 0.0);
            let tip = root + vec2(0.0, outwards * 11.0 * self.zoom);
            self.shapes.push(Shape::line_segment([root, tip], Stroke::new(1.2, theme::faint())));
            self.shapes.push(Shape::circle_filled(tip, 2.2 * self.zoom, theme::faint()));
            let at = tip + vec2(6.0 * self.zoom, 0.0);
            self.text(
                &format!("{count} {word}"),
                theme::regular(size),
                theme::faint(),
                Align2::LEFT_CENTER,
                at,
                f32::INFINITY,
            );
        }
    }

    /// A sign, for those who cannot tell the colours apart.
    fn badge(&mut self, change: Change) {
        if self.zoom < TITLES_FROM {
            return;
        }
        let (middle, unit) = (self.rect.left_top(), self.zoom.max(0.6));
        let stroke = Stroke::new(1.6 * unit, theme::canvas());
        let line = |points: &[(f32, f32)]| {
            Shape::line(points.iter().map(|&(x, y)| middle + vec2(x, y) * unit).collect(), stroke)
        };
        self.shapes.push(Shape::circle_filled(middle, 8.0 * unit, theme::of_change(change)));
        self.shapes.extend(match change {
            Change::Added => vec![line(&[(-4.0, 0.0), (4.0, 0.0)]), line(&[(0.0, -4.0), (0.0, 4.0)])],
            Change::Removed => vec![line(&[(-4.0, 0.0), (4.0, 0.0)])],
            Change::Changed => {
                vec![line(&[(-4.4, 1.2), (-3.0, -1.0), (-1.4, -1.3), (1.4, 1.3), (3.0, 1.0), (4.4, -1.2)])]
            }
        });
    }
}

#[derive(Clone, Debug)]
pub struct EdgeShape(EdgePayload);

impl From<EdgeProps<EdgePayload>> for EdgeShape {
    fn from(props: EdgeProps<EdgePayload>) -> Self {
        Self(props.payload)
    }
}

type TileNode = Node<TilePayload, EdgePayload, Directed, u32, TileShape>;

impl DisplayEdge<TilePayload, EdgePayload, Directed, u32, TileShape> for EdgeShape {
    fn shapes(&mut self, _: &TileNode, _: &TileNode, ctx: &DrawContext) -> Vec<Shape> {
        edge_shapes(ctx.painter, transform(ctx), &self.0)
    }

    fn update(&mut self, props: &EdgeProps<EdgePayload>) {
        self.0 = props.payload.clone();
    }

    fn is_inside(&self, _: &TileNode, _: &TileNode, _: Pos2) -> bool {
        false
    }
}

pub fn edge_shapes(painter: &Painter, screen_from_scene: TSTransform, look: &EdgeLook) -> Vec<Shape> {
    let zoom = screen_from_scene.scaling;
    let color = if look.is_emphasized { look.color.lerp_to_gamma(theme::text(), 0.3) } else { look.color };
    let stroke = Stroke::new(((look.width + if look.is_emphasized { 0.7 } else { 0.0 }) * zoom).max(0.7), color);
    let head = if zoom >= TITLES_FROM { ARROWHEAD * zoom } else { 0.0 };
    let reach = painter.clip_rect().expand(20.0);

    let mut shapes = Vec::new();
    let mut curves = look.route.curves().map(|curve| curve.map(|point| screen_from_scene * point)).peekable();
    while let Some(mut curve) = curves.next() {
        if !reach.intersects(Rect::from_points(&curve)) {
            continue;
        }
        if curves.peek().is_none() && head > 0.0 {
            let tip = curve[3];
            let corners = vec![tip, tip + vec2(-0.5, -1.0) * head, tip + vec2(0.5, -1.0) * head];
            shapes.push(Shape::convex_polygon(corners, color, Stroke::NONE));
            curve[2..].iter_mut().for_each(|point| point.y -= head - 1.0);
        }
        let points = if (curve[0].x - curve[3].x).abs() < 0.5 {
            // A lane can be miles long, and dashes cost by the inch.
            vec![reach.clamp(curve[0]), reach.clamp(curve[3])]
        } else {
            CubicBezierShape::from_points_stroke(curve, false, Color32::TRANSPARENT, stroke).flatten(Some(0.2))
        };
        if look.is_dashed && zoom >= TITLES_FROM {
            shapes.extend(Shape::dashed_line(&points, stroke, 5.0, 4.0));
        } else {
            shapes.push(Shape::line(points, stroke));
        }
    }
    shapes
}
