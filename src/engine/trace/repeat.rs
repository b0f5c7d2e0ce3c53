//! A further round of a pass. The trace gets only what is new in it.

use foldhash::HashMap;

use super::{Code, PassInfo, Trace, Weight};
use crate::engine::ir::NodeId;

/// The id of a remark's code, and its subject.
type Miss = (&'static str, Option<NodeId>);

pub struct Repeat {
    /// What the earlier rounds have missed.
    earlier: HashMap<Miss, EarlierMiss>,
    rewrites_before: usize,
    remarks_before: usize,
    phases_before: usize,
}

struct EarlierMiss {
    remark: usize,
    still_stands: bool,
}

impl Repeat {
    pub fn new(trace: &Trace, pass: &PassInfo) -> Self {
        let mut earlier = HashMap::default();
        for index in trace.phases.iter().filter(|phase| phase.pass == pass).flat_map(|phase| phase.remarks.clone()) {
            let remark = &trace.remarks[index];
            if remark.is_missed() {
                earlier.insert(
                    (remark.code.id, remark.subject.node()),
                    EarlierMiss { remark: index, still_stands: false },
                );
            }
        }
        Self {
            earlier,
            rewrites_before: trace.rewrites.len(),
            remarks_before: trace.remarks.len(),
            phases_before: trace.phases.len(),
        }
    }

    /// Notes that this round misses something. Returns whether an earlier round has said so already.
    pub fn confirm(&mut self, code: &'static Code, subject: Option<NodeId>) -> bool {
        let Some(earlier) = self.earlier.get_mut(&(code.id, subject)) else { return false };
        earlier.still_stands = true;
        true
    }

    /// Returns whether the round has made a rewrite.
    pub fn end(self, trace: &mut Trace) -> bool {
        // What has since been resolved is history, and no longer costs anything.
        for earlier in self.earlier.values().filter(|earlier| !earlier.still_stands) {
            trace.remarks[earlier.remark].weight = Weight::Routine;
        }
        let has_rewritten = trace.rewrites.len() > self.rewrites_before;
        if !has_rewritten && trace.remarks[self.remarks_before..].iter().all(|remark| remark.weight == Weight::Routine)
        {
            trace.remarks.truncate(self.remarks_before);
            trace.phases.truncate(self.phases_before);
            trace.passes.pop();
        }
        has_rewritten
    }
}
