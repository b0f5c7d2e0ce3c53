//! A graph in Graphviz's DOT language.

use std::{io, io::Write};

use crate::engine::ir::{Graph, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Plain,
    Added,
    Changed,
    /// In a pass that clusters: outside, marked, or in the cluster with this number.
    Unmarked,
    Marked,
    Clustered(usize),
}

/// For a quoted label, in which Graphviz reads backslash escapes and HTML entities.
pub fn escaped(text: &str) -> String {
    // Graphviz refuses a string of more than 16,384 bytes.
    const LONGEST: usize = 1000;
    let mut escaped = String::new();
    for character in text.chars().take(LONGEST) {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '&' => escaped.push_str("&amp;"),
            _ if character.is_control() => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Steps of the golden ratio keep the hues of any run of clusters far apart.
fn hue(cluster: usize) -> f64 {
    (cluster as f64 * 0.618_034).fract()
}

pub fn write(graph: &Graph, title: &str, look: impl Fn(NodeId) -> Look, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph G {{\n  label=\"TensorFlow Graph: {}\";\n  labelloc=t;", escaped(title))?;
    writeln!(out, "  node [shape=box, style=filled, fillcolor=white];")?;
    for id in graph.ids() {
        let node = &graph[id];
        let dtype = node.dtype_attr("T").map(|dtype| format!("\\nT={dtype}")).unwrap_or_default();
        write!(out, "  n{} [label=\"{}\\n{}{dtype}\"", id.index(), escaped(node.op.name()), escaped(&node.name))?;
        match look(id) {
            Look::Plain => {}
            Look::Added => write!(out, ", fillcolor=palegreen")?,
            Look::Changed => write!(out, ", fillcolor=khaki")?,
            Look::Unmarked => write!(out, ", style=\"dashed,filled\", fillcolor=\"#f2f2f2\"")?,
            Look::Marked => write!(out, ", fillcolor=lightskyblue")?,
            Look::Clustered(number) => write!(out, ", fillcolor=\"{:.5} 0.45 1\"", hue(number))?,
        }
        writeln!(out, "];")?;
    }
    for id in graph.ids() {
        for input in graph[id].inputs() {
            let style = if input.is_control() { " [color=red]" } else { "" };
            writeln!(out, "  n{} -> n{}{style};", input.node.index(), id.index())?;
        }
    }
    writeln!(out, "}}")
}
