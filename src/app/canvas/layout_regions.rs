//! The background of the boxes, tinted by the layout that the layout pass's minimum cut gives them.

use egui::{Color32, Painter, Stroke};
use itertools::Itertools;

use super::{edge_shapes::bezier, picture::Picture};
use crate::{
    app::style::theme,
    engine::{infer::Layout, trace::Regions},
    scene::{Scene, Tile},
};

/// How far the tint reaches beyond a box or an edge.
const MARGIN: f32 = 12.0;
const CORNER_RADIUS: f32 = 16.0;
/// With more boxes in view, none is large enough to be told from its tint.
const MAX_TINTED_TILES: usize = 4000;
/// Below this zoom the tint is thin, and so is made stronger.
const STRONG_TINT_ZOOM: f32 = 0.3;

/// The layout of each tile. A folded scope has a layout if all of its nodes that have one agree.
pub fn tile_layouts(scene: &Scene, regions: &Regions) -> Vec<Option<Layout>> {
    let layout = |tile: &Tile| tile.members.iter().filter_map(|&id| regions.layout_of(id)).all_equal_value().ok();
    scene.tiles.iter().map(layout).collect()
}

/// The colour is opaque, so that a region does not darken where its pieces overlap.
fn region_color(layout: Layout, zoom: f32) -> Color32 {
    let strength = if zoom < STRONG_TINT_ZOOM { 0.5 } else { 0.2 };
    theme::canvas().blend(theme::of_region(layout).gamma_multiply(strength))
}

impl Picture<'_> {
    pub fn paint_layout_regions(&self, painter: &Painter) {
        let layouts = self.backdrop.layouts;
        let is_too_crowded = self.tiles.len() > MAX_TINTED_TILES && !self.at_step.is_printed;
        if layouts.is_empty() || is_too_crowded {
            return;
        }
        if !self.transition.is_moving() {
            self.paint_regions_along_edges(painter);
        }
        for &tile in &self.tiles {
            if let Some(layout) = layouts[tile] {
                let rect = self.clipped_on_screen(self.tile_rect(tile).expand(MARGIN));
                painter.rect_filled(rect, CORNER_RADIUS * self.zoom(), region_color(layout, self.zoom()));
            }
        }
    }

    fn paint_regions_along_edges(&self, painter: &Painter) {
        let layouts = self.backdrop.layouts;
        for (_, edge) in self.edges() {
            if let Some(layout) = layouts[edge.from]
                && layouts[edge.to] == Some(layout)
                && self.at_step.has_live_wire(edge)
            {
                let stroke = Stroke::new(2.0 * MARGIN * self.zoom(), region_color(layout, self.zoom()));
                for curve in edge.route.curves() {
                    painter.add(bezier(curve.map(|point| self.screen_from_scene * point), stroke));
                }
            }
        }
    }
}
