//! The checkbox of a pass, which both kinds of page have.

use egui::Ui;

use crate::{
    app::style::widgets::checkbox_ui,
    engine::{driver::Config, passes::pass::Pass},
};

/// Switches a pass on or off.
pub fn pass_switch_ui(ui: &mut Ui, config: &mut Config, pass: &'static Pass, text: &str) {
    let mut is_on = config.passes.contains(&pass);
    if checkbox_ui(ui, &mut is_on, text).changed() {
        config.toggle(pass);
    }
}
