//! The scene on show and the camera on it. When one scene replaces another, nothing jumps.

use std::sync::Arc;

use egui::{Pos2, Rect, Vec2};

use super::{
    analysis::Analysis,
    camera::Camera,
    document::{Document, Selection},
    framing::Aim,
    transition::Transition,
};
use crate::{
    engine::ir::{BodyId, NodeId},
    scene::{Filter, Folds, Scene},
};

/// All that a scene depends on.
#[derive(Clone)]
pub struct SceneRequest {
    pub analysis: Arc<Analysis>,
    pub phase: Option<usize>,
    pub body: Option<BodyId>,
    pub folds: Folds,
    pub filter: Filter,
}

impl SceneRequest {
    pub fn of(document: &Document) -> Self {
        Self {
            analysis: document.analysis.clone(),
            phase: document.phase_index(),
            body: document.body(),
            folds: document.options.folds.clone(),
            filter: document.options.filter,
        }
    }

    /// Whether the scene has the document's nodes, though it may be folded or filtered otherwise.
    pub fn has_outline_for(&self, document: &Document) -> bool {
        let is_of_phase = !self.analysis.has_scene_per_phase(self.body) || self.phase == document.phase_index();
        Arc::ptr_eq(&self.analysis, &document.analysis) && self.body == document.body() && is_of_phase
    }

    fn suits(&self, document: &Document) -> bool {
        self.has_outline_for(document) && self.folds == document.options.folds && self.filter == document.options.filter
    }
}

pub struct PlacedScene {
    pub request: SceneRequest,
    pub scene: Arc<Scene>,
}

#[derive(Default)]
pub struct Viewport {
    pub camera: Camera,
    pub aim: Option<Aim>,
    /// The path of the scope that was just opened or folded. That scope stays put when the scene changes, as the
    /// selection does otherwise.
    pub toggled_scope: Option<String>,
    pub transition: Transition,
    /// Whether a small scene is kept in view whole, until the user moves the camera.
    pub keeps_whole: bool,
    shown: Option<PlacedScene>,
}

impl Viewport {
    /// The scene that was placed last, whatever it is of.
    pub fn shown(&self) -> Option<&PlacedScene> {
        self.shown.as_ref()
    }

    /// The scene, unless it is still that of another run, phase or function.
    pub fn scene(&self, document: &Document) -> Option<&Arc<Scene>> {
        let shown = self.shown.as_ref()?;
        shown.request.has_outline_for(document).then_some(&shown.scene)
    }

    /// Whether the scene is the one that the document asks for.
    pub fn is_current(&self, document: &Document) -> bool {
        self.shown.as_ref().is_some_and(|shown| shown.request.suits(document))
    }

    /// Opens a scope of the scene if it is folded, and folds it if it is open.
    pub fn toggle_scope(&mut self, document: &mut Document, scope: usize) {
        let Some(scene) = self.scene(document) else { return };
        let is_folded = scene.frame_of(scope).is_none();
        document.options.folds.set(&scene.outline, scope, is_folded);
        self.toggled_scope = Some(scene.outline.scopes.all[scope].path.clone());
    }

    /// Shows a newly placed scene, and returns the scene that it replaces.
    pub fn replace_scene(&mut self, new: PlacedScene, document: &Document) -> Option<PlacedScene> {
        self.transition = Transition::default();
        let old = self.shown.take();
        match &old {
            Some(old) if old.request.body == new.request.body => self.keep_place(old, &new, document),
            Some(_) => {
                self.camera.is_steered = false;
                self.aim = Some(Aim::Start(self.aim.and_then(Aim::node)));
            }
            None => {}
        }
        self.shown = Some(new);
        old
    }

    /// Moves the camera along with what the user is looking at, and lets the other boxes slide to their new places.
    fn keep_place(&mut self, old: &PlacedScene, new: &PlacedScene, document: &Document) {
        let run = &new.request.analysis.run;
        let is_same_run = Arc::ptr_eq(&old.request.analysis, &new.request.analysis);
        let selected = document.selection.map(Selection::node);
        let has_one_scene = !new.request.analysis.has_scene_per_phase(new.request.body);
        // Inserted nodes have other ids in another run.
        let is_shared = |id: NodeId| run.is_original(id) || is_same_run;
        // Inserted nodes also step aside as they are removed, so the camera does not hold on to them.
        let can_anchor = |id: NodeId| {
            run.is_original(id) || is_same_run && (selected == Some(id) || run.is_of_network(id) || has_one_scene)
        };

        let drift = self.toggled_scope.take().and_then(|path| scope_drift(&old.scene, &new.scene, &path));
        match drift.or_else(|| node_drift(&old.scene, &new.scene, selected, self.camera.view(), can_anchor)) {
            Some(drift) => {
                self.camera.shift(drift);
                self.transition = Transition::between(&old.scene, &new.scene, drift, self.camera.view(), is_shared);
            }
            None => self.aim = self.aim.or(Some(Aim::AnyChange)),
        }

        // A run that leaves little of the graph would leave it in a corner.
        let fits_canvas = (self.camera.size - new.scene.bounds.size()).min_elem() > 0.0;
        if !is_same_run && !old.request.analysis.is_preview && fits_canvas {
            self.camera.fit(new.scene.bounds);
        }
    }
}

/// How far a scope's corner has moved between two scenes.
fn scope_drift(old: &Scene, new: &Scene, path: &str) -> Option<Vec2> {
    Some(new.scope_rect(path)?.min - old.scope_rect(path)?.min)
}

/// Where a node is in the old scene and in the new.
struct Movement {
    from: Pos2,
    to: Pos2,
}

/// How far the node that should stay put has moved: the selected node if it is in view, else one near the view's top.
fn node_drift(
    old: &Scene,
    new: &Scene,
    selected: Option<NodeId>,
    view: Rect,
    can_anchor: impl Fn(NodeId) -> bool,
) -> Option<Vec2> {
    let movement_of = |id: NodeId| {
        if !can_anchor(id) {
            return None;
        }
        Some(Movement { from: old.node_rect(id)?.center_top(), to: new.node_rect(id)?.center_top() })
    };
    if let Some(movement) = selected.and_then(movement_of)
        && view.contains(movement.from)
    {
        return Some(movement.to - movement.from);
    }
    // A graph grows downwards, so what the user has read stays where it was.
    let reading_point = view.center_top().lerp(view.center(), 0.3);
    let distance = |movement: &Movement| movement.from.distance_sq(reading_point);
    let nearest_in = |area: Rect| {
        let movements =
            old.tiles_in(area).filter_map(|tile| old.tiles[tile].members.iter().find_map(|&id| movement_of(id)));
        movements.min_by(|a, b| distance(a).total_cmp(&distance(b)))
    };
    let movement = nearest_in(view).or_else(|| nearest_in(Rect::EVERYTHING))?;
    Some(movement.to - movement.from)
}
