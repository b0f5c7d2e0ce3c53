//! Choosing from a list with the arrow keys, while a text field has the focus.

use egui::{Key, Modifiers, Ui};

#[derive(Clone, Copy, Default)]
pub struct Arrows {
    down: bool,
    up: bool,
}

impl Arrows {
    /// Takes the key presses, so that the text field does not get them.
    pub fn consume(ui: &Ui) -> Self {
        ui.input_mut(|input| Self {
            down: input.consume_key(Modifiers::NONE, Key::ArrowDown),
            up: input.consume_key(Modifiers::NONE, Key::ArrowUp),
        })
    }

    pub fn is_any_pressed(self) -> bool {
        self.down || self.up
    }

    /// The row that is chosen after the key presses, in a list of `count` rows.
    pub fn moved(self, mut chosen: usize, count: usize) -> usize {
        if self.down {
            chosen += 1;
        }
        if self.up {
            chosen = chosen.saturating_sub(1);
        }
        chosen.min(count.saturating_sub(1))
    }
}
