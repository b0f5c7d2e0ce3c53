//! A scene at one step, seen through the camera.

use std::sync::Arc;

use egui::{Align2, Mesh, Pos2, Rect, Shape, Stroke, StrokeKind, Ui, emath::TSTransform, vec2};
use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Target,
    drawing::{self, Visible},
    header_of, labels,
    looks::{self, Moment},
};
use crate::{
    app::{document::Document, theme, widgets},
    engine::{trace::Change, words},
    scene::{Scene, Subject},
};

/// With more boxes in view, they become one mesh without edges.
const MOST_DRAWN: usize = 3000;

pub struct Picture<'a> {
    pub moment: Moment<'a>,
    canvas: Rect,
    screen_from_scene: TSTransform,
    /// The part of the scene in view.
    view: Rect,
    /// The tiles in view that exist at this step.
    tiles: Vec<usize>,
}

impl<'a> Picture<'a> {
    pub fn new(document: &'a Document, scene: &'a Scene, canvas: Rect, screen_from_scene: TSTransform) -> Self {
        let (moment, view) = (Moment::new(document, scene), screen_from_scene.inverse() * canvas);
        let reach = view.expand(30.0);
        let tiles = scene.tiles.iter().positions(|tile| reach.intersects(tile.rect) && moment.shows(tile)).collect();
        Self { moment, canvas, screen_from_scene, view, tiles }
    }

    fn frames(&self) -> impl DoubleEndedIterator<Item = (usize, Rect)> {
        let frames = self.moment.scene.frames.iter().enumerate().filter(|(_, frame)| self.view.intersects(frame.rect));
        frames
            .map(|(index, frame)| (index, frame.rect))
            .filter(|(_, rect)| rect.size().min_elem() * self.screen_from_scene.scaling > 8.0)
    }

    /// What can be clicked, with where it is on the screen.
    pub(super) fn targets(&self) -> impl Iterator<Item = (Target, Rect)> {
        let tiles = self.tiles.iter().map(|&tile| (Target::Tile(tile), self.moment.scene.tiles[tile].rect));
        let headers = self.frames().map(|(frame, rect)| (Target::FrameHeader(frame), header_of(rect)));
        let on_screen = tiles.chain(headers).map(|(target, rect)| (target, self.screen_from_scene * rect));
        on_screen.filter(|(_, rect)| rect.intersects(self.canvas))
    }

    pub(super) fn target_at(&self, pointer: Pos2) -> Option<Target> {
        self.targets().find(|(_, rect)| rect.contains(pointer)).map(|(target, _)| target)
    }

    pub fn selected_tile(&self) -> Option<usize> {
        self.moment.scene.tile_of(self.moment.document.selection?)
    }

    pub(super) fn describe(&self, target: Target) -> String {
        let Moment { scene, document, .. } = self.moment;
        let tile = match target {
            Target::FrameHeader(frame) => {
                return format!("Fold {}", scene.outline.scopes.all[scene.frames[frame].scope].path);
            }
            Target::Tile(tile) => &scene.tiles[tile],
        };
        let id = match tile.subject {
            Subject::Scope(scope) => return format!("Open {}", scene.outline.scopes.all[scope].path),
            Subject::Node(id) => id,
        };
        let change = match self.moment.change(id) {
            Some(Change::Added) => ", inserted",
            Some(Change::Removed) => ", removed",
            Some(Change::Changed) => ", changed",
            None => "",
        };
        let undrawn = match tile.undrawn[0] + tile.undrawn[1] {
            0 => String::new(),
            count => format!(", {} not drawn", words::count(count, "edge")),
        };
        let node = &document.cursor.graph[id];
        format!("{} {}{change}{undrawn}", node.op, node.name).trim_start().to_owned()
    }

    /// Returns false if this frame has to be done again.
    pub(super) fn paint(&self, ui: &mut Ui, hovered: Option<Target>) -> bool {
        self.paint_frames(ui, hovered);
        if self.tiles.len() > MOST_DRAWN {
            ui.painter().add(self.overview());
            return true;
        }
        let (scene, selected) = (self.moment.scene, self.selected_tile());
        let zoom = self.screen_from_scene.scaling;
        let mut visible = Visible::default();
        let mut nodes = HashMap::default();
        for &tile in &self.tiles {
            let mut look = looks::tile(self.moment, &scene.tiles[tile], zoom);
            (look.is_selected, look.is_hovered) = (selected == Some(tile), hovered == Some(Target::Tile(tile)));
            nodes.insert(tile, visible.add_node_with_location(Some(Arc::new(look)), scene.tiles[tile].rect.center()));
        }

        let in_view = scene.edges.iter().filter(|edge| self.view.intersects(edge.bounds));
        let mut edges =
            in_view.filter_map(|edge| Some((edge, Arc::new(looks::edge(self.moment, edge, selected)?)))).collect_vec();
        // Where edges share a lane, the last one shows.
        edges.sort_by_key(|(_, look)| (!look.is_dashed, look.is_emphasized));
        for (edge, look) in &edges {
            let [from, to] = [edge.from, edge.to].map(|tile| {
                *nodes
                    .entry(tile)
                    .or_insert_with(|| visible.add_node_with_location(None, scene.tiles[tile].rect.center()))
            });
            visible.add_edge_with_label(from, to, look.clone(), String::new());
        }
        let is_final = drawing::show(ui, &mut visible, self.screen_from_scene);
        let boxes = self
            .tiles
            .iter()
            .flat_map(|&tile| drawing::covered(scene.tiles[tile].rect, scene.tiles[tile].undrawn))
            .collect_vec();
        labels::paint(ui.painter(), self.screen_from_scene, edges.iter().map(|(_, look)| &**look), &boxes);
        is_final
    }

    fn paint_frames(&self, ui: &Ui, hovered: Option<Target>) {
        let (painter, scopes, zoom) = (ui.painter(), &self.moment.scene.outline.scopes, self.screen_from_scene.scaling);
        for (index, rect) in self.frames() {
            let is_hovered = hovered == Some(Target::FrameHeader(index));
            let stroke = Stroke::new(1.0, if is_hovered { theme::FAINT } else { theme::BORDER });
            let on_screen = (self.screen_from_scene * rect).intersect(self.canvas.expand(40.0));
            let scope = &scopes.all[self.moment.scene.frames[index].scope];
            let fill = if scopes.holds_most_of_parent(scope) { egui::Color32::TRANSPARENT } else { theme::FRAME };
            painter.rect(on_screen, 10.0 * zoom, fill, stroke, StrokeKind::Inside);
            if let Some(size) = drawing::font_size(12.0, zoom) {
                let color = if is_hovered { theme::TEXT } else { theme::MUTED };
                // The name of a frame that is wider than the view stays in sight.
                let header = self.screen_from_scene * header_of(rect);
                let start =
                    header.with_min_x(header.left().max(self.canvas.left())).left_center() + vec2(16.0 * zoom, 0.0);
                let name = scopes.relative(scope.parent, &scope.path).replace('/', " / ");
                let galley = painter.layout_job(widgets::one_line(
                    &name,
                    theme::regular(size),
                    color,
                    header.right() - start.x - 20.0 * zoom,
                ));
                painter.add(widgets::triangle(start, 3.8 * zoom, true, color));
                painter.galley(
                    Align2::LEFT_CENTER.anchor_size(start + vec2(10.0 * zoom, 0.0), galley.size()).min,
                    galley,
                    color,
                );
            }
        }
    }

    fn overview(&self) -> Shape {
        let mut mesh = Mesh::default();
        let mut last = None;
        for tile in self.tiles.iter().map(|&tile| &self.moment.scene.tiles[tile]) {
            let rect = self.screen_from_scene * tile.rect;
            let color = self.moment.accent(tile).unwrap_or(theme::DISTANT);
            // Far out, many boxes fall on one pixel.
            if last.replace((rect.min.round(), color)) != Some((rect.min.round(), color)) {
                mesh.add_colored_rect(Rect::from_min_size(rect.min, rect.size().max(vec2(1.5, 1.0))), color);
            }
        }
        mesh.into()
    }
}
