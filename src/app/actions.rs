//! What each command does, and the background work that some of them start.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use egui::{Context, ViewportCommand};

use super::{
    App, Launch,
    command::Command,
    dialogs::Purpose,
    document::{Analysis, Document, Selection},
    navigation::navigate,
    panels::{notice::Notice, settings::SettingsForm, timeline},
    stage::{Aim, Stage},
    task::{self, Task},
};
use crate::{
    engine::{config::Config, passes::Pass},
    formats::{self, config_file},
};

enum Done {
    /// With what the command line asked for and could not have.
    Opened(Document, Vec<String>),
    Rerun(Document),
    Exported(Notice),
}

/// One piece of background work at a time: a new one cancels the last.
#[derive(Default)]
pub struct Work {
    task: Option<Task<Result<Done, String>>>,
    activity: String,
}

impl Work {
    pub fn activity(&self) -> Option<&str> {
        self.task.as_ref().map(|_| self.activity.as_str())
    }
}

/// The settings that make sense for any model.
fn without_node_names(config: &Config) -> Config {
    let mut general = Config { fetch: Vec::new(), keep: Vec::new(), feed: Default::default(), ..config.clone() };
    for pass in Pass::ALL {
        general.backend_mut(pass).into_iter().for_each(|backend| backend.exclude.clear());
    }
    general
}

impl App {
    pub(super) fn perform(&mut self, ctx: &Context, command: Command) {
        self.notice.take_if(|notice| notice.is_good_news());
        match command {
            Command::Browse(purpose) => self.dialogs.browse(ctx, purpose),
            Command::Ask(purpose) => self.ask(purpose),
            Command::UsePath(purpose, path) => self.use_path(ctx, purpose, path),
            Command::OpenExample => self.open(ctx, Launch::default()),
            Command::Configure(config) => self.rerun(ctx, *config),
            Command::Cancel => self.work.task = None,
            Command::EditSettings => self.edit_settings(None),
            Command::EditPass(pass) => self.edit_settings(Some(pass)),
            Command::Find => self.search.focus(),
            Command::ShowKeys => self.shows_keys = true,
            Command::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
            other => self.document.iter_mut().for_each(|document| navigate(document, &mut self.stage, &other)),
        }
    }

    fn edit_settings(&mut self, page: Option<Pass>) {
        self.settings = self.document.as_ref().map(|document| SettingsForm::new(&document.analysis.config, page));
    }

    fn ask(&mut self, purpose: Purpose) {
        let model_path = self.document.as_ref().and_then(|document| document.analysis.path.as_deref());
        let beside_model = |ending: &str| {
            let name = self.document.as_ref().map(|document| document.analysis.name()).unwrap_or_default();
            model_path
                .unwrap_or(Path::new(""))
                .with_file_name(format!("{}.{ending}", name.split('.').next().unwrap_or_default()))
        };
        let (explanation, suggestion) = match (purpose, &self.document) {
            (Purpose::OpenModel, _) => {
                ("A GraphDef, a MetaGraph, or a SavedModel's folder.".to_owned(), PathBuf::new())
            }
            (Purpose::Export, Some(document)) => {
                let place = timeline::position(document);
                (
                    format!(
                        "The graph as it is at this step: {place}.\nEnd the name in .pb or .pbtxt, with or without .gz."
                    ),
                    beside_model("optimized.pb"),
                )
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

    pub(super) fn open(&mut self, ctx: &Context, Launch { file, config, step, select }: Launch) {
        self.work.activity = format!("Opening {}", file.as_deref().unwrap_or(Path::new("the example")).display());
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            let model = Arc::new(Analysis::read(file.as_ref())?);
            let mut complaints = model.warnings.clone();
            // A wrong name is no reason to hide the graph in which the right one can be found.
            let analysis = Analysis::new(file.clone(), model.clone(), config.clone(), cancelled).or_else(|error| {
                complaints.push(error);
                Analysis::new(file, model, without_node_names(&config), cancelled)
            });
            let mut document = Document::new(analysis?);
            if let Some(typed) = step {
                match document.trace().find_step(&typed) {
                    Ok(step) if typed.trim().parse::<usize>().is_ok() => document.seek(step),
                    Ok(step) => document.seek_phase(step),
                    Err(error) => complaints.push(error),
                }
            }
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
        self.work.activity = "Running the passes".to_owned();
        let work = move |cancelled: &_| Ok(Done::Rerun(Document::new(Analysis::new(path, model, config, cancelled)?)));
        self.work.task = Some(Task::spawn(ctx, work));
    }

    fn export(&mut self, ctx: &Context, path: PathBuf) {
        let Some(document) = &self.document else { return };
        let (analysis, step) = (document.analysis.clone(), document.step());
        self.work.activity = format!("Exporting {}", path.display());
        self.work.task = Some(Task::spawn(ctx, move |cancelled| {
            if let Some(problem) = analysis.run.problems.first() {
                return Err(format!("TensorFlow could not load this graph: {}", problem.message));
            }
            let mut cursor = analysis.run.cursor.clone();
            cursor.seek(&analysis.run.trace, step);
            let exported = formats::export(&analysis.model, &cursor.graph, analysis.path.as_deref(), &path)
                .map_err(|error| error.to_string())?;
            if !cancelled.load(std::sync::atomic::Ordering::Relaxed) {
                exported.file.commit().map_err(|error| error.to_string())?;
            }
            let message = [format!("Exported {}", path.display())]
                .into_iter()
                .chain(exported.warnings.clone())
                .collect::<Vec<_>>()
                .join("; ");
            Ok(Done::Exported(if exported.warnings.is_empty() {
                Notice::done(message)
            } else {
                Notice::warning(message)
            }))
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
                self.stage.aim = Some(Aim::Start(document.selected_node().or(document.first_change())));
                self.canvas = Default::default();
                self.adopt(document, (!complaints.is_empty()).then(|| Notice::warning(complaints.join("; "))));
            }
            Ok(Done::Rerun(mut document)) => {
                self.document.iter().for_each(|earlier| document.resume(earlier));
                (self.stage.aim, self.stage.anchor) = (None, None);
                self.adopt(document, None);
            }
            Ok(Done::Exported(notice)) => self.succeed(Some(notice)),
            Err(error) => self.fail(error),
        }
    }

    fn adopt(&mut self, document: Document, notice: Option<Notice>) {
        let halt = document.analysis.run.halt.as_ref();
        self.succeed(halt.map(|halt| Notice::error(format!("The walk ends early: {halt}"))).or(notice));
        self.config = without_node_names(&document.analysis.config);
        (self.settings, self.walk, self.search) = Default::default();
        self.document = Some(document);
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
