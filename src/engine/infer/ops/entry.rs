//! One entry of the op table, and the methods with which the table builds an entry.

use super::{
    category::OpCategory,
    layout_rule::{Agnostic, LayoutRule, Sensitive},
    lift_rule::LiftRule,
    simplify_rule::{Neutral, Weighted},
};
use crate::engine::infer::{
    ShapeRule,
    fold_rule::{Binary, FoldRule, Unary},
};

/// The facts that some ops share. Only the shape rule is required.
pub struct Entry {
    /// Separated by white space.
    names: &'static str,
    pub shape_rule: ShapeRule,
    pub layout_rule: Option<LayoutRule>,
    /// Whether Grappler lacks the layout rule, so that only the optimal strategy follows it.
    pub is_beyond_grappler: bool,
    pub lift_rule: Option<LiftRule>,
    pub fold_rule: Option<FoldRule>,
    pub weighted: Option<Weighted>,
    pub neutral: Option<Neutral>,
    pub category: Option<OpCategory>,
}

pub const fn ops(names: &'static str, shape_rule: ShapeRule) -> Entry {
    Entry {
        names,
        shape_rule,
        layout_rule: None,
        is_beyond_grappler: false,
        lift_rule: None,
        fold_rule: None,
        weighted: None,
        neutral: None,
        category: None,
    }
}

impl Entry {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_ascii_whitespace()
    }

    pub const fn sensitive(self, rule: &'static Sensitive) -> Self {
        Self { layout_rule: Some(LayoutRule::Sensitive(rule)), ..self }
    }

    pub const fn agnostic(self, rule: Agnostic) -> Self {
        Self { layout_rule: Some(LayoutRule::Agnostic(rule)), ..self }
    }

    pub const fn beyond_grappler(self) -> Self {
        Self { is_beyond_grappler: true, ..self }
    }

    pub const fn lifts(self, rule: LiftRule) -> Self {
        Self { lift_rule: Some(rule), ..self }
    }

    pub const fn folds(self, rule: FoldRule) -> Self {
        Self { fold_rule: Some(rule), ..self }
    }

    pub const fn folds_unary(self, function: Unary) -> Self {
        self.folds(FoldRule::Unary(function))
    }

    pub const fn folds_binary(self, function: Binary) -> Self {
        self.folds(FoldRule::Binary(function))
    }

    pub const fn weighted(self, kind: Weighted) -> Self {
        Self { weighted: Some(kind), ..self }
    }

    pub const fn neutral(self, when: Neutral) -> Self {
        Self { neutral: Some(when), ..self }
    }

    pub const fn category(self, category: OpCategory) -> Self {
        Self { category: Some(category), ..self }
    }
}
