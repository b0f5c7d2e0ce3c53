//! Finding a node by its name, op or shape.

use egui::{Area, Frame, Id, Key, Modifiers, Order, TextEdit, Ui, vec2};

use crate::{
    app::{
        command::Command,
        document::Document,
        theme,
        widgets::{Outbox, Row, function_name, list_ui, node_name},
    },
    engine::{
        graph::{NodeId, split_port},
        trace::Step,
        words,
    },
};

const SHOWN: usize = 12;

#[derive(Default)]
pub struct Search {
    query: String,
    /// For the graph at this step.
    matches: Option<(Step, Vec<NodeId>)>,
    chosen: usize,
    wants_focus: bool,
    is_active: bool,
}

/// Every word must match: `op:conv`, `shape:?x64`, or a part of the name.
fn find(document: &Document, query: &str) -> Vec<NodeId> {
    let (graph, shapes) = (&document.cursor.graph, &document.cursor.shapes);
    let query = query.to_lowercase();
    let is_match = |&id: &NodeId| {
        query.split_whitespace().all(|word| match word.split_once(':') {
            Some(("op", op)) => graph[id].op.name().to_lowercase().contains(op),
            Some(("shape", shape)) => {
                let spelled = |shape: &str| format!("x{}x", shape.replace(['×', ','], "x").replace("-1", "?"));
                shapes.outputs(id).iter().any(|tensor| spelled(&tensor.shape.to_string()).contains(&spelled(shape)))
            }
            _ => graph[id].name.to_lowercase().contains(split_port(word).0),
        })
    };
    let members = document.analysis.run.clusters().filter(|cluster| graph.contains(cluster.node));
    let nodes = graph.ids().chain(members.flat_map(|cluster| cluster.members.iter().copied()));
    let in_functions = graph.bodies().flat_map(|body| graph.ids_in(Some(body))).filter(|&id| !graph.is_wrapper(id));
    let mut matches: Vec<_> = nodes.chain(in_functions).filter(is_match).collect();
    let is_exact = |id: NodeId| graph[id].name.eq_ignore_ascii_case(query.trim());
    matches.sort_by_key(|&id| {
        (!is_exact(id), graph.body_of(id) != document.body(), graph[id].is("Const") || graph[id].is("Identity"))
    });
    matches
}

impl Search {
    pub fn focus(&mut self) {
        self.wants_focus = true;
    }

    pub fn is_active(&self) -> bool {
        self.is_active
    }

    pub fn ui(&mut self, ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
        let pressed = |key| self.is_active && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (down, up) = (pressed(Key::ArrowDown), pressed(Key::ArrowUp));
        let hint = "Find a name, op:Conv2D or shape:?x64";
        let field =
            ui.add(TextEdit::singleline(&mut self.query).hint_text(hint).desired_width(width).margin(vec2(10.0, 5.0)));
        if std::mem::take(&mut self.wants_focus) {
            field.request_focus();
        }
        if field.changed() {
            (self.matches, self.chosen) = (None, 0);
        }
        let was_active = self.is_active;
        self.is_active = field.has_focus();
        if !(was_active || self.is_active) || self.query.trim().is_empty() {
            return;
        }

        self.matches.take_if(|(step, _)| *step != document.cursor.step());
        let (_, matches) = self.matches.get_or_insert_with(|| (document.cursor.step(), find(document, &self.query)));
        self.chosen = (self.chosen + usize::from(down)).saturating_sub(up.into()).min(matches.len().saturating_sub(1));
        let mut picked = matches
            .get(self.chosen)
            .copied()
            .filter(|_| field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)));
        let list =
            Area::new(Id::new("matches")).order(Order::Foreground).fixed_pos(field.rect.left_bottom() + vec2(0.0, 6.0));
        let list = list.show(ui.ctx(), |ui| {
            Frame::popup(ui.style()).inner_margin(vec2(0.0, 4.0)).show(ui, |ui| {
                ui.set_width(520.0);
                ui.spacing_mut().item_spacing.y = 0.0;
                let follow = (down || up || field.changed()).then_some(self.chosen);
                list_ui(ui, Id::new("matches"), matches.len(), SHOWN, follow, |ui, index| {
                    let (graph, id) = (&document.cursor.graph, matches[index]);
                    let home =
                        graph.body_of(id).map(|body| format!(" in {}", function_name(&graph.body(body).name, 26)));
                    let figure = format!("{}{}", graph[id].op, home.unwrap_or_default());
                    let row = Row::new(node_name(graph, id, 56)).figure(figure).current(index == self.chosen);
                    picked = row.show(ui).clicked().then_some(id).or(picked);
                });
                Row::new(format!("{} found", words::count(matches.len(), "node"))).color(theme::FAINT).inert().show(ui);
            });
        });
        // Pressing on the list takes the focus from the field, and the click is not complete yet.
        self.is_active |=
            picked.is_none() && list.response.contains_pointer() && !ui.input(|input| input.key_pressed(Key::Escape));
        outbox.extend(picked.map(Command::GoTo));
    }
}
