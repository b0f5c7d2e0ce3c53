//! Everything that a user can ask for. Panels, menus and keys only send these.

use std::path::PathBuf;

use egui::{Context, Event, Key, KeyboardShortcut, Modifiers, PointerButton};

use super::{
    colouring::Colouring,
    dialogs::Purpose,
    document::{Selection, Showing},
    exporting::Device,
};
use crate::engine::{
    driver::Config,
    ir::{BodyId, NodeId},
    trace::{Edge, PassInfo, Step},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    // These have a label, and most have a key.
    Browse(Purpose),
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
    ZoomIn,
    ZoomOut,
    ZoomToFit,
    ZoomToSelection,
    ShowKeys,
    CompareStrategies,

    // These come from a click on something.
    UsePath(Purpose, PathBuf),
    Export(PathBuf, Device),
    OpenLesson(&'static str),
    /// Asks, with this path filled in.
    Suggest(Purpose, PathBuf),
    EditPass(&'static PassInfo),
    Configure(Box<Config>),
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
    /// The same for a refused merge, with its evidence.
    GoToCut(Edge),
    /// Opens or folds a scope of the scene.
    ToggleScope(usize),
    Enter(BodyId),
    ColourBy(Colouring),
    ShowAll,
    /// Goes back until this many functions are left.
    Leave(usize),
}

use Command::*;

use crate::scene::Reach;

pub const FILE_MENU: &[&[Command]] = &[
    &[Browse(Purpose::OpenModel), Ask(Purpose::OpenModel), OpenExample, Reload, Close],
    &[Ask(Purpose::Compare), Ask(Purpose::SaveWorkspace)],
    &[Ask(Purpose::Export), Ask(Purpose::ExportPicture), Ask(Purpose::ExportWalk), Ask(Purpose::Verify)],
    &[EditSettings, Ask(Purpose::AddPlugin), Ask(Purpose::LoadConfig), Ask(Purpose::SaveConfig)],
    &[Quit],
];
pub const WALK_MENU: &[&[Command]] = &[
    &[NextPhase, PreviousPhase],
    &[NextRewrite, PreviousRewrite],
    &[FirstStep, LastStep],
    &[CompareStrategies],
    &[TogglePresenting, ToggleAutoplay],
];
pub const GO_MENU: &[&[Command]] = &[
    &[Find, GoBack, GoForward],
    &[NextChange, PreviousChange, GoToInput, GoToConsumer, GoToFarEnd],
    &[Focus(Reach::Neighbours), Focus(Reach::Inputs), Focus(Reach::Consumers)],
    &[EnterSelected, LeaveFunction],
    &[CopyName, Deselect],
];
pub const VIEW_MENU: &[&[Command]] = &[
    &[Show(Showing::Before), Show(Showing::Diff), Show(Showing::After), Show(Showing::Text)],
    &[ToggleChangesOnly, ToggleSideBySide, NextColouring],
    &[ToggleFold, OpenAllScopes, FoldAllScopes],
    &[ZoomIn, ZoomOut, ZoomToFit, ZoomToSelection],
    &[ToggleWalk, ToggleInspector, ToggleTheme],
];
pub const HELP_MENU: &[&[Command]] = &[&[ShowPalette, ShowKeys]];
pub const MENUS: [(&str, &[&[Command]]); 5] =
    [("File", FILE_MENU), ("Walk", WALK_MENU), ("Go", GO_MENU), ("View", VIEW_MENU), ("Help", HELP_MENU)];

pub fn listed() -> impl Iterator<Item = &'static Command> {
    MENUS.into_iter().flat_map(|(_, groups)| groups.iter().copied().flatten())
}

impl Command {
    fn entry(&self) -> (&'static str, Option<(Modifiers, Key)>) {
        let (plain, shift, command) = (Modifiers::NONE, Modifiers::SHIFT, Modifiers::COMMAND);
        match self {
            Browse(Purpose::OpenModel) => ("Open…", Some((command, Key::O))),
            Ask(Purpose::OpenModel) => ("Open a path…", Some((command, Key::L))),
            OpenExample => ("Open the example", Some((command | shift, Key::X))),
            Reload => ("Reload", Some((command, Key::R))),
            NextChange => ("Next change", Some((plain, Key::N))),
            PreviousChange => ("Previous change", Some((shift, Key::N))),
            GoToInput => ("Up to an input", Some((plain, Key::ArrowUp))),
            GoToConsumer => ("Down to a consumer", Some((plain, Key::ArrowDown))),
            GoToFarEnd => ("To the edge's far end", Some((plain, Key::J))),
            GoBack => ("Back", Some((Modifiers::ALT, Key::ArrowLeft))),
            GoForward => ("Forward", Some((Modifiers::ALT, Key::ArrowRight))),
            CopyName => ("Copy the name", Some((command, Key::C))),
            Focus(Reach::Neighbours) => ("Focus on its neighbours", Some((plain, Key::G))),
            Focus(Reach::Inputs) => ("Focus on its inputs", Some((plain, Key::I))),
            Focus(Reach::Consumers) => ("Focus on its consumers", Some((plain, Key::U))),
            NextColouring => ("Next colouring", Some((plain, Key::K))),
            ToggleTheme => ("Light or dark", Some((command, Key::T))),
            ToggleWalk => ("Left panel", Some((command, Key::Num1))),
            ToggleInspector => ("Right panel", Some((command, Key::Num2))),
            ShowPalette => ("Commands…", Some((command, Key::K))),
            Show(Showing::Text) => ("Text", Some((plain, Key::T))),
            Ask(Purpose::Export) => ("Export…", Some((command, Key::E))),
            Ask(Purpose::Verify) => ("Verify…", Some((command | shift, Key::E))),
            EditSettings => ("Settings…", Some((command, Key::Comma))),
            Ask(Purpose::AddPlugin) => ("Add plugin…", Some((command | shift, Key::P))),
            Ask(Purpose::LoadConfig) => ("Load config…", Some((command | shift, Key::O))),
            Ask(Purpose::SaveConfig) => ("Save config…", Some((command | shift, Key::S))),
            Ask(Purpose::SaveWorkspace) => ("Save workspace…", Some((command, Key::S))),
            Ask(Purpose::Compare) => ("Compare with…", Some((command, Key::D))),
            Ask(Purpose::ExportPicture) => ("Export a picture…", Some((command, Key::P))),
            Ask(Purpose::ExportWalk) => ("Export the walk as a web page…", Some((command, Key::H))),
            Close => ("Close, and show the lessons", Some((command, Key::W))),
            TogglePresenting => ("Present", Some((plain, Key::F5))),
            ToggleAutoplay => ("Play or pause", Some((plain, Key::Space))),
            Quit => ("Quit", Some((command, Key::Q))),
            NextPhase => ("Next phase", Some((plain, Key::ArrowRight))),
            PreviousPhase => ("Previous phase", Some((plain, Key::ArrowLeft))),
            NextRewrite => ("Next rewrite", Some((shift, Key::ArrowRight))),
            PreviousRewrite => ("Previous rewrite", Some((shift, Key::ArrowLeft))),
            FirstStep => ("Go to the original", Some((plain, Key::Home))),
            LastStep => ("Go to the result", Some((plain, Key::End))),
            CompareStrategies => ("Compare the layout strategies", Some((plain, Key::L))),
            Find => ("Find a node", Some((command, Key::F))),
            Deselect => ("Deselect", Some((plain, Key::Escape))),
            Show(Showing::Before) => ("Before", Some((plain, Key::B))),
            Show(Showing::Diff) => ("Diff", Some((plain, Key::D))),
            Show(Showing::After) => ("After", Some((plain, Key::A))),
            ToggleChangesOnly => ("Changes only", Some((plain, Key::C))),
            EnterSelected => ("Enter the selection's function", Some((plain, Key::E))),
            LeaveFunction => ("Leave the function", Some((plain, Key::Backspace))),
            ToggleSideBySide => ("Side by side", Some((plain, Key::S))),
            ToggleFold => ("Open or fold the selection", Some((plain, Key::O))),
            OpenAllScopes => ("Open all scopes and clusters", Some((plain, Key::CloseBracket))),
            FoldAllScopes => ("Fold all scopes and clusters", Some((plain, Key::OpenBracket))),
            ZoomIn => ("Zoom in", Some((plain, Key::Equals))),
            ZoomOut => ("Zoom out", Some((plain, Key::Minus))),
            ZoomToFit => ("Zoom to fit", Some((plain, Key::F))),
            ZoomToSelection => ("Zoom to the selection", Some((plain, Key::Num1))),
            ShowKeys => ("Keys and mouse", Some((plain, Key::F1))),
            _ => ("", None),
        }
    }

    pub fn label(&self) -> &'static str {
        self.entry().0
    }

    fn shortcut(&self) -> Option<KeyboardShortcut> {
        self.entry().1.map(|(modifiers, key)| KeyboardShortcut::new(modifiers, key))
    }

    /// The shortcut as it is written on the keys.
    pub fn key(&self, ctx: &Context) -> Option<String> {
        let shortcut = self.shortcut()?;
        let key = shortcut.logical_key;
        let symbol = match key {
            Key::ArrowLeft => "←",
            Key::ArrowRight => "→",
            Key::ArrowUp => "↑",
            Key::ArrowDown => "↓",
            _ => key.symbol_or_name(),
        };
        Some(ctx.format_shortcut(&shortcut).replace(key.name(), symbol))
    }

    pub fn needs_document(&self) -> bool {
        !matches!(self, Browse(_) | Ask(Purpose::OpenModel) | OpenExample | Quit | ShowKeys | ShowPalette | ToggleTheme)
    }
}

/// The commands whose keys were pressed. Bare keys give way while the user types.
pub fn pressed(ctx: &Context, is_typing: bool) -> Vec<Command> {
    let mut keyed: Vec<_> = listed().filter_map(|command| Some((command.shortcut()?, command))).collect();
    // egui lets a shortcut match with an extra Shift or Alt, so those with one go first.
    keyed.sort_by_key(|(shortcut, _)| !shortcut.modifiers.shift && !shortcut.modifiers.alt);
    keyed.retain(|(_, command)| !is_typing || **command != CopyName);
    // A presenter's remote sends the page keys.
    let others = [(Key::Plus, &ZoomIn), (Key::PageDown, &NextPhase), (Key::PageUp, &PreviousPhase)];
    keyed.extend(others.map(|(key, command)| (KeyboardShortcut::new(Modifiers::NONE, key), command)));
    // Space presses the button that has the focus.
    keyed.retain(|(_, command)| **command != ToggleAutoplay || ctx.memory(|memory| memory.focused().is_none()));
    let mut commands = ctx.input(|input| {
        let buttons = [(PointerButton::Extra1, GoBack), (PointerButton::Extra2, GoForward)];
        let clicked =
            buttons.into_iter().filter(|(button, _)| input.pointer.button_pressed(*button)).map(|(_, command)| command);
        // The system turns Ctrl+C into an event of its own.
        clicked.chain((!is_typing && input.events.contains(&Event::Copy)).then_some(CopyName)).collect::<Vec<_>>()
    });
    for (KeyboardShortcut { modifiers, logical_key }, command) in keyed {
        if modifiers.command || !is_typing {
            let presses = ctx.input_mut(|input| input.count_and_consume_key(modifiers, logical_key));
            commands.extend(std::iter::repeat_n(command.clone(), presses));
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn menu_commands_have_labels_and_distinct_keys() {
        assert!(listed().all(|command| !command.label().is_empty()));
        assert!(listed().all(|command| command.shortcut().is_some()) && listed().map(Command::shortcut).all_unique());
    }
}
