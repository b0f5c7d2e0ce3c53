//! The few pieces that every panel is built from.

use egui::{
    Align2, Color32, CursorIcon, FontId, Frame, Id, Margin, Painter, Pos2, Rect, Response, ScrollArea, Sense, Shape,
    Stroke, TextFormat, Ui, Vec2, WidgetInfo, WidgetType, pos2,
    text::{LayoutJob, TextWrapping},
    vec2,
};
use itertools::Itertools;

use super::{command::Command, theme};
use crate::{
    base::words,
    engine::{
        ir::{BodyId, Graph, LAYOUT_SUFFIX, NodeId, split_port},
        trace::Counts,
    },
};

/// A sentence has room for this much of a name, and so keeps its end.
const PROSE_NAME: usize = 40;

/// Where panels leave what the user asked for.
pub type Outbox = Vec<Command>;

/// One line, cut short with an ellipsis if it is wider than `width`.
pub fn one_line(text: &str, font: FontId, color: Color32, width: f32) -> LayoutJob {
    // The rest could never be seen, and a name can be very long.
    let mut job = LayoutJob::simple_singleline(text.chars().take(200).collect(), font, color);
    (job.wrap, job.break_on_newline) = (TextWrapping::truncate_at_width(width.max(1.0)), false);
    job
}

/// A node's name in about `most` characters, or else with what tells it apart in front.
///
/// First goes what only repeats the op, then the outer scopes. Two parts stay, since one is often just `BatchNorm`.
pub fn short_name(name: &str, op: &str, most: usize) -> String {
    let fits = |text: &str| text.chars().nth(most).is_none();
    if fits(name) {
        return name.to_owned();
    }
    let mut rest = name.strip_suffix(LAYOUT_SUFFIX).unwrap_or(name);
    // Without its op a name reads as its scope's, which is right only where the scope is one layer.
    let is_layer = |scope: &&str| {
        !["while", "cond"].iter().any(|word| scope.rsplit('/').next().is_some_and(|last| last.starts_with(word)))
    };
    let mut tails = rest.match_indices('/').map(|(at, _)| &rest[at + 1..]).filter(|tail| tail.contains('/'));
    if let Some(tail) = tails.find(|tail| fits(tail)).filter(|_| most >= PROSE_NAME) {
        return tail.to_owned();
    }
    rest = rest.strip_suffix(op).and_then(|scope| scope.strip_suffix('/')).filter(is_layer).unwrap_or(rest);
    let mut is_outermost = true;
    while let Some((_, inner)) =
        rest.split_once('/').filter(|(_, inner)| !fits(rest) && (is_outermost || inner.contains('/')))
    {
        (rest, is_outermost) = (inner, false);
    }
    if rest.is_empty() { name } else { rest }.to_owned()
}

pub fn node_name(graph: &Graph, id: NodeId, most: usize) -> String {
    short_name(&graph[id].name, graph[id].op.name(), most)
}

/// Without what Python puts before every function's name, and else by its end, which tells it apart.
pub fn function_name(name: &str, most: usize) -> String {
    let name = name.strip_prefix("__inference_").unwrap_or(name);
    let name = name.strip_prefix("Dataset_").unwrap_or(name);
    match name.char_indices().rev().nth(most.saturating_sub(2)).filter(|_| name.chars().count() > most) {
        Some((start, _)) => format!("…{}", &name[start..]),
        None => name.to_owned(),
    }
}

/// What to call a neighbour of the node named `of`: a converter by its kind, others without the scope that they share.
pub fn neighbour_name(name: &str, of: &str, most: usize) -> String {
    let kind = name.strip_suffix(LAYOUT_SUFFIX).and_then(|rest| rest.rsplit('-').next());
    let inside = || name.strip_prefix(&of[..=of.rfind('/')?]);
    kind.map_or_else(|| short_name(inside().unwrap_or(name), "", most), str::to_owned)
}

/// Keeps a short list such as `[0, 3, 1, 2]`, or a size, on one line.
fn unbreakable(text: &str) -> String {
    let glue = |part: &str| match part.split_once(']') {
        Some((list, rest)) => format!("{}]{rest}", list.replace(' ', "\u{a0}")),
        None => part.to_owned(),
    };
    text.replace(" KiB", "\u{a0}KiB").replace(" MiB", "\u{a0}MiB").split('[').map(glue).join("[")
}

pub fn section_ui(ui: &mut Ui, title: &str) {
    ui.add_space(14.0);
    let mut format = TextFormat::simple(theme::bold(theme::SMALL), theme::muted());
    format.extra_letter_spacing = 0.6;
    padded_ui(ui, |ui| ui.label(LayoutJob::single_section(title.to_uppercase(), format)));
    ui.add_space(5.0);
}

/// Panels have no margin of their own, so that rows can reach their edges.
pub fn padded_ui<R>(ui: &mut Ui, content: impl FnOnce(&mut Ui) -> R) -> R {
    Frame::new().inner_margin(Margin::symmetric(theme::PADDING as i8, 0)).show(ui, content).inner
}

/// Small print.
pub fn note_ui(ui: &mut Ui, text: &str) {
    ui.add_space(3.0);
    padded_ui(ui, |ui| ui.label(egui::RichText::new(text).small().color(theme::muted())));
}

pub fn card_ui(ui: &mut Ui, content: impl FnOnce(&mut Ui)) {
    padded_ui(ui, |ui| {
        Frame::new().fill(theme::card()).corner_radius(theme::RADIUS).inner_margin(Margin::symmetric(12, 10)).show(
            ui,
            |ui| {
                ui.set_width(ui.available_width());
                ui.spacing_mut().item_spacing.y = 6.0;
                content(ui);
            },
        );
    });
    ui.add_space(5.0);
}

pub fn triangle(middle: Pos2, radius: f32, is_open: bool, color: Color32) -> Shape {
    let corners = [vec2(-0.6, -0.9), vec2(0.9, 0.0), vec2(-0.6, 0.9)]
        .map(|corner| if is_open { -corner.rot90() } else { corner });
    Shape::convex_polygon(corners.map(|corner| middle + corner * radius).to_vec(), color, Stroke::NONE)
}

#[derive(Clone, Copy)]
pub enum Mark {
    Blank,
    Done,
    Open,
    Folded,
}

impl Mark {
    fn paint(self, painter: &Painter, middle: Pos2, color: Color32) {
        let tick = [vec2(-4.0, 0.5), vec2(-1.2, 3.2), vec2(4.2, -3.2)].map(|point| middle + point);
        painter.add(match self {
            Mark::Blank => Shape::Noop,
            Mark::Done => Shape::line(tick.to_vec(), Stroke::new(1.4, color)),
            Mark::Open | Mark::Folded => triangle(middle, 4.2, matches!(self, Mark::Open), color),
        });
    }
}

/// A clickable line across a panel: text on the left, figures on the right.
pub struct Row {
    text: String,
    font: FontId,
    color: Color32,
    mark: Option<Mark>,
    lead: &'static str,
    indent: f32,
    figures: Vec<(String, Color32)>,
    is_current: bool,
    sense: Sense,
}

impl Row {
    pub fn new(text: impl Into<String>) -> Self {
        let (font, color, sense) = (theme::regular(theme::BODY), theme::text(), Sense::CLICK);
        Self {
            text: text.into(),
            font,
            color,
            mark: None,
            lead: "",
            indent: 0.0,
            figures: Vec::new(),
            is_current: false,
            sense,
        }
    }

    pub fn color(self, color: Color32) -> Self {
        Self { color, ..self }
    }

    pub fn bold(self, is_bold: bool) -> Self {
        if is_bold { Self { font: theme::bold(theme::BODY), ..self } } else { self }
    }

    pub fn mark(self, mark: Mark) -> Self {
        Self { mark: Some(mark), ..self }
    }

    /// A short word before the text.
    pub fn lead(self, lead: &'static str) -> Self {
        Self { lead, ..self }
    }

    pub fn indent(self, levels: u8) -> Self {
        Self { indent: f32::from(levels) * 16.0, ..self }
    }

    pub fn current(self, is_current: bool) -> Self {
        Self { is_current, ..self }
    }

    /// For a row that only informs.
    pub fn inert(self) -> Self {
        Self { sense: Sense::hover(), ..self }
    }

    pub fn figure(mut self, text: impl Into<String>) -> Self {
        self.figures.push((text.into(), theme::muted()));
        self
    }

    pub fn counts(mut self, counts: Counts) -> Self {
        self.figures.extend(counts.signed().map(|(change, count)| (count, theme::of_change(change))));
        self
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), theme::ROW_HEIGHT), self.sense);
        let spoken = || [&self.text].into_iter().chain(self.figures.iter().map(|(figure, _)| figure)).join(" ");
        let role = if self.sense.senses_click() { WidgetType::SelectableLabel } else { WidgetType::Label };
        response.widget_info(|| WidgetInfo::selected(role, true, self.is_current, spoken()));
        if !ui.is_rect_visible(rect) {
            return response;
        }

        let painter = ui.painter();
        if self.is_current {
            painter.rect_filled(rect, 0.0, theme::current());
            painter.rect_filled(Rect::from_min_size(rect.min, vec2(2.5, rect.height())), 0.0, theme::channels_first());
        } else if response.hovered() && self.sense.senses_click() {
            painter.rect_filled(rect, 0.0, theme::card());
        }
        let (mut left, mut right) = (rect.left() + theme::PADDING + self.indent, rect.right() - theme::PADDING);
        if let Some(mark) = self.mark {
            mark.paint(painter, pos2(left + 5.0, rect.center().y), self.color);
            left += 16.0;
        }
        if !self.lead.is_empty() {
            painter.text(
                pos2(left, rect.center().y),
                Align2::LEFT_CENTER,
                self.lead,
                self.font.clone(),
                theme::muted(),
            );
            left += 28.0;
        }
        let wanted = painter.layout_job(one_line(&self.text, self.font.clone(), self.color, f32::INFINITY)).size().x;
        let mut is_cut = false;
        let mut put = |job, anchor: Align2, x| {
            let galley = painter.layout_job(job);
            is_cut |= galley.elided;
            let at = anchor.anchor_size(pos2(x, rect.center().y), galley.size());
            painter.galley(at.min, galley, self.color);
            at
        };
        let kept_for_text = wanted.min((right - left) * 0.42) + 10.0;
        for (figure, color) in self.figures.iter().rev() {
            let job = one_line(figure, theme::mono(theme::SMALL), *color, right - left - kept_for_text);
            right = put(job, Align2::RIGHT_CENTER, right).left() - 7.0;
        }
        put(one_line(&self.text, self.font.clone(), self.color, right - left), Align2::LEFT_CENTER, left);
        if is_cut { response.on_hover_text(spoken()) } else { response }
    }
}

/// A remark's sentence, with its node names shortened and made links.
pub fn prose_ui(ui: &mut Ui, message: &str, color: Color32, graph: &Graph, outbox: &mut Outbox) {
    prose_in_ui(ui, message, color, graph, None, outbox);
}

/// [`prose_ui`], about the nodes of a function.
pub fn prose_in_ui(
    ui: &mut Ui,
    message: &str,
    color: Color32,
    graph: &Graph,
    body: Option<BodyId>,
    outbox: &mut Outbox,
) {
    sized_prose_ui(ui, message, (theme::BODY, color), graph, body, outbox);
}

pub fn sized_prose_ui(
    ui: &mut Ui,
    message: &str,
    (size, color): (f32, Color32),
    graph: &Graph,
    body: Option<BodyId>,
    outbox: &mut Outbox,
) {
    let link = |name: &str| {
        let inner = || body.and_then(|_| graph.named_in(body, split_port(name).0));
        let node = inner().or_else(|| graph.find(name).map(|output| output.node)).or_else(|| graph.named_in_full(name));
        let to_node = node.map(|id| (node_name(graph, id, PROSE_NAME), graph[id].name.as_str(), Command::GoTo(id)));
        to_node.or_else(|| {
            graph
                .body_named(name)
                .map(|body| (function_name(name, 40), graph.body(body).name.as_str(), Command::Enter(body)))
        })
    };
    let mut job = LayoutJob::default();
    let mut links = Vec::new();
    for (index, part) in message.split('`').enumerate() {
        let node = Some(part).filter(|_| index % 2 == 1).and_then(link);
        let mut format = TextFormat::simple(theme::regular(size), if node.is_some() { theme::link() } else { color });
        format.line_height = Some((size * 1.4).round());
        let start = job.text.chars().count();
        job.append(&node.as_ref().map_or_else(|| unbreakable(part), |(text, ..)| text.clone()), 0.0, format);
        links.extend(node.map(|node| (start..job.text.chars().count(), node)));
    }
    job.wrap.max_width = ui.available_width();
    let galley = ui.painter().layout_job(job);
    let (rect, response) = ui.allocate_exact_size(galley.size(), Sense::CLICK);
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Label, true, galley.text()));
    let pointed =
        response.hover_pos().map(|at| usize::from(galley.cursor_from_pos(at - rect.min - Vec2::X * 3.0).index));
    ui.painter().galley(rect.min, galley, color);
    if let Some((_, (_, name, command))) =
        links.into_iter().find(|(range, _)| pointed.is_some_and(|at| range.contains(&at)))
    {
        let response = response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(name);
        outbox.extend(response.clicked().then_some(command));
    }
}

pub fn primary_button(text: impl Into<String>) -> egui::Button<'static> {
    egui::Button::new(egui::RichText::new(text).font(theme::bold(theme::BODY)).color(Color32::WHITE))
        .fill(theme::primary())
}

/// A button with a command's label, whose tooltip gives its key.
pub fn command_ui(ui: &mut Ui, button: egui::Button, command: Command, outbox: &mut Outbox) {
    let key = command.key(ui.ctx()).map(|key| format!(" ({key})")).unwrap_or_default();
    let is_sign = button.atoms().text().is_some_and(|text| text.chars().count() == 1);
    let response = ui.add(button);
    if is_sign {
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, ui.is_enabled(), command.label()));
    }
    if response.on_hover_text(format!("{}{key}", command.label())).clicked() {
        outbox.push(command);
    }
}

/// A list that scrolls by itself if it has more than `shown` rows. `follow` brings a row to its middle.
pub fn list_ui(
    ui: &mut Ui,
    salt: Id,
    count: usize,
    shown: usize,
    follow: Option<usize>,
    mut row_ui: impl FnMut(&mut Ui, usize),
) {
    let height = theme::ROW_HEIGHT * count.min(shown) as f32;
    let mut list = ScrollArea::vertical().id_salt(salt).max_height(height).min_scrolled_height(height);
    if let Some(row) = follow {
        let first = row.saturating_sub(shown / 2).min(count.saturating_sub(shown));
        list = list.vertical_scroll_offset(theme::ROW_HEIGHT * first as f32);
    }
    list.show_rows(ui, theme::ROW_HEIGHT, count, |ui, rows| rows.for_each(|row| row_ui(ui, row)));
}

/// The first `shown` of `count` entries, and a count of the others, which shows more of them when it is clicked.
/// `first_ui` is told how many to draw, so that a frame does no work for the rest.
pub fn excerpt_ui(ui: &mut Ui, salt: Id, count: usize, shown: usize, first_ui: impl FnOnce(&mut Ui, usize)) {
    const FURTHER: usize = 20;
    let shown = ui.data(|data| data.get_temp(salt)).unwrap_or(shown);
    first_ui(ui, shown);
    let more = || Row::new(format!("and {} more", words::grouped(count - shown))).color(theme::link());
    if count > shown && more().show(ui).clicked() {
        ui.data_mut(|data| data.insert_temp(salt, shown + FURTHER));
    }
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn a_long_name_keeps_what_tells_it_apart() {
        for (name, op, short) in [
            ("model/conv/Conv2D", "Conv2D", "model/conv/Conv2D"),
            ("model/batch_norm_7/FusedBatchNormV3", "FusedBatchNormV3", "model/batch_norm_7"),
            ("model/batch_normalization_7/FusedBatchNormV3", "FusedBatchNormV3", "batch_normalization_7"),
            ("net/stage/Conv2d_1a_3x3/BatchNorm/FusedBatchNorm", "FusedBatchNorm", "Conv2d_1a_3x3/BatchNorm"),
            ("model/re_lu/Relu-0-TransposeNHWCToNCHW-LayoutOptimizer", "Transpose", "re_lu/Relu-0-TransposeNHWCToNCHW"),
        ] {
            assert_eq!(short_name(name, op, 20), short);
        }
    }
}
