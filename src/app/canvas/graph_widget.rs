//! Hands our boxes and routed edges to egui_graphs, which draws them where the scene has placed them.

use std::sync::Arc;

use egui::{Id, Pos2, Rect, Shape, Ui, UiBuilder, Vec2, emath::TSTransform};
use egui_graphs::{
    DisplayEdge, DisplayNode, DrawContext, EdgeProps, Graph, GraphView, Layout, LayoutState, MetadataFrame, Node,
    NodeProps, SettingsInteraction, SettingsNavigation,
};
use foldhash::HashMap;
use petgraph::{Directed, EdgeType, stable_graph::IndexType};

use super::{
    edge_appearance::EdgeAppearance, edge_shapes::edge_shapes, tile_appearance::PlacedTile, tile_shapes::tile_shapes,
};
use crate::scene::Scene;

/// `None` is the far end of an edge, off screen.
type TilePayload = Option<Arc<PlacedTile>>;
type EdgePayload = Arc<EdgeAppearance>;
type VisibleGraph = Graph<TilePayload, EdgePayload, Directed, u32, TileShape, EdgeShape>;
type TileNode = Node<TilePayload, EdgePayload, Directed, u32, TileShape>;

/// An edge between two of the scene's tiles.
pub struct ShownEdge {
    pub from: usize,
    pub to: usize,
    pub appearance: Arc<EdgeAppearance>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Painting {
    Final,
    /// The shapes are wrong, and egui has been asked to run this frame again.
    Discarded,
}

pub fn show(
    ui: &mut Ui,
    name: &str,
    scene: &Scene,
    tiles: impl Iterator<Item = (usize, PlacedTile)>,
    edges: &[ShownEdge],
    screen_from_scene: TSTransform,
) -> Painting {
    let mut graph = visible_graph(scene, tiles, edges);
    let widget_id = || Some(name.to_owned());
    let mut camera = MetadataFrame::new(widget_id()).load(ui);
    camera.zoom = screen_from_scene.scaling;
    camera.pan = screen_from_scene.translation;
    camera.save(ui);

    // The widget adds its own movement to the pan, so it is given a place that never moves: the whole window.
    let window = Rect::from_min_max(Pos2::ZERO, ui.clip_rect().max);
    let mut fixed_ui = ui.new_child(UiBuilder::new().id(Id::new(name)).max_rect(window));
    GraphView::<AsPlaced, AsPlaced>::new()
        .with_id(widget_id())
        .with_interactions(&SettingsInteraction::new().with_dragging_enabled(false).with_hover_enabled(false))
        .with_navigations(&SettingsNavigation::new().with_fit_to_screen_enabled(false).with_zoom_and_pan_enabled(false))
        .show(&mut fixed_ui, &mut graph);

    // On its first frame the widget fits the graph to the screen, whatever it is told.
    let camera = MetadataFrame::new(widget_id()).load(ui);
    if transform_of(&camera) != screen_from_scene {
        ui.ctx().request_discard("egui_graphs moved the camera");
        return Painting::Discarded;
    }
    Painting::Final
}

fn visible_graph(scene: &Scene, tiles: impl Iterator<Item = (usize, PlacedTile)>, edges: &[ShownEdge]) -> VisibleGraph {
    let mut graph = VisibleGraph::default();
    let center = |tile: usize| scene.tiles[tile].rect.center();
    let mut nodes = HashMap::default();
    for (index, tile) in tiles {
        nodes.insert(index, graph.add_node_with_location(Some(Arc::new(tile)), center(index)));
    }
    for edge in edges {
        let mut node_of = |tile| *nodes.entry(tile).or_insert_with(|| graph.add_node_with_location(None, center(tile)));
        let from = node_of(edge.from);
        let to = node_of(edge.to);
        graph.add_edge_with_label(from, to, edge.appearance.clone(), String::new());
    }
    graph
}

fn transform_of(camera: &MetadataFrame) -> TSTransform {
    TSTransform::new(camera.pan, camera.zoom)
}

/// The placement algorithm, in egui_graphs' terms, that leaves the scene's positions alone.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct AsPlaced;

impl LayoutState for AsPlaced {}

impl Layout<AsPlaced> for AsPlaced {
    fn from_state(state: AsPlaced) -> impl Layout<AsPlaced> {
        state
    }

    fn next<N: Clone, E: Clone, Ty: EdgeType, Ix: IndexType, Dn, De>(
        &mut self,
        _: &mut Graph<N, E, Ty, Ix, Dn, De>,
        _: &Ui,
    ) where
        Dn: DisplayNode<N, E, Ty, Ix>,
        De: DisplayEdge<N, E, Ty, Ix, Dn>,
    {
    }

    fn state(&self) -> AsPlaced {
        AsPlaced
    }
}

#[derive(Clone, Debug)]
struct TileShape {
    tile: TilePayload,
    center: Pos2,
}

impl From<NodeProps<TilePayload>> for TileShape {
    fn from(props: NodeProps<TilePayload>) -> Self {
        Self { center: props.location(), tile: props.payload }
    }
}

impl DisplayNode<TilePayload, EdgePayload, Directed, u32> for TileShape {
    fn closest_boundary_point(&self, direction: Vec2) -> Pos2 {
        match &self.tile {
            Some(tile) => tile.rect.intersects_ray_from_center(direction),
            None => self.center,
        }
    }

    fn shapes(&mut self, ctx: &DrawContext) -> Vec<Shape> {
        match &self.tile {
            Some(tile) => tile_shapes(ctx.painter, transform_of(ctx.meta), tile),
            None => Vec::new(),
        }
    }

    fn update(&mut self, props: &NodeProps<TilePayload>) {
        *self = props.clone().into();
    }

    fn is_inside(&self, at: Pos2) -> bool {
        self.tile.as_ref().is_some_and(|tile| tile.rect.contains(at))
    }
}

#[derive(Clone, Debug)]
struct EdgeShape(EdgePayload);

impl From<EdgeProps<EdgePayload>> for EdgeShape {
    fn from(props: EdgeProps<EdgePayload>) -> Self {
        Self(props.payload)
    }
}

impl DisplayEdge<TilePayload, EdgePayload, Directed, u32, TileShape> for EdgeShape {
    fn shapes(&mut self, _: &TileNode, _: &TileNode, ctx: &DrawContext) -> Vec<Shape> {
        edge_shapes(ctx.painter, transform_of(ctx.meta), &self.0)
    }

    fn update(&mut self, props: &EdgeProps<EdgePayload>) {
        self.0 = props.payload.clone();
    }

    fn is_inside(&self, _: &TileNode, _: &TileNode, _: Pos2) -> bool {
        false
    }
}
