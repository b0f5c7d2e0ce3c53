//! The `simplify.*` settings.

use crate::engine::passes::settings::{Field, PassSettings};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub explicit_padding: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { explicit_padding: true }
    }
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let help = "Let a convolution take any padding, and not only SAME or VALID";
        vec![Field::flag("explicit_padding", &mut self.explicit_padding, help)]
    }
}
