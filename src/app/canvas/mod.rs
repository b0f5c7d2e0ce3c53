//! The graph itself. Only what is on screen goes to egui_graphs, and only on frames where it has changed.

mod batch;
mod cuts;
pub mod diagram;
mod digest;
mod distant;
mod drawing;
mod edge_looks;
mod frames;
mod labels;
mod looks;
mod minimap;
pub mod overlay;
mod picture;
pub mod print;
mod regions;

use std::{rc::Rc, sync::Arc};

use egui::{CursorIcon, Rect, Response, Sense, Ui, WidgetInfo, WidgetType, emath::TSTransform, epaint::ClippedShape};
use itertools::Itertools;

use self::{digest::Digests, looks::Moment, minimap::Minimap, picture::Picture};
use super::{
    commands::{Command, Outbox},
    state::{Colouring, Document, Selection, Showing, Transition, Viewport},
    style::theme,
};
use crate::{
    engine::{
        infer::Layout,
        trace::{Cursor, Step},
    },
    scene::{FRAME_HEADER, Scene, Tint, Wrapping},
};

/// Beyond this many boxes in view, none is large enough to be worth naming to a screen reader.
const MOST_NAMED: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Target {
    Tile(usize),
    /// The same node for one element.
    Twin(usize),
    FrameHeader(usize),
    /// The triangle of a cluster, by its scope.
    Toggle(usize),
    Edge(usize),
}

/// All that the picture depends on, beside the scene.
#[derive(Clone, Copy, PartialEq)]
struct Key {
    step: Step,
    selection: Option<Selection>,
    hovered: Option<Target>,
    canvas: Rect,
    screen_from_scene: TSTransform,
    pixels_per_point: f32,
    moment: (Step, Showing, Colouring, bool),
    transition: f32,
}

struct Painted {
    scene: Arc<Scene>,
    key: Key,
    shapes: Vec<ClippedShape>,
    /// Text shapes point into the font atlas, which egui empties now and then.
    atlas_fill: f32,
}

/// What takes a pass over the whole scene, and holds until the user steps.
struct PerStep {
    scene: Arc<Scene>,
    moment: (Step, Showing, Colouring, bool),
    tints: Vec<Tint>,
    wrappers: Vec<Wrapping>,
    layouts: Vec<Option<Layout>>,
    digests: Digests,
    /// On a split canvas: the graph while the function was wrapped whole.
    unlifted: Option<Arc<Cursor>>,
}

impl PerStep {
    /// The first pane is used only if the canvas is split.
    fn picture<'a>(
        &'a self,
        now: Moment<'a>,
        transition: &'a Transition,
        [left, right]: [(Rect, TSTransform); 2],
    ) -> Picture<'a> {
        let mut picture = Picture::new(now, &self.tints, &self.wrappers, transition, right.0, right.1);
        picture.layouts = &self.layouts;
        picture.twin = self
            .unlifted
            .as_deref()
            .map(|state| Box::new(Picture::new(now.twin(state), &[], &[], transition, left.0, left.1)));
        picture
    }
}

#[derive(Default)]
pub struct Canvas {
    painted: Option<Painted>,
    per_step: Option<Rc<PerStep>>,
    /// With its scene. It holds from step to step.
    unlifted: Option<(Arc<Scene>, Arc<Cursor>)>,
    minimap: Minimap,
}

impl Canvas {
    pub fn ui(&mut self, ui: &mut Ui, document: &Document, viewport: &mut Viewport, outbox: &mut Outbox) {
        let canvas = ui.available_rect_before_wrap();
        ui.shrink_clip_rect(canvas);
        let seconds = ui.input(|input| input.stable_dt);
        if viewport.camera.advance(seconds) | viewport.transition.advance(seconds) {
            ui.ctx().request_repaint();
        }
        match viewport.scene(document).cloned() {
            Some(scene) => self.scene_ui(ui, canvas, document, &scene, viewport, outbox),
            // The last phase stays up until this one is placed.
            None => self.repaint(ui),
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
        let (left, right) = if document.is_split() { panes(canvas) } else { (canvas, canvas) };
        if let Some(response) = ui.ctx().read_response(id) {
            steer(ui, &response, viewport, [left, right], scene.bounds);
        }
        let screen_from_scene = viewport.camera.screen_from_scene(right);
        let kept = self.per_step(document, scene);
        let (moment, now) = (kept.moment, Moment::new(document, scene, &kept.digests));
        let picture = kept.picture(
            now,
            &viewport.transition,
            [(left, viewport.camera.screen_from_scene(left)), (right, screen_from_scene)],
        );
        let is_pointed_at =
            ui.rect_contains_pointer(canvas) && !ui.input(|input| input.pointer.is_decidedly_dragging());
        let pointer = ui.ctx().pointer_hover_pos().filter(|_| is_pointed_at);
        let hovered = pointer.and_then(|at| picture.target_at(at));

        let (step, selection) = (document.step(), document.selection);
        let key = Key {
            step,
            selection,
            hovered,
            canvas: right,
            screen_from_scene,
            pixels_per_point: ui.pixels_per_point(),
            moment,
            transition: viewport.transition.share(),
        };
        self.paint(ui, &picture, scene, key);

        // After egui_graphs' own widget, so that these take the pointer.
        let mut response = ui.interact(canvas, id, Sense::CLICK | Sense::DRAG);
        let mut clicked = response.clicked().then_some(hovered);
        for (target, rect) in picture.targets().take(MOST_NAMED) {
            let widget = ui.interact(rect, id.with(target), Sense::CLICK);
            let is_selected = picture.is_selected(target);
            widget.widget_info(|| {
                WidgetInfo::selected(WidgetType::SelectableLabel, true, is_selected, picture.describe(target))
            });
            clicked = widget.clicked().then_some(Some(target)).or(clicked);
            response = if hovered == Some(target) { widget } else { response };
        }
        if let Some(target) = hovered.filter(|_| response.hovered()) {
            response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(picture.describe(target));
        }
        let is_double = ui.input(|input| input.pointer.button_double_clicked(egui::PointerButton::Primary));
        let command = |target: Option<Target>| target.and_then(|target| picture.command_for(target, is_double));
        outbox.extend(clicked.map(|target| command(target).unwrap_or(Command::Deselect)));
        let is_on_node = |target| matches!(target, Target::Tile(tile) if scene.tiles[tile].subject.scope().is_none());
        outbox.extend((is_double && clicked.flatten().is_some_and(is_on_node)).then_some(Command::EnterSelected));
        outbox.extend((is_double && matches!(clicked, Some(Some(Target::Edge(_))))).then_some(Command::GoToFarEnd));
        // In half a canvas it covers too much to be worth it for a short way.
        if !document.is_split() || scene.bounds.height() > 3.0 * viewport.camera.view().height() {
            self.minimap.ui(ui, canvas, &picture, scene, &mut viewport.camera);
        }
    }

    fn per_step(&mut self, document: &Document, scene: &Arc<Scene>) -> Rc<PerStep> {
        let moment = (document.cursor.step(), document.showing(), document.options.colouring, theme::is_light());
        let unlifted = document.is_split().then(|| self.unlifted(document, scene)).flatten();
        self.per_step.take_if(|kept| {
            !Arc::ptr_eq(&kept.scene, scene) || kept.moment != moment || kept.unlifted.is_some() != unlifted.is_some()
        });
        let make = || {
            let tints =
                if scene.outline.groups.all.is_empty() { Vec::new() } else { scene.tints(document.cluster_state()) };
            let applied = document.trace().applied_at(document.cursor.step());
            let wrappers =
                if document.is_in_vectorized() { scene.wrappings(&document.cursor.graph, applied) } else { Vec::new() };
            let regions = document.regions().filter(|_| document.options.colouring == Colouring::Changes);
            let layouts = regions.map(|regions| regions::of_tiles(scene, regions)).unwrap_or_default();
            Rc::new(PerStep {
                scene: scene.clone(),
                moment,
                tints,
                wrappers,
                layouts,
                digests: Digests::default(),
                unlifted,
            })
        };
        self.per_step.get_or_insert_with(make).clone()
    }

    fn unlifted(&mut self, document: &Document, scene: &Arc<Scene>) -> Option<Arc<Cursor>> {
        self.unlifted.take_if(|(old, _)| !Arc::ptr_eq(old, scene));
        if self.unlifted.is_none() {
            let body = scene.outline.body?;
            let (start, _) = document.trace().lifting_steps(&document.cursor.graph, body)?;
            let mut cursor = document.cursor.clone();
            cursor.seek(document.trace(), start);
            self.unlifted = Some((scene.clone(), Arc::new(cursor)));
        }
        self.unlifted.as_ref().map(|(_, cursor)| cursor.clone())
    }

    /// egui_graphs asks for another frame whenever it is shown, so an idle window repaints its last shapes instead.
    fn paint(&mut self, ui: &mut Ui, picture: &Picture, scene: &Arc<Scene>, key: Key) {
        if self
            .painted
            .as_ref()
            .is_some_and(|painted| Arc::ptr_eq(&painted.scene, scene) && painted.key == key && painted.is_sound(ui))
        {
            return self.repaint(ui);
        }
        let layer = ui.layer_id();
        let first = ui.ctx().graphics_mut(|graphics| graphics.entry(layer).next_idx().0);
        let is_final = picture.paint(ui, key.hovered);
        let shapes =
            ui.ctx().graphics_mut(|graphics| graphics.entry(layer).all_entries().skip(first).cloned().collect());
        self.painted = is_final.then(|| Painted { scene: scene.clone(), key, shapes, atlas_fill: atlas_fill(ui) });
    }

    fn repaint(&mut self, ui: &Ui) {
        self.painted.take_if(|painted| !painted.is_sound(ui));
        if let Some(painted) = &mut self.painted {
            painted.atlas_fill = atlas_fill(ui);
            for (clip, shapes) in &painted.shapes.iter().chunk_by(|clipped| clipped.clip_rect) {
                ui.painter().with_clip_rect(clip).extend(shapes.map(|clipped| clipped.shape.clone()));
            }
        }
    }
}

impl Painted {
    fn is_sound(&self, ui: &Ui) -> bool {
        atlas_fill(ui) >= self.atlas_fill && ui.pixels_per_point() == self.key.pixels_per_point
    }
}

/// With a gutter, so that a box that one side cuts off does not seem to go on in the other.
fn panes(canvas: Rect) -> (Rect, Rect) {
    let middle = canvas.center().x.round();
    (canvas.with_max_x(middle - 5.0), canvas.with_min_x(middle + 5.0))
}

fn atlas_fill(ui: &Ui) -> f32 {
    ui.fonts(|fonts| fonts.font_atlas_fill_ratio())
}

/// Dragging and the wheel pan; with Ctrl, or by pinching, the wheel zooms.
fn steer(ui: &Ui, response: &Response, viewport: &mut Viewport, [left, right]: [Rect; 2], bounds: Rect) {
    let mut pan = response.drag_delta();
    if let Some(pointer) = ui.ctx().pointer_hover_pos().filter(|_| ui.rect_contains_pointer(response.rect)) {
        let (scroll, zoom) = ui.input(|input| (input.smooth_scroll_delta(), input.zoom_delta()));
        pan += 2.0 * scroll;
        if zoom != 1.0 {
            viewport.camera.zoom_about(pointer - if left.contains(pointer) { left } else { right }.center(), zoom);
        }
    }
    if pan != egui::Vec2::ZERO {
        viewport.camera.pan(pan, bounds);
    }
}

/// The strip along the top of a frame.
fn header_of(frame: Rect) -> Rect {
    frame.with_max_y(frame.top() + FRAME_HEADER)
}
