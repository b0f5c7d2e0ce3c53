//! Everything that a user can ask for. Panels, menus and keys only send these.

use std::path::PathBuf;

use crate::{
    app::state::{Colouring, Purpose, Selection, Showing},
    engine::{
        driver::Config,
        ir::{BodyId, Frame, NodeId},
        trace::{Edge, PassInfo, Step},
    },
    scene::Reach,
};

/// Where panels leave what the user asked for.
pub type Outbox = Vec<Command>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Towards {
    Left,
    Right,
    Up,
    Down,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    // These have a label, and most have a key.
    /// Opens the system's file dialog.
    Browse(Purpose),
    /// Opens the prompt for a path.
    Ask(Purpose),
    OpenExample,
    Reload,
    Close,
    TogglePresenting,
    ToggleAutoplay,
    EditSettings,
    Quit,
    NextPhase,
    PreviousPhase,
    NextRewrite,
    PreviousRewrite,
    FirstStep,
    LastStep,
    Find,
    Deselect,
    NextChange,
    PreviousChange,
    GoToInput,
    GoToConsumer,
    GoToFarEnd,
    GoBack,
    GoForward,
    CopyName,
    Focus(Reach),
    NextColouring,
    ToggleTheme,
    ToggleWalk,
    ToggleInspector,
    ShowPalette,
    Show(Showing),
    ToggleChangesOnly,
    ToggleSideBySide,
    EnterSelected,
    LeaveFunction,
    ToggleFold,
    OpenAllScopes,
    FoldAllScopes,
    Pan(Towards),
    ZoomIn,
    ZoomOut,
    ZoomToFit,
    ZoomToSelection,
    ShowKeys,
    OptimizeForInference,
    MarkSelected,
    DropMarks,
    CompareStrategies,
    CompareBackends,
    CheckJitCompile,
    CheckFunctionCompiles,

    // These come from a click on something.
    /// Goes ahead with a path that the user has given.
    UsePath(Purpose, PathBuf),
    /// Opens a line of Python in the user's editor.
    OpenSource(Frame),
    OpenLesson(&'static str),
    /// Opens the prompt, with this path filled in.
    Suggest(Purpose, PathBuf),
    /// Opens the settings at a pass's tab.
    EditPass(&'static PassInfo),
    /// Runs the passes again with this config.
    Configure(Box<Config>),
    /// Stops the job that the notice names.
    Cancel,
    /// Goes to the last step of a phase.
    SeekPhase(Step),
    /// Moves the cursor, and leaves the view alone.
    Seek(Step),
    /// Moves the cursor, and shows what the step did.
    Visit(Step),
    Select(Selection),
    /// Selects a node and brings it into view, at a step where it exists.
    GoTo(NodeId),
    /// Selects the edge of a refused merge, and brings it into view with its evidence.
    GoToCut(Edge),
    /// Opens or folds a scope of the scene.
    ToggleScope(usize),
    Enter(BodyId),
    ColourBy(Colouring),
    /// Ends a filter or a focus.
    ShowAll,
    /// Goes back until this many functions are left.
    Leave(usize),
}

impl Command {
    /// Whether a menu's entry is of any use on the welcome page.
    pub fn needs_document(&self) -> bool {
        use Command::*;
        !matches!(self, Browse(_) | Ask(Purpose::OpenModel) | OpenExample | Quit | ShowKeys | ShowPalette | ToggleTheme)
    }
}
