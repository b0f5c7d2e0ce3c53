//! Keeps the outline and the scene of the current phase and of one more, since on a large graph making them takes
//! longer than a step should.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::analysis::Analysis;
use crate::{
    engine::{
        ir::BodyId,
        trace::{Counts, Cursor},
    },
    scene::{Filter, Folds, Outline, Scene},
};

const MANY_SCOPES: usize = 3000;

/// Which scopes are open, and which nodes are shown.
type Recipe = (Vec<bool>, Filter);

/// Whoever needs a thing first makes it, and others wait.
pub struct Slot {
    analysis: Arc<Analysis>,
    phase: Option<usize>,
    body: Option<BodyId>,
    /// All slots of a run share it, for it is as large as the graph.
    cursor: Arc<Mutex<Option<Cursor>>>,
    outline: OnceLock<Arc<Outline>>,
    scene: Mutex<Option<(Recipe, Arc<Scene>)>>,
}

impl Slot {
    pub fn outline(&self) -> &Arc<Outline> {
        let Analysis { run, hierarchy, .. } = &*self.analysis;
        self.outline.get_or_init(|| {
            let mut cursor = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
            let cursor = cursor.get_or_insert_with(|| run.cursor.clone());
            Arc::new(match self.body {
                Some(body) => Outline::of_body(run, cursor, body, self.phase),
                None => Outline::new(run, cursor, hierarchy, self.phase),
            })
        })
    }

    pub fn scene(&self, folds: &Folds, filter: Filter) -> Arc<Scene> {
        let (outline, mut kept) = (self.outline(), self.scene.lock().unwrap_or_else(PoisonError::into_inner));
        let recipe = (folds.open(outline), filter);
        kept.take_if(|(old, _)| *old != recipe);
        // Placing so much needs the memory more, and takes far longer than making a new cursor.
        if kept.is_none() && recipe.0.iter().filter(|&&is_open| is_open).count() > MANY_SCOPES {
            self.cursor.try_lock().into_iter().for_each(|mut cursor| *cursor = None);
        }
        let place = || (recipe, Arc::new(Scene::new(outline.clone(), &self.analysis.run.cursor.graph, folds, filter)));
        kept.get_or_insert_with(place).1.clone()
    }
}

/// Phases that change no node, one after the other, have one picture. `None` is the original.
pub fn first_alike(analysis: &Analysis, phase: Option<usize>) -> Option<usize> {
    let is_idle = |phase: usize| {
        analysis.counts[phase] == Counts::default() && !analysis.run.trace.phases[phase].pass.makes_clusters()
    };
    let phase = phase?;
    if is_idle(phase) { (0..phase).rfind(|&earlier| !is_idle(earlier)).map(|busy| busy + 1) } else { Some(phase) }
}

/// Whether a body has a picture for each phase.
pub fn has_phases(analysis: &Analysis, body: Option<BodyId>) -> bool {
    body.is_none_or(|body| analysis.run.cursor.graph.body(body).is_editable())
}

/// The latest last.
#[derive(Default)]
pub struct Outlines(Vec<Arc<Slot>>);

impl Outlines {
    pub fn slot(&mut self, analysis: &Arc<Analysis>, phase: Option<usize>, body: Option<BodyId>) -> Arc<Slot> {
        let phase = first_alike(analysis, phase.filter(|_| has_phases(analysis, body)));
        let is_of_run = |slot: &Arc<Slot>| Arc::ptr_eq(&slot.analysis, analysis);
        let slot = match self.0.iter().position(|slot| is_of_run(slot) && (slot.phase, slot.body) == (phase, body)) {
            Some(known) => self.0.remove(known),
            None => {
                let cursor =
                    self.0.iter().find(|slot| is_of_run(slot)).map(|slot| slot.cursor.clone()).unwrap_or_default();
                let (outline, scene) = Default::default();
                Arc::new(Slot { analysis: analysis.clone(), phase, body, cursor, outline, scene })
            }
        };
        let latest = self.0.pop_if(|slot| is_of_run(slot));
        let dropped = std::mem::replace(&mut self.0, latest.into_iter().chain([slot.clone()]).collect());
        super::task::discard(Some(dropped).filter(|dropped| !dropped.is_empty()));
        slot
    }
}
