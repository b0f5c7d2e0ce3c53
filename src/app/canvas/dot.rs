//! The scene's boxes, frames and edges in the DOT language, for Graphviz to place.

use std::{io, io::Write};

use egui::Color32;
use foldhash::HashMap;
use itertools::Itertools;

use super::{
    at_step::SceneAtStep, cluster_names, edge_appearance::EdgeAppearance, print::Heading,
    scope_summary::ScopeSummaries, tile_appearance::TileAppearance,
};
use crate::{
    app::{state::Document, style::theme},
    formats::dot::escaped,
    scene::{RoutedEdge, Scene, TileSubject},
};

/// At this zoom a box has all of its text.
const FULL_ZOOM: f32 = 1.0;

pub fn write(document: &Document, scene: &Scene, heading: &Heading, out: &mut dyn Write) -> io::Result<()> {
    let scope_summaries = ScopeSummaries::default();
    let writer = DotWriter::new(SceneAtStep::new(document, scene, &scope_summaries));
    let background = hex(theme::canvas());
    let text = hex(theme::text());
    writeln!(out, "digraph passlens {{")?;
    writeln!(out, "  label=\"{}\\n{}\"; labelloc=t;", escaped(&heading.title), escaped(&heading.text))?;
    writeln!(out, "  graph [bgcolor=\"{background}\", fontcolor=\"{text}\", fontname=Helvetica];")?;
    writeln!(out, "  node [shape=box, fontcolor=\"{text}\", fontname=Helvetica, fontsize=11];")?;
    writeln!(out, "  edge [fontname=Courier, fontsize=9];")?;
    writer.write_contents(None, out)?;
    for edge in &scene.edges {
        writer.write_edge(edge, out)?;
    }
    writeln!(out, "}}")
}

/// The colour as it looks over the canvas.
fn hex(color: Color32) -> String {
    theme::canvas().blend(color).to_hex()
}

/// What stands directly in an open scope.
#[derive(Default)]
struct Contents {
    tiles: Vec<usize>,
    open_scopes: Vec<usize>,
}

struct DotWriter<'a> {
    at_step: SceneAtStep<'a>,
    /// By scope. `None` is the top level.
    contents: HashMap<Option<usize>, Contents>,
}

impl<'a> DotWriter<'a> {
    fn new(at_step: SceneAtStep<'a>) -> Self {
        let scene = at_step.scene;
        let mut contents = HashMap::<_, Contents>::default();
        for (index, tile) in scene.tiles.iter().enumerate() {
            if at_step.shows(tile) {
                contents.entry(tile.within).or_default().tiles.push(index);
            }
        }
        for frame in &scene.frames {
            let parent = scene.outline.scopes.all[frame.scope].parent;
            contents.entry(parent).or_default().open_scopes.push(frame.scope);
        }
        Self { at_step, contents }
    }

    fn write_contents(&self, within: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let Some(contents) = self.contents.get(&within) else { return Ok(()) };
        for &tile in &contents.tiles {
            self.write_tile(tile, out)?;
        }
        for &scope in &contents.open_scopes {
            self.write_scope(scope, out)?;
        }
        Ok(())
    }

    fn write_scope(&self, scope: usize, out: &mut dyn Write) -> io::Result<()> {
        let scopes = &self.at_step.scene.outline.scopes;
        let (title, color) = match scopes.all[scope].group {
            Some(group) => (cluster_names::title(self.at_step, group), self.at_step.cluster_color(group)),
            None => (scopes.title(scope), theme::outline()),
        };
        writeln!(out, "  subgraph cluster_{scope} {{")?;
        writeln!(out, "  label=\"{}\"; labeljust=l; style=rounded; color=\"{}\";", escaped(&title), hex(color))?;
        self.write_contents(Some(scope), out)?;
        writeln!(out, "  }}")
    }

    fn write_tile(&self, index: usize, out: &mut dyn Write) -> io::Result<()> {
        let tile = &self.at_step.scene.tiles[index];
        let appearance = TileAppearance::new(self.at_step, tile, FULL_ZOOM);
        let name = match tile.subject {
            TileSubject::Node(id) => self.at_step.state.graph[id].name.as_str(),
            TileSubject::Scope(_) => &appearance.subtitle,
        };
        let notes = notes(&appearance);
        let lines = [&appearance.title, name, &notes];
        let label = lines.into_iter().filter(|line| !line.is_empty()).map(escaped).join("\\n");
        let (fill, outline) = match appearance.change.map(theme::of_change).or(appearance.stripe) {
            Some(accent) => (theme::card().lerp_to_gamma(accent, 0.15), accent),
            None => (theme::card(), theme::outline()),
        };
        let dashed = if appearance.is_ghost() { ",dashed" } else { "" };
        let peripheries = if appearance.is_scope { 2 } else { 1 };
        write!(out, "  n{index} [label=\"{label}\", style=\"rounded,filled{dashed}\", ")?;
        writeln!(out, "fillcolor=\"{}\", color=\"{}\", peripheries={peripheries}];", hex(fill), hex(outline))
    }

    fn write_edge(&self, edge: &RoutedEdge, out: &mut dyn Write) -> io::Result<()> {
        let is_shown = |tile: usize| self.at_step.shows(&self.at_step.scene.tiles[tile]);
        if !is_shown(edge.from) || !is_shown(edge.to) {
            return Ok(());
        }
        let Some(appearance) = EdgeAppearance::new(self.at_step, edge) else { return Ok(()) };
        let color = hex(appearance.color);
        let style = if appearance.is_dashed { "dashed" } else { "solid" };
        let width = appearance.width;
        write!(out, "  n{} -> n{} [color=\"{color}\", style={style}, penwidth={width:.1}", edge.from, edge.to)?;
        if let Some(label) = &appearance.label {
            write!(out, ", label=\" {}\", fontcolor=\"{color}\"", escaped(label))?;
        }
        writeln!(out, "];")
    }
}

/// A box's tags, and the counts of its edges that are not drawn.
fn notes(appearance: &TileAppearance) -> String {
    let mut notes: Vec<String> = appearance.tags.iter().map(|tag| tag.text.clone()).collect();
    let [incoming, outgoing] = appearance.undrawn;
    if incoming > 0 {
        notes.push(format!("{incoming} more in"));
    }
    if outgoing > 0 {
        notes.push(format!("{outgoing} more out"));
    }
    notes.join(", ")
}
