//! The picture from afar: so many boxes are in view that they become one mesh, and only large scopes are named.

use egui::{Color32, Mesh, Painter, Pos2, Rect, vec2};

use super::picture::Picture;
use crate::app::style::{theme, widgets};

/// With more boxes in view than this, even plain lines between them are left out.
const MOST_JOINED: usize = 2500;
const MOST_NAMES: usize = 60;

fn add_line(mesh: &mut Mesh, [from, to]: [Pos2; 2], color: Color32) {
    let (side, first) = ((to - from).normalized().rot90() * 0.4, mesh.vertices.len() as u32);
    [from + side, from - side, to + side, to - side].into_iter().for_each(|corner| mesh.colored_vertex(corner, color));
    mesh.indices.extend([0, 1, 2, 2, 1, 3].map(|index| first + index));
}

impl Picture<'_> {
    pub(super) fn paint_distant(&self, painter: &Painter) {
        let (scene, to_screen) = (self.moment.scene, self.screen_from_scene);
        let mut mesh = Mesh::default();
        if self.tiles.len() <= MOST_JOINED {
            let edges = scene.edges_in(self.view).map(|edge| &scene.edges[edge]);
            let color = theme::edge().gamma_multiply(0.7);
            for edge in edges.filter(|edge| self.moment.live_wires(edge).next().is_some()) {
                edge.route
                    .points()
                    .array_windows()
                    .for_each(|ends: &[_; 2]| add_line(&mut mesh, ends.map(|end| to_screen * end.at), color));
            }
        }
        let (mut last, plain) = (None, theme::distant());
        for tile in self.tiles.iter().map(|&tile| &scene.tiles[tile]) {
            let (rect, color) = (to_screen * tile.rect, self.moment.accent(tile).unwrap_or(plain));
            // Far out, many boxes fall on one pixel.
            if last.replace((rect.min.round(), color)) != Some((rect.min.round(), color)) {
                mesh.add_colored_rect(Rect::from_min_size(rect.min, rect.size().max(vec2(1.5, 1.0))), color);
            }
        }
        painter.add(mesh);
        if let Some(selected) = self.selected_tile() {
            let rect = (to_screen * scene.tiles[selected].rect).expand(4.0);
            painter.rect_stroke(rect, 3.0, (1.6, theme::text()), egui::StrokeKind::Outside);
        }
    }

    /// Where headers and titles are too small to read: the outermost scopes first, each where it covers no other name.
    pub(super) fn paint_distant_names(&self, painter: &Painter) {
        let (scene, scopes) = (self.moment.scene, &self.moment.scene.outline.scopes);
        let frames = self.frames.iter().map(|&(frame, rect)| (scene.frames[frame].scope, None, rect));
        let folded = self.tiles.iter().filter_map(|&index| {
            let tile = &scene.tiles[index];
            Some((tile.subject.scope()?, Some(tile), self.tile_rect(index)))
        });
        let is_untitled = self.screen_from_scene.scaling < super::drawing::TITLES_FROM;
        let named =
            frames.chain(folded.filter(|_| is_untitled)).filter(|&(scope, ..)| scopes.all[scope].group.is_none());
        let on_screen =
            named.map(|(scope, tile, rect)| (scope, tile, (self.screen_from_scene * rect).intersect(self.canvas)));
        let mut taken: Vec<Rect> = Vec::new();
        for (scope, tile, rect) in on_screen.filter(|(.., rect)| rect.width() >= 24.0).take(4 * MOST_NAMES) {
            let room = Rect::from_min_size(rect.min, vec2(rect.width().max(84.0), 14.0));
            if taken.len() < MOST_NAMES && taken.iter().all(|other| !other.intersects(room)) {
                // The name may hide the whole box, and so takes on its colour.
                let color = tile.and_then(|tile| self.moment.accent(tile)).unwrap_or(theme::text());
                let galley = painter.layout_job(widgets::one_line(
                    &scopes.title(scope),
                    theme::regular(11.0),
                    color,
                    room.width(),
                ));
                let place = Rect::from_min_size(rect.min, galley.size()).expand2(vec2(2.0, 0.0));
                painter.rect_filled(place, 2.0, theme::canvas().gamma_multiply(0.8));
                painter.galley(rect.min, galley, theme::text());
                taken.push(place);
            }
        }
    }
}
