//! The picture from afar: so many boxes are in view that they become one mesh, and only large scopes are named.

use egui::{Color32, Mesh, Painter, Pos2, Rect, Stroke, StrokeKind, Vec2, vec2};

use super::{picture::Picture, tile_shapes::SELECTION_WIDTH, zoom::MIN_DETAIL_ZOOM};
use crate::{
    app::style::{theme, widgets},
    scene::Tile,
};

/// With more boxes in view than this, even plain lines between them are left out.
const MAX_TILES_WITH_EDGES: usize = 2500;
const MAX_NAMES: usize = 60;
const MAX_NAMES_TRIED: usize = 4 * MAX_NAMES;

// These lengths are in points on the screen.
const HALF_LINE_WIDTH: f32 = 0.4;
const MIN_TILE_SIZE: Vec2 = vec2(1.5, 1.0);
const SELECTION_GAP: f32 = 4.0;
const MIN_NAMED_WIDTH: f32 = 24.0;
/// A name may be this wide even if its scope is narrower.
const NAME_WIDTH: f32 = 84.0;
const NAME_HEIGHT: f32 = 14.0;
const NAME_FONT: f32 = 11.0;

/// A name scope that could be named.
struct ScopeOnScreen<'a> {
    scope: usize,
    /// The scope's box, if it is folded.
    tile: Option<&'a Tile>,
    rect: Rect,
}

/// A thin rectangle, of two triangles.
fn add_line(mesh: &mut Mesh, from: Pos2, to: Pos2, color: Color32) {
    let sideways = (to - from).normalized().rot90() * HALF_LINE_WIDTH;
    let first = mesh.vertices.len() as u32;
    for corner in [from + sideways, from - sideways, to + sideways, to - sideways] {
        mesh.colored_vertex(corner, color);
    }
    mesh.add_triangle(first, first + 1, first + 2);
    mesh.add_triangle(first + 2, first + 1, first + 3);
}

impl<'a> Picture<'a> {
    pub fn paint_zoomed_out(&self, painter: &Painter) {
        let mut mesh = Mesh::default();
        if self.tiles.len() <= MAX_TILES_WITH_EDGES {
            self.add_plain_edges(&mut mesh);
        }
        self.add_plain_tiles(&mut mesh);
        painter.add(mesh);
        if let Some(selected) = self.selected_tile() {
            let ring = (self.screen_from_scene * self.at_step.scene.tiles[selected].rect).expand(SELECTION_GAP);
            painter.rect_stroke(ring, 3.0, Stroke::new(SELECTION_WIDTH, theme::text()), StrokeKind::Outside);
        }
    }

    fn add_plain_edges(&self, mesh: &mut Mesh) {
        let scene = self.at_step.scene;
        let color = theme::edge().gamma_multiply(0.7);
        for index in scene.edges_in(self.view) {
            let edge = &scene.edges[index];
            if self.at_step.has_live_wire(edge) {
                for [from, to] in edge.route.points().array_windows() {
                    add_line(mesh, self.screen_from_scene * from.at, self.screen_from_scene * to.at, color);
                }
            }
        }
    }

    fn add_plain_tiles(&self, mesh: &mut Mesh) {
        let plain = theme::zoomed_out_box();
        let mut previous = None;
        for &index in &self.tiles {
            let tile = &self.at_step.scene.tiles[index];
            let rect = self.screen_from_scene * tile.rect;
            let color = self.at_step.accent_color(tile).unwrap_or(plain);
            // Far out, many boxes fall on one pixel.
            let pixel = Some((rect.min.round(), color));
            if pixel != previous {
                mesh.add_colored_rect(Rect::from_min_size(rect.min, rect.size().max(MIN_TILE_SIZE)), color);
            }
            previous = pixel;
        }
    }

    /// Names scopes when headers are too small to read: the outermost first, each where it covers no other name.
    pub fn paint_zoomed_out_names(&self, painter: &Painter) {
        let mut taken: Vec<Rect> = Vec::new();
        for ScopeOnScreen { scope, tile, rect } in self.scopes_to_name().take(MAX_NAMES_TRIED) {
            if taken.len() == MAX_NAMES {
                break;
            }
            let room = Rect::from_min_size(rect.min, vec2(rect.width().max(NAME_WIDTH), NAME_HEIGHT));
            if taken.iter().any(|other| other.intersects(room)) {
                continue;
            }
            // The name may hide the whole box, and so takes on the box's colour.
            let color = tile.and_then(|tile| self.at_step.accent_color(tile)).unwrap_or(theme::text());
            let title = self.at_step.scene.outline.scopes.title(scope);
            let galley = painter.layout_job(widgets::one_line(&title, theme::regular(NAME_FONT), color, room.width()));
            let background = Rect::from_min_size(rect.min, galley.size()).expand2(vec2(2.0, 0.0));
            painter.rect_filled(background, 2.0, theme::canvas().gamma_multiply(0.8));
            painter.galley(rect.min, galley, theme::text());
            taken.push(background);
        }
    }

    fn scopes_to_name(&self) -> impl Iterator<Item = ScopeOnScreen<'a>> {
        let scene = self.at_step.scene;
        let on_screen = |rect: Rect| (self.screen_from_scene * rect).intersect(self.canvas);
        let open = self.frames.iter().map(move |&(frame, rect)| ScopeOnScreen {
            scope: scene.frames[frame].scope,
            tile: None,
            rect: on_screen(rect),
        });
        let untitled_tiles: &[usize] = if self.zoom() < MIN_DETAIL_ZOOM { &self.tiles } else { &[] };
        let folded = untitled_tiles.iter().filter_map(move |&index| {
            let tile = &scene.tiles[index];
            let scope = tile.subject.scope()?;
            Some(ScopeOnScreen { scope, tile: Some(tile), rect: on_screen(self.tile_rect(index)) })
        });
        open.chain(folded).filter(|shown| !self.is_cluster(shown.scope) && shown.rect.width() >= MIN_NAMED_WIDTH)
    }
}
