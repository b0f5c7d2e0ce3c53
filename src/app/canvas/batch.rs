//! What the picture of a vectorized function has beside boxes and edges: the wrappers, the two titles, and the links
//! from each node to its twin, which shows it as it was for one element.

use egui::{Align2, Painter, Rect, Shape, Stroke, StrokeKind, vec2};

use super::{
    Target,
    drawing::{TITLES_FROM, font_size},
    picture::Picture,
};
use crate::{
    app::style::{theme, widgets},
    base::words,
    scene::{Tile, Wrapping},
};

/// The titles stand below the controls that float over the canvas.
const TITLES_END: f32 = 82.0;
pub const PRINTED_TITLES_END: f32 = 34.0;

impl Picture<'_> {
    /// Where a wrapper's name stands, in the scene.
    pub(super) fn wrapper_label(area: &Wrapping) -> Rect {
        Align2::LEFT_BOTTOM.anchor_size(area.rect.left_top() + vec2(8.0, -1.0), vec2(68.0, 14.0))
    }

    pub(super) fn paint_wrappers(&self, painter: &Painter) {
        let zoom = self.screen_from_scene.scaling;
        for area in self.wrappers.iter().filter(|area| self.view.intersects(area.rect)) {
            let (fill, stroke) =
                (theme::wrapper().gamma_multiply(0.11), Stroke::new(1.2, theme::wrapper().gamma_multiply(0.65)));
            painter.rect(self.on_screen(area.rect), 11.0 * zoom, fill, stroke, StrokeKind::Inside);
        }
    }

    /// After the edges, which pass behind the names.
    pub(super) fn paint_wrapper_names(&self, painter: &Painter) {
        let Some(size) = font_size(11.0, self.screen_from_scene.scaling) else { return };
        for area in self.wrappers.iter().filter(|area| area.is_first && self.view.intersects(area.rect)) {
            let name = self.moment.state.graph[area.wrapper].name.to_string();
            let galley = painter.layout_no_wrap(name, theme::regular(size), theme::wrapper());
            let at = (self.screen_from_scene * Self::wrapper_label(area)).left_center();
            let place = Align2::LEFT_CENTER.anchor_size(at, galley.size());
            painter.rect_filled(place.expand2(vec2(2.0, 0.0)), 2.0, theme::canvas());
            painter.galley(place.min, galley, theme::wrapper());
        }
    }

    pub(super) fn paint_links(&self, painter: &Painter, hovered: Option<Target>) {
        let Some(twin) = &self.twin else { return };
        let scene = self.moment.scene;
        painter.vline(self.canvas.left() - 5.0, self.canvas.y_range(), Stroke::new(1.0, theme::border()));
        let is_linked =
            |tile: &Tile| self.view.intersects(tile.rect) && twin.moment.shows(tile) && self.moment.shows(tile);
        let zoom = self.screen_from_scene.scaling;
        for (index, tile) in scene.tiles.iter().enumerate().filter(|(_, tile)| zoom >= TITLES_FROM && is_linked(tile)) {
            let is_hovered = [Target::Tile(index), Target::Twin(index)].map(Some).contains(&hovered);
            let from = twin.canvas.clamp(twin.screen_from_scene * tile.rect.right_center());
            let ends = [from, self.canvas.clamp(self.screen_from_scene * tile.rect.left_center())];
            match is_hovered || self.is_selected(Target::Tile(index)) {
                true => _ = painter.line_segment(ends, Stroke::new(1.6, theme::text())),
                false => painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, theme::outline()), 2.0, 4.0)),
            }
        }
    }

    pub(super) fn paint_titles(&self, painter: &Painter) {
        let (Some(twin), Some(body)) = (&self.twin, self.moment.scene.outline.body) else { return };
        let batch = match self.moment.state.graph.per_element(body).count() {
            0 => "Per batch".to_owned(),
            left => format!("Per batch · {} wrapped", words::count(left, "op")),
        };
        for (pane, title, color) in
            [(twin.canvas, "Per element", theme::muted()), (self.canvas, &batch, theme::batch())]
        {
            let band = pane
                .expand2(vec2(5.0, 0.0))
                .with_max_y(pane.top() + if self.moment.is_printed { PRINTED_TITLES_END } else { TITLES_END });
            let galley =
                painter.layout_job(widgets::one_line(title, theme::bold(theme::BODY), color, band.width() - 16.0));
            painter.rect_filled(band, 0.0, theme::panel());
            painter.hline(band.x_range(), band.bottom(), Stroke::new(1.0, theme::border()));
            let place = Align2::CENTER_BOTTOM.anchor_size(band.center_bottom() - vec2(0.0, 8.0), galley.size());
            painter.galley(place.min, galley, color);
        }
    }
}
