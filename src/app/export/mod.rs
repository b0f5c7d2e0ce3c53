//! Pictures as files, for `passlens render` and for the window.

mod error;
mod png;
mod svg;
mod walk;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use egui::Rect;
use itertools::Itertools;

use self::error::PictureError;
pub use self::png::icon;
use super::{
    canvas::{
        dot, print,
        print::{Heading, Printer},
    },
    state::{Analysis, Document, Showing, saved_view},
    tasks::SceneCache,
};
use crate::{
    base::words,
    engine::{
        ir::BodyId,
        trace::{Step, Swap, Tally},
    },
    formats::{
        Staged,
        workspace::{View, Workspace},
    },
    scene::{Filter, Folds, Outline, Scene},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Svg,
    Png,
    Dot,
    Html,
}

impl Format {
    // BRIDGE
    pub fn of(path: &Path) -> Result<Self, String> {
        Self::from_ending(path).map_err(|error| error.to_string())
    }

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

/// What the command line asks for, over the workspace's view.
pub struct Request<'a> {
    pub step: Option<&'a str>,
    pub around: Option<&'a str>,
    pub function: Option<&'a str>,
    pub is_unfolded: bool,
    pub opened: &'a [String],
    pub is_light: bool,
}

// BRIDGE
pub fn render(
    workspace: Workspace,
    request: &Request,
    output: &Path,
    announce: impl Fn(String),
) -> Result<Vec<String>, String> {
    render_workspace(workspace, request, output, announce).map_err(|error| error.to_string())
}

/// `announce` is told what is being done. Returns warnings.
pub fn render_workspace(
    workspace: Workspace,
    request: &Request,
    output: &Path,
    announce: impl Fn(String),
) -> Result<Vec<String>, PictureError> {
    let format = Format::from_ending(output)?;
    if let Some(cause) = workspace.lost() {
        return Err(PictureError::LostModel { cause });
    }
    let model = Analysis::read(&workspace.origin, &workspace.config)?;
    let mut warnings = [model.warnings.clone(), workspace.warnings(workspace.has_changed(&model))].concat();
    let (Workspace { origin, config, view, lesson, .. }, never) = (workspace, &AtomicBool::new(false));
    let mut document = Document::new(Analysis::new(origin, model, config, never, &announce)?);
    document.lesson = lesson;
    document.analysis.inputs().guard(output)?;
    announce(format!("Drawing {}", output.display()));
    let run = &document.analysis.run;
    warnings.extend(run.problems.first().map(|problem| format!("no pass has run: {}", problem.message)));
    warnings.extend(run.halt.as_ref().map(|halt| format!("the walk ends early: {halt}")));

    let is_whole_run = request.step.is_none() && view.step.is_none() && format != Format::Html;
    let misfits = saved_view::restore(&view, &mut document);
    if request.step.is_none() {
        warnings.extend(misfits.iter().map(ToString::to_string));
    }
    if is_whole_run {
        document.seek_phase(document.trace().last_step());
        document.enter(busiest_body(&document));
    }
    follow(request, &mut document)?;
    if format == Format::Html {
        save(output, walk::page(document, request.is_light, never)?.as_bytes())?;
        return Ok(warnings);
    }

    let (scene, heading) = match is_whole_run {
        true => scene_of_run(&mut document),
        false => {
            let entry = SceneCache::default().entry(&document.analysis, document.phase_index(), document.body());
            (entry.scene(&document.options.folds, document.options.filter), heading(&document))
        }
    };
    if let Some(name) = request.around.filter(|_| document.selected_node().and_then(|id| scene.node_rect(id)).is_none())
    {
        return Err(PictureError::NotAtStep { name: name.to_owned() });
    }
    let (bytes, warning) = encode(&document, &scene, print::whole_area(&scene), &heading, format, request.is_light)?;
    save(output, &bytes)?;
    Ok(warnings.into_iter().chain(warning).collect())
}

fn follow(request: &Request, document: &mut Document) -> Result<(), PictureError> {
    let around = request.around.map(str::to_owned);
    let wanted = View {
        step: request.step.map(str::to_owned),
        function: request.function.map(str::to_owned),
        filter: around.as_ref().map(|_| "neighbours".to_owned()),
        select: around,
        ..View::default()
    };
    if let Some(misfit) = saved_view::restore(&wanted, document).into_iter().next() {
        return Err(misfit.into());
    }
    let (graph, mut revealed) = (&document.cursor.graph, Vec::from_iter(document.selected_node()));
    for scope in request.opened {
        let prefix = format!("{}/", scope.trim().trim_end_matches('/'));
        let mut inside = graph.all_ids().filter(|&id| graph[id].name.starts_with(&prefix)).peekable();
        if inside.peek().is_none() {
            return Err(PictureError::NoSuchScope { prefix: prefix.clone() });
        }
        revealed.extend(inside);
    }
    if request.is_unfolded {
        document.options.folds = Folds::all(true);
    } else if !revealed.is_empty() {
        document.options.folds.reveal(revealed);
    }
    Ok(())
}

/// The window's picture, as far as it is in `view`. Returns warnings.
pub(super) fn view(
    document: Document,
    scene: &Arc<Scene>,
    view: Rect,
    is_light: bool,
    output: &Path,
    cancelled: &AtomicBool,
) -> Result<Vec<String>, PictureError> {
    let area = Some(view.intersect(print::whole_area(scene))).filter(Rect::is_positive).unwrap_or(view);
    let (bytes, warning) = match Format::from_ending(output)? {
        Format::Html => (walk::page(document, is_light, cancelled)?.into_bytes(), None),
        format => encode(&document, scene, area, &heading(&document), format, is_light)?,
    };
    if !cancelled.load(Ordering::Relaxed) {
        save(output, &bytes)?;
    }
    Ok(warning.into_iter().collect())
}

fn save(path: &Path, bytes: &[u8]) -> Result<(), PictureError> {
    Ok(Staged::write(path, |out| out.write_all(bytes))?.commit()?)
}

/// Also returns a warning.
fn encode(
    document: &Document,
    scene: &Arc<Scene>,
    area: Rect,
    heading: &Heading,
    format: Format,
    is_light: bool,
) -> Result<(Vec<u8>, Option<String>), PictureError> {
    let (mut printer, mut bytes) = (Printer::new(is_light), Vec::new());
    if format == Format::Dot {
        dot::write(document, scene, heading, &mut bytes)?;
        return Ok((bytes, None));
    }
    let mut sheet = printer.print(document, scene, area, Some(heading))?;
    if format == Format::Png {
        sheet.hotspots.clear();
        return Ok(png::encode(&svg::document(sheet, &heading.title))?);
    }
    Ok((svg::document(sheet, &heading.title).into_bytes(), None))
}

/// The body in which the run does most, of those that are left.
fn busiest_body(document: &Document) -> Option<BodyId> {
    let (trace, graph) = (document.trace(), &document.cursor.graph);
    let subjects = (0..trace.rewrites.len()).filter_map(|rewrite| trace.reason_for(rewrite).subject.node());
    let is_left = |body: &Option<BodyId>| {
        body.is_none_or(|body| !graph.is_dropped(&graph.body(body).name)) && graph.ids_in(*body).next().is_some()
    };
    let counts = subjects.map(|id| graph.body_of(id)).counts().into_iter().filter(|(body, _)| is_left(body));
    counts.max_by_key(|&(body, count)| (count, std::cmp::Reverse(body))).map_or(document.body(), |(body, _)| body)
}

fn title(document: &Document, position: &str) -> String {
    let function = document.body().map(|body| format!(" · in {}", document.cursor.graph.body(body).name));
    format!("{} · {position}{}", document.analysis.heading(), function.unwrap_or_default())
}

/// `12 → 20 nodes, 0 → 4 transposes`
fn tallies(Swap { before, after }: Swap<Tally>) -> String {
    let figure = |before: usize, after: usize, noun| match before == after {
        true => words::count(after, noun),
        false => format!("{} → {}", words::grouped(before), words::count(after, noun)),
    };
    format!(
        "{}, {}",
        figure(before.nodes, after.nodes, "node"),
        figure(before.transposes, after.transposes, "transpose")
    )
}

fn tally_at(document: &Document, step: Step) -> Tally {
    document.trace().phase_at(step).map_or(document.trace().original, |phase| phase.tally)
}

fn heading(document: &Document) -> Heading {
    let reason = document.rewrite().map(|rewrite| document.trace().reason_for(rewrite).message.as_str());
    let text = reason.or(document.caption()).or(document.phase().map(|phase| phase.info.purpose));
    let original = Swap { before: document.trace().original, after: document.trace().original };
    let position =
        document.describe_position() + if document.showing() == Showing::Before { " · before it" } else { "" };
    Heading {
        title: title(document, &position),
        text: text.map_or_else(|| tallies(original), |text| text.replace('`', "")),
    }
}

fn scene_of_run(document: &mut Document) -> (Arc<Scene>, Heading) {
    let Analysis { run, hierarchy, .. } = &*document.analysis.clone();
    let outline = Arc::new(Outline::of_run(run, &mut document.cursor.clone(), hierarchy, document.body()));
    // A folded cluster would hide what the run has put into it.
    for scope in (0..outline.groups.all.len()).filter_map(|group| outline.scopes.of_group(group)) {
        let is_open = document.options.folds.open_by_default || matches!(document.options.filter, Filter::Focus(..));
        document.options.folds.chosen.entry(outline.scopes.all[scope].path.clone()).or_insert(is_open);
    }
    let passes = run.trace.passes.iter().filter(|record| !run.trace.rewrites_of(record).is_empty());
    let tallies = tallies(Swap { before: run.trace.original, after: tally_at(document, document.step()) });
    let text = passes.map(|record| format!("{}: {}", record.pass.title, record.summary)).chain([tallies]).join(" · ");
    let title = title(document, if run.trace.passes.is_empty() { "Original" } else { "The whole run" });
    (
        Arc::new(Scene::new(outline, &run.cursor.graph, &document.options.folds, document.options.filter)),
        Heading { title, text },
    )
}
