//! Switches convolutions and their neighbours between channels-last and channels-first, as Grappler does.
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
pub mod codes;
mod convert;
mod direction;
mod pad;
mod plan;
mod reach;
mod sensitive;
mod settings;
mod survey;
mod tidy;

pub use self::settings::Settings;
use self::{
    convert::Converters,
    plan::{Plan, Refusal},
    reach::Reach,
    survey::Survey,
};
use super::Job;
use crate::engine::{
    graph::NodeId,
    ops::{Agnostic, LayoutRule},
    trace::{Halt, Recorder, Remark},
};

pub(super) fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut survey = None;
    recorder.phase("direction", "Choose direction", |recorder| {
        let (adopted, remark) = direction::choose(job, &recorder.graph);
        recorder.remark(remark);
        survey = adopted.map(|layout| Survey::new(job, recorder, layout));
        Ok(adopted.map_or("none", |layout| layout.name(4)).to_owned())
    })?;
    let Some(survey) = survey else {
        recorder.summarize_pass("no conversion".to_owned());
        return Ok(());
    };
    recorder.summarize_pass(format!("{} → {}", survey.left(4), survey.adopted(4)));

    let mut walk = Walk { converters: Converters::new(&recorder.graph), refusals: Vec::new(), survey };
    recorder.phase("wrap", "Wrap sensitive ops", |recorder| walk.wrap(recorder))?;

    let goes_on = !walk.converters.is_empty() || job.config.layout.aggressive;
    let unless_idle =
        |recorder: &mut Recorder, name, title, work: &mut dyn FnMut(&mut Recorder) -> Result<(), Halt>| {
            recorder.phase(name, title, |recorder| {
                Ok(if goes_on { work(recorder).map(|()| "no match")? } else { "not needed" }.to_owned())
            })
        };
    unless_idle(recorder, "push", "Push through the rest", &mut |recorder| walk.push(recorder))?;
    unless_idle(recorder, "cancel-pairs", "Cancel pairs", &mut |recorder| cancel::pairs(&walk, recorder))?;
    unless_idle(recorder, "cancel-pad", "Cancel around Pad", &mut |recorder| {
        pad::cancel_around(&walk.survey, recorder)
    })?;
    recorder
        .phase("tidy", "Tidy up", |recorder| tidy::run(&mut walk, recorder, goes_on).map(|()| "not needed".to_owned()))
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
            if let Some(LayoutRule::Sensitive(rule)) = recorder.graph[id].op.layout_rule() {
                let plan = sensitive::plan(self.survey.candidate(recorder, &self.converters, id), rule);
                self.carry_out(recorder, id, plan)?;
            }
        }
        let (left, adopted) = (self.survey.left(4), self.survey.adopted(4));
        if self.converters.is_empty() {
            let message = format!(
                "No convolution, pool, batch norm or bias goes from {left} to {adopted}, so there is no transpose to \
                 push through the other ops."
            );
            let has_functions = self.survey.job.model.library.function_count() > 0;
            let hint =
                has_functions.then_some("The pass does not look inside functions: freeze the model to one graph.");
            recorder.remark(Remark::missed(&codes::NOTHING_WRAPPED, [], message).with_hint(hint));
        }
        let all_converted = self.refusals.iter().all(|(_, refusal)| refusal.code == &codes::ALREADY_CONVERTED);
        Ok(match self.refusals.len() {
            0 => "no such op".to_owned(),
            _ if all_converted => format!("already {adopted}"),
            _ => "none eligible".to_owned(),
        })
    }

    fn push(&mut self, recorder: &mut Recorder) -> Result<(), Halt> {
        let mut reach = Reach::new(&recorder.graph, &self.converters);
        // A NextIteration is converted with its Merge or not at all, so its own turn comes last.
        let (back_edges, others): (Vec<NodeId>, Vec<NodeId>) =
            self.survey.order.iter().partition(|&&id| recorder.graph[id].op.is_next_iteration());
        for id in others.into_iter().chain(back_edges) {
            let Some(&LayoutRule::Agnostic(rule)) = recorder.graph[id].op.layout_rule() else { continue };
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
                recorder.remark(refusal.remark(&recorder.graph, id));
                self.refusals.push((id, refusal));
            }
        }
        Ok(())
    }
}
