//! What the script has measured, and how to say it.

use std::fmt;

use serde::Deserialize;

use crate::base::words;

/// How the script runs the two sides.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// In the user's TensorFlow with no switch set, and on the devices that the graphs name.
    AsItIs,
    /// With oneDNN, and on any device.
    StandIn,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::AsItIs => "as-it-is",
            Self::StandIn => "stand-in",
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Answer(Answer),
    NoTensorflow(String),
    Failed(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Compared(Outcome),
    /// For each side that does not run, the cause. It names the node if TensorFlow does.
    Stuck {
        causes: [Option<String>; 2],
        has_gpu: bool,
    },
}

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

    pub fn warnings(&self) -> Vec<String> {
        match self {
            Self::Compared(outcome, _) => outcome.warnings().collect(),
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
    outputs: Vec<Compared>,
    /// The median time of a run, for each side.
    seconds: [f64; 2],
    /// Whether other inputs hardly move any output.
    is_insensitive: bool,
    /// Whether the first side differs from itself.
    is_random: bool,
    first_difference: Option<Compared>,
}

#[derive(Debug, Deserialize)]
struct Compared {
    name: String,
    agrees: bool,
    /// Set if the two cannot be subtracted.
    mismatch: Option<String>,
    difference: f64,
    /// As a share of the largest value.
    relative: f64,
    tolerance: f64,
}

impl fmt::Display for Compared {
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

    fn warnings(&self) -> impl Iterator<Item = String> {
        let insensitive = "the outputs hardly depend on the inputs, so their agreement proves little; try real inputs";
        let random =
            format!("{} gives other values each time it runs, so the two cannot be expected to agree", self.names[0]);
        (self.is_insensitive && self.agrees())
            .then(|| insensitive.to_owned())
            .into_iter()
            .chain(self.is_random.then_some(random))
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([a, b], outputs) = (&self.names, words::count(self.outputs.len(), "output"));
        match self.outputs.iter().filter(|output| !output.agrees).count() {
            0 => writeln!(f, "{a} and {b} agree in {outputs}, on {}", self.inputs)?,
            count => writeln!(f, "{a} and {b} differ in {count} of {outputs}, on {}", self.inputs)?,
        }
        let rank = |output: &&Compared| (!output.agrees, output.mismatch.is_some(), output.relative.to_bits());
        self.outputs
            .iter()
            .rev()
            .max_by_key(rank)
            .iter()
            .try_for_each(|worst| writeln!(f, "largest difference: {worst}"))?;
        self.first_difference.iter().try_for_each(|first| writeln!(f, "first tensor that differs: {first}"))?;
        let [first, second] = self.seconds.map(|seconds| seconds * 1e3);
        write!(
            f,
            "a run takes {first:.2} ms for {a} and {second:.2} ms for {b}, in TensorFlow {} without its own rewrites",
            self.version
        )
    }
}
