//! The phase `lift`: carries out a plan, with one rewrite for each node that leaves the wrapper and for each group that
//! stays.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    batched_op::{BatchedOp, Source},
    codes,
    functions::unplaced_node,
    names::UniqueNames,
    plan::{Move, Verdict},
    wrapper::{BatchedFunction, add_wrapper},
};
use crate::{
    base::words,
    engine::{
        infer::Tensor,
        ir::{AttrBuf, DType, Graph, Inputs, Node, NodeId, Op, Output, Place, shape::UNKNOWN},
        trace::{Halt, Patch, Recorder, Remark, Subject},
    },
};

pub fn run(recorder: &mut Recorder, function: &BatchedFunction) -> Result<(), Halt> {
    // The nodes that depend on no element at all leave first, and together: there is nothing to learn from each.
    let invariant = invariant_nodes(&recorder.graph, function);
    if !invariant.is_empty() {
        recorder.rewrite(|patch| move_out_unchanged(patch, &invariant))?;
    }

    let mut lifter = Lifter {
        function,
        has_left: invariant.into_iter().collect(),
        names: function.names.clone(),
        wrappers: HashMap::default(),
        batch_size: None,
    };
    for next in &function.plan.moves {
        match next {
            Move::Out(planned) => lifter.move_out(recorder, *planned)?,
            Move::ToSmallerWrapper { nodes, stage } => lifter.move_to_smaller_wrapper(recorder, nodes, *stage)?,
        }
    }
    Ok(())
}

/// The nodes that are computed from constants and captures alone.
fn invariant_nodes(graph: &Graph, function: &BatchedFunction) -> Vec<NodeId> {
    let mut in_order = Vec::new();
    let mut found = HashSet::default();
    for (verdict, copy) in function.plan.verdicts.iter().zip(&function.copies) {
        let (Verdict::Shared, &Some(id)) = (verdict, copy) else { continue };
        let is_invariant = |input: &Output| graph.place(input.node) == Place::Whole || found.contains(&input.node);
        if graph[id].inputs().iter().all(is_invariant) {
            in_order.push(id);
            found.insert(id);
        }
    }
    in_order
}

fn move_out_unchanged(patch: &mut Patch, nodes: &[NodeId]) -> Remark {
    for &id in nodes {
        patch.set_place(id, Place::Whole);
    }
    let first = &patch.graph[nodes[0]].name;
    let message = match nodes.len() - 1 {
        0 => format!("`{first}` leaves the wrapper as it is: it gives the same for every element, so it runs once."),
        more => format!(
            "`{first}` and {} leave the wrapper as they are: they give the same for every element, so they run once.",
            words::count(more, "more node")
        ),
    };
    Remark::applied(&codes::SHARED, Subject::group(nodes.iter().copied()), message)
}

struct Lifter<'a> {
    function: &'a BatchedFunction,
    /// The nodes that have left the wrapper ahead of the plan.
    has_left: HashSet<NodeId>,
    names: UniqueNames,
    /// The smaller wrappers, by stage.
    wrappers: HashMap<usize, NodeId>,
    /// The tensor for [`Source::BatchSize`], once a rule has needed it.
    batch_size: Option<Output>,
}

/// A node that is being lifted, with the helpers that it has so far.
struct Lifting {
    id: NodeId,
    /// The node as it was in the wrapper.
    original: Node,
    /// `None` for a helper that nothing reads, which is not added.
    helpers: Vec<Option<Output>>,
}

impl Lifter<'_> {
    /// `planned` is a node of the plan.
    fn move_out(&mut self, recorder: &mut Recorder, planned: NodeId) -> Result<(), Halt> {
        let function = self.function;
        let Some(id) = function.copies[planned.index()] else { return Ok(()) };
        if self.has_left.contains(&id) {
            return Ok(());
        }
        match &function.plan.verdicts[planned.index()] {
            Verdict::Lifted(batched) => recorder.rewrite(|patch| self.lift(patch, id, batched)),
            _ => recorder.rewrite(|patch| move_out_unchanged(patch, &[id])),
        }
    }

    /// One rewrite moves the whole group, and each node gets its own remark.
    fn move_to_smaller_wrapper(&mut self, recorder: &mut Recorder, group: &[NodeId], stage: usize) -> Result<(), Halt> {
        let BatchedFunction { body, plan, copies, .. } = self.function;
        let mut remarks = Vec::new();
        for planned in group {
            if let Some(id) = copies[planned.index()]
                && let Verdict::Stays(refusal) = &plan.verdicts[planned.index()]
            {
                let outcome = format!("`{}` still runs once for each element", recorder.graph[id].name);
                remarks.push(refusal.remark(id, &outcome));
            }
        }

        let mut remarks = remarks.into_iter();
        let Some(first_remark) = remarks.next() else { return Ok(()) };
        recorder.rewrite(|patch| {
            let wrapper = *self.wrappers.entry(stage).or_insert_with(|| add_wrapper(patch, *body, &mut self.names));
            for id in group.iter().filter_map(|planned| copies[planned.index()]) {
                patch.set_place(id, Place::Wrapped(wrapper));
            }
            first_remark
        })?;
        for remark in remarks {
            recorder.remark(remark);
        }
        Ok(())
    }

    fn lift(&mut self, patch: &mut Patch, id: NodeId, batched: &BatchedOp) -> Remark {
        let consumers = patch.graph.data_readers(id).sorted().collect_vec();
        let mut lifting = Lifting { id, original: patch.graph[id].clone(), helpers: Vec::new() };
        self.add_helpers(patch, &mut lifting, batched);

        patch.set_place(id, batched.outputs.first().map_or(Place::STACKED, |output| output.place));
        self.set_op_and_inputs(patch, &lifting, batched);
        for (key, value) in &batched.attrs {
            patch.set_attr(id, key, value.clone());
        }
        for (port, output) in batched.outputs.iter().enumerate() {
            patch.set_tensor(id.output(port), output.tensor());
        }
        if let Some(result) = &batched.result
            && let Some(result) = self.resolve(patch, &lifting, result.source)
        {
            for consumer in consumers {
                patch.rewire(consumer, result);
            }
        }

        // The axes and sizes that the rule has replaced go, with the nodes that computed them.
        let may_go = |graph: &Graph, id: NodeId| graph.place(id) == Place::Whole && !graph[id].is("_Arg");
        for input in lifting.original.data_inputs().iter().rev() {
            patch.remove_unread(input.node, may_go);
        }

        let explanation = batched.explanation.iter().join("; ");
        Remark::applied(&codes::LIFTED, id, format!("`{}` leaves the wrapper: {explanation}.", lifting.original.name))
    }

    fn add_helpers(&mut self, patch: &mut Patch, lifting: &mut Lifting, batched: &BatchedOp) {
        for (helper, is_used) in batched.helpers.iter().zip(batched.used_helpers()) {
            if !is_used {
                lifting.helpers.push(None);
                continue;
            }
            let inputs = helper.inputs.iter().filter_map(|&source| self.resolve(patch, lifting, source)).collect_vec();
            let name = format!("{}/{}", lifting.original.name, helper.suffix);
            let mut node = Node::new(name.into(), Op::named(helper.op), lifting.original.device.clone(), inputs);
            for (key, value) in &helper.attrs {
                node = node.with_attr(key, value.clone());
            }
            let output = self.add(patch, node, helper.output.place, helper.output.tensor());
            lifting.helpers.push(Some(output));
        }
    }

    fn set_op_and_inputs(&mut self, patch: &mut Patch, lifting: &Lifting, batched: &BatchedOp) {
        let Lifting { id, original, .. } = lifting;
        let data_inputs = batched.inputs.iter().filter_map(|input| self.resolve(patch, lifting, input.source));
        let inputs: Inputs = data_inputs.chain(original.control_inputs().map(NodeId::control)).collect();
        if let Some(op) = batched.op {
            patch.set_op(*id, Op::named(op), inputs);
        } else if inputs.len() != original.inputs().len() {
            patch.set_op(*id, original.op.clone(), inputs);
        } else {
            for (input, source) in patch.graph.inputs_of(*id).zip(inputs) {
                if original.inputs()[input.index()] != source {
                    patch.rewire(input, source);
                }
            }
        }
    }

    /// The tensor of the graph that a rule means by `source`.
    fn resolve(&mut self, patch: &mut Patch, lifting: &Lifting, source: Source) -> Option<Output> {
        match source {
            Source::Input(index) => lifting.original.input(index),
            Source::Helper(index) => *lifting.helpers.get(index)?,
            Source::Output(port) => Some(lifting.id.output(port)),
            Source::BatchSize => self.batch_size(patch),
        }
    }

    /// The first size of the first component. Its nodes are added if they are not there, or have gone as unread.
    fn batch_size(&mut self, patch: &mut Patch) -> Option<Output> {
        if let Some(batch_size) = self.batch_size
            && patch.graph.contains(batch_size.node)
        {
            return Some(batch_size);
        }
        let component = patch.graph.ids_in(Some(self.function.body)).next()?.output(0);
        let Tensor { dtype, shape, .. } = patch.shapes[component].clone();
        let rank = shape.rank().map_or(UNKNOWN, |rank| rank as i64);

        let sizes = unplaced_node("batch_shape", "Shape", [component]).with_attr("T", AttrBuf::dtype(dtype));
        let sizes = self.add_int32_vector(patch, sizes, rank);
        let begin = self.add_int32_vector(patch, int32_constant("batch_size/begin", 0), 1);
        let size = self.add_int32_vector(patch, int32_constant("batch_size/size", 1), 1);
        let slice = unplaced_node("batch_size", "Slice", [sizes, begin, size])
            .with_attr("T", AttrBuf::dtype(DType::INT32))
            .with_attr("Index", AttrBuf::dtype(DType::INT32));
        self.batch_size = Some(self.add_int32_vector(patch, slice, 1));
        self.batch_size
    }

    fn add_int32_vector(&mut self, patch: &mut Patch, node: Node, length: i64) -> Output {
        self.add(patch, node, Place::Whole, Tensor::new(DType::INT32, [length]))
    }

    fn add(&mut self, patch: &mut Patch, node: Node, place: Place, tensor: Tensor) -> Output {
        let node = node.renamed(self.names.take(&node.name));
        patch.add_in(self.function.body, node, place, [tensor]).output(0)
    }
}

/// The vector `[value]`.
fn int32_constant(name: &str, value: i32) -> Node {
    unplaced_node(name, "Const", [])
        .with_attr("dtype", AttrBuf::dtype(DType::INT32))
        .with_attr("value", AttrBuf::int32_tensor(&[1], [value]))
}
