//! Looks an op up in the table.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;

use super::{LayoutRule, LiftRule, table, table::Entry};
use crate::engine::{infer::site::Rule, ir::Op};

/// What passlens knows of an op beyond its signature. It knows nothing of a custom op.
pub trait OpFacts {
    fn shape_rule(&self) -> Option<Rule>;

    fn layout_rule(&self) -> Option<&'static LayoutRule>;

    /// The layout rule, if Grappler has one too.
    fn grappler_rule(&self) -> Option<&'static LayoutRule>;

    fn lift_rule(&self) -> Option<LiftRule>;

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
    fn shape_rule(&self) -> Option<Rule> {
        match entry(self) {
            Some(entry) => Some(entry.shape),
            None => table::rule_by_signature(self.signature()?),
        }
    }

    fn layout_rule(&self) -> Option<&'static LayoutRule> {
        entry(self)?.layout.as_ref()
    }

    fn grappler_rule(&self) -> Option<&'static LayoutRule> {
        entry(self).filter(|entry| !entry.is_beyond_grappler)?.layout.as_ref()
    }

    fn lift_rule(&self) -> Option<LiftRule> {
        entry(self)?.lift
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
}
