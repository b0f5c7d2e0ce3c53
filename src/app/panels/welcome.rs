//! The page that shows while no model is open.

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use egui::{
    Button, CursorIcon, RichText, ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo, WidgetType,
    text::LayoutJob, vec2,
};

use super::recent;
use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::Purpose,
        style::{
            theme,
            widgets::{one_line, primary_button},
        },
    },
    formats::workspace::{Lesson, Workspace},
};

const RECENT_SHOWN: usize = 5;
const WIDTH: f32 = 700.0;
const CARD_HEIGHT: f32 = 72.0;

/// The built-in lessons, each with the name that opens it.
pub static LESSONS: LazyLock<Vec<(&str, Arc<Lesson>)>> =
    LazyLock::new(|| Workspace::lessons().filter_map(|(name, workspace)| Some((name, workspace.lesson?))).collect());

pub fn ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    let recent = &recent[..recent.len().min(RECENT_SHOWN)];
    let page_size = vec2(WIDTH, 600.0 + 32.0 * recent.len() as f32);
    let margin = (ui.available_size() - page_size).max(vec2(0.0, 40.0)) / 2.0;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let column = ui.max_rect().shrink2(vec2(margin.x, 0.0)).translate(vec2(0.0, margin.y));
        ui.scope_builder(UiBuilder::new().max_rect(column), |ui| page_ui(ui, recent, outbox));
        ui.add_space(theme::PADDING);
    });
}

fn page_ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    ui.label(RichText::new("passlens").font(theme::bold(34.0)));
    ui.label(RichText::new("See what TensorFlow's optimizers change in a graph, why, and why not here.").size(15.0));
    ui.add_space(18.0);
    ui.horizontal(|ui| {
        command_ui(ui, primary_button("Open a model…"), Command::Browse(Purpose::OpenModel), outbox);
        command_ui(ui, Button::new("Type a path…"), Command::Ask(Purpose::OpenModel), outbox);
        command_ui(ui, Button::new(Command::OpenExample.label()), Command::OpenExample, outbox);
    });
    // winit reports no dropped file on Wayland.
    let is_wayland =
        cfg!(target_os = "linux") && std::env::var_os("WAYLAND_DISPLAY").is_some_and(|name| !name.is_empty());
    let opening = if is_wayland { "It opens" } else { "Or drop one here:" };
    let formats =
        format!("{opening} a graph, a SavedModel, a Keras file, a capture, a TensorBoard log or a workspace.");
    ui.label(RichText::new(formats).color(theme::muted()));
    if !recent.is_empty() {
        ui.add_space(12.0);
        ui.label(RichText::new("Recent").font(theme::bold(theme::BODY)));
        recent::ui(ui, recent, outbox);
    }
    ui.add_space(18.0);
    lessons_ui(ui, outbox);
}

fn lessons_ui(ui: &mut Ui, outbox: &mut Outbox) {
    ui.label(RichText::new("Lessons").font(theme::bold(theme::BODY)));
    ui.label(
        RichText::new("Press → to run each phase, and click a node to read why it changed.").color(theme::muted()),
    );
    ui.spacing_mut().item_spacing.y = 8.0;
    for pair in LESSONS.chunks(2) {
        let width = (ui.available_width() - ui.spacing().item_spacing.x) / 2.0;
        ui.horizontal(|ui| {
            for (name, lesson) in pair {
                if lesson_card_ui(ui, lesson, width) {
                    outbox.push(Command::OpenLesson(name));
                }
            }
        });
    }
}

/// Returns whether the card was clicked.
fn lesson_card_ui(ui: &mut Ui, lesson: &Lesson, width: f32) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(width, CARD_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, &lesson.title));
    let painter = ui.painter();
    let inner = rect.shrink2(vec2(12.0, 10.0));
    let fill = if response.hovered() || response.has_focus() { theme::hovered() } else { theme::card() };
    painter.rect(rect, theme::RADIUS, fill, Stroke::new(1.0, theme::border()), StrokeKind::Inside);
    let title = one_line(&lesson.title, theme::bold(theme::BODY), theme::link(), inner.width());
    let summary = LayoutJob::simple(lesson.summary.clone(), theme::regular(12.5), theme::muted(), inner.width());
    painter.galley(inner.min, painter.layout_job(title), theme::link());
    painter.galley(inner.min + vec2(0.0, 21.0), painter.layout_job(summary), theme::muted());
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}
