//! The phase `decluster`: members at the rim of a cluster leave again, where that saves a copy or a compilation.
//!
//! The size of a cluster is not tested again.

mod host_memory;

use super::{
    codes,
    compilable::has_dtype,
    constants::{SliceSize, Slices, as_evidence, has_fixed_size},
    context::Context,
    contraction::reads_only_shape,
    facts::XlaOp,
    marking::Assignment,
    runtime::{SOURCE, Vertex, VertexKind},
};
use crate::engine::{
    infer::{State, stored_clusters::XLA_CLUSTER},
    ir::{DType, Graph, Input, NodeId},
    passes::{cluster::core, refusal::Refusal},
    trace::{Evidence, Halt, Mark, Patch, Recorder, Remark, Subject},
};

enum Change {
    Leaves(Refusal),
    /// The node stays for the other members, and a copy outside serves this reader and all others there.
    IsCopied(NodeId),
}

pub struct Declustering {
    /// After all changes.
    pub assignment: Assignment,
    changes: Vec<(Vertex, Change)>,
}

/// Whether an input comes from the consumer's own cluster.
pub fn is_inside_cluster(context: &Context, graph: &Graph, assignment: &Assignment, input: Input) -> bool {
    let ends = context.runtime.vertex_of(graph.source(input).node).zip(context.runtime.vertex_of(input.node));
    ends.is_some_and(|(producer, consumer)| assignment.are_together(producer, consumer))
}

impl Declustering {
    pub fn new(context: &Context, state: &State, marked: &Assignment) -> Self {
        let mut declustering = Self { assignment: marked.clone(), changes: Vec::new() };
        declustering.spare_host_copies(context, state, marked);
        declustering.move_out_constant_inputs(context, &state.graph);
        declustering.move_out_root_shapes(context, &state.graph);
        declustering.drop_leftover_copies(context);
        declustering
    }

    fn leave(&mut self, vertex: Vertex, refusal: Refusal) {
        self.assignment.cluster_of[vertex] = None;
        self.changes.push((vertex, Change::Leaves(refusal)));
    }

    /// A tensor that a reader outside wants on the host is computed outside too, so that it need not be copied back.
    fn spare_host_copies(&mut self, context: &Context, state: &State, marked: &Assignment) {
        let runtime = &context.runtime;
        let mut is_chosen = vec![false; runtime.vertex_bound()];
        for &vertex in context.order.iter().rev().filter(|&&vertex| marked.cluster_of[vertex].is_some()) {
            let mut leaving =
                runtime.out_edges(vertex).filter(|edge| is_chosen[edge.to] || !marked.are_together(vertex, edge.to));
            let on_host = leaving.find(|&edge| host_memory::is_on_host(state, runtime, marked, edge));
            let Some((id, reader)) =
                runtime.definition(vertex).zip(on_host.and_then(|edge| runtime.definition(edge.to)))
            else {
                continue;
            };
            if reads_only_shape(&state.graph, runtime, vertex) || has_dtype(state, id, DType::RESOURCE) {
                continue;
            }
            is_chosen[vertex] = true;
            let is_still_needed = runtime
                .out_edges(vertex)
                .any(|edge| edge.ports.is_none() || self.assignment.are_together(vertex, edge.to));
            if is_still_needed {
                self.changes.push((vertex, Change::IsCopied(reader)));
            } else {
                let because = format!("`{}` needs its output in host memory", state.graph[reader].name);
                self.leave(
                    vertex,
                    Refusal::new(&codes::HOST_COPY, because).evidence(Evidence::related("reader", [reader])),
                );
            }
        }
    }

    fn has_input_from_cluster(&self, context: &Context, graph: &Graph, vertex: Vertex) -> bool {
        // The rewrite of such a slice adds members that compute its size.
        context.runtime.has(graph, vertex, |node| has_fixed_size(graph, node) == Some(SliceSize::ToTheEnd))
            || context.runtime.in_edges(vertex).any(|edge| self.assignment.are_together(edge.from, vertex))
    }

    /// The result of a computation has no more values than its inputs have, and so causes no more compilations.
    fn move_out_constant_inputs(&mut self, context: &Context, graph: &Graph) {
        let runtime = &context.runtime;
        let is_inside = |input| is_inside_cluster(context, graph, &self.assignment, input);
        let demand = context.constant_inputs.demand(graph, &context.nodes, Slices::Rewritten, is_inside);
        for &vertex in &context.order {
            let Some(id) = runtime.shown(vertex).filter(|&id| demand.includes(id)) else { continue };
            let device = runtime[vertex].device;
            let facts = XlaOp::of(&graph[id].op);
            let must_be_compiled =
                runtime.devices.platform(device).is_some_and(|platform| facts.must_be_compiled(platform));
            if must_be_compiled || self.has_input_from_cluster(context, graph, vertex) {
                continue;
            }
            let waits_for_other_device =
                runtime.in_edges(vertex).any(|edge| edge.from != SOURCE && runtime[edge.from].device != device);
            if !graph[id].is("Const") || waits_for_other_device {
                let because = "the compiler needs its value, and it takes nothing from the cluster";
                let path = Evidence::Path(as_evidence(&demand.path_from(id)));
                self.leave(vertex, Refusal::new(&codes::CONSTANT_INPUT, because).evidence(path));
            }
        }
    }

    fn move_out_root_shapes(&mut self, context: &Context, graph: &Graph) {
        for &vertex in &context.order {
            if self.assignment.cluster_of[vertex].is_some()
                && reads_only_shape(graph, &context.runtime, vertex)
                && !self.has_input_from_cluster(context, graph, vertex)
            {
                self.leave(
                    vertex,
                    Refusal::new(&codes::ROOT_SHAPE, "it reads only the shape of a tensor from outside"),
                );
            }
        }
    }

    /// A cluster that has nothing left but copies of constants computes nothing.
    fn drop_leftover_copies(&mut self, context: &Context) {
        let mut has_node = vec![false; self.assignment.count];
        for vertex in context.runtime.vertices().filter(|&vertex| context.runtime[vertex].kind == VertexKind::Node) {
            if let Some(cluster) = self.assignment.cluster_of[vertex] {
                has_node[cluster] = true;
            }
        }
        for vertex in context.runtime.vertices() {
            if self.assignment.cluster_of[vertex].is_some_and(|cluster| !has_node[cluster]) {
                self.leave(vertex, Refusal::new(&core::codes::TRIVIAL, "only copies of constants are left in it"));
            }
        }
    }

    /// `marked` is the assignment before any change.
    pub fn record(&self, context: &Context, marked: &Assignment, recorder: &mut Recorder) -> Result<(), Halt> {
        let mut current = marked.clone();
        for (vertex, change) in &self.changes {
            let Some(id) = context.runtime.shown(*vertex) else { continue };
            recorder.rewrite(|patch| match change {
                Change::Leaves(refusal) => {
                    current.cluster_of[*vertex] = None;
                    patch.mark(Mark::Expel(id));
                    patch.set_attr(id, XLA_CLUSTER, None);
                    refusal
                        .remark(Subject::unclustered([id]), &format!("`{}` leaves its cluster", patch.graph[id].name))
                }
                Change::IsCopied(reader) => copy_outside(patch, context, &current, id, *reader),
            })?;
        }
        Ok(())
    }
}

fn copy_outside(patch: &mut Patch, context: &Context, current: &Assignment, id: NodeId, reader: NodeId) -> Remark {
    let graph = &patch.graph;
    let mut outside: Vec<_> =
        graph.data_readers(id).filter(|&input| !is_inside_cluster(context, graph, current, input)).collect();
    outside.sort();
    let name = graph.free_name(None, &format!("{}/declustered", graph[id].name));
    let message = format!(
        "`{name}` computes `{}` once more outside the cluster, because `{}` needs it in host memory.",
        graph[id].name, graph[reader].name
    );
    let copy = patch.add_with_outputs(graph[id].renamed(name), patch.shapes.outputs(id).to_vec());
    patch.set_attr(copy, XLA_CLUSTER, None);
    for input in outside {
        patch.rewire(input, patch.graph.source(input).of(copy));
    }
    Remark::applied(&codes::HOST_COPY, id, message).with_evidence(Evidence::related("reader", [reader]))
}
