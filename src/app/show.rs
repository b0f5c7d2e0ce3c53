//! Presenting to a room: large type, and a walk that plays by itself.

use std::time::Duration;

use egui::{Context, ViewportCommand};

use super::{command::Command, document::Document};
use crate::engine::trace::Step;

const ZOOM: f32 = 1.25;
/// A phase stays for this long, and for as long as its text takes to read.
const LEAST_SECONDS: f64 = 2.0;
const WORDS_PER_SECOND: f64 = 4.0;

#[derive(Default)]
pub struct Show {
    /// While presenting: the window's zoom factor before.
    earlier_zoom: Option<f32>,
    is_playing: bool,
    /// The step on show, and since when.
    shown: Option<(Step, f64)>,
}

impl Show {
    pub fn is_presenting(&self) -> bool {
        self.earlier_zoom.is_some()
    }

    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    pub fn present(&mut self, ctx: &Context, is_on: bool) {
        if is_on != self.is_presenting() {
            ctx.set_zoom_factor(self.earlier_zoom.unwrap_or(ctx.zoom_factor() * ZOOM));
            ctx.send_viewport_cmd(ViewportCommand::Fullscreen(is_on));
            (self.earlier_zoom, self.is_playing) = (is_on.then(|| ctx.zoom_factor()), false);
        }
    }

    /// Returns whether it plays now.
    pub fn toggle_autoplay(&mut self) -> bool {
        (self.is_playing, self.shown) = (!self.is_playing, None);
        self.is_playing
    }

    /// The step forward, once it is due.
    pub fn tick(&mut self, ctx: &Context, document: Option<&Document>) -> Option<Command> {
        self.is_playing &= document.is_some_and(|document| document.next_phase().is_some());
        let (document, now) = (document.filter(|_| self.is_playing)?, ctx.input(|input| input.time));
        self.shown.take_if(|(step, _)| *step != document.step());
        let text = document.caption().or(document.phase().map(|phase| phase.info.purpose)).unwrap_or_default();
        let seconds = LEAST_SECONDS + text.split_whitespace().count() as f64 / WORDS_PER_SECOND;
        let left = self.shown.get_or_insert((document.step(), now)).1 + seconds - now;
        ctx.request_repaint_after(Duration::from_secs_f64(left.max(0.0)));
        (left <= 0.0).then_some(Command::NextPhase)
    }
}
