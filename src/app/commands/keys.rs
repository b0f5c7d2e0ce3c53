//! Each command's label and key, and which keys have been pressed.

use egui::{Context, Event, Key, KeyboardShortcut, Modifiers, PointerButton};

use super::{
    command::{Command, Command::*, Towards},
    menus::listed,
};
use crate::{
    app::state::{Purpose, Showing},
    scene::Reach,
};

const PLAIN: Modifiers = Modifiers::NONE;
const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;
/// On a Mac this is the Command key.
const CTRL: Modifiers = Modifiers::COMMAND;
/// On a Mac, Command+H hides the window and Command+M minimizes it, so there these take the Control key.
const CTRL_BESIDE_MAC: Modifiers = if cfg!(target_os = "macos") { Modifiers::CTRL } else { CTRL };

/// Keys that no menu shows. A presenter's remote sends the page keys.
static SECOND_KEYS: [(Key, Command); 3] =
    [(Key::Plus, ZoomIn), (Key::PageDown, NextPhase), (Key::PageUp, PreviousPhase)];
const MOUSE_BUTTONS: [(PointerButton, Command); 2] =
    [(PointerButton::Extra1, GoBack), (PointerButton::Extra2, GoForward)];

struct Binding {
    label: &'static str,
    shortcut: KeyboardShortcut,
}

impl Command {
    /// `None` for the commands that come only from a click.
    fn binding(&self) -> Option<Binding> {
        let (label, modifiers, key) = match self {
            Browse(Purpose::OpenModel) => ("Open…", CTRL, Key::O),
            Ask(Purpose::OpenModel) => ("Open a path…", CTRL, Key::L),
            OpenExample => ("Open the example", CTRL | SHIFT, Key::X),
            Reload => ("Reload", CTRL, Key::R),
            NextChange => ("Next change", PLAIN, Key::N),
            PreviousChange => ("Previous change", SHIFT, Key::N),
            GoToInput => ("Up to an input", PLAIN, Key::ArrowUp),
            GoToConsumer => ("Down to a consumer", PLAIN, Key::ArrowDown),
            Pan(Towards::Left) => ("Pan left", CTRL, Key::ArrowLeft),
            Pan(Towards::Right) => ("Pan right", CTRL, Key::ArrowRight),
            Pan(Towards::Up) => ("Pan up", CTRL, Key::ArrowUp),
            Pan(Towards::Down) => ("Pan down", CTRL, Key::ArrowDown),
            GoToFarEnd => ("To the edge's far end", PLAIN, Key::J),
            GoBack => ("Back", ALT, Key::ArrowLeft),
            GoForward => ("Forward", ALT, Key::ArrowRight),
            CopyName => ("Copy the name", CTRL, Key::C),
            Focus(Reach::Neighbours) => ("Focus on its neighbours", PLAIN, Key::G),
            Focus(Reach::Inputs) => ("Focus on its inputs", PLAIN, Key::I),
            Focus(Reach::Consumers) => ("Focus on its consumers", PLAIN, Key::U),
            NextColouring => ("Next colouring", PLAIN, Key::K),
            ToggleTheme => ("Light or dark", CTRL, Key::T),
            ToggleWalk => ("Left panel", CTRL, Key::Num1),
            ToggleInspector => ("Right panel", CTRL, Key::Num2),
            ShowPalette => ("Commands…", CTRL, Key::K),
            Show(Showing::Text) => ("Text", PLAIN, Key::T),
            Ask(Purpose::Export) => ("Export…", CTRL, Key::E),
            Ask(Purpose::Verify) => ("Verify…", CTRL | SHIFT, Key::E),
            Ask(Purpose::Capture) => ("Capture a run…", CTRL | SHIFT, Key::R),
            Ask(Purpose::Profile) => ("Measure the times…", CTRL_BESIDE_MAC, Key::M),
            Ask(Purpose::LoadProfile) => ("Load a profile…", CTRL | SHIFT, Key::M),
            EditSettings => ("Settings…", CTRL, Key::Comma),
            Ask(Purpose::AddPlugin) => ("Add plugin…", CTRL | SHIFT, Key::P),
            Ask(Purpose::LoadConfig) => ("Load config…", CTRL | SHIFT, Key::O),
            Ask(Purpose::SaveConfig) => ("Save config…", CTRL | SHIFT, Key::S),
            Ask(Purpose::SaveWorkspace) => ("Save workspace…", CTRL, Key::S),
            Ask(Purpose::Compare) => ("Compare with…", CTRL, Key::D),
            Ask(Purpose::ExportPicture) => ("Export a picture…", CTRL, Key::P),
            Ask(Purpose::ExportWalk) => ("Export the walk as a web page…", CTRL_BESIDE_MAC, Key::H),
            Close => ("Close, and show the lessons", CTRL, Key::W),
            TogglePresenting => ("Present", PLAIN, Key::F5),
            ToggleAutoplay => ("Play or pause", PLAIN, Key::Space),
            Quit => ("Quit", CTRL, Key::Q),
            NextPhase => ("Next phase", PLAIN, Key::ArrowRight),
            PreviousPhase => ("Previous phase", PLAIN, Key::ArrowLeft),
            NextRewrite => ("Next rewrite", SHIFT, Key::ArrowRight),
            PreviousRewrite => ("Previous rewrite", SHIFT, Key::ArrowLeft),
            FirstStep => ("Go to the original", PLAIN, Key::Home),
            LastStep => ("Go to the result", PLAIN, Key::End),
            OptimizeForInference => ("Optimize for inference", CTRL, Key::I),
            MarkSelected => ("Mark the selection for a piece", PLAIN, Key::P),
            DropMarks => ("Drop the marks", SHIFT, Key::P),
            Ask(Purpose::ExportPiece) => ("Export the marked piece…", CTRL, Key::J),
            CompareStrategies => ("Compare the layout strategies", PLAIN, Key::L),
            CompareBackends => ("Compare the backends", SHIFT, Key::L),
            CheckJitCompile => ("Will jit_compile=True work?", PLAIN, Key::X),
            CheckFunctionCompiles => ("Will this function compile alone?", SHIFT, Key::X),
            Find => ("Find a node", CTRL, Key::F),
            Deselect => ("Deselect", PLAIN, Key::Escape),
            Show(Showing::Before) => ("Before", PLAIN, Key::B),
            Show(Showing::Diff) => ("Diff", PLAIN, Key::D),
            Show(Showing::After) => ("After", PLAIN, Key::A),
            ToggleChangesOnly => ("Changes only", PLAIN, Key::C),
            EnterSelected => ("Enter the selection's function", PLAIN, Key::E),
            LeaveFunction => ("Leave the function", PLAIN, Key::Backspace),
            ToggleSideBySide => ("Side by side", PLAIN, Key::S),
            ToggleFold => ("Open or fold the selection", PLAIN, Key::O),
            OpenAllScopes => ("Open all scopes and clusters", PLAIN, Key::CloseBracket),
            FoldAllScopes => ("Fold all scopes and clusters", PLAIN, Key::OpenBracket),
            ZoomIn => ("Zoom in", PLAIN, Key::Equals),
            ZoomOut => ("Zoom out", PLAIN, Key::Minus),
            ZoomToFit => ("Zoom to fit", PLAIN, Key::F),
            ZoomToSelection => ("Zoom to the selection", PLAIN, Key::Num1),
            ShowKeys => ("Keys and mouse", PLAIN, Key::F1),
            _ => return None,
        };
        Some(Binding { label, shortcut: KeyboardShortcut::new(modifiers, key) })
    }

    pub fn label(&self) -> &'static str {
        self.binding().map_or("", |binding| binding.label)
    }

    fn shortcut(&self) -> Option<KeyboardShortcut> {
        self.binding().map(|binding| binding.shortcut)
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
}

/// The commands whose keys or mouse buttons were pressed. Bare keys give way while the user types.
pub fn pressed(ctx: &Context, is_typing: bool) -> Vec<Command> {
    let mut commands = Vec::new();
    for (button, command) in MOUSE_BUTTONS {
        if ctx.input(|input| input.pointer.button_pressed(button)) {
            commands.push(command);
        }
    }
    // The system turns Ctrl+C into an event of its own.
    if !is_typing && ctx.input(|input| input.events.contains(&Event::Copy)) {
        commands.push(CopyName);
    }
    for (KeyboardShortcut { modifiers, logical_key }, command) in shortcuts() {
        let is_for_text_field = is_typing && (!modifiers.command || matches!(command, CopyName | Pan(_)));
        // Space presses the button that has the focus.
        let is_for_button = *command == ToggleAutoplay && ctx.memory(|memory| memory.focused().is_some());
        if is_for_text_field || is_for_button {
            continue;
        }
        let presses = ctx.input_mut(|input| input.count_and_consume_key(modifiers, logical_key));
        commands.extend(std::iter::repeat_n(command.clone(), presses));
    }
    commands
}

/// All shortcuts, in the order in which they are tried.
fn shortcuts() -> Vec<(KeyboardShortcut, &'static Command)> {
    let mut shortcuts: Vec<_> = listed().filter_map(|command| Some((command.shortcut()?, command))).collect();
    // egui lets a shortcut match with an extra Shift or Alt, so the shortcuts that have Shift or Alt go first.
    shortcuts.sort_by_key(|(shortcut, _)| !shortcut.modifiers.shift && !shortcut.modifiers.alt);
    for (key, command) in &SECOND_KEYS {
        shortcuts.push((KeyboardShortcut::new(PLAIN, *key), command));
    }
    shortcuts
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
