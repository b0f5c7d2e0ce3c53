//! Carries out a plan, one rewrite for each node that leaves the wrapper and for each group that stays.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::{
    codes,
    flatten::Names,
    plan::{Move, Verdict},
    recipe::{Recipe, Source},
    swap::{Wrapped, add_wrapper},
};
use crate::{
    base::words,
    engine::{
        infer::Tensor,
        ir::{AttrBuf, BodyId, DType, Inputs, Node, NodeId, Op, Output, Place, shape::UNKNOWN},
        trace::{Halt, Patch, Recorder, Remark, Subject},
    },
};

struct Lifter {
    body: BodyId,
    names: Names,
    batch_size: Option<Output>,
}

pub fn run(recorder: &mut Recorder, wrapped: &Wrapped) -> Result<(), Halt> {
    let Wrapped { body, ids, plan, .. } = wrapped;
    let mut lifter = Lifter { body: *body, names: wrapped.names.clone(), batch_size: None };
    let copy = |id: &NodeId| ids[id.index()];

    // What depends on no element at all leaves first, and together: there is nothing to learn from each.
    let (mut constants, mut is_constant) = (Vec::new(), HashSet::default());
    for id in plan
        .verdicts
        .iter()
        .zip(ids)
        .filter(|(verdict, _)| matches!(verdict, Verdict::Shared))
        .filter_map(|(_, id)| *id)
    {
        let is_free =
            |input: &Output| recorder.graph.place(input.node) == Place::Whole || is_constant.contains(&input.node);
        if recorder.graph[id].inputs().iter().all(is_free) {
            constants.push(id);
            is_constant.insert(id);
        }
    }
    if !constants.is_empty() {
        recorder.rewrite(|patch| share(patch, &constants))?;
    }

    let mut wrappers = HashMap::default();
    for step in &plan.moves {
        match step {
            Move::Out(planned) => {
                match (copy(planned).filter(|id| !is_constant.contains(id)), &plan.verdicts[planned.index()]) {
                    (Some(id), Verdict::Lifted(recipe)) => recorder.rewrite(|patch| lifter.lift(patch, id, recipe))?,
                    (Some(id), _) => recorder.rewrite(|patch| share(patch, &[id]))?,
                    (None, _) => {}
                }
            }
            Move::Aside { nodes, stage } => {
                let reason = |planned: &NodeId| {
                    let (id, Verdict::Stays(refusal)) = (copy(planned)?, &plan.verdicts[planned.index()]) else {
                        return None;
                    };
                    let outcome = format!("`{}` still runs once for each element", recorder.graph[id].name);
                    Some(refusal.remark(id, &outcome))
                };
                let mut reasons = nodes.iter().filter_map(reason).collect_vec().into_iter();
                let Some(first) = reasons.next() else { continue };
                recorder.rewrite(|patch| {
                    let wrapper =
                        *wrappers.entry(stage).or_insert_with(|| add_wrapper(patch, *body, &mut lifter.names));
                    nodes.iter().filter_map(copy).for_each(|id| patch.set_place(id, Place::Wrapped(wrapper)));
                    first
                })?;
                reasons.for_each(|reason| recorder.remark(reason));
            }
        }
    }
    Ok(())
}

fn share(patch: &mut Patch, nodes: &[NodeId]) -> Remark {
    nodes.iter().for_each(|&id| patch.set_place(id, Place::Whole));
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

impl Lifter {
    fn add(&mut self, patch: &mut Patch, node: Node, place: Place, tensor: Tensor) -> Output {
        patch.add_in(self.body, node.renamed(self.names.take(&node.name)), place, [tensor]).output(0)
    }

    /// The first size of the first component.
    fn batch_size(&mut self, patch: &mut Patch) -> Option<Output> {
        if self.batch_size.is_none_or(|known| !patch.graph.contains(known.node)) {
            let component = patch.graph.ids_in(Some(self.body)).next()?.output(0);
            let Tensor { dtype, shape, .. } = patch.shapes[component].clone();
            let mut add = |name: &str, op, inputs: &[Output], attrs: &[(&'static str, AttrBuf)], length| {
                let node = Node::new(name.into(), Op::named(op), SmolStr::default(), inputs.iter().copied());
                let node = attrs.iter().cloned().fold(node, |node, (key, value)| node.with_attr(key, value));
                self.add(patch, node, Place::Whole, Tensor::new(DType::INT32, [length]))
            };
            let int32 = AttrBuf::dtype(DType::INT32);
            let rank = shape.rank().map_or(UNKNOWN, |rank| rank as i64);
            let sizes = add("batch_shape", "Shape", &[component], &[("T", AttrBuf::dtype(dtype))], rank);
            let [begin, size] = [("batch_size/begin", 0), ("batch_size/size", 1)].map(|(name, value)| {
                add(name, "Const", &[], &[("dtype", int32.clone()), ("value", AttrBuf::int32_tensor(&[1], [value]))], 1)
            });
            self.batch_size =
                Some(add("batch_size", "Slice", &[sizes, begin, size], &[("T", int32.clone()), ("Index", int32)], 1));
        }
        self.batch_size
    }

    fn lift(&mut self, patch: &mut Patch, id: NodeId, recipe: &Recipe) -> Remark {
        let node = patch.graph[id].clone();
        let readers = patch.graph.data_readers(id).sorted().collect_vec();
        let mut helpers: Vec<Output> = Vec::new();
        let resolve = |lifter: &mut Self, patch: &mut Patch, helpers: &[Output], source| match source {
            Source::Input(index) => node.input(index),
            Source::Helper(index) => helpers.get(index).copied(),
            Source::Own(port) => Some(id.output(port)),
            Source::BatchSize => lifter.batch_size(patch),
        };
        let is_used = recipe.used_helpers();
        for (helper, is_used) in recipe.helpers.iter().zip(is_used) {
            if !is_used {
                helpers.push(id.control());
                continue;
            }
            let inputs =
                helper.inputs.iter().filter_map(|&source| resolve(self, patch, &helpers, source)).collect_vec();
            let added = Node::new(
                format!("{}/{}", node.name, helper.role).into(),
                Op::named(helper.op),
                node.device.clone(),
                inputs,
            );
            let added = helper.attrs.iter().cloned().fold(added, |node, (key, value)| node.with_attr(key, value));
            helpers.push(self.add(patch, added, helper.output.place, helper.output.tensor()));
        }

        patch.set_place(id, recipe.outputs.first().map_or(Place::STACKED, |output| output.place));
        let data = recipe.inputs.iter().filter_map(|input| resolve(self, patch, &helpers, input.source));
        let inputs: Inputs = data.chain(node.control_inputs().map(NodeId::control)).collect();
        if recipe.op.is_some() || inputs.len() != node.inputs().len() {
            patch.set_op(id, recipe.op.map_or(node.op.clone(), Op::named), inputs);
        } else {
            let changed =
                patch.graph.inputs_of(id).zip(inputs).filter(|&(input, source)| node.inputs()[input.index()] != source);
            changed.for_each(|(input, source)| patch.rewire(input, source));
        }
        recipe.attrs.iter().for_each(|(key, value)| patch.set_attr(id, key, value.clone()));
        recipe.outputs.iter().enumerate().for_each(|(port, output)| patch.set_tensor(id.output(port), output.tensor()));
        if let Some(result) = recipe.result.as_ref().and_then(|result| resolve(self, patch, &helpers, result.source)) {
            readers.into_iter().for_each(|reader| patch.rewire(reader, result));
        }
        remove_unread(patch, node.data_inputs());

        let message = format!("`{}` leaves the wrapper: {}.", node.name, recipe.how.iter().join("; "));
        Remark::applied(&codes::LIFTED, id, message)
    }
}

/// Removes the settings that a rule has replaced, with what computed them.
fn remove_unread(patch: &mut Patch, inputs: &[Output]) {
    let mut waiting = inputs.to_vec();
    while let Some(Output { node: id, .. }) = waiting.pop() {
        let graph = &patch.graph;
        if graph.contains(id)
            && graph.readers(id).is_empty()
            && graph.place(id) == Place::Whole
            && !graph[id].is("_Arg")
        {
            waiting.extend(graph[id].inputs());
            patch.remove(id);
        }
    }
}
