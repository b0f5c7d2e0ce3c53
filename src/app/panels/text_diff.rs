//! The current step as a diff of the nodes' text, in place of the picture.

use std::sync::Arc;

use egui::{ScrollArea, Sense, Ui, WidgetInfo, WidgetType, vec2};
use itertools::{Itertools, izip};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, Selection},
        style::{theme, widgets::one_line},
    },
    base::words,
    engine::{
        ir::{Graph, NodeId},
        trace::{Edit, Step},
    },
};

const MOST_NODES: usize = 300;
const LINE_HEIGHT: f32 = 18.0;

#[derive(Default)]
pub struct TextDiff {
    last: Option<Diff>,
}

struct Diff {
    /// The serial of the analysis that the diff is of.
    serial: u64,
    /// The step before and the step after.
    steps: [Step; 2],
    lines: Vec<Line>,
}

struct Line {
    tag: ChangeTag,
    text: String,
    node: Option<NodeId>,
}

impl Line {
    fn comment(text: &str) -> Self {
        Self { tag: ChangeTag::Equal, text: format!("# {text}"), node: None }
    }

    fn signed(&self) -> String {
        format!("{} {}", self.tag, self.text)
    }
}

impl TextDiff {
    pub fn ui(&mut self, ui: &mut Ui, document: &mut Document, outbox: &mut Outbox) {
        let start = if document.rewrite().is_some() { Step(document.step().0 - 1) } else { document.phase_start() };
        let steps = [start, document.step()];
        let serial = document.analysis.serial;
        if self.last.as_ref().is_some_and(|diff| diff.serial != serial || diff.steps != steps) {
            self.last = None;
        }
        let Diff { lines, .. } =
            self.last.get_or_insert_with(|| Diff { serial, steps, lines: diff_lines(document, steps) });

        ui.add_space(14.0);
        ui.horizontal(|ui| {
            ui.add_space(theme::PADDING);
            if ui.button("Copy the diff").clicked() {
                ui.ctx().copy_text(lines.iter().map(|line| line.signed() + "\n").collect());
            }
        });
        ui.add_space(10.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().id_salt(steps).auto_shrink(false).show_rows(ui, LINE_HEIGHT, lines.len(), |ui, rows| {
            for line in &lines[rows] {
                line_ui(ui, document, line, outbox);
            }
        });
    }
}

fn line_ui(ui: &mut Ui, document: &Document, line: &Line, outbox: &mut Outbox) {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), LINE_HEIGHT), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, line.signed()));
    let painter = ui.painter();
    let color = match line.tag {
        ChangeTag::Insert => theme::added(),
        ChangeTag::Delete => theme::removed(),
        ChangeTag::Equal => theme::muted(),
    };
    if line.tag != ChangeTag::Equal {
        painter.rect_filled(rect, 0.0, color.gamma_multiply(0.1));
    }
    if line.node.is_some() && line.node == document.selected_node() {
        painter.rect_filled(rect.with_max_x(rect.left() + 3.0), 0.0, theme::link());
    }
    let job = one_line(&line.signed(), theme::mono(12.0), color, rect.width() - 2.0 * theme::PADDING);
    painter.galley(rect.min + vec2(theme::PADDING, 1.0), painter.layout_job(job), color);
    if response.clicked()
        && let Some(id) = line.node
    {
        outbox.push(Command::Select(Selection::Node(id)));
    }
}

/// Takes the document's cursor to both steps, and back to where it was.
fn diff_lines(document: &mut Document, [start, end]: [Step; 2]) -> Vec<Line> {
    let analysis = Arc::clone(&document.analysis);
    let trace = &analysis.run.trace;
    let edits = trace.edits(trace.applied_at(start)..trace.applied_at(end));
    let nodes = edits.iter().filter_map(Edit::change).map(|(id, _)| id).unique().collect_vec();
    let texts = |graph: &Graph| nodes.iter().take(MOST_NODES).map(|&id| node_text(graph, id)).collect_vec();

    let cursor = &mut document.cursor;
    let step_on_show = cursor.step();
    cursor.seek(trace, start);
    let texts_before = texts(&cursor.graph);
    cursor.seek(trace, end);
    let texts_after = texts(&cursor.graph);
    cursor.seek(trace, step_on_show);

    let mut lines = Vec::new();
    for (&id, before, after) in izip!(&nodes, texts_before, texts_after) {
        if before == after {
            continue;
        }
        for hunk in capture_diff_slices(Algorithm::Myers, &before, &after) {
            for change in hunk.iter_changes(&before, &after) {
                lines.push(Line { tag: change.tag(), text: change.value(), node: Some(id) });
            }
        }
    }
    if nodes.len() > MOST_NODES {
        let more = words::count(nodes.len() - MOST_NODES, "more node");
        lines.push(Line::comment(&format!("And {more}. Shift+→ shows one rewrite at a time.")));
    } else if lines.is_empty() {
        lines.push(Line::comment("This step changes no node."));
    }
    lines
}

/// As in a `.pbtxt`, but with one line for each attribute, and only the start of a large value.
fn node_text(graph: &Graph, id: NodeId) -> Vec<String> {
    if !graph.contains(id) {
        return Vec::new();
    }
    let node = &graph[id];
    let mut lines = vec!["node {".to_owned()];
    lines.push(format!("  name: {:?}", node.name.as_str()));
    lines.push(format!("  op: {:?}", node.op.name()));
    for &input in node.inputs() {
        lines.push(format!("  input: {:?}", graph.spell(input).to_string()));
    }
    if !node.device.is_empty() {
        lines.push(format!("  device: {:?}", node.device.as_str()));
    }
    for (key, value) in node.own_attrs() {
        lines.push(format!("  attr {key}: {value}"));
    }
    if let Some(wrapper) = graph.place(id).wrapper() {
        lines.push(format!("  # runs for each element, in {}", graph[wrapper].name));
    }
    lines.push("}".to_owned());
    lines
}
