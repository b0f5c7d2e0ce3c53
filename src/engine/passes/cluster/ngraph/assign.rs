//! Grows clusters by merging along edges, greedily and in the bridge's order.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{codes, mark::static_inputs, profile::Support};
use crate::engine::{
    infer::deadness::{Condition, Deadness},
    ir::{Graph, Input, NodeId, Role, Roles, shared_device},
    passes::{
        cluster::{
            core,
            core::{Contraction, cycle_refusal, device_refusal},
        },
        refusal::Refusal,
    },
    trace::{Edge, Evidence, Halt, Path, Recorder, Remark},
};

/// What a cluster's members have in common.
#[derive(Clone)]
struct Traits {
    condition: Condition,
    device: SmolStr,
    has_fetch: bool,
    size: usize,
    /// The condition that all its readers have been found to run under, if they have.
    readers_condition: Option<Condition>,
}

pub struct Cluster {
    /// In node order.
    pub members: Vec<NodeId>,
    pub device: SmolStr,
}

enum Objection {
    Deadness,
    Device,
    Path(Path<usize>),
}

/// What does not depend on which nodes are marked.
pub struct Ground<'a> {
    pub roles: &'a Roles,
    pub profile: &'a Support,
    /// The nodes that the fetches need.
    pub order: &'a [NodeId],
    pub deadness: Deadness,
}

pub struct Assignment<'a> {
    ground: &'a Ground<'a>,
    contraction: Contraction,
    /// By vertex. A detour has the input that it guards.
    vertices: Vec<Result<NodeId, Input>>,
    vertex_by_node: Vec<usize>,
    /// By vertex: whether it never merges.
    is_wall: Vec<bool>,
    /// By group.
    traits: Vec<Traits>,
    /// Each edge with the size of the cluster that it made.
    merges: Vec<(Input, usize)>,
    cuts: Vec<(Input, Objection)>,
    pub clusters: Vec<Cluster>,
}

impl<'a> Assignment<'a> {
    pub fn new(ground: &'a Ground, graph: &Graph, is_marked: impl Fn(NodeId) -> bool) -> Self {
        let mut assignment = Self::of_singletons(ground, graph, &is_marked);
        let marked = || ground.order.iter().copied().filter(|&id| is_marked(id));
        let mut open = marked()
            .flat_map(|id| graph.inputs_of(id))
            .filter(|&edge| is_marked(graph.source(edge).node))
            .collect_vec();
        // A merge can lift the objection to an earlier edge, so the sweep repeats until nothing happens.
        while assignment.sweep(graph, open) {
            open = assignment.cuts.drain(..).map(|(edge, _)| edge).collect();
        }

        let mut cluster_by_group = vec![None; assignment.vertices.len()];
        for id in marked() {
            let group = assignment.group(id);
            let Self { clusters, traits, .. } = &mut assignment;
            let cluster = *cluster_by_group[group].get_or_insert_with(|| {
                clusters.push(Cluster { members: Vec::new(), device: traits[group].device.clone() });
                clusters.len() - 1
            });
            clusters[cluster].members.push(id);
        }
        assignment
    }

    fn of_singletons(ground: &'a Ground, graph: &Graph, is_marked: impl Fn(NodeId) -> bool) -> Self {
        let (mut vertices, mut edges, mut vertex_by_node) = (Vec::new(), Vec::new(), vec![0; graph.id_bound()]);
        let mut sources = Vec::new();
        for &id in ground.order {
            // A computed static input gets a detour that never merges, so its two ends can never share a cluster.
            for index in is_marked(id).then(|| static_inputs(ground.profile, &graph[id])).into_iter().flatten() {
                let producer = graph[id].inputs()[index].node;
                if !graph[producer].is("Const") && !graph[producer].op.is_next_iteration() {
                    edges.push((vertex_by_node[producer.index()], vertices.len()));
                    sources.push(vertices.len());
                    vertices.push(Err(Input::new(id, index)));
                }
            }
            let inputs = graph[id].inputs().iter().filter(|input| !graph[input.node].op.is_next_iteration());
            sources.extend(inputs.map(|input| vertex_by_node[input.node.index()]));
            edges.extend(sources.drain(..).map(|source| (source, vertices.len())));
            vertex_by_node[id.index()] = vertices.len();
            vertices.push(Ok(id));
        }

        let traits = |vertex: &Result<NodeId, Input>| {
            let id = vertex.unwrap_or_else(|guarded| guarded.node);
            let has_fetch = ground.roles.of(id) == Some(Role::Fetch);
            let (condition, device) = (ground.deadness.of(graph, id), graph[id].device.clone());
            Traits { condition, device, has_fetch, size: 1, readers_condition: None }
        };
        let (traits, contraction) = (vertices.iter().map(traits).collect(), Contraction::new(vertices.len(), edges));
        let is_wall = vertices.iter().map(|vertex| !vertex.is_ok_and(&is_marked)).collect();
        let (merges, cuts, clusters) = Default::default();
        Self { ground, contraction, vertices, vertex_by_node, is_wall, traits, merges, cuts, clusters }
    }

    fn group(&self, id: NodeId) -> usize {
        self.contraction.group(self.vertex_by_node[id.index()])
    }

    /// Returns whether anything merged.
    fn sweep(&mut self, graph: &Graph, edges: Vec<Input>) -> bool {
        let merges_before = self.merges.len();
        for edge in edges {
            let (from, to) = (self.group(graph.source(edge).node), self.group(edge.node));
            match (from != to).then(|| self.try_merge(from, to)) {
                None => {}
                Some(Ok(size)) => self.merges.push((edge, size)),
                Some(Err(objection)) => self.cuts.push((edge, objection)),
            }
        }
        self.merges.len() > merges_before
    }

    /// Returns the new cluster's size.
    fn try_merge(&mut self, from: usize, to: usize) -> Result<usize, Objection> {
        let (upper, lower) = (self.traits[from].clone(), self.traits[to].clone());
        if upper.condition != lower.condition && !self.may_join_branch(from, lower.condition) {
            return Err(Objection::Deadness);
        }
        let device = shared_device(&upper.device, &lower.device).ok_or(Objection::Device)?;
        let merged = self.contraction.merge(from, to, |vertex| self.is_wall[vertex]).map_err(Objection::Path)?;
        let (has_fetch, size) = (upper.has_fetch || lower.has_fetch, upper.size + lower.size);
        self.traits[merged] = Traits { condition: lower.condition, device, has_fetch, size, readers_condition: None };
        Ok(size)
    }

    /// What always runs may join a branch, if nothing off that branch reads it.
    fn may_join_branch(&mut self, group: usize, branch: Condition) -> bool {
        let Traits { condition, has_fetch, readers_condition, .. } = self.traits[group];
        if condition != Condition::ALWAYS || has_fetch {
            return false;
        }
        // A reader that is on a branch stays there, so the answer holds until the group itself merges.
        if readers_condition == Some(branch) {
            return true;
        }
        let shares_fate = |reader: usize| self.vertices[reader].is_err() || self.traits[reader].condition == branch;
        let may_join = self.contraction.all_successors(group, shares_fate);
        if may_join {
            self.traits[group].readers_condition = Some(branch);
        }
        may_join
    }

    pub fn record(&self, recorder: &mut Recorder) -> Result<(), Halt> {
        self.merges.iter().try_for_each(|&(edge, size)| core::record_merge(edge, size, recorder))?;
        for (edge, objection) in &self.cuts {
            recorder.remark(self.explain(&recorder.graph, *edge, objection));
        }
        Ok(())
    }

    fn explain(&self, graph: &Graph, edge: Input, objection: &Objection) -> Remark {
        let (cut, deadness) = (Edge::at(graph, edge), &self.ground.deadness);
        let [upper, lower] = [cut.producer, cut.consumer].map(|id| &self.traits[self.group(id)]);
        let refusal = match objection {
            Objection::Deadness => {
                let [first, second] = [upper, lower].map(|traits| deadness.spell(graph, traits.condition));
                let tests = [upper, lower].into_iter().flat_map(|traits| deadness.tests_in(traits.condition));
                let because = format!("the first runs {first}, and the second {second}");
                Refusal::new(&core::codes::DEADNESS, because).evidence(Evidence::related("condition", tests))
            }
            Objection::Device => device_refusal(&upper.device, &lower.device),
            Objection::Path(path) => {
                let nodes = path.filter_map(|vertex| self.vertices[vertex].ok());
                match self.static_input_between(edge, path) {
                    Some(guarded) if guarded == edge => static_input_refusal(graph, edge, guarded),
                    Some(guarded) => static_input_refusal(graph, edge, guarded).evidence(Evidence::Path(nodes)),
                    None => cycle_refusal(graph, &nodes),
                }
            }
        };
        core::cut_remark(graph, cut, &refusal)
    }

    /// The edge itself if it has a detour, else the first input on the path that has one.
    fn static_input_between(&self, edge: Input, path: &Path<usize>) -> Option<Input> {
        let before_consumer = self.vertices[..self.vertex_by_node[edge.node.index()]].iter().rev();
        let own = before_consumer.map_while(|vertex| vertex.err()).find(|&guarded| guarded == edge);
        own.or(path.nodes().find_map(|vertex| self.vertices[vertex].err()))
    }
}

fn static_input_refusal(graph: &Graph, edge: Input, guarded: Input) -> Refusal {
    let (needs, computes) = (&graph[guarded.node].name, &graph[graph.source(guarded).node].name);
    let index = guarded.index();
    let because =
        format!("compiling `{needs}` needs the value of its input {index}, which `{computes}` must compute first");
    let refusal = match guarded == edge {
        true => Refusal::new(&codes::STATIC_INPUT, because),
        false => Refusal::new(&core::codes::WOULD_CYCLE, because + ", and one cluster would have to wait for itself"),
    };
    refusal.hint("Make that input a Const.")
}
