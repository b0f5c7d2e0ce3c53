//! Graphs that something else made, as a pass: a second model, or a folder of dumps. `docs/comparing.md` describes it.

use foldhash::{HashMap, HashSet};

use super::{
    pass::{Job, Pass},
    settings::{Field, PassSettings, defaults},
};
use crate::{
    base::{words, words::intern},
    engine::{
        diff::{Adoption, Leniency, Matching, Pairing, Part, Side, Step, Summary},
        infer::stored_clusters::{CLUSTER_ATTRS, NGRAPH_MARKED},
        ir::{Model, NodeId, Snapshot, problems},
        trace::{Halt, Mark, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage, Subject, Swap},
    },
};

pub mod codes {
    crate::engine::trace::codes! {
        DIFFERS "differs" Routine "The graphs differ here",
        SUMMARY "summary" Routine "What the two graphs come to",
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

/// For a folder of dumps. Most of Grappler's dumps repeat the one before.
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

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let snapshots = job.model.recording.iter().flat_map(|recording| &recording.snapshots);
    let first = Side::whole(job.model, job.endpoints);
    let mut replay = Replay { job, summary: Summary::of(&first), first, marks: Marks::default() };
    let (mut names, mut busy, mut count) = (HashMap::<&str, usize>::default(), 0, 0);
    for snapshot in snapshots {
        recorder.go_on()?;
        let round = *names.entry(snapshot.title()).and_modify(|round| *round += 1).or_insert(1);
        recorder.given_phase(info(job.pass, &**snapshot, round), |recorder| {
            let (rewrites, idle_note) = replay.step(&**snapshot, recorder)?;
            (busy, count) = (busy + usize::from(rewrites > 0), count + 1);
            Ok((idle_note.to_owned(), replay.summary.tally))
        })?;
    }
    recorder.summarize_pass(match job.pass {
        pass if pass == &COMPARE => if busy > 0 { "they differ" } else { "the same" }.to_owned(),
        _ => format!("{busy} of {count} differ"),
    });
    Ok(())
}

fn info(pass: &Pass, snapshot: &dyn Snapshot, round: usize) -> PhaseInfo {
    let (title, file) = (snapshot.title(), snapshot.file());
    let title = intern(&if round > 1 { format!("{title} {round}") } else { title.to_owned() });
    let name = title.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    let purpose = match pass {
        pass if pass == &COMPARE => {
            format!("Turns the graph into that of {file}. Each step is one group of differences.")
        }
        _ => format!("The graph of {file}, held against the dump before it. Each step is one group of differences."),
    };
    let short_title = if pass == &COMPARE { "Second" } else { title };
    PhaseInfo { name: intern(&name), title, short_title, purpose: intern(&purpose) }
}

struct Replay<'a> {
    job: Job<'a>,
    first: Side<'a>,
    /// Of the graph that was adopted last.
    summary: Summary,
    marks: Marks,
}

impl Replay<'_> {
    /// Returns the number of rewrites, and what to say if there are none.
    fn step(&mut self, snapshot: &dyn Snapshot, recorder: &mut Recorder) -> Result<(usize, &'static str), Halt> {
        let checked =
            |model: &Model| problems(&model.graph, &model.library).into_iter().next().map(|problem| problem.message);
        let model = snapshot
            .read()
            .and_then(|model| model.as_deref().and_then(checked).map_or(Ok(model), |cause| Err(cause.into())));
        match model {
            Ok(Some(model)) => Ok((self.adopt(&model, recorder)?, "no change")),
            Ok(None) => Ok((0, "no change")),
            Err(cause) if self.job.pass == &COMPARE => Err(Halt::failed(format!("{}: {cause}", snapshot.file()))),
            Err(cause) => {
                let message = format!("{} is left out: {cause}.", snapshot.file());
                recorder.remark(Remark::missed(&codes::UNUSABLE, Subject::Graph, message));
                Ok((0, "left out"))
            }
        }
    }

    fn adopt(&mut self, model: &Model, recorder: &mut Recorder) -> Result<usize, Halt> {
        let (side, leniency) = (
            Side::whole(model, self.job.endpoints),
            Leniency { ignored: &self.job.settings::<Settings>().ignore, ..Leniency::default() },
        );
        let matching = Matching::new(&recorder.graph, &side.state.graph, leniency);
        let after = Summary::of(&side);
        let summaries = Swap { before: std::mem::replace(&mut self.summary, after), after };
        let mut said = vec![summaries.to_string()];
        let pairing = Pairing { before: recorder, after: &side.state, matching: &matching, leniency };
        let is_only_placed =
            |&id: &NodeId| matching.before(id).is_some_and(|own| pairing.parts(own, id) == [Part::Device]);
        if let count @ 2.. = side.state.graph.ids().filter(is_only_placed).count() {
            let nodes = words::count(count, "node");
            said.push(format!("{nodes} differ only in their device; ignore devices to see the rest"));
        }
        let who = match self.job.pass {
            pass if pass == &COMPARE => {
                said.extend(pairing.others(&self.first, &side));
                "The second graph has"
            }
            _ => "This dump has",
        };
        said.iter().for_each(|clause| {
            recorder.remark(Remark::applied(&codes::SUMMARY, Subject::Graph, words::sentence(clause)))
        });
        Adoption { after: &side.state, matching, leniency }.make(recorder, |patch, Step { nodes, clauses }| {
            nodes.iter().for_each(|&id| self.marks.follow(patch, id));
            Remark::applied(&codes::DIFFERS, Subject::group(nodes), format!("{who} {clauses}."))
        })
    }
}

/// Makes clusters of what the dumps write into attributes. A node joins one, and leaves it, once at most.
#[derive(Default)]
struct Marks {
    admitted: HashSet<NodeId>,
    merged: HashSet<NodeId>,
    expelled: HashSet<NodeId>,
    /// By the value of the attribute.
    first_members: HashMap<Vec<u8>, NodeId>,
}

impl Marks {
    fn follow(&mut self, patch: &mut Patch, id: NodeId) {
        let node = &patch.graph[id];
        if !patch.graph.contains(id) || patch.graph.body_of(id).is_some() {
            return;
        }
        let cluster = CLUSTER_ATTRS.into_iter().find_map(|key| Some(node.own_attr(key)?.0.to_vec()));
        let is_marked = cluster.is_some() || node.flag(NGRAPH_MARKED) && !self.merged.contains(&id);
        if is_marked && self.admitted.insert(id) {
            patch.mark(Mark::Admit(id));
        } else if !is_marked && self.admitted.contains(&id) && self.expelled.insert(id) {
            patch.mark(Mark::Expel(id));
        }
        if let Some(cluster) = cluster.filter(|_| self.merged.insert(id)) {
            let first = *self.first_members.entry(cluster).or_insert(id);
            (first != id).then(|| patch.mark(Mark::Merge(first, id)));
        }
    }
}
