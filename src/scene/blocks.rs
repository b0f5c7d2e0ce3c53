//! Finds what may be in view without looking at everything. Things that are placed one after the other lie close
//! together, so the bounds of each run of them are index enough, and cost nothing to make.

use emath::Rect;
use itertools::Itertools;

const RUN: usize = 64;

#[derive(Default)]
pub struct Blocks {
    bounds: Vec<Rect>,
    count: usize,
}

impl Blocks {
    pub fn new(rects: impl ExactSizeIterator<Item = Rect>) -> Self {
        let count = rects.len();
        Self { bounds: rects.chunks(RUN).into_iter().map(|run| run.fold(Rect::NOTHING, Rect::union)).collect(), count }
    }

    /// In order: the indices of all that meet `view`, and of some that do not.
    pub fn near(&self, view: Rect) -> impl Iterator<Item = usize> {
        let runs = self.bounds.iter().positions(move |bounds| bounds.intersects(view));
        runs.flat_map(|run| run * RUN..self.count.min((run + 1) * RUN))
    }
}
