//! Asking for a path: what the prompt says and suggests, and what becomes of the file dialog's answer.

use std::path::{Path, PathBuf};

use super::{command::Command, controller::Controller};
use crate::{
    app::{
        state::{Analysis, Document, ExportDevice, Prompt, Purpose, Session},
        tasks::Picked,
    },
    engine::ir::Container,
    formats,
    formats::{workspace, workspace::Origin},
};

const PROFILE_ENDING: &str = "profile.json";

#[derive(Debug, thiserror::Error)]
enum PromptError {
    #[error(
        "These graphs are files that another program has written. Open one of the files to export, verify or run it."
    )]
    RecordedGraphs,
    #[error("This system has no file dialog (xdg-desktop-portal or zenity), so type the path.")]
    NoFileDialog,
    #[error("Mark the first and the last node of the piece with Ctrl+click, at a step that has them.")]
    NoPiece,
}

impl Controller<'_> {
    pub(super) fn ask(&mut self, purpose: Purpose) {
        let document = self.state.document.as_ref();
        let needs_own_run = matches!(
            purpose,
            Purpose::Export | Purpose::ExportPiece | Purpose::Verify | Purpose::Capture | Purpose::Profile
        );
        if needs_own_run && document.is_some_and(|document| document.analysis.is_recorded()) {
            self.state.fail(PromptError::RecordedGraphs);
        } else if purpose == Purpose::ExportPiece && document.is_some_and(|document| !has_piece(document)) {
            self.state.fail(PromptError::NoPiece);
        } else if let Some(prompt) = prompt_for(purpose, document, &self.state.session) {
            self.state.dialogs.prompt = Some(prompt);
        }
    }

    pub(super) fn ask_suggesting(&mut self, purpose: Purpose, path: &Path) {
        self.ask(purpose);
        if let Some(prompt) = &mut self.state.dialogs.prompt {
            prompt.fill_in(path);
        }
    }

    pub(super) fn browse(&mut self, purpose: Purpose) {
        let suggestion = self.state.dialogs.prompt.as_ref().map(Prompt::typed_path).unwrap_or_default();
        self.tasks.file_dialog.open(self.ctx, purpose, suggestion);
    }

    /// The command that the system's file dialog has led to, if it has just closed.
    #[must_use]
    pub fn collect_file_dialog(&mut self) -> Option<Command> {
        let (purpose, picked) = self.tasks.file_dialog.finish()?;
        match picked {
            Picked::Path(path) if purpose.writes() => {
                Some(Command::UsePath(purpose, self.confirm_picked(purpose, path)?))
            }
            Picked::Path(path) => Some(Command::UsePath(purpose, path)),
            Picked::Cancelled => None,
            Picked::NoDialog => {
                let blank = || Prompt::new(purpose, String::new(), Path::new(""));
                self.state.dialogs.prompt.get_or_insert_with(blank).show_error(PromptError::NoFileDialog.to_string());
                None
            }
        }
    }

    /// `None` if the prompt has been cancelled meanwhile, or must first ask before it replaces a file.
    fn confirm_picked(&mut self, purpose: Purpose, path: PathBuf) -> Option<PathBuf> {
        let prompt = self.state.dialogs.prompt.as_mut().filter(|prompt| prompt.purpose == purpose)?;
        prompt.fill_in(&path);
        // The system's dialog has asked about the very file that was picked, and no other.
        prompt.may_replace = path.is_file() && purpose.completed(path.clone()) == path;
        let open_model = self.state.document.as_ref().and_then(|document| document.analysis.origin.path());
        prompt.confirm(path, open_model)
    }
}

fn has_piece(Document { piece, cursor, .. }: &Document) -> bool {
    !piece.marked.is_empty() && piece.marked.iter().all(|&id| cursor.graph.contains(id))
}

/// `None` if the purpose needs a document, and none is open.
fn prompt_for(purpose: Purpose, document: Option<&Document>, session: &Session) -> Option<Prompt> {
    let (explanation, suggestion) = match purpose {
        Purpose::OpenModel | Purpose::LocateModel => (
            "A GraphDef, a MetaGraph, a SavedModel, a Keras file, a capture, a log, dumps, or a workspace.",
            PathBuf::new(),
        ),
        Purpose::AddPlugin => (
            "A Grappler plugin (.so), to run after the other passes.\n\
             It is native code and runs with your rights: load only one that you trust.",
            PathBuf::new(),
        ),
        Purpose::Compare => (
            "The walk then shows what turns this graph into that one.",
            model_path(&document?.analysis).unwrap_or_default(),
        ),
        Purpose::SaveWorkspace => {
            let beside = beside_model(document?, workspace::ENDING);
            (
                "The model's path, the settings, the step, the selection and the view, as a small text file.",
                session.workspace_file.clone().unwrap_or(beside),
            )
        }
        Purpose::ExportPicture => (
            "What the canvas shows now; for the whole graph, press F first.\nEnd the name in .svg, .png or .dot.",
            beside_model(document?, "svg"),
        ),
        Purpose::ExportWalk => (
            "Every step with its reasons, in one file that opens in any browser, offline.\n\
             The scopes are folded as they are now.",
            beside_model(document?, "html"),
        ),
        Purpose::LoadConfig | Purpose::SaveConfig => (
            "A TOML file with the target, fetches, feeds and settings, as --config takes it.",
            beside_model(document?, "toml"),
        ),
        Purpose::LoadProfile | Purpose::CompareProfile => (
            "Times that passlens has measured, a profiler's .xplane.pb or its log folder, or a RunMetadata.",
            beside_model(document?, PROFILE_ENDING),
        ),
        Purpose::Profile => (
            "Runs the model as it is in the file on seeded inputs, and writes the time of each node to this path.",
            beside_model(document?, PROFILE_ENDING),
        ),
        Purpose::Capture => (
            "Runs the model as it is in the file once, on seeded inputs, and records TensorFlow's own passes into \
             this folder.\nFor a program of yours, type this in a terminal:\npasslens capture -o DIR -- python train.py",
            beside_model(document?, "capture"),
        ),
        Purpose::ConvertKeras => return None,
        Purpose::Export => return Some(export_prompt(document?)),
        Purpose::ExportPiece => return Some(piece_prompt(document?)),
        Purpose::Verify => return Some(verify_prompt(document?, session)),
    };
    let mut prompt = Prompt::new(purpose, explanation.to_owned(), &suggestion);
    if matches!(purpose, Purpose::Capture | Purpose::Profile) {
        prompt.python = Some(session.python().display().to_string());
    }
    Some(prompt)
}

fn export_prompt(document: &Document) -> Prompt {
    let later_steps = match document.next_phase() {
        Some(_) => "The later steps are left out; the End key goes to the result.\n",
        None => "",
    };
    let (advice, ending) = match document.analysis.model.container {
        Container::SavedModel => {
            ("Name a folder for a SavedModel, or a .pb or .pbtxt for the graph alone.", "optimized/")
        }
        Container::MetaGraph => ("End the name in .meta, or in .pb or .pbtxt for the graph alone.", "optimized.meta"),
        Container::GraphDef => ("End the name in .pb or .pbtxt, with or without .gz.", "optimized.pb"),
    };
    let explanation = format!("The model as it is at this step: {}.\n{later_steps}{advice}", document.step_title());
    let prompt = Prompt::new(Purpose::Export, explanation, &beside_model(document, ending));
    Prompt { device: device_to_offer(document), ..prompt }
}

fn piece_prompt(document: &Document) -> Prompt {
    let explanation = "The marked nodes and all between them, with their weights, as one graph.\n\
                       What else they read becomes an input. End the name in .pb or .pbtxt.";
    let prompt = Prompt::new(Purpose::ExportPiece, explanation.to_owned(), &beside_model(document, "piece.pb"));
    Prompt { device: device_to_offer(document), ..prompt }
}

/// While the window has only assumed a target, an export asks for the device.
fn device_to_offer(document: &Document) -> ExportDevice {
    if document.analysis.config.target.is_none() { ExportDevice::AsOriginal } else { ExportDevice::AsShown }
}

fn verify_prompt(document: &Document, session: &Session) -> Prompt {
    let explanation = format!(
        "Runs the original and this step ({}) on seeded inputs, and compares them.\nName a Python that has TensorFlow.",
        document.step_title()
    );
    Prompt::new(Purpose::Verify, explanation, session.python())
}

/// The model's file or folder. A built-in model gets a file name made from its title.
fn model_path(analysis: &Analysis) -> Option<PathBuf> {
    match (&analysis.origin, analysis.model.container) {
        // So that suggestions lie beside a SavedModel's folder, and not in it.
        (Origin::File(path), Container::SavedModel) if analysis.model.converted.is_none() => {
            std::path::absolute(formats::folder_holding(path)?).ok()
        }
        (Origin::File(path), _) => Some(path.clone()),
        (Origin::Text(name, _), _) => Some(name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-").into()),
    }
}

/// The model's path with another ending.
fn beside_model(document: &Document, ending: &str) -> PathBuf {
    let path = model_path(&document.analysis).unwrap_or_else(|| "example".into());
    path.with_file_name(format!("{}.{ending}", stem_of(&path)))
}

/// A model's name without the endings of its format: `resnet-1.5` for `resnet-1.5.pb.gz`.
fn stem_of(model: &Path) -> String {
    let name = model.file_name().unwrap_or_default().to_string_lossy();
    let uncompressed = without_ending(&name, &["gz"]);
    without_ending(uncompressed, &["pb", "pbtxt", "meta", "txt", "keras", "h5"]).to_owned()
}

fn without_ending<'a>(name: &'a str, endings: &[&str]) -> &'a str {
    match name.rsplit_once('.') {
        Some((stem, ending)) if endings.contains(&ending.to_lowercase().as_str()) => stem,
        _ => name,
    }
}
