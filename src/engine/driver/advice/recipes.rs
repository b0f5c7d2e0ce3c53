//! The changes to a model that `assets/ops/recipes.toml` describes.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::engine::{infer::State, ir::NodeId, trace::PassInfo};

/// The file's first lines describe the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub name: String,
    #[serde(default)]
    passes: Vec<String>,
    #[serde(default)]
    ops: Vec<String>,
    scope: Option<String>,
    output_rank: Option<usize>,
    pub code: Option<String>,
    set: Option<String>,
    advice: String,
    write: String,
    values: Values,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Values {
    Same,
    Close,
    Retrain,
}

#[derive(Deserialize)]
struct RecipeFile {
    recipe: Vec<Recipe>,
}

pub fn all() -> &'static [Recipe] {
    static FILE: LazyLock<RecipeFile> = LazyLock::new(|| {
        let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/ops/recipes.toml"));
        toml::from_str(text).expect("the tests read the built-in recipes")
    });
    &FILE.recipe
}

/// The recipe for a node that is in the way of `pass`.
pub fn for_node(pass: &PassInfo, State { graph, shapes }: &State, id: NodeId) -> Option<&'static Recipe> {
    let node = &graph[id];
    all().iter().find(|recipe| {
        recipe.passes.iter().any(|name| name == pass.name)
            && recipe.ops.iter().any(|op| node.is(op))
            && recipe.scope.as_ref().is_none_or(|scope| node.name.contains(scope))
            && recipe.output_rank.is_none_or(|rank| shapes[id.output(0)].shape.rank() == Some(rank))
    })
}

impl Recipe {
    /// The key and the value of the setting that stands for the change.
    pub fn setting(&self) -> Option<(&str, &str)> {
        self.set.as_ref()?.split_once('=')
    }

    pub fn message(&self, layers: &str) -> String {
        let values = match self.values {
            Values::Same => "The values stay the same.",
            Values::Close => "The values change slightly.",
            Values::Retrain => "The model needs retraining.",
        };
        format!("{}: write {}. {values}", self.advice.replace("{where}", layers), self.write)
    }
}
