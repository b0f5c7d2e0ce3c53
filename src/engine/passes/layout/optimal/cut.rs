//! Finds a minimum cut, and reads off it each op's side, its order of axes, and the reason for that side.

use std::collections::VecDeque;

use super::{
    choices::{Choice, Side},
    dataflow::{Dataflow, OpIndex, TensorIndex},
    max_flow::{Direction, SINK, SOURCE, Vertex},
    network::{ArcLabel, LayoutNetwork},
};
use crate::engine::{
    infer::{Agnostic, LayoutRule, OpFacts},
    ir::{Graph, NodeId, Permutation},
    passes::layout::context::Context,
    trace::{Halt, Recorder},
};

/// Each list is indexed by [`OpIndex`].
pub struct Cut {
    /// The order in which the op is to work.
    pub orders: Vec<Permutation>,
    /// `None` for an op that had no choice.
    pub sides: Vec<Option<Side>>,
    /// What holds the op on its side. `None` if no flow passes the op.
    pub flow_paths: Vec<Option<FlowPath>>,
}

/// A chain of tensors that carries flow between a free op and a node that has no choice, all on one side of the cut.
/// To move the op to the other side, one of these tensors would need a transpose.
#[derive(Clone, Copy, Debug)]
pub struct FlowPath {
    /// The bound or fixed node at the far end.
    pub anchor: NodeId,
    pub tensor_count: usize,
    pub smallest: TensorIndex,
    pub largest: TensorIndex,
    /// The tensor at the free op's end.
    pub nearest: TensorIndex,
}

impl FlowPath {
    fn starting_with(ArcLabel { tensor, node }: ArcLabel) -> Self {
        Self { anchor: node, tensor_count: 1, smallest: tensor, largest: tensor, nearest: tensor }
    }

    fn extended_by(mut self, tensor: TensorIndex, dataflow: &Dataflow) -> Self {
        let bytes = |tensor: TensorIndex| dataflow.tensors[tensor].size.bytes;
        // Two arcs in a row stand for the same tensor if a helper vertex is between them.
        if tensor != self.nearest {
            self.tensor_count += 1;
        }
        if bytes(tensor) < bytes(self.smallest) {
            self.smallest = tensor;
        }
        if bytes(tensor) > bytes(self.largest) {
            self.largest = tensor;
        }
        self.nearest = tensor;
        self
    }
}

impl Cut {
    pub fn minimum(
        context: &Context,
        dataflow: &Dataflow,
        choices: &[Choice],
        recorder: &Recorder,
    ) -> Result<Self, Halt> {
        let mut network = LayoutNetwork::new(context, dataflow, choices, recorder);
        network.flow.maximize_flow(|| recorder.check_cancelled())?;

        let solved = SolvedNetwork { network: &network, dataflow, choices };
        let side_of_vertex = solved.sides(&recorder.graph);
        let path_of_vertex = solved.flow_paths(&side_of_vertex);

        let vertices = network.vertex_of_op.iter();
        let sides: Vec<_> = vertices.clone().map(|&vertex| Some(side_of_vertex[vertex?])).collect();
        let flow_paths = vertices.map(|&vertex| path_of_vertex[vertex?]).collect();
        // An op without a side has the same order on both.
        let orders =
            choices.iter().zip(&sides).map(|(choice, side)| choice.order_on(side.unwrap_or(Side::Old))).collect();
        Ok(Self { orders, sides, flow_paths })
    }
}

/// A network whose flow is maximal.
struct SolvedNetwork<'a> {
    network: &'a LayoutNetwork,
    dataflow: &'a Dataflow,
    choices: &'a [Choice],
}

impl SolvedNetwork<'_> {
    /// By vertex. The flow settles most vertices. The rest can be on either side at the same cost, and stay in the old
    /// layout unless [`Self::prefers_new_layout`] says otherwise.
    fn sides(&self, graph: &Graph) -> Vec<Side> {
        let flow = &self.network.flow;
        let mut is_new = vec![false; flow.vertex_count()];
        flow.mark_reachable(SOURCE, Direction::Downstream, &mut is_new);
        let mut must_be_old = vec![false; flow.vertex_count()];
        flow.mark_reachable(SINK, Direction::Upstream, &mut must_be_old);

        for (op, &vertex) in self.network.vertex_of_op.iter().enumerate() {
            let Some(vertex) = vertex else { continue };
            let is_undecided = !is_new[vertex] && !must_be_old[vertex];
            if is_undecided && self.prefers_new_layout(graph, op, &is_new) {
                // The cut stays minimal only if all that the vertex can still send flow to goes with it.
                flow.mark_reachable(vertex, Direction::Downstream, &mut is_new);
            }
        }
        is_new.into_iter().map(|is_new| if is_new { Side::New } else { Side::Old }).collect()
    }

    /// Breaks a tie. An op that is in the new layout already stays there, which changes the graph least. An activation
    /// or a bias goes with its producer, because kernels fuse the two.
    fn prefers_new_layout(&self, graph: &Graph, index: OpIndex, is_new: &[bool]) -> bool {
        let changes_for_new_layout = |op: OpIndex| !self.choices[op].order_on(Side::New).is_identity();
        if !changes_for_new_layout(index) {
            return true;
        }
        let op = &self.dataflow.ops[index];
        let node = &graph[op.node];
        let is_unary = node.op.layout_rule() == Some(&LayoutRule::Agnostic(Agnostic::Unary));
        let may_fuse = (is_unary && !node.op.is_control_flow()) || op.has_data_format();
        if !may_fuse {
            return false;
        }
        let Some(&producer) = self.dataflow.producers.get(&node.inputs()[0]) else { return false };
        let is_producer_new = self.network.vertex_of_op[producer].is_none_or(|vertex| is_new[vertex]);
        is_producer_new && changes_for_new_layout(producer)
    }

    /// By vertex. Follows the flow downstream from the source and upstream from the sink, each as far as the cut.
    fn flow_paths(&self, sides: &[Side]) -> Vec<Option<FlowPath>> {
        let mut paths: Vec<Option<FlowPath>> = vec![None; sides.len()];
        let mut waiting = VecDeque::from([SOURCE, SINK]);
        while let Some(vertex) = waiting.pop_front() {
            let towards_cut = match sides[vertex] {
                Side::New => Direction::Downstream,
                Side::Old => Direction::Upstream,
            };
            for (arc, next) in self.network.flow.arcs_with_flow(vertex, towards_cut) {
                if is_terminal(next) || sides[next] != sides[vertex] || paths[next].is_some() {
                    continue;
                }
                let label = self.network.labels[arc];
                paths[next] = Some(match paths[vertex] {
                    Some(path) => path.extended_by(label.tensor, self.dataflow),
                    None => FlowPath::starting_with(label),
                });
                waiting.push_back(next);
            }
        }
        paths
    }
}

fn is_terminal(vertex: Vertex) -> bool {
    vertex == SOURCE || vertex == SINK
}
