//! The commands that take a path: what the prompt says and suggests, and what is done with the answer.

use std::path::{Path, PathBuf};

use egui::Context;

use super::{
    App,
    dialogs::Purpose,
    exporting::Device,
    panels::{notice::Notice, timeline},
};
use crate::{
    engine::{driver::Source, ir::Container},
    external::{plugin::Library, verification::DEFAULT_PYTHON},
    formats,
    formats::{
        config_file, workspace,
        workspace::{Origin, Workspace},
    },
};

/// A model's name without the endings of its format: `resnet-1.5` for `resnet-1.5.pb.gz`.
fn stem_of(model: &Path) -> String {
    let mut stem = model.file_name().unwrap_or_default().to_string_lossy().into_owned();
    for endings in [&["gz"][..], &["pb", "pbtxt", "meta", "txt"]] {
        if let Some((rest, ending)) = stem.rsplit_once('.')
            && endings.contains(&ending.to_lowercase().as_str())
        {
            stem = rest.to_owned();
        }
    }
    stem
}

impl App {
    pub(super) fn ask(&mut self, purpose: Purpose) {
        let analysis = self.document.as_ref().map(|document| &document.analysis);
        // Beside a SavedModel's folder, not in it.
        let model_path = analysis.and_then(|analysis| match (&analysis.origin, analysis.model.container) {
            (Origin::File(path), Container::SavedModel) => std::path::absolute(formats::folder_holding(path)?).ok(),
            (Origin::File(path), _) => Some(path.clone()),
            (Origin::Text(name, _), _) => Some(name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-").into()),
        });
        let beside_model = |ending: &str| {
            let path = model_path.as_deref().unwrap_or(Path::new("example"));
            path.with_file_name(format!("{}.{ending}", stem_of(path)))
        };
        let (explanation, suggestion) = match (purpose, &self.document) {
            (Purpose::OpenModel, _) => {
                ("A GraphDef, a MetaGraph, a SavedModel's folder, a folder of dumps, or a workspace.".to_owned(), PathBuf::new())
            }
            (Purpose::Export | Purpose::Verify, Some(document)) if document.analysis.is_recorded() => {
                return self.fail("These graphs are files already, and no pass of ours has run on them. Open one of the files to export or verify it.".to_owned());
            }
            (Purpose::Compare, Some(_)) => ("The walk then shows what turns this graph into that one.".to_owned(), model_path.clone().unwrap_or_default()),
            (Purpose::SaveWorkspace, Some(_)) => (
                "The model's path, the settings, the step, the selection and the view, as a small text file.".to_owned(),
                self.workspace_file.clone().unwrap_or_else(|| beside_model(workspace::ENDING)),
            ),
            (Purpose::ExportPicture, Some(_)) => (
                "What the canvas shows now; for the whole graph, press F first.\nEnd the name in .svg, .png or .dot.".to_owned(),
                beside_model("svg"),
            ),
            (Purpose::ExportWalk, Some(_)) => (
                "Every step with its reasons, in one file that opens in any browser, offline.\nThe scopes are folded as they are now.".to_owned(),
                beside_model("html"),
            ),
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
        if purpose == Purpose::Export && analysis.is_some_and(|analysis| analysis.config.target.is_none()) {
            self.dialogs.ask_for_device();
        }
    }

    pub(super) fn use_path(&mut self, ctx: &Context, purpose: Purpose, path: PathBuf) {
        // An export may replace its own model, and has its own guard.
        let writes_beside_model = matches!(
            purpose,
            Purpose::SaveWorkspace | Purpose::SaveConfig | Purpose::ExportPicture | Purpose::ExportWalk
        );
        if writes_beside_model
            && let Some(Err(error)) = self.document.as_ref().map(|document| document.analysis.inputs().guard(&path))
        {
            return self.fail(error.to_string());
        }
        match purpose {
            Purpose::OpenModel => match Workspace::open(&path, self.config.clone()) {
                Ok(workspace) => self.open(ctx, workspace),
                Err(error) => self.fail(error.to_string()),
            },
            Purpose::LocateModel => {
                let found = self.lost.clone().map(|lost| Workspace { origin: Origin::File(path), ..lost });
                found.into_iter().for_each(|workspace| self.open(ctx, workspace));
            }
            Purpose::Compare => {
                let Some(config) = self.document.as_ref().map(|document| document.analysis.config.clone()) else {
                    return;
                };
                let source = Source { compare: Some(path.to_string_lossy().into_owned()), ..config.source().clone() };
                self.rerun(ctx, config.reading(source));
            }
            Purpose::SaveWorkspace => self.save_workspace(ctx, path),
            Purpose::ExportPicture | Purpose::ExportWalk => self.export_picture(ctx, path),
            Purpose::Export => self.export(ctx, path, Device::AsShown),
            Purpose::Verify => self.verify(ctx, path),
            Purpose::AddPlugin => {
                let mut config =
                    self.document.as_ref().map_or(&self.config, |document| &document.analysis.config).clone();
                match Library::named(&path, self.program.as_deref())
                    .and_then(|plugin| config.add_plugin(plugin).map_err(|error| error.to_string()))
                {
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
}
