//! The menus, the model's name, and the controls for the run.

use std::path::PathBuf;

use egui::{Align, Button, Label, Layout, MenuBar, RichText, ScrollArea, Ui, containers::menu::MenuButton};

use super::search::Search;
use crate::{
    app::{
        commands::{Command, Outbox, command_ui, menus},
        state::{Document, Purpose, targets},
        style::{names::function_name, theme},
    },
    base::words,
    engine::driver::Config,
};

pub fn ui(ui: &mut Ui, document: Option<&Document>, recent: &[PathBuf], search: &mut Search, outbox: &mut Outbox) {
    let style = ui.style().clone();
    MenuBar::new().ui(ui, |ui| {
        ui.label(RichText::new("passlens").font(theme::bold(theme::BODY)));
        ui.add_space(4.0);
        for (title, groups) in menus::MENUS {
            ui.menu_button(RichText::new(title).color(theme::muted()), |ui| {
                menu_ui(ui, groups, document.is_some(), outbox);
                if groups == menus::FILE_MENU && !recent.is_empty() {
                    ui.separator();
                    recent_ui(ui, recent, outbox);
                }
            });
        }
        let Some(document) = document else { return };
        ui.set_style(style);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let verify = (ui.available_width() > 700.0).then_some(Command::Ask(Purpose::Verify));
            if document.analysis.is_recorded() {
                let command = Command::Ask(Purpose::ExportPicture);
                command_ui(ui, Button::new(command.label()), command, outbox);
            } else {
                for command in [Command::Ask(Purpose::Export)].into_iter().chain(verify).chain([Command::EditSettings])
                {
                    command_ui(ui, Button::new(command.label()), command, outbox);
                }
                target_ui(ui, &document.analysis.config, outbox);
            }
            if ui.available_width() > 480.0 {
                signature_ui(ui, document, outbox);
            }
            search.ui(ui, document, (ui.available_width() * 0.5).min(330.0), outbox);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                let nodes = words::count(document.cursor.graph.node_count(), "node");
                for (text, command, places) in
                    [("←", Command::GoBack, &document.jumps.back), ("→", Command::GoForward, &document.jumps.forward)]
                {
                    if ui.available_width() > 200.0 {
                        ui.add_enabled_ui(!places.is_empty(), |ui| {
                            command_ui(ui, Button::new(text).frame_when_inactive(false), command, outbox)
                        });
                    }
                }
                ui.add(Label::new(format!("{} · {nodes}", document.analysis.name())).truncate());
            });
        });
    });
}

pub fn recent_ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    for path in recent {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        let button =
            ui.add(Button::new(RichText::new(name).color(theme::link())).frame_when_inactive(false).truncate());
        outbox.extend(
            button
                .on_hover_text(path.display().to_string())
                .clicked()
                .then(|| Command::UsePath(Purpose::OpenModel, path.clone())),
        );
    }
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

/// Only where there is a choice.
fn signature_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let (meta, config) = (&document.analysis.model.meta, &document.analysis.config);
    if meta.signatures.len() < 2 && meta.tag_sets.len() < 2 {
        return;
    }
    let chosen = meta.chosen_signatures(config.signature.as_deref()).unwrap_or_default();
    let current = if let [(name, _)] = chosen[..] { name } else { "all" };
    let button =
        Button::new(format!("Signature: {}", function_name(current, 18))).right_text(RichText::new("▼").size(8.0));
    MenuButton::from_button(button).ui(ui, |ui| {
        // The nodes that were named belong to what was chosen before.
        let (fetch, keep, feed) = Default::default();
        let base = Config { fetch, keep, feed, ..config.clone() };
        ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
            for (name, signature) in &meta.signatures {
                let ports = format!(
                    "{} → {}",
                    words::count(signature.inputs.len(), "input"),
                    words::count(signature.outputs.len(), "output")
                );
                if ui.add(Button::selectable(name == current, name).shortcut_text(ports)).clicked() {
                    outbox.push(Command::Configure(Config { signature: Some(name.clone()), ..base.clone() }.into()));
                }
            }
            for tags in meta.tag_sets.iter().filter(|_| meta.tag_sets.len() > 1) {
                if ui.add(Button::selectable(*tags == meta.tags, tags.join(", ")).shortcut_text("tag set")).clicked() {
                    outbox.push(Command::Configure(
                        Config { signature: None, tags: tags.clone(), ..base.clone() }.into(),
                    ));
                }
            }
        });
    });
}

fn target_ui(ui: &mut Ui, config: &Config, outbox: &mut Outbox) {
    let assumed = if config.target.is_none() { " (assumed)" } else { "" };
    let button =
        Button::new(format!("Target: {}{assumed}", config.target().title())).right_text(RichText::new("▼").size(8.0));
    MenuButton::from_button(button).ui(ui, |ui| {
        for (target, effect) in targets::offered() {
            let is_chosen = config.target.as_ref() == Some(&target);
            if ui.add(Button::selectable(is_chosen, target.title()).shortcut_text(effect)).clicked() {
                outbox.push(Command::Configure(Config { target: Some(target), ..config.clone() }.into()));
            }
        }
        outbox.extend(ui.button("Other…").clicked().then_some(Command::EditSettings));
    });
}
