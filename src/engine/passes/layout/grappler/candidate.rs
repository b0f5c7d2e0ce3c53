//! A node that the strategy is deciding about, and the questions that the rules ask of it.

use super::{
    converters::{ConverterOp, Converters},
    plan::{Decision, Plan},
    shapes::GrapplerShapes,
};
use crate::engine::{
    infer::{RankSource, State},
    ir::{Node, NodeId, Output, Shape},
    passes::{
        layout::{codes, context::Context, eligibility, eligibility::malformed, ranks::VOLUME_RANK},
        refusal::Refusal,
    },
    trace::{Evidence, Fix, Hint},
};

pub const WHY_GRAPPLER_SEES_NO_RANK: Hint =
    Hint::advice("Grappler sees no shape behind a function call, nor that of a feed unless layout.aggressive is set.");
pub static BE_AGGRESSIVE: Fix = Fix::Set { key: "layout.aggressive", value: "true" };

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub id: NodeId,
    pub node: &'a Node,
    pub context: &'a Context<'a>,
    pub state: &'a State,
    pub grappler_shapes: &'a GrapplerShapes,
    pub converters: &'a Converters,
}

/// Why the rank of a node's deciding tensor does not let Grappler convert the node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RankProblem {
    /// The declared rank would do, but Grappler cannot infer it.
    HiddenFromGrappler,
    Unknown,
    NoRuleForVolumes,
    NotAnImage {
        rank: usize,
    },
}

impl<'a> Candidate<'a> {
    /// Another node of the same graph.
    pub fn neighbour(self, id: NodeId) -> Self {
        Self { id, node: &self.state.graph[id], ..self }
    }

    pub fn input_count(self) -> usize {
        self.node.data_inputs().len()
    }

    pub fn output_count(self) -> usize {
        self.state.shapes.outputs(self.id).len()
    }

    pub fn input(self, index: usize) -> Output {
        self.node.data_inputs()[index]
    }

    pub fn producer(self, index: usize) -> &'a Node {
        &self.state.graph[self.input(index).node]
    }

    fn tensor(self, which: RankSource) -> Output {
        match which {
            RankSource::Output => self.id.output(0),
            RankSource::Input(index) => self.input(index),
        }
    }

    pub fn grappler_shape(self, which: RankSource) -> &'a Shape {
        self.grappler_shapes.of(self.tensor(which), &self.state.graph, self.converters)
    }

    /// The rank of an input, as far as Grappler knows it.
    pub fn grappler_rank(self, index: usize) -> Option<usize> {
        self.grappler_shape(RankSource::Input(index)).rank()
    }

    /// All that is known of an input's shape: the declared shape if it has a rank, and else Grappler's.
    pub fn known_shape(self, index: usize) -> &'a Shape {
        let declared = &self.state.shapes[self.input(index)].shape;
        if declared.rank().is_some() { declared } else { self.grappler_shape(RankSource::Input(index)) }
    }

    pub fn input_shape_evidence(self, index: usize) -> Evidence {
        Evidence::shape(&format!("input {index}"), self.known_shape(index))
    }

    pub fn attr_evidence(self, key: &str) -> Evidence {
        Evidence::attribute(self.node, key)
    }

    pub fn check_well_formed(self) -> Result<(), Refusal> {
        eligibility::check_well_formed(self.node, self.output_count())
    }

    /// The rank that decides between the 4-D and the 5-D layouts, if it is one of the `allowed`.
    pub fn deciding_rank(self, which: RankSource, allowed: &[usize]) -> Result<usize, RankProblem> {
        let declared = self.state.shapes[self.tensor(which)].shape.rank();
        match (self.grappler_shape(which).rank(), declared) {
            (Some(rank), _) if allowed.contains(&rank) => Ok(rank),
            (None, Some(rank)) if allowed.contains(&rank) => Err(RankProblem::HiddenFromGrappler),
            (None, None) => Err(RankProblem::Unknown),
            (Some(VOLUME_RANK), _) | (None, Some(VOLUME_RANK)) => Err(RankProblem::NoRuleForVolumes),
            (Some(rank), _) | (None, Some(rank)) => Err(RankProblem::NotAnImage { rank }),
        }
    }

    pub fn rank_refusal(self, which: RankSource, problem: RankProblem) -> Refusal {
        let what = if which == RankSource::Output { "output" } else { "input" };
        match problem {
            RankProblem::HiddenFromGrappler => {
                Refusal::new(&codes::RANK_UNKNOWN, format!("Grappler cannot infer the rank of its {what}"))
                    .evidence(self.declared_shape_evidence(which))
                    .hint(WHY_GRAPPLER_SEES_NO_RANK)
            }
            RankProblem::Unknown => Refusal::new(&codes::RANK_UNKNOWN, format!("the rank of its {what} is not known"))
                .evidence(self.declared_shape_evidence(which))
                .hint(Hint::with_fix("Give the feeds a shape, and set layout.aggressive=true.", &BE_AGGRESSIVE)),
            RankProblem::NoRuleForVolumes => {
                Refusal::new(&codes::UNSUPPORTED, format!("Grappler has no rule for {} at rank 5", self.node.op))
                    .evidence(self.declared_shape_evidence(which))
            }
            // Most nodes of a large graph end here, so this refusal carries no copy of the shape.
            RankProblem::NotAnImage { rank } => {
                Refusal::new(&codes::NOT_AN_IMAGE, format!("its {what} has rank {rank}"))
            }
        }
    }

    fn declared_shape_evidence(self, which: RankSource) -> Evidence {
        let shape = &self.state.shapes[self.tensor(which)].shape;
        match which {
            RankSource::Output => Evidence::shape("output 0", shape),
            RankSource::Input(index) => Evidence::shape(&format!("input {index}"), shape),
        }
    }

    /// An empty plan, if the node may be converted at all.
    pub fn start_plan(self, rank: usize) -> Decision {
        eligibility::check_on_target(self.node, self.context.job.devices)?;
        eligibility::check_internal(self.context, &self.state.graph, self.id)?;
        Ok(Plan::new(self.id, rank))
    }

    /// Checks a plan against the declared shapes, and looks up the dtypes that its converters need.
    pub fn complete(self, mut plan: Plan) -> Decision {
        let input_dtypes = self.node.input_dtypes();
        for port in &mut plan.inputs {
            port.dtype = input_dtypes.get(port.index).copied().unwrap_or_default();
            if let Some(rank) = self.known_shape(port.index).rank()
                && port.converter == ConverterOp::Transpose
                && rank != port.rank
            {
                let because = format!(
                    "input {} has rank {rank}; TensorFlow would transpose it as rank {}, and fail",
                    port.index, port.rank
                );
                return Err(
                    Refusal::new(&codes::TENSORFLOW_FAILS, because).evidence(self.input_shape_evidence(port.index))
                );
            }
        }
        for port in &mut plan.outputs {
            port.dtype = self.state.shapes[self.id.output(port.index)].dtype;
        }
        if plan.inputs.iter().chain(&plan.outputs).any(|port| !port.dtype.is_known()) {
            return Err(malformed("it lacks the attribute that gives its dtype"));
        }
        Ok(plan)
    }
}
