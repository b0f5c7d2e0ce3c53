//! What the passes have decided by the user's step: about one node, about clusters, and about layouts.

use itertools::Itertools;

use super::Document;
use crate::{
    app::state::link::Link,
    engine::{
        ir::NodeId,
        trace,
        trace::{Change, ClusterState, Event, Findings, PassRecord, Regions, Remark, Step},
    },
};

/// The remarks that mention a node. Finding them takes a scan of the trace, and each frame asks about the same node.
pub(super) struct Mentions {
    node: NodeId,
    remarks: Vec<usize>,
}

impl Document {
    /// All that happens to a node in the whole run.
    pub fn history(&self, id: NodeId) -> Vec<Event<'_>> {
        let mut cached = self.mentions.borrow_mut();
        cached.take_if(|mentions| mentions.node != id);
        let mentions = cached.get_or_insert_with(|| Mentions { node: id, remarks: trace::mentions(self.trace(), id) });
        trace::events(self.trace(), id, &mentions.remarks)
    }

    /// The step nearest to the current step at which a node is on show, if only as a ghost.
    pub fn step_showing(&self, id: NodeId) -> Step {
        let events = self.history(id);
        let step_of = |change| events.iter().find(|event| event.change() == Some(change)).map(|event| event.step);
        match (step_of(Change::Added), step_of(Change::Removed)) {
            (Some(added), _) if added > self.step() => added,
            (_, Some(removed)) if removed <= self.phase_start() => removed,
            _ => self.step(),
        }
    }

    /// What the current pass has decided so far, if it clusters.
    pub fn cluster_state(&self) -> Option<ClusterState<'_>> {
        self.analysis.run.clustering().at(self.trace(), self.cursor.step())
    }

    /// The findings of the current pass if it clusters, else of the last pass that does.
    pub fn findings(&self) -> Option<(&PassRecord, &Findings)> {
        let passes = &self.trace().passes;
        if let Some(current) = self.trace().pass_index_at(self.step())
            && let Some(findings) = &passes[current].findings
        {
            return Some((&passes[current], findings));
        }
        passes.iter().rev().find_map(|record| Some((record, record.findings.as_ref()?)))
    }

    /// Why an edge is cut.
    pub fn reasons_at(&self, link: Link) -> Vec<&Remark> {
        match self.cluster_state() {
            Some(cluster_state) => cluster_state.reasons(link.cut()).collect(),
            None => Vec::new(),
        }
    }

    /// The layouts that the current pass has chosen by now, if it makes a cut.
    pub fn regions(&self) -> Option<&Regions> {
        let trace = self.trace();
        let step = self.cursor.step();
        let record = &trace.passes[trace.pass_index_at(step)?];
        let regions = record.regions.as_ref()?;
        // The pass's first phase only chooses the direction.
        let has_chosen = trace.phase_index_at(step) > Some(record.phases.start);
        has_chosen.then_some(regions)
    }

    /// The node that stands for the cluster that `member` has moved into by now.
    pub fn enclosing_cluster(&self, member: NodeId) -> Option<NodeId> {
        let clustering = self.analysis.run.clustering();
        let cluster_node = clustering.all[clustering.holding(member)?].node()?;
        self.cursor.graph.contains(cluster_node).then_some(cluster_node)
    }

    /// Whether the scene has a place for a node at this step: the node is in the graph or in a cluster, or it will
    /// stand for a cluster whose members are together already.
    pub fn has_place_for(&self, id: NodeId) -> bool {
        let graph = &self.cursor.graph;
        graph.contains(id) || graph.is_missing(id) || self.enclosing_cluster(id).is_some() || self.is_grown_cluster(id)
    }

    fn is_grown_cluster(&self, id: NodeId) -> bool {
        let clustering = self.analysis.run.clustering();
        let Some(cluster) = clustering.replaced_by(id) else { return false };
        let Some(cluster_state) = self.cluster_state() else { return false };
        let members = &clustering.all[cluster].members;
        let mut clusters_now = members.iter().map(|&member| cluster_state.cluster_of(member));
        members.len() > 1 && matches!(clusters_now.all_equal_value(), Ok(Some(_)))
    }
}
