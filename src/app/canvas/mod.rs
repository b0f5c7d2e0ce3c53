//! The drawing of the graph, in the window and for files.
//!
//! A [`Scene`] says where everything is during one phase. `SceneAtStep` adds what is true at the current step, and
//! `Picture` adds the camera. From those, `tile_appearance` and `edge_appearance` decide what each box and edge says,
//! and `paint` draws the layers in order. Only what is on screen goes to egui_graphs, and only when it has changed.

mod at_step;
mod cluster_names;
mod cut_marks;
mod descriptions;
pub mod dot;
mod edge_appearance;
mod edge_labels;
mod edge_shapes;
mod frames;
mod graph_widget;
mod input;
mod layout_regions;
pub mod legend;
mod minimap;
pub mod overlay;
mod paint;
mod paint_cache;
mod panes;
mod picture;
pub mod print;
mod scope_summary;
mod step_cache;
mod targets;
mod tile_appearance;
mod tile_shapes;
mod vectorized;
mod zoom;
mod zoomed_out;

use std::sync::Arc;

use egui::{Rect, Ui};

use self::{
    at_step::SceneAtStep,
    minimap::Minimap,
    paint_cache::{PaintCache, PaintKey},
    panes::PaneRects,
    step_cache::StepCache,
};
use super::{
    commands::Outbox,
    state::{Document, Viewport},
};
use crate::scene::Scene;

/// The minimap covers much of half a canvas, so a split canvas has one only if the scene is this many views tall.
const MIN_VIEWS_FOR_SPLIT_MINIMAP: f32 = 3.0;

#[derive(Default)]
pub struct Canvas {
    paint_cache: PaintCache,
    step_cache: StepCache,
    minimap: Minimap,
}

impl Canvas {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, viewport: &mut Viewport, outbox: &mut Outbox) {
        let canvas = ui.available_rect_before_wrap();
        ui.shrink_clip_rect(canvas);
        let seconds = ui.input(|input| input.stable_dt);
        let camera_moves = viewport.camera.advance(seconds);
        let boxes_move = viewport.transition.advance(seconds);
        if camera_moves || boxes_move {
            ui.ctx().request_repaint();
        }
        match viewport.scene(document).cloned() {
            Some(scene) => self.scene_ui(ui, canvas, document, &scene, viewport, outbox),
            // The last phase stays on screen until the current phase is placed.
            None => self.paint_cache.repaint(ui),
        }
    }

    fn scene_ui(
        &mut self,
        ui: &mut Ui,
        canvas: Rect,
        document: &Document,
        scene: &Arc<Scene>,
        viewport: &mut Viewport,
        outbox: &mut Outbox,
    ) {
        let id = ui.id().with("canvas");
        let panes = PaneRects::new(canvas, document);
        if let Some(response) = ui.ctx().read_response(id) {
            input::move_camera(ui, &response, &mut viewport.camera, panes, scene.bounds);
        }

        let step_data = self.step_cache.get(document, scene);
        let at_step = SceneAtStep::new(document, scene, &step_data.scope_summaries);
        let picture =
            step_data.picture(at_step, &viewport.transition, panes, |pane| viewport.camera.screen_from_scene(pane));
        let hovered = input::hovered_target(ui, canvas, &picture);
        let key = PaintKey {
            step: document.step(),
            selection: document.selection,
            marked: document.piece.marked.clone(),
            hovered,
            canvas: picture.canvas,
            screen_from_scene: picture.screen_from_scene,
            pixels_per_point: ui.pixels_per_point(),
            step_key: step_data.key,
            transition_share: viewport.transition.share(),
        };
        self.paint_cache.paint(ui, &picture, scene, key);

        // These widgets come after egui_graphs' own widget, so that they get the pointer.
        input::targets_ui(ui, id, canvas, &picture, hovered, outbox);

        let is_tall = scene.bounds.height() > MIN_VIEWS_FOR_SPLIT_MINIMAP * viewport.camera.view().height();
        if !document.is_split() || is_tall {
            self.minimap.ui(ui, canvas, at_step, scene, &mut viewport.camera);
        }
    }
}
