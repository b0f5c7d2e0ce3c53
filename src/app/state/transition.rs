//! The animation from one scene to the next: boxes and frames move from where they were.

use egui::{Rect, Vec2};
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    engine::ir::NodeId,
    scene::{Route, RoutedEdge, Scene},
};

const SECONDS: f32 = 0.22;
/// With more boxes in view, none could be followed by eye.
const MOST_MOVED: usize = 400;
const MOST_MOVED_FRAMES: usize = 32;
/// A box is recognized in the other scene by one of this many of its first members.
const MEMBERS_TRIED: usize = 8;

#[derive(Default)]
pub struct Transition {
    /// By tile: how far from its place it starts.
    offsets: HashMap<usize, Vec2>,
    /// By frame: where it starts.
    frame_starts: HashMap<usize, Rect>,
    /// The share of the time that is left, from 1 down to 0.
    time_left: f32,
}

impl Transition {
    /// `view` is in the new scene, in which the old scene stands shifted by `drift`. `is_shared` says whether an id
    /// means the same node in both.
    pub fn between(old: &Scene, new: &Scene, drift: Vec2, view: Rect, is_shared: impl Fn(NodeId) -> bool) -> Self {
        let shared_member = |members: &[NodeId]| members.iter().copied().take(MEMBERS_TRIED).find(|&id| is_shared(id));
        let were_in_view = old
            .tiles_in(view.translate(-drift))
            .filter_map(|tile| new.tile_of(shared_member(&old.tiles[tile].members)?));
        let tiles = new.tiles_in(view).chain(were_in_view).unique().take(MOST_MOVED + 1).collect_vec();
        let mut transition = Self::default();
        if tiles.len() > MOST_MOVED {
            return transition;
        }
        for tile in tiles {
            let Some(old_rect) = shared_member(&new.tiles[tile].members).and_then(|id| old.node_rect(id)) else {
                continue;
            };
            let offset = (old_rect.center() + drift - new.tiles[tile].rect.center()).clamp(-view.size(), view.size());
            if offset.length() > 1.0 {
                transition.offsets.insert(tile, offset);
                transition.time_left = 1.0;
            }
        }
        for frame in new.frames_in(view).take(MOST_MOVED_FRAMES) {
            let scope = &new.outline.scopes.all[new.frames[frame].scope];
            if let Some(old_rect) = old.scope_rect(&scope.path) {
                transition.frame_starts.insert(frame, old_rect.translate(drift));
            }
        }
        transition
    }

    /// Returns whether anything has moved.
    pub fn advance(&mut self, seconds: f32) -> bool {
        let was_moving = self.is_moving();
        self.time_left = (self.time_left - seconds / SECONDS).max(0.0);
        if !self.is_moving() {
            self.offsets.clear();
        }
        was_moving
    }

    pub fn is_moving(&self) -> bool {
        self.time_left > 0.0
    }

    /// The share of the way that is still to go.
    pub fn share(&self) -> f32 {
        self.time_left * self.time_left
    }

    pub fn moving_tiles(&self) -> impl Iterator<Item = usize> {
        self.offsets.keys().copied()
    }

    pub fn offset(&self, tile: usize) -> Vec2 {
        self.offsets.get(&tile).map_or(Vec2::ZERO, |offset| *offset * self.share())
    }

    pub fn frame(&self, frame: usize, rect: Rect) -> Rect {
        self.frame_starts.get(&frame).map_or(rect, |start| rect.lerp_towards(start, self.share()))
    }

    /// An edge's route, with each end following its box.
    pub fn route(&self, edge: &RoutedEdge) -> Route {
        let from = self.offset(edge.from);
        let to = self.offset(edge.to);
        let points = edge.route.points();
        let mut route = Route::default();
        for (index, point) in points.iter().enumerate() {
            let along = index as f32 / (points.len() - 1).max(1) as f32;
            route.push(point.at + from + (to - from) * along, point.downwards);
        }
        route
    }
}
