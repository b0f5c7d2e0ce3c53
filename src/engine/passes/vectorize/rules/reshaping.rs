//! Ops that are given a shape, or give one.

use super::elementwise::within_broadcast_rank;
use crate::engine::{
    ir::{Attr, AttrBuf, DType, Place, Shape, shape::UNKNOWN},
    passes::vectorize::{
        draft::{Draft, Ruled, unknown},
        recipe::{Source, Value},
    },
};

pub fn reshape(draft: &mut Draft) -> Ruled {
    let (mut sizes, data, result) = (draft.shared(1)?, draft.stack(0)?, draft.output()?.element());
    draft.say("its shape gets the batch axis in front");
    // With any doubt about the input, a -1 would turn surplus values into surplus elements.
    let count = data.element().elements().filter(|&count| data.is_sure && (1..=i32::MAX.into()).contains(&count));
    if let Some(dims) = result.dims().filter(|_| count.is_some() && result.elements() == count) {
        draft.inputs[1] = draft.vector("shape", sizes.dtype, &[&[UNKNOWN], dims].concat());
        return Ok(());
    }
    // The kernel takes a scalar for a shape of one dimension.
    if sizes.shape.rank() != Some(1) {
        let flat = draft.vector("flat", DType::INT32, &[UNKNOWN]);
        sizes = draft.reshape("vector", &sizes, &flat, [UNKNOWN].into(), Place::Whole);
    }
    draft.inputs[1] = draft.with_batch_size(&sizes)?;
    Ok(())
}

pub fn ensure_shape(draft: &mut Draft) -> Ruled {
    let shape = draft.node.attr("shape").and_then(Attr::shape).unwrap_or_default();
    draft.set_attr("shape", AttrBuf::shape(&shape.stacked(UNKNOWN)));
    draft.say("the shape that it checks gets the batch axis in front");
    Ok(())
}

pub fn broadcast_to(draft: &mut Draft) -> Ruled {
    let (sizes, result) = (draft.shared(1)?, draft.output()?.shape);
    let Some(target) = result.dims() else { return unknown("the rank of its result") };
    draft.say("its shape gets the batch axis in front");
    draft.align(0, target.len() - 1)?;
    within_broadcast_rank(&[draft.input(0)?.shape.dims().unwrap_or_default(), target])?;
    draft.inputs[1] = draft.with_batch_size(&sizes)?;
    Ok(())
}

pub fn fill(draft: &mut Draft) -> Ruled {
    let sizes = draft.shared(0)?;
    draft.say("each element has its own value, so it becomes BroadcastTo");
    draft.inputs = vec![draft.input(1)?, sizes.clone()];
    draft.become_op("BroadcastTo");
    draft.set_attr("Tidx", AttrBuf::dtype(sizes.dtype));
    broadcast_to(draft)
}

/// Makes the output one for all elements, and returns it.
fn shared_output(draft: &mut Draft) -> Ruled<Value> {
    let output = draft.output()?;
    draft.outputs[0] = Value::new(Source::Own(0), output.dtype, output.element(), Place::Whole);
    draft.output()
}

/// The node becomes a constant if its answer is certain.
fn fold(draft: &mut Draft, answer: Option<&[i64]>) -> Ruled<bool> {
    let output = shared_output(draft)?;
    let (Some(answer), Some(dims), true) = (answer, output.shape.dims(), draft.input(0)?.is_sure) else {
        return Ok(false);
    };
    draft.say("its answer is known, and the same for every element, so it becomes a constant");
    draft.become_op("Const");
    draft.inputs.clear();
    draft.set_attr("dtype", AttrBuf::dtype(output.dtype));
    draft.set_attr("value", AttrBuf::index_tensor(output.dtype, dims, answer));
    Ok(true)
}

/// The node gives the shape of the batch. Returns that of one element.
fn element_shape(draft: &mut Draft) -> Ruled<Value> {
    draft.say("all elements have one shape, which is the batch's without its first entry");
    let rank = draft.input(0)?.shape.rank().map_or(UNKNOWN, |rank| rank as i64);
    draft.outputs[0].shape = [rank].into();
    let whole = draft.output()?;
    Ok(draft.part("element", &whole, 1, UNKNOWN))
}

pub fn shape(draft: &mut Draft) -> Ruled {
    if !fold(draft, draft.input(0)?.element().dims())? {
        draft.result = Some(element_shape(draft)?);
    }
    Ok(())
}

pub fn size(draft: &mut Draft) -> Ruled {
    if !fold(draft, draft.input(0)?.element().elements().as_ref().map(std::slice::from_ref))? {
        draft.become_op("Shape");
        let (sizes, axis) = (element_shape(draft)?, draft.constant("axis", DType::INT32, &[], &[0]));
        let like = Value { shape: Shape::scalar(), ..sizes.clone() };
        draft.result = Some(draft.add("product", "Prod", &[&sizes, &axis], Vec::new(), like));
    }
    Ok(())
}

pub fn rank(draft: &mut Draft) -> Ruled {
    if !fold(draft, draft.input(0)?.element().rank().map(|rank| rank as i64).as_ref().map(std::slice::from_ref))? {
        draft.say("all elements have one rank, which is one less than the batch's");
        let whole = draft.output()?;
        draft.result = Some(draft.binary("element", "Sub", &whole, 1, whole.dtype));
    }
    Ok(())
}
