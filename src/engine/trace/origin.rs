//! Where each node comes from.

use foldhash::HashSet;

use super::{PassRecord, Trace};
use crate::engine::ir::NodeId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The rewrite that made the node. `None` for a node of the file.
    pub rewrite: Option<usize>,
    /// The nodes of the file that it comes from, in the order of their ids. A node of the file comes from itself.
    pub inputs: Vec<NodeId>,
}

impl Trace {
    /// The rewrite that made a node. `None` for a node of the file.
    pub fn made_by(&self, id: NodeId) -> Option<usize> {
        // Ids are never reused, so each rewrite's new ids follow the ids of the rewrite before.
        let index = self.rewrites.partition_point(|rewrite| rewrite.new_ids.end <= id.index());
        let is_made_there = self.rewrites.get(index)?.new_ids.contains(&id.index());
        if is_made_there { Some(index) } else { None }
    }

    pub fn pass_that_made(&self, id: NodeId) -> Option<&PassRecord> {
        let rewrite = self.made_by(id)?;
        self.passes.iter().find(|record| self.rewrites_of(record).contains(&rewrite))
    }

    /// The nodes that a pass has named as the sources of this one, with `Patch::note_source`.
    pub fn noted_sources(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let first = self.sources.partition_point(|&(made, _)| made < id);
        self.sources[first..].iter().take_while(move |&&(made, _)| made == id).map(|&(_, source)| source)
    }

    /// What the new nodes of a rewrite come from unless the pass says otherwise: the subject of its remark or, if that
    /// is new itself, the evidence.
    fn implied_sources(&self, rewrite: usize) -> Vec<NodeId> {
        let remark = self.reason_for(rewrite);
        let new_ids = &self.rewrites[rewrite].new_ids;
        let is_old = |id: &NodeId| !new_ids.contains(&id.index());
        let subjects: Vec<_> = remark.subject.nodes().filter(is_old).collect();
        if subjects.is_empty() { remark.nodes().into_iter().filter(is_old).collect() } else { subjects }
    }

    pub fn origin(&self, id: NodeId) -> Origin {
        let mut seen = HashSet::default();
        let mut seen_rewrites = HashSet::default();
        let mut waiting = vec![id];
        let mut inputs = Vec::new();
        while let Some(next) = waiting.pop() {
            if !seen.insert(next) {
                continue;
            }
            let Some(rewrite) = self.made_by(next) else {
                inputs.push(next);
                continue;
            };
            if self.noted_sources(next).next().is_some() {
                waiting.extend(self.noted_sources(next));
            } else if seen_rewrites.insert(rewrite) {
                waiting.extend(self.implied_sources(rewrite));
            }
        }
        inputs.sort();
        Origin { rewrite: self.made_by(id), inputs }
    }
}
