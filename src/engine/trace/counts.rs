//! The `+4 −2 ~1` beside a rewrite or a phase.

use super::{Change, Edit};

/// How many nodes a run of edits adds, removes and changes, all told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
    pub changed: usize,
}

impl Counts {
    pub fn of(edits: &[Edit]) -> Self {
        let mut changes: Vec<_> = edits.iter().filter_map(Edit::change).collect();
        changes.sort_by_key(|&(id, _)| id);
        let mut counts = Self::default();
        for of_node in changes.chunk_by(|a, b| a.0 == b.0) {
            match net_change(of_node.iter().map(|&(_, change)| change)) {
                Some(Change::Added) => counts.added += 1,
                Some(Change::Removed) => counts.removed += 1,
                Some(Change::Changed) => counts.changed += 1,
                None => {}
            }
        }
        counts
    }

    /// `+4`, `−2` and `~1`, without the counts that are zero.
    pub fn signed(self) -> impl DoubleEndedIterator<Item = (Change, String)> {
        [(Change::Added, '+', self.added), (Change::Removed, '−', self.removed), (Change::Changed, '~', self.changed)]
            .into_iter()
            .filter(|&(_, _, count)| count > 0)
            .map(|(change, sign, count)| (change, format!("{sign}{count}")))
    }
}

/// What the changes to one node come to. A new node counts as added however it is changed, and not at all once removed.
fn net_change(changes: impl Iterator<Item = Change>) -> Option<Change> {
    let mut net = None;
    for change in changes {
        net = match (net, change) {
            (Some(Change::Added), Change::Removed) => None,
            (Some(Change::Added), _) => Some(Change::Added),
            _ => Some(change),
        };
    }
    net
}
