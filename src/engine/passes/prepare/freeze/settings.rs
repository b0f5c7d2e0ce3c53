//! The `freeze.*` settings.

use crate::engine::passes::settings::{Field, PassSettings};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The prefix of a checkpoint. The model is opened with it, so the pass finds the checkpoint in the model.
    pub checkpoint: Option<String>,
}

impl PassSettings for Settings {
    fn fields(&mut self) -> Vec<Field<'_>> {
        let parse = |typed: &str| Ok(typed.trim().to_owned());
        let help = "A checkpoint to read in place of the model's own";
        vec![Field::optional("checkpoint", &mut self.checkpoint, parse, help)]
    }
}
