//! Colours, type and spacing, by meaning. Panels hold no literals of their own.

use std::{cell::Cell, sync::Arc};

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, FontTweak, Stroke, Style, TextStyle,
    Theme, Visuals, epaint::text::VariationCoords, style::ScrollStyle, vec2,
};

use crate::engine::{infer::Layout, trace::Change};

pub static TEXT_FONT: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/fonts/InterVariable.ttf"));
pub static MONOSPACE_FONT: &[u8] =
    include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/fonts/JetBrainsMonoVariable.ttf"));

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

thread_local! {
    /// Each thread that draws has its own theme: the UI thread, and any that exports a picture.
    static IS_LIGHT: Cell<bool> = const { Cell::new(false) };
}

/// Makes the colours those of the context's theme. Call it at the start of each frame.
pub fn follow(ctx: &Context) {
    IS_LIGHT.set(ctx.theme() == Theme::Light);
}

pub fn is_light() -> bool {
    IS_LIGHT.get()
}

fn pick([dark, light]: [u32; 2]) -> Color32 {
    rgb(if is_light() { light } else { dark })
}

macro_rules! colors {
    ($($(#[$doc:meta])* $name:ident $dark:literal $light:literal,)*) => {
        $($(#[$doc])* pub fn $name() -> Color32 { pick([$dark, $light]) })*
    };
}

// Dark, then light. The colours of the changes differ in blue and in lightness, which red-green blindness leaves intact.
colors! {
    canvas 0x12151b 0xf6f7f9,
    panel 0x191d25 0xeceef2,
    card 0x232834 0xffffff,
    hovered 0x2b3242 0xe1e6ee,
    current 0x203052 0xd2e0fa,
    /// Behind a caption.
    lesson 0x1b2638 0xe2ebfb,
    border 0x2a303d 0xd5d9e1,
    outline 0x3b4456 0xb4bcca,
    /// A box that is too small for its name.
    zoomed_out_box 0x4a5469 0xb0b8c7,
    text 0xe6e9ef 0x1a1f29,
    muted 0x9aa3b5 0x4d5769,
    faint 0x8089a0 0x626c7e,
    link 0x7ab8ff 0x1257b8,
    primary 0x2f74e8 0x2466d6,
    added 0x45d6b0 0x00775f,
    removed 0xf5745f 0xa81e0c,
    changed 0xf7cf4f 0x856200,
    transpose 0xc9a7ff 0x7b45cf,
    edge 0x7c8598 0x7a8496,
    /// An edge that has the batch axis.
    batch 0x4fd1d9 0x007a8a,
    /// What runs once for each element.
    wrapper 0xc9a7ff 0x7b45cf,
    /// An edge that closes a loop.
    looping 0xe58fc9 0xb03a8c,
    channels_first 0x5aa7ff 0x1f6fd6,
    /// Only for regions: an edge in this layout is plain.
    channels_last 0xe58fc9 0xb03a8c,
    /// A node that a clustering pass takes, and a cluster that it goes on to dissolve.
    candidate 0x9db4d6 0x5b7399,
    evidence 0xffe066 0xd98500,
}

/// Translucent, so that nested frames stand out more.
pub fn frame() -> Color32 {
    if is_light() { Color32::from_black_alpha(5) } else { Color32::from_rgba_premultiplied(5, 6, 8, 9) }
}

/// None of these is near the colour of a change.
const CLUSTER_COLORS: [[u32; 2]; 4] =
    [[0x3fc4e0, 0x00789b], [0xb392ff, 0x7446d0], [0x6ea8ff, 0x2a62c9], [0xb5d96a, 0x567a10]];
/// There are this many colours that can be told apart.
pub const CATEGORIES: usize = 7;
/// Okabe and Ito's colours for the colour-blind. On a light background the yellow is darker.
const CATEGORY_COLORS: [[u32; 2]; CATEGORIES] = [
    [0x56b4e9, 0x56b4e9],
    [0xe69f00, 0xe69f00],
    [0x009e73, 0x009e73],
    [0xf0e442, 0x8f8700],
    [0xcc79a7, 0xcc79a7],
    [0x0072b2, 0x0072b2],
    [0xd55e00, 0xd55e00],
];

pub fn of_category(index: usize) -> Color32 {
    pick(CATEGORY_COLORS[index % CATEGORIES])
}

pub const HEATS: usize = 4;
/// From cool to hot. They also get lighter on a dark ground, and darker on a light one.
const HEAT_COLORS: [[u32; 2]; HEATS] =
    [[0x4a6fb5, 0x8fb0e6], [0x9a6fd0, 0xa274d6], [0xf0709a, 0xd1387a], [0xffc24d, 0x9c1c0c]];

pub fn of_heat(level: usize) -> Color32 {
    pick(HEAT_COLORS[level.min(HEATS - 1)])
}

pub const ROW_HEIGHT: f32 = 27.0;
pub const PADDING: f32 = 14.0;
pub const RADIUS: u8 = 6;

// Font sizes.
pub const BODY: f32 = 13.5;
pub const SMALL: f32 = 11.5;
pub const HEADING: f32 = 17.0;

pub fn of_change(change: Change) -> Color32 {
    match change {
        Change::Added => added(),
        Change::Removed => removed(),
        Change::Changed => changed(),
    }
}

pub fn of_region(layout: Layout) -> Color32 {
    if layout == Layout::ChannelsFirst { channels_first() } else { channels_last() }
}

pub fn of_cluster(index: usize) -> Color32 {
    pick(CLUSTER_COLORS[index % CLUSTER_COLORS.len()])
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
    ctx.set_fonts(fonts());
    ctx.options_mut(|options| options.input_options.scroll_zoom_speed = 1.0 / 500.0);
    for theme in [Theme::Light, Theme::Dark] {
        IS_LIGHT.set(theme == Theme::Light);
        ctx.style_mut_of(theme, |style| {
            set_sizes(style);
            set_colors(&mut style.visuals);
        });
    }
}

fn fonts() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let fallbacks = fonts.families[&FontFamily::Proportional].clone();
    for (name, family, bytes, weight) in [
        ("regular", FontFamily::Proportional, TEXT_FONT, 400.0),
        (BOLD, FontFamily::Name(BOLD.into()), TEXT_FONT, 620.0),
        ("mono", FontFamily::Monospace, MONOSPACE_FONT, 400.0),
    ] {
        let tweak = FontTweak { coords: VariationCoords::new([(b"wght", weight)]), ..FontTweak::default() };
        fonts.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes).tweak(tweak)));
        fonts.families.insert(family, [name.to_owned()].into_iter().chain(fallbacks.clone()).collect());
    }
    fonts
}

fn set_sizes(style: &mut Style) {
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
    // The scroll bar is always there, to show that a list goes on.
    style.spacing.scroll = ScrollStyle {
        floating_allocated_width: 0.0,
        dormant_handle_opacity: 1.0,
        floating_width: 4.0,
        dormant_background_opacity: 0.0,
        ..ScrollStyle::thin()
    };
    // Fades cost a dozen whole frames each, which shows where drawing is done in software.
    style.animation_time = 0.0;
    style.interaction.selectable_labels = false;
}

fn set_colors(visuals: &mut Visuals) {
    visuals.panel_fill = panel();
    visuals.window_fill = panel();
    visuals.extreme_bg_color = card();
    visuals.window_stroke = Stroke::new(1.0, outline());
    visuals.hyperlink_color = link();
    visuals.selection.bg_fill = current();
    visuals.selection.stroke = Stroke::new(1.0, link());
    // Hinting is set up anew for each font size, which takes several frames' time whenever the zoom reaches a new size.
    visuals.text_options.font_hinting = false;
    visuals.weak_text_color = Some(faint());

    let widgets = &mut visuals.widgets;
    for (widget, fill) in [
        (&mut widgets.noninteractive, panel()),
        (&mut widgets.inactive, card()),
        (&mut widgets.hovered, hovered()),
        (&mut widgets.active, outline()),
        (&mut widgets.open, hovered()),
    ] {
        widget.weak_bg_fill = fill;
        widget.bg_fill = outline();
        widget.fg_stroke.color = text();
        widget.corner_radius = CornerRadius::same(RADIUS);
        widget.expansion = 0.0;
    }
    widgets.noninteractive.bg_stroke.color = border();
    widgets.hovered.bg_stroke.color = outline();
}

#[cfg(test)]
mod tests {
    use egui::Rgba;
    use itertools::Itertools;

    use super::*;

    fn luminance(color: Color32) -> f32 {
        let color = Rgba::from(color);
        0.2126 * color.r() + 0.7152 * color.g() + 0.0722 * color.b()
    }

    #[test]
    fn text_has_the_contrast_that_wcag_asks_in_both_themes() {
        for is_light in [false, true] {
            IS_LIGHT.set(is_light);
            let inks = [text(), muted(), faint(), link(), added(), removed(), changed()];
            for (ink, background) in inks.into_iter().cartesian_product([canvas(), panel()]) {
                let [a, b] = [ink, background].map(|color| luminance(color) + 0.05);
                assert!(a.max(b) / a.min(b) >= 4.5, "{ink:?} on {background:?}");
            }
        }
    }
}
