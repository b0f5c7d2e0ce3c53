//! The two halves of a canvas that shows a vectorized function side by side with its original.

use egui::Rect;

use crate::app::state::Document;

/// The gutter between the panes keeps a box that one pane cuts off from seeming to go on in the other.
pub const HALF_GUTTER: f32 = 5.0;

/// On a canvas that is not split, both are the whole canvas.
#[derive(Clone, Copy)]
pub struct PaneRects {
    /// On the left: the function for one element.
    pub per_element: Rect,
    /// On the right: the graph at the current step.
    pub main: Rect,
}

impl PaneRects {
    pub fn new(canvas: Rect, document: &Document) -> Self {
        if !document.is_split() {
            return Self { per_element: canvas, main: canvas };
        }
        let middle = canvas.center().x.round();
        Self { per_element: canvas.with_max_x(middle - HALF_GUTTER), main: canvas.with_min_x(middle + HALF_GUTTER) }
    }
}
