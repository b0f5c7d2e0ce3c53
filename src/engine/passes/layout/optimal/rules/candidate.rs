//! A node whose rule is being read, and the steps that the rules share.

use crate::engine::{
    infer::{RankSource, State},
    ir::{Node, NodeId, Output, Permutation, Shape},
    passes::{
        layout::{
            codes,
            context::Context,
            eligibility::{malformed, unsupported},
            optimal::{
                convertible::{Argument, ArgumentKind, AxisSet, ConvertibleOp, IndexTensor, Operand, is_switch},
                literal::Literal,
                proven::ProvenFacts,
            },
            ranks::{RankSet, normalize_axis},
        },
        refusal::Refusal,
    },
    trace::Evidence,
};

/// The longest argument is the paddings, with two entries for each axis.
const MAX_ARGUMENT_ENTRIES: i64 = 2 * Permutation::MAX_RANK as i64;

#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub id: NodeId,
    pub context: &'a Context<'a>,
    pub state: &'a State,
    pub proven: &'a ProvenFacts<'a>,
    /// The ranks at which a layout-agnostic op can gain anything by changing its order.
    pub useful_ranks: RankSet,
    /// Whether the graph has a 1-D convolution or pool.
    pub has_sequences: bool,
}

impl<'a> Candidate<'a> {
    pub fn node(self) -> &'a Node {
        &self.state.graph[self.id]
    }

    pub fn input_count(self) -> usize {
        self.node().data_inputs().len()
    }

    pub fn input(self, index: usize) -> Output {
        self.node().data_inputs()[index]
    }

    pub fn input_shape(self, index: usize) -> &'a Shape {
        &self.state.shapes[self.input(index)].shape
    }

    pub fn input_shape_evidence(self, index: usize) -> Evidence {
        Evidence::shape(&format!("input {index}"), self.input_shape(index))
    }

    pub fn attr_evidence(self, key: &str) -> Evidence {
        Evidence::attribute(self.node(), key)
    }

    /// Whether an input is int32 or int64.
    pub fn is_index_input(self, index: usize) -> bool {
        self.state.shapes[self.input(index)].dtype.is_index()
    }

    /// An op without inputs or outputs yet, if the deciding tensor has one of the `allowed` ranks.
    pub fn start_op(self, deciding: RankSource, allowed: RankSet) -> Result<ConvertibleOp, Refusal> {
        let (tensor, what) = match deciding {
            RankSource::Output => (self.id.output(0), "output"),
            RankSource::Input(index) => (self.input(index), "input"),
        };
        match self.state.shapes[tensor].shape.rank() {
            None => Err(unknown_rank(what)),
            Some(rank) if allowed.contains(rank) => Ok(ConvertibleOp::new(self.id, rank)),
            Some(rank) => Err(Refusal::new(&codes::NOT_AN_IMAGE, format!("its {what} has rank {rank}"))),
        }
    }

    /// Adds inputs that have the op's rank. An input of unknown rank must have it too, or the op would fail.
    pub fn add_full_operands(
        self,
        op: &mut ConvertibleOp,
        indices: impl IntoIterator<Item = usize>,
    ) -> Result<(), Refusal> {
        for index in indices {
            if self.input_shape(index).rank().is_some_and(|rank| rank != op.rank) {
                return Err(malformed("its inputs differ in rank").evidence(self.input_shape_evidence(index)));
            }
            self.add_operand(op, index, op.rank)?;
        }
        Ok(())
    }

    /// Adds inputs that may have any lower rank too.
    pub fn add_broadcast_operands(
        self,
        op: &mut ConvertibleOp,
        indices: impl IntoIterator<Item = usize>,
    ) -> Result<(), Refusal> {
        for index in indices {
            match self.input_shape(index).rank() {
                None => return Err(unknown_rank("operand").evidence(self.input_shape_evidence(index))),
                // A scalar is the same in any order.
                Some(0) => {}
                Some(rank) if rank <= op.rank => self.add_operand(op, index, rank)?,
                Some(_) => {
                    let refusal = malformed("an operand has a higher rank than its result");
                    return Err(refusal.evidence(self.input_shape_evidence(index)));
                }
            }
        }
        Ok(())
    }

    pub fn add_operand(self, op: &mut ConvertibleOp, index: usize, rank: usize) -> Result<(), Refusal> {
        if self.state.shapes[self.input(index)].dtype.width().is_none() {
            return Err(unsupported("its elements have no known size"));
        }
        op.operands.push(Operand { index, rank });
        Ok(())
    }

    pub fn add_argument(self, op: &mut ConvertibleOp, index: usize, kind: ArgumentKind) -> Result<(), Refusal> {
        if !self.is_index_input(index) {
            return Err(unsupported("its axes or sizes are neither int32 nor int64"));
        }
        let value = self.known_value(index);
        let rank = op.rank as i64;
        match (&value, kind) {
            (Some(axes), ArgumentKind::AxisNumbers) => {
                axis_set(&axes.values, op.rank)?;
            }
            (Some(entries), ArgumentKind::PerAxis) => {
                // The sizes of a convolution's input may leave out batch and channels, and then suit both layouts.
                let spatial_rank = rank - 2;
                if op.has_data_format() && entries.dims[..] == [spatial_rank] {
                    return Ok(());
                }
                if entries.dims.first() != Some(&rank) {
                    let refusal = malformed("its arguments do not have an entry for each axis");
                    return Err(refusal.evidence(self.input_shape_evidence(index)));
                }
            }
            (None, _) | (_, ArgumentKind::PerAxisAfterBatch) => {}
        }
        op.arguments.push(Argument { index, kind, value, producer: self.input(index).node, is_expanded: false });
        Ok(())
    }

    /// The value of an integer input, if it is the same in every run.
    pub fn known_value(self, index: usize) -> Option<IndexTensor> {
        let graph = &self.state.graph;
        let source = self.input(index);
        if let Some(literal) = Literal::behind(graph, self.context.job.roles, source) {
            if literal.permutation.is_some() {
                return None;
            }
            let constant = graph[literal.constant].constant()?;
            let values = constant.ints(MAX_ARGUMENT_ENTRIES)?;
            return Some(IndexTensor { values, dims: constant.shape.dims()?.into() });
        }
        // The value would be replaced by a constant, and a control input cannot wait for just one branch of a Switch.
        if is_switch(&graph[source.node]) {
            return None;
        }
        let values = self.proven.ints(source)?;
        Some(IndexTensor { values, dims: self.proven.of(source)?.shape.dims()?.into() })
    }
}

pub fn unknown_rank(what: &str) -> Refusal {
    Refusal::new(&codes::RANK_UNKNOWN, format!("the rank of its {what} is not known")).hint("Give the feeds a shape.")
}

/// The position of an axis that may be counted from the end.
pub fn axis_position(axis: i64, rank: usize) -> Result<usize, Refusal> {
    normalize_axis(axis, rank).ok_or_else(|| malformed("it names an axis that is not there"))
}

pub fn axis_set(axes: &[i64], rank: usize) -> Result<AxisSet, Refusal> {
    axes.iter().map(|&axis| axis_position(axis, rank)).collect()
}
