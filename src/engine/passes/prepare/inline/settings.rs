//! The `inline.*` settings.

use crate::engine::passes::settings::{Field, PassSettings};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub aggressive: bool,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        vec![Field::flag("aggressive", &mut self.aggressive, "Also inline what is marked _noinline or for XLA")]
    }
}
