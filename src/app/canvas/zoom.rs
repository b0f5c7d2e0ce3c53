//! What can still be read at a given zoom.

/// Below this zoom a box is only a colour: it has no title, stripe or badge, and edges have no arrowheads or dashes.
pub const MIN_DETAIL_ZOOM: f32 = 0.36;
const MIN_FONT_SIZE: f32 = 6.5;

/// A font's size on the screen, or `None` if the text is too small to read.
///
/// Sizes are rounded to half points, because each new size costs a new set of glyphs.
pub fn font_size(size: f32, zoom: f32) -> Option<f32> {
    let rounded = (size * zoom * 2.0).round() / 2.0;
    (rounded >= MIN_FONT_SIZE).then_some(rounded)
}
