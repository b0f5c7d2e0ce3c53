//! From a workspace, or a model's path, to a document.

use std::{path::PathBuf, sync::atomic::AtomicBool};

use super::{analysis::Analysis, camera::Camera, document::Document, view};
use crate::{
    engine::driver::Config,
    formats::workspace::{View, Workspace},
};

/// A graph with more nodes is shown before its passes have run, as is one that a plugin may hang on.
const PREVIEW_FROM: usize = 3000;

pub struct Opened {
    pub document: Document,
    /// Where it was when the workspace was saved.
    pub camera: Option<Camera>,
    /// The workspace's.
    pub file: Option<PathBuf>,
    /// What was asked for, and could not be had.
    pub complaints: Vec<String>,
}

impl Opened {
    pub fn of(workspace: Workspace, cancelled: &AtomicBool, begin: impl Fn(String)) -> Result<Self, String> {
        let model = Analysis::read(&workspace.origin, &workspace.config)?;
        let has_changed = workspace.has_changed(&model);
        let mut complaints = [model.warnings.clone(), workspace.warnings(has_changed)].concat();
        let Workspace { origin, config, view, lesson, file, .. } = workspace;
        let is_slow = model.graph.node_count() >= PREVIEW_FROM || config.passes.iter().any(|pass| pass.is_plugin());
        let analyze = |config| match is_slow && view == View::default() {
            true => Analysis::preview(origin.clone(), model.clone(), config),
            false => Analysis::new(origin.clone(), model.clone(), config, cancelled, &begin),
        };
        // A wrong name is no reason to hide the graph in which the right one can be found.
        let analysis = analyze(config.clone()).or_else(|error| {
            complaints.push(error);
            let target = if config.check().is_ok() { config.target.clone() } else { None };
            analyze(Config { target, ..config.without_node_names().reading(config.source()) })
        });
        let mut document = Document::new(analysis?);
        document.lesson = lesson;
        // A comparison has one phase, and that is what the user came for.
        if document.analysis.config.compare.is_some() {
            document.seek_phase(document.trace().last_step());
            document.follow_phase();
        }
        let misfits = view::restore(&view, &mut document);
        let camera = view.camera.and_then(Camera::at).filter(|_| !has_changed && misfits.is_empty());
        complaints.extend(misfits);
        Ok(Self { document, camera, file, complaints })
    }
}
