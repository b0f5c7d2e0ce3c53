//! Grows clusters by merging along edges, greedily and in the bridge's order.
//!
//! The cycle test runs on the bridge's *constraint graph*. That has all data and control edges except a loop's back
//! edges. It also has a *detour* beside each static input that is computed:
//!
//! ```text
//! Shape ───────────→ Reshape
//!   └──→ detour ───────↑
//! ```
//!
//! A detour never merges. So any cluster with both its ends would close a cycle, and the cycle test alone keeps the two
//! apart, by whatever route their clusters meet.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{clusters::Cluster, codes, profile::Profile};
use crate::engine::{
    infer::deadness::{Condition, Deadness},
    ir::{Graph, Input, NodeId, Role, Roles, shared_device},
    passes::{
        cluster::{
            core,
            core::{Contraction, Merge, cycle_refusal, device_refusal},
        },
        refusal::Refusal,
    },
    trace::{Edge, Evidence, Halt, Path, Recorder},
};

const MAKE_CONSTANT: &str = "Make that input a Const.";

/// What an assignment needs that does not depend on which nodes are marked. The findings reuse it for each op they try.
pub struct AssignContext<'a> {
    pub roles: &'a Roles,
    pub profile: &'a Profile,
    /// The needed nodes, each after its inputs.
    pub order: &'a [NodeId],
    pub deadness: Deadness,
}

#[derive(Clone, Copy)]
enum Vertex {
    Node(NodeId),
    /// It stands beside this static input.
    Detour(Input),
}

impl Vertex {
    fn node(self) -> Option<NodeId> {
        match self {
            Self::Node(id) => Some(id),
            Self::Detour(_) => None,
        }
    }

    fn static_input(self) -> Option<Input> {
        match self {
            Self::Node(_) => None,
            Self::Detour(input) => Some(input),
        }
    }
}

struct ConstraintGraph {
    /// In topological order. A node's detours stand right before it.
    vertices: Vec<Vertex>,
    vertex_by_node: Vec<usize>,
    edges: Vec<(usize, usize)>,
}

impl ConstraintGraph {
    fn new(context: &AssignContext, graph: &Graph, is_marked: &[bool]) -> Self {
        let mut vertices = Vec::new();
        let mut vertex_by_node = vec![0; graph.id_bound()];
        let mut edges = Vec::new();
        for &id in context.order {
            let first_detour = vertices.len();
            if is_marked[id.index()] {
                for index in context.profile.static_inputs(&graph[id]) {
                    let producer = graph[id].inputs()[index].node;
                    if !graph[producer].is("Const") && !graph[producer].op.is_next_iteration() {
                        edges.push((vertex_by_node[producer.index()], vertices.len()));
                        vertices.push(Vertex::Detour(Input::new(id, index)));
                    }
                }
            }
            let vertex = vertices.len();
            for detour in first_detour..vertex {
                edges.push((detour, vertex));
            }
            for input in graph[id].inputs() {
                if !graph[input.node].op.is_next_iteration() {
                    edges.push((vertex_by_node[input.node.index()], vertex));
                }
            }
            vertex_by_node[id.index()] = vertex;
            vertices.push(Vertex::Node(id));
        }
        Self { vertices, vertex_by_node, edges }
    }
}

/// A cluster while it grows.
struct Group {
    /// When the members run.
    condition: Condition,
    device: SmolStr,
    has_fetch: bool,
    size: usize,
    /// The condition under which all of the group's consumers run, once that has been found to be one and the same.
    consumers_condition: Option<Condition>,
}

impl Group {
    fn of_vertex(context: &AssignContext, graph: &Graph, vertex: Vertex) -> Self {
        let id = match vertex {
            Vertex::Node(id) => id,
            Vertex::Detour(input) => input.node,
        };
        Self {
            condition: context.deadness.of(graph, id),
            device: graph[id].device.clone(),
            has_fetch: context.roles.of(id) == Some(Role::Fetch),
            size: 1,
            consumers_condition: None,
        }
    }
}

/// Why the groups at the ends of an edge did not merge.
enum CutReason {
    Deadness,
    Device,
    /// The path consists of vertices.
    OtherPath(Path<usize>),
}

pub struct Assignment<'a> {
    context: &'a AssignContext<'a>,
    /// By node.
    is_marked: &'a [bool],
    contraction: Contraction,
    vertices: Vec<Vertex>,
    vertex_by_node: Vec<usize>,
    /// By the vertex that represents the group.
    groups: Vec<Group>,
    merges: Vec<Merge>,
    cuts: Vec<(Input, CutReason)>,
}

impl<'a> Assignment<'a> {
    pub fn new(context: &'a AssignContext, graph: &Graph, is_marked: &'a [bool]) -> Self {
        let ConstraintGraph { vertices, vertex_by_node, edges } = ConstraintGraph::new(context, graph, is_marked);
        let mut assignment = Self {
            context,
            is_marked,
            groups: vertices.iter().map(|&vertex| Group::of_vertex(context, graph, vertex)).collect(),
            contraction: Contraction::new(vertices.len(), edges),
            vertices,
            vertex_by_node,
            merges: Vec::new(),
            cuts: Vec::new(),
        };
        assignment.merge_all(graph);
        assignment
    }

    fn marked_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.context.order.iter().copied().filter(|id| self.is_marked[id.index()])
    }

    fn group_of(&self, id: NodeId) -> usize {
        self.contraction.group(self.vertex_by_node[id.index()])
    }

    /// A merge can remove the reason for an earlier cut, so the cuts are swept again until a sweep merges nothing.
    fn merge_all(&mut self, graph: &Graph) {
        let inputs = self.marked_nodes().flat_map(|id| graph.inputs_of(id));
        let mut edges = inputs.filter(|&edge| self.is_marked[graph.source(edge).node.index()]).collect_vec();
        loop {
            let merges_before = self.merges.len();
            self.sweep(graph, edges);
            if self.merges.len() == merges_before {
                return;
            }
            edges = self.cuts.drain(..).map(|(edge, _)| edge).collect();
        }
    }

    fn sweep(&mut self, graph: &Graph, edges: Vec<Input>) {
        for edge in edges {
            let (from, to) = (self.group_of(graph.source(edge).node), self.group_of(edge.node));
            if from == to {
                continue;
            }
            match self.try_merge(from, to) {
                Ok(merged) => self.merges.push(Merge { edge: Edge::at(graph, edge), size: self.groups[merged].size }),
                Err(reason) => self.cuts.push((edge, reason)),
            }
        }
    }

    /// Returns the merged group.
    fn try_merge(&mut self, from: usize, to: usize) -> Result<usize, CutReason> {
        let condition = self.groups[to].condition;
        if self.groups[from].condition != condition && !self.may_join_branch(from, condition) {
            return Err(CutReason::Deadness);
        }
        let (producer, consumer) = (&self.groups[from], &self.groups[to]);
        let device = shared_device(&producer.device, &consumer.device).ok_or(CutReason::Device)?;
        let is_wall = |vertex: usize| match self.vertices[vertex] {
            Vertex::Node(id) => !self.is_marked[id.index()],
            Vertex::Detour(_) => true,
        };
        let merged = self.contraction.merge(from, to, is_wall).map_err(CutReason::OtherPath)?;
        self.groups[merged] = Group {
            condition,
            device,
            has_fetch: producer.has_fetch || consumer.has_fetch,
            size: producer.size + consumer.size,
            consumers_condition: None,
        };
        Ok(merged)
    }

    /// A group that always runs may join a branch if only that branch reads it. Nothing then misses its outputs when
    /// the branch is not taken.
    fn may_join_branch(&mut self, group: usize, branch: Condition) -> bool {
        let Group { condition, has_fetch, consumers_condition, .. } = self.groups[group];
        if condition != Condition::ALWAYS || has_fetch {
            return false;
        }
        // A consumer that is on a branch stays there, so an earlier answer holds until the group itself merges.
        if consumers_condition == Some(branch) {
            return true;
        }
        let is_on_branch = |consumer: usize| match self.vertices[consumer] {
            Vertex::Node(_) => self.groups[consumer].condition == branch,
            Vertex::Detour(_) => true,
        };
        let may_join = self.contraction.all_successors(group, is_on_branch);
        if may_join {
            self.groups[group].consumers_condition = Some(branch);
        }
        may_join
    }

    /// The clusters are numbered in the order of their first members.
    pub fn clusters(&self) -> Vec<Cluster> {
        let mut clusters = Vec::new();
        let mut number_by_group = vec![None; self.groups.len()];
        for id in self.marked_nodes() {
            let group = self.group_of(id);
            let number = *number_by_group[group].get_or_insert(clusters.len());
            if number == clusters.len() {
                clusters.push(Cluster { number, members: Vec::new(), device: self.groups[group].device.clone() });
            }
            clusters[number].members.push(id);
        }
        clusters
    }

    /// Records each merge as a rewrite, and each cut as a remark.
    pub fn record(&self, recorder: &mut Recorder) -> Result<(), Halt> {
        core::record_merges(&self.merges, recorder)?;
        for (edge, reason) in &self.cuts {
            let graph = &recorder.graph;
            let refusal = self.cut_refusal(graph, *edge, reason);
            recorder.remark(core::cut_remark(graph, Edge::at(graph, *edge), &refusal));
        }
        Ok(())
    }

    fn cut_refusal(&self, graph: &Graph, edge: Input, reason: &CutReason) -> Refusal {
        let producer = &self.groups[self.group_of(graph.source(edge).node)];
        let consumer = &self.groups[self.group_of(edge.node)];
        match reason {
            CutReason::Deadness => {
                deadness_refusal(graph, &self.context.deadness, producer.condition, consumer.condition)
            }
            CutReason::Device => device_refusal(&producer.device, &consumer.device),
            CutReason::OtherPath(path) => self.path_refusal(graph, edge, path),
        }
    }

    /// A detour is no node that the user could look at, so a path through one is explained by its static input.
    fn path_refusal(&self, graph: &Graph, edge: Input, path: &Path<usize>) -> Refusal {
        if self.has_detour(edge) {
            return Refusal::new(&codes::STATIC_INPUT, spell_static_input(graph, edge)).hint(MAKE_CONSTANT);
        }
        let nodes = path.filter_map(|vertex| self.vertices[vertex].node());
        let Some(static_input) = path.nodes().find_map(|vertex| self.vertices[vertex].static_input()) else {
            return cycle_refusal(graph, &nodes);
        };
        let because = spell_static_input(graph, static_input) + ", and one cluster would have to wait for itself";
        Refusal::new(&core::codes::WOULD_CYCLE, because).evidence(Evidence::Path(nodes)).hint(MAKE_CONSTANT)
    }

    fn has_detour(&self, edge: Input) -> bool {
        let before_consumer = &self.vertices[..self.vertex_by_node[edge.node.index()]];
        before_consumer.iter().rev().map_while(|vertex| vertex.static_input()).contains(&edge)
    }
}

fn deadness_refusal(graph: &Graph, deadness: &Deadness, producer: Condition, consumer: Condition) -> Refusal {
    let (first, second) = (deadness.spell(graph, producer), deadness.spell(graph, consumer));
    let predicates = deadness.predicates_in(producer).into_iter().chain(deadness.predicates_in(consumer));
    Refusal::new(&core::codes::DEADNESS, format!("the first runs {first}, and the second {second}"))
        .evidence(Evidence::related("condition", predicates))
}

fn spell_static_input(graph: &Graph, input: Input) -> String {
    let (producer, consumer) = (&graph[graph.source(input).node].name, &graph[input.node].name);
    let index = input.index();
    format!("compiling `{consumer}` needs the value of its input {index}, which `{producer}` must compute first")
}
