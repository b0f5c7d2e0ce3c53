//! Which of the shapes that a file states are trusted.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The declared and `--feed` shapes, and the recorded ones where no rule knows better.
    Declared,
    /// Only what TensorFlow enforces in every run: no recorded or `--feed` shape, and no shape that a variable, a
    /// branch or a loop merely declares. Only these shapes may become constants in the graph.
    Proven,
    /// Grappler's: recorded shapes do not count, ranks also flow backwards, and feeds count only if trusted.
    Grappler { trust_feeds: bool },
}

impl View {
    pub fn is_grapplers(self) -> bool {
        matches!(self, Self::Grappler { .. })
    }
}
