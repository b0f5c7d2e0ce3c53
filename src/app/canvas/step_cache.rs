//! What takes a look at the whole scene to find, and so is kept until the user steps.

use std::{rc::Rc, sync::Arc};

use egui::{Rect, emath::TSTransform};

use super::{
    at_step::SceneAtStep,
    layout_regions,
    panes::PaneRects,
    picture::{Backdrop, Picture},
    scope_summary::ScopeSummaries,
};
use crate::{
    app::{
        state::{Colouring, Document, Showing, Transition},
        style::theme,
    },
    engine::{
        infer::Layout,
        trace::{Cursor, Step},
    },
    scene::{Scene, Tint, Wrapping},
};

/// All that [`StepData`] depends on, beside the scene and whether the canvas is split.
#[derive(Clone, Copy, PartialEq)]
pub struct StepKey {
    step: Step,
    showing: Showing,
    colouring: Colouring,
    is_light: bool,
}

pub struct StepData {
    pub key: StepKey,
    pub scope_summaries: ScopeSummaries,
    scene: Arc<Scene>,
    tints: Vec<Tint>,
    wrappers: Vec<Wrapping>,
    layouts: Vec<Option<Layout>>,
    /// On a split canvas: the graph while the function was wrapped whole.
    per_element: Option<Arc<Cursor>>,
}

impl StepData {
    fn new(document: &Document, scene: &Arc<Scene>, key: StepKey, per_element: Option<Arc<Cursor>>) -> Self {
        let has_clusters = !scene.outline.groups.all.is_empty();
        let tints = if has_clusters { scene.tints(document.cluster_state()) } else { Vec::new() };
        let wrappers = if document.is_in_vectorized() {
            scene.wrappings(&document.cursor.graph, document.trace().applied_at(key.step))
        } else {
            Vec::new()
        };
        let layouts = match document.regions() {
            Some(regions) if key.colouring == Colouring::Changes => layout_regions::tile_layouts(scene, regions),
            _ => Vec::new(),
        };
        let scope_summaries = ScopeSummaries::default();
        Self { key, scope_summaries, scene: scene.clone(), tints, wrappers, layouts, per_element }
    }

    /// `screen_from_scene` gives the transform for a pane.
    pub fn picture<'a>(
        &'a self,
        at_step: SceneAtStep<'a>,
        transition: &'a Transition,
        panes: PaneRects,
        screen_from_scene: impl Fn(Rect) -> TSTransform,
    ) -> Picture<'a> {
        let in_pane =
            |at_step, backdrop, pane| Picture::new(at_step, backdrop, transition, pane, screen_from_scene(pane));
        let backdrop = Backdrop { tints: &self.tints, wrappers: &self.wrappers, layouts: &self.layouts };
        let mut picture = in_pane(at_step, backdrop, panes.main);
        if let Some(cursor) = self.per_element.as_deref() {
            let left = in_pane(at_step.per_element(cursor), Backdrop::default(), panes.per_element);
            picture.per_element = Some(Box::new(left));
        }
        picture
    }
}

/// The graph for the per-element pane. It stays the same from step to step within one scene.
struct PerElementGraph {
    scene: Arc<Scene>,
    cursor: Arc<Cursor>,
}

#[derive(Default)]
pub struct StepCache {
    data: Option<Rc<StepData>>,
    per_element: Option<PerElementGraph>,
}

impl StepCache {
    pub fn get(&mut self, document: &Document, scene: &Arc<Scene>) -> Rc<StepData> {
        let key = StepKey {
            step: document.cursor.step(),
            showing: document.showing(),
            colouring: document.options.colouring,
            is_light: theme::is_light(),
        };
        let per_element = if document.is_split() { self.per_element_graph(document, scene) } else { None };
        if let Some(data) = &self.data
            && Arc::ptr_eq(&data.scene, scene)
            && data.key == key
            && data.per_element.is_some() == per_element.is_some()
        {
            return data.clone();
        }
        self.data.insert(Rc::new(StepData::new(document, scene, key, per_element))).clone()
    }

    fn per_element_graph(&mut self, document: &Document, scene: &Arc<Scene>) -> Option<Arc<Cursor>> {
        if let Some(cached) = &self.per_element
            && Arc::ptr_eq(&cached.scene, scene)
        {
            return Some(cached.cursor.clone());
        }
        self.per_element = None;
        let body = scene.outline.body?;
        let (before_lifting, _) = document.trace().lifting_steps(&document.cursor.graph, body)?;
        let mut cursor = document.cursor.clone();
        cursor.seek(document.trace(), before_lifting);
        let cursor = Arc::new(cursor);
        self.per_element = Some(PerElementGraph { scene: scene.clone(), cursor: cursor.clone() });
        Some(cursor)
    }
}
