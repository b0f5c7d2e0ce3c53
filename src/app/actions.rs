//! What each command does, and the background work that some of them start.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use egui::{Context, ViewportCommand};

use super::{
    App, Launch,
    analysis::Analysis,
    command::Command,
    dialogs::Purpose,
    document::{Document, Selection},
    navigation,
    panels::{notice::Notice, settings::SettingsForm, timeline},
    stage::{Aim, Stage},
    task::{self, Task},
    theme, verifying,
    watch::Watch,
};
use crate::{
    engine::{
        config::Config,
        model::Container,
        passes::{
            Pass,
            layout::{Comparison, Copies, Strategy},
        },
    },
    formats::{self, config_file},
    plugin::Library,
    verification::DEFAULT_PYTHON,
};

/// A graph with more nodes is shown before its passes have run, as is one that a plugin may hang on.
const PREVIEW_FROM: usize = 3000;

enum Done {
    /// With what the command line asked for and could not have.
    Opened(Document, Vec<String>),
    Rerun(Document),
    Reloaded(Document),
    Reported(Notice),
    Compared(Comparison),
}

/// One piece of background work at a time: a new one cancels the last.
#[derive(Default)]
pub struct Work {
    task: Option<Task<Result<Done, String>>>,
    /// The task keeps it current.
    activity: Arc<Mutex<String>>,
}

impl Work {
    pub fn activity(&self) -> Option<String> {
        self.task.as_ref().and_then(|_| Some(self.activity.lock().ok()?.clone()))
    }

    /// Returns what the task calls as each of these passes begins.
    fn announce(&mut self, activity: String, passes: &[Pass]) -> impl Fn(Pass) + use<> {
        self.activity = Arc::new(Mutex::new(activity));
        let (activity, passes) = (self.activity.clone(), passes.to_vec());
        move |pass| {
            let number = passes.iter().position(|&other| other == pass).unwrap_or(0) + 1;
            activity.lock().into_iter().for_each(|mut activity| {
                *activity = format!("Running {}, pass {number} of {}", pass.name(), passes.len())
            });
        }
    }
}

fn halt_notice(document: &Document) -> Option<Notice> {
    document.analysis.run.halt.as_ref().map(|halt| Notice::error(format!("The walk ends early: {halt}")))
}

impl App {
    pub(super) fn perform(&mut self, ctx: &Context, command: Command) {
        self.notice.take_if(|notice| notice.is_good_news());
        match command {
            Command::Browse(purpose) => self.dialogs.browse(ctx, purpose),
            Command::Ask(purpose) => self.ask(purpose),
            Command::Suggest(purpose, path) => {
                self.ask(purpose);
                self.dialogs.suggest(&path);
            }
            Command::UsePath(purpose, path) => self.use_path(ctx, purpose, path),
            Command::OpenExample => self.open(ctx, Launch::default()),
            Command::Configure(config) => self.rerun(ctx, *config),
            Command::Cancel => self.work.task = None,
            Command::EditSettings => self.edit_settings(None),
            Command::EditPass(pass) => self.edit_settings(Some(pass)),
            Command::Find => self.search.focus(),
            Command::ShowKeys => self.shows_keys = true,
            Command::ShowPalette => self.palette = Some(Default::default()),
            Command::Reload => self.reload(ctx),
            Command::ToggleTheme => self.preferences.is_light = Some(!theme::is_light()),
            Command::ToggleWalk => self.preferences.walk.is_shown ^= true,
            Command::ToggleInspector => self.preferences.inspector.is_shown ^= true,
            Command::CompareStrategies => self.compare_strategies(ctx),
            Command::CopyName => self.copy_name(ctx),
            Command::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
            other => {
                self.document.iter_mut().for_each(|document| navigation::perform(document, &mut self.stage, &other))
            }
        }
    }

    fn copy_name(&mut self, ctx: &Context) {
        let Some(document) = &self.document else { return };
        let name = match document.selection {
            Some(Selection::Node(id)) => document.cursor.graph[id].name.to_string(),
            Some(Selection::Edge(link)) => document.cursor.graph.spell(link.from).to_string(),
            None => return,
        };
        self.notice = Some(Notice::done(format!("Copied {name}")));
        ctx.copy_text(name);
    }

    /// Reads the file again, and keeps the user's place. If that fails, the graph on show stays.
    pub(super) fn reload(&mut self, ctx: &Context) {
        let Some(Analysis { path, config, .. }) = self.document.as_ref().map(|document| &*document.analysis) else {
            return;
        };
        let (path, config) = (path.clone(), config.clone());
        let begin = self.work.announce("Reading the file again".to_owned(), &config.passes);
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            let model = Arc::new(Analysis::read(path.as_ref(), &config)?);
            Ok(Done::Reloaded(Document::new(Analysis::new(path, model, config, cancelled, begin)?)))
        }));
    }

    fn edit_settings(&mut self, page: Option<Pass>) {
        self.settings = self.document.as_ref().map(|document| SettingsForm::new(&document.analysis.config, page));
    }

    fn ask(&mut self, purpose: Purpose) {
        let analysis = self.document.as_ref().map(|document| &document.analysis);
        // Beside a SavedModel's folder, not in it.
        let model_path = analysis.and_then(|analysis| match analysis.model.container {
            Container::SavedModel => std::path::absolute(formats::folder_holding(analysis.path.as_ref()?)?).ok(),
            _ => analysis.path.clone(),
        });
        let beside_model = |ending: &str| {
            let path = model_path.as_deref().unwrap_or(Path::new("example"));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            path.with_file_name(format!("{}.{ending}", name.split('.').next().unwrap_or_default()))
        };
        let (explanation, suggestion) = match (purpose, &self.document) {
            (Purpose::OpenModel, _) => {
                ("A GraphDef, a MetaGraph, or a SavedModel's folder.".to_owned(), PathBuf::new())
            }
            (Purpose::AddPlugin, _) => (
                "A Grappler plugin (.so), to run after the other passes.\nIt is native code and runs with your rights: load only one that you trust.".to_owned(),
                PathBuf::new(),
            ),
            (Purpose::Export, Some(document)) => {
                let later = document.next_phase().map_or("", |_| "The later steps are left out; the End key goes to the result.\n");
                let (advice, ending) = match document.analysis.model.container {
                    Container::SavedModel => {
                        ("Name a folder for a SavedModel, or a .pb or .pbtxt for the graph alone.", "optimized/")
                    }
                    Container::MetaGraph => {
                        ("End the name in .meta, or in .pb or .pbtxt for the graph alone.", "optimized.meta")
                    }
                    Container::GraphDef => ("End the name in .pb or .pbtxt, with or without .gz.", "optimized.pb"),
                };
                (
                    format!("The model as it is at this step: {}.\n{later}{advice}", timeline::position(document)),
                    beside_model(ending),
                )
            }
            (Purpose::Verify, Some(document)) => {
                let place = timeline::position(document);
                let explanation = format!(
                    "Runs the original and this step ({place}) on seeded inputs, and compares them.\nName a Python that has TensorFlow."
                );
                (explanation, self.python.clone().unwrap_or_else(|| DEFAULT_PYTHON.into()))
            }
            (_, Some(_)) => (
                "A TOML file with the target, fetches, feeds and settings, as --config takes it.".to_owned(),
                beside_model("toml"),
            ),
            (_, None) => return,
        };
        self.dialogs.ask(purpose, explanation, &suggestion);
    }

    fn use_path(&mut self, ctx: &Context, purpose: Purpose, path: PathBuf) {
        match purpose {
            Purpose::OpenModel => {
                self.open(ctx, Launch { file: Some(path), config: self.config.clone(), ..Launch::default() })
            }
            Purpose::Export => self.export(ctx, path),
            Purpose::Verify => self.verify(ctx, path),
            Purpose::AddPlugin => {
                let mut config =
                    self.document.as_ref().map_or(&self.config, |document| &document.analysis.config).clone();
                match Library::named(&path, self.program.as_deref()).and_then(|plugin| config.add_plugin(plugin)) {
                    Ok(()) => {
                        // The prompt would hide the button that cancels a plugin that hangs.
                        self.dialogs.close();
                        self.rerun(ctx, config);
                    }
                    Err(error) => self.fail(error),
                }
            }
            Purpose::LoadConfig => match config_file::read(&path) {
                Ok(config) => self.rerun(ctx, config),
                Err(error) => self.fail(error.to_string()),
            },
            Purpose::SaveConfig => {
                let config = self.document.as_ref().map_or(&self.config, |document| &document.analysis.config);
                match config_file::write(config, &path) {
                    Ok(()) => self.succeed(Some(Notice::done(format!("Saved {}", path.display())))),
                    Err(error) => self.fail(error.to_string()),
                }
            }
        }
    }

    pub(super) fn open(&mut self, ctx: &Context, Launch { file, config, step, select, .. }: Launch) {
        let activity = format!("Opening {}", file.as_deref().unwrap_or(Path::new("the example")).display());
        let begin = self.work.announce(activity, &config.passes);
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            let model = Arc::new(Analysis::read(file.as_ref(), &config)?);
            let mut complaints = model.warnings.clone();
            let is_slow = model.graph.node_count() >= PREVIEW_FROM || config.passes.iter().any(|pass| pass.is_plugin());
            // A wrong name is no reason to hide the graph in which the right one can be found.
            let analyze = |config| match is_slow && step.is_none() && select.is_none() {
                true => Analysis::preview(file.clone(), model.clone(), config),
                false => Analysis::new(file.clone(), model.clone(), config, cancelled, &begin),
            };
            let analysis = analyze(config.clone()).or_else(|error| {
                complaints.push(error);
                analyze(Config { source: config.source.clone(), ..config.without_node_names() })
            });
            let mut document = Document::new(analysis?);
            if let Some(typed) = step {
                match document.trace().find_step(&typed) {
                    Ok(step) if typed.trim().parse::<usize>().is_ok() => document.seek(step),
                    Ok(step) => document.seek_phase(step),
                    Err(error) => complaints.push(error),
                }
            }
            document.follow_phase();
            let selected =
                select.map(|name| document.cursor.graph.resolve(&name).map_err(|error| complaints.push(error)));
            let selected = selected.and_then(Result::ok).map(|output| output.node);
            document.selection = selected.or(document.subject()).map(Selection::Node);
            Ok(Done::Opened(document, complaints))
        }));
    }

    fn rerun(&mut self, ctx: &Context, config: Config) {
        let Some(document) = &self.document else {
            self.config = config;
            return self.succeed(Some(Notice::done("The config applies to the next model that you open".to_owned())));
        };
        let (path, model) = (document.analysis.path.clone(), document.analysis.model.clone());
        let begin = self.work.announce("Running the passes".to_owned(), &config.passes);
        let is_read = document.analysis.config.source == config.source;
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            let model = if is_read { model } else { Arc::new(Analysis::read(path.as_ref(), &config)?) };
            Ok(Done::Rerun(Document::new(Analysis::new(path, model, config, cancelled, begin)?)))
        }));
    }

    fn compare_strategies(&mut self, ctx: &Context) {
        // One task cancels another, and a preview waits for its own.
        let analysis = self.document.as_ref().map(|document| document.analysis.clone());
        let Some(analysis) = analysis.filter(|analysis| !analysis.is_preview) else { return };
        drop(self.work.announce("Running both layout strategies".to_owned(), &[]));
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            let copies = |strategy| Copies::with(strategy, &analysis.model, &analysis.config, cancelled);
            Ok(Done::Compared(Comparison::new(&copies(Strategy::Grappler)?, &copies(Strategy::Optimal)?)))
        }));
    }

    fn verify(&mut self, ctx: &Context, python: PathBuf) {
        let Some(document) = &self.document else { return };
        let (analysis, step) = (document.analysis.clone(), document.step());
        self.python = Some(python.clone());
        drop(self.work.announce("Running both graphs in TensorFlow".to_owned(), &[]));
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            verifying::verify(&analysis, step, python, cancelled).map(Done::Reported)
        }));
    }

    fn export(&mut self, ctx: &Context, path: PathBuf) {
        let Some(document) = &self.document else { return };
        let (analysis, step) = (document.analysis.clone(), document.step());
        drop(self.work.announce(format!("Exporting {}", path.display()), &[]));
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            if let Some(problem) = analysis.run.problems.first() {
                return Err(format!("TensorFlow could not load this graph: {}", problem.message));
            }
            let mut cursor = analysis.run.cursor.clone();
            cursor.seek(&analysis.run.trace, step);
            let exported = formats::export(&analysis.model, &cursor.graph, analysis.path.as_deref(), &path)
                .map_err(|error| error.to_string())?;
            let warnings = exported.warnings.clone();
            if !cancelled.load(std::sync::atomic::Ordering::Relaxed) {
                exported.commit().map_err(|error| error.to_string())?;
            }
            let message = [format!("Exported {}", path.display())]
                .into_iter()
                .chain(warnings.clone())
                .collect::<Vec<_>>()
                .join("; ");
            Ok(Done::Reported(if warnings.is_empty() { Notice::done(message) } else { Notice::warning(message) }))
        }));
    }

    pub(super) fn collect_work(&mut self, ctx: &Context) {
        if self.work.task.is_some() {
            // A task that crashes wakes nobody.
            ctx.request_repaint_after(Duration::from_millis(250));
        }
        // A model that opens quickly is in the very first frame.
        let patience = if ctx.cumulative_pass_nr() == 0 { Duration::from_millis(400) } else { Duration::ZERO };
        let Some(outcome) = task::finish(&mut self.work.task, patience) else { return };
        match outcome.map_err(|crashed| crashed.to_string()).flatten() {
            Ok(Done::Opened(document, complaints)) => {
                self.stage = Stage::default();
                // A graph that opens folded is first shown whole.
                let is_readable =
                    document.folds.opens_by_default() || document.phase().is_some() || document.body().is_some();
                let first = document.first_change().filter(|_| is_readable);
                self.stage.aim = Some(Aim::Start(document.selected_node().or(first)));
                (self.canvas, self.search) = Default::default();
                self.adopt(document, (!complaints.is_empty()).then(|| Notice::warning(complaints.join("; "))));
                let Some(analysis) = self.document.as_ref().map(|document| document.analysis.clone()) else { return };
                self.watch = analysis.path.as_ref().and_then(|path| Watch::new(ctx, path));
                analysis.path.iter().for_each(|path| self.preferences.note_opened(path));
                if analysis.is_preview {
                    self.rerun(ctx, analysis.config.clone());
                }
            }
            // The user has gone on working meanwhile, and must not be interrupted.
            Ok(Done::Rerun(mut document))
                if self.settings.is_none()
                    && self.document.as_ref().is_some_and(|earlier| earlier.analysis.is_preview) =>
            {
                self.document.iter().for_each(|earlier| document.resume(earlier));
                self.notice = halt_notice(&document).or(self.notice.take());
                self.search.forget_matches();
                task::discard(self.document.replace(document));
            }
            Ok(Done::Reloaded(mut document)) => {
                self.document.iter().for_each(|earlier| document.resume(earlier));
                (self.stage.aim, self.stage.anchor) = (document.selected_node().map(Aim::Node), None);
                self.adopt(document, Some(Notice::done("The file has been read again".to_owned())));
            }
            Ok(Done::Rerun(mut document)) => {
                self.document.iter().for_each(|earlier| document.resume(earlier));
                let has_other_passes = self
                    .document
                    .iter()
                    .any(|earlier| earlier.analysis.config.passes != document.analysis.config.passes);
                (self.stage.aim, self.stage.anchor) =
                    ((has_other_passes && document.selection.is_none()).then_some(Aim::AnyChange), None);
                self.adopt(document, None);
            }
            Ok(Done::Compared(comparison)) => {
                self.preferences.walk.is_shown = true;
                self.document.iter_mut().for_each(|document| document.comparison = Some(comparison.clone()));
            }
            Ok(Done::Reported(notice)) => self.succeed(Some(notice)),
            Err(error) => self.fail(error),
        }
    }

    fn adopt(&mut self, document: Document, notice: Option<Notice>) {
        self.succeed(halt_notice(&document).or(notice));
        self.config = document.analysis.config.without_node_names();
        (self.settings, self.walk) = Default::default();
        self.search.forget_matches();
        task::discard(self.document.replace(document));
    }

    fn succeed(&mut self, notice: Option<Notice>) {
        self.dialogs.close();
        self.notice = notice;
    }

    /// The error goes where the user is looking.
    fn fail(&mut self, error: String) {
        match &mut self.settings {
            Some(form) => form.error = Some(error),
            None => self.notice = self.dialogs.refuse(error).map(Notice::error),
        }
    }
}
