//! Makes bytes of a model at some step of its trace. The output is streamed, and whatever was not edited comes from the
//! file's own bytes.

use std::{borrow::Cow, io, io::Write};

use itertools::Itertools;

use super::{
    fields::{function_def, function_library, gradient_def, graph_def, meta_graph_def, op_def, saved_model},
    files::bounded::MAX_MESSAGE_BYTES,
    meta_graph::MetaFields,
    text::Printer,
};
use crate::engine::ir::{BodyId, BodyKind, Encoded, Graph, Model, Pieces, framed, wire, wire::Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Binary,
    Text,
}

#[derive(Debug, thiserror::Error)]
#[error("the graph exceeds the limit of 2 GiB, which is the most that TensorFlow reads")]
struct GraphTooLarge;

/// Writes a GraphDef. Returns how many unknown fields had to be left out, which happens only in text.
pub fn encode_graph(model: &Model, graph: &Graph, encoding: Encoding, out: &mut dyn Write) -> io::Result<usize> {
    match encoding {
        Encoding::Text => print_graph(model, graph, out),
        Encoding::Binary => {
            write_graph(model, graph, out)?;
            Ok(0)
        }
    }
}

fn print_graph(model: &Model, graph: &Graph, out: &mut dyn Write) -> io::Result<usize> {
    let mut printer = Printer::new(out);
    let mut node = Encoded::default();
    for id in graph.ids() {
        node.set(graph, id);
        printer.node(node.whole_fields())?;
    }
    let others = other_fields(model, graph);
    let joined = others.iter().map(|pieces| match &pieces[..] {
        [only] => Cow::Borrowed(&**only),
        _ => Cow::Owned(pieces.concat()),
    });
    printer.rest_of_graph(joined.collect_vec().iter().map(AsRef::as_ref))
}

/// Returns the number of bytes written.
fn write_graph(model: &Model, graph: &Graph, out: &mut dyn Write) -> io::Result<usize> {
    let mut written = 0;
    let mut put = |piece: &[u8]| {
        written += piece.len() as u64;
        if written > MAX_MESSAGE_BYTES { Err(io::Error::other(GraphTooLarge)) } else { out.write_all(piece) }
    };
    let mut node = Encoded::default();
    let mut header = Vec::new();
    for id in graph.ids() {
        node.set(graph, id);
        header.clear();
        wire::put_header(&mut header, graph_def::NODE, node.pieces().map(<[u8]>::len).sum());
        put(&header)?;
        for piece in node.pieces() {
            put(piece)?;
        }
    }
    for piece in other_fields(model, graph).iter().flatten() {
        put(piece)?;
    }
    Ok(written as usize)
}

/// A message starts with its length, so a graph inside another message is first written to nowhere.
pub fn graph_length(model: &Model, graph: &Graph) -> io::Result<usize> {
    write_graph(model, graph, &mut io::sink())
}

pub fn encode_meta_graph(model: &Model, graph: &Graph, meta: &MetaFields, out: &mut dyn Write) -> io::Result<()> {
    write_meta_graph(model, graph, graph_length(model, graph)?, meta, out)
}

/// The file's other MetaGraphs are written as they were.
pub fn encode_saved_model(model: &Model, graph: &Graph, meta: &MetaFields, out: &mut dyn Write) -> io::Result<()> {
    let graph_length = graph_length(model, graph)?;
    let fields_length: usize = meta.fields.iter().map(|field| field.len()).sum();
    let length = wire::bytes_field_len(meta_graph_def::GRAPH, graph_length) + fields_length;
    let [before, after] = &model.meta.around;
    write_fields(before, out)?;
    write_header(saved_model::META_GRAPH, length, out)?;
    write_meta_graph(model, graph, graph_length, meta, out)?;
    write_fields(after, out)
}

fn write_meta_graph(
    model: &Model,
    graph: &Graph,
    graph_length: usize,
    meta: &MetaFields,
    out: &mut dyn Write,
) -> io::Result<()> {
    // The fields go in the order of their numbers, as TensorFlow writes them.
    let precedes_graph = |stored: &[u8]| wire::fields(stored).all(|field| field.number < meta_graph_def::GRAPH);
    let (before, after) = meta.fields.split_at(meta.fields.iter().take_while(|stored| precedes_graph(stored)).count());
    write_fields(before, out)?;
    write_header(meta_graph_def::GRAPH, graph_length, out)?;
    write_graph(model, graph, out)?;
    write_fields(after, out)
}

fn write_header(number: u32, length: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut header = Vec::new();
    wire::put_header(&mut header, number, length);
    out.write_all(&header)
}

fn write_fields(fields: &[bytes::Bytes], out: &mut dyn Write) -> io::Result<()> {
    for field in fields {
        out.write_all(field)?;
    }
    Ok(())
}

/// The `GraphDef`'s fields other than its nodes.
fn other_fields<'a>(model: &'a Model, graph: &'a Graph) -> Vec<Pieces<'a>> {
    let library_may_differ = graph.bodies().next().is_some() || graph.has_dropped_functions();
    let mut fields = Vec::new();
    for field in model.other_fields.iter().flat_map(|stored| wire::fields(stored)) {
        match (field.number, field.value) {
            (graph_def::LIBRARY, Value::Bytes(library)) if library_may_differ => {
                let entries = wire::fields(library).flat_map(|entry| library_entry(model, graph, entry));
                fields.push(framed(graph_def::LIBRARY, entries.collect()));
            }
            _ => fields.push(vec![field.raw.into()]),
        }
    }

    // Each function that a pass has made is one more `library`, which protobuf merges into the first.
    let copies = graph.bodies_of(BodyKind::Copy).filter_map(|body| encode_function(model, graph, body));
    let vectorized = graph
        .bodies_of(BodyKind::Vectorized)
        .chain(graph.bodies_of(BodyKind::SplitOff))
        .flat_map(|body| graph.encode_vectorized_body(&model.library, body));
    let outlined = graph.outlined().iter().map(|function| function.encode(graph));
    for function in copies.chain(vectorized).chain(outlined) {
        fields.push(framed(graph_def::LIBRARY, framed(function_library::FUNCTION, function)));
    }
    fields
}

/// A function or a gradient of the file's library, as it is in `graph`. Empty if the function has been dropped.
fn library_entry<'a>(model: &'a Model, graph: &'a Graph, entry: wire::Field<'a>) -> Pieces<'a> {
    let name = function_name(entry);
    if graph.is_dropped(name) {
        return Vec::new();
    }
    if entry.number == function_library::FUNCTION
        && let Some(body) = graph.body_named(name)
        && graph.body(body).kind == BodyKind::Library
        && graph.is_edited(body)
        && let Some(function) = encode_function(model, graph, body)
    {
        return framed(function_library::FUNCTION, function);
    }
    vec![entry.raw.into()]
}

/// The name of the function that an entry of a library defines, or gives the gradient of.
fn function_name(entry: wire::Field<'_>) -> &str {
    let first = |message, number| wire::all(message, number).next().and_then(Value::bytes).unwrap_or_default();
    let content = entry.value.bytes().unwrap_or_default();
    let name = match entry.number {
        function_library::FUNCTION => first(first(content, function_def::SIGNATURE), op_def::NAME),
        _ => first(content, gradient_def::FUNCTION_NAME),
    };
    str::from_utf8(name).unwrap_or_default()
}

/// For a body that is a function of the library, or a copy of such a function.
fn encode_function<'a>(model: &'a Model, graph: &'a Graph, body: BodyId) -> Option<Pieces<'a>> {
    let original = model.library.get(&graph.body(body).origin)?;
    Some(graph.encode_library_body(&model.library, body, original))
}
