//! Keeps a scene placed for the document's phase, and the camera on what matters in it.

use std::{sync::Arc, time::Duration};

use egui::{Context, Pos2, Rect, Vec2};

use super::{
    analysis::Analysis,
    camera::Camera,
    document::{Document, Selection},
    glide::Glide,
    outlines::{Outlines, first_alike, has_phases},
    task,
    task::{Crashed, Task},
};
use crate::{
    engine::ir::{BodyId, NodeId},
    scene::{Filter, Folds, Scene, Tile},
};

/// A scene that is ready this soon appears in the same frame as the step that asked for it.
const PATIENCE: Duration = Duration::from_millis(40);

#[derive(Clone)]
struct Request {
    analysis: Arc<Analysis>,
    phase: Option<usize>,
    body: Option<BodyId>,
    folds: Folds,
    filter: Filter,
}

impl Request {
    fn has_outline_for(&self, document: &Document) -> bool {
        let is_in_time = !has_phases(&self.analysis, self.body) || self.phase == document.phase_index();
        Arc::ptr_eq(&self.analysis, &document.analysis) && self.body == document.body() && is_in_time
    }

    fn suits(&self, document: &Document) -> bool {
        self.has_outline_for(document) && self.folds == document.folds && self.filter == document.filter
    }
}

/// What the camera should do once the scene is there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// Jump there, at a readable zoom.
    Start(Option<NodeId>),
    /// Glide to where `Start` would jump.
    Follow(NodeId),
    /// Glide there, unless it is in view.
    Node(NodeId),
    /// Glide to the selected edge, with as much of its evidence as can be read.
    Evidence,
    /// Glide to the phase's first change, unless one is in view.
    AnyChange,
    Fit,
    /// Show all of a focus if it can be read then, else this node.
    Focus(NodeId),
    /// Where the camera once was.
    Pose(Camera),
}

#[derive(Default)]
pub struct Stage {
    pub camera: Camera,
    pub aim: Option<Aim>,
    /// The scope that was just opened or folded. It stays put when the scene changes, as the selection does otherwise.
    pub anchor: Option<String>,
    pub glide: Glide,
    /// Whether a small scene is kept in view whole, until the user moves the camera.
    pub keeps_whole: bool,
    outlines: Outlines,
    /// Makes the scene of the next phase.
    ahead: Option<Task<()>>,
    has_worked_ahead: bool,
    shown: Option<(Request, Arc<Scene>)>,
    placing: Option<Task<(Request, Arc<Scene>)>>,
    failure: Option<Crashed>,
}

impl Stage {
    /// The scene, unless it is still that of another phase.
    pub fn scene(&self, document: &Document) -> Option<&Arc<Scene>> {
        self.shown.as_ref().filter(|(request, _)| request.has_outline_for(document)).map(|(_, scene)| scene)
    }

    pub fn is_placing(&self) -> bool {
        self.placing.is_some()
    }

    pub fn is_working_ahead(&self) -> bool {
        self.ahead.is_some()
    }

    pub fn failure(&self) -> Option<&Crashed> {
        self.failure.as_ref()
    }

    /// `size` is the canvas's.
    pub fn update(&mut self, ctx: &Context, document: &mut Document, size: Vec2) {
        let selected = document.selected_node().and_then(|id| Some((id, self.scene(document)?.node_rect(id)?)));
        let earlier_view = self.camera.view();
        self.camera.size = pane_size(document, size);
        // A selection that a smaller window would lose is brought back.
        let lost =
            selected.filter(|(_, rect)| earlier_view.contains_rect(*rect) && !self.camera.view().contains_rect(*rect));
        self.aim = self.aim.or(lost.map(|(id, _)| Aim::Node(id)));
        self.receive(document, Duration::ZERO);
        let wanted = match self.aim {
            Some(Aim::Node(id) | Aim::Follow(id) | Aim::Start(Some(id))) => vec![id],
            Some(Aim::Evidence) => ends_and_evidence(document),
            _ => Vec::new(),
        };
        if let Some(home) =
            wanted.first().map(|&id| document.cursor.graph.body_of(id)).filter(|&home| home != document.body())
        {
            document.enter(home);
        }
        self.camera.size = pane_size(document, size);
        if wanted.iter().any(|&id| self.scene(document).is_none_or(|scene| !scene.shows(id))) {
            document.folds.reveal(wanted);
        }
        // One at a time: when the user scrubs, the scenes in between are never placed.
        if !self.is_current(document) && self.placing.is_none() && self.failure.is_none() {
            self.request(ctx, document);
            self.receive(document, PATIENCE);
        }
        if self.is_current(document) {
            let is_first = matches!(self.aim, Some(Aim::Start(_)));
            self.take_aim(document);
            if let Some(scene) = self.scene(document).filter(|_| self.keeps_whole && !self.camera.is_steered) {
                // The titles of a split canvas cover its top.
                let room = scene.bounds.expand2(Vec2::new(60.0, 26.0));
                self.camera.fill(room.with_min_y(room.top() - if document.is_split() { 110.0 } else { 0.0 }));
                is_first.then(|| self.camera.skip_glide());
            }
            self.work_ahead(ctx, document);
        }
    }

    fn work_ahead(&mut self, ctx: &Context, document: &Document) {
        // Below this, a scene is made within a step.
        const LARGE: usize = 3000;
        task::finish(&mut self.ahead, Duration::ZERO);
        let Some((request, _)) = self.shown.as_ref().filter(|_| !self.has_worked_ahead && self.ahead.is_none()) else {
            return;
        };
        let (trace, picture) = (document.trace(), |phase| first_alike(&document.analysis, phase));
        let mut later = document.phase_index().map_or(0, |phase| phase + 1)..trace.phases.len();
        let next = later.find(|&phase| picture(Some(phase)) != picture(document.phase_index())).unwrap_or(usize::MAX);
        if let Some(phase) =
            trace.phases.get(next).filter(|_| document.cursor.graph.id_bound() > LARGE && request.body.is_none())
        {
            let slot = self.outlines.slot(&document.analysis, Some(next), None);
            let (mut folds, filter) = (request.folds.clone(), request.filter);
            // As a step to that phase would.
            let first = phase.rewrites.clone().find_map(|rewrite| trace.reason_for(rewrite).subject.node());
            first
                .filter(|_| !self.camera.is_steered && document.selection.is_none())
                .into_iter()
                .for_each(|id| folds.reveal(vec![id]));
            self.ahead = Some(Task::spawn(ctx, move |_| drop(slot.scene(&folds, filter))));
        }
        self.has_worked_ahead = true;
    }

    /// Opens or folds the scope that `choose` picks.
    pub fn toggle(&mut self, document: &mut Document, choose: impl FnOnce(&Scene) -> Option<usize>) {
        let Some(scene) = self.scene(document).cloned() else { return };
        if let Some(scope) = choose(&scene) {
            document.folds.set(&scene.outline, scope, scene.frame_of(scope).is_none());
            self.anchor = Some(scene.outline.scopes.all[scope].path.clone());
        }
    }

    pub fn is_current(&self, document: &Document) -> bool {
        self.shown.as_ref().is_some_and(|(request, _)| request.suits(document))
    }

    fn request(&mut self, ctx: &Context, document: &Document) {
        let slot = self.outlines.slot(&document.analysis, document.phase_index(), document.body());
        let request = Request {
            analysis: document.analysis.clone(),
            phase: document.phase_index(),
            body: document.body(),
            folds: document.folds.clone(),
            filter: document.filter,
        };
        self.placing = Some(Task::spawn(ctx, move |_| {
            let scene = slot.scene(&request.folds, request.filter);
            (request, scene)
        }));
    }

    fn receive(&mut self, document: &Document, patience: Duration) {
        match task::finish(&mut self.placing, patience) {
            Some(Ok((request, scene))) if request.has_outline_for(document) => {
                self.glide = Glide::default();
                let is_same_outline = |(_, old): &(Request, Arc<Scene>)| Arc::ptr_eq(&old.outline, &scene.outline);
                self.has_worked_ahead &= self.shown.as_ref().is_some_and(|old| {
                    is_same_outline(old) && old.0.folds.without_revealed() == request.folds.without_revealed()
                });
                if self.shown.as_ref().is_some_and(|(old, _)| old.body != request.body) {
                    self.camera.is_steered = false;
                    self.aim = Some(Aim::Start(match self.aim {
                        Some(Aim::Node(id) | Aim::Follow(id) | Aim::Start(Some(id))) => Some(id),
                        _ => None,
                    }));
                } else if let Some((old_request, old)) = &self.shown {
                    // Inserted nodes step aside as they go, and have other ids in another run.
                    let run = &request.analysis.run;
                    let same_run = Arc::ptr_eq(&old_request.analysis, &request.analysis);
                    let held = document.selection.map(Selection::node);
                    let is_shared = |id: NodeId| {
                        run.is_original(id)
                            || same_run
                                && (held == Some(id)
                                    || run.is_of_network(id)
                                    || !has_phases(&request.analysis, request.body))
                    };
                    let toggled = self
                        .anchor
                        .take()
                        .and_then(|path| Some(scene.scope_rect(&path)?.min - old.scope_rect(&path)?.min));
                    match toggled.or_else(|| drift(old, &scene, held, self.camera.view(), is_shared)) {
                        Some(drift) => {
                            self.camera.shift(drift);
                            let is_known = |id| run.is_original(id) || same_run;
                            self.glide = Glide::between(old, &scene, drift, self.camera.view(), is_known);
                        }
                        None => self.aim = self.aim.or(Some(Aim::AnyChange)),
                    }
                    // A run that leaves little of the graph would leave it in a corner.
                    if !same_run
                        && !old_request.analysis.is_preview
                        && (self.camera.size - scene.bounds.size()).min_elem() > 0.0
                    {
                        self.camera.fit(scene.bounds);
                    }
                }
                // Freeing a large scene takes as long as several frames.
                task::discard(self.shown.replace((request, scene)));
            }
            Some(Err(crashed)) => self.failure = Some(crashed),
            _ => {}
        }
    }

    fn take_aim(&mut self, document: &mut Document) {
        let (Some(aim), Some(scene)) = (self.aim.take(), self.scene(document).cloned()) else { return };
        let view = self.camera.view();
        match aim {
            Aim::Start(id) if document.is_split() => {
                self.camera.frame_width(id.and_then(|id| scene.node_rect(id)), scene.bounds);
                self.camera.skip_glide();
            }
            Aim::Follow(id) if document.is_split() => self.camera.frame_width(scene.node_rect(id), scene.bounds),
            Aim::Start(id) => {
                let largest = || scene.tiles.iter().rev().max_by_key(|tile| tile.members.len()).map(|tile| tile.rect);
                // In a training graph the model comes before its gradients and its optimizer, which are larger.
                let model = || {
                    let most = scene.tiles.iter().map(|tile| tile.members.len()).max()?;
                    let is_computing = |tile: &&Tile| scene.outline.scopes.aside(tile.members[0]).is_none();
                    let large = scene.tiles.iter().filter(is_computing).filter(|tile| 4 * tile.members.len() >= most);
                    large.map(|tile| tile.rect).min_by(|a, b| a.top().total_cmp(&b.top()))
                };
                match id.and_then(|id| scene.node_rect(id)) {
                    None if !document.folds.open_by_default => self.camera.survey(model(), scene.bounds),
                    wanted => self.camera.frame(wanted.or_else(largest), scene.bounds),
                }
                self.camera.skip_glide();
            }
            Aim::Follow(id) => self.camera.frame(scene.node_rect(id), scene.bounds),
            Aim::Node(id) => match scene.node_rect(id) {
                Some(rect) => {
                    // A rewrite is read best with all that it speaks of.
                    let reason = document
                        .rewrite()
                        .filter(|_| document.subject() == Some(id))
                        .map(|rewrite| document.trace().reason_for(rewrite));
                    let all = reason
                        .iter()
                        .flat_map(|reason| reason.nodes().into_iter().take(4))
                        .filter_map(|id| scene.node_rect(id))
                        .fold(rect, Rect::union);
                    self.camera.bring_into_view(
                        if (view.size() * Vec2::new(0.95, 0.7) - all.size()).min_elem() > 0.0 { all } else { rect },
                    );
                }
                None if document.filter != Filter::All => (document.filter, self.aim) = (Filter::All, Some(aim)),
                None => {}
            },
            Aim::Evidence => {
                let rects: Vec<_> =
                    ends_and_evidence(document).into_iter().filter_map(|id| scene.node_rect(id)).collect();
                match rects.first() {
                    Some(&first) => self.camera.show_all(rects.into_iter().fold(first, Rect::union), first),
                    None if document.filter != Filter::All => (document.filter, self.aim) = (Filter::All, Some(aim)),
                    None => {}
                }
            }
            Aim::AnyChange => {
                let changed =
                    scene.tiles.iter().filter(|tile| tile.members.iter().any(|&id| scene.outline.ever_changes(id)));
                let sees_nothing = || scene.tiles.iter().all(|tile| !view.intersects(tile.rect));
                let first = changed.clone().next().or(scene.tiles.first().filter(|_| sees_nothing()));
                if let Some(first) = first.filter(|_| changed.clone().all(|tile| !view.intersects(tile.rect))) {
                    self.camera.bring_into_view(first.rect);
                }
            }
            Aim::Focus(id) => self.camera.survey(scene.node_rect(id), scene.bounds),
            Aim::Pose(earlier) => self.camera.return_to(earlier),
            Aim::Fit => {
                self.camera.fit(scene.bounds);
                self.camera.is_steered = !self.keeps_whole;
            }
        }
    }
}

/// The two sides of a split canvas show the same part of the scene.
fn pane_size(document: &Document, canvas: Vec2) -> Vec2 {
    if document.is_split() { canvas * Vec2::new(0.5, 1.0) } else { canvas }
}

/// The selected edge's consumer comes first.
fn ends_and_evidence(document: &Document) -> Vec<NodeId> {
    let Some(Selection::Edge(link)) = document.selection else { return Vec::new() };
    [link.to, link.from.node].into_iter().chain(document.evidence()).collect()
}

/// How far the node that should stay put has moved: `held` if it is in view, else one near the view's top.
fn drift(
    old: &Scene,
    new: &Scene,
    held: Option<NodeId>,
    view: Rect,
    is_shared: impl Fn(NodeId) -> bool,
) -> Option<Vec2> {
    let places = |id: NodeId| -> Option<(Pos2, Pos2)> {
        let place = |scene: &Scene| Some(scene.node_rect(id)?.center_top());
        is_shared(id).then(|| place(old).zip(place(new)))?
    };
    // A graph grows downwards, so what the user has read stays where it was.
    let reading = view.center_top().lerp(view.center(), 0.3);
    let from_middle = |(was, _): &(Pos2, Pos2)| was.distance_sq(reading);
    let nearest = || {
        let best = |area| {
            let candidates =
                old.tiles_in(area).filter_map(|tile| old.tiles[tile].members.iter().find_map(|&id| places(id)));
            candidates.min_by(|a, b| from_middle(a).total_cmp(&from_middle(b)))
        };
        best(view).or_else(|| best(Rect::EVERYTHING))
    };
    held.and_then(places).filter(|(was, _)| view.contains(*was)).or_else(nearest).map(|(was, is)| is - was)
}
