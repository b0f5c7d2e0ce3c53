//! Writes a model at some step of its trace. The output is streamed, and whatever was not edited comes from the file's
//! own bytes.

use std::{borrow::Cow, io, io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;

use super::{
    FileError, Inputs, MAX_BYTES, Staged,
    containers::{LIBRARY, META_GRAPH, NODE},
    folder,
    folder::{Contents, OtherModel, StagedFolder},
    is_same_file,
    meta_graph::{GRAPH, Rest},
    text::Printer,
};
use crate::{
    base::words,
    engine::{
        infer::calls::calls_of,
        ir::{BodyKind, Container, Encoded, Graph, Model, Pieces, framed, wire},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Binary,
    Text,
}

/// What the name of an output asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub container: Container,
    encoding: Encoding,
    is_gzipped: bool,
}

enum Output {
    File(Staged),
    Folder(StagedFolder),
}

pub struct Exported {
    staged: Output,
    warnings: Vec<String>,
}

impl Exported {
    /// Puts it in its place. Returns warnings of what it could not hold.
    pub fn commit(self) -> Result<Vec<String>, FileError> {
        match self.staged {
            Output::File(file) => file.commit()?,
            Output::Folder(folder) => folder.commit()?,
        }
        Ok(self.warnings)
    }
}

pub fn output_format(path: &Path) -> Result<Format, FileError> {
    let format = |container, encoding, is_gzipped| Ok(Format { container, encoding, is_gzipped });
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (name, is_gzipped) = name.strip_suffix(".gz").map_or((name.as_str(), false), |name| (name, true));
    // `resnet-1.5` and `model.v2` are folders, and `model.onnx` and `model.h5` are mistakes.
    let is_version = |ending: &str| ending.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    let is_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match name.rsplit_once('.') {
        Some(("saved_model", "pb" | "pbtxt")) => {
            Err(FileError::new(path, "a SavedModel is written as a whole; name its folder"))
        }
        Some((_, "pb")) if !is_folder => format(Container::GraphDef, Encoding::Binary, is_gzipped),
        Some((_, "pbtxt")) if !is_folder => format(Container::GraphDef, Encoding::Text, is_gzipped),
        Some((_, "meta")) if !is_folder => format(Container::MetaGraph, Encoding::Binary, is_gzipped),
        parts if is_folder || path.is_dir() || !is_gzipped && parts.is_none_or(|(_, ending)| is_version(ending)) => {
            format(Container::SavedModel, Encoding::Binary, false)
        }
        _ => Err(FileError::new(
            path,
            "the output's name must end in .pb, .pbtxt or .meta, with or without .gz, or in / for a SavedModel",
        )),
    }
}

impl Format {
    /// A graph alone has no signature or saver to write.
    pub fn suits(self, model: &Model, path: &Path) -> Result<(), FileError> {
        let endings = if model.container == Container::GraphDef { ".pb or .pbtxt" } else { ".pb, .pbtxt or .meta" };
        let cause = format!(
            "the input is a {}, and no {}; end the output's name in {endings}",
            model.container, self.container
        );
        if self.container > model.container { Err(FileError::new(path, cause)) } else { Ok(()) }
    }
}

/// `graph` is the model's, at any step of a trace. The model's own file is replaced only if nothing is lost, and no other
/// input ever is.
pub fn export(
    model: &Model,
    graph: &Graph,
    inputs: &Inputs,
    path: &Path,
    other_model: OtherModel,
) -> Result<Exported, FileError> {
    let format = output_format(path)?;
    format.suits(model, path)?;
    let rest = Rest::new(model, graph);
    let mut losses = match format.container {
        Container::GraphDef if model.container == Container::GraphDef => Vec::new(),
        Container::GraphDef if graph.ids().any(|id| graph[id].op.is_variable()) => {
            vec![format!(
                "the output is the graph alone, without the {}'s signatures and variable values",
                model.container
            )]
        }
        Container::GraphDef => {
            vec![format!("the output is the graph alone, without the {}'s signatures", model.container)]
        }
        _ if rest.losses.is_empty() => Vec::new(),
        _ => vec![format!("the output lacks what the passes have removed: {}", rest.losses.join(", "))],
    };
    if (format.container, model.container) == (Container::MetaGraph, Container::SavedModel) {
        losses.push("the output is the MetaGraph alone, without the SavedModel's other files".to_owned());
    }
    if format.container == Container::SavedModel {
        let source = inputs.source.as_deref().and_then(folder::holding);
        let source = source.ok_or_else(|| FileError::new(path, "the model's own folder is gone"))?;
        let contents = Contents::of(model, &rest, &source)?;
        if contents.dropped_requests > 0 {
            let requests = words::count(contents.dropped_requests, "warm-up request");
            losses.push(format!("the output lacks {requests} that it could not answer"));
        }
        if is_same_file(&source, path) {
            refuse_to_lose(path, losses.first())?;
        }
        let warnings = [losses, caveats_of_folder(model, graph, &rest, &contents)].concat();
        let staged =
            contents.stage(inputs, path, other_model, |out| encode(model, graph, &rest, format, out).map(drop))?;
        return Ok(Exported { staged: Output::Folder(staged), warnings });
    }
    let is_in_place = inputs.source.as_ref().is_some_and(|source| is_same_file(source, path));
    if !is_in_place {
        inputs.guard(path)?;
    }
    let mut dropped = 0;
    let file = Staged::write_like(path, inputs.graph_file().as_deref(), |out| {
        if format.is_gzipped {
            let mut packed = io::BufWriter::new(GzEncoder::new(out, Compression::default()));
            dropped = encode(model, graph, &rest, format, &mut packed)?;
            packed.into_inner()?.try_finish()
        } else {
            encode(model, graph, &rest, format, out).map(|count| dropped = count)
        }
    })?;
    if dropped > 0 {
        losses.insert(
            0,
            format!("text cannot hold unknown fields, so it lacks {}; .pb keeps them", words::count(dropped, "field")),
        );
    }
    if is_in_place {
        // What reading has skipped would be gone too.
        refuse_to_lose(path, losses.first().or(model.warnings.first()))?;
    }
    Ok(Exported { staged: Output::File(file), warnings: losses })
}

fn refuse_to_lose(input: &Path, loss: Option<&String>) -> Result<(), FileError> {
    match loss {
        Some(loss) => Err(FileError::new(input, format!("this would overwrite the input, and {loss}"))),
        None => Ok(()),
    }
}

/// Which loaders do not get what the passes have made.
fn caveats_of_folder(model: &Model, graph: &Graph, rest: &Rest, contents: &Contents) -> Vec<String> {
    let mut caveats = Vec::new();
    if contents.lacks_variables {
        caveats.push("the input has no variables folder, so the output has none either".to_owned());
    }
    if rest.has_objects {
        caveats.extend(unoptimized_in_python(model, graph));
    }
    let is_changed = graph.ids().any(|id| graph[id].is_edited())
        || graph.bodies_of(BodyKind::Library).any(|body| graph.is_edited(body));
    if contents.has_keras_metadata() && is_changed {
        caveats.push(
            "tf_keras.models.load_model builds the layers anew from keras_metadata.pb, and so runs none of these changes"
                .to_owned(),
        );
    }
    caveats
}

/// Python rebuilds a model from its functions, and never looks at the calls in the graph proper.
fn unoptimized_in_python(model: &Model, graph: &Graph) -> Option<String> {
    let callee = |graph: &Graph, id| calls_of(&graph[id]).first().map(|call| call.function.to_owned());
    model.graph.ids().any(|id| callee(&model.graph, id) != callee(graph, id)).then(|| {
        "TensorFlow Serving runs the new graph, but tf.saved_model.load runs the old functions; after inline and prune it runs the new graph too"
            .to_owned()
    })
}

/// Takes the length of what is written.
struct Measure(usize);

impl Write for Measure {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn too_large() -> io::Error {
    io::Error::other("the graph exceeds the limit of 2 GiB, which is the most that TensorFlow reads")
}

fn encode(model: &Model, graph: &Graph, rest: &Rest, format: Format, out: &mut dyn Write) -> io::Result<usize> {
    if format.container == Container::GraphDef {
        return encode_graph(model, graph, format.encoding, out);
    }
    let (mut length, mut header) = (Measure(0), Vec::new());
    encode_graph(model, graph, Encoding::Binary, &mut length)?;
    let is_wrapped = format.container == Container::SavedModel;
    let [before, after] = model.meta.around.each_ref().map(|fields| if is_wrapped { &fields[..] } else { &[] });
    if is_wrapped {
        wire::put_header(
            &mut header,
            META_GRAPH,
            wire::bytes_field_len(GRAPH, length.0) + rest.fields.iter().map(|field| field.len()).sum::<usize>(),
        );
    }
    // In the order of their numbers, as TensorFlow writes them.
    let (info, others) = rest
        .fields
        .split_at(rest.fields.iter().take_while(|field| wire::fields(field).all(|own| own.number < GRAPH)).count());
    header.extend(info.concat());
    wire::put_header(&mut header, GRAPH, length.0);
    before.iter().map(AsRef::as_ref).chain([&header[..]]).try_for_each(|piece| out.write_all(piece))?;
    encode_graph(model, graph, Encoding::Binary, out)?;
    others.iter().chain(after).try_for_each(|piece| out.write_all(piece)).map(|()| 0)
}

/// As a GraphDef. Returns how many unknown fields had to be left out.
pub fn encode_graph(model: &Model, graph: &Graph, encoding: Encoding, out: &mut dyn Write) -> io::Result<usize> {
    let (mut node, others) = (Encoded::default(), other_fields(model, graph));
    if encoding == Encoding::Text {
        let mut printer = Printer::new(out);
        for id in graph.ids() {
            node.set(graph, id);
            printer.node(node.pieces())?;
        }
        let whole = others
            .iter()
            .map(|field| if let [only] = &field[..] { Cow::Borrowed(&**only) } else { field.concat().into() })
            .collect_vec();
        return printer.rest_of_graph(whole.iter().map(AsRef::as_ref));
    }

    let (mut header, mut written) = (Vec::new(), 0);
    let mut put = |piece: &[u8]| {
        written += piece.len() as u64;
        if written > MAX_BYTES { Err(too_large()) } else { out.write_all(piece) }
    };
    for id in graph.ids() {
        node.set(graph, id);
        header.clear();
        wire::put_header(&mut header, NODE, node.pieces().map(<[u8]>::len).sum());
        [header.as_slice()].into_iter().chain(node.pieces()).try_for_each(&mut put)?;
    }
    others.iter().flatten().try_for_each(|piece| put(piece)).map(|()| 0)
}

/// The `GraphDef`'s fields other than its nodes. What passes have made is one more `library`, which protobuf merges.
fn other_fields<'a>(model: &'a Model, graph: &'a Graph) -> Vec<Pieces<'a>> {
    const FUNCTION: u32 = 1;
    let library = &model.library;
    let encode = |body| Some(graph.encode_library_body(library, body, library.get(&graph.body(body).origin)?));
    let updated = |entry: wire::Field<'a>| {
        let first = |message| wire::all(message, 1).next().and_then(wire::Value::bytes).unwrap_or_default();
        let content = entry.value.bytes().unwrap_or_default();
        // A gradient's entry starts with its function's name too.
        let name = str::from_utf8(if entry.number == FUNCTION { first(first(content)) } else { first(content) })
            .unwrap_or_default();
        let body = graph
            .body_named(name)
            .filter(|&body| entry.number == FUNCTION && graph.body(body).kind == BodyKind::Library);
        match body.filter(|&body| graph.is_edited(body)).and_then(encode) {
            _ if graph.is_dropped(name) => Vec::new(),
            Some(function) => framed(FUNCTION, function),
            None => vec![entry.raw.into()],
        }
    };
    let stored = model.other_fields.iter().flat_map(|field| wire::fields(field)).map(|field| {
        match (field.number, field.value.bytes()) {
            (LIBRARY, Some(content)) if graph.bodies().next().is_some() || graph.has_dropped_functions() => {
                framed(LIBRARY, wire::fields(content).flat_map(updated).collect())
            }
            _ => vec![field.raw.into()],
        }
    });

    let copies = graph.bodies_of(BodyKind::Copy).filter_map(encode);
    let vectorized = graph.bodies_of(BodyKind::Vectorized).flat_map(|body| graph.encode_body(library, body));
    let made = copies.chain(vectorized).chain(graph.outlined().iter().map(|function| function.encode(graph)));
    stored.chain(made.map(|function| framed(LIBRARY, framed(FUNCTION, function)))).collect()
}
