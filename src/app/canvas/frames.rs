//! The frames of open scopes, and the tints of clusters.

use egui::{Align2, Color32, Painter, Rect, Stroke, StrokeKind, vec2};

use super::{cluster_names, picture::Picture, targets::Target, zoom::font_size};
use crate::{
    app::style::{theme, widgets},
    scene::{FRAME_HEADER, Tint},
};

const FRAME_RADIUS: f32 = 10.0;
/// Fills add up, so deeper frames would be as light as a box.
const MAX_FILLED_DEPTH: usize = 2;
const TINT_RADIUS: f32 = 11.0;
const TINT_OPACITY: f32 = 0.11;
const HEADER_FONT: f32 = 12.0;
/// From the middle of a header's triangle to its title, and from the title to the header's end.
const HEADER_PADDING: f32 = 10.0;
/// A label may reach this far into a header.
const HEADER_SLACK: f32 = 6.0;
const TOGGLE_WIDTH: f32 = 30.0;

/// The strip along the top of a frame.
pub fn header_of(frame: Rect) -> Rect {
    frame.with_max_y(frame.top() + FRAME_HEADER)
}

/// The usual outline of a tinted area.
pub fn tint_outline(color: Color32) -> Stroke {
    Stroke::new(1.2, color.gamma_multiply(0.65))
}

impl Picture<'_> {
    pub fn paint_frames(&self, painter: &Painter, hovered: Option<Target>) {
        for tint in self.tints_in_view() {
            self.paint_cluster_tint(painter, tint);
        }
        for &(frame, rect) in &self.frames {
            let scope = self.at_step.scene.frames[frame].scope;
            if self.is_cluster(scope) {
                continue;
            }
            let is_hovered = hovered == Some(Target::FrameHeader(frame));
            let stroke = Stroke::new(1.0, if is_hovered { theme::faint() } else { theme::border() });
            let radius = FRAME_RADIUS * self.zoom();
            painter.rect(self.clipped_on_screen(rect), radius, self.name_scope_fill(scope), stroke, StrokeKind::Inside);
        }
    }

    fn paint_cluster_tint(&self, painter: &Painter, tint: &Tint) {
        let color = self.at_step.cluster_color(tint.group);
        let node = self.at_step.scene.outline.groups.all[tint.group].node;
        let is_selected = tint.frame.is_some() && node.is_some() && node == self.at_step.document.selected_node();
        let outline = if is_selected { Stroke::new(1.8, theme::text()) } else { tint_outline(color) };
        self.paint_tinted_area(painter, tint.rect, color, outline);
    }

    /// The area of a cluster or of a wrapper. `rect` is in the scene.
    pub fn paint_tinted_area(&self, painter: &Painter, rect: Rect, color: Color32, outline: Stroke) {
        let fill = color.gamma_multiply(TINT_OPACITY);
        painter.rect(self.clipped_on_screen(rect), TINT_RADIUS * self.zoom(), fill, outline, StrokeKind::Inside);
    }

    fn name_scope_fill(&self, scope: usize) -> Color32 {
        let scopes = &self.at_step.scene.outline.scopes;
        let wants_fill = |scope: &usize| !scopes.holds_most_of_parent(&scopes.all[*scope]);
        let is_too_deep = scopes.outwards(Some(scope)).filter(wants_fill).nth(MAX_FILLED_DEPTH).is_some();
        if wants_fill(&scope) && !is_too_deep { theme::frame() } else { Color32::TRANSPARENT }
    }

    /// The opaque colour inside a frame: the fills of the frame and of all that enclose it, over the canvas.
    fn background_in(&self, scope: usize) -> Color32 {
        let scopes = &self.at_step.scene.outline.scopes;
        let fill = |scope: usize| match scopes.all[scope].group {
            Some(group) => self.at_step.cluster_color(group).gamma_multiply(TINT_OPACITY),
            None => self.name_scope_fill(scope),
        };
        let innermost_first: Vec<Color32> = scopes.outwards(Some(scope)).map(fill).collect();
        innermost_first.into_iter().rfold(theme::canvas(), Color32::blend)
    }

    pub fn paint_headers(&self, painter: &Painter, hovered: Option<Target>) {
        let Some(size) = font_size(HEADER_FONT, self.zoom()) else {
            self.paint_zoomed_out_names(painter);
            return;
        };
        for &(frame, rect) in &self.frames {
            let scope = self.at_step.scene.frames[frame].scope;
            let is_hovered = hovered == Some(Target::FrameHeader(frame)) || hovered == Some(Target::Toggle(scope));
            self.paint_header(painter, scope, rect, size, is_hovered);
        }
    }

    fn paint_header(&self, painter: &Painter, scope: usize, frame: Rect, font_size: f32, is_hovered: bool) {
        let zoom = self.zoom();
        let scopes = &self.at_step.scene.outline.scopes;
        let (title, own_color) = match scopes.all[scope].group {
            Some(group) => (cluster_names::title(self.at_step, group), self.at_step.cluster_color(group)),
            None => (scopes.title(scope), theme::muted()),
        };
        let color = if is_hovered { theme::text() } else { own_color };

        let header = self.screen_from_scene * header_of(frame);
        let toggle = self.toggle_in(header).center();
        let is_open = true;
        painter.add(widgets::triangle(toggle, 3.8 * zoom, is_open, color));

        let max_width = header.right() - toggle.x - 2.0 * HEADER_PADDING * zoom;
        let galley = match scopes.all[scope].group {
            // A cluster's title ends in its size, which matters less than the number in its name.
            Some(group)
                if painter.layout_no_wrap(title.clone(), theme::regular(font_size), color).size().x > max_width =>
            {
                widgets::without_middle(
                    painter,
                    &cluster_names::short_title(self.at_step, group),
                    theme::regular(font_size),
                    color,
                    max_width,
                )
            }
            _ => widgets::without_middle(painter, &title, theme::regular(font_size), color, max_width),
        };
        let corner = Align2::LEFT_CENTER.anchor_size(toggle + vec2(HEADER_PADDING * zoom, 0.0), galley.size()).min;
        // The background hides the edges that pass behind the title.
        painter.rect_filled(Rect::from_min_size(corner, galley.size()), 0.0, self.background_in(scope));
        painter.galley(corner, galley, color);
    }

    /// Where the triangle is in a header on the screen. It stays in sight in a frame that is wider than the view.
    pub fn toggle_in(&self, header: Rect) -> Rect {
        let left = header.left().max(self.canvas.left());
        header.with_min_x(left).with_max_x(left + TOGGLE_WIDTH * self.zoom())
    }

    /// What a label should not cross: the four sides of tints and frames, and the headers of frames.
    pub fn frame_obstacles(&self) -> impl Iterator<Item = Rect> {
        let areas = self.tints_in_view().map(|tint| tint.rect).chain(self.frames.iter().map(|&(_, rect)| rect));
        let lines = areas.flat_map(|rect| {
            [
                rect.with_max_y(rect.top()),
                rect.with_min_y(rect.bottom()),
                rect.with_max_x(rect.left()),
                rect.with_min_x(rect.right()),
            ]
        });
        let headers = self.frames.iter().map(|&(_, rect)| header_of(rect).shrink(HEADER_SLACK));
        lines.chain(headers)
    }
}
