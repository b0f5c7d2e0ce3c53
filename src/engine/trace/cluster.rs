//! One cluster, whether it has become a function or is only marked.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::{Code, Edit, PassRecord, Step, Trace};
use crate::engine::{
    infer::{Size, State},
    ir::{Graph, NodeId, Outlined, Output, Roles},
};

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: SmolStr,
    pub members: Vec<NodeId>,
    /// The members that are only copies of constants. A report does not list them.
    pub copies: HashSet<NodeId>,
    /// The outside tensors that members read.
    pub inputs: Vec<Output>,
    /// The members' tensors that are read from outside, or preserved.
    pub outputs: Vec<Output>,
    /// The code of the remarks that find fault with the cluster as a whole. Each is about some member.
    pub caveat: Option<&'static Code>,
    /// `None` for a cluster whose members stay in the graph.
    pub function: Option<Arc<Outlined>>,
    /// How many rewrites are in force when the function's node appears. 0 for a function that the file has.
    pub since: usize,
    /// The index of the pass that makes it. `None` for a cluster that the file has.
    pub pass: Option<usize>,
}

impl Cluster {
    /// A cluster of nodes that are in the graph.
    pub fn of_members(state: &State, roles: &Roles, name: SmolStr, members: Vec<NodeId>) -> Self {
        let graph = &state.graph;
        let inside: HashSet<_> = members.iter().copied().collect();
        let read = members.iter().flat_map(|&id| graph[id].data_inputs()).copied();
        let inputs = read.filter(|tensor| !inside.contains(&tensor.node)).unique().collect();
        let mut outputs = Vec::new();
        for &id in &members {
            if roles.of(id).is_some() {
                outputs.extend((0..state.shapes.outputs(id).len()).map(|port| id.output(port)));
            } else {
                let outside = graph.data_readers(id).filter(|reader| !inside.contains(&reader.node));
                outputs.extend(outside.map(|reader| graph.source(reader)).sorted().dedup());
            }
        }
        Self {
            name,
            members,
            inputs,
            outputs,
            copies: HashSet::default(),
            caveat: None,
            function: None,
            since: 0,
            pass: None,
        }
    }

    pub fn of_function(graph: &Graph, function: &Arc<Outlined>) -> Self {
        Self {
            name: graph[function.node].name.clone(),
            members: function.members.clone(),
            copies: HashSet::default(),
            inputs: function.arguments.iter().map(|&(tensor, _)| tensor).collect(),
            outputs: function.results.iter().map(|&(tensor, _)| tensor).collect(),
            caveat: None,
            function: Some(function.clone()),
            since: 0,
            pass: None,
        }
    }

    /// The node that takes the members' place.
    pub fn node(&self) -> Option<NodeId> {
        Some(self.function.as_ref()?.node)
    }

    /// Where a link to the cluster leads: to its node, or else to its last member.
    pub fn anchor(&self) -> Option<NodeId> {
        self.node().or(self.members.last().copied())
    }

    /// The name without its scope.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The bytes that go in and out in one run, without the constants.
    pub fn bytes_crossing(&self, State { graph, shapes }: &State) -> Size {
        let tensors = self.inputs.iter().chain(&self.outputs);
        tensors.filter(|tensor| !graph[tensor.node].is("Const")).map(|&tensor| shapes[tensor].size()).sum()
    }
}

impl Trace {
    /// The clusters of a pass at `until`: those that its last finished phase has reported, or else the functions that
    /// it has made.
    pub fn clusters_by(&self, graph: &Graph, pass: &PassRecord, until: Step) -> Vec<Cluster> {
        let phases = &self.phases[pass.phases.clone()];
        let mut made = Vec::new();
        for rewrite in phases.iter().flat_map(|phase| self.rewrites_made(phase, until)) {
            for edit in self.edits_of(rewrite) {
                if let Edit::AddFunction(function) = edit {
                    made.push(Cluster { since: rewrite + 1, ..Cluster::of_function(graph, function) });
                }
            }
        }
        let finished = phases.iter().filter(|phase| phase.last_step() <= until);
        let Some(mut reported) = finished.rev().find_map(|phase| phase.clusters.clone()) else { return made };
        // A pass encapsulates its clusters in the order in which it has reported them.
        for (cluster, Cluster { name, function, since, .. }) in reported.iter_mut().zip(made) {
            cluster.name = name;
            cluster.function = function;
            cluster.since = since;
        }
        reported
    }
}
