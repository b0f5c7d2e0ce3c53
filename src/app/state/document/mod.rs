//! The open model, its run, and where the user stands in that run. Each file here has one of the document's jobs.

mod call_stack;
mod decisions;
mod earlier_run;
mod jumps;
mod piece;
mod position;
mod resume;
mod selection;
mod view_options;

use std::{cell::RefCell, sync::Arc};

use self::{
    call_stack::Call, decisions::Mentions, earlier_run::EarlierRun, jumps::JumpHistory, position::Position,
    view_options::ViewOptions,
};
pub use self::{earlier_run::Outcome, jumps::Place, piece::Piece, selection::Selection, view_options::Showing};
use super::analysis::Analysis;
use crate::{
    engine::{
        driver::{backends::Backend, jit::JitVerdict, strategies::Comparison},
        trace::{Cursor, Phase, Step, Trace},
    },
    formats::workspace::Lesson,
};

pub struct Document {
    pub analysis: Arc<Analysis>,
    /// The graph on show: at the user's step, or before its phase under [`Showing::Before`].
    pub cursor: Cursor,
    position: Position,
    /// The functions that the user has entered, outermost first.
    pub call_stack: Vec<Call>,
    pub selection: Option<Selection>,
    pub options: ViewOptions,
    pub jumps: JumpHistory,
    pub earlier_run: EarlierRun,
    /// The two layout strategies side by side, once the user has asked for that.
    pub strategy_comparison: Option<Comparison>,
    /// The backends side by side, once the user has asked for that. Empty until then.
    pub backends: Vec<Backend>,
    /// Whether `jit_compile=True` would work, once the user has asked.
    pub jit_verdict: Option<JitVerdict>,
    /// The step that was last found to agree with the original, and the seconds that a run of each took.
    pub verified: Option<(Step, [f64; 2])>,
    pub piece: Piece,
    pub lesson: Option<Arc<Lesson>>,
    /// A cache for [`Self::history`].
    mentions: RefCell<Option<Mentions>>,
}

impl Document {
    /// A document at the original graph, in the body that has most of the work.
    pub fn new(analysis: Analysis) -> Self {
        let mut cursor = analysis.run.cursor.clone();
        cursor.seek(&analysis.run.trace, Step::ORIGINAL);
        let mut document = Self {
            cursor,
            position: Position::ORIGINAL,
            call_stack: Vec::new(),
            selection: None,
            options: ViewOptions::suiting(&analysis.model.graph),
            jumps: JumpHistory::default(),
            earlier_run: EarlierRun::default(),
            strategy_comparison: None,
            backends: Vec::new(),
            jit_verdict: None,
            verified: None,
            piece: Piece::default(),
            lesson: None,
            mentions: RefCell::default(),
            analysis: Arc::new(analysis),
        };
        document.enter(document.busiest_body());
        document.suit_colouring(&[]);
        document
    }

    /// A copy with all that a picture depends on, for work on another thread.
    pub fn fork(&self) -> Self {
        Self {
            analysis: self.analysis.clone(),
            cursor: self.cursor.clone(),
            position: self.position,
            call_stack: self.call_stack.clone(),
            selection: self.selection,
            options: self.options.clone(),
            jumps: JumpHistory::default(),
            earlier_run: EarlierRun::default(),
            strategy_comparison: None,
            backends: Vec::new(),
            jit_verdict: None,
            verified: None,
            piece: self.piece.clone(),
            lesson: self.lesson.clone(),
            mentions: RefCell::default(),
        }
    }

    pub fn trace(&self) -> &Trace {
        &self.analysis.run.trace
    }

    /// What the lesson says at the current phase.
    pub fn caption(&self) -> Option<&str> {
        self.lesson.as_ref()?.caption(&self.analysis.config, self.phase().map(Phase::path).as_deref())
    }
}
