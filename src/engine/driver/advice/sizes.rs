//! The bytes of tensors, per example if only the batch is unknown.

use std::{borrow::Cow, fmt};

use crate::{
    base::words,
    engine::{
        driver::Run,
        infer::{Shapes, Size, View, infer},
        ir::{Model, Output, shape::UNKNOWN},
        trace::Cursor,
    },
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub size: Size,
    /// Whether the size is that for a batch of 1, because the batch is open.
    pub is_per_example: bool,
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), |a, b| Self {
            size: [a.size, b.size].into_iter().sum(),
            is_per_example: a.is_per_example || b.is_per_example,
        })
    }
}

impl Amount {
    /// ` per example`, or nothing.
    pub fn unit(self) -> &'static str {
        if self.is_per_example && self.size.exact { " per example" } else { "" }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.size.exact { write!(f, "{}{}", words::bytes(self.size.bytes), self.unit()) } else { self.size.fmt(f) }
    }
}

pub struct Sizes<'a> {
    known: &'a Shapes,
    /// The shapes that follow from a batch of 1. Counting an open first axis as 1 would be wrong behind a reshape.
    for_one: Option<Shapes>,
}

impl<'a> Sizes<'a> {
    /// `at` is a cursor of `run`.
    pub fn new(model: &Model, run: &Run, at: &'a Cursor) -> Self {
        let (graph, shapes, roles) = (&at.graph, &at.shapes, &run.roles);
        let mut fed = Vec::new();
        for input in roles.inputs.iter().filter(|&&id| graph.contains(id)).map(|id| id.output(0)) {
            if let Some([UNKNOWN, rest @ ..]) = shapes[input].shape.dims() {
                fed.push((input, [1].iter().chain(rest).copied().collect()));
            }
        }
        if fed.is_empty() {
            return Self { known: shapes, for_one: None };
        }
        let mut roles = roles.within(graph);
        roles.feed_shapes.extend(fed);
        let mut sound = Cow::Borrowed(at);
        if let Some(phase) = run.trace.first_assumed_phase.and_then(|phase| run.trace.phases.get(phase)) {
            sound.to_mut().seek(&run.trace, phase.step_before());
        }
        Self { known: shapes, for_one: Some(infer(model, &sound.graph, &roles, View::Declared).shapes) }
    }

    pub fn of(&self, tensor: Output) -> Amount {
        let size = self.known[tensor].size();
        match self.for_one.as_ref().map(|shapes| shapes[tensor].size()) {
            Some(for_one) if for_one.exact && !size.exact => Amount { size: for_one, is_per_example: true },
            _ => Amount { size, is_per_example: false },
        }
    }
}
