//! How a pass declares its settings.
//!
//! A pass keeps them in a plain struct, and lists that struct's [`Field`]s once. `--set`, config files, environment
//! variables, the window's form and the manual's tables all work from that list.

mod field;
mod store;

pub use self::{
    field::{Assignments, Field, ProfileSlot, Setting, SettingKind, Variable},
    store::{AnySettings, PassSettings, SettingsByType, defaults},
};
