//! Writes a graph as a GraphDef. The output is streamed, and whatever was not edited comes from the file's own bytes.

use std::{
    borrow::Cow,
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};

use super::{
    FileError, Staged,
    containers::{LIBRARY, NODE},
    is_same_file,
    text::Printer,
};
use crate::engine::{
    graph::{Encoded, Graph},
    model::{Container, Model},
    wire, words,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Binary,
    Text,
}

pub struct Exported {
    pub file: Staged,
    /// What the output could not hold.
    pub warnings: Vec<String>,
}

/// The encoding that a file's name asks for, and whether it is gzipped.
pub fn output_format(path: &Path) -> Result<(Encoding, bool), FileError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, gzipped) = name.strip_suffix(".gz").map_or((name.as_str(), false), |name| (name, true));
    match name.rsplit_once('.') {
        // TensorFlow reads a file of this name as a SavedModel, so a bare graph there would wreck the folder.
        Some(("saved_model", _)) => {
            Err(FileError::new(path, "the output is a GraphDef, not a SavedModel; choose another name"))
        }
        Some((_, "pb")) => Ok((Encoding::Binary, gzipped)),
        Some((_, "pbtxt")) => Ok((Encoding::Text, gzipped)),
        _ => Err(FileError::new(path, "the output's name must end in .pb or .pbtxt, with or without .gz")),
    }
}

/// `graph` is the model's, at any step of a trace. The model's own file, `source`, is replaced only if nothing is lost.
pub fn export(model: &Model, graph: &Graph, source: Option<&Path>, path: &Path) -> Result<Exported, FileError> {
    let (encoding, gzipped) = output_format(path)?;
    let mut dropped = 0;
    let file = Staged::write(path, |out| {
        if gzipped {
            let mut packed = io::BufWriter::new(GzEncoder::new(out, Compression::default()));
            dropped = encode_graph(model, graph, encoding, &mut packed)?;
            packed.into_inner()?.try_finish()
        } else {
            encode_graph(model, graph, encoding, out).map(|count| dropped = count)
        }
    })?;
    let mut warnings = Vec::new();
    if dropped > 0 {
        warnings.push(format!(
            "text cannot hold unknown fields, so it lacks {}; .pb keeps them",
            words::count(dropped, "field")
        ));
    }
    if model.container != Container::GraphDef {
        warnings.push(format!(
            "the output is the graph alone, without the {}'s signatures and variable values",
            model.container
        ));
    }
    match warnings.first().filter(|_| source.is_some_and(|source| is_same_file(source, path))) {
        Some(loss) => Err(FileError::new(path, format!("this would overwrite the input, and {loss}"))),
        None => Ok(Exported { file, warnings }),
    }
}

/// Returns how many unknown fields had to be left out.
pub fn encode_graph(model: &Model, graph: &Graph, encoding: Encoding, out: &mut dyn Write) -> io::Result<usize> {
    let mut node = Encoded::default();
    if encoding == Encoding::Text {
        let mut printer = Printer::new(out);
        for id in graph.ids() {
            node.set(graph, id);
            printer.node(node.pieces())?;
        }
        let added = added_library(model, graph).concat();
        return printer.rest_of_graph(model.other_fields.iter().map(AsRef::as_ref).chain([added.as_slice()]));
    }

    let mut header = Vec::new();
    for id in graph.ids() {
        node.set(graph, id);
        header.clear();
        wire::put_header(&mut header, NODE, node.pieces().map(<[u8]>::len).sum());
        [header.as_slice()].into_iter().chain(node.pieces()).try_for_each(|piece| out.write_all(piece))?;
    }
    model.other_fields.iter().try_for_each(|field| out.write_all(field))?;
    added_library(model, graph).iter().try_for_each(|piece| out.write_all(piece))?;
    Ok(0)
}

/// The functions that passes have made, as more `library` fields: protobuf merges those with the file's own.
fn added_library<'a>(model: &'a Model, graph: &'a Graph) -> Vec<Cow<'a, [u8]>> {
    let mut pieces = Vec::new();
    let bodies = graph.made_bodies().flat_map(|body| graph.encode_body(&model.library, body));
    for function in bodies.chain(graph.outlined().iter().map(|function| function.encode(graph))) {
        let (length, mut header) = (function.iter().map(|piece| piece.len()).sum(), Vec::new());
        wire::put_header(&mut header, LIBRARY, wire::bytes_field_len(1, length));
        wire::put_header(&mut header, 1, length);
        pieces.extend([header.into()].into_iter().chain(function));
    }
    pieces
}
