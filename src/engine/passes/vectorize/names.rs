//! Unique names for the nodes of a new function.

use foldhash::HashMap;
use smol_str::{SmolStr, format_smolstr};

#[derive(Clone, Default)]
pub struct UniqueNames {
    /// Each name that is taken, with the last number that was tried as its suffix.
    taken: HashMap<SmolStr, usize>,
}

impl UniqueNames {
    /// Returns `wanted` if it is free, and otherwise `wanted_1`, `wanted_2` and so on.
    pub fn take(&mut self, wanted: &str) -> SmolStr {
        let mut name = SmolStr::new(wanted);
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.into()).or_default();
            *suffix += 1;
            name = format_smolstr!("{wanted}_{suffix}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }
}
