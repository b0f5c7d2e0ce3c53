//! What tests and benchmarks ask of a window that they drive without a display.

use super::App;
use crate::engine::ir::NodeId;

impl App {
    /// Whether the user would be waiting for something that runs off the UI thread.
    pub fn is_busy(&self) -> bool {
        self.tasks.is_busy()
    }

    pub fn is_advising(&self) -> bool {
        self.tasks.adviser.is_searching()
    }

    /// Whether the picture is the one that was last asked for.
    pub fn has_picture(&self) -> bool {
        self.state.document.as_ref().is_some_and(|document| self.state.viewport.is_current(document))
    }

    /// Whether the next phase's scene is being placed.
    pub fn is_working_ahead(&self) -> bool {
        self.tasks.placement.is_working_ahead()
    }

    pub fn node_count(&self) -> Option<usize> {
        Some(self.state.document.as_ref()?.analysis.model.graph.node_count())
    }

    /// Opens the scope whose size is nearest to this, with all that is in it.
    pub fn open_scope_of_about(&mut self, boxes: usize) {
        let Some(document) = &mut self.state.document else { return };
        let Some(scene) = self.state.viewport.scene(document) else { return };
        let scopes = &scene.outline.scopes;
        let chosen = (0..scopes.all.len()).min_by_key(|&scope| scopes.all[scope].weight.abs_diff(boxes));
        let is_inside = |id: &NodeId| scopes.outwards(scopes.of(*id)).any(|scope| Some(scope) == chosen);
        document.options.folds.reveal(scene.outline.boxed.iter().copied().filter(is_inside).collect());
    }
}
