//! What the script is told: the two graphs, how to set each up, and which tensors to feed, fetch and compare.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use super::Request;
use crate::{
    engine::{
        driver::{Config, Run, run},
        infer::{Tensor, calls, datasets::is_dataset},
        ir::{DType, Graph, Model, NodeId, Output, Roles, loop_depths, sorted_near_file_order},
        passes::prepare::inline,
    },
    formats,
    formats::Encoding,
};

pub struct Side<'a> {
    /// What to call it.
    pub name: String,
    pub model: &'a Model,
    /// Where its assets are.
    pub folder: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Job<'a> {
    sides: Vec<Setup<'a>>,
    feeds: Vec<Feed>,
    fetches: Vec<String>,
    /// In place of the fetches: the dataset whose elements are compared.
    pipeline: Option<String>,
    /// The tensors that both have once they are inlined, inputs first.
    common: Vec<String>,
    inputs: Option<&'a Path>,
    seed: u64,
    tolerance: Option<f64>,
}

/// What a loader would do.
#[derive(Serialize)]
struct Setup<'a> {
    name: &'a str,
    graph: PathBuf,
    inlined: Option<PathBuf>,
    /// The op, the tensor that takes the checkpoint's prefix, and that prefix.
    restore: Option<(&'a str, &'a str, &'a Path)>,
    initializers: Vec<&'a str>,
    assets: BTreeMap<&'a str, PathBuf>,
    /// For a graph without a saver: the nodes that give its variables their first values.
    assignments: Vec<String>,
}

#[derive(Serialize)]
struct Feed {
    tensor: String,
    /// Its key in the signature.
    key: Option<String>,
    dtype: &'static str,
    shape: Option<Vec<i64>>,
}

fn spell(graph: &Graph, tensor: Output) -> String {
    format!("{}:{}", graph[tensor.node].name, tensor.port())
}

fn has(graph: &Graph, name: &str) -> bool {
    graph.find(name).is_some_and(|output| graph.contains(output.node))
}

fn is_comparable(tensor: &Tensor) -> bool {
    tensor.dtype.width().is_some() || tensor.dtype == DType::STRING
}

fn inlined(side: &Side, config: Config) -> Result<Run, String> {
    let mut config = Config { passes: vec![&inline::PASS], ..config };
    config.settings.get_mut::<inline::Settings>().aggressive = true;
    let run =
        run::run(side.model, &config, &AtomicBool::new(false)).map_err(|cause| format!("{}: {cause}", side.name))?;
    run.problems.first().map(|problem| format!("{}: {}", side.name, problem.message)).map_or(Ok(run), Err)
}

pub fn describe<'a>(
    [a, b]: [&'a Side; 2],
    config: &Config,
    request: &'a Request,
    folder: &Path,
) -> Result<Job<'a>, String> {
    let first = inlined(a, config.clone())?;
    let (graph, roles) = (&a.model.graph, &first.roles);
    let shapes = &first.cursor.shapes;
    let pipeline = roles.fetches.iter().filter(|&&id| graph[id].is("_Retval")).find_map(|&id| graph[id].input(0));
    let pipeline = pipeline.map(|dataset| dataset.node).filter(|&id| is_dataset(&graph[id]));
    // Of the nodes that merely have no reader, some give nothing to compare, and some may have been pruned.
    let is_named = !config.fetch.is_empty() || !a.model.meta.signatures.is_empty();
    let outputs = roles
        .outputs
        .iter()
        .copied()
        .unique()
        .filter(|&tensor| is_comparable(&shapes[tensor]) || !shapes[tensor].dtype.is_known() && is_named);
    let mut fetches = outputs.map(|tensor| spell(graph, tensor)).collect_vec();
    let missing = fetches.iter().find(|name| !has(&b.model.graph, name)).cloned();
    fetches.retain(|name| has(&b.model.graph, name));
    match missing.filter(|_| is_named || fetches.is_empty()) {
        Some(name) => {
            let lost =
                config.signature.as_deref().and_then(|wanted| b.model.meta.chosen_signatures(Some(wanted)).err());
            let cause = lost
                .map(String::from)
                .unwrap_or_else(|| format!("it has no tensor `{name}`, which {} gives; --fetch names others", a.name));
            return Err(format!("{}: {cause}", b.name));
        }
        None if fetches.is_empty() && pipeline.is_none() => {
            return Err(format!("{}: no fetch gives a tensor to compare; name one with --fetch", a.name));
        }
        None => {}
    }
    let second = inlined(b, Config { fetch: fetches.clone(), ..Config::default() })?;

    let ends = fetches.iter().filter_map(|name| graph.find(name)).map(|output| output.node).chain(pipeline);
    // A call needs all its arguments, also those that its function ignores.
    let [needed, needed_inlined] = [graph, &first.cursor.graph].map(|graph| needed(graph, roles, ends.clone()));
    let is_needed = |id: NodeId| needed.contains(&id) || roles.is_wanted(id);
    let signed = a
        .model
        .meta
        .chosen_signatures(config.signature.as_deref())?
        .into_iter()
        .flat_map(|(_, signature)| &signature.inputs);
    let signed: BTreeMap<_, _> = signed.filter_map(|port| Some((graph.find(&port.tensor)?, &port.key))).collect();
    // A default serves only if both have it.
    let needs_value = |graph: &Graph, name: &str| {
        graph.present(name).is_some_and(|id| graph[id].is("Placeholder") || graph[id].is("PlaceholderV2"))
    };
    let unsigned =
        graph.ids().filter(|&id| needs_value(graph, &graph[id].name) || needs_value(&b.model.graph, &graph[id].name));
    let fed =
        unsigned.map(|id| id.output(0)).chain(signed.keys().copied()).chain(roles.feed_shapes.keys().copied()).unique();
    let is_asset = |tensor: Output| a.model.meta.assets.keys().any(|name| graph.find(name) == Some(tensor));
    // An export may take only the shape that it was made for.
    let shape_for_both = |tensor: Output| {
        let own = &shapes[tensor].shape;
        let twin = b.model.graph.find(&spell(graph, tensor));
        twin.and_then(|twin| own.merge(&second.cursor.shapes[twin].shape)).unwrap_or_else(|| own.clone())
    };
    let feeds = fed.filter(|&tensor| is_needed(tensor.node) && !is_asset(tensor)).map(|tensor| Feed {
        tensor: spell(graph, tensor),
        key: signed.get(&tensor).map(|&key| key.clone()),
        dtype: shapes[tensor].dtype.name(),
        shape: shape_for_both(tensor).dims().map(<[i64]>::to_vec),
    });

    let sides = [(a, &first, b, "a"), (b, &second, a, "b")]
        .into_iter()
        .map(|(side, run, other, stem)| setup(side, run, other, &folder.join(stem)));
    Ok(Job {
        sides: sides.try_collect()?,
        feeds: feeds.collect(),
        common: common(&first, &second, &needed_inlined),
        fetches,
        pipeline: pipeline.map(|id| graph[id].name.to_string()),
        inputs: request.inputs.as_deref(),
        seed: request.seed,
        tolerance: request.tolerance,
    })
}

/// What runs for these fetches: nothing above a fed tensor does.
fn needed(graph: &Graph, roles: &Roles, fetches: impl Iterator<Item = NodeId>) -> HashSet<NodeId> {
    let (mut needed, mut waiting) = (HashSet::default(), fetches.collect_vec());
    while let Some(id) = waiting.pop() {
        if needed.insert(id) && !(roles.is_fed(id) && roles.is_wanted(id)) {
            waiting.extend(graph[id].inputs().iter().map(|input| input.node));
        }
    }
    needed
}

fn common(first: &Run, second: &Run, needed: &HashSet<NodeId>) -> Vec<String> {
    let (graph, other) = (&first.cursor.graph, &second.cursor.graph);
    let order = sorted_near_file_order(graph).order;
    let (depths, runs): (_, HashSet<_>) = (loop_depths(graph, &order), calls::fetched(other, &second.roles).collect());
    // Nothing inside a loop can be fetched.
    let outside =
        order.into_iter().filter(|id| needed.contains(id) && depths[id.index()] <= u32::from(graph[*id].op.is_exit()));
    let tensors = outside.flat_map(|id| (0..first.cursor.shapes.outputs(id).len()).map(move |port| id.output(port)));
    let is_shared = |&tensor: &Output| {
        let (own, node) = (&first.cursor.shapes[tensor], &graph[tensor.node]);
        // Axes, paddings and shapes change with the layout, and a batch norm's further outputs with the kernel.
        let is_argument =
            own.dtype.is_index() && own.shape.rank() <= Some(2) && own.shape.elements().is_none_or(|count| count <= 16);
        let is_scratch =
            tensor.port() > 0 && graph.data_readers(tensor.node).all(|reader| graph.source(reader) != tensor);
        let twin =
            other.named(&node.name).filter(|id| runs.contains(id)).map(|id| &second.cursor.shapes[tensor.of(id)]);
        is_comparable(own) && !is_argument && !is_scratch && twin.is_some_and(|twin| twin.dtype == own.dtype)
    };
    tensors.filter(is_shared).map(|tensor| spell(graph, tensor)).collect()
}

/// A graph that was exported without its MetaGraph or its checkpoint is set up as the other one is.
fn setup<'a>(side: &'a Side, inlined: &Run, other: &'a Side, stem: &Path) -> Result<Setup<'a>, String> {
    let (model, graph) = (side.model, &side.model.graph);
    let write = |graph: &Graph, ending: &str| {
        let path = stem.with_extension(ending);
        let written = File::create(&path).map(BufWriter::new).and_then(|mut out| {
            formats::encode_graph(model, graph, Encoding::Binary, &mut out)?;
            out.flush()
        });
        written.map(|()| path).map_err(|error| format!("{}: cannot hand it to TensorFlow: {error}", side.name))
    };
    let described = if model.meta.fields.is_empty() { other } else { side };
    let meta = &described.model.meta;
    let variables = graph.ids().filter(|&id| graph[id].op.is_variable());
    let saver = meta.saver.as_ref().filter(|saver| has(graph, &saver.restore) && variables.clone().next().is_some());
    let checkpoints = [side, other].into_iter().filter_map(|side| side.model.checkpoint.as_ref());
    let checkpoint = checkpoints.clone().find(|checkpoint| checkpoint.check().is_ok());
    let restore = saver
        .zip(checkpoint)
        .map(|(saver, checkpoint)| (saver.restore.as_str(), saver.filename.as_str(), checkpoint.prefix()));
    let first_read =
        calls::fetched(&inlined.cursor.graph, &inlined.roles).find(|&id| inlined.cursor.graph[id].op.is_variable());
    if let (Some(_), None, Some(id), Some(Err(cause))) =
        (saver, restore, first_read, checkpoints.map(|own| own.check()).next())
    {
        return Err(format!("{}: `{}` has no value: {cause}", side.name, inlined.cursor.graph[id].name));
    }

    let assignment =
        |id: NodeId| Some(format!("{}/Assign", graph[id].name)).filter(|name| restore.is_none() && has(graph, name));
    let assets = meta.assets.iter().filter(|(tensor, _)| has(graph, tensor));
    Ok(Setup {
        name: &side.name,
        graph: write(graph, "pb")?,
        inlined: (!inlined.trace.rewrites.is_empty())
            .then(|| write(&inlined.cursor.graph, "inlined.pb"))
            .transpose()?,
        restore,
        initializers: meta.initializers.iter().map(String::as_str).filter(|name| has(graph, name)).collect(),
        assets: assets
            .filter_map(|(tensor, file)| Some((tensor.as_str(), described.folder.as_ref()?.join("assets").join(file))))
            .collect(),
        assignments: variables.filter_map(assignment).collect(),
    })
}
