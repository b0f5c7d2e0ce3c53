//! What each box says at one step.

use egui::{Color32, Rect};
use itertools::Itertools;

use super::digest::{Digest, Digests};
use crate::{
    app::{
        state::{Colouring, Document, Showing},
        style::{names::short_name, theme},
    },
    base::words,
    engine::{
        infer::{Layout, State, datasets},
        ir::{Graph, NodeId, Output},
        trace::{Change, ClusterState, Counts, Remark, Weight},
    },
    scene::{Edge, Scene, Subject, Tile, Wire},
};

#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub document: &'a Document,
    pub scene: &'a Scene,
    pub state: &'a State,
    pub digests: &'a Digests,
    /// Whether this is the side that shows a function for one element.
    pub is_twin: bool,
    /// Whether it goes into a file, and so is drawn in full however large it is.
    pub is_printed: bool,
    /// How many rewrites are in force.
    pub applied: usize,
    pub is_diff: bool,
    pub cluster_state: Option<ClusterState<'a>>,
}

impl<'a> Moment<'a> {
    pub fn new(document: &'a Document, scene: &'a Scene, digests: &'a Digests) -> Self {
        let applied = document.trace().applied_at(document.cursor.step());
        let (is_diff, cluster_state) =
            (document.showing() == Showing::Diff, document.cluster_state().filter(|_| document.body().is_none()));
        Self {
            document,
            scene,
            state: &document.cursor,
            digests,
            is_twin: false,
            is_printed: false,
            applied,
            is_diff,
            cluster_state,
        }
    }

    /// `state` has the function wrapped whole.
    pub fn twin(self, state: &'a State) -> Self {
        Self { state, is_twin: true, applied: 0, is_diff: false, cluster_state: None, ..self }
    }

    pub fn category(self, id: NodeId) -> Option<usize> {
        self.document.options.colouring.category(&self.document.analysis, self.state, id)
    }

    /// The tag and the colour of a node that runs once for each element.
    fn wrapping(self, id: NodeId) -> Option<(&'static str, Color32)> {
        let graph = &self.state.graph;
        let wrapper = graph.place(id).wrapper().filter(|_| !self.is_twin)?;
        // Only the first wrapper is ever removed.
        Some(match self.document.analysis.run.cursor.graph.contains(wrapper) {
            true => ("stays", theme::removed()),
            false => ("", theme::wrapper()),
        })
    }

    pub fn change(self, id: NodeId) -> Option<Change> {
        self.scene.outline.change(id, self.applied).filter(|_| self.is_diff)
    }

    pub fn shows(self, tile: &Tile) -> bool {
        tile.members.iter().any(|&id| self.scene.outline.life(id).holds_at(self.applied) || self.change(id).is_some())
    }

    pub fn live_wires(self, edge: &'a Edge) -> impl Iterator<Item = &'a Wire> + Clone {
        let wires = edge.wires.iter().map(move |&wire| &self.scene.outline.wires[wire]);
        wires.filter(move |wire| wire.life.holds_at(self.applied))
    }

    pub fn color_of(self, group: usize) -> Color32 {
        let color =
            if self.document.options.colouring == Colouring::Cluster { theme::of_category } else { theme::of_cluster };
        let group = &self.scene.outline.groups.all[group];
        let recorded = || group.recorded_name.as_ref()?.rsplit('_').next()?.parse().ok();
        group.cluster.or_else(recorded).map_or(theme::candidate(), color)
    }

    /// The node that a group becomes, or else a member, which says why it is dissolved.
    pub fn spokesman(self, group: usize) -> Option<NodeId> {
        let group = &self.scene.outline.groups.all[group];
        group.node.or_else(|| group.members.iter().copied().find(|&id| self.scene.outline.host(id) == id))
    }

    /// The colour of a candidate's cluster, or of a rejection that costs something.
    pub fn verdict(self, id: NodeId) -> Option<Color32> {
        let groups = &self.scene.outline.groups;
        let group = groups.holding(id);
        match self.cluster_state.filter(|_| group.is_none_or(|group| !groups.all[group].is_made)) {
            None => group.map(|group| self.color_of(group)).or_else(|| Some(self.wrapping(id)?.1)),
            Some(now) if now.cluster_of(id).is_some() => {
                Some(group.map_or(theme::candidate(), |group| self.color_of(group)))
            }
            Some(now) => {
                now.rejection(id).filter(|remark| remark.code.weight != Weight::Routine).map(|_| theme::removed())
            }
        }
    }

    /// The colour that marks a box from afar: a change, else a verdict or a transpose. A folded scope changes with its contents.
    pub fn accent(self, tile: &Tile) -> Option<Color32> {
        let shows_changes = self.document.options.colouring == Colouring::Changes;
        match tile.subject {
            Subject::Scope(scope)
                if let Some(group) = self.scene.outline.scopes.all[scope].group
                    && shows_changes =>
            {
                (self.scene.outline.parts(group, self.cluster_state) > 0).then(|| self.color_of(group))
            }
            Subject::Scope(scope) => {
                let digest = self.digests.of(self, scope, tile);
                digest.color.or((shows_changes && digest.counts != Counts::default()).then(theme::changed))
            }
            Subject::Node(id) if !shows_changes => self.category(id).map(theme::of_category),
            Subject::Node(id) => {
                let transposes = || self.state.graph[id].is("Transpose").then(theme::transpose);
                self.change(id).map(theme::of_change).or_else(|| self.verdict(id)).or_else(transposes)
            }
        }
    }
}

#[derive(Debug)]
pub struct TileLook {
    pub rect: Rect,
    pub title: String,
    pub subtitle: String,
    /// In the top right corner.
    pub tags: Vec<(String, Color32)>,
    pub change: Option<Change>,
    pub distant_color: Color32,
    /// Whether the stripe's colour also tints the box.
    pub is_tinted: bool,
    /// Of a stripe down its left side.
    pub verdict: Option<Color32>,
    pub is_scope: bool,
    pub is_evidence: bool,
    pub is_faulty: bool,
    pub is_selected: bool,
    pub is_hovered: bool,
    pub undrawn: [usize; 2],
}

pub fn tile(moment: Moment, tile: &Tile, zoom: f32) -> TileLook {
    let (title, subtitle, tags) = Default::default();
    let mut look = TileLook {
        rect: tile.rect,
        title,
        subtitle,
        tags,
        change: None,
        distant_color: moment.accent(tile).unwrap_or(theme::distant()),
        is_tinted: moment.document.options.colouring != Colouring::Changes,
        verdict: None,
        is_scope: false,
        is_evidence: false,
        is_faulty: false,
        is_selected: false,
        is_hovered: false,
        undrawn: tile.undrawn,
    };
    let (scopes, state) = (&moment.scene.outline.scopes, moment.state);
    match tile.subject {
        Subject::Node(id) => {
            let is_missing = state.graph.is_missing(id);
            look.change = moment.change(id);
            look.verdict = if moment.document.options.colouring == Colouring::Changes {
                moment.verdict(id)
            } else {
                moment.accent(tile)
            };
            look.is_faulty = moment.document.analysis.faulty.contains(&id);
            if zoom >= super::drawing::TITLES_FROM {
                let name = scopes.relative(tile.within, &state.graph[id].name);
                look.title = if is_missing { "Missing" } else { state.graph[id].op.name() }.to_owned();
                look.subtitle = conversion(state, id)
                    .unwrap_or_else(|| short_name(name, &look.title, (tile.rect.width() / 6.6) as usize));
                let rejection = moment.cluster_state.and_then(|cluster_state| cluster_state.rejection(id));
                match rejection.filter(|_| moment.document.analysis.run.roles.of(id).is_none()) {
                    Some(remark) => look.tags.push((verdict_word(remark), look.verdict.unwrap_or(theme::muted()))),
                    None if let Some((tag @ "stays", color)) = moment.wrapping(id) => {
                        look.tags.push((tag.to_owned(), color))
                    }
                    None => look.tags.extend(tag(moment, id).map(|tag| (tag, theme::muted()))),
                }
            }
        }
        Subject::Scope(scope) if let Some(group) = scopes.all[scope].group => {
            let node = moment.scene.outline.groups.all[group].node.filter(|&node| state.graph.contains(node));
            let size = size_of(moment, group);
            (look.is_scope, look.verdict) = (true, moment.accent(tile));
            look.change = node.and_then(|node| moment.change(node));
            look.title = node.map_or("Cluster", |node| state.graph[node].op.name()).to_owned();
            look.subtitle = cluster_name(moment, group);
            look.tags.push((size, theme::muted()));
        }
        Subject::Scope(scope) => {
            let Digest { present, counts, refused, color } = moment.digests.of(moment, scope, tile);
            (look.is_scope, look.verdict) = (true, color);
            if zoom >= super::drawing::TITLES_FROM {
                (look.title, look.subtitle) = (scopes.title(scope), words::count(present, "op"));
                let verb = if moment.cluster_state.is_some() { "rejected" } else { "stay" };
                look.tags
                    .extend((refused > 0).then(|| (format!("{} {verb}", words::grouped(refused)), theme::removed())));
                look.tags.extend(counts.signed().map(|(change, count)| (count, theme::of_change(change))));
            }
        }
    }
    look
}

/// A box has room for no more.
fn verdict_word(remark: &Remark) -> String {
    match remark.code.weight {
        Weight::Routine => remark.code.id.replace('-', " "),
        _ => "rejected".to_owned(),
    }
}

/// That of the node that it becomes, without its scope.
pub fn cluster_name(moment: Moment, group: usize) -> String {
    let name = |id: NodeId| moment.document.cursor.graph[id].name.as_str();
    let own = &moment.scene.outline.groups.all[group];
    match (own.node, &own.recorded_name) {
        (Some(node), _) => name(node).rsplit('/').next().unwrap_or_default().to_owned(),
        (None, Some(recorded)) => recorded.clone(),
        (None, None) => moment.spokesman(group).map(|id| short_name(name(id), "", 20)).unwrap_or_default(),
    }
}

fn size_of(moment: Moment, group: usize) -> String {
    let outline = &moment.scene.outline;
    let members = outline.groups.all[group].members.iter();
    match (
        outline.parts(group, moment.cluster_state),
        moment.cluster_state.filter(|_| !outline.groups.all[group].is_made),
    ) {
        (0, _) => "dissolved".to_owned(),
        (1, Some(now)) => {
            let sizes = members.filter_map(|&id| now.cluster_of(id)).counts();
            words::count(sizes.into_values().max().unwrap_or(0), "node")
        }
        (1, None) => words::count(members.len(), "node"),
        (parts, _) => words::count(parts, "part"),
    }
}

pub fn cluster_title(moment: Moment, group: usize) -> String {
    format!("{} · {}", cluster_name(moment, group), size_of(moment, group))
}

/// `NHWC → NCHW · 48 KiB`, which says more than a converter's name.
fn conversion(State { graph, shapes }: &State, id: NodeId) -> Option<String> {
    let node = &graph[id];
    if node.op.name().starts_with("DataFormat") {
        return Some(format!("{} → {}", node.text_attr("src_format")?, node.text_attr("dst_format")?));
    }
    let (input, output) = (&shapes[node.input(0).filter(|_| node.is("Transpose"))?], &shapes[id.output(0)]);
    let size = Some(output.size()).filter(|size| size.exact).map(|size| format!(" · {size}"));
    Some(format!("{} → {}{}", input.layout_name()?, output.layout_name()?, size.unwrap_or_default()))
}

fn tag(Moment { document, scene, state, .. }: Moment, id: NodeId) -> Option<String> {
    let (run, graph) = (&document.analysis.run, &state.graph);
    if !document.callees(id).is_empty() {
        return Some("function ›".to_owned());
    }
    if run.is_inserted(id) && !datasets::is_dataset(&graph[id]) {
        let word = match document.next_phase() {
            _ if scene.outline.life(id).since > 0 => "inserted",
            Some(_) => "inserted earlier",
            None => "stays",
        };
        return graph.contains(id).then(|| word.to_owned());
    }
    let window = || {
        let sizes = graph[id].own_attr("ksize")?.ints();
        Some(sizes.get(Layout::of(&graph[id])?.spatial_axes(sizes.len()))?.iter().join("×"))
    };
    let role = || Some(run.roles.of(id)?.participle().to_owned());
    role().or_else(window).or_else(|| graph[id].data_inputs().iter().find_map(|&input| constant(graph, input)))
}

/// The value of a small constant, or the shape of a large one.
fn constant(graph: &Graph, input: Output) -> Option<String> {
    let constant = graph.constant_behind(input.node)?;
    let is_small =
        constant.shape.rank() == Some(0) || constant.dtype.is_index() && constant.shape.elements() <= Some(5);
    let spelled = if is_small { constant.to_string().replace(' ', "") } else { constant.shape.to_string() };
    (spelled.chars().count() <= 16).then_some(spelled)
}
