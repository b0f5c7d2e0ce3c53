//! Ranks that flow backwards: a tensor of unknown rank takes the rank that a consumer requires of it.
//!
//! Grappler's inference does this, so predicting its decisions needs it too.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::{Shapes, fact::merge_preferring};
use crate::engine::ir::{Output, Shape};

/// What a rule learnt about a tensor of unknown rank.
#[derive(Clone, Debug)]
pub enum RankHint {
    Required(Output, Shape),
    SameShape(Output, Output),
}

pub fn apply(hints: &[RankHint], shapes: &mut Shapes) {
    // Tensors that have the same shape form a class.
    let mut indices = HashMap::default();
    let mut classes = UnionFind::<usize>::new_empty();
    for hint in hints {
        let (RankHint::Required(tensor, _) | RankHint::SameShape(tensor, _)) = hint;
        let index = *indices.entry(*tensor).or_insert_with(|| classes.new_set());
        if let RankHint::SameShape(_, other) = hint {
            let other_index = *indices.entry(*other).or_insert_with(|| classes.new_set());
            classes.union(index, other_index);
        }
    }

    let mut required_by_class = vec![Shape::ANY; classes.len()];
    for hint in hints {
        if let RankHint::Required(tensor, shape) = hint {
            let required = &mut required_by_class[classes.find_mut(indices[tensor])];
            *required = merge_preferring(required, shape);
        }
    }

    for (output, index) in indices {
        if let Some(tensor) = shapes.get_mut(output)
            && tensor.shape.rank().is_none()
        {
            tensor.shape = required_by_class[classes.find_mut(index)].clone();
        }
    }
}
