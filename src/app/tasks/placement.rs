//! Places the scene that the document asks for, and then the next phase's scene ahead of time.

use std::{sync::Arc, time::Duration};

use egui::{Context, Vec2};

use super::{
    scene_cache::SceneCache,
    task,
    task::{Crashed, Task},
};
use crate::app::state::{Document, PlacedScene, SceneRequest, Viewport};

/// A scene that is ready this soon appears in the same frame as the step that asked for it.
const PATIENCE: Duration = Duration::from_millis(40);
/// With no more nodes than this, a scene is placed within a step, and working ahead gains nothing.
const SMALL_GRAPH: usize = 3000;

#[derive(Default)]
pub struct Placement {
    cache: SceneCache,
    placing: Option<Task<PlacedScene>>,
    /// Puts the scene of the next phase into the cache.
    ahead: Option<Task<()>>,
    has_worked_ahead: bool,
    failure: Option<Crashed>,
}

impl Placement {
    pub fn is_placing(&self) -> bool {
        self.placing.is_some()
    }

    pub fn is_working_ahead(&self) -> bool {
        self.ahead.is_some()
    }

    pub fn failure(&self) -> Option<&Crashed> {
        self.failure.as_ref()
    }

    /// Brings the viewport in line with the document. Call it once in each frame, before the canvas is drawn.
    pub fn update(&mut self, ctx: &Context, document: &mut Document, viewport: &mut Viewport, canvas_size: Vec2) {
        viewport.resize(document, canvas_size);
        self.receive(document, viewport, Duration::ZERO);
        viewport.reveal_aim(document, canvas_size);
        // One scene at a time: when the user scrubs, the scenes in between are never placed.
        if !viewport.is_current(document) && self.placing.is_none() && self.failure.is_none() {
            self.start_placing(ctx, SceneRequest::of(document));
            self.receive(document, viewport, PATIENCE);
        }
        if viewport.is_current(document) {
            viewport.move_camera(document);
            self.work_ahead(ctx, document, viewport);
        }
    }

    fn start_placing(&mut self, ctx: &Context, request: SceneRequest) {
        let entry = self.cache.entry(&request.analysis, request.phase, request.body);
        self.placing = Some(Task::spawn(ctx, move |_| {
            let scene = entry.scene(&request.folds, request.filter);
            PlacedScene { request, scene }
        }));
    }

    /// Shows the scene that is being placed, if it is ready within `patience` and still wanted.
    fn receive(&mut self, document: &Document, viewport: &mut Viewport, patience: Duration) {
        match task::finish(&mut self.placing, patience) {
            Some(Ok(placed)) if placed.request.has_outline_for(document) => {
                if !viewport.shown().is_some_and(|shown| has_same_successor(shown, &placed)) {
                    self.has_worked_ahead = false;
                }
                if let Some(replaced) = viewport.replace_scene(placed, document) {
                    task::discard(replaced);
                }
            }
            Some(Err(crashed)) => self.failure = Some(crashed),
            Some(Ok(_)) | None => {}
        }
    }

    fn work_ahead(&mut self, ctx: &Context, document: &Document, viewport: &Viewport) {
        task::finish(&mut self.ahead, Duration::ZERO);
        if self.has_worked_ahead || self.ahead.is_some() {
            return;
        }
        let Some(PlacedScene { request: shown, .. }) = viewport.shown() else { return };
        self.has_worked_ahead = true;
        if document.cursor.graph.id_bound() <= SMALL_GRAPH || shown.body.is_some() {
            return;
        }
        let Some(next) = next_phase_with_other_scene(document) else { return };

        let mut folds = shown.folds.clone();
        // A step to that phase would reveal its first change.
        if !viewport.camera.is_steered
            && document.selection.is_none()
            && let Some(first) = document.subjects_of(document.trace().phases[next].rewrites.clone()).next()
        {
            folds.reveal(vec![first]);
        }
        let entry = self.cache.entry(&document.analysis, Some(next), None);
        let filter = shown.filter;
        self.ahead = Some(Task::spawn(ctx, move |_| {
            entry.scene(&folds, filter);
        }));
    }
}

/// Whether what was placed ahead for one scene also serves after the other.
fn has_same_successor(a: &PlacedScene, b: &PlacedScene) -> bool {
    Arc::ptr_eq(&a.scene.outline, &b.scene.outline)
        && a.request.folds.without_revealed() == b.request.folds.without_revealed()
}

fn next_phase_with_other_scene(document: &Document) -> Option<usize> {
    let analysis = &document.analysis;
    let current = analysis.first_phase_alike(document.phase_index());
    let first_later = document.phase_index().map_or(0, |phase| phase + 1);
    (first_later..document.trace().phases.len()).find(|&phase| analysis.first_phase_alike(Some(phase)) != current)
}
