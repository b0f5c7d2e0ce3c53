//! Which part of the scene the canvas shows.

use egui::{Pos2, Rect, Vec2, emath::TSTransform, pos2, vec2};

const MIN_ZOOM: f32 = 0.002;
const MAX_ZOOM: f32 = 3.0;
/// Names can be read from this zoom up.
const READABLE: f32 = 0.7;
const NEARLY_FULL_SIZE: f32 = 0.8;
/// A narrower canvas opens a little zoomed out, to show more than one column of boxes.
const NARROW_CANVAS: f32 = 700.0;
/// Boxes' titles can be read from this zoom up.
const TITLES_READABLE: f32 = 0.39;
/// The zoom for a small scene that fills the canvas goes no higher.
const MAX_FILLING_ZOOM: f32 = 1.3;
const MARGIN: f32 = 64.0;
/// The least room beside a scene that only just fits.
const SIDE_MARGIN: f32 = 18.0;
/// The controls and the titles are above the scene.
const HEADROOM: f32 = 104.0;
/// No scene reaches this far from the origin.
const FARTHEST: f32 = 1e8;
/// The share of the canvas's width and height in which a box counts as well in view.
pub const COMFORTABLE_SHARE: Vec2 = vec2(0.95, 0.7);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Pose {
    /// The point of the scene that is in the middle of the canvas.
    middle: Pos2,
    zoom: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The size of the canvas, in points.
    pub size: Vec2,
    /// Whether the user has panned or zoomed.
    pub is_steered: bool,
    now: Pose,
    /// Where the camera is moving to.
    goal: Pose,
}

impl Default for Camera {
    fn default() -> Self {
        let pose = Pose { middle: Pos2::ZERO, zoom: 1.0 };
        Self { size: Vec2::ZERO, is_steered: false, now: pose, goal: pose }
    }
}

impl Camera {
    /// A camera at a pose that [`Self::pose`] gave. `None` if the numbers are out of range.
    pub fn at([x, y, zoom]: [f32; 3]) -> Option<Self> {
        let pose = Pose { middle: pos2(x, y), zoom };
        let is_valid = x.abs() < FARTHEST && y.abs() < FARTHEST && (MIN_ZOOM..=MAX_ZOOM).contains(&zoom);
        is_valid.then_some(Self { size: Vec2::ZERO, is_steered: true, now: pose, goal: pose })
    }

    pub fn pose(&self) -> [f32; 3] {
        [self.goal.middle.x, self.goal.middle.y, self.goal.zoom]
    }

    pub fn zoom(&self) -> f32 {
        self.now.zoom
    }

    /// The part of the scene that is in view.
    pub fn view(&self) -> Rect {
        Rect::from_center_size(self.now.middle, self.size / self.now.zoom)
    }

    pub fn screen_from_scene(&self, canvas: Rect) -> TSTransform {
        // Whole points keep text and outlines crisp.
        TSTransform::new((canvas.center().to_vec2() - self.now.middle.to_vec2() * self.now.zoom).round(), self.now.zoom)
    }

    /// Moves towards the goal, and returns whether there is further to go.
    pub fn advance(&mut self, seconds: f32) -> bool {
        const TIME_CONSTANT: f32 = 0.06;
        /// Zooming by a factor of e counts as much as panning by this many points.
        const POINTS_PER_ZOOM: f32 = 500.0;
        const ARRIVED_POINTS: f32 = 2.0;
        /// The camera jumps any longer way: sweeping over it would show nothing.
        const MOST_CANVASES: f32 = 4.0;

        let share = 1.0 - (-seconds / TIME_CONSTANT).exp();
        let to_pan = (self.goal.middle - self.now.middle).length() * self.now.zoom;
        let to_zoom = POINTS_PER_ZOOM * (self.goal.zoom / self.now.zoom).ln().abs();
        let remaining = to_pan + to_zoom;
        if remaining < ARRIVED_POINTS || remaining > MOST_CANVASES * self.size.max_elem() {
            self.now = self.goal;
        } else {
            let zoom = self.now.zoom * (self.goal.zoom / self.now.zoom).powf(share);
            self.now = Pose { middle: self.now.middle.lerp(self.goal.middle, share), zoom };
        }
        self.now != self.goal
    }

    /// Follows the scene's content, which has moved by `drift`.
    pub fn shift(&mut self, drift: Vec2) {
        self.now.middle += drift;
        self.goal.middle += drift;
    }

    pub fn look_at(&mut self, middle: Pos2) {
        self.now.middle = middle;
        self.goal = self.now;
        self.is_steered = true;
    }

    /// Some of the scene always stays in reach.
    pub fn pan(&mut self, points: Vec2, bounds: Rect) {
        let reach = bounds.expand2((self.size / 2.0 - Vec2::splat(MARGIN)).max(Vec2::ZERO) / self.now.zoom);
        self.look_at(reach.union(Rect::from_pos(self.now.middle)).clamp(self.now.middle - points / self.now.zoom));
    }

    /// What is at `pivot`, in points from the canvas's middle, stays there.
    pub fn zoom_about(&mut self, pivot: Vec2, factor: f32) {
        let zoom = (self.now.zoom * factor).clamp(MIN_ZOOM, MAX_ZOOM);
        self.now = Pose { middle: self.now.middle + pivot / self.now.zoom - pivot / zoom, zoom };
        self.goal = self.now;
        self.is_steered = true;
    }

    pub fn zoom_by(&mut self, factor: f32) {
        self.is_steered = true;
        self.goal.zoom = (self.goal.zoom * factor).clamp(MIN_ZOOM, MAX_ZOOM);
    }

    pub fn zoom_to(&mut self, zoom: f32) {
        self.goal.zoom = zoom;
    }

    fn zoom_that_fits(&self, bounds: Rect) -> f32 {
        ((self.size - Vec2::splat(2.0 * MARGIN)) / bounds.size().max(Vec2::splat(1.0))).min_elem().clamp(MIN_ZOOM, 1.0)
    }

    pub fn fit(&mut self, bounds: Rect) {
        self.goal = Pose { middle: bounds.center(), zoom: self.zoom_that_fits(bounds) };
    }

    /// Fills the canvas with the scene, if its titles can be read then.
    pub fn fill(&mut self, bounds: Rect) {
        let zoom = (self.size / bounds.size().max(Vec2::splat(1.0))).min_elem().min(MAX_FILLING_ZOOM);
        if zoom >= TITLES_READABLE {
            self.goal = Pose { middle: bounds.center(), zoom };
        }
    }

    /// Shows the whole scene if it nearly fits, else `focus` with what follows it.
    pub fn frame(&mut self, focus: Option<Rect>, bounds: Rect) {
        self.fit(bounds);
        if self.goal.zoom >= READABLE {
            return;
        }
        let room = self.size - 2.0 * vec2(SIDE_MARGIN, MARGIN);
        if (room - READABLE * bounds.size()).min_elem() >= 0.0 {
            self.goal.zoom = READABLE;
        } else if let Some(focus) = focus {
            let zoom = if self.size.x < NARROW_CANVAS { NEARLY_FULL_SIZE } else { 1.0 };
            let view = self.size / zoom;
            // Off centre, because removed nodes stand to the right.
            let wanted = focus.center() + view / vec2(10.0, 8.0);
            let half_height = view.y / 2.0 - MARGIN;
            let top = bounds.top() + half_height;
            let bottom = bounds.bottom() - half_height;
            let y = if top < bottom { wanted.y.clamp(top, bottom) } else { top.midpoint(bottom) };
            // One side is not left empty while the other is cut off.
            let half_width = view.x / 2.0 - SIDE_MARGIN;
            let (left, right) = (bounds.left() + half_width, bounds.right() - half_width);
            let x = wanted.x.max(left.min(right)).min(left.max(right));
            self.goal = Pose { middle: pos2(x, y), zoom };
        }
    }

    /// Shows the scene's whole width if it can still be read then, from the top or round `focus`.
    pub fn frame_width(&mut self, focus: Option<Rect>, bounds: Rect) {
        let zoom = ((self.size.x - 2.0 * SIDE_MARGIN) / bounds.width().max(1.0)).clamp(READABLE, 1.0);
        let half = self.size / 2.0 / zoom;
        // The limits for the middle of the view.
        let top = bounds.top() - HEADROOM / zoom + half.y;
        let bottom = bounds.bottom() + MARGIN / zoom - half.y;
        let left = bounds.left() + half.x - SIDE_MARGIN;
        let right = bounds.right() - half.x + SIDE_MARGIN;

        let wanted = focus.map_or(pos2(bounds.left(), top), |focus| focus.center());
        let x = if left < right { wanted.x.clamp(left, right) } else { bounds.center().x };
        self.goal = Pose { middle: pos2(x, wanted.y.min(bottom).max(top)), zoom };
    }

    /// The whole scene if its titles can be read then, else as much as can be round `focus`.
    pub fn overview(&mut self, focus: Option<Rect>, bounds: Rect) {
        if self.zoom_that_fits(bounds) >= TITLES_READABLE { self.fit(bounds) } else { self.frame_width(focus, bounds) }
    }

    /// Shows `all` if its boxes can still be told apart then, else `focus`.
    pub fn show_all(&mut self, all: Rect, focus: Rect) {
        if self.zoom_that_fits(all) < TITLES_READABLE { self.bring_into_view(focus) } else { self.fit(all) }
    }

    pub fn return_to(&mut self, earlier: Self) {
        self.goal = earlier.goal;
    }

    pub fn jump_to_goal(&mut self) {
        self.now = self.goal;
    }

    pub fn bring_into_view(&mut self, rect: Rect) {
        let comfortable = Rect::from_center_size(self.goal.middle, self.size * COMFORTABLE_SHARE / self.goal.zoom);
        if self.goal.zoom < READABLE {
            self.goal = Pose { middle: rect.center(), zoom: 1.0 };
        } else if !comfortable.contains_rect(rect) {
            self.goal.middle.y = rect.center().y;
            if !comfortable.x_range().contains(rect.left()) || !comfortable.x_range().contains(rect.right()) {
                self.goal.middle.x = rect.center().x;
            }
        }
    }
}
