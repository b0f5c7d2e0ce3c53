//! Computes ahead of time what is the same in every run, and removes what only passes a tensor on.

mod arithmetic;
pub mod codes;
mod guards;
mod movement;

use itertools::Itertools;

use super::shared::{downstream_of, summarize_removal};
use crate::{
    base::words,
    engine::{
        infer::{Fact, Facts, Size, Tensor, calls, proven_facts},
        ir::{AttrBuf, Dense, Graph, Inputs, Node, NodeId, Op, Output, sorted_near_file_order},
        passes::{
            feeds,
            feeds::Assumption,
            pass::{Job, Pass},
            refusal::Refusal,
        },
        trace::{Halt, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&CONTROL, &IDENTITIES, &SHAPES, &CONSTANTS],
    codes: &[codes::ALL, feeds::codes::ALL],
    grappler_toggle: Some("constant_folding"),
    ..Pass::new(PassInfo::new("fold", "Fold constants", Stage::Prepare), run)
};

static CONTROL: PhaseInfo = PhaseInfo {
    name: "control",
    title: "Drop needless waits",
    short_title: "Control",
    purpose: "A control edge goes, unless something above it has a side effect or is in a loop or a branch.",
};
static IDENTITIES: PhaseInfo = PhaseInfo {
    name: "identities",
    title: "Bypass Identity",
    short_title: "Identity",
    purpose: "The readers of an Identity read its input instead.",
};
static SHAPES: PhaseInfo = PhaseInfo {
    name: "shapes",
    title: "Fold shapes",
    short_title: "Shapes",
    purpose: "A size that is known before the run becomes a constant. A feed first takes the shape that it was given.",
};
static CONSTANTS: PhaseInfo = PhaseInfo {
    name: "constants",
    title: "Fold constants",
    short_title: "Constants",
    purpose: "An op whose inputs are all constants becomes one itself.",
};

/// A result that is larger than its inputs is stored only up to this size, so that the file does not swell.
const MAX_GROWN: usize = 100 << 10;
/// For all results together.
const MAX_COMPUTED: usize = 4 << 30;

struct Folder<'a> {
    job: Job<'a>,
    /// The nodes that the fetches need, inputs first.
    order: Vec<NodeId>,
    /// By node: whether waiting for it can matter.
    matters: Vec<bool>,
    facts: Vec<Facts>,
    computed: usize,
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let (graph, before) = (&recorder.graph, recorder.graph.node_count());
    let fetched: foldhash::HashSet<_> = calls::fetched(graph, job.roles).collect();
    let order = sorted_near_file_order(graph).order.into_iter().filter(|id| fetched.contains(id)).collect();
    let mut folder =
        Folder { job, order, matters: downstream_of(graph, |node| !node.op.is_pure()), facts: Vec::new(), computed: 0 };
    recorder.phase_giving(&CONTROL, "none needless", |recorder| folder.each(recorder, Folder::drop_waits))?;
    recorder.phase_giving(&IDENTITIES, "none to bypass", |recorder| folder.each(recorder, Folder::bypass))?;
    let mut guards = Vec::new();
    recorder.phase_giving(&SHAPES, "none known", |recorder| {
        feeds::fix(job, Assumption::Sizes, recorder)?;
        guards::insert(job, recorder)?;
        guards = guards::find(job, &recorder.graph);
        folder.matters.resize(recorder.graph.id_bound(), false);
        folder.facts = proven_facts(job.model, &recorder.graph, job.roles);
        folder.each(recorder, Folder::fold_shape)
    })?;
    recorder.phase_giving(&CONSTANTS, "none to fold", |recorder| {
        folder.each(recorder, Folder::fold_constant)?;
        guards.iter().try_for_each(|guard| guard.reattach(job, recorder))
    })?;
    summarize_removal(before, recorder);
    Ok(())
}

impl Folder<'_> {
    fn each(
        &mut self,
        recorder: &mut Recorder,
        mut visit: impl FnMut(&mut Self, NodeId, &mut Recorder) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        for id in self.order.clone() {
            if recorder.graph.contains(id) && !self.job.roles.is_fed(id) {
                visit(self, id, recorder)?;
            }
        }
        Ok(())
    }

    fn matters(&self, id: NodeId) -> bool {
        self.matters.get(id.index()).copied().unwrap_or(true)
    }

    fn remove_unread(&self, patch: &mut Patch, inputs: &[Output]) {
        let may_go = |graph: &Graph, id: NodeId| {
            graph[id].op.is_pure() && self.job.roles.of(id).is_none() && !guards::is_guard(self.job, graph, id)
        };
        inputs.iter().for_each(|input| _ = patch.remove_unread(input.node, may_go));
    }

    fn drop_waits(&mut self, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
        let node = recorder.graph[id].clone();
        let (kept, needless): (Vec<Output>, Vec<Output>) =
            node.inputs().iter().partition(|input| !input.is_control() || self.matters(input.node));
        // A NoOp is there to run what it waits for.
        if needless.is_empty() || node.is("NoOp") {
            return Ok(());
        }
        recorder.rewrite(|patch| {
            let more = if needless.len() > 1 {
                format!(" and {} more", words::grouped(needless.len() - 1))
            } else {
                String::new()
            };
            let message = format!(
                "`{}` no longer waits for `{}`{more}: nothing there has a side effect.",
                node.name, patch.graph[needless[0].node].name
            );
            patch.set_op(id, node.op.clone(), kept.into());
            self.remove_unread(patch, &needless);
            Remark::applied(&codes::EDGES_DROPPED, id, message)
        })
    }

    fn why_identity_stays(&self, graph: &Graph, id: NodeId) -> Option<String> {
        let node = &graph[id];
        let producers = || node.data_inputs().iter().map(|input| &graph[input.node]);
        Some(match self.job.roles.of(id) {
            Some(role) => format!("it is {}", role.participle()),
            None if !node.inputs_fit_signature() => "its inputs do not fit its op".to_owned(),
            None if node.control_inputs().len() > 0 => "it waits for something that has a side effect".to_owned(),
            None if producers().any(|producer| producer.op.gives_reference()) => {
                "it takes a variable's value".to_owned()
            }
            None if producers().any(|producer| producer.op.is_control_flow()) => {
                "it marks a branch or a loop".to_owned()
            }
            None if producers().any(|producer| !node.device.is_empty() && producer.device != node.device) => {
                "it moves a tensor to another device".to_owned()
            }
            None if node.data_inputs().len() != 1 && self.matters(id) => {
                "it lets its outputs wait for each other".to_owned()
            }
            None => return None,
        })
    }

    fn bypass(&mut self, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
        let node = recorder.graph[id].clone();
        if !node.is("Identity") && !node.is("IdentityN") {
            return Ok(());
        }
        if let Some(because) = self.why_identity_stays(&recorder.graph, id) {
            recorder.remark(Refusal::new(&codes::IDENTITY_KEPT, because).remark(id, &format!("`{}` stays", node.name)));
            return Ok(());
        }
        let Some(first) = node.input(0) else { return Ok(()) };
        recorder.rewrite(|patch| {
            for reader in patch.graph.readers(id).iter().copied().sorted() {
                patch.rewire(reader, node.input(patch.graph.source(reader).port()).unwrap_or(first.node.control()));
            }
            let message = format!(
                "`{}` only passed on what `{}` gives, so its readers read that.",
                node.name, patch.graph[first.node].name
            );
            self.remove_unread(patch, &[id.output(0)]);
            Remark::applied(&codes::BYPASSED, id, message)
        })
    }

    /// Whether it has inputs, and all are constants.
    fn reads_constants(&self, graph: &Graph, id: NodeId) -> bool {
        let inputs = graph[id].data_inputs();
        !inputs.is_empty()
            && inputs.iter().all(|input| graph[input.node].is("Const") && !self.job.roles.is_fed(input.node))
    }

    /// The integers that inference has found for all of a node's outputs.
    fn inferred(&self, id: NodeId) -> Option<Vec<Dense>> {
        let dense = |fact: &Fact| {
            let numbers = fact.value.as_ref().filter(|_| !fact.dtype.is_floating())?.iter().copied();
            Dense::from_numbers(fact.dtype, fact.shape.dims()?.into(), numbers)
        };
        self.facts.get(id.index()).filter(|facts| !facts.is_empty())?.iter().map(dense).collect()
    }

    fn fold_shape(&mut self, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
        let (graph, node) = (&recorder.graph, &recorder.graph[id]);
        // A constant could not wait for one side of a Switch.
        let is_in_reach = node.data_inputs().iter().all(|input| !graph[input.node].op.is_control_flow());
        let is_candidate =
            node.op.is_pure() && node.input(0).is_some() && is_in_reach && !self.reads_constants(graph, id);
        match is_candidate.then(|| self.inferred(id)).flatten() {
            Some(values) => self.store(id, &values, "the sizes that it speaks of are known", recorder),
            None => Ok(()),
        }
    }

    fn fold_constant(&mut self, id: NodeId, recorder: &mut Recorder) -> Result<(), Halt> {
        let (graph, node) = (&recorder.graph, &recorder.graph[id]);
        // An Identity that is left has its reason, and would only double its constant.
        if !node.op.is_pure() || node.is("Identity") || !self.reads_constants(graph, id) {
            return Ok(());
        }
        match self.evaluate(graph, id).or_else(|refusal| self.inferred(id).ok_or(refusal)) {
            Ok(values) => self.store(id, &values, "all its inputs are constants", recorder),
            Err(refusal) => {
                recorder.remark(refusal.remark(id, &format!("`{}` is still computed in every run", node.name)));
                Ok(())
            }
        }
    }

    fn evaluate(&self, graph: &Graph, id: NodeId) -> Result<Vec<Dense>, Refusal> {
        let (node, facts) = (&graph[id], &self.facts[id.index()]);
        let cannot = || {
            let because = format!("passlens cannot be sure of what TensorFlow's {} gives for these inputs", node.op);
            Refusal::new(&codes::NOT_FOLDED, because)
        };
        let too_large = |because: String| Refusal::new(&codes::TOO_LARGE, because);
        let constants: Vec<_> = node
            .data_inputs()
            .iter()
            .map(|input| graph[input.node].constant())
            .collect::<Option<_>>()
            .ok_or_else(cannot)?;
        let sizes = facts.iter().map(|fact| Tensor::new(fact.dtype, fact.shape.clone()).size()).sum::<Size>();
        if !sizes.exact || facts.is_empty() || !node.inputs_fit_signature() {
            return Err(cannot());
        }
        let stored: usize = constants.iter().map(|constant| constant.stored_len()).sum();
        if sizes.bytes > stored.max(MAX_GROWN) as u64 {
            return Err(too_large(format!(
                "its result would take {sizes} in the file, which is more than its inputs do"
            )));
        }
        if self.computed > MAX_COMPUTED {
            return Err(too_large(format!("the pass has computed its limit of {}", words::bytes(MAX_COMPUTED as u64))));
        }
        let inputs = constants
            .iter()
            .map(|constant| constant.dense((8 * constant.stored_len()).max(MAX_GROWN)))
            .collect::<Option<Vec<_>>>();
        let inputs = inputs.ok_or_else(cannot)?;
        let values = match &facts[..] {
            [only] => arithmetic::evaluate(node, &inputs, only)
                .or_else(|| movement::evaluate(node, &inputs, only))
                .map(|value| vec![value]),
            _ => None,
        };
        let values = values.or_else(|| movement::split(node, &inputs, facts)).ok_or_else(cannot)?;
        let fits = |(value, fact): (&Dense, &Fact)| {
            value.dtype == fact.dtype && Some(&value.dims[..]) == fact.shape.dims() && value.is_whole()
        };
        if values.iter().zip(facts).all(fits) { Ok(values) } else { Err(cannot()) }
    }

    fn store(&mut self, id: NodeId, values: &[Dense], because: &str, recorder: &mut Recorder) -> Result<(), Halt> {
        let (graph, node) = (&recorder.graph, recorder.graph[id].clone());
        if values.len() > 1 && self.job.roles.of(id).is_some() {
            return Ok(());
        }
        self.computed += values.iter().map(|value| value.bytes.len()).sum::<usize>();
        // What the inputs waited for, the constant must. A constant's own waits stand for it.
        let waits = |input: &Output| {
            if graph[input.node].is("Const") { graph[input.node].inputs().to_vec() } else { vec![input.node.control()] }
        };
        let awaited: Inputs =
            node.inputs().iter().flat_map(waits).filter(|input| self.matters(input.node)).unique().collect();
        let attrs = |value: &Dense| [("dtype", AttrBuf::dtype(value.dtype)), ("value", AttrBuf::dense_tensor(value))];
        recorder.rewrite(|patch| {
            let outcome = if let [only] = values {
                patch.replace_op(id, "Const", awaited, attrs(only));
                self.remove_unread(patch, node.inputs());
                format!(
                    "the constant {}",
                    patch.graph[id].constant().map(|constant| constant.to_string()).unwrap_or_default()
                )
            } else {
                let read = patch
                    .graph
                    .data_readers(id)
                    .sorted()
                    .into_group_map_by(|&reader| patch.graph.source(reader).port());
                for (port, readers) in read.into_iter().sorted() {
                    let name = patch.graph.free_name(None, &format!("{}/output_{port}", node.name));
                    let constant = Node::new(name, Op::named("Const"), node.device.clone(), awaited.iter().copied());
                    let constant = attrs(&values[port])
                        .into_iter()
                        .fold(constant, |node, (key, value)| node.with_attr(key, value));
                    let output = patch.add(constant, Tensor::new(values[port].dtype, values[port].dims.clone()));
                    readers.into_iter().for_each(|reader| patch.rewire(reader, output));
                }
                self.remove_unread(patch, &[id.output(0)]);
                words::count(values.len(), "constant")
            };
            Remark::applied(
                &codes::FOLDED,
                id,
                format!("The {} `{}` becomes {outcome}, because {because}.", node.op, node.name),
            )
        })
    }
}
