//! What the pass finds out about the graph before it changes anything, and the tests that every candidate takes.

use super::{codes, convert::Converters, plan::Plan};
use crate::engine::{
    config::Config,
    graph::{Graph, Node, NodeId, Output, Shape, placed_type, sorted_near_file_order},
    ops::Deciding,
    passes::{Job, Refusal},
    shapes::{Inferred, Layout, Shapes, View, infer},
    trace::{Recorder, Remark, State},
};

pub const UNSEEN_RANK: &str =
    "Grappler sees no shape behind a function call, nor that of a feed unless layout.aggressive is set.";

pub struct Survey<'a> {
    pub job: Job<'a>,
    /// The layout to adopt.
    pub layout: Layout,
    /// The original nodes, in the order of visiting.
    pub order: Vec<NodeId>,
    /// The shapes as Grappler sees them. Decisions go by these, and safety by the declared ones.
    seen: Shapes,
    loop_depths: Vec<u32>,
}

pub fn is_on_target(node: &Node, config: &Config) -> bool {
    let is_target = |kind: &str| kind.to_ascii_uppercase().contains(config.target.device_type());
    if node.device.is_empty() { config.place } else { placed_type(&node.device).is_some_and(|kind| is_target(&kind)) }
}

impl<'a> Survey<'a> {
    pub fn new(job: Job<'a>, recorder: &mut Recorder, layout: Layout) -> Self {
        let view = View::Grappler { trust_feeds: job.config.layout.aggressive };
        let Inferred { shapes: seen, conflicts } = infer(job.model, &recorder.graph, job.roles, view);
        if let Some(conflict) = conflicts.first() {
            let message = format!("TensorFlow's pass would give up on this graph: {}.", conflict.message);
            recorder.remark(Remark::missed(&codes::TENSORFLOW_FAILS, [conflict.node], message));
        }
        let order = sorted_near_file_order(&recorder.graph).order;
        Self { job, layout, loop_depths: loop_depths(&recorder.graph, &order), order, seen }
    }

    pub fn left(&self, rank: usize) -> &'static str {
        self.layout.other().name(rank)
    }

    pub fn adopted(&self, rank: usize) -> &'static str {
        self.layout.name(rank)
    }

    /// Axis `i` of the adopted layout is axis `entering[i]` of the one being left.
    pub fn entering(&self, rank: usize) -> &'static [usize] {
        self.layout.other().leaving(rank)
    }

    /// The inverse of [`Self::entering`]: where each axis goes.
    pub fn leaving(&self, rank: usize) -> &'static [usize] {
        self.layout.leaving(rank)
    }

    pub fn is_in_loop(&self, id: NodeId) -> bool {
        self.loop_depths[id.index()] > 0
    }

    pub fn candidate<'b>(&'b self, state: &'b State, converters: &'b Converters, id: NodeId) -> Candidate<'b> {
        Candidate { id, node: &state.graph[id], survey: self, state, converters }
    }
}

/// An `Enter` and an `Exit` are inside their loop.
fn loop_depths(graph: &Graph, order: &[NodeId]) -> Vec<u32> {
    let mut depths = vec![0u32; graph.id_bound()];
    for &id in order {
        let after = |input: &Output| depths[input.node.index()].saturating_sub(graph[input.node].op.is_exit().into());
        depths[id.index()] =
            graph[id].inputs().iter().map(after).max().unwrap_or(0) + u32::from(graph[id].op.is_enter());
    }
    depths
}

/// A node that the pass is deciding about.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub id: NodeId,
    pub node: &'a Node,
    pub survey: &'a Survey<'a>,
    pub state: &'a State,
    pub converters: &'a Converters,
}

impl<'a> Candidate<'a> {
    pub fn input_count(self) -> usize {
        self.node.data_inputs().len()
    }

    pub fn output_count(self) -> usize {
        self.state.shapes.outputs(self.id).len()
    }

    fn tensor(self, which: Deciding) -> Output {
        match which {
            Deciding::Output => self.id.output(0),
            Deciding::Input(index) => self.node.data_inputs()[index],
        }
    }

    /// A shape as Grappler sees it.
    pub fn seen(self, which: Deciding) -> &'a Shape {
        let tensor = self.tensor(which);
        let is_converter = self.converters.get(tensor.node).is_some();
        &self.survey.seen[if is_converter { self.state.graph[tensor.node].data_inputs()[0] } else { tensor }].shape
    }

    pub fn seen_rank(self, index: usize) -> Option<usize> {
        self.seen(Deciding::Input(index)).rank()
    }

    /// All that is known of an input's shape.
    pub fn known(self, index: usize) -> &'a Shape {
        let declared = &self.state.shapes[self.tensor(Deciding::Input(index))].shape;
        if declared.rank().is_some() { declared } else { self.seen(Deciding::Input(index)) }
    }

    pub fn producer(self, index: usize) -> &'a Node {
        &self.state.graph[self.tensor(Deciding::Input(index)).node]
    }

    /// Comes first: the other tests index the inputs that the op's signature promises.
    pub fn well_formed(self) -> Result<(), Refusal> {
        if self.node.inputs_fit_signature() && self.input_count() > 0 && self.output_count() > 0 {
            return Ok(());
        }
        Err(Refusal::new(&codes::MALFORMED, format!("its inputs and attributes do not fit {}", self.node.op)))
    }

    /// The rank that decides between the 4-D and the 5-D layouts.
    pub fn rank(self, which: Deciding, allowed: &[usize]) -> Result<usize, Refusal> {
        let what = if which == Deciding::Output { "output" } else { "input" };
        let declared = self.state.shapes[self.tensor(which)].shape.rank();
        match (self.seen(which).rank(), declared) {
            (Some(rank), _) if allowed.contains(&rank) => Ok(rank),
            (None, Some(rank)) if allowed.contains(&rank) => {
                let refusal =
                    Refusal::new(&codes::RANK_UNKNOWN, format!("Grappler cannot infer the rank of its {what}"));
                Err(refusal.hint(UNSEEN_RANK))
            }
            (None, None) => {
                let refusal = Refusal::new(&codes::RANK_UNKNOWN, format!("the rank of its {what} is not known"));
                Err(refusal.hint("Give the feeds a shape, and set layout.aggressive=true."))
            }
            (Some(5), _) | (None, Some(5)) => {
                Err(Refusal::new(&codes::UNSUPPORTED, format!("Grappler has no rule for {} at rank 5", self.node.op)))
            }
            (Some(rank), _) | (None, Some(rank)) => {
                Err(Refusal::new(&codes::NOT_AN_IMAGE, format!("its {what} has rank {rank}")))
            }
        }
    }

    /// An empty plan, if the node may be converted at all.
    pub fn eligible(self, rank: usize) -> Result<Plan, Refusal> {
        let Job { config, roles, .. } = self.survey.job;
        if !is_on_target(self.node, config) {
            let target = config.target.device_type();
            return Err(match self.node.device.as_str() {
                "" => Refusal::new(&codes::OTHER_DEVICE, "it has no device")
                    .hint("Let such nodes count as on the target: leave out --no-place."),
                device => {
                    let because = match placed_type(device) {
                        Some(_) => format!("it is placed on {device}, and the target is a {target}"),
                        None => format!("its device, {device}, does not give both a type and an index"),
                    };
                    Refusal::new(&codes::OTHER_DEVICE, because)
                        .hint("Change the target, or save the graph without devices (clear_devices=True).")
                }
            });
        }
        if let Some(role) = roles.of(self.id) {
            let refusal = Refusal::new(&codes::PRESERVED, format!("it is {}", role.participle()));
            return Err(refusal.hint("Whoever runs the graph relies on this node's name and shape."));
        }
        if self.state.graph.readers(self.id).is_empty() {
            return Err(Refusal::new(&codes::UNUSED, "nothing reads it"));
        }
        Ok(Plan::new(self.id, rank))
    }
}
