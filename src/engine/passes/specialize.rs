//! Settles which functions a pass may edit.
//!
//! An edit suits the shapes that a function is called with, and the place where it runs. So a function whose callers
//! differ in either is copied first, and each copy has callers that agree.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{pass::Job, refusal::Refusal};
use crate::{
    base::words,
    engine::{
        infer::{
            Fact, Inference, calls,
            calls::{Call, Slot, calls_of},
            functions::Usage,
        },
        ir::{AttrBuf, BodyId, BodyKind, Graph, Node, NodeId, Op, RECORDED_SHAPES, Shape},
        trace::{Halt, Patch, PhaseInfo, Recorder, Remark},
    },
};

/// `docs/saved-models.md` explains each.
pub mod codes {
    crate::engine::trace::codes! {
        ENTERED "function-entered" Routine "Function entered",
        COPIED "function-copied" Routine "Function copied",
        SKIPPED "function-skipped" Costly "Function left alone",
    }
}

pub static FUNCTIONS: PhaseInfo = PhaseInfo {
    name: "functions",
    title: "Enter functions",
    short_title: "Functions",
    purpose: "The pass also works in the functions that the fetches reach, with the shapes that they are called with. \
              One whose callers differ is copied first.",
};

/// A function is copied for at most this many lists of shapes.
const MAX_INSTANCES: usize = 32;

/// A function, for the callers that pass it these shapes.
struct Instance {
    body: BodyId,
    arguments: Vec<Fact>,
    /// Each with the instance that it is in, or `None` for the graph proper.
    callers: Vec<(Option<usize>, NodeId, Slot)>,
}

/// A new function, and the id there of each node of the old one.
type Copy = (BodyId, HashMap<NodeId, NodeId>);

struct Plan {
    /// Each after that of its first caller.
    instances: Vec<Instance>,
    skipped: Vec<(NodeId, BodyId, Refusal)>,
}

/// Returns the functions that the pass now has to itself. It makes a phase only if some function has a candidate.
pub fn enter_functions(
    job: Job,
    recorder: &mut Recorder,
    is_candidate: impl Fn(&Node) -> bool,
    may_enter: impl Fn(&Node) -> Result<(), Refusal>,
) -> Result<Vec<BodyId>, Halt> {
    let worthwhile = worthwhile(job, &recorder.graph, is_candidate);
    if worthwhile.is_empty() {
        return Ok(Vec::new());
    }
    let mut entered = Vec::new();
    recorder.phase(&FUNCTIONS, |recorder| {
        let plan = Plan::new(job, &recorder.graph, &worthwhile, may_enter);
        entered = plan.carry_out(job, recorder)?;
        recorder.refresh_shapes(job.model, job.roles, |graph, id| graph.body_of(id).is_some());
        Ok(words::count(entered.len(), "function"))
    })?;
    Ok(entered)
}

/// Those that have a candidate, or call one that has.
fn worthwhile(job: Job, graph: &Graph, is_candidate: impl Fn(&Node) -> bool) -> HashSet<BodyId> {
    let reached = calls::reached(graph, job.roles).into_iter().map(|(body, _)| body).collect_vec();
    let nodes = |body| graph.ids_in(Some(body)).map(|id| &graph[id]);
    let calls = |caller| nodes(caller).flat_map(calls_of).filter_map(move |call| Some((call.body(graph)?, caller)));
    let callers = reached.iter().copied().flat_map(calls).into_group_map();
    let mut waiting = reached.into_iter().filter(|&body| nodes(body).any(&is_candidate)).collect_vec();
    let mut found = HashSet::default();
    while let Some(body) = waiting.pop() {
        waiting.extend(found.insert(body).then(|| callers.get(&body)).flatten().into_iter().flatten());
    }
    found
}

impl Plan {
    fn new(
        job: Job,
        graph: &Graph,
        worthwhile: &HashSet<BodyId>,
        may_enter: impl Fn(&Node) -> Result<(), Refusal>,
    ) -> Self {
        let mut plan = Self { instances: Vec::new(), skipped: Vec::new() };
        let mut by_body: HashMap<BodyId, Vec<usize>> = HashMap::default();
        let mut inference = Inference::for_any_sizes(job.model, graph, job.roles);
        let (mut parent, mut nodes) = (None, calls::served(graph, job.roles).collect_vec());
        loop {
            for (id, call) in nodes.iter().flat_map(|&id| calls_of(&graph[id]).into_iter().map(move |call| (id, call)))
            {
                let Some(body) = call.body(graph).filter(|body| worthwhile.contains(body)) else { continue };
                let (arguments, known) = (inference.arguments(id, call), by_body.entry(body).or_default());
                let found = known.iter().copied().find(|&index| plan.instances[index].arguments == arguments);
                let too_many =
                    || Refusal::new(&codes::SKIPPED, format!("it is called with over {MAX_INSTANCES} lists of shapes"));
                match may_enter(&graph[id]).and_then(|()| {
                    (found.is_some() || known.len() < MAX_INSTANCES).then_some(found).ok_or_else(too_many)
                }) {
                    Err(refusal) => plan.skipped.push((id, body, Refusal { code: &codes::SKIPPED, ..refusal })),
                    Ok(Some(index)) => plan.instances[index].callers.push((parent, id, call.slot)),
                    Ok(None) => {
                        known.push(plan.instances.len());
                        plan.instances.push(Instance { body, arguments, callers: vec![(parent, id, call.slot)] });
                    }
                }
            }
            let next = parent.map_or(0, |done| done + 1);
            let Some(instance) = plan.instances.get(next) else { return plan };
            inference.enter(instance.body, &instance.arguments);
            (parent, nodes) = (Some(next), graph.ids_in(Some(instance.body)).collect());
        }
    }

    /// For each instance, why it needs a copy.
    fn reasons_to_copy(&self, job: Job, graph: &Graph) -> Vec<Option<&'static str>> {
        let usage = Usage::new(job.model, graph);
        let elsewhere = usage
            .closure(usage.not_called().chain(self.skipped.iter().map(|(_, body, _)| graph.body(*body).name.as_str())));
        let (mut taken, mut reasons) = (HashSet::default(), Vec::new());
        for Instance { body, arguments, callers } in &self.instances {
            let name = graph.body(*body).name.as_str();
            let is_in_place = |parent: Option<usize>| parent.is_none_or(|parent| reasons.get(parent) == Some(&None));
            let has_no_other_caller = usage.references(name) == callers.len()
                && callers.iter().all(|caller| is_in_place(caller.0))
                && !job.model.meta.python_may_call(name);
            reasons.push(match () {
                _ if elsewhere.contains(name) => Some("a dataset, a gradient or another device runs it too"),
                _ if !has_no_other_caller && !is_declared(graph, *body, arguments) => {
                    Some("other callers may pass other shapes")
                }
                _ if !taken.insert(*body) => Some("another caller passes other shapes"),
                _ => None,
            });
        }
        reasons
    }

    fn carry_out(&self, job: Job, recorder: &mut Recorder) -> Result<Vec<BodyId>, Halt> {
        let reasons = self.reasons_to_copy(job, &recorder.graph);
        let mut copies: Vec<Option<Copy>> = Vec::new();
        let in_copy = |copies: &[Option<Copy>], parent: Option<usize>, id: NodeId| {
            parent.and_then(|parent| copies[parent].as_ref()).map_or(id, |(_, ids)| ids[&id])
        };
        // A function may be copied after it has been edited in place, so every call in an instance is set anew.
        let sites = self.instances.iter().enumerate().flat_map(|(target, instance)| {
            instance
                .callers
                .iter()
                .map(move |&(parent, id, slot)| (parent.unwrap_or(0).max(target), (parent, id, slot, target)))
        });
        let mut due = sites.into_group_map();
        for (index, (instance, reason)) in self.instances.iter().zip(&reasons).enumerate() {
            let name = recorder.graph.body(instance.body).name.clone();
            let caller = in_copy(&copies, instance.callers[0].0, instance.callers[0].1);
            let sites = due.remove(&index).unwrap_or_default();
            if reason.is_none() && sites.iter().all(|&(.., target)| reasons[target].is_none()) {
                copies.push(None);
                let message = format!(
                    "The pass works in `{name}`, with the shapes that `{}` passes.",
                    recorder.graph[caller].name
                );
                recorder.remark(Remark::applied(&codes::ENTERED, caller, message));
                continue;
            }
            recorder.rewrite(|patch| {
                copies.push(reason.map(|_| patch.copy_body(instance.body, &job.model.library, job.pass.name)));
                for (parent, id, slot, target) in sites {
                    let body = copies[target].as_ref().map_or(self.instances[target].body, |(body, _)| *body);
                    let id = in_copy(&copies, parent, id);
                    let is_set = |call: &Call| call.slot == slot && call.body(&patch.graph) == Some(body);
                    if !calls_of(&patch.graph[id]).iter().any(is_set) {
                        redirect(patch, id, slot, body);
                    }
                }
                let caller_name = &patch.graph[caller].name;
                let message = match copies[index].as_ref().zip(*reason) {
                    Some(((copy, _), reason)) => format!(
                        "`{caller_name}` now calls `{}`, a copy of `{name}`, because {reason}.",
                        patch.graph.body(*copy).name
                    ),
                    None => format!("The pass works in `{name}`, whose calls now go to copies."),
                };
                Remark::applied(&codes::COPIED, caller, message)
            })?;
        }
        for (caller, body, refusal) in &self.skipped {
            let (graph, outcome) = (&recorder.graph, "is left alone where");
            recorder.remark(refusal.remark(
                *caller,
                &format!("`{}` {outcome} `{}` calls it", graph.body(*body).name, graph[*caller].name),
            ));
        }
        Ok(self
            .instances
            .iter()
            .zip(copies)
            .map(|(instance, copy)| copy.map_or(instance.body, |(body, _)| body))
            .collect())
    }
}

/// Whether the function itself promises all that is known of these arguments, so that it holds for any caller.
fn is_declared(graph: &Graph, body: BodyId, arguments: &[Fact]) -> bool {
    let declared = |id: NodeId| graph[id].own_attr(RECORDED_SHAPES).and_then(|shapes| shapes.shapes().next());
    let covers = |(id, given): (NodeId, &Fact)| match declared(id) {
        // A function is traced for its variables' shapes too.
        Some(declared) => declared.implies(&given.shape),
        None => given.shape == Shape::ANY && given.held.is_none(),
    };
    graph.body(body).kind == BodyKind::Library && graph.ports(body, "_Arg").zip(arguments).all(covers)
}

/// Lets a node call another function, which takes and gives the same.
pub fn redirect(patch: &mut Patch, caller: NodeId, slot: Slot, body: BodyId) {
    let (graph, node) = (&patch.graph, &patch.graph[caller]);
    let name = graph.body(body).name.clone();
    match slot {
        Slot::Attr(key) => patch.set_attr(caller, key, Some(AttrBuf::function(&name))),
        Slot::Branch(index) => {
            let branches = calls_of(node)
                .into_iter()
                .enumerate()
                .map(|(own, call)| if own == index { &name } else { call.function });
            patch.set_attr(caller, "branches", Some(AttrBuf::functions(branches)));
        }
        // Only a function of the file can be an op.
        Slot::Op => {
            let dtypes = |op| AttrBuf::dtypes(graph.ports(body, op).filter_map(|id| graph[id].dtype_attr("T")));
            let attrs = [("Tin", dtypes("_Arg")), ("Tout", dtypes("_Retval")), ("f", AttrBuf::function(&name))];
            patch.set_op(caller, Op::named("StatefulPartitionedCall"), node.inputs().into());
            for (key, value) in attrs {
                patch.set_attr(caller, key, Some(value));
            }
        }
    }
}
