//! The list of keys and mouse gestures.

use egui::{Context, Grid, Id, Modal, RichText, vec2};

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

/// Returns whether it stays open.
pub fn ui(ctx: &Context) -> bool {
    let keys = menus::listed().filter_map(|command| Some((command.label(), command.key(ctx)?)));
    let entries: Vec<_> =
        GESTURES.into_iter().map(|(action, gesture)| (action, gesture.to_owned())).chain(keys).collect();
    let (left, right) = entries.split_at(entries.len().div_ceil(2));
    let modal = Modal::new(Id::new("keys")).frame(modal_frame(ctx)).show(ctx, |ui| {
        ui.set_width((ctx.content_rect().width() - 70.0).min(780.0));
        ui.heading(Command::ShowKeys.label());
        ui.spacing_mut().interact_size.y = 18.0;
        let page = egui::ScrollArea::both()
            .auto_shrink([false, true])
            .max_height(ctx.content_rect().height() - 170.0)
            .min_scrolled_height(ctx.content_rect().height() - 170.0);
        page.show(ui, |ui| {
            Grid::new("keys").spacing(vec2(28.0, 6.0)).show(ui, |ui| {
                for (index, entry) in left.iter().enumerate() {
                    for (action, key) in [entry].into_iter().chain(right.get(index)) {
                        ui.label(*action);
                        ui.label(RichText::new(key).color(theme::muted()));
                    }
                    ui.end_row();
                }
            })
        });
        ui.add_space(8.0);
        ui.button("Close").clicked()
    });
    !(modal.inner || modal.should_close())
}
