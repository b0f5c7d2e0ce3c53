//! The current step as a diff of the nodes' text, in place of the picture.

use std::sync::Arc;

use egui::{ScrollArea, Sense, Ui, WidgetInfo, WidgetType, vec2};
use itertools::Itertools;
use similar::{Algorithm, ChangeTag, capture_diff_slices};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Analysis, Document, Selection},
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

struct Line {
    tag: ChangeTag,
    text: String,
    node: Option<NodeId>,
}

/// With the run and the steps that it is for.
#[derive(Default)]
pub struct TextDiff(Option<(Arc<Analysis>, [Step; 2], Vec<Line>)>);

/// As in a `.pbtxt`, but with one line for each attribute, and only the start of a large value.
fn node_text(graph: &Graph, id: NodeId) -> Vec<String> {
    let node = &graph[id];
    let head = [format!("  name: {:?}", node.name.as_str()), format!("  op: {:?}", node.op.name())];
    let inputs = node.inputs().iter().map(|&input| format!("  input: {:?}", graph.spell(input).to_string()));
    let device = (!node.device.is_empty()).then(|| format!("  device: {:?}", node.device.as_str()));
    let attrs = node.own_attrs().into_iter().map(|(key, value)| format!("  attr {key}: {value}"));
    let place =
        graph.place(id).wrapper().map(|wrapper| format!("  # runs for each element, in {}", graph[wrapper].name));
    let fields = head.into_iter().chain(inputs).chain(device).chain(attrs).chain(place);
    ["node {".to_owned()].into_iter().chain(fields).chain(["}".to_owned()]).filter(|_| graph.contains(id)).collect()
}

fn lines(document: &mut Document, steps: [Step; 2]) -> Vec<Line> {
    let (analysis, shown) = (document.analysis.clone(), document.cursor.step());
    let trace = &analysis.run.trace;
    let edits = trace.edits(trace.applied_at(steps[0])..trace.applied_at(steps[1]));
    let nodes = edits.iter().filter_map(Edit::change).map(|(id, _)| id).unique().collect_vec();
    let [before, after] = steps.map(|step| {
        document.cursor.seek(trace, step);
        nodes.iter().take(MOST_NODES).map(|&id| node_text(&document.cursor.graph, id)).collect_vec()
    });
    document.cursor.seek(trace, shown);

    let mut lines = Vec::new();
    for (&id, before, after) in itertools::izip!(&nodes, before, after).filter(|(_, before, after)| before != after) {
        let diff = capture_diff_slices(Algorithm::Myers, &before, &after);
        let changes = diff.iter().flat_map(|op| op.iter_changes(&before, &after));
        lines.extend(changes.map(|change| Line { tag: change.tag(), text: change.value(), node: Some(id) }));
    }
    let note = match nodes.len().saturating_sub(MOST_NODES) {
        0 => lines.is_empty().then(|| "# This step changes no node.".to_owned()),
        more => Some(format!("# And {}. Shift+→ shows one rewrite at a time.", words::count(more, "more node"))),
    };
    lines.extend(note.map(|text| Line { tag: ChangeTag::Equal, text, node: None }));
    lines
}

fn signed(line: &Line) -> String {
    format!("{} {}", line.tag, line.text)
}

impl TextDiff {
    pub fn ui(&mut self, ui: &mut Ui, document: &mut Document, outbox: &mut Outbox) {
        let start = if document.rewrite().is_some() { Step(document.step().0 - 1) } else { document.phase_start() };
        let steps = [start, document.step()];
        self.0.take_if(|(analysis, old, _)| !Arc::ptr_eq(analysis, &document.analysis) || *old != steps);
        let (_, _, lines) = self.0.get_or_insert_with(|| (document.analysis.clone(), steps, lines(document, steps)));

        ui.add_space(14.0);
        ui.horizontal(|ui| {
            ui.add_space(theme::PADDING);
            if ui.button("Copy the diff").clicked() {
                ui.ctx().copy_text(lines.iter().map(|line| signed(line) + "\n").collect());
            }
        });
        ui.add_space(10.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().id_salt(steps).auto_shrink(false).show_rows(ui, LINE_HEIGHT, lines.len(), |ui, rows| {
            for line in &lines[rows] {
                let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), LINE_HEIGHT), Sense::CLICK);
                response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, signed(line)));
                let color = match line.tag {
                    ChangeTag::Insert => theme::added(),
                    ChangeTag::Delete => theme::removed(),
                    ChangeTag::Equal => theme::muted(),
                };
                if line.tag != ChangeTag::Equal {
                    ui.painter().rect_filled(rect, 0.0, color.gamma_multiply(0.1));
                }
                if line.node.is_some() && line.node == document.selected_node() {
                    ui.painter().rect_filled(rect.with_max_x(rect.left() + 3.0), 0.0, theme::link());
                }
                let job = one_line(&signed(line), theme::mono(12.0), color, rect.width() - 2.0 * theme::PADDING);
                ui.painter().galley(rect.min + vec2(theme::PADDING, 1.0), ui.painter().layout_job(job), color);
                outbox.extend(line.node.filter(|_| response.clicked()).map(|id| Command::Select(Selection::Node(id))));
            }
        });
    }
}
