//! The areas that show the clusters at one step. The scene has a frame for each cluster as the phase leaves it, and
//! until its parts have merged they are tinted one by one. So are the nodes in a wrapper.

use emath::Rect;
use itertools::Itertools;
use rstar::{
    RTree, RTreeObject,
    primitives::{GeomWithData, Rectangle},
};

use super::{Scene, Tile};
use crate::engine::{
    ir::{Graph, NodeId},
    trace::ClusterState,
};

/// How far a part's tint reaches beyond its boxes. Boxes are more than twice this apart.
const MARGIN: f32 = 7.0;

#[derive(Clone, Copy, Debug)]
pub struct Tint {
    /// By its index in the outline.
    pub group: usize,
    pub rect: Rect,
    /// The frame that it fills, once the cluster is whole.
    pub frame: Option<usize>,
}

/// An area whose nodes run once for each element.
#[derive(Clone, Copy, Debug)]
pub struct Wrapping {
    pub wrapper: NodeId,
    pub rect: Rect,
    /// Whether it is the topmost of its wrapper's.
    pub is_first: bool,
}

impl Scene {
    /// `graph` is as `applied` rewrites leave it.
    pub fn wrappings(&self, graph: &Graph, applied: usize) -> Vec<Wrapping> {
        let is_there = |&&id: &&NodeId| self.outline.life(id).holds_at(applied);
        let part = |tile: &Tile| {
            let mut wrappers = tile.members.iter().filter(is_there).map(|&id| graph.place(id).wrapper()).peekable();
            wrappers.peek()?;
            Some((wrappers.all_equal_value().ok().flatten(), tile.rect))
        };
        let mut areas = areas(self.tiles.iter().filter(|_| self.outline.body.is_some()).filter_map(part), 1);
        areas.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.top().total_cmp(&b.1.top())));
        let is_first = |index: usize| index == 0 || areas[index - 1].0 != areas[index].0;
        areas
            .iter()
            .enumerate()
            .map(|(index, &(wrapper, rect))| Wrapping { wrapper, rect, is_first: is_first(index) })
            .collect()
    }

    /// No two overlap. `cluster_state` is `None` outside a pass that clusters.
    pub fn tints(&self, cluster_state: Option<ClusterState>) -> Vec<Tint> {
        let outline = &*self.outline;
        let group_of = |tile: &Tile| outline.groups.holding(*tile.members.first()?);
        let tiles_by_group = self.tiles.iter().filter_map(|tile| Some((group_of(tile)?, tile))).into_group_map();
        let mut tints = Vec::new();
        for (index, frame) in self.frames.iter().enumerate() {
            let Some(group) = outline.scopes.all[frame.scope].group else { continue };
            match cluster_state.filter(|&cluster_state| outline.parts(group, Some(cluster_state)) != 1) {
                None => tints.push(Tint { group, rect: frame.rect, frame: Some(index) }),
                Some(cluster_state) => {
                    let part_of = |tile: &Tile| {
                        tile.members.iter().map(|&id| cluster_state.cluster_of(id)).all_equal_value().ok().flatten()
                    };
                    let areas = areas(tiles_by_group[&group].iter().map(|tile| (part_of(tile), tile.rect)), 2);
                    tints.extend(areas.into_iter().map(|(_, rect)| Tint { group, rect, frame: None }));
                }
            }
        }
        tints
    }
}

/// One area round each part of at least `fewest` boxes, or one round each of its boxes where something else is in the way.
fn areas(boxes: impl Iterator<Item = (Option<NodeId>, Rect)>, fewest: usize) -> Vec<(NodeId, Rect)> {
    let by_part = boxes.map(|(part, rect)| (part, rect.expand(MARGIN))).into_group_map();
    let hull = |rects: &[Rect]| rects.iter().fold(Rect::NOTHING, |hull, &rect| hull.union(rect));
    let entry = |rect: Rect, part: Option<NodeId>| {
        GeomWithData::new(Rectangle::<[f32; 2]>::from_corners(rect.min.into(), rect.max.into()), part)
    };
    let mut entries = Vec::new();
    for (&part, rects) in &by_part {
        match part {
            Some(_) => entries.push(entry(hull(rects), part)),
            None => entries.extend(rects.iter().map(|&rect| entry(rect, None))),
        }
    }
    let taken = RTree::bulk_load(entries);

    let mut areas = Vec::new();
    let parts =
        by_part.into_iter().filter_map(|(part, rects)| Some((part?, rects))).filter(|(_, rects)| rects.len() >= fewest);
    for (part, rects) in parts.sorted_by_key(|&(part, _)| part) {
        let reach = entry(hull(&rects), None).envelope();
        match taken.locate_in_envelope_intersecting(reach).all(|other| other.data == Some(part)) {
            true => areas.push((part, hull(&rects))),
            false => areas.extend(rects.into_iter().map(|rect| (part, rect))),
        }
    }
    areas
}
