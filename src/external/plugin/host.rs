//! Runs a plugin in a child process, so that nothing it does can end ours.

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

use itertools::Itertools;

use super::{graphs, protocol, protocol::Event};
use crate::{
    engine::{
        ir::{Graph, Model, wire},
        passes::plugin::{Answer, Item, Limits, Optimizer, Registration},
        trace::{Halt, Question},
    },
    external::process,
    formats,
    formats::Encoding,
};

/// Of what a plugin prints, this much of the end is kept.
const PRINTED_BYTES: i64 = 2000;

/// A shared library that the user has named. It is loaded anew for each call, so a rebuilt one is picked up.
#[derive(Debug)]
pub struct Library {
    path: PathBuf,
    /// The `passlens` binary.
    program: PathBuf,
}

/// What a child has left behind.
#[derive(Default)]
struct Record {
    registration: Option<Registration>,
    questions: Vec<Question>,
    printed: String,
}

fn failed(error: io::Error) -> Halt {
    Halt::failed(format!("cannot run it in a child process: {error}"))
}

impl Library {
    /// `program` is `None` for the one that is running.
    pub fn named(path: &Path, program: Option<&Path>) -> Result<Arc<dyn Optimizer>, String> {
        let found = fs::metadata(path).and_then(|found| match found.is_dir() {
            true => Err(io::Error::other("it is a folder; name the library in it")),
            // A bare name would be looked for among the system's libraries.
            false => Ok(Self {
                path: std::path::absolute(path)?,
                program: program.map_or_else(std::env::current_exe, |own| Ok(own.into()))?,
            }),
        });
        found
            .map(|library| Arc::new(library) as _)
            .map_err(|error| format!("{}: cannot load it as a plugin: {error}", path.display()))
    }

    /// `None` if the time is up.
    fn wait(&self, folder: &Path, log: &File, limits: Limits) -> Result<Option<ExitStatus>, Halt> {
        let mut command = Command::new(&self.program);
        // The child ends when its input does, so it cannot outlive us.
        command.arg(protocol::ARGUMENT).args([&self.path, folder]).stdin(Stdio::piped());
        command.stdout(log.try_clone().map_err(failed)?).stderr(log.try_clone().map_err(failed)?);
        let (start, is_cancelled) = (Instant::now(), || limits.cancelled.load(Ordering::Relaxed));
        let status = process::run(&mut command, || is_cancelled() || start.elapsed() > limits.time).map_err(failed)?;
        if is_cancelled() { Err(Halt::Cancelled) } else { Ok(status) }
    }

    fn call(&self, folder: &Path, limits: Limits, record: &mut Record) -> Result<(), Halt> {
        let mut log = tempfile::tempfile_in(folder).map_err(failed)?;
        let status = self.wait(folder, &log, limits)?;
        record.printed = end_of(&mut log).map_err(failed)?;

        let (mut place, mut verdict) = ("before it was loaded".to_owned(), None);
        let events = fs::read(folder.join(protocol::EVENTS)).unwrap_or_default();
        for event in serde_json::Deserializer::from_slice(&events).into_iter().map_while(Result::ok) {
            match event {
                Event::Entered(entered) => place = entered,
                Event::Registered(registration) => record.registration = Some(registration),
                Event::Asked(question) => record.questions.push(question),
                Event::Failed(cause) => verdict = Some(Err(cause)),
                Event::Finished => verdict = Some(Ok(())),
            }
        }
        let outcome = verdict.unwrap_or_else(|| {
            let ending = match status {
                None => format!(
                    "it was stopped {place}, at the time limit of {} s (plugin.timeout)",
                    limits.time.as_secs_f64()
                ),
                Some(status) if status.code().is_none() => format!("it crashed {place}, with {status}"),
                Some(status) => format!("it ended its process {place}, with {status}"),
            };
            Err(ending
                + &record
                    .questions
                    .last()
                    .map(|last| format!("; its last question was {}", last.function))
                    .unwrap_or_default())
        });
        let last_words = record.printed.lines().tail(3).map(|line| format!("\n{line}")).join("");
        outcome.map_err(|cause| {
            Halt::failed(if last_words.is_empty() { cause } else { format!("{cause}. It printed:{last_words}") })
        })
    }

    /// Returns the result, and the names of its new functions.
    fn exchange(
        &self,
        model: &Model,
        graph: &Graph,
        item: &Item,
        limits: Limits,
        record: &mut Record,
    ) -> Result<(Option<Model>, Vec<String>), Halt> {
        let (folder, mut given) = (process::scratch_folder().map_err(failed)?, Vec::new());
        formats::encode_graph(model, graph, Encoding::Binary, &mut given).map_err(failed)?;
        fs::write(folder.path().join(protocol::GRAPH), &given).map_err(failed)?;
        fs::write(folder.path().join(protocol::ITEM), serde_json::to_vec(item).map_err(|error| failed(error.into()))?)
            .map_err(failed)?;
        self.call(folder.path(), limits, record)?;
        let returned = match fs::read(folder.path().join(protocol::RESULT)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((None, Vec::new())),
            read => bytes::Bytes::from(read.map_err(failed)?),
        };
        if wire::try_fields(&returned).all(|field| field.is_ok_and(|field| field.number != formats::NODE)) {
            return Err(Halt::failed(
                "it answered OK with an empty graph; the answer for no change is ABORTED".to_owned(),
            ));
        }
        let parse = |bytes| {
            formats::parse_graph(&bytes).map_err(|cause| Halt::failed(format!("its result is no GraphDef: {cause}")))
        };
        let (own, result) = (parse(returned.clone())?, parse(graphs::with_library_of(&returned, &given).into())?);
        let names = own.library.functions().iter().map(|function| &function.signature.name);
        let new_functions = names.filter(|name| result.library.get(name).is_none()).cloned().collect();
        Ok((Some(result), new_functions))
    }
}

fn end_of(log: &mut File) -> io::Result<String> {
    let (is_cut, mut end) = (log.metadata()?.len() > PRINTED_BYTES as u64, Vec::new());
    log.seek(if is_cut { SeekFrom::End(-PRINTED_BYTES) } else { SeekFrom::Start(0) })?;
    log.take(PRINTED_BYTES as u64).read_to_end(&mut end)?;
    Ok(format!("{}{}", if is_cut { "…" } else { "" }, String::from_utf8_lossy(&end).trim()))
}

impl Optimizer for Library {
    fn path(&self) -> &Path {
        &self.path
    }

    fn register(&self, limits: Limits) -> Result<Registration, Halt> {
        if !cfg!(target_os = "linux") {
            return Err(Halt::failed("plugins are hosted on Linux only".to_owned()));
        }
        let mut record = Record::default();
        self.call(process::scratch_folder().map_err(failed)?.path(), limits, &mut record)?;
        record.registration.ok_or_else(|| Halt::failed("it did not register".to_owned()))
    }

    fn optimize(&self, model: &Model, graph: &Graph, item: &Item, limits: Limits) -> Answer {
        let mut record = Record::default();
        let (result, new_functions) = match self.exchange(model, graph, item, limits, &mut record) {
            Ok((result, new_functions)) => (Ok(result), new_functions),
            Err(halt) => (Err(halt), Vec::new()),
        };
        Answer { result, questions: record.questions, printed: record.printed, new_functions }
    }
}
