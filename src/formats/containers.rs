//! The three messages that hold a graph: GraphDef, MetaGraphDef and SavedModel.

use bytes::Bytes;
use prost::Message;

use super::validate::validate;
use crate::engine::{
    graph::Graph,
    model::{Container, Model, Signature},
    proto::{self, collection_def::Kind as Collection, tensor_info::Encoding},
    wire::{self, Value, WireError},
};

pub const NODE: u32 = 1;
pub const LIBRARY: u32 = 2;
const VERSIONS: u32 = 4;
/// A SavedModel's MetaGraph and a MetaGraph's graph have the same number.
const INNER: u32 = 2;
const SAVER: u32 = 3;
const COLLECTION: u32 = 4;
const SIGNATURE: u32 = 5;
const ASSET: u32 = 6;

const NOT_A_GRAPH: &str = "it is not a TensorFlow GraphDef, MetaGraph or SavedModel";

/// The messages share their field numbers, so they are told apart by the depth at which the nodes are.
pub fn identify(file: &[u8]) -> Result<Container, String> {
    let starts_like_a_model = matches!(file.first(), Some(0x08 | 0x0a | 0x12 | 0x22));
    match wire::try_fields(file).find_map(Result::err) {
        Some(WireError::Truncated) if starts_like_a_model => {
            return Err(format!("it is cut short: {}", WireError::Truncated));
        }
        Some(error) if has_nodes(file) => return Err(format!("it is damaged: {error}")),
        Some(_) => return Err(NOT_A_GRAPH.to_owned()),
        None => {}
    }
    let inner = |message| wire::all(message, INNER).find_map(Value::bytes);
    let depths = std::iter::successors(Some(file), |&message| inner(message));
    let containers = [Container::GraphDef, Container::MetaGraph, Container::SavedModel];
    let has_library_only = || wire::last(file, NODE).is_none() && inner(file).is_some();
    match depths.zip(containers).find(|(message, _)| has_nodes(message)) {
        Some((_, container)) => Ok(container),
        None if has_library_only() || wire::fields(file).all(|field| field.number == VERSIONS) => {
            Ok(Container::GraphDef)
        }
        None => Err(NOT_A_GRAPH.to_owned()),
    }
}

fn has_nodes(graph: &[u8]) -> bool {
    let is_word = |bytes: &[u8]| !bytes.is_empty() && !bytes.iter().any(u8::is_ascii_control);
    let is_node = |node| {
        [1, 2].iter().all(|&name_or_op| wire::last(node, name_or_op).and_then(Value::bytes).is_some_and(is_word))
    };
    wire::all(graph, NODE).filter_map(Value::bytes).any(is_node)
}

pub fn decode(file: &Bytes, container: Container) -> Result<Model, String> {
    let mut model = Model { container, ..Model::default() };
    let inner = |message| wire::all(message, INNER).filter_map(Value::bytes);
    let meta_graph = match container {
        Container::GraphDef => None,
        Container::MetaGraph => Some(&file[..]),
        Container::SavedModel => {
            if let count @ 2.. = inner(file).count() {
                model.warnings.push(format!("this is the first of the SavedModel's {count} MetaGraphs"));
            }
            Some(inner(file).next().unwrap_or_default())
        }
    };
    let damaged = |error| format!("it is damaged: {error}");
    meta_graph.into_iter().try_for_each(|meta_graph| read_meta_graph(meta_graph, &mut model)).map_err(damaged)?;

    // A message may come in several parts.
    let parts: Vec<&[u8]> = meta_graph.map_or_else(|| vec![&file[..]], |meta_graph| inner(meta_graph).collect());
    validate(&parts)?;
    let mut nodes = Vec::new();
    parts.into_iter().try_for_each(|part| read_graph(file, part, &mut model, &mut nodes)).map_err(damaged)?;
    model.graph = Graph::decode(file, &nodes).map_err(damaged)?;
    if nodes.is_empty() && model.library.function_count() == 0 {
        return Err("its graph is empty".to_owned());
    }
    Ok(model)
}

fn read_graph<'a>(
    file: &Bytes,
    graph: &'a [u8],
    model: &mut Model,
    nodes: &mut Vec<&'a [u8]>,
) -> Result<(), WireError> {
    for field in wire::try_fields(graph) {
        let field = field?;
        match field.number {
            NODE => {
                nodes.push(field.value.message()?);
                continue;
            }
            LIBRARY => model.library.extend(file, field.value.message()?)?,
            VERSIONS => model.producer = part::<proto::VersionDef>(field.value.message()?)?.producer,
            _ => {}
        }
        model.other_fields.push(file.slice_ref(field.raw));
    }
    Ok(())
}

fn part<M: Message + Default>(bytes: &[u8]) -> Result<M, WireError> {
    M::decode(bytes).map_err(|_| WireError::Malformed)
}

/// Everything but the graph.
fn read_meta_graph(meta: &[u8], model: &mut Model) -> Result<(), WireError> {
    for field in wire::try_fields(meta) {
        let wire::Field { number, value, .. } = field?;
        match number {
            SAVER => {
                let saver: proto::SaverDef = part(value.message()?)?;
                model.referenced.extend([saver.filename_tensor_name, saver.save_tensor_name, saver.restore_op_name]);
            }
            COLLECTION => {
                let (name, collection) = wire::map_entry(value.message()?);
                model.referenced.extend(names_in_collection(name, part(collection)?));
            }
            SIGNATURE => {
                let (name, signature) = wire::map_entry(value.message()?);
                let proto::SignatureDef { inputs, outputs, .. } = part(signature)?;
                let [inputs, outputs] =
                    [inputs, outputs].map(|tensors| tensors.into_values().flat_map(tensor_names).collect());
                model.signatures.insert(String::from_utf8_lossy(name).into_owned(), Signature { inputs, outputs });
            }
            ASSET => {
                let asset: proto::AssetFileDef = part(value.message()?)?;
                model.referenced.extend(asset.tensor_info.into_iter().flat_map(tensor_names));
            }
            _ => {}
        }
    }
    Ok(())
}

fn tensor_names(info: proto::TensorInfo) -> Vec<String> {
    match info.encoding {
        Some(Encoding::Name(name)) => vec![name],
        Some(Encoding::CooSparse(sparse)) => {
            vec![sparse.values_tensor_name, sparse.indices_tensor_name, sparse.dense_shape_tensor_name]
        }
        Some(Encoding::CompositeTensor(composite)) => composite.components.into_iter().flat_map(tensor_names).collect(),
        None => Vec::new(),
    }
}

/// The nodes that Grappler preserves on account of a collection.
fn names_in_collection(name: &[u8], collection: proto::CollectionDef) -> Vec<String> {
    match collection.kind {
        Some(Collection::NodeList(list)) => list.value,
        Some(Collection::BytesList(list)) if name == b"queue_runners" => {
            let runners = list.value.into_iter().flat_map(proto::QueueRunnerDef::decode);
            runners
                .flat_map(|runner| {
                    runner.enqueue_op_name.into_iter().chain([runner.close_op_name, runner.cancel_op_name])
                })
                .collect()
        }
        Some(Collection::BytesList(list)) if name.ends_with(b"variables") => list
            .value
            .into_iter()
            .flat_map(proto::VariableDef::decode)
            .map(|variable| variable.initializer_name)
            .collect(),
        _ => Vec::new(),
    }
}
