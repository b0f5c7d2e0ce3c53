//! What to tell the user about an export: what it lacks, and which loaders do not run it.

use super::folder::Contents;
use crate::{
    engine::{
        infer::calls::calls_of,
        ir::{BodyKind, Container, Graph, Model},
    },
    formats::meta_graph::MetaFields,
};

/// What the model has, and an output in the container `output` lacks.
pub fn losses(model: &Model, graph: &Graph, meta: &MetaFields, output: Container) -> Vec<String> {
    let input = model.container;
    let mut losses = Vec::new();
    if output == Container::GraphDef && input != Container::GraphDef {
        let has_variables = graph.ids().any(|id| graph[id].op.is_variable());
        let lost = if has_variables { "signatures and variable values" } else { "signatures" };
        losses.push(format!("the output is the graph alone, without the {input}'s {lost}"));
    }
    if output != Container::GraphDef && !meta.losses.is_empty() {
        losses.push(format!("the output lacks what the passes have removed: {}", meta.losses.join(", ")));
    }
    if output == Container::MetaGraph && input == Container::SavedModel {
        losses.push("the output is the MetaGraph alone, without the SavedModel's other files".to_owned());
    }
    losses
}

/// Which loaders of a SavedModel do not get what the passes have made.
pub fn caveats_of_folder(model: &Model, graph: &Graph, meta: &MetaFields, contents: &Contents) -> Vec<String> {
    let mut caveats = Vec::new();
    if contents.lacks_variables {
        caveats.push("the input has no variables folder, so the output has none either".to_owned());
    }
    // Python rebuilds a model from its functions, and never looks at the calls in the main graph.
    if meta.has_objects && calls_other_functions(&model.graph, graph) {
        caveats.push(
            "TensorFlow Serving runs the new graph, but tf.saved_model.load runs the old functions; after inline and prune it runs the new graph too"
                .to_owned(),
        );
    }
    if contents.has_keras_metadata() && is_edited(graph) {
        caveats.push(
            "tf_keras.models.load_model builds the layers anew from keras_metadata.pb, and so runs none of these changes"
                .to_owned(),
        );
    }
    caveats
}

fn calls_other_functions(original: &Graph, graph: &Graph) -> bool {
    let callee = |graph: &Graph, id| calls_of(&graph[id]).first().map(|call| call.function.to_owned());
    original.ids().any(|id| callee(original, id) != callee(graph, id))
}

fn is_edited(graph: &Graph) -> bool {
    graph.ids().any(|id| graph[id].is_edited()) || graph.bodies_of(BodyKind::Library).any(|body| graph.is_edited(body))
}
