//! What the engine needs of a plugin, and what the two exchange.

use std::{collections::BTreeMap, fmt, path::Path, sync::atomic::AtomicBool, time::Duration};

use serde::{Deserialize, Serialize};

use super::Registration;
use crate::engine::{
    ir::{Endpoints, Graph, Model, Roles, RolesError, Shape},
    passes::pass::Job,
    trace::{Halt, Question},
};

/// A loaded plugin. The errors of `register` and `optimize` are clauses that can follow the library's name.
pub trait Optimizer: fmt::Debug + Send + Sync {
    fn path(&self) -> &Path;

    fn register(&self, limits: Limits) -> Result<Registration, Halt>;

    /// `graph` is the model's, at some step.
    fn optimize(&self, model: &Model, graph: &Graph, item: &Item, limits: Limits) -> Answer;

    fn name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl PartialEq for dyn Optimizer {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub time: Duration,
    pub cancelled: &'a AtomicBool,
}

/// What goes with a graph, as in TensorFlow's `GrapplerItem`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Item {
    pub fetches: Vec<String>,
    pub preserved: Vec<String>,
    pub fed: Vec<String>,
    /// The shapes that the user gave.
    pub feed_shapes: BTreeMap<String, Option<Vec<i64>>>,
    /// Where the nodes without a device are said to be.
    pub default_device: Option<String>,
}

pub struct Answer {
    /// The new graph, with the functions that the plugin was given. `None` if the plugin says that nothing changed.
    pub result: Result<Option<Model>, Halt>,
    pub questions: Vec<Question>,
    pub printed: String,
    /// The functions that only the plugin's result has.
    pub new_functions: Vec<String>,
}

impl Item {
    pub(super) fn of(Job { model, devices, roles, .. }: Job, graph: &Graph) -> Self {
        let name = |id| model.graph[id].name.to_string();
        let spell = |output| graph.spell(output).to_string();
        let preserved = model.graph.ids().filter(|&id| roles.of(id).is_some()).map(name);
        let feed_shapes = roles.feed_shapes.iter().map(|(&fed, shape)| (spell(fed), shape.dims().map(<[i64]>::to_vec)));
        let default_device = if devices.place {
            Some(format!("/job:localhost/replica:0/task:0/device:{}:0", devices.target().device_type()))
        } else {
            None
        };
        Self {
            fetches: roles.outputs.iter().copied().map(spell).collect(),
            preserved: preserved.filter(|name| graph.present(name).is_some()).collect(),
            fed: roles.feeds.iter().copied().map(name).collect(),
            feed_shapes: feed_shapes.collect(),
            default_device,
        }
    }

    /// The roles in a graph by itself, without its MetaGraph.
    pub fn roles_in(&self, model: &Model) -> Result<Roles, RolesError> {
        let shape = |dims: &Option<Vec<i64>>| dims.as_ref().map_or(Shape::ANY, |dims| dims.iter().copied().collect());
        let feed = self.feed_shapes.iter().map(|(name, dims)| (name.clone(), shape(dims))).collect();
        Roles::new(model, Endpoints { fetch: &self.fetches, feed: Some(&feed), ..Endpoints::default() })
    }
}
