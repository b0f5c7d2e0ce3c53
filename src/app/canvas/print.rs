//! The canvas without a window. The same code paints it, and its shapes are kept for a file.

use std::sync::Arc;

use egui::{
    Align2, Color32, Context, FontId, Painter, Pos2, RawInput, Rect, Shape, Theme, Ui, Vec2, emath::TSTransform,
    epaint::ClippedShape, pos2, text::LayoutJob, vec2,
};

use super::{
    at_step::SceneAtStep, legend, legend::Legend, panes::PaneRects, picture::Picture, step_cache::StepCache,
    targets::Target, vectorized::PRINTED_TITLE_BAND_HEIGHT,
};
use crate::{
    app::{
        state::{Document, Transition},
        style::theme,
    },
    base::words,
    engine::ir::NodeId,
    scene::Scene,
};

/// The shapes of all boxes are in memory at once.
const MAX_BOXES: usize = 100_000;
const MAX_NAMED_NODES: usize = 12_000;
/// Room for the labels beside the outermost edges.
const SCENE_MARGIN: Vec2 = vec2(44.0, 24.0);
/// egui's screen is this much larger than two panes, so that it cuts nothing off.
const SPARE_SCREEN: Vec2 = Vec2::splat(4000.0);

const MIN_HEADING_WIDTH: f32 = 760.0;
const HEADING_SIDE_MARGIN: f32 = 20.0;
const HEADING_TOP_MARGIN: f32 = 14.0;
const HEADING_BOTTOM_MARGIN: f32 = 8.0;
const PARAGRAPH_GAP: f32 = 6.0;
const MAX_LINE_WIDTH: f32 = 900.0;
const MAX_PARAGRAPH_CHARS: usize = 2000;
const MAX_PARAGRAPH_LINES: usize = 8;

const LEGEND_ROW_HEIGHT: f32 = 18.0;
/// From the left of a sample to its name.
const LEGEND_NAME_INDENT: f32 = legend::SAMPLE_WIDTH + 6.0;
/// What an entry of the legend takes beside its name: the sample and the gaps.
const LEGEND_ENTRY_PADDING: f32 = LEGEND_NAME_INDENT + 16.0;

#[derive(Debug, thiserror::Error)]
#[error(
    "the picture would have {} boxes, and the limit is {}; fold scopes, show a node's neighbours, or write .dot",
    words::grouped(*count),
    words::grouped(MAX_BOXES)
)]
pub struct TooManyBoxes {
    count: usize,
}

pub struct Heading {
    pub title: String,
    pub text: String,
    /// What the run was for, and what it came to.
    pub conclusion: Vec<String>,
}

/// A part of a picture that has a tooltip.
pub struct Hotspot {
    pub rect: Rect,
    pub tooltip: String,
    /// Empty for a name scope or an edge.
    pub nodes: Vec<NodeId>,
}

/// A printed picture.
pub struct Sheet {
    pub size: Vec2,
    pub background: Color32,
    pub shapes: Vec<ClippedShape>,
    pub hotspots: Vec<Hotspot>,
    pub sheet_from_scene: TSTransform,
}

pub struct Printer {
    ctx: Context,
    step_cache: StepCache,
}

/// The area that shows all of a scene.
pub fn whole_area(scene: &Scene) -> Rect {
    scene.bounds.expand2(SCENE_MARGIN)
}

impl Printer {
    /// Also sets the theme of this thread.
    pub fn new(is_light: bool) -> Self {
        let ctx = Context::default();
        theme::install(&ctx);
        ctx.set_theme(if is_light { Theme::Light } else { Theme::Dark });
        theme::follow(&ctx);
        Self { ctx, step_cache: StepCache::default() }
    }

    pub fn legend(&mut self, document: &Document, scene: &Arc<Scene>) -> Legend {
        legend::of_picture(SceneAtStep::new(document, scene, &self.step_cache.get(document, scene).scope_summaries))
    }

    /// A sheet with nothing but a legend.
    pub fn print_legend(&mut self, legend: Legend, width: f32) -> Sheet {
        let mut height = 0.0;
        let input =
            RawInput { screen_rect: Some(Rect::from_min_size(Pos2::ZERO, SPARE_SCREEN)), ..RawInput::default() };
        let mut output = self.ctx.run_ui(input, |ui| height = paint_legend(ui.painter(), legend.clone(), 0.0, width));
        output.textures_delta.clear();
        Sheet {
            size: vec2(width, height),
            background: theme::panel(),
            shapes: output.shapes,
            hotspots: Vec::new(),
            sheet_from_scene: TSTransform::IDENTITY,
        }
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
        if count >= MAX_BOXES {
            return Err(TooManyBoxes { count });
        }
        let mut sheet = Sheet {
            size: Vec2::ZERO,
            background: theme::canvas(),
            shapes: Vec::new(),
            hotspots: Vec::new(),
            sheet_from_scene: TSTransform::IDENTITY,
        };
        let screen = Rect::from_min_size(Pos2::ZERO, area.size() * 2.0 + SPARE_SCREEN);
        let input = RawInput { screen_rect: Some(screen), ..RawInput::default() };
        let mut output =
            self.ctx.run_ui(input, |ui| paint(&mut self.step_cache, ui, document, scene, area, heading, &mut sheet));
        output.textures_delta.clear();
        sheet.shapes = output.shapes;
        Ok(sheet)
    }
}

/// Fills in all of `sheet` but its shapes, which egui collects.
fn paint(
    step_cache: &mut StepCache,
    ui: &mut Ui,
    document: &Document,
    scene: &Arc<Scene>,
    area: Rect,
    heading: Option<&Heading>,
    sheet: &mut Sheet,
) {
    let pane_count = if document.is_split() { 2.0 } else { 1.0 };
    let title_band = if document.is_split() { PRINTED_TITLE_BAND_HEIGHT } else { 0.0 };
    let min_width = if heading.is_some() { MIN_HEADING_WIDTH } else { 0.0 };
    let width = (pane_count * area.width()).max(min_width).ceil();
    let step_data = step_cache.get(document, scene);
    let at_step = SceneAtStep { is_printed: true, ..SceneAtStep::new(document, scene, &step_data.scope_summaries) };
    let top = match heading {
        Some(heading) => paint_heading(ui.painter(), heading, legend::of_picture(at_step), width),
        None => 0.0,
    };
    let canvas = Rect::from_min_size(pos2(0.0, top), vec2(width, (area.height() + title_band).ceil()));
    let center_in_pane = |pane: Rect| {
        TSTransform::from_translation((pane.center_top() + vec2(0.0, title_band) - area.center_top()).round())
    };

    let at_rest = Transition::default();
    let picture = step_data.picture(at_step, &at_rest, PaneRects::new(canvas, document), center_in_pane);
    picture.paint(ui, None);
    sheet.size = canvas.max.to_vec2();
    sheet.sheet_from_scene = picture.screen_from_scene;
    // A picture that stands alone can be searched for any node's name. A web page has too many pictures for that.
    let names_folded_nodes = heading.is_some() && scene.outline.boxed.len() <= MAX_NAMED_NODES;
    let hotspots = picture.targets().filter_map(|(target, rect)| hotspot(&picture, target, rect, names_folded_nodes));
    sheet.hotspots = hotspots.collect();
}

fn hotspot(picture: &Picture, target: Target, rect: Rect, names_folded_nodes: bool) -> Option<Hotspot> {
    let SceneAtStep { scene, document, .. } = picture.at_step;
    match target {
        // Nothing opens or folds in a file.
        Target::Toggle(_) => None,
        Target::Edge(edge) => {
            let link = picture.link_of(edge)?;
            let mut tooltip = picture.describe(target);
            for remark in document.reasons_at(link) {
                tooltip.push('\n');
                tooltip.push_str(&remark.message.replace('`', ""));
            }
            Some(Hotspot { rect, tooltip, nodes: Vec::new() })
        }
        Target::Tile(_) | Target::PerElementTile(_) | Target::FrameHeader(_) => {
            if let Some(group) = picture.group_at(target) {
                let nodes = Vec::from_iter(picture.at_step.representative(group));
                Some(Hotspot { rect, tooltip: picture.describe(target), nodes })
            } else if let Some(scope) = picture.scope_at(target) {
                let mut tooltip = scene.outline.scopes.all[scope].name.to_string();
                if names_folded_nodes && let Target::Tile(tile) = target {
                    for &id in scene.tiles[tile].members.iter() {
                        tooltip.push('\n');
                        tooltip.push_str(&document.cursor.graph[id].name);
                    }
                }
                Some(Hotspot { rect, tooltip, nodes: Vec::new() })
            } else {
                let nodes = scene.tiles[target.tile()?].members.to_vec();
                Some(Hotspot { rect, tooltip: picture.describe(target), nodes })
            }
        }
    }
}

/// Returns the heading's height.
fn paint_heading(painter: &Painter, heading: &Heading, legend: Legend, width: f32) -> f32 {
    // The background lies behind the text, but its height is known only after the text.
    let background = painter.add(Shape::Noop);
    let mut bottom = HEADING_TOP_MARGIN;
    bottom += paint_paragraph(painter, &heading.title, theme::bold(15.0), theme::text(), bottom, width);
    bottom += paint_paragraph(painter, &heading.text, theme::regular(12.5), theme::muted(), bottom, width);
    for line in &heading.conclusion {
        bottom += paint_paragraph(painter, line, theme::regular(12.5), theme::text(), bottom, width);
    }
    bottom = paint_legend(painter, legend, bottom, width);
    let height = (bottom + HEADING_BOTTOM_MARGIN).round();
    let rect = Rect::from_min_size(Pos2::ZERO, vec2(width, height));
    painter.set(background, Shape::rect_filled(rect, 0.0, theme::panel()));
    height
}

/// Returns the paragraph's height, with the gap below it.
fn paint_paragraph(painter: &Painter, text: &str, font: FontId, color: Color32, top: f32, sheet_width: f32) -> f32 {
    let line_width = (sheet_width - 2.0 * HEADING_SIDE_MARGIN).min(MAX_LINE_WIDTH);
    let mut job = LayoutJob::simple(text.chars().take(MAX_PARAGRAPH_CHARS).collect(), font, color, line_width);
    job.wrap.max_rows = MAX_PARAGRAPH_LINES;
    let galley = painter.layout_job(job);
    let height = galley.size().y + PARAGRAPH_GAP;
    painter.galley(pos2(HEADING_SIDE_MARGIN, top), galley, color);
    height
}

/// Returns the y of the legend's bottom.
fn paint_legend(painter: &Painter, legend: Legend, top: f32, sheet_width: f32) -> f32 {
    let mut bottom = top;
    // No room is left at the right edge, so the first entry starts a row.
    let mut left = sheet_width;
    for (name, sample) in legend {
        let galley = painter.layout_no_wrap(name, theme::regular(theme::SMALL), theme::muted());
        if left + galley.size().x + LEGEND_NAME_INDENT > sheet_width - HEADING_SIDE_MARGIN {
            left = HEADING_SIDE_MARGIN;
            bottom += LEGEND_ROW_HEIGHT;
        }
        let start = pos2(left, bottom - LEGEND_ROW_HEIGHT / 2.0);
        sample.paint(painter, start);
        left += galley.size().x + LEGEND_ENTRY_PADDING;
        let name_rect = Align2::LEFT_CENTER.anchor_size(start + vec2(LEGEND_NAME_INDENT, 0.0), galley.size());
        painter.galley(name_rect.min, galley, theme::muted());
    }
    bottom
}
