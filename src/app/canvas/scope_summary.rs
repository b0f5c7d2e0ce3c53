//! What a folded scope says of its contents. A scope can hold most of a large graph, so this is found once a step.

use std::cell::RefCell;

use egui::Color32;
use foldhash::HashMap;
use itertools::Itertools;

use super::at_step::SceneAtStep;
use crate::{
    app::{
        state::Colouring,
        style::{theme, theme::CATEGORIES},
    },
    engine::trace::{Change, Counts},
    scene::Tile,
};

#[derive(Clone, Copy, Default)]
pub struct ScopeSummary {
    /// How many of the scope's nodes exist at this step.
    pub nodes: usize,
    pub changes: Counts,
    /// How many nodes a clustering pass rejected, or stay in a wrapper.
    pub refused: usize,
    /// What its nodes take, while the canvas is coloured by time.
    pub micros: Option<f64>,
    /// The colour of the most common category, or of that time.
    pub category_color: Option<Color32>,
}

impl ScopeSummary {
    fn new(at_step: SceneAtStep, tile: &Tile) -> Self {
        let mut summary = Self::default();
        let mut weights = [0; CATEGORIES];
        let may_refuse = at_step.cluster_state.is_some() || at_step.scene.outline.body.is_some();
        for &id in &tile.members {
            match at_step.change(id) {
                Some(Change::Added) => summary.changes.added += 1,
                Some(Change::Removed) => summary.changes.removed += 1,
                Some(Change::Changed) => summary.changes.changed += 1,
                None => {}
            }
            if !at_step.exists(id) {
                continue;
            }
            summary.nodes += 1;
            if may_refuse && at_step.decision_color(id) == Some(theme::removed()) {
                summary.refused += 1;
            }
            if let Some(category) = at_step.category(id) {
                weights[category] += at_step.document.options.colouring.weight(category);
            }
        }
        if let Some(times) = at_step.times() {
            summary.micros = times.of_all(tile.members.iter().copied().filter(|&id| at_step.exists(id)));
            summary.category_color =
                summary.micros.and_then(|micros| Colouring::of_time(times, micros)).map(theme::of_heat);
        } else if let Some(heaviest) = weights.iter().position_max()
            && weights[heaviest] > 0
        {
            summary.category_color = Some(theme::of_category(heaviest));
        }
        summary
    }
}

#[derive(PartialEq, Eq, Hash)]
struct ScopeInPane {
    scope: usize,
    is_per_element: bool,
}

/// The summaries that have been asked for at one step.
#[derive(Default)]
pub struct ScopeSummaries(RefCell<HashMap<ScopeInPane, ScopeSummary>>);

impl ScopeSummaries {
    pub fn get(&self, at_step: SceneAtStep, scope: usize, tile: &Tile) -> ScopeSummary {
        let key = ScopeInPane { scope, is_per_element: at_step.is_per_element };
        *self.0.borrow_mut().entry(key).or_insert_with(|| ScopeSummary::new(at_step, tile))
    }
}
