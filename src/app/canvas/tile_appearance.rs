//! What each box says at one step, and in which colours.

use egui::{Color32, Rect};
use itertools::Itertools;

use super::{
    at_step::{SceneAtStep, Wrapped},
    cluster_names,
    scope_summary::ScopeSummary,
    zoom::MIN_DETAIL_ZOOM,
};
use crate::{
    app::style::{names::short_name, theme},
    base::words,
    engine::{
        infer::{Layout, State, datasets},
        ir::{Graph, Node, NodeId, Output, runtime_names},
        trace::{Change, Remark, Weight},
    },
    scene::{Tile, TileSubject},
};

/// The average width of a subtitle's character, in the scene.
const CHAR_WIDTH: f32 = 6.6;
/// An index constant with more elements is shown by its shape.
const MAX_SPELLED_ELEMENTS: u8 = 5;
const MAX_CONSTANT_CHARS: usize = 16;

/// A word or two at the right of a box.
#[derive(Debug)]
pub struct Tag {
    pub text: String,
    pub color: Color32,
    /// Whether the tag is left out where it would cut the title short.
    pub is_optional: bool,
}

#[derive(Debug, Default)]
pub struct TileAppearance {
    pub title: String,
    pub subtitle: String,
    pub tags: Vec<Tag>,
    pub change: Option<Change>,
    pub zoomed_out_color: Color32,
    /// The colour of a stripe down the left side.
    pub stripe: Option<Color32>,
    /// Whether the stripe's colour also tints the box.
    pub is_tinted: bool,
    pub is_scope: bool,
    pub is_faulty: bool,
    /// How many incoming and outgoing edges are not drawn.
    pub undrawn: [usize; 2],
}

/// A box as it stands on the canvas in this frame.
#[derive(Debug)]
pub struct PlacedTile {
    /// In the scene.
    pub rect: Rect,
    pub appearance: TileAppearance,
    pub is_evidence: bool,
    pub is_selected: bool,
    pub is_hovered: bool,
}

impl TileAppearance {
    /// Most text is left out if it could not be read at this zoom.
    pub fn new(at_step: SceneAtStep, tile: &Tile, zoom: f32) -> Self {
        let accent = at_step.accent_color(tile);
        let has_text = zoom >= MIN_DETAIL_ZOOM;
        let mut appearance = Self {
            zoomed_out_color: accent.unwrap_or(theme::zoomed_out_box()),
            stripe: accent,
            is_tinted: !at_step.colours_by_changes(),
            is_scope: tile.subject.scope().is_some(),
            undrawn: tile.undrawn,
            ..Self::default()
        };
        match tile.subject {
            TileSubject::Node(id) => {
                appearance.change = at_step.change(id);
                appearance.is_faulty = at_step.document.analysis.faulty.contains(&id);
                if at_step.colours_by_changes() {
                    appearance.stripe = at_step.decision_color(id);
                }
                if has_text {
                    appearance.write_node(at_step, tile, id);
                }
            }
            TileSubject::Scope(scope) if let Some(group) = at_step.scene.outline.scopes.all[scope].group => {
                appearance.write_cluster(at_step, group);
            }
            TileSubject::Scope(scope) => {
                let summary = at_step.scope_summaries.get(at_step, scope, tile);
                appearance.stripe = summary.category_color;
                if has_text {
                    appearance.write_scope(at_step, scope, summary);
                }
            }
        }
        appearance
    }

    /// Whether the box stands for a removed node.
    pub fn is_ghost(&self) -> bool {
        self.change == Some(Change::Removed)
    }

    fn add_tag(&mut self, text: String, color: Color32) {
        self.tags.push(Tag { text, color, is_optional: false });
    }

    fn write_node(&mut self, at_step: SceneAtStep, tile: &Tile, id: NodeId) {
        let graph = &at_step.state.graph;
        let title = match graph[id].op.name() {
            _ if graph.is_missing(id) => "Missing",
            "_Arg" => "Input",
            "_Retval" => "Result",
            op => op,
        };
        self.title = title.to_owned();
        self.subtitle = conversion(at_step.state, id).unwrap_or_else(|| {
            let name = at_step.scene.outline.scopes.relative(tile.within, &graph[id].name);
            let key = if graph.body_of(id).is_none() { at_step.document.analysis.port_names.get(&id) } else { None };
            short_name(
                key.map_or(runtime_names::without_calls(name), String::as_str),
                title,
                (tile.rect.width() / CHAR_WIDTH) as usize,
            )
        });

        if let Some(micros) = at_step.times().and_then(|times| times.of(id)) {
            self.add_tag(words::duration(micros), theme::text());
        } else if let Some(cluster_state) = at_step.cluster_state
            && let Some(remark) = cluster_state.rejection(id)
            && at_step.document.analysis.run.roles.of(id).is_none()
        {
            self.add_tag(rejection_tag(remark), self.stripe.unwrap_or(theme::muted()));
        } else if at_step.wrapped(id) == Some(Wrapped::ForGood) {
            self.add_tag("stays".to_owned(), Wrapped::ForGood.color());
        } else if let Some(text) = plain_tag(at_step, id) {
            self.tags.push(Tag { text, color: theme::muted(), is_optional: true });
        }
    }

    fn write_cluster(&mut self, at_step: SceneAtStep, group: usize) {
        let graph = &at_step.state.graph;
        match at_step.scene.outline.groups.all[group].node {
            Some(node) if graph.contains(node) => {
                self.change = at_step.change(node);
                self.title = graph[node].op.name().to_owned();
            }
            _ => self.title = "Cluster".to_owned(),
        }
        self.subtitle = cluster_names::name(at_step, group);
        if let Some(caveat) = cluster_names::caveat(at_step, group) {
            self.add_tag(caveat.to_owned(), theme::changed());
        }
        let clusters = &at_step.document.analysis.run.clustering().all;
        let cluster = at_step.scene.outline.groups.all[group].cluster.map(|index| &clusters[index]);
        match at_step.times().zip(cluster).and_then(|(times, cluster)| times.of_cluster(cluster)) {
            Some(micros) => self.add_tag(words::duration(micros), theme::text()),
            None => self.add_tag(cluster_names::size(at_step, group), theme::muted()),
        }
    }

    fn write_scope(&mut self, at_step: SceneAtStep, scope: usize, summary: ScopeSummary) {
        self.title = at_step.scene.outline.scopes.title(scope);
        self.subtitle = words::count(summary.nodes, "op");
        if let Some(micros) = summary.micros {
            self.add_tag(words::duration(micros), theme::text());
            return;
        }
        if summary.refused > 0 {
            let verb = if at_step.cluster_state.is_some() { "rejected" } else { "stay" };
            self.add_tag(format!("{} {verb}", words::grouped(summary.refused)), theme::removed());
        }
        for (change, count) in summary.changes.signed() {
            self.add_tag(count, theme::of_change(change));
        }
    }
}

/// A box has no room for the remark's sentence.
fn rejection_tag(remark: &Remark) -> String {
    match remark.weight {
        Weight::Routine => remark.code.id.replace('-', " "),
        _ => "rejected".to_owned(),
    }
}

/// `NHWC → NCHW · 48 KiB`, which says more than the name of a node that converts between layouts.
fn conversion(State { graph, shapes }: &State, id: NodeId) -> Option<String> {
    let node = &graph[id];
    if node.op.name().starts_with("DataFormat") {
        return Some(format!("{} → {}", node.text_attr("src_format")?, node.text_attr("dst_format")?));
    }
    if !node.is("Transpose") {
        return None;
    }
    let input = &shapes[node.input(0)?];
    let output = &shapes[id.output(0)];
    let layouts = format!("{} → {}", input.layout_name()?, output.layout_name()?);
    let size = output.size();
    Some(if size.exact { format!("{layouts} · {size}") } else { layouts })
}

/// The most telling fact about a node that no pass has refused.
fn plain_tag(at_step: SceneAtStep, id: NodeId) -> Option<String> {
    let run = &at_step.document.analysis.run;
    let graph = &at_step.state.graph;
    let node = &graph[id];
    if !at_step.document.callees(id).is_empty() {
        return Some("function ›".to_owned());
    }
    if run.is_inserted(id) && !datasets::is_dataset(node) {
        return graph.contains(id).then(|| insertion_tag(at_step, id).to_owned());
    }
    if let Some(role) = run.roles.of(id) {
        return Some(role.participle().to_owned());
    }
    let of_input = |&input: &Output| constant_tag(graph, input).or_else(|| variable_tag(at_step, id, input));
    pooling_window(node).or_else(|| node.data_inputs().iter().find_map(of_input))
}

/// `var 3×3×8×16`, for a variable that sits in the box of `reader`.
fn variable_tag(at_step: SceneAtStep, reader: NodeId, input: Output) -> Option<String> {
    let State { graph, shapes } = at_step.state;
    let sits_here = input.node != reader && at_step.scene.outline.host(input.node) == reader;
    if !sits_here || graph.constant_behind(input.node).is_some() {
        return None;
    }
    let shape = shapes[input].shape.to_string();
    Some(if shape.chars().count() <= MAX_CONSTANT_CHARS { format!("var {shape}") } else { "var".to_owned() })
}

fn insertion_tag(at_step: SceneAtStep, id: NodeId) -> &'static str {
    let is_from_this_phase = at_step.scene.outline.life(id).since > 0;
    if is_from_this_phase {
        "inserted"
    } else if at_step.document.next_phase().is_some() {
        "inserted earlier"
    } else {
        "stays"
    }
}

/// `3×3`
fn pooling_window(node: &Node) -> Option<String> {
    let sizes = node.own_attr("ksize")?.ints();
    let spatial_axes = Layout::of(node)?.spatial_axes(sizes.len());
    Some(sizes.get(spatial_axes)?.iter().join("×"))
}

/// The value of a small constant, or the shape of a large one.
fn constant_tag(graph: &Graph, input: Output) -> Option<String> {
    let constant = graph.constant_behind(input.node)?;
    let is_small = constant.shape.rank() == Some(0)
        || constant.dtype.is_index() && constant.shape.elements() <= Some(MAX_SPELLED_ELEMENTS.into());
    let text = if is_small { constant.to_string().replace(' ', "") } else { constant.shape.to_string() };
    (text.chars().count() <= MAX_CONSTANT_CHARS).then_some(text)
}
