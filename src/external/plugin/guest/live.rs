//! What we do with a graph that TensorFlow is about to run.

use std::{env, ffi::CString, path::PathBuf, sync::atomic::AtomicBool};

use bytes::Bytes;
use itertools::Itertools;

use super::{
    dump::Dump,
    error::{GuestError, tell},
};
use crate::{
    engine::{
        driver::{Config, Run, run},
        ir::{Graph, Meta, Model, Node, NodeId, Port, RolesError, Signature, Target},
        passes::{layout, plugin::switch_off},
        trace::Counts,
    },
    external::plugin::graphs,
    formats,
    formats::config_file,
};

pub struct Setup {
    pub config: Config,
    pub device_type: CString,
    dump_folder: Option<PathBuf>,
}

impl Setup {
    pub fn from_environment() -> Result<Self, GuestError> {
        let path_in = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let defaults = Config { target: Some(Target::Cpu), passes: vec![&layout::PASS], ..Config::default() };
        let config = match path_in("PASSLENS_CONFIG") {
            Some(file) => config_file::read_over(defaults, &file)?,
            None => defaults,
        };
        let device_type = CString::new(config.target().device_type())?;
        // The program may change its working directory before it runs a graph.
        let dump_folder = path_in("PASSLENS_DUMP").and_then(|folder| std::path::absolute(folder).ok());
        Ok(Self { config, device_type, dump_folder })
    }

    /// Returns the new `GraphDef`, or `None` if no node changes.
    pub fn optimize(
        &self,
        bytes: Bytes,
        fetches: Vec<String>,
        preserved: Vec<String>,
    ) -> Result<Option<Vec<u8>>, GuestError> {
        let mut model = formats::parse_graph(&bytes)?;
        let graph = &model.graph;
        let fetched = nodes_named(graph, &fetches).sorted().collect_vec();
        let kept = kept_nodes(graph, &preserved, &fetched);
        let config = Config {
            fetch: fetches.into_iter().filter(|name| graph.find(name).is_some()).collect(),
            keep: kept.iter().map(|&id| graph[id].name.to_string()).collect(),
            // A node stays on the device that TensorFlow has given it.
            place: self.config.place && graph.ids().all(|id| graph[id].device.is_empty()),
            // The config's own names are of some other graph.
            ..self.config.without_node_names()
        };
        let signature = assumed_feeds(graph, kept.into_iter().chain(fetched));
        model.meta.signatures.insert(Meta::DEFAULT_SIGNATURE.to_owned(), signature);

        let dump = self.dump_folder.as_deref().map(Dump::next_in);
        if let Some(dump) = &dump
            && let Err(error) = dump.write_input(&bytes, &model.meta, &config)
        {
            tell(error);
        }
        let run = run_as_plugin(&model, &config)?;
        if let Some(dump) = &dump
            && let Err(error) = dump.write_report(&model, &run)
        {
            tell(error);
        }

        if let Some(problem) = run.problems.first() {
            return Err(GuestError::Problem(problem.clone()));
        }
        if let Some(halt) = run.halt {
            return Err(halt.into());
        }
        if Counts::of(run.trace.edits(0..run.trace.rewrites.len())) == Counts::default() {
            return Ok(None);
        }
        Ok(Some(encode(&model, &run)))
    }
}

/// Unknown names are skipped, since TensorFlow may name nodes that its own passes have removed.
fn nodes_named(graph: &Graph, names: &[String]) -> impl Iterator<Item = NodeId> {
    names.iter().filter_map(|name| Some(graph.find(name)?.node))
}

/// The nodes to preserve that are not fetched. `fetched` is sorted.
fn kept_nodes(graph: &Graph, preserved: &[String], fetched: &[NodeId]) -> Vec<NodeId> {
    // TensorFlow leaves a function's arguments out of its list, since its own passes know them.
    let arguments = graph.ids().filter(|&id| graph[id].is("_Arg"));
    let all = nodes_named(graph, preserved).chain(arguments);
    all.filter(|id| fetched.binary_search(id).is_err()).sorted().dedup().collect()
}

/// A plugin is not told which preserved nodes are fed, so any whose value we might work out counts as fed.
fn assumed_feeds(graph: &Graph, preserved: impl Iterator<Item = NodeId>) -> Signature {
    let may_be_fed =
        |&id: &NodeId| is_argument(&graph[id]) || (graph[id].op.is_pure() && graph.data_readers(id).next().is_some());
    let names = preserved.filter(may_be_fed).unique().map(|id| graph[id].name.to_string());
    Signature { inputs: names.map(|tensor| Port { key: tensor.clone(), tensor }).collect(), outputs: Vec::new() }
}

fn is_argument(node: &Node) -> bool {
    node.is("_Arg") || node.op.name().starts_with("Placeholder")
}

/// A pass that cannot work inside a plugin leaves only a remark that says why.
fn run_as_plugin(model: &Model, config: &Config) -> Result<Run, RolesError> {
    let never_cancelled = AtomicBool::new(false);
    run::run_with(model, config, &config.planned(model), &never_cancelled, |job, recorder| {
        match job.pass.why_not_as_plugin {
            None => (job.pass.run)(job, recorder),
            Some(because) => switch_off(job.pass, because, recorder),
        }
    })
}

fn encode(model: &Model, run: &Run) -> Vec<u8> {
    let graph = &run.cursor.graph;
    let default_device = |id| if run.is_original(id) { None } else { device_near(id, graph, &model.graph) };
    let mut bytes = graphs::placed_nodes(graph, default_device);
    for field in &model.other_fields {
        bytes.extend(field);
    }
    bytes
}

/// TensorFlow has placed the graph already, so a new node goes where its neighbours are, or else where any node is.
fn device_near<'a>(id: NodeId, graph: &'a Graph, original: &Graph) -> Option<&'a str> {
    let consumers = graph.readers(id).iter().map(|reader| reader.node);
    let producers = graph[id].inputs().iter().map(|input| input.node);
    let candidates = consumers.chain(producers).chain(original.ids());
    candidates.map(|other| graph[other].device.as_str()).find(|device| !device.is_empty())
}
