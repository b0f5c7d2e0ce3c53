//! The strategy that places transposes greedily, as Grappler does.
//!
//! ```text
//! Conv → Relu → Conv    wrap:   T → Conv → T → Relu → T → Conv → T
//!                       push:   T → Conv → T → T → Relu → T → T → Conv → T
//!                       cancel: T → Conv → Relu → Conv → T
//! ```
//!
//! The result has Grappler's nodes, names and wiring, except where Grappler would fail or go wrong. There it is
//! correct instead, and carries a warning.

mod agnostic;
mod cancel;
mod convert;
mod pad;
mod plan;
mod reach;
mod sensitive;
mod survey;
mod tidy;

use itertools::Itertools;

use self::{convert::Converters, plan::Plan, reach::Reach, survey::Survey};
use super::{codes, course::Course, settings::Settings, unvisited};
use crate::{
    base::words,
    engine::{
        infer::{Agnostic, LayoutRule, OpFacts},
        ir::NodeId,
        passes::refusal::Refusal,
        trace::{Halt, PhaseInfo, Recorder, Remark, Subject},
    },
};

pub static WRAP: PhaseInfo = PhaseInfo {
    name: "wrap",
    title: "Wrap sensitive ops",
    short_title: "Wrap",
    purpose: "Each op with a data_format adopts the new layout. A transpose on each of its edges keeps the graph right.",
};
pub static PUSH: PhaseInfo = PhaseInfo {
    name: "push",
    title: "Push through the rest",
    short_title: "Push",
    purpose: "An op that works in any layout is wrapped too if a transpose is above it, so that the two can meet.",
};
pub static CANCEL_PAIRS: PhaseInfo = PhaseInfo {
    name: "cancel-pairs",
    title: "Cancel pairs",
    short_title: "Cancel",
    purpose: "Where an inserted transpose feeds its inverse, both go.",
};
pub static CANCEL_PAD: PhaseInfo = PhaseInfo {
    name: "cancel-pad",
    title: "Cancel around Pad",
    short_title: "Pad",
    purpose: "A transpose and its inverse with only a Pad between them go too, once the paddings are permuted.",
};
pub static TIDY: PhaseInfo = PhaseInfo {
    name: "tidy",
    title: "Tidy up",
    short_title: "Tidy",
    purpose: "The nodes are sorted and recorded shapes are dropped. Each transpose that is left has its reason.",
};

pub(super) fn run(course: Course, recorder: &mut Recorder) -> Result<(), Halt> {
    let (survey, conflict) = Survey::new(course, recorder);
    let mut walk = Walk { converters: Converters::new(&recorder.graph), refusals: Vec::new(), survey };
    recorder.phase(&WRAP, |recorder| {
        conflict.into_iter().for_each(|remark| recorder.remark(remark));
        walk.wrap(recorder)
    })?;

    let goes_on = !walk.converters.is_empty() || walk.survey.job.settings::<Settings>().aggressive;
    let clean_up = |recorder: &mut Recorder, about, work: &mut dyn FnMut(&mut Recorder) -> Result<(), Halt>| {
        recorder.phase(about, |recorder| {
            Ok(if goes_on { work(recorder).map(|()| "no match")? } else { "not needed" }.to_owned())
        })
    };
    clean_up(recorder, &PUSH, &mut |recorder| walk.push(recorder))?;
    clean_up(recorder, &CANCEL_PAIRS, &mut |recorder| cancel::pairs(&walk, recorder))?;
    clean_up(recorder, &CANCEL_PAD, &mut |recorder| pad::cancel_around(&walk.survey, recorder))?;
    recorder.phase(&TIDY, |recorder| tidy::run(&mut walk, recorder, goes_on).map(|()| "not needed".to_owned()))
}

/// What the phases hand on to each other.
struct Walk<'a> {
    survey: Survey<'a>,
    converters: Converters,
    /// Kept to say why the transposes beside these nodes stay.
    refusals: Vec<(NodeId, Refusal)>,
}

impl Walk<'_> {
    fn wrap(&mut self, recorder: &mut Recorder) -> Result<String, Halt> {
        for position in 0..self.survey.order.len() {
            let id = self.survey.order[position];
            let node = &recorder.graph[id];
            let rule = if self.survey.must_convert(node) { node.op.layout_rule() } else { node.op.grappler_rule() };
            if let Some(LayoutRule::Sensitive(rule)) = rule {
                let plan = sensitive::plan(self.survey.candidate(recorder, &self.converters, id), rule);
                self.carry_out(recorder, id, plan)?;
            }
        }
        let (left, adopted) = (self.survey.left(4), self.survey.adopted(4));
        let by_code = self.refusals.iter().counts_by(|(_, refusal)| refusal.code.id);
        let commonest = self.refusals.iter().rev().max_by_key(|(_, refusal)| by_code[refusal.code.id]);
        // The pass has said once already that no node is on a GPU.
        let is_unplaced = self.survey.job.devices.follows_file()
            && self.refusals.iter().all(|(_, refusal)| refusal.code == &codes::NOT_PLACED);
        if is_unplaced && self.converters.is_empty() {
            return Ok("none on a GPU".to_owned());
        }
        if self.converters.is_empty() {
            let (because, hint) = match commonest {
                Some((id, refusal)) => {
                    let (ops, name) = (words::count(self.refusals.len(), "op"), &recorder.graph[*id].name);
                    (
                        format!(
                            "of its {ops} with a data_format none converts, and `{name}` is left alone because {}",
                            refusal.because
                        ),
                        refusal.hint,
                    )
                }
                None => (unvisited::why_none_was_met(self.survey.job, &recorder.graph), None),
            };
            let message = format!("Nothing in the graph goes from {left} to {adopted}: {because}.");
            recorder.remark(Remark::missed(&codes::NOTHING_WRAPPED, Subject::Graph, message).with_optional_hint(hint));
        }
        Ok(match commonest {
            None => "no such op".to_owned(),
            Some((_, refusal)) if refusal.code == &codes::ALREADY_CONVERTED => format!("already {adopted}"),
            Some(_) => "none eligible".to_owned(),
        })
    }

    fn push(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        let mut reach = Reach::new(&recorder.graph, &self.converters);
        // A transpose and its permutation, on each edge of a node that is reached.
        let graph = &recorder.graph;
        let reached = self.survey.order.iter().filter(|&&id| [4, 5].iter().any(|&rank| reach.is_after_exit(id, rank)));
        let edges: usize = reached.map(|&id| graph[id].data_inputs().len() + graph.readers(id).len()).sum();
        recorder.make_room(2 * edges);
        // A NextIteration is converted with its Merge or not at all, so its own turn comes last.
        let (back_edges, others): (Vec<NodeId>, Vec<NodeId>) =
            self.survey.order.iter().partition(|&&id| recorder.graph[id].op.is_next_iteration());
        for id in others.into_iter().chain(back_edges) {
            let Some(&LayoutRule::Agnostic(rule)) = recorder.graph[id].op.grappler_rule() else { continue };
            if rule == Agnostic::NextIteration && self.converters.is_converted(id) {
                continue;
            }
            reach.update(&recorder.graph, &self.converters, id);
            let plan = agnostic::plan(self.survey.candidate(recorder, &self.converters, id), rule, &reach);
            self.carry_out(recorder, id, plan)?;
            reach.update(&recorder.graph, &self.converters, id);
        }
        Ok(())
    }

    fn carry_out(&mut self, recorder: &mut Recorder, id: NodeId, plan: Result<Plan, Refusal>) -> Result<(), Halt> {
        match plan {
            Ok(plan) => self.converters.convert(recorder, &self.survey, plan)?,
            Err(refusal) => {
                recorder.remark(refusal.remark(id, &["`", &recorder.graph[id].name, "` is left alone"].concat()));
                self.refusals.push((id, refusal));
            }
        }
        Ok(())
    }
}
