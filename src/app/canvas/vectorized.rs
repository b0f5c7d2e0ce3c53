//! What the picture of a vectorized function has beside boxes and edges: the wrappers, the titles of the two panes,
//! and a link from each node to the same node as it was for one element.

use egui::{Align2, Color32, Painter, Rect, Shape, Stroke, Vec2, vec2};

use super::{
    frames::tint_outline,
    panes::HALF_GUTTER,
    picture::Picture,
    targets::Target,
    tile_shapes::SELECTION_WIDTH,
    zoom::{MIN_DETAIL_ZOOM, font_size},
};
use crate::{
    app::style::{theme, widgets},
    base::words,
    scene::Wrapping,
};

/// In the window, the titles stand below the controls that float over the canvas.
const TITLE_BAND_HEIGHT: f32 = 82.0;
pub const PRINTED_TITLE_BAND_HEIGHT: f32 = 34.0;
const TITLE_PADDING: f32 = 8.0;
const WRAPPER_NAME_FONT: f32 = 11.0;
/// From the top left corner of the wrapper's area.
const WRAPPER_NAME_OFFSET: Vec2 = vec2(8.0, -1.0);
const WRAPPER_NAME_SIZE: Vec2 = vec2(68.0, 14.0);
const LINK_DASH_LENGTH: f32 = 2.0;
const LINK_DASH_GAP: f32 = 4.0;

/// In the scene.
fn wrapper_name_rect(area: &Wrapping) -> Rect {
    Align2::LEFT_BOTTOM.anchor_size(area.rect.left_top() + WRAPPER_NAME_OFFSET, WRAPPER_NAME_SIZE)
}

impl Picture<'_> {
    fn wrappers_in_view(&self) -> impl Iterator<Item = &Wrapping> {
        self.backdrop.wrappers.iter().filter(|area| self.view.intersects(area.rect))
    }

    pub fn wrapper_name_rects(&self) -> impl Iterator<Item = Rect> {
        self.backdrop.wrappers.iter().filter(|area| area.is_first).map(wrapper_name_rect)
    }

    pub fn paint_wrappers(&self, painter: &Painter) {
        for area in self.wrappers_in_view() {
            self.paint_tinted_area(painter, area.rect, theme::wrapper(), tint_outline(theme::wrapper()));
        }
    }

    pub fn paint_wrapper_names(&self, painter: &Painter) {
        let Some(size) = font_size(WRAPPER_NAME_FONT, self.zoom()) else { return };
        for area in self.wrappers_in_view().filter(|area| area.is_first) {
            let name = self.at_step.state.graph[area.wrapper].name.to_string();
            let galley = painter.layout_no_wrap(name, theme::regular(size), theme::wrapper());
            let start = (self.screen_from_scene * wrapper_name_rect(area)).left_center();
            let rect = Align2::LEFT_CENTER.anchor_size(start, galley.size());
            painter.rect_filled(rect.expand2(vec2(2.0, 0.0)), 2.0, theme::canvas());
            painter.galley(rect.min, galley, theme::wrapper());
        }
    }

    /// Also paints the line that divides the panes.
    pub fn paint_links_between_panes(&self, painter: &Painter, hovered: Option<Target>) {
        let Some(left) = &self.per_element else { return };
        painter.vline(self.canvas.left() - HALF_GUTTER, self.canvas.y_range(), Stroke::new(1.0, theme::border()));
        if self.zoom() < MIN_DETAIL_ZOOM {
            return;
        }
        let hovered = hovered.and_then(Target::tile);
        for (index, tile) in self.at_step.scene.tiles.iter().enumerate() {
            let is_in_both_panes =
                self.view.intersects(tile.rect) && left.at_step.shows(tile) && self.at_step.shows(tile);
            if !is_in_both_panes {
                continue;
            }
            let from = left.canvas.clamp(left.screen_from_scene * tile.rect.right_center());
            let to = self.canvas.clamp(self.screen_from_scene * tile.rect.left_center());
            if hovered == Some(index) || self.is_selected(Target::Tile(index)) {
                painter.line_segment([from, to], Stroke::new(SELECTION_WIDTH, theme::text()));
            } else {
                let stroke = Stroke::new(1.0, theme::outline());
                painter.extend(Shape::dashed_line(&[from, to], stroke, LINK_DASH_LENGTH, LINK_DASH_GAP));
            }
        }
    }

    pub fn paint_pane_titles(&self, painter: &Painter) {
        let Some(left) = &self.per_element else { return };
        let Some(body) = self.at_step.scene.outline.body else { return };
        let batch_title = match self.at_step.state.graph.per_element(body).count() {
            0 => "Per batch".to_owned(),
            wrapped => format!("Per batch · {} wrapped", words::count(wrapped, "op")),
        };
        left.paint_pane_title(painter, "Per element", theme::muted());
        self.paint_pane_title(painter, &batch_title, theme::batch());
    }

    fn paint_pane_title(&self, painter: &Painter, title: &str, color: Color32) {
        let height = if self.at_step.is_printed { PRINTED_TITLE_BAND_HEIGHT } else { TITLE_BAND_HEIGHT };
        let band = self.canvas.expand2(vec2(HALF_GUTTER, 0.0)).with_max_y(self.canvas.top() + height);
        painter.rect_filled(band, 0.0, theme::panel());
        painter.hline(band.x_range(), band.bottom(), Stroke::new(1.0, theme::border()));

        let max_width = band.width() - 2.0 * TITLE_PADDING;
        let galley = painter.layout_job(widgets::one_line(title, theme::bold(theme::BODY), color, max_width));
        let rect = Align2::CENTER_BOTTOM.anchor_size(band.center_bottom() - vec2(0.0, TITLE_PADDING), galley.size());
        painter.galley(rect.min, galley, color);
    }
}
