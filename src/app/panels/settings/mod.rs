//! The settings dialog: a general page, and a page for each pass.

mod general;
mod pass_page;
mod switches;

use egui::{Context, Grid, Id, Modal, ScrollArea, Ui, vec2};

use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Document, SettingsForm},
        style::{
            theme,
            widgets::{modal_frame, primary_button},
        },
    },
    engine::passes::registry,
};

/// Returns whether the form stays open.
pub fn ui(ctx: &Context, form: &mut SettingsForm, document: &Document, outbox: &mut Outbox) -> bool {
    let modal = Modal::new(Id::new("settings")).frame(modal_frame(ctx)).show(ctx, |ui| {
        ui.set_width((ctx.content_rect().width() - 70.0).min(720.0));
        ui.heading("Settings");
        ui.horizontal(|ui| tabs_ui(ui, form, document));
        ui.separator();
        page_ui(ui, form, document);
        if let Some(error) = &form.error {
            ui.colored_label(theme::changed(), error.replace('`', "\""));
        }
        ui.add_space(6.0);
        ui.horizontal(|ui| buttons_ui(ui, form, outbox));
    });
    !modal.should_close()
}

fn tabs_ui(ui: &mut Ui, form: &mut SettingsForm, document: &Document) {
    ui.selectable_value(&mut form.page, None, "General");
    if document.analysis.is_recorded() {
        return;
    }
    for pass in registry::configurable() {
        if !document.analysis.config.settings_of(pass).is_empty() {
            ui.selectable_value(&mut form.page, Some(pass), pass.title);
        }
    }
}

fn page_ui(ui: &mut Ui, form: &mut SettingsForm, document: &Document) {
    // Every page has the same height, so that the tabs stay under the pointer.
    let tallest = if document.analysis.is_recorded() { 260.0 } else { 540.0 };
    let height = (ui.ctx().content_rect().height() - 240.0).min(tallest);
    let page_id = form.page.map(|pass| pass.name);
    let page =
        ScrollArea::vertical().id_salt(page_id).auto_shrink(false).max_height(height).min_scrolled_height(height);
    page.show(ui, |ui| {
        ui.set_max_width(ui.available_width() - 12.0);
        let grid = Grid::new(page_id).spacing(vec2(18.0, 7.0));
        match form.page {
            None => grid.num_columns(2).show(ui, |ui| general::ui(ui, form, document)),
            Some(pass) => grid.num_columns(3).show(ui, |ui| pass_page::ui(ui, form, pass)),
        }
    });
}

fn buttons_ui(ui: &mut Ui, form: &mut SettingsForm, outbox: &mut Outbox) {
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
}
