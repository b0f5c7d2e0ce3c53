//! Replaces each call that the fetches need by the nodes of its function.
//!
//! The call's own node stays, as an `Identity` of the results that waits for the function's side effects. So its name
//! can still be fetched, and whatever came after the call still comes after all that the call did.

pub mod codes;
use std::{collections::VecDeque, rc::Rc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smol_str::SmolStr;

use super::shared::downstream_of;
use crate::{
    base::words,
    engine::{
        infer::{
            Tensor, calls,
            calls::{Call, ExpandedSizes, MAX_EXPANDED_DEPTH as MAX_DEPTH, Slot, calls_of},
            stored_clusters::stored_function,
        },
        ir::{AttrBuf, BodyId, Graph, Inputs, Node, NodeId, Op, Output, sorted_in},
        passes::{
            pass::{Job, NEEDS_FUNCTIONS, Pass},
            refusal::Refusal,
            settings::{Field, PassSettings, defaults},
        },
        trace::{Fix, Halt, Hint, PassInfo, Patch, PhaseInfo, Recorder, Remark, Stage},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&CALLS],
    codes: &[codes::ALL],
    settings: Some(defaults::<Settings>),
    grappler_toggle: Some("function_optimization"),
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(PassInfo::new("inline", "Inline functions", Stage::Prepare), run)
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub aggressive: bool,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![Field::flag("aggressive", &mut self.aggressive, "Also inline what is marked _noinline or for XLA")]
    }
}

static CALLS: PhaseInfo = PhaseInfo {
    name: "calls",
    title: "Inline the calls",
    short_title: "Inline",
    purpose: "Each call that the fetches need gives way to its function's nodes. Control edges keep the side effects \
              in their order.",
};

/// A few nested functions can stand for any number of nodes.
const MAX_ADDED: usize = 2_000_000;

/// A node that may be a call.
struct Site {
    id: NodeId,
    /// The functions that it has come out of.
    within: Rc<[BodyId]>,
    /// Whether it is in or after a loop or a branch of `Switch` nodes.
    is_in_flow: bool,
}

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let (first, mut inlined) = (recorder.graph.id_bound(), 0);
    recorder.phase_giving(&CALLS, "no call", |recorder| {
        let in_flow = downstream_of(&recorder.graph, |node| node.op.is_control_flow());
        let site = |id: NodeId| Site { id, within: [].into(), is_in_flow: in_flow[id.index()] };
        let mut waiting: VecDeque<_> = calls::fetched(&recorder.graph, job.roles).map(site).collect();
        let mut sizes = ExpandedSizes::new(|graph: &Graph, node: &Node, call: Call| {
            call.is_plain() && call.body(graph).is_some_and(|body| mark_to_stay(job, graph, node, body).is_none())
        });
        // The nodes that the calls of the graph proper will add, with all the calls inside them.
        let mut planned: usize = 0;
        let mut copied = 0;
        while let Some(site) = waiting.pop_front() {
            let size = sizes.below(&recorder.graph, site.id);
            let before = if site.within.is_empty() { planned } else { 0 };
            match decide(job, &recorder.graph, &site, before.max(copied).saturating_add(size)) {
                None => {}
                Some(Err(refusal)) => {
                    recorder.remark(refusal.remark(site.id, &format!("`{}` stays", recorder.graph[site.id].name)))
                }
                Some(Ok(body)) => {
                    inlined += 1;
                    if site.within.is_empty() {
                        planned += size;
                    }
                    copied += recorder.graph.ids_in(Some(body)).filter(|&id| !recorder.graph[id].is_port()).count();
                    recorder.rewrite(|patch| expand(patch, &site, body, &mut waiting))?;
                }
            }
        }
        if inlined > 0 {
            recorder.refresh_shapes(job.model, job.roles, |_, id| id.index() >= first);
        }
        Ok(())
    })?;
    recorder.summarize_pass(words::count(inlined, "call"));
    Ok(())
}

/// The attribute with which a call or its function asks not to be inlined.
fn mark_to_stay(job: Job, graph: &Graph, call: &Node, body: BodyId) -> Option<&'static str> {
    if job.settings::<Settings>().aggressive {
        return None;
    }
    let function = job.model.library.get(&graph.body(body).origin)?;
    let is_marked = |key: &&str| call.flag(key) || function.attr(key).and_then(|mark| mark.bool()) == Some(true);
    ["_noinline", "_XlaMustCompile"].into_iter().find(is_marked)
}

/// `None` for a node that calls no function. With this call, the pass would add `total` nodes.
fn decide(job: Job, graph: &Graph, site: &Site, total: usize) -> Option<Result<BodyId, Refusal>> {
    let node = &graph[site.id];
    let call = *calls_of(node)
        .first()
        .filter(|call| call.slot != Slot::Op || job.model.library.get(call.function).is_some())?;
    let refuse = |because: &str| {
        Some(Err(Refusal::new(&codes::NOT_INLINED, format!("its function `{}` {because}", call.function))))
    };
    if !call.is_plain() {
        let refusal = Refusal::new(&codes::STAYS_FUNCTIONAL, "a run decides whether its functions run, or how often");
        return Some(Err(refusal.hint("The freeze, layout and vectorize passes work inside them.")));
    }
    let Some(body) = call.body(graph) else {
        return refuse(if stored_function(node).is_some() {
            "is a cluster"
        } else {
            "is missing or damaged, or leaves its dtypes open"
        });
    };
    let nodes = || graph.ids_in(Some(body)).map(|id| &graph[id]);
    let is_named_by_node =
        |node: &Node| node.flag("use_node_name_sharing") && node.text_attr("shared_name").is_none_or(str::is_empty);
    let dtypes = node.input_dtypes();
    let takes = graph.ports(body, "_Arg").filter_map(|id| graph[id].dtype_attr("T")).collect_vec();
    match mark_to_stay(job, graph, node, body) {
        Some(mark) => refuse(&format!("is marked {mark}")).map(|refused| {
            refused.map_err(|refusal| {
                refusal.hint(Hint::with_fix(
                    "Set inline.aggressive=true.",
                    &Fix::Set { key: "inline.aggressive", value: "true" },
                ))
            })
        }),
        None if site.within.contains(&body) => refuse("calls itself"),
        None if site.within.len() >= MAX_DEPTH => refuse(&format!("is nested deeper than the limit of {MAX_DEPTH}")),
        None if total > MAX_ADDED => {
            refuse(&format!("would take the graph past the limit of {} inlined nodes", words::grouped(MAX_ADDED)))
        }
        None if takes.len() != node.data_inputs().len() || call.slot != Slot::Op && dtypes[..] != takes => {
            refuse("takes other arguments")
        }
        None if job.model.library.output_count(node) != Some(graph.ports(body, "_Retval").count()) => {
            refuse("gives other results")
        }
        None if nodes().any(is_named_by_node) => refuse("has a table that goes by its node's name"),
        None => Some(Ok(body)),
    }
}

fn expand(patch: &mut Patch, site: &Site, body: BodyId, waiting: &mut VecDeque<Site>) -> Remark {
    let (call, graph) = (patch.graph[site.id].clone(), &patch.graph);
    let (order, sink) = (sorted_in(graph, Some(body)).order, graph.body(body).control_sink);
    let (arguments, results) = (graph.ports(body, "_Arg").collect_vec(), graph.ports(body, "_Retval").collect_vec());
    let inner = order.iter().copied().filter(|&id| !graph[id].is_port() && Some(id) != sink).collect_vec();
    let has_effects = inner.iter().any(|&id| !graph[id].op.is_pure());
    // A function that is its own op starts only when all its arguments are there. TensorFlow inlines the others itself.
    let waits_for_arguments = site.is_in_flow || has_effects && call.op.signature().is_none();
    let (given, start) = enter(patch, &call, waits_for_arguments);

    let mut copies: HashMap<NodeId, NodeId> = HashMap::default();
    let given: HashMap<NodeId, Output> = arguments.into_iter().zip(given).collect();
    let outside = |copies: &HashMap<NodeId, NodeId>, input: Output| match given.get(&input.node) {
        Some(tensor) if input.is_control() => Some(tensor.node.control()),
        Some(&tensor) => Some(tensor),
        None => Some(input.of(*copies.get(&input.node)?)),
    };
    let (mut in_flow, mut loops) = (HashSet::default(), Vec::new());
    let within: Rc<[BodyId]> = site.within.iter().copied().chain([body]).collect();
    for &id in &inner {
        let node = &patch.graph[id];
        let is_root = node.inputs().iter().all(|input| given.contains_key(&input.node));
        let inputs: Inputs = node
            .inputs()
            .iter()
            .filter_map(|&input| outside(&copies, input))
            .chain(start.filter(|_| is_root))
            .collect();
        loops.extend(node.inputs().iter().any(|input| patch.graph.is_back_edge(input.node, id)).then_some(id));
        if node.op.is_control_flow() || node.inputs().iter().any(|input| in_flow.contains(&input.node)) {
            in_flow.insert(id);
        }
        let mut copy = node.reading(inputs).renamed(scoped(&patch.graph, &call, &node.name));
        if copy.device.is_empty() {
            copy.device.clone_from(&call.device);
        }
        if let Some(frame) = node.text_attr("frame_name").filter(|_| node.op.is_enter()) {
            copy = copy.with_attr("frame_name", AttrBuf::text(&format!("{}/{frame}", call.name)));
        }
        // Another caller may have given the function its shapes.
        let tensors = patch
            .shapes
            .outputs(id)
            .iter()
            .map(|tensor| Tensor { dtype: tensor.dtype, ..Tensor::default() })
            .collect_vec();
        copies.insert(id, patch.add_with_outputs(copy, tensors));
        waiting.push_back(Site {
            id: copies[&id],
            within: within.clone(),
            is_in_flow: site.is_in_flow || in_flow.contains(&id),
        });
    }
    patch.note_inlined(inner.iter().map(|id| (*id, copies[id])).collect());
    for merge in loops {
        let inputs = patch.graph[merge].inputs().iter().filter_map(|&input| outside(&copies, input)).collect();
        patch.set_op(copies[&merge], patch.graph[merge].op.clone(), inputs);
    }

    let graph = &patch.graph;
    let unneeded = unneeded_by(graph, &order, results.iter().copied().chain(sink));
    // TensorFlow runs every stateful node of a function, listed or not.
    let strays = inner.iter().filter(|&id| unneeded.contains(id) && !graph[*id].op.is_pure() && !in_flow.contains(id));
    let awaited = sink.iter().flat_map(|&sink| graph[sink].inputs()).copied().chain(strays.map(|id| id.control()));
    let awaited = awaited.filter_map(|input| outside(&copies, input)).chain(start).unique().collect_vec();
    let dtypes = results.iter().map(|&id| graph[id].dtype_attr("T").unwrap_or_default()).collect_vec();
    let inputs = results.iter().filter_map(|&id| outside(&copies, graph[id].input(0)?)).chain(awaited).collect();
    let function = graph.body(body).name.clone();
    match dtypes[..] {
        [] => patch.replace_op(site.id, "NoOp", inputs, []),
        [only] => patch.replace_op(site.id, "Identity", inputs, [("T", AttrBuf::dtype(only))]),
        _ => patch.replace_op(site.id, "IdentityN", inputs, [("T", AttrBuf::dtypes(dtypes))]),
    }
    let order_kept = if has_effects { ", and waits for their side effects" } else { "" };
    let message = format!(
        "`{}` no longer calls `{function}`: it passes on what {} compute in its place{order_kept}.",
        call.name,
        words::count(inner.len(), "node")
    );
    Remark::applied(&codes::INLINED, site.id, message)
}

fn scoped(graph: &Graph, call: &Node, name: &str) -> SmolStr {
    graph.free_name(None, &format!("{}/{name}", call.name))
}

/// The tensors that stand for the arguments, and what the function's first nodes must wait for.
fn enter(patch: &mut Patch, call: &Node, waits_for_arguments: bool) -> (Vec<Output>, Option<Output>) {
    let mut awaited = call.control_inputs().map(NodeId::control).collect_vec();
    let mut argument = |(index, &input): (usize, &Output)| {
        // A call takes a variable's value once. And a control edge cannot tell the two sides of a Switch apart.
        if !waits_for_arguments && !patch.graph[input.node].op.gives_reference() {
            return input;
        }
        let (name, tensor) = (scoped(&patch.graph, call, &format!("input_{index}")), patch.shapes[input].clone());
        let inputs = [input].into_iter().chain(call.control_inputs().map(NodeId::control));
        let output = patch.add(
            Node::new(name, Op::named("Identity"), call.device.clone(), inputs)
                .with_attr("T", AttrBuf::dtype(tensor.dtype)),
            tensor,
        );
        awaited.extend(waits_for_arguments.then(|| output.node.control()));
        output
    };
    let given = call.data_inputs().iter().enumerate().map(&mut argument).collect();
    let start = (!awaited.is_empty()).then(|| {
        let node = Node::new(scoped(&patch.graph, call, "start"), Op::named("NoOp"), call.device.clone(), awaited);
        patch.add_with_outputs(node, []).control()
    });
    (given, start)
}

/// Of a function's nodes, in `order`, those that none of `ends` depends on.
fn unneeded_by(graph: &Graph, order: &[NodeId], ends: impl Iterator<Item = NodeId>) -> HashSet<NodeId> {
    let mut rest: HashSet<_> = order.iter().copied().collect();
    let mut waiting = ends.collect_vec();
    while let Some(id) = waiting.pop() {
        if rest.remove(&id) {
            waiting.extend(graph[id].inputs().iter().map(|input| input.node));
        }
    }
    rest
}
