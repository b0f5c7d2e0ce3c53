//! The changes to a model that `assets/ops/recipes.toml` describes.

use std::sync::LazyLock;

use serde::Deserialize;

use foldhash::HashSet;

use crate::engine::{
    infer::{Layout, State},
    ir::{Node, NodeId},
    trace::PassInfo,
};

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
    #[serde(default)]
    pads_as_same: bool,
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
pub fn for_node(pass: &PassInfo, state: &State, paddings: &SamePaddings, id: NodeId) -> Option<&'static Recipe> {
    let State { graph, shapes } = state;
    let node = &graph[id];
    let filling = node.input(2).and_then(|input| graph.constant_behind(input.node));
    let pads_with_zeros = node.is("PadV2")
        && filling.and_then(|constant| constant.numbers()?.next()).is_some_and(|number| number.real() == 0.0);
    let op = if pads_with_zeros { "Pad" } else { node.op.name() };
    all().iter().find(|recipe| {
        recipe.passes.iter().any(|name| name == pass.name)
            && recipe.ops.iter().any(|listed| listed == op)
            && recipe.scope.as_ref().is_none_or(|scope| node.name.contains(scope))
            && recipe.output_rank.is_none_or(|rank| shapes[id.output(0)].shape.rank() == Some(rank))
            && (!recipe.pads_as_same || paddings.0.contains(&id))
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

/// The padding nodes that add just what `SAME` would add to the convolution that reads them.
pub struct SamePaddings(HashSet<NodeId>);

impl SamePaddings {
    pub fn of(state: &State) -> Self {
        // A convolution in a cluster has left the graph, but keeps its inputs.
        let nodes = state.graph.all_ids().map(|id| &state.graph[id]);
        let convolutions = nodes.filter(|node| matches!(node.op.name(), "Conv2D" | "Conv3D" | "DepthwiseConv2dNative"));
        Self(convolutions.filter_map(|convolution| same_padding_before(state, convolution)).collect())
    }
}

fn same_padding_before(State { graph, shapes }: &State, convolution: &Node) -> Option<NodeId> {
    let pad = convolution.input(0)?.node;
    if !graph[pad].op.name().contains("Pad") || convolution.text_attr("padding") != Some("VALID") {
        return None;
    }
    let image = &shapes[graph[pad].input(0)?].shape;
    let rank = image.rank().filter(|rank| matches!(rank, 4 | 5))?;
    let paddings = graph.constant_behind(graph[pad].input(1)?.node)?.ints(2 * rank as i64)?;
    let filter = &shapes[convolution.input(1)?].shape;
    let strides = convolution.attr("strides")?.ints();
    let dilations = convolution.attr("dilations")?.ints();

    let mut same = vec![0; 2 * rank];
    for (filter_axis, axis) in Layout::of(convolution)?.spatial_axes(rank).enumerate() {
        let (size, stride) = (image.dim(axis), *strides.get(axis)?);
        let window = filter.dim(filter_axis).checked_sub(1)?.checked_mul(*dilations.get(axis)?)?.checked_add(1)?;
        if window < 1 || stride < 1 || (stride > 1 && size < 1) {
            return None;
        }
        let last_step = if stride > 1 { (size - 1) % stride + 1 } else { 1 };
        let total = (window - last_step).max(0);
        same[2 * axis] = total / 2;
        same[2 * axis + 1] = total - total / 2;
    }
    if paddings[..] == same[..] { Some(pad) } else { None }
}
