//! Keeps the tree that a screen reader gets sound.

use egui::{Context, FullOutput, Plugin};

/// For one frame, egui reports the focus on a widget that vanished just as the keyboard reached it. AccessKit panics on that.
pub struct FocusGuard;

impl Plugin for FocusGuard {
    fn debug_name(&self) -> &'static str {
        "focus guard"
    }

    fn output_hook(&mut self, _: &Context, output: &mut FullOutput) {
        if let Some(update) = &mut output.platform_output.accesskit_update
            && let Some(tree) = &update.tree
            && update.nodes.iter().all(|(id, _)| *id != update.focus)
        {
            update.focus = tree.root;
        }
    }
}
