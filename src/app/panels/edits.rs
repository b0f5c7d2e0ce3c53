//! "Try a change": the inspector's form for an edit, and the list of those that are made.

use egui::{ComboBox, Id, Key, TextEdit, Ui};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::Document,
        style::{
            names::short_name,
            row::{Mark, Row},
            theme,
            widgets::{card_ui, note_ui, section_ui},
        },
    },
    engine::{
        driver::{
            Config, edits,
            edits::{BYPASS, DEVICE},
        },
        ir::{Node, NodeId},
    },
};

/// Edits come before all passes, so the form starts from the node as the file has it.
fn as_stored(document: &Document, id: NodeId) -> Option<&Node> {
    let (model, graph) = (&document.analysis.model, &document.cursor.graph);
    let stored = match graph.body_of(id).map(|body| graph.body(body)) {
        Some(_) if graph[id].is_port() => return None,
        Some(body) => &model.library.body(model.library.get(&body.origin)?)?.graph,
        None => &model.graph,
    };
    let is_editable = document.analysis.run.is_from_file(id) && !document.analysis.is_recorded();
    stored.present(&graph[id].name).filter(|_| is_editable).map(|own| &stored[own])
}

fn configure(document: &Document, change: impl FnOnce(&mut Config)) -> Command {
    let mut config = document.analysis.config.clone();
    change(&mut config);
    Command::Configure(config.into())
}

pub fn ui(ui: &mut Ui, document: &Document, id: NodeId, outbox: &mut Outbox) {
    let Some(node) = as_stored(document, id).filter(|_| document.analysis.run.problems.is_empty()) else { return };
    let (name, open) = (document.cursor.graph.full_name(id), Id::new("trial"));
    let is_open = ui.data(|data| data.get_temp(open)).unwrap_or(false);
    ui.add_space(6.0);
    if Row::new("Try a change")
        .color(theme::link())
        .mark(if is_open { Mark::Open } else { Mark::Folded })
        .show(ui)
        .clicked()
    {
        ui.data_mut(|data| data.insert_temp(open, !is_open));
    }
    if is_open {
        card_ui(ui, |ui| form_ui(ui, document, &name, node, outbox));
        note_ui(ui, "The change is made before the first pass, and the walk runs again. The file stays as it is.");
    }
}

fn form_ui(ui: &mut Ui, document: &Document, name: &str, node: &Node, outbox: &mut Outbox) {
    let (fields, made) = (edits::editable(node), document.analysis.config.edits().get(name));
    let value_of = |index: usize| made.and_then(|made| made.get(fields[index].0)).unwrap_or(&fields[index].1).clone();
    // The chosen field outlasts the run that an edit starts, and what is typed does not.
    let form = Id::new(("trial", name));
    let draft = form.with(document.analysis.serial);
    let mut chosen = ui.data(|data| data.get_temp(form)).filter(|&index: &usize| index < fields.len()).unwrap_or(0);
    let mut typed = ui.data(|data| data.get_temp(draft)).unwrap_or_else(|| value_of(chosen));
    let set = |key: &str, value: &str| configure(document, |config| config.set_edit(name, key, value));

    ui.horizontal(|ui| {
        let label = ui.label("Change");
        let choice = ComboBox::from_id_salt(form).width(ui.available_width()).truncate();
        if choice.show_index(ui, &mut chosen, fields.len(), |index| fields[index].0).labelled_by(label.id).changed() {
            typed = value_of(chosen);
        }
    });
    let key = fields[chosen].0;
    let field = ui.horizontal(|ui| {
        let label = ui.label("to");
        let hint = if key == DEVICE { "cpu, gpu:1 or /device:GPU:0" } else { "nothing removes it" };
        ui.add(
            TextEdit::singleline(&mut typed)
                .hint_text(hint)
                .background_color(theme::panel())
                .desired_width(f32::INFINITY)
                .margin(5),
        )
        .labelled_by(label.id)
    });
    let is_entered = field.inner.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    ui.horizontal(|ui| {
        ui.visuals_mut().widgets.inactive.weak_bg_fill = theme::hovered();
        outbox.extend((ui.button("Try it").clicked() || is_entered).then(|| set(key, &typed)));
        if node.input(0).is_some() && made.is_none_or(|made| !made.contains_key(BYPASS)) {
            let bypass = ui.button("Bypass the node").on_hover_text("Its readers read its first input instead");
            outbox.extend(bypass.clicked().then(|| set(BYPASS, "true")));
        }
    });
    ui.data_mut(|data| {
        data.insert_temp(form, chosen);
        data.insert_temp(draft, typed);
    });
}

/// In the left panel. A click takes one back.
pub fn made_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let edits = document.analysis.config.edits();
    if edits.is_empty() || document.analysis.is_recorded() {
        return;
    }
    section_ui(ui, "Your edits");
    for (name, key, value) in
        edits.iter().flat_map(|(name, own)| own.iter().map(move |(key, value)| (name, key, value)))
    {
        let change = if key == BYPASS { "bypassed".to_owned() } else { format!("{key} = {value}") };
        let row = Row::new(format!("{}: {change}", short_name(name, "", 16))).figure("undo");
        if row.show(ui).on_hover_text(format!("Take back this edit of {name}")).clicked() {
            outbox.push(configure(document, |config| config.undo_edit(name, key)));
        }
    }
}
