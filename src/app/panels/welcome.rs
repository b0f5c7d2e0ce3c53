//! The page that shows while no model is open.

use std::{
    path::PathBuf,
    sync::{Arc, LazyLock},
};

use egui::{
    CursorIcon, RichText, ScrollArea, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo, WidgetType,
    text::LayoutJob, vec2,
};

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

const SHOWN: usize = 5;
const WIDTH: f32 = 700.0;
const CARD_HEIGHT: f32 = 72.0;

pub static LESSONS: LazyLock<Vec<(&str, Arc<Lesson>)>> =
    LazyLock::new(|| Workspace::lessons().filter_map(|(name, workspace)| Some((name, workspace.lesson?))).collect());

pub fn ui(ui: &mut Ui, recent: &[PathBuf], outbox: &mut Outbox) {
    let recent = &recent[..recent.len().min(SHOWN)];
    let spare = (ui.available_size() - vec2(WIDTH, 600.0 + 32.0 * recent.len() as f32)).max(vec2(0.0, 40.0)) / 2.0;
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        let column = ui.max_rect().shrink2(vec2(spare.x, 0.0)).translate(vec2(0.0, spare.y));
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
        command_ui(ui, egui::Button::new("Type a path…"), Command::Ask(Purpose::OpenModel), outbox);
        command_ui(ui, egui::Button::new(Command::OpenExample.label()), Command::OpenExample, outbox);
    });
    let formats = "Or drop one here: a GraphDef, a MetaGraph, a SavedModel, a folder of dumps or a workspace.";
    ui.label(RichText::new(formats).color(theme::muted()));
    if !recent.is_empty() {
        ui.add_space(12.0);
        ui.label(RichText::new("Recent").font(theme::bold(theme::BODY)));
        super::top_bar::recent_ui(ui, recent, outbox);
    }
    ui.add_space(18.0);
    ui.label(RichText::new("Lessons").font(theme::bold(theme::BODY)));
    ui.label(
        RichText::new("Press → to run each phase, and click a node to read why it changed.").color(theme::muted()),
    );
    ui.spacing_mut().item_spacing.y = 8.0;
    for pair in LESSONS.chunks(2) {
        let width = (ui.available_width() - ui.spacing().item_spacing.x) / 2.0;
        ui.horizontal(|ui| {
            for (name, lesson) in pair {
                outbox.extend(card_ui(ui, lesson, width).then_some(Command::OpenLesson(name)));
            }
        });
    }
}

/// Returns whether it was clicked.
fn card_ui(ui: &mut Ui, lesson: &Lesson, width: f32) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(width, CARD_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, &lesson.title));
    let (painter, inner) = (ui.painter(), rect.shrink2(vec2(12.0, 10.0)));
    let fill = if response.hovered() || response.has_focus() { theme::hovered() } else { theme::card() };
    painter.rect(rect, theme::RADIUS, fill, Stroke::new(1.0, theme::border()), StrokeKind::Inside);
    let title = one_line(&lesson.title, theme::bold(theme::BODY), theme::link(), inner.width());
    let summary = LayoutJob::simple(lesson.summary.clone(), theme::regular(12.5), theme::muted(), inner.width());
    painter.galley(inner.min, painter.layout_job(title), theme::link());
    painter.galley(inner.min + vec2(0.0, 21.0), painter.layout_job(summary), theme::muted());
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}
