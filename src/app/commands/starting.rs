//! The commands that start a job. `results.rs` takes what the jobs make.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use smol_str::SmolStr;

use super::controller::Controller;
use crate::{
    app::{
        state::{Analysis, Document, Notice, Prompt, Purpose, saved_view},
        tasks::{Finished, comparing, exporting, opening, verifying},
    },
    base::words,
    engine::driver::{Config, backends, jit::JitVerdict},
    formats::{
        is_keras_file, workspace,
        workspace::{Origin, Workspace},
    },
};

const EXAMPLE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/residual_block.pbtxt"));

impl Controller<'_> {
    /// Opens a workspace, or asks for its model if that is missing.
    pub fn open(&mut self, workspace: Workspace) {
        if let Err(error) = workspace.check_model_exists() {
            let missing = workspace.origin.path().unwrap_or(Path::new(""));
            self.state.dialogs.prompt =
                Some(Prompt::new(Purpose::LocateModel, words::sentence(&error.to_string()), missing));
            self.state.session.waiting_workspace = Some(workspace);
            return;
        }
        if workspace.config.python.is_none() && workspace.origin.path().is_some_and(is_keras_file) {
            self.ask_to_convert(workspace);
            return;
        }
        self.tasks.jobs.compute(
            self.ctx,
            format!("Opening {}", workspace.origin.name()),
            move |cancelled, announce| Ok(Finished::Opened(opening::open(workspace, cancelled, announce)?)),
        );
    }

    pub(super) fn open_example(&mut self) {
        self.open(Workspace::of(Origin::Text("example".to_owned(), EXAMPLE.into()), Config::default()));
    }

    pub(super) fn open_lesson(&mut self, name: &str) {
        if let Ok(lesson) = Workspace::lesson(name) {
            self.open(lesson);
        }
    }

    /// Reloads once the file has been written again, and the user is neither waiting nor filling in a form.
    pub fn reload_if_changed(&mut self) {
        if !self.tasks.is_busy()
            && !self.state.dialogs.is_form_open()
            && let Some(watch) = &mut self.tasks.file_watch
            && watch.take_change(self.ctx)
        {
            self.reload();
        }
    }

    /// Reads the file again, and keeps the user's place. If that fails, the graph on show stays.
    pub(super) fn reload(&mut self) {
        let Some(document) = &self.state.document else { return };
        let origin = document.analysis.origin.clone();
        let config = document.analysis.config.clone();
        self.tasks.jobs.compute(self.ctx, "Reading the file again".to_owned(), move |cancelled, announce| {
            let model = Analysis::read(&origin, &config, cancelled)?;
            let analysis = Analysis::new(origin, model, config, cancelled, announce)?;
            Ok(Finished::Reloaded(Document::new(analysis)))
        });
    }

    pub(super) fn rerun(&mut self, config: Config) {
        let Some(document) = &self.state.document else {
            self.state.session.config = config;
            self.state.succeed(Some(Notice::done("The config applies to the next model that you open".to_owned())));
            return;
        };
        let origin = document.analysis.origin.clone();
        // Another series of dumps is of another graph.
        if document.analysis.config.series != config.series {
            self.open(Workspace::of(origin, config));
            return;
        }
        let open_model = document.analysis.model.clone();
        let has_same_source = document.analysis.config.source() == config.source();
        self.tasks.jobs.compute(self.ctx, "Running the passes".to_owned(), move |cancelled, announce| {
            let model = if has_same_source { open_model } else { Analysis::read(&origin, &config, cancelled)? };
            let analysis = Analysis::new(origin, model, config, cancelled, announce)?;
            Ok(Finished::Rerun(Document::new(analysis)))
        });
    }

    /// The analysis to ask further questions of. A preview is waiting for its run, which a new job would cancel.
    fn finished_analysis(&self) -> Option<Arc<Analysis>> {
        let analysis = &self.state.document.as_ref()?.analysis;
        if analysis.is_preview { None } else { Some(analysis.clone()) }
    }

    /// [`Self::finished_analysis`], for a question that takes other runs of our passes.
    fn analysis_to_vary(&mut self) -> Option<Arc<Analysis>> {
        let analysis = self.finished_analysis()?;
        if analysis.is_recorded() {
            let message = "These graphs are another program's. Open the model to run other passes on it.";
            self.state.notice = Some(Notice::warning(message.to_owned()));
            return None;
        }
        Some(analysis)
    }

    pub(super) fn optimize_for_inference(&mut self) {
        let Some(analysis) = self.analysis_to_vary() else { return };
        self.tasks.jobs.compute(self.ctx, "Optimizing for inference".to_owned(), move |cancelled, announce| {
            let (origin, model) = (analysis.origin.clone(), analysis.model.clone());
            let analysis = Analysis::new(origin, model, analysis.config.for_inference(), cancelled, announce)?;
            Ok(Finished::OptimizedForInference(Document::new(analysis)))
        });
    }

    pub(super) fn compare_strategies(&mut self) {
        let Some(analysis) = self.analysis_to_vary() else { return };
        self.tasks.jobs.compute(self.ctx, "Running both layout strategies".to_owned(), move |cancelled, _| {
            Ok(Finished::Compared(comparing::compare_strategies(&analysis, cancelled)?))
        });
    }

    pub(super) fn compare_backends(&mut self) {
        let Some(analysis) = self.analysis_to_vary() else { return };
        self.tasks.jobs.compute(self.ctx, "Running each backend".to_owned(), move |cancelled, _| {
            Ok(Finished::Backends(backends::compare(&analysis.model, &analysis.config, cancelled)?))
        });
    }

    /// `function` is `None` for the fetches.
    pub(super) fn check_jit_compile(&mut self, function: Option<SmolStr>) {
        let Some(analysis) = self.finished_analysis() else { return };
        self.tasks.jobs.compute(self.ctx, "Looking for XLA's kernels".to_owned(), move |_, _| {
            Ok(Finished::JitVerdict(match function {
                Some(name) => JitVerdict::of_function(&analysis.model, &name)?,
                None => JitVerdict::of_fetches(&analysis.model, &analysis.run.roles),
            }))
        });
    }

    pub(super) fn verify(&mut self, python: PathBuf) {
        let Some(document) = &self.state.document else { return };
        let analysis = document.analysis.clone();
        let step = document.step();
        let step_title = document.step_title();
        self.state.session.python = Some(python.clone());
        self.tasks.jobs.compute(self.ctx, "Running both graphs in TensorFlow".to_owned(), move |cancelled, _| {
            Ok(Finished::Verified(verifying::verify(&analysis, step, &step_title, python, cancelled)?))
        });
    }

    pub(super) fn export_model(&mut self, request: exporting::Request) {
        let Some(document) = &self.state.document else { return };
        let analysis = document.analysis.clone();
        let step = document.step();
        self.tasks.jobs.write(self.ctx, format!("Exporting {}", request.path.display()), move |cancelled| {
            let warnings = exporting::export(&analysis, step, &request, cancelled)?;
            Ok(Finished::Reported(Notice::exported(&request.path, &warnings)))
        });
    }

    pub(super) fn export_piece(&mut self, request: exporting::Request) {
        let Some(document) = &self.state.document else { return };
        let analysis = document.analysis.clone();
        let step = document.cursor.step();
        let marked = document.piece.marked.clone();
        self.tasks.jobs.write(self.ctx, format!("Exporting {}", request.path.display()), move |cancelled| {
            let warnings = exporting::export_piece(&analysis, step, &marked, &request, cancelled)?;
            Ok(Finished::Reported(Notice::exported(&request.path, &warnings)))
        });
    }

    pub(super) fn save_workspace(&mut self, path: PathBuf) {
        let Some(document) = &self.state.document else { return };
        let analysis = document.analysis.clone();
        let lesson = document.lesson.clone();
        let view = saved_view::of(document, &self.state.viewport.camera);
        self.state.session.workspace_file = Some(path.clone());
        self.tasks.jobs.write(self.ctx, format!("Saving {}", path.display()), move |_| {
            let plain = Workspace::of(analysis.origin.clone(), analysis.config.clone());
            let workspace = Workspace { fingerprint: workspace::fingerprint(&analysis.model), view, lesson, ..plain };
            workspace.write(&path)?;
            Ok(Finished::Reported(Notice::saved(&path)))
        });
    }
}
