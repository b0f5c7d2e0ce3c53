//! The whole scene in a corner, with its changes marked. It is stretched to fit, since graphs are tall and thin.

use std::sync::Arc;

use egui::{Mesh, Rect, Sense, Stroke, StrokeKind, Ui, Vec2, WidgetInfo, WidgetType, emath::RectTransform, vec2};
use foldhash::HashSet;

use super::picture::Picture;
use crate::{
    app::{
        state::{Camera, Colouring},
        style::theme,
    },
    scene::{Scene, Tile},
};

/// On a smaller canvas it would cover too much.
const SMALLEST_CANVAS: f32 = 520.0;
const MOST_MARKED: usize = 20_000;
const SIZE: Vec2 = vec2(92.0, 200.0);

/// The scene, the rewrites in force, what the colours are, and the place on the screen.
type Key = (Arc<Scene>, usize, (bool, Colouring, bool), Rect);

#[derive(Default)]
pub struct Minimap(Option<(Key, Arc<Mesh>)>);

impl Minimap {
    pub fn ui(&mut self, ui: &Ui, canvas: Rect, picture: &Picture, scene: &Arc<Scene>, camera: &mut Camera) {
        if camera.view().contains_rect(scene.bounds)
            || canvas.size().min_elem() < SMALLEST_CANVAS
            || scene.tiles.is_empty()
        {
            return;
        }
        let panel = Rect::from_min_size(canvas.max - SIZE - Vec2::splat(12.0), SIZE);
        let shown = Rect::from_center_size(scene.bounds.center(), scene.bounds.size().max(vec2(700.0, 900.0)));
        let map_from_scene = RectTransform::from_to(shown, panel.shrink(7.0));
        let response = ui.interact(panel, ui.id().with("minimap"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, "Minimap"));
        if let Some(pointer) = response.interact_pointer_pos() {
            camera.look_at(scene.bounds.clamp(map_from_scene.inverse().transform_pos(pointer)));
            ui.ctx().request_repaint();
        }

        let moment = picture.moment;
        let colors = (moment.is_diff, moment.document.options.colouring, theme::is_light());
        let is_stale = |((old, applied, old_colors, place), _): &mut (Key, _)| {
            !Arc::ptr_eq(old, scene) || (*applied, *old_colors, *place) != (moment.applied, colors, panel)
        };
        self.0.take_if(is_stale);
        let (_, mesh) = self.0.get_or_insert_with(|| {
            // Of a large scene a sample gives the shape, but no change may be missed while there are few.
            let is_changed = |tile: &Tile| tile.members.first().is_some_and(|&id| moment.change(id).is_some());
            let mut marks: Vec<_> = scene
                .tiles
                .iter()
                .step_by(scene.tiles.len().div_ceil(MOST_MARKED))
                .filter(|tile| moment.shows(tile))
                .chain(
                    scene
                        .tiles
                        .iter()
                        .filter(|tile| scene.tiles.len() > MOST_MARKED && is_changed(tile))
                        .take(MOST_MARKED),
                )
                .map(|tile| (tile.rect, moment.accent(tile)))
                .collect();
            marks.sort_by_key(|(_, accent)| accent.is_some());
            let (mut mesh, mut covered) = (Mesh::default(), HashSet::default());
            for (rect, accent) in marks {
                let rect = map_from_scene.transform_rect(rect);
                if covered.insert((rect.left() as i32, rect.top() as i32, accent.is_some())) {
                    let color = accent.unwrap_or(theme::distant());
                    mesh.add_colored_rect(
                        Rect::from_min_size(rect.min.floor(), rect.size().max(vec2(2.0, 1.0)).round()),
                        color,
                    );
                }
            }
            ((scene.clone(), moment.applied, colors, panel), Arc::new(mesh))
        });

        let painter = ui.painter();
        painter.rect(panel, theme::RADIUS, theme::panel(), Stroke::new(1.0, theme::border()), StrokeKind::Inside);
        painter.add(mesh.clone());
        let view = map_from_scene.transform_rect(camera.view());
        let view =
            Rect::from_center_size(view.center(), view.size().max(Vec2::splat(5.0))).intersect(panel.shrink(3.0));
        if view.is_positive() {
            painter.rect_stroke(view, 2.0, Stroke::new(1.2, theme::text()), StrokeKind::Middle);
        }
    }
}
