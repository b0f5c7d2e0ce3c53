//! How the host and its child process talk: through files in one folder, which outlast a crash.

use serde::{Deserialize, Serialize};

use crate::engine::{passes::plugin::Registration, trace::Question};

/// The first argument of a child. The library and the folder follow.
pub const ARGUMENT: &str = "--host-plugin";

/// From the host: a `GraphDef`, and its `Item` as JSON. Without them the plugin is only registered.
pub const GRAPH: &str = "graph.pb";
pub const ITEM: &str = "item.json";
/// From the child: one [`Event`] a line, and what the plugin returned.
pub const EVENTS: &str = "events.jsonl";
pub const RESULT: &str = "result.pb";

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// What the child does from now on, in words that complete "it crashed …", such as `in optimize_func`.
    Entered(String),
    Registered(Registration),
    Asked(Question),
    Failed(String),
    Finished,
}
