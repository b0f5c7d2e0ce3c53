//! The shapes of the last frame.
//!
//! egui_graphs asks for another frame whenever it is shown, so an idle window paints these shapes again instead.

use std::sync::Arc;

use egui::{Rect, Ui, emath::TSTransform, epaint::ClippedShape};
use itertools::Itertools;

use super::{graph_widget::Painting, picture::Picture, step_cache::StepKey, targets::Target};
use crate::{
    app::state::Selection,
    engine::{ir::NodeId, trace::Step},
    scene::Scene,
};

/// All that the picture depends on, beside the scene.
#[derive(Clone, PartialEq)]
pub struct PaintKey {
    pub step: Step,
    pub selection: Option<Selection>,
    pub marked: Vec<NodeId>,
    pub hovered: Option<Target>,
    pub canvas: Rect,
    pub screen_from_scene: TSTransform,
    pub pixels_per_point: f32,
    pub step_key: StepKey,
    pub transition_share: f32,
}

struct Painted {
    scene: Arc<Scene>,
    key: PaintKey,
    shapes: Vec<ClippedShape>,
    atlas_fill: f32,
}

impl Painted {
    /// Text shapes point into the font atlas, which egui empties now and then.
    fn has_valid_glyphs(&self, ui: &Ui) -> bool {
        atlas_fill(ui) >= self.atlas_fill && ui.pixels_per_point() == self.key.pixels_per_point
    }
}

#[derive(Default)]
pub struct PaintCache {
    last: Option<Painted>,
}

impl PaintCache {
    pub fn paint(&mut self, ui: &mut Ui, picture: &Picture, scene: &Arc<Scene>, key: PaintKey) {
        if let Some(last) = &self.last
            && Arc::ptr_eq(&last.scene, scene)
            && last.key == key
            && last.has_valid_glyphs(ui)
        {
            self.repaint(ui);
            return;
        }
        let layer = ui.layer_id();
        let first_shape = ui.ctx().graphics_mut(|graphics| graphics.entry(layer).next_idx().0);
        if picture.paint(ui, key.hovered) == Painting::Discarded {
            self.last = None;
            return;
        }
        let shapes =
            ui.ctx().graphics_mut(|graphics| graphics.entry(layer).all_entries().skip(first_shape).cloned().collect());
        self.last = Some(Painted { scene: scene.clone(), key, shapes, atlas_fill: atlas_fill(ui) });
    }

    pub fn repaint(&mut self, ui: &Ui) {
        let Some(last) = &mut self.last else { return };
        if !last.has_valid_glyphs(ui) {
            self.last = None;
            return;
        }
        last.atlas_fill = atlas_fill(ui);
        for (clip, shapes) in &last.shapes.iter().chunk_by(|clipped| clipped.clip_rect) {
            ui.painter().with_clip_rect(clip).extend(shapes.map(|clipped| clipped.shape.clone()));
        }
    }
}

fn atlas_fill(ui: &Ui) -> f32 {
    ui.fonts(|fonts| fonts.font_atlas_fill_ratio())
}
