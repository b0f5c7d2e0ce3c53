//! What the window remembers from one launch to the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::formats::Staged;

const VERSION: u32 = 1;
const MOST_RECENT: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    version: u32,
    /// `None` follows the system.
    pub is_light: Option<bool>,
    pub window: [f32; 2],
    /// The latest first.
    pub recent: Vec<PathBuf>,
    pub walk: Side,
    pub inspector: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Side {
    pub is_shown: bool,
    pub width: f32,
}

impl Default for Preferences {
    fn default() -> Self {
        let [walk, inspector] = [310.0, 360.0].map(|width| Side { is_shown: true, width });
        Self { version: VERSION, is_light: None, window: [1500.0, 940.0], recent: Vec::new(), walk, inspector }
    }
}

impl Preferences {
    pub fn usual_path() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("passlens").join("window.toml"))
    }

    /// Without a file, the defaults. A file that cannot be understood must not be written over.
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Self::default()),
            outcome => outcome.map_err(|error| error.to_string())?,
        };
        let read: Self = toml::from_str(&text).map_err(|error| error.message().to_owned())?;
        let is_size = |size: &f32| (1.0..1e5).contains(size);
        match read.version {
            VERSION if [read.walk.width, read.inspector.width].iter().chain(&read.window).all(is_size) => Ok(read),
            VERSION => Err("a size in it is out of range".to_owned()),
            other => Err(format!("it is of version {other}, and this passlens reads version {VERSION}")),
        }
    }

    pub fn write(&self, path: &Path) -> Result<(), String> {
        let text = toml::to_string(self).map_err(|error| error.to_string())?;
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(|error| error.to_string())?;
        Staged::write(path, |out| out.write_all(text.as_bytes()))
            .and_then(Staged::commit)
            .map_err(|error| error.to_string())
    }

    pub fn note_opened(&mut self, path: &Path) {
        // TOML holds only text.
        if let Some(path) = std::path::absolute(path).ok().filter(|path| path.to_str().is_some()) {
            self.recent.retain(|known| *known != path);
            self.recent.insert(0, path);
            self.recent.truncate(MOST_RECENT);
        }
    }
}
