//! Shows graphs that something else made, as a pass: a second model, or a folder of dumps.
//!
//! Each graph becomes a phase, whose rewrites turn the graph before into it, one group of differences at a time. The
//! graphs are taken as they are, so nothing is verified, and no other pass runs beside this one.
//!
//! ```text
//! first dump: x → Identity → y    second dump: x → y    gives one rewrite, which removes the Identity
//! ```

mod marks;

use std::{mem, sync::Arc};

use foldhash::HashMap;

use self::marks::ClusterMarks;
use super::{
    pass::{Job, Pass},
    settings::{Field, PassSettings, defaults},
};
use crate::{
    base::{words, words::intern},
    engine::{
        diff::{DiffOptions, Matching, Pairing, Part, Replayer, RewriteDescription, Side, Summary},
        ir::{Model, NodeId, Problem, ReadError, Snapshot, problems},
        trace::{Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject, Swap},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        /// This is one group of differences between the two graphs.
        DIFFERS "differs" Routine "The graphs differ here",
        /// This gives the nodes, transposes and clusters before and after, or a difference that is in no node.
        SUMMARY "summary" Routine "What the two graphs come to",
        /// A dump cannot be read, or its graph has a problem. The next dump is compared with the last good one.
        UNUSABLE "dump-unusable" Warning "A dump is left out",
    }
}

/// For a model that comes with a second one.
pub static COMPARE: Pass = Pass {
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    why_untouched: |_| Some("It is the same in both graphs.".to_owned()),
    ..Pass::new(PassInfo::new("compare", "Comparison", Stage::Replay), run)
};

/// For a folder of dumps. Most of Grappler's dumps repeat the dump before.
pub static DUMPS: Pass = Pass {
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    why_untouched: |_| Some("It is the same in every dump.".to_owned()),
    ..Pass::new(PassInfo { skips_idle_phases: true, ..PassInfo::new("dumps", "Dumps", Stage::Replay) }, run)
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The attributes, and `device`, that count for no difference between two graphs.
    pub ignore: Vec<String>,
}

impl PassSettings for Settings {
    /// `ignore` is an option of its own.
    fn fields(&mut self) -> Vec<Field<'_>> {
        Vec::new()
    }
}

/// Why the graph of a snapshot cannot be shown.
#[derive(Debug, thiserror::Error)]
enum SnapshotError {
    #[error("{0}")]
    Unreadable(ReadError),
    #[error("{}", .0.message)]
    Malformed(Problem),
}

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
struct CannotCompare {
    file: String,
    cause: SnapshotError,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Compare,
    Dumps,
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mode = if job.pass == &COMPARE { Mode::Compare } else { Mode::Dumps };
    let snapshots = job.model.recording.as_ref().map_or(&[][..], |recording| &recording.snapshots);
    let first = Side::with_all_functions(job.model, job.endpoints);
    let mut replay =
        Replay { job, mode, summary: Summary::of(&first), first, marks: ClusterMarks::default(), differing: 0 };
    let mut occurrences = HashMap::<&str, usize>::default();
    for snapshot in snapshots {
        recorder.check_cancelled()?;
        let occurrence = occurrences.entry(snapshot.title()).or_default();
        *occurrence += 1;
        recorder.given_phase(phase_info(mode, &**snapshot, *occurrence), |recorder| {
            let idle_note = replay.show(&**snapshot, recorder)?;
            Ok((idle_note.to_owned(), replay.summary.tally))
        })?;
    }
    recorder.summarize_pass(match mode {
        Mode::Compare if replay.differing > 0 => "they differ".to_owned(),
        Mode::Compare => "the same".to_owned(),
        Mode::Dumps => format!("{} of {} differ", replay.differing, snapshots.len()),
    });
    Ok(())
}

/// `occurrence` counts the snapshots with this title from 1, since Grappler runs an optimizer more than once.
fn phase_info(mode: Mode, snapshot: &dyn Snapshot, occurrence: usize) -> PhaseInfo {
    let title = match occurrence {
        1 => intern(snapshot.title()),
        _ => intern(&format!("{} {occurrence}", snapshot.title())),
    };
    let name = title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    let file = snapshot.file();
    let (short_title, what) = match mode {
        Mode::Compare => ("Second", format!("Turns the graph into that of {file}")),
        Mode::Dumps => (title, format!("The graph of {file}, held against the dump before it")),
    };
    let purpose = format!("{what}. Each step is one group of differences.");
    PhaseInfo { name: intern(&name), title, short_title, purpose: intern(&purpose) }
}

/// `None` if the snapshot repeats the graph before it.
fn read(snapshot: &dyn Snapshot) -> Result<Option<Arc<Model>>, SnapshotError> {
    let Some(model) = snapshot.read().map_err(SnapshotError::Unreadable)? else { return Ok(None) };
    match problems(&model.graph, &model.library).into_iter().next() {
        Some(problem) => Err(SnapshotError::Malformed(problem)),
        None => Ok(Some(model)),
    }
}

struct Replay<'a> {
    job: Job<'a>,
    mode: Mode,
    first: Side<'a>,
    /// Describes the graph that was adopted last.
    summary: Summary,
    marks: ClusterMarks,
    /// How many snapshots have differed from the graph before them.
    differing: usize,
}

impl Replay<'_> {
    /// Records the phase of one snapshot. Returns what to say if it has no rewrites.
    fn show(&mut self, snapshot: &dyn Snapshot, recorder: &mut Recorder) -> Result<&'static str, Halt> {
        match read(snapshot) {
            Ok(Some(model)) => {
                let rewrites = self.adopt(&model, recorder)?;
                if rewrites > 0 {
                    self.differing += 1;
                }
                Ok("no change")
            }
            Ok(None) => Ok("no change"),
            Err(cause) if self.mode == Mode::Compare => {
                Err(Halt::failed(CannotCompare { file: snapshot.file(), cause }))
            }
            Err(cause) => {
                let message = format!("{} is left out: {cause}.", snapshot.file());
                recorder.remark(Remark::missed(&codes::UNUSABLE, Subject::Graph, message));
                Ok("left out")
            }
        }
    }

    /// Turns the recorder's graph into that of `model`. Returns the number of rewrites.
    fn adopt(&mut self, model: &Model, recorder: &mut Recorder) -> Result<usize, Halt> {
        let side = Side::with_all_functions(model, self.job.endpoints);
        let options = DiffOptions { ignored: &self.job.settings::<Settings>().ignore, ..DiffOptions::default() };
        let matching = Matching::new(&recorder.graph, &side.state.graph, options);
        let pairing = Pairing { before: recorder, after: &side.state, matching: &matching, options };
        for clause in self.summarize(pairing, &side) {
            recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, words::sentence(&clause)));
        }

        let opening = match self.mode {
            Mode::Compare => "The second graph has",
            Mode::Dumps => "This dump has",
        };
        Replayer { after: &side.state, matching, options }.record(
            recorder,
            |patch, RewriteDescription { nodes, clauses }| {
                for &id in &nodes {
                    self.marks.update(patch, id);
                }
                Remark::applied(&codes::DIFFERS, Subject::group(nodes), format!("{opening} {clauses}."))
            },
        )
    }

    /// Makes `side` the graph that was adopted last. Returns clauses on how it differs as a whole.
    fn summarize(&mut self, pairing: Pairing, side: &Side) -> Vec<String> {
        let after = Summary::of(side);
        let before = mem::replace(&mut self.summary, after);
        let mut clauses = vec![Swap { before, after }.to_string()];

        let differs_only_in_device =
            |&id: &NodeId| pairing.matching.before(id).is_some_and(|old| pairing.parts(old, id) == [Part::Device]);
        let moved = side.state.graph.ids().filter(differs_only_in_device).count();
        if moved > 1 {
            let nodes = words::count(moved, "node");
            clauses.push(format!("{nodes} differ only in their device; ignore devices to see the rest"));
        }
        if self.mode == Mode::Compare {
            clauses.extend(pairing.others(&self.first, side));
        }
        clauses
    }
}
