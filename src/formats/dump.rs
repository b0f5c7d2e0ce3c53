//! A folder with the graph after each phase, as `.pbtxt` and `.dot`. The nGraph pass's have the bridge's names.

use std::{fs, path::PathBuf};

use foldhash::HashMap;
use itertools::Itertools;

use super::{Encoding, FileError, Inputs, Staged, dot, dot::Look, encode_graph};
use crate::engine::{
    driver::{Config, Run},
    ir::{Graph, Model, NodeId},
    passes::cluster::ngraph,
    trace::{Change, Edit, Mark, Membership, PassRecord, Phase, Step},
};

pub struct BridgeDump {
    pub name: &'static str,
    title: &'static str,
    /// The environment variable that asks for it.
    pub variable: &'static str,
    /// How many of the pass's phases come before it.
    phases: usize,
    serial: i64,
}

const fn bridge(
    name: &'static str,
    phases: usize,
    serial: i64,
    title: &'static str,
    variable: &'static str,
) -> BridgeDump {
    BridgeDump { name, title, variable, phases, serial }
}

#[rustfmt::skip]
pub const BRIDGE_DUMPS: [BridgeDump; 8] = {
    use ngraph::SERIAL;
    [
        bridge("precapture", 0, 0, "Pre-Capture Graph", "NGRAPH_TF_DUMP_PRE_CAPTURED_GRAPHS"),
        bridge("captured", 1, 0, "Graph With Variables Captured", "NGRAPH_TF_DUMP_CAPTURED_GRAPHS"),
        bridge("unmarked", 1, SERIAL, "Unmarked Graph", "NGRAPH_TF_DUMP_UNMARKED_GRAPHS"),
        bridge("marked", 2, SERIAL, "Graph Marked for Clustering", "NGRAPH_TF_DUMP_MARKED_GRAPHS"),
        bridge("clustered", 3, SERIAL, "Graph with Clusters Assigned", "NGRAPH_TF_DUMP_CLUSTERED_GRAPHS"),
        bridge("declustered", 4, SERIAL, "Graph with Trivial Clusters De-Assigned", "NGRAPH_TF_DUMP_DECLUSTERED_GRAPHS"),
        bridge("encapsulated", 5, SERIAL, "Graph with Clusters Encapsulated", "NGRAPH_TF_DUMP_ENCAPSULATED_GRAPHS"),
        bridge("tracked", 6, SERIAL, "Graph with Variables Rewritten for Tracking", "NGRAPH_TF_DUMP_TRACKED_GRAPHS"),
    ]
};

#[derive(Default)]
pub struct Request {
    /// Empty for the working directory.
    pub folder: PathBuf,
    /// The original, and each phase of each pass.
    pub everything: bool,
    /// By name.
    pub bridge_dumps: Vec<&'static str>,
    /// The body of each nGraph cluster.
    pub clusters: bool,
}

struct Snapshot {
    stem: String,
    title: String,
    step: Step,
}

fn bridge_snapshots(request: &Request, config: &Config, phases: &[Phase]) -> Vec<Snapshot> {
    let settings = config.settings.get::<ngraph::Settings>();
    let rank = settings.rank.map(|rank| format!("_{rank:04}")).unwrap_or_default();
    let snapshot = |dump: &BridgeDump| {
        // A disabled bridge still writes what each of its two passes was given.
        let is_given = matches!(dump.name, "precapture" | "unmarked");
        let is_wanted = request.everything || request.bridge_dumps.contains(&dump.name);
        let step = match dump.phases.checked_sub(1) {
            _ if !is_wanted || settings.disable && !is_given => return None,
            None => phases.first()?.step_before(),
            Some(last) => phases.get(last)?.last_step(),
        };
        Some(Snapshot { stem: format!("{}_{:04}{rank}", dump.name, dump.serial), title: dump.title.to_owned(), step })
    };
    BRIDGE_DUMPS.iter().filter_map(snapshot).collect()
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

/// By node, at the end of a phase.
fn looks(run: &Run, step: Step) -> Vec<Look> {
    let (trace, graph) = (&run.trace, &run.cursor.graph);
    let mut looks = vec![Look::Plain; graph.id_bound()];
    let Some((phase, pass)) = trace.phase_at(step).zip(trace.pass_index_at(step)) else { return looks };
    let edits = trace.edits(phase.rewrites.clone());
    if !phase.pass.makes_clusters() {
        for (id, change) in edits.iter().rev().filter_map(Edit::change) {
            looks[id.index()] = if change == Change::Added { Look::Added } else { Look::Changed };
        }
        return looks;
    }
    let membership = Membership::new(trace, trace.rewrites_of(&trace.passes[pass]), graph.id_bound());
    let only_marks = edits.iter().any(|edit| matches!(edit, Edit::Mark(Mark::Admit(_))));
    let members: HashMap<_, _> = run.clusters().map(|cluster| (cluster.node, cluster.members[0])).collect();
    let mut numbers = HashMap::<NodeId, usize>::default();
    let mut look = |id: NodeId| match membership.cluster_of(*members.get(&id).unwrap_or(&id), trace.applied_at(step)) {
        None => Look::Unmarked,
        Some(_) if only_marks => Look::Marked,
        Some(cluster) => {
            let next = numbers.len();
            Look::Clustered(*numbers.entry(cluster).or_insert(next))
        }
    };
    graph.all_ids().map(&mut look).collect()
}

/// Dumps the run of a model as far as `until`, and returns the files.
pub fn write(
    request: &Request,
    (inputs, model): (&Inputs, &Model),
    config: &Config,
    run: &Run,
    until: Step,
) -> Result<Vec<PathBuf>, FileError> {
    let mut written = Vec::new();
    let mut write_pair = |stem: &str, title: &str, model: &Model, graph: &Graph, look: &dyn Fn(NodeId) -> Look| {
        let [text, picture] = ["pbtxt", "dot"].map(|ending| request.folder.join(format!("{stem}.{ending}")));
        if inputs.guard(&text).and_then(|()| inputs.guard(&picture)).is_err() {
            return Err(FileError::new(&text, "this dump would overwrite the input; dump into another folder"));
        }
        fs::create_dir_all(&request.folder).map_err(|error| FileError::io(&request.folder, "create", &error))?;
        Staged::write_like(&text, inputs.graph_file().as_deref(), |out| {
            encode_graph(model, graph, Encoding::Text, out).map(drop)
        })?
        .commit()?;
        Staged::write(&picture, |out| dot::write(graph, title, look, out))?.commit()?;
        written.extend([text, picture]);
        Ok(())
    };

    let snapshots = snapshots(request, config, run).into_iter().filter(|snapshot| snapshot.step <= until).collect_vec();
    let mut cursor = None;
    for Snapshot { stem, title, step } in snapshots {
        let (cursor, looks) = (cursor.get_or_insert_with(|| run.cursor.clone()), looks(run, step));
        cursor.seek(&run.trace, step);
        write_pair(&stem, &title, model, &cursor.graph, &|id| looks[id.index()])?;
    }
    let bridged = run.trace.passes.iter().filter(|record| request.clusters && *record.pass == ngraph::PASS.info);
    let phases = bridged.flat_map(|PassRecord { phases, .. }| &run.trace.phases[phases.clone()]);
    for cluster in phases.flat_map(|phase| run.trace.functions_made(phase, until)) {
        let title = format!("nGraph Cluster Dump: {}", cluster.name);
        write_pair(&cluster.name, &title, &Model::default(), &cluster.body(&run.cursor.graph), &|_| Look::Marked)?;
    }
    Ok(written)
}
