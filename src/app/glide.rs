//! When a scene takes the place of another, its boxes and frames come from where they were.

use egui::{Rect, Vec2};
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    engine::ir::NodeId,
    scene::{Edge, Route, Scene},
};

const SECONDS: f32 = 0.22;
/// With more boxes in view, none could be followed by eye.
const MOST_MOVED: usize = 400;

#[derive(Default)]
pub struct Glide {
    /// By tile: how far from its place it starts.
    offsets: HashMap<usize, Vec2>,
    /// By frame.
    starts: HashMap<usize, Rect>,
    /// From 1 down to 0.
    left: f32,
}

impl Glide {
    /// `view` is in the new scene, in which the old one stands shifted by `drift`.
    pub fn between(old: &Scene, new: &Scene, drift: Vec2, view: Rect, is_shared: impl Fn(NodeId) -> bool) -> Self {
        let shared = |members: &[NodeId]| members.iter().copied().take(8).find(|&id| is_shared(id));
        let leaving =
            old.tiles_in(view.translate(-drift)).filter_map(|tile| new.tile_of(shared(&old.tiles[tile].members)?));
        let tiles = new.tiles_in(view).chain(leaving).unique().take(MOST_MOVED + 1).collect_vec();
        if tiles.len() > MOST_MOVED {
            return Self::default();
        }
        let offset = |tile: usize| {
            let was = old.node_rect(shared(&new.tiles[tile].members)?)?.center() + drift;
            Some((tile, (was - new.tiles[tile].rect.center()).clamp(-view.size(), view.size())))
        };
        let start = |frame: usize| {
            let was = old.scope_rect(&new.outline.scopes.all[new.frames[frame].scope].path)?;
            Some((frame, was.translate(drift)))
        };
        let offsets: HashMap<_, _> =
            tiles.into_iter().filter_map(offset).filter(|(_, offset)| offset.length() > 1.0).collect();
        let left = if offsets.is_empty() { 0.0 } else { 1.0 };
        Self { offsets, starts: new.frames_in(view).take(32).filter_map(start).collect(), left }
    }

    /// Returns whether there is further to go.
    pub fn advance(&mut self, seconds: f32) -> bool {
        let was_moving = self.is_moving();
        self.left = (self.left - seconds / SECONDS).max(0.0);
        was_moving
    }

    pub fn is_moving(&self) -> bool {
        self.left > 0.0
    }

    /// The share of the way that is still to go.
    pub fn share(&self) -> f32 {
        self.left * self.left
    }

    pub fn moving_tiles(&self) -> impl Iterator<Item = usize> {
        self.offsets.keys().copied().filter(|_| self.is_moving())
    }

    pub fn offset(&self, tile: usize) -> Vec2 {
        self.offsets.get(&tile).map_or(Vec2::ZERO, |offset| *offset * self.share())
    }

    pub fn frame(&self, frame: usize, rect: Rect) -> Rect {
        self.starts.get(&frame).map_or(rect, |start| rect.lerp_towards(start, self.share()))
    }

    /// Each end follows its box.
    pub fn route(&self, edge: &Edge) -> Route {
        let (from, to, points) = (self.offset(edge.from), self.offset(edge.to), edge.route.points());
        let mut route = Route::default();
        for (index, point) in points.iter().enumerate() {
            let along = index as f32 / (points.len() - 1).max(1) as f32;
            route.push(point.at + from + (to - from) * along, point.downwards);
        }
        route
    }
}
