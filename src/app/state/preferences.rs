//! What the window remembers from one launch to the next.

use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::formats::{FileError, Staged};

const VERSION: u32 = 1;
const MOST_RECENT: usize = 8;
/// For the window and its panels, in points.
const VALID_SIZES: Range<f32> = 1.0..1e5;

#[derive(Debug, thiserror::Error)]
pub enum PreferencesError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{}", .0.message())]
    Parse(#[from] toml::de::Error),
    #[error(transparent)]
    Print(#[from] toml::ser::Error),
    #[error("a size in it is out of range")]
    SizeOutOfRange,
    #[error("it is of version {found}, and this passlens reads version {VERSION}")]
    OtherVersion { found: u32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    version: u32,
    /// `None` follows the system.
    pub is_light: Option<bool>,
    pub window: [f32; 2],
    /// The files that were opened, the latest first.
    pub recent: Vec<PathBuf>,
    pub walk: Side,
    pub inspector: Side,
}

/// The panel at one side of the window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub is_shown: bool,
    pub width: f32,
}

impl Side {
    pub fn toggle(&mut self) {
        self.is_shown = !self.is_shown;
    }
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            version: VERSION,
            is_light: None,
            window: [1500.0, 940.0],
            recent: Vec::new(),
            walk: Side { is_shown: true, width: 310.0 },
            inspector: Side { is_shown: true, width: 360.0 },
        }
    }
}

impl Preferences {
    pub fn usual_path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("passlens").join("window.toml"))
    }

    /// Gives the defaults if there is no file. A file that cannot be understood must not be written over.
    pub fn read(path: &Path) -> Result<Self, PreferencesError> {
        let text = match fs::read_to_string(path) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(error.into()),
        };
        let preferences: Self = toml::from_str(&text)?;
        if preferences.version != VERSION {
            return Err(PreferencesError::OtherVersion { found: preferences.version });
        }
        let [width, height] = preferences.window;
        let sizes = [preferences.walk.width, preferences.inspector.width, width, height];
        if !sizes.iter().all(|size| VALID_SIZES.contains(size)) {
            return Err(PreferencesError::SizeOutOfRange);
        }
        Ok(preferences)
    }

    pub fn write(&self, path: &Path) -> Result<(), PreferencesError> {
        let text = toml::to_string(self)?;
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        Staged::write(path, |out| out.write_all(text.as_bytes()))?.commit()?;
        Ok(())
    }

    pub fn note_opened(&mut self, path: &Path) {
        let Ok(path) = std::path::absolute(path) else { return };
        // TOML holds only text.
        if path.to_str().is_none() {
            return;
        }
        self.recent.retain(|known| *known != path);
        self.recent.insert(0, path);
        self.recent.truncate(MOST_RECENT);
    }
}
