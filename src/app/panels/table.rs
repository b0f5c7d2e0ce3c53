//! A table whose rows can be clicked, and that lays out only the rows in view.

use egui::{Align, Color32, Label, Layout, RichText, Sense, Ui, WidgetInfo, WidgetType};
use egui_extras::{Column, TableBuilder};
use itertools::Itertools;

use crate::app::style::theme;

const ROW_HEIGHT: f32 = 24.0;
const GAP: f32 = 14.0;

#[derive(Clone, Copy)]
pub enum Kind {
    /// With its share of the width that the figures leave.
    Text(f32),
    Link(f32),
    /// With its width.
    Figure(f32),
}

pub struct Table<'a, const N: usize> {
    pub columns: [(&'a str, Kind); N],
    pub rows: usize,
    pub current: Option<usize>,
    /// The column that the rows are sorted by, if the user may choose it.
    pub sorted_by: Option<&'a mut usize>,
}

fn cell_ui(ui: &mut Ui, text: RichText, kind: Kind) {
    let layout = match kind {
        Kind::Figure(_) => Layout::right_to_left(Align::Center),
        _ => Layout::left_to_right(Align::Center),
    };
    ui.with_layout(layout, |ui| {
        ui.add_space(GAP / 2.0);
        ui.add(Label::new(text).truncate())
    });
}

impl<const N: usize> Table<'_, N> {
    /// Returns the row that was clicked.
    pub fn ui(mut self, ui: &mut Ui, cells: impl Fn(usize) -> [String; N]) -> Option<usize> {
        // The cells have the gaps inside them, so that a row takes clicks all along.
        ui.spacing_mut().item_spacing = egui::Vec2::ZERO;
        let figures = self.columns.iter().map(|(_, kind)| if let Kind::Figure(width) = kind { *width } else { 0.0 });
        let spare = (ui.available_width() - figures.sum::<f32>() - GAP * (N + 1) as f32).max(60.0);
        let mut table = TableBuilder::new(ui).id_salt(self.columns[N - 1].0).sense(Sense::CLICK).auto_shrink(false);
        for (_, kind) in self.columns {
            table = table.column(Column::exact(match kind {
                Kind::Text(share) | Kind::Link(share) => share * spare + GAP,
                Kind::Figure(width) => width + GAP,
            }));
        }
        let table = table.min_scrolled_height(0.0).header(ROW_HEIGHT, |mut header| {
            for (index, (title, kind)) in self.columns.into_iter().enumerate() {
                let color = if self.sorted_by.as_deref() == Some(&index) { theme::text() } else { theme::faint() };
                let text = RichText::new(title).font(theme::bold(theme::SMALL)).color(color);
                let (_, response) = header.col(|ui| cell_ui(ui, text, kind));
                if let Some(sorted_by) = &mut self.sorted_by {
                    response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("Sort by {title}")));
                    **sorted_by = if response.on_hover_text("Sort by this").clicked() { index } else { **sorted_by };
                }
            }
        });
        let mut clicked = None;
        table.body(|body| {
            body.rows(ROW_HEIGHT, self.rows, |mut row| {
                let (index, is_current) = (row.index(), self.current == Some(row.index()));
                row.set_selected(is_current);
                let cells = cells(index);
                for (text, (_, kind)) in cells.iter().zip(self.columns) {
                    let (font, color): (_, Color32) = match kind {
                        Kind::Text(_) => (theme::regular(theme::BODY - 0.5), theme::text()),
                        Kind::Link(_) => (theme::regular(theme::BODY - 0.5), theme::link()),
                        Kind::Figure(_) => (theme::mono(theme::SMALL), theme::muted()),
                    };
                    row.col(|ui| cell_ui(ui, RichText::new(text).font(font).color(color), kind));
                }
                let mut response = row.response();
                // As given, it reaches over the next row too.
                response.rect.set_height(ROW_HEIGHT);
                response.widget_info(|| {
                    WidgetInfo::selected(WidgetType::SelectableLabel, true, is_current, cells.iter().join(", "))
                });
                clicked = response.clicked().then_some(index).or(clicked);
            });
        });
        clicked
    }
}
