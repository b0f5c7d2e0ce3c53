//! Which clusters are compiled more than once, and for which input.
//!
//! XLA compiles a cluster for the shapes of its inputs, and for the values of those that must be constant. Each new
//! combination is compiled anew.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    codes,
    constants::{Demand, Slices, as_evidence},
    context::Context,
    declustering::is_inside_cluster,
    facts::XlaOp,
    marking::Assignment,
};
use crate::{
    base::words,
    engine::{
        infer::State,
        ir::{DType, Input, NodeId, Output, sorted_near_file_order},
        trace::{Evidence, Remark},
    },
};

/// A cluster gets a remark for at most this many must-be-constant inputs. The last one counts the others.
const MOST_REMARKS: usize = 3;

pub struct Recompiles<'a> {
    context: &'a Context<'a>,
    state: &'a State,
    assignment: &'a Assignment,
    demand: Demand,
    /// By cluster: the inputs whose value the compiler needs, and that can change from run to run.
    changing_values: Vec<Vec<Input>>,
}

impl<'a> Recompiles<'a> {
    pub fn new(context: &'a Context<'a>, state: &'a State, assignment: &'a Assignment) -> Self {
        let graph = &state.graph;
        let is_inside = |input| is_inside_cluster(context, graph, assignment, input);
        let demand = context.constant_inputs.demand(graph, &context.nodes, Slices::Rewritten, is_inside);
        let is_fixed = fixed_values(context, state);
        let mut changing_values = vec![Vec::new(); assignment.count];
        for &input in demand.at_boundary.iter().rev() {
            if let Some(cluster) =
                context.runtime.vertex_of(input.node).and_then(|vertex| assignment.cluster_of[vertex])
                && !is_fixed[graph.source(input).node.index()]
            {
                changing_values[cluster].push(input);
            }
        }
        Self { context, state, assignment, demand, changing_values }
    }

    /// Empty for a cluster that is compiled once.
    pub fn remarks(&self, number: usize, name: &str, members: &[NodeId]) -> Vec<Remark> {
        let graph = &self.state.graph;
        let values = self.changing_values[number].iter().unique_by(|&&input| graph.source(input)).collect_vec();
        let mut remarks = Vec::new();
        for (index, &&input) in values.iter().take(MOST_REMARKS).enumerate() {
            let untold = if index + 1 == MOST_REMARKS { values.len() - MOST_REMARKS } else { 0 };
            remarks.push(self.value_remark(name, input, untold));
        }
        remarks.extend(self.shape_remark(name, members));
        remarks
    }

    fn value_remark(&self, name: &str, input: Input, untold: usize) -> Remark {
        let graph = &self.state.graph;
        let tensor = graph.source(input);
        let mut path = self.demand.path_from(input.node);
        let needing = path.last().copied().unwrap_or(input.node);
        path.insert(0, tensor.node);
        let mut message = format!(
            "{name} is compiled anew for each value of `{}`, because the compiler needs that value for the {} `{}`",
            graph.spell(tensor),
            graph[needing].op,
            graph[needing].name
        );
        if untold > 0 {
            message += &format!(", and likewise for {}", words::count(untold, "other input"));
        }
        Remark::missed(&codes::RECOMPILES, input.node, message + ".")
            .with_evidence(Evidence::Path(as_evidence(&path)))
            .with_hint("Keep that value the same from run to run, or let it take only a few values.")
    }

    fn shape_remark(&self, name: &str, members: &[NodeId]) -> Option<Remark> {
        let State { graph, shapes } = self.state;
        let mut seen = HashSet::default();
        let mut open = members.iter().flat_map(|&id| graph.inputs_of(id)).filter(|&input| {
            let tensor = graph.source(input);
            !tensor.is_control()
                && !shapes[tensor].shape.is_static()
                && shapes[tensor].dtype != DType::RESOURCE
                && !is_inside_cluster(self.context, graph, self.assignment, input)
                && seen.insert(tensor)
        });
        let first = open.next()?;
        let others = open.map(|input| graph.source(input).node).collect_vec();
        let tensor = graph.source(first);
        let shape = &shapes[tensor].shape;
        let known = match shape.rank() {
            Some(_) => format!("only the shape {shape}"),
            None => "no shape".to_owned(),
        };
        let mut message = format!(
            "{name} is compiled anew for each new shape of `{}`, for which the graph states {known}",
            graph.spell(tensor)
        );
        if !others.is_empty() {
            message += &format!(", and likewise for {}", words::count(others.len(), "other input"));
        }
        let remark = Remark::missed(&codes::RECOMPILES, first.node, message + ".")
            .with_evidence(Evidence::Path(as_evidence(&path_of_open_shape(self.state, tensor, first.node))))
            .with_evidence(Evidence::related("other inputs", others));
        Some(remark.with_hint("Pad the input to a few sizes. If it has one size in practice, give that with --feed."))
    }
}

/// From where an unknown size starts, to the member that reads `tensor`.
fn path_of_open_shape(State { graph, shapes }: &State, mut tensor: Output, reader: NodeId) -> Vec<NodeId> {
    // A longer search for each of thousands of clusters would take quadratic time.
    const LONGEST: usize = 24;
    let mut path = vec![reader, tensor.node];
    while path.len() < LONGEST
        && let Some(&earlier) = graph[tensor.node].data_inputs().iter().find(|&&input| !shapes[input].shape.is_static())
        && !path.contains(&earlier.node)
    {
        tensor = earlier;
        path.push(tensor.node);
    }
    path.reverse();
    path
}

/// By node: whether it gives the same values in every run.
fn fixed_values(context: &Context, State { graph, shapes }: &State) -> Vec<bool> {
    let mut is_fixed = vec![false; graph.id_bound()];
    for id in sorted_near_file_order(graph).order {
        let node = &graph[id];
        let inputs = node.data_inputs();
        is_fixed[id.index()] = if context.job.roles.is_fed(id) || node.is_port() {
            false
        } else if XlaOp::of(&node.op).metadata && node.op.is_pure() {
            inputs.iter().all(|&input| shapes[input].shape.is_static())
        } else if node.op.is_enter() || node.op.is_switch() {
            inputs.first().is_some_and(|input| is_fixed[input.node.index()])
        } else {
            node.op.is_pure() && inputs.iter().all(|input| is_fixed[input.node.index()])
        };
    }
    is_fixed
}
