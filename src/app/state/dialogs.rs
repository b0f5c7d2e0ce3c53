//! Which modal dialogs are open, and what they hold.

use super::{prompt::Prompt, settings_form::SettingsForm};

#[derive(Default)]
pub struct Dialogs {
    pub prompt: Option<Prompt>,
    pub settings: Option<SettingsForm>,
    pub palette: Option<Palette>,
    pub shows_keys: bool,
}

/// The command palette.
#[derive(Default)]
pub struct Palette {
    pub typed: String,
    /// The highlighted row, among the entries that match.
    pub chosen: usize,
}

impl Dialogs {
    pub fn is_any_open(&self) -> bool {
        self.is_form_open() || self.shows_keys || self.palette.is_some()
    }

    /// Whether the user is filling in a dialog that a new document would close.
    pub fn is_form_open(&self) -> bool {
        self.prompt.is_some() || self.settings.is_some()
    }
}
