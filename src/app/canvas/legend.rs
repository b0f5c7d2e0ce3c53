//! The legend of a printed picture: a sample of each mark that the picture has, with its meaning.

use egui::{Align2, Color32, Painter, Pos2, Rect, Shape, Stroke, StrokeKind, vec2};
use itertools::Itertools;

use super::{
    at_step::SceneAtStep,
    cut_marks::{self, CutMark},
    edge_appearance::EdgeAppearance,
    tile_appearance::TileAppearance,
};
use crate::{app::style::theme, engine::trace::Change};

pub const SAMPLE_WIDTH: f32 = 18.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Sample {
    Fill(Color32),
    Stripe(Color32),
    Stack,
    Frame(Color32),
    Line { color: Color32, is_dashed: bool },
    Cut { is_refused_merge: bool },
}

pub type Legend = Vec<(String, Sample)>;

pub fn of_picture(at_step: SceneAtStep) -> Legend {
    let scene = at_step.scene;
    let mut marks = Vec::new();
    for tile in scene.tiles.iter().filter(|tile| at_step.shows(tile)) {
        let appearance = TileAppearance::new(at_step, tile, 1.0);
        for change in [Change::Added, Change::Removed, Change::Changed] {
            let color = theme::of_change(change);
            if appearance.change == Some(change)
                || (appearance.is_scope && appearance.tags.iter().any(|tag| tag.color == color))
            {
                marks.push((change_name(change), Sample::Fill(color)));
            }
        }
        if appearance.is_faulty {
            marks.push(("part of a problem", Sample::Frame(theme::removed())));
        }
        if appearance.is_scope {
            marks.push(("folded nodes", Sample::Stack));
        }
        match appearance.stripe.filter(|_| at_step.colours_by_changes()) {
            Some(color) if color == theme::removed() => marks.push(("rejected, or stays", Sample::Stripe(color))),
            Some(color) => marks.push(("a cluster, or a candidate for one", Sample::Stripe(color))),
            None => {}
        }
    }
    if let Some(group) = scene.frames.iter().find_map(|frame| scene.outline.scopes.all[frame.scope].group) {
        marks.push(("a cluster", Sample::Frame(at_step.cluster_color(group))));
    }
    for (index, edge) in scene.edges.iter().enumerate() {
        marks.extend(EdgeAppearance::new(at_step, edge).and_then(|appearance| of_edge(&appearance)));
        if let Some(CutMark { is_refused_merge, .. }) = CutMark::on(at_step, index, edge) {
            let name = if is_refused_merge { "a refused merge" } else { "a cluster ends" };
            marks.push((name, Sample::Cut { is_refused_merge }));
        }
    }
    let marks = marks.into_iter().unique_by(|&(name, _)| name).map(|(name, sample)| (name.to_owned(), sample));
    marks.chain(at_step.document.legend().into_iter().map(|(name, color)| (name, Sample::Fill(color)))).collect()
}

fn change_name(change: Change) -> &'static str {
    match change {
        Change::Added => "+ inserted",
        Change::Removed => "− removed",
        Change::Changed => "~ changed",
    }
}

fn of_edge(&EdgeAppearance { color, is_dashed, .. }: &EdgeAppearance) -> Option<(&'static str, Sample)> {
    let name = match color {
        _ if is_dashed && color.is_opaque() => "control edge",
        _ if is_dashed => "removed edge",
        _ if color == theme::channels_first() => "channels-first tensor",
        _ if color == theme::looping() => "back edge of a loop",
        _ if color == theme::batch() => "has the batch axis",
        _ if color == theme::edge() => "tensor, wider if larger",
        _ => return None,
    };
    Some((name, Sample::Line { color, is_dashed }))
}

impl Sample {
    pub fn paint(self, painter: &Painter, left: Pos2) {
        let rect = Align2::LEFT_CENTER.anchor_size(left, vec2(SAMPLE_WIDTH, 11.0));
        let plain_box = |rect: Rect| {
            painter.rect(rect, 2.0, theme::card(), Stroke::new(1.0, theme::outline()), StrokeKind::Inside);
        };
        match self {
            Self::Fill(color) => {
                painter.rect_filled(rect, 2.0, color);
            }
            Self::Stripe(color) => {
                plain_box(rect);
                painter.rect_filled(rect.shrink(2.0).with_max_x(rect.left() + 5.0), 1.0, color);
            }
            Self::Stack => {
                plain_box(rect.translate(vec2(2.0, 2.0)));
                plain_box(rect);
            }
            Self::Frame(color) => {
                painter.rect(rect, 3.0, color.gamma_multiply(0.11), Stroke::new(1.2, color), StrokeKind::Inside);
            }
            Self::Line { color, is_dashed: true } => {
                painter.extend(Shape::dashed_line(&[rect.left_center(), rect.right_center()], (1.4, color), 4.0, 3.0));
            }
            Self::Line { color, .. } => {
                painter.line_segment([rect.left_center(), rect.right_center()], (2.0, color));
            }
            Self::Cut { is_refused_merge } => cut_marks::paint(painter, rect.center(), 0.85, is_refused_merge, false),
        }
    }
}
