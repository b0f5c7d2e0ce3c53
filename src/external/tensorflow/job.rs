//! What a script is told: the graphs, how to set each up, and which tensors to feed, fetch and compare.

use std::{collections::BTreeMap, path::Path, sync::atomic::AtomicBool};

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::{
    error::{ModelFault, TensorflowError},
    request::{Request, Side},
    setup::{Setup, has},
};
use crate::engine::{
    driver::{Config, Run, run},
    infer::{Tensor, calls, datasets::is_dataset},
    ir::{DType, Graph, Node, NodeId, Number, Output, Roles, loop_depths, sorted_near_file_order, split_port},
    passes::prepare::inline,
};

#[derive(Serialize)]
pub struct Job<'a> {
    sides: Vec<Setup<'a>>,
    pub feeds: Vec<Feed>,
    pub fetches: Vec<String>,
    /// In place of the fetches: the dataset whose elements are compared.
    pipeline: Option<String>,
    /// The tensors that both sides have once they are inlined, inputs first.
    common: Vec<String>,
    inputs: Option<&'a Path>,
    seed: u64,
    tolerance: Option<f64>,
}

#[derive(Serialize)]
pub struct Feed {
    pub tensor: String,
    /// Its key in the signature.
    key: Option<String>,
    dtype: &'static str,
    shape: Option<Vec<i64>>,
    /// The elements of a bound input. If there are too few, they repeat.
    bound: Option<Vec<Value>>,
}

/// One side, and the run that has inlined all its functions.
struct Inlined<'a> {
    side: &'a Side<'a>,
    run: Run,
}

impl<'a> Inlined<'a> {
    fn new(side: &'a Side, config: Config) -> Result<Self, TensorflowError> {
        let mut config = Config { passes: vec![&inline::PASS], ..config };
        config.settings.get_mut::<inline::Settings>().aggressive = true;
        let run = run::run(side.model, &config, &AtomicBool::new(false))
            .map_err(|error| side.error(ModelFault::Roles(error)))?;
        if let Some(problem) = run.problems.first() {
            return Err(side.error(ModelFault::Problem(problem.clone())));
        }
        Ok(Self { side, run })
    }

    fn original(&self) -> &'a Graph {
        &self.side.model.graph
    }
}

/// Also writes the graphs into `folder`.
pub fn describe<'a>(
    [a, b]: [&'a Side; 2],
    config: &Config,
    request: &'a Request,
    folder: &Path,
) -> Result<Job<'a>, TensorflowError> {
    let first = Inlined::new(a, config.clone())?;
    let graph = first.original();
    let roles = &first.run.roles;
    let pipeline = returned_dataset(graph, roles);
    let fetches = shared_fetches(&first, b, config)?;
    if fetches.is_empty() && pipeline.is_none() {
        return Err(a.error(ModelFault::NothingToCompare));
    }
    let second = Inlined::new(b, Config { fetch: fetches.clone(), ..Config::default() })?;

    let targets = fetches.iter().filter_map(|name| Some(graph.find(name)?.node)).chain(pipeline).collect_vec();
    // A call needs all its arguments, also those that its function ignores, so the original graph says what to feed.
    let feeds = feeds(&first, &second, config, &needed_for(&targets, graph, roles))?;
    let common = common_tensors(&first.run, &second.run, &needed_for(&targets, &first.run.cursor.graph, roles));
    Ok(Job {
        sides: vec![
            Setup::new(a, &first.run, b, &folder.join("a"))?,
            Setup::new(b, &second.run, a, &folder.join("b"))?,
        ],
        feeds,
        fetches,
        pipeline: pipeline.map(|id| graph[id].name.to_string()),
        common,
        inputs: request.inputs.as_deref(),
        seed: request.seed,
        tolerance: request.tolerance,
    })
}

/// [`describe`], for a model that is only to be run. A fetch that the user names may be a node without outputs.
pub fn describe_alone<'a>(
    side: &'a Side,
    config: &Config,
    request: &'a Request,
    folder: &Path,
) -> Result<Job<'a>, TensorflowError> {
    let inlined = Inlined::new(side, config.clone())?;
    let graph = inlined.original();
    let Run { roles, cursor, .. } = &inlined.run;
    let mut fetches = shared_fetches(&inlined, side, config)?;
    if !config.fetch.is_empty() {
        let targets = roles.fetches.iter().filter(|&&id| cursor.shapes.outputs(id).is_empty());
        for name in targets.map(|&id| &graph[id].name) {
            fetches.retain(|fetch| split_port(fetch).0 != name);
            fetches.push(name.to_string());
        }
    }
    if fetches.is_empty() {
        return Err(side.error(ModelFault::NothingToRun));
    }
    let targets = fetches.iter().filter_map(|name| Some(graph.find(name)?.node)).collect_vec();
    Ok(Job {
        feeds: feeds(&inlined, &inlined, config, &needed_for(&targets, graph, roles))?,
        sides: vec![Setup::new(side, &inlined.run, side, &folder.join("a"))?],
        fetches,
        pipeline: None,
        common: Vec::new(),
        inputs: request.inputs.as_deref(),
        seed: request.seed,
        tolerance: None,
    })
}

fn tensor_name(graph: &Graph, tensor: Output) -> String {
    format!("{}:{}", graph[tensor.node].name, tensor.port())
}

fn is_comparable(tensor: &Tensor) -> bool {
    tensor.dtype.width().is_some() || tensor.dtype == DType::STRING
}

/// The last dataset of a saved tf.data pipeline.
fn returned_dataset(graph: &Graph, roles: &Roles) -> Option<NodeId> {
    let mut results = roles.fetches.iter().filter(|&&id| graph[id].is("_Retval"));
    let returned = results.find_map(|&id| graph[id].input(0))?.node;
    if is_dataset(&graph[returned]) { Some(returned) } else { None }
}

/// The outputs of the first side that can be compared, and that the second side has too.
fn shared_fetches(first: &Inlined, second: &Side, config: &Config) -> Result<Vec<String>, TensorflowError> {
    // Of the nodes that merely have no reader, some give nothing to compare, and some may have been pruned.
    let are_named = !config.fetch.is_empty() || !first.side.model.meta.signatures.is_empty();
    let is_wanted = |&output: &Output| {
        let tensor = &first.run.cursor.shapes[output];
        is_comparable(tensor) || (are_named && !tensor.dtype.is_known())
    };
    let outputs = first.run.roles.outputs.iter().copied().unique().filter(is_wanted);
    let (shared, missing): (Vec<_>, Vec<_>) =
        outputs.map(|output| tensor_name(first.original(), output)).partition(|name| has(&second.model.graph, name));

    if let Some(tensor) = missing.into_iter().next()
        && (are_named || shared.is_empty())
    {
        if let Some(signature) = &config.signature {
            let found = second.model.meta.chosen_signatures(Some(signature));
            found.map_err(|error| second.error(ModelFault::Signature(error)))?;
        }
        return Err(second.error(ModelFault::MissingFetch { tensor, other_model: first.side.name.clone() }));
    }
    Ok(shared)
}

/// What runs for these fetches. Nothing above a fed tensor does.
fn needed_for(fetches: &[NodeId], graph: &Graph, roles: &Roles) -> HashSet<NodeId> {
    let mut needed = HashSet::default();
    let mut waiting = fetches.to_vec();
    while let Some(id) = waiting.pop() {
        if needed.insert(id) && !(roles.is_fed(id) && roles.is_wanted(id)) {
            waiting.extend(graph[id].inputs().iter().map(|input| input.node));
        }
    }
    needed
}

fn feeds(
    first: &Inlined,
    second: &Inlined,
    config: &Config,
    needed: &HashSet<NodeId>,
) -> Result<Vec<Feed>, TensorflowError> {
    let graph = first.original();
    let roles = &first.run.roles;
    let meta = &first.side.model.meta;
    let mut signature_keys = BTreeMap::new();
    for (_, signature) in meta.chosen_signatures(config.signature.as_deref())? {
        for port in &signature.inputs {
            if let Some(tensor) = graph.find(&port.tensor) {
                signature_keys.insert(tensor, &port.key);
            }
        }
    }
    // A placeholder's default serves only if both sides have the default.
    let placeholders = graph.ids().filter(|&id| {
        let name = &graph[id].name;
        needs_value(graph, name) || needs_value(second.original(), name)
    });
    let candidates = placeholders
        .map(|id| id.output(0))
        .chain(signature_keys.keys().copied())
        .chain(roles.feed_shapes.keys().copied())
        .chain(roles.bound.keys().map(|id| id.output(0)));

    let mut feeds = Vec::new();
    for tensor in candidates.unique() {
        let is_needed = needed.contains(&tensor.node) || roles.is_wanted(tensor.node);
        if !is_needed || meta.assets.keys().any(|asset| graph.find(asset) == Some(tensor)) {
            continue;
        }
        let name = tensor_name(graph, tensor);
        let Tensor { dtype, shape, .. } = &first.run.cursor.shapes[tensor];
        // An export may take only the shape that it was made for.
        let shape_for_both =
            second.original().find(&name).and_then(|twin| shape.merge(&second.run.cursor.shapes[twin].shape));
        feeds.push(Feed {
            tensor: name,
            key: signature_keys.get(&tensor).map(|&key| key.clone()),
            dtype: dtype.name(),
            shape: shape_for_both.as_ref().unwrap_or(shape).dims().map(<[i64]>::to_vec),
            bound: roles.bound.get(&tensor.node).and_then(|_| elements_of(&first.run.cursor.graph[tensor.node])),
        });
    }
    Ok(feeds)
}

fn elements_of(constant: &Node) -> Option<Vec<Value>> {
    let constant = constant.constant()?;
    let Some(numbers) = constant.numbers() else {
        return Some(constant.strings()?.into_iter().map(|text| String::from_utf8_lossy(text).into()).collect());
    };
    // JSON has no NaN and no infinity, and NumPy reads a float from its text.
    let as_json = |number| match number {
        Number::Int(whole) => Value::from(whole),
        Number::Real(real) => Value::from(real.to_string()),
    };
    Some(numbers.take(constant.stored_len()).map(as_json).collect())
}

fn needs_value(graph: &Graph, name: &str) -> bool {
    graph.present(name).is_some_and(|id| graph[id].is("Placeholder") || graph[id].is("PlaceholderV2"))
}

/// The tensors among which the script looks for the first difference.
fn common_tensors(first: &Run, second: &Run, needed: &HashSet<NodeId>) -> Vec<String> {
    let graph = &first.cursor.graph;
    let order = sorted_near_file_order(graph).order;
    let depths = loop_depths(graph, &order);
    let run_by_second: HashSet<_> = calls::fetched(&second.cursor.graph, &second.roles).collect();
    let mut names = Vec::new();
    for id in order {
        // Nothing inside a loop can be fetched. An `Exit` counts as in its loop, but gives its value to the outside.
        let deepest_fetchable = if graph[id].op.is_exit() { 1 } else { 0 };
        if !needed.contains(&id) || depths[id.index()] > deepest_fetchable {
            continue;
        }
        let Some(twin) = second.cursor.graph.named(&graph[id].name).filter(|twin| run_by_second.contains(twin)) else {
            continue;
        };
        for (port, tensor) in first.cursor.shapes.outputs(id).iter().enumerate() {
            let output = id.output(port);
            if is_comparable(tensor)
                && !is_like_an_argument(tensor)
                && !is_unread_side_output(graph, output)
                && second.cursor.shapes[output.of(twin)].dtype == tensor.dtype
            {
                names.push(tensor_name(graph, output));
            }
        }
    }
    names
}

/// Axes, paddings and shapes rightly change with the layout.
fn is_like_an_argument(tensor: &Tensor) -> bool {
    const MOST_AXES: usize = 2;
    const MOST_ELEMENTS: i64 = 16;
    tensor.dtype.is_index()
        && tensor.shape.rank().is_none_or(|rank| rank <= MOST_AXES)
        && tensor.shape.elements().is_none_or(|count| count <= MOST_ELEMENTS)
}

/// The further outputs of a batch norm change with the kernel.
fn is_unread_side_output(graph: &Graph, output: Output) -> bool {
    output.port() > 0 && graph.data_readers(output.node).all(|reader| graph.source(reader) != output)
}
