//! The menus, the model's name, and the controls for the run.

use std::path::PathBuf;

use egui::{Align, Button, Id, Label, Layout, MenuBar, RichText, ScrollArea, Ui, containers::menu::MenuButton};

use super::{cache::cached, configure::run_with, recent, search::Search};
use crate::{
    app::{
        commands::{Command, Outbox, command_ui, menus},
        state::{Document, Purpose, targets},
        style::{names::function_name, theme},
    },
    base::words,
    engine::{driver::Config, infer::calls},
};

// A narrow bar leaves out these controls, unless it has this much width left when it comes to them.
const ROOM_FOR_CAPTURE: f32 = 1350.0;
const ROOM_FOR_VERIFY: f32 = 1000.0;
const ROOM_FOR_SIGNATURE: f32 = 480.0;
const ROOM_FOR_JUMP: f32 = 380.0;
const ROOM_ABOVE_MENUS: f32 = 70.0;

pub fn ui(ui: &mut Ui, document: Option<&Document>, recent: &[PathBuf], search: &mut Search, outbox: &mut Outbox) {
    // A menu bar restyles its buttons, which suits only the menus.
    let plain_style = ui.style().clone();
    MenuBar::new().ui(ui, |ui| {
        ui.label(RichText::new("passlens").font(theme::bold(theme::BODY)));
        ui.add_space(4.0);
        for (title, groups) in menus::MENUS {
            ui.menu_button(RichText::new(title).color(theme::muted()), |ui| {
                // A menu that is taller than the room below the bar would cover the bar, or lose its end.
                let room = ui.ctx().content_rect().height() - ROOM_ABOVE_MENUS;
                ui.spacing_mut().item_spacing.y = 0.0;
                ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
                    menu_ui(ui, groups, document.is_some(), outbox);
                    if groups == menus::FILE_MENU && !recent.is_empty() {
                        ui.separator();
                        recent::ui(ui, recent, outbox);
                    }
                });
            });
        }
        if let Some(document) = document {
            ui.set_style(plain_style);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| controls_ui(ui, document, search, outbox));
        }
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
            if ui.add_enabled(has_document || !command.needs_document(), button).clicked() {
                outbox.push(command.clone());
            }
        }
    }
}

/// From right to left.
fn controls_ui(ui: &mut Ui, document: &Document, search: &mut Search, outbox: &mut Outbox) {
    if document.analysis.is_recorded() {
        button_ui(ui, Command::Ask(Purpose::ExportPicture), outbox);
    } else {
        let has_room_for_verify = ui.available_width() > ROOM_FOR_VERIFY;
        let has_room_for_capture = ui.available_width() > ROOM_FOR_CAPTURE;
        button_ui(ui, Command::Ask(Purpose::Export), outbox);
        if has_room_for_verify {
            button_ui(ui, Command::Ask(Purpose::Verify), outbox);
        }
        if has_room_for_capture {
            button_ui(ui, Command::Ask(Purpose::Capture), outbox);
        }
        button_ui(ui, Command::EditSettings, outbox);
        target_ui(ui, document, outbox);
    }
    if ui.available_width() > ROOM_FOR_SIGNATURE {
        signature_ui(ui, document, outbox);
    }
    search.ui(ui, document, (ui.available_width() * 0.33).clamp(110.0, 330.0), outbox);
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        jump_ui(ui, "←", Command::GoBack, !document.jumps.back.is_empty(), outbox);
        jump_ui(ui, "→", Command::GoForward, !document.jumps.forward.is_empty(), outbox);
        let nodes = words::count(node_count(ui, document), "node");
        ui.add(Label::new(format!("{} · {nodes}", document.analysis.name())).truncate());
    });
}

/// With the nodes of the functions that run, in which a TensorFlow 2 model has its network.
fn node_count(ui: &Ui, document: &Document) -> usize {
    let graph = &document.cursor.graph;
    if document.analysis.callers.is_empty() {
        return graph.node_count();
    }
    let key = (document.analysis.serial, document.cursor.step());
    *cached(ui, Id::new("node count"), key, || calls::running(graph, &document.analysis.run.roles).count())
}

fn button_ui(ui: &mut Ui, command: Command, outbox: &mut Outbox) {
    command_ui(ui, Button::new(command.label()), command, outbox);
}

fn jump_ui(ui: &mut Ui, arrow: &str, command: Command, is_possible: bool, outbox: &mut Outbox) {
    if ui.available_width() > ROOM_FOR_JUMP {
        let button = Button::new(arrow).frame_when_inactive(false);
        ui.add_enabled_ui(is_possible, |ui| command_ui(ui, button, command, outbox));
    }
}

fn drop_down(text: String) -> MenuButton<'static> {
    MenuButton::from_button(Button::new(text).right_text(RichText::new("▼").size(8.0)))
}

/// The menu of signatures and tag sets, if the model offers a choice.
fn signature_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let meta = &document.analysis.model.meta;
    if meta.signatures.len() < 2 && meta.tag_sets.len() < 2 {
        return;
    }
    let chosen = meta.chosen_signatures(document.analysis.config.signature.as_deref()).unwrap_or_default();
    let current = match chosen[..] {
        [(name, _)] => name,
        _ => "all",
    };
    drop_down(format!("Signature: {}", function_name(current, 18))).ui(ui, |ui| {
        ScrollArea::vertical().max_height(400.0).show(ui, |ui| {
            signatures_ui(ui, document, current, outbox);
            if meta.tag_sets.len() > 1 {
                tag_sets_ui(ui, document, outbox);
            }
        });
    });
}

fn signatures_ui(ui: &mut Ui, document: &Document, current: &str, outbox: &mut Outbox) {
    for (name, signature) in &document.analysis.model.meta.signatures {
        let inputs = words::count(signature.inputs.len(), "input");
        let outputs = words::count(signature.outputs.len(), "output");
        let button = Button::selectable(name == current, name).shortcut_text(format!("{inputs} → {outputs}"));
        if ui.add(button).clicked() {
            outbox.push(run_with(document, |config| choose_signature(config, Some(name.clone()))));
        }
    }
}

fn tag_sets_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let meta = &document.analysis.model.meta;
    for tags in &meta.tag_sets {
        if ui.add(Button::selectable(*tags == meta.tags, tags.join(", ")).shortcut_text("tag set")).clicked() {
            outbox.push(run_with(document, |config| {
                config.tags = tags.clone();
                choose_signature(config, None);
            }));
        }
    }
}

fn choose_signature(config: &mut Config, signature: Option<String>) {
    config.signature = signature;
    // The nodes that were named belong to what was chosen before.
    config.fetch.clear();
    config.keep.clear();
    config.feed.clear();
}

fn target_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let config = &document.analysis.config;
    let assumed = if config.target.is_none() { " (assumed)" } else { "" };
    drop_down(format!("Target: {}{assumed}", config.target().title())).ui(ui, |ui| {
        for (target, effect) in targets::offered() {
            let is_chosen = config.target.as_ref() == Some(&target);
            if ui.add(Button::selectable(is_chosen, target.title()).shortcut_text(effect)).clicked() {
                outbox.push(run_with(document, |config| config.target = Some(target)));
            }
        }
        if ui.button("Other…").clicked() {
            outbox.push(Command::EditSettings);
        }
    });
}
