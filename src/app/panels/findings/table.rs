//! A table whose rows can be clicked, and that lays out only the rows in view.

use egui::{Align, Key, Label, Layout, RichText, Sense, Ui, Vec2, WidgetInfo, WidgetType};
use egui_extras::{TableBuilder, TableRow};
use itertools::Itertools;

use crate::app::style::{theme, widgets::show_focus};

const ROW_HEIGHT: f32 = 24.0;
const GAP: f32 = 14.0;
const LEAST_TEXT_WIDTH: f32 = 60.0;

#[derive(Clone, Copy)]
pub struct Column<'a> {
    title: &'a str,
    style: ColumnStyle,
}

/// Figures have a fixed width. Text and links each take a share of the width that the figures leave.
#[derive(Clone, Copy)]
enum ColumnStyle {
    Text { share: f32 },
    Link { share: f32 },
    Figure { width: f32 },
}

impl<'a> Column<'a> {
    pub const fn text(title: &'a str, share: f32) -> Self {
        Self { title, style: ColumnStyle::Text { share } }
    }

    pub const fn link(title: &'a str, share: f32) -> Self {
        Self { title, style: ColumnStyle::Link { share } }
    }

    pub const fn figure(title: &'a str, width: f32) -> Self {
        Self { title, style: ColumnStyle::Figure { width } }
    }
}

impl ColumnStyle {
    /// `text_width` is what all the text and link columns have together.
    fn width(self, text_width: f32) -> f32 {
        match self {
            Self::Text { share } | Self::Link { share } => share * text_width,
            Self::Figure { width } => width,
        }
    }

    fn typeset(self, text: &str) -> RichText {
        let text = RichText::new(text);
        match self {
            Self::Text { .. } => text.font(theme::regular(theme::BODY - 0.5)).color(theme::text()),
            Self::Link { .. } => text.font(theme::regular(theme::BODY - 0.5)).color(theme::link()),
            Self::Figure { .. } => text.font(theme::mono(theme::SMALL)).color(theme::muted()),
        }
    }

    fn cell_ui(self, ui: &mut Ui, text: RichText) {
        let alignment = match self {
            Self::Text { .. } | Self::Link { .. } => Layout::left_to_right(Align::Center),
            Self::Figure { .. } => Layout::right_to_left(Align::Center),
        };
        ui.with_layout(alignment, |ui| {
            ui.add_space(GAP / 2.0);
            ui.add(Label::new(text).truncate());
        });
    }
}

pub struct Table<'a, const N: usize> {
    pub columns: [Column<'a>; N],
    pub rows: usize,
    pub current: Option<usize>,
    /// The column that the rows are sorted by, if the user may choose it.
    pub sorted_by: Option<&'a mut usize>,
}

impl<const N: usize> Table<'_, N> {
    /// Returns the row that was clicked.
    pub fn ui(mut self, ui: &mut Ui, cells: impl Fn(usize) -> [String; N]) -> Option<usize> {
        // The cells have the gaps inside them, so that a row takes clicks all along.
        ui.spacing_mut().item_spacing = Vec2::ZERO;
        let figures_width: f32 = self.columns.iter().map(|column| column.style.width(0.0)).sum();
        let text_width = (ui.available_width() - figures_width - GAP * (N + 1) as f32).max(LEAST_TEXT_WIDTH);
        let mut table = TableBuilder::new(ui).id_salt(self.columns[N - 1].title).sense(Sense::CLICK).auto_shrink(false);
        for column in self.columns {
            table = table.column(egui_extras::Column::exact(column.style.width(text_width) + GAP));
        }

        let table = table.min_scrolled_height(0.0).header(ROW_HEIGHT, |header| self.header_ui(header));
        let mut clicked = None;
        table.body(|body| {
            body.rows(ROW_HEIGHT, self.rows, |row| {
                let index = row.index();
                if self.row_ui(row, &cells(index)) {
                    clicked = Some(index);
                }
            });
        });
        clicked
    }

    fn header_ui(&mut self, mut header: TableRow) {
        for (index, Column { title, style }) in self.columns.into_iter().enumerate() {
            let color = if self.sorted_by.as_deref() == Some(&index) { theme::text() } else { theme::faint() };
            let text = RichText::new(title).font(theme::bold(theme::SMALL)).color(color);
            let mut is_entered = false;
            let (_, response) = header.col(|ui| {
                is_entered = self.sorted_by.is_some() && tab_stop_ui(ui, || format!("Order by {title}"));
                style.cell_ui(ui, text);
            });
            if let Some(sorted_by) = self.sorted_by.as_deref_mut() {
                response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, format!("Sort by {title}")));
                if response.on_hover_text("Sort by this").clicked() || is_entered {
                    *sorted_by = index;
                }
            }
        }
    }

    /// Returns whether the row was clicked.
    fn row_ui(&self, mut row: TableRow, cells: &[String; N]) -> bool {
        let is_current = self.current == Some(row.index());
        row.set_selected(is_current);
        let mut is_entered = false;
        for (index, (text, Column { style, .. })) in cells.iter().zip(self.columns).enumerate() {
            row.col(|ui| {
                // Tab stops once in each row.
                if index == 0 {
                    is_entered = tab_stop_ui(ui, || format!("Go to {text}"));
                }
                style.cell_ui(ui, style.typeset(text));
            });
        }
        let mut response = row.response();
        // The rectangle that egui gives reaches over the next row too.
        response.rect.set_height(ROW_HEIGHT);
        response.widget_info(|| {
            WidgetInfo::selected(WidgetType::SelectableLabel, true, is_current, cells.iter().join(", "))
        });
        response.clicked() || is_entered
    }
}

/// Lets the focus rest on a cell. Returns whether Enter is pressed there.
fn tab_stop_ui(ui: &Ui, label: impl Fn() -> String) -> bool {
    let stop = ui.interact(ui.max_rect(), ui.id().with("tab stop"), Sense::focusable_noninteractive());
    stop.widget_info(|| WidgetInfo::labeled(WidgetType::Link, true, label()));
    show_focus(ui, &stop);
    stop.has_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}
