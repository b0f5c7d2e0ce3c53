//! Shows graphs that something else made, as a pass: a second model, or a folder of dumps.
//!
//! Each graph becomes a phase, whose rewrites turn the graph before into it, one group of differences at a time. The
//! graphs are taken as they are, so nothing is verified.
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
        infer::stored_clusters::marked_clusters,
        ir::{Graph, Model, NodeId, Problem, ReadError, Snapshot, problems},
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

pub mod real_codes {
    crate::engine::trace::codes! {
        /// TensorFlow's own pass made the same of this graph as ours did, so our steps and reasons hold for the real run.
        AGREES "agrees" Routine "TensorFlow agrees",
        /// TensorFlow's own pass made something else of this graph than ours did. The remark has the nodes that differ.
        DISAGREES "disagrees" Warning "TensorFlow's result differs",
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

/// For the dumps of a capture. The driver walks those, and runs passes of ours in between.
pub static CAPTURE: Pass = Pass {
    info: PassInfo { name: "capture", title: "TensorFlow", ..DUMPS.info },
    why_untouched: |_| Some("None of TensorFlow's passes has changed it.".to_owned()),
    ..DUMPS
};

static ORDER: PhaseInfo = PhaseInfo {
    name: "order",
    title: "order of the nodes",
    short_title: "order",
    purpose: "Clustering is greedy, so the nodes are put in the order in which TensorFlow had them.",
};
static REAL_RESULT: PhaseInfo = PhaseInfo {
    name: "real",
    title: "TensorFlow's result",
    short_title: "Real",
    purpose: "What TensorFlow's own pass made of the same graph in the captured run, held against our result.",
};

/// In a capture, this follows a pass of ours whose result is not TensorFlow's.
pub static REAL: Pass = Pass {
    phases: &[&REAL_RESULT],
    codes: &[real_codes::ALL, codes::ALL],
    ..Pass::new(PassInfo::new("real", "The real pass", Stage::Replay), |_, _| Ok(()))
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
pub enum SnapshotError {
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
    let mut replay = Replay::new(job);
    for snapshot in job.model.recording.iter().flat_map(|recording| &recording.snapshots) {
        recorder.check_cancelled()?;
        replay.phase(&**snapshot, recorder)?;
    }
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
pub fn read(snapshot: &dyn Snapshot) -> Result<Option<Arc<Model>>, SnapshotError> {
    let Some(model) = snapshot.read().map_err(SnapshotError::Unreadable)? else { return Ok(None) };
    match problems(&model.graph, &model.library).into_iter().next() {
        Some(problem) => Err(SnapshotError::Malformed(problem)),
        None => Ok(Some(model)),
    }
}

pub struct Replay<'a> {
    job: Job<'a>,
    mode: Mode,
    first: Side<'a>,
    /// The graph that was adopted last. `None` while that is still the first.
    pub latest: Option<Arc<Model>>,
    /// Describes that graph.
    summary: Summary,
    marks: ClusterMarks,
    /// By title: how many snapshots have had it.
    occurrences: HashMap<String, usize>,
}

impl<'a> Replay<'a> {
    pub fn new(job: Job<'a>) -> Self {
        let first = Side::with_all_functions(job.model, job.endpoints);
        Self {
            job,
            mode: if job.pass == &COMPARE { Mode::Compare } else { Mode::Dumps },
            summary: Summary::of(&first),
            first,
            latest: None,
            marks: ClusterMarks::default(),
            occurrences: HashMap::default(),
        }
    }

    /// Records a snapshot as the next phase of the recorder's pass.
    pub fn phase(&mut self, snapshot: &dyn Snapshot, recorder: &mut Recorder) -> Result<(), Halt> {
        let occurrence = self.occurrences.entry(snapshot.title().to_owned()).or_default();
        *occurrence += 1;
        recorder.given_phase(phase_info(self.mode, snapshot, *occurrence), |recorder| {
            let idle_note = self.show(snapshot, recorder)?;
            Ok((idle_note.to_owned(), self.summary.tally))
        })?;

        let trace = recorder.trace();
        let phases = trace.passes.last().map_or(&[][..], |record| &trace.phases[record.phases.clone()]);
        let differing = phases.iter().filter(|phase| !phase.rewrites.is_empty()).count();
        recorder.summarize_pass(match self.mode {
            Mode::Compare if differing > 0 => "they differ".to_owned(),
            Mode::Compare => "the same".to_owned(),
            Mode::Dumps => format!("{differing} of {} differ", phases.len()),
        });
        Ok(())
    }

    /// Orders the nodes as `dump` has them. That is no difference between two graphs, but it breaks ties in clustering.
    pub fn take_order_of(&self, dump: &Graph, recorder: &mut Recorder) -> Result<(), Halt> {
        let graph = &recorder.graph;
        let mut order: Vec<_> = graph.ids().collect();
        order.sort_by_cached_key(|&id| dump.present(&graph[id].name));
        if graph.ids().eq(order.iter().copied()) {
            return Ok(());
        }
        recorder.given_phase(ORDER, |recorder| {
            recorder.rewrite(|patch| {
                patch.reorder(order);
                Remark::applied(
                    &codes::DIFFERS,
                    Subject::Graph,
                    "TensorFlow has the nodes in another order.".to_owned(),
                )
            })?;
            Ok((String::new(), self.summary.tally))
        })
    }

    /// Follows our `pass` with TensorFlow's result, which is `None` if its pass has changed nothing.
    ///
    /// If the two agree, the verdict is the last phase of our pass, so that its clusters and reasons stay on show.
    pub fn real_result(
        &mut self,
        pass: &PassInfo,
        theirs: Option<Arc<Model>>,
        verdict: Remark,
        recorder: &mut Recorder,
    ) -> Result<(), Halt> {
        let agrees = !verdict.is_missed();
        if agrees {
            let summary = recorder.trace().passes.last().map(|record| format!("{} · agrees", record.summary));
            recorder.summarize_pass(summary.unwrap_or_default());
        } else {
            recorder.begin_pass(&REAL);
            recorder.summarize_pass("differs".to_owned());
        }
        self.latest = theirs.or(self.latest.take());
        let latest = self.latest.clone();
        let theirs = latest.as_deref().unwrap_or(self.job.model);
        recorder.given_phase(REAL_RESULT, |recorder| {
            recorder.remark(verdict);
            if agrees {
                self.summary = Summary::of(&Side::with_all_functions(theirs, self.job.endpoints));
                return Ok(("agrees".to_owned(), self.summary.tally));
            }
            self.adopt(theirs, recorder)?;
            if pass.makes_clusters() {
                self.mark_all(recorder)?;
            }
            Ok(("differs".to_owned(), self.summary.tally))
        })
    }

    /// Shows the clusters of the graph as it is, also where no rewrite has just marked their members.
    fn mark_all(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        let clusters = marked_clusters(&recorder.graph);
        if clusters.is_empty() {
            return Ok(());
        }
        recorder.rewrite(|patch| {
            for &id in clusters.iter().flat_map(|(_, members)| members) {
                self.marks.update(patch, id);
            }
            let message = format!("TensorFlow has marked {}.", words::count(clusters.len(), "cluster"));
            Remark::applied(&codes::SUMMARY, Subject::Graph, message)
        })
    }

    /// Records the phase of one snapshot. Returns what to say if it has no rewrites.
    fn show(&mut self, snapshot: &dyn Snapshot, recorder: &mut Recorder) -> Result<&'static str, Halt> {
        match read(snapshot) {
            Ok(Some(model)) => {
                self.adopt(&model, recorder)?;
                self.latest = Some(model);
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

    /// Turns the recorder's graph into that of `model`.
    fn adopt(&mut self, model: &Model, recorder: &mut Recorder) -> Result<(), Halt> {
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
        )?;
        Ok(())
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
