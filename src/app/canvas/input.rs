//! The pointer on the canvas: panning, zooming, hovering and clicking.

use egui::{CursorIcon, Id, PointerButton, Rect, Response, Sense, Ui, Vec2, WidgetInfo, WidgetType};

use super::{panes::PaneRects, picture::Picture, targets::Target};
use crate::{
    app::{
        commands::{Command, Outbox},
        state::{Camera, Selection},
    },
    scene::TileSubject,
};

/// Beyond this many boxes in view, none is large enough to be worth naming to a screen reader.
const MAX_ACCESSIBLE_TARGETS: usize = 250;
const WHEEL_PAN_SPEED: f32 = 2.0;

#[derive(Clone, Copy)]
enum Click {
    Background,
    On(Target),
}

/// Dragging and the wheel pan. Pinching, or the wheel with Ctrl, zooms.
pub fn move_camera(ui: &Ui, response: &Response, camera: &mut Camera, panes: PaneRects, scene_bounds: Rect) {
    let mut pan = response.drag_delta();
    if let Some(pointer) = ui.ctx().pointer_hover_pos()
        && ui.rect_contains_pointer(response.rect)
    {
        pan += WHEEL_PAN_SPEED * ui.input(|input| input.smooth_scroll_delta());
        let zoom = ui.input(|input| input.zoom_delta());
        if zoom != 1.0 {
            let pane = if panes.per_element.contains(pointer) { panes.per_element } else { panes.main };
            camera.zoom_about(pointer - pane.center(), zoom);
        }
    }
    if pan != Vec2::ZERO {
        camera.pan(pan, scene_bounds);
    }
}

pub fn hovered_target(ui: &Ui, canvas: Rect, picture: &Picture) -> Option<Target> {
    if !ui.rect_contains_pointer(canvas) || ui.input(|input| input.pointer.is_decidedly_dragging()) {
        return None;
    }
    picture.target_at(ui.ctx().pointer_hover_pos()?)
}

/// Makes the canvas and its targets widgets, shows the hovered target's tooltip, and turns a click into commands.
pub fn targets_ui(ui: &Ui, id: Id, canvas: Rect, picture: &Picture, hovered: Option<Target>, outbox: &mut Outbox) {
    // A target with no widget of its own, such as an edge, is hovered and clicked through the canvas.
    let mut under_pointer = ui.interact(canvas, id, Sense::CLICK | Sense::DRAG);
    under_pointer.widget_info(|| WidgetInfo::labeled(WidgetType::Other, true, "The graph"));
    let mut click = None;
    if under_pointer.clicked() {
        click = Some(hovered.map_or(Click::Background, Click::On));
    }
    for (target, rect) in picture.targets().take(MAX_ACCESSIBLE_TARGETS) {
        let widget = ui.interact(rect, id.with(target), Sense::CLICK);
        let is_selected = picture.is_selected(target);
        widget.widget_info(|| {
            WidgetInfo::selected(WidgetType::SelectableLabel, true, is_selected, picture.describe(target))
        });
        if widget.clicked() {
            click = Some(Click::On(target));
        }
        if hovered == Some(target) {
            under_pointer = widget;
        }
    }
    if let Some(target) = hovered
        && under_pointer.hovered()
    {
        under_pointer.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(picture.describe(target));
    }
    match click {
        Some(Click::On(target)) => send_click(ui, picture, target, outbox),
        Some(Click::Background) => outbox.push(Command::Deselect),
        None => {}
    }
}

fn send_click(ui: &Ui, picture: &Picture, target: Target, outbox: &mut Outbox) {
    let is_double = ui.input(|input| input.pointer.button_double_clicked(PointerButton::Primary));
    outbox.push(command_for(picture, target, is_double).unwrap_or(Command::Deselect));
    if ui.input(|input| input.modifiers.command) && matches!(outbox.last(), Some(Command::Select(Selection::Node(_)))) {
        outbox.push(Command::MarkSelected);
    } else if is_double {
        match target {
            Target::Tile(_) if picture.scope_at(target).is_none() => outbox.push(Command::EnterSelected),
            Target::Edge(_) => outbox.push(Command::GoToFarEnd),
            _ => {}
        }
    }
}

/// A click opens or folds a name scope. A cluster has more to say, so one click selects it and two open or fold it.
fn command_for(picture: &Picture, target: Target, is_double: bool) -> Option<Command> {
    let at_step = picture.at_step;
    let selection = match target {
        Target::Edge(edge) => Selection::Edge(picture.link_of(edge)?),
        Target::Tile(_) | Target::FrameHeader(_) if !is_double && let Some(group) = picture.group_at(target) => {
            Selection::Node(at_step.representative(group)?)
        }
        Target::Tile(tile) | Target::PerElementTile(tile)
            if let TileSubject::Node(id) = at_step.scene.tiles[tile].subject =>
        {
            Selection::Node(id)
        }
        _ => return picture.scope_at(target).map(Command::ToggleScope),
    };
    Some(Command::Select(selection))
}
