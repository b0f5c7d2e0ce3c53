//! The dialog that asks for a path. The system's file dialog is a convenience here: a path can always be typed.

use std::path::{Path, PathBuf};

use super::export_device::ExportDevice;
use crate::{
    formats,
    formats::{capture::files::is_capture, is_same_file, workspace},
};

/// What a path is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    OpenModel,
    /// A workspace's model is no longer where it was.
    LocateModel,
    Compare,
    SaveWorkspace,
    Export,
    ExportPiece,
    ExportPicture,
    ExportWalk,
    Verify,
    Capture,
    Profile,
    LoadProfile,
    CompareProfile,
    /// The path is that of the Python which may read a Keras file.
    ConvertKeras,
    AddPlugin,
    LoadConfig,
    SaveConfig,
}

impl Purpose {
    pub fn title(self) -> &'static str {
        match self {
            Self::OpenModel => "Open a model",
            Self::LocateModel => "Where is the workspace's model?",
            Self::Compare => "Compare with another graph",
            Self::SaveWorkspace => "Save the workspace",
            Self::ExportPicture => "Export a picture",
            Self::ExportWalk => "Export the walk as a web page",
            Self::Export => "Export the graph",
            Self::ExportPiece => "Export the piece",
            Self::Verify => "Verify in TensorFlow",
            Self::Capture => "Capture a real run",
            Self::Profile => "Measure the times",
            Self::LoadProfile => "Load a profile",
            Self::CompareProfile => "Compare with another profile",
            Self::ConvertKeras => "Open a Keras file through Python?",
            Self::AddPlugin => "Add a plugin",
            Self::LoadConfig => "Load a config",
            Self::SaveConfig => "Save the config",
        }
    }

    /// The label of the button that confirms.
    pub fn verb(self) -> &'static str {
        match self {
            Self::OpenModel | Self::LocateModel => "Open",
            Self::Compare | Self::CompareProfile => "Compare",
            Self::SaveWorkspace | Self::SaveConfig => "Save",
            Self::Export | Self::ExportPiece | Self::ExportPicture | Self::ExportWalk => "Export",
            Self::Verify => "Run both",
            Self::AddPlugin => "Load and run",
            Self::LoadConfig | Self::LoadProfile => "Load",
            Self::Capture | Self::Profile => "Run the model",
            Self::ConvertKeras => "Run Python and open",
        }
    }

    pub fn writes(self) -> bool {
        use Purpose::*;
        matches!(
            self,
            Export | ExportPiece | ExportPicture | ExportWalk | SaveConfig | SaveWorkspace | Capture | Profile
        )
    }

    /// The path that is really used. A workspace gets its ending, since only that tells it from a model.
    pub fn completed(self, path: PathBuf) -> PathBuf {
        if self == Self::SaveWorkspace && !workspace::is_workspace(&path) {
            return path.with_added_extension(workspace::ENDING);
        }
        path
    }
}

pub struct Prompt {
    pub purpose: Purpose,
    pub explanation: String,
    pub typed: String,
    /// A second field, for a purpose that needs a Python beside its path.
    pub python: Option<String>,
    pub error: Option<String>,
    /// The user has been told that the file exists.
    pub may_replace: bool,
    pub wants_focus: bool,
    /// For an export. The prompt offers a choice unless this is [`ExportDevice::AsShown`].
    pub device: ExportDevice,
    pub strips_weights: bool,
}

impl Prompt {
    pub fn new(purpose: Purpose, explanation: String, suggestion: &Path) -> Self {
        Self {
            purpose,
            explanation,
            typed: suggestion.display().to_string(),
            python: None,
            error: None,
            may_replace: false,
            wants_focus: true,
            device: ExportDevice::AsShown,
            strips_weights: false,
        }
    }

    pub fn fill_in(&mut self, path: &Path) {
        self.typed = path.display().to_string();
    }

    pub fn typed_path(&self) -> PathBuf {
        as_pasted(&self.typed)
    }

    pub fn typed_python(&self) -> Option<PathBuf> {
        self.python.as_deref().map(as_pasted)
    }

    pub fn show_error(&mut self, message: String) {
        self.error = Some(message);
        self.wants_focus = true;
    }

    /// Returns the path to go ahead with, or `None` after asking whether what is there may be replaced.
    pub fn confirm(&mut self, path: PathBuf, open_model: Option<&Path>) -> Option<PathBuf> {
        let path = self.purpose.completed(path);
        let is_taken = match self.purpose {
            Purpose::Capture => is_capture(&path),
            _ => path.is_file() || formats::holds_model(&path),
        };
        let must_ask = self.purpose.writes() && !self.may_replace && is_taken;
        if !must_ask {
            return Some(path);
        }
        let name = path.file_name().unwrap_or_default().display();
        let warning = if open_model.is_some_and(|model| is_same_file(model, &path)) {
            "That is the model that you have open.".to_owned()
        } else if self.purpose == Purpose::Capture {
            format!("{name} holds a capture already.")
        } else if path.is_dir() {
            format!("{name} holds a SavedModel already.")
        } else {
            format!("{name} exists already.")
        };
        self.show_error(warning);
        self.may_replace = true;
        None
    }
}

/// Takes a path as people paste it: in quotes, or from their home folder.
fn as_pasted(typed: &str) -> PathBuf {
    let bare = typed.trim().trim_matches(['"', '\'']);
    if let Some(below_home) = bare.strip_prefix("~/")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(below_home);
    }
    bare.into()
}
