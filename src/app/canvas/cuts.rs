//! The marks on the edges where a cluster ends.

use egui::{Painter, Pos2, Rect, Stroke, Vec2, emath::TSTransform, vec2};
use rstar::RTree;

use super::looks::Moment;
use crate::{
    app::{state::Link, style::theme},
    scene::Edge,
};

pub const RADIUS: f32 = 7.5;
/// How far above a box or a frame a mark stands, clear of the arrowhead.
const LIFT: f32 = 20.0;

pub struct CutMark {
    pub edge: usize,
    pub link: Link,
    pub at: Pos2,
    /// Whether both ends are candidates. Otherwise one is outside.
    pub is_refused_merge: bool,
}

impl CutMark {
    /// `None` if the edge is not cut at this step.
    pub fn on(moment: Moment, index: usize, edge: &Edge) -> Option<Self> {
        let (cluster_state, outline) = (moment.cluster_state?, &*moment.scene.outline);
        let mut links = moment.live_wires(edge).map(Link::of);
        let refused = links.clone().find(|link| cluster_state.refused_merge(link.cut()).is_some());
        let is_clustered = |id| cluster_state.cluster_of(id).is_some() && outline.groups.holding(id).is_some();
        let leaves = |inside, outside| is_clustered(inside) && cluster_state.rejection(outside).is_some();
        let is_boundary =
            |&Link { from, to }: &Link| !from.is_control() && (leaves(from.node, to) || leaves(to, from.node));
        let link = refused.or_else(|| links.find(is_boundary))?;

        let frame =
            outline.groups.holding(link.to).and_then(|group| moment.scene.frame_of(outline.scopes.of_group(group)?));
        let top = frame.filter(|frame| !frame.contains_rect(moment.scene.tiles[edge.from].rect));
        let end = edge.route.points().last()?.at;
        let at =
            top.and_then(|frame| [LIFT, 0.0].into_iter().find_map(|lift| edge.route.at_height(frame.top() - lift)));
        let at = at.or_else(|| edge.route.at_height(end.y - LIFT)).unwrap_or(end);
        Some(Self { edge: index, link, at, is_refused_merge: refused.is_some() })
    }

    /// Without those that would overlap an earlier one.
    pub fn apart(marks: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut taken = RTree::<[f32; 2]>::new();
        let claim = |mark: &Self| {
            let is_free = taken.locate_within_distance(mark.at.into(), (2.0 * RADIUS).powi(2)).next().is_none();
            is_free.then(|| taken.insert(mark.at.into())).is_some()
        };
        marks.filter(claim).collect()
    }

    pub fn rect(&self) -> Rect {
        Rect::from_center_size(self.at, Vec2::splat(2.0 * RADIUS))
    }

    pub fn paint(&self, painter: &Painter, screen_from_scene: TSTransform, is_lit: bool) {
        let (middle, unit) = (screen_from_scene * self.at, screen_from_scene.scaling.max(0.55));
        let color = match (is_lit, self.is_refused_merge) {
            (true, _) => theme::text(),
            (false, true) => theme::removed(),
            (false, false) => theme::muted(),
        };
        let stroke = Stroke::new(1.3 * unit, color);
        painter.circle(middle, RADIUS * unit, theme::canvas(), stroke);
        let slashes: &[f32] = if self.is_refused_merge { &[-1.0, 1.0] } else { &[-1.0] };
        for &slope in slashes {
            let reach = vec2(3.0, 3.0 * slope) * unit;
            painter.line_segment([middle - reach, middle + reach], stroke);
        }
    }
}
