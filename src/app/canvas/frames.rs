//! The frames of open scopes, and the tints of clusters.

use egui::{Align2, Color32, Painter, Rect, Stroke, StrokeKind, vec2};

use super::{Target, drawing, header_of, looks, picture::Picture};
use crate::{
    app::style::{theme, widgets},
    scene::Tint,
};

const TINT: f32 = 0.11;

impl Picture<'_> {
    pub(super) fn paint_frames(&self, painter: &Painter, hovered: Option<Target>) {
        let (scene, zoom) = (self.moment.scene, self.screen_from_scene.scaling);
        self.tints
            .iter()
            .filter(|tint| self.view.intersects(tint.rect))
            .for_each(|tint| self.paint_tint(painter, tint));
        for &(index, rect) in &self.frames {
            if scene.outline.scopes.all[scene.frames[index].scope].group.is_none() {
                let is_hovered = hovered == Some(Target::FrameHeader(index));
                let stroke = Stroke::new(1.0, if is_hovered { theme::faint() } else { theme::border() });
                let fill = self.fill_of(scene.frames[index].scope);
                painter.rect(self.on_screen(rect), 10.0 * zoom, fill, stroke, StrokeKind::Inside);
            }
        }
    }

    /// Fills add up, and deep down they would be as light as a box.
    fn fill_of(&self, scope: usize) -> Color32 {
        let scopes = &self.moment.scene.outline.scopes;
        let is_filled = |scope: &usize| !scopes.holds_most_of_parent(&scopes.all[*scope]);
        let is_shallow = scopes.outwards(Some(scope)).filter(is_filled).nth(2).is_none();
        if is_filled(&scope) && is_shallow { theme::frame() } else { Color32::TRANSPARENT }
    }

    /// After the edges, which pass behind the names.
    pub(super) fn paint_headers(&self, painter: &Painter, hovered: Option<Target>) {
        if drawing::font_size(12.0, self.screen_from_scene.scaling).is_none() {
            return self.paint_distant_names(painter);
        }
        let scopes = &self.moment.scene.outline.scopes;
        for &(index, rect) in &self.frames {
            let own = self.moment.scene.frames[index].scope;
            let (scope, is_hovered) =
                (&scopes.all[own], [Target::FrameHeader(index), Target::Toggle(own)].map(Some).contains(&hovered));
            let (title, color) = match scope.group {
                Some(group) => (looks::cluster_title(self.moment, group), self.moment.color_of(group)),
                None => (scopes.title(own), theme::muted()),
            };
            let fill_of = |scope: usize| match scopes.all[scope].group {
                Some(group) => self.moment.color_of(group).gamma_multiply(TINT),
                None => self.fill_of(scope),
            };
            let fills = scopes.outwards(Some(own)).map(fill_of).collect::<Vec<_>>();
            let behind = fills.into_iter().rfold(theme::canvas(), Color32::blend);
            self.paint_header(painter, rect, &title, [if is_hovered { theme::text() } else { color }, behind]);
        }
    }

    /// What a label should not cross.
    pub(super) fn borders(&self) -> impl Iterator<Item = Rect> {
        let tints = self.tints.iter().map(|tint| tint.rect).filter(|&rect| self.view.intersects(rect));
        let lines = tints.flat_map(|rect| [rect.with_max_y(rect.top()), rect.with_min_y(rect.bottom())]);
        lines.chain(self.frames.iter().map(|&(_, rect)| header_of(rect).shrink(6.0)))
    }

    pub(super) fn on_screen(&self, rect: Rect) -> Rect {
        (self.screen_from_scene * rect).intersect(self.canvas.expand(40.0))
    }

    fn paint_tint(&self, painter: &Painter, tint: &Tint) {
        let (zoom, color) = (self.screen_from_scene.scaling, self.moment.color_of(tint.group));
        let node = self.moment.scene.outline.groups.all[tint.group].node.filter(|_| tint.frame.is_some());
        let stroke = match node.is_some() && node == self.moment.document.selected_node() {
            true => Stroke::new(1.8, theme::text()),
            false => Stroke::new(1.2, color.gamma_multiply(0.65)),
        };
        painter.rect(self.on_screen(tint.rect), 11.0 * zoom, color.gamma_multiply(TINT), stroke, StrokeKind::Inside);
    }

    fn paint_header(&self, painter: &Painter, frame: Rect, title: &str, [color, behind]: [Color32; 2]) {
        let zoom = self.screen_from_scene.scaling;
        let Some(size) = drawing::font_size(12.0, zoom) else { return };
        let header = self.screen_from_scene * header_of(frame);
        let start = self.toggle_in(header).center();
        let width = header.right() - start.x - 20.0 * zoom;
        let galley = painter.layout_job(widgets::one_line(title, theme::regular(size), color, width));
        painter.add(widgets::triangle(start, 3.8 * zoom, true, color));
        let corner = Align2::LEFT_CENTER.anchor_size(start + vec2(10.0 * zoom, 0.0), galley.size()).min;
        painter.rect_filled(Rect::from_min_size(corner, galley.size()), 0.0, behind);
        painter.galley(corner, galley, color);
    }

    /// Where the triangle is in a header on the screen. In a frame that is wider than the view it stays in sight.
    pub(super) fn toggle_in(&self, header: Rect) -> Rect {
        let left = header.left().max(self.canvas.left());
        header.with_min_x(left).with_max_x(left + 30.0 * self.screen_from_scene.scaling)
    }
}
