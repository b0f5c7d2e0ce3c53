//! Leads the back edges of a loop round its contents, in one lane along the right side of its frame.

use emath::{Rect, pos2};

use super::{Outline, Route, tiles::Boxes};

/// From the lane to the side of the frame.
const LANE_INSET: f32 = 8.0;
/// A back edge ends this far right of the middle of its `Merge`, clear of the edge from the `Enter`.
const END_OFFSET: f32 = 40.0;
/// With more boxes than this in a loop, an edge is not led clear of its taller neighbours.
const MOST_OBSTACLES: usize = 2_000;

/// `from` and `to` are tiles. `whole` is the scene's area.
pub fn route(outline: &Outline, boxes: &Boxes, from: usize, to: usize, whole: Rect) -> Route {
    let scopes = &outline.scopes;
    let (source, target) = (&boxes.tiles[from], &boxes.tiles[to]);
    let shared =
        scopes.outwards(target.within).find(|&scope| scopes.outwards(source.within).any(|other| other == scope));
    let frame = boxes.frames.iter().find(|frame| Some(frame.scope) == shared);
    let lane = frame.map_or(whole.right() + 2.0 * LANE_INSET, |frame| frame.rect.right() - LANE_INSET);

    // A tall neighbour, such as an inner loop, may stand between a box and the lane.
    let inner_frames = boxes.frames.iter().filter(|frame| scopes.all[frame.scope].parent == shared);
    let row_of = |rect: Rect| {
        let way = Rect::from_x_y_ranges(rect.left()..=lane, rect.y_range());
        let in_the_way =
            inner_frames.clone().take(MOST_OBSTACLES).map(|frame| frame.rect).filter(|other| other.intersects(way));
        in_the_way.fold(rect, Rect::union)
    };
    let bottom = row_of(source.rect).bottom();
    let top = row_of(target.rect).top();
    let start = source.rect.center_bottom();
    let end = pos2(target.rect.center().x + END_OFFSET, target.rect.top());

    let mut route = Route::default();
    route.push_downwards(start);
    if bottom > start.y {
        route.push_downwards(pos2(start.x, bottom));
    }
    route.push_upwards(pos2(lane, bottom));
    route.push_upwards(pos2(lane, top - LANE_INSET));
    route.push_downwards(pos2(end.x, top - LANE_INSET));
    route.push_downwards(end);
    route
}
