//! egui's shapes as SVG. All text that comes from a model passes through [`escaped`].

use std::{fmt, fmt::Display};

use egui::{
    Color32, FontId, Pos2, Rect, Shape, Stroke, StrokeKind,
    epaint::{CircleShape, ColorMode, CubicBezierShape, PathShape, PathStroke, RectShape, TextShape, text::PlacedRow},
};
use itertools::Itertools;

use crate::app::{
    canvas::print::{Hotspot, Sheet},
    style::theme,
};

pub const FONTS: &str = "Inter, 'Inter Variable', 'Helvetica Neue', Arial, sans-serif";
const MONO_FONTS: &str = "'JetBrains Mono', Menlo, Consolas, monospace";

pub fn document(sheet: Sheet, title: &str) -> String {
    let width = Length(sheet.size.x);
    let height = Length(sheet.size.y);
    let start = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONTS}" xml:space="preserve"><title>{}</title>"#,
        escaped(title)
    );
    let end = "</svg>\n".to_owned();
    [start].into_iter().chain(elements(sheet)).chain([end]).join("\n")
}

/// What stands between `<svg>` and `</svg>`, in pieces that two similar sheets share.
pub fn elements(sheet: Sheet) -> Vec<String> {
    let whole = Rect::from_min_size(Pos2::ZERO, sheet.size);
    let mut elements =
        vec![format!("<rect {}{}/>", rect_attributes(whole), color_attributes("fill", sheet.background))];
    for (clip, shapes) in &sheet.shapes.into_iter().chunk_by(|clipped| clipped.clip_rect.intersect(whole)) {
        // A nested `<svg>` clips what is in it.
        let view_box = format!("{} {}", point(clip.min), point(clip.size().to_pos2()));
        elements.push(format!(r#"<svg {} viewBox="{view_box}">"#, rect_attributes(clip)));
        let shapes = shapes.map(|clipped| clipped.shape).collect_vec();
        elements.extend(shapes.chunk_by(are_segments_of_one_line).filter_map(element));
        elements.push("</svg>".to_owned());
    }
    elements.extend(sheet.hotspots.iter().map(hotspot_element));
    elements
}

/// A dashed line is many segments, and makes one path.
fn are_segments_of_one_line(a: &Shape, b: &Shape) -> bool {
    match (a, b) {
        (Shape::LineSegment { stroke: a, .. }, Shape::LineSegment { stroke: b, .. }) => a == b,
        _ => false,
    }
}

/// `shapes` is one shape, or the segments of one line.
fn element(shapes: &[Shape]) -> Option<String> {
    match shapes.first()? {
        Shape::LineSegment { stroke, .. } => Some(segments_element(shapes, *stroke)),
        Shape::Path(path) => Some(path_element(path)),
        Shape::CubicBezier(curve) => Some(curve_element(curve)),
        Shape::Circle(circle) => Some(circle_element(circle)),
        Shape::Rect(rect) => Some(rect_element(rect)),
        Shape::Text(text) => Some(text.galley.rows.iter().filter_map(|row| text_element(text, row)).collect()),
        // The canvas paints no other shape into a file.
        _ => None,
    }
}

fn segments_element(segments: &[Shape], stroke: Stroke) -> String {
    let path = fmt::from_fn(|f| {
        for segment in segments {
            if let Shape::LineSegment { points: [from, to], .. } = segment {
                write!(f, "M{}L{}", point(*from), point(*to))?;
            }
        }
        Ok(())
    });
    format!(r#"<path d="{path}"{}/>"#, style_attributes(Color32::TRANSPARENT, stroke))
}

fn path_element(path: &PathShape) -> String {
    let points = path.points.iter().copied().map(point).format(" ");
    let close = if path.closed { "Z" } else { "" };
    format!(r#"<path d="M{points}{close}"{}/>"#, style_attributes(path.fill, solid_stroke(&path.stroke)))
}

fn curve_element(curve: &CubicBezierShape) -> String {
    let [start, first_control, second_control, end] = curve.points.map(point);
    let style = style_attributes(curve.fill, solid_stroke(&curve.stroke));
    format!(r#"<path d="M{start}C{first_control} {second_control} {end}"{style}/>"#)
}

fn circle_element(circle: &CircleShape) -> String {
    let [x, y, radius] = [circle.center.x, circle.center.y, circle.radius].map(Length);
    format!(r#"<circle cx="{x}" cy="{y}" r="{radius}"{}/>"#, style_attributes(circle.fill, circle.stroke))
}

fn rect_element(shape: &RectShape) -> String {
    // SVG centres a stroke on the outline, so the outline moves for a stroke on one side of it.
    let outwards = match shape.stroke_kind {
        StrokeKind::Inside => -0.5 * shape.stroke.width,
        StrokeKind::Middle => 0.0,
        StrokeKind::Outside => 0.5 * shape.stroke.width,
    };
    let rect = rect_attributes(shape.rect.expand(outwards));
    let radius = Length((shape.corner_radius.average() + outwards).max(0.0));
    format!(r#"<rect {rect} rx="{radius}"{}/>"#, style_attributes(shape.fill, shape.stroke))
}

/// One line of text, held to the width that it has here, so that another font does not run out of its box.
fn text_element(shape: &TextShape, row: &PlacedRow) -> Option<String> {
    let format = &shape.galley.job.sections.first()?.format;
    let first = row.glyphs.first()?;
    let last = row.glyphs.iter().rfind(|glyph| !glyph.chr.is_whitespace())?;
    let start = shape.pos + row.pos.to_vec2() + first.pos.to_vec2();
    let [x, y, size, width] = [start.x, start.y, format.font_id.size, last.max_x() - first.pos.x].map(Length);
    let font = font_attribute(&format.font_id);
    let fill = color_attributes("fill", format.color);
    let text = escaped(row.text().trim_end());
    Some(format!(
        r#"<text x="{x}" y="{y}" font-size="{size}"{font}{fill} textLength="{width}" lengthAdjust="spacingAndGlyphs">{text}</text>"#
    ))
}

/// An invisible rectangle with a tooltip.
fn hotspot_element(hotspot: &Hotspot) -> String {
    let rect = rect_attributes(hotspot.rect);
    let nodes = hotspot.nodes.iter().map(|id| id.index()).format(" ");
    let tooltip = escaped(&hotspot.tooltip);
    format!(r#"<rect {rect} rx="7" fill-opacity="0" data-nodes="{nodes}"><title>{tooltip}</title></rect>"#)
}

/// XML has no way to hold most control characters, so they become the replacement character.
fn escaped(raw: &str) -> String {
    let is_illegal = |c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&raw.replace(is_illegal, "\u{fffd}")).into_owned()
}

/// Prints to a tenth of a point.
struct Length(f32);

impl Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let tenths = (self.0 * 10.0).round() as i64;
        if tenths % 10 == 0 {
            return write!(f, "{}", tenths / 10);
        }
        let sign = if tenths < 0 { "-" } else { "" };
        write!(f, "{sign}{}.{}", tenths.abs() / 10, tenths.abs() % 10)
    }
}

fn point(at: Pos2) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{} {}", Length(at.x), Length(at.y)))
}

fn rect_attributes(rect: Rect) -> impl Display {
    let [x, y, width, height] = [rect.left(), rect.top(), rect.width().max(0.0), rect.height().max(0.0)].map(Length);
    fmt::from_fn(move |f| write!(f, r#"x="{x}" y="{y}" width="{width}" height="{height}""#))
}

fn font_attribute(font: &FontId) -> String {
    if *font == theme::mono(font.size) {
        format!(r#" font-family="{MONO_FONTS}""#)
    } else if *font == theme::bold(font.size) {
        r#" font-weight="600""#.to_owned()
    } else {
        String::new()
    }
}

/// `name` is `fill` or `stroke`.
fn color_attributes(name: &str, color: Color32) -> impl Display {
    fmt::from_fn(move |f| {
        let [red, green, blue, alpha] = color.to_srgba_unmultiplied();
        if alpha == 0 {
            return write!(f, r#" {name}="none""#);
        }
        write!(f, r##" {name}="#{red:02x}{green:02x}{blue:02x}""##)?;
        if alpha < u8::MAX {
            write!(f, r#" {name}-opacity="{:.3}""#, f32::from(alpha) / 255.0)?;
        }
        Ok(())
    })
}

fn style_attributes(fill: Color32, stroke: Stroke) -> impl Display {
    fmt::from_fn(move |f| {
        write!(f, "{}", color_attributes("fill", fill))?;
        if !stroke.is_empty() {
            write!(f, r#"{} stroke-width="{}""#, color_attributes("stroke", stroke.color), Length(stroke.width))?;
        }
        Ok(())
    })
}

fn solid_stroke(stroke: &PathStroke) -> Stroke {
    match stroke.color {
        ColorMode::Solid(color) => Stroke::new(stroke.width, color),
        ColorMode::UV(_) => Stroke::NONE,
    }
}
