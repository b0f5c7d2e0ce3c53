//! The lines of Python that made the nodes.

use std::{fmt, sync::Arc};

use foldhash::HashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::runtime_names;

/// One line that says how to get source lines.
pub const HOW_TO_SAVE_SOURCES: &str =
    "For source lines, save the model with tf.saved_model.SaveOptions(save_debug_info=True), or capture its program.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The path as Python had it.
    pub file: Arc<str>,
    pub line: u32,
    pub function: SmolStr,
}

impl Frame {
    /// The file may have been written on another system than this one.
    pub fn file_name(&self) -> &str {
        self.file.rsplit(['/', '\\']).next().unwrap_or_default()
    }
}

/// `model.py:42`
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file_name(), self.line)
    }
}

/// What matters of the stack on which a node was made.
#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The user's own frames, innermost first.
    pub frames: Vec<Frame>,
    /// How many Keras layers were being called. Each has opened a name scope.
    pub layer_depth: usize,
    /// Whether the first frame is in the innermost layer's own code, and not in code that only called the layer.
    pub starts_in_layer: bool,
}

/// Where a node comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceLines {
    /// The line to show first, and then its callers.
    pub frames: Vec<Frame>,
    /// The name of the Keras layer.
    pub layer: Option<String>,
}

/// `model.py:42, in the layer conv`
impl fmt::Display for SourceLines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.frames.first(), &self.layer) {
            (Some(frame), Some(layer)) => write!(f, "{frame}, in the layer {layer}"),
            (Some(frame), None) => write!(f, "{frame}"),
            (None, Some(layer)) => write!(f, "the layer {layer}"),
            (None, None) => Ok(()),
        }
    }
}

#[derive(Clone, Debug)]
struct Traced {
    /// Empty for the main graph.
    function: SmolStr,
    stack: Arc<Stack>,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// By the name of a node in its function. The first added comes first.
    by_node: HashMap<SmolStr, SmallVec<[Traced; 1]>>,
    /// By the name of a Keras layer: the line that created it. Only a capture knows those.
    pub layers: HashMap<String, Frame>,
}

impl Sources {
    pub fn add(&mut self, function: &str, node: &str, stack: Arc<Stack>) {
        self.by_node.entry(node.into()).or_default().push(Traced { function: function.into(), stack });
    }

    pub fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    /// For a node as Python made it. `function` is empty for the main graph.
    pub fn of(&self, function: &str, node: &str) -> Option<SourceLines> {
        let traced = self.by_node.get(node)?.iter().find(|traced| traced.function == function)?;
        self.lines(node, &traced.stack)
    }

    /// For a node of a graph that TensorFlow has inlined and rewritten, in which only its name tells where it is from.
    pub fn of_runtime_name(&self, name: &str) -> Option<SourceLines> {
        self.of_inlined(name).or_else(|| runtime_names::causes(name).iter().find_map(|cause| self.of_inlined(cause)))
    }

    fn of_inlined(&self, name: &str) -> Option<SourceLines> {
        let mut likely = runtime_names::splits(name).filter(|split| split.is_likely());
        likely.find_map(|split| self.lines(split.name, &self.by_node.get(split.name)?.first()?.stack))
    }

    fn lines(&self, node: &str, stack: &Stack) -> Option<SourceLines> {
        let scope = runtime_names::parent_scope(node);
        let mut frames = stack.frames.clone();
        let mut layer = None;
        if let Some((name, creation)) = scope.rsplit('/').find_map(|part| self.layer_of_scope(part)) {
            // A layer of Keras's own runs no line of the user's. The line that created it says more than `model.fit`.
            if !stack.starts_in_layer {
                frames.insert(0, creation.clone());
            }
            layer = Some(name.clone());
        } else if stack.layer_depth > 0 && !scope.is_empty() {
            layer = scope.split('/').nth(stack.layer_depth - 1).map(str::to_owned);
        }
        frames.dedup();
        if frames.is_empty() && layer.is_none() { None } else { Some(SourceLines { frames, layer }) }
    }

    /// A scope gets a number when its layer is called again.
    fn layer_of_scope(&self, scope: &str) -> Option<(&String, &Frame)> {
        let without_number = || scope.rsplit_once('_').filter(|(_, number)| number.parse::<u32>().is_ok());
        self.layers.get_key_value(scope).or_else(|| self.layers.get_key_value(without_number()?.0))
    }
}
