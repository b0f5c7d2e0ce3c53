//! The line that lists and trees are made of.

use std::sync::Arc;

use egui::{
    Align2, Color32, FontId, Galley, Painter, Pos2, Rect, Response, Sense, Shape, Stroke, Ui, WidgetInfo, WidgetType,
    pos2, vec2,
};
use itertools::Itertools;

use super::{
    theme,
    widgets::{one_line, show_focus, triangle, without_middle},
};
use crate::engine::trace::Counts;

const INDENT: f32 = 16.0;
const MARK_WIDTH: f32 = 16.0;
const LEAD_WIDTH: f32 = 28.0;
const FIGURE_GAP: f32 = 7.0;
/// Long figures are cut short before they leave the text less than this share of a row.
const TEXT_SHARE: f32 = 0.42;

/// The sign at the start of a row.
#[derive(Clone, Copy)]
pub enum Mark {
    Blank,
    Done,
    Open,
    Folded,
}

impl Mark {
    fn paint(self, painter: &Painter, middle: Pos2, color: Color32) {
        let tick = [vec2(-4.0, 0.5), vec2(-1.2, 3.2), vec2(4.2, -3.2)].map(|point| middle + point);
        painter.add(match self {
            Mark::Blank => Shape::Noop,
            Mark::Done => Shape::line(tick.to_vec(), Stroke::new(1.4, color)),
            Mark::Open | Mark::Folded => triangle(middle, 4.2, matches!(self, Mark::Open), color),
        });
    }
}

/// A clickable line across a panel: text on the left, figures on the right.
pub struct Row {
    text: String,
    font: FontId,
    color: Color32,
    mark: Option<Mark>,
    lead: &'static str,
    indent: f32,
    figures: Vec<(String, Color32)>,
    is_current: bool,
    keeps_end: bool,
    sense: Sense,
}

impl Row {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            font: theme::regular(theme::BODY),
            color: theme::text(),
            mark: None,
            lead: "",
            indent: 0.0,
            figures: Vec::new(),
            is_current: false,
            keeps_end: false,
            sense: Sense::click(),
        }
    }

    pub fn color(self, color: Color32) -> Self {
        Self { color, ..self }
    }

    pub fn bold(self, is_bold: bool) -> Self {
        if is_bold { Self { font: theme::bold(theme::BODY), ..self } } else { self }
    }

    pub fn mark(self, mark: Mark) -> Self {
        Self { mark: Some(mark), ..self }
    }

    /// A short word before the text.
    pub fn lead(self, lead: &'static str) -> Self {
        Self { lead, ..self }
    }

    pub fn indent(self, levels: u8) -> Self {
        Self { indent: f32::from(levels) * INDENT, ..self }
    }

    pub fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }

    /// For a text whose end tells it from its neighbours. If it is too wide, it loses its middle.
    pub fn keeping_end(self) -> Self {
        Self { keeps_end: true, ..self }
    }

    /// For a row that only informs.
    pub fn inert(self) -> Self {
        Self { sense: Sense::hover(), ..self }
    }

    pub fn figure(mut self, text: impl Into<String>) -> Self {
        self.figures.push((text.into(), theme::muted()));
        self
    }

    pub fn counts(mut self, counts: Counts) -> Self {
        self.figures.extend(counts.signed().map(|(change, count)| (count, theme::of_change(change))));
        self
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), theme::ROW_HEIGHT), self.sense);
        let is_clickable = self.sense.senses_click();
        let role = if is_clickable { WidgetType::SelectableLabel } else { WidgetType::Label };
        response.widget_info(|| WidgetInfo::selected(role, true, self.is_current, self.full_text()));
        show_focus(ui, &response);
        if !ui.is_rect_visible(rect) {
            return response;
        }

        let painter = ui.painter();
        if self.is_current {
            painter.rect_filled(rect, 0.0, theme::current());
            painter.rect_filled(Rect::from_min_size(rect.min, vec2(2.5, rect.height())), 0.0, theme::channels_first());
        } else if response.hovered() && is_clickable {
            painter.rect_filled(rect, 0.0, theme::card());
        }
        let text_start = self.paint_prefix(painter, rect);
        let is_cut_short = self.paint_text(painter, rect, text_start);
        if is_cut_short { response.on_hover_text(self.full_text()) } else { response }
    }

    /// The text and the figures, for screen readers and for the tooltip.
    fn full_text(&self) -> String {
        let figures = self.figures.iter().map(|(figure, _)| figure);
        std::iter::once(&self.text).chain(figures).join(" ")
    }

    /// Paints the mark and the lead, and returns the x at which the text starts.
    fn paint_prefix(&self, painter: &Painter, rect: Rect) -> f32 {
        let y = rect.center().y;
        let mut left = rect.left() + theme::PADDING + self.indent;
        if let Some(mark) = self.mark {
            mark.paint(painter, pos2(left + 5.0, y), self.color);
            left += MARK_WIDTH;
        }
        if !self.lead.is_empty() {
            painter.text(pos2(left, y), Align2::LEFT_CENTER, self.lead, self.font.clone(), theme::muted());
            left += LEAD_WIDTH;
        }
        left
    }

    /// Paints the figures from the right, then the text in the room that is left. Returns whether any was cut short.
    fn paint_text(&self, painter: &Painter, rect: Rect, left: f32) -> bool {
        let text_within = |width| painter.layout_job(one_line(&self.text, self.font.clone(), self.color, width));
        let mut right = rect.right() - theme::PADDING;
        let full_width = text_within(f32::INFINITY).size().x;
        let kept_for_text = full_width.min((right - left) * TEXT_SHARE) + 10.0;

        let mut is_cut_short = false;
        let mut paint = |galley: Arc<Galley>, anchor: Align2, x: f32| {
            is_cut_short |= galley.elided;
            let painted = anchor.anchor_size(pos2(x, rect.center().y), galley.size());
            painter.galley(painted.min, galley, self.color);
            painted
        };
        for (figure, color) in self.figures.iter().rev() {
            let job = one_line(figure, theme::mono(theme::SMALL), *color, right - left - kept_for_text);
            right = paint(painter.layout_job(job), Align2::RIGHT_CENTER, right).left() - FIGURE_GAP;
        }
        let text = if self.keeps_end {
            without_middle(painter, &self.text, self.font.clone(), self.color, right - left)
        } else {
            text_within(right - left)
        };
        paint(text, Align2::LEFT_CENTER, left);
        is_cut_short || full_width > right - left
    }
}
