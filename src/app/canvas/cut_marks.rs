//! The marks on the edges where a cluster ends.

use egui::{Painter, Pos2, Rect, Stroke, Vec2, emath::TSTransform, vec2};
use rstar::RTree;

use super::at_step::SceneAtStep;
use crate::{
    app::{state::Link, style::theme},
    engine::{ir::NodeId, trace::ClusterState},
    scene::{FRAME_HEADER, RoutedEdge, Scene},
};

const RADIUS: f32 = 7.5;
/// How far above a box or a frame a mark stands, clear of the arrowhead.
const CLEARANCE: f32 = 20.0;
/// A mark shrinks no further with the zoom.
const MIN_SCALE: f32 = 0.55;
/// From the middle of a mark to one end of each of its lines.
const SLASH: Vec2 = vec2(3.0, -3.0);
const BACKSLASH: Vec2 = vec2(3.0, 3.0);

pub struct CutMark {
    pub edge: usize,
    pub link: Link,
    /// In the scene.
    pub center: Pos2,
    /// Whether both ends are candidates for clustering. Otherwise one end was rejected.
    pub is_refused_merge: bool,
}

impl CutMark {
    /// `None` if the edge is not cut at this step.
    pub fn on(at_step: SceneAtStep, index: usize, edge: &RoutedEdge) -> Option<Self> {
        let cluster_state = at_step.cluster_state?;
        let mut links = at_step.live_wires(edge).map(Link::of);
        let refused_merge = links.clone().find(|link| cluster_state.refused_merge(link.cut()).is_some());
        let link = refused_merge.or_else(|| links.find(|&link| is_boundary(at_step.scene, cluster_state, link)))?;
        let center = clear_of_titles(at_step.scene, edge, position(at_step.scene, edge, link.to)?)?;
        Some(Self { edge: index, link, center, is_refused_merge: refused_merge.is_some() })
    }

    /// Leaves out each mark that would overlap an earlier one.
    pub fn without_overlaps(marks: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut centers = RTree::<[f32; 2]>::new();
        let mut kept = Vec::new();
        for mark in marks {
            let diameter_squared = (2.0 * RADIUS).powi(2);
            if centers.locate_within_distance(mark.center.into(), diameter_squared).next().is_none() {
                centers.insert(mark.center.into());
                kept.push(mark);
            }
        }
        kept
    }

    pub fn rect(&self) -> Rect {
        Rect::from_center_size(self.center, Vec2::splat(2.0 * RADIUS))
    }

    pub fn paint(&self, painter: &Painter, screen_from_scene: TSTransform, is_highlighted: bool) {
        let scale = screen_from_scene.scaling.max(MIN_SCALE);
        paint(painter, screen_from_scene * self.center, scale, self.is_refused_merge, is_highlighted);
    }
}

/// A circle with a cross for a refused merge, and with a slash otherwise.
pub fn paint(painter: &Painter, center: Pos2, scale: f32, is_refused_merge: bool, is_highlighted: bool) {
    let color = if is_highlighted {
        theme::text()
    } else if is_refused_merge {
        theme::removed()
    } else {
        theme::muted()
    };
    let stroke = Stroke::new(1.3 * scale, color);
    painter.circle(center, RADIUS * scale, theme::canvas(), stroke);
    let lines: &[Vec2] = if is_refused_merge { &[SLASH, BACKSLASH] } else { &[SLASH] };
    for &half in lines {
        painter.line_segment([center - half * scale, center + half * scale], stroke);
    }
}

/// Whether a data edge joins a clustered node and a rejected node, in either direction.
fn is_boundary(scene: &Scene, cluster_state: ClusterState, Link { from, to }: Link) -> bool {
    let is_clustered = |id| cluster_state.cluster_of(id).is_some() && scene.outline.groups.holding(id).is_some();
    let leaves_cluster = |inside, outside| is_clustered(inside) && cluster_state.rejection(outside).is_some();
    !from.is_control() && (leaves_cluster(from.node, to) || leaves_cluster(to, from.node))
}

/// The nearest place up the edge, or else down it, at which a mark covers no frame's header and no box.
fn clear_of_titles(scene: &Scene, edge: &RoutedEdge, wanted: Pos2) -> Option<Pos2> {
    const STEP: f32 = 6.0;
    const MOST_STEPS: i8 = 24;
    let is_clear = |center: &Pos2| {
        let mark = Rect::from_center_size(*center, Vec2::splat(2.0 * RADIUS));
        let covers_header = |frame: usize| mark.top() < scene.frames[frame].rect.top() + FRAME_HEADER - STEP;
        !scene.frames_in(mark).any(covers_header) && scene.tiles_in(mark).next().is_none()
    };
    let steps = (1..=MOST_STEPS).map(|step| -step).chain(1..=MOST_STEPS);
    let others = steps.filter_map(|step| edge.route.at_height(wanted.y + STEP * f32::from(step)));
    [wanted].into_iter().chain(others).find(is_clear)
}

/// Above the frame of the consumer's cluster if the edge enters that frame, or else above the edge's end.
fn position(scene: &Scene, edge: &RoutedEdge, consumer: NodeId) -> Option<Pos2> {
    let route = &edge.route;
    let end = route.points().last()?.at;
    if let Some(group) = scene.outline.groups.holding(consumer)
        && let Some(scope) = scene.outline.scopes.of_group(group)
        && let Some(frame) = scene.frame_of(scope)
        && !frame.contains_rect(scene.tiles[edge.from].rect)
        && let Some(entry) = route.at_height(frame.top() - CLEARANCE).or_else(|| route.at_height(frame.top()))
    {
        return Some(entry);
    }
    Some(route.at_height(end.y - CLEARANCE).unwrap_or(end))
}
