//! The form for the target, the fetches, the feeds and each pass's settings.

use egui::{
    Button, ComboBox, Context, Grid, Id, Label, Modal, Response, RichText, ScrollArea, TextEdit, Ui, WidgetInfo,
    WidgetType, vec2,
};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, SettingsForm},
        style::{
            theme,
            widgets::{modal_frame, primary_button},
        },
    },
    engine::{
        ir::Role,
        passes::{
            pass::Pass,
            registry,
            settings::{Setting, SettingKind},
        },
    },
};

const FIELD_WIDTH: f32 = 230.0;

/// Returns whether the form stays open.
pub fn ui(ctx: &Context, form: &mut SettingsForm, document: &Document, outbox: &mut Outbox) -> bool {
    let modal = Modal::new(Id::new("settings")).frame(modal_frame(ctx)).show(ctx, |ui| {
        ui.set_width((ctx.content_rect().width() - 70.0).min(720.0));
        ui.heading("Settings");
        ui.horizontal(|ui| {
            ui.selectable_value(&mut form.page, None, "General");
            registry::configurable()
                .filter(|&pass| {
                    !document.analysis.is_recorded() && !document.analysis.config.settings_of(pass).is_empty()
                })
                .for_each(|pass| drop(ui.selectable_value(&mut form.page, Some(pass), pass.title)));
        });
        ui.separator();
        // One height for every page, so that the tabs stay under the pointer.
        let height =
            (ctx.content_rect().height() - 240.0).min(if document.analysis.is_recorded() { 260.0 } else { 540.0 });
        let page = ScrollArea::vertical().id_salt(form.page.map(|pass| pass.name)).auto_shrink(false);
        page.max_height(height).min_scrolled_height(height).show(ui, |ui| {
            ui.set_max_width(ui.available_width() - 12.0);
            let grid = Grid::new(form.page.map(|pass| pass.name)).spacing(vec2(18.0, 7.0));
            match form.page {
                None => grid.num_columns(2).show(ui, |ui| fields_ui(ui, form, document)),
                Some(pass) => grid.num_columns(3).show(ui, |ui| pass_ui(ui, form, pass)),
            }
        });
        if let Some(error) = &form.error {
            ui.colored_label(theme::changed(), error.replace('`', "\""));
        }
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            if ui.add(primary_button("Run again")).clicked() {
                match form.parse() {
                    Ok(config) => {
                        form.error = None;
                        outbox.push(Command::Configure(config.into()));
                    }
                    Err(error) => form.error = Some(error.to_string()),
                }
            }
            if ui.button("Cancel").clicked() {
                ui.close();
            }
        });
    });
    !modal.should_close()
}

fn fields_ui(ui: &mut Ui, form: &mut SettingsForm, document: &Document) {
    let (model, roles) = (&document.analysis.model, &document.analysis.run.roles);
    let name = |&id| model.graph[id].name.as_str();
    let fetches = roles.fetches.iter().filter(|&&id| roles.of(id) == Some(Role::Fetch)).take(2).map(name).join(", ");
    let fetch_hint = format!("One node a line. Now: {fetches}{}", if roles.fetches.len() > 2 { ", …" } else { "" });
    let feed_hint = format!("One a line, as in {}=1x224x224x3", roles.inputs.first().map_or("x", name));
    let signatures = model.meta.signatures.keys().take(4).join(", ");
    let tag_sets = model.meta.tag_sets.iter().take(4).map(|tags| tags.join(",")).join(" or ");
    let choices = [("Signature", &mut form.signature, &signatures), ("Tags", &mut form.tags, &tag_sets)];
    let choices = choices.into_iter().filter(|(_, typed, hint)| !typed.is_empty() || !hint.is_empty());
    let choices = choices.map(|(title, typed, hint)| (title, TextEdit::singleline(typed), hint.as_str()));
    // No pass runs in a comparison, or on dumps.
    let runs_passes = !document.analysis.is_recorded();
    let target = (
        "Target",
        TextEdit::singleline(&mut form.target),
        "cpu; gpu:7.0,gpu:6.0; or a plugin's device type [assumed: gpu:7.0]",
    );
    for (title, field, hint) in choices.chain(runs_passes.then_some(target)).chain([
        ("Fetches", TextEdit::multiline(&mut form.fetch).desired_rows(2), fetch_hint.as_str()),
        (
            "Kept nodes",
            TextEdit::multiline(&mut form.keep).desired_rows(2),
            "Others that must keep their name and shape",
        ),
        ("Feed shapes", TextEdit::multiline(&mut form.feed).desired_rows(2), &feed_hint),
    ]) {
        let label = ui.label(title);
        ui.add(field.hint_text(hint).desired_width(f32::INFINITY).margin(6)).labelled_by(label.id);
        ui.end_row();
    }
    if runs_passes {
        passes_ui(ui, form);
    }
}

fn passes_ui(ui: &mut Ui, form: &mut SettingsForm) {
    ui.label("Placement");
    checkbox_ui(ui, &mut form.config.place, "Place nodes on the target (off: go by their own devices)");
    ui.end_row();
    let off = form.config.passes_off();
    for (index, pass) in form.config.passes.iter().copied().chain(off).collect_vec().into_iter().enumerate() {
        ui.label(if index == 0 { "Passes, in order" } else { "" });
        ui.horizontal(|ui| {
            let passes = &mut form.config.passes;
            // The other passes do not look inside clusters.
            let may_rise = (1..passes.len()).contains(&index)
                && passes[index - 1].makes_clusters() == pass.makes_clusters()
                && passes[index - 1].is_plugin() == pass.is_plugin();
            let button = ui.add_enabled(may_rise, Button::new("↑")).on_hover_text("Run it earlier");
            button.widget_info(|| {
                WidgetInfo::labeled(WidgetType::Button, may_rise, format!("Run {} earlier", pass.name))
            });
            if button.clicked() {
                passes.swap(index - 1, index);
            }
            switch_ui(ui, form, pass, &format!("Run {}", pass.name));
        });
        ui.end_row();
    }
}

fn switch_ui(ui: &mut Ui, form: &mut SettingsForm, pass: &'static Pass, text: &str) {
    if checkbox_ui(ui, &mut form.config.passes.contains(&pass), text).changed() {
        form.config.toggle(pass);
    }
}

fn pass_ui(ui: &mut Ui, form: &mut SettingsForm, pass: &'static Pass) {
    if !pass.is_plugin() {
        switch_ui(ui, form, pass, "Run this pass");
        ui.end_row();
    }
    for (_, Setting { key, value, help, kind, .. }) in form.settings.iter_mut().filter(|(own, _)| *own == pass) {
        let label = ui.label(*key);
        let choices_ui = |ui: &mut Ui, value: &mut String, choices: &[&str]| {
            choices.iter().for_each(|&choice| drop(ui.selectable_value(value, choice.to_owned(), choice)));
        };
        let field = ui.horizontal(|ui| {
            ui.set_width(FIELD_WIDTH);
            match kind {
                SettingKind::Flag => {
                    let mut is_on = value == "true";
                    let response = checkbox_ui(ui, &mut is_on, "");
                    *value = is_on.to_string();
                    response
                }
                SettingKind::OneOf(choices) => {
                    let menu = ComboBox::from_id_salt(*key).selected_text(value.clone()).width(FIELD_WIDTH);
                    menu.show_ui(ui, |ui| choices_ui(ui, value, choices)).response
                }
                SettingKind::Text(choices) => {
                    choices_ui(ui, value, choices);
                    ui.add(TextEdit::singleline(value).desired_width(f32::INFINITY).margin(6))
                }
            }
        });
        field.inner.labelled_by(label.id);
        ui.add(Label::new(RichText::new(*help).small().color(theme::muted())).wrap());
        ui.end_row();
    }
}

fn checkbox_ui(ui: &mut Ui, value: &mut bool, text: &str) -> Response {
    let square = |ui: &mut Ui| {
        let widgets = &mut ui.visuals_mut().widgets;
        for widget in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            widget.corner_radius = 2.into();
        }
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.checkbox(value, text)
    };
    // In a grid, a plain scope would take all the height that is left.
    ui.horizontal(square).inner
}
