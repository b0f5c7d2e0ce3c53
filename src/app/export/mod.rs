//! Pictures as files, for `passlens render` and for the window.

mod conclusion;
mod error;
mod headings;
mod png;
mod request;
mod svg;
mod web_page;
mod whole_run;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use egui::Rect;

use self::error::PictureError;
pub use self::{png::icon, request::Request};
use super::{
    canvas::{
        dot, print,
        print::{Heading, Printer},
    },
    state::{Analysis, Document, saved_view},
    tasks::SceneCache,
};
use crate::{
    engine::driver::advice::Effort,
    formats::{Staged, workspace::Workspace},
    scene::Scene,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Svg,
    Png,
    Dot,
    Html,
}

impl Format {
    pub fn from_ending(path: &Path) -> Result<Self, PictureError> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            Some("dot" | "gv") => Ok(Self::Dot),
            Some("html" | "htm") => Ok(Self::Html),
            _ => Err(PictureError::UnknownEnding { path: path.to_owned() }),
        }
    }
}

/// The contents of a file.
struct Encoded {
    bytes: Vec<u8>,
    warning: Option<String>,
}

impl Encoded {
    fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), warning: None }
    }

    fn save(&self, path: &Path) -> Result<(), PictureError> {
        let staged = Staged::write(path, |out| out.write_all(&self.bytes))?;
        Ok(staged.commit()?)
    }
}

/// Runs the workspace's passes and writes the picture. `announce` is told what is being done. Returns warnings.
pub fn render(
    workspace: Workspace,
    request: &Request,
    output: &Path,
    announce: impl Fn(String),
) -> Result<Vec<String>, PictureError> {
    let format = Format::from_ending(output)?;
    workspace.check_model_exists()?;
    let never_cancelled = AtomicBool::new(false);
    let model = Analysis::read(&workspace.origin, &workspace.config, &never_cancelled)?;
    let mut warnings = model.warnings.clone();
    warnings.extend(workspace.warnings(workspace.has_changed(&model)));

    let Workspace { origin, config, view, lesson, .. } = workspace;
    let mut document = Document::new(Analysis::new(origin, model, config, &never_cancelled, &announce)?);
    document.lesson = lesson;
    document.analysis.inputs().guard(output)?;
    announce("Looking for advice".to_owned());
    document.analysis.find_advice(Effort::Quick, &never_cancelled);
    announce(format!("Drawing {}", output.display()));
    warnings.extend(run_warnings(&document.analysis));

    let view_errors = saved_view::restore(&view, &mut document);
    if request.step.is_none() {
        warnings.extend(view_errors.iter().map(ToString::to_string));
    }
    // A lesson is told from its start.
    let is_at_step = request.step.is_some() || view.step.is_some() || document.lesson.is_some();
    let is_whole_run = request.step.is_none() && view.step.is_none() && format != Format::Html;
    if is_whole_run {
        whole_run::go_to_result(&mut document);
    }
    request.apply(&mut document)?;

    let encoded = if format == Format::Html {
        Encoded::new(web_page::write(document, is_at_step, request.is_light, &never_cancelled)?)
    } else {
        let (scene, heading) = if is_whole_run {
            (whole_run::scene(&mut document, format != Format::Dot), headings::of_run(&document))
        } else {
            (current_scene(&mut SceneCache::default(), &document), headings::of_step(&document))
        };
        request.check_node_is_shown(&document, &scene)?;
        encode_picture(&document, &scene, print::whole_area(&scene), &heading, format, request.is_light)?
    };
    encoded.save(output)?;
    if let Some(warning) = encoded.warning {
        warnings.push(warning);
    }
    Ok(warnings)
}

/// Says why the passes did not run, or did not run to the end.
fn run_warnings(analysis: &Analysis) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(problem) = analysis.run.problems.first() {
        warnings.push(format!("no pass has run: {}", problem.message));
    }
    if let Some(halt) = &analysis.run.halt {
        warnings.push(format!("the walk ends early: {halt}"));
    }
    warnings
}

/// Writes the window's picture, as far as it is in `view`. Returns warnings.
pub(super) fn view(
    document: Document,
    scene: &Arc<Scene>,
    view: Rect,
    is_light: bool,
    output: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, PictureError> {
    document.analysis.find_advice(Effort::Quick, cancelled);
    let is_at_step = document.phase().is_some() || document.lesson.is_some();
    let overlap = view.intersect(print::whole_area(scene));
    let area = if overlap.is_positive() { overlap } else { view };
    let encoded = match Format::from_ending(output)? {
        Format::Html => Encoded::new(web_page::write(document, is_at_step, is_light, cancelled)?),
        format => encode_picture(&document, scene, area, &headings::of_step(&document), format, is_light)?,
    };
    if !cancelled.load(Ordering::Relaxed) {
        encoded.save(output)?;
    }
    Ok(Vec::from_iter(encoded.warning))
}

/// The scene of the document's phase and body, as the document folds and filters it.
fn current_scene(scenes: &mut SceneCache, document: &Document) -> Arc<Scene> {
    let entry = scenes.entry(&document.analysis, document.phase_index(), document.body());
    entry.scene(&document.options.folds, document.options.filter)
}

/// One picture, as DOT, PNG or SVG.
fn encode_picture(
    document: &Document,
    scene: &Arc<Scene>,
    area: Rect,
    heading: &Heading,
    format: Format,
    is_light: bool,
) -> Result<Encoded, PictureError> {
    // DOT needs the printer too, since making one sets the theme.
    let mut printer = Printer::new(is_light);
    if format == Format::Dot {
        let mut bytes = Vec::new();
        dot::write(document, scene, heading, &mut bytes)?;
        return Ok(Encoded::new(bytes));
    }
    let mut sheet = printer.print(document, scene, area, Some(heading))?;
    if format == Format::Png {
        sheet.hotspots.clear();
        return Ok(png::encode(&svg::document(sheet, &heading.title))?);
    }
    Ok(Encoded::new(svg::document(sheet, &heading.title)))
}
