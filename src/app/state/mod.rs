//! What the window knows. Nothing here starts a thread, sends a command or draws.

pub mod analysis;
mod camera;
mod colouring;
mod cost;
mod dialogs;
mod document;
mod export_device;
mod framing;
mod link;
mod notice;
mod preferences;
mod presentation;
mod prompt;
pub mod query;
pub mod saved_view;
mod settings_form;
pub mod targets;
mod transition;
mod viewport;
mod window_state;

pub use self::{
    analysis::{Analysis, AnalysisError},
    camera::Camera,
    colouring::Colouring,
    cost::Cost,
    dialogs::Palette,
    document::{Document, Outcome, Piece, Place, Selection, Showing},
    export_device::ExportDevice,
    framing::Aim,
    link::Link,
    notice::Notice,
    preferences::{Preferences, Side},
    prompt::{Prompt, Purpose},
    settings_form::SettingsForm,
    transition::Transition,
    viewport::{PlacedScene, SceneRequest, Viewport},
    window_state::{Session, WindowState},
};
