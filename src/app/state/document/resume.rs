//! Carries the user's place over to a new run, after a change of settings or a reload.

use std::sync::Arc;

use super::{Document, selection::Selection};
use crate::{
    app::state::link::Link,
    engine::{
        ir::NodeId,
        trace::{PassRecord, Step},
    },
    scene::Filter,
};

impl Document {
    /// Takes over the place that the user had in an earlier run of the same file.
    pub fn resume(&mut self, earlier: &Document) {
        self.lesson = earlier.lesson.clone();
        self.options = earlier.options.without_nodes();
        self.suit_colouring(&earlier.analysis.config.profiles);
        self.compare_with(earlier);

        let new_pass = self.last_new_pass(earlier);
        let has_new_pass = new_pass.is_some();
        self.seek_phase(self.step_to_resume_at(earlier, new_pass));

        let earlier_function = earlier.body().map(|body| &earlier.cursor.graph.body(body).name);
        self.enter(earlier_function.and_then(|name| self.cursor.graph.body_named(name)));
        self.leave_unmade_functions();
        if has_new_pass || self.analysis.config.signature != earlier.analysis.config.signature {
            self.follow_phase();
        }
        self.carry_over_nodes(earlier);
    }

    /// Whether both runs are of the same bytes, read once.
    pub(super) fn has_same_model(&self, other: &Document) -> bool {
        Arc::ptr_eq(&self.analysis.model, &other.analysis.model)
    }

    /// The last pass that the user has switched on since the earlier run.
    fn last_new_pass(&self, earlier: &Document) -> Option<&PassRecord> {
        if earlier.analysis.is_preview {
            return None;
        }
        self.trace().passes.iter().rfind(|record| {
            let is_new = earlier.trace().passes.iter().all(|known| known.pass != record.pass);
            // An edit is made to see what the pass at hand does with it, so the user stays at that pass.
            let is_edit_for_phase = record.pass.is_edit() && earlier.phase().is_some();
            is_new && !is_edit_for_phase
        })
    }

    /// Whoever switches a pass on wants to see what it does. For a preparing pass that is switched on while clusters
    /// are on show, that is what it does to the clusters.
    fn step_to_resume_at(&self, earlier: &Document, new_pass: Option<&PassRecord>) -> Step {
        let is_at_clusters = earlier.phase().is_some_and(|phase| phase.pass.makes_clusters());
        match new_pass {
            Some(record) if !(record.pass.prepares() && is_at_clusters) => self.trace().last_step_of(record),
            _ if earlier.phase().is_some() && earlier.step() == earlier.trace().last_step() => self.trace().last_step(),
            _ => self.trace().step_like(earlier.trace(), earlier.step()),
        }
    }

    /// Finds the focus, the selection and the revealed nodes in this run.
    fn carry_over_nodes(&mut self, earlier: &Document) {
        self.options.filter = match earlier.options.filter {
            Filter::Focus(id, reach) => {
                self.counterpart(earlier, id).map_or(Filter::All, |id| Filter::Focus(id, reach))
            }
            other => other,
        };
        self.selection = self.counterpart_of_selection(earlier);
        let revealed =
            earlier.options.folds.revealed().iter().filter_map(|&id| self.counterpart(earlier, id)).collect();
        self.options.folds.reveal(revealed);
    }

    fn counterpart_of_selection(&self, earlier: &Document) -> Option<Selection> {
        match earlier.selection? {
            Selection::Node(id) => Some(Selection::Node(self.counterpart(earlier, id)?)),
            Selection::Edge(link) => {
                let producer = self.counterpart(earlier, link.from.node)?;
                let consumer = self.counterpart(earlier, link.to)?;
                Some(Selection::Edge(Link { from: link.from.of(producer), to: consumer }))
            }
        }
    }

    /// The id in this run of a node of the earlier run.
    fn counterpart(&self, earlier: &Document, id: NodeId) -> Option<NodeId> {
        if self.has_same_model(earlier) && earlier.analysis.run.is_original(id) {
            return Some(id);
        }
        self.cursor.graph.named_in(self.body(), &earlier.cursor.graph[id].name)
    }
}
