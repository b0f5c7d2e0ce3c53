//! The controls that float over the canvas.

use egui::{Align2, Area, Button, Frame, Id, Order, Rect, RichText, Stroke, Ui, Vec2};

use crate::app::{
    command::Command,
    document::{Document, Showing},
    stage::Stage,
    theme,
    widgets::{Outbox, command_ui, function_name},
};

fn floating_ui(ui: &Ui, canvas: Rect, corner: Align2, content: impl FnOnce(&mut Ui)) {
    let at = corner.pos_in_rect(&canvas.shrink(12.0));
    Area::new(Id::new(("overlay", corner))).order(Order::Middle).pivot(corner).fixed_pos(at).fade_in(false).show(
        ui.ctx(),
        |ui| {
            let frame =
                Frame::new().fill(theme::CARD).stroke(Stroke::new(1.0, theme::BORDER)).corner_radius(theme::RADIUS);
            frame.inner_margin(2).show(ui, |ui| {
                ui.spacing_mut().item_spacing = Vec2::splat(2.0);
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                ui.horizontal(content);
            });
        },
    );
}

pub fn ui(ui: &Ui, canvas: Rect, document: &Document, stage: &Stage, outbox: &mut Outbox) {
    floating_ui(ui, canvas, Align2::RIGHT_TOP, |ui| {
        for showing in [Showing::Before, Showing::Diff, Showing::After] {
            let command = Command::Show(showing);
            command_ui(ui, Button::selectable(document.showing() == showing, command.label()), command, outbox);
        }
        ui.separator();
        let command = Command::ToggleChangesOnly;
        command_ui(ui, Button::selectable(document.changes_only, command.label()), command, outbox);
    });
    floating_ui(ui, canvas, Align2::LEFT_BOTTOM, |ui| {
        let percent = format!("{:.*}%", usize::from(stage.camera.zoom() < 0.02), stage.camera.zoom() * 100.0);
        for (text, command) in [
            ("−", Command::ZoomOut),
            (&percent, Command::ZoomToSelection),
            ("+", Command::ZoomIn),
            ("Fit", Command::ZoomToFit),
        ] {
            command_ui(ui, Button::new(text), command, outbox);
        }
        if document.is_in_vectorized() {
            ui.separator();
            let command = Command::ToggleSideBySide;
            command_ui(ui, Button::selectable(document.side_by_side, command.label()), command, outbox);
        }
    });
    if !document.trail.is_empty() {
        floating_ui(ui, canvas, Align2::LEFT_TOP, |ui| breadcrumb_ui(ui, document, canvas.width(), outbox));
    }
    let status = stage.failure().map(|crashed| format!("Placing the graph: {crashed}"));
    let is_unchanged = || stage.scene(document).is_some_and(|scene| !scene.outline.has_changes());
    let unfiltered = (document.changes_only && document.trail.is_empty() && is_unchanged())
        .then_some("No node changes here, so all are shown");
    if let Some(status) =
        status.or(stage.is_placing().then_some("Placing the graph…").or(unfiltered).map(str::to_owned))
    {
        let corner = if document.trail.is_empty() { Align2::LEFT_TOP } else { Align2::CENTER_CENTER };
        floating_ui(ui, canvas, corner, |ui| {
            ui.add_space(8.0);
            ui.label(RichText::new(status).color(theme::MUTED));
            ui.add_space(8.0);
        });
    }
}

/// The graph, the caller and the function, as far as they fit beside the other controls.
fn breadcrumb_ui(ui: &mut Ui, document: &Document, width: f32, outbox: &mut Outbox) {
    const OTHER_CONTROLS: f32 = 440.0;
    let (trail, graph) = (&document.trail, &document.cursor.graph);
    let room = ((width - OTHER_CONTROLS) / 7.4) as usize;
    let first_shown = trail.len().saturating_sub((room / 22).max(1));
    outbox.extend(ui.button("Graph").on_hover_text("Back to the graph").clicked().then_some(Command::Leave(0)));
    for (index, crumb) in trail.iter().enumerate().skip(first_shown.saturating_sub(1)).filter(|_| room > 4) {
        let name = &graph.body(crumb.body).name;
        let text = if index < first_shown {
            "…".to_owned()
        } else {
            function_name(name, room / (trail.len() - first_shown))
        };
        ui.label(RichText::new("›").color(theme::FAINT));
        let button = ui.add(Button::selectable(index + 1 == trail.len(), text)).on_hover_text(name.as_str());
        outbox.extend(button.clicked().then_some(Command::Leave(index + 1)));
    }
}
