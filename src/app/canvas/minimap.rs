//! The whole scene in a corner, with its changes marked. It is stretched to fit, since graphs are tall and thin.

use std::sync::Arc;

use egui::{
    Color32, Mesh, Painter, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, WidgetType, emath::RectTransform,
    vec2,
};
use foldhash::HashSet;

use super::{at_step::SceneAtStep, overlay::CORNER_MARGIN};
use crate::{
    app::{
        state::{Camera, Colouring},
        style::theme,
    },
    scene::{Scene, Tile},
};

/// On a smaller canvas the minimap would cover too much.
const MIN_CANVAS_SIZE: f32 = 520.0;
const SIZE: Vec2 = vec2(92.0, 200.0);
const PADDING: f32 = 7.0;
/// A smaller scene is not stretched to fill the minimap.
const MIN_MAPPED_SIZE: Vec2 = vec2(700.0, 900.0);
const MAX_MARKS: usize = 20_000;
const MIN_MARK_SIZE: Vec2 = vec2(2.0, 1.0);
const MIN_VIEW_SIZE: Vec2 = Vec2::splat(5.0);
/// The outline of the view stays this far inside the minimap.
const VIEW_INSET: f32 = 3.0;

/// All that the marks depend on, beside the scene.
#[derive(PartialEq)]
struct MeshKey {
    applied: usize,
    is_diff: bool,
    colouring: Colouring,
    is_light: bool,
    panel: Rect,
}

struct CachedMesh {
    scene: Arc<Scene>,
    key: MeshKey,
    mesh: Arc<Mesh>,
}

#[derive(Default)]
pub struct Minimap {
    cached: Option<CachedMesh>,
}

impl Minimap {
    pub fn ui(&mut self, ui: &Ui, canvas: Rect, at_step: SceneAtStep, scene: &Arc<Scene>, camera: &mut Camera) {
        let is_all_in_view = camera.view().contains_rect(scene.bounds);
        if is_all_in_view || canvas.size().min_elem() < MIN_CANVAS_SIZE || scene.tiles.is_empty() {
            return;
        }
        let panel = Rect::from_min_size(canvas.max - SIZE - Vec2::splat(CORNER_MARGIN), SIZE);
        let mapped = Rect::from_center_size(scene.bounds.center(), scene.bounds.size().max(MIN_MAPPED_SIZE));
        let map_from_scene = RectTransform::from_to(mapped, panel.shrink(PADDING));
        let response = ui.interact(panel, ui.id().with("minimap"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, "Minimap"));
        if let Some(pointer) = response.interact_pointer_pos() {
            camera.look_at(scene.bounds.clamp(map_from_scene.inverse().transform_pos(pointer)));
            ui.ctx().request_repaint();
        }

        let painter = ui.painter();
        painter.rect(panel, theme::RADIUS, theme::panel(), Stroke::new(1.0, theme::border()), StrokeKind::Inside);
        painter.add(self.mesh(at_step, scene, panel, map_from_scene));
        paint_view(painter, map_from_scene.transform_rect(camera.view()), panel);
    }

    fn mesh(
        &mut self,
        at_step: SceneAtStep,
        scene: &Arc<Scene>,
        panel: Rect,
        map_from_scene: RectTransform,
    ) -> Arc<Mesh> {
        let key = MeshKey {
            applied: at_step.applied,
            is_diff: at_step.is_diff,
            colouring: at_step.document.options.colouring,
            is_light: theme::is_light(),
            panel,
        };
        if let Some(cached) = &self.cached
            && Arc::ptr_eq(&cached.scene, scene)
            && cached.key == key
        {
            return cached.mesh.clone();
        }
        let mesh = Arc::new(mesh_of(marks(at_step), map_from_scene));
        self.cached = Some(CachedMesh { scene: scene.clone(), key, mesh: mesh.clone() });
        mesh
    }
}

struct Mark {
    /// In the scene.
    rect: Rect,
    accent: Option<Color32>,
}

/// The marks with an accent come last, so that no plain mark hides them.
fn marks(at_step: SceneAtStep) -> Vec<Mark> {
    let tiles = &at_step.scene.tiles;
    let mark = |tile: &Tile| Mark { rect: tile.rect, accent: at_step.accent_color(tile) };
    let sample = tiles.iter().step_by(tiles.len().div_ceil(MAX_MARKS));
    let mut marks: Vec<Mark> = sample.filter(|tile| at_step.shows(tile)).map(mark).collect();
    if tiles.len() > MAX_MARKS {
        // A sample gives the shape of a large scene, but no change may be missed while there are few.
        let is_changed = |tile: &&Tile| tile.members.first().is_some_and(|&id| at_step.change(id).is_some());
        marks.extend(tiles.iter().filter(is_changed).take(MAX_MARKS).map(mark));
    }
    marks.sort_by_key(|mark| mark.accent.is_some());
    marks
}

/// Each pixel gets at most one plain mark and one with an accent.
fn mesh_of(marks: Vec<Mark>, map_from_scene: RectTransform) -> Mesh {
    let mut mesh = Mesh::default();
    let mut covered = HashSet::default();
    for Mark { rect, accent } in marks {
        let rect = map_from_scene.transform_rect(rect);
        if covered.insert((rect.left() as i32, rect.top() as i32, accent.is_some())) {
            let on_pixels = Rect::from_min_size(rect.min.floor(), rect.size().max(MIN_MARK_SIZE).round());
            mesh.add_colored_rect(on_pixels, accent.unwrap_or(theme::zoomed_out_box()));
        }
    }
    mesh
}

/// Outlines the part of the scene that the canvas shows.
fn paint_view(painter: &Painter, view: Rect, panel: Rect) {
    let view = Rect::from_center_size(view.center(), view.size().max(MIN_VIEW_SIZE));
    let visible = view.intersect(panel.shrink(VIEW_INSET));
    if visible.is_positive() {
        painter.rect_stroke(visible, 2.0, Stroke::new(1.2, theme::text()), StrokeKind::Middle);
    }
}
