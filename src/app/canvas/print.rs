//! The canvas without a window. The same code paints it, and its shapes are kept for a file.

use std::sync::Arc;

use egui::{
    Align2, Color32, Context, Painter, Pos2, RawInput, Rect, Theme, Ui, Vec2, emath::TSTransform, epaint::ClippedShape,
    pos2, text::LayoutJob, vec2,
};
use itertools::Itertools;

use super::{Canvas, Target, batch::PRINTED_TITLES_END, looks::Moment, panes, picture::Picture};
use crate::{
    app::{
        state::{Document, Transition},
        style::theme,
    },
    base::words,
    engine::{ir::NodeId, trace::Change},
    scene::Scene,
};

/// All their shapes are in memory at once.
const MOST_BOXES: usize = 100_000;
const MARGIN: f32 = 20.0;
/// A heading needs this width.
const NARROWEST: f32 = 560.0;
const LONGEST_LINE: f32 = 900.0;

#[derive(Debug, thiserror::Error)]
#[error(
    "the picture would have {} boxes, and the limit is {}; fold scopes, show a node's neighbours, or write .dot",
    words::grouped(*count),
    words::grouped(MOST_BOXES)
)]
pub struct TooManyBoxes {
    count: usize,
}

pub struct Heading {
    pub title: String,
    pub text: String,
}

/// A part of a picture that says more when it is pointed at.
pub struct Hotspot {
    pub rect: Rect,
    pub tip: String,
    /// Empty for a folded scope.
    pub nodes: Vec<NodeId>,
}

pub struct Sheet {
    pub size: Vec2,
    pub ground: Color32,
    pub shapes: Vec<ClippedShape>,
    pub hotspots: Vec<Hotspot>,
    pub sheet_from_scene: TSTransform,
}

pub struct Printer {
    ctx: Context,
    canvas: Canvas,
}

/// With room for the labels beside the outermost edges.
pub fn whole(scene: &Scene) -> Rect {
    scene.bounds.expand2(vec2(44.0, 24.0))
}

impl Printer {
    /// The theme then holds for this thread.
    pub fn new(is_light: bool) -> Self {
        let ctx = Context::default();
        theme::install(&ctx);
        ctx.set_theme(if is_light { Theme::Light } else { Theme::Dark });
        theme::follow(&ctx);
        Self { ctx, canvas: Canvas::default() }
    }

    /// `area` is in the scene.
    pub fn print(
        &mut self,
        document: &Document,
        scene: &Arc<Scene>,
        area: Rect,
        heading: Option<&Heading>,
    ) -> Result<Sheet, TooManyBoxes> {
        let count = scene.tiles_in(area).count();
        if count >= MOST_BOXES {
            return Err(TooManyBoxes { count });
        }
        let mut sheet = Sheet {
            size: Vec2::ZERO,
            ground: theme::canvas(),
            shapes: Vec::new(),
            hotspots: Vec::new(),
            sheet_from_scene: TSTransform::IDENTITY,
        };
        let input = RawInput {
            screen_rect: Some(Rect::from_min_size(Pos2::ZERO, area.size() * 2.0 + Vec2::splat(4000.0))),
            ..RawInput::default()
        };
        let mut output =
            self.ctx.run_ui(input, |ui| paint(&mut self.canvas, ui, document, scene, area, heading, &mut sheet));
        output.textures_delta.clear();
        Ok(Sheet { shapes: output.shapes, ..sheet })
    }
}

fn paint(
    canvas: &mut Canvas,
    ui: &mut Ui,
    document: &Document,
    scene: &Arc<Scene>,
    area: Rect,
    heading: Option<&Heading>,
    sheet: &mut Sheet,
) {
    let (sides, titles) = if document.is_split() { (2.0, PRINTED_TITLES_END) } else { (1.0, 0.0) };
    let width = (sides * area.width()).max(heading.map_or(0.0, |_| NARROWEST)).ceil();
    let top = heading.map_or(0.0, |heading| paint_heading(ui.painter(), document, scene, heading, width));
    let all = Rect::from_min_size(pos2(0.0, top), vec2(width, (area.height() + titles).ceil()));
    let (left, right) = if document.is_split() { panes(all) } else { (all, all) };
    let place = |pane: Rect| {
        (pane, TSTransform::from_translation((pane.center_top() + vec2(0.0, titles) - area.center_top()).round()))
    };

    let (kept, transition) = (canvas.per_step(document, scene), Transition::default());
    let now = Moment { is_printed: true, ..Moment::new(document, scene, &kept.digests) };
    let picture = kept.picture(now, &transition, [left, right].map(place));
    picture.paint(ui, None);
    (sheet.size, sheet.sheet_from_scene, sheet.hotspots) =
        (all.max.to_vec2(), picture.screen_from_scene, hotspots(&picture));
}

fn hotspots(picture: &Picture) -> Vec<Hotspot> {
    let Moment { scene, document, .. } = picture.moment;
    let hotspot = |(target, rect)| {
        let (tip, nodes) = match (target, picture.cluster_at(target), picture.scope_at(target)) {
            (Target::Toggle(_), ..) => return None,
            (_, Some((_, group)), _) => {
                (picture.describe(target), picture.moment.spokesman(group).into_iter().collect())
            }
            (_, _, Some(scope)) => (scene.outline.scopes.all[scope].name.to_string(), Vec::new()),
            (Target::Edge(edge), ..) => {
                let link = picture.link_of(edge)?;
                let reasons = document.reasons_at(link).into_iter().map(|remark| remark.message.replace('`', ""));
                ([picture.describe(target)].into_iter().chain(reasons).join("\n"), Vec::new())
            }
            (Target::Tile(tile) | Target::Twin(tile), ..) => {
                (picture.describe(target), scene.tiles[tile].members.to_vec())
            }
            _ => return None,
        };
        Some(Hotspot { rect, tip, nodes })
    };
    picture.targets().filter_map(hotspot).collect()
}

/// Returns its height.
fn paint_heading(painter: &Painter, document: &Document, scene: &Scene, heading: &Heading, width: f32) -> f32 {
    let (ground, mut bottom) = (painter.add(egui::Shape::Noop), 14.0);
    for (text, font, color) in
        [(&heading.title, theme::bold(15.0), theme::text()), (&heading.text, theme::regular(12.5), theme::muted())]
    {
        let mut job =
            LayoutJob::simple(text.chars().take(2000).collect(), font, color, (width - 2.0 * MARGIN).min(LONGEST_LINE));
        job.wrap.max_rows = 8;
        let galley = painter.layout_job(job);
        let top = bottom;
        bottom += galley.size().y + 6.0;
        painter.galley(pos2(MARGIN, top), galley, color);
    }
    let changes = [(Change::Added, "+ inserted"), (Change::Removed, "− removed"), (Change::Changed, "~ changed")];
    let changes = changes.map(|(change, word)| (word.to_owned(), theme::of_change(change)));
    let legend = changes.into_iter().filter(|_| scene.outline.has_changes()).chain(document.legend());
    let mut left = width;
    for (name, color) in legend {
        let galley = painter.layout_no_wrap(name, theme::regular(theme::SMALL), theme::muted());
        if left + galley.size().x + 14.0 > width - MARGIN {
            (left, bottom) = (MARGIN, bottom + 18.0);
        }
        let start = pos2(left, bottom - 9.0);
        painter.rect_filled(Align2::LEFT_CENTER.anchor_size(start, Vec2::splat(10.0)), 2.0, color);
        left += galley.size().x + 30.0;
        painter.galley(Align2::LEFT_CENTER.anchor_size(start + vec2(14.0, 0.0), galley.size()).min, galley, color);
    }
    let height = (bottom + 8.0).round();
    painter.set(
        ground,
        egui::Shape::rect_filled(Rect::from_min_size(Pos2::ZERO, vec2(width, height)), 0.0, theme::panel()),
    );
    height
}
