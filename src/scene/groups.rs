//! The clusters that one phase shows, and the graph with each cluster's node opened into its members.

use foldhash::HashMap;
use itertools::Itertools;
use smol_str::SmolStr;

use crate::engine::{
    driver::Run,
    infer::stored_clusters::recorded_cluster,
    ir::{Graph, Input, NodeId, Outlined, Output},
    trace::Phase,
};

/// The nodes that are in one cluster by the end of the phase, with those that the phase expels from it.
pub struct Group {
    pub members: Vec<NodeId>,
    /// Its index in the run's clustering. `None` if the pass goes on to dissolve it.
    pub cluster: Option<usize>,
    /// The node that it becomes.
    pub node: Option<NodeId>,
    /// In a dump, which has no functions for its clusters: what its members' attributes call it.
    pub recorded_name: Option<String>,
    /// Whether that node is there by the end of the phase.
    pub is_made: bool,
    /// The same in every phase, and unlike any name scope.
    pub key: SmolStr,
}

pub struct Groups {
    pub all: Vec<Group>,
    by_member: Vec<Option<usize>>,
    by_node: HashMap<NodeId, usize>,
    /// By the node of a made group: the tensor behind each of its outputs.
    results: HashMap<NodeId, Vec<Output>>,
    /// For a member's input that comes from outside: the input of the group's node that brings it, and the reverse.
    brought_by: HashMap<Input, Input>,
    brought_to: HashMap<Input, Vec<Input>>,
}

impl Groups {
    pub(super) fn none(graph: &Graph) -> Self {
        let (all, by_node, results, brought_by, brought_to) = Default::default();
        Self { all, by_member: vec![None; graph.id_bound()], by_node, results, brought_by, brought_to }
    }

    pub(super) fn new(run: &Run, phase: Option<&Phase>) -> Self {
        let (graph, clustering) = (&run.cursor.graph, run.clustering());
        let mut groups = Self::none(graph);
        let span = phase.map_or(0..0, |phase| phase.rewrites.clone());
        let pass = phase.and_then(|phase| run.trace.pass_index_at(phase.first_step));
        let membership = pass.and_then(|pass| clustering.of_pass(pass)).map(|decisions| &decisions.membership);
        let growing = |id| membership?.cluster_during(id, span.clone());
        let made = |cluster: Option<usize>| cluster.filter(|&cluster| clustering.all[cluster].since <= span.end);

        for (index, cluster) in clustering.all.iter().enumerate().filter(|&(index, _)| made(Some(index)).is_some()) {
            // A node that a later pass takes for a member stays one box.
            let node = cluster.function.node;
            if growing(node).is_none() && made(clustering.holding(node)).is_none() {
                groups.add(graph, cluster.function.members.clone(), Some((index, node)), true);
                groups.open(graph, &cluster.function, cluster.pass.is_none());
            }
        }
        let loose = graph.all_ids().filter(|&id| made(clustering.holding(id)).is_none());
        let by_top = loose.filter_map(|id| Some((growing(id)?, id))).into_group_map();
        for members in by_top.into_values().filter(|members| members.len() > 1).sorted() {
            let own = |&index: &usize| clustering.all[index].pass == pass;
            let cluster = members.iter().find_map(|&id| clustering.holding(id).filter(own));
            groups.add(graph, members, cluster.map(|index| (index, clustering.all[index].function.node)), false);
        }
        for group in groups.all.iter_mut().filter(|_| phase.is_some_and(|phase| phase.pass.is_replay())) {
            group.recorded_name = group.members.iter().find_map(|&id| recorded_cluster(&graph[id]));
        }
        groups
    }

    fn add(&mut self, graph: &Graph, members: Vec<NodeId>, outcome: Option<(usize, NodeId)>, is_made: bool) {
        let (cluster, node) = outcome.unzip();
        members.iter().for_each(|id| self.by_member[id.index()] = Some(self.all.len()));
        self.by_node.extend(node.map(|node| (node, self.all.len())));
        let namesake = node.or(members.first().copied()).map_or("", |id| &graph[id].name);
        self.all.push(Group {
            key: ["\n", namesake].concat().into(),
            members,
            cluster,
            node,
            recorded_name: None,
            is_made,
        });
    }

    fn open(&mut self, graph: &Graph, function: &Outlined, is_stored: bool) {
        self.results.insert(function.node, function.results.iter().map(|&(tensor, _)| tensor).collect());
        let ports: HashMap<_, _> = function.arguments.iter().map(|&(tensor, _)| tensor).zip(0..).collect();
        let inputs = function.members.iter().flat_map(|&id| graph.inputs_of(id));
        let mut brought = inputs.filter_map(|input| Some((input, *ports.get(&graph.source(input))?))).collect_vec();
        // A file does not say which member waits for what its cluster waits for, so the first op shows it.
        if let Some(&first) = function.members.iter().find(|&&id| is_stored && graph.constant_behind(id).is_none()) {
            let controls = function.arguments.len()..graph[function.node].inputs().len();
            brought.extend((graph[first].inputs().len()..).map(|index| Input::new(first, index)).zip(controls));
        }
        for (input, port) in brought {
            self.brought_by.insert(input, Input::new(function.node, port));
            self.brought_to.entry(Input::new(function.node, port)).or_default().push(input);
        }
    }

    pub fn holding(&self, id: NodeId) -> Option<usize> {
        self.by_member[id.index()]
    }

    pub fn stood_for_by(&self, id: NodeId) -> Option<usize> {
        self.by_node.get(&id).copied()
    }

    /// Whether a node is shown as its members.
    pub(super) fn is_opened(&self, id: NodeId) -> bool {
        self.results.contains_key(&id)
    }

    /// The node in the graph that stands for this one.
    pub(super) fn outermost(&self, graph: &Graph, id: NodeId) -> Option<NodeId> {
        let holder = || self.all[self.holding(id)?].node.filter(|&node| self.is_opened(node));
        [id].into_iter().chain(holder()).find(|&id| graph.contains(id))
    }

    /// The inputs that show an input of the graph.
    pub(super) fn showing(&self, input: Input) -> impl Iterator<Item = Input> {
        let own = (!self.is_opened(input.node)).then_some(input);
        own.into_iter().chain(self.brought_to.get(&input).into_iter().flatten().copied())
    }

    /// What arrives at an input, seen through the nodes that are opened.
    pub(super) fn source(&self, graph: &Graph, to: Input) -> Option<Output> {
        let outermost = self.outermost(graph, to.node)?;
        let to = self.brought_by.get(&to).copied().filter(|_| outermost != to.node).unwrap_or(to);
        let inside = |tensor: &Output| match self.results.get(&tensor.node)? {
            _ if tensor.is_control() => Some(self.all[self.by_node[&tensor.node]].members.last()?.control()),
            results => results.get(tensor.port()).copied(),
        };
        // A function can give back its argument, which another cluster may give.
        let behind = std::iter::successors(graph[to.node].inputs().get(to.index()).copied(), inside);
        behind.take(self.all.len() + 1).last().filter(|tensor| !self.is_opened(tensor.node))
    }
}
