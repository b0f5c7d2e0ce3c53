//! Decides, for each node of a map function, whether it leaves the wrapper, and in what order.

use foldhash::HashSet;
use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use smol_str::SmolStr;

use super::{
    batched_op::{BatchedOp, Source, Value},
    builder::{Builder, USE_ENSURE_SHAPE},
    codes,
    element_facts::ElementFacts,
    flatten::FlatFunction,
    rules,
};
use crate::engine::{
    infer::Fact,
    ir::{DType, Dims, NodeId, Output, Place, shape::UNKNOWN},
    passes::refusal::Refusal,
    trace::Evidence,
};

/// A node that stays can make the next one stay, and so on. After this many rounds, all nodes below one that stays do.
const MAX_ROUNDS: usize = 8;

pub struct Plan {
    /// By node.
    pub verdicts: Vec<Verdict>,
    /// Each comes after the moves of its inputs, so the function is valid after every move.
    pub moves: Vec<Move>,
}

pub enum Verdict {
    /// The node is never in a wrapper: it is an argument or a result, or flattening has removed it.
    Outside(Place),
    /// The node reads nothing that differs between elements, so it runs once, unchanged.
    Shared,
    Lifted(Box<BatchedOp>),
    /// The node still runs once for each element.
    Stays(Refusal),
}

pub enum Move {
    /// A node that is shared or lifted leaves the wrapper.
    Out(NodeId),
    /// Nodes that must share a wrapper move to a smaller one. All moves of one stage use the same wrapper, because no
    /// lifted node lies between them.
    ToSmallerWrapper { nodes: Vec<NodeId>, stage: usize },
}

/// The first `component_count` arguments are the element. The rest are captured. `random_nodes` give other
/// values in each call, whatever they read.
pub fn plan(
    function: &FlatFunction,
    facts: &ElementFacts,
    component_count: usize,
    random_nodes: &HashSet<SmolStr>,
) -> Plan {
    let is_enclosed = vec![false; function.graph.id_bound()];
    let mut planner = Planner { function, facts, component_count, random_nodes, is_enclosed, verdicts: Vec::new() };
    for _ in 0..MAX_ROUNDS {
        planner.decide_all();
        let groups = planner.groups();
        let enclosed = planner.lifted_inside_groups(&groups);
        if enclosed.is_empty() {
            return planner.finish(groups);
        }
        for id in enclosed {
            planner.is_enclosed[id.index()] = true;
        }
    }
    planner.enclose_all_below_staying_nodes();
    planner.decide_all();
    let groups = planner.groups();
    planner.finish(groups)
}

struct Planner<'a> {
    function: &'a FlatFunction,
    facts: &'a ElementFacts,
    component_count: usize,
    random_nodes: &'a HashSet<SmolStr>,
    /// By node: whether an earlier round has found it between two nodes that must share a wrapper.
    is_enclosed: Vec<bool>,
    /// By node, in this round.
    verdicts: Vec<Verdict>,
}

impl Planner<'_> {
    fn stays(&self, id: NodeId) -> bool {
        matches!(self.verdicts[id.index()], Verdict::Stays(_))
    }

    fn is_outside(&self, id: NodeId) -> bool {
        matches!(self.verdicts[id.index()], Verdict::Outside(_))
    }

    fn is_stacked(&self, id: NodeId) -> bool {
        match &self.verdicts[id.index()] {
            Verdict::Outside(place) => *place != Place::Whole,
            Verdict::Shared => false,
            Verdict::Lifted(batched) => batched.gives_stacked(),
            Verdict::Stays(_) => true,
        }
    }

    /// A wrapper stacks what it gives out, so a tensor whose shape may differ between elements must stay inside.
    fn cannot_leave_wrapper(&self, tensor: Output) -> bool {
        if tensor.is_control() || !self.stays(tensor.node) {
            return false;
        }
        let fact = self.facts.fact(tensor);
        !fact.shape.is_static() || matches!(fact.dtype, DType::VARIANT | DType::RESOURCE)
    }

    fn decide_all(&mut self) {
        self.verdicts.clear();
        for id in self.function.graph.all_ids() {
            let verdict = self.decide(id);
            self.verdicts.push(verdict);
        }
    }

    /// The node's inputs have their verdicts.
    fn decide(&self, id: NodeId) -> Verdict {
        let graph = &self.function.graph;
        if id.index() < self.component_count || self.function.is_result(id) {
            return Verdict::Outside(Place::STACKED);
        }
        if self.function.is_argument(id) || !graph.contains(id) {
            return Verdict::Outside(Place::Whole);
        }
        if let Some(&input) = graph[id].inputs().iter().find(|&&input| self.cannot_leave_wrapper(input)) {
            return Verdict::Stays(self.unstackable_input(input));
        }
        if self.is_enclosed[id.index()] {
            let because =
                "it lies between two nodes that must share a wrapper, as a tensor of varying shape joins them";
            return Verdict::Stays(Refusal::new(&codes::ENCLOSED, because));
        }

        let builder = self.builder_for(id);
        let batched = if builder.inputs.iter().any(Value::is_stacked) || self.random_nodes.contains(&graph[id].name) {
            rules::apply(builder)
        } else if graph.readers(id).iter().any(|reader| self.function.is_result(reader.node)) {
            rules::repeat_shared_result(builder)
        } else {
            return Verdict::Shared;
        };
        match batched {
            Ok(batched) => Verdict::Lifted(Box::new(batched)),
            Err(refusal) => Verdict::Stays(refusal),
        }
    }

    fn unstackable_input(&self, input: Output) -> Refusal {
        let name = self.function.graph.spell(input);
        let Fact { dtype, shape, .. } = self.facts.fact(input);
        if matches!(dtype, DType::VARIANT | DType::RESOURCE) {
            return Refusal::new(&codes::VARYING, format!("it reads `{name}`, a {dtype} that cannot be stacked"));
        }
        Refusal::new(&codes::VARYING, format!("it reads `{name}`, whose shape ({shape}) may differ between elements"))
            .evidence(Evidence::shape(&format!("`{name}`"), &shape))
            .hint(USE_ENSURE_SHAPE)
    }

    fn builder_for(&self, id: NodeId) -> Builder<'_> {
        let node = &self.function.graph[id];
        let inputs = node.data_inputs().iter().enumerate().map(|(index, &tensor)| self.input_value(index, tensor));
        let outputs = self.facts.outputs(id).iter().enumerate().map(|(port, fact)| stacked(Source::Output(port), fact));
        Builder::new(node, inputs.collect(), outputs.collect())
    }

    fn input_value(&self, index: usize, tensor: Output) -> Value {
        let source = Source::Input(index);
        let fact = self.facts.fact(tensor);
        let value = if self.is_stacked(tensor.node) {
            stacked(source, &fact)
        } else {
            Value::new(source, fact.dtype, fact.shape.clone(), Place::Whole)
        };
        Value {
            integers: integers_of(&fact),
            has_proven_shape: self.facts.has_proven_shape(tensor),
            bounds: self.facts.bounds(&self.function.graph, tensor),
            ..value
        }
    }

    /// The nodes that move together, in topological order.
    ///
    /// A tensor that cannot leave its wrapper gets an edge back from its consumer to its producer. The groups are then
    /// the strongly connected components, which also take in every node that lies between the two.
    fn groups(&self) -> Vec<Vec<NodeId>> {
        let graph = &self.function.graph;
        let mut links = DiGraph::<NodeId, ()>::new();
        let vertices = graph.all_ids().map(|id| links.add_node(id)).collect_vec();
        for id in graph.ids() {
            for &input in graph[id].inputs() {
                let (producer, consumer) = (vertices[input.node.index()], vertices[id.index()]);
                links.add_edge(producer, consumer, ());
                // A result is exempt: the Map declares a static shape for it, even where its function says otherwise.
                if self.cannot_leave_wrapper(input) && !self.is_outside(id) {
                    links.add_edge(consumer, producer, ());
                }
            }
        }
        let components = kosaraju_scc(&links).into_iter().rev();
        components.map(|component| component.into_iter().map(|vertex| links[vertex]).sorted().collect()).collect()
    }

    /// The nodes that were to leave the wrapper, and cannot because they are in a group with others.
    fn lifted_inside_groups(&self, groups: &[Vec<NodeId>]) -> Vec<NodeId> {
        let grouped = groups.iter().filter(|group| group.len() > 1).flatten().copied();
        grouped.filter(|&id| !self.stays(id)).collect()
    }

    fn enclose_all_below_staying_nodes(&mut self) {
        let graph = &self.function.graph;
        for id in graph.ids() {
            let is_wrapped = |input: &Output| self.stays(input.node) || self.is_enclosed[input.node.index()];
            self.is_enclosed[id.index()] = graph[id].inputs().iter().any(is_wrapped);
        }
    }

    /// By node: the most wrappers that a value has left on its way to that node.
    fn stages(&self, groups: &[Vec<NodeId>]) -> Vec<usize> {
        let graph = &self.function.graph;
        let mut stages = vec![0; graph.id_bound()];
        for group in groups {
            let mut stage = 0;
            for input in group.iter().flat_map(|&id| graph[id].inputs()) {
                let leaves_wrapper = self.stays(input.node) && !self.stays(group[0]);
                stage = stage.max(stages[input.node.index()] + usize::from(leaves_wrapper));
            }
            for id in group {
                stages[id.index()] = stage;
            }
        }
        stages
    }

    fn finish(self, mut groups: Vec<Vec<NodeId>>) -> Plan {
        groups.retain(|group| !group.iter().any(|&id| self.is_outside(id)));
        let stages = self.stages(&groups);
        // In each stage the nodes that leave come first, by id. The sort is stable, so the groups that stay keep their
        // topological order.
        groups.sort_by_key(|group| {
            let first = group[0];
            let stays = self.stays(first);
            (stages[first.index()], stays, if stays { None } else { Some(first) })
        });

        let mut moves = Vec::new();
        for nodes in groups {
            let first = nodes[0];
            if self.stays(first) {
                moves.push(Move::ToSmallerWrapper { nodes, stage: stages[first.index()] });
            } else {
                moves.push(Move::Out(first));
            }
        }
        Plan { moves, verdicts: self.verdicts }
    }
}

fn stacked(source: Source, element: &Fact) -> Value {
    Value::new(source, element.dtype, element.shape.stacked(UNKNOWN), Place::STACKED)
}

fn integers_of(fact: &Fact) -> Option<Dims> {
    if !fact.dtype.is_index() {
        return None;
    }
    fact.value.as_deref()?.iter().map(|element| (*element)?.int()).collect()
}
