//! Ops such as convolutions, whose input has a batch axis of its own. The two batch axes are merged before the op, and
//! split again after it.

use crate::engine::{
    ir::{DType, Place, shape::UNKNOWN},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::{Source, Value},
            builder::{Builder, declined},
        },
    },
    trace::Evidence,
};

pub fn images(builder: &mut Builder) -> Result<(), Refusal> {
    builder.require_shared_from(1)?;
    let data = builder.stack(0)?;
    let because = "its images may be empty, or do not come one after the other";
    if builder.node.text_attr("data_format").is_some_and(|format| !format.starts_with('N')) {
        return Err(declined(because).evidence(Evidence::attribute(builder.node, "data_format")));
    }
    if !can_merge_leading_axes(builder)? {
        return Err(declined(because).evidence(Evidence::shape("input 0", &data.element_shape())));
    }
    builder.explain("the images of all elements go through it as one batch, and are dealt out again");
    merge_leading_axes(builder)
}

/// A scalar has no axis to merge with, and a `Reshape` cannot work out a -1 for an empty tensor.
pub fn can_merge_leading_axes(builder: &Builder) -> Result<bool, Refusal> {
    let shapes = [builder.input(0)?.element_shape(), builder.output()?.element_shape()];
    Ok(shapes.iter().all(|shape| shape.rank() != Some(0) && shape.elements() != Some(0)))
}

/// Reshapes input 0 from `[n, rows, …]` to `[n * rows, …]`, and the output back.
pub fn merge_leading_axes(builder: &mut Builder) -> Result<(), Refusal> {
    let data = builder.input(0)?;
    let wanted = builder.output()?;
    let merged_shape = |value: &Value| value.element_shape().unstacked().stacked(UNKNOWN);

    let trailing_sizes = builder.dims_from(&data, 2);
    let sizes = builder.prepend("merged_shape", &[UNKNOWN], &trailing_sizes)?;
    builder.inputs[0] = builder.reshape("merged", &data, &sizes, merged_shape(&data), Place::Merged);

    let merged_output = Value::new(Source::Output(0), wanted.dtype, merged_shape(&wanted), Place::Merged);
    let sizes = split_shape(builder, &data, &merged_output);
    builder.result = Some(builder.reshape("split", &merged_output, &sizes, wanted.shape, Place::STACKED));
    builder.outputs[0] = merged_output;
    Ok(())
}

/// The first two sizes of `data`, followed by all sizes of `merged_output` but its first.
fn split_shape(builder: &mut Builder, data: &Value, merged_output: &Value) -> Value {
    let trailing_sizes = builder.dims_from(merged_output, 1);
    let rows = data.shape.dim(1);
    let leading_sizes = if (1..=i32::MAX.into()).contains(&rows) {
        if let Some(trailing) = trailing_sizes.integers.as_deref() {
            return builder.vector("split_shape", DType::INT32, &[&[UNKNOWN, rows], trailing].concat());
        }
        builder.vector("lead", DType::INT32, &[UNKNOWN, rows])
    } else {
        let data_sizes = builder.shape_of(data);
        builder.slice("lead", &data_sizes, 0, 2)
    };
    builder.concat("split_shape", &leading_sizes, &trailing_sizes)
}
