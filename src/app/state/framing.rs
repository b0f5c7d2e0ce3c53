//! Points the camera at what matters. A command only sets an [`Aim`], since its scene may not be placed yet.

use egui::{Rect, Vec2, vec2};
use foldhash::HashMap;
use itertools::Itertools;

use super::{
    camera::{COMFORTABLE_SHARE, Camera},
    document::Document,
    viewport::Viewport,
};
use crate::{
    engine::{
        infer::{OpCategory, OpFacts},
        ir::NodeId,
    },
    scene::{Filter, Scene, Tile},
};

/// The room round a scene that is kept in view whole.
const WHOLE_MARGIN: Vec2 = vec2(60.0, 26.0);
/// The titles of a split canvas cover this much of its top.
const SPLIT_TITLES_HEIGHT: f32 = 110.0;
/// This many of the nodes that a rewrite's reason names are shown with its subject, if they fit.
const REASON_NODES_SHOWN: usize = 4;

/// What the camera should do once the scene is there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// Jump to the node, or to where the graph starts, at a readable zoom.
    Start(Option<NodeId>),
    /// Move to where `Start` would jump.
    Follow(NodeId),
    /// Move to the node, unless it is in view.
    Node(NodeId),
    /// Move to the selected edge, with as much of its evidence as can be read.
    Evidence,
    /// Move to the phase's first change, unless a change is in view.
    AnyChange,
    Fit,
    /// Show all of a focus if it can be read then, else this node.
    Focus(NodeId),
    /// Move to where the camera once was.
    Pose(Camera),
}

impl Aim {
    /// The one node that must be unfolded for this aim.
    pub(super) fn node(self) -> Option<NodeId> {
        match self {
            Self::Node(id) | Self::Follow(id) | Self::Start(Some(id)) => Some(id),
            _ => None,
        }
    }
}

impl Viewport {
    /// A selected node that a smaller canvas would lose is brought back.
    pub fn resize(&mut self, document: &Document, canvas_size: Vec2) {
        let earlier_view = self.camera.view();
        self.camera.size = pane_size(document, canvas_size);
        if self.aim.is_none()
            && let Some(id) = document.selected_node()
            && let Some(rect) = self.scene(document).and_then(|scene| scene.node_rect(id))
            && earlier_view.contains_rect(rect)
            && !self.camera.view().contains_rect(rect)
        {
            self.aim = Some(Aim::Node(id));
        }
    }

    /// Enters the function and opens the scopes that hold the nodes aimed at.
    pub fn reveal_aim(&mut self, document: &mut Document, canvas_size: Vec2) {
        let wanted = match self.aim {
            Some(Aim::Evidence) => edge_ends_and_evidence(document),
            aim => Vec::from_iter(aim.and_then(Aim::node)),
        };
        if let Some(&first) = wanted.first()
            && !document.is_in_body_on_show(first)
        {
            document.enter(document.cursor.graph.body_of(first));
        }
        // Entering a function can split the canvas.
        self.camera.size = pane_size(document, canvas_size);
        let is_shown = |id: NodeId| self.scene(document).is_some_and(|scene| scene.shows(id));
        if !wanted.iter().all(|&id| is_shown(id)) {
            document.options.folds.reveal(wanted);
        }
    }

    /// Carries out the aim, once the scene is current.
    pub fn move_camera(&mut self, document: &mut Document) {
        let Some(scene) = self.scene(document).cloned() else { return };
        let is_start = matches!(self.aim, Some(Aim::Start(_)));
        if let Some(aim) = self.aim.take() {
            self.take_aim(aim, document, &scene);
        }
        if self.keeps_whole && !self.camera.is_steered {
            let room = scene.bounds.expand2(WHOLE_MARGIN);
            let titles = if document.is_split() { SPLIT_TITLES_HEIGHT } else { 0.0 };
            self.camera.fill(room.with_min_y(room.top() - titles));
        }
        if is_start {
            self.camera.jump_to_goal();
        }
    }

    fn take_aim(&mut self, aim: Aim, document: &mut Document, scene: &Scene) {
        let camera = &mut self.camera;
        match aim {
            Aim::Start(_) | Aim::Follow(_) if document.is_split() => {
                camera.frame_width(aim.node().and_then(|id| scene.node_rect(id)), scene.bounds);
            }
            Aim::Start(id) => {
                let start = id.and_then(|id| scene.node_rect(id)).or_else(|| start_of_network(document, scene));
                camera.frame(start, scene.bounds);
            }
            Aim::Follow(id) => camera.frame(scene.node_rect(id), scene.bounds),
            Aim::Node(id) => match scene.node_rect(id) {
                Some(rect) => {
                    // A rewrite is read best with all the nodes that it speaks of.
                    let with_reason = widen_to_reason(rect, id, document, scene);
                    let fits = (camera.view().size() * COMFORTABLE_SHARE - with_reason.size()).min_elem() > 0.0;
                    camera.bring_into_view(if fits { with_reason } else { rect });
                }
                None => self.retry_unfiltered(aim, document),
            },
            Aim::Evidence => {
                let mut rects = edge_ends_and_evidence(document).into_iter().filter_map(|id| scene.node_rect(id));
                match rects.next() {
                    Some(first) => camera.show_all(rects.fold(first, Rect::union), first),
                    None => self.retry_unfiltered(aim, document),
                }
            }
            Aim::AnyChange => {
                if let Some(tile) = change_to_show(scene, camera.view()) {
                    camera.bring_into_view(tile.rect);
                }
            }
            Aim::Focus(id) => camera.overview(scene.node_rect(id), scene.bounds),
            Aim::Pose(earlier) => camera.return_to(earlier),
            Aim::Fit => {
                camera.fit(scene.bounds);
                camera.is_steered = !self.keeps_whole;
            }
        }
    }

    /// A filter may be what hides the nodes aimed at.
    fn retry_unfiltered(&mut self, aim: Aim, document: &mut Document) {
        if document.options.filter != Filter::All {
            document.options.filter = Filter::All;
            self.aim = Some(aim);
        }
    }
}

/// The two sides of a split canvas show the same part of the scene.
fn pane_size(document: &Document, canvas_size: Vec2) -> Vec2 {
    if document.is_split() { canvas_size * vec2(0.5, 1.0) } else { canvas_size }
}

/// The selected edge's consumer comes first.
fn edge_ends_and_evidence(document: &Document) -> Vec<NodeId> {
    let Some(link) = document.selected_edge() else { return Vec::new() };
    [link.to, link.from.node].into_iter().chain(document.evidence()).collect()
}

/// The box with the first convolution or matrix product, or else the first map of a pipeline, or else the start of the longest chain.
fn start_of_network(document: &Document, scene: &Scene) -> Option<Rect> {
    let graph = &document.cursor.graph;
    let outline = &scene.outline;
    let network = outline.boxed.iter().copied().filter(|&id| outline.scopes.housekeeping(id).is_none());
    let is_heavy =
        |&id: &NodeId| matches!(graph[id].op.category(), Some(OpCategory::Convolution | OpCategory::MatrixProduct));
    // Of two networks in one file, the one whose scope is open is the larger.
    let is_in_open_scope = |&id: &NodeId| scene.tile_of(id).is_some_and(|tile| scene.tiles[tile].within.is_some());
    let first_heavy =
        network.clone().filter(is_heavy).find(is_in_open_scope).filter(|_| !document.options.folds.open_by_default);
    let is_map = |&id: &NodeId| graph[id].op.name().contains("Map") && graph[id].op.name().contains("Dataset");
    let first = first_heavy.or_else(|| network.clone().find(is_heavy)).or_else(|| network.clone().find(is_map));
    scene.node_rect(first.or_else(|| start_of_longest_chain(scene))?)
}

fn start_of_longest_chain(scene: &Scene) -> Option<NodeId> {
    let outline = &scene.outline;
    let computes = |id: &NodeId| outline.scopes.housekeeping(*id).is_none();
    let data_wires = outline.wires.iter().filter(|wire| !wire.from.is_control() && computes(&wire.to.node));
    let consumers = data_wires.map(|wire| (wire.from.node, wire.to.node)).into_group_map();
    let mut lengths = HashMap::<NodeId, usize>::default();
    for id in outline.boxed.iter().rev() {
        let longest_below = consumers.get(id).into_iter().flatten().filter_map(|consumer| lengths.get(consumer)).max();
        lengths.insert(*id, longest_below.map_or(1, |length| length + 1));
    }
    let start = outline.boxed.iter().rev().copied().filter(computes).max_by_key(|id| lengths[id])?;
    // An input may stand far from what reads it.
    let next = consumers.get(&start).and_then(|consumers| consumers.iter().max_by_key(|id| lengths.get(id)));
    Some(next.copied().unwrap_or(start))
}

/// If `id` is the subject of the current rewrite, adds the nodes that the reason names to its `rect`.
fn widen_to_reason(rect: Rect, id: NodeId, document: &Document, scene: &Scene) -> Rect {
    match document.rewrite() {
        Some(rewrite) if document.subject() == Some(id) => {
            let named = document.trace().reason_for(rewrite).nodes();
            named.into_iter().take(REASON_NODES_SHOWN).filter_map(|id| scene.node_rect(id)).fold(rect, Rect::union)
        }
        _ => rect,
    }
}

/// The first changed tile, unless a change is in view. Being in a cluster counts as a change. Without changes, the first
/// tile, unless any tile is in view.
fn change_to_show(scene: &Scene, view: Rect) -> Option<&Tile> {
    let is_in_view = |tile: &Tile| view.intersects(tile.rect);
    let changes = |&id: &NodeId| scene.outline.ever_changes(id) || scene.outline.groups.holding(id).is_some();
    let mut changed = scene.tiles.iter().filter(|tile| tile.members.iter().any(changes));
    match changed.next() {
        Some(first) if is_in_view(first) || changed.any(is_in_view) => None,
        Some(first) => Some(first),
        None if scene.tiles.iter().any(is_in_view) => None,
        None => scene.tiles.first(),
    }
}
