//! The list of keys and mouse gestures.

use egui::{Context, Grid, Id, Modal, RichText, ScrollArea, Ui, vec2};

use crate::app::{
    commands::{Command, menus},
    style::{theme, widgets::modal_frame},
};

const GESTURES: [(&str, &str); 6] = [
    ("Enter a function, follow an edge", "Double-click"),
    ("Pan", "Drag, or the wheel"),
    ("Zoom", "Ctrl+wheel, or pinch"),
    ("Select a node, edge or cluster", "Click"),
    ("Open or fold a cluster", "Its triangle, or double-click"),
    ("Open or fold a scope", "Click its name"),
];

struct Shortcut {
    action: &'static str,
    /// A key or a gesture.
    input: String,
}

/// Returns whether the list stays open.
pub fn ui(ctx: &Context) -> bool {
    let shortcuts = shortcuts(ctx);
    let modal = Modal::new(Id::new("keys")).frame(modal_frame(ctx)).show(ctx, |ui| {
        ui.set_width((ctx.content_rect().width() - 70.0).min(780.0));
        ui.heading(Command::ShowKeys.label());
        ui.spacing_mut().interact_size.y = 18.0;
        let height = ctx.content_rect().height() - 170.0;
        let page = ScrollArea::both().auto_shrink([false, true]).max_height(height).min_scrolled_height(height);
        page.show(ui, |ui| two_columns_ui(ui, &shortcuts));
        ui.add_space(8.0);
        ui.button("Close").clicked()
    });
    let is_close_clicked = modal.inner;
    !is_close_clicked && !modal.should_close()
}

fn shortcuts(ctx: &Context) -> Vec<Shortcut> {
    let gestures = GESTURES.into_iter().map(|(action, gesture)| Shortcut { action, input: gesture.to_owned() });
    let keys =
        menus::listed().filter_map(|command| Some(Shortcut { action: command.label(), input: command.key(ctx)? }));
    gestures.chain(keys).collect()
}

fn two_columns_ui(ui: &mut Ui, shortcuts: &[Shortcut]) {
    let (left, right) = shortcuts.split_at(shortcuts.len().div_ceil(2));
    Grid::new("keys").spacing(vec2(28.0, 6.0)).show(ui, |ui| {
        for (index, shortcut) in left.iter().enumerate() {
            shortcut_ui(ui, shortcut);
            if let Some(beside) = right.get(index) {
                shortcut_ui(ui, beside);
            }
            ui.end_row();
        }
    });
}

fn shortcut_ui(ui: &mut Ui, shortcut: &Shortcut) {
    ui.label(shortcut.action);
    ui.label(RichText::new(&shortcut.input).color(theme::muted()));
}
