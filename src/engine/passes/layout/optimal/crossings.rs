//! The transposes that the cut leaves, each with the two ops that force it and why it is cheapest there.

use std::borrow::Cow;

use itertools::Itertools;

use super::{
    cut::{Cut, Pull},
    survey::{Survey, Use},
};
use crate::{
    base::words,
    engine::{
        infer::{Layout, OpFacts, State, cost::order_in_memory},
        ir::{NodeId, Permutation},
        passes::layout::{SEE_ACROSS_CALLS, codes, course::Course},
        trace::{Code, Hint},
    },
};

/// A value that is wanted in an order in which it is not made.
pub struct Crossing {
    pub value: usize,
    /// What must be done to it as it is made.
    pub order: Permutation,
    /// Whether it copies anything.
    pub copies: bool,
    /// Whether the file has no such transpose.
    pub is_new: bool,
    pub code: &'static Code,
    /// The op that keeps its layout comes first.
    pub forcers: [NodeId; 2],
    /// Follows "A transpose stays on `x`".
    pub reason: String,
    pub hint: Option<Hint>,
}

const NO_HELP: &str = "the other layout would not help";

/// One of the two ops.
struct Forcer {
    op: NodeId,
    pull: Option<Pull>,
    /// `None` for one that the layout is adopted for.
    because: Option<(&'static Code, Cow<'static, str>, Option<Hint>)>,
}

pub struct Explainer<'a> {
    pub course: &'a Course<'a>,
    pub survey: &'a Survey,
    pub cut: &'a Cut,
    /// As the pass found it.
    pub state: &'a State,
}

impl Explainer<'_> {
    pub fn crossings(&self) -> Vec<Crossing> {
        let (survey, order) = (self.survey, |unit: usize| self.cut.orders[unit]);
        let mut crossings = Vec::new();
        for (index, value) in survey.values.iter().enumerate() {
            let (made, shape) = (survey.made(value, order), &self.state.shapes[value.root].shape);
            let other = value
                .uses
                .iter()
                .map(|found| (survey.wanted(found, order), found))
                .filter(|&(wanted, _)| wanted != made);
            // The reader that says most about it comes first.
            let is_idle = |found: &Use| {
                found.taker.is_some_and(|unit| self.cut.is_adopted[unit].is_some() && self.cut.pulls[unit].is_none())
            };
            let other =
                other.sorted_by_key(|&(wanted, found)| (wanted, !found.is_needed, is_idle(found))).collect_vec();
            let mut had = vec![order_in_memory(made, shape)];
            for alike in other.chunk_by(|a, b| a.0 == b.0) {
                let (wanted, found) = alike[0];
                let copies = found.is_needed && !value.is_constant && !had.contains(&order_in_memory(wanted, shape));
                had.extend(copies.then(|| order_in_memory(wanted, shape)));
                crossings.push(self.explain(index, made.inverse().then(wanted), found, alike.len(), copies));
            }
        }
        crossings
    }

    /// `node` makes or reads the value, as part of `unit`.
    fn forcer(&self, unit: Option<usize>, node: NodeId, value: usize) -> Forcer {
        let pull = unit
            .and_then(|unit| self.cut.pulls[unit])
            .filter(|pull| pull.length > 1 || pull.nearest != value || pull.op != node);
        let op = pull.map_or(node, |pull| pull.op);
        let (graph, survey) = (&self.state.graph, self.survey);
        let unit = graph.inputs_of(op).find_map(|input| survey.takers.get(&input)).or(survey.givers.get(&op.output(0)));
        let because =
            match (self.course.job.roles.of(op), survey.refusals.get(&op), unit.map(|&unit| &survey.units[unit])) {
                (Some(role), ..) => {
                    Some((&codes::STAYS_PRESERVED, format!("it is {}", role.participle()).into(), None))
                }
                (_, Some(refusal), _) if refusal.code == &codes::ALREADY_CONVERTED => None,
                (_, Some(refusal), _) => Some((&codes::STAYS_LEFT_ALONE, refusal.because.clone(), refusal.hint)),
                (.., Some(unit)) if unit.is_bound => None,
                (.., Some(_)) => Some((&codes::STAYS_ORIGINAL, NO_HELP.into(), None)),
                _ if graph[op].op.layout_rule().is_some() || graph[op].is("Const") => {
                    Some((&codes::STAYS_NO_RULE, "it is a constant".into(), None))
                }
                _ if graph[op].is("Transpose") => {
                    Some((&codes::STAYS_ORIGINAL, "it is a transpose that cannot move".into(), None))
                }
                _ if graph[op].is_port() => {
                    Some((&codes::STAYS_PRESERVED, "the function's callers rely on it".into(), Some(SEE_ACROSS_CALLS)))
                }
                _ => {
                    Some((&codes::STAYS_NO_RULE, format!("there is no layout rule for {}", graph[op].op).into(), None))
                }
            };
        Forcer { op, pull, because }
    }

    fn explain(&self, index: usize, order: Permutation, found: &Use, readers: usize, copies: bool) -> Crossing {
        let (value, graph) = (&self.survey.values[index], &self.state.graph);
        let ends =
            [self.forcer(value.giver, value.root.node, index), self.forcer(found.taker, found.reader.node, index)];
        let is_image = self.state.shapes[value.root].layout.is_some() || ends.iter().any(|end| end.because.is_none());
        let from = Layout::left_by(order).filter(|_| is_image);
        let layouts = [from, from.map(Layout::other)].map(|layout| layout.map(|layout| layout.name(value.rank)));
        let name = |op: NodeId| {
            if op == value.root.node { "its producer".to_owned() } else { format!("`{}`", graph[op].name) }
        };
        let described = ends.iter().zip(layouts).map(|(end, layout)| match (&end.because, layout) {
            (None, layout) => format!("{}, which works in {}", name(end.op), layout.unwrap_or(self.course.adopted(4))),
            (Some((_, because, _)), layout) => {
                format!("{}, which keeps {} because {because}", name(end.op), layout.unwrap_or("its order of axes"))
            }
        });
        let shared = if readers > 1 { format!(" for its {}", words::count(readers, "reader")) } else { String::new() };
        let place = match copies {
            true => self.why_here(index, &ends),
            false if value.is_constant => "it is of a constant, which TensorFlow transposes ahead of time".to_owned(),
            false if !found.is_needed => "no fetch needs it".to_owned(),
            false => "it moves only axes of size 1, and so copies nothing".to_owned(),
        };
        let is_new = order != found.path;
        // A free op is only ever at an end because neither of its layouts helps.
        let is_beyond_layouts =
            ends.iter().any(|end| end.because.as_ref().is_some_and(|(.., because, _)| because == NO_HELP));
        let reason = match is_beyond_layouts {
            true => format!(
                "{shared}, because `{}` reads it in the order {order}, which no choice of layouts gives; {place}",
                graph[found.reader.node].name
            ),
            false => format!("{shared}, between {}; {place}", described.format(", and ")),
        };
        let keeper = ends
            .iter()
            .position_max_by_key(|end| end.because.as_ref().map(|(code, ..)| *code != &codes::STAYS_PRESERVED));
        let [keeper, other] = if keeper == Some(0) { [&ends[0], &ends[1]] } else { [&ends[1], &ends[0]] };
        let (code, hint) = match &keeper.because {
            _ if !copies => (&codes::STAYS_FOR_FREE, None),
            Some((code, _, hint)) if is_new || from.is_some() => (*code, *hint),
            _ => (&codes::STAYS_ORIGINAL, None),
        };
        Crossing { value: index, order, copies, is_new, code, forcers: [keeper.op, other.op], reason, hint }
    }

    fn why_here(&self, index: usize, ends: &[Forcer; 2]) -> String {
        let (values, pulls) = (&self.survey.values, ends.iter().filter_map(|end| end.pull));
        let own = values[index].size;
        let length = 1 + pulls.clone().map(|pull| pull.length - usize::from(pull.nearest == index)).sum::<usize>();
        let smallest = pulls.clone().map(|pull| &values[pull.smallest]).min_by_key(|value| value.size.bytes);
        let largest = pulls.map(|pull| values[pull.largest].size).max().unwrap_or(own);
        let tensors = words::count(length, "tensor");
        let [least, any] = if length == 2 { ["smaller", "either"] } else { ["smallest", "any"] };
        match smallest.filter(|smallest| smallest.size.bytes < own.bytes) {
            Some(smaller) => format!(
                "it copies {own}, and though `{}` on the way has only {}, a transpose there needs more on other branches, which is no cheaper in all",
                self.state.graph.spell(smaller.root),
                smaller.size
            ),
            None if length == 1 => format!("it copies {own}, and no other tensor lies between them"),
            None if largest.bytes > own.bytes => {
                format!("at {own} this is the {least} of the {tensors} between them, which go up to {largest}")
            }
            None => format!("it copies {own}, as it would on {any} of the {tensors} between them"),
        }
    }
}
