//! The whole walk as one web page. `assets/walk.html` reads what is written here.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use super::{error::PictureError, svg, tallies, tally_at};
use crate::{
    app::{
        canvas::{print, print::Printer},
        state::{Document, Showing},
        style::theme,
        tasks::SceneCache,
    },
    engine::{
        ir::{BodyId, NodeId},
        trace::{Step, Swap, Weight},
    },
    scene::Scene,
};

const TEMPLATE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/walk.html"));
/// A phase gets a picture for each rewrite while that draws no more boxes than this. Else its rewrites share one.
const MOST_BOXES_IN_PHASE: usize = 12_000;

#[derive(Serialize)]
struct Data<'a> {
    title: String,
    /// What stands above the reasons for rewrites.
    why: &'static str,
    /// The original comes first.
    phases: Vec<Phase>,
    remarks: Vec<Remark<'a>>,
    pictures: Vec<Picture>,
    elements: Vec<String>,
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
    whole: Stop,
    rewrites: Vec<Stop>,
}

#[derive(Serialize)]
struct Stop {
    picture: usize,
    /// Where to look, in the picture.
    focus: Option<[f32; 4]>,
    /// Among those of its phase.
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
    /// Its elements, as the first of each run and how many follow on.
    runs: Vec<(usize, usize)>,
}

struct Drawn {
    picture: usize,
    scene: Arc<Scene>,
    sheet_from_scene: egui::emath::TSTransform,
}

struct Album {
    document: Document,
    printer: Printer,
    scenes: SceneCache,
    pictures: Vec<Picture>,
    elements: HashMap<String, usize>,
    /// At the end of the current phase, and of those before it that look the same.
    ends: HashMap<Option<BodyId>, Drawn>,
}

impl Drawn {
    fn stop(&self, subject: Option<NodeId>, remark: Option<usize>) -> Stop {
        let rect = subject.and_then(|id| self.scene.node_rect(id)).map(|rect| self.sheet_from_scene * rect);
        Stop {
            picture: self.picture,
            focus: rect.map(|rect| [rect.left(), rect.top(), rect.width(), rect.height()].map(f32::round)),
            remark,
        }
    }
}

impl Album {
    fn draw(&mut self) -> Result<Drawn, PictureError> {
        let document = &self.document;
        let scene = self
            .scenes
            .entry(&document.analysis, document.phase_index(), document.body())
            .scene(&document.options.folds, document.options.filter);
        let sheet = self.printer.print(document, &scene, print::whole_area(&scene), None)?;
        let (size, sheet_from_scene) = (sheet.size.into(), sheet.sheet_from_scene);
        let numbers = svg::elements(sheet).into_iter().map(|element| {
            let next = self.elements.len();
            (*self.elements.entry(element).or_insert(next), 1)
        });
        let runs = numbers
            .coalesce(|run, next| if run.0 + run.1 == next.0 { Ok((run.0, run.1 + 1)) } else { Err((run, next)) })
            .collect();
        let function = document.body().map(|body| document.cursor.graph.body(body).name.to_string());
        self.pictures.push(Picture { size, function, runs });
        Ok(Drawn { picture: self.pictures.len() - 1, scene, sheet_from_scene })
    }

    /// The document is at the end of a phase.
    fn end_picture(&mut self) -> Result<&Drawn, PictureError> {
        let body = self.document.body();
        if !self.ends.contains_key(&body) {
            let drawn = self.draw()?;
            self.ends.insert(body, drawn);
        }
        Ok(&self.ends[&body])
    }

    fn phase(&mut self, index: Option<usize>, cancelled: &AtomicBool) -> Result<Phase, PictureError> {
        let analysis = self.document.analysis.clone();
        let (trace, phase) = (&analysis.run.trace, index.map(|index| &analysis.run.trace.phases[index]));
        let (end, rewrites) = phase.map_or((Step::ORIGINAL, 0..0), |phase| (phase.last_step(), phase.rewrites.clone()));
        if analysis.first_phase_alike(index) == index || !rewrites.is_empty() {
            self.ends.clear();
        }
        self.document.seek_phase(end);
        self.document.follow_phase();
        let (home, first) = (self.document.body(), self.document.first_change());
        let drawn = self.end_picture()?;
        let (whole, is_detailed) =
            (drawn.stop(first, None), drawn.scene.tiles.len() * rewrites.len() <= MOST_BOXES_IN_PHASE);

        let mut stops = Vec::new();
        for rewrite in rewrites.take_while(|_| !cancelled.load(Ordering::Relaxed)) {
            let subject = trace.reason_for(rewrite).subject.node();
            let remark = phase.map(|phase| trace.rewrites[rewrite].remark - phase.remarks.start);
            self.document.seek(if is_detailed { trace.step_of_rewrite(rewrite) } else { end });
            self.document.enter(subject.map_or(home, |id| analysis.run.cursor.graph.body_of(id)));
            stops.push(if is_detailed {
                self.draw()?.stop(subject, remark)
            } else {
                self.end_picture()?.stop(subject, remark)
            });
        }
        self.document.seek_phase(end);
        self.document.enter(home);
        let document = &self.document;
        Ok(Phase {
            pass: phase.map_or("", |phase| phase.pass.title),
            title: phase.map_or("Original", |phase| phase.info.title),
            purpose: phase.map_or("The graph as the file has it.", |phase| phase.info.purpose),
            caption: document.caption().map(str::to_owned),
            progress: document.describe_progress(),
            tallies: tallies(Swap {
                before: tally_at(document, document.phase_start()),
                after: tally_at(document, end),
            }),
            counts: index
                .into_iter()
                .flat_map(|index| analysis.phase_counts[index].signed())
                .map(|(_, count)| count)
                .join(" "),
            whole,
            rewrites: stops,
        })
    }
}

pub fn page(mut document: Document, is_light: bool, cancelled: &AtomicBool) -> Result<String, PictureError> {
    let (analysis, current) = (document.analysis.clone(), document.phase_index());
    document.selection = None;
    document.show(Showing::Diff);
    let (printer, trace) = (Printer::new(is_light), &analysis.run.trace);
    let (scenes, pictures, elements, ends) = Default::default();
    let mut album = Album { document, printer, scenes, pictures, elements, ends };
    // Most of Grappler's dumps are like the one before.
    let listed = trace.phases.iter().positions(|phase| !phase.is_skipped()).collect_vec();
    let start = listed.partition_point(|&index| Some(index) <= current);
    let indices =
        [None].into_iter().chain(listed.iter().copied().map(Some)).take_while(|_| !cancelled.load(Ordering::Relaxed));
    let phases = indices.map(|index| album.phase(index, cancelled)).try_collect()?;

    let remarks = listed.iter().zip(1..).flat_map(|(&index, number)| {
        trace.remarks[trace.phases[index].remarks.clone()].iter().map(move |remark| (number, remark))
    });
    let remarks = remarks.map(|(phase, remark)| Remark {
        phase,
        title: remark.code.title,
        text: &remark.message,
        hint: remark.hint.map(|hint| hint.text),
        is_miss: remark.is_missed(),
        is_notable: remark.code.weight != Weight::Routine,
        nodes: remark.nodes().into_iter().map(|id| id.index()).collect(),
    });
    let elements =
        album.elements.into_iter().sorted_unstable_by_key(|&(_, number)| number).map(|(element, _)| element).collect();
    let why = if analysis.is_recorded() { "What differs" } else { "Why" };
    let data =
        Data { title: analysis.heading(), why, phases, remarks: remarks.collect(), pictures: album.pictures, elements };
    // Inside a script, only `<` could end it.
    let json = serde_json::to_string(&data)?.replace('<', "\\u003c");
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
    let variables = colors.map(|(name, color)| format!("--{name}: {};", color.to_hex())).join(" ");
    let style =
        format!("{variables} --fonts: {}; color-scheme: {};", svg::FONTS, if is_light { "light" } else { "dark" });
    // The data goes in last, so that nothing in it is taken for a blank.
    Ok(TEMPLATE
        .replacen("/*style*/", &style, 1)
        .replacen("/*start*/", &start.to_string(), 1)
        .replacen("/*data*/", &json, 1))
}
