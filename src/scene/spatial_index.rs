//! Finds what may be in view without looking at everything. Things that are placed one after the other lie close
//! together, so the bounds of each run of them are index enough, and cost nothing to make.

use emath::Rect;
use itertools::Itertools;

/// How many rectangles share one bounding box.
const RUN_LENGTH: usize = 64;

#[derive(Default)]
pub struct SpatialIndex {
    bounds: Vec<Rect>,
    count: usize,
}

impl SpatialIndex {
    pub fn new(rects: impl ExactSizeIterator<Item = Rect>) -> Self {
        let count = rects.len();
        Self {
            bounds: rects.chunks(RUN_LENGTH).into_iter().map(|run| run.fold(Rect::NOTHING, Rect::union)).collect(),
            count,
        }
    }

    /// In order: the indices of all rectangles that meet `view`, and of some that do not.
    pub fn near(&self, view: Rect) -> impl Iterator<Item = usize> {
        let runs = self.bounds.iter().positions(move |bounds| bounds.intersects(view));
        runs.flat_map(|run| run * RUN_LENGTH..self.count.min((run + 1) * RUN_LENGTH))
    }
}
