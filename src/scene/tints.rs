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
const MIN_WRAPPED_BOXES: usize = 1;
/// A candidate that has merged with nothing yet gets no tint.
const MIN_CLUSTERED_BOXES: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Tint {
    /// The cluster's index in the outline.
    pub group: usize,
    pub rect: Rect,
    /// The frame that the tint fills, once the cluster is whole.
    pub frame: Option<usize>,
}

/// An area whose nodes run once for each element.
#[derive(Clone, Copy, Debug)]
pub struct Wrapping {
    pub wrapper: NodeId,
    pub rect: Rect,
    /// Whether this is the topmost area of its wrapper.
    pub is_first: bool,
}

impl Scene {
    /// `graph` is as `applied` rewrites leave it.
    pub fn wrappings(&self, graph: &Graph, applied: usize) -> Vec<Wrapping> {
        // Only a function has wrappers, so the main graph's many tiles need no look.
        if self.outline.body.is_none() {
            return Vec::new();
        }
        let mut boxes = Vec::new();
        for tile in &self.tiles {
            let present = tile.members.iter().filter(|&&id| self.outline.life(id).holds_at(applied));
            let mut wrappers = present.map(|&id| graph.place(id).wrapper()).peekable();
            if wrappers.peek().is_some() {
                boxes.push((shared_owner(wrappers), tile.rect));
            }
        }
        let mut wrappings = areas(boxes, MIN_WRAPPED_BOXES)
            .into_iter()
            .map(|(wrapper, rect)| Wrapping { wrapper, rect, is_first: false })
            .collect_vec();
        wrappings.sort_by(|a, b| a.wrapper.cmp(&b.wrapper).then(a.rect.top().total_cmp(&b.rect.top())));
        for of_wrapper in wrappings.chunk_by_mut(|a, b| a.wrapper == b.wrapper) {
            of_wrapper[0].is_first = true;
        }
        wrappings
    }

    /// No two tints overlap. `cluster_state` is `None` outside a pass that clusters.
    pub fn tints(&self, cluster_state: Option<ClusterState>) -> Vec<Tint> {
        let outline = &*self.outline;
        let group_of = |tile: &Tile| outline.groups.holding(*tile.members.first()?);
        let tiles_by_group = self.tiles.iter().filter_map(|tile| Some((group_of(tile)?, tile))).into_group_map();
        let mut tints = Vec::new();
        for (index, frame) in self.frames.iter().enumerate() {
            let Some(group) = outline.scopes.all[frame.scope].group else { continue };
            match cluster_state {
                Some(state) if outline.parts(group, cluster_state) != 1 => {
                    let part_of = |tile: &Tile| shared_owner(tile.members.iter().map(|&id| state.cluster_of(id)));
                    let boxes = tiles_by_group[&group].iter().map(|tile| (part_of(tile), tile.rect));
                    for (_, rect) in areas(boxes, MIN_CLUSTERED_BOXES) {
                        tints.push(Tint { group, rect, frame: None });
                    }
                }
                _ => tints.push(Tint { group, rect: frame.rect, frame: Some(index) }),
            }
        }
        tints
    }
}

/// The wrapper or the cluster that all nodes of a tile are in, if they agree.
fn shared_owner(mut owners: impl Iterator<Item = Option<NodeId>>) -> Option<NodeId> {
    owners.all_equal_value().ok().flatten()
}

/// Each box comes with its owner, if it has one. An owner of at least `min_boxes` boxes gets one area round them all,
/// or an area round each where something else is in the way.
fn areas(boxes: impl IntoIterator<Item = (Option<NodeId>, Rect)>, min_boxes: usize) -> Vec<(NodeId, Rect)> {
    let by_owner = boxes.into_iter().map(|(owner, rect)| (owner, rect.expand(MARGIN))).into_group_map();
    let mut obstacles = Vec::new();
    for (&owner, rects) in &by_owner {
        match owner {
            Some(_) => obstacles.push(GeomWithData::new(rectangle(hull(rects)), owner)),
            None => obstacles.extend(rects.iter().map(|&rect| GeomWithData::new(rectangle(rect), None))),
        }
    }
    let obstacles = RTree::bulk_load(obstacles);

    let mut areas = Vec::new();
    for (owner, rects) in by_owner.into_iter().sorted_by_key(|&(owner, _)| owner) {
        let Some(owner) = owner else { continue };
        if rects.len() < min_boxes {
            continue;
        }
        let whole = hull(&rects);
        let mut overlapping = obstacles.locate_in_envelope_intersecting(rectangle(whole).envelope());
        if overlapping.all(|other| other.data == Some(owner)) {
            areas.push((owner, whole));
        } else {
            areas.extend(rects.into_iter().map(|rect| (owner, rect)));
        }
    }
    areas
}

fn hull(rects: &[Rect]) -> Rect {
    rects.iter().copied().fold(Rect::NOTHING, Rect::union)
}

fn rectangle(rect: Rect) -> Rectangle<[f32; 2]> {
    Rectangle::from_corners(rect.min.into(), rect.max.into())
}
