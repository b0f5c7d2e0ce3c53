//! The picture that is drawn when no step is named: all that the run changed, at once.

use std::{cmp::Reverse, sync::Arc};

use egui::{Vec2, vec2};
use itertools::Itertools;

use crate::{
    app::state::Document,
    engine::ir::BodyId,
    scene::{Filter, Folds, Hierarchy, Outline, SMALL_GRAPH, Scene},
};

/// What a screen has room for under a picture's heading.
const SCREEN: Vec2 = vec2(1800.0, 1000.0);
/// How many of the costliest places stay in sight, and into how many boxes the rest goes. The first that fits counts.
const OVERVIEWS: [(usize, usize); 6] = [(3, 6), (3, 2), (2, 2), (1, 3), (1, 1), (0, 3)];

/// Moves to the last step, and into the body with the most rewrites.
pub fn go_to_result(document: &mut Document) {
    document.seek_phase(document.trace().last_step());
    document.enter(most_rewritten_body(document));
}

/// Only the bodies that still exist count. `None` is the main graph.
fn most_rewritten_body(document: &Document) -> Option<BodyId> {
    let trace = document.trace();
    let graph = &document.cursor.graph;
    let still_exists = |body: Option<BodyId>| {
        let is_dropped = body.is_some_and(|body| graph.is_dropped(&graph.body(body).name));
        !is_dropped && graph.ids_in(body).next().is_some()
    };
    let subjects = (0..trace.rewrites.len()).filter_map(|rewrite| trace.reason_for(rewrite).subject.node());
    let rewrites_by_body = subjects.map(|id| graph.body_of(id)).counts();
    let most_rewritten = rewrites_by_body
        .into_iter()
        .filter(|&(body, _)| still_exists(body))
        .max_by_key(|&(body, count)| (count, Reverse(body)));
    match most_rewritten {
        Some((body, _)) => body,
        None => document.body(),
    }
}

/// If `may_abridge`, a large network that the user has not folded in their own way becomes an overview.
pub fn scene(document: &mut Document, may_abridge: bool) -> Arc<Scene> {
    let analysis = document.analysis.clone();
    let options = &document.options;
    let is_as_opened = options.filter == Filter::All && options.folds == Folds::suiting(&analysis.model.graph);
    let mut scene = scene_in(document, None);
    if !may_abridge || !is_as_opened || scene.outline.boxed.len() <= SMALL_GRAPH || document.is_in_vectorized() {
        return scene;
    }
    let places = analysis.advice.get().map_or(&[][..], |advice| &advice.places);
    for (place_count, stretches) in OVERVIEWS {
        if scene.bounds.width() <= SCREEN.x && scene.bounds.height() <= SCREEN.y {
            break;
        }
        let shown = places.iter().take(place_count);
        let landmarks = shown.flat_map(|place| place.nodes.iter().take(1).chain(place.transposes.iter().take(2)));
        let hierarchy = Hierarchy::overview(&analysis.run, document.body(), &landmarks.copied().collect(), stretches);
        document.options.folds = Folds::none();
        scene = scene_in(document, Some(&hierarchy));
    }
    scene
}

/// Also records in the document's folds whether each cluster is open, unless the user has chosen.
fn scene_in(document: &mut Document, overview: Option<&Hierarchy>) -> Arc<Scene> {
    let analysis = document.analysis.clone();
    let outline =
        Outline::of_run(&analysis.run, &mut document.cursor.clone(), &analysis.hierarchy, overview, document.body());
    let options = &mut document.options;
    // A folded cluster would hide what the run has put into it.
    let is_open = options.folds.open_by_default || matches!(options.filter, Filter::Focus(..));
    for group in 0..outline.groups.all.len() {
        if let Some(scope) = outline.scopes.of_group(group) {
            options.folds.chosen.entry(outline.scopes.all[scope].path.clone()).or_insert(is_open);
        }
    }
    Arc::new(Scene::new(Arc::new(outline), &analysis.run.cursor.graph, &options.folds, options.filter))
}
