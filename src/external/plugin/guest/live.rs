//! What we do with a graph that TensorFlow is about to run.

use std::{
    env,
    ffi::CString,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
};

use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

use crate::{
    engine::{
        driver::{Config, Run, run},
        ir::{Meta, Model, Node, NodeId, Port, Signature, Target, proto, wire},
        passes::{layout, plugin::switch_off},
        trace::Counts,
    },
    external::plugin::graphs,
    formats,
    formats::{FileError, Staged, config_file, report},
};

pub struct Setup {
    pub config: Config,
    pub device_type: CString,
    dump: Option<PathBuf>,
}

impl Setup {
    pub fn from_environment() -> Result<Self, String> {
        let path = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let defaults = Config { target: Some(Target::Cpu), passes: vec![&layout::PASS], ..Config::default() };
        let config = match path("PASSLENS_CONFIG") {
            Some(file) => config_file::read_over(defaults, &file).map_err(|error| error.to_string())?,
            None => defaults,
        };
        let device_type = CString::new(config.target().device_type()).map_err(|error| error.to_string())?;
        // The program may change its folder before it runs a graph.
        Ok(Self {
            config,
            device_type,
            dump: path("PASSLENS_DUMP").and_then(|folder| std::path::absolute(folder).ok()),
        })
    }

    /// `None` if no node changes.
    pub fn optimize(
        &self,
        bytes: Bytes,
        fetch: Vec<String>,
        preserved: Vec<String>,
    ) -> Result<Option<Vec<u8>>, String> {
        let mut model = formats::parse_graph(&bytes)?;
        let graph = &model.graph;
        let fetched: Vec<_> = fetch.iter().filter_map(|name| Some(graph.find(name)?.node)).sorted().collect();
        // TensorFlow may name nodes that its own passes have removed.
        let others = preserved
            .iter()
            .filter_map(|name| Some(graph.find(name)?.node))
            .filter(|id| fetched.binary_search(id).is_err());
        // It leaves a function's arguments out of the list, since its own passes know them.
        let others =
            others.chain(graph.ids().filter(|&id| graph[id].is("_Arg") && fetched.binary_search(&id).is_err()));
        let others = others.sorted().dedup().collect_vec();
        let config = Config {
            fetch: fetch.into_iter().filter(|name| graph.find(name).is_some()).collect(),
            keep: others.iter().map(|&id| graph[id].name.to_string()).collect(),
            // A node stays on the device that TensorFlow has given it.
            place: self.config.place && graph.ids().all(|id| graph[id].device.is_empty()),
            // The config's own names are of some other graph.
            ..self.config.without_node_names()
        };
        // A plugin is not told which of them are fed, so any whose value we might work out counts as fed.
        let may_be_fed = |id: &NodeId| {
            graph[*id].op.is_pure() && graph.data_readers(*id).next().is_some() || is_argument(&graph[*id])
        };
        let inputs =
            others.iter().chain(&fetched).copied().filter(may_be_fed).unique().map(|id| graph[id].name.to_string());
        let inputs = inputs.map(|tensor| Port { key: tensor.clone(), tensor }).collect();
        model.meta.signatures.insert(Meta::DEFAULT_SIGNATURE.to_owned(), Signature { inputs, outputs: Vec::new() });
        let dump = |work: &dyn Fn(&Path) -> Result<(), FileError>, stem: &Option<PathBuf>| {
            stem.iter().filter_map(|stem| work(stem).err()).for_each(|error| super::tell(&error.to_string()));
        };
        let stem = self.dump.as_deref().map(next_stem);
        dump(&|stem| save_input(stem, &bytes, &model.meta, &config), &stem);

        let run =
            run::run_with(
                &model,
                &config,
                &config.planned(&model),
                &AtomicBool::new(false),
                |job, recorder| match job.pass.why_not_as_plugin {
                    None => (job.pass.run)(job, recorder),
                    Some(because) => switch_off(job.pass, because, recorder),
                },
            )?;
        dump(
            &|stem| {
                Staged::write(&stem.with_extension("json"), |out| {
                    report::write(&run.trace, &run.cursor, run.cursor.step(), out)
                })?
                .commit()
            },
            &stem,
        );
        if let Some(cause) =
            run.problems.first().map(|problem| problem.message.clone()).or(run.halt.as_ref().map(ToString::to_string))
        {
            return Err(cause);
        }
        let is_changed = Counts::of(run.trace.edits(0..run.trace.rewrites.len())) != Counts::default();
        Ok(is_changed.then(|| encode(&model, &run)))
    }
}

fn is_argument(node: &Node) -> bool {
    node.is("_Arg") || node.op.name().starts_with("Placeholder")
}

/// TensorFlow has placed the graph already, so a new node goes where its neighbours are.
fn encode(model: &Model, run: &Run) -> Vec<u8> {
    let graph = &run.cursor.graph;
    let device = |id: NodeId| Some(graph[id].device.as_str()).filter(|device| !device.is_empty());
    let beside = |id: NodeId| {
        let neighbours =
            graph.readers(id).iter().map(|reader| reader.node).chain(graph[id].inputs().iter().map(|input| input.node));
        neighbours.chain(model.graph.ids()).find_map(device)
    };
    let mut bytes = graphs::placed_nodes(graph, |id| (!run.is_original(id)).then(|| beside(id)).flatten());
    model.other_fields.iter().for_each(|field| bytes.extend(field));
    bytes
}

/// Several processes may share a folder, and each optimizes graphs in several threads.
fn next_stem(folder: &Path) -> PathBuf {
    static COUNT: AtomicUsize = AtomicUsize::new(1);
    folder.join(format!("{}_{:04}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
}

/// A MetaGraph, whose signature has the feeds and fetches; and the config that repeats the run.
fn save_input(stem: &Path, bytes: &[u8], meta: &Meta, config: &Config) -> Result<(), FileError> {
    const GRAPH: u32 = 2;
    let folder = stem.parent().unwrap_or(stem);
    fs::create_dir_all(folder)
        .map_err(|error| FileError::new(folder, format_args!("cannot make this folder: {error}")))?;
    let port = |name: &str| {
        (
            name.to_owned(),
            proto::TensorInfo {
                encoding: Some(proto::tensor_info::Encoding::Name(name.to_owned())),
                ..Default::default()
            },
        )
    };
    let signature = proto::SignatureDef {
        inputs: meta.signatures.values().flat_map(|own| &own.inputs).map(|input| port(&input.tensor)).collect(),
        outputs: config.fetch.iter().map(|name| port(name)).collect(),
        ..Default::default()
    };
    let kept = proto::collection_def::NodeList { value: config.keep.clone() };
    let rest = proto::MetaGraphDef {
        signature_def: [(Meta::DEFAULT_SIGNATURE.to_owned(), signature)].into(),
        collection_def: [(
            "preserved".to_owned(),
            proto::CollectionDef { kind: Some(proto::collection_def::Kind::NodeList(kept)) },
        )]
        .into(),
        ..Default::default()
    };
    let mut header = Vec::new();
    wire::put_header(&mut header, GRAPH, bytes.len());
    Staged::write(&stem.with_extension("meta"), |out| {
        [&header, bytes, &rest.encode_to_vec()].into_iter().try_for_each(|piece| out.write_all(piece))
    })?
    .commit()?;
    let mut config = config.clone();
    // Outside TensorFlow no plugin stands behind such a device type, for which the layout pass does nothing.
    if config.target.take_if(|target| matches!(target, Target::Other(_))).is_some() {
        config.passes.retain(|&pass| pass != &layout::PASS);
    }
    config_file::write(&config, &stem.with_extension("toml"))
}
