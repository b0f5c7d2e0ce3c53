//! The whole walk as one web page. `assets/walk.html` reads the data that is written here, by its field names.

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use egui::emath::TSTransform;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::{
    conclusion, current_scene,
    error::PictureError,
    headings::{compare_tallies, tally_at},
    svg,
};
use crate::{
    app::{
        canvas::{legend::Legend, print, print::Printer},
        state::{Document, Showing},
        style::{names::PROSE_NAME, theme},
        tasks::SceneCache,
    },
    engine::{
        ir::{BodyId, NodeId},
        trace::{Step, Trace, Weight},
    },
    scene::Scene,
};

const TEMPLATE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/walk.html"));
/// A phase gets a picture for each rewrite while that draws no more boxes than this. Else its rewrites share one.
const MAX_BOXES_IN_PHASE: usize = 12_000;
const LEGEND_WIDTH: f32 = 260.0;

#[derive(Serialize)]
struct PageData<'a> {
    title: String,
    /// The heading above the reasons for rewrites.
    why: &'static str,
    findings: Findings,
    /// The original graph comes first.
    phases: Vec<Phase>,
    remarks: Vec<Remark<'a>>,
    pictures: Vec<Picture>,
    /// The SVG elements of all pictures, each once.
    elements: Vec<String>,
}

/// What the page opens on.
#[derive(Serialize)]
struct Findings {
    summary: Vec<String>,
    places: Vec<FoundPlace>,
    advice: Vec<String>,
    /// A whole SVG that shows each mark of the pictures.
    legend: String,
}

#[derive(Serialize)]
struct FoundPlace {
    text: String,
    /// In the picture of the last phase.
    focus: Option<[f32; 4]>,
}

#[derive(Serialize)]
struct Phase {
    pass: &'static str,
    title: &'static str,
    purpose: &'static str,
    caption: Option<String>,
    progress: String,
    tallies: String,
    counts: String,
    whole: PageStep,
    rewrites: Vec<PageStep>,
}

/// What the page shows for a whole phase, or for one rewrite.
#[derive(Serialize)]
struct PageStep {
    picture: usize,
    /// Where to look in the picture: left, top, width and height.
    focus: Option<[f32; 4]>,
    /// An index among the remarks of the phase.
    remark: Option<usize>,
}

#[derive(Serialize)]
struct Remark<'a> {
    phase: usize,
    title: &'a str,
    text: &'a str,
    hint: Option<&'a str>,
    is_miss: bool,
    is_notable: bool,
    nodes: Vec<usize>,
}

#[derive(Serialize)]
struct Picture {
    size: [f32; 2],
    function: Option<String>,
    /// The picture's elements, as runs of consecutive indices: the first index of each run, and its length.
    runs: Vec<(usize, usize)>,
}

/// With `is_at_step`, the page opens on the document's step, and else on the findings.
pub fn write(
    mut document: Document,
    is_at_step: bool,
    is_light: bool,
    cancelled: &AtomicBool,
) -> Result<String, PictureError> {
    let analysis = document.analysis.clone();
    let trace = &analysis.run.trace;
    // Most of Grappler's dumps are like the one before, and count as skipped.
    let listed_phases = trace.phases.iter().positions(|phase| !phase.is_skipped()).collect_vec();
    let opening_phase = listed_phases.partition_point(|&index| Some(index) <= document.phase_index());

    document.selection = None;
    document.show(Showing::Diff);
    let mut builder = PageBuilder::new(document, is_light, cancelled);
    let mut phases = Vec::new();
    let original = None;
    for index in iter::once(original).chain(listed_phases.iter().copied().map(Some)) {
        if builder.is_cancelled() {
            break;
        }
        phases.push(builder.phase(index)?);
    }

    let data = PageData {
        findings: builder.findings()?,
        title: analysis.heading(),
        why: if analysis.is_recorded() { "What differs" } else { "Why" },
        phases,
        remarks: remarks(trace, &listed_phases),
        pictures: builder.pictures,
        elements: builder.elements.into_list(),
    };
    // Inside a script, only `<` could end it.
    let json = serde_json::to_string(&data)?.replace('<', "\\u003c");
    let start = if is_at_step || analysis.is_recorded() { opening_phase.to_string() } else { "null".to_owned() };
    // The data goes in last, so that nothing in it is taken for a placeholder.
    Ok(TEMPLATE
        .replacen("/*style*/", &css_variables(is_light), 1)
        .replacen("/*start*/", &start, 1)
        .replacen("/*data*/", &json, 1))
}

fn remarks<'a>(trace: &'a Trace, listed_phases: &[usize]) -> Vec<Remark<'a>> {
    let mut remarks = Vec::new();
    for (position, &index) in listed_phases.iter().enumerate() {
        for remark in &trace.remarks[trace.phases[index].remarks.clone()] {
            remarks.push(Remark {
                // The page's phase 0 is the original graph.
                phase: position + 1,
                title: remark.code.title,
                text: &remark.message,
                hint: remark.hint.map(|hint| hint.text),
                is_miss: remark.is_missed(),
                is_notable: remark.weight != Weight::Routine,
                nodes: remark.nodes().into_iter().map(|id| id.index()).collect(),
            });
        }
    }
    remarks
}

fn css_variables(is_light: bool) -> String {
    let colors = [
        ("canvas", theme::canvas()),
        ("panel", theme::panel()),
        ("card", theme::card()),
        ("current", theme::current()),
        ("border", theme::border()),
        ("lesson", theme::lesson()),
        ("text", theme::text()),
        ("muted", theme::muted()),
        ("link", theme::link()),
        ("primary", theme::primary()),
    ];
    let colors = colors.map(|(name, color)| format!("--{name}: {};", color.to_hex())).join(" ");
    let scheme = if is_light { "light" } else { "dark" };
    format!("{colors} --fonts: {}; color-scheme: {scheme};", svg::FONTS)
}

/// Numbers each distinct SVG element. Neighbouring steps share most of their elements.
#[derive(Default)]
struct ElementTable(HashMap<String, usize>);

impl ElementTable {
    /// Returns the elements' numbers, in the form of [`Picture::runs`].
    fn add(&mut self, elements: Vec<String>) -> Vec<(usize, usize)> {
        let mut runs = Vec::new();
        for element in elements {
            let unused = self.0.len();
            let number = *self.0.entry(element).or_insert(unused);
            match runs.last_mut() {
                Some((first, length)) if *first + *length == number => *length += 1,
                _ => runs.push((number, 1)),
            }
        }
        runs
    }

    fn into_list(self) -> Vec<String> {
        self.0.into_iter().sorted_unstable_by_key(|&(_, number)| number).map(|(element, _)| element).collect()
    }
}

struct DrawnPicture {
    index: usize,
    scene: Arc<Scene>,
    sheet_from_scene: TSTransform,
}

impl DrawnPicture {
    fn step(&self, subject: Option<NodeId>, remark: Option<usize>) -> PageStep {
        PageStep { picture: self.index, focus: subject.and_then(|id| self.focus_on(id)), remark }
    }

    fn focus_on(&self, id: NodeId) -> Option<[f32; 4]> {
        let rect = self.sheet_from_scene * self.scene.node_rect(id)?;
        Some([rect.left(), rect.top(), rect.width(), rect.height()].map(f32::round))
    }
}

/// Steps through the document and draws its pictures.
struct PageBuilder<'a> {
    document: Document,
    cancelled: &'a AtomicBool,
    printer: Printer,
    scenes: SceneCache,
    pictures: Vec<Picture>,
    elements: ElementTable,
    /// The marks of all pictures so far.
    legend: Legend,
    /// By body: the picture at the end of the current phase, which earlier phases share if they look the same.
    phase_ends: HashMap<Option<BodyId>, DrawnPicture>,
}

impl<'a> PageBuilder<'a> {
    fn new(document: Document, is_light: bool, cancelled: &'a AtomicBool) -> Self {
        Self {
            document,
            cancelled,
            printer: Printer::new(is_light),
            scenes: SceneCache::default(),
            pictures: Vec::new(),
            elements: ElementTable::default(),
            legend: Legend::new(),
            phase_ends: HashMap::default(),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    fn draw(&mut self) -> Result<DrawnPicture, PictureError> {
        let document = &self.document;
        let scene = current_scene(&mut self.scenes, document);
        let sheet = self.printer.print(document, &scene, print::whole_area(&scene), None)?;
        let drawn = DrawnPicture { index: self.pictures.len(), scene, sheet_from_scene: sheet.sheet_from_scene };
        self.pictures.push(Picture {
            size: sheet.size.into(),
            function: document.body().map(|body| document.function_title(body, PROSE_NAME)),
            runs: self.elements.add(svg::elements(sheet)),
        });
        Ok(drawn)
    }

    /// The document must be at the end of a phase.
    fn phase_end_picture(&mut self) -> Result<&DrawnPicture, PictureError> {
        let body = self.document.body();
        if !self.phase_ends.contains_key(&body) {
            let drawn = self.draw()?;
            for mark in self.printer.legend(&self.document, &drawn.scene) {
                if !self.legend.iter().any(|(name, _)| *name == mark.0) {
                    self.legend.push(mark);
                }
            }
            self.phase_ends.insert(body, drawn);
        }
        Ok(&self.phase_ends[&body])
    }

    /// The document must be at the end of the last phase.
    fn findings(&mut self) -> Result<Findings, PictureError> {
        const PLACES_LISTED: usize = 3;
        let analysis = self.document.analysis.clone();
        let advice = analysis.advice.get().cloned().unwrap_or_default();
        let drawn = self.phase_end_picture()?;
        let places = advice.places.iter().take(PLACES_LISTED);
        let places =
            places.map(|place| FoundPlace { text: place.to_string(), focus: drawn.focus_on(place.nodes[0]) }).collect();
        let mut summary = Vec::from_iter(conclusion::conditions(&analysis));
        if advice.figures != Default::default() {
            summary.push(format!("Result: {}.", advice.figures));
        }
        let legend = self.printer.print_legend(std::mem::take(&mut self.legend), LEGEND_WIDTH);
        Ok(Findings {
            summary,
            places,
            advice: (0..advice.entries.len())
                .map(|index| format!("{}) {}", index + 1, conclusion::entry(&advice, index)))
                .collect(),
            legend: svg::document(legend, "Legend"),
        })
    }

    /// `None` is the original graph.
    fn phase(&mut self, index: Option<usize>) -> Result<Phase, PictureError> {
        let analysis = self.document.analysis.clone();
        let phase = index.map(|index| &analysis.run.trace.phases[index]);
        let end = phase.map_or(Step::ORIGINAL, |phase| phase.last_step());
        let rewrite_count = phase.map_or(0, |phase| phase.rewrites.len());
        if analysis.first_phase_alike(index) == index || rewrite_count > 0 {
            self.phase_ends.clear();
        }
        self.document.seek_phase(end);
        self.document.follow_phase();
        let phase_body = self.document.body();
        let first_change = self.document.first_change();
        let drawn = self.phase_end_picture()?;
        let whole = drawn.step(first_change, None);
        let draws_each_rewrite = drawn.scene.tiles.len() * rewrite_count <= MAX_BOXES_IN_PHASE;

        let rewrites = match index {
            Some(index) => self.rewrite_steps(index, draws_each_rewrite)?,
            None => Vec::new(),
        };
        self.document.seek_phase(end);
        self.document.enter(phase_body);
        let counts = match index {
            Some(index) => analysis.phase_counts[index].signed().map(|(_, count)| count).join(" "),
            None => String::new(),
        };
        let document = &self.document;
        Ok(Phase {
            pass: phase.map_or("", |phase| phase.pass.title),
            title: phase.map_or("Original", |phase| phase.info.title),
            purpose: phase.map_or("The graph as the file has it.", |phase| phase.info.purpose),
            caption: document.caption().map(str::to_owned),
            progress: document.describe_progress(),
            tallies: compare_tallies(tally_at(document, document.phase_start()), tally_at(document, end)),
            counts,
            whole,
            rewrites,
        })
    }

    /// A rewrite with no node for a subject is shown in the body that the document is in at the start.
    fn rewrite_steps(&mut self, phase_index: usize, draws_each_rewrite: bool) -> Result<Vec<PageStep>, PictureError> {
        let analysis = self.document.analysis.clone();
        let trace = &analysis.run.trace;
        let phase = &trace.phases[phase_index];
        let phase_body = self.document.body();
        let mut steps = Vec::new();
        for rewrite in phase.rewrites.clone() {
            if self.is_cancelled() {
                break;
            }
            let subject = trace.reason_for(rewrite).subject.node();
            let remark = Some(trace.rewrites[rewrite].remark - phase.remarks.start);
            let body = subject.map_or(phase_body, |id| analysis.run.cursor.graph.body_of(id));
            if draws_each_rewrite {
                self.document.seek(trace.step_of_rewrite(rewrite));
                self.document.enter(body);
                steps.push(self.draw()?.step(subject, remark));
            } else {
                self.document.seek(phase.last_step());
                self.document.enter(body);
                steps.push(self.phase_end_picture()?.step(subject, remark));
            }
        }
        Ok(steps)
    }
}
