//! A scene at one step, seen through the camera.

use std::sync::Arc;

use egui::{Pos2, Rect, Ui, UiBuilder, emath::TSTransform};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    Target,
    cuts::CutMark,
    drawing,
    drawing::Visible,
    edge_looks,
    edge_looks::EdgeLook,
    header_of, labels, looks,
    looks::{Moment, TileLook},
};
use crate::{
    app::{
        commands::Command,
        state::{Link, Selection, Transition},
        style::theme,
    },
    base::words,
    engine::{infer::Layout, ir::NodeId, trace::Change},
    scene::{Edge, Subject, Tint, Wire, Wrapping},
};

/// How near an edge a click selects it, in points on the screen.
const EDGE_REACH: f32 = 5.0;
/// Farther out, the marks of cuts would be larger than the boxes.
const CUTS_FROM: f32 = 0.2;
/// With more boxes in view, they become one mesh.
const MOST_DRAWN: usize = 300;
/// A smaller frame, in points on the screen, is not drawn.
const SMALLEST_FRAME: f32 = 12.0;

pub struct Picture<'a> {
    pub moment: Moment<'a>,
    pub(super) canvas: Rect,
    pub(super) screen_from_scene: TSTransform,
    /// The part of the scene in view.
    pub(super) view: Rect,
    pub(super) tints: &'a [Tint],
    pub(super) wrappers: &'a [Wrapping],
    /// By tile; empty unless the pass makes a cut.
    pub(super) layouts: &'a [Option<Layout>],
    pub(super) twin: Option<Box<Picture<'a>>>,
    /// The tiles in view that exist at this step.
    pub(super) tiles: Vec<usize>,
    /// Those in view, outermost first. A cluster has none while it is in parts.
    pub(super) frames: Vec<(usize, Rect)>,
    pub(super) transition: &'a Transition,
    cuts: Vec<CutMark>,
    evidence: HashSet<NodeId>,
}

impl<'a> Picture<'a> {
    pub fn new(
        moment: Moment<'a>,
        tints: &'a [Tint],
        wrappers: &'a [Wrapping],
        transition: &'a Transition,
        canvas: Rect,
        screen_from_scene: TSTransform,
    ) -> Self {
        let (Moment { document, scene, .. }, view) = (moment, screen_from_scene.inverse() * canvas);
        let reach = view.expand(30.0);
        let leaving = transition.moving_tiles().filter(|&tile| !reach.intersects(scene.tiles[tile].rect));
        let tiles = scene.tiles_in(reach).chain(leaving).filter(|&tile| moment.shows(&scene.tiles[tile])).collect();
        let is_large =
            |frame: &usize| scene.frames[*frame].rect.size().min_elem() * screen_from_scene.scaling > SMALLEST_FRAME;
        let named =
            scene.frames_in(view).filter(|&frame| scene.outline.scopes.all[scene.frames[frame].scope].group.is_none());
        let frames = named
            .chain(tints.iter().filter(|tint| view.intersects(tint.rect)).filter_map(|tint| tint.frame))
            .filter(is_large);
        let frames = frames.map(|frame| (frame, transition.frame(frame, scene.frames[frame].rect))).collect();
        let evidence = document.evidence().into_iter().collect();
        let mut picture = Self {
            layouts: &[],
            moment,
            canvas,
            screen_from_scene,
            view,
            tints,
            wrappers,
            twin: None,
            tiles,
            frames,
            transition,
            cuts: Vec::new(),
            evidence,
        };
        let is_near = screen_from_scene.scaling >= drawing::TITLES_FROM;
        let cuts = picture.edges().filter_map(|(index, edge)| CutMark::on(moment, index, edge));
        // Edges that run close together share a mark, and that of a refused merge comes first.
        let cuts = cuts
            .filter(|cut| is_near || cut.is_refused_merge && screen_from_scene.scaling >= CUTS_FROM)
            .sorted_by_key(|cut| !cut.is_refused_merge);
        picture.cuts = CutMark::apart(cuts);
        picture
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = (usize, &'a Edge)> {
        let scene = self.moment.scene;
        scene
            .edges_in(if self.is_distant() { Rect::NOTHING } else { self.view })
            .map(|index| (index, &scene.edges[index]))
    }

    fn is_distant(&self) -> bool {
        self.tiles.len() > MOST_DRAWN && !self.moment.is_printed
    }

    /// Where a tile is now, on its way to its place.
    pub(super) fn tile_rect(&self, tile: usize) -> Rect {
        self.moment.scene.tiles[tile].rect.translate(self.transition.offset(tile))
    }

    /// What can be clicked, with where it is on the screen. Where two overlap, the later one counts.
    pub(super) fn targets(&self) -> impl Iterator<Item = (Target, Rect)> {
        let (scene, to_screen) = (self.moment.scene, self.screen_from_scene);
        let with_toggle = move |target, rect: Rect| {
            let toggle = self.cluster_at(target).map(|(scope, _)| (Target::Toggle(scope), self.toggle_in(rect)));
            [(target, rect)].into_iter().chain(toggle)
        };
        let tiles = self.tiles.iter().map(move |&tile| (Target::Tile(tile), scene.tiles[tile].rect));
        let headers = self.frames.iter().map(|&(frame, rect)| (Target::FrameHeader(frame), header_of(rect)));
        let cuts = self.cuts.iter().map(|cut| (Target::Edge(cut.edge), cut.rect().expand(2.0)));
        let all =
            tiles.chain(headers).chain(cuts).flat_map(move |(target, rect)| with_toggle(target, to_screen * rect));
        let on_screen =
            move |twin: &Self, tile: usize| (twin.screen_from_scene * scene.tiles[tile].rect).intersect(twin.canvas);
        let twins = self
            .twin
            .iter()
            .flat_map(move |twin| twin.tiles.iter().map(move |&tile| (Target::Twin(tile), on_screen(twin, tile))));
        let in_pane = |rect: Rect| if self.twin.is_some() { rect.intersect(self.canvas) } else { rect };
        let own =
            all.filter(|(_, rect)| rect.intersects(self.canvas)).map(move |(target, rect)| (target, in_pane(rect)));
        own.chain(twins.filter(|(_, rect)| rect.is_positive()))
    }

    pub(super) fn target_at(&self, pointer: Pos2) -> Option<Target> {
        let side = self.twin.as_deref().filter(|twin| twin.canvas.contains(pointer)).unwrap_or(self);
        let at = side.screen_from_scene.inverse() * pointer;
        let reach = EDGE_REACH / self.screen_from_scene.scaling;
        let near = || {
            let near = self.edges().filter(|&(index, edge)| edge.bounds.contains(at) && self.link_of(index).is_some());
            let distances = near.map(|(index, edge)| (index, edge.route.distance_to(at)));
            let nearest = distances.filter(|&(_, distance)| distance <= reach).min_by(|a, b| a.1.total_cmp(&b.1));
            nearest.map(|(index, _)| Target::Edge(index))
        };
        self.targets().filter(|(_, rect)| rect.contains(pointer)).last().map(|(target, _)| target).or_else(near)
    }

    pub(super) fn scope_at(&self, target: Target) -> Option<usize> {
        match target {
            Target::Tile(tile) | Target::Twin(tile) => self.moment.scene.tiles[tile].subject.scope(),
            Target::FrameHeader(frame) => Some(self.moment.scene.frames[frame].scope),
            Target::Toggle(scope) => Some(scope),
            Target::Edge(_) => None,
        }
    }

    /// The scope and the group of a cluster.
    pub(super) fn cluster_at(&self, target: Target) -> Option<(usize, usize)> {
        let scope = self.scope_at(target)?;
        Some((scope, self.moment.scene.outline.scopes.all[scope].group?))
    }

    /// An edge can stand for many. The one that is cut says the most.
    pub(super) fn link_of(&self, edge: usize) -> Option<Link> {
        let drawn = &self.moment.scene.edges[edge];
        let cut = CutMark::on(self.moment, edge, drawn).map(|cut| cut.link);
        cut.or_else(|| self.moment.live_wires(drawn).next().map(Link::of))
    }

    /// A click opens or folds a name scope. It selects a cluster, which has more to say.
    pub(super) fn command_for(&self, target: Target, is_double: bool) -> Option<Command> {
        let scene = self.moment.scene;
        let selection = match (target, self.cluster_at(target)) {
            (Target::Edge(edge), _) => Selection::Edge(self.link_of(edge)?),
            (Target::Tile(_) | Target::FrameHeader(_), Some((_, group))) if !is_double => {
                Selection::Node(self.moment.spokesman(group)?)
            }
            (Target::Tile(tile) | Target::Twin(tile), _) if let Subject::Node(id) = scene.tiles[tile].subject => {
                Selection::Node(id)
            }
            _ => return self.scope_at(target).map(Command::ToggleScope),
        };
        Some(Command::Select(selection))
    }

    pub(super) fn selected_tile(&self) -> Option<usize> {
        self.moment.scene.tile_of(self.moment.document.selected_node()?)
    }

    pub(super) fn is_selected(&self, target: Target) -> bool {
        match (target, self.moment.document.selection) {
            (Target::Tile(tile) | Target::Twin(tile), _) => self.selected_tile() == Some(tile),
            (Target::Edge(edge), Some(Selection::Edge(link))) => {
                self.moment.live_wires(&self.moment.scene.edges[edge]).any(|wire| Link::of(wire) == link)
            }
            _ => false,
        }
    }

    pub(super) fn describe(&self, target: Target) -> String {
        let Moment { scene, document, .. } = self.moment;
        let graph = &document.cursor.graph;
        let verb = |scope| if scene.frame_of(scope).is_some() { "Fold" } else { "Open" };
        let (tile, id) = match (target, self.cluster_at(target)) {
            (Target::Edge(edge), _) => {
                let Some(link) = self.link_of(edge) else { return String::new() };
                let reasons = document.reasons_at(link).iter().map(|remark| remark.code.title).unique().join(", ");
                let ends = format!("from {} to {}", graph[link.from.node].name, graph[link.to].name);
                return if reasons.is_empty() { format!("Edge {ends}") } else { format!("Cut {ends}: {reasons}") };
            }
            (Target::Toggle(scope), Some((_, group))) => {
                return format!("{} {}", verb(scope), looks::cluster_name(self.moment, group));
            }
            (_, Some((_, group))) => return looks::cluster_title(self.moment, group),
            (Target::Twin(tile), _)
                if let (Some(twin), Subject::Node(id)) = (&self.twin, scene.tiles[tile].subject) =>
            {
                return format!("{} {}, for one element", twin.moment.state.graph[id].op, graph[id].name);
            }
            (Target::Tile(tile), _) if let Subject::Node(id) = scene.tiles[tile].subject => (&scene.tiles[tile], id),
            _ => {
                let named = self.scope_at(target).map(|scope| (verb(scope), &scene.outline.scopes.all[scope].name));
                return named.map(|(verb, path)| format!("{verb} {path}")).unwrap_or_default();
            }
        };
        let verdict = match self.moment.cluster_state {
            Some(cluster_state) if cluster_state.cluster_of(id).is_some() => ", candidate".to_owned(),
            Some(cluster_state) if let Some(remark) = cluster_state.rejection(id) => {
                format!(", outside: {}", remark.code.title)
            }
            _ if let Some(wrapper) = graph.place(id).wrapper() => format!(", in {}", graph[wrapper].name),
            _ => String::new(),
        };
        let evidence = if self.evidence.contains(&id) { ", evidence" } else { "" };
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
        format!("{} {}{change}{verdict}{evidence}{undrawn}", graph[id].op, graph[id].name).trim_start().to_owned()
    }

    /// Returns false if this frame has to be done again.
    pub(super) fn paint(&self, ui: &mut Ui, hovered: Option<Target>) -> bool {
        self.paint_links(ui.painter(), hovered);
        let mut is_final = true;
        for side in [self].into_iter().chain(self.twin.as_deref()) {
            let mut pane = ui.new_child(UiBuilder::new().max_rect(side.canvas));
            pane.shrink_clip_rect(side.canvas);
            is_final &= side.paint_side(&mut pane, hovered);
        }
        self.paint_titles(ui.painter());
        is_final
    }

    fn paint_graph(
        &self,
        ui: &mut Ui,
        tiles: impl Iterator<Item = (usize, TileLook)>,
        edges: &[(&Edge, Arc<EdgeLook>)],
    ) -> bool {
        if self.moment.is_printed {
            let (painter, to_screen) = (ui.painter(), self.screen_from_scene);
            edges.iter().for_each(|(_, look)| painter.extend(drawing::edge_shapes(painter, to_screen, look)));
            tiles.for_each(|(_, look)| painter.extend(drawing::tile_shapes(painter, to_screen, &look)));
            return true;
        }
        let mut visible = Visible::default();
        let middle = |tile: usize| self.moment.scene.tiles[tile].rect.center();
        let mut nodes: HashMap<_, _> = tiles
            .map(|(tile, look)| (tile, visible.add_node_with_location(Some(Arc::new(look)), middle(tile))))
            .collect();
        for (edge, look) in edges {
            let [from, to] = [edge.from, edge.to]
                .map(|tile| *nodes.entry(tile).or_insert_with(|| visible.add_node_with_location(None, middle(tile))));
            visible.add_edge_with_label(from, to, look.clone(), String::new());
        }
        drawing::show(ui, if self.moment.is_twin { "twin" } else { "graph" }, &mut visible, self.screen_from_scene)
    }

    fn paint_side(&self, ui: &mut Ui, hovered: Option<Target>) -> bool {
        self.paint_regions(ui.painter());
        self.paint_frames(ui.painter(), hovered);
        self.paint_wrappers(ui.painter());
        if self.is_distant() {
            self.paint_distant(ui.painter());
            self.paint_headers(ui.painter(), hovered);
            return true;
        }
        let (scene, selected) = (self.moment.scene, self.selected_tile());
        let zoom = self.screen_from_scene.scaling;
        let lit: HashSet<_> = self.evidence.iter().filter_map(|&id| scene.tile_of(id)).collect();
        let tiles = self.tiles.iter().map(|&tile| {
            let mut look = looks::tile(self.moment, &scene.tiles[tile], zoom);
            (look.is_selected, look.is_hovered) =
                (selected == Some(tile), [Target::Tile(tile), Target::Twin(tile)].map(Some).contains(&hovered));
            (look.is_evidence, look.rect) = (lit.contains(&tile), self.tile_rect(tile));
            (tile, look)
        });

        let look = |index: usize, edge: &Edge| {
            let mut look = edge_looks::edge(self.moment, edge, selected)?;
            let is_lit = |wire: &Wire| [wire.from.node, wire.to.node].iter().all(|end| self.evidence.contains(end));
            if self.is_selected(Target::Edge(index)) {
                look.light(theme::text());
            } else if self.moment.live_wires(edge).any(is_lit) {
                look.light(theme::evidence());
            }
            if self.transition.is_moving() {
                (look.route, look.label) = (self.transition.route(edge), None);
            }
            look.is_emphasized |= hovered == Some(Target::Edge(index));
            Some(Arc::new(look))
        };
        let mut edges = self.edges().filter_map(|(index, edge)| Some((edge, look(index, edge)?))).collect_vec();
        // Where edges share a lane, the last one shows.
        edges.sort_by_key(|(_, look)| (!look.is_dashed, look.is_emphasized));
        let is_final = self.paint_graph(ui, tiles, &edges);
        self.paint_headers(ui.painter(), hovered);
        self.paint_wrapper_names(ui.painter());
        let boxes = self
            .tiles
            .iter()
            .flat_map(|&tile| drawing::covered(scene.tiles[tile].rect, scene.tiles[tile].undrawn))
            .chain(self.cuts.iter().map(CutMark::rect))
            .chain(self.borders())
            .chain(self.wrappers.iter().filter(|area| area.is_first).map(Self::wrapper_label))
            .collect_vec();
        for cut in self.cuts.iter().filter(|_| !self.transition.is_moving()) {
            let target = Target::Edge(cut.edge);
            cut.paint(ui.painter(), self.screen_from_scene, hovered == Some(target) || self.is_selected(target));
        }
        labels::paint(ui.painter(), self.screen_from_scene, edges.iter().map(|(_, look)| &**look), &boxes);
        is_final
    }
}
