//! The three messages that hold a graph: GraphDef, MetaGraphDef and SavedModel.

use std::collections::BTreeSet;

use bytes::Bytes;
use itertools::Itertools;

use super::{
    fields::{graph_def, meta_graph_def, saved_model},
    meta_graph,
    meta_graph::decode_message,
    parse_error::ParseError,
    validate::validate,
};
use crate::engine::ir::{
    Container, Graph, Library, Meta, Model, node_field, proto, wire,
    wire::{Value, WireError, messages},
};

/// The keys that a model can start with: of a SavedModel's version, or of field 1, 2 or 4 as a message.
const FIRST_BYTES: [u8; 4] = [0x08, 0x0a, 0x12, 0x22];

/// The messages share their field numbers, so they are told apart by the depth at which the nodes are.
pub fn identify(file: &[u8]) -> Result<Container, ParseError> {
    let starts_like_a_model = file.first().is_some_and(|first| FIRST_BYTES.contains(first));
    match wire::try_fields(file).find_map(Result::err) {
        Some(WireError::Truncated) if starts_like_a_model => return Err(ParseError::CutShort),
        Some(error) if has_nodes(file) => return Err(ParseError::Damaged(error)),
        Some(_) => return Err(ParseError::NotAGraph),
        None => {}
    }
    if has_nodes(file) {
        return Ok(Container::GraphDef);
    }
    if messages(file, meta_graph_def::GRAPH).next().is_some_and(has_nodes) {
        return Ok(Container::MetaGraph);
    }
    if let Some(meta_graph) = messages(file, saved_model::META_GRAPH).next()
        && messages(meta_graph, meta_graph_def::GRAPH).next().is_some_and(has_nodes)
    {
        return Ok(Container::SavedModel);
    }
    let has_library_only =
        wire::last(file, graph_def::NODE).is_none() && messages(file, graph_def::LIBRARY).next().is_some();
    if has_library_only || wire::fields(file).all(|field| field.number == graph_def::VERSIONS) {
        return Ok(Container::GraphDef);
    }
    Err(ParseError::NotAGraph)
}

fn has_nodes(graph: &[u8]) -> bool {
    messages(graph, graph_def::NODE).any(|node| has_word(node, node_field::NAME) && has_word(node, node_field::OP))
}

/// Whether a field holds text, and not a message.
fn has_word(message: &[u8], number: u32) -> bool {
    let Some(Value::Bytes(bytes)) = wire::last(message, number) else { return false };
    !bytes.is_empty() && !bytes.iter().any(u8::is_ascii_control)
}

/// `tags` choose among a SavedModel's MetaGraphs.
pub fn decode(file: &Bytes, container: Container, tags: &[String]) -> Result<Model, ParseError> {
    // A message may be stored in several parts.
    let (meta, graph_parts) = match container {
        Container::GraphDef => (Meta::default(), vec![&file[..]]),
        Container::MetaGraph => (meta_graph::read(file, file)?, messages(file, meta_graph_def::GRAPH).collect()),
        Container::SavedModel => {
            let (meta, chosen) = read_saved_model(file, tags)?;
            (meta, messages(chosen, meta_graph_def::GRAPH).collect())
        }
    };
    let mut model = Model { container, meta, ..Model::default() };
    let nodes = read_all_but_nodes(file, &graph_parts, &mut model)?;
    model.graph = Graph::decode(file, &nodes)?;
    if nodes.is_empty() && model.library.function_count() == 0 {
        return Err(ParseError::EmptyGraph);
    }
    Ok(model)
}

/// The functions of a binary GraphDef. Its nodes are checked for damage, but no graph is built of them.
pub fn parse_library(graph: &Bytes) -> Result<Library, ParseError> {
    let mut model = Model::default();
    read_all_but_nodes(graph, &[graph], &mut model)?;
    Ok(model.library)
}

/// Also returns the bytes of the MetaGraph that has the tags.
fn read_saved_model<'a>(file: &'a Bytes, tags: &[String]) -> Result<(Meta, &'a [u8]), ParseError> {
    let meta_graphs = messages(file, saved_model::META_GRAPH).collect_vec();
    let tag_sets = meta_graphs.iter().copied().map(meta_graph::tags).collect_vec();
    let chosen = meta_graphs.get(choose_meta_graph(&tag_sets, tags)?).copied().unwrap_or_default();

    let is_chosen = |field: &wire::Field| field.value.bytes().is_some_and(|bytes| std::ptr::eq(bytes, chosen));
    let mut fields = wire::fields(file);
    let before = fields.by_ref().take_while(|field| !is_chosen(field)).map(|field| file.slice_ref(field.raw)).collect();
    let after = fields.map(|field| file.slice_ref(field.raw)).collect();
    Ok((Meta { tag_sets, around: [before, after], ..meta_graph::read(file, chosen)? }, chosen))
}

/// The MetaGraph that has the wanted tags. With none wanted, the MetaGraph for serving, else the first.
fn choose_meta_graph(tag_sets: &[Vec<String>], wanted: &[String]) -> Result<usize, ParseError> {
    let as_set = |tags: &[String]| tags.iter().map(|tag| tag.to_lowercase()).collect::<BTreeSet<_>>();
    let find = |wanted: &[String]| tag_sets.iter().position(|tags| as_set(tags) == as_set(wanted));
    if wanted.is_empty() {
        return Ok(find(&["serve".to_owned()]).unwrap_or(0));
    }
    find(wanted).ok_or_else(|| ParseError::UnknownTags { wanted: wanted.to_vec(), tag_sets: tag_sets.to_vec() })
}

/// Validates a GraphDef and reads it into `model`, but for its nodes, whose bytes are returned.
fn read_all_but_nodes<'a>(
    file: &Bytes,
    graph_parts: &[&'a [u8]],
    model: &mut Model,
) -> Result<Vec<&'a [u8]>, ParseError> {
    validate(graph_parts)?;
    let mut nodes = Vec::new();
    for part in graph_parts {
        for field in wire::try_fields(part) {
            let field = field?;
            match field.number {
                graph_def::NODE => {
                    nodes.push(field.value.message()?);
                    continue;
                }
                graph_def::LIBRARY => model.library.extend(file, field.value.message()?)?,
                graph_def::VERSIONS => {
                    model.producer = decode_message::<proto::VersionDef>(field.value.message()?)?.producer;
                }
                _ => {}
            }
            model.other_fields.push(file.slice_ref(field.raw));
        }
    }
    Ok(nodes)
}
