//! The device that a model is exported for.

use crate::engine::{driver::Config, ir::Target};

#[derive(Clone, Debug, PartialEq)]
pub enum ExportDevice {
    /// The target that the user chose before.
    AsShown,
    /// Wherever the original runs.
    AsOriginal,
    Target(Target),
}

impl ExportDevice {
    /// How the export differs from the picture, while the window shows the assumed target.
    pub fn effect(&self) -> &'static str {
        match self {
            Self::AsOriginal => "This step is written without the layout changes that only GPU 7.0 would get.",
            Self::Target(target) if target != Target::assumed() => {
                "All passes run again for this device, and their result is written in place of this step."
            }
            Self::Target(_) | Self::AsShown => "This step is written as the window shows it.",
        }
    }

    /// The config with which the passes must run again. `None` if the run on show is for this device.
    pub fn config_instead_of(&self, shown: &Config) -> Option<Config> {
        match self {
            Self::AsShown => None,
            Self::Target(target) if target == shown.target() => None,
            Self::Target(target) => Some(Config { target: Some(target.clone()), ..shown.clone() }),
            Self::AsOriginal => Some(Config { target: None, place: false, ..shown.clone() }),
        }
    }
}
