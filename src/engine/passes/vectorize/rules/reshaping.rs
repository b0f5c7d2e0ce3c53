//! Ops that are given a shape, or give one.

use super::elementwise::check_broadcast_rank;
use crate::engine::{
    ir::{Attr, AttrBuf, DType, Place, Shape, shape::UNKNOWN},
    passes::{
        refusal::Refusal,
        vectorize::{
            batched_op::{Source, Value},
            builder::{Builder, not_known},
        },
    },
    trace::Evidence,
};

pub fn reshape(builder: &mut Builder) -> Result<(), Refusal> {
    let mut sizes = builder.require_shared(1)?;
    let data = builder.stack(0)?;
    let result = builder.output()?.element_shape();
    builder.explain("its shape gets the batch axis in front");
    if let Some(dims) = result.dims()
        && can_infer_batch_size(&data, &result)
    {
        builder.inputs[1] = builder.vector("shape", sizes.dtype, &[&[UNKNOWN], dims].concat());
        return Ok(());
    }
    // The kernel takes a scalar for a shape of one dimension, and a scalar cannot be concatenated.
    if sizes.shape.rank() != Some(1) {
        let flat = builder.vector("flat", DType::INT32, &[UNKNOWN]);
        sizes = builder.reshape("vector", &sizes, &flat, [UNKNOWN].into(), Place::Whole);
    }
    builder.inputs[1] = builder.prepend_batch_size(&sizes)?;
    Ok(())
}

/// Whether a `Reshape` may have -1 for the batch size. If an element of `data` could hold more values than `result`,
/// the -1 would turn the surplus values into surplus elements.
fn can_infer_batch_size(data: &Value, result: &Shape) -> bool {
    let Some(count) = data.element_shape().elements() else { return false };
    data.has_proven_shape && (1..=i32::MAX.into()).contains(&count) && result.elements() == Some(count)
}

pub fn ensure_shape(builder: &mut Builder) -> Result<(), Refusal> {
    let shape = builder.node.attr("shape").and_then(Attr::shape).unwrap_or_default();
    builder.set_attr("shape", AttrBuf::shape(&shape.stacked(UNKNOWN)));
    builder.explain("the shape that it checks gets the batch axis in front");
    Ok(())
}

pub fn broadcast_to(builder: &mut Builder) -> Result<(), Refusal> {
    let sizes = builder.require_shared(1)?;
    let result = builder.output()?.shape;
    let Some(batch_dims) = result.dims() else {
        return Err(not_known("the rank of its result").evidence(Evidence::shape("output 0", &result)));
    };
    builder.explain("its shape gets the batch axis in front");
    builder.align(0, batch_dims.len() - 1)?;
    check_broadcast_rank(&[builder.input(0)?.shape.dims().unwrap_or_default(), batch_dims])?;
    builder.inputs[1] = builder.prepend_batch_size(&sizes)?;
    Ok(())
}

pub fn fill(builder: &mut Builder) -> Result<(), Refusal> {
    let sizes = builder.require_shared(0)?;
    builder.explain("each element has its own value, so it becomes BroadcastTo");
    builder.inputs = vec![builder.input(1)?, sizes.clone()];
    builder.set_op("BroadcastTo");
    builder.set_attr("Tidx", AttrBuf::dtype(sizes.dtype));
    broadcast_to(builder)
}

pub fn shape(builder: &mut Builder) -> Result<(), Refusal> {
    let input = builder.input(0)?.element_shape();
    share_output(builder)?;
    if !try_fold(builder, input.dims())? {
        builder.result = Some(drop_batch_size(builder)?);
    }
    Ok(())
}

pub fn size(builder: &mut Builder) -> Result<(), Refusal> {
    let size = builder.input(0)?.element_shape().elements();
    share_output(builder)?;
    if !try_fold(builder, size.as_ref().map(std::slice::from_ref))? {
        builder.set_op("Shape");
        let sizes = drop_batch_size(builder)?;
        let axis = builder.scalar("axis", DType::INT32, 0);
        let like = Value { shape: Shape::scalar(), ..sizes.clone() };
        builder.result = Some(builder.add("product", "Prod", &[&sizes, &axis], Vec::new(), like));
    }
    Ok(())
}

pub fn rank(builder: &mut Builder) -> Result<(), Refusal> {
    let rank = builder.input(0)?.element_shape().rank().map(|rank| rank as i64);
    share_output(builder)?;
    if !try_fold(builder, rank.as_ref().map(std::slice::from_ref))? {
        builder.explain("all elements have one rank, which is one less than the batch's");
        let batch_rank = builder.output()?;
        builder.result = Some(builder.binary("element", "Sub", &batch_rank, 1, batch_rank.dtype));
    }
    Ok(())
}

/// The node gives one answer for all elements, so its output can be the setting of a later op.
fn share_output(builder: &mut Builder) -> Result<(), Refusal> {
    let output = builder.output()?;
    builder.outputs[0] = Value::new(Source::Output(0), output.dtype, output.element_shape(), Place::Whole);
    Ok(())
}

/// Turns the node into a constant if its answer is proven, and returns whether it has.
fn try_fold(builder: &mut Builder, answer: Option<&[i64]>) -> Result<bool, Refusal> {
    let output = builder.output()?;
    if !builder.input(0)?.has_proven_shape {
        return Ok(false);
    }
    let (Some(answer), Some(dims)) = (answer, output.shape.dims()) else { return Ok(false) };
    builder.explain("its answer is known, and the same for every element, so it becomes a constant");
    builder.set_op("Const");
    builder.inputs.clear();
    builder.set_attr("dtype", AttrBuf::dtype(output.dtype));
    builder.set_attr("value", AttrBuf::index_tensor(output.dtype, dims, answer));
    Ok(true)
}

/// The node is a `Shape` of the whole batch. Returns the shape of one element.
fn drop_batch_size(builder: &mut Builder) -> Result<Value, Refusal> {
    builder.explain("all elements have one shape, which is the batch's without its first entry");
    let rank = builder.input(0)?.shape.rank().map_or(UNKNOWN, |rank| rank as i64);
    builder.outputs[0].shape = [rank].into();
    let batch_shape = builder.output()?;
    Ok(builder.slice("element", &batch_shape, 1, UNKNOWN))
}
