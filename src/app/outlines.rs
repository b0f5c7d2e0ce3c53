//! Keeps the outlines of the phases round the current one, since on a large graph each takes longer than a step should.

use std::sync::{Arc, OnceLock};

use super::document::Analysis;
use crate::{engine::graph::BodyId, scene::Outline};

/// Whoever needs it first makes it, and others wait.
#[derive(Clone)]
pub struct Slot {
    analysis: Arc<Analysis>,
    phase: Option<usize>,
    body: Option<BodyId>,
    outline: Arc<OnceLock<Arc<Outline>>>,
}

impl Slot {
    pub fn get(&self) -> Arc<Outline> {
        let Analysis { run, hierarchy, .. } = &*self.analysis;
        let make =
            || self.body.map_or_else(|| Outline::new(run, hierarchy, self.phase), |body| Outline::of_body(run, body));
        self.outline.get_or_init(|| Arc::new(make())).clone()
    }

    pub fn is_ready(&self) -> bool {
        self.outline.get().is_some()
    }
}

/// The latest last.
#[derive(Default)]
pub struct Outlines(Vec<Slot>);

impl Outlines {
    pub fn slot(&mut self, analysis: &Arc<Analysis>, phase: Option<usize>, body: Option<BodyId>) -> Slot {
        const KEPT: usize = 3;
        let phase = phase.filter(|_| body.is_none());
        self.0.retain(|slot| Arc::ptr_eq(&slot.analysis, analysis));
        let known = self.0.iter().position(|slot| (slot.phase, slot.body) == (phase, body));
        let slot = known.map_or_else(
            || Slot { analysis: analysis.clone(), phase, body, outline: Arc::default() },
            |known| self.0.remove(known),
        );
        self.0.drain(..self.0.len().saturating_sub(KEPT - 1));
        self.0.push(slot.clone());
        slot
    }
}
