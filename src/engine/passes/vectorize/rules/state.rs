//! The ops with state that a batch does not disturb: checks, tables, variables and unseeded random numbers.

use super::gather::lookup;
use crate::engine::{
    ir::{AttrBuf, DType, Place, Shape},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::Value,
            builder::{Builder, declined},
        },
    },
};

/// The op checks one element of the batch, a failing one if there is any. So its message stays the same.
pub fn assert(builder: &mut Builder) -> Result<(), Refusal> {
    if builder.element_rank(0)? != 0 {
        return Err(declined("its condition is no scalar"));
    }
    if builder.inputs.iter().any(|input| matches!(input.dtype, DType::VARIANT | DType::RESOURCE)) {
        return Err(declined("it prints a handle"));
    }
    builder.explain("it checks the whole batch, and reports an element that fails");
    let condition = builder.stack(0)?;
    let passed = builder.cast(&condition, DType::INT32);
    let axis = builder.scalar("axis", DType::INT32, 0);
    let index = Value { dtype: DType::INT64, shape: Shape::scalar(), place: Place::Whole, ..passed.clone() };
    let worst = builder.add("worst", "ArgMin", &[&passed, &axis], Vec::new(), index);
    for index in 0..builder.inputs.len() {
        let input = builder.input(index)?;
        if input.is_stacked() {
            let attrs = vec![
                ("Tparams", AttrBuf::dtype(input.dtype)),
                ("Tindices", AttrBuf::dtype(worst.dtype)),
                ("Taxis", AttrBuf::dtype(axis.dtype)),
            ];
            let like = Value { shape: input.element_shape(), place: Place::Whole, ..input.clone() };
            builder.inputs[index] = builder.add("element", "GatherV2", &[&input, &worst, &axis], attrs, like);
        }
    }
    Ok(())
}

pub fn table_find(builder: &mut Builder) -> Result<(), Refusal> {
    builder.require_shared(2)?;
    if builder.element_rank(2)? != 0 {
        return Err(declined("its default value is no scalar"));
    }
    lookup(builder)
}

pub fn variable_gather(builder: &mut Builder) -> Result<(), Refusal> {
    if builder.node.int_attr("batch_dims") != Some(0) {
        return Err(declined("it has batch dimensions of its own"));
    }
    lookup(builder)
}

/// Only an op without a seed gets here.
pub fn random(builder: &mut Builder) -> Result<(), Refusal> {
    builder.require_shared_from(0)?;
    builder.explain("it draws for the whole batch at once, other numbers for each element");
    let sizes = builder.input(0)?;
    builder.inputs[0] = builder.prepend_batch_size(&sizes)?;
    Ok(())
}
