//! What a job does to the state when it ends.

use std::time::Duration;

use super::{command::Command, controller::Controller, navigation};
use crate::{
    app::{
        state::{Aim, Document, Notice, Purpose},
        tasks,
        tasks::{FileWatch, Finished, opening::Opened, verifying::Verified},
    },
    engine::ir::NodeId,
};

/// A job that crashes wakes nobody, so the window looks this often.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A model that opens this quickly is in the very first frame.
const FIRST_FRAME_PATIENCE: Duration = Duration::from_millis(400);

/// How a new document relates to the document that it replaces. The panels forget what no longer applies.
pub enum NewDocument {
    OtherModel,
    OtherRun,
    /// The passes have run on the graph that was on show as a preview.
    FirstRun,
}

impl Controller<'_> {
    /// Takes the result of a job that has ended, if one has.
    #[must_use]
    pub fn collect_job(&mut self) -> Option<NewDocument> {
        if self.tasks.jobs.activity().is_some() {
            self.ctx.request_repaint_after(POLL_INTERVAL);
        }
        let is_first_frame = self.ctx.cumulative_pass_nr() == 0;
        let patience = if is_first_frame { FIRST_FRAME_PATIENCE } else { Duration::ZERO };
        match self.tasks.jobs.finish(patience)? {
            Ok(Finished::Opened(opened)) => {
                self.show_opened(opened);
                Some(NewDocument::OtherModel)
            }
            Ok(Finished::Rerun(document)) if self.is_showing_preview() && self.state.dialogs.settings.is_none() => {
                self.show_first_run(document);
                Some(NewDocument::FirstRun)
            }
            Ok(Finished::Rerun(document)) => {
                self.show_rerun(document);
                Some(NewDocument::OtherRun)
            }
            Ok(Finished::Reloaded(document)) => {
                self.show_reloaded(document);
                Some(NewDocument::OtherRun)
            }
            Ok(Finished::Compared(comparison)) => {
                self.show_answer(|document| document.strategy_comparison = Some(comparison));
                None
            }
            Ok(Finished::Backends(backends)) => {
                self.show_answer(|document| document.backends = backends);
                None
            }
            Ok(Finished::JitVerdict(verdict)) => {
                self.show_answer(|document| document.jit_verdict = Some(verdict));
                None
            }
            Ok(Finished::OptimizedForInference(document)) => {
                self.show_rerun(document);
                self.ask_to_verify_inference();
                Some(NewDocument::OtherRun)
            }
            Ok(Finished::Verified(Verified { notice, step, seconds })) => {
                if let Some(document) = &mut self.state.document {
                    document.verified = seconds.map(|seconds| (step, seconds));
                }
                self.state.succeed(Some(notice));
                None
            }
            Ok(Finished::Reported(notice)) => {
                self.state.succeed(Some(notice));
                None
            }
            Err(error) => {
                self.state.fail(error);
                None
            }
        }
    }

    fn is_showing_preview(&self) -> bool {
        self.state.document.as_ref().is_some_and(|document| document.analysis.is_preview)
    }

    fn show_opened(&mut self, Opened { document, camera, workspace_file, warnings }: Opened) {
        self.forget_scenes();
        match camera {
            Some(camera) => self.state.viewport.camera = camera,
            None => self.state.viewport.aim = Some(Aim::Start(node_to_open_at(&document))),
        }
        let analysis = document.analysis.clone();
        let notice = if warnings.is_empty() { None } else { Some(Notice::warning(warnings.join("; "))) };
        self.adopt(document, notice);

        let model_path = analysis.origin.path();
        self.tasks.file_watch = model_path.and_then(|path| FileWatch::new(self.ctx, path));
        if let Some(path) = workspace_file.as_deref().or(model_path) {
            self.state.preferences.note_opened(path);
        }
        self.state.session.workspace_file = workspace_file;
        self.state.session.waiting_workspace = None;
        if analysis.is_preview {
            self.rerun(analysis.config.clone());
        }
    }

    /// The user has gone on working with the preview, and must not be interrupted.
    fn show_first_run(&mut self, mut document: Document) {
        self.resume_in(&mut document);
        if let Some(notice) = halt_notice(&document) {
            self.state.notice = Some(notice);
        }
        self.replace_document(document);
    }

    fn show_rerun(&mut self, mut document: Document) {
        self.resume_in(&mut document);
        let has_other_passes = self.state.document.as_ref().is_some_and(|earlier| {
            earlier.analysis.config.passes != document.analysis.config.passes
                || earlier.analysis.is_recorded() != document.analysis.is_recorded()
        });
        let looks_for_change = has_other_passes && document.selection.is_none();
        let new_fetch = self.state.document.as_ref().and_then(|earlier| added_fetch(earlier, &document));
        self.state.viewport.aim = new_fetch.map(Aim::Node).or(looks_for_change.then_some(Aim::AnyChange));
        self.state.viewport.toggled_scope = None;
        self.adopt(document, None);
    }

    fn ask_to_verify_inference(&mut self) {
        let Some(document) = &mut self.state.document else { return };
        let Some(step) = document.analysis.inference.as_ref().map(|gain| gain.step) else { return };
        navigation::perform(document, &mut self.state.viewport, &Command::SeekPhase(step));
        self.ask(Purpose::Verify);
    }

    fn show_reloaded(&mut self, mut document: Document) {
        self.resume_in(&mut document);
        self.state.viewport.aim = document.selected_node().map(Aim::Node);
        self.state.viewport.toggled_scope = None;
        self.adopt(document, Some(Notice::done("The file has been read again".to_owned())));
    }

    /// The answers to the user's further questions are in the left panel.
    fn show_answer(&mut self, store: impl FnOnce(&mut Document)) {
        self.state.preferences.walk.is_shown = true;
        if let Some(document) = &mut self.state.document {
            store(document);
        }
    }

    fn resume_in(&self, document: &mut Document) {
        if let Some(earlier) = &self.state.document {
            document.resume(earlier);
        }
    }

    /// Shows a document that the user has waited for, and closes the dialogs that asked for it.
    fn adopt(&mut self, document: Document, notice: Option<Notice>) {
        self.state.succeed(halt_notice(&document).or(notice));
        self.state.dialogs.settings = None;
        // A lesson's settings are not the user's.
        if document.lesson.is_none() {
            self.state.session.config = document.analysis.config.without_node_names();
        }
        self.replace_document(document);
    }

    fn replace_document(&mut self, document: Document) {
        if let Some(replaced) = self.state.document.replace(document) {
            tasks::discard(replaced);
        }
    }
}

/// The output that the user has just picked.
fn added_fetch(earlier: &Document, document: &Document) -> Option<NodeId> {
    let known = &earlier.analysis.config.fetch;
    let name = document.analysis.config.fetch.iter().find(|name| !known.contains(name))?;
    Some(document.cursor.graph.find(name)?.node)
}

fn node_to_open_at(document: &Document) -> Option<NodeId> {
    if let Some(selected) = document.selected_node() {
        return Some(selected);
    }
    // A graph that opens folded stays so, and is shown where its network starts.
    let opens_folded =
        !document.options.folds.open_by_default && document.phase().is_none() && document.body().is_none();
    if opens_folded { None } else { document.first_changed_node() }
}

fn halt_notice(document: &Document) -> Option<Notice> {
    let halt = document.analysis.run.halt.as_ref()?;
    Some(Notice::error(format!("The walk ends early: {halt}")))
}
