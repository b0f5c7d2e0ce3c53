//! Reads a `STEP` of the command line: `pass`, `pass/phase`, or the number of a rewrite.

use super::{Phase, Step, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedStep {
    pub step: Step,
    pub kind: StepKind,
}

/// What the user has named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The end of the pass with this index.
    Pass(usize),
    /// The end of a phase.
    Phase,
    /// One rewrite. The number 0 is the original.
    Rewrite,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StepError {
    #[error("there is no rewrite {number}: the run made {made}")]
    NoSuchRewrite { number: usize, made: usize },
    #[error("`{typed}` is not a step of this run; give one of {}or the number of a rewrite", each_with_comma(known))]
    Unknown { typed: String, known: Vec<String> },
}

fn each_with_comma(names: &[String]) -> String {
    names.iter().map(|name| format!("{name}, ")).collect()
}

impl Trace {
    pub fn find_step(&self, typed: &str) -> Result<NamedStep, StepError> {
        let wanted = typed.trim().to_lowercase().replace('_', "-");
        if let Ok(number) = wanted.parse::<usize>() {
            let step = match number {
                0 => Step::ORIGINAL,
                _ if number <= self.rewrites.len() => self.step_of_rewrite(number - 1),
                _ => return Err(StepError::NoSuchRewrite { number, made: self.rewrites.len() }),
            };
            return Ok(NamedStep { step, kind: StepKind::Rewrite });
        }
        if let Some(index) = self.passes.iter().position(|record| record.pass.name == wanted) {
            return Ok(NamedStep { step: self.last_step_of(&self.passes[index]), kind: StepKind::Pass(index) });
        }
        if let Some(phase) = self.phases.iter().find(|phase| phase.path() == wanted) {
            return Ok(NamedStep { step: phase.last_step(), kind: StepKind::Phase });
        }
        let passes = self.passes.iter().map(|record| record.pass.name.to_owned());
        Err(StepError::Unknown {
            typed: typed.to_owned(),
            known: passes.chain(self.phases.iter().map(Phase::path)).collect(),
        })
    }
}
