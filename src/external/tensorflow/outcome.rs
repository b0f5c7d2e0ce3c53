//! What the script has measured, and how to say it.

use std::fmt;

use serde::Deserialize;

use crate::base::words;

#[derive(Debug)]
pub enum Verdict {
    /// With a note on what stood in for which device, if anything did.
    Compared(Box<Outcome>, Option<String>),
    /// The second side does not run in this TensorFlow.
    DoesNotRun { names: [String; 2], cause: String, first_runs: bool },
}

impl Verdict {
    pub(super) fn compared(names: [String; 2], outcome: Outcome, stand_in: Option<String>) -> Self {
        Self::Compared(Box::new(Outcome { names, ..outcome }), stand_in)
    }

    pub fn agrees(&self) -> bool {
        matches!(self, Self::Compared(outcome, _) if outcome.agrees())
    }

    /// The time of a run of each side, if they agree.
    pub fn seconds(&self) -> Option<[f64; 2]> {
        match self {
            Self::Compared(outcome, _) if outcome.agrees() => Some(outcome.seconds),
            _ => None,
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Compared(outcome, _) => outcome.warnings(),
            Self::DoesNotRun { .. } => Vec::new(),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compared(outcome, None) => outcome.fmt(f),
            Self::Compared(outcome, Some(stand_in)) => write!(f, "{outcome}\n{stand_in}"),
            Self::DoesNotRun { names: [a, b], cause, first_runs } => {
                let first = if *first_runs { format!("though {a} does") } else { format!("and nor does {a}") };
                writeln!(f, "{b} does not run in this TensorFlow, {first}")?;
                writeln!(f, "{cause}")?;
                write!(f, "if it is meant for a GPU that is not here, --target gpu lets the CPU stand in")
            }
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Outcome {
    #[serde(skip)]
    names: [String; 2],
    pub has_gpu: bool,
    version: String,
    /// How the inputs were made.
    inputs: String,
    outputs: Vec<TensorDifference>,
    /// The median time of a run, for each side.
    seconds: [f64; 2],
    /// Whether other inputs hardly move any output.
    is_insensitive: bool,
    /// Whether the first side differs from itself.
    is_random: bool,
    first_difference: Option<TensorDifference>,
}

#[derive(Debug, Deserialize)]
struct TensorDifference {
    name: String,
    agrees: bool,
    /// Set if the two tensors cannot be subtracted.
    mismatch: Option<String>,
    difference: f64,
    /// As a share of the largest value.
    relative: f64,
    tolerance: f64,
}

impl fmt::Display for TensorDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, difference, relative, tolerance, .. } = self;
        match &self.mismatch {
            Some(mismatch) => write!(f, "{name}: {mismatch}"),
            None if *difference == 0.0 => write!(f, "0, in {name}"),
            None => write!(
                f,
                "{difference:.1e} in {name}, which is {relative:.1e} of its largest value ({tolerance:.0e} is allowed)"
            ),
        }
    }
}

impl Outcome {
    fn agrees(&self) -> bool {
        self.outputs.iter().all(|output| output.agrees)
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_insensitive && self.agrees() {
            let warning = "the outputs hardly depend on the inputs, so their agreement proves little; try real inputs";
            warnings.push(warning.to_owned());
        }
        if self.is_random {
            let [first, _] = &self.names;
            warnings
                .push(format!("{first} gives other values each time it runs, so the two cannot be expected to agree"));
        }
        warnings
    }

    /// Of several that are equally bad, the first.
    fn worst_output(&self) -> Option<&TensorDifference> {
        let outputs = self.outputs.iter().rev();
        outputs.max_by_key(|output| (!output.agrees, output.mismatch.is_some(), output.relative.to_bits()))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b] = &self.names;
        let outputs = words::count(self.outputs.len(), "output");
        match self.outputs.iter().filter(|output| !output.agrees).count() {
            0 => writeln!(f, "{a} and {b} agree in {outputs}, on {}", self.inputs)?,
            count => writeln!(f, "{a} and {b} differ in {count} of {outputs}, on {}", self.inputs)?,
        }
        if let Some(worst) = self.worst_output() {
            writeln!(f, "largest difference: {worst}")?;
        }
        if let Some(first) = &self.first_difference {
            writeln!(f, "first tensor that differs: {first}")?;
        }
        let [first, second] = self.seconds.map(|seconds| seconds * 1e3);
        write!(
            f,
            "a run takes {first:.2} ms for {a} and {second:.2} ms for {b}, in TensorFlow {} without its own rewrites",
            self.version
        )
    }
}
