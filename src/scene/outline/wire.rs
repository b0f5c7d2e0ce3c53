//! The edges of an outline, and when each node and edge exists. Times are counts of applied rewrites.

use itertools::Itertools;

use crate::engine::ir::{Input, Output};

pub const NEVER: usize = usize::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifespan {
    /// 0 if the node or edge is there when the phase begins.
    pub since: usize,
    pub until: usize,
}

impl Lifespan {
    pub(super) const WHOLE: Self = Self { since: 0, until: NEVER };
    pub(super) const NONE: Self = Self { since: NEVER, until: NEVER };

    pub fn holds_at(self, applied: usize) -> bool {
        (self.since..self.until).contains(&applied)
    }

    pub fn outlasts_phase(self) -> bool {
        self.until == NEVER
    }

    /// Whether it both begins and ends within the phase.
    pub(super) fn is_transient(self) -> bool {
        self.since > 0 && !self.outlasts_phase()
    }
}

/// An edge of the graph. An input that is rewired has one wire for each of its producers.
#[derive(Clone, Debug)]
pub struct Wire {
    pub from: Output,
    pub to: Input,
    pub life: Lifespan,
    /// If the phase goes on to insert nodes into this edge: the wires that replace it, in order.
    pub detour: Box<[usize]>,
}

/// Drops wires, and renumbers the detours of the rest.
pub fn retain_wires(wires: &mut Vec<Wire>, keep: impl Fn(&Wire) -> bool) {
    let mut new_indices = vec![None; wires.len()];
    for (new, old) in wires.iter().positions(&keep).enumerate() {
        new_indices[old] = Some(new);
    }
    wires.retain(keep);
    wires.shrink_to_fit();
    for wire in wires {
        wire.detour = wire.detour.iter().filter_map(|&old| new_indices[old]).collect();
    }
}
