//! What the command line asks to see, over the workspace's saved view.

use super::error::PictureError;
use crate::{
    app::state::{Analysis, Document, saved_view},
    engine::ir::{Graph, NodeId},
    formats::workspace::View,
    scene::{Folds, Scene},
};

pub struct Request<'a> {
    pub step: Option<&'a str>,
    /// The node whose neighbours alone are shown.
    pub around: Option<&'a str>,
    pub function: Option<&'a str>,
    pub is_unfolded: bool,
    /// The name scopes to open.
    pub opened: &'a [String],
    pub is_light: bool,
}

impl Request<'_> {
    pub(super) fn apply(&self, document: &mut Document) -> Result<(), PictureError> {
        let view = View {
            step: self.step.map(str::to_owned),
            function: self.function.map(str::to_owned),
            filter: self.around.is_some().then(|| "neighbours".to_owned()),
            select: self.around.map(|typed| node_to_look_around(document, typed)),
            ..View::default()
        };
        if let Some(error) = saved_view::restore(&view, document).into_iter().next() {
            return Err(error.into());
        }
        let mut revealed = Vec::from_iter(document.selected_node());
        for scope in self.opened {
            revealed.extend(nodes_in_scope(&document.cursor.graph, scope)?);
        }
        if self.is_unfolded {
            document.options.folds = Folds::all(true);
        } else if !revealed.is_empty() {
            document.options.folds.reveal(revealed);
        }
        Ok(())
    }

    /// The node to look around may exist in the run, but not at the requested step.
    pub(super) fn check_node_is_shown(&self, document: &Document, scene: &Scene) -> Result<(), PictureError> {
        let Some(name) = self.around else { return Ok(()) };
        match document.selected_node() {
            Some(id) if scene.node_rect(id).is_some() => Ok(()),
            _ => Err(PictureError::NotAtStep { name: name.to_owned() }),
        }
    }
}

/// A focus shows single nodes, so a cluster's last member stands for it.
fn node_to_look_around(document: &Document, typed: &str) -> String {
    let Analysis { model, run, .. } = &*document.analysis;
    let cluster = run.clustering().all.iter().find(|cluster| cluster.name == typed || cluster.short_name() == typed);
    match cluster.and_then(|cluster| cluster.members.last()) {
        Some(&member) => run.cursor.graph[member].name.to_string(),
        None => model.name_behind_key(typed).to_owned(),
    }
}

fn nodes_in_scope(graph: &Graph, scope: &str) -> Result<Vec<NodeId>, PictureError> {
    let prefix = format!("{}/", scope.trim().trim_end_matches('/'));
    let nodes: Vec<NodeId> = graph.all_ids().filter(|&id| graph[id].name.starts_with(&prefix)).collect();
    if nodes.is_empty() {
        return Err(PictureError::NoSuchScope { prefix });
    }
    Ok(nodes)
}
