//! The phase `branches`: keeps only the branch that a constant predicate chooses.
//!
//! ```text
//! before    x → Switch(false) ─ true ─→ Dropout → Merge → y        If(false, then: f, else: g)
//!                  └─ false ─→ Tanh ───────────────┘
//! after     x → Identity → Tanh → Identity → y                     PartitionedCall(g)
//! ```

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{codes, proposal::node_beside, site::plain_constant};
use crate::{
    base::words,
    engine::{
        infer::calls::{Slot, calls_of},
        ir::{AttrBuf, Graph, Inputs, NodeId, Output},
        passes::{
            prepare::{fold::FoldContext, prune},
            refusal::Refusal,
        },
        trace::{Evidence, Halt, Patch, Recorder, Remark},
    },
};

pub fn run(context: &FoldContext, recorder: &mut Recorder) -> Result<(), Halt> {
    let is_pruned = recorder.has_run(&prune::PASS);
    // Each predicate is decided, or spoken of, only once.
    let mut settled = HashSet::default();
    context.visit_nodes(recorder, |id, recorder| {
        let graph = &recorder.graph;
        let node = &graph[id];
        let is_functional = calls_of(node).first().is_some_and(|call| call.first_argument == 1);
        if !(is_functional || node.op.is_switch()) || !node.inputs_fit_signature() {
            return Ok(());
        }
        let predicate = node.inputs()[usize::from(!is_functional)];
        let Some(value) = scalar_behind(context, graph, predicate) else {
            if let Some(flag) = flag_behind(graph, predicate)
                && settled.insert(flag.output(0))
            {
                recorder.remark(open_flag_remark(graph, id, flag));
            }
            return Ok(());
        };
        if is_functional {
            return call_live_function(context, recorder, id, value);
        }
        if !settled.insert(predicate) {
            return Ok(());
        }
        let branches = Branches::of(graph, predicate, usize::from(value != 0));
        match branches.check(context, graph, is_pruned) {
            Ok(()) => recorder.rewrite(|patch| branches.take_live(context, patch, id)),
            Err(refusal) => {
                let outcome = format!("Both branches of `{}` stay", node.name);
                recorder.remark(refusal.remark(id, &outcome));
                Ok(())
            }
        }
    })
}

fn scalar_behind(context: &FoldContext, graph: &Graph, tensor: Output) -> Option<i64> {
    let constant = graph[plain_constant(graph, context.job.roles, tensor)?].constant()?;
    if constant.shape.rank() == Some(0) { constant.ints(1)?.pop() } else { None }
}

/// The placeholder that a predicate is.
fn flag_behind(graph: &Graph, predicate: Output) -> Option<NodeId> {
    const MAX_STEPS: usize = 4;
    let mut id = predicate.node;
    for _ in 0..MAX_STEPS {
        match graph[id].op.name() {
            "Identity" | "Squeeze" | "Cast" => id = graph[id].input(0)?.node,
            op if op.starts_with("Placeholder") => return Some(id),
            _ => return None,
        }
    }
    None
}

fn open_flag_remark(graph: &Graph, id: NodeId, flag: NodeId) -> Remark {
    Refusal::new(&codes::FLAG_OPEN, format!("the input `{}` chooses among them", graph[flag].name))
        .evidence(Evidence::related("input", [flag]))
        .hint("If that input is always the same, fix it with --bind NAME=VALUE.")
        .remark(id, &format!("All branches of `{}` stay", graph[id].name))
}

/// Turns an `If` or a `Case` into a plain call, which `inline` can then expand.
fn call_live_function(context: &FoldContext, recorder: &mut Recorder, id: NodeId, value: i64) -> Result<(), Halt> {
    let node = recorder.graph[id].clone();
    let calls = calls_of(&node);
    let live = match calls[0].slot {
        // A Case takes its last branch for any index that it lacks.
        Slot::Branch(_) => usize::try_from(value).ok().and_then(|index| calls.get(index)).or(calls.last()),
        _ => calls.get(usize::from(value == 0)),
    };
    let (Some(live), Some(arguments), Some(results)) = (live, node.attr("Tin"), node.attr("Tout")) else {
        return Ok(());
    };
    let function = match live.slot {
        Slot::Attr(key) if let Some(with_attrs) = node.attr(key) => with_attrs.into(),
        _ => AttrBuf::function(live.function),
    };
    let op = if node.op.name().starts_with("Stateless") { "PartitionedCall" } else { "StatefulPartitionedCall" };
    recorder.rewrite(|patch| {
        let attrs = [("Tin", arguments.into()), ("Tout", results.into()), ("f", function)];
        patch.replace_op(id, op, node.inputs()[1..].into(), attrs);
        patch.set_attr(id, "_lower_using_switch_merge", None);
        context.remove_unread(patch, &node.inputs()[..1]);
        let message = format!("`{}` now only calls `{}`, because a constant chooses that.", node.name, live.function);
        Remark::applied(&codes::BRANCH_TAKEN, id, message)
    })
}

/// All `Switch` nodes on one constant, and what their dead side reaches.
struct Branches {
    predicate: Output,
    live_port: usize,
    switches: BTreeSet<NodeId>,
    /// The nodes that never run.
    dead: BTreeSet<NodeId>,
    /// The nodes that still run, though an input is dead: `Merge` and `ControlTrigger`.
    survivors: BTreeSet<NodeId>,
}

impl Branches {
    fn of(graph: &Graph, predicate: Output, live_port: usize) -> Self {
        let readers = graph.data_readers(predicate.node).filter(|reader| reader.index() == 1);
        let switches: BTreeSet<_> = readers.map(|reader| reader.node).filter(|&id| graph[id].op.is_switch()).collect();
        let dead_edges = switches.iter().flat_map(|&id| graph.data_readers(id));
        let mut waiting = dead_edges.filter(|&reader| graph.source(reader).port() != live_port).collect_vec();

        let mut seen = HashSet::default();
        let mut dead = BTreeSet::new();
        let mut survivors = BTreeSet::new();
        // By `Merge`: how many of the inputs that can start it are not known to be dead.
        let mut live_inputs = HashMap::default();
        while let Some(edge) = waiting.pop() {
            let id = edge.node;
            if dead.contains(&id) || !seen.insert(edge) {
                continue;
            }
            let can_start = |input: &Output| !input.is_control() && !graph.is_back_edge(input.node, id);
            let survives = if graph[id].op.is_merge() {
                let count = || graph[id].inputs().iter().filter(|input| can_start(input)).count();
                let left = live_inputs.entry(id).or_insert_with(count);
                *left -= usize::from(can_start(&graph.source(edge)));
                *left > 0
            } else {
                graph[id].is("ControlTrigger")
            };
            if survives {
                survivors.insert(id);
            } else {
                survivors.remove(&id);
                dead.insert(id);
                waiting.extend(graph.readers(id));
            }
        }
        let switches = switches.difference(&dead).copied().collect();
        Self { predicate, live_port, switches, dead, survivors }
    }

    fn is_dead(&self, tensor: Output) -> bool {
        self.dead.contains(&tensor.node)
            || (self.switches.contains(&tensor.node) && !tensor.is_control() && tensor.port() != self.live_port)
    }

    fn check(&self, context: &FoldContext, graph: &Graph, is_pruned: bool) -> Result<(), Refusal> {
        let roles = context.job.roles;
        let keep = |id: NodeId, why: &str| {
            let refusal = Refusal::new(&codes::BRANCH_KEPT, format!("`{}` {why}", graph[id].name));
            Err(refusal.evidence(Evidence::related("needed", [id])))
        };
        for &id in self.dead.iter().chain(&self.switches).chain(&self.survivors) {
            // After `prune`, a node need not stay just because a collection of the MetaGraph names it.
            if let Some(role) = roles.of(id)
                && (!is_pruned || roles.is_wanted(id))
                && !self.survivors.contains(&id)
            {
                return keep(id, &format!("is {}", role.participle()));
            }
            if graph.body_of(id).is_some_and(|body| graph[id].is_port() || graph.body(body).control_sink == Some(id)) {
                return keep(id, "is a result of its function");
            }
        }
        for &id in &self.survivors {
            let is_index = |tensor: Output| tensor == id.output(1);
            if graph
                .data_readers(id)
                .map(|reader| graph.source(reader))
                .chain(roles.outputs.iter().copied())
                .any(is_index)
            {
                return keep(id, "must say which of its inputs it got");
            }
        }
        Ok(())
    }

    fn take_live(self, context: &FoldContext, patch: &mut Patch, first: NodeId) -> Remark {
        let mut released = Vec::new();
        for &id in &self.survivors {
            self.drop_dead_inputs(context, patch, id);
        }
        for &id in &self.dead {
            released.extend(patch.graph[id].inputs());
            patch.remove(id);
        }
        for &id in &self.switches {
            released.extend(patch.graph[id].inputs());
            let node = &patch.graph[id];
            let inputs = [node.inputs()[0]].into_iter().chain(node.control_inputs().map(NodeId::control)).collect();
            replace_by_identity(patch, id, inputs);
        }
        context.remove_unread(patch, &released);

        let message = format!(
            "`{}` is always {}, so {} and the {} of the dead branch go.",
            patch.graph[self.predicate.node].name,
            self.live_port == 1,
            words::count(self.switches.len(), "Switch node"),
            words::count(self.dead.len(), "node"),
        );
        Remark::applied(&codes::BRANCH_TAKEN, first, message)
            .with_evidence(Evidence::related("predicate", [self.predicate.node]))
    }

    fn drop_dead_inputs(&self, context: &FoldContext, patch: &mut Patch, id: NodeId) {
        let node = &patch.graph[id];
        let inputs: Inputs = node.inputs().iter().copied().filter(|&input| !self.is_dead(input)).collect();
        let is_merge = node.op.is_merge();
        // Unlike an Identity, a Merge runs though a node that it waits for is dead.
        if is_merge && inputs.len() == 1 && context.why_pinned(&patch.graph, id).is_none() {
            replace_by_identity(patch, id, inputs);
            return;
        }
        patch.set_op(id, node.op.clone(), inputs);
        if is_merge {
            patch.set_attr(id, "N", Some(AttrBuf::int(patch.graph[id].data_inputs().len() as i64)));
        }
    }
}

/// Removes a `Switch` or a `Merge`. Any readers that it still has get the first of `inputs`, through an `Identity`.
fn replace_by_identity(patch: &mut Patch, id: NodeId, inputs: Inputs) {
    let readers = patch.graph.readers(id).iter().copied().sorted().collect_vec();
    if !readers.is_empty() {
        let tensor = patch.shapes[inputs[0]].clone();
        let op = if patch.graph[id].op.gives_reference() { "RefIdentity" } else { "Identity" };
        let dtype = patch.graph[id].dtype_attr("T").unwrap_or(tensor.dtype);
        let node = node_beside(&patch.graph, id, "live", op, inputs).with_attr("T", AttrBuf::dtype(dtype));
        let identity = patch.add_beside(id, node, tensor);
        patch.note_source(identity.node, id);
        for reader in readers {
            let is_control = patch.graph.source(reader).is_control();
            patch.rewire(reader, if is_control { identity.node.control() } else { identity });
        }
    }
    patch.remove(id);
}
