//! The menus, the model's name, and the controls for the run.

use egui::{Align, Button, Label, Layout, MenuBar, RichText, Ui, containers::menu::MenuButton};

use super::search::Search;
use crate::{
    app::{
        command::{self, Command},
        dialogs::Purpose,
        document::Document,
        theme,
        widgets::{Outbox, command_ui},
    },
    engine::{
        config::{Config, Target},
        words,
    },
};

const TARGETS: [(&str, &str); 4] = [
    ("cpu", "converts NCHW to NHWC"),
    ("gpu:6.0", "Pascal: NCHW for every dtype"),
    ("gpu:7.0", "Volta: NHWC for float16"),
    ("gpu:8.0", "Ampere: NHWC for float32 too"),
];

pub fn ui(ui: &mut Ui, document: Option<&Document>, search: &mut Search, outbox: &mut Outbox) {
    let style = ui.style().clone();
    MenuBar::new().ui(ui, |ui| {
        ui.label(RichText::new("passlens").font(theme::bold(theme::BODY)));
        ui.add_space(4.0);
        for (title, groups) in command::MENUS {
            ui.menu_button(RichText::new(title).color(theme::MUTED), |ui| {
                menu_ui(ui, groups, document.is_some(), outbox)
            });
        }
        let Some(document) = document else { return };
        ui.set_style(style);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            for command in [Command::Ask(Purpose::Export), Command::EditSettings] {
                command_ui(ui, Button::new(command.label()), command, outbox);
            }
            target_ui(ui, &document.analysis.config, outbox);
            search.ui(ui, document, (ui.available_width() * 0.5).min(330.0), outbox);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let nodes = words::count(document.cursor.graph.node_count(), "node");
                ui.add_space(8.0);
                ui.add(Label::new(format!("{} · {nodes}", document.analysis.name())).truncate());
            });
        });
    });
}

fn menu_ui(ui: &mut Ui, groups: &[&[Command]], has_document: bool, outbox: &mut Outbox) {
    for (index, group) in groups.iter().enumerate() {
        if index > 0 {
            ui.separator();
        }
        for command in *group {
            let key = command.key(ui.ctx()).unwrap_or_default();
            let button = Button::new(command.label()).shortcut_text(key);
            outbox.extend(
                ui.add_enabled(has_document || !command.needs_document(), button).clicked().then(|| command.clone()),
            );
        }
    }
}

fn spoken(target: &Target) -> String {
    target.to_string().to_uppercase().replace(':', " ").replace(',', ", ")
}

fn target_ui(ui: &mut Ui, config: &Config, outbox: &mut Outbox) {
    let button = Button::new(format!("Target: {}", spoken(&config.target))).right_text(RichText::new("▼").size(8.0));
    MenuButton::from_button(button).ui(ui, |ui| {
        for (target, effect) in
            TARGETS.into_iter().filter_map(|(name, effect)| Some((name.parse::<Target>().ok()?, effect)))
        {
            if ui.add(Button::selectable(target == config.target, spoken(&target)).shortcut_text(effect)).clicked() {
                outbox.push(Command::Configure(Config { target, ..config.clone() }.into()));
            }
        }
        outbox.extend(ui.button("Other…").clicked().then_some(Command::EditSettings));
    });
}
