//! The checkboxes that both kinds of page use.

use egui::{Response, TextWrapMode, Ui};

use crate::engine::{driver::Config, passes::pass::Pass};

/// Switches a pass on or off.
pub fn pass_switch_ui(ui: &mut Ui, config: &mut Config, pass: &'static Pass, text: &str) {
    let mut is_on = config.passes.contains(&pass);
    if checkbox_ui(ui, &mut is_on, text).changed() {
        config.toggle(pass);
    }
}

/// A checkbox with square corners, whose text does not wrap.
pub fn checkbox_ui(ui: &mut Ui, value: &mut bool, text: &str) -> Response {
    // In a grid, a plain scope would take all the height that is left.
    let line = ui.horizontal(|ui| {
        let widgets = &mut ui.visuals_mut().widgets;
        for widget in [&mut widgets.inactive, &mut widgets.hovered, &mut widgets.active] {
            widget.corner_radius = 2.into();
        }
        ui.style_mut().wrap_mode = Some(TextWrapMode::Extend);
        ui.checkbox(value, text)
    });
    line.inner
}
