//! Ops that read records.

use itertools::Itertools;

use super::elementwise;
use crate::engine::{
    ir::{Attr, AttrBuf, DType},
    passes::vectorize::{
        draft::{Draft, Ruled, SAY_THE_SHAPE, decline},
        recipe::Value,
    },
};

pub fn decode_raw(draft: &mut Draft) -> Ruled {
    if !draft.output()?.element().is_static() {
        let because = "its kernel needs all strings of a batch to have one length, and theirs may differ";
        return decline(because).map_err(|refusal| refusal.hint(SAY_THE_SHAPE));
    }
    elementwise::last_axes(draft, 0)
}

/// On a batch the parser merges sparse features and pads uneven ones. Neither is a stack of what it gives for one.
fn dense_only(draft: &mut Draft) -> Ruled {
    let listed = |key| draft.node.attr(key).into_iter().flat_map(Attr::dtypes);
    let mut shapes = draft.node.attr("dense_shapes").into_iter().flat_map(Attr::shapes);
    if listed("sparse_types").chain(listed("ragged_value_types")).next().is_some()
        || !shapes.all(|shape| shape.is_static())
    {
        return decline("it has a feature of varying length")
            .map_err(|refusal| refusal.hint("Parse the features of fixed length in a call of their own."));
    }
    if draft.rank(0)? != 0 {
        return decline("each element is already several records");
    }
    draft.say("it parses the records of the whole batch in one call");
    draft.stack(0).map(drop)
}

fn no_names(draft: &mut Draft) -> Value {
    draft.literal("names", DType::STRING, &[0], AttrBuf::string_tensor(&[0], &[""; 0]))
}

pub fn example(draft: &mut Draft) -> Ruled {
    dense_only(draft)?;
    draft.shared_from(2)?;
    if draft.input(1)?.shape.dims() != Some(&[0]) {
        draft.inputs[1] = no_names(draft);
    }
    Ok(())
}

pub fn single_example(draft: &mut Draft) -> Ruled {
    dense_only(draft)?;
    draft.shared_from(1)?;
    let node = draft.node;
    let keys = node.attr("dense_keys").into_iter().flat_map(Attr::texts).collect_vec();
    if keys.len() != draft.inputs.len() - 1 {
        return decline("its keys are not one text for each feature");
    }
    let names = no_names(draft);
    let key = |key: &&str| draft.literal("key", DType::STRING, &[], AttrBuf::string_tensor(&[], &[key]));
    let added = [names].into_iter().chain(keys.iter().map(key)).collect_vec();
    draft.inputs.splice(1..1, added);
    draft.become_op("ParseExample");
    draft.set_attr("Nsparse", AttrBuf::int(0));
    draft.set_attr("Ndense", AttrBuf::int(keys.len() as i64));
    Ok(())
}
