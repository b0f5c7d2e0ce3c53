//! An SVG picture as pixels, in the window's own fonts.

use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg,
    usvg::fontdb,
};

use super::Encoded;
use crate::app::style::theme;

/// Pixels for each point, where the limits allow it.
const BEST_SCALE: f32 = 2.0;
const MIN_READABLE_SCALE: f32 = 0.6;
/// Image viewers give up not far above these two limits.
const MAX_PIXELS: f32 = 64e6;
const MAX_SIDE: f32 = 32_000.0;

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

pub(super) fn encode(svg: &str) -> Result<Encoded, PngError> {
    let tree = parse_with_fonts(svg)?;
    let width = tree.size().width();
    let height = tree.size().height();
    let scale = BEST_SCALE.min((MAX_PIXELS / (width * height)).sqrt()).min(MAX_SIDE / width.max(height));
    let in_pixels = |length: f32| (length * scale).max(1.0) as u32;
    let mut pixels = Pixmap::new(in_pixels(width), in_pixels(height)).ok_or(PngError::NoSize)?;
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixels.as_mut());

    let mut encoded = Encoded::new(pixels.encode_png().map_err(|error| PngError::Encode(error.into()))?);
    if scale < MIN_READABLE_SCALE {
        encoded.warning = Some(format!(
            "the picture is shrunk to {:.0}% to fit a PNG, so its names cannot be read; .svg has no such limit",
            scale * 100.0
        ));
    }
    Ok(encoded)
}

fn parse_with_fonts(svg: &str) -> Result<usvg::Tree, usvg::Error> {
    let mut fonts = fontdb::Database::new();
    for bytes in [theme::TEXT_FONT, theme::MONOSPACE_FONT] {
        fonts.load_font_data(bytes.to_vec());
    }
    let fonts = usvg::FontdbResolver::new(|| fonts);
    let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
    usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)
}

/// The window's icon.
pub fn icon() -> Option<egui::IconData> {
    let svg = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/icon.svg"));
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &usvg::Resolvers::default()).ok()?;
    let (width, height) = tree.size().to_int_size().dimensions();
    let mut pixels = Pixmap::new(width, height)?;
    resvg::render(&tree, Transform::identity(), &mut pixels.as_mut());
    Some(egui::IconData { rgba: pixels.take_demultiplied(), width, height })
}
