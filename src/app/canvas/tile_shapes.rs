//! A box as egui shapes. Lengths are in the scene and grow with the zoom, but the widths of lines do not.

use egui::{
    Align2, Color32, FontId, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, Vec2,
    emath::TSTransform,
    epaint::{RectShape, tessellator::path::rounded_rectangle},
    pos2, vec2,
};

use super::{
    tile_appearance::{PlacedTile, Tag, TileAppearance},
    zoom::{MIN_DETAIL_ZOOM, font_size},
};
use crate::{
    app::style::{theme, widgets},
    engine::trace::Change,
};

const CORNER_RADIUS: f32 = 7.0;
/// A folded scope looks like a stack: a second box stands this far behind it.
const STACK_OFFSET: f32 = 4.0;
const STRIPE_WIDTH: f32 = 3.5;
const STRIPE_INSET: Vec2 = vec2(3.5, 7.0);
/// On the screen.
const SELECTION_GAP: f32 = 3.0;
pub const SELECTION_WIDTH: f32 = 1.6;
const GHOST_DASH_LENGTH: f32 = 5.0;
const GHOST_DASH_GAP: f32 = 3.5;

const TEXT_PADDING: f32 = 12.0;
const TITLE_FONT: f32 = 13.0;
/// When the subtitle is too small to read, the title fills the box in this size.
const LONE_TITLE_FONT: f32 = 19.0;
/// On the screen.
const SMALLEST_TITLE_FONT: f32 = 7.5;
/// The middles of the two lines of text, from the top of the box.
const TITLE_Y: f32 = 15.0;
const SUBTITLE_Y: f32 = 32.5;
/// A scope's title makes room for the triangle.
const TRIANGLE_INDENT: f32 = 13.0;
const TAG_GAP: f32 = 6.0;
/// The part of a line that one tag may take.
const MAX_TAG_SHARE: f32 = 0.52;

/// A stub is a short line with a count, and stands for the edges that are not drawn.
const STUB_AREA: Vec2 = vec2(76.0, 18.0);
const STUB_INDENT: f32 = 22.0;
const STUB_LENGTH: f32 = 11.0;
const STUB_FONT: f32 = 10.0;

const BADGE_RADIUS: f32 = 8.0;
/// A badge shrinks no further with the zoom.
const MIN_BADGE_SCALE: f32 = 0.6;
/// The lines of the badges' signs, from the middle of a badge.
const HORIZONTAL_BAR: &[Vec2] = &[vec2(-4.0, 0.0), vec2(4.0, 0.0)];
const VERTICAL_BAR: &[Vec2] = &[vec2(0.0, -4.0), vec2(0.0, 4.0)];
const TILDE: &[Vec2] =
    &[vec2(-4.4, 1.2), vec2(-3.0, -1.0), vec2(-1.4, -1.3), vec2(1.4, 1.3), vec2(3.0, 1.0), vec2(4.4, -1.2)];

/// The areas of a box's stubs, and of the box itself.
pub fn covered_rects(rect: Rect, [incoming, outgoing]: [usize; 2]) -> impl Iterator<Item = Rect> {
    let above = (incoming > 0).then(|| Rect::from_min_size(rect.left_top() - vec2(0.0, STUB_AREA.y), STUB_AREA));
    let below = (outgoing > 0).then(|| Rect::from_min_size(rect.left_bottom(), STUB_AREA));
    [above, below, Some(rect)].into_iter().flatten()
}

pub fn tile_shapes(painter: &Painter, screen_from_scene: TSTransform, tile: &PlacedTile) -> Vec<Shape> {
    let zoom = screen_from_scene.scaling;
    let is_detailed = zoom >= MIN_DETAIL_ZOOM;
    let appearance = &tile.appearance;
    let mut shapes = TileShapes { painter, shapes: Vec::new(), zoom, rect: screen_from_scene * tile.rect };
    shapes.add_box(tile);
    if is_detailed && let Some(color) = appearance.stripe {
        shapes.add_stripe(color);
    }
    shapes.add_rings(tile);
    shapes.add_lines_of_text(appearance);
    shapes.add_stubs(appearance.undrawn);
    if is_detailed && let Some(change) = appearance.change {
        shapes.add_badge(change);
    }
    shapes.shapes
}

/// The colour of a change or of a fault.
fn outline_color(appearance: &TileAppearance) -> Option<Color32> {
    match appearance.change {
        Some(change) => Some(theme::of_change(change)),
        None => appearance.is_faulty.then(theme::removed),
    }
}

fn fill_color(tile: &PlacedTile, zoom: f32) -> Color32 {
    let appearance = &tile.appearance;
    let outline = outline_color(appearance);
    if zoom < MIN_DETAIL_ZOOM {
        // Far out, the colour is all that can be seen of a box.
        return match outline {
            Some(color) if !appearance.is_tinted => color,
            _ => appearance.zoomed_out_color,
        };
    }
    match (appearance.stripe, outline) {
        (Some(stripe), _) if appearance.is_tinted => theme::card().lerp_to_gamma(stripe, 0.22),
        (_, Some(outline)) => theme::canvas().lerp_to_gamma(outline, if tile.is_hovered { 0.18 } else { 0.12 }),
        (_, None) if tile.is_hovered => theme::hovered(),
        (_, None) => theme::card(),
    }
}

/// Collects the shapes of one box.
struct TileShapes<'a> {
    painter: &'a Painter,
    shapes: Vec<Shape>,
    zoom: f32,
    /// On the screen.
    rect: Rect,
}

impl TileShapes<'_> {
    fn corner_radius(&self) -> f32 {
        CORNER_RADIUS * self.zoom
    }

    fn add_rounded_rect(&mut self, rect: Rect, fill: Color32, stroke: Stroke) {
        self.shapes.push(RectShape::new(rect, self.corner_radius(), fill, stroke, StrokeKind::Inside).into());
    }

    fn add_box(&mut self, tile: &PlacedTile) {
        let fill = fill_color(tile, self.zoom);
        let plain_stroke = Stroke::new(1.0, theme::outline());
        let stroke = outline_color(&tile.appearance).map_or(plain_stroke, |color| Stroke::new(1.4, color));
        if tile.appearance.is_scope {
            let behind = self.rect.translate(Vec2::splat(STACK_OFFSET * self.zoom));
            self.add_rounded_rect(behind, theme::panel(), plain_stroke);
        }
        if tile.appearance.is_ghost() && self.zoom >= MIN_DETAIL_ZOOM {
            self.add_ghost(fill, stroke.color);
        } else {
            self.add_rounded_rect(self.rect, fill, stroke);
        }
    }

    /// A faded box with a dashed outline.
    fn add_ghost(&mut self, fill: Color32, outline: Color32) {
        let radius = self.corner_radius();
        let mut path = Vec::new();
        rounded_rectangle(&mut path, self.rect, radius.into());
        if let Some(&start) = path.first() {
            path.push(start);
        }
        self.shapes.push(Shape::rect_filled(self.rect, radius, fill.lerp_to_gamma(theme::canvas(), 0.3)));
        let stroke = Stroke::new(1.3, outline.gamma_multiply(0.8));
        self.shapes.extend(Shape::dashed_line(&path, stroke, GHOST_DASH_LENGTH, GHOST_DASH_GAP));
    }

    fn add_stripe(&mut self, color: Color32) {
        let size = vec2(STRIPE_WIDTH * self.zoom, self.rect.height() - 2.0 * STRIPE_INSET.y * self.zoom);
        let stripe = Rect::from_min_size(self.rect.min + STRIPE_INSET * self.zoom, size);
        self.shapes.push(Shape::rect_filled(stripe, 2.0 * self.zoom, color));
    }

    /// The rings around evidence and around the selection.
    fn add_rings(&mut self, tile: &PlacedTile) {
        let radius = self.corner_radius();
        if tile.is_evidence {
            let glow = Stroke::new(7.0, theme::evidence().gamma_multiply(0.18));
            let line = Stroke::new(2.0, theme::evidence());
            for stroke in [glow, line] {
                self.shapes.push(Shape::rect_stroke(self.rect, radius, stroke, StrokeKind::Outside));
            }
        }
        if tile.is_selected {
            let ring = self.rect.expand(SELECTION_GAP);
            let stroke = Stroke::new(SELECTION_WIDTH, theme::text());
            self.shapes.push(Shape::rect_stroke(ring, radius + SELECTION_GAP, stroke, StrokeKind::Outside));
        }
    }

    /// Returns where the text is.
    fn add_text(&mut self, text: &str, font: FontId, color: Color32, anchor: Align2, at: Pos2, max_width: f32) -> Rect {
        let galley = widgets::without_middle(self.painter, text, font, color, max_width);
        let rect = anchor.anchor_size(at, galley.size());
        self.shapes.push(Shape::galley(rect.min, galley, color));
        rect
    }

    fn add_lines_of_text(&mut self, appearance: &TileAppearance) {
        let TileAppearance { title, subtitle, tags, .. } = appearance;
        let zoom = self.zoom;
        let inner = self.rect.shrink2(vec2(TEXT_PADDING * zoom, 0.0));
        let title_color = if appearance.is_ghost() || appearance.is_faulty { theme::removed() } else { theme::text() };
        let Some(small) = font_size(theme::SMALL, zoom) else {
            if let Some(size) = font_size(LONE_TITLE_FONT, zoom) {
                // A box is as wide as its title needs at the usual size, so a long title gets a smaller one.
                let width = self.painter.layout_no_wrap(title.clone(), theme::bold(size), title_color).size().x;
                let fitting = (2.0 * size * inner.width() / width.max(1.0)).floor() / 2.0;
                let font = theme::bold(fitting.clamp(SMALLEST_TITLE_FONT.min(size), size));
                self.add_text(title, font, title_color, Align2::CENTER_CENTER, inner.center(), inner.width());
            }
            return;
        };

        let font = theme::bold(font_size(TITLE_FONT, zoom).unwrap_or(small));
        let mut title_start = pos2(inner.left(), inner.top() + TITLE_Y * zoom);
        let subtitle_start = pos2(inner.left(), inner.top() + SUBTITLE_Y * zoom);
        let mut title_end = inner.right();
        let mut subtitle_end = inner.right();
        if appearance.is_scope {
            let center = pos2(title_start.x + 3.0 * zoom, title_start.y);
            let is_open = false;
            self.shapes.push(widgets::triangle(center, 4.0 * zoom, is_open, title_color));
            title_start.x += TRIANGLE_INDENT * zoom;
            // A scope's name needs the whole first line.
            subtitle_end = self.add_tags(tags, inner, subtitle_start.y, small);
        } else {
            // The op matters more than a constant's shape, which the inspector has too.
            let width_of = |text: &str, font| self.painter.layout_no_wrap(text.to_owned(), font, title_color).size().x;
            let room = inner.width() - width_of(title, font.clone()) - TAG_GAP * zoom;
            let gives_way = |tag: &Tag| {
                tag.is_optional && width_of(&tag.text, theme::regular(small)) > room.min(inner.width() * MAX_TAG_SHARE)
            };
            if !tags.iter().any(gives_way) {
                title_end = self.add_tags(tags, inner, title_start.y, small);
            }
        }

        self.add_text(title, font, title_color, Align2::LEFT_CENTER, title_start, title_end - title_start.x);
        let color = if appearance.is_ghost() { theme::faint() } else { theme::muted() };
        let width = subtitle_end - subtitle_start.x;
        self.add_text(subtitle, theme::regular(small), color, Align2::LEFT_CENTER, subtitle_start, width);
    }

    /// Fills the line at `y` from the right. Returns the x at which the rest of the line must end.
    fn add_tags(&mut self, tags: &[Tag], inner: Rect, y: f32, subtitle_size: f32) -> f32 {
        let max_width = inner.width() * MAX_TAG_SHARE;
        let mut end = inner.right();
        for tag in tags.iter().rev() {
            let font = theme::regular(subtitle_size - 0.5);
            let rect = self.add_text(&tag.text, font, tag.color, Align2::RIGHT_CENTER, pos2(end, y), max_width);
            end = rect.left() - TAG_GAP * self.zoom;
        }
        end
    }

    fn add_stubs(&mut self, [incoming, outgoing]: [usize; 2]) {
        let Some(size) = font_size(STUB_FONT, self.zoom) else { return };
        if incoming > 0 {
            self.add_stub(self.rect.left_top(), -STUB_LENGTH, &format!("{incoming} in"), size);
        }
        if outgoing > 0 {
            self.add_stub(self.rect.left_bottom(), STUB_LENGTH, &format!("{outgoing} out"), size);
        }
    }

    fn add_stub(&mut self, corner: Pos2, downwards: f32, label: &str, font_size: f32) {
        let color = theme::faint();
        let root = corner + vec2(STUB_INDENT * self.zoom, 0.0);
        let tip = root + vec2(0.0, downwards * self.zoom);
        self.shapes.push(Shape::line_segment([root, tip], Stroke::new(1.2, color)));
        self.shapes.push(Shape::circle_filled(tip, 2.2 * self.zoom, color));
        let label_start = tip + vec2(6.0 * self.zoom, 0.0);
        self.add_text(label, theme::regular(font_size), color, Align2::LEFT_CENTER, label_start, f32::INFINITY);
    }

    /// A sign at the corner, for readers who cannot tell the colours apart.
    fn add_badge(&mut self, change: Change) {
        let center = self.rect.left_top();
        let scale = self.zoom.max(MIN_BADGE_SCALE);
        self.shapes.push(Shape::circle_filled(center, BADGE_RADIUS * scale, theme::of_change(change)));
        let sign: &[&[Vec2]] = match change {
            Change::Added => &[HORIZONTAL_BAR, VERTICAL_BAR],
            Change::Removed => &[HORIZONTAL_BAR],
            Change::Changed => &[TILDE],
        };
        for line in sign {
            let points = line.iter().map(|&offset| center + offset * scale).collect();
            self.shapes.push(Shape::line(points, Stroke::new(1.6 * scale, theme::canvas())));
        }
    }
}
