//! Brings the nodes of a model's functions into its main graph, so that the user can feed, fetch or keep them.

use std::sync::atomic::AtomicBool;

use super::reread;
use crate::engine::{
    driver::{Config, run::run},
    ir::{Meta, Model, NameError, Roles, RolesError},
    passes::prepare::inline,
};

/// The model with its calls inlined, if `config` names a node that only that reaches. Else the model as it is.
pub fn for_names_in(model: Model, config: &Config, cancelled: &AtomicBool) -> Model {
    let Some(flat) = inlined_if_needed(&model, config, cancelled) else { return model };
    let mut warnings = model.warnings;
    warnings.push(
        "its calls are inlined first, since a node that you name is in a function; all figures start from there"
            .to_owned(),
    );
    let Model { graph, library, other_fields, meta, .. } = flat;
    let meta = Meta { around: model.meta.around, tag_sets: model.meta.tag_sets, ..meta };
    Model { graph, library, other_fields, meta, warnings, ..model }
}

fn lacks_a_node(model: &Model, config: &Config) -> bool {
    let names_nodes = !config.fetch.is_empty() || !config.keep.is_empty() || !config.feed.is_empty();
    names_nodes
        && matches!(
            Roles::new(model, config.endpoints()),
            Err(RolesError::Node { cause: NameError::Unknown { .. }, .. })
        )
}

fn inlined_if_needed(model: &Model, config: &Config, cancelled: &AtomicBool) -> Option<Model> {
    if model.library.function_count() == 0 || model.recording.is_some() || !lacks_a_node(model, config) {
        return None;
    }
    let signature = config.signature.clone();
    let inlining = Config { passes: vec![&inline::PASS], signature, ..config.without_node_names() };
    let inlined = run(model, &inlining, cancelled).ok()?.finished().ok()?;
    let flat = reread::with_variables(model, &inlined.cursor.graph).ok()?;
    if lacks_a_node(&flat, config) { None } else { Some(flat) }
}
