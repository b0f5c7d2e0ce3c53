//! The options of the commands that run a model in the user's TensorFlow.

use std::path::{Path, PathBuf};

use super::options::Selection;
use crate::{
    engine::{
        driver::{Config, parse_binding, parse_feed},
        ir::{Model, Shape},
    },
    external::tensorflow::{Request, Side},
    formats,
};

#[derive(clap::Args)]
#[group(skip)]
pub struct RunOptions {
    #[command(flatten)]
    selection: Selection,
    /// A tensor to compute; repeatable [default: the signature's outputs, else every node that nothing reads]
    #[arg(long, value_name = "NAME")]
    fetch: Vec<String>,
    /// The shape of a seeded input, as in x=1x224x224x3; repeatable
    #[arg(long, value_name = "NAME=SHAPE", value_parser = parse_feed)]
    feed: Vec<(String, Shape)>,
    /// The value of an input, as in training=false; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_binding)]
    bind: Vec<(String, String)>,
    /// Values for the feeds, under their names or their keys in the signature [default: seeded ones]
    #[arg(long, value_name = "X.npz")]
    inputs: Option<PathBuf>,
    /// For the seeded inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl RunOptions {
    pub fn config(&self) -> Config {
        let mut config =
            Config { fetch: self.fetch.clone(), feed: self.feed.iter().cloned().collect(), ..Config::default() };
        config.bind.extend(self.bind.iter().cloned());
        self.selection.apply(&mut config);
        config
    }

    pub fn request(&self) -> Request {
        Request { inputs: self.inputs.clone(), seed: self.seed, ..Request::seeded(self.selection.python()) }
    }
}

pub fn side<'a>(path: &Path, model: &'a Model) -> Side<'a> {
    Side { name: path.display().to_string(), model, folder: formats::folder_of(model, Some(path)) }
}
