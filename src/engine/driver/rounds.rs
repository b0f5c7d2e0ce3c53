//! Runs passes one after the other, and those of `inference` again and again until they change nothing.
//!
//! One round is often not enough. A branch that `simplify` has chosen is a call to inline, and a variable that only the
//! other branch wrote can then be frozen.

use crate::engine::{
    passes::{pass::Pass, registry::INFERENCE},
    trace::{Halt, Recorder},
};

/// Each round can resolve one more level of nested branches. Only a recursion on constants needs more than these.
const MAX_ROUNDS: usize = 32;

#[derive(Debug, thiserror::Error)]
#[error(
    "the passes of inference still change the graph after {MAX_ROUNDS} rounds; name them in another order to run each once"
)]
struct Endless;

pub fn run_in_order(
    passes: &[&'static Pass],
    recorder: &mut Recorder,
    run_pass: impl Fn(&'static Pass, &mut Recorder) -> Result<(), Halt>,
) -> Result<(), Halt> {
    for (index, &pass) in passes.iter().enumerate() {
        recorder.begin_pass(pass);
        run_pass(pass, recorder)?;
        if passes[..=index].ends_with(INFERENCE) {
            repeat_inference(recorder, &run_pass)?;
        }
    }
    Ok(())
}

fn repeat_inference(
    recorder: &mut Recorder,
    run_pass: impl Fn(&'static Pass, &mut Recorder) -> Result<(), Halt>,
) -> Result<(), Halt> {
    let trace = recorder.trace();
    let mut idle_in_a_row = trace.passes.iter().rev().take_while(|record| trace.rewrites_of(record).is_empty()).count();
    for &pass in INFERENCE.iter().cycle().take(MAX_ROUNDS * INFERENCE.len()) {
        if idle_in_a_row >= INFERENCE.len() {
            return Ok(());
        }
        recorder.begin_repeat(pass);
        run_pass(pass, recorder)?;
        idle_in_a_row = if recorder.end_repeat() { 0 } else { idle_in_a_row + 1 };
    }
    Err(Halt::failed(Endless))
}
