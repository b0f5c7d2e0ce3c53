//! Colours, type and spacing, by meaning. Panels hold no literals of their own.

use std::sync::Arc;

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak, Stroke, TextStyle, Theme,
    epaint::text::VariationCoords, style::ScrollStyle, vec2,
};

use crate::engine::trace::Change;

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const CANVAS: Color32 = rgb(0x12151b);
pub const PANEL: Color32 = rgb(0x191d25);
pub const CARD: Color32 = rgb(0x232834);
pub const HOVERED: Color32 = rgb(0x2b3242);
pub const CURRENT: Color32 = rgb(0x203052);
pub const BORDER: Color32 = rgb(0x2a303d);
pub const OUTLINE: Color32 = rgb(0x3b4456);
/// A box that is too small for its name.
pub const DISTANT: Color32 = rgb(0x4a5469);
/// Translucent, so that nested frames get lighter.
pub const FRAME: Color32 = Color32::from_rgba_premultiplied(5, 6, 8, 9);

pub const TEXT: Color32 = rgb(0xe6e9ef);
pub const MUTED: Color32 = rgb(0x9aa3b5);
pub const FAINT: Color32 = rgb(0x7a8396);
pub const LINK: Color32 = rgb(0x7ab8ff);
pub const PRIMARY: Color32 = rgb(0x2f74e8);

pub const ADDED: Color32 = rgb(0x4ccf8b);
pub const REMOVED: Color32 = rgb(0xf27070);
pub const CHANGED: Color32 = rgb(0xf2b34c);
pub const TRANSPOSE: Color32 = rgb(0xc9a7ff);
pub const EDGE: Color32 = rgb(0x7c8598);
/// An edge that has the batch axis.
pub const BATCH: Color32 = rgb(0x4fd1d9);
/// What runs once for each element.
pub const WRAPPER: Color32 = rgb(0xc9a7ff);
pub const CHANNELS_FIRST: Color32 = rgb(0x5aa7ff);

/// A node that a clustering pass takes, and a cluster that it goes on to dissolve.
pub const CANDIDATE: Color32 = rgb(0x9db4d6);
pub const EVIDENCE: Color32 = rgb(0xffe066);
/// None is near the colour of a change.
const CLUSTERS: [Color32; 4] = [rgb(0x3fd0d4), rgb(0xb392ff), rgb(0x6ea8ff), rgb(0xb5d96a)];

pub const ROW_HEIGHT: f32 = 27.0;
pub const PADDING: f32 = 14.0;
pub const RADIUS: u8 = 6;
pub const BODY: f32 = 13.5;
pub const SMALL: f32 = 11.5;
pub const HEADING: f32 = 17.0;

pub fn of_change(change: Change) -> Color32 {
    match change {
        Change::Added => ADDED,
        Change::Removed => REMOVED,
        Change::Changed => CHANGED,
    }
}

pub fn of_cluster(index: usize) -> Color32 {
    CLUSTERS[index % CLUSTERS.len()]
}

const BOLD: &str = "bold";

pub fn regular(size: f32) -> FontId {
    FontId::proportional(size)
}

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name(BOLD.into()))
}

pub fn mono(size: f32) -> FontId {
    FontId::monospace(size)
}

pub fn install(ctx: &Context) {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    for (name, family, bytes, weight) in [
        ("regular", FontFamily::Proportional, damascene_fonts_inter::INTER_VARIABLE, 400.0),
        (BOLD, FontFamily::Name(BOLD.into()), damascene_fonts_inter::INTER_VARIABLE, 620.0),
        ("mono", FontFamily::Monospace, damascene_fonts_jetbrains_mono::JETBRAINS_MONO_VARIABLE, 400.0),
    ] {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..FontTweak::default() };
        fonts.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes).tweak(tweak)));
        fonts.families.insert(family, [name.to_owned()].into_iter().chain(fallbacks.clone()).collect());
    }
    ctx.set_fonts(fonts);

    ctx.options_mut(|options| options.input_options.scroll_zoom_speed = 1.0 / 500.0);
    ctx.set_theme(Theme::Dark);
    ctx.style_mut_of(Theme::Dark, |style| {
        style.text_styles.extend([
            (TextStyle::Body, regular(BODY)),
            (TextStyle::Button, regular(BODY)),
            (TextStyle::Small, regular(SMALL)),
            (TextStyle::Monospace, mono(12.0)),
            (TextStyle::Heading, bold(HEADING)),
        ]);
        style.spacing.button_padding = vec2(10.0, 5.0);
        style.spacing.item_spacing = vec2(8.0, 6.0);
        style.spacing.interact_size.y = ROW_HEIGHT;
        // A bar that is always there is what shows that a list goes on.
        let (floating_allocated_width, dormant_handle_opacity) = (0.0, 1.0);
        style.spacing.scroll = ScrollStyle {
            floating_allocated_width,
            dormant_handle_opacity,
            floating_width: 4.0,
            dormant_background_opacity: 0.0,
            ..ScrollStyle::thin()
        };
        // Fades cost a dozen whole frames each, which shows where drawing is done in software.
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;

        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, CARD);
        (visuals.window_stroke, visuals.hyperlink_color) = (Stroke::new(1.0, OUTLINE), LINK);
        (visuals.selection.bg_fill, visuals.selection.stroke) = (CURRENT, Stroke::new(1.0, LINK));
        visuals.weak_text_color = Some(FAINT);
        let widgets = &mut visuals.widgets;
        for (widget, fill) in [
            (&mut widgets.noninteractive, PANEL),
            (&mut widgets.inactive, CARD),
            (&mut widgets.hovered, HOVERED),
            (&mut widgets.active, OUTLINE),
            (&mut widgets.open, HOVERED),
        ] {
            (widget.weak_bg_fill, widget.bg_fill, widget.fg_stroke.color) = (fill, OUTLINE, TEXT);
            (widget.corner_radius, widget.expansion) = (CornerRadius::same(RADIUS), 0.0);
        }
        widgets.noninteractive.bg_stroke.color = BORDER;
        widgets.hovered.bg_stroke.color = OUTLINE;
    });
}
