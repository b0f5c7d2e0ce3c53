//! Arranges the panels, the canvas and the dialogs in the window.

use egui::{CentralPanel, Context, Frame, Id, Margin, Panel, Ui};

use super::{
    canvas::{Canvas, overlay},
    commands::{NewDocument, Outbox},
    panels::{
        findings::Tables, inspector, keys, notice, palette, presenter, prompt, search::Search, settings,
        text_diff::TextDiff, timeline, top_bar, walk::WalkPanel, welcome,
    },
    state::{Showing, Side, WindowState},
    style::theme,
    tasks::Placement,
};

const NARROWEST_PANEL: f32 = 200.0;
/// The largest share of the window's width that a side panel takes.
const SIDE_PANEL_SHARE: f32 = 0.28;
/// The share of the width that the presenter's text takes.
const PRESENTER_SHARE: f32 = 0.36;

/// The views that keep something of their own from frame to frame, such as a cache or which rows are open.
#[derive(Default)]
pub struct Views {
    canvas: Canvas,
    text_diff: TextDiff,
    walk: WalkPanel,
    tables: Tables,
    pub search: Search,
}

impl Views {
    /// Forgets what does not apply to a new document.
    pub fn forget_for(&mut self, new_document: NewDocument) {
        match new_document {
            NewDocument::OtherModel => {
                self.canvas = Canvas::default();
                self.walk = WalkPanel::default();
                self.search = Search::default();
            }
            NewDocument::OtherRun => {
                self.walk = WalkPanel::default();
                self.search.forget_matches();
            }
            NewDocument::FirstRun => self.search.forget_matches(),
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, state: &mut WindowState, placement: &mut Placement, outbox: &mut Outbox) {
        let WindowState { document, viewport, presentation, preferences, .. } = state;
        let bar = panel_frame().inner_margin(Margin::symmetric(theme::PADDING as i8, 9));
        let centre = CentralPanel::default().frame(Frame::new().fill(theme::canvas()));
        let is_presenting = presentation.is_presenting() && document.is_some();

        if !is_presenting {
            Panel::top("top")
                .frame(bar)
                .show(ui, |ui| top_bar::ui(ui, document.as_ref(), &preferences.recent, &mut self.search, outbox));
        }
        let Some(document) = document else {
            centre.show(ui, |ui| welcome::ui(ui, &preferences.recent, outbox));
            return;
        };

        if is_presenting {
            let width = (ui.available_width() * PRESENTER_SHARE).round();
            let panel = Panel::right("presenter").frame(panel_frame()).resizable(false).exact_size(width);
            panel.show(ui, |ui| presenter::presenter_ui(ui, document, presentation.is_playing(), outbox));
        } else {
            Panel::bottom("timeline").frame(bar).show(ui, |ui| timeline::ui(ui, document, outbox));
            side_ui(ui, Panel::left, "walk", &mut preferences.walk, |ui| self.walk.ui(ui, document, outbox));
            side_ui(ui, Panel::right, "inspector", &mut preferences.inspector, |ui| {
                inspector::ui(ui, document, outbox)
            });
        }

        // A lesson needs the tables' height for its graph.
        viewport.keeps_whole = is_presenting || document.lesson.is_some();
        if !viewport.keeps_whole {
            self.tables.ui(ui, document, outbox);
        }

        if !is_presenting && document.showing() != Showing::Text {
            let strip = Frame::new().fill(theme::canvas()).inner_margin(Margin::symmetric(8, 2));
            if !document.call_stack.is_empty() {
                Panel::top("trail")
                    .frame(strip)
                    .show(ui, |ui| ui.horizontal(|ui| overlay::breadcrumb_ui(ui, document, outbox)));
            }
            Panel::bottom("view")
                .frame(strip)
                .show(ui, |ui| ui.horizontal(|ui| overlay::view_ui(ui, document, viewport, outbox)));
        }

        centre.show(ui, |ui| {
            let area = ui.available_rect_before_wrap();
            placement.update(ui.ctx(), document, viewport, area.size());
            let shows_text = document.showing() == Showing::Text;
            if shows_text {
                self.text_diff.ui(ui, document, outbox);
            } else {
                self.canvas.ui(ui, document, viewport, outbox);
            }
            if !is_presenting || shows_text {
                overlay::ui(ui, area, document, viewport, placement, outbox);
            }
        });
    }
}

fn panel_frame() -> Frame {
    Frame::new().fill(theme::panel())
}

/// A side panel, whose width the user drags and the preferences keep.
fn side_ui(ui: &mut Ui, panel: fn(Id) -> Panel, name: &str, side: &mut Side, content: impl FnOnce(&mut Ui)) {
    if !side.is_shown {
        return;
    }
    let widest = (ui.ctx().content_rect().width() * SIDE_PANEL_SHARE).max(NARROWEST_PANEL);
    // A panel that a small window squeezes goes by another id, so that it gets its own width back.
    let squeezed_to = (side.width > widest).then_some(widest as u32);
    let panel = panel(Id::new((name, squeezed_to))).frame(panel_frame());
    let shown = panel.default_size(side.width).size_range(NARROWEST_PANEL..=widest).show(ui, content);
    let width = shown.response.rect.width();
    if ui.ctx().dragged_id().is_some() && width < widest - 1.0 {
        side.width = width.round();
    }
}

/// The dialogs, and the notice. `activity` is what a job is doing.
pub fn dialogs_ui(ctx: &Context, state: &mut WindowState, activity: Option<&str>, outbox: &mut Outbox) {
    let dialogs = &mut state.dialogs;
    let document = state.document.as_ref();

    // Each dialog returns whether it stays open.
    let open_model = document.and_then(|document| document.analysis.origin.path());
    if let Some(open) = &mut dialogs.prompt
        && !prompt::ui(ctx, open, open_model, outbox)
    {
        dialogs.prompt = None;
    }
    notice::ui(ctx, &mut state.notice, activity, outbox);
    if let Some(open) = &mut dialogs.palette
        && !palette::ui(ctx, open, document, &state.preferences.recent, outbox)
    {
        dialogs.palette = None;
    }
    if let Some(form) = &mut dialogs.settings
        && let Some(document) = document
        && !settings::ui(ctx, form, document, outbox)
    {
        dialogs.settings = None;
    }
    if dialogs.shows_keys && !keys::ui(ctx) {
        dialogs.shows_keys = false;
    }
}
