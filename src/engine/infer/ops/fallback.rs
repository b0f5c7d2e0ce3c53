//! What can be said of an op that has no entry in the table.

use super::category::OpCategory;
use crate::engine::{
    infer::ShapeRule,
    ir::{DType, Op, proto::OpDef},
};

/// Covers the hundreds of ops that make a dataset or open a resource. Their only output is a scalar handle.
pub fn rule_by_signature(op: &OpDef) -> Option<ShapeRule> {
    let [output] = op.output_arg.as_slice() else { return None };
    let gives_one = |dtype: DType| output.r#type == dtype.number() && output.number_attr.is_empty();
    let makes_dataset = gives_one(DType::VARIANT) && output.name == "handle" && op.name.contains("Dataset");
    let opens_resource = gives_one(DType::RESOURCE) && op.input_arg.is_empty();
    if makes_dataset || opens_resource { Some(|site| site.set_all([])) } else { None }
}

/// Guesses the category from parts of the op's name, and from its signature if it is registered. The first test that
/// holds decides. A guess is harmless here, because a category only chooses a colour, the first view and the likely outputs.
pub fn category_by_name(op: &Op) -> Option<OpCategory> {
    let name = op.name();
    let name_has_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_stateful = op.signature().is_some_and(|signature| signature.is_stateful);
    let has_attr =
        |key: &str| op.signature().is_some_and(|signature| signature.attr.iter().any(|attr| attr.name == key));

    if name_has_any(&["While", "If", "Case", "Call", "NoOp", "LoopCond"]) {
        Some(OpCategory::Control)
    } else if name_has_any(&["Conv", "Pool", "LRN"]) && !name_has_any(&["Convert", "ThreadPool"]) {
        Some(OpCategory::Convolution)
    } else if name_has_any(&["MatMul", "Einsum"]) {
        Some(OpCategory::MatrixProduct)
    } else if name_has_any(&["Placeholder", "Variable", "_Arg"]) || is_stateful {
        Some(OpCategory::State)
    } else if name.contains("Softmax") || name.starts_with("Arg") || has_attr("keep_dims") {
        Some(OpCategory::Reduction)
    } else if name.ends_with("Grad") {
        Some(OpCategory::Elementwise)
    } else {
        None
    }
}
