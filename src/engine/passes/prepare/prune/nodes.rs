//! The phase `nodes`: removes the nodes that no fetch needs, with one rewrite for each purpose that they served.

use foldhash::HashSet;
use itertools::Itertools;

use super::codes;
use crate::{
    base::words,
    engine::{
        infer::functions::nodes_below,
        ir::{Graph, Model, NodeId, ResourceName, ancestors},
        passes::pass::Job,
        trace::{Evidence, Halt, Patch, Recorder, Remark, Subject},
    },
};

/// Something that the MetaGraph lets a user run: the initializer, the saver or a signature.
struct EntryPoint {
    title: String,
    /// The nodes that the MetaGraph names for it.
    roots: Vec<NodeId>,
}

/// The nodes that one rewrite removes.
struct Removal {
    /// Completes "What … is removed".
    description: String,
    nodes: Vec<NodeId>,
}

pub fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let mut is_kept = ancestors(graph, job.roles.wanted(graph));
    let mut dropped = Vec::new();
    let mut kept_remarks = Vec::new();
    for entry in state_setup(job.model, graph) {
        let is_needed = ancestors(graph, entry.roots.iter().copied());
        let Some(state) = state_in_use(job.model, graph, &is_needed, &is_kept) else {
            dropped.push(entry);
            continue;
        };
        kept_remarks.push(kept_remark(graph, &entry, state));
        for (is_kept, is_needed) in is_kept.iter_mut().zip(is_needed) {
            *is_kept |= is_needed;
        }
    }
    dropped.extend(signatures(job.model, graph));

    // A later removal's nodes may read an earlier one's, so they go last to first and no consumer is left behind.
    for removal in removals(graph, dropped, is_kept).into_iter().rev() {
        if !removal.nodes.is_empty() {
            recorder.rewrite(|patch| remove(patch, &removal))?;
        }
    }
    for remark in kept_remarks {
        recorder.remark(remark);
    }
    Ok(())
}

/// The entry points that a loader runs to set up state.
fn state_setup(model: &Model, graph: &Graph) -> [EntryPoint; 2] {
    [
        EntryPoint { title: "the initializer".to_owned(), roots: find_nodes(graph, model.meta.initializers.iter()) },
        EntryPoint { title: "the saver".to_owned(), roots: find_nodes(graph, model.meta.saver_nodes()) },
    ]
}

fn signatures(model: &Model, graph: &Graph) -> Vec<EntryPoint> {
    let mut entries = Vec::new();
    for (name, signature) in &model.meta.signatures {
        let tensors = signature.outputs.iter().chain(&signature.inputs).map(|port| &port.tensor);
        entries.push(EntryPoint { title: format!("the signature {name}"), roots: find_nodes(graph, tensors) });
    }
    entries
}

fn find_nodes<'a>(graph: &Graph, names: impl Iterator<Item = &'a String>) -> Vec<NodeId> {
    names.filter_map(|name| graph.find(name)).map(|output| output.node).filter(|&id| graph.contains(id)).collect()
}

/// A node that an entry point needs, and that stands for the same variable, table or other state as a node that is
/// kept. Both slices are by node.
fn state_in_use(model: &Model, graph: &Graph, is_needed: &[bool], is_kept: &[bool]) -> Option<NodeId> {
    let stateful = graph.ids().filter(|&id| is_needed[id.index()] && graph[id].op.holds_state()).collect_vec();
    if stateful.is_empty() {
        return None;
    }
    if let Some(&id) = stateful.iter().find(|id| is_kept[id.index()]) {
        return Some(id);
    }
    // A kept node may know the same state by its name, also from inside a function.
    let kept = graph.ids().filter(|id| is_kept[id.index()]).collect_vec();
    let in_use = resource_names(model, graph, &kept);
    if in_use.is_empty() {
        return None;
    }
    stateful.into_iter().find(|&id| !resource_names(model, graph, &[id]).is_disjoint(&in_use))
}

/// The state that these nodes and their functions open by name.
fn resource_names(model: &Model, graph: &Graph, nodes: &[NodeId]) -> HashSet<ResourceName> {
    let in_functions = nodes_below(model, graph, nodes.iter().copied()).into_iter().map(|(_, node)| node);
    nodes.iter().map(|&id| &graph[id]).chain(in_functions).filter_map(ResourceName::of).collect()
}

fn kept_remark(graph: &Graph, entry: &EntryPoint, state: NodeId) -> Remark {
    let message = format!("All that {} needs stays, because it sets up `{}`.", entry.title, graph[state].name);
    Remark::missed(&codes::KEPT_FOR_STATE, Subject::group(entry.roots.iter().copied()), message)
        .with_evidence(Evidence::related("state", [state]))
}

/// Each node that is not kept goes with the first entry point that needs it. The last removal has all other nodes.
fn removals(graph: &Graph, dropped: Vec<EntryPoint>, is_kept: Vec<bool>) -> Vec<Removal> {
    let mut is_settled = is_kept;
    let mut removals = Vec::new();
    for entry in dropped {
        let mut nodes = Vec::new();
        let mut waiting = entry.roots;
        while let Some(id) = waiting.pop() {
            if !is_settled[id.index()] {
                is_settled[id.index()] = true;
                nodes.push(id);
                waiting.extend(graph[id].inputs().iter().map(|input| input.node));
            }
        }
        removals.push(Removal { description: format!("only {} needs", entry.title), nodes });
    }
    let rest = graph.ids().filter(|id| !is_settled[id.index()]).collect();
    removals.push(Removal { description: "no fetch needs".to_owned(), nodes: rest });
    removals
}

fn remove(patch: &mut Patch, Removal { description, nodes }: &Removal) -> Remark {
    for &id in nodes {
        patch.remove(id);
    }
    let count = words::count(nodes.len(), "node");
    let message = format!("What {description} is removed: {count}, such as `{}`.", patch.graph[nodes[0]].name);
    Remark::applied(&codes::PRUNED, nodes[0], message)
}
