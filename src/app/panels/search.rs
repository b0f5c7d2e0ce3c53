//! The search field, which finds nodes by what [`query`] understands, and its list of matches.

use egui::{Area, Frame, Id, Key, Order, Response, TextEdit, Ui, vec2};

use super::{arrows::Arrows, rows::faint_ui};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, query},
        style::{
            names::{function_name, node_name},
            row::Row,
            theme,
            widgets::list_ui,
            widgets::name_for_screen_reader,
        },
    },
    base::words,
    engine::{ir::NodeId, trace::Step},
};

const MATCHES_SHOWN: usize = 12;

#[derive(Default)]
pub struct Search {
    query: String,
    matches: Option<Matches>,
    /// The index of the match that Enter goes to.
    chosen: usize,
    wants_focus: bool,
    is_active: bool,
}

/// What the query finds in the graph at one step.
struct Matches {
    step: Step,
    nodes: Vec<NodeId>,
    /// How many nodes were found, or what is wrong with the query. `None` while nothing is typed.
    summary: Option<String>,
}

impl Matches {
    fn find(document: &Document, typed: &str) -> Self {
        let step = document.cursor.step();
        if typed.trim().is_empty() {
            return Self { step, nodes: Vec::new(), summary: None };
        }
        match query::find(document, typed) {
            Ok(nodes) => Self { step, summary: Some(format!("{} found", words::count(nodes.len(), "node"))), nodes },
            Err(error) => Self { step, nodes: Vec::new(), summary: Some(error.to_string()) },
        }
    }

    /// Returns the node that was clicked.
    fn ui(&self, ui: &mut Ui, document: &Document, chosen: usize, scroll_to: Option<usize>) -> Option<NodeId> {
        ui.set_width(560.0);
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut clicked = None;
        list_ui(ui, Id::new("matches"), self.nodes.len(), MATCHES_SHOWN, scroll_to, |ui, index| {
            let id = self.nodes[index];
            let row = Row::new(node_name(&document.cursor.graph, id, 56)).figure(describe(document, id));
            if row.current(index == chosen).show(ui).clicked() {
                clicked = Some(id);
            }
        });
        if let Some(summary) = &self.summary {
            faint_ui(ui, summary);
        }
        if self.nodes.is_empty() {
            for (form, meaning) in query::FORMS {
                Row::new(meaning).color(theme::muted()).figure(form).inert().show(ui);
            }
        }
        clicked
    }
}

impl Search {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    pub fn forget_matches(&mut self) {
        self.matches = None;
    }

    pub fn is_active(&self) -> bool {
        self.is_active
    }

    pub fn ui(&mut self, ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
        let was_active = self.is_active;
        let arrows = if was_active { Arrows::consume(ui) } else { Arrows::default() };
        let field = self.field_ui(ui, width);
        self.is_active = field.has_focus();
        if !was_active && !self.is_active {
            return;
        }
        if let Some(id) = self.popup_ui(ui, document, &field, arrows) {
            outbox.push(Command::GoTo(id));
        }
    }

    fn field_ui(&mut self, ui: &mut Ui, width: f32) -> Response {
        let field = TextEdit::singleline(&mut self.query).hint_text(if width < 170.0 {
            "Find a node"
        } else {
            "Find a node (Ctrl+F)"
        });
        let field = ui.add(field.desired_width(width).margin(vec2(10.0, 5.0)));
        name_for_screen_reader(&field, "Find a node");
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        if field.changed() {
            self.matches = None;
            self.chosen = 0;
        }
        field
    }

    /// The list under the field. Returns the node that the user picked, with a click or with Enter.
    fn popup_ui(&mut self, ui: &Ui, document: &Document, field: &Response, arrows: Arrows) -> Option<NodeId> {
        if self.matches.as_ref().is_some_and(|matches| matches.step != document.cursor.step()) {
            self.matches = None;
        }
        let matches = self.matches.get_or_insert_with(|| Matches::find(document, &self.query));
        self.chosen = arrows.moved(self.chosen, matches.nodes.len());
        let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        let entered = if is_entered { matches.nodes.get(self.chosen).copied() } else { None };

        let scroll_to = if arrows.is_any_pressed() || field.changed() { Some(self.chosen) } else { None };
        let corner = field.rect.left_bottom() + vec2(0.0, 6.0);
        let popup = Area::new(Id::new("matches")).order(Order::Foreground).fixed_pos(corner).show(ui.ctx(), |ui| {
            let frame = Frame::popup(ui.style()).inner_margin(vec2(0.0, 4.0));
            frame.show(ui, |ui| matches.ui(ui, document, self.chosen, scroll_to)).inner
        });
        let picked = popup.inner.or(entered);
        // Pressing on the list takes the focus from the field, and the click is not complete yet.
        if picked.is_none() && popup.response.contains_pointer() && !ui.input(|input| input.key_pressed(Key::Escape)) {
            self.is_active = true;
        }
        picked
    }
}

/// A node's op, with the function that it is in, or else its shape if the rank is known.
fn describe(document: &Document, id: NodeId) -> String {
    let graph = &document.cursor.graph;
    let op = &graph[id].op;
    if let Some(body) = graph.body_of(id) {
        return format!("{op} in {}", function_name(&graph.body(body).name, 26));
    }
    let shape = &document.cursor.shapes[id.output(0)].shape;
    if shape.rank().is_some() { format!("{op} {shape}") } else { op.to_string() }
}
