//! The transposes that the cut leaves, each with the two nodes that force it and why it is cheapest where it is.

use std::borrow::Cow;

use itertools::Itertools;

use super::{
    cut::{Cut, FlowPath},
    dataflow::{Dataflow, OpIndex, RootTensor, TensorIndex, Use},
};
use crate::{
    base::words,
    engine::{
        infer::{Layout, OpFacts, State, cost::order_in_memory},
        ir::{NodeId, Permutation},
        passes::layout::{codes, context::Context, hints, ranks::IMAGE_RANK},
        trace::{Code, Hint},
    },
};

/// A tensor that is wanted in an order in which it is not produced.
pub struct Crossing {
    pub tensor: TensorIndex,
    /// What the transpose does to the tensor as it is produced after the conversion.
    pub permutation: Permutation,
    /// Whether the transpose copies anything in a run.
    pub copies: bool,
    /// Whether the file has no such transpose.
    pub is_new: bool,
    pub code: &'static Code,
    /// The two nodes that force the transpose. The one that keeps its layout comes first.
    pub forced_by: [NodeId; 2],
    /// Follows "A transpose stays on `x`".
    pub reason: String,
    pub hint: Option<Hint>,
}

/// `state` is the graph as the strategy found it.
pub fn find_all(context: &Context, dataflow: &Dataflow, cut: &Cut, state: &State) -> Vec<Crossing> {
    let explainer = Explainer { context, dataflow, cut, state };
    let mut crossings = Vec::new();
    for tensor in 0..dataflow.tensors.len() {
        explainer.add_crossings_of(tensor, &mut crossings);
    }
    crossings
}

/// The uses of a tensor that want it in one order, which is not the order in which it is produced.
struct Demand<'a> {
    tensor: TensorIndex,
    permutation: Permutation,
    /// The use that says most about why the transpose is there.
    example: &'a Use,
    use_count: usize,
    copies: bool,
}

/// One of the two nodes that force a transpose: the end of a flow path, or the tensor's own producer or consumer.
struct End {
    node: NodeId,
    /// The way from the tensor to `node`. `None` if `node` is at the tensor itself.
    path: Option<FlowPath>,
    /// `None` for a node that works in the new layout.
    keeps_order: Option<KeepsOrder>,
}

/// Why a node keeps its order of axes.
struct KeepsOrder {
    /// The code for a transpose that stays because of the node.
    code: &'static Code,
    because: Cow<'static, str>,
    hint: Option<Hint>,
    /// A free op ends up as an [`End`] only if neither of its layouts would spare the transpose.
    is_free_op: bool,
}

impl KeepsOrder {
    fn new(code: &'static Code, because: impl Into<Cow<'static, str>>) -> Self {
        Self { code, because: because.into(), hint: None, is_free_op: false }
    }
}

/// How much an end has to do with a transpose staying, from least to most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Blame {
    InNewLayout,
    /// A feed, a fetch or a function's port, which the user cannot avoid.
    Preserved,
    Obstacle,
}

impl End {
    fn blame(&self) -> Blame {
        match &self.keeps_order {
            None => Blame::InNewLayout,
            Some(reason) if reason.code == &codes::STAYS_PRESERVED => Blame::Preserved,
            Some(_) => Blame::Obstacle,
        }
    }

    fn is_free_op(&self) -> bool {
        self.keeps_order.as_ref().is_some_and(|reason| reason.is_free_op)
    }
}

struct Explainer<'a> {
    context: &'a Context<'a>,
    dataflow: &'a Dataflow,
    cut: &'a Cut,
    state: &'a State,
}

impl Explainer<'_> {
    fn add_crossings_of(&self, index: TensorIndex, crossings: &mut Vec<Crossing>) {
        let tensor = &self.dataflow.tensors[index];
        let shape = &self.state.shapes[tensor.output].shape;
        let order_of = |op: OpIndex| self.cut.orders[op];
        let produced = self.dataflow.produced_order(tensor, order_of);

        let wanted_orders = tensor.uses.iter().map(|usage| (self.dataflow.wanted_order(usage, order_of), usage));
        let mut mismatches = wanted_orders.filter(|&(wanted, _)| wanted != produced).collect_vec();
        // Among the uses of one order, the one that says most about the transpose comes first.
        mismatches.sort_by_key(|&(wanted, usage)| (wanted, !usage.is_needed, self.is_indifferent(usage)));

        // An order that is in memory already can be had by a reshape, which copies nothing.
        let mut orders_in_memory = vec![order_in_memory(produced, shape)];
        for of_one_order in mismatches.chunk_by(|(left, _), (right, _)| left == right) {
            let (wanted, example) = of_one_order[0];
            let in_memory = order_in_memory(wanted, shape);
            let copies = example.is_needed && !tensor.is_constant && !orders_in_memory.contains(&in_memory);
            if copies {
                orders_in_memory.push(in_memory);
            }
            let permutation = produced.inverse().then(wanted);
            let demand = Demand { tensor: index, permutation, example, use_count: of_one_order.len(), copies };
            crossings.push(self.explain(&demand));
        }
    }

    /// Whether the consumer is a free op that no flow holds on its side.
    fn is_indifferent(&self, usage: &Use) -> bool {
        usage.consumer.is_some_and(|op| self.cut.sides[op].is_some() && self.cut.flow_paths[op].is_none())
    }

    fn explain(&self, demand: &Demand) -> Crossing {
        let &Demand { tensor: index, permutation, example, copies, .. } = demand;
        let tensor = &self.dataflow.tensors[index];
        let above = self.end(tensor.producer, tensor.output.node, index);
        let below = self.end(example.consumer, example.reader.node, index);

        // A permutation may look like a change of layout by chance, so it counts as one only for a known image.
        let is_image = self.state.shapes[tensor.output].layout.is_some()
            || above.keeps_order.is_none()
            || below.keeps_order.is_none();
        let layout_above = if is_image { Layout::converted_by(permutation) } else { None };
        let is_new = permutation != example.permutation;

        let (blocker, other) = if above.blame() > below.blame() { (&above, &below) } else { (&below, &above) };
        let (code, hint) = match &blocker.keeps_order {
            _ if !copies => (&codes::STAYS_FOR_FREE, None),
            Some(reason) if is_new || layout_above.is_some() => (reason.code, reason.hint),
            _ => (&codes::STAYS_ORIGINAL, None),
        };
        let reason = self.reason(demand, [&above, &below], layout_above);
        let forced_by = [blocker.node, other.node];
        Crossing { tensor: index, permutation, copies, is_new, code, forced_by, reason, hint }
    }

    /// The end on the side of `node`, which produces or consumes `tensor`. `op` is `None` if `node` is fixed.
    fn end(&self, op: Option<OpIndex>, node: NodeId, tensor: TensorIndex) -> End {
        let leads_nowhere = |path: &FlowPath| path.tensor_count == 1 && path.nearest == tensor && path.anchor == node;
        let path = op.and_then(|op| self.cut.flow_paths[op]).filter(|path| !leads_nowhere(path));
        let node = path.map_or(node, |path| path.anchor);
        End { node, path, keeps_order: self.why_it_keeps_its_order(node) }
    }

    /// `None` if the node works in the new layout.
    fn why_it_keeps_its_order(&self, id: NodeId) -> Option<KeepsOrder> {
        if let Some(role) = self.context.job.roles.of(id) {
            return Some(KeepsOrder::new(&codes::STAYS_PRESERVED, format!("it is {}", role.participle())));
        }
        if let Some(refusal) = self.dataflow.refusals.get(&id) {
            if refusal.code == &codes::ALREADY_CONVERTED {
                return None;
            }
            let code = if refusal.code == &codes::REGROUPS { &codes::STAYS_NO_RULE } else { &codes::STAYS_LEFT_ALONE };
            let reason = KeepsOrder::new(code, refusal.because.clone());
            return Some(KeepsOrder { hint: refusal.hint, ..reason });
        }
        if let Some(op) = self.op_of(id) {
            if self.dataflow.ops[op].is_bound {
                return None;
            }
            let reason = KeepsOrder::new(&codes::STAYS_ORIGINAL, "the other layout would not help");
            return Some(KeepsOrder { is_free_op: true, ..reason });
        }

        let node = &self.state.graph[id];
        // A node with a rule that is neither refused nor convertible follows from constants alone.
        let reason = if node.op.layout_rule().is_some() || node.is("Const") {
            KeepsOrder::new(&codes::STAYS_NO_RULE, "it is a constant")
        } else if node.is("Transpose") {
            KeepsOrder::new(&codes::STAYS_ORIGINAL, "it is a transpose that cannot move")
        } else if node.is_port() {
            let reason = KeepsOrder::new(&codes::STAYS_PRESERVED, "the function's callers rely on it");
            KeepsOrder { hint: Some(hints::SEE_ACROSS_CALLS), ..reason }
        } else {
            KeepsOrder::new(&codes::STAYS_NO_RULE, format!("there is no layout rule for {}", node.op))
        };
        Some(reason)
    }

    /// The first convertible op of a node.
    fn op_of(&self, id: NodeId) -> Option<OpIndex> {
        let by_operand = self.state.graph.inputs_of(id).find_map(|input| self.dataflow.consumers.get(&input));
        by_operand.or_else(|| self.dataflow.producers.get(&id.output(0))).copied()
    }

    /// Follows "A transpose stays on `x`". `layout_above` is `None` if the transpose is no change of layout.
    fn reason(&self, demand: &Demand, [above, below]: [&End; 2], layout_above: Option<Layout>) -> String {
        let tensor = &self.dataflow.tensors[demand.tensor];
        let for_readers = match demand.use_count {
            1 => String::new(),
            count => format!(" for its {}", words::count(count, "reader")),
        };
        let cost = if demand.copies {
            self.why_cheapest_here(demand.tensor, [above, below])
        } else if tensor.is_constant {
            "it is of a constant, which TensorFlow transposes ahead of time".to_owned()
        } else if !demand.example.is_needed {
            "no fetch needs it".to_owned()
        } else {
            "it moves only axes of size 1, and so copies nothing".to_owned()
        };

        if above.is_free_op() || below.is_free_op() {
            let consumer = &self.state.graph[demand.example.reader.node].name;
            return format!(
                "{for_readers}, because `{consumer}` reads it in the order {}, which no choice of layouts gives; \
                 {cost}",
                demand.permutation
            );
        }
        let above = self.describe(above, tensor, layout_above);
        let below = self.describe(below, tensor, layout_above.map(Layout::other));
        format!("{for_readers}, between {above}, and {below}; {cost}")
    }

    /// Such as "`conv`, which works in NCHW".
    fn describe(&self, end: &End, tensor: &RootTensor, layout: Option<Layout>) -> String {
        let name = if end.node == tensor.output.node {
            "its producer".to_owned()
        } else {
            format!("`{}`", self.state.graph[end.node].name)
        };
        let format = layout.map(|layout| layout.name(tensor.rank));
        match &end.keeps_order {
            None => format!("{name}, which works in {}", format.unwrap_or(self.context.new_format(IMAGE_RANK))),
            Some(reason) => {
                format!("{name}, which keeps {} because {}", format.unwrap_or("its order of axes"), reason.because)
            }
        }
    }

    /// Compares a tensor with the others on the flow's way between the two ends.
    fn why_cheapest_here(&self, index: TensorIndex, ends: [&End; 2]) -> String {
        let tensors = &self.dataflow.tensors;
        let size = tensors[index].size;
        let paths = ends.into_iter().filter_map(|end| end.path);

        let smallest = paths.clone().map(|path| &tensors[path.smallest]).min_by_key(|tensor| tensor.size.bytes);
        if let Some(smallest) = smallest
            && smallest.size.bytes < size.bytes
        {
            return format!(
                "it copies {size}, and though `{}` on the way has only {}, a transpose there needs more on other \
                 branches, which is no cheaper in all",
                self.state.graph.spell(smallest.output),
                smallest.size
            );
        }

        // A path may end with the tensor itself.
        let others: usize = paths.clone().map(|path| path.tensor_count - usize::from(path.nearest == index)).sum();
        if others == 0 {
            return format!("it copies {size}, and no other tensor lies between them");
        }
        let all = words::count(others + 1, "tensor");
        let (least, any) = if others == 1 { ("smaller", "either") } else { ("smallest", "any") };
        let largest = paths.map(|path| tensors[path.largest].size).max().unwrap_or(size);
        if largest.bytes > size.bytes {
            format!("at {size} this is the {least} of the {all} between them, which go up to {largest}")
        } else {
            format!("it copies {size}, as it would on {any} of the {all} between them")
        }
    }
}
