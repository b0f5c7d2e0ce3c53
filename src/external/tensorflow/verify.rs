//! Runs two models, and compares what they give.

use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;

use super::{
    error::{ModelFault, TensorflowError},
    job,
    outcome::{Outcome, Verdict},
    request::{Request, Side},
    script::Python,
};
use crate::engine::{driver::Config, ir::Target};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Compared(Outcome),
    /// For each side that does not run, the cause. It names the node if TensorFlow does.
    #[serde(rename = "stuck")]
    DidNotRun {
        causes: [Option<String>; 2],
        has_gpu: bool,
    },
}

/// `config` gives the signature, the fetches and the feeds' shapes.
///
/// Only the second side is under test. The first says which values are right, so if it does not run as it is, it is run
/// in any way that works. The second gets that help only if it is meant for a GPU and there is none.
pub fn verify(
    sides: [&Side; 2],
    config: &Config,
    request: &Request,
    cancelled: &AtomicBool,
) -> Result<Verdict, TensorflowError> {
    let must_stop = || cancelled.load(Ordering::Relaxed);
    let python = Python::new(&request.python, &must_stop)?;
    let job = job::describe(sides, config, request, python.scratch())?;

    let names = sides.map(|side| side.name.clone());
    let is_for_gpu = matches!(request.target, Some(Target::Gpus(_)));
    let ([first_failure, second_failure], has_gpu) = match python.ask("verify", &job, &[])? {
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

    // Only oneDNN has NCHW kernels for a CPU, and TensorFlow reads its variable once for a process.
    let stand_in = ["PASSLENS_STAND_IN", "TF_ENABLE_ONEDNN_OPTS"].map(|variable| (variable, "1".to_owned()));
    let outcome = match python.ask("verify", &job, &stand_in)? {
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
