//! From a workspace, or a model's path, to a document.

use std::{path::PathBuf, sync::atomic::AtomicBool};

use crate::{
    app::state::{Analysis, AnalysisError, Camera, Document, saved_view},
    engine::driver::Config,
    formats::workspace::{View, Workspace},
};

/// A graph with this many nodes is shown before its passes have run, as is a graph that a plugin may hang on.
const PREVIEW_FROM: usize = 3000;

pub struct Opened {
    pub document: Document,
    /// Where the camera was when the workspace was saved.
    pub camera: Option<Camera>,
    pub workspace_file: Option<PathBuf>,
    /// What was asked for, and could not be had.
    pub warnings: Vec<String>,
}

pub fn open(workspace: Workspace, cancelled: &AtomicBool, announce: impl Fn(String)) -> Result<Opened, AnalysisError> {
    let model = Analysis::read(&workspace.origin, &workspace.config, cancelled)?;
    let has_changed = workspace.has_changed(&model);
    let mut warnings = [model.warnings.clone(), workspace.warnings(has_changed)].concat();
    let Workspace { origin, config, view, lesson, file, .. } = workspace;

    let is_slow = model.graph.node_count() >= PREVIEW_FROM || config.passes.iter().any(|pass| pass.is_plugin());
    // A saved view needs the whole trace.
    let starts_with_preview = is_slow && view == View::default();
    let analyze = |config| {
        if starts_with_preview {
            Analysis::preview(origin.clone(), model.clone(), config)
        } else {
            Analysis::new(origin.clone(), model.clone(), config, cancelled, &announce)
        }
    };
    let analysis = match analyze(config.clone()) {
        Ok(analysis) => analysis,
        // A wrong name is no reason to hide the graph in which the right name can be found.
        Err(error) => {
            warnings.push(error.to_string());
            analyze(fallback_config(&config))?
        }
    };

    let mut document = Document::new(analysis);
    document.lesson = lesson;
    // A comparison has one phase, and that is what the user came for.
    if document.analysis.config.compare.is_some() {
        document.seek_phase(document.trace().last_step());
        document.follow_phase();
    }
    let misfits = saved_view::restore(&view, &mut document);
    let camera = if has_changed || !misfits.is_empty() { None } else { view.camera.and_then(Camera::at) };
    warnings.extend(misfits.iter().map(ToString::to_string));
    Ok(Opened { document, camera, workspace_file: file, warnings })
}

/// The config without what may have been refused: the names of nodes, and a target that does not go with the rest.
fn fallback_config(config: &Config) -> Config {
    let target = if config.check().is_ok() { config.target.clone() } else { None };
    Config { target, ..config.without_node_names().reading(config.source()) }
}
