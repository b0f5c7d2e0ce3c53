//! Whether TensorRT can take a node's inputs.
//!
//! An input is a *weight* if its value is known when the engine is built, and otherwise a *tensor*. The two have
//! different dtypes and limits, and many ops need a weight at some input, such as a convolution's filter.

use smallvec::SmallVec;

use super::{
    codes,
    conditions::{MAX_RANK, Operand, Operands},
    hints,
    profile::{InputKind, Row, Segmenter},
    validator::Validator,
};
use crate::{
    base::words,
    engine::{
        ir::{DType, Graph, Node, NodeId, Output, Roles},
        passes::{
            cluster::{core, core::profile_refusal},
            refusal::Refusal,
        },
        trace::Evidence,
    },
};

/// By node: the constant or variable whose value it gives, if it gives a weight.
///
/// `order` has each node after its inputs.
pub fn weight_by_node(graph: &Graph, roles: &Roles, segmenter: &Segmenter, order: &[NodeId]) -> Vec<Option<NodeId>> {
    let mut weights = vec![None; graph.id_bound()];
    for &id in order {
        if roles.is_fed(id) {
            continue;
        }
        weights[id.index()] = match graph[id].op.name() {
            "Const" => Some(id),
            "VariableV2" if segmenter.sees_weights_behind_identity => Some(id),
            "ReadVariableOp" if segmenter.tests_variables => Some(id),
            "Identity" if segmenter.sees_weights_behind_identity => {
                graph[id].input(0).and_then(|input| weights[input.node.index()])
            }
            _ => None,
        };
    }
    weights
}

/// Why TensorRT can take a value neither as a weight nor as a tensor. The text completes "it …".
#[derive(Debug, thiserror::Error)]
enum Unusable<'a> {
    #[error("is a {kind} of dtype {dtype}, and TensorRT takes {}", words::list(*.allowed))]
    Dtype { kind: &'static str, dtype: DType, allowed: &'a [DType] },
    #[error("has values that do not fit an int32")]
    TooLarge,
    #[error("has an unknown rank")]
    UnknownRank,
    #[error("has more than {most} axes")]
    TooManyAxes { most: usize },
    #[error("is a scalar, which has no batch")]
    Scalar,
    #[error("is empty")]
    Empty,
}

impl Unusable<'_> {
    fn is_about_shape(&self) -> bool {
        !matches!(self, Self::Dtype { .. } | Self::TooLarge)
    }
}

impl<'a> Validator<'a> {
    /// A `Const` is a candidate only if its own value can be a weight.
    pub fn check_constant(&self, id: NodeId) -> Result<(), Refusal> {
        let output = id.output(0);
        let Err(unusable) = self.operand(output) else { return Ok(()) };
        let evidence = if unusable.is_about_shape() {
            Evidence::shape("output 0", &self.shapes[output].shape)
        } else {
            Evidence::attribute(&self.graph[id], "dtype")
        };
        Err(profile_refusal(&core::codes::FAILED_TYPE, format!("it {unusable}")).evidence(evidence))
    }

    /// TF-TRT takes a variable's value as a weight or not at all: it never counts as a tensor.
    pub fn check_variables(&self, node: &Node) -> Result<(), Refusal> {
        for (index, &input) in node.data_inputs().iter().enumerate() {
            let Some(weight) = self.weights[input.node.index()] else { continue };
            let is_float = matches!(self.shapes[input].dtype, DType::FLOAT32 | DType::FLOAT16);
            let is_usable = match self.graph[weight].op.name() {
                "VariableV2" => is_float,
                // The converter writes `_shape` only when it is told not to freeze the graph.
                "ReadVariableOp" => {
                    is_float && !self.mode.has_implicit_batch && self.graph[weight].attr("_shape").is_some()
                }
                _ => true,
            };
            if !is_usable {
                let because = format!("its input {index} is a variable that TF-TRT cannot take as a weight");
                return Err(Refusal::new(&codes::UNUSABLE_INPUT, because).hint(hints::FREEZE_FIRST));
            }
        }
        Ok(())
    }

    /// Refuses the node if any of its inputs is unusable.
    pub fn operands(&self, id: NodeId) -> Result<Operands<'a>, Refusal> {
        let node = &self.graph[id];
        let mut inputs = SmallVec::new();
        for (index, &input) in node.data_inputs().iter().enumerate() {
            match self.operand(input) {
                Ok(operand) => inputs.push(operand),
                Err(unusable) => return Err(self.unusable_input_refusal(index, input, &unusable)),
            }
        }
        let has_implicit_batch = self.mode.has_implicit_batch;
        Ok(Operands { graph: self.graph, shapes: self.shapes, id, node, inputs, has_implicit_batch })
    }

    fn unusable_input_refusal(&self, index: usize, input: Output, unusable: &Unusable) -> Refusal {
        let refusal = profile_refusal(&codes::UNUSABLE_INPUT, format!("its input {index} {unusable}"));
        if !unusable.is_about_shape() {
            return refusal;
        }
        refusal.evidence(Evidence::shape(&format!("input {index}"), &self.shapes[input].shape))
    }

    fn operand(&self, input: Output) -> Result<Operand<'a>, Unusable<'a>> {
        let tensor = &self.shapes[input];
        let weight = self.weights[input.node.index()];
        let (kind, allowed) = match weight {
            Some(_) => ("weight", &self.profile.weight_dtypes),
            None => ("tensor", &self.profile.tensor_dtypes),
        };
        if !allowed.contains(&tensor.dtype) {
            return Err(Unusable::Dtype { kind, dtype: tensor.dtype, allowed });
        }
        let dims = tensor.shape.dims().ok_or(Unusable::UnknownRank)?;
        if let Some(most) = self.profile.segmenter.max_rank
            && dims.len() > most
        {
            return Err(Unusable::TooManyAxes { most });
        }
        let Some(weight) = weight else {
            self.check_tensor_dims(dims)?;
            return Ok(Operand { is_weight: false, dtype: tensor.dtype, dims, value: None });
        };
        // TF-TRT narrows an integer weight to int32.
        let value = self.graph[weight].constant();
        let is_wide = matches!(tensor.dtype, DType::INT64 | DType::UINT32 | DType::UINT64);
        if is_wide && value.as_ref().is_some_and(|value| !value.fits_int32()) {
            return Err(Unusable::TooLarge);
        }
        Ok(Operand { is_weight: true, dtype: tensor.dtype, dims, value })
    }

    fn check_tensor_dims(&self, dims: &[i64]) -> Result<(), Unusable<'a>> {
        // TensorRT does not see an implicit batch axis.
        let seen_dims = if self.mode.has_implicit_batch { dims.get(1..).ok_or(Unusable::Scalar)? } else { dims };
        if seen_dims.len() > MAX_RANK {
            return Err(Unusable::TooManyAxes { most: MAX_RANK });
        }
        if seen_dims.contains(&0) {
            return Err(Unusable::Empty);
        }
        Ok(())
    }

    /// Each input must be a weight or a tensor, as the op's row says.
    pub fn check_input_kinds(&self, row: &Row, operands: &Operands) -> Result<(), Refusal> {
        for (index, input) in operands.inputs.iter().enumerate() {
            match row.input_kind(index, operands.inputs.len()) {
                InputKind::Weight if !input.is_weight => return Err(self.no_weight_refusal(operands, index)),
                InputKind::Tensor if input.is_weight => {
                    let because = format!("its {} is a constant", operands.spell_input(index));
                    return Err(profile_refusal(&core::codes::FAILED_CONFIRMATION, because));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn no_weight_refusal(&self, operands: &Operands, index: usize) -> Refusal {
        let input = operands.spell_input(index);
        let producer_op = &self.graph[operands.node.data_inputs()[index].node].op;
        if producer_op.is_control_flow() {
            let because =
                format!("its {input} enters a loop or branch through {producer_op}, and is no constant there");
            return Refusal::new(&core::codes::FAILED_CONFIRMATION, because)
                .hint("Move the network out of the loop or branch, or make its weights inside.");
        }
        Refusal::new(&core::codes::FAILED_CONFIRMATION, format!("its {input} is not a constant"))
            .hint(hints::FREEZE_FIRST)
    }
}
