//! Finding a node by what [`query`] understands.

use egui::{Area, Frame, Id, Key, Modifiers, Order, TextEdit, Ui, vec2};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, query, query::QueryError},
        style::{
            names::{function_name, node_name},
            row::Row,
            theme,
            widgets::list_ui,
        },
    },
    base::words,
    engine::{ir::NodeId, trace::Step},
};

const SHOWN: usize = 12;

#[derive(Default)]
pub struct Search {
    query: String,
    /// For the graph at this step.
    matches: Option<(Step, Result<Vec<NodeId>, QueryError>)>,
    chosen: usize,
    wants_focus: bool,
    is_active: bool,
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
        let pressed = |key| self.is_active && ui.input_mut(|input| input.consume_key(Modifiers::NONE, key));
        let (down, up) = (pressed(Key::ArrowDown), pressed(Key::ArrowUp));
        let hint = "Find a node (Ctrl+F)";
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
        if !(was_active || self.is_active) {
            return;
        }

        let is_blank = self.query.trim().is_empty();
        self.matches.take_if(|(step, _)| *step != document.cursor.step());
        let (_, matches) = self.matches.get_or_insert_with(|| {
            (document.cursor.step(), if is_blank { Ok(Vec::new()) } else { query::find(document, &self.query) })
        });
        let (error, matches) = (matches.as_ref().err(), matches.as_deref().unwrap_or_default());
        self.chosen = (self.chosen + usize::from(down)).saturating_sub(up.into()).min(matches.len().saturating_sub(1));
        let mut picked = matches
            .get(self.chosen)
            .copied()
            .filter(|_| field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)));
        let list =
            Area::new(Id::new("matches")).order(Order::Foreground).fixed_pos(field.rect.left_bottom() + vec2(0.0, 6.0));
        let list = list.show(ui.ctx(), |ui| {
            Frame::popup(ui.style()).inner_margin(vec2(0.0, 4.0)).show(ui, |ui| {
                ui.set_width(560.0);
                ui.spacing_mut().item_spacing.y = 0.0;
                let follow = (down || up || field.changed()).then_some(self.chosen);
                list_ui(ui, Id::new("matches"), matches.len(), SHOWN, follow, |ui, index| {
                    let (graph, id) = (&document.cursor.graph, matches[index]);
                    let home =
                        graph.body_of(id).map(|body| format!(" in {}", function_name(&graph.body(body).name, 26)));
                    let shape = document.cursor.shapes[id.output(0)]
                        .shape
                        .rank()
                        .map(|_| format!(" {}", document.cursor.shapes[id.output(0)].shape));
                    let figure = format!("{}{}", graph[id].op, home.or(shape).unwrap_or_default());
                    let row = Row::new(node_name(graph, id, 56)).figure(figure).current(index == self.chosen);
                    picked = row.show(ui).clicked().then_some(id).or(picked);
                });
                if !is_blank {
                    let summary = match error {
                        Some(error) => error.to_string(),
                        None => format!("{} found", words::count(matches.len(), "node")),
                    };
                    Row::new(summary).color(theme::faint()).inert().show(ui);
                }
                for (form, meaning) in query::FORMS.into_iter().filter(|_| matches.is_empty()) {
                    Row::new(meaning).color(theme::muted()).figure(form).inert().show(ui);
                }
            });
        });
        // Pressing on the list takes the focus from the field, and the click is not complete yet.
        self.is_active |=
            picked.is_none() && list.response.contains_pointer() && !ui.input(|input| input.key_pressed(Key::Escape));
        outbox.extend(picked.map(Command::GoTo));
    }
}
