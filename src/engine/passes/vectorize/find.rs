//! Finds each Map that a Batch can move past, and says why it cannot move past the others.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    codes,
    elements::Doubt,
    flatten::{dtype_of, is_sound},
    purity::Purity,
};
use crate::engine::{
    infer::{
        Facts,
        datasets::{element_shapes, is_dataset, is_fused, is_map},
    },
    ir::{DType, Function, Graph, Node, NodeId, Output, Shape},
    passes::{pass::Job, refusal::Refusal},
    trace::{Evidence, Halt, Recorder, Remark, Weight},
};

fn is_batch(node: &Node) -> bool {
    matches!(node.op.name(), "BatchDataset" | "BatchDatasetV2" | "ParallelBatchDataset") || is_fused(node)
}

fn is_uneven_batch(node: &Node) -> bool {
    matches!(node.op.name(), "PaddedBatchDataset" | "PaddedBatchDatasetV2" | "DenseToSparseBatchDataset")
}

/// A Batch, with the maps that it will move past, nearest first.
pub struct Chain<'a> {
    pub batch: NodeId,
    pub maps: Vec<Found<'a>>,
}

pub struct Found<'a> {
    /// The Batch itself, if that is fused.
    pub map: NodeId,
    pub source: Output,
    /// Between the Map and the Batch.
    pub prefetches: Vec<NodeId>,
    pub function: &'a Function,
    /// The shape that each captured tensor has in every run.
    pub captures: Vec<Shape>,
    /// The shapes of one element, before and after the Map.
    pub components: Vec<Shape>,
    pub results: Vec<Shape>,
}

struct Finder<'a, 'b> {
    /// The proven ones, by node.
    facts: &'b [Facts],
    doubts: &'b HashMap<NodeId, Doubt>,
    job: Job<'a>,
    purity: Purity<'a>,
    /// By node: a dataset further down that ignores errors.
    ignorer: Vec<Option<NodeId>>,
    remarks: Vec<Remark>,
}

/// Also returns how many maps before a Batch cannot swap.
pub fn run<'a>(
    job: Job<'a>,
    nodes: &[NodeId],
    facts: &[Facts],
    doubts: &HashMap<NodeId, Doubt>,
    recorder: &mut Recorder,
) -> Result<(Vec<Chain<'a>>, usize), Halt> {
    let graph = &recorder.graph;
    let mut finder = Finder {
        job,
        facts,
        doubts,
        purity: Purity::new(&job.model.library),
        ignorer: ignorers(graph, nodes),
        remarks: Vec::new(),
    };
    let mut chains = Vec::new();
    for batch in nodes.iter().copied().filter(|&id| is_batch(&graph[id]) || is_uneven_batch(&graph[id])) {
        recorder.go_on()?;
        chains.push(finder.chain(graph, batch));
    }
    chains.retain(|chain| !chain.maps.is_empty());
    let spoken_of: HashSet<_> = finder.remarks.iter().flat_map(|remark| remark.nodes().into_iter()).collect();
    for map in nodes.iter().copied().filter(|id| is_map(&graph[*id]) && !spoken_of.contains(id)) {
        let refusal = Refusal::new(&codes::NO_BATCH, "no Batch can come up to it");
        finder.remarks.push(refusal.remark(map, &format!("`{}` is left alone", graph[map].name)));
    }
    let refused = finder.remarks.iter().filter(|remark| remark.code.weight != Weight::Routine).count();
    finder.remarks.into_iter().for_each(|remark| recorder.remark(remark));
    Ok((chains, refused))
}

fn ignorers(graph: &Graph, nodes: &[NodeId]) -> Vec<Option<NodeId>> {
    let mut ignorer = vec![None; graph.id_bound()];
    for id in nodes.iter().copied().filter(|&id| graph[id].op.name().ends_with("IgnoreErrorsDataset")) {
        let mut waiting = vec![id];
        while let Some(next) = waiting.pop() {
            if is_dataset(&graph[next]) && ignorer[next.index()].replace(id).is_none() {
                waiting.extend(graph[next].data_inputs().iter().map(|input| input.node));
            }
        }
    }
    ignorer
}

/// The datasets that one reads from, nearest first.
fn upstream(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> {
    let source = |&id: &NodeId| graph[id].input(0).map(|input| input.node).filter(|&id| is_dataset(&graph[id]));
    std::iter::successors(source(&id), source)
}

impl<'a> Finder<'a, '_> {
    fn chain(&mut self, graph: &Graph, batch: NodeId) -> Chain<'a> {
        // Further up, a Map would hardly be what the user meant to vectorize.
        const SIGHT: usize = 32;
        let mut chain = Chain { batch, maps: Vec::new() };
        let mut last = batch;
        loop {
            let is_own = is_fused(&graph[batch]) && chain.maps.is_empty();
            let unbatched =
                upstream(graph, last).take(SIGHT).take_while(|&id| !graph[id].op.name().contains("atchDataset"));
            let mut between =
                unbatched.take_while_inclusive(|&id| !is_map(&graph[id])).take_while(|_| !is_own).collect_vec();
            let Some(map) = between.pop_if(|id| is_map(&graph[*id])).or(is_own.then_some(batch)) else {
                if chain.maps.is_empty() {
                    let refusal = Refusal::new(&codes::NO_MAP, "no Map makes its elements");
                    self.remarks.push(refusal.remark(batch, &format!("`{}` is left alone", graph[batch].name)));
                }
                return chain;
            };
            let (map_name, batch_name) = (&graph[map].name, &graph[batch].name);
            match self.check(graph, batch, map, between) {
                Ok(found) => {
                    let function = &found.function.signature.name;
                    let message = match is_own {
                        true => {
                            format!("`{map_name}` calls `{function}` once for each element, and batches the results.")
                        }
                        false => format!("`{map_name}` calls `{function}` once for each element of `{batch_name}`."),
                    };
                    self.remarks.push(
                        Remark::applied(&codes::FOUND, map, message).with_evidence(Evidence::related(
                            "batch",
                            [batch].into_iter().filter(|&batch| batch != map),
                        )),
                    );
                    chain.maps.push(found);
                    last = map;
                }
                Err((refusal, culprit)) => {
                    let separate_batch = Some(batch).filter(|&batch| batch != map);
                    let culprit = culprit.filter(|&culprit| culprit != map && culprit != batch);
                    let refusal = refusal
                        .evidence(Evidence::related("batch", separate_batch))
                        .evidence(Evidence::related("cause", culprit));
                    self.remarks.push(refusal.remark(map, &format!("`{map_name}` still runs once for each element")));
                    return chain;
                }
            }
        }
    }

    /// A refusal may come with the node that is its cause.
    fn check(
        &mut self,
        graph: &Graph,
        batch: NodeId,
        map: NodeId,
        between: Vec<NodeId>,
    ) -> Result<Found<'a>, (Refusal, Option<NodeId>)> {
        if let Some((refusal, culprit)) = self.obstacle(graph, batch, map, &between) {
            return Err((refusal, Some(culprit)));
        }
        let found = self.read_map(graph, map, between).map_err(|refusal| (refusal, None))?;
        let source = format!("what it gets from `{}`", graph[found.source.node].name);
        let signature = &found.function.signature;
        let sides = [
            (source.as_str(), &found.components, &signature.input_arg),
            ("its result", &found.results, &signature.output_arg),
        ];
        for ((what, shapes, args), culprit) in sides.into_iter().zip([Some(found.source.node), None]) {
            check_batchable(what, shapes, args.iter().map(dtype_of), culprit.is_some())
                .map_err(|refusal| (refusal, culprit))?;
        }
        self.purity.check(&signature.name).map_err(|refusal| (refusal, None))?;
        if let Some(&Doubt { claimant, .. }) = self.doubts.get(&found.source.node) {
            let because = format!(
                "nothing checks the shape that `{}` claims for its elements, so they may not fit one batch",
                graph[claimant].name
            );
            let hint = "Give that shape with tf.ensure_shape, which checks it, in place of set_shape.";
            return Err((Refusal::new(&codes::UNKNOWN_SHAPE, because).hint(hint), Some(claimant)));
        }
        Ok(found)
    }

    /// What keeps the Batch from moving up to the Map, whatever its function is.
    fn obstacle(&self, graph: &Graph, batch: NodeId, map: NodeId, between: &[NodeId]) -> Option<(Refusal, NodeId)> {
        let name = |id: NodeId| &graph[id].name;
        if is_uneven_batch(&graph[batch]) {
            let because = format!("`{}` evens out its elements, and the function would see the padding", name(batch));
            return Some((
                Refusal::new(&codes::OTHER_BATCH, because).hint("Pad inside the map, and use batch."),
                batch,
            ));
        }
        if let Some(&other) = between.iter().find(|&&id| !graph[id].is("PrefetchDataset")) {
            let because = format!("`{}` stands between it and `{}`", name(other), name(batch));
            let hint = match between.iter().any(|&id| graph[id].op.name().starts_with("Cache")) {
                true => "With the cache between them it runs in the first epoch only, which may be the better bargain.",
                false => "Put the map right before the batch. Only a prefetch or more maps may come between.",
            };
            return Some((Refusal::new(&codes::IN_BETWEEN, because).hint(hint), other));
        }
        for id in between.iter().copied().chain([map, batch]) {
            if !graph[id].inputs_fit_signature() {
                return Some((
                    Refusal::new(&codes::DAMAGED, format!("`{}` lacks an input or has one too many", name(id))),
                    id,
                ));
            }
            let role = self.job.roles.of(id).filter(|_| id != batch || self.job.roles.is_fed(id));
            if let Some(role) = role {
                return Some((
                    Refusal::new(&codes::OTHER_CONSUMER, format!("`{}` is {}", name(id), role.participle())),
                    id,
                ));
            }
            let is_other = |reader: &NodeId| {
                *reader != batch
                    && !between.contains(reader)
                    && !(is_map(&graph[*reader]) && upstream(graph, batch).contains(reader))
            };
            if id != batch && graph.readers(id).len() > 1 {
                let other = graph.readers(id).iter().map(|reader| reader.node).filter(is_other).min().unwrap_or(batch);
                let because = format!("`{}` also reads `{}`, and needs single elements", name(other), name(id));
                return Some((
                    Refusal::new(&codes::OTHER_CONSUMER, because).hint("Give each consumer a map of its own."),
                    other,
                ));
            }
        }
        let ignorer = self.ignorer[batch.index()]?;
        let because =
            format!("`{}` skips errors, and one bad element would take its whole batch with it", name(ignorer));
        Some((Refusal::new(&codes::ERRORS_IGNORED, because), ignorer))
    }

    fn read_map(&self, graph: &Graph, map: NodeId, prefetches: Vec<NodeId>) -> Result<Found<'a>, Refusal> {
        let (node, library) = (&graph[map], &self.job.model.library);
        let damaged = |because: String| Refusal::new(&codes::DAMAGED, because);
        let name = node
            .attr("f")
            .and_then(|attr| attr.function_name())
            .ok_or_else(|| damaged("it names no function".into()))?;
        let function =
            library.get(name).ok_or_else(|| damaged(format!("its function `{name}` is not in the library")))?;
        let is_whole = library.body(function).is_some_and(|body| {
            let results = body.results.iter().copied().collect::<Option<Vec<_>>>();
            results.is_some_and(|results| is_sound(library, &body.graph, &results))
        });
        if !is_whole {
            // An unknown op has no known outputs, and is the better reason.
            Purity::new(library).check(&function.signature.name)?;
            return Err(damaged(format!("its function `{name}` reads or returns a tensor that it does not have")));
        }
        if !function.is_concrete() {
            return Err(Refusal::new(&codes::UNKNOWN_SHAPE, format!("its function `{name}` leaves its dtypes open")));
        }

        let captured = node.attr("Targuments").map_or(0, |attr| attr.dtypes().count());
        let proven_shape = |tensor: &Output| {
            self.facts[tensor.node.index()].get(tensor.port()).map(|fact| fact.shape.clone()).unwrap_or_default()
        };
        let (source, captures) =
            (node.data_inputs()[0], node.data_inputs()[1..=captured].iter().map(proven_shape).collect());
        let signature = &function.signature;
        let or_unknown = |shapes: Vec<Shape>, count| if shapes.is_empty() { vec![Shape::ANY; count] } else { shapes };
        let components =
            or_unknown(element_shapes(&graph[source.node]), signature.input_arg.len().saturating_sub(captured));
        let mut results = or_unknown(element_shapes(node), signature.output_arg.len());
        if is_fused(node) {
            results = results.iter().map(Shape::unstacked).collect();
        }
        let counts = (components.len() + captured, results.len());
        if counts != (signature.input_arg.len(), signature.output_arg.len())
            || components.is_empty()
            || results.is_empty()
        {
            return Err(damaged(format!(
                "its function `{name}` has other arguments or results than the datasets have components"
            )));
        }
        Ok(Found { map, source, prefetches, function, captures, components, results })
    }
}

fn check_batchable(
    what: &str,
    shapes: &[Shape],
    dtypes: impl Iterator<Item = DType>,
    is_source: bool,
) -> Result<(), Refusal> {
    for (index, (shape, dtype)) in shapes.iter().zip(dtypes).enumerate() {
        let what = if shapes.len() == 1 { what.to_owned() } else { format!("component {index} of {what}") };
        if matches!(dtype, DType::VARIANT | DType::RESOURCE) {
            let because = format!("{what} is a {dtype}, as a ragged or sparse tensor or a dataset is");
            return Err(Refusal::new(&codes::OPAQUE, because)
                .hint("Make it a dense tensor in a map of its own, before this one."));
        }
        if !shape.is_static() {
            let known = if shape.rank().is_none() {
                "has an unknown rank".to_owned()
            } else {
                format!("has a size that is not known ({shape})")
            };
            let (risk, hint) = match is_source {
                true => (
                    "so its elements may not fit one batch",
                    "If all elements have one shape, say so with tf.ensure_shape in the map before. If not, join the two maps.",
                ),
                false => (
                    "so the results may not fit one batch",
                    "If all results have one shape, say so with tf.ensure_shape before the function returns.",
                ),
            };
            return Err(Refusal::new(&codes::UNKNOWN_SHAPE, format!("{what} {known}, {risk}")).hint(hint));
        }
    }
    Ok(())
}
