//! The settings of the pass `vectorize`.

use crate::engine::passes::settings::{Field, PassSettings};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub force: bool,
    /// Whether a shape that a map only claims counts as enforced.
    pub assume_enforced: bool,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![
            Field::flag("force", &mut self.force, "Also vectorize a map that is unlikely to get faster"),
            Field::flag(
                "assume_enforced",
                &mut self.assume_enforced,
                "Trust a shape that a map only claims with set_shape",
            ),
        ]
    }
}
