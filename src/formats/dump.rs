//! A folder with the graph after each phase, as `.pbtxt` and `.dot`. The nGraph pass's dumps have the
//! bridge's names.

use std::{fs, path::PathBuf};

use foldhash::HashMap;

use super::{
    bridge_dumps::BRIDGE_DUMPS,
    dot,
    dot::Look,
    encode::{Encoding, encode_graph},
    files::{FileError, Staged},
    inputs::Inputs,
};
use crate::engine::{
    driver::{Config, Run},
    ir::{Graph, Model, NodeId},
    passes::cluster::ngraph,
    trace::{Change, Edit, Mark, Membership, Phase, Step},
};

#[derive(Default)]
pub struct Request {
    /// Empty for the working directory.
    pub folder: PathBuf,
    /// The original, and each phase of each pass.
    pub everything: bool,
    /// The names of those of the bridge's dumps that are wanted.
    pub bridge_dumps: Vec<&'static str>,
    /// The body of each nGraph cluster.
    pub clusters: bool,
}

impl Request {
    pub fn is_empty(&self) -> bool {
        !self.everything && self.bridge_dumps.is_empty() && !self.clusters
    }
}

#[derive(Debug, thiserror::Error)]
#[error("this dump would overwrite the input; dump into another folder")]
struct OverwritesInput;

/// The two files of one dumped graph.
pub struct Dumped {
    pub text: PathBuf,
    pub picture: PathBuf,
}

/// A step whose graph is dumped.
struct Snapshot {
    stem: String,
    title: String,
    step: Step,
}

fn bridge_snapshots(request: &Request, config: &Config, phases: &[Phase]) -> Vec<Snapshot> {
    let settings = config.settings.get::<ngraph::Settings>();
    let rank = settings.rank.map(|rank| format!("_{rank:04}")).unwrap_or_default();
    let mut snapshots = Vec::new();
    for dump in &BRIDGE_DUMPS {
        let is_wanted = request.everything || request.bridge_dumps.contains(&dump.name);
        // A disabled bridge still writes what each of its two passes was given.
        let is_written = !settings.disable || matches!(dump.name, "precapture" | "unmarked");
        if !is_wanted || !is_written {
            continue;
        }
        let step = match dump.phases_before {
            0 => phases.first().map(Phase::step_before),
            count => phases.get(count - 1).map(Phase::last_step),
        };
        if let Some(step) = step {
            let stem = format!("{}_{:04}{rank}", dump.name, dump.serial);
            snapshots.push(Snapshot { stem, title: dump.title.to_owned(), step });
        }
    }
    snapshots
}

fn snapshots(request: &Request, config: &Config, run: &Run) -> Vec<Snapshot> {
    let mut snapshots = Vec::new();
    if request.everything && config.passes.first() != Some(&&ngraph::PASS) {
        snapshots.push(Snapshot { stem: "00_original".to_owned(), title: "Original".to_owned(), step: Step::ORIGINAL });
    }
    for record in &run.trace.passes {
        let phases = &run.trace.phases[record.phases.clone()];
        if *record.pass == ngraph::PASS.info {
            snapshots.extend(bridge_snapshots(request, config, phases));
        } else if request.everything {
            snapshots.extend(phases.iter().zip(record.phases.start + 1..).map(|(phase, number)| Snapshot {
                stem: format!("{number:02}_{}_{}", record.pass.name, phase.info.name),
                title: format!("After {}", phase.path()),
                step: phase.last_step(),
            }));
        }
    }
    snapshots
}

/// How to draw each node, by its index, at the end of a phase.
fn looks(run: &Run, step: Step) -> Vec<Look> {
    let trace = &run.trace;
    let mut looks = vec![Look::Plain; run.cursor.graph.id_bound()];
    let (Some(phase), Some(pass_index)) = (trace.phase_at(step), trace.pass_index_at(step)) else { return looks };
    let edits = trace.edits(phase.rewrites.clone());
    if phase.pass.makes_clusters() {
        return cluster_looks(run, step, pass_index, edits);
    }
    // Backwards, so that a node's first change decides.
    for (id, change) in edits.iter().rev().filter_map(Edit::change) {
        looks[id.index()] = if change == Change::Added { Look::Added } else { Look::Changed };
    }
    looks
}

fn cluster_looks(run: &Run, step: Step, pass_index: usize, edits_of_phase: &[Edit]) -> Vec<Look> {
    let trace = &run.trace;
    let graph = &run.cursor.graph;
    let membership = Membership::new(trace, trace.rewrites_of(&trace.passes[pass_index]), graph.id_bound());
    let is_marking_phase = edits_of_phase.iter().any(|edit| matches!(edit, Edit::Mark(Mark::Admit(_))));
    // The node that replaces a cluster has the colour of the cluster's members.
    let first_members: HashMap<_, _> = run.clusters().map(|cluster| (cluster.node, cluster.members[0])).collect();
    let mut cluster_numbers = HashMap::<NodeId, usize>::default();
    let mut looks = Vec::with_capacity(graph.id_bound());
    for id in graph.all_ids() {
        let member = first_members.get(&id).copied().unwrap_or(id);
        looks.push(match membership.cluster_of(member, trace.applied_at(step)) {
            None => Look::Unmarked,
            Some(_) if is_marking_phase => Look::Marked,
            Some(cluster) => {
                let next_number = cluster_numbers.len();
                Look::Clustered(*cluster_numbers.entry(cluster).or_insert(next_number))
            }
        });
    }
    looks
}

/// Dumps the run of a model as far as `until`.
pub fn write(
    request: &Request,
    inputs: &Inputs,
    model: &Model,
    config: &Config,
    run: &Run,
    until: Step,
) -> Result<Vec<Dumped>, FileError> {
    let mut writer = Writer { request, inputs, written: Vec::new() };
    // A cursor is costly to copy, and most runs dump nothing.
    let mut cursor = None;
    for Snapshot { stem, title, step } in snapshots(request, config, run) {
        if step > until {
            continue;
        }
        let cursor = cursor.get_or_insert_with(|| run.cursor.clone());
        cursor.seek(&run.trace, step);
        let looks = looks(run, step);
        writer.write_graph(&stem, &title, model, &cursor.graph, |id| looks[id.index()])?;
    }
    if request.clusters {
        writer.write_clusters(run, until)?;
    }
    Ok(writer.written)
}

struct Writer<'a> {
    request: &'a Request,
    inputs: &'a Inputs,
    written: Vec<Dumped>,
}

impl Writer<'_> {
    fn write_clusters(&mut self, run: &Run, until: Step) -> Result<(), FileError> {
        let records = run.trace.passes.iter().filter(|record| *record.pass == ngraph::PASS.info);
        for phase in records.flat_map(|record| &run.trace.phases[record.phases.clone()]) {
            for cluster in run.trace.functions_made(phase, until) {
                let title = format!("nGraph Cluster Dump: {}", cluster.name);
                let body = cluster.body(&run.cursor.graph);
                self.write_graph(&cluster.name, &title, &Model::default(), &body, |_| Look::Marked)?;
            }
        }
        Ok(())
    }

    fn write_graph(
        &mut self,
        stem: &str,
        title: &str,
        model: &Model,
        graph: &Graph,
        look: impl Fn(NodeId) -> Look,
    ) -> Result<(), FileError> {
        let folder = &self.request.folder;
        let text = folder.join(format!("{stem}.pbtxt"));
        let picture = folder.join(format!("{stem}.dot"));
        if self.inputs.guard(&text).is_err() || self.inputs.guard(&picture).is_err() {
            return Err(FileError::new(&text, OverwritesInput));
        }
        fs::create_dir_all(folder).map_err(|error| FileError::creating(folder, error))?;
        let staged_text = Staged::write_like(&text, self.inputs.graph_file().as_deref(), |out| {
            encode_graph(model, graph, Encoding::Text, out)?;
            Ok(())
        })?;
        staged_text.commit()?;
        Staged::write(&picture, |out| dot::write(graph, title, look, out))?.commit()?;
        self.written.push(Dumped { text, picture });
        Ok(())
    }
}
