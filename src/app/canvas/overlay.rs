//! The controls that float over the canvas.

use egui::{Align2, Area, Button, Color32, Frame, Id, Order, Rect, RichText, Sense, Stroke, Ui, Vec2};

use crate::{
    app::{
        commands::{Command, Outbox, command_ui},
        state::{Colouring, Document, Showing, Viewport},
        style::{
            names::{function_name, node_name},
            theme,
        },
        tasks::Placement,
    },
    scene::Filter,
};

fn floating_ui(ui: &Ui, canvas: Rect, corner: Align2, name: &str, content: impl FnOnce(&mut Ui)) {
    let at = corner.pos_in_rect(&canvas.shrink(12.0));
    Area::new(Id::new(("overlay", name))).order(Order::Middle).pivot(corner).fixed_pos(at).fade_in(false).show(
        ui.ctx(),
        |ui| {
            let frame =
                Frame::new().fill(theme::card()).stroke(Stroke::new(1.0, theme::border())).corner_radius(theme::RADIUS);
            frame.inner_margin(2).show(ui, |ui| {
                ui.spacing_mut().item_spacing = Vec2::splat(2.0);
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                ui.horizontal(content);
            });
        },
    );
}

pub fn ui(ui: &Ui, canvas: Rect, document: &Document, viewport: &Viewport, placement: &Placement, outbox: &mut Outbox) {
    // On a narrow canvas the controls keep to what has no other place in sight.
    let is_narrow = canvas.width() < 620.0;
    floating_ui(ui, canvas, Align2::RIGHT_TOP, "showing", |ui| showing_ui(ui, document, is_narrow, outbox));
    if document.showing() == Showing::Text {
        return;
    }
    floating_ui(ui, canvas, Align2::LEFT_BOTTOM, "zoom", |ui| view_ui(ui, document, viewport, is_narrow, outbox));
    let below_controls = canvas.with_min_y(canvas.top() + if document.is_split() { 78.0 } else { 40.0 });
    let legend = document.legend();
    if !legend.is_empty() {
        floating_ui(ui, below_controls, Align2::RIGHT_TOP, "legend", |ui| legend_ui(ui, &legend));
    }
    if !document.call_stack.is_empty() {
        let (area, taken) = if is_narrow { (below_controls, 110.0) } else { (canvas, 490.0) };
        floating_ui(ui, area, Align2::LEFT_TOP, "trail", |ui| {
            breadcrumb_ui(ui, document, canvas.width() - taken, outbox)
        });
    }
    let is_unchanged = || viewport.scene(document).is_some_and(|scene| !scene.outline.has_changes());
    let status = match (placement.failure(), document.options.filter) {
        (Some(crashed), _) => format!("Placing the graph: {crashed}"),
        _ if placement.is_placing() => "Placing the graph…".to_owned(),
        (_, Filter::Changes) if is_unchanged() => "No node changes here, so all are shown".to_owned(),
        (_, Filter::Focus(id, reach)) => format!("{reach:?} of {}", node_name(&document.cursor.graph, id, 24)),
        _ => return,
    };
    let area = match (document.call_stack.is_empty(), is_narrow) {
        (false, true) => below_controls.with_min_y(below_controls.top() + 40.0),
        (true, false) if canvas.width() > 800.0 => canvas,
        _ => below_controls,
    };
    floating_ui(ui, area, Align2::LEFT_TOP, "status", |ui| {
        ui.add_space(8.0);
        ui.label(RichText::new(status).color(theme::muted()));
        ui.add_space(8.0);
        if matches!(document.options.filter, Filter::Focus(..)) && ui.button("Show all").clicked() {
            outbox.push(Command::ShowAll);
        }
    });
}

fn showing_ui(ui: &mut Ui, document: &Document, is_narrow: bool, outbox: &mut Outbox) {
    for showing in [Showing::Before, Showing::Diff, Showing::After, Showing::Text] {
        let command = Command::Show(showing);
        command_ui(ui, Button::selectable(document.showing() == showing, command.label()), command, outbox);
    }
    if !is_narrow || document.options.filter == Filter::Changes {
        ui.separator();
        let command = Command::ToggleChangesOnly;
        command_ui(
            ui,
            Button::selectable(document.options.filter == Filter::Changes, command.label()),
            command,
            outbox,
        );
    }
}

fn view_ui(ui: &mut Ui, document: &Document, viewport: &Viewport, is_narrow: bool, outbox: &mut Outbox) {
    let percent = format!("{:.*}%", usize::from(viewport.camera.zoom() < 0.02), viewport.camera.zoom() * 100.0);
    for (text, command) in [
        ("−", Command::ZoomOut),
        (&percent, Command::ZoomToSelection),
        ("+", Command::ZoomIn),
        ("Fit", Command::ZoomToFit),
    ] {
        command_ui(ui, Button::new(text), command, outbox);
    }
    ui.separator();
    if !is_narrow || !document.is_in_vectorized() {
        ui.menu_button(format!("Colour: {}", document.options.colouring.title()), |ui| {
            for colouring in Colouring::ALL {
                let is_clicked = ui
                    .add(Button::selectable(
                        colouring == document.options.colouring,
                        format!("By {}", colouring.title()),
                    ))
                    .clicked();
                outbox.extend(is_clicked.then_some(Command::ColourBy(colouring)));
            }
        });
    }
    if document.is_in_vectorized() {
        let command = Command::ToggleSideBySide;
        command_ui(ui, Button::selectable(document.options.side_by_side, command.label()), command, outbox);
    }
}

fn legend_ui(ui: &mut Ui, legend: &[(String, Color32)]) {
    Frame::new().inner_margin(6).show(ui, |ui| {
        ui.spacing_mut().interact_size.y = 16.0;
        ui.vertical(|ui| {
            for (name, color) in legend {
                ui.horizontal(|ui| {
                    let (swatch, _) = ui.allocate_exact_size(Vec2::new(16.0, 10.0), Sense::hover());
                    ui.painter().rect_filled(swatch.with_max_x(swatch.left() + 10.0), 2.0, *color);
                    ui.label(RichText::new(name).small());
                });
            }
        });
    });
}

/// The graph, the caller and the function, as far as they fit beside the other controls.
fn breadcrumb_ui(ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
    let (calls, graph) = (&document.call_stack, &document.cursor.graph);
    let room = (width / 7.4) as usize;
    let first_shown = calls.len().saturating_sub((room / 22).max(1));
    outbox.extend(ui.button("Graph").on_hover_text("Back to the graph").clicked().then_some(Command::Leave(0)));
    for (index, call) in calls.iter().enumerate().skip(first_shown.saturating_sub(1)).filter(|_| room > 4) {
        let name = &graph.body(call.body).name;
        let text = if index < first_shown {
            "…".to_owned()
        } else {
            function_name(name, room / (calls.len() - first_shown))
        };
        ui.label(RichText::new("›").color(theme::faint()));
        let button = ui.add(Button::selectable(index + 1 == calls.len(), text)).on_hover_text(name.as_str());
        outbox.extend(button.clicked().then_some(Command::Leave(index + 1)));
    }
}
