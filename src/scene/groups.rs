//! The clusters that one phase shows, and the graph with each cluster's node opened into its members.

use std::iter;

use foldhash::HashMap;
use itertools::{Either, Itertools};
use smol_str::SmolStr;

use crate::engine::{
    driver::Run,
    infer::stored_clusters::recorded_cluster,
    ir::{Graph, Input, NodeId, NodeTable, Outlined, Output},
    trace::{Cluster, Clustering, Phase},
};

/// The nodes that are in one cluster by the end of the phase, with the nodes that the phase expels from it.
pub struct Group {
    pub members: Vec<NodeId>,
    /// The cluster's index in the run's clustering. `None` if the pass goes on to dissolve it.
    pub cluster: Option<usize>,
    /// The node that the cluster becomes.
    pub node: Option<NodeId>,
    /// In a dump, which has no functions for its clusters: the name in the members' attributes.
    pub recorded_name: Option<String>,
    /// Whether the cluster's node is there by the end of the phase.
    pub is_made: bool,
    /// Whether the cluster is complete at every step of the phase: it has become a node, or the file has marked it.
    pub is_whole: bool,
    /// A name that is the same in every phase, and unlike any name scope.
    pub key: SmolStr,
}

pub struct Groups {
    pub all: Vec<Group>,
    by_member: NodeTable<Option<usize>>,
    by_node: HashMap<NodeId, usize>,
    /// By the node of a made group: the tensor behind each of its outputs.
    results: HashMap<NodeId, Vec<Output>>,
    /// For a member's input that comes from outside: the input of the group's node that passes it in.
    outer_input: HashMap<Input, Input>,
    /// The reverse of `outer_input`.
    inner_inputs: HashMap<Input, Vec<Input>>,
}

impl Group {
    fn new(graph: &Graph, members: Vec<NodeId>, cluster: Option<usize>, clustering: &Clustering) -> Self {
        let whole = cluster.map(|index| &clustering.all[index]);
        let namesake = match whole {
            Some(whole) => whole.name.as_str(),
            None => members.first().map_or("", |&id| &graph[id].name),
        };
        // No node's name has a line break.
        let key = ["\n", namesake].concat().into();
        let node = whole.and_then(Cluster::node);
        Self { members, cluster, node, recorded_name: None, is_made: false, is_whole: false, key }
    }
}

impl Groups {
    pub(super) fn none() -> Self {
        Self {
            all: Vec::new(),
            by_member: NodeTable::default(),
            by_node: HashMap::default(),
            results: HashMap::default(),
            outer_input: HashMap::default(),
            inner_inputs: HashMap::default(),
        }
    }

    /// `phase` is `None` for the original graph.
    pub(super) fn new(run: &Run, phase: Option<&Phase>) -> Self {
        let graph = &run.cursor.graph;
        let clustering = run.clustering();
        let rewrites = phase.map_or(0..0, |phase| phase.rewrites.clone());
        let pass = phase.and_then(|phase| run.trace.pass_index_at(phase.first_step));
        let decisions = pass.and_then(|pass| clustering.of_pass(pass));
        let growing_cluster_of = |id| decisions?.membership.cluster_during(id, rewrites.clone());
        let is_made =
            |index: usize| clustering.all[index].function.is_some() && clustering.all[index].since <= rewrites.end;
        let is_in_made_cluster = |id| clustering.holding(id).is_some_and(is_made);
        let mut groups = Self::none();

        // First the clusters that have become a node by the end of the phase.
        for (index, cluster) in clustering.all.iter().enumerate() {
            let Some(function) = &cluster.function else { continue };
            // A node that a later pass takes for a member stays one box.
            if is_made(index) && growing_cluster_of(function.node).is_none() && !is_in_made_cluster(function.node) {
                groups.add(Group {
                    is_made: true,
                    is_whole: true,
                    ..Group::new(graph, function.members.clone(), Some(index), clustering)
                });
                groups.open(graph, function, cluster.pass.is_none());
            }
        }

        // Then the clusters that are still sets of nodes.
        let loose = graph.all_ids().filter(|&id| !is_in_made_cluster(id));
        let by_representative = loose.filter_map(|id| Some((growing_cluster_of(id)?, id))).into_group_map();
        for members in by_representative.into_values().filter(|members| members.len() > 1).sorted() {
            let mut final_clusters = members.iter().filter_map(|&id| clustering.holding(id));
            let cluster = final_clusters.find(|&index| clustering.all[index].pass == pass);
            groups.add(Group::new(graph, members, cluster, clustering));
        }

        // Then what is left of the clusters that the file has as marks.
        for (index, cluster) in clustering.all.iter().enumerate() {
            if cluster.function.is_none() && cluster.pass.is_none() {
                let members = cluster.members.iter().copied().filter(|&id| groups.holding(id).is_none()).collect();
                groups.add(Group { is_whole: true, ..Group::new(graph, members, Some(index), clustering) });
            }
        }

        if phase.is_some_and(|phase| phase.pass.is_replay()) {
            for group in &mut groups.all {
                group.recorded_name = group.members.iter().find_map(|&id| recorded_cluster(&graph[id]));
            }
        }
        groups
    }

    fn add(&mut self, group: Group) {
        let index = self.all.len();
        for &member in &group.members {
            *self.by_member.get_mut(member) = Some(index);
        }
        if let Some(node) = group.node {
            self.by_node.insert(node, index);
        }
        self.all.push(group);
    }

    /// Notes how the edges of a cluster's node continue to its members.
    fn open(&mut self, graph: &Graph, function: &Outlined, is_from_file: bool) {
        self.results.insert(function.node, function.results.iter().map(|&(tensor, _)| tensor).collect());
        let argument_indices: HashMap<Output, usize> =
            function.arguments.iter().map(|&(tensor, _)| tensor).zip(0..).collect();
        for inner in function.members.iter().flat_map(|&id| graph.inputs_of(id)) {
            if let Some(&index) = argument_indices.get(&graph.source(inner)) {
                self.connect(Input::new(function.node, index), inner);
            }
        }
        // A file does not say which member needs the control inputs of its cluster, so the first op shows them.
        if is_from_file
            && let Some(&first_op) = function.members.iter().find(|&&id| graph.constant_behind(id).is_none())
        {
            let controls = function.arguments.len()..graph[function.node].inputs().len();
            for (outer, inner) in controls.zip(graph[first_op].inputs().len()..) {
                self.connect(Input::new(function.node, outer), Input::new(first_op, inner));
            }
        }
    }

    fn connect(&mut self, outer: Input, inner: Input) {
        self.outer_input.insert(inner, outer);
        self.inner_inputs.entry(outer).or_default().push(inner);
    }

    /// The node that the cluster of a member becomes.
    pub(super) fn node_holding(&self, id: NodeId) -> Option<NodeId> {
        self.all[self.holding(id)?].node
    }

    /// The group that a node is a member of.
    pub fn holding(&self, id: NodeId) -> Option<usize> {
        *self.by_member.get(id)?
    }

    /// The group whose members this node replaces.
    pub fn replaced_by(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(&id).copied()
    }

    /// Whether a node is shown as its members.
    pub(super) fn is_opened(&self, id: NodeId) -> bool {
        self.results.contains_key(&id)
    }

    /// The node itself if `graph` has it, or else the opened cluster's node that has replaced it.
    pub(super) fn outermost(&self, graph: &Graph, id: NodeId) -> Option<NodeId> {
        if graph.contains(id) {
            return Some(id);
        }
        self.node_holding(id).filter(|&node| self.is_opened(node) && graph.contains(node))
    }

    /// The inputs that show an input of the graph: itself, or for an opened node those of the members that read it.
    pub(super) fn showing(&self, input: Input) -> impl Iterator<Item = Input> {
        if self.is_opened(input.node) {
            let inner = self.inner_inputs.get(&input).map_or(&[][..], Vec::as_slice);
            Either::Left(inner.iter().copied())
        } else {
            Either::Right(iter::once(input))
        }
    }

    /// What arrives at an input, seen through the nodes that are opened.
    pub(super) fn source(&self, graph: &Graph, mut to: Input) -> Option<Output> {
        let is_inside_cluster = self.outermost(graph, to.node)? != to.node;
        if is_inside_cluster && let Some(&outer) = self.outer_input.get(&to) {
            to = outer;
        }
        let mut tensor = *graph[to.node].inputs().get(to.index())?;
        // A function can return its argument, which may come from another cluster. The bound ends a cycle of those.
        for _ in 0..self.all.len() {
            let Some(inner) = self.inner_output(tensor) else { break };
            tensor = inner;
        }
        if self.is_opened(tensor.node) { None } else { Some(tensor) }
    }

    /// The member's tensor behind an output of an opened node.
    fn inner_output(&self, outer: Output) -> Option<Output> {
        let results = self.results.get(&outer.node)?;
        if outer.is_control() {
            let last_member = self.all[self.by_node[&outer.node]].members.last()?;
            return Some(last_member.control());
        }
        results.get(outer.port()).copied()
    }
}
