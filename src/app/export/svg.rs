//! egui's shapes as SVG. All text from a file passes through [`text`] here.

use std::{
    fmt,
    fmt::{Display, Write},
};

use egui::{
    Color32, Pos2, Rect, Shape, Stroke, StrokeKind,
    epaint::{ColorMode, PathStroke, TextShape},
};
use itertools::Itertools;

use crate::app::{
    canvas::print::{Hotspot, Sheet},
    style::theme,
};

pub const FONTS: &str = "Inter, 'Inter Variable', 'Helvetica Neue', Arial, sans-serif";
const MONO_FONTS: &str = "'JetBrains Mono', Menlo, Consolas, monospace";

/// XML has no way to hold most control characters.
pub fn text(raw: &str) -> String {
    let is_illegal = |c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&raw.replace(is_illegal, "\u{fffd}")).into_owned()
}

/// To a tenth of a point.
struct Length(f32);

impl Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 * 10.0).round() as i64 {
            tenths if tenths % 10 == 0 => write!(f, "{}", tenths / 10),
            tenths => write!(f, "{}{}.{}", if tenths < 0 { "-" } else { "" }, tenths.abs() / 10, tenths.abs() % 10),
        }
    }
}

fn point(at: &Pos2) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{} {}", Length(at.x), Length(at.y)))
}

fn place(rect: Rect) -> impl Display {
    let [x, y, width, height] = [rect.left(), rect.top(), rect.width().max(0.0), rect.height().max(0.0)].map(Length);
    fmt::from_fn(move |f| write!(f, r#"x="{x}" y="{y}" width="{width}" height="{height}""#))
}

fn paint(attribute: &str, color: Color32) -> impl Display {
    fmt::from_fn(move |f| match color.to_srgba_unmultiplied() {
        [.., 0] => write!(f, r#" {attribute}="none""#),
        [r, g, b, 255] => write!(f, r##" {attribute}="#{r:02x}{g:02x}{b:02x}""##),
        [r, g, b, a] => {
            write!(f, r##" {attribute}="#{r:02x}{g:02x}{b:02x}" {attribute}-opacity="{:.3}""##, f32::from(a) / 255.0)
        }
    })
}

fn style(fill: Color32, stroke: Stroke) -> impl Display {
    fmt::from_fn(move |f| match stroke.is_empty() {
        true => paint("fill", fill).fmt(f),
        false => write!(
            f,
            r#"{}{} stroke-width="{}""#,
            paint("fill", fill),
            paint("stroke", stroke.color),
            Length(stroke.width)
        ),
    })
}

fn solid(stroke: &PathStroke) -> Stroke {
    if let ColorMode::Solid(color) = stroke.color { Stroke::new(stroke.width, color) } else { Stroke::NONE }
}

/// Each line is held to the width that it has here, so that another font does not run out of its box.
fn lines(shape: &TextShape) -> impl Iterator<Item = String> {
    shape.galley.rows.iter().filter_map(|row| {
        let (format, first) = (&shape.galley.job.sections.first()?.format, row.glyphs.first()?);
        let last = row.glyphs.iter().rfind(|glyph| !glyph.chr.is_whitespace())?;
        let (start, size) = (shape.pos + row.pos.to_vec2() + first.pos.to_vec2(), format.font_id.size);
        let face = match &format.font_id {
            font if *font == theme::mono(size) => format!(r#" font-family="{MONO_FONTS}""#),
            font if *font == theme::bold(size) => r#" font-weight="600""#.to_owned(),
            _ => String::new(),
        };
        let [x, y, size, width] = [start.x, start.y, size, last.max_x() - first.pos.x].map(Length);
        let (fill, words) = (paint("fill", format.color), text(row.text().trim_end()));
        Some(format!(r#"<text x="{x}" y="{y}" font-size="{size}"{face}{fill} textLength="{width}" lengthAdjust="spacingAndGlyphs">{words}</text>"#))
    })
}

fn add(shapes: &[Shape], elements: &mut Vec<String>) {
    let pen = |shape: &Shape| if let Shape::LineSegment { stroke, .. } = shape { Some(*stroke) } else { None };
    // A dashed line is many segments, and makes one path.
    for run in shapes.chunk_by(|a, b| pen(a).is_some() && pen(a) == pen(b)) {
        elements.push(match &run[0] {
            Shape::LineSegment { stroke, .. } => {
                let mut path = String::new();
                for shape in run {
                    if let Shape::LineSegment { points: [from, to], .. } = shape {
                        _ = write!(path, "M{}L{}", point(from), point(to));
                    }
                }
                format!(r#"<path d="{path}"{}/>"#, style(Color32::TRANSPARENT, *stroke))
            }
            Shape::Path(path) => {
                let (points, end) = (path.points.iter().map(point).format(" "), if path.closed { "Z" } else { "" });
                format!(r#"<path d="M{points}{end}"{}/>"#, style(path.fill, solid(&path.stroke)))
            }
            Shape::CubicBezier(curve) => {
                let (start, rest) = (point(&curve.points[0]), curve.points[1..].iter().map(point).format(" "));
                format!(r#"<path d="M{start}C{rest}"{}/>"#, style(curve.fill, solid(&curve.stroke)))
            }
            Shape::Circle(circle) => {
                let [x, y, radius] = [circle.center.x, circle.center.y, circle.radius].map(Length);
                format!(r#"<circle cx="{x}" cy="{y}" r="{radius}"{}/>"#, style(circle.fill, circle.stroke))
            }
            Shape::Rect(rect) => {
                let outwards = match rect.stroke_kind {
                    StrokeKind::Inside => -0.5,
                    StrokeKind::Middle => 0.0,
                    StrokeKind::Outside => 0.5,
                } * rect.stroke.width;
                let radius = Length((rect.corner_radius.average() + outwards).max(0.0));
                format!(
                    r#"<rect {} rx="{radius}"{}/>"#,
                    place(rect.rect.expand(outwards)),
                    style(rect.fill, rect.stroke)
                )
            }
            Shape::Text(shape) => lines(shape).collect(),
            // The canvas paints none of the others into a file.
            _ => continue,
        });
    }
}

/// What stands between `<svg>` and `</svg>`, in pieces that two similar sheets share.
pub fn elements(sheet: Sheet) -> Vec<String> {
    let all = Rect::from_min_size(Pos2::ZERO, sheet.size);
    let mut elements = vec![format!("<rect {}{}/>", place(all), paint("fill", sheet.background))];
    for (clip, shapes) in &sheet.shapes.into_iter().chunk_by(|clipped| clipped.clip_rect.intersect(all)) {
        elements.push(format!(
            r#"<svg {} viewBox="{} {}">"#,
            place(clip),
            point(&clip.min),
            point(&clip.size().to_pos2())
        ));
        add(&shapes.map(|clipped| clipped.shape).collect_vec(), &mut elements);
        elements.push("</svg>".to_owned());
    }
    elements.extend(sheet.hotspots.iter().map(|Hotspot { rect, tooltip, nodes }| {
        let nodes = nodes.iter().map(|id| id.index()).format(" ");
        format!(
            r#"<rect {} rx="7" fill-opacity="0" data-nodes="{nodes}"><title>{}</title></rect>"#,
            place(*rect),
            text(tooltip)
        )
    }));
    elements
}

pub fn document(sheet: Sheet, title: &str) -> String {
    let (width, height) = (Length(sheet.size.x), Length(sheet.size.y));
    let start = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FONTS}" xml:space="preserve"><title>{}</title>"#,
        text(title)
    );
    [start].into_iter().chain(elements(sheet)).chain(["</svg>\n".to_owned()]).join("\n")
}
