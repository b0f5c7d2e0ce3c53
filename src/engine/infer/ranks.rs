//! Ranks that flow backwards: a tensor of unknown rank takes the rank that a consumer demands of it.
//!
//! Grappler's inference does this, so predicting its decisions needs it too.

use foldhash::HashMap;
use petgraph::unionfind::UnionFind;

use super::Shapes;
use crate::engine::ir::{Output, Shape};

/// What a rule learnt about a tensor of unknown rank.
#[derive(Clone, Debug)]
pub enum RankHint {
    Demanded(Output, Shape),
    Alike(Output, Output),
}

pub fn apply(hints: &[RankHint], shapes: &mut Shapes) {
    let mut indices = HashMap::default();
    let mut classes = UnionFind::<usize>::new_empty();
    for hint in hints {
        let (RankHint::Demanded(a, _) | RankHint::Alike(a, _)) = hint;
        let a = *indices.entry(*a).or_insert_with(|| classes.new_set());
        if let RankHint::Alike(_, b) = hint {
            let b = *indices.entry(*b).or_insert_with(|| classes.new_set());
            classes.union(a, b);
        }
    }
    let mut demanded = vec![Shape::ANY; classes.len()];
    for hint in hints {
        if let RankHint::Demanded(tensor, shape) = hint {
            let known = &mut demanded[classes.find_mut(indices[tensor])];
            *known = known.merge(shape).unwrap_or_else(|| known.clone());
        }
    }
    for (output, index) in indices {
        if let Some(tensor) = shapes.get_mut(output).filter(|tensor| tensor.shape.rank().is_none()) {
            tensor.shape = demanded[classes.find_mut(index)].clone();
        }
    }
}
