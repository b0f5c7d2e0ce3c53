//! The path of an edge.

use emath::{Pos2, Rect, Vec2, vec2};
use itertools::Itertools;

/// A point that an edge passes vertically.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waypoint {
    pub at: Pos2,
    /// Only the back edge of a loop goes up.
    pub downwards: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route(Vec<Waypoint>);

/// How far an edge overshoots when it turns round.
pub const TURN: f32 = 24.0;
/// The same for a wide turn, which runs along the bottom of a loop's frame.
const FLAT_TURN: f32 = 14.0;
/// Points whose x differs by less are in one vertical line.
const SAME_X: f32 = 0.5;
/// How far a curve's control points are from its ends, as a share of its height.
const CONTROL_REACH: f32 = 0.55;

impl Route {
    pub fn points(&self) -> &[Waypoint] {
        &self.0
    }

    pub fn push_downwards(&mut self, at: Pos2) {
        self.push(at, true);
    }

    pub fn push_upwards(&mut self, at: Pos2) {
        self.push(at, false);
    }

    /// Adds a point. The middle one of three in a vertical line is dropped.
    pub fn push(&mut self, at: Pos2, downwards: bool) {
        let in_line = |point: &Waypoint| (point.at.x - at.x).abs() < SAME_X && point.downwards == downwards;
        if self.0.last_chunk::<2>().is_some_and(|last| last.iter().all(in_line)) {
            self.0.pop();
        }
        self.0.push(Waypoint { at, downwards });
    }

    pub fn append(&mut self, other: &Route, shift: Vec2) {
        for point in &other.0 {
            self.push(point.at + shift, point.downwards);
        }
    }

    pub fn bounds(&self) -> Rect {
        self.0.iter().fold(Rect::NOTHING, |bounds, point| bounds.union(Rect::from_pos(point.at))).expand(TURN)
    }

    pub fn distance_to(&self, point: Pos2) -> f32 {
        const PIECES: u8 = 12;
        let to_piece = |(from, to): (Pos2, Pos2)| {
            let along = (point - from).dot(to - from) / from.distance_sq(to).max(f32::EPSILON);
            point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
        };
        let corners = |curve| (0..=PIECES).map(move |piece| point_on(curve, f32::from(piece) / f32::from(PIECES)));
        self.curves().flat_map(corners).tuple_windows().map(to_piece).fold(f32::INFINITY, f32::min)
    }

    /// Where the route last passes a height.
    pub fn at_height(&self, y: f32) -> Option<Pos2> {
        const BISECTIONS: usize = 20;
        let curve = self.curves().filter(|curve| (curve[0].y..=curve[3].y).contains(&y)).last()?;
        let (mut low, mut high) = (0.0_f32, 1.0);
        for _ in 0..BISECTIONS {
            let middle = low.midpoint(high);
            if point_on(curve, middle).y < y {
                low = middle;
            } else {
                high = middle;
            }
        }
        Some(point_on(curve, low))
    }

    /// Cubic Bézier curves, end to end.
    pub fn curves(&self) -> impl Iterator<Item = [Pos2; 4]> {
        self.0.array_windows().map(|[from, to]| {
            let reach = if from.downwards == to.downwards {
                (to.at.y - from.at.y).abs() * CONTROL_REACH
            } else if (to.at.x - from.at.x).abs() > 2.0 * TURN {
                FLAT_TURN
            } else {
                TURN
            };
            let heading = |point: &Waypoint| vec2(0.0, if point.downwards { reach } else { -reach });
            [from.at, from.at + heading(from), to.at - heading(to), to.at]
        })
    }
}

fn point_on([a, b, c, d]: [Pos2; 4], t: f32) -> Pos2 {
    let [ab, bc, cd] = [a.lerp(b, t), b.lerp(c, t), c.lerp(d, t)];
    ab.lerp(bc, t).lerp(bc.lerp(cd, t), t)
}
