//! What views and reports ask about a whole pass or phase.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Code, Domain, Edit, Findings, PassRecord, Phase, Remark, Step, Trace, Weight};
use crate::engine::ir::{BodyId, BodyKind, Graph, Outlined};

impl Trace {
    /// Whether a pass has nothing to do with this model: it is for images, and leaves a tf.data pipeline as it is.
    pub fn is_irrelevant(&self, record: &PassRecord) -> bool {
        if record.pass.domain != Domain::Images || record.is_switched_off || !self.rewrites_of(record).is_empty() {
            return false;
        }
        let has_found_pipeline = |other: &PassRecord| {
            let has_rewritten = !self.rewrites_of(other).is_empty();
            has_rewritten || (self.original.transposes == 0 && !other.phases.is_empty())
        };
        self.passes.iter().filter(|other| other.pass.domain == Domain::Pipelines).any(has_found_pipeline)
    }

    /// Whether a pass has put the nodes of some function in the place of a call.
    pub fn inlines(&self, record: &PassRecord) -> bool {
        self.edits(self.rewrites_of(record)).iter().any(|edit| matches!(edit, Edit::Inlined(_)))
    }

    /// For a vectorized function: the step at which it is still wrapped whole, and that at which its pass has ended.
    pub fn lifting_steps(&self, graph: &Graph, body: BodyId) -> Option<(Step, Step)> {
        if graph.body(body).kind != BodyKind::Vectorized {
            return None;
        }
        let adds_to_body = |edit: &Edit| edit.adds_to(graph, body);
        let wrapping = self.phases.iter().find(|phase| self.edits(phase.rewrites.clone()).iter().any(adds_to_body))?;
        let record = &self.passes[self.pass_index_at(wrapping.first_step)?];
        Some((wrapping.last_step(), self.last_step_of(record)))
    }

    /// The functions that a phase has made by `until`.
    pub fn functions_made(&self, phase: &Phase, until: Step) -> impl Iterator<Item = &Outlined> {
        self.edits(self.rewrites_made(phase, until)).iter().filter_map(|edit| match edit {
            Edit::AddFunction(function) => Some(&**function),
            _ => None,
        })
    }

    /// What a pass found, if it has ended by `until`.
    pub fn findings_by<'a>(&self, pass: &'a PassRecord, until: Step) -> Option<&'a Findings> {
        if self.last_step_of(pass) <= until { pass.findings.as_ref() } else { None }
    }

    /// What a phase says of no node in particular, beside the reasons for its rewrites.
    pub fn remarks_on_whole_graph(&self, phase: &Phase) -> impl Iterator<Item = &Remark> {
        let is_general =
            |&index: &usize| self.remarks[index].is_on_whole_graph() && self.rewrite_explained_by(index).is_none();
        phase.remarks.clone().filter(is_general).map(|index| &self.remarks[index])
    }

    /// The reasons why a pass left the whole graph, or the rest of it, alone, as indices of remarks.
    pub fn whole_graph_misses(&self) -> impl Iterator<Item = usize> {
        self.remarks.iter().positions(|remark| remark.is_missed() && remark.is_on_whole_graph())
    }

    /// How many remarks are misses that cost something. Warnings and routine decisions are none.
    pub fn miss_count(&self) -> usize {
        self.remarks.iter().filter(|remark| remark.weight == Weight::Costly).count()
    }

    /// The remarks that cost something or warn, grouped by code: warnings first, then the largest groups.
    pub fn notable_remarks(&self) -> Vec<(&'static Code, Vec<usize>)> {
        let code_of = |index: usize| self.remarks[index].code;
        let notable = self.remarks.iter().positions(|remark| remark.weight != Weight::Routine);
        let by_code = notable.into_group_map_by(|&index| code_of(index).id);
        let mut groups = by_code.into_values().map(|members| (code_of(members[0]), members)).collect_vec();
        groups.sort_by_key(|(code, members)| (code.weight, Reverse(members.len()), code.id));
        groups
    }
}
