//! Paints a picture, layer by layer from the back.

use std::sync::Arc;

use egui::{Painter, Rect, Ui, UiBuilder};
use foldhash::HashSet;

use super::{
    cut_marks::CutMark,
    edge_appearance::EdgeAppearance,
    edge_labels,
    edge_shapes::edge_shapes,
    graph_widget,
    graph_widget::{Painting, ShownEdge},
    picture::Picture,
    targets::Target,
    tile_appearance::{PlacedTile, TileAppearance},
    tile_shapes::{covered_rects, tile_shapes},
};
use crate::{
    app::style::theme,
    scene::{RoutedEdge, Wire},
};

impl<'a> Picture<'a> {
    pub fn paint(&self, ui: &mut Ui, hovered: Option<Target>) -> Painting {
        self.paint_links_between_panes(ui.painter(), hovered);
        let mut painting = self.paint_pane(ui, hovered);
        if let Some(left) = &self.per_element
            && left.paint_pane(ui, hovered) == Painting::Discarded
        {
            painting = Painting::Discarded;
        }
        self.paint_pane_titles(ui.painter());
        painting
    }

    fn paint_pane(&self, parent: &mut Ui, hovered: Option<Target>) -> Painting {
        let ui = &mut parent.new_child(UiBuilder::new().max_rect(self.canvas));
        ui.shrink_clip_rect(self.canvas);
        self.paint_layout_regions(ui.painter());
        self.paint_frames(ui.painter(), hovered);
        self.paint_wrappers(ui.painter());
        if self.is_zoomed_out() {
            self.paint_zoomed_out(ui.painter());
            self.paint_headers(ui.painter(), hovered);
            return Painting::Final;
        }

        let edges = self.shown_edges(hovered);
        let painting = self.paint_edges_and_tiles(ui, &edges, hovered);
        // Names come after the edges, which pass behind them.
        self.paint_headers(ui.painter(), hovered);
        self.paint_wrapper_names(ui.painter());
        self.paint_cut_marks(ui.painter(), hovered);
        let appearances = edges.iter().map(|edge| &*edge.appearance);
        edge_labels::paint(ui.painter(), self.screen_from_scene, appearances, &self.label_obstacles());
        painting
    }

    fn paint_edges_and_tiles(&self, ui: &mut Ui, edges: &[ShownEdge], hovered: Option<Target>) -> Painting {
        let tiles = self.placed_tiles(hovered);
        if !self.at_step.is_printed {
            let name = if self.at_step.is_per_element { "twin" } else { "graph" };
            return graph_widget::show(ui, name, self.at_step.scene, tiles, edges, self.screen_from_scene);
        }
        let painter = ui.painter();
        for edge in edges {
            painter.extend(edge_shapes(painter, self.screen_from_scene, &edge.appearance));
        }
        for (_, tile) in tiles {
            painter.extend(tile_shapes(painter, self.screen_from_scene, &tile));
        }
        Painting::Final
    }

    fn placed_tiles(&self, hovered: Option<Target>) -> impl Iterator<Item = (usize, PlacedTile)> {
        let scene = self.at_step.scene;
        let selected = self.selected_tile();
        let hovered = hovered.and_then(Target::tile);
        let evidence: HashSet<usize> = self.evidence.iter().filter_map(|&id| scene.tile_of(id)).collect();
        self.tiles.iter().map(move |&index| {
            let tile = PlacedTile {
                rect: self.tile_rect(index),
                appearance: TileAppearance::new(self.at_step, &scene.tiles[index], self.zoom()),
                is_evidence: evidence.contains(&index),
                is_selected: selected == Some(index),
                is_hovered: hovered == Some(index),
            };
            (index, tile)
        })
    }

    /// In the order of painting.
    fn shown_edges(&self, hovered: Option<Target>) -> Vec<ShownEdge> {
        let selected_tile = self.selected_tile();
        let mut shown = Vec::new();
        for (index, edge) in self.edges() {
            let Some(mut appearance) = EdgeAppearance::new(self.at_step, edge) else { continue };
            let touches_selection = selected_tile == Some(edge.from) || selected_tile == Some(edge.to);
            appearance.is_emphasized = touches_selection || hovered == Some(Target::Edge(index));
            if self.is_selected(Target::Edge(index)) {
                appearance.highlight(theme::text());
            } else if self.joins_evidence(edge) {
                appearance.highlight(theme::evidence());
            }
            if self.transition.is_moving() {
                appearance.route = self.transition.route(edge);
                appearance.label = None;
            }
            shown.push(ShownEdge { from: edge.from, to: edge.to, appearance: Arc::new(appearance) });
        }
        // Where edges share a lane, the last one shows.
        shown.sort_by_key(|edge| (!edge.appearance.is_dashed, edge.appearance.is_emphasized));
        shown
    }

    fn joins_evidence(&self, edge: &'a RoutedEdge) -> bool {
        let is_evidence =
            |wire: &Wire| self.evidence.contains(&wire.from.node) && self.evidence.contains(&wire.to.node);
        self.at_step.live_wires(edge).any(is_evidence)
    }

    fn paint_cut_marks(&self, painter: &Painter, hovered: Option<Target>) {
        if self.transition.is_moving() {
            return;
        }
        for mark in &self.cut_marks {
            let target = Target::Edge(mark.edge);
            let is_highlighted = hovered == Some(target) || self.is_selected(target);
            mark.paint(painter, self.screen_from_scene, is_highlighted);
        }
    }

    /// What an edge's label must not cover, in the scene.
    fn label_obstacles(&self) -> Vec<Rect> {
        let tiles = self.tiles.iter().map(|&tile| &self.at_step.scene.tiles[tile]);
        tiles
            .flat_map(|tile| covered_rects(tile.rect, tile.undrawn))
            .chain(self.cut_marks.iter().map(CutMark::rect))
            .chain(self.frame_obstacles())
            .chain(self.wrapper_name_rects())
            .collect()
    }
}
