//! The graph as Grappler sees it.

use std::cell::LazyCell;

use super::{convert::Converters, plan::Plan};
use crate::engine::{
    infer::{Deciding, Inferred, Shapes, State, Tensor, View, infer},
    ir::{Node, NodeId, Output, Shape},
    passes::{
        layout::{
            codes,
            course::{Course, on_target, well_formed},
            settings::Settings,
        },
        refusal::Refusal,
    },
    trace::{Fix, Hint, Remark},
};

pub const UNSEEN_RANK: &str =
    "Grappler sees no shape behind a function call, nor that of a feed unless layout.aggressive is set.";

pub struct Survey<'a> {
    course: Course<'a>,
    /// The shapes as Grappler sees them. Decisions go by these, and safety by the declared ones.
    seen: Shapes,
}

impl<'a> std::ops::Deref for Survey<'a> {
    type Target = Course<'a>;

    fn deref(&self) -> &Course<'a> {
        &self.course
    }
}

impl<'a> Survey<'a> {
    /// With a warning if the shapes do not fit together.
    pub fn new(course: Course<'a>, State { graph, shapes }: &State) -> (Self, Option<Remark>) {
        let job = course.job;
        let view = View::Grappler { trust_feeds: job.settings::<Settings>().aggressive };
        let Inferred { shapes: mut seen, conflicts } = infer(job.model, graph, job.roles, view);
        // Grappler would see a function only once it is inlined, so there is no view of its to keep to. Sizes may be
        // written into the graph, so they must hold in every run.
        let proven = LazyCell::new(|| infer(job.model, graph, job.roles, View::Proven).shapes);
        for &id in course.order.iter().filter(|&&id| graph.body_of(id).is_some()) {
            for (port, declared) in shapes.outputs(id).iter().enumerate() {
                let ranked = declared.shape.rank().map_or(Shape::ANY, Shape::of_rank);
                let shape = ranked.merge(&proven[id.output(port)].shape).unwrap_or(ranked);
                seen.set(id.output(port), Tensor::new(declared.dtype, shape));
            }
        }
        let warning = conflicts.first().map(|conflict| {
            let message = format!("TensorFlow's pass would give up on this graph: {}.", conflict.message);
            Remark::missed(&codes::TENSORFLOW_FAILS, conflict.node, message)
        });
        (Self { course, seen }, warning)
    }

    pub fn candidate<'b>(&'b self, state: &'b State, converters: &'b Converters, id: NodeId) -> Candidate<'b> {
        Candidate { id, node: &state.graph[id], survey: self, state, converters }
    }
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

    pub fn well_formed(self) -> Result<(), Refusal> {
        well_formed(self.node, self.output_count())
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
                Err(refusal.hint(Hint::with_fix(
                    "Give the feeds a shape, and set layout.aggressive=true.",
                    &Fix::Set { key: "layout.aggressive", value: "true" },
                )))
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
        on_target(self.node, self.survey.job.devices)?;
        self.survey.internal(&self.state.graph, self.id)?;
        Ok(Plan::new(self.id, rank))
    }
}
