//! Removes what the fetches do not need.

pub mod codes;
use foldhash::HashSet;
use itertools::Itertools;
use smol_str::SmolStr;

use super::shared::summarize_removal;
use crate::{
    base::words,
    engine::{
        infer::functions::{Usage, nodes_below},
        ir::{BodyKind, Graph, NodeId, ResourceName, ancestors},
        passes::pass::{Job, Pass},
        trace::{Evidence, Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&NODES, &FUNCTIONS],
    codes: &[codes::ALL],
    grappler_toggle: Some("disable_model_pruning"),
    ..Pass::new(PassInfo::new("prune", "Prune", Stage::Prepare), run)
};

static NODES: PhaseInfo = PhaseInfo {
    name: "nodes",
    title: "Prune nodes",
    short_title: "Prune",
    purpose: "What no fetch needs is removed. The saver and the initializers stay only if a variable or a table needs them.",
};
static FUNCTIONS: PhaseInfo = PhaseInfo {
    name: "functions",
    title: "Drop functions",
    short_title: "Drop",
    purpose: "The functions that no node names any more are dropped.",
};

/// Nodes that the MetaGraph names for one purpose, with all that they need.
struct Part {
    title: String,
    roots: Vec<NodeId>,
    /// Whether a loader runs it to set up state.
    sets_up: bool,
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    recorder.allow_pruning();
    let before = recorder.graph.node_count();
    recorder.phase_giving(&NODES, "all are needed", |recorder| prune_nodes(job, recorder))?;
    recorder.phase_giving(&FUNCTIONS, "none unused", |recorder| drop_functions(job, recorder))?;
    summarize_removal(before, recorder);
    Ok(())
}

fn parts(job: Job, graph: &Graph) -> Vec<Part> {
    let meta = &job.model.meta;
    let part = |title: String, names: &mut dyn Iterator<Item = &String>, sets_up| {
        let roots =
            names.filter_map(|name| graph.find(name)).map(|output| output.node).filter(|&id| graph.contains(id));
        Part { title, roots: roots.collect(), sets_up }
    };
    let signatures = meta.signatures.iter().map(|(name, signature)| {
        part(
            format!("the signature {name}"),
            &mut signature.outputs.iter().chain(&signature.inputs).map(|port| &port.tensor),
            false,
        )
    });
    let setting_up = [
        part("the initializer".to_owned(), &mut meta.initializers.iter(), true),
        part("the saver".to_owned(), &mut meta.saver_nodes(), true),
    ];
    setting_up.into_iter().chain(signatures).collect()
}

/// A node of one set that stands for the same variable, table or the like as some node of the other. Both are by node.
fn shared_state(job: Job, graph: &Graph, own: &[bool], kept: &[bool]) -> Option<NodeId> {
    let stateful = graph.ids().filter(|&id| own[id.index()] && graph[id].op.holds_state()).collect_vec();
    if let Some(&id) = stateful.iter().find(|id| kept[id.index()]) {
        return Some(id);
    }
    if stateful.is_empty() {
        return None;
    }
    // Other nodes may know the same state by its name, also from inside a function.
    let names_in = |nodes: &[NodeId]| -> HashSet<ResourceName> {
        let inside = nodes_below(job.model, graph, nodes.iter().copied()).into_iter().map(|(_, node)| node);
        nodes.iter().map(|&id| &graph[id]).chain(inside).filter_map(ResourceName::of).collect()
    };
    let in_use = names_in(&graph.ids().filter(|id| kept[id.index()]).collect_vec());
    if in_use.is_empty() {
        return None;
    }
    stateful.into_iter().find(|&id| !names_in(&[id]).is_disjoint(&in_use))
}

fn prune_nodes(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let mut kept = ancestors(graph, job.roles.wanted(graph));
    let (mut unneeded, mut remarks) = (Vec::new(), Vec::new());
    for part in parts(job, graph) {
        let own = part.sets_up.then(|| ancestors(graph, part.roots.iter().copied()));
        match own.as_ref().and_then(|own| Some((own, shared_state(job, graph, own, &kept)?))) {
            Some((own, state)) => {
                let message =
                    format!("All that {} needs stays, because it sets up `{}`.", part.title, graph[state].name);
                remarks.push(
                    Remark::missed(&codes::KEPT_FOR_STATE, Subject::group(part.roots.iter().copied()), message)
                        .with_evidence(Evidence::related("state", [state])),
                );
                kept.iter_mut().zip(own).for_each(|(kept, own)| *kept |= own);
            }
            None => unneeded.push(part),
        }
    }

    // A node goes with the first part that needs it. The parts go last to first, so no reader is left behind.
    let mut groups = Vec::new();
    for Part { title, roots: mut waiting, .. } in unneeded {
        let mut nodes = Vec::new();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut kept[id.index()], true) {
                nodes.push(id);
                waiting.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        groups.push((format!("only {title} needs"), nodes));
    }
    groups.push(("no fetch needs".to_owned(), graph.ids().filter(|id| !kept[id.index()]).collect()));
    for (clause, nodes) in groups.into_iter().rev().filter(|(_, nodes)| !nodes.is_empty()) {
        recorder.rewrite(|patch| {
            nodes.iter().for_each(|&id| patch.remove(id));
            let (count, name) = (words::count(nodes.len(), "node"), &patch.graph[nodes[0]].name);
            Remark::applied(&codes::PRUNED, nodes[0], format!("What {clause} is removed: {count}, such as `{name}`."))
        })?;
    }
    remarks.into_iter().for_each(|remark| recorder.remark(remark));
    Ok(())
}

fn drop_functions(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let in_use = Usage::new(job.model, graph).in_use();
    let made = [BodyKind::Copy, BodyKind::Vectorized].into_iter().flat_map(|kind| graph.bodies_of(kind));
    let stored = job.model.library.functions().iter().map(|function| function.signature.name.as_str());
    let all = stored
        .chain(made.map(|body| graph.body(body).name.as_str()))
        .filter(|name| !graph.is_dropped(name))
        .collect_vec();
    let unused: Box<[SmolStr]> = all.iter().filter(|name| !in_use.contains(*name)).map(|&name| name.into()).collect();
    let Some(first) = unused.first() else { return Ok(()) };
    let message = format!(
        "No node names {} of the {}, such as `{first}`, so they are dropped.",
        words::grouped(unused.len()),
        words::count(all.len(), "function")
    );
    recorder.rewrite(|patch| {
        patch.drop_functions(unused);
        Remark::applied(&codes::FUNCTIONS_DROPPED, Subject::Graph, message)
    })
}
