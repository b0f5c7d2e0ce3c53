//! A model with its settings and the user's place in it, as a TOML file. A lesson is a workspace with captions.

mod lesson;
mod locate;
mod origin;
mod view;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Table;

use self::locate::{locate, relative_to, resolved};
pub use self::{
    lesson::{Lesson, Variation},
    origin::Origin,
    view::View,
};
pub use super::files::paths::{WORKSPACE_ENDING as ENDING, is_workspace};
use super::{
    config_file,
    config_file::Mistake,
    encode::{Encoding, encode_graph},
    files::{
        FileError, Staged,
        paths::{parent, short_name},
        windows_paths,
    },
    text,
};
use crate::{
    base::line_error::LineError,
    engine::{driver::Config, ir::Model},
};

const VERSION: i64 = 1;
static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/lessons");

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error(transparent)]
    Toml(LineError),
    #[error("this passlens reads workspaces of version {VERSION}, not {0}")]
    Version(toml::Value),
    #[error("in [config]: {0}")]
    Config(Box<Mistake>),
    #[error("in the try \"{label}\": {mistake}")]
    Variation { label: String, mistake: Box<Mistake> },
    #[error("a workspace has either `model`, a path, or `graph`, a graph as text")]
    NoSingleModel,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no lesson `{typed}`; the lessons are {}", Workspace::lessons().map(|(name, _)| name).join(", "))]
pub struct UnknownLesson {
    typed: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the workspace's model has moved or is gone: there is no {}", path.display())]
pub struct MissingModel {
    path: PathBuf,
}

/// The file's content.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    version: Option<i64>,
    /// Relative to the workspace's folder.
    model: Option<PathBuf>,
    /// Where that folder was when the workspace was saved.
    saved_in: Option<PathBuf>,
    fingerprint: Option<String>,
    graph: Option<String>,
    config: Table,
    view: View,
    lesson: Option<Lesson>,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub origin: Origin,
    /// Of the model, when the workspace was saved.
    pub fingerprint: Option<String>,
    pub config: Config,
    pub view: View,
    pub lesson: Option<Arc<Lesson>>,
    /// What to say of a model that was found elsewhere.
    pub moved: Option<String>,
    /// The workspace's own file, if it was read from a file.
    pub file: Option<PathBuf>,
}

/// A checksum of the graph and its functions. It covers no checkpoint.
pub fn fingerprint(model: &Model) -> Option<String> {
    let mut sum = crc32c::Crc32cWriter::new(io::sink());
    encode_graph(model, &model.graph, Encoding::Binary, &mut sum).ok()?;
    Some(format!("{:08x}", sum.crc32c()))
}

impl Workspace {
    /// In order, each with the name that `--lesson` takes.
    pub fn lessons() -> impl Iterator<Item = (&'static str, Self)> {
        LESSONS.files().sorted_by_key(|file| file.path()).filter_map(|file| {
            let (_, name) = file.path().file_stem()?.to_str()?.split_once('-')?;
            Some((name, Self::parse(file.contents_utf8()?, file.path()).ok()?))
        })
    }

    /// `typed` is a lesson's name, or its number from 1.
    pub fn lesson(typed: &str) -> Result<Self, UnknownLesson> {
        let wanted = typed.trim().to_lowercase();
        for (index, (name, lesson)) in Self::lessons().enumerate() {
            if wanted == name || wanted == (index + 1).to_string() {
                return Ok(lesson);
            }
        }
        Err(UnknownLesson { typed: typed.to_owned() })
    }

    pub fn of(origin: Origin, config: Config) -> Self {
        Self { origin, config, fingerprint: None, view: View::default(), lesson: None, moved: None, file: None }
    }

    /// `path` is a workspace, or else a model, which gets `config`.
    pub fn open(path: &Path, config: Config) -> Result<Self, FileError> {
        if !is_workspace(path) {
            return Ok(Self::of(Origin::File(path.to_owned()), config));
        }
        let read = Self::parse(&text::read_file(path)?, path).map_err(|cause| FileError::new(path, cause))?;
        Ok(Self { file: Some(path.to_owned()), ..read })
    }

    /// `path` is where the text is from.
    pub fn parse(source: &str, path: &Path) -> Result<Self, WorkspaceError> {
        let Stored { model, saved_in, fingerprint, graph, config, view, mut lesson, .. } = Stored::parse(source)?;
        if let Some(lesson) = &mut lesson {
            lesson.config.get_or_insert_with(|| config.clone());
            check_variations(lesson)?;
        }
        let mut config = config_file::from_table(Config::default(), &config)
            .map_err(|mistake| WorkspaceError::Config(Box::new(mistake)))?;
        let folder = parent(path);
        for stored in config.source_paths_mut() {
            *stored = locate(folder, Path::new(stored), saved_in.as_deref()).to_string_lossy().into_owned();
        }

        let (origin, moved) = match (model, graph) {
            (Some(stored), None) => {
                let found = locate(folder, &stored, saved_in.as_deref());
                let moved = warning_if_moved(folder, &stored, &found);
                (Origin::File(found), moved)
            }
            (None, Some(graph)) => {
                let name = match &lesson {
                    Some(lesson) if !lesson.title.is_empty() => lesson.title.clone(),
                    _ => short_name(path),
                };
                (Origin::Text(name, graph.into()), None)
            }
            _ => return Err(WorkspaceError::NoSingleModel),
        };
        Ok(Self { origin, fingerprint, config, view, lesson: lesson.map(Arc::new), moved, file: None })
    }

    /// Fails if the workspace was read from a file, and the model that it names has not been found.
    pub fn check_model_exists(&self) -> Result<(), MissingModel> {
        match self.origin.path() {
            Some(path) if self.file.is_some() && !path.exists() => Err(MissingModel { path: path.to_owned() }),
            _ => Ok(()),
        }
    }

    /// Whether `model`, as it has just been read, differs from the model that the workspace was saved with.
    pub fn has_changed(&self, model: &Model) -> bool {
        self.fingerprint.is_some() && self.fingerprint != fingerprint(model)
    }

    pub fn warnings(&self, has_changed: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(moved) = &self.moved {
            warnings.push(moved.clone());
        }
        if has_changed {
            warnings.push(format!("{} has changed since the workspace was saved", self.origin.name()));
        }
        warnings
    }

    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let folder = parent(path);
        let mut config = self.config.clone();
        for source in config.source_paths_mut() {
            *source = relative_to(folder, Path::new(source)).to_string_lossy().into_owned();
        }
        let mut stored = Stored {
            version: Some(VERSION),
            config: config_file::to_table(&config),
            view: self.view.clone(),
            lesson: self.lesson.as_deref().cloned(),
            ..Stored::default()
        };
        match &self.origin {
            Origin::File(model) => {
                stored.model = Some(relative_to(folder, model));
                stored.saved_in = Some(resolved(folder));
                stored.fingerprint = self.fingerprint.clone();
            }
            Origin::Text(_, graph) => stored.graph = Some(graph.to_string()),
        }
        let text = toml::to_string(&stored).map_err(|error| FileError::new(path, error))?;
        Staged::write(path, |out| out.write_all(text.as_bytes()))?.commit()
    }
}

impl Stored {
    fn parse(source: &str) -> Result<Self, WorkspaceError> {
        let source = &windows_paths::as_typed(source);
        let at_line = |error| WorkspaceError::Toml(LineError::of_toml(source, &error));
        // A later version explains any other mistake, so the version is looked at first.
        let table: Table = source.parse().map_err(at_line)?;
        if let Some(version) = table.get("version")
            && version.as_integer() != Some(VERSION)
        {
            return Err(WorkspaceError::Version(version.clone()));
        }
        toml::from_str(source).map_err(at_line)
    }
}

fn check_variations(lesson: &Lesson) -> Result<(), WorkspaceError> {
    for variation in &lesson.variations {
        if let Err(mistake) = lesson.config(Some(variation)) {
            return Err(WorkspaceError::Variation { label: variation.label.clone(), mistake: Box::new(mistake) });
        }
    }
    Ok(())
}

fn warning_if_moved(folder: &Path, stored: &Path, found: &Path) -> Option<String> {
    let expected = folder.join(stored);
    if found == expected || found == folder.join(windows_paths::with_slashes(stored)) {
        return None;
    }
    Some(format!("the model is no longer at {}; {} was opened instead", expected.display(), found.display()))
}
