//! A remark's sentence, with the names in it shortened and made links.

use std::ops::Range;

use egui::{
    Color32, CursorIcon, Key, Sense, TextFormat, Ui, Vec2, WidgetInfo, WidgetType,
    text::{CCursor, LayoutJob},
};
use itertools::Itertools;

use crate::{
    app::{
        commands::{Command, Outbox},
        style::{
            names::{PROSE_NAME, function_name, node_name},
            theme,
            widgets::{card_ui, show_focus},
        },
    },
    engine::ir::{BodyId, Graph, split_port},
};

const LINE_SPACING: f32 = 1.4;

#[derive(Clone, Copy)]
pub struct TextStyle {
    pub size: f32,
    pub color: Color32,
}

/// A node or a function that a sentence names between backticks.
struct Mention<'a> {
    short_name: String,
    full_name: &'a str,
    on_click: Command,
}

impl<'a> Mention<'a> {
    fn find(graph: &'a Graph, body: Option<BodyId>, name: &str) -> Option<Self> {
        let in_function = if body.is_some() { graph.named_in(body, split_port(name).0) } else { None };
        let node =
            in_function.or_else(|| graph.find(name).map(|output| output.node)).or_else(|| graph.named_in_full(name));
        if let Some(id) = node {
            let short_name = node_name(graph, id, PROSE_NAME);
            return Some(Self { short_name, full_name: &graph[id].name, on_click: Command::GoTo(id) });
        }
        let function = graph.body_named(name)?;
        let short_name = function_name(name, PROSE_NAME);
        Some(Self { short_name, full_name: &graph.body(function).name, on_click: Command::Enter(function) })
    }
}

/// A card that holds one sentence about nodes of the main graph.
pub fn prose_card_ui(ui: &mut Ui, message: &str, graph: &Graph, outbox: &mut Outbox) {
    card_ui(ui, |ui| prose_ui(ui, message, theme::text(), graph, outbox));
}

/// A sentence about nodes of the main graph.
pub fn prose_ui(ui: &mut Ui, message: &str, color: Color32, graph: &Graph, outbox: &mut Outbox) {
    prose_in_ui(ui, message, color, graph, None, outbox);
}

/// A sentence about nodes of `body`.
pub fn prose_in_ui(
    ui: &mut Ui,
    message: &str,
    color: Color32,
    graph: &Graph,
    body: Option<BodyId>,
    outbox: &mut Outbox,
) {
    styled_prose_ui(ui, message, TextStyle { size: theme::BODY, color }, graph, body, outbox);
}

pub fn styled_prose_ui(
    ui: &mut Ui,
    message: &str,
    TextStyle { size, color }: TextStyle,
    graph: &Graph,
    body: Option<BodyId>,
    outbox: &mut Outbox,
) {
    let format = |color| TextFormat {
        line_height: Some((size * LINE_SPACING).round()),
        ..TextFormat::simple(theme::regular(size), color)
    };
    let mut job = LayoutJob::default();
    let mut links: Vec<(Range<usize>, Mention)> = Vec::new();
    for (index, part) in message.split('`').enumerate() {
        let is_quoted = index % 2 == 1;
        if is_quoted && let Some(mention) = Mention::find(graph, body, part) {
            let start = job.text.chars().count();
            job.append(&mention.short_name, 0.0, format(theme::link()));
            links.push((start..job.text.chars().count(), mention));
        } else {
            job.append(&unbreakable(part), 0.0, format(color));
        }
    }
    job.wrap.max_width = ui.available_width();
    let galley = ui.painter().layout_job(job);
    let (rect, response) = ui.allocate_exact_size(galley.size(), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, galley.text()));
    let pointed_char =
        response.hover_pos().map(|at| usize::from(galley.cursor_from_pos(at - rect.min - Vec2::X * 3.0).index));
    // Each name is also a widget of its own, for the Tab key and for screen readers.
    for (index, (chars, mention)) in links.iter().enumerate() {
        let [start, end] = [chars.start, chars.end].map(|char| galley.pos_from_cursor(CCursor::new(char)));
        let area = if start.top() == end.top() { start.union(end) } else { start.with_max_x(rect.width()) };
        let sense = Sense::focusable_noninteractive();
        // egui gives a tooltip the widget's id with a bare number.
        let link = ui.interact(area.translate(rect.min.to_vec2()), response.id.with(("name", index)), sense);
        link.widget_info(|| WidgetInfo::labeled(WidgetType::Link, true, format!("Go to {}", mention.short_name)));
        show_focus(ui, &link);
        if link.has_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            outbox.push(mention.on_click.clone());
        }
    }
    ui.painter().galley(rect.min, galley, color);

    if let Some(pointed_char) = pointed_char
        && let Some((_, mention)) = links.into_iter().find(|(chars, _)| chars.contains(&pointed_char))
    {
        let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(mention.full_name);
        if response.clicked() {
            outbox.push(mention.on_click);
        }
    }
}

/// Keeps a short list such as `[0, 3, 1, 2]`, or a size, on one line.
fn unbreakable(text: &str) -> String {
    let glue = |part: &str| match part.split_once(']') {
        Some((list, rest)) => format!("{}]{rest}", list.replace(' ', "\u{a0}")),
        None => part.to_owned(),
    };
    text.replace(" KiB", "\u{a0}KiB").replace(" MiB", "\u{a0}MiB").split('[').map(glue).join("[")
}
