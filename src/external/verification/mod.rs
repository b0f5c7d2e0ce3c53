//! Runs two models in the user's own TensorFlow, and compares what they give.
//!
//! We read the models and say what to feed and fetch. `assets/verify.py` only runs graphs and measures.

mod error;
mod job;
mod outcome;
mod request;
mod script;
mod setup;

use std::sync::atomic::AtomicBool;

use self::script::{Answer, Mode, Script};
pub use self::{
    error::{ModelFault, VerifyError},
    outcome::Verdict,
    request::{Request, Side},
};
use super::process;
use crate::engine::{driver::Config, ir::Target};

pub const DEFAULT_PYTHON: &str = "python3";

/// `config` gives the signature, the fetches and the feeds' shapes.
///
/// Only the second side is under test. The first says which values are right, so if it does not run as it is, it is run
/// in any way that works. The second gets that help only if it is meant for a GPU and there is none.
pub fn verify(
    sides: [&Side; 2],
    config: &Config,
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Verdict, VerifyError> {
    let folder = process::scratch_folder().map_err(VerifyError::TemporaryFile)?;
    let script = Script { python: &request.python, folder: folder.path(), cancelled };
    script.install(&job::describe(sides, config, request, folder.path())?)?;

    let names = sides.map(|side| side.name.clone());
    let is_for_gpu = matches!(request.target, Some(Target::Gpus(_)));
    let ([first_failure, second_failure], has_gpu) = match script.run(Mode::AsItIs)? {
        Answer::Compared(outcome) if is_for_gpu && !outcome.has_gpu => {
            let note = "there is no GPU here, so the CPU stood in for one".to_owned();
            return Ok(Verdict::compared(names, outcome, Some(note)));
        }
        Answer::Compared(outcome) => return Ok(Verdict::compared(names, outcome, None)),
        Answer::DidNotRun { causes, has_gpu } => (causes, has_gpu),
    };
    let first_runs = first_failure.is_none();
    let may_help_second = is_for_gpu && !has_gpu;
    if first_runs
        && !may_help_second
        && let Some(cause) = second_failure
    {
        return Ok(Verdict::DoesNotRun { names, cause, first_runs });
    }

    let outcome = match script.run(Mode::StandIn)? {
        Answer::Compared(outcome) => outcome,
        Answer::DidNotRun { causes: [Some(cause), _], .. } => return Err(sides[0].error(ModelFault::DoesNotRun(cause))),
        Answer::DidNotRun { causes: [None, cause], .. } => {
            return Ok(Verdict::DoesNotRun { names, cause: cause.unwrap_or_default(), first_runs });
        }
    };
    let reason = match second_failure {
        Some(cause) if !may_help_second => return Ok(Verdict::DoesNotRun { names, cause, first_runs }),
        Some(_) => "there is no GPU here".to_owned(),
        None => format!("{} does not run here as it is, though {} does", names[0], names[1]),
    };
    let note = format!("{reason}, so both were compared on the CPU, with oneDNN standing in and their devices ignored");
    Ok(Verdict::compared(names, outcome, Some(note)))
}
