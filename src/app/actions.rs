//! What each command does, and the background work that some of them start.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use egui::{Context, ViewportCommand};

use super::{
    App,
    analysis::Analysis,
    command::Command,
    dialogs::Purpose,
    document::{Document, Selection},
    export, exporting,
    exporting::Device,
    navigation,
    opening::Opened,
    panels::{notice::Notice, settings::SettingsForm},
    stage::{Aim, Stage},
    task, theme, verifying, view,
    watch::Watch,
};
use crate::{
    base::words,
    engine::{
        driver::{
            Config,
            strategies::{Comparison, Copies, Strategy},
        },
        passes::{pass::Pass, registry},
    },
    formats::{
        workspace,
        workspace::{Origin, Workspace},
    },
};

const EXAMPLE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/residual_block.pbtxt"));

pub enum Done {
    Opened(Opened),
    Rerun(Document),
    Reloaded(Document),
    Reported(Notice),
    Compared(Comparison),
}

fn exported(path: &Path, warnings: Vec<String>) -> Notice {
    let notice = if warnings.is_empty() { Notice::done } else { Notice::warning };
    notice([format!("Exported {}", path.display())].into_iter().chain(warnings).collect::<Vec<_>>().join("; "))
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
            Command::Export(path, device) => self.export(ctx, path, device),
            Command::OpenExample => {
                self.open(ctx, Workspace::of(Origin::Text("example".to_owned(), EXAMPLE.into()), Config::default()))
            }
            Command::OpenLesson(name) => Workspace::lesson(name).into_iter().for_each(|lesson| self.open(ctx, lesson)),
            Command::Close => {
                self.present(ctx, false);
                self.work.stop_computing();
                (self.watch, self.notice, self.stage) = Default::default();
                task::discard(self.document.take());
            }
            Command::TogglePresenting | Command::ToggleAutoplay if self.document.is_none() => {}
            Command::TogglePresenting => self.present(ctx, !self.show.is_presenting()),
            Command::Deselect
                if self.show.is_presenting() && self.document.iter().all(|document| document.selection.is_none()) =>
            {
                self.present(ctx, false)
            }
            Command::ToggleAutoplay => {
                let is_over = self.document.as_ref().is_some_and(|document| document.next_phase().is_none());
                if self.show.toggle_autoplay() && is_over {
                    self.perform(ctx, Command::FirstStep);
                }
            }
            Command::Configure(config) => self.rerun(ctx, *config),
            Command::Cancel => self.work.cancel(),
            Command::EditSettings => self.edit_settings(None),
            Command::EditPass(pass) => self.edit_settings(registry::named(pass.name)),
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

    pub(super) fn present(&mut self, ctx: &Context, is_on: bool) {
        self.show.present(ctx, is_on);
        self.stage.camera.is_steered &= !is_on;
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
        let Some(Analysis { origin, config, .. }) = self.document.as_ref().map(|document| &*document.analysis) else {
            return;
        };
        let (origin, config) = (origin.clone(), config.clone());
        self.work.compute(ctx, "Reading the file again".to_owned(), move |cancelled, begin| {
            let model = Analysis::read(&origin, &config)?;
            Ok(Done::Reloaded(Document::new(Analysis::new(origin, model, config, cancelled, begin)?)))
        });
    }

    fn edit_settings(&mut self, page: Option<&'static Pass>) {
        self.settings = self.document.as_ref().map(|document| SettingsForm::new(&document.analysis.config, page));
    }

    pub(super) fn open(&mut self, ctx: &Context, workspace: Workspace) {
        if let Some(cause) = workspace.lost() {
            self.dialogs.ask(
                Purpose::LocateModel,
                words::sentence(&cause),
                workspace.origin.path().unwrap_or(Path::new("")),
            );
            self.lost = Some(workspace);
            return;
        }
        self.work.compute(ctx, format!("Opening {}", workspace.origin.name()), move |cancelled, begin| {
            Opened::of(workspace, cancelled, begin).map(Done::Opened)
        });
    }

    pub(super) fn rerun(&mut self, ctx: &Context, config: Config) {
        let Some(document) = &self.document else {
            self.config = config;
            return self.succeed(Some(Notice::done("The config applies to the next model that you open".to_owned())));
        };
        let (origin, model) = (document.analysis.origin.clone(), document.analysis.model.clone());
        // Another series of dumps is of another graph.
        if document.analysis.config.series != config.series {
            return self.open(ctx, Workspace::of(origin, config));
        }
        let is_read = document.analysis.config.source() == config.source();
        self.work.compute(ctx, "Running the passes".to_owned(), move |cancelled, begin| {
            let model = if is_read { model } else { Analysis::read(&origin, &config)? };
            Ok(Done::Rerun(Document::new(Analysis::new(origin, model, config, cancelled, begin)?)))
        });
    }

    pub(super) fn save_workspace(&mut self, ctx: &Context, path: PathBuf) {
        let Some(document) = &self.document else { return };
        let (analysis, lesson, view) =
            (document.analysis.clone(), document.lesson.clone(), view::of(document, &self.stage.camera));
        self.workspace_file = Some(path.clone());
        self.work.write(ctx, format!("Saving {}", path.display()), move |_| {
            let plain = Workspace::of(analysis.origin.clone(), analysis.config.clone());
            let workspace = Workspace { fingerprint: workspace::fingerprint(&analysis.model), view, lesson, ..plain };
            workspace.write(&path).map_err(|error| error.to_string())?;
            Ok(Done::Reported(Notice::done(format!("Saved {}", path.display()))))
        });
    }

    pub(super) fn export_picture(&mut self, ctx: &Context, path: PathBuf) {
        let Some(document) = &self.document else { return };
        let Some(scene) = self.stage.scene(document).cloned() else { return };
        let (document, view, is_light) = (document.fork(), self.stage.camera.view(), theme::is_light());
        self.work.write(ctx, format!("Exporting {}", path.display()), move |cancelled| {
            let warnings = export::view(document, &scene, view, is_light, &path, cancelled)?;
            Ok(Done::Reported(exported(&path, warnings)))
        });
    }

    fn compare_strategies(&mut self, ctx: &Context) {
        // One task cancels another, and a preview waits for its own.
        let analysis = self.document.as_ref().map(|document| document.analysis.clone());
        let Some(analysis) = analysis.filter(|analysis| !analysis.is_preview && !analysis.is_recorded()) else {
            return;
        };
        self.work.compute(ctx, "Running both layout strategies".to_owned(), move |cancelled, _| {
            let copies = |strategy| Copies::with(strategy, &analysis.model, &analysis.config, cancelled);
            Ok(Done::Compared(Comparison::new(&copies(Strategy::Grappler)?, &copies(Strategy::Optimal)?)))
        });
    }

    pub(super) fn verify(&mut self, ctx: &Context, python: PathBuf) {
        let Some(document) = &self.document else { return };
        let (analysis, step) = (document.analysis.clone(), document.step());
        self.python = Some(python.clone());
        self.work.compute(ctx, "Running both graphs in TensorFlow".to_owned(), move |cancelled, _| {
            verifying::verify(&analysis, step, python, cancelled).map(Done::Reported)
        });
    }

    pub(super) fn export(&mut self, ctx: &Context, path: PathBuf, device: Device) {
        let Some(document) = &self.document else { return };
        let (analysis, step) = (document.analysis.clone(), document.step());
        self.work.write(ctx, format!("Exporting {}", path.display()), move |cancelled| {
            let warnings = exporting::export(&analysis, step, &device, &path, cancelled)?;
            Ok(Done::Reported(exported(&path, warnings)))
        });
    }

    pub(super) fn collect_work(&mut self, ctx: &Context) {
        if self.work.activity().is_some() {
            // A task that crashes wakes nobody.
            ctx.request_repaint_after(Duration::from_millis(250));
        }
        // A model that opens quickly is in the very first frame.
        let patience = if ctx.cumulative_pass_nr() == 0 { Duration::from_millis(400) } else { Duration::ZERO };
        let Some(outcome) = self.work.finish(patience) else { return };
        match outcome.map_err(|crashed| crashed.to_string()).flatten() {
            Ok(Done::Opened(Opened { document, camera, file, complaints })) => {
                self.stage = Stage::default();
                // A graph that opens folded is first shown whole.
                let is_readable =
                    document.folds.open_by_default || document.phase().is_some() || document.body().is_some();
                let first = document.first_change().filter(|_| is_readable);
                match camera {
                    Some(camera) => self.stage.camera = camera,
                    None => self.stage.aim = Some(Aim::Start(document.selected_node().or(first))),
                }
                (self.canvas, self.search) = Default::default();
                self.adopt(document, (!complaints.is_empty()).then(|| Notice::warning(complaints.join("; "))));
                let Some(analysis) = self.document.as_ref().map(|document| document.analysis.clone()) else { return };
                self.watch = analysis.origin.path().and_then(|path| Watch::new(ctx, path));
                file.as_deref()
                    .or(analysis.origin.path())
                    .into_iter()
                    .for_each(|path| self.preferences.note_opened(path));
                (self.workspace_file, self.lost) = (file, None);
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
                let has_other_passes = self.document.iter().any(|earlier| {
                    earlier.analysis.config.passes != document.analysis.config.passes
                        || earlier.analysis.is_recorded() != document.analysis.is_recorded()
                });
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
        // A lesson's settings are not the user's.
        if document.lesson.is_none() {
            self.config = document.analysis.config.without_node_names();
        }
        (self.settings, self.walk) = Default::default();
        self.search.forget_matches();
        task::discard(self.document.replace(document));
    }

    pub(super) fn succeed(&mut self, notice: Option<Notice>) {
        self.dialogs.close();
        self.notice = notice;
    }

    /// The error goes where the user is looking.
    pub(super) fn fail(&mut self, error: String) {
        self.is_closing = false;
        match &mut self.settings {
            Some(form) => form.error = Some(error),
            None => self.notice = self.dialogs.refuse(error).map(Notice::error),
        }
    }
}
