//! All that the library promises to keep.

use std::{
    fmt, io,
    panic::{RefUnwindSafe, UnwindSafe},
    path::Path,
    str::FromStr,
    sync::atomic::AtomicBool,
};

use crate::{
    engine::{
        driver::{
            Config, Run, RunError,
            advice::{Advice, Effort},
            run,
        },
        ir::Model,
        trace::Weight,
    },
    formats,
    formats::{FileError, Inputs, OtherModel, RunOutput, config_file, report},
};

/// A failure, in the words that the command line would print.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

impl Error {
    fn new(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self(Box::new(cause))
    }
}

/// Shows only the message, since the type of the cause is not promised.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Error").field(&self.to_string()).finish()
    }
}

// The cause is only ever printed, so a panic cannot leave it half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

#[derive(Debug, thiserror::Error)]
#[error("a comparison or a folder of dumps cannot be optimized")]
struct SeveralGraphs;

/// What to run. It parses from the text of a config file, and the default is that of the command line.
#[derive(Clone, Debug, Default)]
pub struct Options(Config);

impl Options {
    /// As `--set KEY=VALUE`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        config_file::set(&mut self.0, key, value).map_err(Error::new)
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(toml: &str) -> Result<Self, Error> {
        config_file::parse(toml).map(Self).map_err(Error::new)
    }
}

/// One decision of a pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// Such as `layout/wrap`.
    pub phase: String,
    /// One of those that the pass's page of the manual lists.
    pub code: &'static str,
    /// False where something was left as it is.
    pub is_applied: bool,
    /// Whether TensorFlow itself would fail or go wrong here.
    pub is_warning: bool,
    /// The subject first. One in a function is named `function/node`.
    pub nodes: Vec<String>,
    /// One sentence, for people: its wording may change.
    pub message: String,
}

/// A model after its passes, with the record of what they did.
pub struct Optimized {
    config: Config,
    inputs: Inputs,
    model: Model,
    run: Run,
}

/// Reads a GraphDef, MetaGraph or SavedModel, and runs the passes on it. No plugin is loaded, and nothing is written.
///
/// Unless the options name a target or a clustering pass, the result runs wherever the input ran.
///
/// It fails if the file cannot be read, if the options name what the model lacks, or if a pass cannot finish.
pub fn optimize(path: impl AsRef<Path>, options: &Options) -> Result<Optimized, Error> {
    let path = path.as_ref();
    let config = options.0.clone().for_export();
    config.check().map_err(Error::new)?;
    let model = formats::read_source(path, &config.source()).map_err(Error::new)?;
    if model.recording.is_some() {
        return Err(Error::new(FileError::new(path, SeveralGraphs)));
    }
    let run = run_to_the_end(&model, &config).map_err(|cause| Error::new(FileError::new(path, cause)))?;
    Ok(Optimized { inputs: Inputs::of(Some(path), &model, &config), config, model, run })
}

fn run_to_the_end(model: &Model, config: &Config) -> Result<Run, RunError> {
    run::run(model, config, &AtomicBool::new(false))?.finished()
}

impl Optimized {
    /// In the order in which the decisions were made.
    pub fn remarks(&self) -> impl Iterator<Item = Remark> + '_ {
        let Run { trace, cursor, .. } = &self.run;
        trace.phases.iter().flat_map(move |phase| {
            trace.remarks[phase.remarks.clone()].iter().map(move |remark| Remark {
                phase: phase.path(),
                code: remark.code.id,
                is_applied: !remark.is_missed(),
                is_warning: remark.weight == Weight::Warning,
                nodes: remark.nodes().into_iter().map(|id| cursor.graph.full_name(id)).collect(),
                message: remark.message.clone(),
            })
        })
    }

    /// Writes the result in the format that the name asks for, as `-o` does. A failure leaves an old file whole.
    ///
    /// Returns warnings of what reading has skipped, and of what that format cannot hold. It fails for a folder that
    /// holds a SavedModel other than the input or its earlier export.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        self.write(path.as_ref(), OtherModel::Keep)
    }

    /// [`Self::export`], which replaces another SavedModel too, as `--force` does.
    pub fn force_export(&self, path: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        self.write(path.as_ref(), OtherModel::Replace)
    }

    fn write(&self, path: &Path, other_model: OtherModel) -> Result<Vec<String>, Error> {
        let Self { config, inputs, model, run } = self;
        let output = RunOutput { model, config, run, graph: &run.cursor.graph, strips_weights: false };
        let exported = formats::export_run(output, inputs, path, other_model).map_err(Error::new)?;
        let export_warnings = exported.commit().map_err(Error::new)?;
        Ok([model.warnings.clone(), export_warnings].concat())
    }

    /// Writes the JSON of `--report`.
    pub fn write_report(&self, mut out: impl io::Write) -> io::Result<()> {
        let Self { model, config, run, .. } = self;
        let advice = Advice::find(model, config, run, Effort::Quick, &AtomicBool::new(false), &|_| {});
        report::write(model, run, &advice, &mut out)
    }
}

impl fmt::Debug for Optimized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Optimized").field("source", &self.inputs.source).finish_non_exhaustive()
    }
}
