//! How the window looks: its theme, the widgets that send no command, and names shortened for display.

pub mod names;
pub mod row;
pub mod theme;
pub mod widgets;
