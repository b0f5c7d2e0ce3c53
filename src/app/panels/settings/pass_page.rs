//! The page for one pass. It is built from the pass's own list of settings.

use egui::{ComboBox, Label, Response, RichText, TextEdit, Ui, WidgetInfo, WidgetType};

use super::switches::pass_switch_ui;
use crate::{
    app::{
        state::SettingsForm,
        style::{theme, widgets::checkbox_ui},
    },
    engine::passes::{
        pass::Pass,
        settings::{Setting, SettingKind},
    },
};

const KEY_WIDTH: f32 = 200.0;
const FIELD_WIDTH: f32 = 230.0;

pub fn ui(ui: &mut Ui, form: &mut SettingsForm, pass: &'static Pass) {
    if !pass.is_plugin() {
        pass_switch_ui(ui, &mut form.config, pass, "Run this pass");
        ui.end_row();
    }
    for (_, setting) in form.settings.iter_mut().filter(|(owner, _)| *owner == pass) {
        let label = ui.scope(|ui| key_ui(ui, setting.key)).inner;
        let field = ui.horizontal(|ui| value_ui(ui, setting)).inner;
        field.labelled_by(label.id);
        ui.add(Label::new(RichText::new(setting.help).small().color(theme::muted())).wrap());
        ui.end_row();
    }
}

/// A few of TensorFlow's names are as long as a sentence, and take two lines.
fn key_ui(ui: &mut Ui, key: &str) -> Response {
    ui.set_max_width(KEY_WIDTH);
    ui.add(Label::new(key).wrap())
}

fn value_ui(ui: &mut Ui, Setting { key, value, kind, .. }: &mut Setting) -> Response {
    ui.set_width(FIELD_WIDTH);
    match kind {
        SettingKind::Flag => {
            let mut is_on = value == "true";
            let response = checkbox_ui(ui, &mut is_on, "");
            // An empty text of its own would hide the label beside it from a screen reader.
            response.widget_info(|| WidgetInfo::selected(WidgetType::Checkbox, true, is_on, *key));
            *value = is_on.to_string();
            response
        }
        SettingKind::OneOf(choices) => {
            let menu = ComboBox::from_id_salt(*key).selected_text(value.clone()).width(FIELD_WIDTH);
            let response = menu.show_ui(ui, |ui| choices_ui(ui, value, choices)).response;
            response.widget_info(|| WidgetInfo::labeled(WidgetType::ComboBox, true, *key));
            response
        }
        SettingKind::Text(suggestions) => {
            choices_ui(ui, value, suggestions);
            text_ui(ui, value)
        }
        SettingKind::Shorthand => text_ui(ui, value),
    }
}

fn text_ui(ui: &mut Ui, value: &mut String) -> Response {
    ui.add(TextEdit::singleline(value).desired_width(f32::INFINITY).margin(6))
}

fn choices_ui(ui: &mut Ui, value: &mut String, choices: &[&str]) {
    for &choice in choices {
        ui.selectable_value(value, choice.to_owned(), choice);
    }
}
