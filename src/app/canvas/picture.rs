//! A scene at one step, seen through the camera: which boxes, frames, edges and marks are in view.

use egui::{Rect, emath::TSTransform};
use foldhash::HashSet;
use itertools::Itertools;

use super::{at_step::SceneAtStep, cut_marks::CutMark, zoom::MIN_DETAIL_ZOOM};
use crate::{
    app::state::Transition,
    engine::{infer::Layout, ir::NodeId},
    scene::{RoutedEdge, Tint, Wrapping},
};

/// Farther out, the marks of cuts would be larger than the boxes.
const MIN_CUT_MARK_ZOOM: f32 = 0.2;
/// With more boxes in view, they become one mesh.
const MAX_DETAILED_TILES: usize = 300;
/// A smaller frame, in points on the screen, is not drawn.
const MIN_FRAME_SIZE: f32 = 12.0;
/// A box this far outside the view may still reach into it, with its badge or its stubs.
const TILE_OVERHANG: f32 = 30.0;
/// Large rectangles are cut off this far outside the canvas, where their rounded corners cannot be seen.
const CLIP_MARGIN: f32 = 40.0;

/// The tinted areas behind the boxes.
#[derive(Clone, Copy, Default)]
pub struct Backdrop<'a> {
    pub tints: &'a [Tint],
    pub wrappers: &'a [Wrapping],
    /// By tile. Empty unless the pass divides the graph into regions of one layout.
    pub layouts: &'a [Option<Layout>],
}

pub struct Picture<'a> {
    pub at_step: SceneAtStep<'a>,
    pub backdrop: Backdrop<'a>,
    pub transition: &'a Transition,
    /// This picture's pane, on the screen.
    pub canvas: Rect,
    pub screen_from_scene: TSTransform,
    /// The part of the scene in view.
    pub view: Rect,
    /// The left pane of a split canvas.
    pub per_element: Option<Box<Picture<'a>>>,
    /// The tiles in view that are shown at this step.
    pub tiles: Vec<usize>,
    /// The frames in view and where they are now, outermost first. A cluster has no frame while it is in parts.
    pub frames: Vec<(usize, Rect)>,
    pub cut_marks: Vec<CutMark>,
    pub evidence: HashSet<NodeId>,
}

impl<'a> Picture<'a> {
    pub fn new(
        at_step: SceneAtStep<'a>,
        backdrop: Backdrop<'a>,
        transition: &'a Transition,
        canvas: Rect,
        screen_from_scene: TSTransform,
    ) -> Self {
        let mut picture = Self {
            at_step,
            backdrop,
            transition,
            canvas,
            screen_from_scene,
            view: screen_from_scene.inverse() * canvas,
            per_element: None,
            tiles: Vec::new(),
            frames: Vec::new(),
            cut_marks: Vec::new(),
            evidence: at_step.document.evidence().iter().chain(&at_step.document.piece.members).copied().collect(),
        };
        picture.tiles = picture.find_tiles();
        picture.frames = picture.find_frames();
        picture.cut_marks = picture.find_cut_marks();
        picture
    }

    fn find_tiles(&self) -> Vec<usize> {
        let scene = self.at_step.scene;
        let area = self.view.expand(TILE_OVERHANG);
        let leaving = self.transition.moving_tiles().filter(|&tile| !area.intersects(scene.tiles[tile].rect));
        scene.tiles_in(area).chain(leaving).filter(|&tile| self.at_step.shows(&scene.tiles[tile])).collect()
    }

    fn find_frames(&self) -> Vec<(usize, Rect)> {
        let scene = self.at_step.scene;
        let of_name_scopes = scene.frames_in(self.view).filter(|&frame| !self.is_cluster(scene.frames[frame].scope));
        let of_clusters = self.tints_in_view().filter_map(|tint| tint.frame);
        of_name_scopes
            .chain(of_clusters)
            .filter(|&frame| scene.frames[frame].rect.size().min_elem() * self.zoom() > MIN_FRAME_SIZE)
            .map(|frame| (frame, self.transition.frame(frame, scene.frames[frame].rect)))
            .collect()
    }

    fn find_cut_marks(&self) -> Vec<CutMark> {
        let min_zoom = |mark: &CutMark| if mark.is_refused_merge { MIN_CUT_MARK_ZOOM } else { MIN_DETAIL_ZOOM };
        // Edges that run close together share a mark, and the mark of a refused merge comes first.
        let marks = self
            .edges()
            .filter_map(|(index, edge)| CutMark::on(self.at_step, index, edge))
            .filter(|mark| self.zoom() >= min_zoom(mark))
            .sorted_by_key(|mark| !mark.is_refused_merge);
        CutMark::without_overlaps(marks)
    }

    pub fn zoom(&self) -> f32 {
        self.screen_from_scene.scaling
    }

    /// Whether too many boxes are in view to draw each with its details.
    pub fn is_zoomed_out(&self) -> bool {
        self.tiles.len() > MAX_DETAILED_TILES && !self.at_step.is_printed
    }

    pub fn is_cluster(&self, scope: usize) -> bool {
        self.at_step.scene.outline.scopes.all[scope].group.is_some()
    }

    /// The edges that are drawn in detail, with their indices.
    pub fn edges(&self) -> impl Iterator<Item = (usize, &'a RoutedEdge)> {
        let scene = self.at_step.scene;
        let area = if self.is_zoomed_out() { Rect::NOTHING } else { self.view };
        scene.edges_in(area).map(|index| (index, &scene.edges[index]))
    }

    pub fn tints_in_view(&self) -> impl Iterator<Item = &'a Tint> {
        self.backdrop.tints.iter().filter(|tint| self.view.intersects(tint.rect))
    }

    /// Where a tile is now, on its way to its place.
    pub fn tile_rect(&self, tile: usize) -> Rect {
        self.at_step.scene.tiles[tile].rect.translate(self.transition.offset(tile))
    }

    pub fn clipped_on_screen(&self, rect: Rect) -> Rect {
        (self.screen_from_scene * rect).intersect(self.canvas.expand(CLIP_MARGIN))
    }

    pub fn selected_tile(&self) -> Option<usize> {
        self.at_step.scene.tile_of(self.at_step.document.selected_node()?)
    }
}
