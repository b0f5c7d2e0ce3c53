//! The areas that show the clusters at one step. The scene has a frame for each cluster as the phase leaves it, and
//! until its parts have merged they are tinted one by one.

use emath::Rect;
use itertools::Itertools;
use rstar::{
    RTree, RTreeObject,
    primitives::{GeomWithData, Rectangle},
};

use super::{Scene, Tile};
use crate::engine::{clustering::Standing, graph::NodeId};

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

impl Scene {
    /// No two overlap. `standing` is `None` outside a pass that clusters.
    pub fn tints(&self, standing: Option<Standing>) -> Vec<Tint> {
        let outline = &*self.outline;
        let group_of = |tile: &Tile| outline.groups.holding(*tile.members.first()?);
        let tiles_by_group = self.tiles.iter().filter_map(|tile| Some((group_of(tile)?, tile))).into_group_map();
        let mut tints = Vec::new();
        for (index, frame) in self.frames.iter().enumerate() {
            let Some(group) = outline.scopes.all[frame.scope].group else { continue };
            match standing.filter(|&standing| outline.parts(group, Some(standing)) != 1) {
                None => tints.push(Tint { group, rect: frame.rect, frame: Some(index) }),
                Some(standing) => {
                    let areas = areas(&tiles_by_group[&group], standing);
                    tints.extend(areas.into_iter().map(|rect| Tint { group, rect, frame: None }));
                }
            }
        }
        tints
    }
}

/// One area round each part of several boxes, or one round each of its boxes where something else is in the way.
fn areas(tiles: &[&Tile], standing: Standing) -> Vec<Rect> {
    let part_of = |tile: &Tile| tile.members.iter().map(|&id| standing.cluster_of(id)).all_equal_value().ok().flatten();
    let by_part = tiles.iter().map(|tile| (part_of(tile), tile.rect.expand(MARGIN))).into_group_map();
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
    let parts = by_part.into_iter().filter(|(part, rects)| part.is_some() && rects.len() > 1);
    for (part, rects) in parts.sorted_by_key(|&(part, _)| part) {
        let reach = entry(hull(&rects), part).envelope();
        match taken.locate_in_envelope_intersecting(reach).all(|other| other.data == part) {
            true => areas.push(hull(&rects)),
            false => areas.extend(rects),
        }
    }
    areas
}
