//! A scene holds all that exists during a phase. This file says what of it exists at one step, and in which colour.

use egui::Color32;

use super::scope_summary::ScopeSummaries;
use crate::{
    app::{
        state::{Colouring, Document, Showing},
        style::theme,
    },
    engine::{
        driver::times::Times,
        infer::State,
        ir::NodeId,
        trace::{Change, ClusterState, Counts, Weight},
    },
    scene::{RoutedEdge, Scene, Tile, TileSubject, Wire},
};

/// For how long a node runs once for each element, inside a wrapper.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapped {
    /// The run goes on to remove the wrapper. That happens only to the first wrapper.
    ForNow,
    ForGood,
}

impl Wrapped {
    pub fn color(self) -> Color32 {
        match self {
            Self::ForNow => theme::wrapper(),
            Self::ForGood => theme::removed(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct SceneAtStep<'a> {
    pub document: &'a Document,
    pub scene: &'a Scene,
    pub state: &'a State,
    pub scope_summaries: &'a ScopeSummaries,
    /// Whether this is the pane that shows a function for one element.
    pub is_per_element: bool,
    /// Whether the picture goes into a file, and so is drawn in full however large it is.
    pub is_printed: bool,
    /// How many rewrites are in force.
    pub applied: usize,
    pub is_diff: bool,
    pub cluster_state: Option<ClusterState<'a>>,
}

impl<'a> SceneAtStep<'a> {
    pub fn new(document: &'a Document, scene: &'a Scene, scope_summaries: &'a ScopeSummaries) -> Self {
        let is_main_graph = document.body().is_none();
        Self {
            document,
            scene,
            state: &document.cursor,
            scope_summaries,
            is_per_element: false,
            is_printed: false,
            applied: document.trace().applied_at(document.cursor.step()),
            is_diff: document.showing() == Showing::Diff,
            cluster_state: if is_main_graph { document.cluster_state() } else { None },
        }
    }

    /// The same scene for the per-element pane. In `state` the function is wrapped whole.
    pub fn per_element(self, state: &'a State) -> Self {
        Self { state, is_per_element: true, applied: 0, is_diff: false, cluster_state: None, ..self }
    }

    pub fn colours_by_changes(self) -> bool {
        self.document.options.colouring == Colouring::Changes
    }

    /// The profile that the canvas is coloured by.
    pub fn times(self) -> Option<&'a Times> {
        if self.document.options.colouring == Colouring::Time { self.document.analysis.times.first() } else { None }
    }

    pub fn category(self, id: NodeId) -> Option<usize> {
        self.document.options.colouring.category(&self.document.analysis, self.state, id)
    }

    pub fn wrapped(self, id: NodeId) -> Option<Wrapped> {
        if self.is_per_element {
            return None;
        }
        let wrapper = self.state.graph.place(id).wrapper()?;
        let final_graph = &self.document.analysis.run.cursor.graph;
        Some(if final_graph.contains(wrapper) { Wrapped::ForGood } else { Wrapped::ForNow })
    }

    pub fn change(self, id: NodeId) -> Option<Change> {
        if self.is_diff { self.scene.outline.change(id, self.applied) } else { None }
    }

    pub fn exists(self, id: NodeId) -> bool {
        self.scene.outline.life(id).holds_at(self.applied)
    }

    /// A removed node is still shown in a diff, as a ghost.
    pub fn shows(self, tile: &Tile) -> bool {
        tile.members.iter().any(|&id| self.exists(id) || self.change(id).is_some())
    }

    /// The graph's edges that a drawn edge stands for at this step.
    pub fn live_wires(self, edge: &'a RoutedEdge) -> impl Iterator<Item = &'a Wire> + Clone {
        let wires = edge.wires.iter().map(move |&wire| &self.scene.outline.wires[wire]);
        wires.filter(move |wire| wire.life.holds_at(self.applied))
    }

    pub fn has_live_wire(self, edge: &'a RoutedEdge) -> bool {
        self.live_wires(edge).next().is_some()
    }

    pub fn cluster_color(self, group: usize) -> Color32 {
        let group = &self.scene.outline.groups.all[group];
        let number_in_recorded_name = || group.recorded_name.as_ref()?.rsplit('_').next()?.parse().ok();
        match group.cluster.or_else(number_in_recorded_name) {
            None => theme::candidate(),
            Some(index) if self.document.options.colouring == Colouring::Cluster => theme::of_category(index),
            Some(index) => theme::of_cluster(index),
        }
    }

    /// The node that a cluster becomes. For a cluster that is dissolved: a member, whose remarks say why.
    pub fn representative(self, group: usize) -> Option<NodeId> {
        let group = &self.scene.outline.groups.all[group];
        group.node.or_else(|| group.members.iter().copied().find(|&id| self.scene.outline.host(id) == id))
    }

    /// The colour of what a pass decided for a node: its cluster, its wrapper, or a rejection that costs something.
    pub fn decision_color(self, id: NodeId) -> Option<Color32> {
        let groups = &self.scene.outline.groups;
        let group = groups.holding(id);
        let is_in_whole_cluster = group.is_some_and(|group| groups.all[group].is_whole);
        if let Some(cluster_state) = self.cluster_state
            && !is_in_whole_cluster
        {
            if cluster_state.cluster_of(id).is_some() {
                return Some(group.map_or(theme::candidate(), |group| self.cluster_color(group)));
            }
            let rejection = cluster_state.rejection(id)?;
            return (rejection.weight != Weight::Routine).then(theme::removed);
        }
        match group {
            Some(group) => Some(self.cluster_color(group)),
            None => self.wrapped(id).map(Wrapped::color),
        }
    }

    /// The colour that marks a box when zoomed out.
    pub fn accent_color(self, tile: &Tile) -> Option<Color32> {
        match tile.subject {
            TileSubject::Node(id) => self.node_accent_color(id),
            TileSubject::Scope(scope) => self.scope_accent_color(scope, tile),
        }
    }

    fn node_accent_color(self, id: NodeId) -> Option<Color32> {
        if !self.colours_by_changes() {
            self.category(id).map(|category| self.document.options.colouring.color(category))
        } else if let Some(change) = self.change(id) {
            Some(theme::of_change(change))
        } else if let Some(color) = self.decision_color(id) {
            Some(color)
        } else {
            self.state.graph[id].is("Transpose").then(theme::transpose)
        }
    }

    /// A folded scope counts as changed if anything in it has changed.
    fn scope_accent_color(self, scope: usize, tile: &Tile) -> Option<Color32> {
        if let Some(group) = self.scene.outline.scopes.all[scope].group
            && self.colours_by_changes()
        {
            let is_dissolved = self.scene.outline.parts(group, self.cluster_state) == 0;
            return (!is_dissolved).then(|| self.cluster_color(group));
        }
        let summary = self.scope_summaries.get(self, scope, tile);
        match summary.category_color {
            Some(color) => Some(color),
            None if self.colours_by_changes() && summary.changes != Counts::default() => Some(theme::changed()),
            None => None,
        }
    }
}
