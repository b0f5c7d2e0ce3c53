//! Runs a plugin in a child process, so that nothing the plugin does can end our process.

use std::{
    fs,
    fs::File,
    io,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::{Arc, atomic::Ordering},
    time::Instant,
};

use bytes::Bytes;

use super::{
    error::{ChildFailure, EarlyEnd, HostError, LoadError},
    graphs, protocol,
    protocol::Event,
};
use crate::{
    engine::{
        ir::{Graph, Model, wire},
        passes::plugin::{Answer, Item, Limits, Optimizer, Registration},
        trace::{Halt, Question},
    },
    external::process,
    formats,
    formats::{Encoding, fields::graph_def},
};

/// Of what a plugin prints, this much of the end is kept.
const PRINTED_BYTES: i64 = 2000;

/// A shared library that the user has named. It is loaded anew for each call, so a rebuilt library is picked up.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    /// The `passlens` binary.
    program: PathBuf,
}

/// What a child has told us. It is kept also if the child fails.
#[derive(Default)]
struct Transcript {
    registration: Option<Registration>,
    questions: Vec<Question>,
    printed: String,
}

/// The graph that a plugin has returned.
struct Optimized {
    model: Model,
    /// The functions that only the plugin's result has.
    new_functions: Vec<String>,
}

fn cannot_run(error: io::Error) -> Halt {
    Halt::failed(HostError::Process(error))
}

impl Library {
    /// `program` is the `passlens` binary, or `None` for the program that is running.
    pub fn open(path: &Path, program: Option<&Path>) -> Result<Arc<dyn Optimizer>, LoadError> {
        let unreadable = |cause| LoadError::Unreadable { path: path.to_owned(), cause };
        if fs::metadata(path).map_err(unreadable)?.is_dir() {
            return Err(LoadError::Folder { path: path.to_owned() });
        }
        // A bare name would be looked for among the system's libraries.
        let path = std::path::absolute(path).map_err(unreadable)?;
        let program = match program {
            Some(program) => program.to_owned(),
            None => std::env::current_exe().map_err(unreadable)?,
        };
        Ok(Arc::new(Self { path, program }))
    }

    /// Returns `None` if the child was killed, since its time was up or the run was cancelled.
    fn spawn_and_wait(&self, folder: &Path, log: &File, limits: Limits) -> io::Result<Option<ExitStatus>> {
        let mut command = Command::new(&self.program);
        // The child ends when its input does, so it cannot outlive us.
        command.arg(protocol::ARGUMENT).args([&self.path, folder]).stdin(Stdio::piped());
        command.stdout(log.try_clone()?).stderr(log.try_clone()?);
        let start = Instant::now();
        process::run(&mut command, || limits.cancelled.load(Ordering::Relaxed) || start.elapsed() > limits.time)
    }

    /// Runs a child on what `folder` holds.
    fn call(&self, folder: &Path, limits: Limits, transcript: &mut Transcript) -> Result<(), Halt> {
        let mut log = tempfile::tempfile_in(folder).map_err(cannot_run)?;
        let status = self.spawn_and_wait(folder, &log, limits).map_err(cannot_run)?;
        if limits.cancelled.load(Ordering::Relaxed) {
            return Err(Halt::Cancelled);
        }
        transcript.printed = end_of(&mut log).map_err(cannot_run)?;
        if let Err(failure) = transcript.read_events(folder, status, limits) {
            let last_lines = process::last_lines(&transcript.printed);
            return Err(Halt::failed(HostError::Child { failure, last_lines }));
        }
        Ok(())
    }

    /// Returns `None` if the plugin says that nothing changed.
    fn optimize_in_child(
        &self,
        model: &Model,
        graph: &Graph,
        item: &Item,
        limits: Limits,
        transcript: &mut Transcript,
    ) -> Result<Option<Optimized>, Halt> {
        let folder = process::scratch_folder().map_err(cannot_run)?;
        let given = write_request(folder.path(), model, graph, item).map_err(cannot_run)?;
        self.call(folder.path(), limits, transcript)?;
        match fs::read(folder.path().join(protocol::RESULT)) {
            Ok(returned) => parse_result(&returned.into(), &given).map(Some).map_err(Halt::failed),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(cannot_run(error)),
        }
    }
}

impl Transcript {
    /// Takes in the events of a child that has ended with `status`, and returns the child's outcome.
    fn read_events(&mut self, folder: &Path, status: Option<ExitStatus>, limits: Limits) -> Result<(), ChildFailure> {
        let mut place = "before it was loaded".to_owned();
        let mut outcome = None;
        let events = fs::read(folder.join(protocol::EVENTS)).unwrap_or_default();
        for event in serde_json::Deserializer::from_slice(&events).into_iter().map_while(Result::ok) {
            match event {
                Event::Entered(entered) => place = entered,
                Event::Registered(registration) => self.registration = Some(registration),
                Event::Asked(question) => self.questions.push(question),
                Event::Failed(message) => outcome = Some(Err(ChildFailure::Reported(message))),
                Event::Finished => outcome = Some(Ok(())),
            }
        }
        if let Some(outcome) = outcome {
            return outcome;
        }
        let end = match status {
            None => EarlyEnd::TimedOut { place, limit: limits.time },
            Some(status) if status.code().is_none() => EarlyEnd::Crashed { place, status },
            Some(status) => EarlyEnd::Exited { place, status },
        };
        Err(match self.questions.last() {
            Some(question) => ChildFailure::EndedAfterQuestion { end, function: question.function.clone() },
            None => ChildFailure::Ended(end),
        })
    }
}

/// Writes the files that a child reads, and returns the graph's bytes.
fn write_request(folder: &Path, model: &Model, graph: &Graph, item: &Item) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    formats::encode_graph(model, graph, Encoding::Binary, &mut bytes)?;
    fs::write(folder.join(protocol::GRAPH), &bytes)?;
    fs::write(folder.join(protocol::ITEM), serde_json::to_vec(item)?)?;
    Ok(bytes)
}

/// The plugin got functions without bodies, so its nodes are put together with the functions that we had.
fn parse_result(returned: &Bytes, given: &[u8]) -> Result<Optimized, HostError> {
    if wire::try_fields(returned).all(|field| field.is_ok_and(|field| field.number != graph_def::NODE)) {
        return Err(HostError::EmptyResult);
    }
    let returned_library = formats::parse_library(returned).map_err(HostError::BadResult)?;
    let model = formats::parse_graph(&graphs::with_library_of(returned, given).into()).map_err(HostError::BadResult)?;
    let names = returned_library.functions().iter().map(|function| &function.signature.name);
    let new_functions = names.filter(|name| model.library.get(name).is_none()).cloned().collect();
    Ok(Optimized { model, new_functions })
}

fn end_of(log: &mut File) -> io::Result<String> {
    let is_cut = log.metadata()?.len() > PRINTED_BYTES as u64;
    log.seek(if is_cut { SeekFrom::End(-PRINTED_BYTES) } else { SeekFrom::Start(0) })?;
    let mut end = Vec::new();
    log.take(PRINTED_BYTES as u64).read_to_end(&mut end)?;
    let ellipsis = if is_cut { "…" } else { "" };
    Ok(format!("{ellipsis}{}", String::from_utf8_lossy(&end).trim()))
}

impl Optimizer for Library {
    fn path(&self) -> &Path {
        &self.path
    }

    fn register(&self, limits: Limits) -> Result<Registration, Halt> {
        if !cfg!(target_os = "linux") {
            return Err(Halt::failed(HostError::NotLinux));
        }
        let folder = process::scratch_folder().map_err(cannot_run)?;
        let mut transcript = Transcript::default();
        self.call(folder.path(), limits, &mut transcript)?;
        transcript.registration.ok_or_else(|| Halt::failed(HostError::NotRegistered))
    }

    fn optimize(&self, model: &Model, graph: &Graph, item: &Item, limits: Limits) -> Answer {
        let mut transcript = Transcript::default();
        let (result, new_functions) = match self.optimize_in_child(model, graph, item, limits, &mut transcript) {
            Ok(Some(Optimized { model, new_functions })) => (Ok(Some(model)), new_functions),
            Ok(None) => (Ok(None), Vec::new()),
            Err(halt) => (Err(halt), Vec::new()),
        };
        Answer { result, questions: transcript.questions, printed: transcript.printed, new_functions }
    }
}
