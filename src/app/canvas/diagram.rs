//! The scene's boxes, frames and edges in the DOT language, for Graphviz to place.

use std::{io, io::Write};

use egui::Color32;
use foldhash::HashMap;
use itertools::Itertools;

use super::{digest::Digests, edge_looks, looks, looks::Moment, print::Heading};
use crate::{
    app::{state::Document, style::theme},
    engine::trace::Change,
    formats::dot::escaped,
    scene::{Scene, Subject},
};

fn hex(color: Color32) -> String {
    theme::canvas().blend(color).to_hex()
}

struct Diagram<'a> {
    moment: Moment<'a>,
    /// By the scope that they stand in.
    tiles: HashMap<Option<usize>, Vec<usize>>,
    frames: HashMap<Option<usize>, Vec<usize>>,
}

pub fn write(document: &Document, scene: &Scene, heading: &Heading, out: &mut dyn Write) -> io::Result<()> {
    let digests = Digests::default();
    let moment = Moment::new(document, scene, &digests);
    let is_shown = |&tile: &usize| moment.shows(&scene.tiles[tile]);
    let tiles = (0..scene.tiles.len()).filter(is_shown).into_group_map_by(|&tile| scene.tiles[tile].within);
    let frames =
        scene.frames.iter().map(|frame| frame.scope).into_group_map_by(|&scope| scene.outline.scopes.all[scope].parent);
    let (ground, ink) = (hex(theme::canvas()), hex(theme::text()));
    writeln!(
        out,
        "digraph passlens {{\n  label=\"{}\\n{}\"; labelloc=t;",
        escaped(&heading.title),
        escaped(&heading.text)
    )?;
    writeln!(out, "  graph [bgcolor=\"{ground}\", fontcolor=\"{ink}\", fontname=Helvetica];")?;
    writeln!(
        out,
        "  node [shape=box, fontcolor=\"{ink}\", fontname=Helvetica, fontsize=11];\n  edge [fontname=Courier, fontsize=9];"
    )?;
    Diagram { moment, tiles: tiles.into_iter().collect(), frames: frames.into_iter().collect() }
        .write_scope(None, out)?;

    for edge in scene.edges.iter().filter(|edge| is_shown(&edge.from) && is_shown(&edge.to)) {
        let Some(look) = edge_looks::edge(moment, edge, None) else { continue };
        let (color, style) = (hex(look.color), if look.is_dashed { "dashed" } else { "solid" });
        write!(out, "  n{} -> n{} [color=\"{color}\", style={style}, penwidth={:.1}", edge.from, edge.to, look.width)?;
        look.label
            .iter()
            .try_for_each(|label| write!(out, ", label=\" {}\", fontcolor=\"{color}\"", escaped(label)))?;
        writeln!(out, "];")?;
    }
    writeln!(out, "}}")
}

impl Diagram<'_> {
    fn write_scope(&self, within: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let scopes = &self.moment.scene.outline.scopes;
        self.tiles.get(&within).into_iter().flatten().try_for_each(|&tile| self.write_tile(tile, out))?;
        for &scope in self.frames.get(&within).into_iter().flatten() {
            let (title, color) = match scopes.all[scope].group {
                Some(group) => (looks::cluster_title(self.moment, group), self.moment.color_of(group)),
                None => (scopes.title(scope), theme::outline()),
            };
            writeln!(
                out,
                "  subgraph cluster_{scope} {{\n  label=\"{}\"; labeljust=l; style=rounded; color=\"{}\";",
                escaped(&title),
                hex(color)
            )?;
            self.write_scope(Some(scope), out)?;
            writeln!(out, "  }}")?;
        }
        Ok(())
    }

    fn write_tile(&self, index: usize, out: &mut dyn Write) -> io::Result<()> {
        let tile = &self.moment.scene.tiles[index];
        let look = looks::tile(self.moment, tile, 1.0);
        let name = match tile.subject {
            Subject::Node(id) => self.moment.state.graph[id].name.as_str(),
            Subject::Scope(_) => &look.subtitle,
        };
        let undrawn = tile.undrawn.into_iter().zip(["in", "out"]).filter(|&(count, _)| count > 0);
        let notes = look
            .tags
            .iter()
            .map(|(tag, _)| tag.clone())
            .chain(undrawn.map(|(count, way)| format!("{count} more {way}")))
            .join(", ");
        let label = [&look.title, name, &notes].into_iter().filter(|line| !line.is_empty()).map(escaped).join("\\n");
        let accent = look.change.map(theme::of_change).or(look.verdict);
        let (fill, stroke) = (
            accent.map_or(theme::card(), |accent| theme::card().lerp_to_gamma(accent, 0.15)),
            accent.unwrap_or(theme::outline()),
        );
        let dashes = if look.change == Some(Change::Removed) { ",dashed" } else { "" };
        let outlines = if look.is_scope { 2 } else { 1 };
        writeln!(
            out,
            "  n{index} [label=\"{label}\", style=\"rounded,filled{dashes}\", fillcolor=\"{}\", color=\"{}\", peripheries={outlines}];",
            hex(fill),
            hex(stroke)
        )
    }
}
