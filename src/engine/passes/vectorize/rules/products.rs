//! Ops for which it matters which of two operands is stacked: look-ups, matrix products and convolutions.

use itertools::Itertools;

use crate::engine::{
    ir::{AttrBuf, DType, Place, shape::UNKNOWN},
    passes::vectorize::{
        draft::{Draft, Ruled, decline, shifted, unknown},
        recipe::{Source, Value},
    },
};

pub fn gather(draft: &mut Draft) -> Ruled {
    let axis = draft.shared(2)?;
    let batch_dims = draft.node.int_attr("batch_dims").unwrap_or(0);
    match (draft.input(0)?.is_stacked(), draft.input(1)?.is_stacked(), batch_dims) {
        (true, false, 0) => draft.shift(2),
        (false, true, 0) => {
            let Some(&[axis]) = axis.known.as_deref() else { return decline("its axis is not a constant") };
            let axis = if axis < 0 { axis + draft.rank(0)? as i64 } else { axis };
            draft.say("one table answers the indices of the whole batch");
            if axis == 0 { Ok(()) } else { bring_to_front(draft, axis) }
        }
        _ => {
            draft.say("each element looks into its own table");
            draft.stack_all(2)?;
            draft.set_attr("batch_dims", AttrBuf::int(shifted(batch_dims)));
            draft.shift(2)
        }
    }
}

/// The node's output has its batch axis at `axis`.
fn bring_to_front(draft: &mut Draft, axis: i64) -> Ruled {
    let wanted = draft.output()?;
    let Some(rank) = wanted.shape.rank() else { return unknown("the rank of its result") };
    let Some(axis) = u8::try_from(axis).ok().filter(|&axis| usize::from(axis) < rank) else {
        return decline("it has no such axis");
    };
    let at = usize::from(axis);
    draft.say("a Transpose brings the batch axis to the front");
    let landed = (1..=at).chain([0]).chain(at + 1..rank).collect_vec();
    let own = Value::new(Source::Own(0), wanted.dtype, wanted.shape.permuted(&landed), Place::Stacked(axis));
    let order = [at].into_iter().chain(0..at).chain(at + 1..rank).map(|axis| axis as i64).collect_vec();
    let order = draft.vector("perm", DType::INT32, &order);
    draft.result = Some(draft.add("batch_first", "Transpose", &[&own, &order], Vec::new(), wanted));
    draft.outputs[0] = own;
    Ok(())
}

pub fn lookup(draft: &mut Draft) -> Ruled {
    draft.say("one table answers the indices of the whole batch");
    draft.shared(0)?;
    draft.stack(1).map(drop)
}

pub fn matmul(draft: &mut Draft) -> Ruled {
    let transposed = ["transpose_a", "transpose_b"].map(|key| draft.node.flag(key));
    // One tall product is far quicker than many small ones.
    if !draft.input(1)?.is_stacked() && !transposed[0] && is_mergeable(draft)? {
        draft.say("the rows of all elements go through one product");
        return merge_and_split(draft);
    }
    draft.say("it becomes BatchMatMulV2");
    draft.become_op("BatchMatMulV2");
    for (index, key) in ["adj_x", "adj_y"].into_iter().enumerate() {
        draft.set_attr(key, AttrBuf::flag(transposed[index]));
        let side = draft.input(index)?;
        // The adjoint of a conjugate is the transpose.
        if transposed[index] && side.dtype.name().starts_with("complex") {
            draft.inputs[index] = draft.add("conjugate", "Conj", &[&side], Vec::new(), side.clone());
        }
    }
    Ok(())
}

pub fn einsum(draft: &mut Draft) -> Ruled {
    let equation = draft.node.text_attr("equation").unwrap_or_default();
    let parts = equation.split_once("->").filter(|(inputs, _)| inputs.split(',').count() == draft.inputs.len());
    let (Some((inputs, output)), Some(letter)) = (parts, ('a'..='z').rev().find(|&letter| !equation.contains(letter)))
    else {
        return decline("its equation has no place for another axis");
    };
    let term =
        |(term, input): (&str, &Value)| if input.is_stacked() { format!("{letter}{term}") } else { term.to_owned() };
    let equation = format!("{}->{letter}{output}", inputs.split(',').zip(&draft.inputs).map(term).join(","));
    draft.set_attr("equation", AttrBuf::text(&equation));
    draft.say(format!("its equation calls the batch axis {letter}"));
    Ok(())
}

pub fn images(draft: &mut Draft) -> Ruled {
    draft.shared_from(1)?;
    draft.stack(0)?;
    if draft.node.text_attr("data_format").is_some_and(|format| !format.starts_with('N')) || !is_mergeable(draft)? {
        return decline("its images may be empty, or do not come one after the other");
    }
    draft.say("the images of all elements go through it as one batch, and are dealt out again");
    merge_and_split(draft)
}

/// A reshape cannot work out a -1 for an empty tensor.
fn is_mergeable(draft: &Draft) -> Ruled<bool> {
    let shapes = [draft.input(0)?.element(), draft.output()?.element()];
    Ok(shapes.iter().all(|shape| shape.rank() != Some(0) && shape.elements() != Some(0)))
}

/// Merges the batch axis with the next one before the node, and parts them after it.
fn merge_and_split(draft: &mut Draft) -> Ruled {
    let (data, wanted) = (draft.input(0)?, draft.output()?);
    let merged_shape = |value: &Value| value.element().unstacked().stacked(UNKNOWN);
    let rest = draft.dims_from(&data, 2);
    let sizes = draft.prepend("merged_shape", &[UNKNOWN], &rest)?;
    draft.inputs[0] = draft.reshape("merged", &data, &sizes, merged_shape(&data), Place::Merged);

    let own = Value::new(Source::Own(0), wanted.dtype, merged_shape(&wanted), Place::Merged);
    let rest = draft.dims_from(&own, 1);
    let sizes = match data.shape.dim(1) {
        rows @ 1..0x8000_0000 => {
            let known = rest.known.as_deref().map(|rest| [&[UNKNOWN, rows], rest].concat());
            match known {
                Some(known) => draft.vector("split_shape", DType::INT32, &known),
                None => {
                    let lead = draft.vector("lead", DType::INT32, &[UNKNOWN, rows]);
                    draft.concat("split_shape", &lead, &rest)
                }
            }
        }
        _ => {
            let whole = draft.shape_of(&data);
            let lead = draft.part("lead", &whole, 0, 2);
            draft.concat("split_shape", &lead, &rest)
        }
    };
    draft.result = Some(draft.reshape("split", &own, &sizes, wanted.shape, Place::STACKED));
    draft.outputs[0] = own;
    Ok(())
}
