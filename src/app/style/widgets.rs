//! The few pieces that every panel is built from.

use std::sync::Arc;

use egui::{
    Color32, Context, FontId, Frame, Galley, Id, LayerId, Margin, Order, Painter, Pos2, Response, ScrollArea, Shape,
    Stroke, StrokeKind, TextFormat, TextWrapMode, Ui,
    text::{LayoutJob, TextWrapping},
    vec2,
};

use super::{row::Row, theme};
use crate::base::words;

/// A name can be very long, and no line is wide enough for more characters than this.
const LONGEST_LINE: usize = 200;

/// One line, cut short with an ellipsis if it is wider than `width`.
pub fn one_line(text: &str, font: FontId, color: Color32, width: f32) -> LayoutJob {
    let mut job = LayoutJob::simple_singleline(text.chars().take(LONGEST_LINE).collect(), font, color);
    job.wrap = TextWrapping::truncate_at_width(width.max(1.0));
    job.break_on_newline = false;
    job
}

/// One line that loses its middle if it is too wide. The two ends of a name tell it apart, and its end has its number.
pub fn without_middle(painter: &Painter, text: &str, font: FontId, color: Color32, width: f32) -> Arc<Galley> {
    let layout = |text: &str| painter.layout_job(one_line(text, font.clone(), color, f32::INFINITY));
    let whole = layout(text);
    if whole.size().x <= width {
        return whole;
    }
    // A title such as `first … last` is cut where it has its ellipsis already.
    let (start, end) = text.split_once(" … ").unwrap_or((text, text));
    let (start, end): (Vec<char>, Vec<char>) =
        (start.chars().take(LONGEST_LINE).collect(), end.chars().rev().take(LONGEST_LINE).collect());
    let mut kept = (whole.text().chars().count() as f32 * width.max(0.0) / whole.size().x) as usize;
    loop {
        let of_end = kept.div_ceil(2).min(end.len());
        let of_start = (kept - of_end).min(start.len());
        let shortened: String = start[..of_start].iter().chain(&['…']).chain(end[..of_end].iter().rev()).collect();
        let galley = layout(&shortened);
        if galley.size().x <= width || kept == 0 {
            return galley;
        }
        kept -= 1;
    }
}

/// For a widget that paints itself: a ring while Tab has brought the focus to it, and it scrolls into sight.
pub fn show_focus(ui: &Ui, response: &Response) {
    if response.gained_focus() {
        response.scroll_to_me(None);
    }
    if response.has_focus() {
        // Above the widget's own background, which is painted later.
        let layer = LayerId::new(Order::Foreground, Id::new("focus"));
        let painter = ui.painter().clone().with_layer_id(layer);
        painter.rect_stroke(response.rect, 3.0, Stroke::new(1.5, theme::link()), StrokeKind::Inside);
    }
}

/// For a text field that has no label beside it. Its hint is gone once it has text.
pub fn name_for_screen_reader(field: &Response, name: &str) {
    field.ctx.accesskit_node_builder(field.id, |node| node.set_label(name));
}

/// A checkbox with square corners, whose text does not wrap.
pub fn checkbox_ui(ui: &mut Ui, value: &mut bool, text: &str) -> Response {
    // In a grid, a plain scope would take all the height that is left.
    let line = ui.horizontal(|ui| {
        let widgets = &mut ui.visuals_mut().widgets;
        for widget in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            widget.corner_radius = 2.into();
        }
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.checkbox(value, text)
    });
    line.inner
}

pub fn modal_frame(ctx: &Context) -> Frame {
    Frame::popup(&ctx.global_style()).inner_margin(20)
}

pub fn section_ui(ui: &mut Ui, title: &str) {
    ui.add_space(14.0);
    let mut format = TextFormat::simple(theme::bold(theme::SMALL), theme::muted());
    format.extra_letter_spacing = 0.6;
    padded_ui(ui, |ui| ui.label(LayoutJob::single_section(title.to_uppercase(), format)));
    ui.add_space(5.0);
}

/// Panels have no margin of their own, so that rows can reach their edges.
pub fn padded_ui<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(Margin::symmetric(theme::PADDING as i8, 0)).show(ui, content).inner
}

/// Small print.
pub fn note_ui(ui: &mut Ui, text: &str) {
    ui.add_space(3.0);
    padded_ui(ui, |ui| ui.label(egui::RichText::new(text).small().color(theme::muted())));
}

pub fn card_ui(ui: &mut Ui, content: impl FnOnce(&mut Ui)) {
    let card = Frame::new().fill(theme::card()).corner_radius(theme::RADIUS).inner_margin(Margin::symmetric(12, 10));
    padded_ui(ui, |ui| {
        card.show(ui, |ui| {
            ui.set_width(ui.available_width());
            ui.spacing_mut().item_spacing.y = 6.0;
            content(ui);
        });
    });
    ui.add_space(5.0);
}

/// The sign of something that folds: it points down while that is open, and to the right while it is folded.
pub fn triangle(middle: Pos2, radius: f32, is_open: bool, color: Color32) -> Shape {
    let corners = [vec2(-0.6, -0.9), vec2(0.9, 0.0), vec2(-0.6, 0.9)]
        .map(|corner| if is_open { -corner.rot90() } else { corner });
    Shape::convex_polygon(corners.map(|corner| middle + corner * radius).to_vec(), color, Stroke::NONE)
}

pub fn primary_button(text: impl Into<String>) -> egui::Button<'static> {
    egui::Button::new(egui::RichText::new(text).font(theme::bold(theme::BODY)).color(Color32::WHITE))
        .fill(theme::primary())
}

/// A list that scrolls by itself if it has more than `shown` rows. `follow` brings a row to its middle.
pub fn list_ui(
    ui: &mut Ui,
    salt: Id,
    count: usize,
    shown: usize,
    follow: Option<usize>,
    mut row_ui: impl FnMut(&mut Ui, usize),
) {
    let height = theme::ROW_HEIGHT * count.min(shown) as f32;
    let mut list = ScrollArea::vertical().id_salt(salt).max_height(height).min_scrolled_height(height);
    if let Some(row) = follow {
        let first = row.saturating_sub(shown / 2).min(count.saturating_sub(shown));
        list = list.vertical_scroll_offset(theme::ROW_HEIGHT * first as f32);
    }
    list.show_rows(ui, theme::ROW_HEIGHT, count, |ui, rows| {
        for row in rows {
            row_ui(ui, row);
        }
    });
}

/// The first `shown` of `count` entries, and a count of the others, which shows more of them when it is clicked.
/// `first_ui` is told how many to draw, so that a frame does no work for the rest.
pub fn excerpt_ui(ui: &mut Ui, salt: Id, count: usize, shown: usize, first_ui: impl FnOnce(&mut Ui, usize)) {
    const ADDED_BY_CLICK: usize = 20;
    let shown = ui.data(|data| data.get_temp(salt)).unwrap_or(shown);
    first_ui(ui, shown);
    if count <= shown {
        return;
    }
    let more = Row::new(format!("and {} more", words::grouped(count - shown))).color(theme::link());
    if more.show(ui).clicked() {
        ui.data_mut(|data| data.insert_temp(salt, shown + ADDED_BY_CLICK));
    }
}
