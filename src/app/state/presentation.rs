//! Presenting to a room: large type, and a walk that plays by itself.

use std::time::Duration;

use egui::{Context, ViewportCommand};

use super::document::Document;
use crate::engine::trace::Step;

const ZOOM: f32 = 1.25;
/// A phase stays for this long, and then for as long as its text takes to read.
const LEAST_SECONDS: f64 = 2.0;
const WORDS_PER_SECOND: f64 = 4.0;

#[derive(Default)]
pub struct Presentation {
    /// While presenting: the window's zoom factor before.
    earlier_zoom: Option<f32>,
    is_playing: bool,
    /// While playing: the step on show, and the time at which it appeared.
    shown_since: Option<(Step, f64)>,
}

impl Presentation {
    pub fn is_presenting(&self) -> bool {
        self.earlier_zoom.is_some()
    }

    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    pub fn start(&mut self, ctx: &Context) {
        if self.is_presenting() {
            return;
        }
        self.earlier_zoom = Some(ctx.zoom_factor());
        self.is_playing = false;
        ctx.set_zoom_factor(ctx.zoom_factor() * ZOOM);
        ctx.send_viewport_cmd(ViewportCommand::Fullscreen(true));
    }

    pub fn stop(&mut self, ctx: &Context) {
        let Some(earlier_zoom) = self.earlier_zoom.take() else { return };
        self.is_playing = false;
        ctx.set_zoom_factor(earlier_zoom);
        ctx.send_viewport_cmd(ViewportCommand::Fullscreen(false));
    }

    pub fn toggle_autoplay(&mut self) {
        self.is_playing = !self.is_playing;
        self.shown_since = None;
    }

    /// Keeps the time for autoplay, and returns whether the next phase is due. Playing stops at the end of the walk.
    pub fn tick(&mut self, ctx: &Context, document: Option<&Document>) -> bool {
        if !self.is_playing {
            return false;
        }
        let Some(document) = document.filter(|document| document.next_phase().is_some()) else {
            self.is_playing = false;
            return false;
        };
        let now = ctx.input(|input| input.time);
        let since = match self.shown_since {
            Some((step, since)) if step == document.step() => since,
            _ => now,
        };
        self.shown_since = Some((document.step(), since));

        let text = document.caption().or(document.phase().map(|phase| phase.info.purpose)).unwrap_or_default();
        let seconds = LEAST_SECONDS + text.split_whitespace().count() as f64 / WORDS_PER_SECOND;
        let seconds_left = since + seconds - now;
        ctx.request_repaint_after(Duration::from_secs_f64(seconds_left.max(0.0)));
        seconds_left <= 0.0
    }
}
