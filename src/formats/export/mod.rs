//! Writes a model at some step of its trace, as a file or as a SavedModel's folder.

mod folder;
mod format;
mod warnings;

use std::{io, io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};

use self::folder::{Contents, StagedFolder};
pub use self::{
    folder::OtherModel,
    format::{Format, output_format},
};
use super::{
    encode::{encode_graph, encode_meta_graph, encode_saved_model},
    files::{FileError, Staged, paths::is_same_file},
    inputs::Inputs,
    meta_graph::MetaFields,
    reread,
    saved_model_files::folder_of,
};
use crate::{
    base::words,
    engine::{
        driver::{Config, Run},
        infer::Tensor,
        ir::{self, Container, Graph, Model},
    },
};

#[derive(Debug, thiserror::Error)]
enum ExportError {
    #[error("the model's own folder is gone")]
    SourceGone,
    #[error("this would overwrite the input, and {loss}")]
    LossInPlace { loss: String },
}

enum Output {
    File(Staged),
    Folder(StagedFolder),
}

/// A finished export that is not in its place yet. Dropping this value removes the export.
pub struct Exported {
    staged: Output,
    warnings: Vec<String>,
}

impl Exported {
    /// Puts the export in its place, and returns the warnings about it.
    pub fn commit(self) -> Result<Vec<String>, FileError> {
        match self.staged {
            Output::File(file) => file.commit()?,
            Output::Folder(folder) => folder.commit()?,
        }
        Ok(self.warnings)
    }
}

/// The graph of a run at some step, with what that run was made of.
#[derive(Clone, Copy)]
pub struct RunOutput<'a> {
    pub model: &'a Model,
    pub config: &'a Config,
    pub run: &'a Run,
    pub graph: &'a Graph,
    /// Whether the large constants get seeded values.
    pub strips_weights: bool,
}

/// [`export`], with a last warning if the run was for a CPU and a CPU cannot run its graph.
pub fn export_run(
    RunOutput { model, config, run, graph, strips_weights }: RunOutput,
    inputs: &Inputs,
    path: &Path,
    other_model: OtherModel,
) -> Result<Exported, FileError> {
    let mut exported = if strips_weights {
        export_stripped(model, graph, inputs, path)?
    } else {
        let mut meta = MetaFields::new(model, graph);
        meta.sign_piece(model, graph, &fetched_tensors(run, graph));
        export_with(meta, model, graph, inputs, path, other_model)?
    };
    if let Some(caveat) = run.cpu_caveat(model, config, graph) {
        exported.warnings.push(caveat);
    }
    Ok(exported)
}

/// No pass changes the dtype or the shape of a fetch, so the run's cursor may be at any step. A fetch that only runs has no
/// tensor.
fn fetched_tensors(run: &Run, graph: &Graph) -> Vec<(ir::Output, Tensor)> {
    let mut tensors = Vec::new();
    for &output in &run.roles.outputs {
        if graph.contains(output.node)
            && !output.is_control()
            && let Some(tensor) = run.cursor.shapes.outputs(output.node).get(output.port())
        {
            tensors.push((output, tensor.clone()));
        }
    }
    tensors
}

/// [`export`], with seeded values in the large constants. It never replaces an input.
pub fn export_stripped(model: &Model, graph: &Graph, inputs: &Inputs, path: &Path) -> Result<Exported, FileError> {
    output_format(path)?.can_be_stripped(path)?;
    inputs.guard(path)?;
    let stripped = reread::without_weights(model, graph).map_err(|cause| FileError::new(path, cause))?;
    let mut exported = export(&stripped, &stripped.graph, inputs, path, OtherModel::Keep)?;
    exported.warnings.extend(stripped.warnings);
    exported.warnings.extend(warnings::losses(model, graph, &MetaFields::default(), Container::GraphDef));
    Ok(exported)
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
    export_with(MetaFields::new(model, graph), model, graph, inputs, path, other_model)
}

fn export_with(
    meta: MetaFields,
    model: &Model,
    graph: &Graph,
    inputs: &Inputs,
    path: &Path,
    other_model: OtherModel,
) -> Result<Exported, FileError> {
    let format = output_format(path)?;
    format.suits(model, path)?;
    let exporter = Exporter { model, graph, meta, format, inputs, path };
    match format.container {
        Container::SavedModel => exporter.stage_folder(other_model),
        Container::GraphDef | Container::MetaGraph => exporter.stage_file(),
    }
}

struct Exporter<'a> {
    model: &'a Model,
    graph: &'a Graph,
    meta: MetaFields,
    format: Format,
    inputs: &'a Inputs,
    path: &'a Path,
}

impl Exporter<'_> {
    fn stage_folder(&self, other_model: OtherModel) -> Result<Exported, FileError> {
        let Self { model, graph, meta, inputs, path, .. } = self;
        let Some(source) = folder_of(model, inputs.source.as_deref()) else {
            return Err(FileError::new(path, ExportError::SourceGone));
        };
        let contents = Contents::of(model, meta, &source)?;
        let mut losses = self.losses();
        if contents.dropped_requests > 0 {
            let requests = words::count(contents.dropped_requests, "warm-up request");
            losses.push(format!("the output lacks {requests} that it could not answer"));
        }
        if is_same_file(&source, path) {
            self.refuse_to_lose(losses.first())?;
        }
        let warnings = [losses, warnings::caveats_of_folder(model, graph, meta, &contents)].concat();
        let staged = contents.stage(inputs, path, other_model, |out| encode_saved_model(model, graph, meta, out))?;
        Ok(Exported { staged: Output::Folder(staged), warnings })
    }

    fn stage_file(&self) -> Result<Exported, FileError> {
        let is_in_place = self.inputs.source.as_ref().is_some_and(|source| is_same_file(source, self.path));
        if !is_in_place {
            self.inputs.guard(self.path)?;
        }
        let mut dropped_fields = 0;
        let file = Staged::write_like(self.path, self.inputs.graph_file().as_deref(), |out| {
            dropped_fields = if self.format.is_gzipped { self.encode_gzipped(out)? } else { self.encode(out)? };
            Ok(())
        })?;
        let mut losses = self.losses();
        if dropped_fields > 0 {
            let fields = words::count(dropped_fields, "field");
            losses.insert(0, format!("text cannot hold unknown fields, so it lacks {fields}; .pb keeps them"));
        }
        if is_in_place {
            // What reading has skipped would be gone too.
            self.refuse_to_lose(losses.first().or(self.model.warnings.first()))?;
        }
        Ok(Exported { staged: Output::File(file), warnings: losses })
    }

    fn losses(&self) -> Vec<String> {
        warnings::losses(self.model, self.graph, &self.meta, self.format.container)
    }

    fn refuse_to_lose(&self, loss: Option<&String>) -> Result<(), FileError> {
        match loss {
            Some(loss) => Err(FileError::new(self.path, ExportError::LossInPlace { loss: loss.clone() })),
            None => Ok(()),
        }
    }

    /// Writes a GraphDef or a MetaGraph. Returns how many unknown fields had to be left out.
    fn encode(&self, out: &mut dyn Write) -> io::Result<usize> {
        if self.format.container == Container::GraphDef {
            return encode_graph(self.model, self.graph, self.format.encoding, out);
        }
        encode_meta_graph(self.model, self.graph, &self.meta, out)?;
        Ok(0)
    }

    fn encode_gzipped(&self, out: &mut dyn Write) -> io::Result<usize> {
        let mut packed = io::BufWriter::new(GzEncoder::new(out, Compression::default()));
        let dropped_fields = self.encode(&mut packed)?;
        packed.into_inner()?.try_finish()?;
        Ok(dropped_fields)
    }
}
