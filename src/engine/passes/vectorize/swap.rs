//! Moves a Batch above a Map. The new Map's function is the old one, wrapped whole in a `MapDefun`.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{
    codes,
    find::Found,
    flatten::{Flat, Names, dtype_of, flatten},
    plan::{Plan, plan},
    promises::Known,
};
use crate::engine::{
    infer::{
        Context, Tensor,
        datasets::{element_shapes, is_fused},
    },
    ir::{AttrBuf, BodyId, DType, Graph, Node, NodeId, Op, Output, Place, Shape, shape::UNKNOWN},
    passes::pass::Job,
    trace::{Evidence, Patch, Remark},
};

/// A function for whole batches, and what is still to do in it.
pub struct Wrapped {
    pub body: BodyId,
    pub map: NodeId,
    /// The `MapDefun` that holds all nodes at first.
    pub wrapper: NodeId,
    /// By node of the plan: its copy in the body.
    pub ids: Vec<Option<NodeId>>,
    pub plan: Plan,
    pub names: Names,
}

const AUTOTUNE: i64 = -1;

/// Returns the new Batch too.
pub fn swap(job: Job, context: &Context, patch: &mut Patch, found: &Found, batch: NodeId) -> (Wrapped, NodeId, Remark) {
    let (old_batch, old_map) = (patch.graph[batch].clone(), patch.graph[found.map].clone());
    let old = found.prefetches.iter().copied().chain([found.map, batch]).unique().collect_vec();
    let outside = old.iter().flat_map(|&id| patch.graph[id].control_inputs()).filter(|id| !old.contains(id));
    let awaited = outside.unique().map(NodeId::control).collect_vec();
    let readers = patch.graph.readers(batch).iter().copied().sorted().collect_vec();
    old.iter().for_each(|&id| patch.remove(id));

    let signature = &found.function.signature;
    let size =
        element_shapes(&old_batch).iter().find(|shape| shape.rank().is_some()).map_or(UNKNOWN, |shape| shape.dim(0));
    let describe = |node: Node, shapes: &[Shape], args: &[_]| {
        let batched = shapes.iter().map(|shape| shape.stacked(size)).collect_vec();
        node.with_attr("output_types", AttrBuf::dtypes(args.iter().take(shapes.len()).map(dtype_of)))
            .with_attr("output_shapes", AttrBuf::shapes(&batched))
    };
    let handle = || Tensor::new(DType::VARIANT, []);
    // Whoever fetches the Batch gets the same elements under the same name.
    let home = patch.graph.body_of(batch);
    let is_preserved = job.roles.of(batch).is_some();
    let name = |graph: &Graph, op: &str, is_last: bool| {
        if is_last && is_preserved { old_batch.name.clone() } else { graph.free_name(home, op) }
    };

    // An earlier swap may have replaced what the Map read when it was found.
    let (source, rest) = (old_map.data_inputs()[0], &old_map.data_inputs()[1..]);
    let (captures, settings) = rest.split_at(found.captures.len());
    let (batch_op, batch_settings, map_op, map_settings) = match (is_fused(&old_map), settings) {
        (true, &[size, calls, drop]) => ("BatchDatasetV2", vec![size, drop], "ParallelMapDatasetV2", vec![calls]),
        _ => (old_batch.op.name(), old_batch.data_inputs()[1..].to_vec(), old_map.op.name(), settings.to_vec()),
    };
    let inputs = [source].into_iter().chain(batch_settings).chain(awaited);
    let node = successor(&old_batch, name(&patch.graph, batch_op, false), batch_op, inputs);
    let new_batch = patch.add_beside(batch, describe(node, &found.components, &signature.input_arg), handle());

    let function = function_name(job, &patch.graph, &signature.name);
    let inputs = [new_batch].into_iter().chain(captures.iter().copied()).chain(map_settings);
    let node = successor(&old_map, name(&patch.graph, map_op, found.prefetches.is_empty()), map_op, inputs);
    let node = node.with_attr("f", AttrBuf::function(&function));
    let map = patch.add_beside(batch, describe(node, &found.results, &signature.output_arg), handle());

    let mut last = map;
    if let Some(old) = found.prefetches.first().map(|&id| patch.graph[id].clone()) {
        // The old size counted elements.
        let name = name(&patch.graph, "PrefetchDataset", true);
        let size = Node::new(
            patch.graph.free_name(home, &format!("{name}/buffer_size")),
            Op::named("Const"),
            old.device.clone(),
            [],
        )
        .with_attr("dtype", AttrBuf::dtype(DType::INT64))
        .with_attr("value", AttrBuf::index_tensor(DType::INT64, &[], &[AUTOTUNE]));
        let size = patch.add_beside(batch, size, Tensor::new(DType::INT64, []));
        last = patch.add_beside(
            batch,
            describe(successor(&old, name, "PrefetchDataset", [map, size]), &found.results, &signature.output_arg),
            handle(),
        );
    }
    readers.into_iter().for_each(|reader| patch.rewire(reader, patch.graph.source(reader).of(last.node)));

    let wrapped = wrap(job, context, patch, found, map.node, function.clone());
    let [batch_name, map_name] = [new_batch, map].map(|new| &patch.graph[new.node].name);
    let message = format!(
        "`{batch_name}` now batches first, and `{map_name}` takes the place of `{}`. Its function `{function}` gets a \
         whole batch, and runs the old one on each element in a MapDefun.",
        old_map.name
    );
    (
        wrapped,
        new_batch.node,
        Remark::applied(&codes::SWAPPED, map.node, message)
            .with_evidence(Evidence::related("batch", [new_batch.node]))
            .with_evidence(Evidence::related("replaces", [found.map])),
    )
}

/// A node with those of the old one's attributes that its op has.
fn successor(old: &Node, name: SmolStr, op: &str, inputs: impl IntoIterator<Item = Output>) -> Node {
    let node = Node::new(name, Op::named(op), old.device.clone(), inputs);
    let keys = node.op.signature().into_iter().flat_map(|op| &op.attr).map(|attr| attr.name.as_str());
    let attrs = keys.filter_map(|key| Some((key, old.own_attr(key)?)));
    attrs.fold(node, |node, (key, value)| node.with_attr(key, value.into()))
}

/// The functions of its wrappers will have names that start with this one.
fn function_name(job: Job, graph: &Graph, original: &str) -> SmolStr {
    let numbered = (graph.bodies().count()..).map(|number| format_smolstr!("{original}_vectorized_{number}"));
    let is_free = |name: &SmolStr| !job.model.library.has_name_starting(name) && graph.body_named(name).is_none();
    [format_smolstr!("{original}_vectorized")].into_iter().chain(numbered).find(is_free).unwrap_or_default()
}

fn wrap(job: Job, context: &Context, patch: &mut Patch, found: &Found, map: NodeId, name: SmolStr) -> Wrapped {
    let flat = flatten(&job.model.library, found.function);
    let known = Known::new(context, &flat, &[&found.components[..], &found.captures].concat(), &found.results);
    let plan = plan(&flat, &known, found.components.len());

    let Flat { graph, arguments, results, mut names } = flat;
    let body = patch.add_body(name);
    let mut ids = vec![None; graph.id_bound()];
    let mut copy = |patch: &mut Patch, id: NodeId, place: Place| {
        let inputs = graph[id].inputs().iter().filter_map(|input| Some(input.of(ids[input.node.index()]?)));
        let tensors = known.outputs(id).iter().map(|fact| match place {
            Place::STACKED => Tensor::new(fact.dtype, fact.shape.stacked(UNKNOWN)),
            _ => Tensor::new(fact.dtype, fact.shape.clone()),
        });
        ids[id.index()] = Some(patch.add_in(body, graph[id].reading(inputs), place, tensors));
    };
    for (index, &id) in arguments.iter().enumerate() {
        copy(patch, id, if index < found.components.len() { Place::STACKED } else { Place::Whole });
    }
    let wrapper = add_wrapper(patch, body, &mut names);
    for id in graph.ids().skip(arguments.len()) {
        copy(
            patch,
            id,
            if results.first().is_some_and(|&first| id >= first) { Place::Whole } else { Place::Wrapped(wrapper) },
        );
    }
    Wrapped { body, map, wrapper, ids, plan, names }
}

pub fn add_wrapper(patch: &mut Patch, body: BodyId, names: &mut Names) -> NodeId {
    patch.add_in(
        body,
        Node::new(names.take("MapDefun"), Op::named("MapDefun"), SmolStr::default(), []),
        Place::Whole,
        [],
    )
}
