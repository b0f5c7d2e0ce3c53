//! The controls that float over the canvas, and those in the bars above and below it.

use egui::{Align2, Area, Button, Color32, Frame, Id, Order, Rect, RichText, Sense, Stroke, TextWrapMode, Ui, Vec2};

use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::{Colouring, Document, Showing, Viewport},
        style::{names::node_name, theme},
        tasks::Placement,
    },
    scene::Filter,
};

/// From the canvas's edges to what floats in its corners.
pub(super) const CORNER_MARGIN: f32 = 12.0;
/// On a narrower canvas the controls keep to what has no other place in sight.
const NARROW_CANVAS: f32 = 620.0;
/// On a wider canvas the status fits beside the top controls.
const WIDE_CANVAS: f32 = 800.0;
const NARROWEST_FULL_BAR: f32 = 400.0;
const CONTROLS_HEIGHT: f32 = 40.0;
const CONTROLS_AND_PANE_TITLES_HEIGHT: f32 = 78.0;
/// The width that the breadcrumb's names cannot use.
const RESERVED_WIDTH: f32 = 110.0;
const CHAR_WIDTH: f32 = 7.4;
/// The breadcrumb names only as many calls as get this many characters each.
const CHARS_PER_CALL: usize = 22;
/// With room for fewer characters, the breadcrumb has only its first button.
const MIN_BREADCRUMB_CHARS: usize = 5;
const MAX_FOCUS_NAME_CHARS: usize = 24;
/// Below this zoom the percentage has a decimal.
const TINY_ZOOM: f32 = 0.02;

pub fn ui(ui: &Ui, canvas: Rect, document: &Document, viewport: &Viewport, placement: &Placement, outbox: &mut Outbox) {
    let is_narrow = canvas.width() < NARROW_CANVAS;
    floating_ui(ui, canvas, Align2::RIGHT_TOP, "showing", |ui| showing_ui(ui, document, is_narrow, outbox));
    if document.showing() == Showing::Text {
        return;
    }

    let top_height = if document.is_split() { CONTROLS_AND_PANE_TITLES_HEIGHT } else { CONTROLS_HEIGHT };
    let below_controls = canvas.with_min_y(canvas.top() + top_height);
    let legend = document.legend();
    if !legend.is_empty() {
        floating_ui(ui, below_controls, Align2::RIGHT_TOP, "legend", |ui| legend_ui(ui, &legend));
    }

    if let Some(status) = status(document, viewport, placement) {
        let area = if canvas.width() > WIDE_CANVAS { canvas } else { below_controls };
        floating_ui(ui, area, Align2::LEFT_TOP, "status", |ui| status_ui(ui, document, status, outbox));
    }
}

fn floating_ui(ui: &Ui, canvas: Rect, corner: Align2, name: &str, content: impl FnOnce(&mut Ui)) {
    let position = corner.pos_in_rect(&canvas.shrink(CORNER_MARGIN));
    let area = Area::new(Id::new(("overlay", name))).order(Order::Middle).pivot(corner).fixed_pos(position);
    let frame = Frame::new()
        .fill(theme::card())
        .stroke(Stroke::new(1.0, theme::border()))
        .corner_radius(theme::RADIUS)
        .inner_margin(2);
    area.fade_in(false).show(ui.ctx(), |ui| {
        frame.show(ui, |ui| {
            ui.spacing_mut().item_spacing = Vec2::splat(2.0);
            ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
            ui.horizontal(content);
        });
    });
}

fn status(document: &Document, viewport: &Viewport, placement: &Placement) -> Option<String> {
    if let Some(failure) = placement.failure() {
        return Some(format!("Placing the graph: {failure}"));
    }
    if placement.is_placing() {
        return Some("Placing the graph…".to_owned());
    }
    match document.options.filter {
        Filter::Changes if viewport.scene(document).is_some_and(|scene| !scene.outline.has_changes()) => {
            Some("No node changes here, so all are shown".to_owned())
        }
        Filter::Focus(id, reach) => {
            Some(format!("{reach:?} of {}", node_name(&document.cursor.graph, id, MAX_FOCUS_NAME_CHARS)))
        }
        _ => None,
    }
}

fn status_ui(ui: &mut Ui, document: &Document, status: String, outbox: &mut Outbox) {
    ui.add_space(8.0);
    ui.label(RichText::new(status).color(theme::muted()));
    ui.add_space(8.0);
    if matches!(document.options.filter, Filter::Focus(..)) && ui.button("Show all").clicked() {
        outbox.push(Command::ShowAll);
    }
}

fn toggle_ui(ui: &mut Ui, command: Command, is_on: bool, outbox: &mut Outbox) {
    command_ui(ui, Button::selectable(is_on, command.label()), command, outbox);
}

fn showing_ui(ui: &mut Ui, document: &Document, is_narrow: bool, outbox: &mut Outbox) {
    for showing in [Showing::Before, Showing::Diff, Showing::After, Showing::Text] {
        toggle_ui(ui, Command::Show(showing), document.showing() == showing, outbox);
    }
    let is_changes_only = document.options.filter == Filter::Changes;
    if !is_narrow || is_changes_only {
        ui.separator();
        toggle_ui(ui, Command::ToggleChangesOnly, is_changes_only, outbox);
    }
}

fn style_bar(ui: &mut Ui) {
    ui.spacing_mut().item_spacing = Vec2::splat(2.0);
    ui.visuals_mut().widgets.inactive.weak_bg_fill = Color32::TRANSPARENT;
}

/// The zoom and the colours, for a bar of their own under the canvas.
pub fn view_ui(ui: &mut Ui, document: &Document, viewport: &Viewport, outbox: &mut Outbox) {
    let is_narrow = ui.available_width() < NARROWEST_FULL_BAR;
    style_bar(ui);
    let zoom = viewport.camera.zoom();
    let decimals = if zoom < TINY_ZOOM { 1 } else { 0 };
    let percent = format!("{:.decimals$}%", zoom * 100.0);
    command_ui(ui, Button::new("−"), Command::ZoomOut, outbox);
    command_ui(ui, Button::new(percent), Command::ZoomToSelection, outbox);
    command_ui(ui, Button::new("+"), Command::ZoomIn, outbox);
    command_ui(ui, Button::new("Fit"), Command::ZoomToFit, outbox);
    ui.separator();
    if !is_narrow || !document.is_in_vectorized() {
        colouring_ui(ui, document, outbox);
    }
    if document.is_in_vectorized() {
        toggle_ui(ui, Command::ToggleSideBySide, document.options.side_by_side, outbox);
    }
}

fn colouring_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let current = document.options.colouring;
    ui.menu_button(format!("Colour: {}", current.title()), |ui| {
        for colouring in Colouring::offered(&document.analysis) {
            let button = Button::selectable(colouring == current, format!("By {}", colouring.title()));
            if ui.add(button).clicked() {
                outbox.push(Command::ColourBy(colouring));
            }
        }
    });
}

fn legend_ui(ui: &mut Ui, legend: &[(String, Color32)]) {
    const ROW_HEIGHT: f32 = 16.0;
    const SWATCH_SIZE: f32 = 10.0;
    const SWATCH_GAP: f32 = 6.0;
    Frame::new().inner_margin(6).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = ROW_HEIGHT;
        ui.vertical(|ui| {
            for (name, color) in legend {
                ui.horizontal(|ui| {
                    let size = Vec2::new(SWATCH_SIZE + SWATCH_GAP, SWATCH_SIZE);
                    let (rect, _) = ui.allocate_exact_size(size, Sense::hover());
                    ui.painter().rect_filled(rect.with_max_x(rect.left() + SWATCH_SIZE), 2.0, *color);
                    ui.label(RichText::new(name).small());
                });
            }
        });
    });
}

/// The graph, the callers and the function, as far as they fit, for a bar of their own above the canvas.
pub fn breadcrumb_ui(ui: &mut Ui, document: &Document, outbox: &mut Outbox) {
    let width = ui.available_width() - RESERVED_WIDTH;
    style_bar(ui);
    if ui.button("Graph").on_hover_text("Back to the graph").clicked() {
        outbox.push(Command::Leave(0));
    }
    let chars = (width / CHAR_WIDTH) as usize;
    if chars < MIN_BREADCRUMB_CHARS {
        return;
    }
    let calls = &document.call_stack;
    let first_named = calls.len().saturating_sub((chars / CHARS_PER_CALL).max(1));
    // The call before the first named one is an ellipsis, which stands for all earlier calls.
    for (index, call) in calls.iter().enumerate().skip(first_named.saturating_sub(1)) {
        let name = &document.cursor.graph.body(call.body).name;
        let text = if index < first_named {
            "…".to_owned()
        } else {
            document.function_title(call.body, chars / (calls.len() - first_named))
        };
        let depth = index + 1;
        ui.label(RichText::new("›").color(theme::faint()));
        if ui.add(Button::selectable(depth == calls.len(), text)).on_hover_text(name.as_str()).clicked() {
            outbox.push(Command::Leave(depth));
        }
    }
}
