//! Ops that read records.

use itertools::Itertools;

use super::elementwise;
use crate::engine::{
    ir::{Attr, AttrBuf, DType, Node},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::Value,
            builder::{Builder, USE_ENSURE_SHAPE, declined},
        },
    },
    trace::Evidence,
};

pub fn decode_raw(builder: &mut Builder) -> Result<(), Refusal> {
    let decoded = builder.output()?.element_shape();
    if !decoded.is_static() {
        let because = "its kernel needs all strings of a batch to have one length, and theirs may differ";
        return Err(declined(because).evidence(Evidence::shape("output 0", &decoded)).hint(USE_ENSURE_SHAPE));
    }
    elementwise::last_axes(builder, 0)
}

/// `ParseExampleV2` takes a vector of records as it is.
pub fn example(builder: &mut Builder) -> Result<(), Refusal> {
    const NAMES: usize = 1;
    stack_records(builder)?;
    builder.require_shared_from(NAMES + 1)?;
    if builder.input(NAMES)?.shape.dims() != Some(&[0]) {
        builder.inputs[NAMES] = empty_names(builder);
    }
    Ok(())
}

/// `ParseSingleExample` becomes `ParseExample`, which takes its keys as inputs and not as an attribute.
pub fn single_example(builder: &mut Builder) -> Result<(), Refusal> {
    stack_records(builder)?;
    builder.require_shared_from(1)?;
    let node = builder.node;
    let keys = node.attr("dense_keys").into_iter().flat_map(Attr::texts).collect_vec();
    let default_count = builder.inputs.len() - 1;
    if keys.len() != default_count {
        let because = "its keys are not one text for each feature";
        return Err(declined(because).evidence(Evidence::attribute(node, "dense_keys")));
    }

    let mut names_and_keys = vec![empty_names(builder)];
    for key in &keys {
        names_and_keys.push(builder.literal("key", DType::STRING, &[], AttrBuf::string_tensor(&[], &[key])));
    }
    builder.inputs.splice(1..1, names_and_keys);
    builder.set_op("ParseExample");
    builder.set_attr("Nsparse", AttrBuf::int(0));
    builder.set_attr("Ndense", AttrBuf::int(keys.len() as i64));
    Ok(())
}

/// On a batch, the parser merges sparse features and pads uneven ones. Neither is a stack of what it gives for each
/// record, so all features must be dense and of fixed length.
fn stack_records(builder: &mut Builder) -> Result<(), Refusal> {
    if let Some(key) = attr_with_varying_feature(builder.node) {
        return Err(declined("it has a feature of varying length")
            .evidence(Evidence::attribute(builder.node, key))
            .hint("Parse the features of fixed length in a call of their own."));
    }
    if builder.element_rank(0)? != 0 {
        let records = Evidence::shape("input 0", &builder.input(0)?.element_shape());
        return Err(declined("each element is already several records").evidence(records));
    }
    builder.explain("it parses the records of the whole batch in one call");
    builder.stack(0)?;
    Ok(())
}

fn attr_with_varying_feature(node: &Node) -> Option<&'static str> {
    for key in ["sparse_types", "ragged_value_types"] {
        if node.attr(key).is_some_and(|attr| attr.dtypes().next().is_some()) {
            return Some(key);
        }
    }
    let has_varying_shape = node.attr("dense_shapes")?.shapes().any(|shape| !shape.is_static());
    has_varying_shape.then_some("dense_shapes")
}

/// The parser takes either a name for each record, or none.
fn empty_names(builder: &mut Builder) -> Value {
    builder.literal("names", DType::STRING, &[0], AttrBuf::string_tensor(&[0], &[""; 0]))
}
