//! Puts a predicate into words.

use itertools::Itertools;

use super::{
    Deadness, Predicate,
    predicates::{Connective, Term},
};
use crate::engine::{
    ir::{Graph, NodeId},
    passes::cluster::xla::runtime::{RuntimeGraph, Vertex},
};

/// A message names only this many operands. They are the latest, which tell neighbouring nodes apart.
const MAX_NAMED_OPERANDS: usize = 3;
/// A message spells out this many levels of a predicate.
const MAX_NAMED_LEVELS: usize = 3;

impl Deadness {
    /// Words that complete "it runs …". Also returns the nodes that they name.
    pub fn spell(&self, graph: &Graph, runtime: &RuntimeGraph, predicate: Predicate) -> (String, Vec<NodeId>) {
        let mut speller = Speller { deadness: self, graph, runtime, named: Vec::new() };
        let text = match predicate {
            Predicate::TRUE => "always".to_owned(),
            Predicate::FALSE => "never".to_owned(),
            _ => format!("if {}", speller.clause(predicate, 0)),
        };
        (text, speller.named)
    }
}

struct Speller<'a> {
    deadness: &'a Deadness,
    graph: &'a Graph,
    runtime: &'a RuntimeGraph,
    named: Vec<NodeId>,
}

impl Speller<'_> {
    fn tensor(&mut self, vertex: Vertex, port: usize) -> String {
        let Some(id) = self.runtime[vertex].node else { return "an input".to_owned() };
        self.named.push(id);
        format!("`{}`", self.graph.spell(id.output(port)))
    }

    /// `level` counts the predicates that this one is a part of.
    fn clause(&mut self, predicate: Predicate, level: usize) -> String {
        let predicates = &self.deadness.predicates;
        match predicates[predicate] {
            Term::IsTrue(vertex, port) => format!("{} is true", self.tensor(vertex, port)),
            Term::Equals(vertex, port, value) => format!("{} is {value}", self.tensor(vertex, port)),
            Term::IsLive(vertex) => format!("{} is live", self.tensor(vertex, 0)),
            Term::Not(operand) => match predicates[operand] {
                Term::IsTrue(vertex, port) => format!("{} is false", self.tensor(vertex, port)),
                Term::Equals(vertex, port, value) => format!("{} is not {value}", self.tensor(vertex, port)),
                _ if level < MAX_NAMED_LEVELS => format!("not ({})", self.clause(operand, level + 1)),
                _ => "a longer condition holds".to_owned(),
            },
            _ if predicate == Predicate::TRUE => "an earlier loop has ended".to_owned(),
            _ if predicate == Predicate::FALSE => "a dead branch is taken".to_owned(),
            Term::Recurrence { step, .. } if level < MAX_NAMED_LEVELS => match predicates[step] {
                Term::IsTrue(vertex, port) => format!("the loop of {} is running", self.tensor(vertex, port)),
                _ => format!("a loop is running while {}", self.clause(step, level + 1)),
            },
            Term::Joined(connective, ref operands) if level < MAX_NAMED_LEVELS => {
                let separator = if connective == Connective::And { " and " } else { " or " };
                let latest = operands.iter().rev().take(MAX_NAMED_OPERANDS);
                let mut text = latest.map(|&operand| self.clause(operand, level + 1)).join(separator);
                if operands.len() > MAX_NAMED_OPERANDS {
                    text += &format!("{separator}so on");
                }
                if level == 0 || operands.len() == 1 { text } else { format!("({text})") }
            }
            Term::Joined(..) | Term::Recurrence { .. } => "a longer condition holds".to_owned(),
        }
    }
}
