//! Ops that look up indices in a table. How they lift depends on which of the two is stacked.

use itertools::Itertools;

use crate::engine::{
    ir::{AttrBuf, DType, Place},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::{Source, Value},
            builder::{Builder, declined, not_known, shifted_axis},
        },
    },
    trace::Evidence,
};

const TABLE: usize = 0;
const INDICES: usize = 1;
const AXIS: usize = 2;

/// For `GatherV2`.
pub fn gather(builder: &mut Builder) -> Result<(), Refusal> {
    let axis = builder.require_shared(AXIS)?;
    let batch_dims = builder.node.int_attr("batch_dims").unwrap_or(0);
    let is_table_stacked = builder.input(TABLE)?.is_stacked();
    let are_indices_stacked = builder.input(INDICES)?.is_stacked();
    if batch_dims == 0 && is_table_stacked && !are_indices_stacked {
        return builder.shift_axes(AXIS);
    }
    if batch_dims == 0 && !is_table_stacked && are_indices_stacked {
        return gather_from_shared_table(builder, &axis);
    }
    builder.explain("each element looks into its own table");
    builder.stack(TABLE)?;
    builder.stack(INDICES)?;
    builder.set_attr("batch_dims", AttrBuf::int(shifted_axis(batch_dims)));
    builder.shift_axes(AXIS)
}

/// For `Gather` and `GatherNd`, which have no axis.
pub fn lookup(builder: &mut Builder) -> Result<(), Refusal> {
    builder.explain("one table answers the indices of the whole batch");
    builder.require_shared(TABLE)?;
    builder.stack(INDICES)?;
    Ok(())
}

/// The op stays as it is, and its output gets the batch axis where the table had `axis`.
fn gather_from_shared_table(builder: &mut Builder, axis: &Value) -> Result<(), Refusal> {
    let Some(&[axis]) = axis.integers.as_deref() else { return Err(declined("its axis is not a constant")) };
    let axis = if axis < 0 { axis + builder.element_rank(TABLE)? as i64 } else { axis };
    builder.explain("one table answers the indices of the whole batch");
    if axis != 0 {
        bring_batch_axis_to_front(builder, axis)?;
    }
    Ok(())
}

/// The node's output has its batch axis at `axis`.
fn bring_batch_axis_to_front(builder: &mut Builder, axis: i64) -> Result<(), Refusal> {
    let wanted = builder.output()?;
    let Some(rank) = wanted.shape.rank() else {
        return Err(not_known("the rank of its result").evidence(Evidence::shape("output 0", &wanted.shape)));
    };
    let (place, axis) = match u8::try_from(axis) {
        Ok(axis) if usize::from(axis) < rank => (Place::Stacked(axis), usize::from(axis)),
        _ => return Err(declined("it has no such axis")),
    };
    builder.explain("a Transpose brings the batch axis to the front");

    let front_to_axis = (1..=axis).chain([0]).chain(axis + 1..rank).collect_vec();
    let gathered = Value::new(Source::Output(0), wanted.dtype, wanted.shape.permuted(&front_to_axis), place);
    let axis_to_front = [axis].into_iter().chain(0..axis).chain(axis + 1..rank).map(|axis| axis as i64).collect_vec();
    let perm = builder.vector("perm", DType::INT32, &axis_to_front);
    builder.result = Some(builder.add("batch_first", "Transpose", &[&gathered, &perm], Vec::new(), wanted));
    builder.outputs[0] = gathered;
    Ok(())
}
