//! The graph as the cut sees it: the ops that may change their order of axes, and the tensors between them.
//!
//! The file's own transposes are no nodes here. A consumer behind such a transpose just wants the tensor in another
//! order, so the cut can weigh old and new transposes alike.

use foldhash::{HashMap, HashSet};

use super::{
    convertible::{ConvertibleOp, is_switch},
    literal::Literal,
    proven::ProvenFacts,
    rules,
    rules::Candidate,
};
use crate::engine::{
    infer::{
        OpFacts, State,
        cost::{Activity, AssumedShapes, Estimate, permutation_of, permutation_source},
    },
    ir::{Graph, Input, NodeId, Output, Permutation, Roles},
    passes::{
        layout::{
            context::Context,
            ranks::{LAYOUT_RANKS, RankSet, SEQUENCE_RANK},
        },
        refusal::Refusal,
    },
};

/// A position in [`Dataflow::ops`].
pub type OpIndex = usize;
/// A position in [`Dataflow::tensors`].
pub type TensorIndex = usize;

/// Below this rank, a tensor's axes have only one order.
const MIN_RANK: usize = 2;

#[derive(Default)]
pub struct Dataflow {
    /// The bound and free ops, each after those that it reads.
    pub ops: Vec<ConvertibleOp>,
    /// The tensors that one of `ops` produces or consumes, or that the file transposes.
    pub tensors: Vec<RootTensor>,
    /// For each output that follows an op's order, that op.
    pub producers: HashMap<Output, OpIndex>,
    /// For each input that is an op's operand, that op.
    pub consumers: HashMap<Input, OpIndex>,
    /// Why a node that has a layout rule is not among `ops`.
    pub refusals: HashMap<NodeId, Refusal>,
    /// The file's transposes that may merge with others, each after those that it reads.
    pub transposes: Vec<(NodeId, Permutation)>,
    /// Those of `transposes` whose node must stay, if only as an `Identity`.
    pub pinned_transposes: HashSet<NodeId>,
    /// The results of `Shape` nodes that are the same in every run.
    pub known_shapes: HashMap<Output, Vec<i64>>,
}

/// A tensor that no movable transpose produces, with every use of it, directly or through such transposes.
#[derive(Debug)]
pub struct RootTensor {
    pub output: Output,
    pub rank: usize,
    /// `None` if the producer is fixed.
    pub producer: Option<OpIndex>,
    pub uses: Vec<Use>,
    pub size: Estimate,
    /// Whether the tensor follows from constants alone, so that TensorFlow would fold a transpose of it.
    pub is_constant: bool,
    /// Whether the tensor is a [`Literal`], so that the strategy itself folds a transpose of it.
    pub is_literal: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub reader: Input,
    /// What the file's transposes do to the tensor on its way to `reader`.
    pub permutation: Permutation,
    /// `None` if the consumer is fixed.
    pub consumer: Option<OpIndex>,
    /// Whether a fetch needs the consumer.
    pub is_needed: bool,
}

/// What a chain of the file's transposes starts from, and what it comes to.
#[derive(Clone, Copy)]
struct Transposed {
    root: Output,
    permutation: Permutation,
}

impl Transposed {
    fn not_at_all(root: Output, rank: usize) -> Self {
        Self { root, permutation: Permutation::identity(rank) }
    }
}

/// The rank that each root tensor was first read with. Only in a broken graph do two readers disagree, and the second
/// is then ignored.
#[derive(Default)]
struct AgreedRanks(HashMap<Output, usize>);

impl AgreedRanks {
    fn accept(&mut self, root: Output, rank: usize) -> bool {
        *self.0.entry(root).or_insert(rank) == rank
    }
}

impl Dataflow {
    pub fn new(context: &Context, state: &State) -> Self {
        let mut dataflow = Self::default();
        for &id in &context.originals {
            if let Some(permutation) = movable_transpose(state, context.job.roles, id) {
                dataflow.transposes.push((id, permutation));
            }
        }
        let mut activity = Activity::new(&state.graph, context.job.roles);
        dataflow.find_ops(context, state, &mut activity);
        let uses = dataflow.find_uses(context, state, &activity);
        dataflow.find_tensors(context, state, &mut activity, uses);
        dataflow
    }

    /// The order in which a tensor is produced, if each op works in `order_of(op)`.
    pub fn produced_order(&self, tensor: &RootTensor, order_of: impl Fn(OpIndex) -> Permutation) -> Permutation {
        match tensor.producer {
            Some(producer) => self.ops[producer].output_order(order_of(producer)),
            None => Permutation::identity(tensor.rank),
        }
    }

    /// The order in which a use wants its tensor, if each op works in `order_of(op)`.
    pub fn wanted_order(&self, usage: &Use, order_of: impl Fn(OpIndex) -> Permutation) -> Permutation {
        let Some(consumer) = usage.consumer else { return usage.permutation };
        let operand_order = self.ops[consumer].operand_order(order_of(consumer), usage.permutation.rank());
        usage.permutation.then(operand_order)
    }

    /// Whether a tensor has all axes of an op that produces or consumes it: none is dropped, and none is broadcast.
    pub fn has_all_axes_of(&self, tensor: &RootTensor, op: OpIndex) -> bool {
        self.ops[op].rank == tensor.rank
    }

    /// Each producer and consumer of the same rank that an edge joins with no transpose between.
    pub fn direct_edges(&self) -> impl Iterator<Item = (OpIndex, OpIndex)> {
        self.tensors.iter().flat_map(move |tensor| {
            tensor.uses.iter().filter_map(move |usage| {
                let (producer, consumer) = (tensor.producer?, usage.consumer?);
                let is_direct = usage.permutation.is_identity()
                    && self.has_all_axes_of(tensor, producer)
                    && self.has_all_axes_of(tensor, consumer);
                is_direct.then_some((producer, consumer))
            })
        })
    }

    fn find_ops(&mut self, context: &Context, state: &State, activity: &mut Activity) {
        let proven = ProvenFacts::new(context.job, &state.graph);
        // At a rank without layouts, an op can gain only by cancelling one of the file's transposes.
        let transposed_ranks = self.transposes.iter().map(|(_, permutation)| permutation.rank());
        let has_sequences = context.originals.iter().any(|&id| is_on_sequence(&state.graph, id));
        let layout_ranks = LAYOUT_RANKS.into_iter().chain(has_sequences.then_some(SEQUENCE_RANK));
        let useful_ranks: RankSet = transposed_ranks.filter(|&rank| rank >= MIN_RANK).chain(layout_ranks).collect();

        for &id in &context.originals {
            let Some(rule) = state.graph[id].op.layout_rule() else { continue };
            let candidate = Candidate { id, context, state, proven: &proven, useful_ranks, has_sequences };
            match rules::convertible_ops(candidate, rule) {
                // What is computed ahead of time costs nothing in any layout.
                Ok(ops) if !ops[0].is_bound && activity.is_constant(id) => {}
                Ok(ops) => self.ops.extend(ops),
                Err(refusal) => {
                    self.refusals.insert(id, refusal);
                }
            }
        }

        for (index, op) in self.ops.iter().enumerate() {
            self.producers.extend(op.outputs.iter().map(|&port| (op.node.output(port), index)));
            self.consumers.extend(op.operands.iter().map(|operand| (Input::new(op.node, operand.index), index)));
            if let Some(port) = op.shape_output
                && let Some(sizes) = proven.ints(op.node.output(port))
            {
                self.known_shapes.insert(op.node.output(port), sizes);
            }
        }
    }

    /// Returns every use of a tensor whose axes can have several orders, each after its root tensor.
    fn find_uses(&mut self, context: &Context, state: &State, activity: &Activity) -> Vec<(Output, Use)> {
        let graph = &state.graph;
        let mut ranks = AgreedRanks::default();
        let chains = self.follow_transposes(graph, &mut ranks);

        let mut uses = Vec::new();
        for &id in &context.originals {
            let is_needed = activity.is_needed(id);
            if let Some(&Transposed { root, permutation }) = chains.get(&id) {
                // A transpose that must stay is a fixed consumer of its own result.
                if must_stay(graph, context.job.roles, id, root) {
                    self.pinned_transposes.insert(id);
                    uses.push((root, Use { reader: Input::new(id, 0), permutation, consumer: None, is_needed }));
                }
                continue;
            }
            for (index, &source) in graph[id].data_inputs().iter().enumerate() {
                let reader = Input::new(id, index);
                let consumer = self.consumers.get(&reader).copied();
                let read = chains.get(&source.node).copied().or_else(|| self.read_directly(state, source, consumer));
                let Some(Transposed { root, permutation }) = read else { continue };
                if ranks.accept(root, permutation.rank()) {
                    let consumer = consumer.filter(|&consumer| self.ops[consumer].rank >= permutation.rank());
                    uses.push((root, Use { reader, permutation, consumer, is_needed }));
                }
            }
        }
        uses
    }

    /// Returns the chain that ends at each movable transpose. Forgets the transposes that do not fit their root's rank.
    fn follow_transposes(&mut self, graph: &Graph, ranks: &mut AgreedRanks) -> HashMap<NodeId, Transposed> {
        let mut chains: HashMap<NodeId, Transposed> = HashMap::default();
        for &(id, permutation) in &self.transposes {
            let input = graph[id].inputs()[0];
            let above = chains.get(&input.node).copied().unwrap_or(Transposed::not_at_all(input, permutation.rank()));
            if ranks.accept(above.root, permutation.rank()) {
                chains.insert(id, Transposed { root: above.root, permutation: above.permutation.then(permutation) });
            }
        }
        self.transposes.retain(|(id, _)| chains.contains_key(id));
        chains
    }

    /// For a tensor that is read without a transpose. If its rank is unknown, it has the one that its consumer demands.
    fn read_directly(&self, state: &State, source: Output, consumer: Option<OpIndex>) -> Option<Transposed> {
        let rank = match state.shapes[source].shape.rank() {
            Some(rank) => rank,
            None => self.ops[consumer?].rank,
        };
        if !(MIN_RANK..=Permutation::MAX_RANK).contains(&rank) {
            return None;
        }
        Some(Transposed::not_at_all(source, rank))
    }

    fn find_tensors(
        &mut self,
        context: &Context,
        state: &State,
        activity: &mut Activity,
        mut uses: Vec<(Output, Use)>,
    ) {
        let job = context.job;
        let assumed_sizes = AssumedShapes::new(job.model, state, job.roles);
        let position: HashMap<NodeId, usize> = context.originals.iter().copied().zip(0..).collect();
        uses.sort_by_cached_key(|(root, _)| (position[&root.node], root.port()));

        for uses_of_root in uses.chunk_by(|(left, _), (right, _)| left == right) {
            let (output, first_use) = uses_of_root[0];
            let rank = first_use.permutation.rank();
            let producer = self.producers.get(&output).copied().filter(|&op| self.ops[op].output_rank() == rank);
            let may_be_transposed = producer.is_some()
                || uses_of_root.iter().any(|(_, usage)| usage.consumer.is_some() || !usage.permutation.is_identity());
            if !may_be_transposed {
                continue;
            }
            self.tensors.push(RootTensor {
                output,
                rank,
                producer,
                uses: uses_of_root.iter().map(|&(_, usage)| usage).collect(),
                size: assumed_sizes.size(&state.shapes, output, rank),
                is_constant: activity.is_constant(output.node),
                is_literal: Literal::behind(&state.graph, job.roles, output).is_some(),
            });
        }
    }
}

/// Whether a node is a 1-D convolution or pool, which TensorFlow writes as a 2-D one behind an `ExpandDims`.
fn is_on_sequence(graph: &Graph, id: NodeId) -> bool {
    graph[id].op.is_layout_sensitive() && graph[id].input(0).is_some_and(|input| graph[input.node].is("ExpandDims"))
}

/// The permutation of a node that is a transpose which can be moved or dropped.
fn movable_transpose(State { graph, shapes }: &State, roles: &Roles, id: NodeId) -> Option<Permutation> {
    let node = &graph[id];
    // A third input would be a control input.
    let &[input, permutation_input] = node.inputs() else { return None };
    if !node.is("Transpose") || permutation_input.is_control() || roles.is_fed(id) || !shapes[input].dtype.is_known() {
        return None;
    }
    if roles.is_fed(permutation_input.node) || !has_constant_permutation(graph, roles, id) {
        return None;
    }
    let permutation = permutation_of(graph, id)?;
    match shapes[input].shape.rank() {
        Some(rank) if rank != permutation.rank() => None,
        _ => Some(permutation),
    }
}

fn has_constant_permutation(graph: &Graph, roles: &Roles, transpose: NodeId) -> bool {
    permutation_source(graph, transpose).is_some_and(|(source, _)| Literal::behind(graph, roles, source).is_some())
}

/// Whether a transpose's node must stay even if it has nothing left to do.
fn must_stay(graph: &Graph, roles: &Roles, transpose: NodeId, root: Output) -> bool {
    let readers = graph.readers(transpose);
    if roles.of(transpose).is_some() || readers.is_empty() {
        return true;
    }
    // A control edge can move up to the root's producer, unless that would lose which branch it waits for.
    is_switch(&graph[root.node]) && readers.iter().any(|&reader| graph.source(reader).is_control())
}
