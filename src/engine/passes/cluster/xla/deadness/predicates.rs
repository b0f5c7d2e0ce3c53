//! Conditions under which a tensor is live, simplified just as far as TensorFlow simplifies them.
//!
//! Two nodes may share a cluster only if their predicates are the same *term*. So each quirk of the simplification
//! can decide a cluster, and none may be improved on.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::engine::passes::cluster::xla::runtime::{Frame, Vertex};

/// Deeper inside a term, nothing is simplified.
const MAX_DEPTH: usize = 8;

/// The index of an interned [`Term`]. An older predicate has a lower index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Predicate(usize);

impl Predicate {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Connective {
    And,
    Or,
}

impl Connective {
    fn dual(self) -> Self {
        match self {
            Self::And => Self::Or,
            Self::Or => Self::And,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term {
    /// True is the empty AND, and false the empty OR.
    Joined(Connective, Vec<Predicate>),
    Not(Predicate),
    /// An output of a vertex is true.
    IsTrue(Vertex, usize),
    /// An output of a vertex, which picks a branch, has this value.
    Equals(Vertex, usize, usize),
    /// A loop's `Merge`, or a `_Recv`, is live.
    IsLive(Vertex),
    /// In a loop: `start` held, and `step` has held in each iteration so far.
    Recurrence {
        start: Predicate,
        step: Predicate,
        frame: Option<Frame>,
    },
}

pub struct Predicates {
    terms: Vec<Term>,
    interned: HashMap<Term, Predicate>,
    negations: HashMap<Predicate, Predicate>,
}

impl std::ops::Index<Predicate> for Predicates {
    type Output = Term;

    fn index(&self, predicate: Predicate) -> &Term {
        &self.terms[predicate.0]
    }
}

impl Predicates {
    pub fn new() -> Self {
        let mut predicates = Self { terms: Vec::new(), interned: HashMap::default(), negations: HashMap::default() };
        // In the order of the constants of `Predicate`.
        predicates.intern(Term::Joined(Connective::And, Vec::new()));
        predicates.intern(Term::Joined(Connective::Or, Vec::new()));
        predicates
    }

    pub fn intern(&mut self, term: Term) -> Predicate {
        *self.interned.entry(term).or_insert_with_key(|term| {
            self.terms.push(term.clone());
            Predicate(self.terms.len() - 1)
        })
    }

    /// `None` unless the predicate is joined by this connective.
    pub fn operands(&self, predicate: Predicate, connective: Connective) -> Option<&[Predicate]> {
        match &self[predicate] {
            Term::Joined(own, operands) if *own == connective => Some(operands),
            _ => None,
        }
    }

    /// The predicate and all terms inside it, the outer ones first. Terms older than `oldest` are left out.
    pub fn parts(&self, predicate: Predicate, oldest: Predicate) -> Vec<Predicate> {
        let mut parts = vec![predicate];
        let mut seen = HashSet::default();
        let mut searched = 0;
        while let Some(&part) = parts.get(searched) {
            let inner = match &self[part] {
                Term::Joined(_, operands) => operands.clone(),
                Term::Not(operand) => vec![*operand],
                Term::Recurrence { start, step, .. } => vec![*start, *step],
                Term::IsTrue(..) | Term::Equals(..) | Term::IsLive(_) => Vec::new(),
            };
            parts.extend(inner.into_iter().filter(|&inner| inner >= oldest && seen.insert(inner)));
            searched += 1;
        }
        parts
    }

    pub fn and(&mut self, operands: &[Predicate]) -> Predicate {
        // Most nodes of most graphs are always live.
        if operands.iter().all(|&operand| operand == Predicate::TRUE) {
            return Predicate::TRUE;
        }
        self.join(Connective::And, operands, 1)
    }

    pub fn or(&mut self, operands: &[Predicate]) -> Predicate {
        self.join(Connective::Or, operands, 1)
    }

    pub fn not(&mut self, predicate: Predicate) -> Predicate {
        self.negate(predicate, 1)
    }

    fn negate(&mut self, predicate: Predicate, depth: usize) -> Predicate {
        if let Some(&negation) = self.negations.get(&predicate) {
            return negation;
        }
        let negation = match self[predicate].clone() {
            Term::Joined(connective, operands) if depth < MAX_DEPTH => {
                let negated = operands.into_iter().map(|operand| self.negate(operand, depth + 1)).collect_vec();
                self.join(connective.dual(), &negated, depth + 1)
            }
            Term::Not(operand) if depth < MAX_DEPTH => operand,
            _ => self.intern(Term::Not(predicate)),
        };
        self.negations.insert(predicate, negation);
        negation
    }

    /// The comments speak of an AND. An OR is the dual.
    fn join(&mut self, connective: Connective, operands: &[Predicate], depth: usize) -> Predicate {
        if depth >= MAX_DEPTH {
            return self.intern_sorted(connective, operands.to_vec());
        }

        // An inner AND gives its operands, as they are.
        let mut met = HashSet::default();
        let mut flat = Vec::new();
        for &operand in operands {
            if !met.insert(operand) {
                continue;
            }
            match self.operands(operand, connective) {
                Some(inner) => flat.extend(inner.iter().filter(|&&inner| met.insert(inner))),
                None => flat.push(operand),
            }
        }
        if let [only] = flat[..] {
            return only;
        }

        // x AND NOT x is false.
        let mut negated = HashSet::default();
        for &operand in &flat {
            let is_contradicted = negated.contains(&operand) || {
                let negation = self.negate(operand, depth + 1);
                negated.insert(negation);
                self.operands(negation, connective).is_some_and(|parts| parts.iter().all(|part| met.contains(part)))
            };
            if is_contradicted {
                return self.intern(Term::Joined(connective.dual(), Vec::new()));
            }
        }

        if connective == Connective::And {
            self.end_loops(&mut flat, &negated, depth);
        }
        match self.factor(connective, &flat, depth) {
            Some(factored) => factored,
            None => self.intern_sorted(connective, flat),
        }
    }

    /// A loop whose step no longer holds has ended, and that happens whenever the loop has started. `negated` has the
    /// negation of each operand.
    fn end_loops(&mut self, operands: &mut Vec<Predicate>, negated: &HashSet<Predicate>, depth: usize) {
        let mut replaced = HashSet::default();
        let mut starts = Vec::new();
        for &operand in operands.iter() {
            if let Term::Recurrence { start, step, .. } = self[operand]
                && negated.contains(&step)
            {
                replaced.insert(operand);
                replaced.insert(self.negate(step, depth + 1));
                starts.push(start);
            }
        }
        operands.retain(|operand| !replaced.contains(operand));
        operands.extend(starts);
    }

    /// `(a OR b) AND (a OR c)` becomes `(b AND c) OR a`. `None` if the operands have no common term.
    fn factor(&mut self, connective: Connective, operands: &[Predicate], depth: usize) -> Option<Predicate> {
        let mut lists = Vec::new();
        for &operand in operands {
            lists.push(self.operands(operand, connective.dual())?.to_vec());
        }
        let mut common = lists.last()?.clone();
        // The lists are sorted.
        common.retain(|term| lists.iter().all(|list| list.binary_search(term).is_ok()));
        if common.is_empty() {
            return None;
        }
        let mut rests = Vec::new();
        for mut list in lists {
            list.retain(|term| common.binary_search(term).is_err());
            rests.push(self.join(connective.dual(), &list, depth + 1));
        }
        common.insert(0, self.join(connective, &rests, depth + 1));
        Some(self.join(connective.dual(), &common, depth + 1))
    }

    fn intern_sorted(&mut self, connective: Connective, mut operands: Vec<Predicate>) -> Predicate {
        operands.sort();
        self.intern(Term::Joined(connective, operands))
    }
}
