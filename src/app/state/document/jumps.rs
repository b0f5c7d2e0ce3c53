//! Back and forward, through the places that the user has jumped from.

use super::{Document, call_stack::Call, position::Position, selection::Selection};
use crate::{app::state::camera::Camera, scene::Filter};

const MOST_KEPT: usize = 200;

/// All that a jump can change.
#[derive(Clone, PartialEq)]
pub struct Place {
    position: Position,
    selection: Option<Selection>,
    call_stack: Vec<Call>,
    filter: Filter,
    pub camera: Camera,
}

/// Places hold ids, so the history lasts only as long as a run does.
#[derive(Default)]
pub struct JumpHistory {
    pub back: Vec<Place>,
    pub forward: Vec<Place>,
}

impl JumpHistory {
    /// Notes the place that a jump leaves.
    pub fn remember(&mut self, left: Place) {
        self.forward.clear();
        if self.back.last() == Some(&left) {
            return;
        }
        self.back.push(left);
        self.back.drain(..self.back.len().saturating_sub(MOST_KEPT));
    }

    pub fn go_back(&mut self, here: Place) -> Option<Place> {
        let there = self.back.pop()?;
        self.forward.push(here);
        Some(there)
    }

    pub fn go_forward(&mut self, here: Place) -> Option<Place> {
        let there = self.forward.pop()?;
        self.back.push(here);
        Some(there)
    }
}

impl Document {
    pub fn place(&self, camera: Camera) -> Place {
        Place {
            position: self.position,
            selection: self.selection,
            call_stack: self.call_stack.clone(),
            filter: self.options.filter,
            camera,
        }
    }

    /// Restores all but the camera, which is not the document's.
    pub fn return_to(&mut self, place: Place) {
        self.move_to(place.position);
        self.selection = place.selection;
        self.call_stack = place.call_stack;
        self.options.filter = place.filter;
    }
}
