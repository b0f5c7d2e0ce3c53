//! A model with its settings and the user's place in it, as a TOML file. A lesson is one that has captions.

use std::{
    collections::BTreeMap,
    io, path,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Table;

use super::{
    Encoding, FileError, Staged, config_file, encode_graph, folder::parent, parse_model, read_source, text,
    windows_paths,
};
use crate::{
    base::line_error::LineError,
    engine::{
        driver::{Config, Source},
        ir::Model,
    },
};

const VERSION: i64 = 1;
pub const ENDING: &str = "passlens";
static LESSONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/lessons");

/// Where a model comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    File(PathBuf),
    /// A name, and a graph in the text format.
    Text(String, Arc<str>),
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
            Self::Text(name, _) => name.clone(),
        }
    }

    pub fn read(&self, source: &Source) -> Result<Model, FileError> {
        match self {
            Self::File(path) => read_source(path, source),
            Self::Text(name, graph) => {
                let model = parse_model(graph.as_bytes().to_vec().into());
                let model = model.map_err(|cause| FileError::new(Path::new(name), format!("in its graph: {cause}")))?;
                super::read::with_comparison(model, source)
            }
        }
    }
}

/// Everything is by name, so that it still fits a model that has changed a little.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    /// As `--step` takes it.
    pub step: Option<String>,
    /// Within that phase, from 1.
    pub rewrite: Option<usize>,
    pub function: Option<String>,
    pub select: Option<String>,
    /// With it, the selection is the edge from this tensor to that node.
    pub edge_from: Option<String>,
    pub showing: Option<String>,
    pub filter: Option<String>,
    /// The node that a filter by neighbours, inputs or consumers starts from.
    pub focus: Option<String>,
    pub colouring: Option<String>,
    pub side_by_side: Option<bool>,
    /// The middle of the view, and the zoom.
    pub camera: Option<[f32; 3]>,
    pub scopes_open: Option<bool>,
    pub clusters_open: Option<bool>,
    /// The nodes whose scopes are open to show them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revealed: Vec<String>,
    /// Whether each scope that the user has clicked is open.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scopes: BTreeMap<String, bool>,
}

/// By `original`, a pass, or `pass/phase`.
type Captions = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lesson {
    pub title: String,
    pub summary: String,
    pub captions: Captions,
    /// The phases, as `pass/phase`, that the walk takes one rewrite at a time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_rewrite: Vec<String>,
    /// The settings that the captions speak of, if they are not the workspace's.
    config: Option<Table>,
    #[serde(rename = "try", skip_serializing_if = "Vec::is_empty")]
    pub variations: Vec<Variation>,
}

/// The lesson with something changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variation {
    pub label: String,
    /// Over the lesson's.
    config: Table,
    pub captions: Captions,
}

impl Lesson {
    pub fn config(&self, variation: Option<&Variation>) -> Result<Config, String> {
        let mut tables = self.config.iter().chain(variation.map(|variation| &variation.config));
        tables.try_fold(Config::default(), config_file::from_table)
    }

    /// `None` with settings that the lesson does not speak of. `phase` is `pass/phase`, or `None` for the original.
    pub fn caption(&self, config: &Config, phase: Option<&str>) -> Option<&str> {
        let keys = phase.map_or(["original"; 2], |path| [path, path.split('/').next().unwrap_or(path)]);
        let mut variations = [None].into_iter().chain(self.variations.iter().map(Some));
        let current = variations.find(|&variation| self.config(variation).as_ref() == Ok(config))?;
        let all = current.map(|variation| &variation.captions).into_iter().chain([&self.captions]);
        all.cartesian_product(keys).find_map(|(captions, key)| captions.get(key)).map(|caption| caption.trim())
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stored {
    version: Option<i64>,
    /// From the workspace's folder.
    model: Option<PathBuf>,
    /// That folder, when it was saved.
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
    /// Its own, if it was read from one.
    pub file: Option<PathBuf>,
}

pub fn is_workspace(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(ENDING)) && !path.is_dir()
}

/// It covers the graph and its functions, and no checkpoint.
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

    pub fn lesson(typed: &str) -> Result<Self, String> {
        let wanted = typed.trim().to_lowercase();
        let found =
            Self::lessons().zip(1..).find(|((name, _), number)| *name == wanted || wanted == number.to_string());
        let names = || Self::lessons().map(|(name, _)| name).join(", ");
        found
            .map(|((_, lesson), _)| lesson)
            .ok_or_else(|| format!("there is no lesson `{typed}`; the lessons are {}", names()))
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
    pub fn parse(source: &str, path: &Path) -> Result<Self, String> {
        let source = &windows_paths::as_typed(source);
        let at_line = |error| LineError::of_toml(source, &error).to_string();
        // A later version explains any other mistake.
        if let Some(version) =
            source.parse::<Table>().map_err(at_line)?.get("version").filter(|own| own.as_integer() != Some(VERSION))
        {
            return Err(format!("this passlens reads workspaces of version {VERSION}, not {version}"));
        }
        let Stored { model, saved_in, fingerprint, graph, config, view, mut lesson, .. } =
            toml::from_str(source).map_err(at_line)?;
        if let Some(lesson) = &mut lesson {
            lesson.config.get_or_insert_with(|| config.clone());
            for variation in &lesson.variations {
                lesson
                    .config(Some(variation))
                    .map_err(|cause| format!("in the try \"{}\": {cause}", variation.label))?;
            }
        }
        let mut config =
            config_file::from_table(Config::default(), &config).map_err(|cause| format!("in [config]: {cause}"))?;
        let locate = |stored: &Path| locate(parent(path), stored, saved_in.as_deref());
        config.source_paths_mut().for_each(|stored| *stored = locate(stored.as_ref()).to_string_lossy().into_owned());

        let (origin, moved) = match (model, graph) {
            (Some(model), None) => {
                let (expected, found) = (parent(path).join(&model), locate(&model));
                let moved =
                    format!("the model is no longer at {}; {} was opened instead", expected.display(), found.display());
                let is_where_it_was =
                    found == expected || found == parent(path).join(windows_paths::with_slashes(&model));
                (Origin::File(found), (!is_where_it_was).then_some(moved))
            }
            (None, Some(graph)) => {
                let title = lesson.as_ref().map(|lesson| lesson.title.clone()).filter(|title| !title.is_empty());
                (Origin::Text(title.unwrap_or_else(|| Origin::File(path.to_owned()).name()), graph.into()), None)
            }
            _ => return Err("a workspace has either `model`, a path, or `graph`, a graph as text".to_owned()),
        };
        Ok(Self { origin, fingerprint, config, view, lesson: lesson.map(Arc::new), moved, file: None })
    }

    /// Why it cannot be opened, if its model is nowhere that it knows of.
    pub fn lost(&self) -> Option<String> {
        let path = self.origin.path().filter(|path| self.file.is_some() && !path.exists())?;
        Some(format!("the workspace's model has moved or is gone: there is no {}", path.display()))
    }

    /// `model` is what was read for it.
    pub fn has_changed(&self, model: &Model) -> bool {
        self.fingerprint.is_some() && self.fingerprint != fingerprint(model)
    }

    pub fn warnings(&self, has_changed: bool) -> Vec<String> {
        let changed = has_changed.then(|| format!("{} has changed since the workspace was saved", self.origin.name()));
        self.moved.clone().into_iter().chain(changed).collect()
    }

    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let real =
            |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).unwrap_or_else(|_| path.to_owned());
        let relative =
            |target: &Path| pathdiff::diff_paths(real(target), real(parent(path))).unwrap_or_else(|| real(target));
        let mut config = self.config.clone();
        config.source_paths_mut().for_each(|own| *own = relative(Path::new(own)).to_string_lossy().into_owned());
        let stored = Stored {
            version: Some(VERSION),
            model: self.origin.path().map(relative),
            saved_in: self.origin.path().map(|_| real(parent(path))),
            fingerprint: self.fingerprint.clone().filter(|_| self.origin.path().is_some()),
            graph: if let Origin::Text(_, graph) = &self.origin { Some(graph.to_string()) } else { None },
            config: config_file::to_table(&config),
            view: self.view.clone(),
            lesson: self.lesson.as_deref().cloned(),
        };
        let text = toml::to_string(&stored).map_err(|error| FileError::new(path, error))?;
        Staged::write(path, |out| out.write_all(text.as_bytes()))?.commit()
    }
}

/// The workspace may have moved without a file that it names, or that file to the workspace.
fn locate(folder: &Path, as_stored: &Path, saved_in: Option<&Path>) -> PathBuf {
    let stored = &windows_paths::with_slashes(as_stored);
    // The old folder may be gone, so the system cannot follow `..` out of it.
    let ups = stored.components().take_while(|&part| part == Component::ParentDir).count();
    let earlier = saved_in
        .and_then(|old| Some(old.ancestors().nth(ups)?.join(stored.components().skip(ups).collect::<PathBuf>())));
    let places = [
        Some(folder.join(as_stored)),
        Some(folder.join(stored)),
        earlier,
        stored.file_name().map(|name| folder.join(name)),
    ];
    // A checkpoint is named by what its files start with.
    let is_there = |place: &PathBuf| place.exists() || place.with_added_extension("index").exists();
    places.into_iter().flatten().find(is_there).unwrap_or_else(|| folder.join(as_stored))
}
