//! Back and forward, through the places that the user has jumped from.

use super::{
    camera::Camera,
    document::{Document, Selection},
    stage::{Aim, Stage},
    trail::Crumb,
};
use crate::{engine::trace::Step, scene::Filter};

const MOST_KEPT: usize = 200;

#[derive(Clone, PartialEq)]
pub struct Place {
    step: Step,
    is_at_phase: bool,
    selection: Option<Selection>,
    trail: Vec<Crumb>,
    filter: Filter,
    camera: Camera,
}

/// They hold ids, so they last as long as a run does.
#[derive(Default)]
pub struct Places {
    pub back: Vec<Place>,
    pub forward: Vec<Place>,
}

impl Place {
    pub fn of(document: &Document, stage: &Stage) -> Self {
        let Document { is_at_phase, selection, filter, .. } = *document;
        Self {
            step: document.step(),
            is_at_phase,
            selection,
            trail: document.trail.clone(),
            filter,
            camera: stage.camera,
        }
    }

    fn restore(self, document: &mut Document, stage: &mut Stage) {
        document.seek(self.step);
        (document.is_at_phase, document.selection) = (self.is_at_phase, self.selection);
        (document.trail, document.filter) = (self.trail, self.filter);
        // Scopes may have opened since, so a node is a surer mark than a position.
        stage.aim = Some(self.selection.map_or(Aim::Pose(self.camera), |selection| Aim::Node(selection.node())));
    }
}

impl Places {
    pub fn remember(&mut self, left: Place) {
        self.forward.clear();
        if self.back.last() != Some(&left) {
            self.back.push(left);
            self.back.drain(..self.back.len().saturating_sub(MOST_KEPT));
        }
    }
}

pub fn go(document: &mut Document, stage: &mut Stage, backwards: bool) {
    let here = Place::of(document, stage);
    let Places { back, forward } = &mut document.places;
    let (from, to) = if backwards { (back, forward) } else { (forward, back) };
    if let Some(there) = from.pop() {
        to.push(here);
        there.restore(document, stage);
    }
}
