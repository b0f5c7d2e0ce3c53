//! The menus. Each is a list of groups, with a separator between groups.

use super::command::{Command, Command::*, Towards};
use crate::{
    app::state::{Purpose, Showing},
    scene::Reach,
};

pub const FILE_MENU: &[&[Command]] = &[
    &[Browse(Purpose::OpenModel), Ask(Purpose::OpenModel), OpenExample, Reload, Close],
    &[Ask(Purpose::Compare), Ask(Purpose::SaveWorkspace)],
    &[
        Ask(Purpose::Export),
        Ask(Purpose::ExportPiece),
        Ask(Purpose::ExportPicture),
        Ask(Purpose::ExportWalk),
        Ask(Purpose::Verify),
    ],
    &[Ask(Purpose::Capture), Ask(Purpose::Profile), Ask(Purpose::LoadProfile)],
    &[EditSettings, Ask(Purpose::AddPlugin), Ask(Purpose::LoadConfig), Ask(Purpose::SaveConfig)],
    &[Quit],
];
const WALK_MENU: &[&[Command]] = &[
    &[NextPhase, PreviousPhase],
    &[NextRewrite, PreviousRewrite],
    &[FirstStep, LastStep],
    &[OptimizeForInference, CompareStrategies, CompareBackends, CheckJitCompile, CheckFunctionCompiles],
    &[TogglePresenting, ToggleAutoplay],
];
const GO_MENU: &[&[Command]] = &[
    &[Find, GoBack, GoForward],
    &[NextChange, PreviousChange, GoToInput, GoToConsumer, GoToFarEnd],
    &[Focus(Reach::Neighbours), Focus(Reach::Inputs), Focus(Reach::Consumers)],
    &[EnterSelected, LeaveFunction],
    &[Pan(Towards::Left), Pan(Towards::Right), Pan(Towards::Up), Pan(Towards::Down)],
    &[MarkSelected, DropMarks],
    &[CopyName, Deselect],
];
const VIEW_MENU: &[&[Command]] = &[
    &[Show(Showing::Before), Show(Showing::Diff), Show(Showing::After), Show(Showing::Text)],
    &[ToggleChangesOnly, ToggleSideBySide, NextColouring],
    &[ToggleFold, OpenAllScopes, FoldAllScopes],
    &[ZoomIn, ZoomOut, ZoomToFit, ZoomToSelection],
    &[ToggleWalk, ToggleInspector, ToggleTheme],
];
const HELP_MENU: &[&[Command]] = &[&[ShowPalette, ShowKeys]];
pub const MENUS: [(&str, &[&[Command]]); 5] =
    [("File", FILE_MENU), ("Walk", WALK_MENU), ("Go", GO_MENU), ("View", VIEW_MENU), ("Help", HELP_MENU)];

/// Every command that is in a menu.
pub fn listed() -> impl Iterator<Item = &'static Command> {
    MENUS.into_iter().flat_map(|(_, groups)| groups.iter().copied().flatten())
}
