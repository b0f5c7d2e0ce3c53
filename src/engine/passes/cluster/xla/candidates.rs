//! The phase `candidates`: which nodes may be in a cluster at all.

use foldhash::HashSet;
use itertools::Itertools;

use super::{
    codes,
    compilable::Compilability,
    constants::{Demand, Slices, as_evidence},
    context::Context,
    facts::Platform,
    runtime::{RuntimeGraph, Vertex},
};
use crate::{
    base::words,
    engine::{
        infer::State,
        ir::{Graph, Library, Node, NodeId},
        passes::{
            cluster::{core, core::NodeRefusals},
            refusal::Refusal,
        },
        trace::{Evidence, Fix, Halt, Hint, Mark, Recorder, Remark, Subject},
    },
};

const COMPILE: &str = "_XlaCompile";
pub const MUST_COMPILE: &str = "_XlaMustCompile";

const SWITCH_ON: Hint = Hint::with_fix("Set xla.auto_jit=2.", &Fix::Set { key: "xla.auto_jit", value: "2" });
const SWITCH_ON_CPU: Hint =
    Hint::with_fix("Set xla.cpu_global_jit=true.", &Fix::Set { key: "xla.cpu_global_jit", value: "true" });

pub struct Candidates {
    /// By vertex.
    pub is_candidate: Vec<bool>,
    pub refusals: NodeRefusals,
}

/// An attribute of a node or, if it has none, of the function that is its op.
fn annotation(library: &Library, node: &Node, key: &str) -> Option<bool> {
    match node.own_attr(key) {
        Some(attr) => attr.bool(),
        None if node.op.signature().is_none() => library.get(node.op.name())?.attr(key)?.bool(),
        None => None,
    }
}

impl Context<'_> {
    /// Whether the model asks for a node to be compiled, whatever the flags say.
    pub fn is_forced(&self, node: &Node) -> bool {
        let is_set = |key| annotation(&self.job.model.library, node, key) == Some(true);
        is_set(COMPILE) || (self.is_auto_jit_on && is_set(MUST_COMPILE))
    }
}

struct Test<'a> {
    context: &'a Context<'a>,
    state: &'a State,
    compilability: Compilability<'a>,
    demand: Demand,
    listed_ops: Option<HashSet<&'a str>>,
}

impl Candidates {
    /// `also_supported` is an op to take in every form, beside those that the settings name.
    pub fn find(context: &Context, state: &State, also_supported: Option<&str>) -> Self {
        let Context { settings, runtime, .. } = context;
        let graph = &state.graph;
        let is_assumed = |op: &str| settings.common.assumes_supported(op) || also_supported == Some(op);
        let is_computed = |input| runtime.vertex_of(graph.source(input).node).is_some();
        let mut test = Test {
            context,
            state,
            compilability: Compilability::new(state, &is_assumed, &settings.cluster_exclude_ops),
            demand: context.constant_inputs.demand(graph, &context.nodes, Slices::AsWritten, is_computed),
            listed_ops: settings.listed_ops(),
        };

        let mut candidates =
            Self { is_candidate: vec![false; runtime.vertex_bound()], refusals: NodeRefusals::new(graph) };
        let mut fuel = settings.clustering_fuel;
        for vertex in runtime.vertices() {
            let Some(id) = runtime.definition(vertex) else { continue };
            let verdict = if fuel > 0 {
                test.check(vertex, id)
            } else {
                Err(Refusal::new(&codes::OUT_OF_FUEL, "earlier candidates have used up xla.clustering_fuel"))
            };
            match verdict {
                Ok(()) => {
                    candidates.is_candidate[vertex] = true;
                    fuel -= 1;
                }
                Err(refusal) if runtime.shown(vertex).is_some() => candidates.refusals.insert(id, refusal),
                Err(_) => {}
            }
        }
        candidates
    }

    /// One rewrite admits all candidates of an op.
    pub fn record(&self, context: &Context, recorder: &mut Recorder) -> Result<(), Halt> {
        let mut admitted = Vec::new();
        for &id in &context.job.roles.feeds {
            if context.runtime.vertex_of(id).is_none() && !recorder.graph.readers(id).is_empty() {
                reject(id, &Refusal::new(&core::codes::PRESERVED, "it is fed"), recorder);
            }
        }
        for id in context.runtime.vertices().filter_map(|vertex| context.runtime.shown(vertex)) {
            match self.refusals.of(id) {
                Some(refusal) => reject(id, refusal, recorder),
                None => admitted.push(id),
            }
        }

        let by_op = admitted.into_iter().into_group_map_by(|&id| recorder.graph[id].op.name());
        for nodes in by_op.into_values().sorted().collect_vec() {
            recorder.rewrite(|patch| {
                for &id in &nodes {
                    patch.mark(Mark::Admit(id));
                }
                let first = &patch.graph[nodes[0]];
                let message = match nodes.len() {
                    1 => format!("`{}` is a candidate: XLA can compile this {}.", first.name, first.op),
                    count => {
                        format!("{} {} nodes are candidates: XLA can compile them.", words::grouped(count), first.op)
                    }
                };
                Remark::applied(&codes::CANDIDATE, Subject::group(nodes), message)
            })?;
        }
        Ok(())
    }
}

fn reject(id: NodeId, refusal: &Refusal, recorder: &mut Recorder) {
    let outcome = format!("`{}` is no candidate", recorder.graph[id].name);
    recorder.remark(refusal.remark(Subject::unclustered([id]), &outcome));
}

/// Why auto-clustering is off on a platform, if it is.
fn check_enabled(context: &Context, platform: Platform) -> Result<(), Refusal> {
    if !context.is_auto_jit_on {
        let because = format!("auto_jit={} leaves auto-clustering off for this graph", context.settings.auto_jit);
        return Err(Refusal::new(&codes::DISABLED, because).hint(SWITCH_ON));
    }
    if platform == Platform::Cpu && !context.settings.cpu_global_jit {
        let because = "on a CPU, auto_jit does nothing without cpu_global_jit";
        return Err(Refusal::new(&codes::DISABLED, because).hint(SWITCH_ON_CPU));
    }
    Ok(())
}

impl Test<'_> {
    /// The tests are in TensorFlow's order, so the first that fails is the reason that TensorFlow logs.
    fn check(&mut self, vertex: Vertex, id: NodeId) -> Result<(), Refusal> {
        let Context { job, runtime, .. } = self.context;
        let node = &self.state.graph[id];
        if annotation(&job.model.library, node, COMPILE) == Some(false) {
            let refusal = Refusal::new(&core::codes::EXCLUDED, "the model sets its _XlaCompile to false");
            return Err(refusal.evidence(Evidence::attribute(node, COMPILE)));
        }
        if self.context.excluded.contains(&runtime[vertex].copy_of.unwrap_or(id)) {
            return Err(Refusal::new(&core::codes::EXCLUDED, "xla.exclude names it"));
        }
        let device = runtime[vertex].device;
        let Some(platform) = runtime.devices.platform(device) else {
            let because =
                format!("it is on {}, and XLA clusters only on CPUs and GPUs", runtime.devices.short_name(device));
            return Err(Refusal::new(&codes::DISABLED, because));
        };
        if let Err(refusal) = check_enabled(self.context, platform)
            && !self.context.is_forced(node)
        {
            return Err(refusal);
        }
        if job.roles.is_fed(id) {
            return Err(Refusal::new(&core::codes::PRESERVED, "it is fed"));
        }
        if node.is_port() {
            return Err(Refusal::new(&core::codes::PRESERVED, "it is an argument or a result of the graph"));
        }

        let in_its_place = self.check_place(vertex, id);
        match self.compilability.check(id, platform) {
            Ok(()) => in_its_place,
            // No kernel would bring in a node that fails a later test too.
            Err(refusal) if in_its_place.is_err() => Err(refusal.for_any_op()),
            Err(refusal) => Err(refusal),
        }
    }

    /// The tests of a node that XLA could compile.
    fn check_place(&self, vertex: Vertex, id: NodeId) -> Result<(), Refusal> {
        let Context { job, settings, runtime, .. } = self.context;
        let graph = &self.state.graph;
        let op = &graph[id].op;
        if settings.cluster_exclude_ops.iter().any(|excluded| excluded == op.name()) {
            return Err(Refusal::new(&core::codes::EXCLUDED, format!("cluster_exclude_ops names {op}")));
        }
        if self.listed_ops.as_ref().is_some_and(|listed| !listed.contains(op.name())) {
            return Err(Refusal::new(&core::codes::EXCLUDED, format!("ops_to_cluster does not list {op}")));
        }
        if self.demand.includes(id) && job.model.library.signature(op).is_some_and(|signature| signature.is_stateful) {
            let because = "the compiler needs its value, and cannot compute that of a stateful op";
            let path = as_evidence(&self.demand.path_from(id));
            return Err(Refusal::new(&codes::STATEFUL_CONSTANT, because).evidence(Evidence::Path(path)).for_any_op());
        }
        if is_loop_pivot(graph, runtime, vertex) {
            let because =
                "the constants of a loop's body wait for it, and the loop's condition would then wait for the body";
            return Err(Refusal::new(&codes::LOOP_PIVOT, because));
        }
        Ok(())
    }
}

/// `LoopCond → Switch:1 → Identity ⇢ Const`
fn is_loop_pivot(graph: &Graph, runtime: &RuntimeGraph, vertex: Vertex) -> bool {
    if !runtime.is_op(graph, vertex, "Identity") {
        return false;
    }
    let Some(from_switch) = runtime.data_input(vertex, 0) else { return false };
    let switch = from_switch.from;
    runtime.has(graph, switch, |node| node.op.is_switch())
        && from_switch.ports.is_some_and(|ports| ports.output == 1)
        && runtime.data_input(switch, 1).is_some_and(|predicate| runtime.is_op(graph, predicate.from, "LoopCond"))
        && runtime.out_edges(vertex).any(|edge| edge.ports.is_none() && runtime.is_op(graph, edge.to, "Const"))
}
