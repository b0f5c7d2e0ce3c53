//! "Try a change": the form in which the user edits a node.

use egui::{ComboBox, Id, Key, TextEdit, Ui, WidgetInfo, WidgetType};

use crate::{
    app::{
        commands::Outbox,
        panels::{configure::run_with, rows::link_row},
        state::Document,
        style::{
            row::Mark,
            theme,
            widgets::{card_ui, note_ui},
        },
    },
    engine::{
        driver::edits::{BYPASS, DEVICE, editable},
        ir::{Node, NodeId},
    },
};

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let analysis = &document.analysis;
    if !analysis.run.problems.is_empty() || analysis.is_recorded() || !analysis.run.is_from_file(id) {
        return;
    }
    let Some(node) = node_in_file(document, id) else { return };
    let is_open_id = Id::new("trial");
    let is_open = ui.data(|data| data.get_temp(is_open_id)).unwrap_or(false);
    let mark = if is_open { Mark::Open } else { Mark::Folded };
    ui.add_space(6.0);
    if link_row("Try a change").mark(mark).show(ui).clicked() {
        ui.data_mut(|data| data.insert_temp(is_open_id, !is_open));
    }
    if is_open {
        let name = document.cursor.graph.full_name(id);
        card_ui(ui, |ui| form_ui(ui, document, &name, node, outbox));
        note_ui(ui, "The change is made before the first pass, and the walk runs again. The file stays as it is.");
    }
}

/// Edits come before all passes, so the form starts from the node as the file has it.
fn node_in_file(document: &Document, id: NodeId) -> Option<&Node> {
    let model = &document.analysis.model;
    let graph = &document.cursor.graph;
    let stored = match graph.body_of(id) {
        Some(_) if graph[id].is_port() => return None,
        Some(body) => {
            let function = model.library.get(&graph.body(body).origin)?;
            &model.library.body(function)?.graph
        }
        None => &model.graph,
    };
    let stored_id = stored.present(&graph[id].name)?;
    Some(&stored[stored_id])
}

fn form_ui(ui: &mut Ui, document: &Document, name: &str, node: &Node, outbox: &mut Outbox) {
    let fields = editable(node);
    let edits_made = document.analysis.config.edits().get(name);
    let current_value = |index: usize| {
        let (key, in_file) = &fields[index];
        edits_made.and_then(|edits| edits.get(*key)).unwrap_or(in_file).clone()
    };
    // The chosen field outlasts the run that an edit starts, and what is typed does not.
    let chosen_id = Id::new(("trial", name));
    let typed_id = chosen_id.with(document.analysis.serial);
    let mut chosen = match ui.data(|data| data.get_temp::<usize>(chosen_id)) {
        Some(index) if index < fields.len() => index,
        _ => 0,
    };
    let mut typed = ui.data(|data| data.get_temp(typed_id)).unwrap_or_else(|| current_value(chosen));

    ui.horizontal(|ui| {
        ui.label("Change");
        let menu = ComboBox::from_id_salt(chosen_id).width(ui.available_width()).truncate();
        let response = menu.show_index(ui, &mut chosen, fields.len(), |index| fields[index].0);
        response.widget_info(|| WidgetInfo::labeled(WidgetType::ComboBox, true, "What to change"));
        if response.changed() {
            typed = current_value(chosen);
        }
    });
    let (key, _) = fields[chosen];
    let is_entered = value_ui(ui, key, &mut typed);
    ui.horizontal(|ui| {
        ui.visuals_mut().widgets.inactive.weak_bg_fill = theme::hovered();
        if ui.button("Try it").clicked() || is_entered {
            outbox.push(run_with(document, |config| config.set_edit(name, key, &typed)));
        }
        let is_bypassed = edits_made.is_some_and(|edits| edits.contains_key(BYPASS));
        if node.input(0).is_some() && !is_bypassed {
            let bypass = ui.button("Bypass the node").on_hover_text("Its readers read its first input instead");
            if bypass.clicked() {
                outbox.push(run_with(document, |config| config.set_edit(name, BYPASS, "true")));
            }
        }
    });
    ui.data_mut(|data| {
        data.insert_temp(chosen_id, chosen);
        data.insert_temp(typed_id, typed);
    });
}

/// The text field for the new value. Returns whether the user has pressed Enter.
fn value_ui(ui: &mut Ui, key: &str, typed: &mut String) -> bool {
    let hint = if key == DEVICE { "cpu, gpu:1 or /device:GPU:0" } else { "nothing removes it" };
    let field = TextEdit::singleline(typed)
        .hint_text(hint)
        .background_color(theme::panel())
        .desired_width(f32::INFINITY)
        .margin(5);
    let line = ui.horizontal(|ui| {
        let label = ui.label("to");
        ui.add(field).labelled_by(label.id)
    });
    line.inner.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}
