//! How the user has chosen to look at the graph.

use egui::Color32;

use super::Document;
use crate::{
    app::{state::colouring::Colouring, style::theme},
    engine::{
        infer::Layout,
        ir::{BodyKind, Graph},
    },
    scene::{Filter, Folds},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    /// The graph as the current phase found it.
    Before,
    Diff,
    After,
    /// The step's changes as text, in place of the picture.
    Text,
}

#[derive(Clone)]
pub struct ViewOptions {
    /// The cursor depends on this, so it is set through [`Document::show`].
    pub(super) showing: Showing,
    /// Whether a vectorized function has its form for one element beside it.
    pub side_by_side: bool,
    pub folds: Folds,
    pub filter: Filter,
    pub colouring: Colouring,
}

impl ViewOptions {
    /// The defaults for a graph of this size.
    pub(super) fn suiting(graph: &Graph) -> Self {
        Self {
            showing: Showing::Diff,
            side_by_side: true,
            folds: Folds::suiting(graph),
            filter: Filter::All,
            colouring: Colouring::default(),
        }
    }

    /// These options, without those that hold ids of nodes. Ids are good for one run only.
    pub(super) fn without_nodes(&self) -> Self {
        Self { folds: self.folds.without_revealed(), filter: Filter::All, ..*self }
    }
}

impl Document {
    pub fn showing(&self) -> Showing {
        self.options.showing
    }

    pub fn show(&mut self, showing: Showing) {
        self.options.showing = showing;
        self.update_cursor();
    }

    pub fn next_colouring(&mut self) {
        let later = Colouring::offered(&self.analysis).skip_while(|&offered| offered != self.options.colouring).nth(1);
        self.options.colouring = later.unwrap_or_default();
    }

    /// Colours by time when a profile has just come, and no longer once it has gone.
    pub(super) fn suit_colouring(&mut self, earlier_profiles: &[String]) {
        if self.analysis.times.is_empty() {
            if self.options.colouring == Colouring::Time {
                self.options.colouring = Colouring::default();
            }
        } else if self.analysis.config.profiles != earlier_profiles {
            self.options.colouring = Colouring::Time;
        }
    }

    pub fn is_in_vectorized(&self) -> bool {
        self.body().is_some_and(|body| self.cursor.graph.body(body).kind == BodyKind::Vectorized)
    }

    /// Whether the canvas shows a function twice: for one element, and for a batch.
    pub fn is_split(&self) -> bool {
        self.options.side_by_side && self.is_in_vectorized()
    }

    /// What each colour on the canvas stands for, apart from the colours of changes.
    pub fn legend(&self) -> Vec<(String, Color32)> {
        let colouring = self.options.colouring;
        if colouring == Colouring::Changes && self.regions().is_some() {
            let entry = |layout: Layout| (format!("{} side of the cut", layout.name(4)), theme::of_region(layout));
            return vec![entry(Layout::ChannelsFirst), entry(Layout::ChannelsLast)];
        }
        colouring.legend(&self.analysis)
    }
}
