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

pub mod codes {
    crate::engine::trace::codes! {
        /// The function is edited in place, so all its callers gain, including the objects that `tf.saved_model.load`
        /// gives.
        ENTERED "function-entered" Routine "Function entered",
        /// The function's callers differ in shape, or a dataset, a gradient or another device runs it too. The callers
        /// that the pass works for get a copy.
        COPIED "function-copied" Routine "Function copied",
        /// The function is left alone at this call, because the caller is on another device, or because the function is
        /// called with more than 32 lists of shapes.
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
    callers: Vec<CallSite>,
}

#[derive(Clone, Copy)]
struct CallSite {
    /// The index of the instance that the call is in. `None` for the main graph.
    within: Option<usize>,
    /// The caller's id in the original function.
    node: NodeId,
    slot: Slot,
}

/// A call whose function the pass does not enter.
struct SkippedCall {
    caller: NodeId,
    body: BodyId,
    refusal: Refusal,
}

struct FunctionCopy {
    body: BodyId,
    /// By node of the original function: its id in the copy.
    ids: HashMap<NodeId, NodeId>,
}

#[derive(Default)]
struct Plan {
    /// Each instance comes after the instance that its first caller is in.
    instances: Vec<Instance>,
    instances_by_body: HashMap<BodyId, Vec<usize>>,
    skipped: Vec<SkippedCall>,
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
    recorder.count_as_bookkeeping();
    Ok(entered)
}

/// The functions that have a candidate, or call a function that has.
fn worthwhile(job: Job, graph: &Graph, is_candidate: impl Fn(&Node) -> bool) -> HashSet<BodyId> {
    let mut callers: HashMap<BodyId, Vec<BodyId>> = HashMap::default();
    let mut waiting = Vec::new();
    for (body, _) in calls::reached(graph, job.roles) {
        let nodes = || graph.ids_in(Some(body)).map(|id| &graph[id]);
        for callee in nodes().flat_map(calls_of).filter_map(|call| call.body(graph)) {
            callers.entry(callee).or_default().push(body);
        }
        if nodes().any(&is_candidate) {
            waiting.push(body);
        }
    }
    let mut found = HashSet::default();
    while let Some(body) = waiting.pop() {
        if found.insert(body)
            && let Some(callers) = callers.get(&body)
        {
            waiting.extend(callers);
        }
    }
    found
}

impl Plan {
    /// Follows the calls breadth first from the main graph, and infers each instance's shapes from its arguments.
    fn new(
        job: Job,
        graph: &Graph,
        worthwhile: &HashSet<BodyId>,
        may_enter: impl Fn(&Node) -> Result<(), Refusal>,
    ) -> Self {
        let mut plan = Self::default();
        let mut inference = Inference::for_any_sizes(job.model, graph, job.roles);
        let mut within = None;
        let mut nodes = calls::served(graph, job.roles).collect_vec();
        loop {
            for &node in &nodes {
                for call in calls_of(&graph[node]) {
                    let Some(body) = call.body(graph).filter(|body| worthwhile.contains(body)) else { continue };
                    let arguments = inference.arguments(node, call);
                    let site = CallSite { within, node, slot: call.slot };
                    if let Err(refusal) = may_enter(&graph[node]).and_then(|()| plan.add_call(site, body, arguments)) {
                        let refusal = Refusal { code: &codes::SKIPPED, ..refusal };
                        plan.skipped.push(SkippedCall { caller: node, body, refusal });
                    }
                }
            }
            let next = within.map_or(0, |done| done + 1);
            let Some(instance) = plan.instances.get(next) else { return plan };
            inference.enter(instance.body, &instance.arguments);
            within = Some(next);
            nodes = graph.ids_in(Some(instance.body)).collect();
        }
    }

    /// Adds a call to the instance for its arguments, which may be a new instance.
    fn add_call(&mut self, site: CallSite, body: BodyId, arguments: Vec<Fact>) -> Result<(), Refusal> {
        let known = self.instances_by_body.entry(body).or_default();
        if let Some(&index) = known.iter().find(|&&index| self.instances[index].arguments == arguments) {
            self.instances[index].callers.push(site);
            return Ok(());
        }
        if known.len() >= MAX_INSTANCES {
            let because = format!("it is called with over {MAX_INSTANCES} lists of shapes");
            return Err(Refusal::new(&codes::SKIPPED, because));
        }
        known.push(self.instances.len());
        self.instances.push(Instance { body, arguments, callers: vec![site] });
        Ok(())
    }

    /// For each instance, why it needs a copy. `None` for an instance that is edited in place.
    fn reasons_to_copy(&self, job: Job, graph: &Graph) -> Vec<Option<&'static str>> {
        let usage = Usage::new(job.model, graph);
        let skipped = self.skipped.iter().map(|call| graph.body(call.body).name.as_str());
        let run_elsewhere = usage.closure(usage.not_called().chain(skipped));
        let mut edited_in_place = HashSet::default();
        let mut reasons = Vec::new();
        for Instance { body, arguments, callers } in &self.instances {
            let name = graph.body(*body).name.as_str();
            let is_in_an_original =
                |site: &CallSite| site.within.is_none_or(|within| reasons.get(within) == Some(&None));
            let has_no_other_caller = usage.references(name) == callers.len()
                && callers.iter().all(is_in_an_original)
                && !job.model.meta.python_may_call(name);
            let reason = if run_elsewhere.contains(name) {
                Some("a dataset, a gradient or another device runs it too")
            } else if !has_no_other_caller && !is_declared(graph, *body, arguments) {
                Some("other callers may pass other shapes")
            } else if edited_in_place.contains(body) {
                Some("another caller passes other shapes")
            } else {
                edited_in_place.insert(*body);
                None
            };
            reasons.push(reason);
        }
        reasons
    }

    /// By instance: the calls that can be set once that instance exists, each with the instance that it calls. A
    /// function may be copied after it has been edited in place, so every call in an instance is set anew.
    fn calls_to_set(&self) -> Vec<Vec<(CallSite, usize)>> {
        let mut by_instance = vec![Vec::new(); self.instances.len()];
        for (callee, instance) in self.instances.iter().enumerate() {
            for &site in &instance.callers {
                let later_end = site.within.unwrap_or(0).max(callee);
                by_instance[later_end].push((site, callee));
            }
        }
        by_instance
    }

    /// Makes the copies, and points each call at its instance. Returns the function of each instance.
    fn carry_out(&self, job: Job, recorder: &mut Recorder) -> Result<Vec<BodyId>, Halt> {
        let reasons = self.reasons_to_copy(job, &recorder.graph);
        let mut copies: Vec<Option<FunctionCopy>> = Vec::new();
        for (index, calls) in self.calls_to_set().into_iter().enumerate() {
            let instance = &self.instances[index];
            let name = recorder.graph.body(instance.body).name.clone();
            let caller = instance.callers[0].node_in(&copies);

            let involves_copy = reasons[index].is_some() || calls.iter().any(|&(_, callee)| reasons[callee].is_some());
            if !involves_copy {
                copies.push(None);
                let caller_name = &recorder.graph[caller].name;
                let message = format!("The pass works in `{name}`, with the shapes that `{caller_name}` passes.");
                recorder.remark(Remark::applied(&codes::ENTERED, caller, message));
                continue;
            }
            recorder.rewrite(|patch| {
                let message = if let Some(reason) = reasons[index] {
                    let (body, ids) = patch.copy_body(instance.body, &job.model.library, job.pass.name);
                    copies.push(Some(FunctionCopy { body, ids }));
                    let caller_name = &patch.graph[caller].name;
                    let copy_name = &patch.graph.body(body).name;
                    format!("`{caller_name}` now calls `{copy_name}`, a copy of `{name}`, because {reason}.")
                } else {
                    copies.push(None);
                    format!("The pass works in `{name}`, whose calls now go to copies.")
                };
                for (site, callee) in calls {
                    ensure_call(patch, site.node_in(&copies), site.slot, self.body_of(callee, &copies));
                }
                Remark::applied(&codes::COPIED, caller, message)
            })?;
        }
        for SkippedCall { caller, body, refusal } in &self.skipped {
            let graph = &recorder.graph;
            let outcome =
                format!("`{}` is left alone where `{}` calls it", graph.body(*body).name, graph[*caller].name);
            recorder.remark(refusal.remark(*caller, &outcome));
        }
        Ok((0..self.instances.len()).map(|index| self.body_of(index, &copies)).collect())
    }

    /// The function in which the pass edits an instance: its copy, or else the original.
    fn body_of(&self, instance: usize, copies: &[Option<FunctionCopy>]) -> BodyId {
        match &copies[instance] {
            Some(copy) => copy.body,
            None => self.instances[instance].body,
        }
    }
}

impl CallSite {
    /// The node that makes the call, given the copy of each instance so far.
    fn node_in(self, copies: &[Option<FunctionCopy>]) -> NodeId {
        match self.within.and_then(|within| copies[within].as_ref()) {
            Some(copy) => copy.ids[&self.node],
            None => self.node,
        }
    }
}

/// Whether the function itself promises all that is known of these arguments, so that it holds for any caller.
fn is_declared(graph: &Graph, body: BodyId, arguments: &[Fact]) -> bool {
    let declared = |id: NodeId| graph[id].own_attr(RECORDED_SHAPES).and_then(|shapes| shapes.shapes().next());
    let covers = |(id, given): (NodeId, &Fact)| match declared(id) {
        // A function is traced for its variables' shapes too.
        Some(declared) => declared.implies(&given.shape),
        None => given.shape == Shape::ANY && given.handle_shapes.is_none(),
    };
    graph.body(body).kind == BodyKind::Library && graph.ports(body, "_Arg").zip(arguments).all(covers)
}

/// [`redirect`], unless the node calls that function already.
fn ensure_call(patch: &mut Patch, caller: NodeId, slot: Slot, body: BodyId) {
    let is_wanted = |call: &Call| call.slot == slot && call.body(&patch.graph) == Some(body);
    if !calls_of(&patch.graph[caller]).iter().any(is_wanted) {
        redirect(patch, caller, slot, body);
    }
}

/// Lets a node call another function, which has the same signature.
pub fn redirect(patch: &mut Patch, caller: NodeId, slot: Slot, body: BodyId) {
    let graph = &patch.graph;
    let node = &graph[caller];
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
