//! The page for what all passes share: the signature, the target, the fetches, the feeds, and which passes run.

use egui::{Button, TextEdit, Ui, WidgetInfo, WidgetType};
use itertools::Itertools;

use super::switches::pass_switch_ui;
use crate::{
    app::{
        state::{Analysis, Document, SettingsForm},
        style::widgets::checkbox_ui,
    },
    engine::{driver::Config, ir::Role, passes::pass::Pass},
};

const CHOICES_IN_HINT: usize = 4;
const FETCHES_IN_HINT: usize = 2;

pub fn ui(ui: &mut Ui, form: &mut SettingsForm, document: &Document) {
    let analysis = &document.analysis;
    let meta = &analysis.model.meta;
    let signatures = meta.signatures.keys().take(CHOICES_IN_HINT).join(", ");
    if !form.signature.is_empty() || !signatures.is_empty() {
        field_ui(ui, "Signature", TextEdit::singleline(&mut form.signature), &signatures);
    }
    let tag_sets = meta.tag_sets.iter().take(CHOICES_IN_HINT).map(|tags| tags.join(",")).join(" or ");
    if !form.tags.is_empty() || !tag_sets.is_empty() {
        field_ui(ui, "Tags", TextEdit::singleline(&mut form.tags), &tag_sets);
    }
    // No pass runs in a comparison, or on dumps.
    let runs_passes = !analysis.is_recorded();
    if runs_passes {
        let hint = "cpu; gpu:7.0,gpu:6.0; or a plugin's device type [assumed: gpu:7.0]";
        field_ui(ui, "Target", TextEdit::singleline(&mut form.target), hint);
    }
    field_ui(ui, "Fetches", two_lines(&mut form.fetch), &fetch_hint(analysis));
    field_ui(ui, "Kept nodes", two_lines(&mut form.keep), "Others that must keep their name and shape");
    field_ui(ui, "Feed shapes", two_lines(&mut form.feed), &feed_hint(analysis));
    if runs_passes {
        field_ui(
            ui,
            "Bound inputs",
            TextEdit::multiline(&mut form.bind).desired_rows(1),
            "One a line, as in training=false",
        );
        passes_ui(ui, &mut form.config);
    }
}

fn two_lines(typed: &mut String) -> TextEdit<'_> {
    TextEdit::multiline(typed).desired_rows(2)
}

fn field_ui(ui: &mut Ui, title: &str, field: TextEdit, hint: &str) {
    let label = ui.label(title);
    ui.add(field.hint_text(hint).desired_width(f32::INFINITY).margin(6)).labelled_by(label.id);
    ui.end_row();
}

fn fetch_hint(analysis: &Analysis) -> String {
    let roles = &analysis.run.roles;
    let fetches = roles.fetches.iter().filter(|&&id| roles.of(id) == Some(Role::Fetch));
    let names = fetches.take(FETCHES_IN_HINT).map(|&id| analysis.model.graph[id].name.as_str()).join(", ");
    let more = if roles.fetches.len() > FETCHES_IN_HINT { ", …" } else { "" };
    format!("One node a line. Now: {names}{more}")
}

fn feed_hint(analysis: &Analysis) -> String {
    let name = analysis.run.roles.inputs.first().map_or("x", |&id| analysis.model.graph[id].name.as_str());
    format!("One a line, as in {name}=1x224x224x3")
}

fn passes_ui(ui: &mut Ui, config: &mut Config) {
    ui.label("Placement");
    checkbox_ui(ui, &mut config.place, "Place nodes on the target (off: go by their own devices)");
    ui.end_row();
    let listed = config.passes.iter().copied().chain(config.passes_off()).collect_vec();
    for (index, pass) in listed.into_iter().enumerate() {
        ui.label(if index == 0 { "Passes, in order" } else { "" });
        ui.horizontal(|ui| {
            run_earlier_ui(ui, &mut config.passes, index, pass);
            pass_switch_ui(ui, config, pass, &format!("Run {}", pass.name));
        });
        ui.end_row();
    }
}

/// `index` is past the end of `passes` for a pass that is off.
fn run_earlier_ui(ui: &mut Ui, passes: &mut [&Pass], index: usize, pass: &Pass) {
    let may_move_up = (1..passes.len()).contains(&index) && may_swap(passes[index - 1], pass);
    let button = ui.add_enabled(may_move_up, Button::new("↑")).on_hover_text("Run it earlier");
    button.widget_info(|| WidgetInfo::labeled(WidgetType::Button, may_move_up, format!("Run {} earlier", pass.name)));
    if button.clicked() {
        passes.swap(index - 1, index);
    }
}

/// Clustering stays after the other passes, which do not look inside clusters. Plugins stay together too.
fn may_swap(earlier: &Pass, later: &Pass) -> bool {
    earlier.makes_clusters() == later.makes_clusters() && earlier.is_plugin() == later.is_plugin()
}
