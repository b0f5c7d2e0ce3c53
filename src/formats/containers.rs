//! The three messages that hold a graph: GraphDef, MetaGraphDef and SavedModel.

use std::collections::BTreeSet;

use bytes::Bytes;
use itertools::Itertools;

use super::{meta_graph, meta_graph::part, validate::validate};
use crate::engine::ir::{
    Container, Graph, Meta, Model, proto, wire,
    wire::{Value, WireError},
};

pub const NODE: u32 = 1;
pub const LIBRARY: u32 = 2;
const VERSIONS: u32 = 4;
/// A SavedModel's MetaGraph and a MetaGraph's graph have the same number.
const INNER: u32 = 2;
pub const META_GRAPH: u32 = INNER;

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

/// The MetaGraph that has these tags, else the one for serving, else the first.
fn choose(tag_sets: &[Vec<String>], wanted: &[String]) -> Result<usize, String> {
    let find = |wanted: &[String]| {
        let set = |tags: &[String]| tags.iter().map(|tag| tag.to_lowercase()).collect::<BTreeSet<_>>();
        tag_sets.iter().position(|tags| set(tags) == set(wanted))
    };
    if wanted.is_empty() {
        return Ok(find(&["serve".to_owned()]).unwrap_or(0));
    }
    let listed =
        || tag_sets.iter().map(|tags| if tags.is_empty() { "none".to_owned() } else { tags.join(",") }).join("; ");
    find(wanted)
        .ok_or_else(|| format!("no MetaGraph has the tags {} (its tag sets are: {})", wanted.join(","), listed()))
}

/// `tags` choose among a SavedModel's MetaGraphs.
pub fn decode(file: &Bytes, container: Container, tags: &[String]) -> Result<Model, String> {
    let mut model = Model { container, ..Model::default() };
    let inner = |message| wire::all(message, INNER).filter_map(Value::bytes);
    let damaged = |error| format!("it is damaged: {error}");
    let meta_graph = match container {
        Container::GraphDef => None,
        Container::MetaGraph => {
            model.meta = meta_graph::read(file, file).map_err(damaged)?;
            Some(&file[..])
        }
        Container::SavedModel => {
            let tag_sets = inner(file).map(meta_graph::tags).collect_vec();
            let chosen = inner(file).nth(choose(&tag_sets, tags)?).unwrap_or_default();
            let mut fields = wire::fields(file);
            let is_other = |field: &wire::Field| field.value.bytes().is_none_or(|bytes| !std::ptr::eq(bytes, chosen));
            let before = fields.by_ref().take_while(is_other).map(|field| file.slice_ref(field.raw)).collect();
            let around = [before, fields.map(|field| file.slice_ref(field.raw)).collect()];
            model.meta = Meta { tag_sets, around, ..meta_graph::read(file, chosen).map_err(damaged)? };
            Some(chosen)
        }
    };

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
