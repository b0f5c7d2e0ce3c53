//! An SVG picture as pixels, in the window's own fonts.

use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg,
    usvg::fontdb,
};

use crate::app::style::theme;

const SHARPEST: f32 = 2.0;
/// Viewers give up not far above these.
const MOST_PIXELS: f32 = 64e6;
const LONGEST_SIDE: f32 = 32_000.0;
const READABLE: f32 = 0.6;

#[derive(Debug, thiserror::Error)]
pub enum PngError {
    #[error(transparent)]
    Svg(#[from] usvg::Error),
    #[error("it has no size")]
    NoSize,
    /// resvg does not export the encoder's error type.
    #[error(transparent)]
    Encode(Box<dyn std::error::Error + Send + Sync>),
}

/// Also returns a warning.
pub fn encode(svg: &str) -> Result<(Vec<u8>, Option<String>), PngError> {
    let mut fonts = fontdb::Database::new();
    for bytes in [theme::TEXT_FONT, theme::MONOSPACE_FONT] {
        fonts.load_font_data(bytes.to_vec());
    }
    let fonts = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let (width, height) = (tree.size().width(), tree.size().height());
    let scale = SHARPEST.min((MOST_PIXELS / (width * height)).sqrt()).min(LONGEST_SIDE / width.max(height));
    let [columns, rows] = [width, height].map(|length| (length * scale).max(1.0) as u32);
    let mut pixels = Pixmap::new(columns, rows).ok_or(PngError::NoSize)?;
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixels.as_mut());
    let warning = format!(
        "the picture is shrunk to {:.0}% to fit a PNG, so its names cannot be read; .svg has no such limit",
        scale * 100.0
    );
    Ok((pixels.encode_png().map_err(|error| PngError::Encode(error.into()))?, (scale < READABLE).then_some(warning)))
}

/// The window's own.
pub fn icon() -> Option<egui::IconData> {
    let svg = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/icon.svg"));
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &usvg::Resolvers::default()).ok()?;
    let (width, height) = tree.size().to_int_size().dimensions();
    let mut pixels = Pixmap::new(width, height)?;
    resvg::render(&tree, Transform::identity(), &mut pixels.as_mut());
    Some(egui::IconData { rgba: pixels.take_demultiplied(), width, height })
}
