//! Looks an op up in the table.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::{LayoutRule, LiftRule, Neutral, OpCategory, Weighted, entry::Entry, fallback, table};
use crate::engine::{
    infer::{FoldRule, ShapeRule},
    ir::Op,
};

/// What passlens knows of an op beyond its signature. A custom op has no rules, and at most a category.
pub trait OpFacts {
    fn shape_rule(&self) -> Option<ShapeRule>;

    fn layout_rule(&self) -> Option<&'static LayoutRule>;

    /// The layout rule, if Grappler has that rule too.
    fn grappler_rule(&self) -> Option<&'static LayoutRule>;

    fn lift_rule(&self) -> Option<LiftRule>;

    fn fold_rule(&self) -> Option<&'static FoldRule>;

    fn weighted(&self) -> Option<Weighted>;

    fn neutral(&self) -> Option<Neutral>;

    fn category(&self) -> Option<OpCategory>;

    /// Whether the op's `data_format` says which layout it works in.
    fn is_layout_sensitive(&self) -> bool {
        matches!(self.layout_rule(), Some(LayoutRule::Sensitive(_)))
    }
}

static ENTRY_BY_NAME: LazyLock<HashMap<&str, &Entry>> = LazyLock::new(|| {
    let mut entries = HashMap::default();
    for entry in table::ENTRIES {
        for name in entry.names() {
            entries.insert(name, entry);
        }
    }
    entries
});

/// Passes ask about every node, so each op's name is hashed only once.
static ENTRY_BY_INDEX: LazyLock<Vec<OnceLock<Option<&Entry>>>> =
    LazyLock::new(|| vec![OnceLock::new(); Op::registered_count()]);

fn entry(op: &Op) -> Option<&'static Entry> {
    *ENTRY_BY_INDEX[op.index()?].get_or_init(|| ENTRY_BY_NAME.get(op.name()).copied())
}

impl OpFacts for Op {
    fn shape_rule(&self) -> Option<ShapeRule> {
        match entry(self) {
            Some(entry) => Some(entry.shape_rule),
            None => fallback::rule_by_signature(self.signature()?),
        }
    }

    fn layout_rule(&self) -> Option<&'static LayoutRule> {
        entry(self)?.layout_rule.as_ref()
    }

    fn grappler_rule(&self) -> Option<&'static LayoutRule> {
        entry(self).filter(|entry| !entry.is_beyond_grappler)?.layout_rule.as_ref()
    }

    fn lift_rule(&self) -> Option<LiftRule> {
        entry(self)?.lift_rule
    }

    fn fold_rule(&self) -> Option<&'static FoldRule> {
        entry(self)?.fold_rule.as_ref()
    }

    fn weighted(&self) -> Option<Weighted> {
        entry(self)?.weighted
    }

    fn neutral(&self) -> Option<Neutral> {
        entry(self)?.neutral
    }

    fn category(&self) -> Option<OpCategory> {
        match entry(self) {
            Some(entry) => entry.category,
            None => fallback::category_by_name(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn each_op_of_the_table_is_registered_and_has_one_entry() {
        let names = || table::ENTRIES.iter().flat_map(Entry::names);
        assert_eq!(names().filter(|name| Op::named(name).signature().is_none()).collect_vec(), [""; 0]);
        assert_eq!(names().duplicates().collect_vec(), [""; 0]);
    }

    #[test]
    fn a_category_comes_from_the_entry_or_else_from_the_name() {
        assert_eq!(Op::named("BiasAdd").category(), Some(OpCategory::Elementwise));
        assert_eq!(Op::named("Identity").category(), None);
        assert_eq!(Op::named("ThreadPoolHandle").category(), Some(OpCategory::State));
        assert_eq!(Op::named("NoOp").category(), Some(OpCategory::Control));
        assert_eq!(Op::named("MyCustomConv").category(), Some(OpCategory::Convolution));
        assert_eq!(Op::named("MyCustomOp").category(), None);
    }
}
