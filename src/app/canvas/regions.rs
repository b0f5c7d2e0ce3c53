//! The ground behind the boxes, tinted by the layout that the cut gives them.

use egui::{Color32, Painter, Stroke, epaint::CubicBezierShape};
use itertools::Itertools;

use super::picture::Picture;
use crate::{
    app::style::theme,
    engine::{infer::Layout, trace::Regions},
    scene::Scene,
};

/// How far the tint reaches beyond a box.
const MARGIN: f32 = 12.0;
/// With more boxes in view, none is large enough for a tint to be told from it.
const MOST_TINTED: usize = 4000;

/// By tile. A folded scope has a layout if all that is in it agrees.
pub fn of_tiles(scene: &Scene, regions: &Regions) -> Vec<Option<Layout>> {
    let layout = |members: &[_]| members.iter().filter_map(|&id| regions.layout_of(id)).all_equal_value().ok();
    scene.tiles.iter().map(|tile| layout(&tile.members)).collect()
}

/// Opaque, so that it does not darken where its pieces overlap. From afar it is thin, and so stronger.
fn ground(layout: Layout, zoom: f32) -> Color32 {
    theme::canvas().blend(theme::of_region(layout).gamma_multiply(if zoom < 0.3 { 0.5 } else { 0.2 }))
}

impl Picture<'_> {
    pub(super) fn paint_regions(&self, painter: &Painter) {
        if self.layouts.is_empty() || self.tiles.len() > MOST_TINTED && !self.moment.is_printed {
            return;
        }
        let zoom = self.screen_from_scene.scaling;
        for (_, edge) in self.edges().filter(|_| !self.transition.is_moving()) {
            if let Some(layout) = self.layouts[edge.from].filter(|&layout| self.layouts[edge.to] == Some(layout))
                && self.moment.live_wires(edge).next().is_some()
            {
                let stroke = Stroke::new(2.0 * MARGIN * zoom, ground(layout, zoom));
                for curve in edge.route.curves().map(|curve| curve.map(|point| self.screen_from_scene * point)) {
                    painter.add(CubicBezierShape::from_points_stroke(curve, false, Color32::TRANSPARENT, stroke));
                }
            }
        }
        for (tile, layout) in self.tiles.iter().filter_map(|&tile| Some((tile, self.layouts[tile]?))) {
            painter.rect_filled(self.on_screen(self.tile_rect(tile).expand(MARGIN)), 16.0 * zoom, ground(layout, zoom));
        }
    }
}
